"""Line up a results folder's labels with its verdicts."""

from dataclasses import replace

from judge_workbench.analysis.cases import Cases
from judge_workbench.records import Assessment, Dataset
from judge_workbench.workspace.questions import Question, questions
from judge_workbench.workspace.ratings import Labelled
from judge_workbench.workspace.source import Source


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
        for ratings in Labelled.of(question, dataset).ratings
    ]
