"""The labelled runs that stand for the rest, each with its weight."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from judge_workbench.calibration.ratings import Ratings, passing
from judge_workbench.labelling.sampling import Sampling
from judge_workbench.labelling.splits import task_key, task_numbers
from judge_workbench.records import Run, Scale
from judge_workbench.stats.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Sample:
    """Each list and array has an entry for each run."""

    scale: Scale
    runs: list[Run]
    people: Floats
    """The consensus, as a position on the scale."""
    undisputed: Flags
    """Whether every rater is on the consensus's side of the pass mark or, without one, at its value."""
    weights: Floats

    @classmethod
    def of(cls, ratings: Ratings, every_run: list[Run], sampling: Sampling) -> "Sample":
        """The chosen runs that have a consensus. `ratings` are of whole runs."""
        place = {run.id: at for at, run in enumerate(every_run)}
        places = np.array([place[run.id] for run in ratings.runs], dtype=np.int64)
        own, agreed = ratings.position, ratings.consensus
        if ratings.scale.pass_at is not None:
            own, agreed = passing(own, ratings.scale), passing(agreed, ratings.scale)
        dissent = np.bincount(ratings.item, own != agreed[ratings.item], minlength=len(places))
        weights = sampling.weights[places]
        everyone = cls(ratings.scale, ratings.runs, ratings.consensus, dissent == 0, weights)
        return everyone.where(sampling.chosen[places] & ~np.isnan(ratings.consensus))

    @cached_property
    def tasks(self) -> Ints:
        return task_numbers(self.runs)

    @cached_property
    def keys(self) -> list[str]:
        return list(map(task_key, self.runs))

    def where(self, kept: Flags) -> "Sample":
        runs = [run for run, keep in zip(self.runs, kept, strict=True) if keep]
        return Sample(self.scale, runs, self.people[kept], self.undisputed[kept], self.weights[kept])

    def without(self, tasks: frozenset[str]) -> "Sample":
        return self.where(np.array([key not in tasks for key in self.keys], dtype=bool)) if tasks else self
