"""The interval that a gate decides on: it allows for sampling error, and for every run that has no value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from judge_workbench.decision.gates.metric import GatedMetric, RunValues
from judge_workbench.decision.gates.result import Bounds
from judge_workbench.metrics.readings import Readings
from judge_workbench.records import Dataset, Estimate, Run
from judge_workbench.records.estimate import rescaled
from judge_workbench.scoring.checks import Measured
from judge_workbench.scoring.comparison import differences
from judge_workbench.scoring.scored import Scored
from judge_workbench.store import Results


@dataclass(frozen=True)
class PaddedRuns:
    """Some runs of one side. `tasks` has the task of each, and then of each run that should be there too."""

    gated: GatedMetric
    per_run: RunValues
    places: Sequence[int]
    tasks: Sequence[str]

    def filled(self, *, upward: bool) -> Readings:
        own = [self.gated.scored.runs[at].system for at in self.places]
        system_of = dict(zip(self.tasks, own, strict=False))
        systems = own + [system_of.get(task) for task in self.tasks[len(own) :]]
        runs = [Run(str(at), task, system=systems[at]) for at, task in enumerate(self.tasks)]
        readings = self.per_run.filled(runs, np.array(self.places, np.int64), upward=upward)
        return replace(readings, rules=self.gated.scored.measured.readings.rules)

    def as_scored(self, *, upward: bool) -> Scored:
        readings, metric = self.filled(upward=upward), self.per_run.metric
        own = [metric] if self.gated.is_own or metric is not self.gated.origin else []
        return Scored(Results(Dataset("", list(readings.runs)), []), Measured(readings, own), {})


def absent_tasks(gated: GatedMetric, rows: int) -> list[str]:
    """Each row that was skipped stands as a task of its own. For pass@k that takes k runs."""
    k = gated.key.k if gated.key.is_over_trials and gated.key.is_main else None
    runs = k if k and k <= len(gated.scored.runs) else 1
    return [f"row {at}" for at in range(rows) for _ in range(runs)]


def level_bounds(part: PaddedRuns, estimate: Estimate) -> Bounds | None:
    per_run = part.per_run
    ends = (per_run.metric.summary(part.filled(upward=up), per_run.metric.name) for up in (False, True))
    return _enclosing(
        estimate, [rescaled(each.get(per_run.key, Estimate(None)), *per_run.scale) for each in ends]
    )


def change_bounds(before: PaddedRuns, after: PaddedRuns, estimate: Estimate) -> Bounds | None:
    """The baseline's gaps go the opposite way to the candidate's."""
    key, (low, high) = after.per_run.key, after.per_run.scale
    ends = (
        differences(before.as_scored(upward=not up), after.as_scored(upward=up), metrics=[key])[key]
        for up in (False, True)
    )
    return _enclosing(estimate, [rescaled(each, 0, high - low) for each in ends])


def _enclosing(estimate: Estimate, ends: list[Estimate]) -> Bounds | None:
    return Bounds.around(*ends, *[estimate] * (estimate.low is not None))
