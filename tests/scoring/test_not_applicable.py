"""A check that a run's test doesn't have is neither scored nor unscored."""

import pytest

import judge_workbench as jw
from judge_workbench.errors import InputError
from judge_workbench.records import JudgeInfo, Judgement, Status
from tests.support import tool_files as made
from tests.support.gates import decided


def evaluation(tmp_path, having, lacking, *more):
    kinds = ["equals"] * having + ["contains"] * lacking
    results = [*(made.promptfoo_result(made.assertion(kind)) for kind in kinds), *more]
    numbered = (each | {"id": str(at), "vars": {"n": at}} for at, each in enumerate(results))
    return made.write(tmp_path, made.promptfoo_output(*numbered))[0]


def broken(kind):
    test = {"assert": [{"type": kind}]}
    return made.promptfoo_result(success=False, error="Down", gradingResult=None, response={}, testCase=test)


def test_it_is_in_no_count_and_no_bounds(tmp_path, judge):
    log = evaluation(tmp_path, 2, 6)
    summary = jw.score(log, by="system").to_dict()
    rubric = summary["rubrics"]["equals"]
    assert rubric["counts"] == {"items": 2, "scored": 2, "unscored": 0, "not_applicable": 6}
    assert (summary["metrics"]["equals"]["value"], rubric["bounds"]) == (1, [1, 1])
    assert summary["slices"]["system"]["acme:small"]["unscored"] == {"equals": 0, "contains": 0}
    shown = judge("score", log).stdout
    assert all(each in shown for each in ("2 of 2 runs scored", "doesn't apply to 6"))
    assert "between" not in shown


def test_a_run_that_broke_is_unscored_only_on_its_own_checks(tmp_path):
    log = evaluation(tmp_path, 3, 4, broken("equals"), made.promptfoo_result())
    rubrics = jw.score(log).to_dict()["rubrics"]
    assert (rubrics["equals"]["bounds"], rubrics["contains"]["bounds"]) == ([0.75, 1], [1, 1])


def test_an_inspect_sample_that_broke_is_unscored_only_under_its_own_task(tmp_path):
    lost = made.inspect_sample(2, scores={}, error={"message": "Down"})
    other = made.inspect_log(made.inspect_sample(scores={"match": {"value": "C"}}), task="ports")
    rubrics = jw.score(made.write(tmp_path, made.inspect_log(made.inspect_sample(), lost), other)).to_dict()[
        "rubrics"
    ]
    assert [rubrics[name]["counts"]["unscored"] for name in ("graded", "match")] == [1, 0]


def test_a_gate_decides_on_the_runs_that_have_the_check(tmp_path):
    gate = decided(evaluation(tmp_path, 20, 60), metric="equals", min=0.8)
    assert (gate["counts"]["scored"], gate["counts"]["unscored"]) == (20, 0)
    assert "unscored" not in str(gate["obstacles"])


def test_a_calibration_leaves_out_the_labels_of_other_tests(tmp_path):
    log, labels = evaluation(tmp_path, 2, 6), [{"id": at, "label": "pass"} for at in range(8)]
    result = jw.calibrate(log, labels=labels, rubric="equals")
    record = result.to_dict()
    [judge] = record["judges"]
    assert (judge["counts"]["unscored"], judge["agreement"]["accuracy_all"]["value"]) == (0, 1)
    assert record["not_applicable"] == 6
    assert "Left out: 6 labelled runs" in str(result)
    with pytest.raises(InputError, match="equals applies to none of the labelled runs"):
        jw.calibrate(log, labels=labels[2:], rubric="equals")


def test_an_answer_that_gives_a_model_nothing_to_judge_is_still_due_a_verdict():
    assert JudgeInfo(name="acme/small", kind="live", fingerprint="1f").covers(
        Judgement(Status.NOT_APPLICABLE)
    )
