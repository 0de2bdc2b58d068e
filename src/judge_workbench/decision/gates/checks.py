"""The three checks of a gate: a metric's level, a never-event, and its change from the baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import betaincinv

from judge_workbench.decision.gates import wording
from judge_workbench.decision.gates.limits import Limits, SampleSize, check_limits
from judge_workbench.decision.gates.metric import GatedMetric, JudgeSupport
from judge_workbench.decision.gates.result import (
    WORST_FIRST,
    Bounds,
    GateCheck,
    GateCounts,
    Obstacle,
    ObstacleKind,
    SliceDecision,
    status_of,
)
from judge_workbench.decision.gates.unscored import (
    PaddedRuns,
    RunValues,
    absent_tasks,
    change_bounds,
    level_bounds,
)
from judge_workbench.decision.policy import Gate
from judge_workbench.errors import InputError, counted, quoted, some
from judge_workbench.metrics.metric import percentiles
from judge_workbench.records import Estimate
from judge_workbench.records.estimate import Decision
from judge_workbench.scoring.comparison import Pairing, Places, differences, pairing
from judge_workbench.scoring.people import LabelledMetric
from judge_workbench.stats.arrays import Flags
from judge_workbench.stats.clusters import ONE_CLUSTER, TAIL, cluster_codes, effective_size
from judge_workbench.stats.significance import tail_at


@dataclass
class GateFindings:
    """The checks and obstacles gathered on one slice, or on all of a gate's runs."""

    counts: GateCounts
    checks: list[GateCheck] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def blocked(cls, kind: ObstacleKind, reason: str) -> "GateFindings":
        """Where no check can be made."""
        return cls(
            GateCounts(runs=0, scored=0, unscored=0, tasks=0), obstacles=[Obstacle(kind=kind, reason=reason)]
        )

    def block(self, kind: ObstacleKind, *reasons: str) -> None:
        self.obstacles += [Obstacle(kind=kind, reason=each) for each in reasons]

    @property
    def status(self) -> Decision:
        return status_of((each.status for each in self.checks), has_obstacles=bool(self.obstacles))

    @property
    def estimate(self) -> Estimate:
        """That of the check which decides."""
        if not self.checks:
            return Estimate.undefined(self.obstacles[0].reason)
        return min(self.checks, key=lambda each: WORST_FIRST.index(each.status)).estimate

    @property
    def reason(self) -> str:
        deciding = [each.reason for each in self.checks if each.status is self.status]
        if self.status is Decision.FAIL:
            return " ".join(deciding)
        # More tasks settle nothing while an obstacle stands, so that comes first.
        return " ".join(filter(None, [*(each.reason for each in self.obstacles), *deciding]))

    def on_slice(self, value: str) -> SliceDecision:
        return SliceDecision(
            value=value,
            status=self.status,
            estimate=self.estimate,
            reason=self.reason,
            counts=self.counts,
            checks=self.checks,
            obstacles=self.obstacles,
        )


@dataclass(frozen=True)
class Measurement:
    """A metric on one side: how many runs have it, and its check against `min` and `max`."""

    gated: GatedMetric
    support: JudgeSupport

    @cached_property
    def per_run(self) -> RunValues:
        return RunValues.of(self.gated)

    @cached_property
    def by_people(self) -> dict[str, LabelledMetric]:
        return self.gated.scored.by_people(self.gated.name)

    @cached_property
    def overruled(self) -> "Measurement":
        """With people's labels in the place of the verdicts, wherever a run has one."""
        gated = self.gated
        is_labelled = gated.scored.labels_behind(gated.name, gated.origin)
        if gated.is_corrected or gated.scored.is_unjudged(gated.origin) or not is_labelled:
            return self
        found = GatedMetric.find(gated.scored.overruled, gated.name)
        return Measurement(found, self.support) if found else self

    @property
    def skipped(self) -> int:
        """Rows that couldn't be read. Any of them may belong to any slice."""
        return self.gated.scored.results.dataset.skipped_rows

    @property
    def by_labels(self) -> bool:
        return bool(self.gated.correction and self.gated.correction.basis == "labels")

    @property
    def has_bounds(self) -> bool:
        """Whether some outcome of the unscored runs is known to be the worst."""
        return self.gated.is_corrected or self.per_run.has_bounds

    def counts(self, places: Sequence[int]) -> GateCounts:
        """With labels, the scored runs are the labelled, and the unscored those that raters passed over."""
        chosen, (applies, unscored) = np.array(places, np.int64), self._coverage
        known = chosen[(applies & ~unscored)[chosen]]
        tasks = len(np.unique(self.gated.scored.measured.observations.clusters[known]))
        missing = int(unscored[chosen].sum()) + self.lost(places, self.skipped)
        return GateCounts(runs=len(chosen), scored=len(known), unscored=missing, tasks=tasks)

    def lost(self, places: Sequence[int], absent: int) -> int:
        """What runs that are absent count for: with labels, as many as a draw would have held."""
        if not (self.by_labels and len(places)):
            return absent
        return int(np.ceil(absent * self._coverage[0][np.array(places)].mean()))

    @cached_property
    def _coverage(self) -> tuple[Flags, Flags]:
        correction = self.gated.correction
        if correction and (target := correction.targets.get(self.gated.name)):
            return target.runs.chosen, target.runs.chosen & np.isnan(target.runs.labels)
        return self.per_run.applies, self.per_run.unscored

    def sample(self, counts: GateCounts, looks: int) -> SampleSize:
        if self.by_labels:
            return SampleSize(counts.scored, "label", looks)
        return SampleSize(0 if self.gated.is_corrected else counts.tasks)

    def check(self, allowed: Limits, places: Sequence[int], counts: GateCounts) -> GateCheck:
        gated, looks = self.gated, self.support.looks
        estimate = gated.estimate(places, tail_at(looks))
        bounds = Bounds.around(estimate)
        if gated.is_corrected:
            # A correction already allows for the runs that are there, with or without a verdict.
            lost = self.skipped / (self.skipped + len(places))
            bounds = bounds.widened(lost, gated.ends) if bounds and gated.ends and lost else bounds
        elif counts.unscored and self.per_run.has_bounds:
            tasks = [gated.scored.runs[at].cluster for at in places]
            tasks += absent_tasks(gated, self.skipped)
            bounds = level_bounds(PaddedRuns(gated, self.per_run, places, tasks), estimate)
        lead = f"It is {wording.shown(estimate, gated.unit)}"
        if (
            bounds is None
            and allowed.most is not None
            and (over := self._too_many_over(allowed.most, places))
        ):
            reason = f"{lead}, and {over:,} runs are over the limit; the policy asks for {allowed}."
            return GateCheck(
                kind="level", status=Decision.FAIL, estimate=estimate, reason=reason, runs_over=over
            )
        return check_limits(allowed, estimate, bounds, self.sample(counts, looks), lead)

    def _too_many_over(self, most: float, places: Sequence[int]) -> int:
        """Too few runs to bound a percentile from above can still show that it is over a limit."""
        observations, level = self.gated.scored.measured.observations, self.gated.key.percentile
        if level is None or self.per_run.metric.summary is not percentiles:
            return 0
        over = observations.columns[self.per_run.metric.name].values[list(places)] > most
        codes = cluster_codes(observations.clusters[list(places)], len(places))
        size = effective_size(over.astype(float), codes)
        hits = size * over.sum() / (len(places) + self.skipped)
        is_sure = hits and codes.any() and betaincinv(hits, size - hits + 1, TAIL) > 1 - level / 100
        return int(over.sum()) if is_sure else 0


def occurrences(gate: Gate, gated: GatedMetric, per_run: RunValues) -> Flags | None:
    """The runs in which the event happened, if the gate is a never-event."""
    values = None if gated.is_corrected or gated.unit == "grade" else per_run.values
    if values is not None and _is_failure(gate, gated):
        if gated.ends:
            return np.asarray(values < 1)
    elif values is not None and (gate.never or gate.max == 0) and not (values < 0).any():
        return np.asarray(values > 0)
    if gate.never:
        raise InputError(
            f"{gate.source.place}: `never` needs a metric that each run passes or fails, such as "
            f"forbidden_calls or success, and {gate.metric} is not one. Name one that is, or use `min` or "
            "`max`."
        )
    return None


def never_rule(gate: Gate, gated: GatedMetric | None) -> str:
    return "never fails" if gated and _is_failure(gate, gated) else "never happens"


def _is_failure(gate: Gate, gated: GatedMetric) -> bool:
    """Where more is better, the event is a run that falls short. `max: 0` is always taken at its word."""
    return gate.never and gated.better == "higher"


def check_never(
    gate: Gate, gated: GatedMetric, happened: Flags, places: Sequence[int], counts: GateCounts
) -> GateCheck:
    """One occurrence fails, and "none failed" comes with the rate that it leaves open."""
    runs, estimate = gated.scored.runs, gated.estimate(places)
    is_failure = _is_failure(gate, gated)
    ids, verb = [quoted(runs[at].id) for at in places if happened[at]], "failed" if is_failure else "happened"
    chances = max(counts.scored, len(ids))

    def found(status: Decision, reason: str, upper_bound: float | None = None) -> GateCheck:
        return GateCheck(
            kind="never",
            status=status,
            estimate=estimate,
            reason=reason,
            occurrences=len(ids),
            chances=chances,
            tasks=counts.tasks,
            upper_bound=upper_bound,
        )

    if ids:
        reason = f"It {verb} in {len(ids):,} of {counted(chances, 'run')}: {some(sorted(ids), 3)}."
        if is_failure and gated.is_own:
            reason += " If your metric is true when something bad happens, write `max: 0`."
        return found(Decision.FAIL, reason)
    if not chances:
        return found(Decision.INCONCLUSIVE, "No run gave it a chance.")
    seen = f"It {verb} in none of {counted(chances, 'run')}"
    if counts.tasks == 1:
        return found(Decision.INCONCLUSIVE, f"{seen}, but {ONE_CLUSTER}.")
    # By task, since the runs of one are not separate chances.
    bound = 1 - TAIL ** (1 / counts.tasks)
    low, high = (1 - bound, 1.0) if is_failure else (0.0, bound)
    if gated.ends:
        estimate = Estimate(float(is_failure), low, high, counts.tasks, "Clopper-Pearson, by task")
    if counts.unscored:
        reason = f"{seen}, but {counted(counts.unscored, 'unscored run')} could hide one. Score every run."
        return found(Decision.INCONCLUSIVE, reason)
    unseen = ", or that the judge misses" * bool(gated.rubrics)
    reason = (
        f"{seen}, over {counts.tasks:,} tasks. That leaves open a rate of up to "
        f"{wording.figure(bound, 'share')} of tasks like these, and anything that they don't try{unseen}."
    )
    return found(Decision.PASS, reason, bound)


@dataclass(frozen=True)
class _Lacking:
    """What the baseline ran and the candidate didn't. It counts as unscored, as it may be the hard part."""

    of_tasks: list[int]
    """The baseline's runs of tasks that only it has."""
    of_trials: list[int]
    """A shared task's number, once for each trial that it lacks."""

    @classmethod
    def of(cls, before: Measurement, pairs: Pairing, places: Places) -> "_Lacking":
        shared, runs = set(pairs.places[0].tolist()), before.gated.scored.runs
        of_tasks = [at for at in places[0] if at not in shared and before.per_run.applies[at]]
        if any(runs[at].trial is None for at in shared):
            return cls(of_tasks, [])
        had, has = (np.bincount(each, minlength=pairs.shared) for each in pairs.tasks)
        # Fewer trials of every task alike is a choice, and no loss.
        due = np.floor(had * min((has / had).max(), 1) + 1e-9).astype(int)
        return cls(of_tasks, np.repeat(np.arange(pairs.shared), np.maximum(due - has, 0)).tolist())

    def __len__(self) -> int:
        return len(self.of_tasks) + len(self.of_trials)


def looks_at(before: Measurement, after: Measurement) -> int:
    """A further draw on either side is a further look."""
    return before.support.looks + after.support.looks - 1


def check_change(
    gate: Gate, before: Measurement, after: Measurement, places: Places, finding: GateFindings
) -> None:
    """Add to `finding` the paired difference over the tasks that both sides have, and its obstacles."""
    gated, sides = after.gated, (before.gated.scored, after.gated.scored)
    if not places[0]:
        finding.block("baseline", "The baseline has no such runs to compare with.")
        return
    pairs, looks = pairing(*sides, places), looks_at(before, after)
    estimate = differences(
        *sides, places=places, metrics=[gated.name], tail=tail_at(looks), names=("baseline", "candidate")
    )[gated.name]
    if estimate.value is None:
        reason = f"It can't be compared with the baseline: {estimate.reason}."
        finding.checks.append(
            GateCheck(kind="change", status=Decision.INCONCLUSIVE, estimate=estimate, reason=reason)
        )
        return
    lacking = _Lacking.of(before, pairs, places)
    earlier, later = before.counts(pairs.places[0].tolist()), after.counts(pairs.places[1].tolist())
    later = later.model_copy(update={"unscored": later.unscored + after.lost(places[1], len(lacking))})
    reasons, bounds = list(_too_little(gate, pairs, lacking, earlier, later)), Bounds.around(estimate)
    has_gaps = bool(earlier.unscored or later.unscored)
    if has_gaps and after.has_bounds:
        bounds = _with_gaps(before, after, pairs, lacking, estimate)
    baseline = before.gated.estimate(pairs.places[0].tolist())
    origin = "" if baseline.value is None else f"'s {wording.figure(baseline.value, gated.unit)}"
    lead = f"It changed by {wording.shown(estimate, gated.unit, change=True)} from the baseline{origin}"
    found = check_limits(Limits.on_change(gate, gated), estimate, bounds, after.sample(later, looks), lead)
    if has_gaps and not after.has_bounds:
        found = found.withheld() if reasons else found
        reasons.append("Some runs are unscored or missing, and this metric has no worst case for them.")
    finding.checks.append(found.model_copy(update={"baseline": baseline, "pairing": pairs.describe()}))
    finding.block("baseline", *reasons)
    finding.notes += ["Runs that only the baseline has count as unscored here."] * bool(lacking)
    finding.notes += ["Tasks that the baseline lacks are left out of the comparison."] * bool(
        pairs.only_second
    )
    if (paired := min(earlier.tasks, later.tasks)) < (gate.least_tasks or 0) <= finding.counts.tasks:
        reason = f"The baseline shares {counted(paired, 'task')}, and the policy asks for"
        finding.block("sample", f"{reason} {gate.least_tasks:,}.")


def check_reach(
    gate: Gate, before: Measurement, after: Measurement, places: Places, finding: GateFindings
) -> None:
    """Add to `finding` the shared tasks that the metric has left, as where the candidate calls no tool."""
    if not places[0] or after.per_run.applies[list(places[1])].all():
        return
    pairs = pairing(before.gated.scored, after.gated.scored, places)
    had, has = (
        tasks[side.per_run.applies[places]]
        for side, tasks, places in zip((before, after), pairs.tasks, pairs.places, strict=True)
    )
    if not (ceased := len(np.setdiff1d(had, has))):
        return
    total = len(np.unique(had))
    said = f"It no longer applies to {counted(ceased, 'task')} of the {total:,} on which the baseline has it"
    if ceased / total <= gate.max_unscored:
        finding.notes.append(f"{said}, so the two sides rest on different tasks.")
        return
    reason = (
        f"{said} ({ceased / total:.1%}), and the policy allows {gate.max_unscored * 100:g}%. If that is "
        "intended, raise `max_unscored`."
    )
    finding.block("unscored", reason)


def _too_little(
    gate: Gate, pairs: Pairing, lacking: _Lacking, earlier: GateCounts, later: GateCounts
) -> Iterator[str]:
    if excess := earlier.excess(gate.max_unscored, "the baseline's "):
        yield excess
    excess = later.excess(gate.max_unscored, "the paired ")
    if excess and lacking:
        parts = [
            f"{pairs.only_first:,} of the baseline's {pairs.shared + pairs.only_first:,} tasks"
            * bool(lacking.of_tasks),
            f"{counted(len(lacking.of_trials), 'trial')} that the baseline has" * bool(lacking.of_trials),
        ]
        yield f"These results lack {' and '.join(filter(None, parts))}, which may be the hard ones. Run them."
    elif excess and pairs.only_second:
        yield excess
    if pairs.only_second > pairs.shared:
        total = pairs.shared + pairs.only_second
        yield f"The baseline has only {pairs.shared:,} of these {total:,} tasks. Run it on the others too."


def _with_gaps(
    before: Measurement, after: Measurement, pairs: Pairing, lacking: _Lacking, estimate: Estimate
) -> Bounds | None:
    gated, skipped = after.gated, before.skipped + after.skipped
    if gated.is_corrected:
        absent, bounds = skipped + len(lacking), Bounds.around(estimate)
        if not (bounds and gated.ends and absent):
            return bounds
        reach = gated.ends[1] - gated.ends[0]
        return bounds.widened(absent / (absent + len(pairs.places[1])), (-reach, reach))
    first, second, trials = ([f"shared {code}" for code in own] for own in (*pairs.tasks, lacking.of_trials))
    gone = [before.gated.scored.runs[at].cluster for at in lacking.of_tasks]
    gone += absent_tasks(gated, skipped)
    earlier = PaddedRuns(
        before.gated, before.per_run, [*pairs.places[0].tolist(), *lacking.of_tasks], first + gone
    )
    later = PaddedRuns(gated, after.per_run, pairs.places[1].tolist(), second + trials + gone)
    return change_bounds(earlier, later, estimate)
