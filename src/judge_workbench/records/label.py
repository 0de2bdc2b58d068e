"""Opinions of a run that arrive from outside, as written: no scale has been applied to them yet."""

from dataclasses import dataclass, field
from typing import Literal

Source = Literal["human", "model", "constructed"]
Order = Literal["ab", "ba"]


@dataclass(frozen=True, slots=True)
class Label:
    """One rater's label for a run, or for one `unit` (a passage, claim or step) of it."""

    id: str
    rater: str
    label: str
    rubric: str | None = None
    unit: str | None = None
    draw: str | None = None
    source: Source = "human"
    place: str = field(default="", compare=False)
    """Where it was read, for error messages: `labels.csv, row 14`."""
    adjudicated: bool = False
    """It settles a disagreement: it is the consensus, and no part of the agreement between raters."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A line of the label log. Only the action `label` has anything in `label.label`."""

    label: Label
    action: Literal["label", "cant-tell", "withdraw"] = "label"
    note: str | None = None
    time: str | None = None


@dataclass(frozen=True, slots=True)
class RecordedVerdict:
    """A verdict that another tool recorded. An empty `verdict` is a judgement that failed."""

    id: str
    judge: str
    verdict: str
    rubric: str | None = None
    unit: str | None = None
    repeat: int | None = None
    order: Order | None = None
    probability: float | None = None
    reason: str | None = None
    place: str = field(default="", compare=False)
