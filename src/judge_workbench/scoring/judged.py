"""The metrics that one judge's verdicts give."""

from collections.abc import Sequence

from judge_workbench.records import Estimate, Judgement, Run, Scale
from judge_workbench.records.scale import WIN_FOR_A
from judge_workbench.records.slices import cluster_codes
from judge_workbench.stats.mean import bounded_mean
from judge_workbench.stats.proportion import proportion

_NONE_SCORED = Estimate.undefined("no run was scored")
_ALL_UNCERTAIN = "no run is known to have a verdict on every step up to its first wrong one"


def judged_metrics(
    name: str, runs: Sequence[Run], judgements: Sequence[Judgement], scale: Scale
) -> dict[str, Estimate]:
    """`name` is the pass rate, or the win rate of `a`. All are over the scored runs, clustered by task."""
    codes = cluster_codes(runs)
    pairs = [(code, each) for code, each in zip(codes, judgements, strict=True) if each.scored]
    clusters, scored = [code for code, _ in pairs], [each for _, each in pairs]
    metrics = {name: _rate(scored, clusters, scale)}
    if scale.kind == "nominal":
        metrics |= {
            f"{name}={level}": proportion([each.verdict == level for each in scored], clusters)
            for level in scale.levels
        }
    if scale.graded:
        grades = [scale.number(each.verdict) for each in scored if each.verdict is not None]
        metrics[f"{name}.mean"] = _mean_grade(grades, clusters, scale)
    if scale.graded and any(each.probabilities for each in scored):
        metrics[f"{name}.expected"] = _expected_grade(scored, clusters, scale)
    units = [
        (code, unit) for code, each in pairs if each.wrong_steps is None for unit in each.units if unit.scored
    ]
    if units and scale.pass_at is not None:
        metrics[f"{name}.units"] = _rate([unit for _, unit in units], [code for code, _ in units], scale)
    return metrics | _step_metrics(name, codes, judgements)


def _step_metrics(name: str, clusters: Sequence[int], judgements: Sequence[Judgement]) -> dict[str, Estimate]:
    """The share of the scored steps that are wrong; and where runs first go wrong, where that is certain."""
    stepwise = [pair for pair in zip(clusters, judgements, strict=True) if pair[1].wrong_steps is not None]
    if not stepwise:
        return {}
    steps = [
        (code, int(unit.unit or 0) in (each.wrong_steps or ()))
        for code, each in stepwise
        for unit in each.units
        if unit.scored
    ]
    places = [(code, wrong_place(each)) for code, each in stepwise if each.first_wrong_step != "uncertain"]
    return {f"{name}.wrong_steps": _share(steps, "no step was scored")} | {
        f"{name}.first_wrong={place}": _share([(code, own == place) for code, own in places], _ALL_UNCERTAIN)
        for place in ("first", "middle", "last", "none")
    }


def wrong_place(judgement: Judgement) -> str:
    """Among the agent's own steps. Its only step counts as its last, since that is its answer."""
    places = {judgement.units[0].unit: "first", judgement.units[-1].unit: "last", "none": "none"}
    return places.get(str(judgement.first_wrong_step), "middle")


def _share(flags: list[tuple[int, bool]], if_empty: str) -> Estimate:
    if not flags:
        return Estimate.undefined(if_empty)
    return proportion([flag for _, flag in flags], [code for code, _ in flags])


def bounds(judgements: Sequence[Judgement], scale: Scale) -> list[float] | None:
    """The rate over all the runs if every unscored one failed, and if every one passed."""
    if scale.pass_at is None and scale.kind != "pairwise":
        return None
    earned = _earned(judgements, scale)
    return [sum(earned) / len(judgements), (sum(earned) + len(judgements) - len(earned)) / len(judgements)]


def _earned(judgements: Sequence[Judgement], scale: Scale) -> list[float]:
    verdicts = [each.verdict for each in judgements if each.verdict is not None]
    return [
        WIN_FOR_A[str(each)] if scale.kind == "pairwise" else float(scale.passes(each)) for each in verdicts
    ]


def _rate(scored: list[Judgement], clusters: list[int], scale: Scale) -> Estimate:
    if scale.pass_at is None and scale.kind != "pairwise":
        return Estimate.undefined("the scale has no pass mark" + ": set one with --pass-at" * scale.graded)
    if not scored:
        return _NONE_SCORED
    earned = _earned(scored, scale)
    if scale.kind == "pairwise":
        return bounded_mean(earned, clusters, low=0, high=1)
    return proportion([each == 1 for each in earned], clusters)


def _mean_grade(grades: list[float], clusters: list[int], scale: Scale) -> Estimate:
    ends = [scale.number(level) for level in scale.levels]
    return bounded_mean(grades, clusters, low=min(ends), high=max(ends)) if grades else _NONE_SCORED


def _expected_grade(scored: list[Judgement], clusters: list[int], scale: Scale) -> Estimate:
    tables = [each.probabilities for each in scored if each.probabilities]
    if len(tables) < len(scored):
        return Estimate.undefined(
            f"only {len(tables):,} of {len(scored):,} verdicts have label probabilities, and modes "
            "are not mixed"
        )
    numbers = [scale.number(level) for level in scale.levels]
    grades = [sum(table[str(level)] * scale.number(level) for level in scale.levels) for table in tables]
    # Stored probabilities are rounded, so they may sum to a hair more than 1.
    return _mean_grade([min(max(grade, min(numbers)), max(numbers)) for grade in grades], clusters, scale)
