"""Labels count with no judge. Those here are constructed, and stand in for people's."""

import pytest
from statsmodels.stats.proportion import proportion_confint

import judge_workbench as jw
from tests.support.gates import status


def rows(fails, labelled=200, **columns):
    return [
        {"id": f"r{at}", "output": "answer", "part": f"p{at // 100}", **columns}
        | ({"human": "fail" if at % 10 < fails else "pass"} if at < labelled else {})
        for at in range(200)
    ]


def test_peoples_rate_comes_first_in_the_terminal_the_json_and_the_page(tmp_path):
    result = jw.score(rows(2, success=True), by="part", out=tmp_path)
    found = result.metrics["verdict"]
    assert list(result.metrics)[:2] == ["verdict", "verdict.corrected"]
    assert (found.low, found.high) == pytest.approx(proportion_confint(160, 200, method="wilson"))
    assert result.to_dict()["slices"]["part"]["p1"]["metrics"]["verdict"]["value"] == pytest.approx(0.8)
    assert str(result).index("by people's labels: 80.0%") < str(result).index("success")
    assert "labels: 80.0%" in (tmp_path / "report.html").read_text()
    assert result.verdicts().empty


@pytest.mark.parametrize(("sampling", "value"), [(None, None), ("by-label", None), ("random", 0.8)])
def test_some_labels_give_a_rate_only_as_a_random_sample(sampling, value):
    result = jw.score(rows(2, labelled=60), sampling=sampling)
    assert result.metrics["verdict"].value == pytest.approx(value)
    assert status(result, metric="verdict", min=0.5) == ("pass" if value else "inconclusive")
    assert value or "60 labelled runs, of which 48 pass" in str(result)


def test_it_can_be_gated_and_compared():
    good, bad, flawless = (jw.score(rows(each)) for each in (2, 5, 0))
    assert [status(each, metric="verdict", min=0.7) for each in (good, bad)] == ["pass", "fail"]
    assert status(bad, good, metric="verdict", max_drop=0.03) == "fail"
    found = [status(each, metric="verdict", never=True) for each in (flawless, good, rows(0, labelled=60))]
    assert found == ["pass", "fail", "inconclusive"]
    assert jw.compare(good, bad).to_dict()["verdict"] == "worse"


def test_a_pass_rate_of_checks_cannot_pass_what_people_fail():
    found = [status(rows(each, success=True), metric="pass_rate", min=0.9) for each in (0, 5)]
    assert found == ["pass", "fail"]
    chosen = jw.score(rows(5, success=True), pass_if="success")
    assert status(chosen, metric="pass_rate", min=0.9) == "pass"


def test_a_models_labels_are_named_and_gate_nothing():
    labels = [{"id": f"r{at}", "label": "pass", "source": "model"} for at in range(200)]
    result = jw.score(rows(0, labelled=0), labels=labels)
    assert "by the model-made labels: 100.0%" in str(result)
    assert {status(result, metric="verdict", **each) for each in ({"min": 0.5}, {"never": True})} == {
        "inconclusive"
    }


def test_a_folder_remembers_the_scale_and_takes_a_judge_later(tmp_path):
    graded = [{"id": at, "output": "answer", "human": 1 + at % 5} for at in range(100)]
    jw.score(graded, scale="1..5", pass_at=4, out=tmp_path)
    assert jw.score(tmp_path).metrics["verdict"].value == pytest.approx(0.4)
    assert jw.gate({"gates": [{"metric": "verdict", "min": 0.6}]}, tmp_path).status == "fail"
    judged = jw.score(tmp_path, verdicts=[{"id": at, "verdict": 5} for at in range(100)], pass_at=4)
    assert [judged.metrics[each].value for each in ("verdict", "verdict.corrected")] == pytest.approx(
        [1, 0.4]
    )


def test_labels_on_no_known_scale_do_not_stop_the_checks():
    runs = [{"id": at, "output": "answer", "human": f"note {at}"} for at in range(10)]
    assert jw.score([each | {"success": True} for each in runs]).metrics["success"].value == 1
    with pytest.raises(jw.InputError, match="Give `scale`"):
        jw.score(runs)


def pairs(labelled=8):
    """x wins six of eight, from either slot."""
    return [
        {"id": at, "input": f"Question {at}", "output_a": "At 8.", "output_b": "No idea."}
        | dict(zip(("system_a", "system_b"), "xy" if at else "yx", strict=True))
        | ({"human": "b" if at < 3 else "a"} if at < labelled else {})
        for at in range(8)
    ]


def test_pairs_that_only_people_labelled_have_match_ups_and_ratings(tmp_path):
    compared = jw.compare(pairs(), out=tmp_path)
    (found,) = compared.to_dict()["pairs"]
    (match,) = found["matches"]
    assert (match["system"], match["corrected"]["value"], match["winner"]) == ("x", 0.75, None)
    assert [each["system"] for each in found["ranking"]] == ["x", "y"]
    assert "x wins 75.0%" in str(compared)
    assert "judge" not in str(compared)
    assert "by the judge" not in (tmp_path / "report.html").read_text()
    scored = jw.score(pairs())
    assert scored.metrics["verdict"].value == 5 / 8
    assert scored.metrics["verdict.bradley_terry=x"].value == found["ranking"][0]["rating"]["value"]
    assert "Bradley-Terry" in str(scored)


@pytest.mark.parametrize(("sampling", "rate"), [(None, None), ("random", 4 / 6)])
def test_some_labelled_pairs_give_a_win_rate_only_as_a_random_sample(sampling, rate):
    (found,) = jw.compare(jw.score(pairs(labelled=6), sampling=sampling)).to_dict()["pairs"]
    (match,) = found["matches"]
    assert [match[kind]["value"] for kind in ("corrected", "win_rate")] == pytest.approx([rate, rate])
    assert bool(found["ranking"]) == bool(rate)


def test_a_mapped_label_comes_before_a_success_that_only_says_the_call_worked():
    logged = [
        {"query": f"Question {at}", "response": "At 8.", "success": True, "label": ("PASS", "FAIL")[at % 2]}
        for at in range(8)
    ]
    result = jw.score(logged, map={"human": "label"})
    assert (result.metrics["verdict"].value, result.metrics["success"].value) == (0.5, 1)
    assert str(result).index("by people's labels: 50.0%") < str(result).index("success")
