import numpy as np
import pytest
from scipy.stats import binomtest, bootstrap

from judge_workbench.stats.ratio import ratio


def test_it_is_a_little_wider_than_scipy_s_bootstrap_in_a_large_sample():
    rng = np.random.default_rng(0)
    cost, won = rng.gamma(2, size=1000), (rng.random(1000) < 0.4).astype(float)
    theirs = bootstrap(
        (cost, won),
        lambda a, b, axis: a.sum(axis) / b.sum(axis),
        paired=True,
        n_resamples=2000,
        random_state=rng,
    )
    found = ratio(cost, won)
    assert found.value == pytest.approx(cost.sum() / won.sum())
    low, high = theirs.confidence_interval
    assert found.low < low < high < found.high
    assert found.high - found.low < 1.2 * (high - low)


def test_at_a_fixed_cost_it_is_the_inverse_of_clopper_pearson():
    found, exact = ratio(np.ones(40), np.arange(40) < 10), binomtest(10, 40).proportion_ci()
    assert (found.low, found.high) == pytest.approx((1 / exact.high, 1 / exact.low), rel=0.05)


def test_degenerate_data():
    assert ratio([1, 2], [0, 0]).value is None
    same = ratio([0.1] * 5, [1] * 5)
    assert (same.value, same.low) == (pytest.approx(0.1), None)
    assert ratio([1, 2], [1, 1]).reason.endswith("at least 5 tasks, and there are 2")
    assert "one task" in ratio([1, 2], [1, 1], [0, 0]).reason


def test_coverage_of_a_skewed_mean():
    rng = np.random.default_rng(0)
    found = [ratio(rng.exponential(size=30), np.ones(30)) for _ in range(300)]
    assert np.mean([each.low <= 1 <= each.high for each in found]) >= 0.93
