"""The win rate that one side would have if both sides' texts were equally long."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Floats, as_floats, require_same_length
from judge_workbench.stats.clusters import (
    ONE_CLUSTER,
    Z,
    student_factor,
)
from judge_workbench.stats.design import Design, SampleDesign

# Weak normal priors on the two coefficients keep the fit finite when the longer text always wins.
_PRIOR_PRECISION = np.diag([1 / 3.0**2, 1 / 5.0**2])
_MOST_STEPS = 50
_METHOD = "logistic regression on length"


def length_controlled_win_rate(
    wins: ArrayLike, length_differences: ArrayLike, clusters: Design = None
) -> Estimate:
    """sigmoid(a) from logit P(win) = a + b * tanh(difference / sd), with ties as half a win.

    `length_differences` are this side's lengths minus the other's. The variance is the jackknife's over
    clusters, or the model's own where that is larger, as it is when nearly every pair goes one way.

    >>> found = length_controlled_win_rate([1, 1, 1, 0] * 30 + [0, 0, 0, 1] * 10, [9] * 120 + [-9] * 40)
    >>> round(found.value, 2)
    0.5
    """
    won, differences = as_floats(wins, "wins"), as_floats(length_differences, "length_differences")
    require_same_length(wins=won, length_differences=differences)
    if ((won < 0) | (won > 1)).any():
        raise ValueError("wins must lie in 0..1")
    sample = SampleDesign.of(clusters, len(won))
    codes, weights = sample.clusters, sample.each
    if not differences.any():
        return Estimate.undefined("no scored pair has texts of different lengths")
    if differences.min() >= 0 or differences.max() <= 0:
        return Estimate.undefined("one side is always the longer, so length can't be told from the side")
    design = np.array([np.ones(len(won)), np.tanh(differences / math.sqrt(sample.variance(differences)))])
    slopes = _fit(design, won, weights)
    value = float(expit(slopes[0]))
    if not codes.any():
        return Estimate(value, n=len(won), method=_METHOD, reason=ONE_CLUSTER)
    fitted = expit(slopes @ design)
    curved = design * weights * fitted * (1 - fitted)
    information = curved @ design.T + _PRIOR_PRECISION
    own = np.array([[np.bincount(codes, row * column) for column in design] for row in curved])
    scores = np.array([np.bincount(codes, column * weights * (won - fitted)) for column in design])
    moves = np.linalg.solve(information - own.transpose(2, 0, 1), scores.T[:, :, None])[:, 0, 0]
    variance = max(moves @ moves * (1 - 1 / len(moves)), np.linalg.inv(information)[0, 0])
    margin = Z * student_factor(sample.effective_clusters) * math.sqrt(variance)
    low, high = expit([slopes[0] - margin, slopes[0] + margin]).tolist()
    return Estimate(value, low, high, len(won), sample.named(_METHOD))


def _fit(design: Floats, won: Floats, weights: Floats) -> Floats:
    """Newton's method, with short steps so that it can't overshoot."""
    slopes = np.zeros(2)
    for _ in range(_MOST_STEPS):
        fitted = expit(slopes @ design)
        information = (design * weights * fitted * (1 - fitted)) @ design.T + _PRIOR_PRECISION
        step = np.linalg.solve(information, design @ (weights * (won - fitted)) - _PRIOR_PRECISION @ slopes)
        size = float(np.abs(step).max())
        slopes += step / max(1, size / 2)
        if size < 1e-8:
            break
    return slopes
