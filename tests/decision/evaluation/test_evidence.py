import json

import pytest

from judge_workbench.decision.evaluation.evidence import evidence_of
from tests.support.reports import GATES, gated, runs

SUCCESS = [{"metric": "success", "min": 0.1}]


def evidence_json(*arguments):
    return evidence_of(*arguments).to_dict()


def production(data=None, **policy):
    return evidence_json(*gated(data, gates=SUCCESS, **policy))["rates"][0]["production"]


def by_suite():
    return [run | {"success": run["suite"] == "everyday" and run["success"]} for run in runs()]


def test_the_evidence_has_no_run_text_and_says_what_it_leaves_out():
    evidence = evidence_json(*gated())
    assert "private" not in json.dumps(evidence)
    assert {
        "These suites have no runs: boundary, faults, regression.",
        "The judge of verdict has no calibration.",
    } <= set(evidence["gaps"])
    assert {each["definition"] for each in evidence["metrics"]} == {
        each["name"] for each in evidence["definitions"]
    }
    assert [bool(each["caveat"]) for each in evidence["rates"]] == [False, False, True, True]


def test_none_failed_has_its_chances_and_bound_and_never_rests_on_an_unchecked_judge():
    gates = [GATES[1], {"metric": "success", "min": 0.5}, {"metric": "verdict", "min": 0.5}]
    found = evidence_json(*gated(runs(success=True, judge="pass"), gates=gates))["none_failed"]
    assert [(each["gate"], each["chances"]) for each in found] == [("gate-1", 100), ("gate-2", 100)]
    assert found[0]["upper_bound"] == pytest.approx(1 - 0.025 ** (1 / 100))
    assert "leaves open a rate of up to 3.6%" in found[0]["statement"]


def test_production_is_everyday_traffic_unless_the_policy_weights_it():
    alone, mixed = production(by_suite()), production(by_suite(), traffic={"everyday": 0.9, "critical": 0.1})
    assert (alone["value"], alone["n"]) == (0.875, 80)
    assert (mixed["value"], mixed["n"]) == (pytest.approx(0.9 * 0.875), 100)
    assert mixed["low"] == pytest.approx(0.9 * alone["low"])
    assert "faults" in production(traffic={"everyday": 0.9, "faults": 0.1})["reason"]
    assert production(runs(suite="critical"))["value"] is None


def test_production_widens_for_unscored_runs_and_for_tasks_in_two_suites():
    traffic = {"everyday": 0.5, "critical": 0.5}
    whole = production(traffic=traffic)
    gaps = production(
        [run | {"success": None} if run["id"] in ("r1", "r81") else run for run in runs()], traffic=traffic
    )
    shared = production([run | {"task": at % 80} for at, run in enumerate(runs())], traffic=traffic)
    assert gaps["low"] < whole["low"] - 0.02
    assert (shared["value"], shared["method"]) == (whole["value"], "weighted by traffic, margins added")
    assert shared["low"] < whole["low"]


def test_named_slices_confirm_and_searched_ones_are_corrected():
    slices = evidence_json(*gated(gates=[GATES[2]]))["slices"]
    assert [each["where"] for each in slices["confirmatory"]] == ['channel is "chat"', 'channel is "mail"']
    search, (found,) = slices["exploratory"], slices["exploratory"]["found"]
    assert (search["searched"], search["columns"], found["where"]) == (2, ["language"], 'language is "de"')
    assert found["adjusted_p_value"] == pytest.approx(2 * found["p_value"])
    assert (found["estimate"]["n"], found["others"]["value"]) == (25, 1)


def test_who_labelled_is_named():
    labels = [{"id": run["id"], "rater": "m", "label": run["judge"], "source": "model"} for run in runs()]
    evidence = evidence_json(*gated(score={"labels": labels}))
    assert evidence["judges"][0]["correction"]["labelled_by"] == {"model": 110}
    assert any("verdict is held to model labels" in gap for gap in evidence["gaps"])
