from pathlib import Path
from typing import Annotated

from typer import Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show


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
    options = flag.keywords(locals(), "data", "out", "as_json")
    with reporting():
        from judge_workbench.report.inspection import conversion_blocks
        from judge_workbench.workflows.convert import convert
        from judge_workbench.workspace.options import Options

        show(convert(flag.one_or_several(data), out, Options.of(**options)), conversion_blocks, as_json)
