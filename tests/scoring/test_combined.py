import json

import pytest

import judge_workbench as jw
from tests.support.calls import call, conversation, tool
from tests.support.runs import rag_runs
from tests.support.server import Say, verdict


def said(rubric, *verdicts):
    return [
        {"id": f"r{at}", "judge": "j", "rubric": rubric, "verdict": each} for at, each in enumerate(verdicts)
    ]


def with_each(runs, name, *own):
    return [run | {name: each} for run, each in zip(runs, own, strict=True)]


def test_a_run_passes_when_every_check_and_verdict_does():
    runs = with_each(rag_runs(4, checks={"fragments": ["answer"]}), "success", True, True, False, True)
    result = jw.score(runs, verdicts=said("faithfulness", "pass", "fail", "pass", "pass"))
    assert result.metrics["pass_rate"].value == 2 / 4
    assert result.to_dict()["combined"]["pass_rate"]["failed"] == {
        "success": 1,
        "fragments": 0,
        "faithfulness": 1,
    }
    assert [each.get("pass_rate") for each in result.runs().problems] == [
        None,
        "fails: faithfulness",
        "fails: success",
        None,
    ]
    assert "sound: faithfulness (not calibrated)" in repr(result)


def test_pass_pass_error_error_is_two_of_four_with_bounds():
    summary = jw.score(rag_runs(4, success=True), verdicts=said("quality", "pass", "pass", "", "")).to_dict()
    assert (summary["metrics"]["quality"]["value"], summary["metrics"]["quality"]["n"]) == (1, 2)
    assert summary["rubrics"]["quality"]["bounds"] == summary["coverage"]["pass_rate"]["bounds"] == [0.5, 1]
    assert summary["metrics"]["pass_rate"]["value"] is None


def test_a_known_failure_counts_even_where_another_criterion_is_unscored():
    runs = with_each(rag_runs(4), "success", True, True, True, False)
    summary = jw.score(runs, verdicts=said("quality", "pass", "pass", "", "")).to_dict()
    assert (summary["metrics"]["pass_rate"]["value"], summary["coverage"]["pass_rate"]["bounds"]) == (
        None,
        [0.5, 0.75],
    )


def test_with_only_abstentions_the_hallucination_rate_is_undefined():
    result = jw.score(rag_runs(1, abstained=True), verdicts=said("faithfulness", "pass"))
    assert result.metrics["hallucination_rate"] == jw.Estimate(None, reason="it applies to no run")


def test_pass_if_chooses_the_criteria(server):
    runs = with_each(rag_runs(2, success=False), "errors", ["timeout"], [])
    assert jw.score(runs).metrics["pass_rate"].value == 0
    assert jw.score(runs, pass_if="timeouts").metrics["pass_rate"].value == 0.5
    assert "pass_rate: 50.0%" in repr(jw.score(runs, pass_if="timeouts"))
    with pytest.raises(jw.InputError, match=r'`pass_if` "sucess".*Choose from: faithfulness, success'):
        jw.score(runs, pass_if="sucess", rubric="faithfulness", **server.options())
    assert not server.calls


def test_an_abstention_is_never_a_hallucination():
    runs = with_each(rag_runs(5), "abstained", True, False, False, False, False)
    summary = jw.score(runs, verdicts=said("faithfulness", "fail", "fail", "pass", "pass", "")).to_dict()
    assert summary["coverage"]["hallucination_rate"]["runs"] == 4
    about = summary["combined"]["hallucination_rate"]
    assert (about["abstained"], about["unmarked"], summary["coverage"]["hallucination_rate"]["bounds"]) == (
        1,
        0,
        [1 / 4, 2 / 4],
    )


def test_under_half_of_the_claims_with_abstentions_from_their_rubric(server):
    claims = {"answer 0": "ppf", "answer 1": "pf", "answer 2": "pff", "answer 3": "", "answer 4": "f"}

    def respond(request):
        answer = request.part("answer")
        if "overreached" in request.system:
            return verdict("withheld" if answer == "answer 4" else "answered")
        own = [
            {"claim": "c", "reason": "r", "verdict": {"p": "pass", "f": "fail"}[each]}
            for each in claims[answer]
        ]
        return Say(json.dumps({"claims": own}))

    server.respond = respond
    result = jw.score(rag_runs(5), rubric=["faithfulness-claims", "abstention"], **server.options())
    assert list(result.runs().hallucination_rate[:3]) == [False, False, True]
    assert (result.metrics["hallucination_rate"].value, result.metrics["hallucination_rate"].n) == (1 / 3, 3)


def test_the_three_layers_are_shown_together():
    good, bad = conversation(call("f", n=1)), conversation(call("f", n="one"))
    runs = with_each(rag_runs(4, tools=[tool("f", n={"type": "integer"})]), "messages", good, good, bad, good)
    runs = with_each(runs, "success", True, True, True, False)
    assert "a sound trajectory  not measured" in repr(jw.score(runs))
    result = jw.score(runs, verdicts=said("trajectory", 4, 2, 4, 1), rubric="trajectory")
    layers = [
        result.metrics[f"layers.{each}"].value for each in ("calls", "trajectory", "task", "all", "flawed")
    ]
    assert layers == [3 / 4, 2 / 4, 3 / 4, 1 / 4, 2 / 3]
    assert "the trajectory rubric; not calibrated" in repr(result)


def test_a_rubric_keeps_a_name_that_a_built_in_metric_has(caplog):
    result = jw.score(rag_runs(2, reference="other"), verdicts=said("exact_match", "pass", "pass"))
    assert result.metrics["exact_match"].value == 1
    assert "has the name of a built-in metric" in caplog.text


def test_the_summary_rates_the_systems_of_pairs():
    runs = [{"id": at, "system_a": "new-1.5", "system_b": "old", "judge": "aab"[at % 3]} for at in range(30)]
    rows = [line.split() for line in repr(jw.score(runs)).splitlines()]
    start = rows.index(["system", "Bradley-Terry", "Elo", "pairs"])
    (first, best, *_), (second, worst, *_) = rows[start + 1 : start + 3]
    # Winning two games in three is 400 * log10(2) points.
    assert (first, second, int(best) - int(worst)) == ("new-1.5", "old", pytest.approx(120, abs=8))
