"""Statistics under sampling weights: against scikit-learn, and in simulation."""

import numpy as np
import pytest
from sklearn import metrics
from statsmodels.api import WLS

from judge_workbench.stats.agreement import balanced_accuracy, cohen_kappa, f1, matthews
from judge_workbench.stats.design import SampleDesign
from judge_workbench.stats.means import bounded_mean, proportion
from judge_workbench.stats.probabilities import auprc, auroc
from judge_workbench.stats.regression import coefficient


def independent(weights):
    return SampleDesign.weighted(np.arange(len(weights)), weights)


def test_values_match_other_libraries():
    rng = np.random.default_rng(0)
    truth, weights = rng.integers(3, size=90), rng.choice([1.0, 2.5, 11.0], 90)
    judged, scores = (
        np.where(rng.random(90) < 0.6, truth, rng.integers(3, size=90)),
        truth + rng.normal(size=90),
    )
    design, given = independent(weights), {"sample_weight": weights}
    pairs = [
        (proportion(truth == judged, design), metrics.accuracy_score(truth, judged, **given)),
        (cohen_kappa(truth, judged, 3, design), metrics.cohen_kappa_score(truth, judged, **given)),
        (
            cohen_kappa(truth, judged, 3, design, weights="quadratic"),
            metrics.cohen_kappa_score(truth, judged, weights="quadratic", **given),
        ),
        (matthews(truth, judged, 3, design), metrics.matthews_corrcoef(truth, judged, **given)),
        (
            balanced_accuracy(truth, judged, 3, design),
            metrics.balanced_accuracy_score(truth, judged, **given),
        ),
        (f1(truth == 0, judged == 0, design), metrics.f1_score(truth == 0, judged == 0, **given)),
        (auroc(truth == 2, scores, design), metrics.roc_auc_score(truth == 2, scores, **given)),
        (auprc(truth == 2, scores, design), metrics.average_precision_score(truth == 2, scores, **given)),
        (
            bounded_mean(abs(truth - judged), design, low=0, high=2),
            metrics.mean_absolute_error(truth, judged, **given),
        ),
        (
            coefficient(judged / 2, scores, [], design),
            WLS(judged / 2, np.column_stack([scores, np.ones(90)]), weights).fit().params[0],
        ),
    ]
    for found, expected in pairs:
        assert found.value == pytest.approx(expected)
        assert found.low < found.value < found.high
        assert (found.n > 0, "weighted" in found.method) == (True, True)


@pytest.mark.parametrize("tasks", [np.arange(60), np.arange(60) // 4])
def test_intervals_are_the_usual_ones_as_weights_become_equal(tasks):
    grades = np.random.default_rng(0).integers(1, 6, size=60)
    equal, nearly = (SampleDesign.weighted(tasks, 7 + step * (grades % 2)) for step in (0, 1e-7))
    for measure in (
        lambda each: proportion(grades > 1, each),
        lambda each: bounded_mean(grades, each, low=1, high=5),
    ):
        usual, close = measure(tasks), measure(nearly)
        assert measure(equal) == usual
        assert (close.low, close.high) == pytest.approx((usual.low, usual.high), abs=1e-6)


def test_a_part_with_no_error_allows_for_one_in_the_heavy_stratum():
    caught, design = np.ones(30), independent(np.repeat([1.0, 10.0], 30))
    assert proportion(caught).low > 0.88
    assert proportion(caught, design[np.arange(30)]).low < 0.6


@pytest.mark.parametrize("weights", [[1, 0], [1, -1], [1, np.nan], [1]])
def test_impossible_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        SampleDesign.weighted([0, 1], weights)


@pytest.mark.parametrize(("each", "missed"), [(15, 0.04), (50, 0.015), (100, 0.04)])
def test_weighted_intervals_cover_where_unweighted_ones_do_not(each, missed):
    """The judge fails a tenth of the runs, which get half of the labels."""
    rng, judged = np.random.default_rng(each), np.repeat([0, 1], each)
    design, recall = independent(np.repeat([1.0, 9.0], each)), 0.08 / (0.08 + 0.9 * missed)
    covered = []
    for _ in range(300):
        failed = rng.random(2 * each) < np.where(judged, missed, 0.8)
        found = (proportion(judged[failed] == 0, way) for way in (design[failed], None))
        covered.append([one.low <= recall <= one.high for one in found])
    weighted, unweighted = np.mean(covered, axis=0)
    assert weighted >= 0.93
    assert unweighted < 0.6


def test_weighted_kappa_covers():
    rng, judged = np.random.default_rng(0), np.repeat([0, 1], 40)
    design = independent(np.repeat([1.0, 9.0], 40))
    kappa = metrics.cohen_kappa_score([0, 1, 0, 1], [0, 0, 1, 1], sample_weight=[0.09, 0.01, 0.072, 0.828])
    covered = []
    for _ in range(100):
        truth = rng.random(80) >= np.where(judged, 0.08, 0.9)
        found = (cohen_kappa(truth, judged, 2, way) for way in (design, None))
        covered.append([one.low <= kappa <= one.high for one in found])
    weighted, unweighted = np.mean(covered, axis=0)
    assert weighted >= 0.93
    assert unweighted < 0.7
