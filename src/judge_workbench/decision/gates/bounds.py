"""The interval that a gate decides on: it allows for sampling error, and for every run that has no value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from judge_workbench.decision.gates.metric import Ends, Subject, Tally
from judge_workbench.metrics.readings import Readings
from judge_workbench.records import Dataset, Estimate, Run
from judge_workbench.records.estimate import rescaled
from judge_workbench.scoring.checks import Measured
from judge_workbench.scoring.comparison import differences
from judge_workbench.scoring.scored import Scored
from judge_workbench.store import Results


@dataclass(frozen=True)
class Bounds:
    """`least` and `most` are the estimate if the unscored runs all lowered it, and if all raised it."""

    least: float
    most: float
    low: float
    high: float

    @classmethod
    def around(cls, *estimates: Estimate) -> "Bounds | None":
        figures = [(each.value, each.low, each.high) for each in estimates]
        if not figures or any(None in each for each in figures):
            return None
        values, lows, highs = np.array(figures, float).T
        return cls(float(values.min()), float(values.max()), float(lows.min()), float(highs.max()))

    def widened(self, lost: float, ends: Ends) -> "Bounds":
        """With the share `lost` of the runs anywhere between the `ends`."""
        (least, low), (most, high) = (
            [each * (1 - lost) + end * lost for each in own]
            for own, end in zip(((self.least, self.low), (self.most, self.high)), ends, strict=True)
        )
        return Bounds(least, most, low, high)


@dataclass(frozen=True)
class Part:
    """Some runs of one side. `tasks` has the task of each, and then of each run that should be there too."""

    subject: Subject
    tally: Tally
    places: Sequence[int]
    tasks: Sequence[str]

    def filled(self, *, upward: bool) -> Readings:
        own = [self.subject.scored.runs[at].system for at in self.places]
        system_of = dict(zip(self.tasks, own, strict=False))
        systems = own + [system_of.get(task) for task in self.tasks[len(own) :]]
        runs = [Run(str(at), task, system=systems[at]) for at, task in enumerate(self.tasks)]
        readings = self.tally.filled(runs, np.array(self.places, np.int64), upward=upward)
        return replace(readings, rules=self.subject.scored.measured.readings.rules)

    def as_scored(self, *, upward: bool) -> Scored:
        readings, metric = self.filled(upward=upward), self.tally.metric
        own = [metric] if self.subject.is_own or metric is not self.subject.origin else []
        return Scored(Results(Dataset("", list(readings.runs)), []), Measured(readings, own), {})


def absent_tasks(subject: Subject, rows: int) -> list[str]:
    """Each row that was skipped stands as a task of its own. For pass@k that takes k runs."""
    trials = re.fullmatch(r"pass[@^](\d+)", subject.key)
    runs = int(trials[1]) if trials and int(trials[1]) <= len(subject.scored.runs) else 1
    return [f"row {at}" for at in range(rows) for _ in range(runs)]


def level_bounds(part: Part, estimate: Estimate) -> Bounds | None:
    tally = part.tally
    ends = (tally.metric.summary(part.filled(upward=up), tally.metric.name) for up in (False, True))
    return _enclosing(
        estimate, [rescaled(each.get(tally.key, Estimate(None)), *tally.scale) for each in ends]
    )


def change_bounds(before: Part, after: Part, estimate: Estimate) -> Bounds | None:
    """The baseline's gaps go the opposite way to the candidate's."""
    key, (low, high) = after.tally.key, after.tally.scale
    ends = (
        differences(before.as_scored(upward=not up), after.as_scored(upward=up), metrics=[key])[key]
        for up in (False, True)
    )
    return _enclosing(estimate, [rescaled(each, 0, high - low) for each in ends])


def _enclosing(estimate: Estimate, ends: list[Estimate]) -> Bounds | None:
    return Bounds.around(*ends, *[estimate] * (estimate.low is not None))
