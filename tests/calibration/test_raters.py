import json

import numpy as np
import pytest

from judge_workbench.calibration.raters import MOST_LISTED, among_raters
from judge_workbench.records import BINARY
from judge_workbench.stats import resample
from tests.calibration.rated import CONTINUOUS, FIVE, flipped, graded, rated

NAN = np.nan


def test_each_rater_is_compared_with_the_others_on_shared_items():
    found = among_raters(rated([[1, 1, 0], [1, 0, NAN], [0, NAN, NAN]])).by_rater
    rows = [(each.name, each.labels, each.agreement.value) for each in found]
    assert rows == [("r0", 3, 0.25), ("r1", 2, 0.25), ("r2", 1, 0)]


def test_graded_agreement_is_one_minus_the_mean_distance():
    table = np.random.default_rng(0).uniform(0, 4, (4, 30))
    expected = 1 - np.abs(table[:, None] - table).sum(axis=1).mean(axis=1) / 3 / 4
    found = among_raters(rated(table, CONTINUOUS)).by_rater
    assert [each.agreement.value for each in found] == pytest.approx(expected)


def test_medians_between_grades_are_counted():
    table = [[0, 1, 2], [1, 3, 2]]
    assert [among_raters(rated(table, scale)).rounded for scale in (FIVE, CONTINUOUS)] == [1, 0]
    assert "rounded" not in among_raters(rated([0, 1])).to_dict()


@pytest.mark.parametrize("scale", [BINARY, FIVE], ids=str)
def test_a_guessing_rater_is_flagged(scale):
    rng = np.random.default_rng(1)
    quality = rng.normal(size=150)
    table = graded(rng, quality, 0.5, raters=4) if scale.graded else flipped(rng, quality > 0, 0.1, raters=4)
    table[2] = rng.integers(len(scale.levels), size=150)
    found = among_raters(rated(table, scale))
    assert found.outliers == ["r2"] == [found.by_rater[0].name]


def test_a_rater_who_was_dealt_the_hard_items_is_not():
    rng = np.random.default_rng(2)
    hard = np.arange(1000) < 200
    table = flipped(rng, rng.random(1000) < 0.5, np.where(hard, 0.5, 0.02), raters=4)
    table[3, ~hard] = NAN
    assert among_raters(rated(table)).outliers == []


def test_false_alarms_are_rare_even_at_the_margin(monkeypatch):
    """Among raters who err .1 of the time, one who errs .225 of the time agrees exactly .1 less."""
    monkeypatch.setattr(resample, "RESAMPLES", 20)
    rng, errors = np.random.default_rng(3), np.array([[0.1], [0.1], [0.225]])
    tables = [flipped(rng, rng.random(100) < 0.8, errors, raters=3) for _ in range(150)]
    assert np.mean([bool(among_raters(rated(table)).outliers) for table in tables]) <= 0.05


def test_a_crowd_keeps_the_record_small():
    rng = np.random.default_rng(4)
    table = flipped(rng, rng.random(1500) < 0.6, 0.2, raters=250)
    table[rng.random(table.shape).argsort(axis=0) >= 3] = NAN
    found = among_raters(rated(table))
    assert (found.raters, len(found.by_rater), found.outliers) == (250, MOST_LISTED, [])
    assert len(json.dumps(found.to_dict())) < 6000
