"""The difference between two ratios of sums over the same tasks: rates, means, or dollars a success."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, stdtr, stdtrit

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.clusters import ONE_CLUSTER, TAIL, kish
from judge_workbench.stats.paired_score import Sample

Ends = tuple[float, float]

_FEWEST_FOR_AMOUNTS = 5
_ROUNDING = 1e-12
_NO_SPREAD = "no value varies, and without a largest possible value nothing bounds the difference"


@dataclass(frozen=True)
class Totals:
    """A metric is the sum of `amounts` over that of `counts`. Each has an entry for each task."""

    amounts: Floats
    counts: Floats

    @property
    def value(self) -> float:
        return math.fsum(self.amounts.tolist()) / float(self.counts.sum())

    @property
    def is_one_flag_a_task(self) -> bool:
        return bool((self.counts == 1).all() and ((self.amounts == 0) | (self.amounts == 1)).all())


@dataclass(frozen=True)
class Paired:
    """A difference, with its two-sided test against 0."""

    estimate: Estimate
    p: float | None = None
    test: str | None = None
    spread: float | None = None
    """The standard deviation of one task's part in it."""
    reach: Ends = (0.0, 0.0)
    """The least and the greatest part that a task is allowed."""


def paired_difference(first: Totals, second: Totals, ends: Ends | None) -> Paired:
    """The second ratio less the first. `ends` bound an item's value, where anything does.

    With one pass or failure a task on each side, the interval is Tango's and the test is McNemar's.

    >>> same = Totals(np.ones(20), np.ones(20))
    >>> round(paired_difference(same, same, (0, 1)).estimate.high, 3)
    0.161
    """
    used = np.any([first.counts, second.counts, first.amounts, second.amounts], axis=0)
    first, second = (Totals(each.amounts[used], each.counts[used]) for each in (first, second))
    value, tasks = second.value - first.value, int(used.sum())
    if reason := _too_few(min(int(np.count_nonzero(each.counts)) for each in (first, second)), ends):
        return Paired(Estimate(value, n=tasks, method="difference", reason=reason))
    before, after = _pulls(first), _pulls(second)
    parts = value + after - before
    size = max(np.abs(each.amounts).max() / each.counts.mean() for each in (first, second))
    # Rounding must not pass for a change.
    value = 0.0 if abs(value) <= _ROUNDING * size else value
    parts[np.abs(parts) <= _ROUNDING * size] = 0
    if ends:
        low, high = _reach(first, second, ends)
    else:
        # As for one amount, a task may lie twice as far out as any seen; or change as much as tasks differ.
        room = max(2 * np.abs(after - before).max(), before.std(), after.std())
        if room <= _ROUNDING * size:
            return Paired(Estimate(value, n=tasks, method="difference", reason=_NO_SPREAD))
        low, high = value - room, value + room
    reach = float(min(low, parts.min())), float(max(high, parts.max()))
    sample = Sample.of(parts, *reach)
    flags = ends == (0, 1) and first.is_one_flag_a_task and second.is_one_flag_a_task
    freedom = math.inf if flags else max(min(kish(first.counts), kish(second.counts)) - 1, 1)
    low, high = sample.interval(float(stdtrit(freedom, 1 - TAIL)))
    if ends:
        low, high = max(low, ends[0] - ends[1]), min(high, ends[1] - ends[0])
    if flags:
        method, test = "Tango score, paired", "exact McNemar"
        p = mcnemar(int((second.amounts > first.amounts).sum()), int((second.amounts < first.amounts).sum()))
    else:
        method, test = "score, paired by task", "score"
        p = 2 * float(stdtr(freedom, -sample.statistic(0)))
    estimate = Estimate(value, min(low, value), max(high, value), tasks, method)
    return Paired(estimate, p, test, float(parts.std()), reach)


def mcnemar(one_way: int, other_way: int) -> float:
    """The exact two-sided p-value, from the numbers of tasks that flipped each way."""
    flips = one_way + other_way
    return min(1.0, 2 * float(bdtr(min(one_way, other_way), flips, 0.5))) if flips else 1.0


def _too_few(tasks: int, ends: Ends | None) -> str | None:
    if tasks < 2:
        return ONE_CLUSTER
    if ends is None and tasks < _FEWEST_FOR_AMOUNTS:
        return f"an interval takes at least {_FEWEST_FOR_AMOUNTS} tasks, and there are {tasks}"
    return None


def _pulls(side: Totals) -> Floats:
    """The jackknife's pseudo-values, about their mean. With equal counts, these are the tasks' own values."""
    rest = side.counts.sum() - side.counts
    pulls = (len(rest) - 1) * (side.amounts - side.value * side.counts) / rest
    return np.asarray(pulls - pulls.mean())


def _weight(side: Totals) -> float:
    """How many times the mean task's size those tasks have that the variance comes from."""
    return float(np.average(side.counts, weights=side.counts**2) / side.counts.mean())


def _reach(first: Totals, second: Totals, ends: Ends) -> Ends:
    """The part of a weighty task that is at one end of the scale on one side, and at the other opposite."""
    before, after = first.value, second.value
    down, up = (
        after - before + _weight(second) * (late - after) - _weight(first) * (early - before)
        for late, early in (ends, ends[::-1])
    )
    return down, up
