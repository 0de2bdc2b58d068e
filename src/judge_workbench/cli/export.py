from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show


def export(
    results: Annotated[Path, Argument(metavar="RESULTS", help="A results folder.")],
    out: Annotated[Path, Option(metavar="FILE", help="A new .csv, .xlsx or .parquet file.")],
    as_json: flag.AsJson = False,
) -> None:
    """Write results as a table: a row for each run, with its labels, verdicts and metrics."""
    with reporting():
        from judge_workbench.report.inspection import export_blocks
        from judge_workbench.workflows.convert import export

        show(export(results, out), export_blocks, as_json)
