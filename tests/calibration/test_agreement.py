import numpy as np
import pytest
from scipy.stats import kendalltau, spearmanr
from sklearn import metrics

from judge_workbench.calibration.agreement import agreement, brief_agreement
from judge_workbench.records import BINARY, PAIRWISE, Scale
from tests.calibration.rated import CONTINUOUS, FIVE, NOMINAL, answered, flipped, graded, rated

NAN = np.nan


def values(found, expected):
    return {key: dict(found)[key].value for key in expected}


def test_passes_and_probabilities_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.8
    stated = np.clip(0.25 + 0.5 * truth + rng.normal(0, 0.2, 200), 0, 1)
    judged = stated > 0.5
    found = agreement(rated(truth), answered(judged, BINARY, stated)).pass_fail
    expected = {
        "kappa": metrics.cohen_kappa_score(truth, judged),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, judged),
        "fail_recall": metrics.recall_score(~truth, ~judged),
        "fail_precision": metrics.precision_score(~truth, ~judged),
        "fail_f1": metrics.f1_score(~truth, ~judged),
        "mcc": metrics.matthews_corrcoef(truth, judged),
        "human_rate": truth.mean(),
        "judge_rate": judged.mean(),
        "auroc": metrics.roc_auc_score(truth, stated),
        "auprc": metrics.average_precision_score(~truth, 1 - stated),
        "brier": metrics.brier_score_loss(truth, stated),
    }
    assert values(found, expected) == pytest.approx(expected)


def test_grades_match_scipy_and_scikit_learn_on_the_scored_items():
    rng = np.random.default_rng(1)
    quality = rng.normal(size=150)
    labels, judged = graded(rng, quality, 0.6, raters=3), graded(rng, quality + 0.4, 0.6)
    found = agreement(rated(labels, FIVE), answered(np.where(np.arange(150) < 10, NAN, judged), FIVE))
    truth, judged = np.median(labels, axis=0)[10:], judged[10:]
    expected = {
        "quadratic_kappa": metrics.cohen_kappa_score(truth, judged, weights="quadratic"),
        "spearman": spearmanr(truth, judged).statistic,
        "kendall_tau": kendalltau(truth, judged).statistic,
        "mean_error": np.mean(judged - truth),
        "mae": metrics.mean_absolute_error(truth, judged),
        "accuracy_all": np.sum(truth == judged) / 150,
    }
    assert values(found, expected) == pytest.approx(expected)
    precision = metrics.precision_score(truth, judged, average=None)
    assert values(found.precision, "12345") == pytest.approx(dict(zip("12345", precision, strict=True)))


def test_errors_are_in_the_units_of_the_scale():
    tens = Scale.from_text("0,10,50")
    assert agreement(rated([0, 1], tens), answered([1, 2], tens)).mean_error.value == 25
    between = agreement(rated([0.5, 3.25], CONTINUOUS), answered([1, 3], CONTINUOUS))
    assert (between.mean_error.value, between.mae.value) == (0.125, 0.375)


def test_rounding_the_consensus_down_does_not_make_a_judge_lenient():
    found = agreement(rated([[1, 2], [2, 1]], FIVE), answered([1, 2], FIVE))
    assert found.mean_error.value == 0


def test_a_tie_is_wrong_where_people_chose_a_side():
    answers = answered([0, 1, 1, 2, 0], PAIRWISE, [0.9, 0.5, 0.5, 0.2, 0.6])
    found = agreement(rated([0, 0, 1, 2, 2], PAIRWISE), answers)
    assert (found.accuracy.value, found.accuracy_decided.value) == (0.6, 0.5)
    assert (found.pass_fail.auroc.value, found.pass_fail.auroc.n) == (0.75, 4)
    assert "auprc" not in found.pass_fail.to_dict()


def test_probabilities_on_some_items_are_not_used():
    found = agreement(rated([0, 1, 1]), answered([0, 1, 1], BINARY, [0.1, 0.9, None])).pass_fail
    for key in ("auroc", "auprc", "brier", "calibration_error"):
        assert getattr(found, key).reason.startswith("only 2 of 3 scored items")


def test_a_pass_fail_judge_is_compared_on_the_pass_mark_alone():
    ratings = rated([0, 1, 3, 4], FIVE.with_pass_mark(4))
    found = agreement(ratings, answered([0, 1, 1, 1], pass_fail_only=True))
    assert "gives no grade" in found.spearman.reason
    assert found.pass_fail.balanced_accuracy.value == 0.75


def test_what_does_not_apply_is_left_out():
    found = agreement(rated([0, 1, 2], NOMINAL, system="xyz"), answered([0, 1, 1], NOMINAL))
    assert not found.to_dict().keys() & {
        "spearman",
        "mae",
        "quadratic_kappa",
        "accuracy_decided",
        "system_ranking",
    }
    assert brief_agreement(rated([0, 1]), answered([0, 1])).to_dict().keys() == {
        "accuracy",
        "kappa",
        "alpha",
        "pass_fail",
    }


def test_systems_are_ranked_by_their_means():
    ratings = rated([0, 1, 2, 2, 3, 4, 4, 4], FIVE, system="wwxxyyzz")
    found = agreement(ratings, answered([0, 0, 1, 1, 4, 4, 3, NAN], FIVE)).system_ranking
    assert (found.value, found.n) == (pytest.approx(2 / 3), 4)


def test_systems_in_pairs_are_ranked_by_their_win_rates():
    ratings = rated([0, 0, 2], PAIRWISE, system_a="xyz", system_b="yzx")
    assert agreement(ratings, answered([0, 2, 2], PAIRWISE)).system_ranking.value == pytest.approx(1 / 3)


def test_copies_within_a_task_do_not_narrow_the_intervals():
    rng = np.random.default_rng(2)
    truth = rng.random(60) < 0.6
    judged, copies = flipped(rng, truth, 0.2), np.repeat(np.arange(60), 5)
    once = agreement(rated(truth), answered(judged)).pass_fail
    copied = agreement(rated(truth[copies], task=copies), answered(judged[copies])).pass_fail
    for key in once.to_dict().keys() - {"confusion"}:
        assert getattr(copied, key).high - getattr(copied, key).low > 0.85 * (
            getattr(once, key).high - getattr(once, key).low
        ), key
