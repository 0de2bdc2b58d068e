from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show
from judge_workbench.errors import InputError


def datasets(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="Download this set, and show its credit.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write it here as JSONL.")] = None,
    as_json: flag.AsJson = False,
) -> None:
    """List the public data sets, or download one."""
    with reporting():
        from judge_workbench.report.listings import dataset_blocks, datasets_blocks
        from judge_workbench.workflows.listings import fetch_dataset, list_datasets

        if name is None and out:
            raise InputError("Which data set? Name one, as in `judge datasets qags --out qags-files`.")
        if name is None:
            show(list_datasets(), datasets_blocks, as_json)
        else:
            show(fetch_dataset(name, out), dataset_blocks, as_json)
