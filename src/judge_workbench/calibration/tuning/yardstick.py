"""What a judge is tuned for: its recall on each class of people's labels, or the scale's equivalent."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from judge_workbench.calibration.positions import positions_of
from judge_workbench.calibration.ratings import passing, unit_range
from judge_workbench.calibration.tuning.sample import Sample
from judge_workbench.records import PAIRWISE, Scale, Verdicts
from judge_workbench.stats.arrays import Flags, Floats, Ints

Goal = Literal["balanced", "smaller"]

# Scores that differ by less are equal but for rounding.
TIE = 1e-9


def decisive(sample: Sample) -> Sample:
    """A pair that people called a tie says nothing of which side a judge should take."""
    is_pairwise = sample.scale.kind == "pairwise"
    return sample.where(sample.people != PAIRWISE.position("tie")) if is_pairwise else sample


def classes(sample: Sample) -> Ints:
    """Failures are 0 and passes 1. Without a pass mark, only a nominal scale has more than one class."""
    if sample.scale.pass_at is not None:
        return passing(sample.people, sample.scale).astype(np.int64)
    return (sample.people * (sample.scale.kind == "nominal")).astype(np.int64)


def positions(sample: Sample, verdicts: Verdicts) -> Floats:
    scale = verdicts.judge.answers_on(sample.scale)
    return positions_of((verdicts.judgements[run.id].verdict for run in sample.runs), scale)


def credit(sample: Sample, verdicts: Verdicts) -> Floats:
    """How right each verdict is, from 0 to 1. An unscored run earns nothing, so failing can't pay."""
    scale, said = sample.scale, positions(sample, verdicts)
    if scale.pass_at is not None:
        earned = passing(said, verdicts.judge.answers_on(scale)) == classes(sample)
    elif scale.graded:
        earned = np.nan_to_num(1 - np.abs(unit_range(said, scale) - unit_range(sample.people, scale)))
    else:
        earned = said == sample.people
    return np.asarray(earned, dtype=np.float64)


def disagreements(sample: Sample, verdicts: Verdicts) -> Flags:
    """Where the judge gave a verdict, the raters are of one mind, and the two differ."""
    return (credit(sample, verdicts) < 1) & ~np.isnan(positions(sample, verdicts)) & sample.undisputed


@dataclass(frozen=True)
class Yardstick:
    scale: Scale
    goal: Goal

    @property
    def name(self) -> str:
        if self.scale.pass_at is not None or self.scale.kind == "nominal":
            return "balanced_accuracy" if self.goal == "balanced" else "smaller_recall"
        return "closeness" if self.scale.graded else "accuracy"

    def score(self, sample: Sample, earned: Floats) -> float:
        group = np.unique(classes(sample), return_inverse=True)[1]
        recalls = np.bincount(group, sample.weights * earned) / np.bincount(group, sample.weights)
        return float(self.of_recalls(recalls))

    def of_recalls(self, recalls: Floats) -> Floats:
        """The classes run along the first axis."""
        return np.asarray(recalls.mean(axis=0) if self.goal == "balanced" else recalls.min(axis=0))
