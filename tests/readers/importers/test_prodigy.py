"""Annotations in the form of Prodigy's. All are constructed."""

import pytest

import judge_workbench as jw
from judge_workbench.errors import InputError
from judge_workbench.readers import read_data
from tests.support.tool_files import prodigy_choice as choice
from tests.support.tool_files import prodigy_task as task


def labels(*tasks):
    return [(each.id, each.rubric, each.label) for each in read_data(list(tasks)).labels]


def test_the_text_is_the_output_and_the_answer_a_label():
    tasks = [task(at, answer) for at, answer in enumerate(["accept", "reject", "accept", "ignore"])]
    assert [run.output for run in read_data(tasks).runs] == [f"Shop {at} opens at 8." for at in range(4)]
    assert labels(*tasks) == [("0", "correct", "yes"), ("1", "correct", "no"), ("2", "correct", "yes")]


def test_annotators_and_questions_share_a_run_and_the_latest_answer_counts():
    data = read_data(
        [
            task(1, "reject", _annotator_id="shops-kim", _timestamp=1_700_000_009),
            task(1, _annotator_id="shops-kim", _timestamp=1_700_000_000),
            task(1, _session_id="shops-ali"),
            task(1, label="POLITE", _task_hash=7, _session_id="2024-05-01_10-00-00"),
        ]
    )
    assert len(data.runs) == 1
    assert {(each.rater, each.rubric, each.label, each.time) for each in data.labels} == {
        ("shops-kim", "correct", "no", "2023-11-14T22:13:29Z"),
        ("shops-ali", "correct", "yes", None),
        ("human", "polite", "yes", None),
    }


def test_answers_that_share_a_hash_are_different_runs():
    runs = read_data(
        [task(1, text="When?", response=each, meta={"shop": 1}) for each in ("At 8.", "No.")]
    ).runs
    assert [(run.id, run.input, run.output) for run in runs] == [
        ("1", "When?", "At 8."),
        ("1#2", "When?", "No."),
    ]
    assert runs[0].metadata == {"shop": 1}


@pytest.mark.parametrize(
    ("options", "picked", "label"),
    [
        ({"good": "Fine", "bad": "Poor"}, "bad", "bad"),
        ({1: "1: poor", 5: "5: fine"}, 5, "5"),
        ({0: "pass", 1: "fail"}, 1, "fail"),
    ],
)
def test_a_choice_is_the_label(options, picked, label):
    others = [choice(2, options), choice(3, options, picked, answer="reject")]
    assert labels(choice(1, options, picked), *others) == [("1", None, label)]


def test_choices_about_two_parts_of_one_text_both_count():
    options = {"good": "Fine", "bad": "Poor"}
    tasks = [choice(1, options, key, spans=[{"start": at, "end": at + 4}]) for at, key in enumerate(options)]
    assert labels(*tasks) == [("1", None, "good"), ("1#2", None, "bad")]


def test_several_choices_are_a_question_each():
    options = {"RUDE": "Rude", "WRONG": "Wrong"}
    found = labels(choice(1, options, "RUDE", "WRONG"), choice(2, options))
    assert found == [("1", "rude", "yes"), ("1", "wrong", "yes"), ("2", "rude", "no"), ("2", "wrong", "no")]


def test_two_options_that_change_with_the_task_are_a_pair():
    tasks = [choice(1, {"A": "At 8.", "B": "No idea."}, "A"), choice(2, {"B": "At 9.", "A": "Never."}, "B")]
    run = read_data(tasks).runs[1]
    assert (run.input, run.output_a, run.output_b) == ("Shop 2 opens at 8.", "Never.", "At 9.")
    assert labels(*tasks) == [("1", None, "a"), ("2", None, "b")]


def test_handing_in_spans_or_a_form_is_no_pass():
    tasks = [
        task(1, label=None, spans=[]),
        task(2, _view_id="ner_manual"),
        task(3, label=None, _view_id="blocks"),
    ]
    assert labels(*tasks) == []
    with pytest.raises(InputError, match="no texts and no labels"):
        read_data([task(1, text=None, image="a.png", _view_id="image_manual")])


def test_a_review_settles_a_disagreement():
    review = task(1, "reject", _view_id="review", view_id="classification", versions=[task(1)])
    given = [task(1, _session_id="kim"), task(1, "reject", _session_id="ali"), review]
    assert jw.score(given).metrics["correct"].value == 0


@pytest.mark.parametrize("flags", [{}, {"map": "rubric=", "rubric": "correctness"}])
def test_annotations_calibrate_a_judge_as_labels(flags):
    runs = [
        {"id": f"r{at}", "input": f"Shop {at}?", "output": f"Shop {at} opens at 8.", "judge": at < 3}
        for at in range(4)
    ]
    given = [task(at, "accept" if at < 2 else "reject", meta={"id": f"r{at}"}) for at in range(4)]
    (found,) = jw.calibrate(runs, labels=given, **flags).to_dict()["judges"]
    assert found["agreement"]["accuracy"]["value"] == 0.75


def test_labels_of_another_name_are_refused_with_the_flag_that_binds_them():
    runs = [{"id": "1", "input": "When?", "output": "Shop 1 opens at 8.", "judge": "pass"}]
    with pytest.raises(InputError, match=r"they are for correct.*map={'rubric': ''}"):
        jw.calibrate(runs, labels=[task(1)], rubric="correctness")
