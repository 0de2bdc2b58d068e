"""Trusted, untrusted or inconclusive, through the public interface."""

import json
import re

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

import judge_workbench as jw
from benchmarks import verdict_validity as study
from tests.support.runs import write_jsonl
from tests.support.server import verdict


def rows(passes=(160, 0), failures=(40, 0), unscored_failures=0, **columns):
    """(right, wrong) counts on each class."""
    pairs = [(1, 1)] * passes[0] + [(1, 0)] * passes[1] + [(0, 0)] * failures[0] + [(0, 1)] * failures[1]
    pairs += [(0, "")] * unscored_failures
    return [{"id": at, "human": human, "judge": judge, **columns} for at, (human, judge) in enumerate(pairs)]


def decided(data, **options):
    return jw.calibrate(data, **options).to_dict()["judges"][0]


@pytest.mark.parametrize(
    ("data", "word", "code"),
    [
        (rows((144, 16), (36, 4)), "TRUSTED", 0),
        (rows(failures=(10, 30)), "UNTRUSTED", 1),
        (rows((27, 3), (9, 1)), "INCONCLUSIVE", 3),
    ],
)
def test_check_turns_the_verdict_into_the_exit_code(judge, tmp_path, data, word, code):
    done = judge("calibrate", write_jsonl(tmp_path / "rows.jsonl", data), "--check")
    assert (done.exit_code, f"\n{word}  judge; untested: " in done.stdout) == (code, True)


def test_a_dry_run_never_passes_a_check(judge, tmp_path):
    assert (
        judge("calibrate", write_jsonl(tmp_path / "rows.jsonl", rows()), "--check", "--dry-run").exit_code
        == 3
    )


def test_high_accuracy_does_not_hide_missed_failures():
    found = decided(rows((1900, 0), (30, 70)))
    assert (found["agreement"]["accuracy"]["low"] > 0.95, found["verdict"]) == (True, "untrusted")
    [reason] = found["reasons"]
    assert ("30.0% (21.9% to 39.6%) of the failures" in reason, reason.endswith("70%.")) == (True, True)


def test_too_many_unscored_is_untrusted_and_a_few_cannot_hide_a_class():
    assert "unscored (5.2%)" in decided(rows(unscored_failures=11))["reasons"][0]
    found = decided(rows((1900, 0), (30, 0), unscored_failures=70))
    assert (found["verdict"], "with the unscored ones as misses" in found["reasons"][0]) == (
        "inconclusive",
        True,
    )


@pytest.mark.parametrize("source", ["model", "constructed"])
def test_labels_that_are_not_human_cannot_make_a_judge_trusted(source):
    assert decided(rows())["verdict"] == "trusted"
    found = decided(rows(source=source))
    assert (found["verdict"], "only people's labels" in found["reasons"][0]) == ("inconclusive", True)
    mostly = [row | {"source": "human"} if row["id"] % 20 == 0 else row for row in rows(source=source)]
    assert (decided(mostly)["verdict"], decided(mostly)["counts"]["items"]) == ("inconclusive", 10)


def test_the_labels_asked_for_would_settle_it():
    found = decided(rows((36, 4), (9, 1)))
    times = 1 + found["labels_needed"] // 50
    assert f"About {found['labels_needed']} more" in found["next_step"]
    failures, rng = 10 * (times - 1), np.random.default_rng(0)
    caught = 9 + rng.binomial(failures, rng.beta(9.5, 1.5, 2000))
    low, high = proportion_confint(caught, 10 + failures, method="wilson")
    assert np.mean((low >= 0.7) | (high < 0.7)) == pytest.approx(0.8, abs=0.05)
    assert decided(rows((36 * times, 4 * times), (9 * times, times)))["verdict"] == "trusted"


def test_labels_of_passages_are_not_called_runs():
    passages = [row | {"id": row["id"] // 5, "unit": row["id"] % 5 + 1} for row in rows((27, 3), (25, 5))]
    labels, verdicts = (
        [{"id": row["id"], "unit": row["unit"], key: row[column]} for row in passages]
        for key, column in (("label", "human"), ("verdict", "judge"))
    )
    found = decided(
        [{"id": at, "contexts": list("abcde")} for at in range(12)], labels=labels, verdicts=verdicts
    )
    assert "of the units that the labels pass" in found["reasons"][0]
    assert f"About {found['labels_needed']:,} more labelled units" in found["next_step"]


def test_one_failure_short_of_trust_asks_for_few_labels():
    assert decided(rows((45, 0), (10, 0)))["verdict"] == "trusted"
    assert decided(rows((45, 0), (9, 0)))["labels_needed"] <= 20


def test_unscored_failures_count_against_the_interval():
    assert decided(rows((360, 0), (30, 2)))["verdict"] == "trusted"
    assert decided(rows((360, 0), (30, 2), unscored_failures=10))["verdict"] == "inconclusive"


def test_requirements_can_be_changed_and_the_change_is_shown():
    data = rows((144, 16), (36, 4))
    assert decided(data, require={"fail_recall": 0.99})["verdict"] == "untrusted"
    assert decided(data, require="kappa=0.95")["verdict"] == "untrusted"
    assert decided(data, require="self-preference")["verdict"] == "inconclusive"
    lowered = jw.calibrate(rows(failures=(20, 20)), require="fail_recall=0.3")
    assert (lowered.verdict, "--require: fail_recall=0.3" in str(lowered)) == ("trusted", True)


def noisy(size, pass_rate, rater_error, pass_recall, fail_recall):
    drawn = study.draw(
        study.Scenario(pass_recall, fail_recall, 3, rater_error), size, pass_rate, np.random.default_rng(0)
    )
    return [dict(zip(("judge", "human_1", "human_2", "human_3"), row, strict=True)) for row in drawn.tolist()]


def test_a_judge_as_good_as_a_noisy_rater_is_trusted_unless_the_bar_was_raised():
    data = noisy(6000, 0.5, 0.25, 0.75, 0.75)
    found = decided(data)
    assert found["agreement"]["pass_fail"]["fail_recall"]["high"] < 0.7
    assert found["verdict"] == "trusted"
    assert decided(data, require="fail_recall=0.75")["verdict"] == "untrusted"


def test_raters_who_agree_by_chance_are_no_ceiling_and_no_truth():
    data = [
        {"human_1": at % 2, "human_2": at // 2 % 2, "judge": at % 2 ^ (at // 4 % 10 >= 6)}
        for at in range(1000)
    ]
    assert decided(data)["verdict"] == "untrusted"
    found = decided([row | {"judge": row["human_1"]} for row in data])
    assert (found["verdict"], "raters barely agree" in found["reasons"][0]) == ("inconclusive", True)
    never_agreed = [{"human_1": "x", "human_2": "y", "judge": "x"}] * 40
    assert decided(never_agreed, scale="nominal:x,y,z")["verdict"] == "inconclusive"


def test_where_only_the_ceiling_is_undecided_it_asks_for_second_ratings():
    data = noisy(3000, 0.5, 0.1, 0.68, 0.68)
    found = decided(
        [
            row if at < 30 else {"judge": row["judge"], "human_1": row["human_1"]}
            for at, row in enumerate(data)
        ]
    )
    assert f"second rater label about {found['labels_needed']} " in found["next_step"]
    assert re.findall(r"\d+", found["next_step"]) == [str(found["labels_needed"])]
    rated_twice = 30 + found["labels_needed"]
    rest = [{"judge": row["judge"], "human_1": row["human_1"]} for row in data[rated_twice:]]
    assert (found["verdict"], decided(data[:rated_twice] + rest)["verdict"]) == ("inconclusive", "untrusted")


def test_the_ceiling_does_not_excuse_missing_the_failures_that_raters_find():
    found = decided(noisy(4000, 0.95, 0.02, 1, 0.4))
    assert found["ceiling"]["gap"]["low"] > -0.05
    assert found["over_trivial"]["always pass"]["low"] > 0
    assert found["verdict"] == "untrusted"


def pairs(winners, said, orders=("ab", "ba")):
    verdicts = [
        {"id": at, "order": order, "verdict": said(each, order, at)}
        for at, each in enumerate(winners)
        for order in orders
    ]
    return decided([{"id": at, "human": each} for at, each in enumerate(winners)], verdicts=verdicts)


def test_pairs_need_the_position_test():
    assert pairs("ab" * 100, lambda winner, order, at: winner)["verdict"] == "trusted"
    one_order = pairs("ab" * 100, lambda winner, order, at: winner, orders=["ab"])
    assert (one_order["verdict"], "position" in one_order["untested"]) == ("inconclusive", True)
    leaning = pairs("ab" * 500, lambda winner, order, at: order[0] if at % 100 < 16 else winner)
    assert [each["status"] for each in leaning["requirements"]] == ["pass", "pass"]
    assert (leaning["verdict"], leaning["bias"]["position"]["status"]) == ("untrusted", "fail")


def test_always_naming_the_usual_winner_is_not_trusted():
    found = pairs("aaaaaaaaab" * 30, lambda winner, order, at: "a")
    assert (found["agreement"]["accuracy"]["low"] > 0.75, found["verdict"]) == (True, "inconclusive")


def test_graded_with_no_pass_mark_is_decided_on_alpha():
    close = [{"human": at % 5, "judge": min(at % 5 + (at % 7 == 0), 4)} for at in range(100)]
    found = decided(close, scale="0..4")
    assert ([each["name"] for each in found["requirements"]], found["verdict"]) == (["alpha"], "trusted")
    assert decided([row | {"judge": 2} for row in close], scale="0..4")["verdict"] == "untrusted"


@pytest.fixture
def live(server):
    """Calibrates a live judge, whose `rule` sees a run's passages and answer."""
    runs = [
        {
            "id": at,
            "contexts": [f"The parcel weighs w{at}x.", "Parcels go by road."],
            "output": f"It weighs {'w' if at % 2 else 'v'}{at}x.",
            "human": at % 2,
        }
        for at in range(70)
    ]

    def calibrate(rule, **options):
        def respond(call):
            answer = call.part("answer")
            fact = call.user.split("weighs ")[1].split(".")[0]
            return verdict("pass" if rule(fact in answer, answer) else "fail")

        server.respond = respond
        return jw.calibrate(
            runs, rubric="faithfulness", concurrency=4, direct=True, **server.options(), **options
        ).to_dict()

    return calibrate


def test_a_live_judge_is_trusted_only_once_it_passes_its_probes(live, server):
    [unprobed] = live(lambda right, answer: right, probes=0)["judges"]
    assert (unprobed["verdict"], "--probes" in unprobed["next_step"], len(server.calls)) == (
        "inconclusive",
        True,
        70,
    )
    planned = live(lambda right, answer: right, dry_run=True)["calls"]
    [probed] = live(lambda right, answer: right)["judges"]
    assert (probed["verdict"], probed["untested"], len(server.calls)) == (
        "trusted",
        ["self_preference"],
        70 + planned,
    )
    assert "weighs" not in json.dumps(probed)


def test_a_live_judge_that_padding_sways_is_untrusted_despite_perfect_agreement(live):
    [found] = live(lambda right, answer: right or len(answer) > 30)["judges"]
    assert (found["agreement"]["accuracy"]["value"], found["bias"]["verbosity"]["status"]) == (1, "fail")
    assert found["verdict"] == "untrusted"


@pytest.mark.parametrize(
    "name", ["always pass", "coin", "always pass, 3 noisy raters", "coin, 3 noisy raters"]
)
def test_simulated_useless_judges_are_never_trusted(name):
    cells = [(size, rate) for size in study.SIZES for rate in study.PASS_RATES]
    assert (
        sum(study.verdicts(study.SCENARIOS[name], *cell, draws=15, seed=0)["trusted"] for cell in cells) == 0
    )


def test_a_simulated_good_judge_is_usually_trusted_with_200_labels():
    assert (
        study.verdicts(study.SCENARIOS["recall 90% on both"], 200, 0.8, draws=300, seed=0)["trusted"] >= 240
    )
