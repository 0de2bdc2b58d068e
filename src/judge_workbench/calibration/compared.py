"""The consensus beside a judge's verdict, item by item."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.ratings import Ratings, passing
from judge_workbench.records import PAIRWISE
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.design import SampleDesign


@dataclass(frozen=True)
class Compared:
    """Items that have a consensus. `judged` is NaN where one is unscored."""

    truth: Floats
    judged: Floats
    design: SampleDesign

    def __len__(self) -> int:
        return len(self.truth)

    def where(self, chosen: NDArray[np.bool_]) -> "Compared":
        return Compared(self.truth[chosen], self.judged[chosen], self.design[chosen])

    @property
    def scored(self) -> "Compared":
        return self.where(~np.isnan(self.judged))


def on_scale(ratings: Ratings, answers: Answers) -> Compared:
    """As positions on the declared scale."""
    return Compared(ratings.consensus, answers.position, ratings.design).where(~np.isnan(ratings.consensus))


def on_pass_mark(ratings: Ratings, answers: Answers) -> Compared:
    """As 1 for a pass and 0 for a failure."""
    truth, judged = passing(ratings.consensus, ratings.scale), passing(answers.position, answers.scale)
    return Compared(truth, judged, ratings.design).where(~np.isnan(truth))


def decided(positions: Floats) -> NDArray[np.bool_]:
    """Where a pair has a winner."""
    return np.isin(positions, [PAIRWISE.position("a"), PAIRWISE.position("b")])


def labels_and_verdicts(ratings: Ratings, answers: Answers) -> tuple[Floats, Floats, bool]:
    """Every label and each item's verdict on the finest scale that both have, and whether it is graded."""
    if answers.share_scale(ratings):
        return ratings.position, answers.position, ratings.scale.graded
    return passing(ratings.position, ratings.scale), answers.position, False
