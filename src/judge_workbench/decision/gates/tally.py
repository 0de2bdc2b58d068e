"""Each run's part in a metric, and what the metric would be if the unscored runs went badly, or well."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judge_workbench.decision.gates.subject import SHARE, Ends, Subject
from judge_workbench.metrics.cost import JUDGE_COST
from judge_workbench.metrics.metric import Metric
from judge_workbench.metrics.readings import Column, Readings
from judge_workbench.metrics.summaries import mean_score, percentiles, share
from judge_workbench.records import Assessment, Run, Status
from judge_workbench.scoring.comparison.contributions import Contributor
from judge_workbench.scoring.comparison.sides import Side
from judge_workbench.scoring.rubric_metrics import why_undefined
from judge_workbench.stats.arrays import Flags, Floats, Ints

# The readings behind a metric that has none of its own. The metric rises with one (1), falls with it (-1),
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
class Source:
    """One reading of every run."""

    column: Column
    sign: int
    ends: Ends
    """What an unscored run is taken for, at the least and at the most."""


@dataclass(frozen=True)
class Tally:
    """Each array has an entry for every run of the results."""

    metric: Metric
    key: str
    sources: dict[str, Source]
    values: Floats | None = None
    """Where the metric is a mean of the runs' own values."""
    scale: Ends = SHARE
    """What 0 and 1 stand for, as a judge's grades are held from 0 to 1."""
    uses_extremes: bool = False
    """Whether the readings have no ends, so that the least and the greatest seen stand in."""

    @classmethod
    def of(cls, subject: Subject) -> "Tally":
        if isinstance(subject.origin, Assessment):
            return _judged(subject, subject.origin)
        return _measured(subject, subject.origin)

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

    def filled(self, runs: Sequence[Run], places: Ints, *, upward: bool) -> Readings:
        """The readings at `places`, then of more `runs` that are unscored, with every gap at one end."""
        absent, columns = len(runs) - len(places), {}
        for name, source in self.sources.items():
            values, sizes = source.column.values[places], source.column.sizes[places]
            typical = int(np.ceil(sizes[sizes > 0].mean())) if sizes.any() else 1
            column = Column(
                np.append(values, [np.nan] * absent), np.append(sizes, np.full(absent, typical)), False
            )
            column.values[column.unscored] = source.ends[upward == (source.sign > 0)]
            columns[name] = column
        return Readings(runs, columns=columns)


def _measured(subject: Subject, metric: Metric) -> Tally:
    key, readings = subject.key, subject.scored.measured.readings
    signs = _SOURCES.get(metric.name) or {key if key in readings.columns else metric.name: 1}
    if metric.name == "cost_per_success":
        signs = signs | {JUDGE_COST: 1}
    sources = {}
    for name, sign in signs.items():
        if column := readings.columns.get(name):
            if name in _OF_EVERY_RUN:
                column = replace(column, sizes=np.maximum(column.sizes, 1))
            is_share = name == "success" or subject.ends == SHARE
            ends = SHARE if is_share else _extremes(column.values[column.known])
            sources[name] = Source(column, 0 if key.endswith(".gap") else sign, ends)
    if not sources:
        nothing = np.zeros(len(readings.runs))
        sources[key] = Source(Column(nothing, nothing.astype(np.int64)), 0, SHARE)
    is_mean = key in readings.columns and metric.summary is not percentiles
    values = readings.columns[key].values if is_mean else None
    return Tally(metric, key, sources, values, uses_extremes=subject.ends is None)


def _extremes(values: Floats) -> Ends:
    return (float(values.min()), float(values.max())) if len(values) else SHARE


def _judged(subject: Subject, rubric: Assessment) -> Tally:
    """As a reading like any other. The run's items are its verdict, or its claims, passages or steps."""
    scored, count = subject.scored, len(subject.scored.runs)
    said = [rubric.leading.judgements[run.id] for run in scored.runs]
    covered = np.array([rubric.leading.judge.covers(each) for each in said], np.int64)
    is_mean = subject.unit == "grade" or rubric.scale.kind == "pairwise"
    metric = replace(_JUDGED_METRIC, summary=mean_score if is_mean else share)
    scale = rubric.leading.judge.answers_on(rubric.scale)
    if subject.ends is None or why_undefined(subject.suffix, said, scale):
        column = Column(np.array([0 if each.scored else np.nan for each in said]), covered)
        return Tally(metric, _JUDGED, {_JUDGED: Source(column, 0, SHARE)})
    each_alone = Side(scored, np.arange(count), np.arange(count), count)
    parts = Contributor(each_alone).of(subject.raw_key, rubric)
    assert parts is not None
    assert parts.ends is not None
    (low, high), sizes = parts.ends, parts.totals.counts.astype(np.int64)
    values = np.where(sizes > 0, (parts.totals.amounts / np.maximum(sizes, 1) - low) / (high - low), np.nan)
    if subject.suffix in (".units", ".wrong_steps"):
        # A run counts as unscored if any of its units is.
        gaps = np.array([any(own.status not in _SETTLED for own in (each, *each.units)) for each in said])
        typical = int(np.ceil(sizes.sum() / max(np.count_nonzero(sizes), 1))) or 1
        sizes = np.where(gaps, [len(each.units) or typical for each in said], sizes)
        column = Column(np.where(gaps, np.nan, values), sizes)
    else:
        column = Column(values, covered)
    return Tally(metric, _JUDGED, {_JUDGED: Source(column, 1, SHARE)}, values, parts.ends)
