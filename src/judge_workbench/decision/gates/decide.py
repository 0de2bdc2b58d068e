"""Decide each gate of a policy. A gate sees no other, so no other can change its outcome."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from judge_workbench.decision.gates import wording
from judge_workbench.decision.gates.checks import (
    GateFindings,
    Measurement,
    check_change,
    check_never,
    check_reach,
    looks_at,
    never_rule,
    occurrences,
)
from judge_workbench.decision.gates.limits import Limits, refuse_senseless, why_unfailing
from judge_workbench.decision.gates.metric import GatedMetric, JudgeSupport, support_for, why_missing
from judge_workbench.decision.gates.people import (
    check_slice_calibration,
    heed_labels_on_change,
    heed_labels_on_event,
    heed_labels_on_level,
)
from judge_workbench.decision.gates.result import (
    WORST_FIRST,
    GateCounts,
    GateDecision,
    GateRecord,
    Obstacle,
    StatusCounts,
    worst,
)
from judge_workbench.decision.gates.scope import GatedRuns
from judge_workbench.decision.policy import Gate, Policy
from judge_workbench.decision.suites import EXPLORATORY
from judge_workbench.errors import counted, quoted, some
from judge_workbench.metrics.tools.validity import near_misses
from judge_workbench.records.estimate import Decision
from judge_workbench.scoring.scored import Scored
from judge_workbench.stats.arrays import Flags
from judge_workbench.stats.significance import tail_at

_STOPPED = "The scoring stopped early, so the results are partial. Finish it."


def apply_policy(
    policy: Policy,
    scored: Scored,
    baseline: Scored | None,
    today: date,
    *,
    outdated: str | None = None,
    is_own_baseline: bool = False,
) -> GateRecord:
    """`outdated` says why the results may not be of the runs that are to be released."""
    runs, dataset = GatedRuns.of(scored, outdated), scored.results.dataset
    earlier = runs if is_own_baseline else GatedRuns.of(baseline) if baseline else None
    gates = [_decide_gate(each, runs, earlier, today) for each in policy.gates]
    found = Counter((each.hard, each.status) for each in gates)
    hard, soft = ({each: found[is_hard, each] for each in reversed(WORST_FIRST)} for is_hard in (True, False))
    return GateRecord(
        status=worst(each.status for each in gates if each.hard),
        date=today.isoformat(),
        counts=StatusCounts(hard=hard, soft=soft),
        policy=policy.describe(),
        data=dataset.description,
        sampled_from=max((before for _, before in dataset.samples), default=None),
        stopped=scored.results.stopped,
        baseline=baseline.results.dataset.description if baseline else None,
        suites=runs.suites.describe(),
        gates=gates,
    )


def _decide_gate(gate: Gate, runs: GatedRuns, baseline: GatedRuns | None, today: date) -> GateDecision:
    gated = GatedMetric.find(runs.scored, gate.metric, run_by_run=gate.never or gate.max == 0)
    if gated is None:
        return _decision(
            gate, None, gate.never, GateFindings.blocked("metric", why_missing(runs.scored, gate.metric))
        )
    refuse_senseless(gate, gated)
    measure = Measurement(gated, support_for(gated, gate.carry_error_rates))
    happened = occurrences(gate, measure.overruled.gated, measure.overruled.per_run)
    if empty := runs.why_empty(gate):
        return _decision(gate, measure, happened is not None, GateFindings.blocked("empty", empty))
    earlier, against = _baseline_measure(gate, measure, runs, baseline)
    common = [*_gate_obstacles(gate, measure, runs, today), *against]
    if happened is not None:
        common += _never_event_obstacles(gated)
    # Even a gate with no margin learns from the baseline where its metric should apply.
    formerly = GatedMetric.find(baseline.scored, gate.metric) if baseline else None
    reference = earlier or (Measurement(formerly, JudgeSupport()) if formerly else None)
    decider = _Decider(gate, runs, measure, earlier, reference, happened, common)
    places = runs.in_slice(gate, runs.in_suites(gate))
    before = baseline.in_slice(gate, baseline.in_suites(gate)) if baseline and reference else []
    slices = {}
    if gate.each:
        own, theirs = runs.groups(gate, places), baseline.groups(gate, before) if baseline else {}
        for key, (value, _) in sorted((theirs | own if earlier else own).items()):
            slices[value] = decider.on(own.get(key, ("", []))[1], theirs.get(key, ("", []))[1])
    findings = list(slices.values()) or [decider.on(places, before)]
    deciding = min(findings, key=lambda each: WORST_FIRST.index(each.status))
    notes = [*runs.notes(gate, places), *decider.notes(places), *(n for each in findings for n in each.notes)]
    if runs.outdated and deciding.status is Decision.FAIL:
        notes.append(runs.outdated)
    over_all_runs = {
        "reason": _reason_over_slices(gate, slices, deciding) if slices else deciding.reason,
        "counts": measure.counts(places),
        "notes": list(dict.fromkeys(notes)),
        "suites": runs.suites.counts(places),
        "slices": [each.on_slice(value) for value, each in slices.items()],
    }
    return _decision(gate, measure, happened is not None, deciding).model_copy(update=over_all_runs)


@dataclass(frozen=True)
class _Decider:
    """What all the slices of one gate share."""

    gate: Gate
    runs: GatedRuns
    measure: Measurement
    earlier: Measurement | None
    """The baseline's, where a margin is decided on it."""
    reference: Measurement | None
    """The baseline's, wherever it has the metric."""
    happened: Flags | None
    common: list[Obstacle]

    def on(self, places: Sequence[int], before: Sequence[int]) -> GateFindings:
        gate, measure = self.gate, self.measure
        if not places:
            return GateFindings.blocked("empty", "The baseline has this slice, and these results don't.")
        counts, suites = measure.counts(places), set(self.runs.suites.counts(places))
        finding = GateFindings(counts, [], [*self.common, *_sample_obstacles(gate, measure, counts, suites)])
        level = Limits(gate.min, gate.max, measure.gated.unit)
        if self.happened is not None:
            own = measure.overruled
            finding.checks.append(check_never(gate, own.gated, self.happened, places, own.counts(places)))
        elif level:
            finding.checks.append(measure.check(level, places, counts))
        if self.earlier:
            check_change(gate, self.earlier, measure, (before, places), finding)
        if self.reference:
            check_reach(gate, self.reference, measure, (before, places), finding)
        # A judge that nobody has checked can no more fail a system than pass it. Nor can a small part of
        # the runs, where nothing bounds the rest.
        if measure.support.refusals or (counts.excess(gate.max_unscored) and not measure.has_bounds):
            finding.checks = [each.withheld() for each in finding.checks]
        if self.happened is not None:
            heed_labels_on_event(gate, measure, self.happened, places, finding)
        elif level:
            heed_labels_on_level(level, measure, places, finding)
        if self.earlier:
            heed_labels_on_change(gate, self.earlier, measure, (before, places), finding)
        check_slice_calibration(measure, places, finding)
        return finding

    def notes(self, places: Sequence[int]) -> Iterator[str]:
        measure = self.measure
        yield from measure.support.notes
        looks = looks_at(self.earlier, measure) if self.earlier else measure.support.looks
        if looks > 1:
            yield (
                f"This is look {looks} at the labels, so the interval is {100 - 200 * tail_at(looks):.4g}% "
                "and not 95%. All looks together wrongly pass at most 5% of the time."
            )
        if measure.counts(places).unscored and measure.per_run.uses_extremes and self.happened is None:
            yield "An unscored run is taken for the least or the greatest value seen, and may lie beyond it."
        if (applies := int(measure.per_run.applies[list(places)].sum())) < len(places):
            yield f"It applies to {applies:,} of {counted(len(places), 'run')}."
        combined = measure.gated.scored.measured.combined.get(self.gate.metric)
        if combined and (waived := combined.waived):
            yield f"Where the tool's own test allows it, a failure of {some([*waived])} doesn't count."
        if self.happened is not None and not self.gate.suite:
            apart = self.runs.in_slice(self.gate, self.runs.suites.places([EXPLORATORY]))
            if count := int(self.happened[apart].sum()):
                yield f"The event did occur in {counted(count, 'exploratory run')}."


def _decision(gate: Gate, measure: Measurement | None, is_never: bool, finding: GateFindings) -> GateDecision:
    gated = measure.gated if measure else None
    level = never_rule(gate, gated) if is_never else Limits(gate.min, gate.max, gated.unit if gated else "")
    return GateDecision(
        metric=gate.metric,
        hard=gate.hard,
        status=finding.status,
        estimate=finding.estimate,
        reason=finding.reason,
        counts=finding.counts,
        checks=finding.checks,
        obstacles=finding.obstacles,
        name=wording.name_of(gate),
        rule=", and ".join(str(each) for each in (level, Limits.on_change(gate, gated)) if each),
        unit=gated.unit if gated else None,
        evidence=measure.support.rubrics if measure else [],
        policy=gate,
    )


def _reason_over_slices(gate: Gate, slices: dict[str, GateFindings], deciding: GateFindings) -> str:
    first, *others = (value for value, each in slices.items() if each.status is deciding.status)
    reason = f"Where {wording.where({str(gate.each): first})}: {deciding.reason}"
    if deciding.status is Decision.PASS:
        return f"It holds for each of {counted(len(slices), 'value')} of {gate.each}. {reason}"
    word = "failed" if deciding.status is Decision.FAIL else "inconclusive"
    return f"{reason} Also {word}: {some(list(map(quoted, others)))}." if others else reason


# What keeps a gate from passing, whatever its figures are.


def _gate_obstacles(gate: Gate, measure: Measurement, runs: GatedRuns, today: date) -> Iterator[Obstacle]:
    if runs.outdated:
        yield Obstacle(kind="data", reason=runs.outdated)
    for reason in filter(None, [why_unfailing(gate, measure.gated), *_misnamed_tools(measure.gated)]):
        yield Obstacle(kind="limit", reason=reason)
    yield from (Obstacle(kind="suite", reason=each) for each in runs.misspelt_suites(gate))
    yield from (Obstacle(kind="evidence", reason=each) for each in measure.support.refusals)
    yield from (Obstacle(kind="partial", reason=each) for each in _unfinished(measure))
    if gate.expires and today > gate.expires:
        who = f"Ask {gate.owner} to renew it" if gate.owner else "Review it, and set a new date"
        yield Obstacle(kind="lapsed", reason=f"The threshold lapsed after {gate.expires}. {who}.")
    if gate.is_sliced and gate.least_tasks != gate.min_tasks:
        yield from _too_few(measure.counts(runs.in_suites(gate)), gate.min_tasks, measure, "All slices have")


def _never_event_obstacles(gated: GatedMetric) -> Iterator[Obstacle]:
    if samples := gated.scored.results.dataset.samples:
        unseen = counted(samples[0][1] - len(gated.scored.runs), "run")
        yield Obstacle(
            kind="sample", reason=f"--limit left out {unseen}, which could hide one. Score without it."
        )


def _sample_obstacles(
    gate: Gate, measure: Measurement, counts: GateCounts, suites: set[str]
) -> Iterator[Obstacle]:
    """Of one slice, or of all the gate's runs."""
    yield from _too_few(counts, gate.least_tasks, measure, "The slice has" if gate.is_sliced else "It has")
    if gate.hard and suites == {EXPLORATORY}:
        reason = "Exploratory runs alone can't carry a pass. Add another suite, or write `hard: false`."
        yield Obstacle(kind="suite", reason=reason)
    if excess := counts.excess(gate.max_unscored):
        skipped = " Rows left out with --skip-bad-rows count as unscored." * bool(measure.skipped)
        yield Obstacle(kind="unscored", reason=excess + skipped)
    elif counts.unscored and not measure.has_bounds:
        yield Obstacle(
            kind="unscored", reason="This metric has no worst case for an unscored run, so score every run."
        )


def _baseline_measure(
    gate: Gate, own: Measurement, runs: GatedRuns, baseline: GatedRuns | None
) -> tuple[Measurement | None, list[Obstacle]]:
    """With the baseline's side of the comparison, if one can be made."""
    if not gate.needs_baseline:
        return None, []
    if baseline is None:
        return None, [
            Obstacle(kind="baseline", reason="It is measured against a baseline: give one with --baseline.")
        ]
    if baseline is runs:
        reason = "The baseline is these very results. Give the previous version's with --baseline."
        return None, [Obstacle(kind="baseline", reason=reason)]
    gated = GatedMetric.find(baseline.scored, own.gated.name)
    if gated is None:
        reason = f"The baseline has no metric {quoted(gate.metric)}. Score it as you did these runs."
        return None, [Obstacle(kind="baseline", reason=reason)]
    if gate.max_drop is not None and (doubt := _direction_in_doubt(own.gated, gated)):
        return None, [Obstacle(kind="baseline", reason=doubt)]
    # A raw difference needs one judge on both sides, so the candidate's calibration speaks for both.
    corrects = gated.correction and gated.correction.basis
    measure = Measurement(gated, support_for(gated, gate.carry_error_rates) if corrects else JudgeSupport())
    if measure.support.refusals and not own.support.refusals:
        return None, [Obstacle(kind="evidence", reason=f"In the baseline: {measure.support.refusals[0]}")]
    return measure, [
        Obstacle(kind="partial", reason=f"In the baseline: {each}") for each in _unfinished(measure)
    ]


def _direction_in_doubt(own: GatedMetric, baseline: GatedMetric) -> str | None:
    """`max_drop` is a margin on getting worse, which may be a rise."""
    name = shlex.quote(own.origin.name)
    if baseline.better == "lower" and own.better != "lower":
        return (
            "Lower is better in the baseline, and not in these results. Score both with "
            f"--lower-is-better {name}."
        )
    if own.unit == "grade" and not (own.better or baseline.better):
        return (
            "Nothing says whether a rise or a fall is worse. Score both with "
            f"--lower-is-better {name} or --higher-is-better {name}."
        )
    return None


def _misnamed_tools(gated: GatedMetric) -> Iterator[str]:
    scored = gated.scored
    if gated.name == "forbidden_calls":
        for meant, called in near_misses(scored.runs, scored.measured.observations.rules):
            yield (
                f"No tool is named {quoted(meant)}, so forbidding it catches nothing, and the runs call "
                f"{quoted(called)}. Forbid it by that name."
            )


def _unfinished(measure: Measurement) -> list[str]:
    return list(filter(None, [measure.support.unfinished, measure.gated.scored.results.stopped and _STOPPED]))


def _too_few(counts: GateCounts, least: int | None, measure: Measurement, lead: str) -> Iterator[Obstacle]:
    if least is not None and counts.tasks < least:
        having = counted(counts.tasks, "labelled task" if measure.by_labels else "scored task")
        yield Obstacle(kind="sample", reason=f"{lead} {having}, and the policy asks for {least:,}.")
