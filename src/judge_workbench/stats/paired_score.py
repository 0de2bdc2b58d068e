"""The score interval for the mean of values between two ends, with no assumption on their distribution.

A candidate mean is tested with the variance of the most likely distribution that has that mean. That
distribution may put weight on an end which the sample never reached, so values that are all alike still
leave doubt. On 0 and 1 this is Wilson's interval, and on -1, 0 and 1 it is Tango's.

Towards the low end, the likeliest distribution weighs each value by 1 / (value - pole), for a pole at or
below that end. Its mean is the pole plus the harmonic mean of the distances, and the squared statistic is
n * (sample mean - mean) / (mean - pole). Once the pole reaches the end, the end itself takes weight.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from judge_workbench.stats.arrays import Floats

_HALVINGS = 44


@dataclass(frozen=True)
class Sample:
    values: Floats
    """Each distinct value once."""
    shares: Floats
    size: int
    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Floats, low: float, high: float) -> "Sample":
        distinct, counts = np.unique(values, return_counts=True)
        return cls(distinct, counts / len(values), len(values), float(values.mean()), low, high)

    def interval(self, z: float) -> tuple[float, float]:
        return self._lower(z), -self._mirrored()._lower(z)

    def statistic(self, candidate: float) -> float:
        """How many standard errors lie between the sample's mean and `candidate`."""
        if candidate > self.mean:
            return self._mirrored().statistic(-candidate)
        if (gap := self.mean - candidate) == 0:
            return 0.0
        if candidate <= self.low:
            return math.inf
        pole = self._pole(lambda drop, _: drop >= gap)
        return math.sqrt(self.size * gap / (candidate - pole))

    def _mirrored(self) -> "Sample":
        return Sample(-self.values[::-1], self.shares[::-1], self.size, -self.mean, -self.high, -self.low)

    def _lower(self, z: float) -> float:
        pole = self._pole(lambda drop, distance: self.size * drop >= z**2 * (distance - drop))
        return (self.size * self.mean + z**2 * pole) / (self.size + z**2)

    def _pole(self, is_far_enough: Callable[[float, float], bool]) -> float:
        """The furthest pole that lowers the mean enough, given the drop and the pole's distance."""
        mean = self.mean
        errors, room = self.values - mean, mean - self.low
        if room <= 0:
            return self.low
        # The search is over room / distance, which lies in 0..1.
        least, most = 0.0, 1.0
        for _ in range(_HALVINGS):
            middle = (least + most) / 2
            distance = room / middle
            weights = self.shares / (errors + distance)
            drop = -float(weights @ errors / weights.sum())
            least, most = (least, middle) if is_far_enough(drop, distance) else (middle, most)
        return mean - room / most
