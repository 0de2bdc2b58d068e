"""The share of items that are hits."""

from numpy.typing import ArrayLike
from scipy.special import betaincinv

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import as_flags
from judge_workbench.stats.clusters import ONE_CLUSTER, TAIL, method_name
from judge_workbench.stats.design import Design, SampleDesign
from judge_workbench.stats.wilson import wilson_margins

_FEW = 10


def proportion(hits: ArrayLike, clusters: Design = None, *, exact_if_few: bool = False) -> Estimate:
    """The share of true values, with Wilson's interval on the effective sample size.

    That size is the number of items when each cluster has one, even if there is only one.
    Wilson's interval can miss badly on under ten items, where `exact_if_few` gives Clopper-Pearson's.

    >>> found = proportion([True] * 9 + [False])
    >>> round(found.low, 3), round(found.high, 3)
    (0.596, 0.982)
    """
    flags = as_flags(hits, "hits")
    items = len(flags)
    design = SampleDesign.of(clusters, items)
    if not items:
        return Estimate.undefined("there are no items to count")
    value = design.mean(flags)
    if items > 1 and not design.clusters.any():
        return Estimate(value, n=items, method="proportion", reason=ONE_CLUSTER)
    if design.drawn:
        below, above = design.stratified_margins(flags, design.drawn)
        method = method_name("stratified score", design.clusters)
        return Estimate(value, max(value - below, 0.0), min(value + above, 1.0), items, method)
    shares = flags.astype(float)
    if exact_if_few and items < _FEW:
        size = design.size(shares)
        low, high = _exact_low(value, size), 1 - _exact_low(1 - value, size)
        return Estimate(value, low, high, items, design.named("Clopper-Pearson"))
    if design.weights is None:
        below, above = wilson_margins(value, value * (1 - value), design.size(shares))
    else:
        below, above = design.margins(shares)
    return Estimate(value, value - below, min(value + above, 1.0), items, design.named("Wilson"))


def _exact_low(share: float, size: float) -> float:
    return float(betaincinv(share * size, (1 - share) * size + 1, TAIL)) if share else 0.0
