"""Which verdicts can be accepted so that, with 95% confidence, few of them differ from people's.

The thresholds are tested in an order fixed without the labels, and the walk ends at the first that fails.
So a wrong acceptance needs the first bad threshold to pass its own test, and no correction is due.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.clusters import kish

RISK = 0.05
_STEPS = 20
_START_SHARE = 0.25


@dataclass(frozen=True, slots=True)
class Step:
    """The runs whose confidence is at least `threshold`, and what their labels show."""

    threshold: float
    accepted: int
    labelled: int
    differing: int
    size: float
    """How many independent labels of equal weight these count for."""
    rate: float
    bound: float


@dataclass(frozen=True, slots=True)
class Walk:
    steps: list[Step]
    """Those that were tested. Only the last can have failed."""
    kept: Step | None
    size: float
    """What all the labels count for."""


def upper_bound(rate: float, size: float) -> float:
    """Clopper and Pearson's one-sided limit, for a count that may be fractional.

    >>> round(upper_bound(0, 29), 4)
    0.0981
    """
    return 1.0 if rate >= 1 or not size else float(betaincinv(rate * size + 1, (1 - rate) * size, 1 - RISK))


def labels_needed(target: float) -> int:
    """The fewest labels that can meet `target`, which they do if the judge agrees with all of them."""
    return math.ceil(math.log(RISK) / math.log1p(-target))


def walk(
    confidence: Floats, labelled: Flags, differs: Flags, weights: Floats, clusters: Ints | None, target: float
) -> Walk:
    """Each array has an entry for every run. One whose confidence is NaN is never accepted.

    A run's weight is one over its chance of being labelled, and infinite where it had none. `clusters` are
    for labels that came by whole tasks. Where runs were drawn one by one, the draw alone makes the labels a
    random sample of these runs, however alike a task's runs are.
    """
    grid = [_step(each, confidence, labelled, differs, weights, clusters) for each in _thresholds(confidence)]
    size = max((each.size for each in grid), default=0.0)
    # Sizes depend on which runs have labels, and not on what the labels say.
    least = max(labels_needed(target), _START_SHARE * size)
    start = next((at for at, each in enumerate(grid) if each.size >= least - 1e-9), len(grid))
    end = next((at for at in range(start, len(grid)) if grid[at].bound > target), len(grid))
    return Walk(grid[start : end + 1], grid[end - 1] if end > start else None, size)


def _thresholds(confidence: Floats) -> list[float]:
    """From the highest down. Coarse steps give chance fewer places to end the walk."""
    known = confidence[~np.isnan(confidence)]
    found = np.unique(known)
    if len(found) > _STEPS:
        found = np.unique(np.quantile(known, np.arange(_STEPS) / _STEPS, method="lower"))
    return [float(each) for each in found[::-1]]


def _step(
    threshold: float,
    confidence: Floats,
    labelled: Flags,
    differs: Flags,
    weights: Floats,
    clusters: Ints | None,
) -> Step:
    accepted = confidence >= threshold
    seen, in_reach = accepted & labelled, accepted & np.isfinite(weights)
    if not seen.any():
        return Step(threshold, int(accepted.sum()), 0, 0, 0.0, 1.0, 1.0)
    own = weights[seen]
    # Thinning the labels to equal weights would leave this many. Kish's size is larger, and too large where
    # the mistakes lie among the heaviest runs.
    size = float(own.sum() / weights[in_reach].max())
    if clusters is not None:
        # As if the runs of a task were always right or wrong together.
        totals = np.bincount(np.unique(clusters[seen], return_inverse=True)[1], own)
        size = min(size, kish(totals.astype(np.float64)))
    rate = float(own @ differs[seen] / own.sum())
    # Runs that no label stands for may all be wrong.
    share = float(in_reach.sum() / accepted.sum())
    bound = share * upper_bound(rate, size) + (1 - share)
    return Step(threshold, int(accepted.sum()), int(seen.sum()), int(differs[seen].sum()), size, rate, bound)
