"""The mean of values on a scale with two ends."""

import math

import numpy as np
from numpy.typing import ArrayLike

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import as_floats
from judge_workbench.stats.clusters import ONE_CLUSTER
from judge_workbench.stats.design import Design, SampleDesign


def bounded_mean(values: ArrayLike, clusters: Design = None, *, low: float, high: float) -> Estimate:
    """The mean of grades, or of wins with ties as a half, with an interval inside `low`..`high`.

    The interval allows for values at either end of the scale that the sample happened to miss.

    >>> found = bounded_mean([5] * 20, low=1, high=5)
    >>> round(found.low, 2), found.high
    (4.36, 5.0)
    """
    found = as_floats(values, "values")
    design = SampleDesign.of(clusters, len(found))
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"the scale needs finite ends with low below high, not {low}..{high}")
    if ((found < low) | (found > high)).any():
        raise ValueError(f"values must lie in {low}..{high}")
    items = len(found)
    if not items:
        return Estimate.undefined("there are no values to average")
    value = float(np.clip(math.fsum(found * design.each) / items, found.min(), found.max()))
    if items > 1 and not design.clusters.any():
        return Estimate(value, n=items, method="mean", reason=ONE_CLUSTER)
    span = high - low
    below, above = design.margins((found - low) / span)
    return Estimate(
        value,
        float(max(low, value - below * span)),
        float(min(high, value + above * span)),
        items,
        design.named("bounded score"),
    )
