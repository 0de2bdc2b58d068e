"""Carry a judge's error rates over to runs that have no labels (Rogan and Gladen, 1978).

The intervals are Fieller's, with each part's own uneven margins in place of its standard error.
"""

import math
from typing import NamedTuple

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Flags, Ints
from judge_workbench.stats.error_rates import ErrorRates
from judge_workbench.stats.proportion import proportion
from judge_workbench.stats.wilson import crossing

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
    return math.sqrt(max(one**2 + other**2 + 2 * rates.correlation * one * other, 0))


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
