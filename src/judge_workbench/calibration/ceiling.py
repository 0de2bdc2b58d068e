"""The human ceiling: how well a rater agrees with the other raters, and the judge with the same ones.

Each rater of an item is left out in turn, and both that rater and the judge are scored against each of
the rest. Neither is scored against a consensus, which is easier to match than one person.
"""

from typing import Any

import numpy as np

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.compared import labels_and_verdicts
from judge_workbench.calibration.peers import others_matching
from judge_workbench.calibration.ratings import Ratings, passing, unit_range
from judge_workbench.records import Estimate
from judge_workbench.stats.agreement import (
    SAME_GRADE,
    balanced_mean,
    concordance,
    concordance_gap,
    moments,
    rater_moments,
    unequal_grades,
)
from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.design import SampleDesign

_PARTS = ("humans", "judge", "gap")
_NO_SECOND_RATER = Estimate.undefined("no scored item has a second rater")


def human_ceiling(ratings: Ratings, answers: Answers) -> dict[str, Any]:
    """On the scored items with two raters or more, whatever their number. `gap` is judge minus humans."""
    used = (ratings.label_counts > 1) & ~np.isnan(answers.position)
    kept = used[ratings.item]
    item = (np.cumsum(used) - 1)[ratings.item[kept]]
    design = ratings.design[used]
    labels, verdicts, graded = labels_and_verdicts(ratings, answers)
    labels, verdicts = labels[kept], verdicts[used]
    if not used.any():
        overall = dict.fromkeys(_PARTS, _NO_SECOND_RATER)
    elif graded:
        scale = ratings.scale
        overall = _on_grades(item, unit_range(labels, scale), unit_range(verdicts, scale), design)
    else:
        overall = _on_classes(item, labels, verdicts, design)
    measure = (
        "quadratic kappa"
        if graded
        else "agreement"
        if answers.share_scale(ratings)
        else "pass/fail agreement"
    )
    found: dict[str, Any] = {"items": int(used.sum()), "measure": measure, **overall}
    if ratings.scale.pass_at is not None:
        passed = passing(ratings.position[kept], ratings.scale)
        judge_passed = passing(answers.position[used], answers.scale)
        found["pass_recall"] = _on_one_side(item, passed, judge_passed, design, "passed")
        found["fail_recall"] = _on_one_side(item, 1 - passed, 1 - judge_passed, design, "failed")
    return found


def _on_classes(item: Ints, labels: Floats, verdicts: Floats, design: SampleDesign) -> dict[str, Estimate]:
    raters = np.bincount(item)
    humans = np.bincount(item, others_matching(item, labels)) / (raters * (raters - 1))
    return _side_by_side(humans, np.bincount(item, labels == verdicts[item]) / raters, design)


def _on_one_side(
    item: Ints, said: Floats, judge_said: Floats, design: SampleDesign, verb: str
) -> dict[str, Estimate]:
    """When one rater puts an item on this side, how often another does too, and how often the judge."""
    if not said.any():
        nobody = Estimate.undefined(f"no rater {verb} a scored item that has a second rater")
        return dict.fromkeys(_PARTS, nobody if len(item) else _NO_SECOND_RATER)
    votes = np.bincount(item, said)
    some = votes > 0
    votes, raters = votes[some], np.bincount(item)[some]
    return _side_by_side((votes - 1) / (raters - 1), judge_said[some], design[some], votes / raters)


def _side_by_side(
    humans: Floats, judge: Floats, design: SampleDesign, weights: Floats | None = None
) -> dict[str, Estimate]:
    return {
        "humans": balanced_mean(humans, design, low=0, high=1, weights=weights),
        "judge": balanced_mean(judge, design, low=0, high=1, weights=weights),
        "gap": balanced_mean(judge - humans, design, low=-1, high=1, weights=weights),
    }


def _on_grades(item: Ints, labels: Floats, verdicts: Floats, design: SampleDesign) -> dict[str, Estimate]:
    """Plain closeness would flatter a constant middle grade, which is never far off. Its kappa is 0."""
    if not np.ptp(labels):
        return dict.fromkeys(_PARTS, SAME_GRADE)
    raters = np.bincount(item).astype(np.float64)
    mean = np.bincount(item, labels) / raters
    variance = np.bincount(item, (labels - mean[item]) ** 2) / raters
    judge, humans = moments(mean, variance, verdicts), rater_moments(mean, variance, raters)

    # Imagined items: everyone gives the usual grade but the judge, or but one rater, or without exception.
    usual, odd = unequal_grades(np.append(labels, verdicts))
    typical = np.full(len(usual), raters.mean().round())
    split = (usual + (odd - usual) / typical, (odd - usual) ** 2 * (typical - 1) / typical**2)
    unanimous, judge_astray = moments(usual, 0.0, usual), moments(usual, 0.0, odd)
    rater_astray = rater_moments(*split, typical)
    gap_items = np.hstack([judge_astray, unanimous]), np.hstack([moments(*split, usual), rater_astray])
    return {
        "humans": concordance(humans, (rater_astray, unanimous), design),
        "judge": concordance(judge, (judge_astray, unanimous), design),
        "gap": concordance_gap(np.hstack([judge, humans]), gap_items, design),
    }
