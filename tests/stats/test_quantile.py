import numpy as np
import pytest
from scipy.stats import quantile_test

from judge_workbench.stats.means import quantile


@pytest.mark.parametrize(
    ("size", "level"), [(6, 0.5), (25, 0.5), (72, 0.95), (200, 0.95), (368, 0.99), (100, 0.07)]
)
def test_against_numpy_and_scipy(size, level):
    values = np.random.default_rng(size).lognormal(size=size)
    found, exact = quantile(values, level), quantile_test(values, p=level).confidence_interval()
    assert found.value == np.quantile(values, level - 1e-12, method="inverted_cdf")
    assert (found.low, found.high) == (exact.low, exact.high)


def test_the_published_ranks_for_a_median_of_a_hundred():
    found = quantile(np.arange(1, 101), 0.5)
    assert (found.low, found.value, found.high) == (40, 50, 61)


def test_too_few_values_give_no_interval():
    found = quantile(np.arange(71), 0.95)
    assert (found.value, found.low, found.reason) == (
        67,
        None,
        "an interval takes at least 72 independent runs",
    )
    assert quantile([], 0.5).value is None


def test_coverage_on_clustered_values():
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    found = [
        quantile(np.exp(rng.normal(size=40)[clusters] + rng.normal(size=200) / 2), 0.5, clusters)
        for _ in range(500)
    ]
    assert np.mean([each.low <= 1 <= each.high for each in found]) >= 0.93
