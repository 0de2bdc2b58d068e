"""PPI++ (Angelopoulos, Duchi and Zrnic, 2023), for labels that are a simple random sample."""

import numpy as np

from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.stratified import Fit, Strata

FEWEST = 10
"""With fewer labels, a slope is more noise than help."""

# The squared error of imagined labels that the judge doesn't explain: it may be flawless by luck.
_IMAGINED = 0.75


def can_predict(labels: Floats, predictions: Floats) -> bool:
    scored = predictions[~np.isnan(predictions)]
    enough = FEWEST <= np.count_nonzero(~np.isnan(labels)) < len(labels)
    return bool(enough and len(scored) and scored.min() < scored.max())


def fit_ppi(labels: Floats, predictions: Floats) -> Fit:
    """The power-tuned estimate, with the factor by which it beats the labels' own mean."""
    known = ~np.isnan(labels)
    runs, seen = len(labels), labels[known]
    count, plain = len(seen), float(seen.mean())
    # An unscored run gets the mean score, so it moves nothing and still counts.
    scores = np.nan_to_num(predictions - np.nanmean(predictions))
    covariance = float((seen - plain) @ scores[known]) / count
    # The slope is lambda * runs / unlabelled, with lambda in 0..1.
    slope = float(np.clip(covariance / scores.var(ddof=1), 0, runs / (runs - count)))
    value = plain - slope * float(scores[known].mean())
    # The labels that were seen are a part of the mean, whatever the rest are.
    value = float(np.clip(value, plain * count / runs, 1 - (1 - plain) * count / runs))
    fitted = value + slope * scores
    residuals = np.where(known, labels - fitted, 0)
    # Labels keep their share of the greatest variance that the mean allows: all of it, for a rate.
    variance = value * (1 - value) * (float(seen.var()) / (plain * (1 - plain)) if 0 < plain < 1 else 0)
    unexplained = float(residuals @ residuals) * count / (count - 1)
    gain = (count * variance + _IMAGINED) / (unexplained + _IMAGINED)
    sizes, counts, means, variances = (np.array([each]) for each in (runs, float(count), value, variance))
    strata = Strata(sizes, counts, means, variances, gain, value - plain)
    return Fit(strata, fitted, residuals, np.full(runs, runs / count))
