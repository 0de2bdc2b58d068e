"""A number with its uncertainty, and the one rule by which an interval meets a limit."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import GetCoreSchemaHandler
    from pydantic_core import CoreSchema


class Decision(StrEnum):
    """What an interval says of a limit."""

    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


def decide(
    low: float | None, high: float | None, *, least: float | None = None, most: float | None = None
) -> Decision:
    """An interval passes if all of it is within the limits, ends included, and fails if none of it is."""
    if low is None or high is None:
        return Decision.INCONCLUSIVE
    if (least is not None and high < least) or (most is not None and low > most):
        return Decision.FAIL
    is_within = (least is None or least <= low) and (most is None or high <= most)
    return Decision.PASS if is_within else Decision.INCONCLUSIVE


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

    def against(self, *, least: float | None = None, most: float | None = None) -> Decision:
        """Whether the interval is within these limits, beyond them, or across one."""
        return decide(self.low, self.high, least=least, most=most)

    def excludes(self, value: float) -> bool:
        """Whether there is an interval, and `value` is outside it."""
        return self.against(least=value, most=value) is Decision.FAIL

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type, handler: "GetCoreSchemaHandler") -> "CoreSchema":
        from pydantic_core.core_schema import plain_serializer_function_ser_schema

        schema = handler(source)
        own: Any = handler.resolve_ref_schema(schema)
        own["serialization"] = plain_serializer_function_ser_schema(cls.to_dict)
        return schema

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
