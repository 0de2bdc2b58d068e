"""Constructed runs on which judges and raters differ, as the disagreement browser takes them."""

from judge_workbench.analysis.disagreements import Cases
from judge_workbench.calibration.answers import answers_from
from judge_workbench.calibration.ratings import build_ratings
from judge_workbench.records import JudgeInfo, Judgement, Label, Status
from judge_workbench.records.scale import BINARY


def says(verdict, reason=None, probability=None):
    return Judgement(Status.SCORED, verdict, probability, reason=reason)


def cases_of(runs, labels, judges, rubric="faithfulness"):
    """`labels` has (id, rater, label), and perhaps a unit. A judge is a function of an item's place."""
    given = [Label(*each[:3], unit=each[3] if each[3:] else None) for each in labels]
    ratings = build_ratings(given, runs, BINARY)
    answers = {
        name: answers_from(
            JudgeInfo(name=name, kind="recorded", fingerprint=name),
            BINARY,
            [*map(judge, range(len(ratings.runs)))],
        )
        for name, judge in judges.items()
    }
    return Cases(rubric, ratings, answers, next(iter(judges)))


def all_wrong(runs, judges=("judge-1",), rubric="faithfulness", reason=None):
    """People fail every run and the judges pass it, most surely the last."""

    def judge(at):
        return says("pass", reason, 0.5 + (at + 1) / len(runs) / 2)

    return cases_of(runs, [(run.id, "rater-1", "fail") for run in runs], dict.fromkeys(judges, judge), rubric)
