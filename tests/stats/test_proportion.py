import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, t
from statsmodels.api import OLS
from statsmodels.stats.proportion import proportion_confint

from judge_workbench.stats.means import proportion


def flags(hits, items):
    return np.arange(items) < hits


@pytest.mark.parametrize(
    ("hits", "items", "low", "high"),
    [(9, 10, 0.596, 0.982), (45, 50, 0.786, 0.957), (20, 20, 0.839, 1), (0, 20, 0, 0.161)],
)
def test_known_wilson_intervals(hits, items, low, high):
    found = proportion(flags(hits, items))
    assert (found.value, found.n, found.method) == (hits / items, items, "Wilson")
    assert (found.low, found.high) == pytest.approx((low, high), abs=5e-4)


@given(st.lists(st.booleans(), min_size=1, max_size=80))
def test_independent_items_match_statsmodels(hits):
    found = proportion(hits)
    assert (found.low, found.high) == pytest.approx(
        proportion_confint(sum(hits), len(hits), method="wilson"), abs=1e-12
    )
    assert proportion(hits, 7 * np.arange(len(hits))) == found


@pytest.mark.parametrize("rate", [0.5, 0.8, 0.95])
@pytest.mark.parametrize("items", [30, 50, 100, 200])
def test_exact_coverage(items, rate):
    intervals = [proportion(flags(hits, items)) for hits in range(items + 1)]
    covering = [hits for hits, found in enumerate(intervals) if found.low <= rate <= found.high]
    assert binom.pmf(covering, items, rate).sum() >= 0.93


def test_many_clusters_match_the_sandwich_error():
    rng = np.random.default_rng(0)
    tasks = np.repeat(np.arange(400), 8)
    hits = rng.random(len(tasks)) < rng.beta(2, 1, 400)[tasks]
    fit = OLS(hits.astype(float), np.ones(len(hits))).fit(cov_type="cluster", cov_kwds={"groups": tasks})
    found = proportion(hits, tasks)
    assert (found.high - found.low) / 2 == pytest.approx(t.ppf(0.975, 399) * fit.bse[0], rel=0.02)


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_copies_of_an_item_add_nothing(hits):
    once = proportion(flags(hits, 20))
    copied = proportion(np.repeat(flags(hits, 20), 5), np.repeat(np.arange(20), 5))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))
    assert copied.method == "Wilson, clustered"


def test_one_item_has_an_interval():
    assert proportion([True]).low == pytest.approx(0.2065, abs=1e-4)


def test_no_items():
    assert proportion([]).to_dict() == {"value": None, "reason": "there are no items to count"}


@pytest.mark.parametrize(
    ("hits", "clusters", "message"),
    [
        ([1, 2], None, "true or false"),
        ([1, np.nan], None, "finite"),
        ([[1, 0]], None, "one dimension"),
        ([1, 0], [0], "1 entries for 2 items"),
        ([1, 0], [0, -1], "whole numbers"),
    ],
)
def test_bad_input(hits, clusters, message):
    with pytest.raises(ValueError, match=message):
        proportion(hits, clusters)


def test_proportions_and_means_import_nothing_slow():
    program = "import sys, judge_workbench.stats.means; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"scipy.stats", "sklearn", "pandas", "krippendorff"} & set(loaded.stdout.split())


@pytest.mark.parametrize(("hits", "items"), [(0, 1), (2, 3), (9, 9), (9, 10)])
def test_under_ten_items_can_get_the_exact_interval(hits, items):
    found = proportion(np.arange(items) < hits, exact_if_few=True)
    expected = proportion_confint(hits, items, method="beta" if items < 10 else "wilson")
    assert (found.low, found.high) == pytest.approx(expected)
