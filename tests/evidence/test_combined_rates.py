"""Unscored runs never bias a rate that combines checks and verdicts."""

import json

import numpy as np
import pytest

import judge_workbench as jw
from judge_workbench.metrics.combined import combined_share, criterion_key
from judge_workbench.metrics.metric import Column, Observations
from judge_workbench.records import Run
from judge_workbench.rubrics import find_rubric
from tests.support.runs import rag_runs


def rows(count, unscored):
    """Four in five succeed, and the judge passes all that it scores."""
    return [
        {"id": f"r{at}", "output": "a", "success": at % 5 > 0, "judge": "" if unscored(at) else "pass"}
        | {"half": "early" if at < count / 2 else "late"}
        for at in range(count)
    ]


def test_with_many_runs_unscored_only_the_bounds_are_given():
    result = jw.score(rows(400, lambda at: at >= 200), by="half")
    found = result.metrics["pass_rate"]
    assert (found.value, "between 40.0% and 80.0%" in found.reason) == (None, True)
    assert "pass_rate: between 40.0% and 80.0% of runs" in str(result)
    early, late = (each["metrics"]["pass_rate"] for each in result.to_dict()["slices"]["half"].values())
    assert (early["value"], late["value"]) == (0.8, None)


def test_a_few_unscored_runs_leave_the_rate_where_it_is():
    whole, gappy = jw.score(rows(1050, lambda at: False)), jw.score(rows(1050, lambda at: at % 21 == 0))
    found, full = gappy.metrics["pass_rate"], whole.metrics["pass_rate"]
    assert (found.value, found.high) == pytest.approx((0.8, full.high))
    assert found.low < 0.8 - 40 / 1050


def test_unscored_runs_make_no_difference_between_equal_systems():
    whole, gappy = jw.score(rows(400, lambda at: False)), jw.score(rows(400, lambda at: at % 2))
    found = jw.compare(whole, gappy).differences["pass_rate"]
    assert (found.value, found.low < -0.4) == (pytest.approx(0), True)


def test_runs_that_an_edited_rubric_has_yet_to_judge_do_not_lower_it(server, tmp_path):
    rubric, folder = tmp_path / "mine.yaml", tmp_path / "eval"
    rubric.write_text(source := find_rubric("faithfulness").source)
    runs = [each | {"success": at % 5 > 0} for at, each in enumerate(rag_runs(20))]
    labels = [{"id": each["id"], "label": "pass" if at else "fail"} for at, each in enumerate(runs[:6])]
    options = {"rubric": rubric, **server.options()}
    assert jw.score(runs, labels=labels, out=folder, **options).metrics["pass_rate"].value == 0.8
    rubric.write_text(source.replace("instructions: |\n", "instructions: |\n  Be careful.\n"))
    jw.calibrate(folder, **options)
    found = json.loads((folder / "summary.json").read_text())["metrics"]["pass_rate"]
    assert (found["value"], "between 20.0% and 80.0%" in found["reason"]) == (None, True)


def estimate(criteria, runs):
    outcome = np.where((criteria == 0).any(axis=0), 0, criteria.min(axis=0))
    ones = np.ones(len(runs), np.int64)
    columns = {criterion_key("pass_rate", str(at)): Column(each, ones) for at, each in enumerate(criteria)}
    observations = Observations(runs, columns=columns | {"pass_rate": Column(outcome, ones)})
    return combined_share(observations, "pass_rate")["pass_rate"]


@pytest.mark.parametrize(
    ("of_passes", "of_failures"), [(0.04, 0.04), (0.5, 0.5), (0.0, 0.4), (0.05, 0.0)], ids=str
)
def test_the_interval_covers_whichever_verdicts_are_missing(of_passes, of_failures):
    rng, runs = np.random.default_rng(0), [Run(str(at)) for at in range(300)]
    chances, found = np.array([[0.8], [0.9], [0.9]]), []
    for _ in range(300):
        criteria = (rng.random((3, len(runs))) < chances).astype(float)
        lost = rng.random((2, len(runs))) < np.where(criteria[1:] == 1, of_passes, of_failures)
        criteria[1:][lost] = np.nan
        found.append(estimate(criteria, runs))
    truth = chances.prod()
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.95
    if of_passes == of_failures:
        assert np.mean([each.value for each in found]) == pytest.approx(truth, abs=0.006)
