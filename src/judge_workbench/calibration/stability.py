"""Whether a judge gives the same verdict when it is asked again."""

from typing import Any

import numpy as np

from judge_workbench.calibration.agreement import NO_CLASSES
from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.peers import others_matching
from judge_workbench.calibration.ratings import Ratings, passing
from judge_workbench.records import Estimate
from judge_workbench.stats.alpha import krippendorff_alpha
from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.design import SampleDesign
from judge_workbench.stats.means import bounded_mean

_NO_REPEATS = Estimate.undefined("each item was judged once: add --repeats 3")
_NONE_SCORED = Estimate.undefined("no item has two scored repeats")
_CONSTANT = Estimate.undefined("the judge gave one verdict every time, so chance explains all agreement")


def stability(ratings: Ratings, answers: Answers) -> dict[str, Any]:
    """`consistency` is the chance that two scored repeats of an item agree; `alpha` takes them as raters.

    Neither depends on how many repeats there are. `unscored_repeats` counts those left out.
    """
    repeats = [(at, repeat) for at, each in enumerate(answers.judgements) for repeat in each.repeats]
    scored = [(at, answers.scale.position(each.verdict)) for at, each in repeats if each.verdict is not None]
    most = max((len(each.repeats) for each in answers.judgements), default=0)
    counts = {"repeats": max(most, 1), "unscored_repeats": len(repeats) - len(scored)}
    item = np.array([at for at, _ in scored], dtype=np.int64)
    paired = np.bincount(item)[item] > 1
    if not paired.any():
        return {
            **counts,
            **dict.fromkeys(("consistency", "alpha"), _NONE_SCORED if most > 1 else _NO_REPEATS),
        }
    item, position = item[paired], np.array([position for _, position in scored])[paired]
    level = ratings.level if answers.share_scale(ratings) else "nominal"
    return {
        **counts,
        "consistency": _consistency(item, position, answers, ratings.design),
        "alpha": krippendorff_alpha(item, position, level, ratings.design) if np.ptp(position) else _CONSTANT,
    }


def _consistency(item: Ints, position: Floats, answers: Answers, design: SampleDesign) -> Estimate:
    if answers.scale.kind == "interval":
        if answers.scale.pass_at is None:
            return NO_CLASSES
        position = passing(position, answers.scale)
    items, owner, counts = np.unique(item, return_inverse=True, return_counts=True)
    shares = np.bincount(owner, others_matching(owner, position)) / (counts * (counts - 1))
    return bounded_mean(shares, design[items], low=0, high=1)
