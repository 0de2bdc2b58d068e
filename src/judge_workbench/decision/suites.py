"""The suite that each run belongs to: everyday traffic, one built to find failures, or the user's own."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from judge_workbench.records import Run
from judge_workbench.records.record import Record
from judge_workbench.records.run import folded
from judge_workbench.records.transcript import as_text

COLUMN = "suite"
EVERYDAY, EXPLORATORY = "everyday", "exploratory"

_OTHER_SPELLINGS = {
    EVERYDAY: ("everyday traffic", "traffic", "production", "production traffic"),
    "critical": ("critical risk", "critical risks"),
    "boundary": ("boundaries", "boundary case", "boundary cases", "edge case", "edge cases"),
    "faults": ("fault", "injected fault", "injected faults", "fault injection"),
    "regression": ("regressions", "regression test", "regression tests"),
    EXPLORATORY: ("exploration",),
}
SUITES = tuple(_OTHER_SPELLINGS)
_BY_SPELLING = {each: suite for suite, others in _OTHER_SPELLINGS.items() for each in (suite, *others)}


def suite_named(text: object) -> str:
    """One of `SUITES`, from any of its spellings; or else a suite of the user's own, in lower case."""
    name = folded(as_text(text))
    return _BY_SPELLING.get(" ".join(re.sub(r"[_-]", " ", name).split()), name)


def misspelling_of(name: str, among: Sequence[str]) -> str | None:
    """The suite that `critcal` or `smoke_test` was meant for. `critical-2` is a name of its own."""
    if same := [each for each in among if re.sub(r"[ _-]", "", each) == re.sub(r"[ _-]", "", name)]:
        return same[0]
    close = get_close_matches(name, SUITES, n=1, cutoff=0.85) if name.isalpha() else []
    return close[0] if close and not name.endswith(close[0]) else None


class SuiteCounts(Record):
    """How the runs divide into suites."""

    runs: dict[str, int]
    assumed_everyday: int
    """How many of them name no suite, and are taken for everyday traffic."""


@dataclass(frozen=True)
class Suites:
    """The suite that each run of a set belongs to."""

    names: list[str]
    """Each run's suite."""
    assumed: int
    """How many runs name none, and are taken for everyday traffic."""

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Suites":
        given = ["" if (value := run.get(COLUMN)) is None else suite_named(value) for run in runs]
        return cls([name or EVERYDAY for name in given], given.count(""))

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for at, name in enumerate(self.names):
            found[name].append(at)
        return dict(found)

    def places(self, suites: Collection[str]) -> list[int]:
        return sorted(at for name in suites for at in self._places.get(name, ()))

    def counts(self, places: Sequence[int] | None = None) -> dict[str, int]:
        """The runs of each suite that has any, with the user's own suites last."""
        found = Counter(self.names if places is None else (self.names[at] for at in places))
        return {suite: found[suite] for suite in (*SUITES, *sorted(found)) if found[suite]}

    def describe(self) -> SuiteCounts:
        return SuiteCounts(runs=self.counts(), assumed_everyday=self.assumed)
