from typer import Exit

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import BAD_INPUT, reporting, show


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
        from judge_workbench.report.inspection import inspection_blocks
        from judge_workbench.workflows.inspect import inspect
        from judge_workbench.workspace.options import Options

        found = inspect(flag.one_or_several(data), Options.of(**options))
        show(found, inspection_blocks, as_json)
    if found["problems"]:
        raise Exit(BAD_INPUT)
