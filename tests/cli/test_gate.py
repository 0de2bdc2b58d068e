"""`judge gate`, `jw.gate` and `jw.assert_gate`."""

import json
from pathlib import Path

import pytest

import judge_workbench as jw
from tests.support.gates import outcomes


def on_success(*least, **more):
    return {"gates": [{"metric": "success", "min": each, **more} for each in least]}


@pytest.fixture
def gate(judge):
    jw.score(outcomes(45, 5), out="eval")

    def run(policy, *more):
        Path("policy.yaml").write_text(json.dumps(policy))
        return judge("gate", "policy.yaml", "eval", *more)

    return run


@pytest.mark.parametrize(
    ("policy", "code", "lead"),
    [
        (on_success(0.5), 0, "PASS  The hard gate passed."),
        (on_success(0.5, 0.9), 3, "INCONCLUSIVE  1 of 2 hard gates lacks the evidence to pass: success."),
        (on_success(0.9, 0.99), 1, "FAIL  1 of 2 hard gates failed: success. 1 more can't be decided."),
        (on_success(0.99, hard=False), 0, "PASS  The policy has no hard gate, so nothing could block."),
    ],
)
def test_it_leads_with_the_decision_and_exits_by_it(gate, policy, code, lead):
    shown, as_json = gate(policy), gate(policy, "--json")
    assert (shown.exit_code, as_json.exit_code, shown.stdout.startswith(lead)) == (code, code, True)
    assert "taken for everyday traffic" in shown.stdout
    assert json.loads(as_json.stdout)["status"] == lead.split()[0].lower()


def test_a_missed_target_is_reported_and_leaves_the_exit_code_alone(gate):
    shown = gate({"gates": on_success(0.5)["gates"] + on_success(0.99, 0.9, hard=False)["gates"]})
    assert (shown.exit_code, "Quality targets: 1 missed, 1 unsettled." in shown.stdout) == (0, True)


@pytest.mark.parametrize(
    ("policy", "more", "words"),
    [
        (on_success(90), [], "policy.yaml, line 1: `min: 90` makes no sense"),
        (on_success(0.5), ["--baseline", "absent"], "absent: this is not a results folder"),
        (on_success(0.5), ["--out", "policy.yaml"], "a file is in the way"),
    ],
)
def test_bad_input_exits_with_2(gate, policy, more, words):
    shown = gate(policy, *more)
    assert (shown.exit_code, shown.stdout, words in shown.stderr) == (2, "", True)


def test_out_may_be_the_results_folder(gate):
    before = {path: path.read_bytes() for path in Path("eval").iterdir()}
    for _ in range(2):
        shown = gate(on_success(0.99, max_drop=0.1), "--baseline", "eval", "--out", "eval", "--json")
    assert (shown.exit_code, json.loads(Path("eval/gate.json").read_text())) == (1, json.loads(shown.stdout))
    assert Path("eval/gate.md").read_text().startswith("## Gate: FAIL")
    assert Path("eval/evaluation.json").is_file()
    assert "<failure" in Path("eval/junit.xml").read_text()
    assert {path: path.read_bytes() for path in before} == before


def test_the_policy_is_never_overwritten(gate, judge):
    Path("gate.json").write_text(written := json.dumps(on_success(0.5)))
    shown = judge("gate", "gate.json", "eval", "--out", ".")
    assert (shown.exit_code, Path("gate.json").read_text()) == (2, written)


def test_a_folder_and_a_result_in_memory_give_one_outcome(gate):
    stored, held = (jw.gate(on_success(0.5, 0.99), each) for each in ("eval", jw.score(outcomes(45, 5))))
    assert (stored.to_dict(), stored.status, bool(stored)) == (held.to_dict(), "fail", False)
    assert stored.to_frame()[["status", "value", "n"]].to_numpy().tolist() == [
        ["pass", 0.9, 50],
        ["fail", 0.9, 50],
    ]
    with pytest.raises(jw.InputError, match="Score the runs first"):
        jw.gate(on_success(0.5), outcomes(5))


def test_the_assertion_shows_the_result_and_hides_its_frame(gate):
    assert jw.assert_gate(on_success(0.5), "eval").status == "pass"
    for least, lead in ((0.9, "INCONCLUSIVE"), (0.99, "FAIL")):
        with pytest.raises(AssertionError, match=rf"(?s)^{lead}.*It is 90.0% \(78.6% to 95.7%\)") as caught:
            jw.assert_gate(on_success(least), "eval")
        assert caught.traceback[-1].ishidden(caught)


def test_recorded_agent_runs(mirror, judge):
    gates = [
        {"metric": "pass@1", "min": 0.3},
        {"metric": "pass^4", "min": 0.3},
        {"metric": "pass^4", "min": 0.4},
    ]
    found = jw.gate({"gates": gates}, jw.score("tau-bench")).to_dict()["gates"]
    assert [each["status"] for each in found] == ["pass", "inconclusive", "fail"]
