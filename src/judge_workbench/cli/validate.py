import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show

INVALID = 1


def _print_schema(asked: bool) -> None:
    if asked:
        from judge_workbench.decision.evaluation.schema import SCHEMA

        print(json.dumps(SCHEMA, indent=2))
        raise typer.Exit


def validate(
    report: Annotated[
        Path, Argument(metavar="REPORT", help="An evaluation.json, or the folder that has it.")
    ],
    page: Annotated[bool, Option("--page", help="Also renew the page beside it, after an edit.")] = False,
    schema: Annotated[
        bool, Option("--schema", callback=_print_schema, is_eager=True, help="Only print the JSON Schema.")
    ] = False,
    as_json: flag.AsJson = False,
) -> None:
    """Check an evaluation report: its schema, and that its decision and its evidence agree."""
    with reporting(as_json):
        from judge_workbench.api.validate import validate
        from judge_workbench.report.evaluation import validation_blocks

        found = validate(report, page)
        show(found, validation_blocks, as_json)
    if not found["valid"]:
        raise typer.Exit(INVALID)
