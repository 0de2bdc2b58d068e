import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from judge_workbench.stats.agreement import confusion


def test_rows_are_the_truth_and_unused_classes_stay():
    assert confusion([0, 0, 2], [2, 2, 2], 3).tolist() == [[0, 0, 2], [0, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize("weights", [None, np.arange(1.0, 51)])
def test_it_matches_scikit_learn(weights):
    truth, judged = np.random.default_rng(0).integers(4, size=(2, 50))
    expected = confusion_matrix(truth, judged, labels=range(5), sample_weight=weights)
    assert confusion(truth, judged, 5, weights).tolist() == expected.tolist()


def test_degenerate_tables():
    assert confusion([], [], 2).tolist() == [[0, 0], [0, 0]]
    assert confusion([1, 1], [1, 1], 2).tolist() == [[0, 0], [0, 2]]
    assert confusion([0, 0], [0, 0], 1).tolist() == [[2]]


@pytest.mark.parametrize(
    ("judged", "message"), [([0, 2], "below 2"), ([0, 0.5], "whole numbers"), ([0], "lengths differ")]
)
def test_no_item_is_silently_dropped(judged, message):
    with pytest.raises(ValueError, match=message):
        confusion([0, 1], judged, 2)
