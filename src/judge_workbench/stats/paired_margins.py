"""The difference between two correlated estimates, from their own intervals (MOVER, as in Newcombe's)."""

import math

import numpy as np
from scipy.special import stdtr, stdtrit

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.clusters import TAIL
from judge_workbench.stats.paired import Paired

_IMAGINED = 2
_ROUNDING = 1e-12


def from_own_intervals(
    first: Estimate,
    second: Estimate,
    correlation: float,
    tasks: int,
    among: tuple[Floats, Floats] | None = None,
) -> Paired:
    """The second less the first. Both have a value. A quantile can only be `among` its side's values."""
    assert first.value is not None
    assert second.value is not None
    value = second.value - first.value
    if first.low is None or first.high is None or second.low is None or second.high is None:
        reason = first.reason if first.low is None else second.reason
        return Paired(Estimate(value, n=tasks, method="difference", reason=reason))

    def margin(one: float, other: float) -> float:
        return math.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0))

    below = margin(second.value - second.low, first.high - first.value)
    above = margin(second.high - second.value, first.value - first.low)
    low, high = value - below, value + above
    if among:
        old = np.unique(among[0].clip(first.low, first.high))
        new = np.unique(among[1].clip(second.low, second.high))
        low, high = 0.0 - _next_difference(-low, old, new), _next_difference(high, new, old)
        below, above = value - low, high - value
    freedom = max(tasks - 1, 1)
    error = (below if value > 0 else above) / float(stdtrit(freedom, 1 - TAIL))
    p = 2 * float(stdtr(freedom, -abs(value) / error)) if error else float(not value)
    estimate = Estimate(value, low, high, tasks, "MOVER, paired by task")
    # No test of so many tasks can say more than that all of them went one way.
    return Paired(estimate, max(p, 0.5**freedom), "t, from the interval", error * math.sqrt(tasks))


def _next_difference(end: float, values: Floats, less: Floats) -> float:
    """The least of the sorted `values` less one of `less` that reaches `end`.

    Where values tie, a quantile moves in jumps, and a margin that pairing shrank to part of one covers none.
    """
    rounding = _ROUNDING * max(np.abs(values).max(), np.abs(less).max())
    places = np.searchsorted(values, less + end - rounding)
    reached = places < len(values)
    return float(np.min(values[places[reached]] - less[reached])) if reached.any() else end


def cautious_correlation(first: Floats, second: Floats, tasks: int | None = None) -> float:
    """The correlation of two sides' pulls on their estimates, with two imagined tasks that pull apart.

    So it stays below 1 when the sides agree everywhere. Where the pulls are those of groups, `tasks` is how
    many they hold, and the groups' small number lowers it further.
    """
    one, other = first - first.mean(), second - second.mean()
    scale = math.sqrt((one @ one) * (other @ other))
    if not scale:
        return 0.0
    found = float(one @ other) / scale
    if tasks is None:
        # A tail rests on the few tasks that reach it, so they are what the imagined ones are weighed against.
        count = scale / float(np.abs(one).max() * np.abs(other).max())
    else:
        count = tasks
        found = 1 - (1 - found) * float(stdtrit(len(one) - 1, 1 - TAIL) / stdtrit(tasks - 1, 1 - TAIL)) ** 2
    return max(found * count / (count + _IMAGINED), -1.0)
