"""The labelled items of one rubric, with what each judge said of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from numpy.typing import ArrayLike

from judge_workbench.calibration.answers import Answers, line_up
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.records import Assessment, Dataset
from judge_workbench.rubrics.rubric import Threshold
from judge_workbench.workspace.questions import Question, questions
from judge_workbench.workspace.ratings import LabelRatings
from judge_workbench.workspace.source import Source


@dataclass(frozen=True)
class Cases:
    """An item is a labelled run or step. Every array has an entry for each, in the order of `ratings`."""

    rubric: str
    ratings: Ratings
    answers: dict[str, Answers]
    """By the judge's name."""
    lead: str
    """The judge whose verdicts the scores rest on."""
    thresholds: Mapping[str, Threshold] = field(default_factory=dict)
    """Those that `judge tune` fitted, by the judge's name."""

    @classmethod
    def of(cls, assessment: Assessment, ratings: Ratings) -> "Cases":
        answers = {each.judge.name: line_up(each, ratings) for each in assessment.verdicts}
        return cls(assessment.name, ratings, answers, assessment.lead)

    def subset(self, item_positions: ArrayLike) -> "Cases":
        answers = {name: each.subset(item_positions) for name, each in self.answers.items()}
        return replace(self, ratings=self.ratings.subset(item_positions), answers=answers)


def labelled_cases(source: Source) -> list[Cases]:
    """An entry for each rubric that has labels; for trajectories, one for runs and one for steps."""
    return [
        cases
        for assessment, question in zip(source.stored, questions(source), strict=True)
        for cases in cases_of(assessment, question, source.dataset)
    ]


def cases_of(assessment: Assessment, question: Question, dataset: Dataset) -> list[Cases]:
    if not question.labels:
        return []
    thresholds = question.rubric.thresholds if question.rubric else {}
    # A threshold is fitted for whole runs, and leaves the verdicts on steps as they were.
    return [
        replace(Cases.of(assessment, ratings), thresholds={} if ratings.of_steps else thresholds)
        for ratings in LabelRatings.of(question, dataset).ratings
    ]
