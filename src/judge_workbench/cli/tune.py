from pathlib import Path
from typing import Annotated, Any

from typer import Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show_result


@flag.calls_models
def tune(
    data: flag.Files,
    to: Annotated[Path, Option(metavar="FILE", help="The new rubric file. None is ever overwritten.")],
    rubric: Annotated[str | None, Option(metavar="NAME|FILE", help="The rubric to start from.")] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="The judge: a litellm model, or a recorded judge's name.")
    ] = None,
    goal: Annotated[
        str, Option(metavar="balanced|smaller", help="Raise the mean of the two recalls, or the smaller one.")
    ] = "balanced",
    examples: Annotated[
        int | None, Option(metavar="N", help="The most dev runs to copy into the rubric; by default 4.")
    ] = None,
    rounds: Annotated[
        int | None, Option(metavar="N", help="How many edits of the instructions to try; by default 2.")
    ] = None,
    editor: Annotated[
        str | None, Option(metavar="NAME", help="The model that proposes them; by default the judge's own.")
    ] = None,
    labels: flag.Labels = None,
    keep_labels: flag.KeepLabels = False,
    verdicts: flag.Verdicts = None,
    judge_version: flag.JudgeVersion = None,
    scale: flag.Scale = None,
    pass_at: flag.PassAt = None,
    lower_is_better: flag.LowerIsBetter = None,
    higher_is_better: flag.HigherIsBetter = None,
    map: flag.Map = None,
    map_label: flag.MapLabel = None,
    as_json: flag.AsJson = False,
    dry_run: flag.DryRun = False,
    **calls: Any,
) -> None:
    """Improve a judge on half of the labels, and measure the change on the other half."""
    options = flag.keywords(locals(), "data", "as_json")
    with reporting(as_json):
        from judge_workbench.api.tune import tune

        show_result(tune(flag.one_or_several(data), **options), as_json)
