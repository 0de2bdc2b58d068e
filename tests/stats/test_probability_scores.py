import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from judge_workbench.stats.probabilities import _average_precision, auprc, calibration_error


def test_the_resampled_average_precision_matches_scikit_learn():
    counts = np.array([0, 5, 0, 3, 1, 0, 1, 2, 4, 9])
    others, band = np.divmod(np.repeat(np.arange(10), counts), 5)
    assert _average_precision(counts[None] / 3)[0] == pytest.approx(
        average_precision_score(1 - others, -band)
    )


def test_three_failures_ranked_first_prove_little():
    found = auprc(np.arange(100) < 3, -np.arange(100))
    assert (found.value, found.high) == (1, 1)
    assert found.low < 0.5


def test_auprc_needs_both_classes():
    assert auprc([1, 1], [0.2, 0.3]).value is None


def plain_error(happened, stated):
    return np.abs(np.bincount((stated * 10).astype(int), happened - stated)).sum() / len(stated)


def test_a_large_sample_gives_the_plain_binned_error():
    rng = np.random.default_rng(0)
    stated = rng.random(50_000)
    happened = rng.random(50_000) < stated**2
    found = calibration_error(happened, stated)
    assert found.value == pytest.approx(plain_error(happened, stated), abs=0.002)
    assert 0.15 < found.low < 1 / 6 < found.high < 0.18


def test_honest_probabilities_are_not_blamed_for_noise():
    rng = np.random.default_rng(0)
    samples = [(rng.random(50) < stated, stated) for stated in rng.random((100, 50))]
    found = [calibration_error(*sample) for sample in samples]
    assert np.mean([each.value for each in found]) < 0.55 * np.mean([plain_error(*each) for each in samples])
    assert np.mean([each.low > 0 for each in found]) <= 0.05


def test_confident_and_always_right_is_not_miscalibrated():
    assert calibration_error([True] * 40, [0.99] * 40).low == 0
