"""How a metric is declared. `judge metrics` and the reference page are made from these declarations."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from judge_workbench.metrics.readings import Reading, Readings
from judge_workbench.records import Estimate, Run
from judge_workbench.records.rules import Rules
from judge_workbench.records.scale import Direction

Summary = Callable[[Readings, str], dict[str, Estimate]]
"""From the readings and the metric's name to its estimates by name: none, if no run has what it needs."""


Unit = Literal["share", "score", "seconds", "dollars", "tokens", "steps", "points"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Metric:
    name: str
    """Its estimates' keys have a number in place of `k`, or a part such as `.p95`: see `MetricKey`."""
    title: str
    construct: str
    """What it is meant to tell."""
    rule: str
    denominator: str
    caveat: str
    """How it can be wrong."""
    needs: tuple[str, ...]
    """Fields of a run. `usage.total_tokens` is a part of one, and `a or b` is either."""
    summary: Summary
    unit: Unit = "share"
    better: Direction | None = "higher"
    evaluator: Literal["code", "recorded outcome", "code and judge"] = "code"
    brief: bool | tuple[str, ...] = False
    """Whether it is in the short summary, or which parts of it are."""


@dataclass(frozen=True, slots=True)
class Family:
    title: str
    metrics: tuple[Metric, ...]
    measure: Callable[[Run, Rules], Iterable[tuple[str, Reading]]]
    """Every reading that one run's fields allow. A name that starts with `_` serves only a summary."""
    finish: Callable[[Readings], None] = lambda readings: None
    """Settles the readings that depend on the other runs, before any slicing."""
