"""The alternative annotator test (Calderon, Reichart and Dror, 2025): could the judge replace a rater?"""

from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.compared import labels_and_verdicts
from judge_workbench.calibration.peers import labels_by_rater, others_matching
from judge_workbench.calibration.ratings import Ratings, unit_range
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.significance import p_below

DEFAULT_EPSILON = 0.2
FEWEST_ITEMS = 30
_FALSE_DISCOVERIES = 0.05
_ROUNDING = 1e-9
_UNWEIGHTED = "it assumes equal weights, so it describes the labelled items alone, and decides nothing"


def alt_test(ratings: Ratings, answers: Answers, *, epsilon: float = DEFAULT_EPSILON) -> dict[str, Any]:
    """Leave out each rater, and ask whether the judge is within `epsilon` of them at matching the rest.

    `winning_rate` is the share of raters for whom it is. `advantage` is the share of a rater's items on
    which the judge does at least as well, averaged over raters. The t-tests are clustered by task.
    """
    if not 0 <= epsilon <= 1:
        raise ValueError(f"epsilon must lie in 0..1, not {epsilon}")
    usable = ((ratings.label_counts > 1) & ~np.isnan(answers.position))[ratings.item]
    lead, clusters = _judge_lead(ratings, answers)[usable], ratings.clusters[ratings.item[usable]]
    tested = [
        own
        for own in labels_by_rater(ratings.rater[usable], len(ratings.raters))
        if len(own) >= FEWEST_ITEMS and np.ptp(clusters[own])
    ]
    setting: dict[str, Any] = {"epsilon": float(epsilon), "raters": len(tested)}
    if ratings.weights is not None:
        setting["caveat"] = _UNWEIGHTED
    if not tested:
        reason = (
            f"no rater has {FEWEST_ITEMS} scored items, from several tasks, that another rater labelled too"
        )
        return {"winning_rate": None, "advantage": None, **setting, "reason": reason}
    # A tie credits both sides, so the rater's wins minus the judge's are the lead with its sign turned.
    p_values = [p_below(-lead[own], clusters[own], epsilon) for own in tested]
    won = false_discovery_control(p_values, method="by") <= _FALSE_DISCOVERIES
    advantage = np.mean([np.mean(lead[own] >= 0) for own in tested])
    return {"winning_rate": float(np.mean(won)), "advantage": float(advantage), **setting}


def _judge_lead(ratings: Ratings, answers: Answers) -> Floats:
    """For each label: 1 where the judge is closer than it to the item's other labels, -1 where further."""
    labels, verdicts, graded = labels_and_verdicts(ratings, answers)
    item, judged = ratings.item, verdicts[ratings.item]
    if graded:
        labels, judged = unit_range(labels, ratings.scale), unit_range(judged, ratings.scale)
        # Whoever is nearer to the others' mean has the lower root mean squared error against them.
        others = (np.bincount(item, labels)[item] - labels) / np.maximum(ratings.label_counts[item] - 1, 1)
        lead = np.abs(labels - others) - np.abs(judged - others)
    else:
        matched = labels == judged
        lead = np.bincount(item, matched)[item] - matched - others_matching(item, labels)
    return np.where(np.abs(lead) > _ROUNDING, np.sign(lead), 0.0)
