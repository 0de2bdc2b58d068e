"""Seeded simulations of each mechanism. `benchmarks/compare_coverage.py` has larger ones."""

import numpy as np
import pytest

from judge_workbench.scoring.comparison import differences
from judge_workbench.stats.paired import Totals, paired_difference
from tests.support.comparisons import scored_set, true_differences, two_systems


@pytest.mark.parametrize("tasks", [10, 40, 200])
@pytest.mark.parametrize("rates", [(0.5, 0.6), (0.98, 0.93)])
def test_rates_on_tasks_whose_trials_move_together(tasks, rates):
    rng, held = np.random.default_rng(tasks), []
    for _ in range(250):
        # Half the tasks go the same way on every trial, and most are as hard for both systems.
        shared, sides = rng.random((tasks, 1)), []
        for rate in rates:
            trials, luck = (
                rng.integers(1, 6, tasks),
                np.where(rng.random((tasks, 1)) < 0.7, shared, rng.random((tasks, 1))),
            )
            passed = np.where(rng.random((tasks, 1)) < 0.5, luck, rng.random((tasks, 5))) < rate
            sides.append(Totals(1.0 * (passed & (np.arange(5) < trials[:, None])).sum(axis=1), 1.0 * trials))
        found = paired_difference(*sides, (0, 1)).estimate
        held.append(found.low <= rates[1] - rates[0] <= found.high)
    assert np.mean(held) >= 0.92


@pytest.mark.parametrize(
    ("keys", "tasks", "draws"),
    [
        (["latency.p50"], 15, 100),
        (["latency.p50", "latency.p95", "pass^4"], 150, 60),
        (["cost"], 20, 60),
        (["harm_reduction"], 10, 8),
    ],
)
def test_whole_comparisons(keys, tasks, draws):
    rng, setting = np.random.default_rng(0), ((1.0, 2.0), 0.3)
    truths = true_differences(*setting)
    found = [differences(*two_systems(rng, tasks, *setting), metrics=keys) for _ in range(draws)]
    for key in keys:
        assert np.mean([each[key].low <= truths[key] <= each[key].high for each in found]) >= 0.9, key


def test_pairing_narrows_the_intervals_of_quantiles_and_of_other_forms():
    first, _ = two_systems(np.random.default_rng(0), 150, (1.0, 1.0))
    own = first.estimates()
    for key, each in differences(first, first, metrics=["latency.p50", "harm_reduction"]).items():
        assert 0 < each.high - each.low < 0.6 * (own[key].high - own[key].low), key


@pytest.mark.parametrize("tasks", [10, 30])
def test_a_median_of_tied_values_may_jump_a_whole_step(tasks):
    """The sides nearly always agree, but their true medians are 0.2 and 0.3."""
    rng, held = np.random.default_rng(0), []
    for _ in range(100):
        luck = rng.random(tasks)
        sides = (np.array([0.1, 0.2, 0.3])[np.searchsorted([0.2, edge], luck)] for edge in (0.51, 0.49))
        found = differences(*(scored_set({"latency": each}) for each in sides), metrics=["latency.p50"])
        held.append(found["latency.p50"].low <= 0.3 - 0.2 <= found["latency.p50"].high)
    assert np.mean(held) >= 0.93
