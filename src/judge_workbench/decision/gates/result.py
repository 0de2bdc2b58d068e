"""What deciding a gate finds: a check for each limit, and the obstacles that keep it from passing."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from judge_workbench.decision.gates.bounds import Bounds
from judge_workbench.errors import counted
from judge_workbench.records import Estimate

Status = Literal["fail", "inconclusive", "pass"]
Kind = Literal[
    "metric",
    "evidence",
    "empty",
    "sample",
    "unscored",
    "partial",
    "lapsed",
    "baseline",
    "suite",
    "data",
    "limit",
]

WORST_FIRST: tuple[Status, ...] = ("fail", "inconclusive", "pass")


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=WORST_FIRST.index, default="pass")


@dataclass(frozen=True)
class Obstacle:
    """It stops a pass. Only a lack of evidence stops a failure too."""

    kind: Kind
    reason: str


@dataclass(frozen=True)
class Check:
    kind: Literal["level", "change", "never"]
    status: Status
    estimate: Estimate
    reason: str
    bounds: Bounds | None = None
    details: dict[str, Any] = field(default_factory=dict)

    def withheld(self) -> "Check":
        """With its figures and no verdict, where an obstacle says why they can't be relied on."""
        details = {key: each for key, each in self.details.items() if key not in ("needed", "upper_bound")}
        return replace(self, status="inconclusive", reason="", details=details)

    def to_dict(self) -> dict[str, Any]:
        found = {"kind": self.kind, "status": self.status, "estimate": self.estimate, "reason": self.reason}
        return found | {"decided_on": self.bounds and [self.bounds.low, self.bounds.high]} | self.details


@dataclass(frozen=True)
class Counts:
    runs: int = 0
    """In the gate's suites and slice, whether or not the metric applies to them."""
    scored: int = 0
    unscored: int = 0
    """With the rows that were skipped."""
    tasks: int = 0
    """Those that have a scored run."""

    def excess(self, most: float, whose: str = "") -> str | None:
        total = self.scored + self.unscored
        if not total or self.unscored / total <= most:
            return None
        return (
            f"{self.unscored:,} of {whose}{counted(total, 'run')} {'is' if self.unscored == 1 else 'are'} "
            f"unscored ({self.unscored / total:.1%}), and the policy allows {most * 100:g}%."
        )


@dataclass
class Finding:
    """On one slice, or on all of a gate's runs."""

    counts: Counts = field(default_factory=Counts)
    checks: list[Check] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def status(self) -> Status:
        found = worst(each.status for each in self.checks)
        return "inconclusive" if found != "fail" and (self.obstacles or not self.checks) else found

    @property
    def estimate(self) -> Estimate:
        """That of the check which decides."""
        if not self.checks:
            return Estimate.undefined(self.obstacles[0].reason)
        return min(self.checks, key=lambda each: WORST_FIRST.index(each.status)).estimate

    @property
    def reason(self) -> str:
        deciding = [each.reason for each in self.checks if each.status == self.status]
        if self.status == "fail":
            return " ".join(deciding)
        # More tasks settle nothing while an obstacle stands, so that comes first.
        return " ".join(filter(None, [*(each.reason for each in self.obstacles), *deciding]))

    def to_dict(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "estimate": self.estimate,
            "reason": self.reason,
            "counts": asdict(self.counts),
            "checks": [each.to_dict() for each in self.checks],
            "obstacles": [asdict(each) for each in self.obstacles],
        }


def is_change(finding: dict[str, Any]) -> bool:
    """Whether a gate's or a slice's estimate is a difference from the baseline."""
    used = (each["kind"] for each in finding["checks"] if each["estimate"] == finding["estimate"])
    return next(used, None) == "change"
