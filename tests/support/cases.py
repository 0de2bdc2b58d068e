"""Constructed labels and verdicts, lined up."""

from judge_workbench.analysis.disagreements import Cases
from judge_workbench.calibration.answers import answers_from
from judge_workbench.calibration.ratings import build_ratings
from judge_workbench.records import JudgeInfo, Judgement, Label, Run, Status


def said(verdict, **more):
    return Judgement(Status.SCORED, verdict, **more)


def cases_of(scale, labels, *, extra_labels=(), pass_fail_only=False, **verdicts):
    """`labels` has each item's labels. Each judge has a verdict, `None` or a Judgement for each item."""
    runs = [Run(str(at)) for at in range(len(labels))]
    rows = [
        Label(run.id, f"rater-{rater}", str(label), source="constructed")
        for run, own in zip(runs, labels, strict=True)
        for rater, label in enumerate(own, 1)
    ]
    answers = {}
    for name, own in verdicts.items():
        judge = JudgeInfo(name=name, kind="recorded", fingerprint=name, pass_fail_only=pass_fail_only)
        answers[name] = answers_from(judge, judge.answers_on(scale), list(map(_judgement, own)))
    return Cases("verdict", build_ratings([*rows, *extra_labels], runs, scale), answers, next(iter(verdicts)))


def _judgement(given):
    if isinstance(given, Judgement):
        return given
    return Judgement(Status.INVALID) if given is None else said(given)
