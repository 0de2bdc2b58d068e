"""A judge's error rates, and the pass rate that they imply for unlabelled runs (Rogan and Gladen, 1978).

The intervals are Fieller's, with each part's own uneven margins in place of its standard error.
"""

import math
from typing import NamedTuple

import numpy as np

from judge_workbench.records.calibration import ErrorRates
from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.clusters import Z
from judge_workbench.stats.design import Drawn, SampleDesign
from judge_workbench.stats.means import proportion
from judge_workbench.stats.wilson import crossing, wilson_margins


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


_METHOD = "Rogan-Gladen"
_FAR = 0.1
_CHANCE = (
    "the labels don't show that the judge is better than chance, so its error rates can't correct it: "
    "label more runs, failures above all"
)
_BROKE = (
    "the correction gives {:.2f}, far outside what is possible, so the assumption broke: the judge doesn't "
    "err on these runs as it did on the labelled ones. Label some of these runs"
)


class _Part(NamedTuple):
    value: float
    below: float
    above: float

    @classmethod
    def of(cls, estimate: Estimate) -> "_Part":
        value = estimate.value or 0.0
        if estimate.low is None or estimate.high is None:
            return cls(value, 0.0, 0.0)
        return cls(value, value - estimate.low, estimate.high - value)

    def reach(self, factor: float) -> float:
        """`factor` times the margin on the side that raises the product."""
        return factor * (self.above if factor > 0 else self.below)


def _rise(rates: ErrorRates, sensitivity: float, specificity: float) -> float:
    """How far these multiples of the two rates may add up to more than they seem to."""
    one, other = (
        _Part.of(rates.sensitivity).reach(sensitivity),
        _Part.of(rates.specificity).reach(specificity),
    )
    return math.sqrt(max(one**2 + other**2 + 2 * _correlation(rates) * one * other, 0))


def _correlation(rates: ErrorRates) -> float:
    """Against the standard errors that the two intervals imply."""
    errors = [
        ((each.high or 0) - (each.low or 0)) / (2 * Z) for each in (rates.sensitivity, rates.specificity)
    ]
    return max(-1.0, min(1.0, rates.covariance / math.prod(errors))) if all(errors) else 0.0


def _refusal(rates: ErrorRates) -> str | None:
    for name, rate in (("sensitivity", rates.sensitivity), ("specificity", rates.specificity)):
        if rate.low is None:
            return f"the judge's {name} is unknown: {rate.reason}"
    return _CHANCE if _youden(rates) <= _rise(rates, -1, -1) else None


def _youden(rates: ErrorRates) -> float:
    return _Part.of(rates.sensitivity).value + _Part.of(rates.specificity).value - 1


def rogan_gladen(passes: Flags, clusters: Ints, rates: ErrorRates) -> Estimate:
    """The true pass rate of scored runs, if the judge errs on them as it did."""
    false_passes = 1 - _Part.of(rates.specificity).value
    return _solve(proportion(passes, clusters), rates, false_passes, lowest=0.0)


def rogan_gladen_difference(judged: Estimate, rates: ErrorRates) -> Estimate:
    """The true difference between two systems, from the one that the same judge found."""
    return _solve(judged, rates, 0.0, lowest=-1.0)


def _solve(judged: Estimate, rates: ErrorRates, offset: float, lowest: float) -> Estimate:
    """Every truth in `lowest`..1 for which `offset + truth * youden` may be what the judge found."""
    if judged.value is None:
        return judged
    if refusal := _refusal(rates):
        return Estimate.undefined(refusal)
    seen, youden = _Part.of(judged), _youden(rates)
    raw = (seen.value - offset) / youden
    value = min(max(raw, lowest), 1.0)

    def fits(truth: float, centre: float) -> bool:
        side = 1 if centre > truth else -1
        # A rate's false passes move with the specificity too; in a difference they cancel.
        of_specificity = truth if lowest else truth - 1
        margin = math.hypot(seen.reach(-side), _rise(rates, side * truth, side * of_specificity))
        return abs(centre - truth) * youden <= margin

    if abs(raw - value) > _FAR or (judged.low is not None and not fits(value, raw)):
        return Estimate.undefined(_BROKE.format(raw))
    if judged.low is None:
        return Estimate(value, n=judged.n, method=_METHOD, reason=judged.reason)
    # Centred on the nearest possible value, so that a small overshoot can't narrow the interval.
    low, high = (crossing(lambda truth: fits(truth, value), end, value) for end in (lowest, 1.0))
    return Estimate(value, low, high, judged.n, _METHOD)
