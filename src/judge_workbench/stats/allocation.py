"""Strata from a judge's scores, and how many labels each gets. No label plays any part."""

import numpy as np

from judge_workbench.stats.arrays import Floats, Ints


def stratify(scores: Floats, passes: Floats | None, labels: int) -> Ints:
    """Each run's stratum, numbered from the lowest scores up, with the unscored (NaN) last.

    `scores` lie in 0..1. `passes` is the judge's verdict as 1 or 0, where the scale has a pass mark.
    """
    return np.unique(np.nan_to_num(scores.round(1), nan=2), return_inverse=True)[1]


def allocate(strata: Ints, scores: Floats, passes: Floats | None, labels: int, taken: Ints) -> Ints:
    """How many more runs to draw from each stratum, of which `taken` are drawn already."""
    sizes, counts = np.bincount(strata), taken.copy()
    for _ in range(labels):
        counts[np.argmin(np.where(counts < sizes, counts / sizes, np.inf))] += 1
    return counts - taken


def expected_width(
    strata: Ints, scores: Floats, passes: Floats | None, counts: Ints, clusters: Ints
) -> tuple[float, float]:
    """The system's interval with `counts` labels in the strata: for a good judge, and a useless one."""
    return 1.6 / float(np.sqrt(counts.sum())), 2 / float(np.sqrt(counts.sum()))
