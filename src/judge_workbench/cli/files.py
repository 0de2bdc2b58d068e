"""`judge inspect`, `judge convert` and `judge export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import BAD_INPUT, reporting, show_result


def inspect(
    data: flag.Files,
    labels: flag.Labels = None,
    verdicts: flag.Verdicts = None,
    format: flag.Format = None,
    map: flag.Map = None,
    map_label: flag.MapLabel = None,
    skip_bad_rows: flag.SkipBadRows = False,
    skip_unmatched: flag.SkipUnmatched = False,
    as_json: flag.AsJson = False,
) -> None:
    """Show how your files are read, their problems, and what can run on them."""
    options = flag.keywords(locals(), "data", "as_json")
    with reporting():
        from judge_workbench.api.files import inspect

        found = inspect(flag.one_or_several(data), **options)
        show_result(found, as_json)
    if found.problems:
        raise Exit(BAD_INPUT)


def convert(
    data: flag.Files,
    out: Annotated[
        Path,
        Option(metavar="DIR|FILE", help="A folder, or a .jsonl file with labels and verdicts beside it."),
    ],
    labels: flag.Labels = None,
    verdicts: flag.Verdicts = None,
    format: flag.Format = None,
    map: flag.Map = None,
    map_label: flag.MapLabel = None,
    skip_bad_rows: flag.SkipBadRows = False,
    skip_unmatched: flag.SkipUnmatched = False,
    as_json: flag.AsJson = False,
) -> None:
    """Write runs, labels and verdicts from any format as JSONL."""
    options = flag.keywords(locals(), "data", "as_json")
    with reporting():
        from judge_workbench.api.files import convert

        show_result(convert(flag.one_or_several(data), **options), as_json)


def export(
    results: Annotated[Path, Argument(metavar="RESULTS", help="A results folder.")],
    out: Annotated[Path, Option(metavar="FILE", help="A new .csv, .xlsx or .parquet file.")],
    as_json: flag.AsJson = False,
) -> None:
    """Write results as a table: a row for each run, with its labels, verdicts and metrics."""
    with reporting():
        from judge_workbench.api.files import export

        show_result(export(results, out=out), as_json)
