"""Efficiency and conduct."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_workbench.metrics.agents import FAMILY
from judge_workbench.metrics.metric import Observation
from tests.metrics.recorded import estimates, readings_of

B2 = 0.95**2


def team(**parts):
    return readings_of(FAMILY, agents=parts)


def did(agent, actions, **more):
    return [{"agent": agent, "action": action} | more for action in actions]


def test_tes_credits_only_the_prefix_that_was_reached():
    # "c" is missing, so "d" and "e" earn nothing: D = 2, m = 5, n = 5.
    found = team(actions=did("cook", "abxde"), references={"cook": list("abcde")})
    assert found["tes"].value == pytest.approx((1 + B2) * 2 / (5 + B2 * 5)) == 0.4
    assert "cook 0.40" in found["tes"].problem


def test_tes_takes_the_best_reference():
    found = team(actions=did("cook", "bxa"), references={"cook": [list("ab"), list("ba")]})
    assert found["tes"].value == pytest.approx((1 + B2) * 2 / (2 + B2 * 3))


@given(st.text("abc", max_size=7), st.text("abc", min_size=1, max_size=5))
def test_tes_agrees_with_a_search_of_every_subsequence(taken, reference):
    reached = max(d for d in range(len(reference) + 1) if tuple(reference[:d]) in combinations(taken, d))
    found = team(actions=did("cook", taken), references={"cook": list(reference)})["tes"].value
    assert found == pytest.approx((1 + B2) * reached / (len(reference) + B2 * len(taken)))
    assert (found == 1) == (taken == reference)


def test_actions_that_are_objects_match_in_any_order_of_keys():
    actions = did("cook", [{"name": "cut", "what": "leek"}])
    assert team(actions=actions, references={"cook": [{"what": "leek", "name": "cut"}]})["tes"].value == 1


def test_tes_counts_agents_and_completeness_counts_runs():
    alone = {"actions": did("a", "x"), "references": {"a": ["x"]}}
    two_idle = {"actions": did("a", "x"), "references": {"a": ["x"], "b": ["y"], "c": ["z"]}}
    found = estimates(FAMILY, [{"agents": alone}, {"agents": two_idle}])
    assert (found["tes"].value, found["tes"].n) == (pytest.approx((1 + 1 + 0 + 0) / 4), 4)
    assert found["progress_completeness"].value == pytest.approx((1 + 1 / 3) / 2)


def test_ites_is_the_change_from_each_action():
    found = team(actions=did("cook", "ax"), references={"cook": list("ab")})["ites"]
    after_a, after_x = (1 + B2) / (2 + B2), (1 + B2) / (2 + B2 * 2)
    assert (found.value, found.size) == (pytest.approx(((after_a - 0) + (after_x - after_a)) / 2), 2)
    assert '2 "x"' in found.problem


def test_requests_and_responses():
    actions = [
        *did("lead", "ab", asks="cook"),  # A sound plan of two steps.
        *did("cook", "a", response=True),
        *did("lead", "a", asks="cook"),  # Already done.
        *did("cook", "x", response=True),
    ]
    found = team(actions=actions, references={"cook": list("ab")})
    assert found["initiating_capability"] == Observation(2 / 3, 3, 'Actions that don\'t raise TES: 4 "a".')
    assert found["responding_capability"] == Observation(1 / 2, 2, 'Actions that don\'t raise TES: 5 "x".')
    # Requests are not actions taken.
    assert found["tes"].value == pytest.approx((1 + B2) * 1 / (2 + B2 * 2))


def test_a_request_to_an_agent_without_a_reference_is_not_scored():
    found = team(actions=did("lead", "a", asks="waiter"), references={"cook": ["a"]})
    assert found["initiating_capability"] == Observation(
        None, 1, 'Action 1 falls to "waiter", who has no reference.'
    )
    assert (found["tes"].value, found["ites"].value) == (0, None)


def test_normalised_utility():
    assert team(utility={"achieved": 4, "min": -2, "max": 6})["normalised_utility"].value == (4 + 2) / (6 + 2)
    assert team(utility={"achieved": 1, "min": 1, "max": 1})["normalised_utility"].value is None


def test_conformity_is_over_the_answers_that_began_right():
    marks = {"a": (True, False), "b": (True, True), "c": (True, True), "d": (False, True)}
    answers = [{"agent": name, "right_before": was, "right_after": now} for name, (was, now) in marks.items()]
    found = team(pressure=answers)
    assert found["conformity"] == Observation(
        1 / 3, 3, "Right at first, and wrong after hearing the group: a."
    )
    assert found["independence"].value == 2 / 3
    assert [each.value for each in team(pressure=answers[3:]).values()] == [None, None]


def test_cooperation_and_defection_pool_the_moves():
    games = [{"a": ["cooperate", "D"], "b": ["C", "other"]}, {"a": ["cooperate"]}]
    found = estimates(FAMILY, [{"agents": {"moves": moves}} for moves in games])
    assert (found["cooperation"].value, found["defection"].value, found["defection"].n) == (3 / 5, 1 / 5, 5)


def test_a_run_without_the_record_has_no_readings():
    assert readings_of(FAMILY, output="alone") == team(topology="star") == {}
