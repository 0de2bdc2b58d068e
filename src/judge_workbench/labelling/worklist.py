"""What each rater has left to label. The page and the sheets share it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from judge_workbench.records import Draw, Label


@dataclass(frozen=True, slots=True)
class Assignment:
    id: str
    draw: str
    swapped: bool
    raters_wanted: int
    raters: frozenset[str]
    """Those who have labelled the whole run, or said that they can't tell."""

    def is_open_to(self, rater: str | None) -> bool:
        return rater not in self.raters and len(self.raters) < self.raters_wanted


def assignments(draws: Sequence[Draw], looked_at: Sequence[Label]) -> list[Assignment]:
    """Every drawn run, in the order to label them. `looked_at` has the labels and each "can't tell"."""
    raters: dict[str, set[str]] = defaultdict(set)
    for each in looked_at:
        if each.unit is None and not each.adjudicated and each.source == "human":
            raters[each.id].add(each.rater)
    found = []
    for draw in draws:
        second, swapped = set(draw.second), set(draw.swapped)
        found += [
            Assignment(each, draw.id, each in swapped, 1 + (each in second), frozenset(raters[each]))
            for each in draw.ids
        ]
    return found
