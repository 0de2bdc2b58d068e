"""A share of some of a draw's runs, such as a recall, with credit for the strata.

Score a hit 1, a miss 0 and any other run r. The share is r just when the mean score is r, so the interval
inverts the score test of that mean, with the variance at the likeliest strata that give it. With one
stratum it is Wilson's. Any stratum may hold misses, whether or not one was seen there.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from judge_workbench.stats.arrays import Flags, Ints
from judge_workbench.stats.clusters import Z
from judge_workbench.stats.wilson import crossing

_NEWTON_STEPS = 8


@dataclass(frozen=True, slots=True)
class Drawn:
    """Items that are runs of a stratified draw, each once. Other drawn runs are neither hits nor misses."""

    strata: Ints
    """Of each item."""
    sizes: Ints
    """The runs in each stratum."""
    counts: Ints
    """The drawn runs in each stratum, whether or not they are among the items."""

    def part(self, chosen: Flags | Ints) -> "Drawn | None":
        """`None` if an item is taken twice, since copies are no further draws."""
        if chosen.dtype != bool and len(np.unique(chosen)) < len(chosen):
            return None
        return replace(self, strata=self.strata[chosen])

    def margins(self, hits: Flags) -> tuple[float, float]:
        """How far the system's share may lie below and above the weighted one, if runs are independent."""
        used, runs = self.counts > 0, int(self.sizes.sum())
        counts, weights = self.counts[used], self.sizes[used] / runs
        found, missed = (
            np.bincount(self.strata[each], minlength=len(used))[used] / counts for each in (hits, ~hits)
        )
        below, above = (
            _margin_below(
                [_Stratum(*row) for row in np.column_stack([weights, counts, *each]).tolist()], runs
            )
            for each in ((found, missed), (missed, found))
        )
        return below, above


class _Stratum(NamedTuple):
    """`hits` and `misses` are shares of its `drawn` runs."""

    weight: float
    drawn: float
    hits: float
    misses: float

    def mean(self, share: float) -> float:
        return self.hits + share * (1 - self.hits - self.misses)

    def likeliest_mean(self, share: float, multiplier: float) -> float:
        """Under a Lagrange multiplier, each kind of run has its seen share over `level + pull * score`."""
        pull = multiplier * self.weight / self.drawn
        kinds = (self.misses, 0.0), (1 - self.hits - self.misses, pull * share), (self.hits, pull)
        seen = [each for each in kinds if each[0] > 1e-12]
        # The shares must add up to 1. What they lack at a level of 0 goes to misses that weren't seen.
        level = max(0.0, *(part - offset for part, offset in seen))
        for _ in range(_NEWTON_STEPS):
            total = slope = 0.0
            for part, offset in seen:
                total += part / (level + offset)
                slope += part / (level + offset) ** 2
            if total < 1 + 1e-12:
                break
            level += total * (total - 1) / slope
        return sum(part * offset / (level + offset) for part, offset in seen) / pull


def _margin_below(strata: list[_Stratum], runs: int) -> float:
    hits = sum(each.weight * each.hits for each in strata)
    members = hits + sum(each.weight * each.misses for each in strata)
    whole = sum(each.weight for each in strata)

    def fits(share: float) -> bool:
        gap = hits - share * members
        if gap <= 0:
            return True
        # The score statistic is the gap times the multiplier that closes it, so one multiplier decides.
        multiplier, fall = Z**2 / gap, 0.0
        for each in strata:
            mean = each.mean(share)
            # The strata's sizes are known for these runs, but vary for the system.
            between = multiplier * (mean - share - gap / whole) ** 2 / runs
            fall += each.weight * (mean - each.likeliest_mean(share, multiplier) + between)
        return fall >= gap

    return hits / members - crossing(fits, 0.0, hits / members)
