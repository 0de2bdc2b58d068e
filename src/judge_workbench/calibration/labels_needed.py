"""About how many more labels would decide what is undecided.

The true value is as uncertain as its interval says. The answer is the size at which the interval, wherever
it then lies, has an 80% chance of being clear of the bar. New labels are assumed to be on new tasks.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import ndtr
from scipy.stats import betabinom

from judge_workbench.records import Estimate
from judge_workbench.stats.clusters import Z
from judge_workbench.stats.wilson import wilson_margins

CHANCE = 0.8
MOST_WORTH_ASKING = 10_000
_STEP = 1.15


def more_labels(
    estimate: Estimate, bar: float, items: int, *, is_share: bool, now: float = Z, then: float = Z
) -> int | None:
    """Further items like the `items` so far. `None` means that no reasonable number would do.

    The estimate's interval is `now` standard errors each way, and the one that decides will be `then`.
    """
    value, low, high = estimate.value, estimate.low, estimate.high
    if value is None or low is None or high is None or low == high:
        return None
    if is_share:
        chance = _for_a_share(value, high - low, estimate.n, bar, now, then)
    else:
        chance = _for_any(value, (value - low if value > bar else high - value) / now, bar, then)
    more = 10.0
    while more <= max(MOST_WORTH_ASKING, 10 * items):
        if chance(more / items) >= CHANCE:
            unit = 10 ** max(math.floor(math.log10(more)) - 1, 1)
            return int(math.ceil(more / unit) * unit)
        more *= _STEP
    return None


def _for_any(value: float, error: float, bar: float, z: float) -> Callable[[float], float]:
    def chance(growth: float) -> float:
        final = error / math.sqrt(1 + growth)
        drift = math.sqrt(error**2 - final**2)
        return float(ndtr((value - bar - z * final) / drift) + ndtr((bar - value - z * final) / drift))

    return chance


def _for_a_share(
    share: float, width: float, count: int, bar: float, now: float, then: float
) -> Callable[[float], float]:
    """Exact for a small class, where the normal approximation asks for several times too many."""
    unclustered = sum(wilson_margins(share, share * (1 - share), count, z=now))
    size = count * min((unclustered / width) ** 2, 1)

    def chance(growth: float) -> float:
        added = math.floor(size * growth)
        hits = np.arange(added + 1)
        final, total = (share * size + hits) / (size + added), size + added
        # Wilson's interval excludes the bar exactly when this score test rejects it.
        clear = np.abs(final - bar) > then * math.sqrt(bar * (1 - bar) / total)
        return (
            float(betabinom.pmf(hits[clear], added, share * size + 0.5, (1 - share) * size + 0.5).sum())
            if added
            else 0.0
        )

    return chance
