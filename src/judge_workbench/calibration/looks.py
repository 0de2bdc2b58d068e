"""Each further draw is another chance for a judge to clear a bar by luck, so it must clear it by more.

The first look has the usual 2.5% at each end. Look j has 2.5% / (j (j - 1)), and those add up to another
2.5%. So however many draws are made, the chance of ever clearing a bar wrongly stays under 5%.
"""

from dataclasses import replace

from scipy.special import ndtri

from judge_workbench.records import Estimate
from judge_workbench.stats.clusters import TAIL, Z
from judge_workbench.stats.wilson import wilson_margins


def tail_at(look: int) -> float:
    return TAIL / max(look * (look - 1), 1)


def z_at(look: int) -> float:
    return float(ndtri(1 - tail_at(look)))


def at_look(estimate: Estimate, look: int, *, is_share: bool) -> Estimate:
    """A 95% interval, widened to the level of this look."""
    value, low, high = estimate.value, estimate.low, estimate.high
    if look == 1 or value is None or low is None or high is None:
        return estimate
    z = z_at(look)
    if is_share:
        low, high = _share_low(value, low, z), 1 - _share_low(1 - value, 1 - high, z)
    else:
        low = max(value - (value - low) * z / Z, min(low, -1.0))
        high = min(value + (high - value) * z / Z, max(high, 1.0))
    method = f"{estimate.method}; at {100 * (1 - 2 * tail_at(look)):.4g}% for look {look}"
    return replace(estimate, low=low, high=high, method=method)


def _share_low(share: float, low: float, z: float) -> float:
    """Wilson's limit, on the sample size that gives `low` at 95%. Near 100% it moves with z squared."""
    if not 0 < low < share:
        return low
    size = Z**2 * low * (1 - low) / (share - low) ** 2
    return max(share - wilson_margins(share, share * (1 - share), size, z=z)[0], 0.0)
