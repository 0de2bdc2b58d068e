"""The paired difference in one metric as it was measured, by the mechanism that fits its form."""

import math
from dataclasses import dataclass, replace

import numpy as np

from judge_workbench.metrics.metric import Metric
from judge_workbench.metrics.summaries import percentiles
from judge_workbench.records import Estimate
from judge_workbench.scoring.comparison.contributions import Contributions, Contributor
from judge_workbench.scoring.comparison.side import Side
from judge_workbench.scoring.scored import Origin
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.paired import Paired, cautious_correlation, from_own_intervals, paired_difference

_GROUPS = 20
_MOST_TASKS_JACKKNIFED = 500


@dataclass(frozen=True)
class Own:
    """What one side has of a metric."""

    contributor: Contributor
    origin: Origin
    estimate: Estimate

    def contributions(self, key: str) -> Contributions | None:
        """Only if they add up to the side's own estimate, so a metric of a new form can't be misread."""
        found, value = self.contributor.of(key, self.origin), self.estimate.value
        if found is None or value is None or not found.totals.counts.any():
            return None
        return found if math.isclose(found.totals.value, value, rel_tol=1e-9, abs_tol=1e-12) else None


def raw_difference(
    key: str, first: Own, second: Own
) -> tuple[Paired, tuple[Contributions, Contributions] | None]:
    """Both sides have a value."""
    one, other = first.contributions(key), second.contributions(key)
    if one and other:
        ends = one.ends if one.ends == other.ends else None
        found = paired_difference(one.totals, other.totals, ends)
        return _with_caveats(found, first, second), (one, other)
    tasks, among = first.contributor.side.shared, None
    if first.estimate.low is None or second.estimate.low is None:
        correlation = 0.0
    elif isinstance(first.origin, Metric) and first.origin.summary is percentiles:
        correlation = cautious_correlation(_pulls_on_quantile(first), _pulls_on_quantile(second))
        among = _values(first), _values(second)
    else:
        correlation = _jackknifed_correlation(key, first, second)
    return _with_caveats(
        from_own_intervals(first.estimate, second.estimate, correlation, tasks, among), first, second
    ), None


def _with_caveats(found: Paired, *sides: Own) -> Paired:
    """A side's remark on an estimate that has an interval, such as what it leaves out, holds here too."""
    remarks = [each.estimate.reason for each in sides if each.estimate.low is not None]
    reason = "; ".join(dict.fromkeys(filter(None, [found.estimate.reason, *remarks])))
    return replace(found, estimate=replace(found.estimate, reason=reason or None))


def _values(own: Own) -> Floats:
    column = own.contributor.side.readings.columns[own.origin.name]
    return column.values[column.known]


def _pulls_on_quantile(own: Own) -> Floats:
    """A quantile moves with the share of the values that lie above it."""
    side = own.contributor.side
    column = side.readings.columns[own.origin.name]
    above = column.values[column.known] > (own.estimate.value or 0)
    return np.bincount(side.tasks[column.known], above - above.mean(), side.shared).astype(float)


def _jackknifed_correlation(key: str, first: Own, second: Own) -> float:
    """From the metric without each group of tasks. A sample of a large set shows a correlation as well."""
    shared = first.contributor.side.shared
    order = np.random.default_rng(0).permutation(shared)
    used, groups = order < _MOST_TASKS_JACKKNIFED, min(shared, _GROUPS)

    def value(side: Side, origin: Origin) -> float | None:
        found = side.estimates_of(origin).get(key)
        return found.value if found else None

    values = [
        [
            value(own.contributor.side.among(used & (order % groups != group)), own.origin)
            for group in range(groups)
        ]
        for own in (first, second)
    ]
    if None in values[0] or None in values[1]:
        # With nothing known of it, the margins add up.
        return -1.0
    return cautious_correlation(np.array(values[0]), np.array(values[1]), int(used.sum()))
