"""The old judge against the new, on the same runs, clustered by task."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from judge_workbench.calibration.tuning.sample import Sample
from judge_workbench.calibration.tuning.yardstick import Yardstick, classes
from judge_workbench.records import Estimate
from judge_workbench.stats.agreement import balanced_mean
from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.clusters import TAIL, Z
from judge_workbench.stats.design import SampleDesign

Paired = dict[str, Estimate]
"""`old`, `new` and their `difference`."""

_CLASSES = {"fail_recall": "failure", "pass_recall": "pass"}
# Bonferroni's allowance, for a limit that is the better of two.
_STRETCH = float(ndtri(1 - TAIL / 2)) / Z


def compare(test: Sample, old: Floats, new: Floats, yardstick: Yardstick) -> dict[str, Any]:
    """`old` and `new` are each run's credit. The verdict rests on the one measure that was tuned for."""
    group, design = classes(test), SampleDesign.weighted(test.tasks, test.weights)
    metrics: dict[str, Paired] = {}
    for code, (name, kind) in enumerate(_CLASSES.items() if test.scale.pass_at is not None else ()):
        own = group == code
        absent = dict.fromkeys(
            ("old", "new", "difference"), Estimate.undefined(f"test has no labelled {kind}")
        )
        metrics[name] = _means(old[own], new[own], group[own], design[own]) if own.any() else absent
    recalls = list(metrics.values())
    lacking = next((each for each in recalls if each["old"].value is None), None)
    metrics[replace(yardstick, goal="balanced").name] = lacking or _means(old, new, group, design)
    if yardstick.goal == "smaller":
        metrics[yardstick.name] = lacking or _smaller(recalls, old, new, group, design)
    change = metrics[yardstick.name]["difference"]
    better, worse = (change.low or 0) > 0, (change.high or 0) < 0
    return {"verdict": "better" if better else "worse" if worse else "not-shown", "metrics": metrics}


def _means(old: Floats, new: Floats, group: Ints, design: SampleDesign) -> Paired:
    mean = partial(balanced_mean, clusters=design, high=1, groups=group)
    return {"old": mean(old, low=0), "new": mean(new, low=0), "difference": mean(new - old, low=-1)}


def _smaller(recalls: list[Paired], old: Floats, new: Floats, group: Ints, design: SampleDesign) -> Paired:
    """A bootstrap of a minimum is biased where the recalls are close, so the limits come from its parts."""

    def gap(of_new: int, of_old: int) -> Floats:
        """The new recall on one class, less the old on either: its low limit, value and high limit."""
        if of_new == of_old:
            return _limits(recalls[of_new]["difference"])
        earned = np.where(group == of_new, new, 1 - old)
        return 2 * _limits(balanced_mean(earned, design, low=0, high=1, groups=group)) - 1

    def estimate(low: float, value: float, high: float, least: float) -> Estimate:
        if np.isnan(low + high):
            return Estimate(value, n=len(old), reason="one class has runs of a single task")
        return Estimate(value, max(low, least), min(high, 1.0), len(old), design.named("intersection-union"))

    found = {}
    for key in ("old", "new"):
        low, value, high = np.array([_limits(each[key]) for each in recalls]).T
        found[key] = estimate(float(low.min()), float(value.min()), float(_widened(value, high).min()), 0.0)
    low, value, high = np.array([[gap(row, column) for column in (0, 1)] for row in (0, 1)]).transpose(
        2, 0, 1
    )
    lowest, highest = _widened(value, low).min(axis=0).max(), _widened(value, high).max(axis=1).min()
    return found | {
        "difference": estimate(float(lowest), float(value.min(axis=0).max()), float(highest), -1.0)
    }


def _limits(estimate: Estimate) -> Floats:
    return np.array([estimate.low, estimate.value, estimate.high], dtype=np.float64)


def _widened(value: Floats, limit: Floats) -> Floats:
    return value + _STRETCH * (limit - value)
