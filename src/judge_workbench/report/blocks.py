"""The pieces that a printed result is made of, and how numbers are written in them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, Self

from judge_workbench.records import Estimate

Tone = Literal["plain", "strong", "quiet", "good", "warning", "bad"]


@dataclass(frozen=True, slots=True)
class Text:
    text: str = ""
    tone: Tone = "plain"
    is_command: bool = False
    """It stays on one line, to be copied."""
    badge: str = ""
    """A decision that leads the line, such as `UNTRUSTED`."""

    def __str__(self) -> str:
        return f"{self.badge}  {self.text}" if self.badge else self.text


class Cell(str):
    """Text that keeps its parts, for a page to set apart: `71% (60% to 81%) *`, or `70%: met`."""

    value: str
    interval: str
    note: str
    status: str

    def __new__(cls, value: str = "", interval: str = "", note: str = "", status: str = "") -> Self:
        before = (f"{value} ({interval})" if value else "") + note
        cell = super().__new__(cls, ": ".join(filter(None, (before, status))))
        cell.value, cell.interval, cell.note, cell.status = value, interval, note, status
        return cell

    def followed_by(self, note: str = "", status: str = "") -> "Cell":
        return Cell(self.value, self.interval, self.note + note, status)


@dataclass(frozen=True, slots=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    numeric: bool = False
    """Right-align every column but the first."""
    prose: bool = False
    """Its cells may wrap. Otherwise a table that is too wide is split, so that no figure is broken."""


Block = Text | Table


def percent(share: float, digits: int = 1) -> str:
    """Never rounded to 0% or 100%, which would claim too much."""
    step = 0.01 / 10**digits
    if 0 < share <= step / 2 or 1 - step / 2 <= share < 1:
        return f"<{step:.{digits}%}" if share < 0.5 else f">{1 - step:.{digits}%}"
    return f"{share:.{digits}%}"


def rate(estimate: Estimate, digits: int = 1) -> Cell:
    return with_interval(estimate, lambda share: percent(share, digits))


def number(estimate: Estimate, digits: int = 3, sign: str = "") -> Cell:
    return with_interval(estimate, lambda value: f"{value:{sign}z.{digits}f}")


def with_interval(estimate: Estimate, show: Callable[[float], str]) -> Cell:
    if estimate.value is None:
        return Cell(note="undefined")
    ends = " to ".join(show(end) for end in (estimate.low, estimate.high) if end is not None)
    return Cell(show(estimate.value), ends or "no interval")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def caveats(estimates: Iterable[tuple[str, Estimate]]) -> list[Block]:
    """Why each figure that lacks a value or an interval lacks it, with one line for each reason."""
    names: dict[str, list[str]] = {}
    for name, estimate in estimates:
        if reason := estimate.reason:
            names.setdefault(reason, []).append(name)
    return [Text(f"  {', '.join(own)}: {reason.rstrip('.')}.", "quiet") for reason, own in names.items()]
