import math
import random

import pytest

from judge_workbench.datasets import load
from judge_workbench.records import Judgement, Run, Status
from judge_workbench.scoring.rubric_metrics import ratings


def rated(pairs):
    runs = [Run(str(at), system_a=a, system_b=b) for at, (a, b, _) in enumerate(pairs)]
    return ratings(
        "p", runs, [Judgement(Status.SCORED if each else Status.ERROR, each) for *_, each in pairs]
    )


def test_a_tie_is_half_a_win():
    found = rated([("x", "y", "a"), ("y", "x", "b"), ("x", "y", "tie"), ("y", "x", "tie"), ("x", "y", None)])
    assert list(found) == ["p.bradley_terry=x", "p.bradley_terry=y", "p.elo=x", "p.elo=y"]
    # Three wins to one.
    assert found["p.bradley_terry=x"].value == pytest.approx(1000 + 400 * math.log10(3 / 1) / 2)
    assert found["p.bradley_terry=x"].n == 4


def test_one_win_moves_elo_by_about_half_of_k():
    # Classic Elo gives 32 * (1 - 1/2). Here the expected score rises during the game, from .5 to .54.
    assert rated([("x", "y", "a")])["p.elo=x"].value == pytest.approx(1000 + 32 * (1 - 0.522), abs=0.1)


def test_a_system_that_never_loses_has_a_finite_rating_that_says_so():
    found = rated([("x", "y", "a")] * 10)["p.bradley_terry=x"]
    assert found.value == pytest.approx(1000 + 400 * math.log10(10.5 / 0.5) / 2)
    assert 1000 < found.low < found.value < found.high < math.inf
    assert "never lose" in found.method
    assert rated([("x", "y", "a")] * 2)["p.bradley_terry=x"].low < 1000


def test_systems_that_never_meet_are_not_rated():
    found = rated([("w", "x", "a"), ("y", "z", "tie"), ("x", "y", None)])
    assert len(found) == 8
    assert all(each.value is None and "aren't connected: 2 groups" in each.reason for each in found.values())


def test_unnamed_and_unscored_systems():
    assert rated([(None, None, "a"), ("x", None, "a"), ("x", "x", "b")]) == {}
    assert rated([("x", "y", None)])["p.elo=x"].reason == "none of this system's pairs was scored"
    found = rated([("x", "y", "tie"), ("x", "z", None)])
    assert (found["p.elo=x"].value, found["p.elo=z"].value) == (1000, None)


def test_mtbench_ranks_its_models_in_any_order_of_the_runs(mirror):
    data = load("mtbench")
    verdicts = {each.id: each.verdict for each in data.verdicts if each.judge == "gpt-4o"}
    pairs = [(run, Judgement(Status.SCORED, verdicts[run.id])) for run in data.runs]
    found = ratings("p", *zip(*pairs, strict=True))
    ranked = [key.partition("=")[2] for key in found if "bradley_terry" in key]
    assert ranked[:4] == ["gpt-4", "claude-v1", "gpt-3.5-turbo", "vicuna-13b-v1.2"]
    assert found["p.bradley_terry=gpt-4"].low > found["p.bradley_terry=alpaca-13b"].high
    random.Random(0).shuffle(pairs)
    assert ratings("p", *zip(*pairs, strict=True)) == found
