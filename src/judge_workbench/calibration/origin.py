"""How the labels were chosen, as a calibration's record tells it."""

from typing import Any

from judge_workbench.calibration.looks import tail_at
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.calibration.weighting import Reach
from judge_workbench.labelling.sampling import Sampling

# Choosing runs by their label leaves these as they are. Every other figure moves with the mix of labels.
_FREE_OF_PREVALENCE = ["pass_recall", "fail_recall", "recall", "balanced_accuracy", "auroc", "error_rates"]


def describe_origin(sampling: Sampling, ratings: Ratings, reach: Reach) -> dict[str, Any]:
    about = sampling.describe()
    if sampling.kind == "by-label":
        return about | {"free_of_prevalence": _FREE_OF_PREVALENCE}
    if reach.missing_draws:
        return about | {"missing_draws": list(reach.missing_draws)}
    if not reach.drawn:
        return about
    return about | {
        "weighted": ratings.weights is not None,
        "labelled_tasks": int(ratings.clusters.max()) + 1,
        "passed_over": {"runs": reach.passed_over, "share": reach.passed_over_share},
        "unseen": {"strata": list(reach.unseen), "share": reach.unseen_share},
        "looks": reach.looks,
        "requirement_level": 1 - 2 * tail_at(reach.looks),
    }
