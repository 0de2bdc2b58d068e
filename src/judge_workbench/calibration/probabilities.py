"""How good a judge's probabilities are: of passing, or of `a` where people chose a side."""

import numpy as np

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.compared import decided
from judge_workbench.calibration.ratings import Ratings, passing
from judge_workbench.records import PAIRWISE, Estimate
from judge_workbench.stats.arrays import Flags, Floats
from judge_workbench.stats.design import SampleDesign
from judge_workbench.stats.means import bounded_mean
from judge_workbench.stats.probabilities import auprc, auroc, calibration_error


def stated_and_happened(ratings: Ratings, answers: Answers) -> tuple[Floats, Flags, SampleDesign]:
    """For the scored items with an outcome: a pass or a failure, or a chosen side. `stated` may be NaN."""
    if ratings.scale.kind == "pairwise":
        happened, known = ratings.consensus == PAIRWISE.position("a"), decided(ratings.consensus)
    elif ratings.scale.pass_at is not None:
        happened, known = passing(ratings.consensus, ratings.scale) == 1, ~np.isnan(ratings.consensus)
    else:
        happened = known = np.zeros(len(ratings.runs), dtype=bool)
    used = known & ~np.isnan(answers.position)
    return answers.probability[used], happened[used], ratings.design[used]


def probability_scores(ratings: Ratings, answers: Answers) -> dict[str, Estimate]:
    """Nothing for a judge with no probabilities. Pairs have no failures to find, and so no `auprc`."""
    pairs = ratings.scale.kind == "pairwise"
    stated, happened, design = stated_and_happened(ratings, answers)
    given = int((~np.isnan(stated)).sum())
    if not given:
        return {}
    if given < len(stated):
        partial = Estimate.undefined(
            f"only {given:,} of {len(stated):,} scored items have a probability, and modes are never mixed"
        )
        return dict.fromkeys(["auroc", *([] if pairs else ["auprc"]), "brier", "calibration_error"], partial)
    one_sided = Estimate.undefined("people chose the same side in every pair")
    return {
        "auroc": one_sided if pairs and happened.min() == happened.max() else auroc(happened, stated, design),
        **({} if pairs else {"auprc": auprc(~happened, -stated, design)}),
        "brier": bounded_mean((stated - happened) ** 2, design, low=0, high=1),
        "calibration_error": calibration_error(happened, stated, design),
    }
