import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from judge_workbench.stats.clusters import ONE_CLUSTER, Z
from judge_workbench.stats.corrected import LabelledRuns, corrected_difference, corrected_mean, label_worth
from judge_workbench.stats.means import bounded_mean, proportion
from judge_workbench.stats.wilson import Term, margin_below_sum, wilson_margins


def drawn(*strata):
    """Each stratum is its size, its passes, its failures and optionally its passed-over runs."""
    labels, chosen, codes = [], [], []
    for code, (size, passes, failures, *gaps) in enumerate(strata):
        labels += [1.0] * passes + [0.0] * failures + [np.nan] * (size - passes - failures)
        chosen += [at < passes + failures + sum(gaps) for at in range(size)]
        codes += [code] * size
    return LabelledRuns(np.array(labels), np.array(chosen), np.array(codes), np.arange(len(codes)))


def census(labels, clusters=None):
    places = np.arange(len(labels))
    return LabelledRuns(labels, places >= 0, places % 3, places if clusters is None else clusters)


def ends(found):
    return found.low, found.high


def whole(*runs):
    return tuple(np.ones(len(each.labels), dtype=bool) for each in runs)


@pytest.mark.parametrize(("mean", "variance"), [(0.9, 0.09), (1.0, 0.0), (0.0, 0.0), (0.6, 0.02)])
def test_the_margin_of_one_term_is_wilsons(mean, variance):
    assert margin_below_sum([Term(1, mean, variance, 20)]) == pytest.approx(
        wilson_margins(mean, variance, 20)[0]
    )


def test_the_margin_of_a_sum_solves_the_score_test_by_direct_maximisation():
    weights, shares, sizes = np.array([0.3, 0.7]), np.array([0.4, 0.95]), np.array([25, 40])

    def statistic(total):
        def means(first):
            return np.array([first, (total - weights[0] * first) / weights[1]])

        def loss(first):
            return -sizes @ (shares * np.log(means(first)) + (1 - shares) * np.log(1 - means(first)))

        best = means(minimize_scalar(loss, bounds=(0.25, 0.5), options={"xatol": 1e-10}).x)
        return (weights @ shares - total) / math.sqrt(weights**2 @ (best * (1 - best) / sizes)) - Z

    terms = [Term(*each) for each in zip(weights, shares, shares * (1 - shares), sizes, strict=True)]
    assert weights @ shares - margin_below_sum(terms) == pytest.approx(
        brentq(statistic, 0.68, 0.75), abs=1e-6
    )


@pytest.mark.parametrize("tail", [0.025, 0.005])
@pytest.mark.parametrize("passes", [45, 50, 0])
def test_one_stratum_gives_wilsons_interval(passes, tail):
    found = corrected_mean(drawn((80, passes, 50 - passes)), tail=tail)
    assert ends(found) == pytest.approx(proportion_confint(passes, 50, 2 * tail, "wilson"), abs=1e-9)


def test_strata_are_weighted_by_their_size_and_a_large_sample_has_the_textbook_variance():
    found = corrected_mean(drawn((4000, 600, 1400), (36_000, 2700, 300)), about="runs")
    variance = 0.1**2 * 0.21 / 2000 * (1 - 1 / 2) + 0.9**2 * 0.09 / 3000 * (1 - 1 / 12)
    assert (found.value, found.n) == (pytest.approx(0.84), 5000)
    assert found.high - found.low == pytest.approx(2 * Z * math.sqrt(variance), rel=0.005)


@pytest.mark.parametrize("task_size", [1, 7, 60])
def test_a_census_agrees_with_the_plain_estimators(task_size):
    grades, tasks = np.sort(np.random.default_rng(0).integers(5, size=60)) / 4, np.arange(60) // task_size
    passes = (grades > 0.3).astype(float)
    for labels, plain in (
        (passes, proportion(passes, tasks)),
        (grades, bounded_mean(grades, tasks, low=0, high=1)),
    ):
        found = corrected_mean(census(labels, tasks))
        assert (found.value, *ends(found)) == pytest.approx((plain.value, *ends(plain)))
        assert found.reason == (ONE_CLUSTER if task_size == 60 else None)
        assert ends(corrected_mean(census(labels, tasks), about="runs")) == pytest.approx((plain.value,) * 2)


def test_near_a_census_the_interval_is_what_the_last_run_leaves_open():
    assert ends(corrected_mean(drawn((100, 99, 0)), about="runs")) == pytest.approx((0.99, 1))


def test_a_stratum_with_no_label_may_be_anything():
    found = corrected_mean(drawn((70, 35, 35), (30, 0, 0)), about="runs")
    assert (found.low, found.value, found.high) == pytest.approx((0.35, 0.5, 0.65))


def test_passed_over_runs_reach_both_ends_and_leave_the_value_alone():
    runs = drawn((500, 10, 20), (500, 24, 6, 5))
    found, alike = corrected_mean(runs), corrected_mean(runs, passed_over="like the rest")
    assert alike == corrected_mean(drawn((500, 10, 20), (500, 24, 6)))
    assert (found.value, found.n) == (alike.value, 60)
    assert found.low == corrected_mean(drawn((500, 10, 20), (500, 24, 11))).low
    assert found.high == corrected_mean(drawn((500, 10, 20), (500, 29, 6))).high


def test_a_slice_uses_its_own_labels_and_has_no_value_without_any():
    runs, places = drawn((100, 2, 8), (100, 10, 0)), np.arange(200)
    assert corrected_mean(runs, within=places < 100) == corrected_mean(drawn((100, 2, 8)))
    for nothing in (places > 150, places < 0):
        assert corrected_mean(runs, within=nothing).reason == "none of these runs has a label"
    borrowed = corrected_mean(runs, within=(places >= 50) & (places < 150))
    assert (borrowed.value, borrowed.n) == (pytest.approx(0.6), 10)
    assert borrowed.low < 0.5 < 1 == borrowed.high


def random_sample(power=1):
    places = np.arange(200)
    labels, chosen = (places * 37 % 101 + places * 17 % 41 > 65).astype(float), places % 5 == 0
    scores = (places * 37 % 101 / 100) ** power
    return LabelledRuns(np.where(chosen, labels, np.nan), chosen, places * 0, places, scores)


@pytest.mark.parametrize(("power", "value"), [(1, 0.54025), (3, 0.54040836)])
def test_ppi_gives_the_estimate_of_ppi_python(power, value):
    """The values are from `ppi_mean_pointestimate` in ppi-python 0.2.3."""
    found = corrected_mean(random_sample(power))
    assert (found.value, found.method) == (pytest.approx(value, abs=1e-8), "PPI++")
    assert label_worth(random_sample(power), found) > 1.3


def test_ppi_falls_back_on_the_labels_where_the_scores_say_nothing():
    runs = random_sample()
    plain = proportion(runs.labels[runs.chosen])
    for scores in (np.full(200, np.nan), np.ones(200)):
        assert ends(corrected_mean(replace(runs, predictions=scores))) == pytest.approx(ends(plain))
    assert corrected_mean(replace(runs, predictions=1 - runs.predictions)).value == pytest.approx(plain.value)


@pytest.mark.parametrize("about", ["runs", "system"])
def test_without_a_judge_a_label_is_worth_one_and_with_a_good_one_more(about):
    alone = replace(drawn((400, 70, 30)), clusters=np.arange(400) % 20)
    assert label_worth(alone, corrected_mean(alone, about=about), about=about) == pytest.approx(1)
    helped = drawn((5000, 5, 45), (5000, 45, 5))
    assert label_worth(helped, corrected_mean(helped, about=about), about=about) == pytest.approx(
        2.2, abs=0.3
    )


def test_systems_that_share_no_task_differ_by_newcombes_interval():
    old, new = drawn((900, 48, 32)), replace(drawn((900, 56, 14)), clusters=np.arange(900, 1800))
    found = corrected_difference(old, new, within=whole(old, new))
    assert ends(found) == pytest.approx(confint_proportions_2indep(56, 70, 48, 80, method="newcomb"))
    assert (found.value, found.method) == (pytest.approx(0.2), "stratified")


@pytest.mark.parametrize("passes", [50, 90, 100])
def test_identical_systems_may_still_differ_on_a_few_unseen_tasks(passes):
    runs = census((np.arange(100) < passes).astype(float))
    found = corrected_difference(runs, runs, within=whole(runs, runs))
    assert (found.value, found.method) == (0, "census, paired")
    assert -found.low == pytest.approx(found.high)
    assert 0.03 < found.high < 0.06


def test_a_hundred_agreeing_labels_prove_no_more_for_being_drawn_from_many_runs():
    runs = drawn((3000, 60, 5), (1000, 10, 25))
    found = corrected_difference(runs, runs, within=whole(runs, runs))
    assert 0.03 < found.high < 0.06


def test_a_difference_needs_labels_on_both_sides():
    old, new = drawn((50, 5, 5)), drawn((50, 0, 0))
    assert corrected_difference(old, new, within=whole(old, new)).value is None


def test_any_small_input_gives_an_ordered_interval_with_some_width():
    rng = np.random.default_rng(0)
    for _ in range(400):
        size = rng.integers(2, 40)
        chosen = rng.random(size) < rng.random() * 1.2
        labels = rng.choice([0, 1, 0.5, np.nan], size, p=rng.dirichlet([0.3] * 4))
        scores = rng.choice([0, 0.3, 1, np.nan], size) if rng.random() < 0.5 else None
        strata = rng.integers(4 if scores is None else 1, size=size)
        runs = LabelledRuns(
            np.where(chosen, labels, np.nan), chosen, strata, rng.integers(9, size=size), scores
        )
        inside = rng.random(size) < 0.8
        exact = not np.isnan(runs.labels).any()
        for found, lowest in (
            (corrected_mean(runs, within=inside), 0),
            (corrected_mean(runs, about="system" if exact else "runs"), 0),
            (corrected_difference(runs, runs, within=(inside, ~inside)), -1),
        ):
            assert found.reason or lowest <= found.low <= found.value <= found.high <= 1
            assert found.reason or found.high - found.low > 1e-3
