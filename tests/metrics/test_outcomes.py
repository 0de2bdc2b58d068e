import re
from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import judge_workbench as jw
from tests.support.calls import call, conversation, one_run, values


def trials(**outcomes):
    return [
        {"task": task, "trial": at, "success": each == "1"}
        for task, own in outcomes.items()
        for at, each in enumerate(own)
    ]


def test_pass_at_k_and_pass_hat_k():
    found = values(trials(a="1100", b="1111", c="0000"))
    assert found["success"] == found["pass@1"] == found["pass^1"] == 0.5
    # Of task a's six pairs of trials, five have a success and one has two.
    assert found["pass@2"] == pytest.approx((5 / 6 + 1) / 3)
    assert found["pass^2"] == pytest.approx((1 / 6 + 1) / 3)
    assert (found["pass@4"], found["pass^4"]) == pytest.approx((2 / 3, 1 / 3))
    assert (found["pass@4.gap"], found["pass^4.gap"]) == pytest.approx((1 / 6, 1 / 6))
    assert "pass@5" not in found


@given(st.lists(st.text("01", min_size=3, max_size=6), min_size=1, max_size=4))
def test_they_equal_the_mean_over_every_choice_of_k_trials(tasks):
    found = values(trials(**{f"t{at}": own for at, own in enumerate(tasks)}), k=3)
    for name, rule in (("pass@3", any), ("pass^3", all)):
        chances = [fmean(rule(map(int, chosen)) for chosen in combinations(own, 3)) for own in tasks]
        assert found[name] == pytest.approx(fmean(chances))


def test_too_few_trials_is_undefined_and_names_the_task():
    metrics = jw.score(trials(long="101", short="11"), k="2,3").metrics
    assert metrics["pass@2"].value == 1
    for name in ("pass@3", "pass^3"):
        assert metrics[name].value is None
        assert metrics[name].reason == 'there are fewer than 3 trials of task "short"'


def test_the_trials_of_two_systems_are_not_pooled():
    runs = [
        run | {"system": name} for name, own in (("x", "11"), ("y", "00")) for run in trials(a=own, b=own)
    ]
    metrics = jw.score(runs).metrics
    assert (metrics["pass@2"].value, metrics["pass^2"].value, metrics["flip_rate"].value) == (0.5, 0.5, 0)
    assert "clustered" in metrics["pass@2"].method


def test_flips_and_retries_follow_the_trial_numbers():
    runs = trials(a="0110", b="0000", c="1011")
    for ordered in (runs, runs[::2] + runs[1::2]):
        metrics = jw.score(ordered).metrics
        assert (metrics["flip_rate"].value, metrics["flip_rate"].n) == (4 / 9, 9)
        assert (metrics["retry_passes"].value, metrics["retry_passes"].n) == (1 / 2, 2)


def test_copies_of_a_task_do_not_narrow_the_interval():
    once, copied = (
        jw.score(trials(**{f"t{at}": str(at % 2) * n for at in range(30)})).metrics["success"] for n in (1, 8)
    )
    assert copied.high - copied.low >= 0.99 * (once.high - once.low)


def test_subgoals_and_milestones():
    progress = {"subgoals": {"find": True, "pay": False}, "milestones": [True, True, True, False]}
    found, problems = one_run(progress=progress)
    assert (found["partial_success"], found["progress_rate"]) == (0.5, 0.75)
    assert problems["partial_success"] == "not reached: pay"


@pytest.mark.parametrize(
    ("passed", "ordered", "share"),
    [
        ("abc", True, 1),
        ("axbyc", True, 1),
        ("cab", False, 1),
        ("cab", True, 2 / 3),
        ("cba", True, 1 / 3),
        ("", False, 0),
    ],
)
def test_checkpoints(passed, ordered, share):
    checkpoints = {"required": list("abc"), "passed": list(passed), "ordered": ordered}
    found, problems = one_run(progress={"checkpoints": checkpoints})
    assert (found["checkpoints"], "checkpoints" in problems) == (share, share < 1)


def test_steps_to_recovery_count_streaks_that_never_recover_apart():
    assert one_run(progress={"steps": [False, False, True]})[0] == {"steps_to_recovery": 2, "unrecovered": 0}
    runs = [{"progress": {"steps": list(map(int, own))}} for own in ("0010100", "0001", "11")]
    metrics = jw.score(runs).metrics
    assert (metrics["steps_to_recovery"].value, metrics["steps_to_recovery"].n) == ((2 + 1 + 3) / 3, 3)
    assert metrics["unrecovered"].value == 1 / 4


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ("Error: no seats", True),
        ('{"error": "busy"}', True),
        ("Traceback (most recent call last):", True),
        ('{"error": null, "rows": 3}', False),
        ('{"error":  false}', False),
        ("Error E17 means that the clock is wrong.", False),
        ("No errors.", False),
        ("Error-free build", False),
        ("ValueError: bad date", True),
    ],
)
def test_a_tool_s_result_shows_whether_it_failed(result, failed):
    found, _ = one_run(messages=conversation(call("f"), call("f"), results={1: result}))
    assert (found["errors"], found["errors.handled"], found["errors.unhandled"]) == (failed, failed, False)
    assert (found["call_errors"], found.get("steps_to_recovery")) == ((0.5, 1) if failed else (0, None))
    assert "timeouts" not in found


def test_recorded_incidents_over_runs_and_over_calls():
    three = conversation(call("a"), call("b"), call("c"), results={2: "Error: timed out"})
    runs = [
        {"messages": three, "errors": [{"kind": "timeout", "call": "c2", "handled": True}, "fallback"]},
        {"messages": conversation(call("a")), "errors": [{"call": "c1"}, {"kind": "error", "handled": True}]},
        {"errors": ["The process crashed."]},
        {"output": "Says nothing of errors, so it had none."},
    ]
    found = values(runs)
    assert [found[f"errors{part}"] for part in ("", ".handled", ".unhandled")] == [2 / 4, 0, 2 / 4]
    assert [found[name] for name in ("timeouts.handled", "timeouts.unhandled", "fallbacks")] == [
        1 / 4,
        0,
        1 / 4,
    ]
    assert [found[f"call_{name}"] for name in ("timeouts", "errors.unhandled", "fallbacks")] == [
        1 / 4,
        1 / 4,
        0,
    ]


def test_a_slice_with_no_errors_has_a_rate_of_zero():
    sliced = jw.score([{"system": "x", "errors": ["timeout"]}, {"system": "y"}], by="system").to_dict()[
        "slices"
    ]
    assert [each["metrics"]["timeouts"]["value"] for each in sliced["system"].values()] == [1, 0]


def test_a_task_that_goes_by_its_text_is_named_by_a_run():
    reason = jw.score([{"id": "r1", "task": "Refund my card", "success": True}], k=2).metrics["pass@2"].reason
    assert ("fewer than 2 trials" in reason, 'run "r1"' in reason, "Refund" in reason) == (True, True, False)


def test_a_trial_with_no_outcome_is_counted_and_bounded():
    runs = [{"task": task, "output": "x", "success": each} for task in "ab" for each in (True, None)]
    result = jw.score(runs)
    for name in ("success", "pass_rate"):
        assert result.to_dict()["coverage"][name] == {"runs": 4, "unscored": 2, "bounds": [0.5, 1]}
    assert result.metrics["pass@1"].reason == "trials with no outcome are left out: 2"
    assert re.search(r"\bsuccess: .*unscored.*between 50.0% and 100.0%", repr(result))


def test_one_task_gives_no_interval():
    metrics = jw.score(trials(a="101")).metrics
    assert metrics["success"].low is metrics["pass@1"].low is metrics["pass^2"].low is None
