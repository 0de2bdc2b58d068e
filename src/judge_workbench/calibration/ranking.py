"""Several judges in order, with how far each is behind the best."""

import math
from collections.abc import Sequence
from typing import Any

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.lead_score import lead_items, lead_measure, lead_over, lead_score
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.stats.significance import clearly_positive

_FALSE_ALARMS = 0.05


def ranking(ratings: Ratings, all_answers: Sequence[Answers]) -> dict[str, Any]:
    """Best first; equal scores keep their order. `behind_best` is the best score minus the judge's.

    Its interval is a plain 95% one. `clearly_behind` is stricter: any judge might have come first, so
    it shares a 5% chance of a false alarm among all ordered pairs of judges.
    """
    scored = [(lead_score(ratings, answers), answers) for answers in all_answers]
    scored.sort(key=lambda each: math.inf if each[0].value is None else -round(each[0].value, 12))
    judges = []
    for place, (score, answers) in enumerate(scored):
        behind, clearly = None, False
        if place:
            behind = lead_over(ratings, scored[0][1], answers)
            tail = _FALSE_ALARMS / math.perm(len(scored), 2)
            clearly = clearly_positive(behind, lead_items(ratings, answers).design.clusters, tail)
        judges.append(
            {"name": answers.judge.name, "score": score, "behind_best": behind, "clearly_behind": clearly}
        )
    return {"measure": lead_measure(ratings.scale), "judges": judges}
