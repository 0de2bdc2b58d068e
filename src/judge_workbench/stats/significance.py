"""One-sided tests, for decisions that are made many at a time."""

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.clusters import TAIL, cluster_codes, effective_clusters
from judge_workbench.stats.design import Design, SampleDesign


def p_below(values: Floats, clusters: Ints, bound: float) -> float:
    """The p-value of a t-test that the mean is below `bound`, with errors from two clusters or more.

    With one item a cluster this is the ordinary one-sample test.
    """
    codes = cluster_codes(clusters, len(values))
    tasks = int(codes.max()) + 1
    errors = np.bincount(codes, values - values.mean())
    spread = np.sqrt(errors @ errors * tasks / (tasks - 1)) / len(values)
    if not spread:
        return float(values.mean() >= bound)
    return float(stdtr(tasks - 1, (values.mean() - bound) / spread))


def mean_clearly_above(shares: Floats, clusters: Design, bound: float, tail: float) -> bool:
    """Whether the bounded score test, at one-sided level `tail`, puts a mean in 0..1 above `bound`."""
    design = SampleDesign.of(clusters, len(shares))
    below, _ = design.margins(shares, z=-float(ndtri(tail)))
    return bool(design.clusters.any()) and design.mean(shares) - below > bound


def clearly_positive(estimate: Estimate, clusters: Ints, tail: float) -> bool:
    """Whether the lower end stays above 0 when its margin is stretched from 2.5% to `tail`.

    Percentiles that far out would rest on a handful of resamples, so Student's t gives the stretch.
    """
    if estimate.value is None or estimate.low is None:
        return False
    freedom = max(effective_clusters(cluster_codes(clusters, len(clusters))) - 1, 1)
    stretch = float(stdtrit(freedom, 1 - tail) / stdtrit(freedom, 1 - TAIL))
    return estimate.value - stretch * (estimate.value - estimate.low) > 0
