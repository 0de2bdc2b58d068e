import numpy as np
import pytest

from judge_workbench.stats.stratified import allocate, expected_width, stratify

GRADES = np.repeat([0, 1 / 3, 2 / 3, 1], [200, 200, 600, 1000])


def plan(scores, labels, mark=None):
    passes = None if mark is None else np.where(np.isnan(scores), np.nan, scores >= mark)
    strata = stratify(scores, passes, labels)
    return strata, allocate(strata, scores, passes, labels, np.zeros(strata.max() + 1, dtype=int))


def test_grades_are_strata_and_the_likely_failures_get_more_than_their_share():
    strata, counts = plan(GRADES, 100, 0.5)
    assert strata.tolist() == np.round(GRADES * 3).tolist()
    assert counts[0] > 10
    assert 30 < counts[3] < 50


@pytest.mark.parametrize("labels", [1, 2, 3, 10, 100, 299, 300])
@pytest.mark.parametrize("kind", ["probabilities", "constant", "unscored", "two failures"])
def test_any_size_is_met_with_a_label_in_every_stratum(kind, labels):
    scores = {
        "probabilities": np.r_[np.random.default_rng(0).beta(2, 0.5, 297), [np.nan] * 3],
        "constant": np.ones(300),
        "unscored": np.full(300, np.nan),
        "two failures": np.r_[0, 0.2, np.ones(298)],
    }[kind]
    strata, counts = plan(scores, labels, 0.7)
    assert counts.sum() == labels
    assert ((counts >= 1) & (counts <= np.bincount(strata))).all()
    assert (np.diff(strata[np.argsort(scores)]) >= 0).all()
    sides = np.where(np.isnan(scores), 2, scores >= 0.7)
    assert labels < 3 or all(len(set(sides[strata == each])) == 1 for each in range(len(counts)))


def test_a_rare_grade_joins_a_neighbour_on_its_side_of_the_mark():
    strata, _ = plan(np.repeat([0, 0.5, 1], [500, 3, 500]), 100, 0.5)
    assert np.bincount(strata).tolist() == [500, 503]


def test_two_draws_add_up_to_one():
    strata, both = plan(GRADES, 100)
    first = allocate(strata, GRADES, None, 30, both * 0)
    assert (first + allocate(strata, GRADES, None, 70, first)).tolist() == both.tolist()


def test_the_forecast_for_a_useless_judge_is_the_widest_that_labels_alone_give():
    strata, counts = plan(GRADES, 100)
    good, useless = expected_width(strata, GRADES, None, counts, np.arange(2000))
    assert useless == pytest.approx(0.192, abs=0.005)
    assert good < 0.75 * useless
    assert expected_width(strata, GRADES, None, counts, np.arange(2000) // 50)[0] > good
