from pathlib import Path
from typing import Annotated, Any

from typer import Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show, show_result
from judge_workbench.errors import InputError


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
    filled: Annotated[
        Path | None, Option("--import", metavar="SHEET", help="Take their verdicts from the filled sheet.")
    ] = None,
    as_json: flag.AsJson = False,
    dry_run: flag.DryRun = False,
    **calls: Any,
) -> None:
    """Accept a judge's confident verdicts, with a guarantee, and send the rest to a model or to people."""
    options = flag.keywords(locals(), "results", "target", "rubric", "export", "filled", "as_json", "dry_run")
    with reporting(as_json):
        if sum(each is not None for each in (model, export, filled)) > 1:
            raise InputError("Give one of --model, --export and --import; or none, to see the plan.")
        from judge_workbench.api.results import DryRun
        from judge_workbench.report.escalation import selective_blocks
        from judge_workbench.workflows.escalate import Escalation
        from judge_workbench.workspace.options import Options

        plan = Escalation.plan(results, rubric, target)
        if dry_run and model:
            return show_result(DryRun(plan.forecast(Options.of(**options))), as_json)
        if model:
            result = plan.to_model(Options.of(**options))
        elif export and not dry_run:
            result = plan.to_sheet(export)
        else:
            result = plan.from_sheet(filled) if filled and not dry_run else plan.describe()
        return show(result, selective_blocks, as_json)
