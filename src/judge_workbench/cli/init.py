from typing import Annotated

from typer import Argument, Option

from judge_workbench.cli.output import reporting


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
