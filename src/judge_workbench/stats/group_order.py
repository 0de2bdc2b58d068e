"""Whether two sides put the same groups in the same order."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit
from scipy.stats import kendalltau

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Floats, Ints, as_codes, as_floats, require_same_length
from judge_workbench.stats.clusters import ONE_CLUSTER, TAIL
from judge_workbench.stats.design import Design, SampleDesign
from judge_workbench.stats.resample import task_errors

_MOST_GROUPS = 500


def group_order(truth: ArrayLike, judged: ArrayLike, groups: ArrayLike, clusters: Design = None) -> Estimate:
    """Kendall's tau-b between the groups' mean `truth` and mean `judged`, both in 0..1. `n` counts groups.

    The interval is about these groups, on endless tasks. A pair of groups is settled when each side's
    difference is clear of 0. The lower end has every other pair in opposite orders, and the upper end has
    them in the same order. Resampling would add noise to means that have some already, and centre too low.

    >>> round(group_order([0, 0.5, 1], [0, 1, 0.5], [0, 1, 2]).value, 3)
    0.333
    """
    labels, verdicts = as_floats(truth, "truth"), as_floats(judged, "judged")
    names, group = np.unique(as_codes(groups, "groups"), return_inverse=True)
    require_same_length(truth=labels, judged=verdicts, groups=group)
    design = SampleDesign.of(clusters, len(group))
    sizes = np.bincount(group, design.each)
    if not 3 <= len(names) <= _MOST_GROUPS:
        return Estimate.undefined(f"a ranking needs 3 to {_MOST_GROUPS} systems with scored items")
    # Means that differ only by rounding are ties.
    means = [(np.bincount(group, design.each * side) / sizes).round(12) for side in (labels, verdicts)]
    if not np.ptp(means[0]) or not np.ptp(means[1]):
        side = "the judge" if np.ptp(means[0]) else "people"
        return Estimate.undefined(f"{side} gave every system the same mean, so there is no order to compare")
    value = float(np.clip(kendalltau(*means).statistic, -1, 1))
    if not design.clusters.any():
        return Estimate(value, n=len(names), method="point estimate", reason=ONE_CLUSTER)
    settled = _clear_signs(labels, means[0], group, design) * _clear_signs(verdicts, means[1], group, design)
    low, high = 2 * np.mean(settled > 0) - 1, 1 - 2 * np.mean(settled < 0)
    method = design.named("settled pairs")
    return Estimate(value, float(min(low, value)), float(max(high, value)), len(names), method)


def _clear_signs(values: Floats, means: Floats, group: Ints, design: SampleDesign) -> Floats:
    """For each pair of groups, the sign of the difference in means, or 0 where its interval holds 0."""
    codes, sizes = design.clusters, np.bincount(group, design.each)
    errors = task_errors(design.each * (values - means[group]) / sizes[group], codes, group)
    tasks = np.bincount(np.unique(codes * len(sizes) + group) % len(sizes))
    covariance = (errors.T @ errors).toarray()
    first, second = np.triu_indices(len(sizes), 1)
    fewest = np.minimum(tasks[first], tasks[second])
    freedom = np.maximum(fewest - 1, 1)
    observed = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
    # One imagined task that swings across the scale keeps constant values from looking certain.
    swing = np.maximum(1 / fewest, design.heaviest / np.minimum(sizes[first], sizes[second]))
    variance = np.maximum(observed, 0) * fewest / freedom + swing**2
    differences = means[first] - means[second]
    clear = np.abs(differences) > stdtrit(freedom, 1 - TAIL) * np.sqrt(variance)
    return np.asarray(np.sign(differences) * clear, dtype=np.float64)
