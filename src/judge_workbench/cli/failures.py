from pathlib import Path
from typing import Annotated

from typer import Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show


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
