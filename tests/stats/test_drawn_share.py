"""A share under a stratified draw: against Wilson's interval, a numerical score test and simulation."""

import numpy as np
import pytest
from scipy.optimize import minimize
from statsmodels.stats.proportion import proportion_confint

from judge_workbench.stats.clusters import Z
from judge_workbench.stats.design import Drawn, SampleDesign
from judge_workbench.stats.means import proportion
from judge_workbench.stats.rogan_gladen import error_rates


@pytest.mark.parametrize("hits", [0, 1, 17, 20])
def test_one_stratum_gives_wilsons_interval_on_the_class(hits):
    below, above = Drawn(np.zeros(20, int), np.array([900]), np.array([90])).margins(np.arange(20) < hits)
    assert (hits / 20 - below, hits / 20 + above) == pytest.approx(
        proportion_confint(hits, 20, method="wilson"), abs=1e-9
    )


def test_each_end_is_where_pearsons_statistic_reaches_z_squared():
    table, weights = np.array([[22, 3, 15], [2, 4, 54]]), np.array([0.2, 0.8])  # hits, misses, others
    counts, strata = table.sum(axis=1), np.repeat([0, 1, 0, 1], table[:, :2].T.ravel())
    design = SampleDesign.stratified(np.arange(31), Drawn(strata, (weights * 1e9).astype(int), counts))
    found = proportion(np.arange(31) < 24, design)

    def cells(free):
        return np.column_stack([free.reshape(2, 2), 1 - free.reshape(2, 2).sum(axis=1)])

    for end in (found.low, found.high):
        likeliest = minimize(
            lambda free: -np.sum(table * np.log(np.maximum(cells(free), 1e-12))),
            (table / counts[:, None])[:, :2].ravel(),
            constraints={"type": "eq", "fun": lambda free, at=end: weights @ cells(free) @ [1 - at, -at, 0]},
            bounds=[(1e-6, 1)] * 4,
            tol=1e-12,
        )
        expected = cells(likeliest.x) * counts[:, None]
        assert np.sum((table - expected) ** 2 / expected) == pytest.approx(Z**2, rel=1e-3)


def test_copies_of_an_item_take_no_credit_for_the_strata():
    drawn = Drawn(np.arange(4) % 2, np.array([10, 90]), np.array([2, 2]))
    design = SampleDesign.stratified(np.arange(4), drawn)
    assert design[np.array([3, 0])].drawn.strata.tolist() == [1, 0]
    assert design[np.array([0, 0, 1])].drawn is None


@pytest.mark.parametrize(("tasks", "kept"), [(2000, 1.0), (2000, 0.5), (20, 1.0)])
def test_both_recalls_cover(tasks, kept):
    """A task's runs share their verdict, and only a share of the drawn runs is `kept`, as after tuning."""
    rng, counts, covered = np.random.default_rng(0), np.array([60, 60]), []
    task = np.arange(2000) % tasks
    truths = 0.6 * 0.95 / (0.6 * 0.95 + 0.4 * 0.5), 0.4 * 0.5 / (0.4 * 0.5 + 0.6 * 0.05)
    for _ in range(300):
        said = (rng.random(tasks) < 0.6)[task] * 1
        places = np.concatenate([rng.choice(np.flatnonzero(said == each), 60, False) for each in (0, 1)])
        places = places[rng.random(120) < kept]
        truth = rng.random(len(places)) < np.where(said[places], 0.95, 0.5)
        drawn = Drawn(said[places], np.bincount(said), counts)
        rates = error_rates(truth * 1.0, said[places] * 1.0, task[places], None, drawn)
        found = rates.sensitivity, rates.specificity
        covered.append([each.low <= true <= each.high for each, true in zip(found, truths, strict=True)])
    assert np.mean(covered, axis=0).min() >= 0.93
