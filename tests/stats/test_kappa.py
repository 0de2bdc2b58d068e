import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import cohens_kappa

from judge_workbench.stats.agreement import cohen_kappa


def from_table(table):
    return np.divmod(np.repeat(np.arange(np.size(table)), np.ravel(table)), len(table))


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=40),
    st.sampled_from([None, "quadratic"]),
)
def test_matches_scikit_learn(pairs, weights):
    truth, judged = np.array(pairs).T
    assume(np.ptp(truth))
    expected = cohen_kappa_score(truth, judged, labels=range(5), weights=weights)
    assert cohen_kappa(truth, judged, 5, weights=weights).value == pytest.approx(expected, abs=1e-12)


def test_a_worked_table():
    # They agree on .7 of the items, and would agree on .5 by chance.
    assert cohen_kappa(*from_table([[20, 5], [10, 15]]), 2).value == pytest.approx(0.4)


@pytest.mark.parametrize("weights", [None, "quadratic"])
def test_a_large_sample_matches_the_asymptotic_interval(weights):
    table = np.array([[900, 200, 50], [150, 700, 250], [30, 220, 1500]])
    found, expected = cohen_kappa(*from_table(table), 3, weights=weights), cohens_kappa(table, wt=weights)
    assert (found.low, found.high) == pytest.approx((expected.kappa_low, expected.kappa_upp), abs=0.002)


def test_weights_come_from_the_declared_scale():
    truth, judged = np.array([1, 2, 5, 1, 2, 5]), np.array([2, 1, 5, 1, 2, 5])
    found = cohen_kappa(truth - 1, judged - 1, 5, weights="quadratic")
    assert found.value == pytest.approx(1 - (2 / 6) / (52 / 9))
    assert found.value != pytest.approx(cohen_kappa_score(truth, judged, weights="quadratic"))


def test_both_raters_pass_all_twelve():
    found = cohen_kappa([1] * 12, [1] * 12, 2)
    assert found.value is None
    assert "label some failures" in found.reason


def test_constant_labels_say_nothing_of_the_judge():
    found = cohen_kappa([1] * 12, [1] * 11 + [0], 2)
    assert found.value is None
    assert "label some failures" in found.reason


def test_a_constant_judge_is_no_better_than_chance():
    found = cohen_kappa([1] * 80 + [0] * 20, [1] * 100, 2)
    assert found.value == 0
    assert found.low < 0 < found.high < 0.3


def test_perfect_agreement_is_less_sure_with_few_failures():
    balanced = cohen_kappa(*from_table([[15, 0], [0, 15]]), 2)
    lopsided = cohen_kappa(*from_table([[1, 0], [0, 29]]), 2)
    assert balanced.high == lopsided.high == 1
    assert lopsided.low < 0.4 < 0.7 < balanced.low < 0.85


def test_no_items():
    assert cohen_kappa([], [], 2).value is None


def test_unknown_weights():
    with pytest.raises(ValueError, match="quadratic"):
        cohen_kappa([0, 1], [0, 1], 2, weights="linear")
