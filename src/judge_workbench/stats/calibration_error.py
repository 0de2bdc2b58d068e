"""How far stated probabilities are from the rates that follow them."""

import numpy as np
from numpy.typing import ArrayLike

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Floats, Ints, as_flags, as_floats, require_same_length
from judge_workbench.stats.clusters import (
    ONE_CLUSTER,
    TAIL,
    student_factor,
)
from judge_workbench.stats.design import Design, SampleDesign
from judge_workbench.stats.mean import bounded_mean
from judge_workbench.stats.resample import RESAMPLES, task_errors

BINS = 10


def calibration_error(happened: ArrayLike, probabilities: ArrayLike, clusters: Design = None) -> Estimate:
    """The mean distance between probability and observed rate, over ten bins of equal width.

    Noise alone puts a distance in every bin, so each bin's variance is taken from its squared distance.
    The plain sum errs upwards, which makes its own upper end safe. The lower end is the plain sum less
    the most that noise could have added, so it is 0 unless the probabilities are clearly off.

    >>> round(calibration_error([True, False] * 500, [0.9] * 1000).value, 2)
    0.4
    """
    outcome, stated = as_flags(happened, "happened"), as_floats(probabilities, "probabilities")
    require_same_length(happened=outcome, probabilities=stated)
    items = len(stated)
    design = SampleDesign.of(clusters, items)
    codes, weights = design.clusters, design.each
    if ((stated < 0) | (stated > 1)).any():
        raise ValueError("probabilities must lie in 0..1")
    if not items:
        return Estimate.undefined("there are no items with both a label and a probability")
    bins = np.unique(np.minimum(np.floor(stated * BINS), BINS - 1), return_inverse=True)[1]
    misses = outcome - stated
    distances = np.bincount(bins, weights * misses) / items
    covariance = _covariance(misses, stated, bins, codes if codes.any() else np.arange(items), weights)
    value = float(np.sqrt(np.maximum(distances**2 - np.diag(covariance), 0)).sum())
    if not codes.any():
        return Estimate(value, n=items, method="debiased bins", reason=ONE_CLUSTER)
    plain = bounded_mean(np.where(distances < 0, -1, 1)[bins] * misses, design, low=-1, high=1)
    noise = np.random.default_rng(0).multivariate_normal(np.zeros(len(distances)), covariance, RESAMPLES)
    most_added = np.quantile(np.abs(noise).sum(axis=1), 1 - TAIL) * student_factor(design.effective_clusters)
    low = float(np.clip(np.abs(distances).sum() - most_added, 0, value))
    return Estimate(value, low, plain.high, items, design.named("debiased bins"))


def _covariance(misses: Floats, stated: Floats, bins: Ints, codes: Ints, weights: Floats) -> Floats:
    """Of the bins' distances, each already weighted by its bin's share of the items."""
    items = len(misses)
    means = np.bincount(bins, weights * misses) / np.bincount(bins, weights)
    errors = task_errors(weights * (misses - means[bins]), codes, bins)
    observed = (errors.T @ errors).toarray()
    # A bin in which every outcome is the same shows no variance, though its probabilities promise some.
    promised = np.bincount(bins, weights**2 * stated * (1 - stated))
    return np.asarray((observed + np.diag(np.maximum(promised - np.diag(observed), 0))) / items**2)
