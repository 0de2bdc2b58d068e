import pickle

import numpy as np
import pandas as pd
import pytest

import judge_workbench as jw

IDS = [f"{each:03}" for each in range(400)]
SCORES = pd.Series(np.arange(400) % 5 + 1, index=IDS)
LABELS = (SCORES + np.arange(400) % 3 >= 4).astype(int)
SAMPLE = jw.draw_sample(SCORES, n=60, seed=1)
FOUND = jw.corrected_mean(SAMPLE, LABELS)


def test_the_estimate_is_the_weighted_mean_of_the_drawn_labels():
    frame = SAMPLE.to_frame()
    assert list(frame.index) == SAMPLE.ids
    assert (len(SAMPLE), len(set(SAMPLE.ids)), frame.weight.sum()) == (60, 60, pytest.approx(400))
    assert FOUND.value == pytest.approx(np.average(LABELS[SAMPLE.ids], weights=frame.weight))
    assert FOUND.low < LABELS.mean() < FOUND.high


def test_a_draw_depends_on_the_seed_and_not_on_the_scores_range():
    assert jw.draw_sample(SCORES * 10 - 70, n=60, seed=1).ids == SAMPLE.ids
    assert jw.draw_sample(SCORES, n=60, seed=2).ids != SAMPLE.ids
    assert jw.corrected_mean(pickle.loads(pickle.dumps(SAMPLE)), LABELS) == FOUND


@pytest.mark.parametrize("index", [range(400), pd.MultiIndex.from_product([range(100), list("abcd")])])
@pytest.mark.parametrize(
    "scores", [SCORES > 3, (SCORES > 3).astype("boolean").mask(SCORES == 2), SCORES * np.nan]
)
def test_ids_keep_their_type_with_any_scores(index, scores):
    sample = jw.draw_sample(scores.set_axis(index), n=400)
    assert sorted(sample.ids) == list(index)
    found = jw.corrected_mean(sample, LABELS.set_axis(index))
    assert (found.low, found.value, found.high) == pytest.approx((LABELS.mean(),) * 3)


@pytest.mark.parametrize(
    "labels",
    [
        LABELS[SAMPLE.ids][::-1],
        LABELS.astype(bool),
        LABELS.astype("Int64"),
        LABELS.to_dict(),
        LABELS.map({1: "PASS ", 0: "fail"}).astype("category"),
        LABELS.map({1: "Yes", 0: False}),
        LABELS.map({1: "1.0", 0: "0"}).where(LABELS.index.isin(SAMPLE.ids), "not read"),
    ],
)
def test_labels_in_any_form_give_one_result(labels):
    assert jw.corrected_mean(SAMPLE, labels) == FOUND


def test_a_trailing_stretch_is_dropped_and_gaps_widen_the_interval(caplog):
    stopped, gaps = (jw.corrected_mean(SAMPLE, LABELS[ids]) for ids in (SAMPLE.ids[:45], SAMPLE.ids[15:]))
    assert stopped.n == gaps.n == 45
    assert gaps.high - gaps.low > stopped.high - stopped.low + 0.1
    assert "15 of the 60 drawn runs come after" in caplog.text
    assert "15 drawn runs were passed over" in caplog.text
    assert jw.corrected_mean(SAMPLE, LABELS * np.nan).value is None


def test_more_runs_extend_the_sample():
    larger = SAMPLE.more(100)
    assert larger.ids[:60] == SAMPLE.ids
    assert len(set(larger.ids)) == 160
    assert jw.corrected_mean(larger, LABELS[SAMPLE.ids]) == FOUND
    assert jw.corrected_mean(larger, LABELS).low > FOUND.low


def test_grades_take_the_judges_range_unless_a_scale_is_given(caplog):
    fives = SCORES * 0 + 5
    found = jw.corrected_mean(SAMPLE, fives)
    assert found == jw.corrected_mean(SAMPLE, fives, scale=(1, 5))
    assert jw.corrected_mean(SAMPLE, fives, scale=(0, 10)).low < found.low < found.value == 5
    assert caplog.text.count("taken to run from 1 to 5") == 1


def test_tasks_widen_the_interval_about_the_system_only():
    sample = jw.draw_sample(SCORES, n=60, seed=1, tasks=SCORES.astype(str) + LABELS.astype(str))
    assert jw.corrected_mean(sample, LABELS) == FOUND
    assert jw.corrected_mean(sample, LABELS, about="system").low < FOUND.low - 0.1


def test_no_stratum_straddles_the_pass_mark():
    frame = jw.draw_sample(SCORES, n=10, pass_at=5).to_frame()
    assert (frame.stratum == (frame.score >= 5)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jw.draw_sample(SCORES, n=401), "only 400 runs"),
        (lambda: jw.draw_sample(SCORES[:0]), "only 0 runs"),
        (lambda: SAMPLE.more(341), "only 340 runs are not drawn"),
        (lambda: jw.draw_sample(SCORES, n=0), "n must be"),
        (lambda: jw.draw_sample(SCORES, n=2.5), "n must be"),
        (lambda: jw.draw_sample(SCORES, seed=-1), "seed must be"),
        (lambda: jw.draw_sample(SCORES, pass_at="good"), "pass_at must be"),
        (lambda: jw.draw_sample(SCORES.to_frame()), "not a DataFrame"),
        (lambda: jw.draw_sample(SCORES.rename({"001": "007"})), "more than one value for the ids '007'"),
        (lambda: jw.draw_sample(SCORES.replace(2, np.inf)), "\"inf\" at the id '001'"),
        (lambda: jw.draw_sample(SCORES, tasks=SCORES[1:]), "no task for the ids '000'"),
        (lambda: jw.corrected_mean(SAMPLE.ids, LABELS), "what draw_sample returned"),
        (lambda: jw.corrected_mean(SAMPLE, LABELS.reset_index(drop=True)), "of the same type"),
        (lambda: jw.corrected_mean(SAMPLE, pd.concat([LABELS, LABELS])), "more than one value"),
        (lambda: jw.corrected_mean(SAMPLE, LABELS.map({1: "pass", 0: "maybe"})), '"maybe" at the id'),
        (lambda: jw.corrected_mean(SAMPLE, SCORES, scale=(0, 3)), "outside the scale 0..3"),
        (lambda: jw.corrected_mean(SAMPLE, SCORES, scale="1..5"), "scale must be"),
        (lambda: jw.corrected_mean(SAMPLE, LABELS, about="all"), "about must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(jw.InputError, match=message):
        call()
