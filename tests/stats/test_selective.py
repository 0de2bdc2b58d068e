import numpy as np
import pytest
from scipy.stats import binomtest

from judge_workbench.stats.selective import labels_needed, upper_bound, walk


def equal_weights(confidence, differs, target=0.1, clusters=None):
    every = np.ones(len(differs))
    return walk(np.array(confidence, dtype=float), every > 0, np.array(differs) > 0, every, clusters, target)


@pytest.mark.parametrize(("wrong", "size"), [(0, 29), (3, 80), (40, 50), (7, 7)])
def test_the_bound_is_clopper_and_pearsons(wrong, size):
    exact = binomtest(wrong, size, alternative="less").proportion_ci(0.95).high
    assert upper_bound(wrong / size, size) == pytest.approx(exact)


def test_too_few_labels_accept_nothing():
    assert labels_needed(0.1) == 29
    assert equal_weights([1] * 28, [0] * 28).kept is None
    assert equal_weights([1] * 29, [0] * 29).kept.accepted == 29


def test_the_walk_ends_at_the_first_failure_though_later_steps_would_pass():
    confidence = [0.9] * 100 + [0.8] * 20 + [0.7] * 280
    found = equal_weights(confidence, [0] * 100 + [1] * 12 + [0] * 288)
    assert [each.threshold for each in found.steps] == [0.9, 0.8]
    assert found.kept.threshold == 0.9
    assert upper_bound(12 / 400, 400) < 0.1
    assert equal_weights(confidence, [1] * 12 + [0] * 388).kept is None


def test_runs_without_confidence_are_never_accepted():
    assert equal_weights([1] * 40 + [np.nan] * 5, [0] * 45).kept.accepted == 40


def test_a_task_counts_once():
    assert equal_weights([1] * 100, [0] * 100, clusters=np.arange(100) // 5).size == pytest.approx(20)


def test_runs_that_had_no_chance_of_a_label_count_as_wrong():
    labelled = np.arange(100) < 90
    found = walk(np.ones(100), labelled, np.zeros(100, dtype=bool), np.where(labelled, 1, np.inf), None, 0.1)
    assert found.kept is None
    assert found.steps[0].bound == pytest.approx(0.1 + 0.9 * upper_bound(0, 90))


def acceptances(wrong_share, weighted=True):
    """Under a tilted draw, with every mistake in whole tasks of the stratum that is labelled least."""
    rng, place = np.random.default_rng(0), np.arange(2000)
    heavy, confidence = place < 1600, 1 - (place // 10 % 2) / 10
    differs, weights = place < 2000 * wrong_share, np.where(heavy, 16.0, 4.0) if weighted else np.ones(2000)
    found = []
    for _ in range(1000):
        labelled = np.isin(
            place, [rng.choice(1600, 100, replace=False), 1600 + rng.choice(400, 100, replace=False)]
        )
        found.append(walk(confidence, labelled, differs, weights, None, 0.1).kept is not None)
    return np.mean(found)


def test_the_guarantee_holds_under_a_tilted_draw_of_clustered_runs():
    assert acceptances(0.11) <= 0.05
    assert acceptances(0.11, weighted=False) > 0.1
    assert acceptances(0.01) > 0.8


def test_the_guarantee_holds_for_labels_of_whole_tasks():
    rng, task = np.random.default_rng(0), np.arange(400) // 5
    draws = [(rng.random(80) < 0.101)[task] for _ in range(1000)]
    broken = [
        np.mean([equal_weights([1] * 400, each, 0.1, by).kept is not None for each in draws])
        for by in (task, None)
    ]
    assert broken[0] <= 0.05 < broken[1]
