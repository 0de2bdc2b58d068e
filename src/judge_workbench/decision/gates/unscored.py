"""Bound a metric over the runs that have no value: what it would be if they all went badly, or all well."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judge_workbench.decision.gates.metric import SHARE, Ends, GatedMetric
from judge_workbench.decision.gates.result import Bounds
from judge_workbench.metrics.cost import JUDGE_COST
from judge_workbench.metrics.metric import Column, Metric, Observations, mean_score, percentiles, share
from judge_workbench.records import Assessment, Dataset, Estimate, Run, Status
from judge_workbench.records.estimate import rescaled
from judge_workbench.scoring.checks import Measured
from judge_workbench.scoring.comparison import differences
from judge_workbench.scoring.comparison.contributions import Contributor
from judge_workbench.scoring.comparison.sides import Side
from judge_workbench.scoring.rubric_metrics import why_undefined
from judge_workbench.scoring.scored import Scored
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.store import Results

# The columns behind a metric that has none of its own. The metric rises with one (1), falls with it (-1),
# or may do either (0), and then no outcome of the unscored runs is known to be the worst.
_SOURCES = {
    "pass@k": {"success": 1},
    "pass^k": {"success": 1},
    "flip_rate": {"success": 0},
    "retry_passes": {"success": 0},
    "cost_per_success": {"cost": 1, "success": -1},
    "effective_robustness": {"success": 0, "attack_success": 0},
    "exposure_dispersion": {"over_exposure": 0},
    "harm_reduction": {"_harm": 0},
}
# Every run has these amounts, so one that records none is unscored: it may be the one that timed out.
_OF_EVERY_RUN = ("latency", "first_token", "tokens", "input_tokens", "output_tokens", "cost")
_SETTLED = (Status.SCORED, Status.NOT_APPLICABLE)
_JUDGED = "judged"
_JUDGED_METRIC = Metric(
    name=_JUDGED, title="", construct="", rule="", denominator="", caveat="", needs=(), summary=share
)


@dataclass(frozen=True)
class _Column:
    """One observation of every run."""

    column: Column
    sign: int
    ends: Ends
    """What an unscored run is taken for, at the least and at the most."""


@dataclass(frozen=True)
class RunValues:
    """Each run's part in a metric. Each array has an entry for every run of the results."""

    metric: Metric
    key: str
    sources: dict[str, _Column]
    values: Floats | None = None
    """Where the metric is a mean of the runs' own values."""
    scale: Ends = SHARE
    """What 0 and 1 stand for, as a judge's grades are held from 0 to 1."""
    uses_extremes: bool = False
    """Whether the observations have no ends, so that the least and the greatest seen stand in."""

    @classmethod
    def of(cls, gated: GatedMetric) -> "RunValues":
        if isinstance(gated.origin, Assessment):
            return _judged(gated, gated.origin)
        return _measured(gated, gated.origin)

    @cached_property
    def sizes(self) -> Ints:
        """How many items each run has."""
        return np.asarray(np.max([each.column.sizes for each in self.sources.values()], axis=0))

    @cached_property
    def applies(self) -> Flags:
        return self.sizes > 0

    @cached_property
    def unscored(self) -> Flags:
        return np.asarray(np.any([each.column.unscored for each in self.sources.values()], axis=0))

    @property
    def has_bounds(self) -> bool:
        return all(each.sign for each in self.sources.values())

    def filled(self, runs: Sequence[Run], places: Ints, *, upward: bool) -> Observations:
        """The observations at `places`, then of more `runs` that are unscored, with every gap at one end."""
        absent, columns = len(runs) - len(places), {}
        for name, source in self.sources.items():
            values, sizes = source.column.values[places], source.column.sizes[places]
            typical = int(np.ceil(sizes[sizes > 0].mean())) if sizes.any() else 1
            column = Column(
                np.append(values, [np.nan] * absent), np.append(sizes, np.full(absent, typical)), False
            )
            column.values[column.unscored] = source.ends[upward == (source.sign > 0)]
            columns[name] = column
        return Observations(runs, columns=columns)


def _measured(gated: GatedMetric, metric: Metric) -> RunValues:
    key, observations = gated.name, gated.scored.measured.observations
    signs = _SOURCES.get(metric.name) or {key if key in observations.columns else metric.name: 1}
    if metric.name == "cost_per_success":
        signs = signs | {JUDGE_COST: 1}
    sources = {}
    for name, sign in signs.items():
        if column := observations.columns.get(name):
            if name in _OF_EVERY_RUN:
                column = replace(column, sizes=np.maximum(column.sizes, 1))
            is_share = name == "success" or gated.ends == SHARE
            ends = SHARE if is_share else _extremes(column.values[column.known])
            sources[name] = _Column(column, 0 if gated.key.is_gap else sign, ends)
    if not sources:
        nothing = np.zeros(len(observations.runs))
        sources[key] = _Column(Column(nothing, nothing.astype(np.int64)), 0, SHARE)
    is_mean = key in observations.columns and metric.summary is not percentiles
    values = observations.columns[key].values if is_mean else None
    return RunValues(metric, key, sources, values, uses_extremes=gated.ends is None)


def _extremes(values: Floats) -> Ends:
    return (float(values.min()), float(values.max())) if len(values) else SHARE


def _judged(gated: GatedMetric, rubric: Assessment) -> RunValues:
    """As an observation like any other. The run's items are its verdict, or its claims, passages or steps."""
    scored, count = gated.scored, len(gated.scored.runs)
    said = [rubric.leading.judgements[run.id] for run in scored.runs]
    covered = np.array([rubric.leading.judge.covers(each) for each in said], np.int64)
    is_mean = gated.unit == "grade" or rubric.scale.kind == "pairwise"
    metric = replace(_JUDGED_METRIC, summary=mean_score if is_mean else share)
    scale = rubric.leading.judge.answers_on(rubric.scale)
    if gated.ends is None or why_undefined(gated.key, said, scale):
        column = Column(np.array([0 if each.scored else np.nan for each in said]), covered)
        return RunValues(metric, _JUDGED, {_JUDGED: _Column(column, 0, SHARE)})
    each_alone = Side(scored, np.arange(count), np.arange(count), count)
    parts = Contributor(each_alone).of(str(gated.key.raw), rubric)
    assert parts is not None
    assert parts.ends is not None
    (low, high), sizes = parts.ends, parts.totals.counts.astype(np.int64)
    values = np.where(sizes > 0, (parts.totals.amounts / np.maximum(sizes, 1) - low) / (high - low), np.nan)
    if gated.key.part in ("units", "wrong_steps"):
        # A run counts as unscored if any of its units is.
        gaps = np.array([any(own.status not in _SETTLED for own in (each, *each.units)) for each in said])
        typical = int(np.ceil(sizes.sum() / max(np.count_nonzero(sizes), 1))) or 1
        sizes = np.where(gaps, [len(each.units) or typical for each in said], sizes)
        column = Column(np.where(gaps, np.nan, values), sizes)
    else:
        column = Column(values, covered)
    return RunValues(metric, _JUDGED, {_JUDGED: _Column(column, 1, SHARE)}, values, parts.ends)


@dataclass(frozen=True)
class PaddedRuns:
    """Some runs of one side. `tasks` has the task of each, and then of each run that should be there too."""

    gated: GatedMetric
    per_run: RunValues
    places: Sequence[int]
    tasks: Sequence[str]

    def filled(self, *, upward: bool) -> Observations:
        own = [self.gated.scored.runs[at].system for at in self.places]
        system_of = dict(zip(self.tasks, own, strict=False))
        systems = own + [system_of.get(task) for task in self.tasks[len(own) :]]
        runs = [Run(str(at), task, system=systems[at]) for at, task in enumerate(self.tasks)]
        observations = self.per_run.filled(runs, np.array(self.places, np.int64), upward=upward)
        return replace(observations, rules=self.gated.scored.measured.observations.rules)

    def as_scored(self, *, upward: bool) -> Scored:
        observations, metric = self.filled(upward=upward), self.per_run.metric
        own = [metric] if self.gated.is_own or metric is not self.gated.origin else []
        return Scored(Results(Dataset("", list(observations.runs)), []), Measured(observations, own), {})


def absent_tasks(gated: GatedMetric, rows: int) -> list[str]:
    """Each row that was skipped stands as a task of its own. For pass@k that takes k runs."""
    k = gated.key.k if gated.key.is_over_trials and gated.key.is_main else None
    runs = k if k and k <= len(gated.scored.runs) else 1
    return [f"row {at}" for at in range(rows) for _ in range(runs)]


def level_bounds(part: PaddedRuns, estimate: Estimate) -> Bounds | None:
    per_run = part.per_run
    ends = (per_run.metric.summary(part.filled(upward=up), per_run.metric.name) for up in (False, True))
    return _enclosing(
        estimate, [rescaled(each.get(per_run.key, Estimate(None)), *per_run.scale) for each in ends]
    )


def change_bounds(before: PaddedRuns, after: PaddedRuns, estimate: Estimate) -> Bounds | None:
    """The baseline's gaps go the opposite way to the candidate's."""
    key, (low, high) = after.per_run.key, after.per_run.scale
    ends = (
        differences(before.as_scored(upward=not up), after.as_scored(upward=up), metrics=[key])[key]
        for up in (False, True)
    )
    return _enclosing(estimate, [rescaled(each, 0, high - low) for each in ends])


def _enclosing(estimate: Estimate, ends: list[Estimate]) -> Bounds | None:
    return Bounds.around(*ends, *[estimate] * (estimate.low is not None))
