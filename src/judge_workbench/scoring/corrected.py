"""What people would have said of a run set: from its own labels, or from a judge's known error rates."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from judge_workbench.labelling.sampling import Sampling
from judge_workbench.records import Estimate
from judge_workbench.records.estimate import rescaled
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.clusters import TAIL
from judge_workbench.stats.corrected import LabelledRuns, corrected_mean, label_worth
from judge_workbench.stats.rogan_gladen import ErrorRates, rogan_gladen

SUFFIX = ".corrected"

Estimator = Literal["stratified", "ppi++", "census", "rogan-gladen"]

_ASSUMPTIONS = {
    "stratified": ["raters went through the draw in its order, without seeing the verdicts"],
    "ppi++": ["the labelled runs are a simple random sample, as stated"],
    "census": [],
    "rogan-gladen": ["the judge errs on these runs as often as it did on the labelled ones"],
}
_POOLED = "the other labelled runs are a simple random sample, as stated"
_NOT_FITTED = "the rubric wasn't fitted to them"
_NOT_BY_VERDICT = "those weren't picked by the judge's verdicts"
_ONE_LOOK = "you didn't draw more because of the result, which only gates allow for"


@dataclass(frozen=True)
class Target:
    """One metric's labels, scaled from `low`..`high` to 0..1."""

    runs: LabelledRuns
    low: float = 0.0
    high: float = 1.0

    def on_scale(self, estimate: Estimate, *, is_difference: bool = False) -> Estimate:
        ends = (0, self.high - self.low) if is_difference else (self.low, self.high)
        return rescaled(estimate, *ends)


@dataclass(frozen=True)
class FromLabels:
    """A correction by labels of these very runs."""

    estimator: Estimator
    sampling: Sampling
    targets: dict[str, Target]
    """By the name of the corrected metric, the main one first."""
    sources: dict[str, int]

    def estimates(self, within: Flags | None = None, tail: float = TAIL) -> dict[str, Estimate]:
        return {
            key: each.on_scale(corrected_mean(each.runs, within=within, tail=tail))
            for key, each in self.targets.items()
        }

    def describe(self) -> dict[str, Any]:
        key, main = next(iter(self.targets.items()))
        labelled = int((~np.isnan(main.runs.labels)).sum())
        passed_over = int(main.runs.chosen.sum()) - labelled
        hopeful = corrected_mean(main.runs, passed_over="like the rest")
        uses_scores = main.runs.predictions is not None and not np.isnan(main.runs.predictions).all()
        about = {
            "estimator": self.estimator,
            "metric": key,
            "assumptions": _ASSUMPTIONS[self.estimator]
            + [_POOLED] * bool(self.sampling.pooled)
            + [_NOT_FITTED] * uses_scores
            + [_ONE_LOOK] * (self.sampling.looks > 1),
            "sampling": self.sampling.describe(),
            "sources": self.sources,
            "labelled": labelled,
            "passed_over": passed_over,
            "these_runs": main.on_scale(corrected_mean(main.runs, about="runs")),
            "worth": None if self.estimator == "census" else label_worth(main.runs, hopeful),
        }
        return about | ({"if_passed_over_are_alike": main.on_scale(hopeful)} if passed_over else {})


@dataclass(frozen=True)
class Carried:
    """A correction by the error rates that the judge had on other labels."""

    key: str
    rates: ErrorRates
    passes: Floats
    """NaN where a run is unscored."""
    covered: Flags
    """The runs whose tests have this check."""
    clusters: Ints
    sources: dict[str, int]
    origin: dict[str, Any]
    unless_asked: "Refused | None" = None
    """What stands in for a what-if: error rates that were measured on other runs."""
    estimator: Estimator = "rogan-gladen"

    def estimates(self, within: Flags | None = None) -> dict[str, Estimate]:
        inside = self.covered if within is None else within & self.covered
        scored = inside & ~np.isnan(self.passes)
        if not scored.any():
            return {self.key: Estimate.undefined("no run was scored")}
        found = rogan_gladen(self.passes[scored] == 1, self.clusters[scored], self.rates)
        if found.low is None or found.high is None:
            return {self.key: found}
        # Error rates say nothing of the unscored, which may all fail or all pass.
        share = float(scored.sum() / inside.sum())
        return {self.key: replace(found, low=found.low * share, high=found.high * share + (1 - share))}

    def describe(self) -> dict[str, Any]:
        return {
            "estimator": self.estimator,
            "metric": self.key,
            "assumptions": _ASSUMPTIONS[self.estimator]
            + [_NOT_BY_VERDICT] * (self.origin["sampling"] != "drawn"),
            "sources": self.sources,
            "error_rates": self.rates.to_dict(),
            "carried_from": self.origin,
            "what_if": self.unless_asked is not None,
        }


@dataclass(frozen=True)
class Refused:
    """There are labels or a calibration, and no estimator is valid for them."""

    key: str
    reason: str
    estimator: None = None

    def estimates(self, within: Flags | None = None) -> dict[str, Estimate]:
        return {self.key: Estimate.undefined(self.reason)}

    def describe(self) -> dict[str, Any]:
        return {"estimator": None, "metric": self.key, "reason": self.reason}


Correction = FromLabels | Carried | Refused
