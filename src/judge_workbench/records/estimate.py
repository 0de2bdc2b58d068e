"""A number with its uncertainty, or the reason why there is none."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, slots=True)
class Estimate:
    """A point estimate with its 95% interval, the count behind it and the method.

    What can't be computed is `None`, and `reason` says why. That may be the whole estimate
    (kappa on constant labels) or the interval alone (all runs belong to one task).
    """

    value: float | None
    low: float | None = None
    high: float | None = None
    n: int = 0
    method: str = ""
    reason: str | None = None

    @classmethod
    def undefined(cls, reason: str) -> "Estimate":
        return cls(None, reason=reason)

    def to_dict(self) -> dict[str, Any]:
        if self.value is None:
            return {"value": None, "reason": self.reason}
        found = {"value": self.value, "low": self.low, "high": self.high, "n": self.n, "method": self.method}
        return found if self.reason is None else {**found, "reason": self.reason}


def rescaled(estimate: Estimate, low: float, high: float) -> Estimate:
    """From a scale of 0..1 to one of `low`..`high`."""
    value, bottom, top = (
        None if each is None else low + (high - low) * each
        for each in (estimate.value, estimate.low, estimate.high)
    )
    return replace(estimate, value=value, low=bottom, high=top)


def plain(data: Any) -> Any:
    """Nested results as JSON-ready data."""
    if isinstance(data, Estimate):
        return data.to_dict()
    if isinstance(data, dict):
        return {str(key): plain(value) for key, value in data.items()}
    return [plain(each) for each in data] if isinstance(data, list | tuple) else data
