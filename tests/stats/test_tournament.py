import choix
import numpy as np
import pytest
from scipy.stats import beta

from benchmarks import team_safety_coverage as study
from judge_workbench.stats.bradley_terry import MOST_RESAMPLED_SYSTEMS, bradley_terry, elo, rate_systems

POINTS = 400 / np.log(10)


def games(seed, systems=5, count=300):
    rng = np.random.default_rng(seed)
    strengths, first = rng.normal(size=systems), rng.integers(systems, size=count)
    second = (first + rng.integers(1, systems, size=count)) % systems
    return first, second, rng.logistic(strengths[first] - strengths[second]) > 0


def values(estimates):
    return np.array([each.value for each in estimates])


def test_journal_citations_give_the_published_abilities():
    # Stigler's counts for Biometrika, Comm. Statist., JASA and JRSS-B, as fitted by R's BradleyTerry2.
    cited = np.array([[0, 730, 498, 221], [33, 0, 68, 17], [320, 813, 0, 142], [284, 276, 325, 0]], float)
    found = bradley_terry(cited[None])[0] / POINTS
    assert found[1:] - found[0] == pytest.approx([-2.9491, -0.4796, 0.2690], abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_bradley_terry_agrees_with_choix(seed):
    first, second, won = games(seed)
    expected = choix.ilsr_pairwise(
        5, list(zip(np.where(won, first, second), np.where(won, second, first), strict=True))
    )
    found = values(rate_systems(first, second, won).bradley_terry)
    assert found == pytest.approx(1000 + POINTS * (expected - expected.mean()), abs=1e-3)


def test_a_long_chain_of_lopsided_results_converges():
    wins = np.diag([1000.0] * 29, 1) + np.diag([1.0] * 29, -1)
    assert -np.diff(bradley_terry(wins[None])[0]) == pytest.approx(400 * np.log10(1000))


@pytest.mark.parametrize("count", [10, 60, 400])
def test_elo_is_near_the_mean_of_classic_elo_over_orders(count):
    first, second, won = games(1, systems=4, count=count)
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(count), (4000, 1)), axis=1)
    ratings, rows = np.full((4000, 4), 1000.0), np.arange(4000)
    for game in orders.T:
        a, b = first[game], second[game]
        change = 32 * (won[game] - 1 / (1 + 10 ** ((ratings[rows, b] - ratings[rows, a]) / 400)))
        ratings[rows, a] += change
        ratings[rows, b] -= change
    found = values(rate_systems(first, second, won).elo)
    assert found - 1000 == pytest.approx(ratings.mean(axis=0) - 1000, rel=0.05, abs=2)


def test_elo_becomes_bradley_terry_with_many_games():
    wins = np.array([[[0, 9e5, 7e5], [1e5, 0, 4e5], [3e5, 6e5, 0]]])
    assert elo(wins) == pytest.approx(bradley_terry(wins))


def test_two_systems_get_about_jeffreys_interval():
    found = rate_systems([0] * 100, [1] * 100, [1] * 70 + [0] * 30).bradley_terry[0]
    shares = beta.ppf([0.025, 0.975], 70.5, 30.5)
    assert [found.low, found.high] == pytest.approx(1000 + 200 * np.log10(shares / (1 - shares)), abs=5)


def test_copies_within_a_task_do_not_narrow_the_interval():
    once = games(2, systems=3, count=80)
    copied = [np.tile(each, 10) for each in once]
    plain = rate_systems(*once).bradley_terry[0]
    clustered = rate_systems(*copied, np.tile(np.arange(80), 10)).bradley_terry[0]
    assert clustered.high - clustered.low == pytest.approx(plain.high - plain.low, rel=0.1)


def test_a_system_seen_on_one_task_has_no_interval():
    found = rate_systems([0, 0, 0, 2, 2], [1, 1, 1, 0, 1], [1, 0, 1, 1, 0], [0, 1, 2, 3, 3]).elo
    assert [each.low is None for each in found] == [False, False, True]
    assert "one task" in found[2].reason


def test_very_many_systems_get_ratings_and_a_reason():
    chain = np.arange(MOST_RESAMPLED_SYSTEMS)
    found = rate_systems(chain, chain + 1, np.full(len(chain), 0.5)).bradley_terry[1]
    assert (found.value, found.low, found.reason) == (
        1000,
        None,
        "intervals are computed for at most 100 systems",
    )


def test_coverage():
    rng = np.random.default_rng(0)
    found = study.coverage(study.STUDIES["2 systems, 87 points apart"], (20, 5), 120, rng)
    assert all(0.9 <= each < 1 for each in found.values())
