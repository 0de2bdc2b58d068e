"""Compare labels: when two count as different, and when one set is only a copy of another."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from judge_workbench.records import BINARY, Label, Scale
from judge_workbench.records.scale import as_number
from judge_workbench.stats.arrays import Flags

# Two people hardly ever type the same number on a continuous scale.
_CLOSE_ENOUGH = 0.1
# Two people, or two questions, may well agree on fewer runs than this.
FEWEST_FOR_A_COPY = 10


def apart(one: ArrayLike, other: ArrayLike, scale: Scale) -> Flags:
    """Whether positions differ: on a continuous scale, by over a tenth of it or across the pass mark."""
    first, second = np.asarray(one), np.asarray(other)
    if scale.kind != "interval":
        return np.asarray(first != second)
    low, high = scale.ends
    far = np.round(np.abs(first - second) / (high - low), 9) > _CLOSE_ENOUGH
    mark = low if scale.pass_at is None else scale.position(scale.pass_at)
    return np.asarray(far | ((first >= mark) != (second >= mark)))


def disagree(labels: Iterable[str], scale: Scale) -> bool:
    """Whether any two of an item's labels are apart. One that is off the scale says nothing."""
    positions = {scale.position(value) for value in map(scale.parse, labels) if value is not None}
    return len(positions) > 1 and bool(apart(min(positions), max(positions), scale))


@dataclass(frozen=True, slots=True)
class Overlap:
    """What two sets of labels have in common."""

    shared: int
    """How many items both have."""
    agreeing: int
    is_varied: bool
    """Whether those have more than one label. Labels that all pass can agree without being copies."""

    @classmethod
    def of(cls, labels: Iterable[Label], others: Iterable[Label]) -> "Overlap":
        said = {(each.id, each.unit, each.adjudicated): _meaning(each.label) for each in others}
        both = [
            (said[key], _meaning(each.label))
            for each in labels
            if (key := (each.id, each.unit, each.adjudicated)) in said
        ]
        return cls(len(both), sum(one == other for one, other in both), len({one for one, _ in both}) > 1)

    @property
    def same(self) -> int:
        """On how many items they say the same; 0 if they differ on any."""
        return self.shared if self.agreeing == self.shared else 0

    @property
    def is_no_accident(self) -> bool:
        """Whether they agree on too many varied labels to be independent."""
        return self.same >= FEWEST_FOR_A_COPY and self.is_varied


@lru_cache(maxsize=1024)
def _meaning(text: str) -> object:
    """The same for `Pass`, `yes` and `1`, and for `3` and `3.0`."""
    number = as_number(text)
    return BINARY.parse(text) or (text.casefold() if number is None else number)
