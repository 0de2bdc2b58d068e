"""A quick run of some of the simulations in `benchmarks/corrected_coverage.py`."""

import importlib
from pathlib import Path

import numpy as np
import pytest

DRAWS = 250
# Three standard errors under 95%.
LEAST = 0.95 - 3 * (0.95 * 0.05 / DRAWS) ** 0.5


@pytest.mark.parametrize(
    ("name", "widest"),
    [
        ("These runs", 0.1),
        ("The system, 50 tasks of 10 copies", 0.21),
        ("An inverted judge", 0.14),
        ("Two draws", 0.11),
        ("Stopped a third of the way", 0.11),
        ("Failures passed over", 0.15),
        ("A mean grade", 0.09),
        ("A slice of 30%", 0.29),
        ("Difference of two systems", 0.15),
        ("PPI++", 0.12),
        ("Rogan-Gladen, a draw", 0.19),
        ("Rogan-Gladen, halves by label", 0.24),
    ],
)
def test_intervals_cover_a_high_pass_rate_without_being_wide(name, widest, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    scenario, rng = importlib.import_module("corrected_coverage").SCENARIOS[name], np.random.default_rng(0)
    trials = [scenario(rng, 0.9, 100) for _ in range(DRAWS)]
    low, truth, high = np.array([(each.low, true, each.high) for each, true in trials], dtype=float).T
    assert np.mean((low <= truth) & (truth <= high)) >= LEAST
    assert np.nanmean(high - low) < widest
