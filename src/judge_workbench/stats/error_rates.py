"""A judge's sensitivity and specificity, from labels that may have been drawn unevenly."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.clusters import Z, cluster_codes, effective_size, method_name
from judge_workbench.stats.wilson import wilson_margins

# Imagined labels of each kind for each verdict, shared among the strata. They bring in the weight that
# an error would have where none was seen.
_IMAGINED = 0.5


@dataclass(frozen=True)
class ErrorRates:
    """The shares of people's passes, and of their failures, that the judge agrees with."""

    sensitivity: Estimate
    specificity: Estimate
    covariance: float

    @property
    def correlation(self) -> float:
        """Against the standard errors that the two intervals imply."""
        errors = [
            ((each.high or 0) - (each.low or 0)) / (2 * Z) for each in (self.sensitivity, self.specificity)
        ]
        return max(-1.0, min(1.0, self.covariance / math.prod(errors))) if all(errors) else 0.0

    def to_dict(self) -> dict[str, Any]:
        rates = {"sensitivity": self.sensitivity.to_dict(), "specificity": self.specificity.to_dict()}
        return {**rates, "covariance": self.covariance}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "ErrorRates":
        """Raises `ValueError` for anything that `to_dict` could not have written."""
        if not isinstance(data, dict) or not _within(data.get("covariance"), -1, 1):
            raise ValueError("the error rates have no covariance between -1 and 1")
        return cls(_stored(data, "sensitivity"), _stored(data, "specificity"), float(data["covariance"]))


def _within(value: Any, low: float, high: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high


def _stored(data: dict[str, Any], name: str) -> Estimate:
    rate: Any = data[name] if isinstance(data.get(name), dict) else {}
    value, low, high, count, method, reason = map(rate.get, ("value", "low", "high", "n", "method", "reason"))
    if value is None and isinstance(reason, str):
        return Estimate.undefined(reason)
    ordered = _within(value, 0, 1) and _within(low, 0, rate["value"]) and _within(high, rate["value"], 1)
    if ordered and low != high and type(count) is int and count > 0 and isinstance(method, str):
        return Estimate(value, low, high, count, method)
    raise ValueError(f"the {name} is not a rate in 0..1 with its interval, count and method")


def error_rates(
    truth: Floats, judged: Floats, clusters: Ints, weights: Floats | None, strata: Ints | None
) -> ErrorRates:
    """From labelled, scored items: 1 for a pass. A weight is how many runs an item stands for."""
    items = len(truth)
    weights = np.ones(items) if weights is None else weights
    groups = np.zeros(items, dtype=np.int64) if strata is None else np.unique(strata, return_inverse=True)[1]
    sizes, covariance = _design(truth, judged, weights, groups)
    rates = []
    for kind, name, size in zip((1, 0), ("pass", "failure"), sizes, strict=True):
        own = truth == kind
        if own.any():
            rates.append(_rate((judged[own] == kind).astype(np.float64), weights[own], clusters[own], size))
        else:
            rates.append(Estimate.undefined(f"no labelled run is a {name} by people's labels: label more"))
    return ErrorRates(rates[0], rates[1], covariance)


def _rate(agrees: Floats, weights: Floats, clusters: Ints, size: float) -> Estimate:
    value, count = min(float(np.average(agrees, weights=weights)), 1.0), len(agrees)
    codes = cluster_codes(clusters, count)
    # A rare class may well lie in one task by chance. It then counts as one item.
    size *= effective_size(agrees, codes) / count
    below, above = wilson_margins(value, value * (1 - value), size)
    method = "Wilson" if np.ptp(weights) == 0 else "weighted Wilson"
    return Estimate(
        value, max(value - below, 0.0), min(value + above, 1.0), count, method_name(method, codes)
    )


def _design(truth: Floats, judged: Floats, weights: Floats, strata: Ints) -> tuple[list[float], float]:
    """What the passes and the failures are worth as independent items, and the rates' covariance."""
    counts = [float(np.count_nonzero(truth == kind)) for kind in (1, 0)]
    if not all(counts) or (not strata.any() and np.ptp(weights) == 0):
        return counts, 0.0
    # Each item has a double with the other label, and the doubles of a verdict add up to `_IMAGINED`.
    verdicts = judged.astype(np.int64)
    share = _IMAGINED * weights / np.bincount(verdicts, weights)[verdicts]
    mass = np.concatenate([np.ones(len(truth)), share, share])
    truth = np.concatenate([truth, truth, 1 - truth])
    judged, weights, strata = (np.tile(each, 3) for each in (judged, weights, strata))
    influences, spreads = [], []
    for kind in (1, 0):
        own = (truth == kind) / ((mass * weights) @ (truth == kind))
        rate = float((mass * weights * own) @ (judged == kind))
        influences.append(own * ((judged == kind) - rate))
        spreads.append(rate * (1 - rate))
    runs = np.bincount(strata, mass * weights)
    means = np.array([np.bincount(strata, mass * weights * each) / runs for each in influences])
    within = (np.array(influences) - means[:, strata]) * weights
    # The strata's shares are known for these runs, but vary for the system.
    matrix = (within * mass) @ within.T + (means * runs) @ means.T
    sizes = []
    for at, kind in enumerate((1, 0)):
        kish = float(((mass * weights) @ (truth == kind)) ** 2 / ((mass * weights**2) @ (truth == kind)))
        size = spreads[at] / matrix[at, at] if spreads[at] > 1e-12 else kish
        sizes.append(float(size * counts[at] / (mass @ (truth == kind))))
    return sizes, float(matrix[0, 1])
