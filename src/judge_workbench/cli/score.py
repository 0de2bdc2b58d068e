from pathlib import Path
from typing import Annotated, Any

from typer import Option

from judge_workbench.cli import metrics as checks
from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show_result


@flag.calls_models
def score(
    data: flag.Files,
    rubric: Annotated[
        list[str] | None, Option(metavar="NAME|FILE", help="What to judge. Repeatable.")
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A litellm model; by default the local judge. Several vote as a panel."),
    ] = None,
    calibration: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A calibration.json to check the judge against. Repeatable."),
    ] = None,
    carry_error_rates: flag.CarryErrorRates = False,
    k: checks.K = None,
    metric: checks.Metric = None,
    forbid: checks.Forbid = None,
    extra_arguments: checks.ExtraArguments = None,
    pass_if: checks.PassIf = None,
    embedding_model: Annotated[
        str | None, Option(metavar="NAME", help="A litellm model that embeds the messages of several agents.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Print every metric, not only the main ones.")] = False,
    labels: flag.Labels = None,
    keep_labels: flag.KeepLabels = False,
    sampling: flag.Sampling = None,
    verdicts: flag.Verdicts = None,
    judge_version: flag.JudgeVersion = None,
    scale: flag.Scale = None,
    pass_at: flag.PassAt = None,
    lower_is_better: flag.LowerIsBetter = None,
    higher_is_better: flag.HigherIsBetter = None,
    format: flag.Format = None,
    map: flag.Map = None,
    map_label: flag.MapLabel = None,
    skip_bad_rows: flag.SkipBadRows = False,
    skip_unmatched: flag.SkipUnmatched = False,
    by: flag.By = None,
    limit: flag.Limit = None,
    seed: flag.Seed = 0,
    out: flag.Out = None,
    no_text: flag.NoText = False,
    as_json: flag.AsJson = False,
    dry_run: flag.DryRun = False,
    **calls: Any,
) -> None:
    """Measure a set of runs: by every metric that its fields allow, and by any rubric that you name."""
    options = flag.keywords(locals(), "data", "as_json", "everything")
    with reporting(as_json):
        from judge_workbench.api.score import score

        show_result(score(flag.one_or_several(data), **options), as_json, everything=everything)
