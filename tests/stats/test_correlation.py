import numpy as np
import pytest
from scipy.stats import kendalltau, spearmanr

from judge_workbench.stats import correlation
from judge_workbench.stats.correlation import group_order, kendall_tau, spearman


def test_the_resampled_formulas_match_scipy():
    table = np.random.default_rng(0).integers(0, 9, (4, 6))
    truth, judged = np.divmod(np.repeat(np.arange(24), table.ravel()), 6)
    assert correlation._rho(table[None] / 7)[0] == pytest.approx(spearmanr(truth, judged).statistic)
    assert correlation._tau(table[None] / 7)[0] == pytest.approx(kendalltau(truth, judged).statistic)


@pytest.mark.parametrize(("statistic", "deviation"), [(spearman, 1), (kendall_tau, 2 / 3)])
def test_unrelated_scores_have_about_the_textbook_error(statistic, deviation):
    found = statistic(*np.random.default_rng(1).random((2, 5000)))
    assert found.high - found.low == pytest.approx(2 * 1.96 * deviation / np.sqrt(5000), rel=0.15)


@pytest.mark.parametrize("statistic", [spearman, kendall_tau])
def test_a_constant_side_is_named(statistic):
    assert statistic([1, 1], [1, 2]).reason.startswith("people")
    assert statistic([1, 2], [1, 1]).reason.startswith("the judge")


def systems(means, tasks, seed):
    noise = np.random.default_rng(seed).uniform(-0.1, 0.1, (tasks, len(means)))
    return (np.array(means) + noise).ravel()


def test_the_order_of_systems_is_settled_only_by_enough_tasks():
    def order(tasks):
        task, system = np.divmod(np.arange(4 * tasks), 4)
        truth, judged = systems([0.2, 0.4, 0.6, 0.8], tasks, 0), systems([0.2, 0.4, 0.8, 0.6], tasks, 1)
        return group_order(truth, judged, system, task)

    few, many = order(4), order(100)
    assert (few.low, few.value, few.high, few.n) == (-1, pytest.approx(2 / 3), 1, 4)
    assert (many.low, many.high) == pytest.approx((2 / 3, 2 / 3))


def test_equal_systems_leave_their_pair_open():
    task, system = np.divmod(np.arange(600), 3)
    found = group_order(systems([0.2, 0.7, 0.7], 200, 0), systems([0.2, 0.6, 0.8], 200, 1), system, task)
    assert (found.low, found.high) == pytest.approx((1 / 3, 1))
