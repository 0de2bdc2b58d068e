"""What holding results against a policy gives: the record that `gate.json` holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt

from judge_workbench.calibration.status import CalibrationState
from judge_workbench.decision.policy import Gate, PolicySummary
from judge_workbench.decision.suites import SuiteCounts
from judge_workbench.errors import counted
from judge_workbench.records import Estimate
from judge_workbench.records.dataset import DataDescription
from judge_workbench.records.estimate import Decision
from judge_workbench.records.record import Omitted, Record
from judge_workbench.scoring.comparison.record import PairingSummary

FORMAT = 1
WORST_FIRST = (Decision.FAIL, Decision.INCONCLUSIVE, Decision.PASS)

CheckKind = Literal["level", "change", "never"]
ObstacleKind = Literal[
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


def worst(statuses: Iterable[Decision]) -> Decision:
    return min(statuses, key=WORST_FIRST.index, default=Decision.PASS)


def status_of(checks: Iterable[Decision], *, has_obstacles: bool) -> Decision:
    """A failed check decides. A pass takes at least one check, and no obstacle."""
    found = min(checks, key=WORST_FIRST.index, default=Decision.INCONCLUSIVE)
    return worst([found, Decision.INCONCLUSIVE]) if has_obstacles else found


@dataclass(frozen=True)
class Bounds:
    """An interval that allows for sampling error, and for the unscored runs."""

    least: float
    """The estimate if the unscored runs all lowered it."""
    most: float
    low: float
    high: float

    @classmethod
    def around(cls, *estimates: Estimate) -> "Bounds | None":
        figures = [(each.value, each.low, each.high) for each in estimates]
        if not figures or any(None in each for each in figures):
            return None
        values, lows, highs = np.array(figures, float).T
        return cls(float(values.min()), float(values.max()), float(lows.min()), float(highs.max()))

    def widened(self, lost: float, ends: tuple[float, float]) -> "Bounds":
        """With the share `lost` of the runs anywhere between the `ends`."""
        (least, low), (most, high) = (
            [each * (1 - lost) + end * lost for each in own]
            for own, end in zip(((self.least, self.low), (self.most, self.high)), ends, strict=True)
        )
        return Bounds(least, most, low, high)


class Needed(Record):
    """About how many more tasks, or labels, would settle a check if its estimate stayed where it is."""

    tasks: Omitted[int] = None
    labels: Omitted[int] = None


class GateCheck(Record):
    """One estimate against `min` and `max` (a level), against a margin (a change), or against `never`."""

    kind: CheckKind
    status: Decision
    estimate: Estimate
    reason: str
    decided_on: tuple[float, float] | None = None
    """The estimate's interval, widened for the unscored runs."""
    needed: Omitted[Needed] = None
    runs_over: Omitted[int] = None
    """The runs over the limit, where they fail a percentile that has no interval."""
    occurrences: Omitted[int] = None
    """Of a never-event, in `chances` runs of `tasks` tasks."""
    chances: Omitted[int] = None
    tasks: Omitted[int] = None
    upper_bound: Omitted[float] = None
    """The highest rate that seeing no occurrence leaves open."""
    baseline: Omitted[Estimate] = None
    """Of a change: the baseline's own figure, on the paired tasks."""
    pairing: Omitted[PairingSummary] = None
    labels_of: Omitted[str] = None
    """The rubric, where people's labels decide the check in the place of its judge."""
    bounds: Bounds | None = Field(default=None, exclude=True, repr=False)
    """All that `decided_on` was taken from, for use while the gate is decided. It isn't stored."""

    def withheld(self) -> Self:
        """With its figures and no verdict, where an obstacle says why they can't be relied on."""
        undecided = {"status": Decision.INCONCLUSIVE, "reason": "", "needed": None, "upper_bound": None}
        return self.model_copy(update=undecided)


class Obstacle(Record):
    """What stops a pass, whatever the figures are. Only a lack of evidence stops a failure too."""

    kind: ObstacleKind
    reason: str


class GateCounts(Record):
    """The sample behind a gate, or behind one of its slices."""

    runs: NonNegativeInt
    """In the gate's suites and slice, whether or not the metric applies to them."""
    scored: NonNegativeInt
    unscored: NonNegativeInt
    """With the rows that were skipped."""
    tasks: NonNegativeInt
    """Those that have a scored run."""

    def excess(self, most: float, whose: str = "") -> str | None:
        """A sentence that says so, if the share of unscored runs is over `most`."""
        total = self.scored + self.unscored
        if not total or self.unscored / total <= most:
            return None
        return (
            f"{self.unscored:,} of {whose}{counted(total, 'run')} {'is' if self.unscored == 1 else 'are'} "
            f"unscored ({self.unscored / total:.1%}), and the policy allows {most * 100:g}%."
        )


class RubricSupport(Record):
    """Why a gate may rest on a rubric's verdicts."""

    rubric: str
    calibration: CalibrationState
    basis: Literal["calibration", "labels", "error rates"] | None
    """`None` where it may not."""


class SliceDecision(Record):
    """A gate on the runs that have one value of its column `each`."""

    value: str
    status: Decision
    estimate: Estimate
    reason: str
    counts: GateCounts
    checks: list[GateCheck]
    obstacles: list[Obstacle]


class GateDecision(Record):
    """One gate's outcome. With `each`, its status, estimate, checks and obstacles are its worst slice's."""

    metric: str
    hard: bool
    status: Decision
    estimate: Estimate
    """That of the check which decides."""
    reason: str
    counts: GateCounts
    checks: list[GateCheck]
    obstacles: list[Obstacle]
    name: str
    rule: str
    """Its limits, in words."""
    unit: str | None
    notes: list[str] = []
    evidence: list[RubricSupport]
    suites: dict[str, int] = {}
    """Its runs by suite."""
    slices: list[SliceDecision] = []
    policy: Gate


class StatusCounts(Record):
    """How many of the hard gates, and of the quality targets, have each status."""

    hard: dict[Decision, int]
    soft: dict[Decision, int]


class GateRecord(Record):
    """How results stand against a policy."""

    format: int = FORMAT
    status: Decision
    """That of the worst hard gate."""
    date: str
    """The day, in UTC, on which it was decided."""
    counts: StatusCounts
    policy: PolicySummary
    data: DataDescription
    sampled_from: int | None
    """How many runs there were, if only a sample of them was scored."""
    stopped: str | None
    """Why the scoring stopped early, if it did."""
    baseline: DataDescription | None
    suites: SuiteCounts
    gates: list[GateDecision]
    """In the policy's order."""
    text: Omitted[bool] = None
    """False where names that are run text go by their hashes."""


def is_change(finding: GateDecision | SliceDecision) -> bool:
    """Whether a gate's or a slice's estimate is a difference from the baseline."""
    used = (each.kind for each in finding.checks if each.estimate == finding.estimate)
    return next(used, None) == "change"
