"""Decide one gate. It sees no other gate, so nothing else in a policy can change its outcome."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

from judge_workbench.calibration.looks import tail_at
from judge_workbench.decision.gates import people, wording
from judge_workbench.decision.gates.checks import (
    Measure,
    check_change,
    check_never,
    check_reach,
    looks_at,
    never_rule,
    occurrences,
)
from judge_workbench.decision.gates.limits import Limits, refuse_senseless, why_unfailing
from judge_workbench.decision.gates.metric import Subject, Support, support_for, why_missing
from judge_workbench.decision.gates.result import WORST_FIRST, Counts, Finding, Obstacle, worst
from judge_workbench.decision.gates.scope import Population
from judge_workbench.decision.policy import Gate, Policy
from judge_workbench.decision.suites import EXPLORATORY
from judge_workbench.errors import counted, quoted, some
from judge_workbench.metrics.tools.validity import near_misses
from judge_workbench.records.estimate import plain
from judge_workbench.scoring.scored import Scored
from judge_workbench.stats.arrays import Flags

_LOST_SLICE = Obstacle("empty", "The baseline has this slice, and these results don't.")


def decide_gate(gate: Gate, runs: Population, baseline: Population | None, today: date) -> dict[str, Any]:
    subject = Subject.find(runs.scored, gate.metric, run_by_run=gate.never or gate.max == 0)
    if subject is None:
        missing = Obstacle("metric", why_missing(runs.scored, gate.metric))
        return _described(gate, None, gate.never, Finding(obstacles=[missing]))
    refuse_senseless(gate, subject)
    measure = Measure(subject, support_for(subject, gate.carry_error_rates))
    happened = occurrences(gate, measure.overruled.subject, measure.overruled.tally)
    if empty := runs.why_empty(gate):
        return _described(gate, measure, happened is not None, Finding(obstacles=[Obstacle("empty", empty)]))
    earlier, against = _baseline_measure(gate, measure, runs, baseline)
    common = [*_gate_obstacles(gate, measure, runs, today), *against]
    if happened is not None:
        common += _never_event_obstacles(subject)
    # Even a gate with no margin learns from the baseline where its metric should apply.
    formerly = Subject.find(baseline.scored, gate.metric) if baseline else None
    reference = earlier or (Measure(formerly, Support()) if formerly else None)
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
    if runs.outdated and deciding.status == "fail":
        notes.append(runs.outdated)
    return _described(gate, measure, happened is not None, deciding) | {
        "counts": asdict(measure.counts(places)),
        "suites": runs.suites.counts(places),
        "notes": list(dict.fromkeys(notes)),
        **(_over_slices(gate, slices, deciding) if slices else {}),
    }


@dataclass(frozen=True)
class _Decider:
    gate: Gate
    runs: Population
    measure: Measure
    earlier: Measure | None
    """The baseline's, where a margin is decided on it."""
    reference: Measure | None
    """The baseline's, wherever it has the metric."""
    happened: Flags | None
    common: list[Obstacle]

    def on(self, places: Sequence[int], before: Sequence[int]) -> Finding:
        gate, measure = self.gate, self.measure
        if not places:
            return Finding(obstacles=[_LOST_SLICE])
        counts, suites = measure.counts(places), set(self.runs.suites.counts(places))
        finding = Finding(counts, [], [*self.common, *_sample_obstacles(gate, measure, counts, suites)])
        level = Limits(gate.min, gate.max, measure.subject.unit)
        if self.happened is not None:
            own = measure.overruled
            finding.checks.append(check_never(gate, own.subject, self.happened, places, own.counts(places)))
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
            people.on_event(gate, measure, self.happened, places, finding)
        elif level:
            people.on_level(level, measure, places, finding)
        if self.earlier:
            people.on_change(gate, self.earlier, measure, (before, places), finding)
        people.on_the_part(measure, places, finding)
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
        if measure.counts(places).unscored and measure.tally.uses_extremes and self.happened is None:
            yield "An unscored run is taken for the least or the greatest value seen, and may lie beyond it."
        if (applies := int(measure.tally.applies[list(places)].sum())) < len(places):
            yield f"It applies to {applies:,} of {counted(len(places), 'run')}."
        if waived := measure.subject.scored.measured.combined.get(self.gate.metric, {}).get("waived"):
            yield f"Where the tool's own test allows it, a failure of {some([*waived])} doesn't count."
        if self.happened is not None and not self.gate.suite:
            apart = self.runs.in_slice(self.gate, self.runs.suites.places([EXPLORATORY]))
            if count := int(self.happened[apart].sum()):
                yield f"The event did occur in {counted(count, 'exploratory run')}."


def _described(gate: Gate, measure: Measure | None, is_never: bool, finding: Finding) -> dict[str, Any]:
    subject = measure.subject if measure else None
    level = (
        never_rule(gate, subject) if is_never else Limits(gate.min, gate.max, subject.unit if subject else "")
    )
    return {
        "metric": gate.metric,
        "hard": gate.hard,
        **finding.to_dict(),
        "name": wording.name_of(gate),
        "rule": ", and ".join(str(each) for each in (level, Limits.on_change(gate, subject)) if each),
        "unit": subject.unit if subject else None,
        "notes": [],
        "evidence": measure.support.rubrics if measure else [],
        "suites": {},
        "slices": [],
        "policy": gate.to_dict(),
    }


def _over_slices(gate: Gate, slices: dict[str, Finding], deciding: Finding) -> dict[str, Any]:
    """The gate is as its worst slice is."""
    first, *others = (value for value, each in slices.items() if each.status == deciding.status)
    reason = f"Where {wording.where({str(gate.each): first})}: {deciding.reason}"
    if deciding.status == "pass":
        reason = f"It holds for each of {counted(len(slices), 'value')} of {gate.each}. {reason}"
    elif others:
        word = "failed" if deciding.status == "fail" else "inconclusive"
        reason += f" Also {word}: {some(list(map(quoted, others)))}."
    return {
        "reason": reason,
        "slices": [{"value": value, **each.to_dict()} for value, each in slices.items()],
    }


_STOPPED = "The scoring stopped early, so the results are partial. Finish it."


def _gate_obstacles(gate: Gate, measure: Measure, runs: Population, today: date) -> Iterator[Obstacle]:
    if runs.outdated:
        yield Obstacle("data", runs.outdated)
    for reason in filter(None, [why_unfailing(gate, measure.subject), *_misnamed_tools(measure.subject)]):
        yield Obstacle("limit", reason)
    yield from (Obstacle("suite", each) for each in runs.misspelt_suites(gate))
    yield from (Obstacle("evidence", each) for each in measure.support.refusals)
    yield from (Obstacle("partial", each) for each in _unfinished(measure))
    if gate.expires and today > gate.expires:
        who = f"Ask {gate.owner} to renew it" if gate.owner else "Review it, and set a new date"
        yield Obstacle("lapsed", f"The threshold lapsed after {gate.expires}. {who}.")
    if (gate.slice or gate.each) and gate.least_tasks != gate.min_tasks:
        yield from _too_few(measure.counts(runs.in_suites(gate)), gate.min_tasks, measure, "All slices have")


def _never_event_obstacles(subject: Subject) -> Iterator[Obstacle]:
    if samples := subject.scored.results.dataset.samples:
        unseen = counted(samples[0][1] - len(subject.scored.runs), "run")
        yield Obstacle("sample", f"--limit left out {unseen}, which could hide one. Score without it.")


def _sample_obstacles(gate: Gate, measure: Measure, counts: Counts, suites: set[str]) -> Iterator[Obstacle]:
    """Of one slice, or of all the gate's runs."""
    yield from _too_few(
        counts, gate.least_tasks, measure, "The slice has" if gate.slice or gate.each else "It has"
    )
    if gate.hard and suites == {EXPLORATORY}:
        reason = "Exploratory runs alone can't carry a pass. Add another suite, or write `hard: false`."
        yield Obstacle("suite", reason)
    if excess := counts.excess(gate.max_unscored):
        skipped = " Rows left out with --skip-bad-rows count as unscored." * bool(measure.skipped)
        yield Obstacle("unscored", excess + skipped)
    elif counts.unscored and not measure.has_bounds:
        yield Obstacle("unscored", "This metric has no worst case for an unscored run, so score every run.")


def _baseline_measure(
    gate: Gate, own: Measure, runs: Population, baseline: Population | None
) -> tuple[Measure | None, list[Obstacle]]:
    """With the baseline's side of the comparison, if one can be made."""
    if not gate.needs_baseline:
        return None, []
    if baseline is None:
        return None, [Obstacle("baseline", "It is measured against a baseline: give one with --baseline.")]
    if baseline is runs:
        reason = "The baseline is these very results. Give the previous version's with --baseline."
        return None, [Obstacle("baseline", reason)]
    subject = Subject.find(baseline.scored, own.subject.key)
    if subject is None:
        reason = f"The baseline has no metric {quoted(gate.metric)}. Score it as you did these runs."
        return None, [Obstacle("baseline", reason)]
    if gate.max_drop is not None and (doubt := _direction_in_doubt(own.subject, subject)):
        return None, [Obstacle("baseline", doubt)]
    # A raw difference needs one judge on both sides, so the candidate's calibration speaks for both.
    corrects = subject.correction and subject.correction.basis
    measure = Measure(subject, support_for(subject, gate.carry_error_rates) if corrects else Support())
    if measure.support.refusals and not own.support.refusals:
        return None, [Obstacle("evidence", f"In the baseline: {measure.support.refusals[0]}")]
    return measure, [Obstacle("partial", f"In the baseline: {each}") for each in _unfinished(measure)]


def _direction_in_doubt(own: Subject, baseline: Subject) -> str | None:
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


def _misnamed_tools(subject: Subject) -> Iterator[str]:
    scored = subject.scored
    if subject.key == "forbidden_calls":
        for meant, called in near_misses(scored.runs, scored.measured.readings.rules):
            yield (
                f"No tool is named {quoted(meant)}, so forbidding it catches nothing, and the runs call "
                f"{quoted(called)}. Forbid it by that name."
            )


def _unfinished(measure: Measure) -> list[str]:
    return list(
        filter(None, [measure.support.unfinished, measure.subject.scored.results.stopped and _STOPPED])
    )


def _too_few(counts: Counts, least: int | None, measure: Measure, lead: str) -> Iterator[Obstacle]:
    if least is not None and counts.tasks < least:
        having = counted(counts.tasks, "labelled task" if measure.by_labels else "scored task")
        yield Obstacle("sample", f"{lead} {having}, and the policy asks for {least:,}.")


FORMAT = 1


def apply_policy(
    policy: Policy,
    scored: Scored,
    baseline: Scored | None,
    today: date,
    *,
    outdated: str | None = None,
    is_own_baseline: bool = False,
) -> dict[str, Any]:
    """The status is that of the worst hard gate. The gates keep the policy's order.

    `outdated` says why the results may not be of the runs that are to be released.
    """
    runs = Population.of(scored, outdated)
    earlier = runs if is_own_baseline else Population.of(baseline) if baseline else None
    gates = [decide_gate(each, runs, earlier, today) for each in policy.gates]
    found = Counter((each["hard"], each["status"]) for each in gates)
    outcome: dict[str, Any] = plain(
        {
            "format": FORMAT,
            "status": worst(each["status"] for each in gates if each["hard"]),
            "date": today.isoformat(),
            "counts": {
                kind: {status: found[is_hard, status] for status in reversed(WORST_FIRST)}
                for kind, is_hard in (("hard", True), ("soft", False))
            },
            "policy": policy.describe(),
            "data": scored.results.dataset.description,
            "sampled_from": max((before for _, before in scored.results.dataset.samples), default=None),
            "stopped": scored.results.stopped,
            "baseline": baseline and baseline.results.dataset.description,
            "suites": runs.suites.describe(),
            "gates": gates,
        }
    )
    return outcome
