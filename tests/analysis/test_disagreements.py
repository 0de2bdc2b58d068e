from dataclasses import replace

import numpy as np
import pytest

from judge_workbench.analysis.disagreements import DisagreementCounts, disagreements, tallies
from judge_workbench.records import PAIRWISE, Label, Scale
from judge_workbench.records.scale import BINARY
from judge_workbench.rubrics.rubric import Threshold
from tests.support.cases import cases_of, said

GRADES = Scale.from_text("0..3")
MARKED = GRADES.with_pass_mark(2)
CONTINUOUS = Scale.from_text("0.0..10.0")


@pytest.mark.parametrize(
    ("scale", "labels", "verdict", "expected"),
    [
        (BINARY, ["pass", "pass"], "fail", ("judge-alone", True)),
        (BINARY, ["pass"], "fail", ("one-rater", True)),
        (BINARY, ["pass", "pass", "fail"], "fail", ("people-disagree", True)),
        (BINARY, ["pass", "pass", "fail"], "pass", None),
        (BINARY, ["pass", "fail"], "pass", ("people-disagree", None)),
        (MARKED, [0, 1, 1], 3, ("judge-alone", True)),
        (MARKED, [0, 1, 1], 0, ("people-disagree", False)),
        (MARKED, [1, 1, 2], 3, ("people-disagree", True)),
        (MARKED, [2, 2], 3, ("judge-alone", False)),
        (GRADES, [2, 2], 3, ("judge-alone", None)),
        (PAIRWISE, ["a", "a"], "tie", ("judge-alone", None)),
        (Scale.from_text("nominal:x,y,z"), ["x", "y", "z"], "y", ("people-disagree", None)),
        (CONTINUOUS, [5.0, 5.4], 6.2, None),
        (CONTINUOUS, [5.0, 5.4], 6.3, ("judge-alone", None)),
        (CONTINUOUS, [4.0, 6.0], 8.0, ("people-disagree", None)),
        (CONTINUOUS, [4.0, 6.0], 9.0, ("judge-alone", None)),
        (GRADES, [0, 1], 2, ("people-disagree", None)),
        (GRADES, [0, 1], 3, ("judge-alone", None)),
        (GRADES, [0, 2], 3, ("people-disagree", None)),
        (CONTINUOUS.with_pass_mark(5), [5.0, 5.2], 4.9, ("judge-alone", True)),
    ],
)
def test_what_differs_and_who_else_does(scale, labels, verdict, expected):
    found = disagreements(cases_of(scale, [labels], j=[verdict]))
    assert [(each.kind, each.crosses_pass_mark) for each in found] == ([expected] if expected else [])
    assert all([label for _, label in each.labels] == labels and each.verdict == verdict for each in found)


def test_a_judge_without_grades_is_held_only_to_the_pass_mark():
    cases = cases_of(MARKED, [[3], [2, 3], [0, 1]], j=["pass", "fail", "fail"], pass_fail_only=True)
    (found,) = disagreements(cases)
    assert (found.item, found.kind, found.distance, found.confidence) == (1, "judge-alone", None, None)


def test_an_adjudicator_who_overrules_the_only_rater_shows_that_people_differ():
    ruling = Label("0", "rater-9", "fail", source="constructed", adjudicated=True)
    (found,) = disagreements(cases_of(BINARY, [["pass"]], j=["pass"], extra_labels=[ruling]))
    assert (found.consensus, found.adjudicated, found.kind) == ("fail", True, "people-disagree")


def test_every_item_is_counted_once():
    labels = [["pass"], ["pass"], ["pass", "fail"], ["pass", "fail"], ["fail"]]
    cases = cases_of(BINARY, labels, j=["pass", "fail", "pass", None, None])
    assert tallies(cases) == {"j": DisagreementCounts(items=5, agree=1, differ=1, no_majority=1, unscored=2)}
    assert [each.item for each in disagreements(cases)] == [1, 2]


def test_confident_errors_come_first_and_say_how_they_are_known():
    repeats = (said(3, reason="on topic"), said(3), said(0))
    verdicts = [said(2, probability=0.6), said(1, probability=0.0), said(3, repeats=repeats), 3]
    found = disagreements(cases_of(MARKED, [[0]] * 4, j=verdicts))
    assert [(each.item, each.confidence_from) for each in found] == [
        (3, "distance"),
        (2, "repeats"),
        (0, "probability"),
        (1, "probability"),
    ]
    assert [each.confidence for each in found] == pytest.approx([1, 2 / 3, 0.6, 1])
    assert found[1].reason == "on topic"


def test_orders_thresholds_and_weights():
    both = said("a", orders=(said("a", order="ab"), said("a", order="ba")))
    (pair,) = disagreements(cases_of(PAIRWISE, [["b"]], j=[both]))
    assert (pair.confidence, pair.confidence_from) == (1, "orders")

    cases = cases_of(BINARY, [["pass"]], j=[said("fail", probability=0.8)])
    ratings, thresholds = replace(cases.ratings, weights=np.array([7.0])), {"j": Threshold("pass", None, 0.9)}
    (found,) = disagreements(replace(cases, ratings=ratings, thresholds=thresholds))
    assert found.confidence == pytest.approx(1 - 0.5 * 0.8 / 0.9, abs=1e-6)
    assert found.weight == 7
