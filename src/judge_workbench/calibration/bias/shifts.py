"""How far an alteration moves the judge's scores, and the largest of several such effects."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy.special import ndtri

from judge_workbench.calibration.bias.outcome import clipped
from judge_workbench.calibration.bias.probes import Trials
from judge_workbench.records import Estimate
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.clusters import ONE_CLUSTER, TAIL, Z
from judge_workbench.stats.design import Design, SampleDesign
from judge_workbench.stats.wilson import wilson_margins

Key = TypeVar("Key")

_BISECTIONS = 30


@dataclass(frozen=True, slots=True)
class Changes:
    """A change in -1..1 for each text that was scored unaltered.

    Where the altered copy is unscored, `least` and `greatest` hold the extremes that it could have had.
    """

    least: Floats
    greatest: Floats
    design: Design
    gains_only: bool = False
    """Whether a negative effect counts as none."""

    @property
    def unscored(self) -> int:
        return int((self.least != self.greatest).sum())

    @property
    def value(self) -> float | None:
        known = self.least == self.greatest
        if not known.any():
            return None
        mean = SampleDesign.of(self.design, len(known))[known].mean(self.least[known])
        return max(mean, 0.0 if self.gains_only else -1.0)

    def __neg__(self) -> "Changes":
        return replace(self, least=0 - self.greatest, greatest=0 - self.least)

    def estimate(self, share: float = 1.0) -> Estimate:
        """The mean, with an interval that uses `share` of the 5% error rate."""
        value, items = self.value, len(self.least) - self.unscored
        if value is None:
            return Estimate.undefined("no text was scored both as it is and altered")
        design = SampleDesign.of(self.design, len(self.least))
        if not design.clusters.any():
            return Estimate(value, n=items, method="paired difference", reason=ONE_CLUSTER)
        shrink = (Z / float(ndtri(1 - TAIL * share))) ** 2
        low, high = _limits(self.least, design, shrink)
        method = design.named("paired score")
        if self.unscored:
            high = _limits(self.greatest, design, shrink)[1]
            method += f", widened for {self.unscored} unscored"
        found = Estimate(value, min(low, value), max(high, value), items, method)
        return clipped(found, 0.0 if self.gains_only else -1.0)


def _limits(changes: Floats, design: SampleDesign, shrink: float) -> tuple[float, float]:
    """Tango's interval, for changes of -1, 0 and 1 with the same mean and variance as these.

    Small steps that mostly go one way have no such counterpart, and get the interval of a bounded mean.
    """
    shares, mean, square = (changes + 1) / 2, design.mean(changes), design.mean(np.square(changes))
    size = design.size(shares) * shrink
    rises, falls = (square + mean) / 2, (square - mean) / 2
    if min(rises, falls) >= 0:
        return -_upper_limit(falls, rises, size), _upper_limit(rises, falls, size)
    below, above = wilson_margins(design.mean(shares), design.variance(shares), size)
    return mean - 2 * below, mean + 2 * above


def _upper_limit(rises: float, falls: float, size: float) -> float:
    """The greatest difference of paired proportions that a score test accepts (Tango, 1998)."""
    accepted, rejected = rises - falls, 1.0
    for _ in range(_BISECTIONS):
        tried = (accepted + rejected) / 2
        # The likeliest share of falls, if the difference is `tried`, is the root of a quadratic.
        linear = (2 - rises + falls) * tried - rises - falls
        likeliest = (math.sqrt(max(linear**2 + 8 * falls * tried * (1 - tried), 0)) - linear) / 4
        if size * (tried - rises + falls) ** 2 <= Z**2 * (2 * likeliest + tried * (1 - tried)):
            accepted = tried
        else:
            rejected = tried
    return accepted


def unaltered(trials: Trials) -> Floats:
    """The mean of the two scores that the unaltered text got, or the one that there is."""
    first = np.where(np.isnan(trials.first), trials.again, trials.first)
    return np.where(np.isnan(trials.again), first, (first + trials.again) / 2)


def shift(trials: Trials, *, gains_only: bool = False) -> Changes:
    """The altered text's score minus the unaltered one's."""
    before = unaltered(trials)
    known = ~np.isnan(before)
    least, greatest = (np.nan_to_num(trials.altered, nan=end) - before for end in (0.0, 1.0))
    return Changes(least[known], greatest[known], trials.design[known], gains_only)


def distance(one: Floats, other: Floats, *, classes: bool) -> Floats:
    return np.sign(np.abs(one - other)) if classes else np.abs(one - other)


def churn(trials: Trials, *, classes: bool) -> Changes:
    """How much further altering a text moves its verdict than asking again does, in any direction.

    Where no question was repeated, as with a deterministic judge, all movement counts.
    """
    again = trials.first if np.isnan(trials.again).all() else trials.again
    noise = distance(trials.first, again, classes=classes)
    moved = sum(distance(trials.altered, each, classes=classes) for each in (trials.first, again)) / 2
    known = ~np.isnan(noise)
    least, greatest = (np.nan_to_num(moved, nan=end) - noise for end in (0.0, 1.0))
    return Changes(least[known], greatest[known], trials.design[known], gains_only=True)


def largest(kinds: dict[Key, Changes], share: float = 1.0) -> tuple[Key, Estimate]:
    """The kind with the most certain effect, and an interval for the size of the largest effect of all.

    Its outer end is the furthest that any kind's interval reaches, so a pass needs every kind to pass. Its
    inner end has Bonferroni's correction, since any one kind could fail.
    """
    corrected = {name: changes.estimate(share / len(kinds)) for name, changes in kinds.items()}
    name = max(kinds, key=lambda each: _evidence(corrected[each]))
    found = corrected[name]
    if found.value is None or found.low is None or found.high is None:
        return name, found
    reach = max(_reach(changes.estimate()) for changes in kinds.values())
    low, high = (max(found.low, -reach), reach) if found.value >= 0 else (-reach, min(found.high, reach))
    method = found.method if len(kinds) == 1 else f"{found.method}; largest of {len(kinds)}, Bonferroni"
    return name, Estimate(found.value, low, high, found.n, method)


def _evidence(effect: Estimate) -> tuple[float, float]:
    if effect.value is None or effect.low is None or effect.high is None:
        return -math.inf, -1.0 if effect.value is None else abs(effect.value)
    return max(effect.low, -effect.high, 0), abs(effect.value)


def _reach(effect: Estimate) -> float:
    return 1.0 if effect.low is None or effect.high is None else max(-effect.low, effect.high)
