"""Labels count whatever comes after them, on any metric and slice, and in every combined rate.

The labels here are constructed, and stand in for people's.
"""

import json
import random

import numpy as np
import pytest

import judge_workbench as jw
from benchmarks import revocation
from judge_workbench.labelling.draws import new_draw
from judge_workbench.labelling.sampling import Sampling
from judge_workbench.records import Dataset, MetricKey
from judge_workbench.records.label import Entry, Label
from judge_workbench.scoring.people import HumanLabels
from judge_workbench.workflows.label import open_rubric
from tests.support.gates import decided, status
from tests.support.labelled_runs import RUBRIC, RUNS, rows, score, trust

MARGINS = [
    {"metric": "faithfulness", "max_drop": 0.03},
    {"metric": "pass_rate", "max_drop": 0.03},
    {"metric": "hallucination_rate", "max_rise": 0.03},
]
SAMPLE = random.Random(0).sample(range(RUNS), 300)


def said(at, fails):
    return "fail" if at % 20 < fails else "pass"


def labels(places, fails, **more):
    return [{"id": f"r{at}", "label": said(at, fails), **more} for at in places]


def draw(folder, size, fails, answered=slice(None)):
    opened = open_rubric(folder, None)
    made = new_draw(opened.assessment, opened.source.dataset.runs, [], size=size, seed=3)
    opened.folder.add_draw(made)
    given = [Label(each, "ann", said(int(each[1:]), fails), draw=made.id) for each in made.ids[answered]]
    opened.folder.label_log.append([Entry(each) for each in given])
    return made


def corrected(result):
    return result.to_dict()["rubrics"]["faithfulness"]["corrected"]


@pytest.mark.parametrize(("size", "answered"), [(100, slice(1)), (10, slice(None)), (10, slice(9, None))])
@pytest.mark.parametrize(("sampling", "expected"), [("random", "fail"), (None, "inconclusive")])
def test_a_small_or_unfinished_draw_silences_no_labels(
    base, old, tmp_path, sampling, expected, size, answered
):
    score(base, rows(tag="v2"), labels=labels(SAMPLE, 8), sampling=sampling, out=tmp_path)
    draw(tmp_path, size, 8, answered)
    result = jw.score(tmp_path)
    gates = [*MARGINS, {"metric": "faithfulness", "min": 0.8}]
    assert (trust(result), [status(result, old, **each) for each in gates]) == ("revoked", [expected] * 4)
    if sampling:
        found = result.metrics["faithfulness.corrected"]
        assert (found.value, found.n >= 300) == (pytest.approx(0.6, abs=0.02), True)


def test_a_finished_draw_replaces_labels_of_the_verdicts_that_looked_wrong(base, old, tmp_path):
    picked = [{"id": f"r{at}", "label": "fail"} for at in range(3, RUNS, 20)]
    assert trust(score(base, rows(tag="v2"), labels=picked, out=tmp_path)) == "revoked"
    draw(tmp_path, 40, 4)
    result = jw.score(tmp_path)
    assert (trust(result), status(result, metric="faithfulness", min=0.6)) == ("trusted", "pass")


def test_a_random_sample_and_a_draw_together_are_unbiased_and_cover():
    rng = np.random.default_rng(0)
    truth, judged = revocation.system(0.2, rng)
    found = []
    for _ in range(150):
        runs, assessment, drawn, alone = revocation.labelled(truth, judged, 40, rng)
        others = rng.choice(len(runs), 60, replace=False)
        given = [*drawn[:25], *(Label(str(at), "rater", "pass" if truth[at] else "fail") for at in others)]
        sampling = Sampling.of(Dataset("", runs, sampling="random"), given, alone.draws, [])
        labelled = HumanLabels.of(runs, assessment, given, sampling).on(MetricKey("rubric"))
        found.append(labelled.figure(np.ones(len(runs), dtype=bool)).these_runs)
    assert min(each.n for each in found) > 60
    assert np.mean([each.value for each in found]) == pytest.approx(truth.mean(), abs=0.012)
    assert np.mean([each.low <= truth.mean() <= each.high for each in found]) >= 0.95


@pytest.mark.parametrize("from_runs", [False, True])
def test_a_stated_sample_is_remembered_until_other_runs_are_labelled(base, tmp_path, from_runs):
    def add(given):
        data = rows(tag="v2") if from_runs else tmp_path
        return corrected(score(base, data, labels=given, out=tmp_path))["sampling"]

    score(base, rows(tag="v2"), labels=labels(SAMPLE, 8, rater="ann"), sampling="random", out=tmp_path)
    assert add(labels(SAMPLE[:50], 8, rater="bob"))["kind"] == "random"
    made = draw(tmp_path, 20, 8, slice(0))
    places = [int(each[1:]) for each in made.ids]
    assert add(labels(places, 8, rater="cy", draw=made.id))["pooled"] == len({*SAMPLE} - {*places})
    assert "pooled" not in add(labels([min({*range(RUNS)} - {*SAMPLE, *places})], 20, rater="bob"))


def with_a_bad_slice(people_fail, tag, labelled=RUNS):
    """Twenty runs are `de`, and people fail so many of them. Elsewhere they agree with the judge."""
    runs = rows(people_fail=3, labelled=labelled, tag=tag)
    for at in range(20):
        runs[at] |= {"half": "de"} | ({"human": said(at, people_fail)} if at < labelled else {})
    return runs


@pytest.mark.parametrize("gate", MARGINS, ids=lambda each: each["metric"])
def test_a_margin_is_held_to_one_sides_labels_of_its_slice(base, gate):
    def outcome(before, after):
        margin = {key: 0.25 if key != "metric" else each for key, each in gate.items()}
        return status(after, before, slice={"half": "de"}, **margin)

    unlabelled, barely = (score(base, with_a_bad_slice(3, "v1", each)) for each in (0, 1))
    good, bad = (score(base, with_a_bad_slice(each, "v2")) for each in (3, 14))
    assert (trust(bad), outcome(unlabelled, good)) == ("trusted", "pass")
    assert [outcome(each, bad) for each in (unlabelled, barely)] == ["inconclusive"] * 2
    # A baseline that is worse than it looks hides no drop.
    assert outcome(bad, unlabelled) == "pass"


def test_a_gap_that_the_calibration_showed_holds_back_no_margin(tmp_path):
    assert jw.calibrate(rows(11, 10), out=tmp_path, **RUBRIC).verdict == "trusted"
    before, after = score(tmp_path, rows(11)), score(tmp_path, rows(11, 10, tag="v2"))
    for sides in ((after, before), (before, after)):
        assert [status(*sides, **each) for each in MARGINS] == ["pass"] * 3


def test_a_gap_in_the_mean_grade_revokes_though_the_pass_rate_agrees(tmp_path):
    def graded(*human):
        return [
            {"id": at, "output": "a", "judge": 5 if at % 5 else 2}
            | ({"human": human[at % 5 > 0]} if human else {})
            for at in range(400)
        ]

    jw.calibrate(graded(2, 5), scale="1..5", pass_at=3, out=tmp_path)
    before, same, lower = (jw.score(graded(*each), calibration=tmp_path) for each in ((), (2, 5), (1, 3)))
    about = lower.to_dict()["rubrics"]["verdict"]["calibrated"]["revoked"]
    assert (about["metric"], about["gap"]["value"]) == ("verdict.mean", pytest.approx(1.8 / 4))
    found = [status(each, before, metric="verdict.mean", max_drop=0.2) for each in (same, lower)]
    assert found == ["pass", "inconclusive"]


def test_raters_who_straddle_the_judges_grade_revoke_nothing(tmp_path):
    def graded(tag):
        grades = [at % 5 > 0 for at in range(400)]
        return [
            {"id": at, "output": tag, "judge": 4 if good else 1}
            | {"human_a": 3 if good else 1, "human_b": 4 if good else 1}
            for at, good in enumerate(grades)
        ]

    jw.calibrate(graded("a"), scale="1..5", pass_at=3, out=tmp_path)
    assert (
        "revoked"
        not in jw.score(graded("b"), calibration=tmp_path).to_dict()["rubrics"]["verdict"]["calibrated"]
    )


def test_combined_rates_are_peoples_wherever_they_are_shown(tmp_path):
    result = jw.score(rows(people_fail=14, success=True), by="half", out=tmp_path / "eval", **RUBRIC)
    summary = result.to_dict()
    for metrics in (summary["metrics"], summary["slices"]["half"]["late"]["metrics"]):
        assert [metrics[each]["value"] for each in ("pass_rate", "hallucination_rate")] == pytest.approx(
            [0.3, 0.7]
        )
    about = summary["combined"]["pass_rate"]
    assert (about["judge_alone"]["pass_rate"]["value"], about["failed"]["faithfulness"]) == (0.85, 280)
    assert "pass_rate: 30.0%" in str(result)
    assert "The judge alone gives 85.0%" in (tmp_path / "eval" / "report.html").read_text()
    jw.gate({"gates": [{"metric": "success", "min": 0.8}]}, result, out=tmp_path / "gate")
    evidence = json.loads((tmp_path / "gate" / "evaluation.json").read_text())["evidence"]
    listed = {each["name"]: each["estimate"]["value"] for each in evidence["metrics"]}
    assert listed["pass_rate"] == pytest.approx(0.3)


def test_labels_that_are_no_sample_withhold_a_rate_and_those_that_agree_change_nothing():
    def pass_rate(people_fail, **options):
        result = jw.score(rows(people_fail=people_fail, labelled=100, success=True), **RUBRIC, **options)
        return result.metrics["pass_rate"], str(result)

    withheld, text = pass_rate(14)
    assert (withheld.value, "pass_rate: no figure\n" in text) == (None, True)
    assert pass_rate(14, sampling="random")[0].value == pytest.approx(0.3)
    assert pass_rate(3)[0] == pass_rate(3, sampling="random")[0] == pass_rate(None)[0]


def test_layers_are_peoples_where_they_rest_on_a_rubric():
    call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": "{}"}}]}
    given = rows(people_fail=10, messages=[call, {"role": "tool", "tool_call_id": "1"}], success=True)
    verdicts = [{"id": each["id"], "rubric": "trajectory", "verdict": each.pop("judge")} for each in given]
    result = jw.score(given, verdicts=verdicts)
    found = [result.metrics[f"layers.{each}"].value for each in ("task", "trajectory", "all", "flawed")]
    assert (found, "layers.all is by people's labels" in str(result)) == ([1, 0.5, 0.5, 0.5], True)


def texts(word):
    turns = [{"role": "system", "content": "Be brief. " * 40}, {"role": "user", "content": word}]
    return {"contexts": [f"{word}."], "reference": word, "messages": turns}


@pytest.mark.parametrize("field", ["contexts", "reference", "messages"])
def test_any_text_in_another_script_is_far(tmp_path, field):
    jw.calibrate(rows(people_fail=3, **texts("Passage")), out=tmp_path, **RUBRIC)
    other = rows(**texts("Passage") | {field: texts("Отрывок")[field]})
    found = decided(score(tmp_path, other), metric="faithfulness", min=0.8)
    assert (found["status"], f"{field} is in Cyrillic" in found["reason"]) == ("inconclusive", True)
    record = json.loads((tmp_path / "calibration.json").read_text())
    del record["population"]["scripts"][field]
    (tmp_path / "older.json").write_text(json.dumps(record))
    assert trust(score(tmp_path / "older.json", other)) == "trusted"


@pytest.mark.parametrize(
    ("places", "sampling", "expected"),
    [(range(RUNS), None, "fail"), (SAMPLE, "random", "fail"), (SAMPLE, None, "inconclusive")],
)
def test_one_label_off_the_scale_silences_no_other(base, old, places, sampling, expected):
    given = labels(places, 8)
    given[0]["label"] = "pas"
    result = score(base, rows(tag="v2"), labels=given, sampling=sampling)
    gates = [*MARGINS, {"metric": "faithfulness", "min": 0.8}, {"metric": "pass_rate", "min": 0.8}]
    assert (trust(result), [status(result, old, **each) for each in gates]) == ("revoked", [expected] * 5)
