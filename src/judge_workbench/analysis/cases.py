"""The labelled items of one rubric, with what each judge said of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from numpy.typing import ArrayLike

from judge_workbench.calibration.answers import Answers, line_up
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.records import Assessment
from judge_workbench.rubrics.rubric import Threshold


@dataclass(frozen=True)
class Cases:
    rubric: str
    ratings: Ratings
    answers: dict[str, Answers]
    """By the judge's name."""
    lead: str
    thresholds: Mapping[str, Threshold] = field(default_factory=dict)
    """Those that `judge tune` fitted, by the judge's name."""

    @classmethod
    def of(cls, assessment: Assessment, ratings: Ratings) -> "Cases":
        answers = {each.judge.name: line_up(each, ratings) for each in assessment.verdicts}
        return cls(assessment.name, ratings, answers, assessment.lead)

    def subset(self, item_positions: ArrayLike) -> "Cases":
        answers = {name: each.subset(item_positions) for name, each in self.answers.items()}
        return replace(self, ratings=self.ratings.subset(item_positions), answers=answers)
