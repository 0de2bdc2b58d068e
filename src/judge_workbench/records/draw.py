"""Which runs were chosen for labelling, and how."""

from dataclasses import dataclass, replace
from typing import Literal

Stated = Literal["random", "by-label"]
"""What a user can say of labels that no draw chose: a random sample, or chosen by what people said."""


@dataclass(frozen=True, slots=True)
class Stratum:
    name: str
    ids: list[str]
    """Every run in it, drawn or not."""


@dataclass(frozen=True, slots=True)
class Draw:
    """A stratified random sample. Later draws for a rubric take other runs from the same strata."""

    id: str
    number: int
    """Its place among the folder's draws, from 1."""
    rubric: str
    judge: str
    fingerprint: str
    """Of the judge whose scores made the strata."""
    seed: int
    date: str
    strata: list[Stratum]
    ids: list[str]
    """In a random order, so that stopping early leaves a random sample."""
    second: list[str]
    """Those that a second rater labels too."""
    swapped: list[str]
    """The pairs that raters see with `output_b` first."""

    def among(self, ids: set[str]) -> "Draw":
        """The draw within a random sample of the runs, of which it is still a stratified sample."""

        def kept(some: list[str]) -> list[str]:
            return [each for each in some if each in ids]

        strata = [Stratum(each.name, members) for each in self.strata if (members := kept(each.ids))]
        return replace(
            self, strata=strata, ids=kept(self.ids), second=kept(self.second), swapped=kept(self.swapped)
        )
