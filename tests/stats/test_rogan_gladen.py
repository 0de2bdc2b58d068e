import json
import math

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from judge_workbench.records import Estimate
from judge_workbench.records.calibration import ErrorRates
from judge_workbench.stats.clusters import ONE_CLUSTER, Z
from judge_workbench.stats.design import Drawn
from judge_workbench.stats.means import proportion
from judge_workbench.stats.rogan_gladen import error_rates, rogan_gladen, rogan_gladen_difference


def rates_of(kept, lost, caught, missed, weights=None):
    """`weights` are those of the judge's failures and passes, which are then the strata."""
    truth, judged = (
        np.repeat(each, [kept, lost, caught, missed]) for each in ([1.0, 1, 0, 0], [1.0, 0, 0, 1])
    )
    strata = judged.astype(int)
    counts = np.bincount(strata, minlength=2)
    drawn = Drawn(strata, (counts * weights).astype(int), counts) if weights and len(truth) else None
    return error_rates(truth, judged, np.arange(len(truth)), None, drawn)


def carried(passes, runs, rates):
    return rogan_gladen(np.arange(runs) < passes, np.arange(runs), rates)


def test_equal_weights_give_plain_proportions():
    rates = rates_of(45, 5, 9, 1)
    assert rates == ErrorRates(proportion([1] * 45 + [0] * 5), proportion([1] * 9 + [0]), 0)


def test_weighted_rates_have_the_delta_methods_covariance():
    rates = rates_of(4500, 1000, 4000, 500, weights=(100.0, 400.0))

    def both(of_passed, of_failed, share):
        kept, lost = share * of_passed, (1 - share) * of_failed
        return np.array([kept / (kept + lost), (1 - share - lost) / (1 - kept - lost)])

    at = np.array([0.9, 0.2, 0.8])
    slopes = np.array([(both(*at + step) - both(*at)) / 1e-7 for step in np.eye(3) * 1e-7])
    matrix = slopes.T @ np.diag(at * (1 - at) / [5000, 5000, 2_500_000]) @ slopes
    found = rates.sensitivity, rates.specificity
    assert [each.value for each in found] == pytest.approx(both(*at))
    assert [(each.high - each.low) / 2 / Z for each in found] == pytest.approx(
        np.diag(matrix) ** 0.5, rel=0.01
    )
    assert rates.covariance == pytest.approx(matrix[0, 1], rel=0.01)


def test_a_miss_that_nobody_saw_would_have_been_a_heavy_one():
    assert rates_of(50, 10, 40, 0).specificity.low > 0.9
    assert rates_of(50, 10, 40, 0, weights=(2.0, 18.0)).specificity.low < 0.65


def test_large_samples_give_the_textbook_variance():
    found = carried(7600, 10_000, rates_of(4500, 500, 1600, 400))
    variance = (0.76 * 0.24 / 10_000 + 0.8**2 * 0.09 / 5000 + 0.2**2 * 0.16 / 2000) / 0.7**2
    assert found.value == pytest.approx(0.8)
    assert found.high - found.low == pytest.approx(2 * Z * math.sqrt(variance), rel=0.01)


@pytest.mark.parametrize(
    ("counts", "reason"),
    [
        ((30, 20, 3, 1), "better than chance"),
        ((5, 45, 5, 45), "better than chance"),
        ((50, 5, 0, 0), "specificity"),
    ],
)
def test_error_rates_that_say_too_little_are_refused(counts, reason):
    assert reason in carried(60, 100, rates_of(*counts)).reason
    assert reason in rogan_gladen_difference(Estimate(0.1, 0, 0.2, 100), rates_of(*counts)).reason


def test_an_impossible_rate_is_refused_and_a_slight_overshoot_keeps_its_width():
    rates = rates_of(80, 20, 40, 10)
    for passes in (990, 10):
        assert carried(passes, 1000, rates).value is None
        assert "assumption broke" in carried(passes, 1000, rates).reason
    over, at_end = carried(830, 1000, rates), carried(800, 1000, rates)
    assert (over.value, over.high) == (1, 1)
    assert over.low == pytest.approx(at_end.low, abs=0.005)


def test_one_task_leaves_the_interval_undefined():
    found = rogan_gladen(np.arange(10) < 5, np.zeros(10, dtype=int), rates_of(80, 20, 40, 10))
    assert (found.value, found.low, found.reason) == (pytest.approx(0.5), None, ONE_CLUSTER)


def test_a_difference_is_stretched_and_keeps_its_significance():
    found = rogan_gladen_difference(Estimate(0.06, 0.0, 0.12, 500), rates_of(80, 20, 40, 10))
    assert (found.value, found.low) == pytest.approx((0.1, 0), abs=1e-9)
    assert found.high > 0.2


@pytest.mark.parametrize("counts", [(45, 5, 9, 1), (9, 1, 0, 0), (0, 0, 0, 0), (30, 0, 4, 0)])
def test_rates_survive_storage(counts):
    rates = rates_of(*counts, weights=(2.0, 9.0))
    assert (
        TypeAdapter(ErrorRates).validate_python(
            json.loads(json.dumps(TypeAdapter(ErrorRates).dump_python(rates), allow_nan=False))
        )
        == rates
    )


@pytest.mark.parametrize("key", ["covariance", "sensitivity", "value", "low", "high", "n"])
@pytest.mark.parametrize("damage", [None, "0.9", -3, math.nan, [], True])
def test_damaged_rates_are_refused(key, damage):
    stored = TypeAdapter(ErrorRates).dump_python(rates_of(45, 5, 9, 1))
    (stored if key in stored else stored["specificity"])[key] = damage
    with pytest.raises(ValidationError, match=key if key in stored else "specificity"):
        TypeAdapter(ErrorRates).validate_python(stored)
