"""How often each judge errs, and with what company."""

from collections import Counter
from typing import Any

import numpy as np

from judge_workbench.analysis.cases import Cases
from judge_workbench.analysis.disagreements import KINDS, kinds, outcomes
from judge_workbench.analysis.slices import error_rate
from judge_workbench.calibration.ratings import Ratings, passing
from judge_workbench.labelling.differences import apart
from judge_workbench.records import Estimate
from judge_workbench.records.scale import BINARY
from judge_workbench.stats.means import proportion

_TRIED = 201
"""How many constant answers are tried on a continuous scale."""


def overview(cases: Cases) -> dict[str, Any]:
    """JSON-ready, with none of the runs' text. The judge that is right most often comes first."""
    ratings, judges, right = cases.ratings, [], {}
    every = np.ones(len(ratings.runs), dtype=bool)
    for judge, answers in cases.answers.items():
        met = outcomes(ratings, answers)
        # Not by the error rate, which a judge lowers by leaving the hard items unscored.
        right[judge] = ratings.design.mean(met.compared & ~met.wrong)
        of_errors = Counter(kind for kind, wrong in zip(kinds(ratings, met), met.wrong, strict=True) if wrong)
        judges.append(
            {
                "name": judge,
                "counts": met.counts(every),
                "error_rate": error_rate(met, ratings.design, every).to_dict(),
                "errors_by_kind": {kind: of_errors[kind] for kind in KINDS},
            }
        )
    return {
        "scale": ratings.scale.to_dict(),
        "items": len(ratings.runs),
        "tasks": len(np.unique(ratings.clusters)),
        "raters": len(ratings.raters),
        "sources": ratings.sources,
        "weighted": ratings.weights is not None,
        "judges": sorted(judges, key=lambda each: -right[each["name"]]),
        "constant_error_rate": _of_a_constant(ratings).to_dict(),
    }


def _of_a_constant(ratings: Ratings) -> Estimate:
    """The error rate of the best constant answer, which a judge must beat to be of any use."""
    scale, known = ratings.scale, ~np.isnan(ratings.consensus)
    if not known.any():
        return Estimate.undefined("no item has a consensus")
    people, design = ratings.consensus[known], ratings.design[known]
    if scale.pass_at is not None:
        people, scale = passing(people, scale), BINARY
    low, high = scale.ends
    answers = np.linspace(low, high, _TRIED) if scale.kind == "interval" else np.unique(people)
    best = min(answers, key=lambda answer: design.mean(apart(people, answer, scale)))
    return proportion(apart(people, best, scale), design)
