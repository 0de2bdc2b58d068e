"""Paired differences, against theory, statsmodels and simulation."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from judge_workbench.records import Estimate
from judge_workbench.stats.clusters import Z
from judge_workbench.stats.paired import (
    BoundedSample,
    Totals,
    cautious_correlation,
    from_own_intervals,
    paired_difference,
)
from judge_workbench.stats.significance import holm, labels_needed, p_from_intervals, tasks_needed


def one_each(values):
    return Totals(np.asarray(values, float), np.ones(len(values)))


def flipped(up, down, tasks):
    rest = [1] * (tasks - up - down)
    first, second = [0] * up + [1] * down + rest, [1] * up + [0] * down + rest
    return paired_difference(one_each(first), one_each(second), (0, 1))


def tango(up, down, tasks, difference):
    """The score statistic, with the restricted estimate in closed form."""
    linear = -up - down + (2 * tasks - up + down) * difference
    chance = (math.sqrt(linear**2 + 8 * tasks * down * difference * (1 - difference)) - linear) / (4 * tasks)
    return (up - down - tasks * difference) / math.sqrt(tasks * (2 * chance + difference * (1 - difference)))


@pytest.mark.parametrize("table", [(4, 16, 44), (5, 0, 100), (0, 1, 12), (3, 3, 10), (150, 86, 1600)])
def test_one_run_a_task_gives_tangos_interval_and_mcnemars_test(table):
    found, (up, down, _) = flipped(*table), table
    value = found.estimate.value
    low = brentq(lambda each: tango(*table, each) - Z, -0.999, value)
    high = brentq(lambda each: tango(*table, each) + Z, value, 0.999)
    assert (found.estimate.low, found.estimate.high) == pytest.approx((low, high), abs=1e-8)
    assert found.p == pytest.approx(mcnemar([[0, up], [down, 0]], exact=True).pvalue)


@pytest.mark.parametrize("hits", [0, 1, 13, 20])
def test_the_score_interval_of_zeros_and_ones_is_wilsons(hits):
    sample = BoundedSample.of(1.0 * (np.arange(20) < hits), 0, 1)
    assert sample.interval(Z) == pytest.approx(proportion_confint(hits, 20, method="wilson"), abs=1e-9)


def test_the_statistic_at_either_limit_is_the_critical_value():
    sample = BoundedSample.of(np.random.default_rng(0).beta(0.4, 2, 60), 0, 1)
    assert [sample.statistic(each) for each in sample.interval(2.5)] == pytest.approx([2.5, 2.5])


def test_a_mean_that_is_zero_but_for_rounding_has_a_statistic():
    for seed in range(50):
        half = np.random.default_rng(seed).random(7)
        assert BoundedSample.of(np.append(half, -half), -1, 1).statistic(0) < 1e-6


@pytest.mark.parametrize(("tasks", "margin"), [(20, 0.161), (2000, 0.0019)])
def test_no_flips_prove_as_much_as_there_are_tasks(tasks, margin):
    found = flipped(0, 0, tasks)
    assert (found.estimate.low, found.estimate.high, found.p) == pytest.approx((-margin, margin, 1), rel=0.01)


def test_every_task_flipping_stays_on_the_scale():
    found = flipped(8, 0, 8).estimate
    assert (found.value, found.high) == (1, 1)
    assert 0 < found.low < 0.5


def test_many_uneven_tasks_give_the_cluster_robust_regression():
    rng, tasks = np.random.default_rng(1), 3000
    level = rng.beta(2, 2, tasks)
    owners = [np.repeat(np.arange(tasks), rng.integers(1, 6, tasks)) for _ in range(2)]
    hits = [
        1.0 * (rng.random(len(own)) < level[own] ** power)
        for own, power in zip(owners, (1, 0.95), strict=True)
    ]
    totals = [
        Totals(np.bincount(own, each), 1.0 * np.bincount(own)) for own, each in zip(owners, hits, strict=True)
    ]
    found = paired_difference(*totals, (0, 1))
    design = sm.add_constant(np.repeat([0, 1], list(map(len, hits))))
    fit = sm.OLS(np.concatenate(hits), design).fit(
        cov_type="cluster", cov_kwds={"groups": np.concatenate(owners)}
    )
    assert found.estimate.value == pytest.approx(fit.params[1])
    assert [found.estimate.low, found.estimate.high] == pytest.approx(
        fit.conf_int()[1], abs=0.02 * fit.bse[1]
    )
    assert found.p == pytest.approx(fit.pvalues[1], rel=0.05)


def test_amounts_that_never_vary_or_rest_on_few_tasks_have_no_interval():
    constant = paired_difference(one_each([0.1] * 30), one_each([0.3] * 30), None).estimate
    few = paired_difference(one_each([1, 2, 3]), one_each([2, 5, 3]), None).estimate
    assert (constant.value, constant.low, few.low) == (pytest.approx(0.2), None, None)
    assert "no value varies" in constant.reason
    assert "at least 5 tasks" in few.reason


def test_identical_amounts_leave_doubt():
    same = one_each(range(30))
    found = paired_difference(same, same, None).estimate
    assert found.low < found.value == 0 < found.high


def test_own_intervals_join_by_their_correlation():
    first, second = Estimate(1.0, 0.7, 1.3), Estimate(2.0, 1.6, 2.4)
    lows = [from_own_intervals(first, second, each, 50).estimate.low for each in (-1, 0, 1)]
    assert lows == pytest.approx([0.3, 0.5, 0.9])
    pulls = np.random.default_rng(0).normal(size=40)
    assert 0.5 < cautious_correlation(pulls, pulls) < 1


def test_holm_agrees_with_statsmodels():
    p_values = [*np.random.default_rng(0).beta(0.3, 2, 25), 0.01, 0.01]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
    assert holm([]) == []


def test_normal_intervals_imply_the_normal_test():
    p = p_from_intervals(lambda tail: Estimate(2.3, 2.3 + ndtri(tail), 2.3 - ndtri(tail)), 0)
    assert 2 * ndtr(-2.3) <= p < 2.03 * ndtr(-2.3)


def test_the_size_given_has_about_the_promised_power():
    tasks, rng = tasks_needed(flipped(200, 80, 1000), tests=5), np.random.default_rng(0)
    draws = rng.multinomial(tasks, [0.2, 0.08, 0.72], 300)
    assert 0.76 < np.mean([flipped(up, down, tasks).p < 0.01 for up, down, _ in draws]) < 0.9
    assert tasks_needed(flipped(3, 3, 50), 1) is None


def test_labels_cannot_remove_the_error_that_comes_from_the_tasks():
    assert labels_needed(100, 10**9, now=0.04, allowed=0.02, task_error=0) == pytest.approx(400, abs=1)
    assert labels_needed(100, 1000, now=0.04, allowed=0.02, task_error=0.019) < 1000
    assert labels_needed(100, 1000, now=0.04, allowed=0.02, task_error=0.021) is None
