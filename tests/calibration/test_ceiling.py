from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, recall_score

from judge_workbench.calibration.raters import human_ceiling
from judge_workbench.records import BINARY
from tests.calibration.rated import FIVE, answered, flipped, graded, rated


def test_it_matches_scikit_learn_on_every_pair_of_raters():
    rng = np.random.default_rng(0)
    quality, scale = rng.normal(size=80), FIVE.with_pass_mark(3)
    table, judged = graded(rng, quality, 0.7, raters=4), graded(rng, quality + 0.5, 0.5)
    table[1:, :5], table[2:, 5:30], judged[-3:] = np.nan, np.nan, np.nan
    rows = []
    for labels, verdict in zip(table.T[:-3], judged[:-3], strict=True):
        pairs = list(permutations(labels[~np.isnan(labels)], 2))
        rows += [(other, left_out, verdict, 1 / len(pairs)) for left_out, other in pairs]
    other, left_out, verdict, weight = np.array(rows).T
    found = human_ceiling(rated(table, scale), answered(judged, scale))
    assert (found.items, found.measure) == (72, "quadratic kappa")
    for name, said in (("humans", left_out), ("judge", verdict)):
        kappa = cohen_kappa_score(other, said, weights="quadratic", sample_weight=weight)
        recalls = recall_score(other >= 2, said >= 2, average=None, sample_weight=weight)
        assert getattr(found, name).value == pytest.approx(kappa)
        assert [
            getattr(side, name).value for side in (found.fail_recall, found.pass_recall)
        ] == pytest.approx(recalls)
    for part in (found, found.fail_recall, found.pass_recall):
        assert part.gap.value == pytest.approx(part.judge.value - part.humans.value)


@pytest.mark.parametrize("scale", [BINARY, FIVE.with_pass_mark(3)], ids=str)
def test_a_judge_that_is_just_another_rater_has_no_gap(scale):
    """Four raters take turns as the judge, so no luck separates the two sides."""
    rng = np.random.default_rng(1)
    quality = rng.normal(size=500)
    views = graded(rng, quality, 0.7, raters=4) if scale.graded else flipped(rng, quality > 0, 0.15, raters=4)
    *labels, judged = np.hstack([np.roll(views, turn, axis=0) for turn in range(4)])
    found = human_ceiling(rated(labels, scale), answered(judged, scale))
    for gap in (found.gap, found.fail_recall.gap, found.pass_recall.gap):
        assert gap.value == pytest.approx(0)
        assert -0.05 < gap.low < 0 < gap.high < 0.05


def test_always_passing_hides_overall_but_not_on_the_failures():
    rng = np.random.default_rng(2)
    labels = flipped(rng, rng.random(1000) < 0.96, 0.02, raters=3)
    found = human_ceiling(rated(labels), answered(np.ones(1000)))
    assert found.gap.low > -0.05
    assert found.fail_recall.gap.high < -0.4


def test_a_constant_middle_grade_does_not_look_human():
    rng = np.random.default_rng(3)
    labels = graded(rng, 0.6 * rng.normal(size=300), 0.6, raters=3)
    found = human_ceiling(rated(labels, FIVE), answered(np.full(300, 2), FIVE))
    assert found.judge.value == pytest.approx(0)
    assert found.gap.high < -0.25


def test_a_pass_fail_judge_is_held_to_the_raters_passes():
    ratings = rated([[0, 3, 4], [1, 4, 1]], FIVE.with_pass_mark(4))
    found = human_ceiling(ratings, answered([0, 1, 1], pass_fail_only=True))
    assert found.measure == "pass/fail agreement"
    assert (found.humans.value, found.judge.value) == pytest.approx((2 / 3, 5 / 6))


def test_one_rater_has_no_ceiling():
    found = human_ceiling(rated([0, 1]), answered([0, 1]))
    assert found.items == 0
    assert found.gap.reason == found.fail_recall.gap.reason == "no scored item has a second rater"
