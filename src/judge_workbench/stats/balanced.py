"""The mean of several groups' means: balanced accuracy, and any paired difference."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Floats, as_codes, as_floats, require_same_length
from judge_workbench.stats.design import Design, SampleDesign
from judge_workbench.stats.resample import CountStatistic, bootstrap


def balanced_mean(
    values: ArrayLike,
    clusters: Design = None,
    *,
    low: float,
    high: float,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Estimate:
    """The mean of values in `low`..`high`, in which every group that occurs counts the same.

    Within its group an item counts by its weight, which must be positive, times any that the design gives it.

    >>> balanced_mean([1, 1, 1, 0], low=0, high=1, groups=[0, 0, 0, 1]).value
    0.5
    """
    found = as_floats(values, "values")
    items = len(found)
    labels = np.zeros(items, dtype=np.int64) if groups is None else as_codes(groups, "groups")
    sizes = np.ones(items) if weights is None else as_floats(weights, "weights")
    require_same_length(values=found, groups=labels, weights=sizes)
    design = SampleDesign.of(clusters, items)
    if ((found < low) | (found > high)).any() or (sizes <= 0).any():
        raise ValueError(f"values must lie in {low}..{high}, and weights must be positive")
    if not items:
        return Estimate.undefined("there are no values to average")
    names, group = np.unique(labels, return_inverse=True)
    columns = np.column_stack([group, len(names) + group])
    entries = np.column_stack([sizes * found, sizes])
    counts = csr_array((entries.ravel(), columns.ravel(), 2 * np.arange(items + 1)))
    # The groups' errors add in squares, so they share one imagined item by the same rule.
    share = sizes @ sizes / sizes.sum() / np.sqrt(len(names))
    unfavourable, favourable = (
        csr_array(share * np.repeat([[end, 1.0]], len(names), axis=1)) for end in (low, high)
    )
    statistic = CountStatistic(_mean_of_means, unfavourable, favourable, (low, high))
    value = float(np.clip(_mean_of_means(design.total(counts))[0], low, high))
    return bootstrap(value, statistic, counts, np.abs(found - np.median(found)), design)


def _mean_of_means(totals: Floats) -> Floats:
    sums, sizes = np.split(totals, 2, axis=1)
    return np.asarray(np.mean(sums / sizes, axis=1), dtype=np.float64)
