"""Which correction `judge score` applies, for each way that labels can come."""

import json

import numpy as np
import pytest

import judge_workbench as jw
from judge_workbench.labelling.draws import new_draw
from judge_workbench.records.label import Entry, Label
from judge_workbench.workflows.label import open_rubric


def population(count=1500, seed=0, rate=0.7):
    """Runs with a lenient judge's verdicts, and the truth by id."""
    rng = np.random.default_rng(seed)
    good = rng.random(count) < rate
    said = np.where(good, rng.random(count) < 0.97, rng.random(count) < 0.4)
    rows = [
        {"id": f"r{at}", "output": f"answer {at}", "judge": "pass" if each else "fail", "half": at % 2}
        for at, each in enumerate(said)
    ]
    return rows, {f"r{at}": "pass" if each else "fail" for at, each in enumerate(good)}


def share(truth):
    return np.mean([each == "pass" for each in truth.values()])


def label_rows(truth, ids, **more):
    return [{"id": each, "rater": "rater-1", "label": truth[each], **more} for each in ids]


def drawn(folder, truth, size=200, seed=0, upto=None, unsure=()):
    opened = open_rubric(folder, None)
    draw = new_draw(opened.assessment, opened.source.dataset.runs, opened.source.draws, size=size, seed=seed)
    opened.folder.add_draw(draw)
    opened.job().record(
        [
            Entry(Label(each, "rater-1", "", draw=draw.id), "cant-tell")
            if at in unsure
            else Entry(Label(each, "rater-1", str(truth[each]), draw=draw.id))
            for at, each in enumerate(draw.ids[:upto])
        ]
    )
    return draw


def corrected(result, key="verdict.corrected"):
    return result.metrics[key], result.to_dict()["rubrics"]["verdict"]["corrected"]


@pytest.fixture
def folder(tmp_path):
    rows, truth = population()
    jw.score(rows, out=tmp_path / "eval")
    return tmp_path / "eval", truth


def test_without_labels_or_a_calibration_there_is_no_corrected_figure(folder):
    summary = jw.score(folder[0]).to_dict()
    assert ("verdict.corrected" in summary["metrics"], "corrected" in summary["rubrics"]["verdict"]) == (
        False,
        False,
    )


def test_a_draw_corrects_a_lenient_judge_and_its_slices(folder):
    path, truth = folder
    drawn(path, truth)
    result = jw.score(path, by="half")
    estimate, about = corrected(result)
    assert estimate.low < share(truth) < estimate.high < result.metrics["verdict"].low
    assert (about["estimator"], about["labelled"], estimate.n) == ("stratified", 200, 200)
    assert about["worth"] > 1.2
    assert estimate.low < about["these_runs"]["low"] < about["these_runs"]["high"] < estimate.high
    halves = [each["metrics"]["verdict.corrected"] for each in result.to_dict()["slices"]["half"].values()]
    assert sum(each["n"] for each in halves) == 200
    assert all(each["low"] < share(truth) < each["high"] for each in halves)
    assert all(words in str(result) for words in ("by people's labels", "did the work of", "It assumes"))


def test_stopping_early_costs_only_the_labels_not_given(folder):
    path, truth = folder
    drawn(path, truth, upto=120)
    result = jw.score(path)
    estimate, about = corrected(result)
    assert (estimate.n, about["sampling"]["not_reached"], about["passed_over"]) == (120, 80, 0)
    assert estimate.high - estimate.low < 0.2
    assert "80 drawn runs still to label" in str(result)


def test_runs_that_raters_could_not_tell_widen_the_interval_both_ways(folder):
    path, truth = folder
    drawn(path, truth, unsure=range(0, 200, 10))
    estimate, about = corrected(jw.score(path))
    alike = about["if_passed_over_are_alike"]
    assert (about["passed_over"], estimate.value) == (20, pytest.approx(alike["value"]))
    assert (estimate.low < alike["low"] - 0.02, estimate.high > alike["high"]) == (True, True)


def test_a_draw_with_nothing_but_can_t_tell_says_so(folder):
    drawn(*folder, size=5, unsure=range(5))
    assert "couldn't tell" in corrected(jw.score(folder[0]))[0].reason


def test_a_second_draw_narrows_the_interval(folder):
    path, truth = folder
    first = drawn(path, truth, size=100)
    before, _ = corrected(jw.score(path))
    second = drawn(path, truth, size=200)
    after, about = corrected(jw.score(path))
    assert (set(first.ids) & set(second.ids), after.n, len(about["sampling"]["draws"])) == (set(), 300, 2)
    assert after.high - after.low < 0.7 * (before.high - before.low)


def test_labels_outside_the_draw_change_nothing(folder):
    path, truth = folder
    draw = drawn(path, truth)
    before, _ = corrected(jw.score(path))
    failures = [each for each in truth if truth[each] == "fail" and each not in draw.ids][:150]
    after, about = corrected(jw.score(path, labels=label_rows(truth, failures)))
    assert (after, about["sampling"]["outside"]) == (before, 150)


def test_an_adjudicated_label_outranks_the_raters(folder):
    path, truth = folder
    draw = drawn(path, truth)
    job = open_rubric(path, None).job()
    job.record([Entry(Label(each, "rater-2", "fail", adjudicated=True)) for each in draw.ids])
    assert corrected(jw.score(path))[0].value == 0


def test_the_draw_goes_with_its_labels_to_another_folder(folder, tmp_path):
    path, truth = folder
    drawn(path, truth)
    copied = corrected(jw.score(path, out=tmp_path / "copy"))
    assert copied == corrected(jw.score(tmp_path / "copy")) == corrected(jw.score(path))


def test_labels_of_unknown_origin_are_refused_until_the_user_states_it(folder):
    path, truth = folder
    result = jw.score(path, labels=label_rows(truth, list(truth)[:200]))
    assert (corrected(result)[0].value, "--sampling random" in str(result)) == (None, True)
    estimate, about = corrected(jw.score(path, sampling="random"))
    assert (about["estimator"], estimate.low < share(truth) < estimate.high) == ("ppi++", True)
    assert corrected(jw.score(path))[0] == estimate
    assert corrected(jw.score(path, labels=label_rows(truth, list(truth)[-90:])))[0].value is None


def test_labels_that_name_a_lost_draw_are_never_taken_for_a_random_sample():
    rows, truth = population()
    labels = label_rows(truth, list(truth)[:200], draw="draw1-abcdef")
    estimate, _ = corrected(jw.score(rows, labels=labels, sampling="random"))
    assert (estimate.value, "draw1-abcdef" in estimate.reason) == (None, True)


def test_labels_balanced_by_what_people_said_give_rogan_gladen():
    rows, truth = population(4000)
    ids = [each for side in ("pass", "fail") for each in [key for key in truth if truth[key] == side][:300]]
    estimate, about = corrected(jw.score(rows, labels=label_rows(truth, ids), sampling="by-label"))
    assert (about["estimator"], 0.5 < estimate.low < share(truth) < estimate.high) == ("rogan-gladen", True)


def test_a_calibration_carries_over_on_request_until_it_is_stale(folder):
    path, truth = folder
    drawn(path, truth, size=600)
    jw.calibrate(path)
    rows, new_truth = population(3000, seed=1, rate=0.5)
    unasked, _ = corrected(jw.score(rows, calibration=path))
    assert unasked.value is None
    assert "--carry-error-rates" in unasked.reason
    assert "`judge label`" in unasked.reason
    result = jw.score(rows, calibration=path / "calibration.json", carry_error_rates=True, by="half")
    estimate, about = corrected(result)
    assert estimate.low < share(new_truth) < estimate.high < result.metrics["verdict"].low
    assert (about["estimator"], "errs on these runs as often" in str(result)) == ("rogan-gladen", True)
    assert "What if the judge errs" in str(result)
    assert ("people's" in str(result), "corrected (what-if)" in str(result)) == (False, True)
    assert "verdict.corrected" not in jw.score(rows, calibration=path, judge_version="2").metrics
    unscored = [row | {"judge": ""} if at % 5 == 0 else row for at, row in enumerate(rows)]
    wider, _ = corrected(jw.score(unscored, calibration=path, carry_error_rates=True))
    assert wider.high - wider.low > 0.2 + 0.7 * (estimate.high - estimate.low)


def test_a_calibration_on_labels_of_unknown_origin_does_not_carry_over(tmp_path):
    rows, truth = population()
    jw.calibrate(rows, labels=label_rows(truth, list(truth)[:300]), out=tmp_path / "c")
    estimate, _ = corrected(jw.score(population(seed=1)[0], calibration=tmp_path / "c"))
    assert (estimate.value, "calibrate again with --sampling" in estimate.reason) == (None, True)


def test_with_every_run_labelled_it_is_the_labels_own_rate_and_says_who_made_them():
    rows, truth = population(300)
    result = jw.score(rows, labels=label_rows(truth, truth, source="model"))
    own = jw.score([row | {"judge": truth[row["id"]]} for row in rows]).metrics["verdict"]
    estimate, about = corrected(result)
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((own.value, own.low, own.high))
    assert (about["sources"], "people" in str(result).split("\n")[2]) == ({"model": 300}, False)


@pytest.mark.parametrize(
    ("scale", "judged", "said", "key", "value"),
    [
        ("1..5", 5, [2, 4], "verdict.mean.corrected", 3),
        ("pairwise", "b", ["a", "a", "a", "tie"], "verdict.corrected", 0.875),
        ("nominal:x,y,z", "x", ["y", "z", "z", "z"], "verdict=z.corrected", 0.75),
    ],
)
def test_means_pairs_and_classes_are_corrected_too(tmp_path, scale, judged, said, key, value):
    rows = [{"id": f"r{at}", "judge": judged} for at in range(400)]
    jw.score(rows, scale=scale, out=tmp_path / "eval")
    drawn(tmp_path / "eval", {f"r{at}": said[at % len(said)] for at in range(400)}, size=300)
    result = jw.score(tmp_path / "eval")
    estimate = result.metrics[key]
    assert estimate.low < value < estimate.high
    assert (estimate.value, "by people's labels" in str(result)) == (pytest.approx(value, abs=0.08), True)


def test_a_label_off_the_scale_costs_the_correction_and_not_the_score(caplog):
    rows, truth = population(50)
    labels = label_rows(truth | {"r3": "a private remark"}, truth)
    result = jw.score(rows, labels=labels, scale="binary")
    assert (result.metrics["verdict"].n, corrected(result)[0].value) == (50, None)
    assert ("private" in caplog.text, "private" in json.dumps(result.to_dict())) == (True, False)


def test_a_wrong_sampling_flag_is_refused():
    with pytest.raises(jw.InputError, match="Give random"):
        jw.score(population(5)[0], sampling="yes")


def test_labels_that_tuned_the_judge_play_no_part_in_ppi(tmp_path, judge):
    rng = np.random.default_rng(0)
    grades = rng.integers(1, 6, 600)
    rows = [{"id": f"r{at}", "judge": max(each - 1, 1)} for at, each in enumerate(grades)]
    labels = label_rows({f"r{at}": each for at, each in enumerate(grades)}, [f"r{at}" for at in range(200)])
    before = jw.score(rows, labels=labels, scale="1..5", pass_at=4, sampling="random", out="eval")
    tuned = judge("tune", "eval", "--to", "tuned.yaml")
    assert tuned.exit_code == 0, tuned.output
    after = jw.score("eval", rubric="tuned.yaml")
    assert corrected(before)[0].n == 200
    assert corrected(after)[0].n == jw.calibrate("eval").to_dict()["judges"][0]["counts"]["items"] < 130
