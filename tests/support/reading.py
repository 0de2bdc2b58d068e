"""A source as `--verdicts` reads it."""

from judge_workbench.readers import ReadOptions
from judge_workbench.readers.data import examine


def read_verdicts(source, options=None):
    options = options or ReadOptions()
    return examine(source, options, "verdicts").accepted(options.skip_bad_rows).verdicts
