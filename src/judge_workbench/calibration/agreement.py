"""How well one judge agrees with the raters' consensus."""

from typing import Any

import numpy as np

from judge_workbench.calibration.alt_test import DEFAULT_EPSILON, alt_test
from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.compared import Compared, decided, on_pass_mark, on_scale
from judge_workbench.calibration.positions import numbers_at
from judge_workbench.calibration.probabilities import probability_scores
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.calibration.systems import system_ranking
from judge_workbench.records import Estimate
from judge_workbench.stats.agreement import (
    NO_ITEMS,
    balanced_accuracy,
    balanced_mean,
    cohen_kappa,
    confusion,
    f1,
    gwet_ac1,
    matthews,
)
from judge_workbench.stats.alpha import krippendorff_alpha
from judge_workbench.stats.correlation import kendall_tau, spearman
from judge_workbench.stats.means import bounded_mean, proportion

_NO_GRADES = Estimate.undefined("this judge answers only pass or fail, and gives no grade")
NO_CLASSES = Estimate.undefined("a continuous scale has no classes: see alpha, or set --pass-at")
_NO_PASS_MARK = Estimate.undefined("the scale has no pass mark")

_OF_CLASSES = ("balanced_accuracy", "mcc", "ac1", "quadratic_kappa")
_OF_GRADES = ("spearman", "kendall_tau", "mean_error", "mae")
_SIDES = ["fail", "pass"]


def agreement(ratings: Ratings, answers: Answers, *, alt_epsilon: float = DEFAULT_EPSILON) -> dict[str, Any]:
    """On the items that have a consensus. Only `accuracy_all` counts the unscored, as wrong."""
    found = headline(ratings, answers)
    pass_fail = found.pop("pass_fail") | _more_on_pass_mark(ratings, answers)
    return {
        **found,
        **_more_on_scale(ratings, answers),
        "pass_fail": pass_fail | probability_scores(ratings, answers),
        **system_ranking(ratings, answers),
        "alt_test": alt_test(ratings, answers, epsilon=alt_epsilon),
    }


def headline(ratings: Ratings, answers: Answers) -> dict[str, Any]:
    """The part of `agreement` that a verdict or a slice needs, at a fraction of the cost."""
    found: dict[str, Any] = _headline_on_scale(ratings, answers)
    if ratings.scale.pass_at is None:
        return {**found, "pass_fail": dict.fromkeys(("kappa", "pass_recall", "fail_recall"), _NO_PASS_MARK)}
    sides = on_pass_mark(ratings, answers).scored
    binary = ratings.scale.kind == "binary"
    kappa = found["kappa"] if binary else cohen_kappa(sides.truth, sides.judged, 2, sides.design)
    return {**found, "pass_fail": {"kappa": kappa, **class_recalls(ratings, answers)}}


def accuracy_of_all(ratings: Ratings, answers: Answers) -> Estimate:
    if not answers.share_scale(ratings):
        return _NO_GRADES
    return NO_CLASSES if ratings.scale.kind == "interval" else _accuracy(on_scale(ratings, answers))


def class_recalls(ratings: Ratings, answers: Answers) -> dict[str, Estimate]:
    sides = on_pass_mark(ratings, answers).scored
    return {"pass_recall": _recall(sides, 1, "pass"), "fail_recall": _recall(sides, 0, "fail")}


def _headline_on_scale(ratings: Ratings, answers: Answers) -> dict[str, Estimate]:
    if not answers.share_scale(ratings):
        return dict.fromkeys(("accuracy", "kappa", "alpha"), _NO_GRADES)
    both = on_scale(ratings, answers).scored
    items = np.tile(np.arange(len(both)), 2)
    values = np.concatenate([both.truth, both.judged])
    alpha = krippendorff_alpha(items, values, ratings.level, both.design) if len(both) else NO_ITEMS
    if ratings.scale.kind == "interval":
        return {"accuracy": NO_CLASSES, "kappa": NO_CLASSES, "alpha": alpha}
    kappa = cohen_kappa(both.truth, both.judged, len(ratings.scale.levels), both.design)
    found = {"accuracy": _accuracy(both), "kappa": kappa, "alpha": alpha}
    if ratings.scale.kind == "pairwise":
        chosen = both.where(decided(both.truth))
        no_side = Estimate.undefined("people chose a side on no scored pair")
        found["accuracy_decided"] = _accuracy(chosen) if len(chosen) else no_side
    return found


def _more_on_scale(ratings: Ratings, answers: Answers) -> dict[str, Any]:
    scale = ratings.scale
    if not answers.share_scale(ratings):
        of_classes = () if scale.kind == "interval" else _OF_CLASSES
        return dict.fromkeys(("accuracy_all", *of_classes, *_OF_GRADES), _NO_GRADES)
    if scale.kind == "interval":
        return {"accuracy_all": NO_CLASSES, **_of_grades(ratings, answers)}
    every = on_scale(ratings, answers)
    both, names = every.scored, [str(level) for level in scale.ranked]
    found = {
        **_of_classes(every, names),
        "recall": {name: _recall(both, code, name) for code, name in enumerate(names)},
        "precision": {name: _precision(both, code, name) for code, name in enumerate(names)},
        "f1": {name: _f1(both, code) for code, name in enumerate(names)},
    }
    if scale.kind == "ordinal":
        quadratic = cohen_kappa(both.truth, both.judged, len(names), both.design, weights="quadratic")
        found |= {"quadratic_kappa": quadratic, **_of_grades(ratings, answers)}
    return found


def _more_on_pass_mark(ratings: Ratings, answers: Answers) -> dict[str, Any]:
    if ratings.scale.pass_at is None:
        return {}
    every = on_pass_mark(ratings, answers)
    both = every.scored
    return {
        "accuracy": _accuracy(both),
        **_of_classes(every, _SIDES),
        "fail_precision": _precision(both, 0, "fail"),
        "fail_f1": _f1(both, 0),
        "human_rate": proportion(both.truth, both.design),
        "judge_rate": proportion(both.judged, both.design),
    }


def _of_classes(every: Compared, names: list[str]) -> dict[str, Any]:
    both, size = every.scored, len(names)
    return {
        "accuracy_all": _accuracy(every),
        "balanced_accuracy": balanced_accuracy(both.truth, both.judged, size, both.design),
        "mcc": matthews(both.truth, both.judged, size, both.design),
        "ac1": gwet_ac1(both.truth, both.judged, size, both.design),
        "confusion": _confusion(both, names),
    }


def _confusion(both: Compared, names: list[str]) -> dict[str, Any]:
    """`counts` are of the labelled items, and `shares` of all that they stand for."""
    found = {"levels": names, "counts": confusion(both.truth, both.judged, len(names)).tolist()}
    if (weights := both.design.weights) is None or not len(both):
        return found
    shares = confusion(both.truth, both.judged, len(names), weights) / weights.sum()
    return {**found, "shares": shares.tolist()}


def _of_grades(ratings: Ratings, answers: Answers) -> dict[str, Estimate]:
    scale, scored = ratings.scale, ~np.isnan(answers.position + ratings.consensus)
    both = on_scale(ratings, answers).scored
    # Against a median that was rounded down, a fair judge would look lenient.
    people, judge = (numbers_at(side, scale) for side in (ratings.median[scored], both.judged))
    span = float(np.ptp([scale.number(level) for level in scale.levels]))
    errors = np.clip(judge - people, -span, span)
    return {
        "spearman": spearman(both.truth, both.judged, both.design),
        "kendall_tau": kendall_tau(both.truth, both.judged, both.design),
        "mean_error": balanced_mean(errors, both.design, low=-span, high=span),
        "mae": bounded_mean(np.abs(errors), both.design, low=0, high=span),
    }


def _accuracy(items: Compared) -> Estimate:
    return proportion(items.truth == items.judged, items.design)


def _of_class(members: Compared) -> Estimate:
    """A class may have only a handful of items, as failures do at a high pass rate."""
    return proportion(members.truth == members.judged, members.design, exact_if_few=True)


def _recall(both: Compared, code: int, name: str) -> Estimate:
    members = both.where(both.truth == code)
    return _of_class(members) if len(members) else Estimate.undefined(f"no scored item is labelled {name}")


def _precision(both: Compared, code: int, name: str) -> Estimate:
    members = both.where(both.judged == code)
    return _of_class(members) if len(members) else Estimate.undefined(f"the judge never said {name}")


def _f1(both: Compared, code: int) -> Estimate:
    return f1(both.truth == code, both.judged == code, both.design)
