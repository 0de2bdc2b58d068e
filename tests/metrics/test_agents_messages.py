"""Information diversity and unnecessary paths."""

import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_workbench.metrics.agents import FAMILY, count_paths, links
from tests.metrics.recorded import estimates, readings_of

WHOLE, HALF = "information_diversity", "information_diversity_tfidf"


def team(**parts):
    return readings_of(FAMILY, agents=parts)


def said(agent, text="", **more):
    return {"agent": agent, "text": text} | more


def test_a_message_leads_to_the_next_one_of_each_recipient():
    talk = [said("a"), said("b", to=["a"]), said("c", to=["user"]), said("a", to=[]), said("b")]
    assert links({"messages": talk}) == {0: [], 1: [0], 2: [0], 3: [1], 4: []}


def test_rounds_set_the_order_and_simultaneous_messages_wait_for_the_next_round():
    talk = [said("a", round=1), said("a", round=2), said("b", round=1), said("b", round=2)]
    assert links({"messages": talk}) == {0: [], 2: [0], 1: [2], 3: [1]}
    assert links({"messages": talk, "simultaneous": True}) == {0: [], 2: [], 1: [2], 3: [0]}


def test_diversity_of_two_agents():
    found = team(messages=[said("a", "Clock wrong"), said("b", "clock slow")], embeddings=[[2, 0], [3, 4]])
    # Both use "clock", whose idf is 1. A word that one of two uses has 1 + ln(3/2).
    by_words = 1 / (1 + (1 + math.log(3 / 2)) ** 2)
    assert found[HALF].value == pytest.approx(1 - by_words)
    assert found[WHOLE].value == pytest.approx(1 - (by_words + 3 / 5) / 2)


def test_a_pair_linked_within_and_across_rounds_weighs_double():
    talk = [
        said("a", "x", round=1, to=["b"]),
        said("b", "x", round=1, to=["a", "c"]),
        said("c", "7", round=1, to=[]),
        said("a", "x", round=2),
    ]
    # a and b are alike and weigh 2; b and c share nothing and weigh 1; a and c have no link.
    assert team(messages=talk)[HALF].value == pytest.approx((2 * 0 + 1 * 1) / 3)


def test_diversity_runs_from_an_echo_to_opposites():
    echo = [said("a", "one two three"), said("b", "one two three")]
    assert team(messages=echo, embeddings=[[0.1, 0.7]] * 2)[WHOLE].value == 0
    assert team(messages=[said("a", "up"), said("b", "down")], embeddings=[[1], [-1]])[WHOLE].value == 1


def test_the_half_score_says_so_and_stays_out_of_the_whole_one():
    talk = {"messages": [said("a", "up"), said("b", "down")]}
    assert WHOLE not in estimates(FAMILY, [{"agents": talk}])
    found = estimates(FAMILY, [{"agents": talk}, {"agents": talk | {"embeddings": [[1], [1]]}}])
    assert (found[WHOLE].value, found[WHOLE].n) == (0.5, 1)
    assert (found[HALF].value, found[HALF].n) == (1, 2)
    assert "TF-IDF half only" in found[HALF].method


@pytest.mark.parametrize(
    ("talk", "vectors", "problem"),
    [
        ([said("a", "up"), said("a", "down")], [[1], [1]], "No two agents"),
        ([said("a", "up"), said("b", "...")], [[1], [1]], "No two agents"),
        ([said("a", "up"), said("b", "down")], [[1], [0]], "sum to zero"),
    ],
)
def test_diversity_without_a_value_says_why(talk, vectors, problem):
    found = team(messages=talk, embeddings=vectors)[WHOLE]
    assert found.value is None
    assert problem in found.problem


def test_scikit_learn_waits_for_messages():
    code = (
        "import sys; from judge_workbench.metrics.agents import FAMILY;"
        "import judge_workbench.scoring.rubric_metrics; from judge_workbench.records import Run;"
        "assert list(FAMILY.measure(Run('1', agents={'moves': {'a': ['defect']}}), None));"
        "print({'sklearn', 'pandas', 'scipy.stats', 'litellm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_unnecessary_paths():
    talk = [said("a", correct=True), said("b", correct=False), said("c", correct=False)]
    found = team(messages=talk)["unnecessary_paths"]
    # Half of ab and of ac is correct, but none of bc, and only a third of abc.
    assert found.value == 1 - 2 / 4
    assert found.problem == "Messages marked wrong: 2 (b), 3 (c)."


@pytest.mark.parametrize(
    ("talk", "problem"),
    [([said("a", correct=True)], "no path"), ([said("a", correct=True), said("b")], '"correct" mark: 2.')],
)
def test_paths_without_a_value_say_why(talk, problem):
    found = team(messages=talk)["unnecessary_paths"]
    assert found.value is None
    assert problem in found.problem


@given(st.lists(st.tuples(st.booleans(), st.sets(st.integers(0, 8))), max_size=9))
def test_counting_agrees_with_listing_the_paths(nodes):
    sources = {at: sorted(each for each in earlier if each < at) for at, (_, earlier) in enumerate(nodes)}
    correct = [mark for mark, _ in nodes]

    def ending_at(node):
        return [[node]] + [[*path, node] for source in sources[node] for path in ending_at(source)]

    paths = [path for node in sources for path in ending_at(node) if len(path) > 1]
    necessary = [path for path in paths if 2 * sum(correct[at] for at in path) >= len(path)]
    assert count_paths(sources, correct) == (len(necessary), len(paths))


def test_more_paths_than_a_float_can_hold():
    # Every two or more of the nodes make a path.
    assert count_paths({at: range(at) for at in range(80)}, [True] * 80) == (2**80 - 81,) * 2
    # Among three agents, paths grow as Fibonacci's numbers, and pass 1e308 by 1,500 messages.
    talk = [{"agent": "abc"[at % 3], "correct": False} for at in range(1500)]
    assert team(messages=talk)["unnecessary_paths"].value == 1
