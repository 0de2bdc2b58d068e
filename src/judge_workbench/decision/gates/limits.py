"""Hold an interval against a gate's limits: inside passes, outside fails, and across one is inconclusive."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from scipy.special import ndtri

from judge_workbench.calibration.looks import tail_at
from judge_workbench.decision.gates import wording
from judge_workbench.decision.gates.bounds import Bounds
from judge_workbench.decision.gates.metric import SHARE, Ends, Subject
from judge_workbench.decision.gates.result import Check, Status
from judge_workbench.decision.policy import Gate
from judge_workbench.errors import InputError, counted
from judge_workbench.records import Estimate

_HOPELESS = 1_000_000
_AMOUNTS = ("seconds", "dollars", "tokens", "steps")


@dataclass(frozen=True)
class Limits:
    least: float | None
    most: float | None
    unit: str
    of_change: bool = False

    @classmethod
    def on_change(cls, gate: Gate, subject: Subject | None) -> "Limits":
        """`max_drop` is a margin in the metric's bad direction, and `max_rise` always one upwards."""
        is_lower_better = subject is not None and subject.better == "lower"
        rises = [
            each for each in (gate.max_rise, gate.max_drop if is_lower_better else None) if each is not None
        ]
        least = None if gate.max_drop is None or is_lower_better else -gate.max_drop
        return cls(least, min(rises, default=None), subject.unit if subject else "", True)

    def __bool__(self) -> bool:
        return self.least is not None or self.most is not None

    def __str__(self) -> str:
        words = ("a drop of at most", "a rise of at most") if self.of_change else ("at least", "at most")
        return " and ".join(
            f"{word} {wording.limit(abs(each) if self.of_change else each, self.unit, change=self.of_change)}"
            for word, each in zip(words, (self.least, self.most), strict=True)
            if each is not None
        )

    def status(self, low: float, high: float) -> Status:
        least = -math.inf if self.least is None else self.least
        most = math.inf if self.most is None else self.most
        if high < least or low > most:
            return "fail"
        return "pass" if least <= low and high <= most else "inconclusive"


@dataclass(frozen=True)
class Sample:
    """What more of would narrow the interval."""

    size: int
    """0 where error rates are carried over, whose uncertainty no number of runs lessens."""
    noun: str = "task"
    looks: int = 0
    """For labels, how many draws there have been."""


def check_limits(
    limits: Limits, estimate: Estimate, bounds: Bounds | None, sample: Sample, lead: str
) -> Check:
    """`lead` says what the estimate is."""
    kind: Literal["change", "level"] = "change" if limits.of_change else "level"
    # Without an estimate of its own, the bounds may still show a failure.
    if bounds is None or (estimate.low is None and limits.status(bounds.low, bounds.high) != "fail"):
        why = estimate.reason or "the unscored runs leave it with no interval"
        return Check(kind, "inconclusive", estimate, f"{lead}: {why.rstrip('.')}.")
    status = limits.status(bounds.low, bounds.high)
    if (bounds.low, bounds.high) != (estimate.low, estimate.high):
        span = wording.span(bounds.low, bounds.high, limits.unit, change=limits.of_change)
        lead = f"{lead}, or {span} with the unscored runs"
    reason = f"{lead}; the policy {'allows' if limits.of_change else 'asks for'} {limits}."
    if status != "inconclusive":
        return Check(kind, status, estimate, reason, bounds)
    advice, details = _what_would_settle(limits, bounds, sample)
    return Check(kind, status, estimate, f"{reason} {advice}", bounds, details)


def _what_would_settle(limits: Limits, bounds: Bounds, sample: Sample) -> tuple[str, dict[str, Any]]:
    """If the estimate stays where it is. Near 0% or 100%, a share's variance is that at the limit."""
    is_share = limits.unit == "share" and not limits.of_change
    if is_share and limits.least == 1:
        return "No sample can show 100%: to ask that none fails, write `never: true`.", {}
    leaning = limits.status(bounds.least, bounds.most)
    if leaning == "inconclusive":
        return "The unscored runs decide it, so score them.", {}
    if not sample.size:
        return "Carried error rates give a wide interval: label some of these runs with `judge label`.", {}
    factors = []
    for limit in (each for each in (limits.least, limits.most) if each is not None):
        value, end = (bounds.least, bounds.low) if limit <= bounds.least else (bounds.most, bounds.high)
        if bounds.low <= limit <= bounds.high:
            spread = limit * (1 - limit) / (end * (1 - end)) if is_share and 0 < end < 1 else 1
            near = abs(limit - value) <= 1e-9 * abs(end - value) or not spread
            factors.append(math.inf if near else spread * ((end - value) / (limit - value)) ** 2)
    factor = max(factors) if leaning == "pass" else min(factors)
    if sample.looks:
        factor *= float(ndtri(tail_at(sample.looks + 1)) / ndtri(tail_at(sample.looks))) ** 2
    more = max(sample.size * (factor - 1), 1)
    if more > _HOPELESS:
        return "It lies too near the limit for any likely sample to settle.", {}
    step = 10 ** max(len(str(math.ceil(more))) - 2, 0)
    rounded = math.ceil(more / step) * step
    advice = (
        f"If it stays there, about {counted(rounded, f'more {sample.noun}')} would settle it as a "
        f"{'pass' if leaning == 'pass' else 'failure'}."
    )
    return advice, {"needed": {f"{sample.noun}s": rounded}}


def why_unfailing(gate: Gate, subject: Subject) -> str | None:
    """Why no result could fail `min` and `max`. One end of a range may be idle: `min: 0.9, max: 1`."""
    level, ends = Limits(gate.min, gate.max, subject.unit), _known_ends(subject)
    reach = ends or ((0, math.inf) if subject.unit in _AMOUNTS else None)
    if not (level and reach) or level.status(*reach) != "pass":
        return None
    cure = "For 1%, write 0.01 or 1%." if ends == SHARE and gate.max == 1 else "Choose a limit that can fail."
    return f"The policy asks for {level}, which every result meets. {cure}"


def _known_ends(subject: Subject) -> Ends | None:
    """The range of the user's own score is a guess from its values."""
    return None if subject.is_own and subject.unit != "share" else subject.ends


def refuse_senseless(gate: Gate, subject: Subject) -> None:
    """A limit off the metric's range is a slip, and would always pass or always fail."""
    ends = _known_ends(subject)
    if gate.source.percents and subject.ends != SHARE:
        raise InputError(
            f"{gate.source.place}: {gate.metric} is not a share, so `{gate.source.percents[0]}` takes no %. "
            "Limits and margins are in the metric's own unit."
        )
    for key in ("min", "max", "max_drop", "max_rise") if ends else ():
        value, is_margin = getattr(gate, key), key.startswith("max_")
        assert ends is not None
        if value is None or (value < ends[1] - ends[0] if is_margin else ends[0] <= value <= ends[1]):
            continue
        as_share = ends == SHARE and 1 <= value <= 100 and key not in gate.source.percents
        cure = f"Write {value / 100:g} or {value:g}%." if as_share else "Choose a limit inside that range."
        raise InputError(
            f"{gate.source.place}: `{key}: {value:g}` makes no sense, as {gate.metric} runs from "
            f"{ends[0]:g} to {ends[1]:g}. {cure}"
        )
