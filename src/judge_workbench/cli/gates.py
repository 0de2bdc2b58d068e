"""The commands around a release: `gate`, `validate`, `failures` and `init`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Exit, Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show, show_result

_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


def gate(
    policy: Annotated[Path, Argument(help="A YAML file that lists the gates.", metavar="POLICY")],
    results: flag.Results,
    baseline: Annotated[
        Path | None, Option(metavar="RESULTS", help="The results that max_drop and max_rise compare with.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write the outcome as JSON, JUnit XML and Markdown, and the report."),
    ] = None,
    no_text: flag.NoText = False,
    as_json: flag.AsJson = False,
) -> None:
    """Hold results against a policy. Exit 0 on a pass, 1 if a hard gate failed, 3 if one is inconclusive."""
    with reporting(as_json):
        from judge_workbench.api.gate import gate

        result = gate(policy, results, baseline=baseline, out=out, no_text=no_text)
        show_result(result, as_json)
    raise Exit(_EXIT_CODES[result.status])


INVALID = 1


def _print_schema(asked: bool) -> None:
    if asked:
        from judge_workbench.decision.evaluation.schema import json_schema

        print(json.dumps(json_schema(), indent=2))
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
        from judge_workbench.report.evaluation import validate_file, validation_blocks

        found = validate_file(report, renew_page=page)
        show(found, validation_blocks, as_json)
    if not found.valid:
        raise typer.Exit(INVALID)


def failures(
    results: flag.Results,
    corpus: Annotated[Path, Option(metavar="FILE", help="The corpus to add to.")] = Path("failures.json"),
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the corpus as a new .jsonl of regression cases.")
    ] = None,
    no_text: Annotated[bool, Option("--no-text", help="Keep no run text and no reasons.")] = False,
    as_json: flag.AsJson = False,
) -> None:
    """Keep failed and disputed runs for review, and track whether they fail again."""
    with reporting(as_json):
        from judge_workbench.report.failures import failure_blocks
        from judge_workbench.workflows.failures import collect_failures

        show(collect_failures(results, corpus, export=export, no_text=no_text), failure_blocks, as_json)


def init(
    data: Annotated[
        list[str] | None, Argument(help="Your runs; by default runs.jsonl.", metavar="[DATA]...")
    ] = None,
    rubric: Annotated[
        list[str] | None, Option(metavar="NAME|FILE", help="What to judge. Repeatable.")
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="A litellm model.")] = None,
) -> None:
    """Write judge.yaml and a CI workflow, so that the daily commands need no flags."""
    with reporting():
        from judge_workbench.workflows.init import init

        written, kept = init(data or [], rubric or [], model)
        for path in written:
            print(f"Wrote {path}")
        for path in kept:
            print(f"Left {path} as it was")
        print("Set your own thresholds in judge.yaml. Then: `judge score`, `judge gate`.")
