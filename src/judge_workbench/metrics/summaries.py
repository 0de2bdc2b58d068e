"""The usual ways from a column of readings to an estimate. Every interval is clustered by task."""

from collections.abc import Callable

import numpy as np

from judge_workbench.metrics.metric import Summary
from judge_workbench.metrics.readings import Readings
from judge_workbench.records import Estimate, MetricKey
from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.means import bounded_mean, proportion, quantile
from judge_workbench.stats.ratio import ratio

_PERCENTILES = (50, 95, 99)
_NO_VALUE = Estimate.undefined("it has no value on any run")
_NO_RUNS = Estimate.undefined("it applies to no run")


def over_column(estimate: Callable[[Floats, Ints, Ints], Estimate]) -> Summary:
    """A summary from a function of the known values, their sizes and their clusters.

    It is applied to each of the metric's columns: `ndcg@10` for `ndcg@k`, `errors.handled` for `errors`.
    """

    def summary(readings: Readings, name: str) -> dict[str, Estimate]:
        found = {}
        for key, column in readings.columns.items():
            if name in (key, MetricKey.parse(key).declared):
                known = column.known
                own = column.values[known], column.sizes[known], readings.clusters[known]
                found[key] = estimate(*own) if known.any() else _NO_VALUE if column.sizes.any() else _NO_RUNS
        return found

    return summary


@over_column
def share(values: Floats, sizes: Ints, clusters: Ints) -> Estimate:
    """Hits over items, whether an item is a run or one of several in a run."""
    hits = np.rint(values * sizes).astype(np.int64)
    counts = np.column_stack([hits, sizes - hits]).ravel()
    return proportion(np.repeat(np.tile([True, False], len(hits)), counts), np.repeat(clusters, sizes))


@over_column
def mean_score(values: Floats, sizes: Ints, clusters: Ints) -> Estimate:
    """The mean over runs of a score from 0 to 1."""
    return bounded_mean(values, clusters, low=0, high=1)


@over_column
def mean_amount(values: Floats, sizes: Ints, clusters: Ints) -> Estimate:
    """The mean, over all the items, of an amount that has no upper end."""
    return ratio(values * sizes, sizes, clusters, items=int(sizes.sum()))


def percentiles(readings: Readings, name: str) -> dict[str, Estimate]:
    column = readings.known(name)
    if column is None:
        return {}
    values, clusters = column.values[column.known], readings.clusters[column.known]
    return {str(MetricKey(name, f"p{each}")): quantile(values, each / 100, clusters) for each in _PERCENTILES}
