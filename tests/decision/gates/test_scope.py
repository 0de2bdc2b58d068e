"""Slices and suites."""

import pytest

import judge_workbench as jw
from tests.support.gates import decided, obstacles, outcomes, status

LANGUAGES = (
    outcomes(200, 5, language="en")
    + outcomes(5, 15, prefix="d", language="de")
    + outcomes(3, prefix="f", language="fr")
)
SUITES = (
    outcomes(90, 10, suite="everyday")
    + outcomes(20, 20, prefix="b", suite="edge cases")
    + outcomes(0, 60, prefix="x", suite="exploratory")
)


def test_a_slice_is_computed_from_the_runs_whatever_its_case():
    found = decided(LANGUAGES, min=0.8, slice={"Language": "DE"})
    stored = jw.score(LANGUAGES, by="language").to_dict()["slices"]["language"]["de"]["metrics"]["success"]
    assert (found["status"], found["estimate"], status(LANGUAGES, min=0.8)) == ("fail", stored, "pass")


def test_each_value_must_pass():
    found = decided(LANGUAGES + outcomes(50, prefix="n"), min=0.8, each="language")
    assert {each["value"]: each["status"] for each in found["slices"]} == {
        "(none)": "pass",
        "de": "fail",
        "en": "pass",
        "fr": "inconclusive",
    }
    assert (found["status"], found["counts"]["runs"], found["estimate"]["n"]) == ("fail", 278, 20)


def test_the_least_sample_holds_overall_and_in_each_slice():
    def at(overall, in_each):
        return status(LANGUAGES, min=0.05, each="language", min_tasks=overall, min_slice_tasks=in_each)

    assert [at(228, 3), at(229, 3), at(228, 4)] == ["pass", "inconclusive", "inconclusive"]


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ({"slice": {"language": "es"}}, 'There are "de", "en", "fr"'),
        ({"slice": {"langauge": "de"}}, 'Did you mean "language"'),
        ({"each": "region"}, 'No run has the column "region"'),
        ({"suite": "critical"}, "no `suite` column"),
    ],
)
@pytest.mark.parametrize("limit", [{"min": 0}, {"never": True}])
def test_an_empty_slice_never_passes(gate, words, limit):
    found = decided(LANGUAGES, **gate, **limit)
    assert (found["status"], obstacles(found), words in found["reason"]) == ("inconclusive", ["empty"], True)


def test_a_slice_to_which_the_metric_does_not_apply_never_passes():
    runs = outcomes(30, kind="a", safety={"safe": True}) + outcomes(30, prefix="b", kind="b")
    for limit in ({"min": 0.5}, {"never": True}):
        found = decided(runs, metric="safe", each="kind", **limit)
        assert [each["status"] for each in found["slices"]] == ["pass", "inconclusive"]


def test_too_many_values_are_refused():
    with pytest.raises(jw.InputError, match="228 values"):
        decided(LANGUAGES, min=0.5, each="id")


def test_pooled_suites_are_pointed_out_and_exploratory_runs_left_out():
    found = decided(SUITES, min=0.7)
    assert (found["status"], found["suites"]) == ("pass", {"everyday": 100, "boundary": 40})
    assert "pools suites (100 everyday, 40 boundary)" in found["notes"][0]
    assert found["notes"][1] == "It leaves out 60 exploratory runs."


def test_a_gate_takes_the_suites_that_it_names():
    assert decided(SUITES, min=0.8, suite="everyday")["notes"] == []
    named = ("everyday", "boundary", ["everyday", "exploratory"])
    assert [status(SUITES, min=0.8, suite=each) for each in named] == ["pass", "fail", "fail"]
    assert [each["value"] for each in decided(SUITES, min=0.8, each="suite")["slices"]] == [
        "boundary",
        "everyday",
    ]


def test_exploratory_runs_alone_carry_no_pass_but_can_meet_a_target():
    runs = outcomes(100, suite="exploratory")
    assert [status(runs, min=0.5), status(runs, min=0.5, suite="exploratory")] == ["inconclusive"] * 2
    assert status(runs, min=0.5, suite="exploratory", hard=False) == "pass"


def test_a_never_event_in_a_run_that_is_left_out_is_mentioned():
    found = decided(outcomes(50) + outcomes(0, 1, prefix="x", suite="exploratory"), never=True)
    assert (found["status"], found["notes"][-1]) == ("pass", "The event did occur in 1 exploratory run.")


def test_a_gate_says_when_it_pools_systems():
    runs = outcomes(300, system="good") + outcomes(0, 50, prefix="b", system="bad")
    assert "pools 2 systems" in decided(runs, min=0.5, suite="everyday")["notes"][0]
    assert decided(runs, min=0.5, each="system")["notes"] == []
    assert decided(runs, min=0.5, slice={"system": "good"})["notes"] == []


def test_a_gate_on_a_sample_says_that_it_did_not_see_the_other_runs(tmp_path):
    policy = {"gates": [{"metric": "success", "never": True}]}
    found = jw.gate(policy, jw.score(outcomes(200), limit=20), out=tmp_path)
    assert (found.to_dict()["sampled_from"], "sample of 200" in str(found)) == (200, True)
    for name in ("gate.md", "junit.xml", "evaluation.html"):
        assert "sample of 200" in (tmp_path / name).read_text(encoding="utf-8")
    assert "sample of" not in str(jw.gate(policy, jw.score(outcomes(20), limit=200)))
