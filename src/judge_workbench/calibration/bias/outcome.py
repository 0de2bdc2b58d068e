"""From a bias test's effect to its result: the status, and what it would take to decide."""

import math
from dataclasses import replace

import numpy as np

from judge_workbench.records import Estimate
from judge_workbench.records.bias import Basis, BiasResult, BiasStatus
from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.design import SampleDesign
from judge_workbench.stats.means import bounded_mean

_MOST_GROWTH = 100


def status_of(effect: Estimate, tolerance: float) -> BiasStatus:
    """A pass needs the whole interval inside the tolerance, and a failure the whole of it outside."""
    return BiasStatus(effect.against(least=-tolerance, most=tolerance))


def points_to_bias(effect: Estimate, tolerance: float) -> bool:
    """Surely not zero, and more likely beyond the tolerance than inside it."""
    return abs(effect.value or 0) > tolerance and effect.excludes(0)


def measured(
    effect: Estimate,
    tolerance: float,
    basis: Basis,
    finding: str,
    more: str,
    *,
    needs_labels: bool,
    tasks: Ints | None = None,
) -> BiasResult:
    """`more` names what a larger sample would consist of. More probes may need no more labels.

    `tasks` has each item's task, where items that share one are worth less than new ones.
    """
    status, needs, size = status_of(effect, tolerance), None, None
    if status is BiasStatus.INCONCLUSIVE:
        needs, size = _to_decide(effect, tolerance, more)
        if size and tasks is not None and len(set(tasks.tolist())) < len(tasks):
            needs += "; add new tasks"
    return BiasResult(
        status=status,
        effect=effect,
        tolerance=tolerance,
        basis=basis,
        finding=finding,
        needs=needs,
        more_items=size - effect.n if size and needs_labels else None,
        suspected=status is BiasStatus.INCONCLUSIVE and points_to_bias(effect, tolerance),
    )


def not_testable(tolerance: float, reason: str, needs: str) -> BiasResult:
    return _not_run(BiasStatus.NOT_TESTABLE, tolerance, reason, f"Not tested: {reason}.", needs)


def not_applicable(tolerance: float, reason: str) -> BiasResult:
    return _not_run(BiasStatus.NOT_APPLICABLE, tolerance, reason, f"Does not apply: {reason}.", None)


def mean_score(scores: Floats, design: SampleDesign) -> Estimate:
    """The mean of the scores in 0..1 that there are."""
    known = ~np.isnan(scores)
    if not known.any():
        return Estimate.undefined("no item was scored")
    return bounded_mean(scores[known], design[known], low=0, high=1)


def clipped(effect: Estimate, least: float = -1.0, greatest: float = 1.0) -> Estimate:
    value, low, high = (
        None if each is None else min(max(each, least), greatest)
        for each in (effect.value, effect.low, effect.high)
    )
    return replace(effect, value=value, low=low, high=high)


def in_points(effect: Estimate) -> str:
    """An effect in hundredths of the scale: `+12.0 points in 100 (+5.0 to +19.0)`."""
    value, low, high = (
        None if each is None else f"{round(100 * each, 1) + 0.0:+.1f}"
        for each in (effect.value, effect.low, effect.high)
    )
    return f"{value} points in 100 ({'no interval' if low is None else f'{low} to {high}'})"


def _to_decide(effect: Estimate, tolerance: float, more: str) -> tuple[str, int | None]:
    """The size at which the interval would clear the tolerance, if the effect stayed where it is."""
    if effect.value is None or effect.low is None or effect.high is None:
        return f"{more} {'that the judge can score' if effect.value is None else 'from more tasks'}", None
    gap = abs(abs(effect.value) - tolerance)
    outwards = (abs(effect.value) < tolerance) == (effect.value >= 0)
    margin = effect.high - effect.value if outwards else effect.value - effect.low
    if margin**2 >= _MOST_GROWTH * gap**2:
        return f"far more {more} than these {effect.n:,}", None
    size = effect.n * max((margin / gap) ** 2, 1.2)
    step = 10 ** max(int(math.log10(size)) - 1, 1)
    rounded = math.ceil(size / step) * step
    return f"about {rounded:,} {more}, where there are {effect.n:,}", rounded


def _not_run(
    status: BiasStatus, tolerance: float, reason: str, finding: str, needs: str | None
) -> BiasResult:
    return BiasResult(
        status=status,
        effect=Estimate.undefined(reason),
        tolerance=tolerance,
        basis=None,
        finding=finding,
        needs=needs,
        more_items=None,
        suspected=False,
    )
