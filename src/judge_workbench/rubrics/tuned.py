"""What `judge tune` adds to a rubric: a judge's own threshold, and a note of what it was fitted on."""

from dataclasses import dataclass
from typing import Any

from judge_workbench.records import Value

EVERY_DEV_TASK = "all"


@dataclass(frozen=True, slots=True)
class Threshold:
    """The least that a judge must say for a run to pass: a grade, or else a probability of passing."""

    pass_at: Value
    """People's pass mark, for which it was fitted."""
    grade: Value | None = None
    probability: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {"probability": self.probability} if self.grade is None else {"grade": self.grade}

    def __str__(self) -> str:
        what = f"a probability of {self.probability:g}" if self.grade is None else f"a grade of {self.grade}"
        return f"{what} or more"


@dataclass(frozen=True, slots=True)
class Tuning:
    """One run of `judge tune`. Tasks are held as their keys, which show none of their text."""

    judge: str
    tested: tuple[str, ...]
    """The fingerprints of the old judge and the new, which were both judged on test."""
    dev_tasks: frozenset[str]
    """Only `EVERY_DEV_TASK`, where there were too many to list."""
    example_tasks: frozenset[str]
