"""Several judges in order, with how far each is behind the best."""

import math
from collections.abc import Sequence
from typing import Any

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.lead_score import lead_items, lead_measure, lead_over, lead_score
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.calibration.standing import WORST_FIRST
from judge_workbench.records import Assessment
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


def best_judge(assessment: Assessment, records: Sequence[dict[str, Any]], in_use: str | None) -> str:
    """By the trust verdict, and then by the score. Of two `records` on one judge, the first counts.

    If the judge `in_use` has no calibration, it gives way only to a trusted one.
    """
    today = {each.judge.name: each.judge.fingerprint for each in assessment.verdicts}
    merits: dict[str, tuple[int, float]] = {}
    for record in records:
        scores = {each["name"]: each["score"]["value"] for each in record["ranking"]["judges"]}
        for judge in record["judges"]:
            name, trust = judge["name"], WORST_FIRST.index(judge["verdict"])
            if today.get(name) == judge["fingerprint"]:
                merits.setdefault(name, (trust, -math.inf if scores[name] is None else scores[name]))
    if not merits:
        return assessment.lead
    best = max(merits, key=lambda name: (merits[name], name == in_use))
    is_untried = in_use in today and in_use not in merits and WORST_FIRST[merits[best][0]] != "trusted"
    return in_use if in_use and is_untried else best
