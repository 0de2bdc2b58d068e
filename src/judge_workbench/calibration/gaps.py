"""What a draw's labels leave unknown, as it bears on the verdict, and how to get more of them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from judge_workbench.calibration.finding import Finding
from judge_workbench.calibration.ratings import Ratings, passing
from judge_workbench.calibration.requirements import Requirement
from judge_workbench.calibration.weighting import Reach
from judge_workbench.calibration.wording import title
from judge_workbench.errors import quoted, some
from judge_workbench.records.slices import distinct_runs
from judge_workbench.stats.means import proportion

MOST_PASSED_OVER = 0.1
_USUAL_DRAW = 100

_LABEL_THEM = "Label the runs that were passed over, making the question clearer if need be."


def distortions(reach: Reach) -> list[Finding]:
    """Why the labels may stand for other runs than these. Then only what `fails_anyway` decides."""
    if reach.missing_draws:
        reason = (
            f"The labels name the draw {some([quoted(each) for each in reach.missing_draws])}, which isn't "
            "here to weight them. A draw favours some of the judge's scores, so these figures are biased."
        )
        cure = "Calibrate the results folder that drew them, after `judge label RESULTS --import SHEET`."
        return [Finding("inconclusive", reason, cure)]
    if not reach.unseen:
        return []
    reason = (
        f"No label is from {_share(reach.unseen_share)} of the runs ({some(list(reach.unseen))}), "
        "so nothing shows how it does on those."
    )
    cure = _resume(reach) if reach.not_reached else "Draw more runs, with `judge label RESULTS -n 20`."
    return [Finding("inconclusive", reason, cure if reach.not_reached or reach.drawable else _LABEL_THEM)]


def fails_anyway(requirement: Requirement, ratings: Ratings, reach: Reach) -> bool:
    """Whether a recall would be missed even if every run of the unseen strata were one more hit."""
    name, high = requirement.name, requirement.estimate.high
    is_missed = name.endswith("_recall") and requirement.status == "fail" and not requirement.ceiling_gap
    if reach.missing_draws or not is_missed or high is None:
        return False
    members = passing(ratings.consensus, ratings.scale) == (name == "pass_recall")
    own = (proportion(members, ratings.design).low or 0) * (1 - reach.unseen_share)
    return (high * own + reach.unseen_share) / (own + reach.unseen_share) < requirement.minimum


def despite_unseen(finding: Finding, reach: Reach) -> Finding:
    more = (
        f"That leaves out {_share(reach.unseen_share)} of the runs, where no label is; they can't make it up."
    )
    return replace(finding, reason=f"{finding.reason} {more}")


def of_passed_over(reach: Reach, ratings: Ratings, requirements: Sequence[Requirement]) -> list[Finding]:
    """The runs that raters pass over are the hard ones, and a few of them may be most of a rare class."""
    share = reach.passed_over_share
    if not share:
        return []
    fact = (
        f"Raters passed over {reach.passed_over:,} of the drawn runs, which stand for {_share(share)} of all"
    )
    if share > MOST_PASSED_OVER:
        return [Finding("inconclusive", f"{fact}; trust allows {MOST_PASSED_OVER:.0%}.", _LABEL_THEM)]
    found = []
    for each in requirements:
        # A recall that was met by way of the ceiling has no bar to fall under.
        if each.name.endswith("_recall") and each.status == "pass" and not each.ceiling_gap:
            members = passing(ratings.consensus, ratings.scale) == (each.name == "pass_recall")
            own = ratings.design.mean(members) * (1 - share)
            worst = (each.estimate.value or 0) * own / (own + share)
            if worst < each.minimum:
                reason = f"{fact}. With those as misses, its {title(each.name)} would be {worst:.1%}."
                found.append(Finding("inconclusive", reason, _LABEL_THEM))
    return found


def how_to_label(more: int, ratings: Ratings, reach: Reach) -> list[str]:
    """The command that gets `more` labelled items, where the runs are in a results folder."""
    labelled = len(distinct_runs(ratings.runs))
    runs = math.ceil(more * labelled / len(ratings.runs))
    if not reach.drawn:
        if (size := runs + labelled) > reach.drawable:
            return []
        return [f"`judge label RESULTS -n {size}` draws a new sample, which then counts in place of these."]
    steps = [_resume(reach)] if reach.not_reached else []
    runs -= reach.not_reached
    if runs > reach.drawable:
        step = min(max(labelled, _USUAL_DRAW), reach.drawable)
        fewer = (
            f"Only {reach.drawable:,} are left to draw, but fewer may do: `judge label RESULTS -n {step}`."
        )
        steps.append(fewer if step else "Every run is drawn: score more runs, in a new folder.")
    elif runs > 0:
        steps.append(f"`judge label RESULTS -n {runs}` draws {'the rest' if steps else 'them'}.")
    return steps


def _resume(reach: Reach) -> str:
    return f"Finish the draw ({reach.not_reached:,} to go) with `judge label RESULTS`."


def _share(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"
