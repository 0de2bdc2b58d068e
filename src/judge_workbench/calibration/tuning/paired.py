"""The old judge against the new, on the same runs, clustered by task."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from judge_workbench.calibration.tuning.sample import Sample
from judge_workbench.calibration.tuning.yardstick import Yardstick, classes
from judge_workbench.records import Estimate
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.balanced import balanced_mean
from judge_workbench.stats.clusters import cluster_codes
from judge_workbench.stats.resample import CountStatistic, bootstrap

Paired = dict[str, Estimate]
"""`old`, `new` and their `difference`."""


def compare(test: Sample, old: Floats, new: Floats, yardstick: Yardstick) -> dict[str, Any]:
    """`old` and `new` are each run's credit. The verdict rests on the one measure that was tuned for."""
    group, metrics = classes(test), {}
    balanced = replace(yardstick, goal="balanced").name
    lacking = None
    if test.scale.pass_at is not None:
        for code, (name, kind) in enumerate((("fail_recall", "failure"), ("pass_recall", "pass"))):
            own = group == code
            reason = f"test has no labelled {kind}"
            lacking = lacking if own.any() else _undefined(reason)
            metrics[name] = _means(test.where(own), old[own], new[own]) if own.any() else _undefined(reason)
    metrics[balanced] = lacking or _means(test, old, new)
    if yardstick.name != balanced:
        metrics[yardstick.name] = lacking or _smallest(test, old, new)
    change = metrics[yardstick.name]["difference"]
    better, worse = (change.low or 0) > 0, (change.high or 0) < 0
    return {"verdict": "better" if better else "worse" if worse else "not-shown", "metrics": metrics}


def _undefined(reason: str) -> Paired:
    return dict.fromkeys(("old", "new", "difference"), Estimate.undefined(reason))


def _means(test: Sample, old: Floats, new: Floats) -> Paired:
    def mean(values: Floats, low: float) -> Estimate:
        return balanced_mean(values, test.tasks, low=low, high=1, groups=classes(test), weights=test.weights)

    return {"old": mean(old, 0), "new": mean(new, 0), "difference": mean(new - old, -1)}


def _smallest(test: Sample, old: Floats, new: Floats) -> Paired:
    nothing = np.zeros(len(old))
    return {
        "old": _gain_in_smallest(test, nothing, old, paired=False),
        "new": _gain_in_smallest(test, nothing, new, paired=False),
        "difference": _gain_in_smallest(test, old, new, paired=True),
    }


def _gain_in_smallest(test: Sample, old: Floats, new: Floats, *, paired: bool) -> Estimate:
    """The smallest of the classes' recalls under `new`, less the smallest under `old`."""
    names, group = np.unique(classes(test), return_inverse=True)
    member = np.eye(len(names))[group] * test.weights[:, None]
    counts = np.hstack([member * old[:, None], member * new[:, None], member])

    def gain(totals: Floats) -> Floats:
        before, after, sizes = np.split(totals, 3, axis=1)
        return np.asarray((after / sizes).min(axis=1) - (before / sizes).min(axis=1), dtype=np.float64)

    # Any class may be the smallest, so each gets an imagined run, of its own typical weight.
    typical = np.square(member).sum(axis=0) / member.sum(axis=0)
    lost, won = (csr_array(np.kron(row, typical)[None]) for row in ([paired, 0, 1], [0, 1, 1]))
    statistic = CountStatistic(gain, lost, won, (-1.0 * paired, 1.0))
    change, codes = new - old, cluster_codes(test.tasks, len(old))
    value = float(gain(counts.sum(axis=0)[None])[0])
    return bootstrap(value, statistic, csr_array(counts), np.abs(change - np.median(change)), codes)
