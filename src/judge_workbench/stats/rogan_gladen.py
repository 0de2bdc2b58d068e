"""Carry a judge's error rates over to runs that have no labels."""

from dataclasses import dataclass
from typing import Any

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class ErrorRates:
    sensitivity: Estimate
    specificity: Estimate
    covariance: float

    def to_dict(self) -> dict[str, Any]:
        rates = {"sensitivity": self.sensitivity.to_dict(), "specificity": self.specificity.to_dict()}
        return {**rates, "covariance": self.covariance}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "ErrorRates":
        return cls(Estimate(**data["sensitivity"]), Estimate(**data["specificity"]), data["covariance"])


def error_rates(
    truth: Floats, judged: Floats, clusters: Ints, weights: Floats | None, strata: Ints | None
) -> ErrorRates:
    """From labelled, scored items: 1 for a pass. A weight is how many runs an item stands for."""
    return ErrorRates(Estimate.undefined("not built"), Estimate.undefined("not built"), 0.0)


def rogan_gladen(passes: Flags, clusters: Ints, rates: ErrorRates) -> Estimate:
    """The true pass rate of scored runs, if the judge errs on them as it did."""
    return Estimate.undefined("not built")


def rogan_gladen_difference(judged: Estimate, rates: ErrorRates) -> Estimate:
    """The true difference between two systems, from the one that the same judge found."""
    return Estimate.undefined("not built")
