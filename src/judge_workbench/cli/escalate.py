from pathlib import Path
from typing import Annotated, Any

from typer import Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show_result


@flag.calls_models
def escalate(
    results: flag.Results,
    target: Annotated[
        float, Option(metavar="SHARE", help="The most accepted verdicts that may differ from people's: 0.1.")
    ],
    rubric: Annotated[str | None, Option(metavar="NAME", help="Which, if the folder has several.")] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="A stronger judge for the escalated runs.")
    ] = None,
    export: Annotated[
        Path | None, Option(metavar="SHEET", help="Write them for people: .csv, .xlsx or Label Studio .json.")
    ] = None,
    import_: Annotated[
        Path | None, Option("--import", metavar="SHEET", help="Take their verdicts from the filled sheet.")
    ] = None,
    as_json: flag.AsJson = False,
    dry_run: flag.DryRun = False,
    **calls: Any,
) -> None:
    """Accept a judge's confident verdicts, with a guarantee, and send the rest to a model or to people."""
    options = flag.keywords(locals(), "results", "as_json")
    with reporting(as_json):
        from judge_workbench.api.escalate import escalate

        show_result(escalate(results, **options), as_json)
