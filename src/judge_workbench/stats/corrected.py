"""The mean that people would have given, from their labels of some runs and a judge's scores of all."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.clusters import TAIL
from judge_workbench.stats.wilson import wilson_margins


@dataclass(frozen=True)
class LabelledRuns:
    """Each array has an entry for each run. Labels and predictions lie in 0..1."""

    labels: Floats
    """NaN where a run isn't chosen, or was passed over."""
    chosen: Flags
    """A simple random sample within each stratum."""
    strata: Ints
    clusters: Ints
    predictions: Floats | None = None
    """The judge's scores, NaN where there is none. Given for a sample of one stratum, they make it PPI++."""


def corrected_mean(
    runs: LabelledRuns,
    *,
    about: Literal["runs", "system"] = "system",
    within: Flags | None = None,
    passed_over: Literal["anything", "like the rest"] = "anything",
    tail: float = TAIL,
) -> Estimate:
    """The mean label of the runs `within` a slice, or of all. Each end is wrong with the chance `tail`."""
    inside = np.ones(len(runs.labels), dtype=bool) if within is None else within
    known = inside & ~np.isnan(runs.labels)
    if not known.any():
        return Estimate.undefined("none of these runs has a label")
    weights = (np.bincount(runs.strata) / np.maximum(np.bincount(runs.strata, runs.chosen), 1))[runs.strata]
    value = float(np.average(runs.labels[known], weights=weights[known]))
    below, above = wilson_margins(value, value * (1 - value), known.sum())
    return Estimate(value, value - below, value + above, int(known.sum()), "stratified")


def corrected_difference(
    first: LabelledRuns, second: LabelledRuns, *, within: tuple[Flags, Flags], tail: float = TAIL
) -> Estimate:
    """The second system's mean label less the first's. A cluster has the same code in both.

    They may be one object, with two slices of it `within`.
    """
    return Estimate.undefined("not built")


def label_worth(runs: LabelledRuns, estimate: Estimate) -> float | None:
    """The squared ratio of the width that as many labels would give without the judge, to this width."""
    return None
