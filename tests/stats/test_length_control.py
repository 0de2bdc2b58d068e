import json

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from judge_workbench.stats.regression import length_controlled_win_rate


def sample(items):
    rng = np.random.default_rng(0)
    differences = rng.normal(70, 100, items)
    return rng.random(items) < expit(-0.5 + 2 * np.tanh(differences / 100)), differences


def test_it_matches_a_logistic_regression_by_statsmodels():
    wins, differences = sample(5000)
    theirs = sm.Logit(wins, sm.add_constant(np.tanh(differences / differences.std()))).fit(disp=0)
    ours = length_controlled_win_rate(wins, differences)
    assert ours.value == pytest.approx(expit(theirs.params[0]), abs=0.001)
    assert [ours.low, ours.high] == pytest.approx(expit(theirs.conf_int()[0]), abs=0.001)
    assert ours.low < expit(-0.5) < ours.high < wins.mean()


def test_the_two_sides_add_up_to_one():
    wins, differences = sample(80)
    one, other = (
        length_controlled_win_rate(wins, differences),
        length_controlled_win_rate(~wins, -differences),
    )
    assert (one.value, one.low) == pytest.approx((1 - other.value, 1 - other.high))


def test_copies_within_a_task_add_no_precision():
    wins, differences = sample(200)
    once = length_controlled_win_rate(wins, differences)
    copied = length_controlled_win_rate(*np.tile([wins, differences, np.arange(200)], 5))
    assert copied.high - copied.low == pytest.approx(once.high - once.low, rel=0.1)


def test_extreme_judges_get_finite_intervals():
    _, differences = sample(200)
    longer = length_controlled_win_rate(differences > 0, differences)
    always = length_controlled_win_rate(np.ones(200), differences)
    assert 0 < longer.low < 0.5 < longer.high < 1
    assert 0.9 < always.low < always.value < 1


@pytest.mark.parametrize("differences", [[1, 5, 9], [-1, -5, 0]])
def test_it_refuses_when_one_side_is_always_the_longer(differences):
    assert "always the longer" in length_controlled_win_rate([1, 0, 1], differences).reason


def test_degenerate_and_bad_input():
    assert length_controlled_win_rate([], []).value is None
    assert length_controlled_win_rate([1, 0], [0, 0]).value is None
    assert length_controlled_win_rate([1, 0.5, 0], [3, -2, 1], [0, 0, 0]).low is None
    with pytest.raises(ValueError, match=r"0\.\.1"):
        length_controlled_win_rate([2], [1])


def test_it_narrows_the_gap_between_a_model_told_to_be_concise_and_to_be_verbose(mirror):
    raw, controlled = [], []
    for path in sorted(mirror.glob("alpaca_eval/results/*/*/annotations.json")):
        rows = json.loads(path.read_bytes())
        wins = [row["preference"] - 1 for row in rows]
        differences = [len(row["output_2"]) - len(row["output_1"]) for row in rows]
        raw.append(np.mean(wins))
        controlled.append(length_controlled_win_rate(wins, differences).value)
    assert raw == pytest.approx([0.07416, 0.12763], abs=1e-5)
    assert controlled[0] > raw[0]
    assert controlled[1] / controlled[0] < raw[1] / raw[0]
