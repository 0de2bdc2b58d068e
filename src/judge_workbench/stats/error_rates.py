"""A judge's sensitivity and specificity, from labels that may have been drawn unevenly."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.clusters import Z
from judge_workbench.stats.design import SampleDesign
from judge_workbench.stats.drawn_share import Drawn
from judge_workbench.stats.proportion import proportion
from judge_workbench.stats.wilson import wilson_margins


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
    truth: Floats, judged: Floats, clusters: Ints, weights: Floats | None, drawn: Drawn | None
) -> ErrorRates:
    """From labelled, scored items: 1 for a pass. A weight is how many runs an item stands for."""
    design = SampleDesign.stratified(clusters, drawn) if drawn else SampleDesign.weighted(clusters, weights)
    agrees, rates = judged == truth, []
    for kind, name in ((1, "pass"), (0, "failure")):
        own = truth == kind
        if own.any():
            rates.append(_rate(agrees[own], design[own]))
        else:
            rates.append(Estimate.undefined(f"no labelled run is a {name} by people's labels: label more"))
    return ErrorRates(rates[0], rates[1], _covariance(truth == 1, agrees, design))


def _rate(agrees: Flags, design: SampleDesign) -> Estimate:
    found = proportion(agrees, design)
    if found.low is not None or found.value is None:
        return found
    # A rare class may well lie in one task by chance. It then counts as one item.
    value = found.value
    below, above = wilson_margins(value, value * (1 - value), 1)
    return Estimate(value, max(value - below, 0.0), min(value + above, 1.0), found.n, "Wilson, clustered")


def _covariance(passes: Flags, agrees: Flags, design: SampleDesign) -> float:
    """The two rates rest on different items, so only the fixed counts of a draw's strata tie them."""
    if design.drawn is None or passes.all() or not passes.any():
        return 0.0
    drawn, weights = design.drawn, design.each
    pulls = (
        own * weights * (agrees - design[own].mean(agrees[own])) / (weights @ own)
        for own in (passes, ~passes)
    )
    one, other = (np.bincount(drawn.strata, each, len(drawn.sizes)) for each in pulls)
    # The strata's sizes are known for these runs, but vary for the system.
    return float(one * other @ (1 / np.maximum(drawn.sizes, 1) - 1 / np.maximum(drawn.counts, 1)))
