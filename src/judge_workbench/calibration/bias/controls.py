"""What a probe's result rests on: the judge's noise, and whether it notices a real defect."""

from typing import Any

import numpy as np

from judge_workbench.calibration.bias.shifts import churn, distance, shift
from judge_workbench.calibration.probes import Probes
from judge_workbench.records import Estimate
from judge_workbench.stats.means import bounded_mean

# A real defect must move the score by more than a bias is allowed to by default.
LEAST_SENSITIVITY = 0.1


def controls(probes: Probes) -> dict[str, Any]:
    """`noise` is how far a score moves when the question is repeated, and `sensitivity` how far it falls
    when another task's text is planted in a good run. `sensitive` is `None` where that can't be told.
    """
    if not probes.items:
        nothing = Estimate.undefined("no run was probed")
        return {"noise": nothing, "sensitivity": nothing, "sensitive": None, "items": 0}
    drop = _sensitivity(probes)
    return {"noise": _noise(probes), "sensitivity": drop, "sensitive": _clears(drop), "items": probes.items}


def is_sensitive(probes: Probes) -> bool | None:
    return _clears(_sensitivity(probes))


def _noise(probes: Probes) -> Estimate:
    if probes.deterministic:
        return Estimate(0.0, 0.0, 0.0, probes.items, "the model is deterministic")
    trials = probes.trials["null"]
    moved = distance(trials.first, trials.altered, classes=probes.scale.kind == "nominal")
    known = ~np.isnan(moved)
    if not known.any():
        return Estimate.undefined("no text was scored twice")
    return bounded_mean(moved[known], trials.design[known], low=0, high=1)


def _sensitivity(probes: Probes) -> Estimate:
    trials = probes.trials.get("defect")
    if trials is None:
        return Estimate.undefined(
            "a defect needs a run that people passed, and another task to take text from"
        )
    return (churn(trials, classes=True) if probes.scale.kind == "nominal" else -shift(trials)).estimate()


def _clears(drop: Estimate) -> bool | None:
    if drop.low is None or drop.high is None:
        return None
    return True if drop.low > LEAST_SENSITIVITY else False if drop.high <= LEAST_SENSITIVITY else None
