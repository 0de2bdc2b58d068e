import numpy as np
import pytest
from scipy.stats import fisher_exact
from statsmodels.stats.proportion import confint_proportions_2indep

from judge_workbench.stats.means import proportion
from judge_workbench.stats.subgroups import p_higher, weighted_margin


@pytest.mark.parametrize("table", [[[3, 2], [10, 400]], [[0, 9], [4, 4]], [[7, 0], [0, 7]], [[5, 0], [6, 0]]])
def test_with_one_run_a_task_it_is_fishers_test_and_copies_add_nothing(table):
    counts = np.ravel(table)
    values, inside = np.repeat([1.0, 0, 1, 0], counts), np.repeat([True, True, False, False], counts)
    once = (values, np.ones(len(values), int), np.arange(len(values)), inside)
    expected = pytest.approx(fisher_exact(table, alternative="greater").pvalue)
    assert p_higher(*once) == expected
    assert p_higher(*(np.tile(each, 3) for each in once)) == expected


@pytest.mark.parametrize("splits_tasks", [False, True])
def test_it_keeps_its_level_on_uneven_tasks(splits_tasks):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(1000):
        tasks = np.repeat(np.arange(60), rng.integers(1, 9, 60))
        values = (rng.random(len(tasks)) < rng.beta(0.1, 0.4, 60)[tasks]).astype(float)
        inside = rng.random(len(tasks)) < 0.3 if splits_tasks else tasks < 15
        alarms += p_higher(values, np.ones(len(tasks), int), tasks, inside) <= 0.05
    assert alarms <= 50


def margins(hits, size):
    found = proportion(np.arange(size) < hits)
    return found.value - found.low, found.high - found.value


def test_a_difference_of_two_rates_gets_newcombes_interval():
    low, _ = confint_proportions_2indep(56, 70, 48, 80, method="newcomb", compare="diff")
    reach = weighted_margin(np.ones(2), np.array([margins(56, 70)[0], margins(48, 80)[1]]), independent=True)
    assert 56 / 70 - 48 / 80 - reach == pytest.approx(low)


@pytest.mark.parametrize("rates", [(0.95, 0.6), (0.99, 0.9), (0.5, 0.5)])
def test_the_weighted_interval_covers(rates):
    weights, sizes = np.array([0.9, 0.1]), np.array([200, 20])
    drawn, times = np.unique(
        np.random.default_rng(0).binomial(sizes, rates, (2000, 2)), axis=0, return_counts=True
    )
    covers = []
    for hits in drawn:
        sides = np.array([margins(*each) for each in zip(hits, sizes, strict=True)]).T
        below, above = (weighted_margin(weights, each, independent=True) for each in sides)
        covers.append(-below <= weights @ (rates - hits / sizes) <= above)
    assert np.average(covers, weights=times) > 0.93
