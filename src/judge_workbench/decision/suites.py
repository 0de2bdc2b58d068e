"""The suite that each run belongs to: everyday traffic, or one built to find failures."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from judge_workbench.errors import InputError, quoted
from judge_workbench.records import Run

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
    """One of `SUITES`, from any of its spellings."""
    spelling = " ".join(re.sub(r"[_-]", " ", str(text)).casefold().split())
    if suite := _BY_SPELLING.get(spelling):
        return suite
    close = get_close_matches(spelling, _BY_SPELLING, n=1, cutoff=0.75)
    cure = f"Did you mean {_BY_SPELLING[close[0]]}?" if close else f"Use one of {', '.join(SUITES)}."
    raise InputError(f"{quoted(text)} is not a suite. {cure}")


@dataclass(frozen=True)
class Suites:
    names: list[str]
    """Each run's suite."""
    assumed: int
    """How many runs name none, and are taken for everyday traffic."""

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Suites":
        names, assumed = [], 0
        for run in runs:
            given = run.get(COLUMN)
            is_blank = given is None or not str(given).strip()
            assumed += is_blank
            try:
                names.append(EVERYDAY if is_blank else suite_named(given))
            except InputError as error:
                raise InputError(
                    f"Run {quoted(run.id)}, column suite: {error} If the column means something else, "
                    "rename it and score the runs again."
                ) from None
        return cls(names, assumed)

    def places(self, suites: Collection[str]) -> list[int]:
        return [at for at, name in enumerate(self.names) if name in suites]

    def counts(self, places: Sequence[int] | None = None) -> dict[str, int]:
        """The runs of each suite that has any."""
        found = Counter(self.names if places is None else (self.names[at] for at in places))
        return {suite: found[suite] for suite in SUITES if found[suite]}

    def describe(self) -> dict[str, object]:
        return {"runs": self.counts(), "assumed_everyday": self.assumed}
