"""Hold a report to its schema and then to the coherence rules, and say what it approves.

The rules on the decision run on whatever is there. Those on the evidence run on each gate, judge or other
part that has kept its shape; a part that hasn't is a violation already.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from difflib import get_close_matches
from functools import reduce
from itertools import pairwise
from typing import Any

import pydantic
from jsonschema import Draft202012Validator, FormatChecker, ValidationError

from judge_workbench.decision.evaluation.decision import M, Node, ReleaseDecision, SignOff, Violation
from judge_workbench.decision.evaluation.document import ReportJson, decision_digest, is_edited
from judge_workbench.decision.evaluation.schema import (
    ConfirmatorySlice,
    EvaluationEvidence,
    EvaluationReport,
    NoneFailed,
    ReportedCheck,
    ReportedGate,
    ReportedGateCounts,
    ReportedJudge,
    ReportedPopulation,
    ReportedSlice,
    json_schema,
)
from judge_workbench.decision.gates.limits import Limits
from judge_workbench.decision.gates.result import WORST_FIRST, status_of, worst
from judge_workbench.decision.suites import EXPLORATORY
from judge_workbench.errors import quoted, some
from judge_workbench.records.estimate import Decision
from judge_workbench.records.record import Record
from judge_workbench.scoring.provenance import Provenance

STALE = "stale-sign-off"

_CANNOT_CHECK = (
    "that the runs are representative of those whom the decision affects",
    "that the thresholds are wise, and that the gates cover what matters",
    "that the severities, the risk level and what is called resolved are true",
    "that a name is a real signature, or that nobody forged a digest or removed a sign-off",
    "that the results still are as they were: `judge gate --out` renews the evidence",
)
_EDITED = (
    "The evidence was edited after the tool wrote it. `judge gate --out` restores it, and keeps the decision."
)
_TYPES = {
    "string": "text in quotes",
    "array": "a list in [ ]",
    "object": "an object in { }",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "null",
}
_SLACK = 1e-9


class ReportValidation(Record):
    """Whether a report is valid, and what it approves. A draft or a refusal is valid too."""

    format: int = 1
    valid: bool
    outcome: str | None
    approved: bool
    """Whether it is a valid, signed release."""
    evidence_digest: str | None
    decision_digest: str
    """What a sign-off must repeat."""
    violations: list[Violation]
    against_release: list[str]
    """What would be a violation if the outcome were a release."""
    notes: list[str]
    """What a release may leave open, but its signer should see."""
    cannot_check: list[str]


def validate(data: ReportJson, today: date) -> ReportValidation:
    report = EvaluationReport.model_validate(Node(data))
    decision, evidence, signed = report.decision, _Evidence(report.evidence), decision_digest(data)
    against = list(_against_release(decision, evidence))
    # A refusal stays valid as a record. An approval lasts only as long as its thresholds.
    day = today if decision.is_release or not decision.outcome.word else report.generated.date or today
    found = [
        *(list(_of_schema(Node(data))) or _of_unreadable(report.evidence)),
        *([report.evidence.breaks("edited-evidence", _EDITED)] if is_edited(data) else []),
        *(against if decision.is_release else []),
        *_of_expiry(evidence, day),
        *_of_completeness(decision),
        *_of_risks(decision),
        *_of_references(decision, evidence),
        *_of_sign_off(report, signed, today),
        *_of_statuses(evidence),
        *_of_counts(evidence),
        *_of_intervals(report.evidence),
    ]
    return ReportValidation(
        valid=not found,
        outcome=decision.outcome.text,
        approved=decision.is_release and not found,
        evidence_digest=report.evidence_digest.text,
        decision_digest=signed,
        violations=list(dict.fromkeys(found)),
        against_release=[] if decision.is_release else [each.message for each in against],
        notes=list(_loose_ends(decision, evidence)) if decision.is_release else [],
        cannot_check=list(_CANNOT_CHECK),
    )


def sound_evidence(report: EvaluationReport, found: ReportValidation) -> EvaluationEvidence | None:
    """The evidence, unless it was edited or has lost its shape."""
    paths = (each.path for each in found.violations if each.rule in ("schema", "edited-evidence"))
    is_unsound = any(f"{each}.".startswith(f"{report.evidence.path}.") for each in paths)
    return None if is_unsound else report.evidence.read(EvaluationEvidence)


class _Evidence:
    """The parts of the evidence that the rules read, as far as they can be read. Lists go by path."""

    def __init__(self, node: Node) -> None:
        self.path, self.status = node.path, node["status"]
        self.gates = _by_path(node["gates"], ReportedGate)
        self.has_every_gate = 0 < len(self.gates) == len(node["gates"].objects)
        self.gate_counts = node["gate_counts"].read(ReportedGateCounts)
        self.population = node["population"].read(ReportedPopulation)
        self.provenance = node["provenance"].read(Provenance)
        self.judges = _by_path(node["judges"], ReportedJudge)
        self.none_failed = _by_path(node["none_failed"], NoneFailed)
        self.confirmatory = _by_path(node["slices"]["confirmatory"], ConfirmatorySlice)


def _by_path(node: Node, model: type[M]) -> dict[str, M]:
    return {each.path: found for each in node.objects if (found := each.read(model)) is not None}


def _breaks(path: str, rule: str, message: str) -> Violation:
    return Violation(path=path, rule=rule, message=message)


def _named(name: Node | str) -> str:
    return quoted((name if isinstance(name, Node) else Node(name)).text or "unnamed")


# The schema's objections, in words that say what to type.


def _of_schema(report: Node) -> Iterator[Violation]:
    """By the published schema itself, so that an editor which reads it objects to the same things."""
    validator = Draft202012Validator(json_schema(), format_checker=FormatChecker(["date"]))
    for error in validator.iter_errors(report.value):
        place = reduce(Node.__getitem__, error.absolute_path, report)
        rule: Any = error.validator_value
        if error.validator == "required":
            yield from (
                place[key].breaks("schema", "This is missing.") for key in rule if key not in place.value
            )
        elif error.validator == "additionalProperties":
            yield from _unknown_keys(place, error.schema)
        else:
            yield place.breaks("schema", f"It is {_shown(place.value)}, and must be {_wanted(error, rule)}.")


def _of_unreadable(evidence: Node) -> Iterator[Violation]:
    """What the schema allows and the types can't hold, such as 1e300 runs, would escape the rules."""
    try:
        EvaluationEvidence.model_validate(evidence.value, extra="ignore")
    except pydantic.ValidationError as error:
        for each in error.errors():
            place = reduce(Node.__getitem__, each["loc"], evidence)
            yield place.breaks("schema", f"It is {_shown(place.value)}, which can't be read here.")


def _unknown_keys(place: Node, schema: Any) -> Iterator[Violation]:
    for key in place.value:
        if key not in schema["properties"] and not key.startswith("x-"):
            close = get_close_matches(key[:60].casefold(), schema["properties"], n=1)
            cure = f'Did you mean "{close[0]}"?' if close else "Start a key of your own with x-."
            yield place[key].breaks("schema", f"There is no such field. {cure}")


def _wanted(error: ValidationError, rule: Any) -> str:
    match error.validator:
        case "type":
            return " or ".join(_TYPES[each] for each in ([rule] if isinstance(rule, str) else rule))
        case "enum":
            return f"one of {', '.join(each or 'null' for each in rule)}"
        case "format" | "pattern":
            return "a real date, as YYYY-MM-DD"
        case "minimum":
            return f"at least {rule}"
        case "minItems" | "maxItems":
            return f"a list of at {'least' if error.validator == 'minItems' else 'most'} {rule}"
    return json.dumps(rule)


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else f"a list of {len(value):,}"
    return quoted(value, 40) if isinstance(value, str) else json.dumps(value)[:40]


# What stands in the way of a release, with or without conditions.


def _against_release(decision: ReleaseDecision, evidence: _Evidence) -> Iterator[Violation]:
    """Each is a violation once the outcome is a release. A status that can't be read counts as open."""
    for at, gate in evidence.gates.items():
        if gate.is_hard and gate.status is not Decision.PASS:
            what = "has failed" if gate.status is Decision.FAIL else "is undecided"
            message = f"The hard gate {_named(gate.name)} {what}, which stops a release."
            yield _breaks(f"{at}.status", "hard-gate", message)
    for blocker in decision.blockers.entries:
        if blocker.status.word != "resolved":
            message = f"The blocker {_named(blocker.id)} is open, which stops a release."
            yield blocker.status.breaks("open-blocker", message)
    for finding in decision.findings.entries:
        if finding.severity.word == "critical" and finding.status.word != "resolved":
            message = f"The critical finding {_named(finding.id)} is not resolved, which stops a release."
            yield finding.status.breaks("critical-finding", message)
    if evidence.population and _is_only_exploratory(evidence.population, evidence.gates.values()):
        message = "Exploratory runs alone can't carry a release. Gate runs of another suite too."
        yield _breaks(f"{evidence.path}.population.suites", "exploratory-only", message)


def _is_only_exploratory(population: ReportedPopulation, gates: Iterable[ReportedGate]) -> bool:
    held = {Node(each.suite).word for each in population.suites if each.runs}
    gated = {name for gate in gates for name, runs in gate.suites.items() if runs}
    others = (held | gated) - {EXPLORATORY}
    return EXPLORATORY in held | gated and not (held & others and (gated & others or not gated))


def _of_expiry(evidence: _Evidence, day: date) -> Iterator[Violation]:
    for at, gate in evidence.gates.items():
        if (expires := gate.policy.expires) and expires < day:
            message = (
                f"The threshold of {_named(gate.name)} lapsed after {expires}. Renew it in the policy, and "
                "run `judge gate` again."
            )
            yield _breaks(f"{at}.policy.expires", "lapsed-threshold", message)


def _loose_ends(decision: ReleaseDecision, evidence: _Evidence) -> Iterator[str]:
    shown = {each.gate.text for each in decision.findings.entries}
    for gate in evidence.gates.values():
        if not gate.is_hard and gate.status is not Decision.PASS and gate.id not in shown:
            yield f"The quality target {_named(gate.name)} is not met, and no finding names its gate."
    followed = {each.finding.text for each in decision.consequences}
    for each in decision.findings.entries:
        if (each.severity.word, each.status.word) == ("major", "open") and each.id.text not in followed:
            yield f"The major finding {_named(each.id)} is open, and obliges nobody to do anything."


# What people wrote must be whole, agree with itself, and be signed as it stands, on this very evidence.


def _of_completeness(decision: ReleaseDecision) -> Iterator[Violation]:
    outcome, conditions = decision.outcome.word, decision.conditions
    needed: dict[str, Node] = {
        "which choice it informs": decision.informs,
        "why": decision.rationale,
        "whom the runs stand for": decision.stands_for,
        "how risky the system is": decision.risk_level,
    }
    for what, own in needed.items():
        if outcome and not own.text:
            yield own.breaks("incomplete", f"A decision must say {what}.")
    names = [own for each in (*decision.findings.entries, *decision.consequences) for own in each.names]
    for name in (*names, *(each.name for each in decision.sign_off.entries)):
        if isinstance(name.value, str) and not name.text:
            yield name.breaks("blank", "This is blank or a placeholder. Fill it in.")
    if outcome == "conditional-release" and not conditions.entries:
        yield conditions.breaks("no-conditions", "A conditional release needs a condition that limits it.")
    if outcome == "release" and conditions.value:
        yield conditions.breaks("has-conditions", "A release has none. Make the outcome conditional-release.")
    for action in decision.actions.entries if decision.is_release else ():
        for field, what in ((action.owner, "an owner"), (action.due, "a date")):
            if field.value is None:
                message = f"In a release, the action {_named(action.id)} needs {what}."
                yield field.breaks("unowned-action", message)


def _of_risks(decision: ReleaseDecision) -> Iterator[Violation]:
    risks = decision.residual_risks.entries
    for risk in risks:
        by, on = risk.accepted_by, risk.accepted_on
        for own, what in ((by, "who accepted it"), (on, "when it was accepted")):
            if own.value is None and (decision.is_release or by.value or on.value):
                yield own.breaks("unsigned-risk", f"The risk {_named(risk.id)} must say {what}.")
    signed = {each.finding.text for each in risks if each.accepted_by.text} - {None}
    for each in decision.findings.entries:
        if each.status.word == "accepted" and each.id.text not in signed:
            message = (
                f"Nobody has accepted {_named(each.id)}. Add a signed residual risk with this `finding`."
            )
            yield each.status.breaks("unsigned-risk", message)


def _of_references(decision: ReleaseDecision, evidence: _Evidence) -> Iterator[Violation]:
    findings, consequences = decision.findings.entries, decision.consequences
    gate_ids = [Node(each.id, f"{at}.id") for at, each in evidence.gates.items()]
    first: dict[str, str] = {}
    for own in (*gate_ids, *(each.id for each in (*findings, *consequences))):
        if own.text and (earlier := first.setdefault(own.text.casefold(), own.path)) != own.path:
            yield own.breaks("duplicate-id", f"{quoted(own.text)} is also at {earlier}. Rename one.")
    yield from _dangling("finding", [each.finding for each in consequences], [each.id for each in findings])
    if evidence.has_every_gate:
        others = evidence.none_failed | evidence.confirmatory
        in_evidence = (Node(each.gate, f"{at}.gate") for at, each in others.items())
        yield from _dangling("gate", [*(each.gate for each in findings), *in_evidence], gate_ids)


def _dangling(kind: str, references: Iterable[Node], targets: Iterable[Node]) -> Iterator[Violation]:
    ids = dict.fromkeys(filter(None, (each.text for each in targets)))
    known = some([quoted(each) for each in ids]) or "none"
    for own in references:
        if isinstance(own.value, str) and own.text not in ids:
            yield own.breaks(
                "dangling-reference", f"No {kind} has the id {quoted(own.value)}. The ids: {known}."
            )


def _of_sign_off(report: EvaluationReport, digest: str, today: date) -> Iterator[Violation]:
    decision = report.decision
    signed, outcome = decision.sign_off, decision.outcome
    fresh = json.dumps(
        {
            "name": "...",
            "date": str(today),
            "evidence_digest": report.evidence_digest.text,
            "decision_digest": digest,
        }
    )
    if outcome.word and not signed.entries:
        yield signed.breaks("unsigned", f"Nobody has signed this decision. To sign it, add {fresh}.")
    if signed.entries and outcome.value is None:
        yield outcome.breaks("incomplete", "The report is signed, and has no outcome.")
    for entry in signed.entries:
        if lapse := _lapse(entry, report, digest):
            field, rule, cause = lapse
            cure = f"Review the report, and replace the entry with {fresh}."
            yield field.breaks(rule, f"{cause}, so it needs signing again. {cure}")
    dates: list[Node] = [
        *(e.date for e in signed.entries),
        *(e.accepted_on for e in decision.residual_risks.entries),
    ]
    # A day's grace, as today is taken in UTC.
    for own in (each for each in dates if each.date and each.date > today + timedelta(days=1)):
        yield own.breaks("future-date", f"{own.date} has not come yet.")


def _lapse(entry: SignOff, report: EvaluationReport, digest: str) -> tuple[Node, str, str] | None:
    """The first reason why a sign-off doesn't hold: its field, the rule and the cause."""
    on_evidence, on_decision, generated = entry.evidence_digest, entry.decision_digest, report.generated.date
    if isinstance(on_evidence.value, str) and on_evidence.text != report.evidence_digest.text:
        return on_evidence, STALE, "This was signed on other evidence"
    if on_decision.text is None:
        return on_decision, STALE, "This sign-off has no decision digest and covers only the evidence"
    if on_decision.text != digest:
        return on_decision, STALE, "The decision has changed since this was signed"
    if generated and (day := entry.date.date) and day < generated:
        return (
            entry.date,
            "early-sign-off",
            f"This is dated before the evidence, which is of {generated} (UTC)",
        )
    return None


# The evidence must agree with itself: its gates' statuses, its counts and its intervals.


def _of_statuses(evidence: _Evidence) -> Iterator[Violation]:
    for at, gate in evidence.gates.items():
        if gate.hard != gate.policy.hard:
            yield _breaks(f"{at}.hard", "gate-status", "The gate's policy says otherwise.")
        for path, part in _with_slices(at, gate):
            yield from _of_checks(path, part, gate)
        if gate.slices:
            yield from _must_be(at, gate.status, worst(e.status for e in gate.slices), "its worst slice says")
    due = worst(each.status for each in evidence.gates.values() if each.is_hard)
    if evidence.has_every_gate and (said := evidence.status.word) in WORST_FIRST and said != due:
        yield evidence.status.breaks("overall-status", f"It says {said}, and the hard gates say {due}.")


def _with_slices(at: str, gate: ReportedGate) -> list[tuple[str, ReportedGate | ReportedSlice]]:
    return [(at, gate), *((f"{at}.slices[{number}]", each) for number, each in enumerate(gate.slices))]


def _of_checks(at: str, part: ReportedGate | ReportedSlice, gate: ReportedGate) -> Iterator[Violation]:
    for number, check in enumerate(part.checks):
        # An obstacle, such as an unchecked judge, may leave a clear interval undecided.
        if not (part.obstacles and check.status is Decision.INCONCLUSIVE):
            yield from _of_check(f"{at}.checks[{number}]", check, gate)
    due = status_of((each.status for each in part.checks), has_obstacles=bool(part.obstacles))
    yield from _must_be(at, part.status, due, "its checks and obstacles say")
    if part.checks and all(part.estimate != each.estimate for each in part.checks):
        yield _breaks(
            f"{at}.estimate", "gate-status", "This is not the estimate that any of its checks used."
        )


def _of_check(at: str, check: ReportedCheck, gate: ReportedGate) -> Iterator[Violation]:
    status, estimate, policy = check.status, check.estimate, gate.policy
    if check.kind == "never":
        if check.occurrences or status is Decision.FAIL:
            due = Decision.FAIL if check.occurrences else Decision.PASS
            yield from _must_be(at, status, due, "its occurrences say")
        return
    if check.decided_on is None:
        # The runs over a limit can fail a percentile that has too few runs for an interval.
        is_over = estimate.value is not None and policy.max is not None and estimate.value > policy.max
        due = Decision.FAIL if check.runs_over and is_over else Decision.INCONCLUSIVE
        yield from _must_be(at, status, due, "with no interval it can only be")
        return
    low, high = check.decided_on
    if not all(_ordered(low, each, high) for each in (low, estimate.low, estimate.high) if each is not None):
        yield _breaks(f"{at}.decided_on", "interval", "It must hold the estimate's own interval.")
    margins = Limits.of_margins(policy.max_drop, policy.max_rise, gate.better)
    due = (margins if check.kind == "change" else Limits(policy.min, policy.max)).status(low, high)
    yield from _must_be(at, status, due, f"the interval {low:g} to {high:g} and the limits say")


def _must_be(at: str, status: Decision, due: Decision, why: str) -> Iterator[Violation]:
    if status is not due:
        yield _breaks(f"{at}.status", "gate-status", f"It says {status}, and {why} {due}.")


def _of_counts(evidence: _Evidence) -> Iterator[Violation]:
    population, at = evidence.population, f"{evidence.path}.population"
    runs = population.runs if population else None
    if population:
        yield from _sum(
            f"{at}.runs", population.runs, (e.runs for e in population.suites), "the suites' runs"
        )
        yield from _at_most(f"{at}.tasks", population.tasks, runs, "runs")
        for number, suite in enumerate(population.suites):
            yield from _at_most(f"{at}.suites[{number}].tasks", suite.tasks, suite.runs, "runs")
        system = evidence.provenance.system if evidence.provenance else {}
        for versions in Node(system, f"{evidence.path}.provenance.system"):
            yield from _sum(
                f"{at}.runs", population.runs, versions.value.values(), f"the runs in {versions.path}"
            )
    for at, judge in evidence.judges.items():
        counts, path = judge.counts, f"{at}.counts.items"
        yield from _sum(path, counts.items, (counts.scored, counts.unscored), "the scored and the unscored")
        yield from _at_most(path, counts.items, runs, "runs")
    for at, gate in evidence.gates.items():
        yield from _of_gate_counts(at, gate, runs)
    if (stated := evidence.gate_counts) and evidence.has_every_gate:
        found = Counter((each.is_hard, each.status) for each in evidence.gates.values())
        for kind, is_hard, own in (("hard", True, stated.hard), ("soft", False, stated.soft)):
            for status in WORST_FIRST:
                if own.get(status) not in (None, there := found[is_hard, status]):
                    message = f"It says {own[status]:,}, and the report has {there:,} such gates."
                    yield _breaks(f"{evidence.path}.gate_counts.{kind}.{status}", "counts", message)


def _of_gate_counts(at: str, gate: ReportedGate, runs: int | None) -> Iterator[Violation]:
    path, own = f"{at}.counts.runs", gate.counts.runs
    yield from _at_most(path, own, runs, "runs")
    yield from _sum(path, own, gate.suites.values(), "its suites' runs")
    if gate.slices:
        yield from _sum(path, own, (each.counts.runs for each in gate.slices), "its slices' runs")
    for path, part in _with_slices(at, gate):
        yield from _at_most(f"{path}.counts.scored", part.counts.scored, part.counts.runs, "runs")
        yield from _at_most(f"{path}.counts.tasks", part.counts.tasks, part.counts.scored, "scored runs")


def _sum(path: str, total: int, parts: Iterable[int], what: str) -> Iterator[Violation]:
    if total != (found := sum(parts)):
        yield _breaks(path, "counts", f"It says {total:,}, and {what} add up to {found:,}.")


def _at_most(path: str, part: int, whole: int | None, what: str) -> Iterator[Violation]:
    if whole is not None and part > whole:
        yield _breaks(path, "counts", f"It says {part:,}, which is more than the {whole:,} {what}.")


def _of_intervals(evidence: Node) -> Iterator[Violation]:
    """Wherever they are, even under keys that the schema doesn't list."""
    for each in evidence.everything():
        if not (isinstance(each.value, dict) and {"value", "low", "high"} <= each.value.keys()):
            continue
        value, low, high = (each[key].number for key in ("value", "low", "high"))
        if low is None or high is None or value is None:
            if (low, high) != (None, None):
                yield each.breaks("interval", "An interval needs a value and both its ends.")
        elif not _ordered(low, value, high):
            yield each.breaks(
                "interval", f"The interval {low:g} to {high:g} doesn't hold its value, {value:g}."
            )


def _ordered(*values: float) -> bool:
    return all(a <= b + _SLACK * max(1, abs(b)) for a, b in pairwise(values))
