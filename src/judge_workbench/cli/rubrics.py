from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show
from judge_workbench.errors import InputError, printable


def rubrics(
    name: Annotated[
        str | None, Argument(metavar="[NAME|FILE]", help="Check this rubric and print it.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Copy the rubric here, to edit.")] = None,
    as_json: flag.AsJson = False,
) -> None:
    """List the shipped rubrics, or show, check or copy one."""
    with reporting():
        from judge_workbench.report.listings import rubrics_blocks
        from judge_workbench.rubrics import find_rubric
        from judge_workbench.workflows.listings import copy_rubric, list_rubrics

        if name is None and out:
            raise InputError("Which rubric? Name one, as in `judge rubrics faithfulness --out my.yaml`.")
        if name is None:
            show(list_rubrics(), rubrics_blocks, as_json)
        elif out:
            copy_rubric(name, out)
            print(printable(f"Wrote {out}. Edit it, and use it with --rubric {out}."))
        else:
            print(printable(find_rubric(name).source.rstrip()))
