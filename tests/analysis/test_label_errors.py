from dataclasses import replace

import numpy as np
import pytest

import judge_workbench as jw
from benchmarks import label_error_validity as study
from judge_workbench.analysis.label_errors import CannotTell, suspects
from judge_workbench.records import Label, Scale
from judge_workbench.records.scale import BINARY
from tests.support.cases import cases_of

TRUTH = ["pass", "fail"] * 30


def with_a_slip(**more):
    return cases_of(BINARY, [["fail"], *([each] for each in TRUTH[1:])], one=TRUTH, two=TRUTH, **more)


def test_a_label_that_good_judges_contradict_is_the_only_candidate():
    (found,) = suspects(with_a_slip())
    assert (found.label, found.suggested, found.judges_against, found.judges) == (0, "pass", 2, 2)


def test_other_raters_count_and_grades_go_by_their_half():
    grades = [1, 2, 4, 5] * 15
    labels = [[5, 1, 1], *([each] * 3 for each in grades[1:])]
    (found,) = suspects(cases_of(Scale.from_text("1..5"), labels, j=[None] * 60))
    assert (found.label, found.suggested, found.raters_against, found.judges) == (0, "lower half", 2, 0)


def test_an_adjudicated_item_is_not_reopened():
    ruling = Label("0", "rater-9", "fail", source="constructed", adjudicated=True)
    assert suspects(with_a_slip(extra_labels=[ruling])) == []


def test_a_panel_is_no_second_opinion():
    cases = with_a_slip()
    panel = replace(
        cases.answers["two"], judge=cases.answers["two"].judge.model_copy(update={"kind": "panel"})
    )
    with pytest.raises(CannotTell, match="two other opinions"):
        suspects(replace(cases, answers=cases.answers | {"two": panel}))


@pytest.mark.parametrize(
    "labels", [[["fail" if at % 10 == 0 else "pass"] for at in range(60)], [["fail"]] * 60]
)
def test_judges_that_pass_everything_cast_no_doubt_on_failures(labels):
    with pytest.raises(CannotTell, match="aren't shown to predict"):
        suspects(cases_of(BINARY, labels, one=["pass"] * 60, two=["pass"] * 60))


def test_it_finds_flips_planted_in_peoples_labels(mirror):
    cases = jw.analyse(jw.score("summeval:consistency"))._cases
    changed, planted = study.flipped(cases, np.random.default_rng(1))
    hits = planted[study.candidates(changed)]
    assert hits.mean() > 0.7
    assert hits.sum() / planted.sum() > 0.65
