"""The metrics that one judge's verdicts give under a rubric: rates, mean grades and the systems' ratings."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from judge_workbench.records import Assessment, Estimate, Judgement, MetricKey, Run, Scale, Value, Verdicts
from judge_workbench.records.scale import WIN_FOR_A
from judge_workbench.records.slices import cluster_codes
from judge_workbench.stats.bradley_terry import SystemRatings, rate_systems
from judge_workbench.stats.means import bounded_mean, proportion

_IF_EMPTY = {
    "wrong_steps": "no step was scored",
    "first_wrong": "no run is known to have a verdict on every step up to its first wrong one",
}
_UNSCORED = Estimate.undefined("none of this system's pairs was scored")


def metrics_of(runs: Sequence[Run], assessment: Assessment, verdicts: Verdicts) -> dict[str, Estimate]:
    """Over the scored runs, clustered by task. The rubric's own name is its pass rate, or `a`'s win rate."""
    judgements, codes = [verdicts.judgements[run.id] for run in runs], cluster_codes(runs)
    scale = verdicts.judge.answers_on(assessment.scale)
    keys = _keys(assessment.name, judgements, scale)
    return {str(key): _estimate(key, codes, judgements, scale) for key in keys}


def _keys(name: str, judgements: Sequence[Judgement], scale: Scale) -> Iterator[MetricKey]:
    yield MetricKey(name)
    if scale.kind == "nominal":
        yield from (MetricKey(name, level=str(level)) for level in scale.levels)
    if scale.graded:
        yield MetricKey(name, "mean")
    if scale.graded and any(each.probabilities for each in judgements if each.scored):
        yield MetricKey(name, "expected")
    if scale.pass_at is not None and any(_unit_verdicts(each) for each in judgements if each.units):
        yield MetricKey(name, "units")
    if any(each.wrong_steps is not None for each in judgements):
        yield MetricKey(name, "wrong_steps")
        yield from (MetricKey(name, "first_wrong", place) for place in ("first", "middle", "last", "none"))


def _estimate(
    key: MetricKey, codes: Sequence[int], judgements: Sequence[Judgement], scale: Scale
) -> Estimate:
    if why := why_undefined(key, judgements, scale):
        return Estimate.undefined(why)
    items, values, clusters = items_of(key, scale), list[float](), list[int]()
    for code, judgement in zip(codes, judgements, strict=True):
        for value in items(judgement):
            values.append(value)
            clusters.append(code)
    if not values and not key.is_class:
        return Estimate.undefined(_IF_EMPTY.get(key.part, "no run was scored"))
    if key.is_grade or (scale.kind == "pairwise" and key.is_main):
        low, high = ends_of(key, scale)
        return bounded_mean(values, clusters, low=low, high=high)
    return proportion(values, clusters)


def why_undefined(key: MetricKey, judgements: Sequence[Judgement], scale: Scale) -> str | None:
    """A pass rate needs a pass mark, and an expected grade needs every verdict's probabilities."""
    if key.is_main and scale.pass_at is None and scale.kind != "pairwise":
        way = ", and its direction with --lower-is-better or --higher-is-better" * (not scale.better)
        return "the scale has no pass mark" + f": set one with --pass-at{way}" * scale.graded
    if key.part == "expected":
        having = [bool(each.probabilities) for each in judgements if each.scored]
        if not all(having):
            counts = f"{sum(having):,} of {len(having):,}"
            return f"only {counts} verdicts have label probabilities, and modes are not mixed"
    return None


def ends_of(key: MetricKey, scale: Scale) -> tuple[float, float]:
    """The least and the most that a grade or a share can be."""
    numbers = [scale.number(level) for level in scale.levels] if key.is_grade else [0.0, 1.0]
    return min(numbers), max(numbers)


def items_of(key: MetricKey, scale: Scale) -> Callable[[Judgement], list[float]]:
    """What one judgement adds to a metric that is defined. The metric is the mean of all such items."""
    part, level = key.part, key.level
    low, high = ends_of(key, scale)

    def items(said: Judgement) -> list[float]:
        if part == "wrong_steps":
            wrong = said.wrong_steps
            return [int(unit.unit or 0) in wrong for unit in said.units if unit.scored and wrong is not None]
        if part == "first_wrong":
            certain = said.wrong_steps is not None and said.first_wrong_step != "uncertain"
            return [_wrong_place(said) == level] if certain else []
        if said.verdict is None:
            return []
        if part == "units":
            return list(map(scale.passes, _unit_verdicts(said)))
        if part == "expected":
            chances = said.probabilities or {}
            grade = sum(chances[str(each)] * scale.number(each) for each in scale.levels)
            # Stored probabilities are rounded, so they may sum to a hair more than 1.
            return [min(max(grade, low), high)]
        if part == "mean":
            return [scale.number(said.verdict)]
        if level:
            return [str(said.verdict) == level]
        return [WIN_FOR_A[said.verdict] if scale.kind == "pairwise" else scale.passes(said.verdict)]

    return items


def _unit_verdicts(judgement: Judgement) -> list[Value]:
    """Of a scored run's claims or passages. Steps have metrics of their own."""
    units = judgement.units if judgement.scored and judgement.wrong_steps is None else ()
    return [each.verdict for each in units if each.verdict is not None]


def _wrong_place(judgement: Judgement) -> str:
    """Among the agent's own steps. Its only step counts as its last, since that is its answer."""
    places = {judgement.units[0].unit: "first", judgement.units[-1].unit: "last", "none": "none"}
    return places.get(str(judgement.first_wrong_step), "middle")


def bounds(name: str, judgements: Sequence[Judgement], scale: Scale) -> list[float] | None:
    """The rate over all the runs if every unscored one failed, and if every one passed."""
    if not judgements or why_undefined(MetricKey(name), judgements, scale):
        return None
    earned = [value for own in map(items_of(MetricKey(name), scale), judgements) for value in own]
    return [sum(earned) / len(judgements), (sum(earned) + len(judgements) - len(earned)) / len(judgements)]


def ratings(name: str, runs: Sequence[Run], judgements: Sequence[Judgement]) -> dict[str, Estimate]:
    """`name.bradley_terry=system` and `name.elo=system`, the best first, from pairs of two named systems."""
    pairs = [
        (run.system_a, run.system_b, run.cluster, judgement)
        for run, judgement in zip(runs, judgements, strict=True)
        if run.system_a and run.system_b and run.system_a != run.system_b
    ]
    scored = [(a, b, task, WIN_FOR_A[str(each.verdict)]) for a, b, task, each in pairs if each.scored]
    systems: list[str] = []
    found = SystemRatings([], [])
    if scored:
        first, second, tasks, earned = zip(*scored, strict=True)
        # Numbered by name, so that not even the resampling depends on the order of the runs.
        systems, numbers = _numbered(first + second)
        one, other = np.reshape(numbers, (2, -1))
        found = rate_systems(one, other, earned, _numbered(tasks)[1])
    unscored = sorted({system for a, b, _, _ in pairs for system in (a, b)} - set(systems))
    metrics: dict[str, Estimate] = {}
    for kind, estimates in found._asdict().items():
        ranked = sorted(zip(systems, estimates, strict=True), key=lambda each: -(each[1].value or 0))
        metrics |= {str(MetricKey(name, kind, system)): estimate for system, estimate in ranked}
        metrics |= {str(MetricKey(name, kind, system)): _UNSCORED for system in unscored}
    return metrics


def _numbered(names: Sequence[str]) -> tuple[list[str], list[int]]:
    numbers = {name: number for number, name in enumerate(sorted(set(names)))}
    return list(numbers), [numbers[name] for name in names]
