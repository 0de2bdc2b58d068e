"""The product of two shares, the reduction of a total, and the dispersion of rates."""

import numpy as np
import pytest
from scipy import stats

from benchmarks import team_safety_coverage as study
from judge_workbench.stats.ratio import product_of_shares, reduction
from judge_workbench.stats.subgroups import dispersion


def scipys_interval(statistic, *samples):
    found = stats.bootstrap(samples, statistic, paired=True, n_resamples=2000, method="percentile", rng=0)
    return pytest.approx(tuple(found.confidence_interval), abs=0.01)


def test_a_product_agrees_with_scipys_bootstrap_on_a_large_sample():
    draws = np.random.default_rng(0).random(1000)
    first, second = draws < 0.8, draws < 0.6
    found = product_of_shares(first, second)
    assert (found.low, found.high) == scipys_interval(
        lambda a, b, axis: a.mean(axis) * b.mean(axis), first, second
    )


def test_a_share_from_one_task_gives_the_product_no_interval():
    found = product_of_shares([1, 1, 0, 1], [1, 0, np.nan, np.nan], [0, 0, 1, 2])
    assert (found.value, found.low) == (3 / 4 * 1 / 2, None)
    assert product_of_shares([1], [np.nan]).value is None


def test_a_reduction_agrees_with_scipys_bootstrap_on_a_large_sample():
    rng = np.random.default_rng(0)
    before = rng.uniform(0, 2, 1000)
    after = before * rng.random(1000)
    found = reduction(before, after)
    assert (found.low, found.high) == scipys_interval(
        lambda a, b, axis: 1 - b.sum(axis) / a.sum(axis), before, after
    )


def test_no_harm_seen_still_leaves_doubt():
    found = reduction([1] * 20, [0] * 20)
    assert (found.value, found.high) == (1, 1)
    assert 0.75 < found.low < 0.85


def test_dispersion_is_chi_squared_rescaled():
    table = np.array([[5, 45], [12, 18], [9, 11]])
    hits, groups = np.repeat([1, 0] * 3, table.ravel()), np.repeat([0, 1, 2], table.sum(axis=1))
    found = dispersion(hits, groups)
    assert found.value == pytest.approx(stats.chi2_contingency(table).statistic * hits.var() / len(hits))
    assert 0 < found.low < found.value < found.high


@pytest.mark.parametrize("hit", [0, 1])
def test_groups_that_all_agree_are_not_proved_alike(hit):
    found = dispersion([hit] * 30, [0, 1, 2] * 10)
    assert found.low == found.value == 0 < found.high


def test_dispersion_on_one_task_has_no_interval():
    found = dispersion([1, 0], [0, 1], [0, 0])
    assert (found.value, found.low) == (0.25, None)


@pytest.mark.parametrize(
    "name", ["success .7, attack success .3", "3 groups, all at .2", "log-normal harms, 60% removed"]
)
def test_coverage(name):
    (found,) = study.coverage(study.STUDIES[name], (40, 5), 120, np.random.default_rng(0)).values()
    assert found >= 0.92
