"""Whether a judge puts the systems in the order that people do."""

import numpy as np

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.ratings import Ratings, passing, unit_range
from judge_workbench.records import Estimate
from judge_workbench.stats.correlation import group_order

_FEWEST_SYSTEMS = 3


def system_ranking(ratings: Ratings, answers: Answers) -> dict[str, Estimate]:
    """By mean grade or pass rate; for pairs, by win rate with ties as a half. Classes have no order."""
    scale, runs, design = ratings.scale, ratings.runs, ratings.design
    pairs = scale.kind == "pairwise"
    systems = [r.system_b for r in runs] + [r.system_a for r in runs] if pairs else [r.system for r in runs]
    names = sorted({name for name in systems if name is not None})
    if scale.kind == "nominal" or len(names) < _FEWEST_SYSTEMS:
        return {}
    if answers.share_scale(ratings):
        truth = unit_range(ratings.median if scale.graded else ratings.consensus, scale)
    else:
        truth = passing(ratings.consensus, scale)
    judged = unit_range(answers.position, answers.scale)
    if pairs:  # the scale runs from a win for `a` to a win for `b`
        truth, judged = np.append(truth, 1 - truth), np.append(judged, 1 - judged)
        design = design[np.tile(np.arange(len(runs)), 2)]
    code: dict[str | None, int] = {name: at for at, name in enumerate(names)}
    groups = np.array([code.get(name, -1) for name in systems])
    used = (groups >= 0) & ~np.isnan(truth + judged)
    return {"system_ranking": group_order(truth[used], judged[used], groups[used], design[used])}
