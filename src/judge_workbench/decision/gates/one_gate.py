"""Decide one gate. It sees no other gate, so nothing else in a policy can change its outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Any

from judge_workbench.decision.gates import change, never, wording
from judge_workbench.decision.gates.evidence import Support, support_for, tail_at
from judge_workbench.decision.gates.findings import WORST_FIRST, Counts, Finding, Obstacle
from judge_workbench.decision.gates.level import Measure
from judge_workbench.decision.gates.limits import Limits, refuse_senseless
from judge_workbench.decision.gates.scope import Population
from judge_workbench.decision.gates.subject import Subject, why_missing
from judge_workbench.decision.policy import Gate
from judge_workbench.decision.suites import EXPLORATORY
from judge_workbench.errors import quoted, some
from judge_workbench.scoring.corrected import Carried, FromLabels
from judge_workbench.stats.arrays import Flags


def decide_gate(gate: Gate, runs: Population, baseline: Population | None, today: date) -> dict[str, Any]:
    subject = Subject.find(runs.scored, gate.metric)
    if subject is None:
        missing = Obstacle("metric", why_missing(runs.scored, gate.metric))
        return _described(gate, None, gate.never, Finding(obstacles=[missing]), Support())
    refuse_senseless(gate, subject)
    measure = Measure(subject, support_for(subject, gate.carry_error_rates))
    happened = never.occurrences(gate, subject, measure.tally)
    if empty := runs.why_empty(gate):
        finding = Finding(obstacles=[Obstacle("empty", empty)])
        return _described(gate, subject, happened is not None, finding, measure.support)
    earlier, against = _baseline(gate, measure, baseline)
    common = [*_whatever_the_figures(gate, measure, runs, today), *against]
    decider = _Decider(gate, runs, measure, earlier, happened, common)
    places = runs.in_slice(gate, runs.in_suites(gate))
    before = baseline.in_slice(gate, baseline.in_suites(gate)) if baseline and earlier else []
    slices = {}
    if gate.each:
        own, theirs = runs.groups(gate, places), baseline.groups(gate, before) if baseline else {}
        for key, (value, _) in sorted((theirs | own).items()):
            slices[value] = decider.on(own.get(key, ("", []))[1], theirs.get(key, ("", []))[1])
    finding = min(slices.values(), key=_badness) if slices else decider.on(places, before)
    notes = [
        *runs.notes(gate, places),
        *decider.notes(places),
        *(n for s in slices.values() for n in s.notes),
    ]
    finding = replace(finding, notes=list(dict.fromkeys([*notes, *finding.notes])))
    found = _described(gate, subject, happened is not None, finding, measure.support)
    found |= {"counts": asdict(measure.counts(places)), "suites": runs.suites.counts(places)}
    return found | (_over_slices(gate, slices, finding) if slices else {})


@dataclass(frozen=True)
class _Decider:
    gate: Gate
    runs: Population
    measure: Measure
    earlier: Measure | None
    happened: Flags | None
    common: list[Obstacle]

    def on(self, places: Sequence[int], before: Sequence[int]) -> Finding:
        gate, measure = self.gate, self.measure
        if not places:
            return Finding(
                obstacles=[Obstacle("empty", "The baseline has this slice, and these results don't.")]
            )
        finding = Finding(counts := measure.counts(places))
        if self.happened is not None:
            finding.checks.append(never.check(gate, measure.subject, self.happened, places, counts))
        if level := _level(gate, measure.subject, self.happened is not None):
            finding.checks.append(measure.check(level, places, counts))
        finding.obstacles += [*self.common, *self._of_sample(places, finding)]
        if self.earlier:
            change.compare(gate, self.earlier, measure, (before, places), finding)
        if measure.support.refusals:
            # A judge that nobody has checked can no more fail a system than pass it.
            finding.checks = [each.withheld() for each in finding.checks]
        return finding

    def _of_sample(self, places: Sequence[int], finding: Finding) -> Iterator[Obstacle]:
        gate, counts, measure = self.gate, finding.counts, self.measure
        is_slice = bool(gate.slice or gate.each)
        least = gate.min_slice_tasks if is_slice and gate.min_slice_tasks is not None else gate.min_tasks
        if reason := _too_few(counts, least, measure, "The slice has" if is_slice else "It has"):
            yield Obstacle("sample", reason)
        if gate.hard and set(self.runs.suites.counts(places)) == {EXPLORATORY}:
            reason = "Exploratory runs alone can't carry a pass. Add another suite, or write `hard: false`."
            yield Obstacle("suite", reason)
        excess = counts.excess(gate.max_unscored)
        if excess and (self.happened is None or gate.needs_baseline):
            skipped = " Rows left out with --skip-bad-rows count as unscored." * bool(measure.skipped)
            yield Obstacle("unscored", excess + skipped)
        if counts.unscored and not (measure.subject.is_corrected or measure.tally.has_bounds):
            reason = "This metric has no worst case for the runs that are unscored, so score every run."
            yield Obstacle("unscored", reason)
            if excess:
                finding.checks = [each.withheld() for each in finding.checks]

    def notes(self, places: Sequence[int]) -> Iterator[str]:
        measure, counts = self.measure, self.measure.counts(places)
        yield from measure.support.notes
        looks = change.looks_at(self.earlier, measure) if self.earlier else measure.support.looks
        if looks > 1:
            level = (1 - 2 * tail_at(looks)) * 100
            yield (
                f"This is look {looks} at the labels, so the interval is {level:.4g}% and not 95%. "
                "All looks together wrongly pass at most 5% of the time."
            )
        if counts.unscored and measure.tally.uses_extremes and self.happened is None:
            yield "An unscored run is taken for the least or the greatest value seen, and may lie beyond it."
        if not measure.by_labels and (applies := int(measure.tally.applies[list(places)].sum())) < len(
            places
        ):
            yield f"It applies to {applies:,} of {wording.counted(len(places), 'run')}."
        if self.happened is not None and not self.gate.suite:
            apart = self.runs.in_slice(self.gate, self.runs.suites.places([EXPLORATORY]))
            if count := int(self.happened[apart].sum()):
                yield f"The event did occur in {wording.counted(count, 'exploratory run')}."


def _whatever_the_figures(gate: Gate, measure: Measure, runs: Population, today: date) -> Iterator[Obstacle]:
    yield from (Obstacle("evidence", each) for each in measure.support.refusals)
    if measure.support.unfinished:
        yield Obstacle("partial", measure.support.unfinished)
    if runs.scored.results.stopped:
        yield Obstacle("partial", "The scoring stopped early, so these results are partial. Finish it.")
    if gate.expires and today > gate.expires:
        who = f"Ask {gate.owner} to renew it" if gate.owner else "Review it, and set a new date"
        yield Obstacle("lapsed", f"The threshold lapsed after {gate.expires}. {who}.")
    if (gate.slice or gate.each) and gate.min_slice_tasks is not None:
        whole = measure.counts(runs.in_suites(gate))
        if reason := _too_few(whole, gate.min_tasks, measure, "Over all slices, it has"):
            yield Obstacle("sample", reason)


def _baseline(
    gate: Gate, measure: Measure, baseline: Population | None
) -> tuple[Measure | None, list[Obstacle]]:
    if not gate.needs_baseline:
        return None, []
    if baseline is None:
        return None, [Obstacle("baseline", "It is measured against a baseline: give one with --baseline.")]
    subject = Subject.find(baseline.scored, gate.metric)
    if subject is None:
        reason = f"The baseline has no metric {quoted(gate.metric)}. Score it as you did these runs."
        return None, [Obstacle("baseline", reason)]
    # A raw difference needs one judge on both sides, so the candidate's calibration speaks for both.
    corrects = isinstance(subject.correction, FromLabels | Carried)
    support = support_for(subject, gate.carry_error_rates) if corrects else Support()
    if support.refusals and not measure.support.refusals:
        return None, [Obstacle("evidence", f"In the baseline: {support.refusals[0]}")]
    partial = [
        support.unfinished,
        baseline.scored.results.stopped and "The scoring stopped early. Finish it.",
    ]
    return Measure(subject, support), [
        Obstacle("partial", f"In the baseline: {each}") for each in partial if each
    ]


def _too_few(counts: Counts, least: int | None, measure: Measure, lead: str) -> str | None:
    if least is None or counts.tasks >= least:
        return None
    having = wording.counted(counts.tasks, "labelled task" if measure.by_labels else "scored task")
    return f"{lead} {having}, and the policy asks for {least:,}."


def _level(gate: Gate, subject: Subject | None, is_never: bool) -> Limits:
    unit = subject.unit if subject else ""
    return Limits(None, None, unit) if is_never else Limits(gate.min, gate.max, unit)


def _badness(finding: Finding) -> int:
    return WORST_FIRST.index(finding.status)


def _described(
    gate: Gate, subject: Subject | None, is_never: bool, finding: Finding, support: Support
) -> dict[str, Any]:
    rules = [
        is_never and never.rule(gate, subject),
        _level(gate, subject, is_never),
        Limits.on_change(gate, subject),
    ]
    return {
        "metric": gate.metric,
        "hard": gate.hard,
        **finding.to_dict(),
        "name": wording.name_of(gate),
        "rule": ", and ".join(str(each) for each in rules if each),
        "unit": subject and subject.unit,
        "notes": finding.notes,
        "evidence": support.rubrics,
        "suites": {},
        "slices": [],
        "policy": gate.to_dict(),
    }


def _over_slices(gate: Gate, slices: dict[str, Finding], deciding: Finding) -> dict[str, Any]:
    """The gate is as its worst slice is."""
    alike = [value for value, each in slices.items() if each.status == deciding.status]
    first = f"Where {wording.where({str(gate.each): alike[0]})}: {deciding.reason}"
    if deciding.status == "pass":
        reason = f"It holds for each of {wording.counted(len(slices), 'value')} of {gate.each}. {first}"
    else:
        others = some(list(map(quoted, alike[1:])))
        reason = (
            first
            + f" Also {'failed' if deciding.status == 'fail' else 'inconclusive'}: {others}." * bool(others)
        )
    return {
        "reason": reason,
        "slices": [{"value": value, **each.to_dict()} for value, each in slices.items()],
    }
