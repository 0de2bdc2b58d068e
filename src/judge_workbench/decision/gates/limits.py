"""Hold an interval against a gate's limits: inside passes, outside fails, and across one is inconclusive."""

import math
from dataclasses import dataclass
from typing import Literal

from scipy.special import ndtri

from judge_workbench.decision.gates import wording
from judge_workbench.decision.gates.metric import SHARE, Ends, GatedMetric
from judge_workbench.decision.gates.result import Bounds, CheckKind, GateCheck, Needed
from judge_workbench.decision.policy import Gate
from judge_workbench.errors import InputError, counted
from judge_workbench.records import Estimate
from judge_workbench.records.estimate import Decision, decide
from judge_workbench.records.scale import Direction
from judge_workbench.stats.significance import tail_at

_HOPELESS = 1_000_000
_AMOUNTS = ("seconds", "dollars", "tokens", "steps")


@dataclass(frozen=True)
class Limits:
    """What a gate allows of a metric, or of its change from the baseline."""

    least: float | None
    most: float | None
    unit: str = ""
    of_change: bool = False

    @classmethod
    def on_change(cls, gate: Gate, gated: GatedMetric | None) -> "Limits":
        better, unit = (gated.better, gated.unit) if gated else (None, "")
        return cls.of_margins(gate.max_drop, gate.max_rise, better, unit)

    @classmethod
    def of_margins(
        cls, max_drop: float | None, max_rise: float | None, better: Direction | None, unit: str = ""
    ) -> "Limits":
        """`max_drop` is a margin in the metric's bad direction, and `max_rise` always one upwards."""
        if better == "lower":
            rises = [each for each in (max_rise, max_drop) if each is not None]
            return cls(None, min(rises, default=None), unit, of_change=True)
        return cls(None if max_drop is None else -max_drop, max_rise, unit, of_change=True)

    @property
    def kind(self) -> CheckKind:
        return "change" if self.of_change else "level"

    def __bool__(self) -> bool:
        return self.least is not None or self.most is not None

    def __str__(self) -> str:
        words = ("a drop of at most", "a rise of at most") if self.of_change else ("at least", "at most")
        return " and ".join(
            f"{word} {wording.limit(abs(each) if self.of_change else each, self.unit, change=self.of_change)}"
            for word, each in zip(words, (self.least, self.most), strict=True)
            if each is not None
        )

    def status(self, low: float, high: float) -> Decision:
        return decide(low, high, least=self.least, most=self.most)


@dataclass(frozen=True)
class SampleSize:
    """The number of tasks or labels behind an interval, to work out how many more would settle it."""

    size: int
    """0 where error rates are carried over, whose uncertainty no number of runs lessens."""
    noun: Literal["task", "label"] = "task"
    looks: int = 0
    """For labels, how many draws there have been."""


def check_limits(
    limits: Limits, estimate: Estimate, bounds: Bounds | None, sample: SampleSize, lead: str
) -> GateCheck:
    """`lead` says what the estimate is."""
    # Without an estimate of its own, the bounds may still show a failure.
    if bounds is None or (
        estimate.low is None and limits.status(bounds.low, bounds.high) is not Decision.FAIL
    ):
        why = estimate.reason or "the unscored runs leave it with no interval"
        reason = f"{lead}: {why.rstrip('.')}."
        return GateCheck(kind=limits.kind, status=Decision.INCONCLUSIVE, estimate=estimate, reason=reason)
    status = limits.status(bounds.low, bounds.high)
    if (bounds.low, bounds.high) != (estimate.low, estimate.high):
        span = wording.span(bounds.low, bounds.high, limits.unit, change=limits.of_change)
        lead = f"{lead}, or {span} with the unscored runs"
    reason = f"{lead}; the policy {'allows' if limits.of_change else 'asks for'} {limits}."
    needed = None
    if status is Decision.INCONCLUSIVE:
        advice, needed = _what_would_settle(limits, bounds, sample)
        reason = f"{reason} {advice}"
    return GateCheck(
        kind=limits.kind,
        status=status,
        estimate=estimate,
        reason=reason,
        decided_on=(bounds.low, bounds.high),
        needed=needed,
        bounds=bounds,
    )


def _what_would_settle(limits: Limits, bounds: Bounds, sample: SampleSize) -> tuple[str, Needed | None]:
    """If the estimate stays where it is. Near 0% or 100%, a share's variance is that at the limit."""
    is_share = limits.unit == "share" and not limits.of_change
    if is_share and limits.least == 1:
        return "No sample can show 100%: to ask that none fails, write `never: true`.", None
    leaning = limits.status(bounds.least, bounds.most)
    if leaning is Decision.INCONCLUSIVE:
        return "The unscored runs decide it, so score them.", None
    if not sample.size:
        return "Carried error rates give a wide interval: label some of these runs with `judge label`.", None
    factors = []
    for limit in (each for each in (limits.least, limits.most) if each is not None):
        value, end = (bounds.least, bounds.low) if limit <= bounds.least else (bounds.most, bounds.high)
        if bounds.low <= limit <= bounds.high:
            spread = limit * (1 - limit) / (end * (1 - end)) if is_share and 0 < end < 1 else 1
            near = abs(limit - value) <= 1e-9 * abs(end - value) or not spread
            factors.append(math.inf if near else spread * ((end - value) / (limit - value)) ** 2)
    factor = max(factors) if leaning is Decision.PASS else min(factors)
    if sample.looks:
        factor *= float(ndtri(tail_at(sample.looks + 1)) / ndtri(tail_at(sample.looks))) ** 2
    more = max(sample.size * (factor - 1), 1)
    if more > _HOPELESS:
        return "It lies too near the limit for any likely sample to settle.", None
    step = 10 ** max(len(str(math.ceil(more))) - 2, 0)
    rounded = math.ceil(more / step) * step
    advice = (
        f"If it stays there, about {counted(rounded, f'more {sample.noun}')} would settle it as a "
        f"{'pass' if leaning is Decision.PASS else 'failure'}."
    )
    return advice, Needed(labels=rounded) if sample.noun == "label" else Needed(tasks=rounded)


def why_unfailing(gate: Gate, gated: GatedMetric) -> str | None:
    """Why no result could fail `min` and `max`. One end of a range may be idle: `min: 0.9, max: 1`."""
    level, ends = Limits(gate.min, gate.max, gated.unit), _known_ends(gated)
    reach = ends or ((0, math.inf) if gated.unit in _AMOUNTS else None)
    if not (level and reach) or level.status(*reach) is not Decision.PASS:
        return None
    cure = "For 1%, write 0.01 or 1%." if ends == SHARE and gate.max == 1 else "Choose a limit that can fail."
    return f"The policy asks for {level}, which every result meets. {cure}"


def _known_ends(gated: GatedMetric) -> Ends | None:
    """The range of the user's own score is a guess from its values."""
    return None if gated.is_own and gated.unit != "share" else gated.ends


def refuse_senseless(gate: Gate, gated: GatedMetric) -> None:
    """A limit off the metric's range is a slip, and would always pass or always fail."""
    ends = _known_ends(gated)
    if gate.source.percents and gated.ends != SHARE:
        raise InputError(
            f"{gate.source.place}: {gate.metric} is not a share, so `{gate.source.percents[0]}` takes no %. "
            "Limits and margins are in the metric's own unit."
        )
    if ends is None:
        return
    for key, value in gate.limits.items():
        is_margin = key in ("max_drop", "max_rise")
        if value < ends[1] - ends[0] if is_margin else ends[0] <= value <= ends[1]:
            continue
        as_share = ends == SHARE and 1 <= value <= 100 and key not in gate.source.percents
        cure = f"Write {value / 100:g} or {value:g}%." if as_share else "Choose a limit inside that range."
        raise InputError(
            f"{gate.source.place}: `{key}: {value:g}` makes no sense, as {gate.metric} runs from "
            f"{ends[0]:g} to {ends[1]:g}. {cure}"
        )
