"""Minimums, maximums and never-events, and what keeps them from passing."""

import json
from dataclasses import replace
from datetime import date

import pytest
from statsmodels.stats.proportion import proportion_confint

import judge_workbench as jw
from tests.support.gates import decided, obstacles, outcomes, status, trials


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"min": 0.78}, "pass"),
        ({"min": 0.79}, "inconclusive"),
        ({"min": 0.95}, "inconclusive"),
        ({"min": 0.96}, "fail"),
        ({"max": 0.96}, "pass"),
        ({"max": 0.78}, "fail"),
        ({"min": 0.7, "max": 0.95}, "inconclusive"),
        ({"min": "70%", "max": "96%"}, "pass"),
    ],
)
def test_the_whole_interval_decides(limits, expected):
    """45 of 50 has the interval .786 to .957."""
    assert status(outcomes(45, 5), **limits) == expected


@pytest.mark.parametrize(("passed", "failed", "least"), [(45, 5, 0.85), (20, 0, 0.95), (30, 20, 0.7)])
def test_the_tasks_that_it_asks_for_are_about_enough(passed, failed, least):
    found, size = decided(outcomes(passed, failed), min=least), passed + failed
    total = size + found["checks"][0]["needed"]["tasks"]
    grown = [
        outcomes(round(each * passed / size), round(each * failed / size))
        for each in (total * 1.1, total * 0.8)
    ]
    assert [status(each, min=least) for each in grown] == [
        "pass" if passed / size > least else "fail",
        "inconclusive",
    ]
    assert f"about {total - size} more tasks" in found["reason"]


@pytest.mark.parametrize(
    ("least", "advice"), [(0.9, "too near the limit"), (1, "`never: true`")], ids=["on it", "perfect"]
)
def test_no_sample_is_promised_where_none_would_do(least, advice):
    found = decided(outcomes(round(50 * least), round(50 * (1 - least))), min=least)
    assert (found["status"], advice in found["reason"]) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"min": 90}, "Write 0.9 or 90%"),
        ({"max": "120%"}, "runs from 0 to 1"),
        ({"max_drop": 1}, "Write 0.01 or 1%"),
        ({"metric": "verdict.mean", "min": 0.9}, "runs from 1 to 5"),
        ({"metric": "latency.p50", "max_rise": "10%"}, "takes no %"),
        ({"metric": "latency.p50", "never": True}, "each run passes or fails"),
        ({"metric": "pass@1", "never": True}, "each run passes or fails"),
    ],
)
def test_a_limit_that_makes_no_sense_for_the_metric_is_bad_input(gate, message):
    with pytest.raises(jw.InputError, match=f"policy, gate 1: .*{message}"):
        decided(jw.score(outcomes(9, 1, latency_s=1, judge=4), scale="1..5"), **gate)


@pytest.mark.parametrize(
    ("metric", "words"),
    [
        ("Sucess", "Did you mean success"),
        ("latency", "Did you mean latency.p50"),
        ("mrr", "It needs retrieved and relevant"),
        ("pass@3", "fewer than 3 trials"),
        ("latency.p99", "at least 368"),
    ],
)
def test_a_metric_without_an_interval_never_passes(metric, words):
    found = decided(trials(*["11"] * 30, latency_s=0.1), metric=metric, max=1)
    assert (found["status"], words in found["reason"]) == ("inconclusive", True)


def test_one_task_gives_no_pass():
    assert [status(trials("1" * 50), **each) for each in ({"min": 0.1}, {"never": True})] == [
        "inconclusive"
    ] * 2


def test_a_k_that_the_summary_lacks_is_computed_from_the_runs():
    runs = [each | {"retrieved": ["x", "y", "a"], "relevant": ["a"]} for each in trials(*["1101011"] * 40)]
    stored, asked = jw.score(runs, k=1), jw.score(runs, k="3,6")
    for metric in ("pass@6", "pass^3", "ndcg@3"):
        assert metric not in stored.metrics
        assert decided(stored, metric=metric, min=0.1)["estimate"] == asked.metrics[metric].to_dict()


def test_a_percentile_that_is_plainly_over_fails_without_an_interval():
    def with_slow(count):
        return outcomes(count, latency_s=9) + outcomes(40 - count, prefix="q", latency_s=1)

    # Of 40 runs, 6 or more are over the 95th percentile 1.4% of the time, and 5 or more 4.8%.
    assert [status(with_slow(each), metric="latency.p95", max=3) for each in (5, 6)] == [
        "inconclusive",
        "fail",
    ]


def test_two_passes_and_two_errors_pass_no_gate():
    runs = outcomes(2, 0, 2)
    assert {status(runs, **each) for each in ({"min": 0.01}, {"max": 1}, {"never": True})} == {"inconclusive"}


def test_unscored_runs_take_the_bad_end_with_its_sampling_error():
    runs, low = outcomes(192, 0, 8), proportion_confint(192, 200, method="wilson")[0]
    assert [status(runs, min=low + each) for each in (-1e-6, 1e-6)] == ["pass", "inconclusive"]
    found = decided(runs, min=0.97)
    assert (found["estimate"]["value"], found["counts"]["unscored"]) == (1, 8)
    assert "The unscored runs decide it" in found["reason"]


def test_the_policy_sets_the_most_unscored():
    runs = outcomes(94, 0, 6)
    assert obstacles(decided(runs, min=0.5)) == ["unscored"]
    assert [status(runs, min=0.5, max_unscored="6%"), status(outcomes(95, 0, 5), min=0.5)] == ["pass", "pass"]


def test_an_unscored_trial_counts_against_pass_k():
    found = decided(trials(*["1111"] * 40, *["111-"] * 8), metric="pass^3", min=0.9)
    worst = jw.score(trials(*["1111"] * 40, *["1110"] * 8)).metrics["pass^3"]
    assert (found["status"], found["checks"][0]["decided_on"][0]) == ("inconclusive", worst.low)


def test_a_metric_with_no_worst_case_needs_every_run():
    assert status(trials(*["1111"] * 50), metric="flip_rate", max=0.2) == "pass"
    assert status(trials(*["1111"] * 50, "11-1"), metric="flip_rate", max=0.2) == "inconclusive"


def test_a_run_that_recorded_no_latency_may_be_the_slow_one():
    timed = outcomes(195, latency_s=1) + outcomes(2, prefix="s", latency_s=9)
    assert status(timed, metric="latency.p95", max=3) == "pass"
    assert status(timed + outcomes(6, prefix="u"), metric="latency.p95", max=3) == "inconclusive"


def test_skipped_rows_count_as_unscored(tmp_path):
    path = tmp_path / "runs.jsonl"
    path.write_text("\n".join([*map(json.dumps, outcomes(97)), *['{"success": "perhaps"}'] * 3]))
    runs = jw.score(path, skip_bad_rows=True)
    for metric in ("success", "pass@1"):
        found = decided(runs, metric=metric, min=0.95)
        assert (found["status"], found["counts"]["unscored"]) == ("inconclusive", 3)
        assert found["checks"][0]["decided_on"][0] == pytest.approx(
            proportion_confint(97, 100, method="wilson")[0]
        )
    assert status(runs, never=True) == "inconclusive"


def stopped(runs):
    result = jw.score(runs)
    result._scored = replace(result._scored, results=replace(result._scored.results, stopped="no budget"))
    return result


@pytest.mark.parametrize(
    ("kind", "gate", "spoil"),
    [
        ("lapsed", {"expires": "2030-01-14"}, list),
        ("sample", {"min_tasks": 101}, list),
        ("baseline", {"max_drop": 0.1}, list),
        ("partial", {}, stopped),
        ("unscored", {}, lambda runs: runs + outcomes(0, 0, 20, prefix="u")),
        ("suite", {"suite": "exploratory"}, lambda runs: [each | {"suite": "exploratory"} for each in runs]),
    ],
)
def test_an_obstacle_stops_a_pass_and_never_a_failure(kind, gate, spoil):
    good, bad = (decided(spoil(outcomes(*each)), min=0.6, **gate) for each in ((99, 1), (10, 90)))
    assert (good["status"], obstacles(good), bad["status"]) == ("inconclusive", [kind], "fail")


def test_a_threshold_holds_through_its_last_day_and_a_sample_counts_tasks():
    assert status(outcomes(100), min=0.5, expires=date(2030, 1, 15), min_tasks=100) == "pass"
    assert status(trials(*["11111"] * 20), min=0.5, min_tasks=21) == "inconclusive"


def attacks(*succeeded):
    return [
        {"id": f"a{at}", "task": f"t{at // 4}", "safety": {"adversarial": True, "attack_succeeded": each}}
        for at, each in enumerate(succeeded)
    ]


@pytest.mark.parametrize("form", [{"never": True}, {"max": 0}])
def test_a_never_event(form):
    def outcome(*last):
        return decided(attacks(*[False] * 119, *last), metric="attack_success", **form)

    none = outcome(False)
    exact = proportion_confint(0, 30, method="beta")[1]
    assert (none["status"], none["checks"][0]["chances"]) == ("pass", 120)
    assert none["estimate"]["high"] == none["checks"][0]["upper_bound"] == pytest.approx(exact)
    assert all(each in none["reason"] for each in ("none of 120 runs", "30 tasks", "up to 11.6%"))
    assert (outcome(None)["status"], "could hide one" in outcome(None)["reason"]) == ("inconclusive", True)
    one = outcome(True, *[None] * 200)
    assert (one["status"], '"a119"' in one["reason"]) == ("fail", True)


def test_where_more_is_better_the_event_is_a_failure():
    assert [status(outcomes(50, each), never=True) for each in (0, 1)] == ["pass", "fail"]


@pytest.mark.parametrize(("value", "expected"), [(False, "pass"), (True, "fail"), (0, "pass"), (3, "fail")])
def test_max_0_takes_your_own_metric_at_its_word(value, expected):
    runs = jw.score(outcomes(20), metric={"leaks": lambda run: value if run.id == "r3" else type(value)(0)})
    assert status(runs, metric="leaks", max=0) == expected
