import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_1samp

from judge_workbench.stats.means import bounded_mean, proportion


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1, max_size=40))
def test_values_at_the_two_ends_are_a_proportion(rows):
    hits, tasks = np.array(rows).T
    mean, share = bounded_mean(hits, tasks, low=0, high=1), proportion(hits, tasks)
    assert (mean.value, mean.low, mean.high) == pytest.approx((share.value, share.low, share.high))


def test_a_large_sample_matches_the_t_interval():
    grades = np.random.default_rng(0).choice(5, 20_000, p=[0.1, 0.1, 0.2, 0.3, 0.3]) + 1
    found = bounded_mean(grades, low=1, high=5)
    expected = ttest_1samp(grades, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=5e-4)


def test_constant_values_leave_room_for_unseen_ones():
    found = bounded_mean([4] * 20, low=1, high=5)
    unseen = proportion([False] * 20).high
    assert (found.value, found.low, found.high) == pytest.approx((4, 4 - 3 * unseen, 4 + unseen))


@given(st.lists(st.integers(0, 4), min_size=1, max_size=30))
def test_reversing_and_stretching_the_scale_moves_the_interval_with_it(grades):
    found = bounded_mean(grades, low=0, high=4)
    mirrored = bounded_mean(-10 * np.array(grades), low=-40, high=0)
    assert (mirrored.low, mirrored.high) == pytest.approx((-10 * found.high, -10 * found.low), abs=1e-6)


@pytest.mark.parametrize("shares", [[0.05, 0, 0, 0.15, 0.8], [0.02, 0.02, 0.06, 0.2, 0.7]])
def test_covers_on_thirty_skewed_grades(shares):
    samples = np.random.default_rng(0).choice(5, (2000, 30), p=shares)
    intervals = [bounded_mean(sample, low=0, high=4) for sample in samples]
    assert np.mean([found.low <= np.dot(shares, range(5)) <= found.high for found in intervals]) >= 0.93


def test_no_values():
    assert bounded_mean([], low=0, high=1).value is None


@pytest.mark.parametrize(
    ("values", "low", "high", "message"),
    [([6], 1, 5, "must lie in"), ([1], 1, 1, "low below high"), ([1], 0, np.inf, "finite ends")],
)
def test_bad_input(values, low, high, message):
    with pytest.raises(ValueError, match=message):
        bounded_mean(values, low=low, high=high)
