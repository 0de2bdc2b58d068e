"""The one score on which judges are compared. An unscored item is wrong, so skipping one never pays."""

from typing import Literal

import numpy as np

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.compared import Compared, decided, on_pass_mark, on_scale
from judge_workbench.calibration.ratings import Ratings, unit_range
from judge_workbench.records import Estimate, Scale
from judge_workbench.stats.agreement import (
    ONE_CLASS,
    SAME_GRADE,
    balanced_mean,
    concordance,
    concordance_gap,
    moments,
    unequal_grades,
)
from judge_workbench.stats.means import proportion

Measure = Literal["balanced accuracy", "quadratic kappa", "accuracy where people chose a side", "accuracy"]

CONSTANT_SCORES: dict[Measure, float] = {"balanced accuracy": 0.5, "quadratic kappa": 0.0}
"""What a judge that always gives one answer scores, where that doesn't depend on the items."""


def lead_measure(scale: Scale) -> Measure:
    if scale.pass_at is not None:
        return "balanced accuracy"
    if scale.graded:
        return "quadratic kappa"
    return "accuracy where people chose a side" if scale.kind == "pairwise" else "accuracy"


def lead_items(ratings: Ratings, answers: Answers) -> Compared:
    """The items that the score is taken on, which are the same for every judge."""
    scale = ratings.scale
    if scale.pass_at is not None:
        return on_pass_mark(ratings, answers)
    items = on_scale(ratings, answers)
    if scale.graded:
        return Compared(unit_range(items.truth, scale), unit_range(items.judged, scale), items.design)
    return items.where(decided(items.truth)) if scale.kind == "pairwise" else items


def lead_score(ratings: Ratings, answers: Answers) -> Estimate:
    measure, items = lead_measure(ratings.scale), lead_items(ratings, answers)
    if undefined := _undefined(measure, items):
        return undefined
    hits, design = items.truth == items.judged, items.design
    if measure == "balanced accuracy":
        return balanced_mean(hits, design, low=0, high=1, groups=items.truth)
    if measure == "quadratic kappa":
        usual, odd = unequal_grades(np.append(items.truth, items.judged))
        imagined = moments(usual, 0.0, odd), moments(usual, 0.0, usual)
        return concordance(moments(items.truth, 0.0, items.judged), imagined, design)
    return proportion(hits, design)


def lead_over(ratings: Ratings, answers: Answers, rival: Answers) -> Estimate:
    """One judge's score minus another's, paired by item and clustered by task."""
    measure, own, other = (
        lead_measure(ratings.scale),
        lead_items(ratings, answers),
        lead_items(ratings, rival),
    )
    if undefined := _undefined(measure, own):
        return undefined
    truth, design = own.truth, own.design
    if measure == "quadratic kappa":
        usual, odd = unequal_grades(np.concatenate([truth, own.judged, other.judged]))
        wrong, right = moments(usual, 0.0, odd), moments(usual, 0.0, usual)
        rows = np.hstack([moments(truth, 0.0, own.judged), moments(truth, 0.0, other.judged)])
        return concordance_gap(rows, (np.hstack([wrong, right]), np.hstack([right, wrong])), design)
    differences = (own.judged == truth).astype(np.float64) - (other.judged == truth)
    groups = truth if measure == "balanced accuracy" else None
    return balanced_mean(differences, design, low=-1, high=1, groups=groups)


def _undefined(measure: Measure, items: Compared) -> Estimate | None:
    if not len(items):
        pairs = measure == "accuracy where people chose a side"
        return Estimate.undefined("people chose a side on no pair" if pairs else "no item has a consensus")
    if measure in CONSTANT_SCORES and not np.ptp(items.truth):
        return ONE_CLASS if measure == "balanced accuracy" else SAME_GRADE
    return None
