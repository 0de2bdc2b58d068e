"""How well the raters agree with each other, and the human ceiling that this sets for a judge.

For the ceiling, each rater of an item is left out in turn, and both that rater and the judge are scored
against each of the rest. Neither is scored against a consensus, which is easier to match than one person.
"""

import numpy as np

from judge_workbench.calibration.answers import Answers, labels_and_verdicts
from judge_workbench.calibration.ratings import (
    Ratings,
    distance_to_others,
    labels_by_rater,
    others_matching,
    passing,
    unit_range,
)
from judge_workbench.records import Estimate
from judge_workbench.records.calibration import Ceiling, CeilingGap, RaterAgreement, RaterSummary
from judge_workbench.stats.agreement import (
    SAME_GRADE,
    balanced_mean,
    concordance,
    concordance_gap,
    moments,
    rater_moments,
    unequal_grades,
)
from judge_workbench.stats.alpha import krippendorff_alpha
from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.design import SampleDesign
from judge_workbench.stats.means import bounded_mean
from judge_workbench.stats.significance import mean_clearly_above

MOST_LISTED = 20
_FEWEST_ITEMS = 10
_FALSE_ALARMS = 0.05
# How far under the rest an outlier is. Grades rarely differ by much of their scale, so theirs is less.
_FAR_ON_CLASSES = 0.1
_FAR_ON_GRADES = 0.05

_NO_SECOND_RATER = Estimate.undefined("no scored item has a second rater")


def among_raters(ratings: Ratings) -> RaterAgreement:
    shared = int((ratings.label_counts > 1).sum())
    alpha = (
        krippendorff_alpha(ratings.item, ratings.position, ratings.level, ratings.design)
        if shared
        else Estimate.undefined("no item has a second rater")
    )
    apart = _apart(ratings)
    labels = labels_by_rater(ratings.rater, len(ratings.raters))
    outliers = _outliers(ratings, apart, labels)
    listed = sorted(range(len(labels)), key=lambda rater: (rater not in outliers, -len(labels[rater])))
    graded = ratings.scale.graded
    return RaterAgreement(
        raters=len(ratings.raters),
        alpha=alpha,
        labels=len(ratings.item),
        sources=ratings.sources,
        items=len(ratings.runs),
        items_with_several_raters=shared,
        no_majority=int(np.isnan(ratings.consensus).sum()),
        adjudicated=ratings.adjudicated,
        disputed=ratings.disputed,
        rounded=int((ratings.median > ratings.consensus).sum()) if graded else None,
        rater_measure="closeness" if graded else "agreement",
        by_rater=[
            RaterSummary(
                name=ratings.raters[rater],
                labels=len(labels[rater]),
                agreement=_with_others(ratings, apart, labels[rater]),
            )
            for rater in listed[:MOST_LISTED]
        ],
        outliers=[ratings.raters[rater] for rater in sorted(outliers)],
    )


def human_ceiling(ratings: Ratings, answers: Answers) -> Ceiling:
    """On the scored items with two raters or more, whatever their number."""
    used = (ratings.label_counts > 1) & ~np.isnan(answers.position)
    kept = used[ratings.item]
    item = (np.cumsum(used) - 1)[ratings.item[kept]]
    design = ratings.design[used]
    labels, verdicts, graded = labels_and_verdicts(ratings, answers)
    labels, verdicts = labels[kept], verdicts[used]
    if not used.any():
        overall = _undefined(_NO_SECOND_RATER)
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
    passes = failures = None
    if ratings.scale.pass_at is not None:
        passed = passing(ratings.position[kept], ratings.scale)
        judge_passed = passing(answers.position[used], answers.scale)
        passes = _on_one_side(item, passed, judge_passed, design, "passed")
        failures = _on_one_side(item, 1 - passed, 1 - judge_passed, design, "failed")
    return Ceiling(
        items=int(used.sum()), measure=measure, **dict(overall), pass_recall=passes, fail_recall=failures
    )


def _apart(ratings: Ratings) -> Floats:
    """Each label's total distance from the others of its item: 1 for another class, or for a whole scale."""
    if ratings.scale.graded:
        return distance_to_others(ratings.item, unit_range(ratings.position, ratings.scale))
    return ratings.label_counts[ratings.item] - 1 - others_matching(ratings.item, ratings.position)


def _with_others(ratings: Ratings, apart: Floats, own: Ints) -> Estimate:
    shared = own[ratings.label_counts[ratings.item[own]] > 1]
    if not len(shared):
        return Estimate.undefined("no other rater labelled the same items")
    item = ratings.item[shared]
    closeness = np.clip(1 - apart[shared] / (ratings.label_counts[item] - 1), 0, 1)
    return bounded_mean(closeness, ratings.design[item], low=0, high=1)


def _outliers(ratings: Ratings, apart: Floats, labels: list[Ints]) -> set[int]:
    """Raters who agree with the rest far less than the rest agree with each other on the same items.

    So a rater who was dealt the hard items is not blamed. It takes three raters: with two, a
    disagreement belongs to both.
    """
    others = ratings.label_counts[ratings.item] - 1
    among_rest = np.bincount(ratings.item, apart)[ratings.item] - 2 * apart
    shortfall = apart / np.maximum(others, 1) - among_rest / np.maximum(others * (others - 1), 1)
    shares, design = np.clip((1 + shortfall) / 2, 0, 1), ratings.design[ratings.item]
    bound = (1 + (_FAR_ON_GRADES if ratings.scale.graded else _FAR_ON_CLASSES)) / 2
    usable = {rater: own[others[own] > 1] for rater, own in enumerate(labels)}
    tested = {rater: own for rater, own in usable.items() if len(own) >= _FEWEST_ITEMS}
    return {
        rater
        for rater, own in tested.items()
        if mean_clearly_above(shares[own], design[own], bound, _FALSE_ALARMS / len(tested))
    }


def _on_classes(item: Ints, labels: Floats, verdicts: Floats, design: SampleDesign) -> CeilingGap:
    raters = np.bincount(item)
    humans = np.bincount(item, others_matching(item, labels)) / (raters * (raters - 1))
    return _side_by_side(humans, np.bincount(item, labels == verdicts[item]) / raters, design)


def _on_one_side(item: Ints, said: Floats, judge_said: Floats, design: SampleDesign, verb: str) -> CeilingGap:
    """When one rater puts an item on this side, how often another does too, and how often the judge."""
    if not said.any():
        nobody = Estimate.undefined(f"no rater {verb} a scored item that has a second rater")
        return _undefined(nobody if len(item) else _NO_SECOND_RATER)
    votes = np.bincount(item, said)
    some = votes > 0
    votes, raters = votes[some], np.bincount(item)[some]
    return _side_by_side((votes - 1) / (raters - 1), judge_said[some], design[some], votes / raters)


def _side_by_side(
    humans: Floats, judge: Floats, design: SampleDesign, weights: Floats | None = None
) -> CeilingGap:
    return CeilingGap(
        humans=balanced_mean(humans, design, low=0, high=1, weights=weights),
        judge=balanced_mean(judge, design, low=0, high=1, weights=weights),
        gap=balanced_mean(judge - humans, design, low=-1, high=1, weights=weights),
    )


def _on_grades(item: Ints, labels: Floats, verdicts: Floats, design: SampleDesign) -> CeilingGap:
    """Plain closeness would flatter a constant middle grade, which is never far off. Its kappa is 0."""
    if not np.ptp(labels):
        return _undefined(SAME_GRADE)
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
    return CeilingGap(
        humans=concordance(humans, (rater_astray, unanimous), design),
        judge=concordance(judge, (judge_astray, unanimous), design),
        gap=concordance_gap(np.hstack([judge, humans]), gap_items, design),
    )


def _undefined(why: Estimate) -> CeilingGap:
    return CeilingGap(humans=why, judge=why, gap=why)
