"""How well the raters agree with each other."""

from typing import Any

import numpy as np

from judge_workbench.calibration.peers import distance_to_others, labels_by_rater, others_matching
from judge_workbench.calibration.ratings import Ratings, unit_range
from judge_workbench.records import Estimate
from judge_workbench.stats.alpha import krippendorff_alpha
from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.means import bounded_mean
from judge_workbench.stats.significance import mean_clearly_above

MOST_LISTED = 20
_FEWEST_ITEMS = 10
_FALSE_ALARMS = 0.05
# How far under the rest an outlier is. Grades rarely differ by much of their scale, so theirs is less.
_FAR_ON_CLASSES = 0.1
_FAR_ON_GRADES = 0.05


def among_raters(ratings: Ratings) -> dict[str, Any]:
    """`by_rater` lists the outliers, then those with the most labels, up to `MOST_LISTED` in all."""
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
    return {
        "raters": len(ratings.raters),
        "alpha": alpha,
        "labels": len(ratings.item),
        "sources": ratings.sources,
        "items": len(ratings.runs),
        "items_with_several_raters": shared,
        "no_majority": int(np.isnan(ratings.consensus).sum()),
        "adjudicated": ratings.adjudicated,
        "disputed": ratings.disputed,
        **({"rounded": int((ratings.median > ratings.consensus).sum())} if graded else {}),
        "rater_measure": "closeness" if graded else "agreement",
        "by_rater": [
            {
                "name": ratings.raters[rater],
                "labels": len(labels[rater]),
                "agreement": _with_others(ratings, apart, labels[rater]),
            }
            for rater in listed[:MOST_LISTED]
        ],
        "outliers": [ratings.raters[rater] for rater in sorted(outliers)],
    }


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
