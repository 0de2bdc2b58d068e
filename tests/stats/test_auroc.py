import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from judge_workbench.stats.probabilities import auroc

ITEMS = st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=2, max_size=40)


@given(ITEMS)
def test_matches_mann_whitney(items):
    labels, scores = np.array(items).T
    assume(np.ptp(labels))
    wins = mannwhitneyu(scores[labels == 1], scores[labels == 0]).statistic
    assert auroc(labels, scores).value == pytest.approx(wins / labels.sum() / (1 - labels).sum())


def test_hanley_and_mcneil_s_rating_table():
    normal, abnormal = np.repeat(range(5), [33, 6, 6, 11, 2]), np.repeat(range(5), [3, 2, 2, 11, 33])
    found = auroc([False] * 58 + [True] * 51, np.concatenate([normal, abnormal]))
    assert found.value == pytest.approx(0.893, abs=5e-4)


@pytest.mark.parametrize("task_size", [1, 4])
def test_a_large_sample_matches_the_jackknife(task_size):
    rng = np.random.default_rng(0)
    tasks = np.repeat(np.arange(1000), task_size)
    labels = rng.random(len(tasks)) < 0.5
    scores = labels * rng.normal(1, 1, 1000)[tasks] + rng.normal(size=len(tasks))
    wins = scores[labels, None] > scores[~labels]
    rows, columns = tasks[labels], tasks[~labels]
    by_row, by_column = wins.sum(axis=1), wins.sum(axis=0)
    without = [
        (
            by_row[rows != task].sum()
            - by_column[columns == task].sum()
            + wins[rows == task][:, columns == task].sum()
        )
        / ((rows != task).sum() * (columns != task).sum())
        for task in range(1000)
    ]
    found = auroc(labels, scores, tasks)
    assert found.high - found.low == pytest.approx(2 * 1.96 * np.sqrt(999 * np.var(without)), rel=0.05)


@given(ITEMS)
def test_swapping_the_classes_mirrors_the_interval(items):
    labels, scores = np.array(items).T
    assume(np.ptp(labels))
    found, swapped = auroc(labels, scores), auroc(1 - labels, scores)
    assert (swapped.low, swapped.high) == pytest.approx((1 - found.high, 1 - found.low), abs=1e-6)


def test_perfect_separation_of_three_failures_proves_little():
    few, many = (auroc(np.arange(200) >= failures, np.arange(200)) for failures in (3, 100))
    assert few.value == few.high == many.high == 1
    assert few.low < 0.5
    assert 0.9 < many.low < 0.99


def test_one_misranked_failure_does_not_rule_out_a_good_judge():
    assert auroc(np.arange(30) != 15, np.arange(30)).high > 0.97


@pytest.mark.parametrize(
    ("labels", "cure"), [([1, 1], "some failures"), ([0, 0], "some passes"), ([], "no items")]
)
def test_undefined(labels, cure):
    found = auroc(labels, range(len(labels)))
    assert found.value is None
    assert cure in found.reason
