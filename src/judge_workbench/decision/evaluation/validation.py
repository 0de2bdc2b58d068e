"""Hold a report to its schema and then to the coherence rules, and say what it approves."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import date, timedelta
from difflib import get_close_matches
from functools import reduce
from itertools import pairwise
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError

from judge_workbench.decision.evaluation.document import Report, decision_digest, is_edited
from judge_workbench.decision.evaluation.node import Node, Violation
from judge_workbench.decision.evaluation.schema import LISTS, RELEASES, SCHEMA
from judge_workbench.decision.gates.limits import Limits
from judge_workbench.decision.gates.result import WORST_FIRST
from judge_workbench.decision.suites import EXPLORATORY
from judge_workbench.errors import quoted, some

CANNOT_CHECK = (
    "that the runs are representative of those whom the decision affects",
    "that the thresholds are wise, and that the gates cover what matters",
    "that the severities, the risk level and what is called resolved are true",
    "that a name is a real signature, or that nobody forged a digest or removed a sign-off",
    "that the results still are as they were: `judge gate --out` renews the evidence",
)
_EDITED = (
    "The evidence was edited after the tool wrote it. `judge gate --out` restores it, and keeps the decision."
)


def validate(data: Report, today: date) -> dict[str, Any]:
    report = Node(data)
    decision, evidence = report["decision"], report["evidence"]
    outcome, against = decision["outcome"].word, list(obstacles(report))
    is_release = outcome in RELEASES
    # A refusal stays valid as a record. An approval lasts only as long as its thresholds.
    day = today if is_release or not outcome else report["generated"].date or today
    found: list[Violation] = [
        *of_schema(report),
        *([evidence.breaks("edited-evidence", _EDITED)] if is_edited(data) else []),
        *(against if is_release else []),
        *lapsed(evidence, day),
        *of_completeness(decision),
        *of_risks(decision),
        *of_references(report),
        *of_sign_off(report, today),
        *of_statuses(evidence),
        *of_counts(evidence),
        *of_intervals(evidence),
    ]
    violations = [asdict(each) for each in dict.fromkeys(found)]
    return {
        "format": 1,
        "valid": not violations,
        "outcome": decision["outcome"].text,
        "approved": is_release and not violations,
        "evidence_digest": report["evidence_digest"].text,
        "decision_digest": decision_digest(data),
        "violations": violations,
        "against_release": [] if is_release else [each.message for each in against],
        "notes": list(loose_ends(report)) if is_release else [],
        "cannot_check": list(CANNOT_CHECK),
    }


RULE = "schema"

_TYPES = {
    "string": "text in quotes",
    "array": "a list in [ ]",
    "object": "an object in { }",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "null",
}


def of_schema(report: Node) -> Iterator[Violation]:
    validator = Draft202012Validator(SCHEMA, format_checker=FormatChecker(["date"]))
    for error in validator.iter_errors(report.value):
        place = reduce(Node.__getitem__, error.absolute_path, report)
        rule: Any = error.validator_value
        if error.validator == "required":
            yield from (place[key].breaks(RULE, "This is missing.") for key in rule if key not in place.value)
        elif error.validator == "additionalProperties":
            yield from _unknown_keys(place, error.schema)
        else:
            yield place.breaks(RULE, f"It is {_shown(place.value)}, and must be {_wanted(error, rule)}.")


def _unknown_keys(place: Node, schema: Any) -> Iterator[Violation]:
    for key in place.value:
        if key not in schema["properties"] and not key.startswith("x-"):
            close = get_close_matches(key[:60].casefold(), schema["properties"], n=1)
            cure = f'Did you mean "{close[0]}"?' if close else "Start a key of your own with x-."
            yield place[key].breaks(RULE, f"There is no such field. {cure}")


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


_SLACK = 1e-9


def of_intervals(evidence: Node) -> Iterator[Violation]:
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


def of_counts(evidence: Node) -> Iterator[Violation]:
    population, gates = evidence["population"], evidence["gates"].entries
    runs = population["runs"]
    yield from _sum(runs, (each["runs"] for each in population["suites"]), "the suites' runs")
    yield from _at_most(population["tasks"], runs, "runs")
    for suite in population["suites"]:
        yield from _at_most(suite["tasks"], suite["runs"], "runs")
    for part in evidence["provenance"]["system"]:
        yield from _sum(runs, part, f"the runs in {part.path}")
    for judge in evidence["judges"]:
        counts = judge["counts"]
        yield from _sum(
            counts["items"], (counts["scored"], counts["unscored"]), "the scored and the unscored"
        )
        yield from _at_most(counts["items"], runs, "runs")
    for gate in gates:
        yield from _at_most(gate["counts"]["runs"], runs, "runs")
        yield from _sum(gate["counts"]["runs"], gate["suites"], "its suites' runs")
        if gate["slices"].entries:
            yield from _sum(
                gate["counts"]["runs"], (s["counts"]["runs"] for s in gate["slices"]), "its slices' runs"
            )
        for each in (gate, *gate["slices"].entries):
            yield from _at_most(each["counts"]["scored"], each["counts"]["runs"], "runs")
            yield from _at_most(each["counts"]["tasks"], each["counts"]["scored"], "scored runs")
    found = Counter((is_hard(each), each["status"].word) for each in gates)
    for kind in ("hard", "soft"):
        for status in WORST_FIRST:
            stated, there = evidence["gate_counts"][kind][status], found[kind == "hard", status]
            if stated.number not in (None, there):
                yield stated.breaks(
                    "counts", f"It says {stated.number:,}, and the report has {there:,} such gates."
                )


def _sum(total: Node, parts: Iterable[Node], what: str) -> Iterator[Violation]:
    found = sum(each.number or 0 for each in parts)
    if total.number not in (None, found):
        yield total.breaks("counts", f"It says {total.number:,}, and {what} add up to {found:,}.")


def _at_most(part: Node, whole: Node, what: str) -> Iterator[Violation]:
    if part.number is not None and whole.number is not None and part.number > whole.number:
        yield part.breaks(
            "counts", f"It says {part.number:,}, which is more than the {whole.number:,} {what}."
        )


def is_hard(gate: Node) -> bool:
    """Unless both the gate and its policy say that it isn't."""
    return not (gate["hard"].value is False and gate["policy"]["hard"].value is False)


def of_statuses(evidence: Node) -> Iterator[Violation]:
    gates = evidence["gates"].entries
    for gate in gates:
        if gate["hard"].value != gate["policy"]["hard"].value:
            yield gate["hard"].breaks("gate-status", "The gate's policy says otherwise.")
        for each in (gate, *gate["slices"].entries):
            yield from _of_finding(each, gate)
        if slices := gate["slices"].entries:
            yield from _must_be(gate["status"], _worst(slices), "gate-status", "its worst slice says")
    worst = _worst(filter(is_hard, gates))
    yield from _must_be(evidence["status"], worst, "overall-status", "the hard gates say")


def _of_finding(finding: Node, gate: Node) -> Iterator[Violation]:
    checks, is_obstructed = finding["checks"].entries, bool(finding["obstacles"].entries)
    for check in checks:
        # An obstacle, such as an unchecked judge, may leave a clear interval undecided.
        if not (is_obstructed and check["status"].word == "inconclusive"):
            yield from _of_check(check, gate)
    worst = _worst(checks)
    due = "inconclusive" if worst != "fail" and (is_obstructed or not checks) else worst
    yield from _must_be(finding["status"], due, "gate-status", "its checks and obstacles say")
    if checks and all(finding["estimate"].value != each["estimate"].value for each in checks):
        yield finding["estimate"].breaks(
            "gate-status", "This is not the estimate that any of its checks used."
        )


def _of_check(check: Node, gate: Node) -> Iterator[Violation]:
    status, estimate = check["status"], check["estimate"]
    if check["kind"].word == "never":
        if check["occurrences"].number or status.word == "fail":
            due = "fail" if check["occurrences"].number else "pass"
            yield from _must_be(status, due, "gate-status", "its occurrences say")
        return
    low, high = check["decided_on"][0].number, check["decided_on"][1].number
    if low is None or high is None:
        # The runs over a limit can fail a percentile that has too few runs for an interval.
        value, most = estimate["value"].number, gate["policy"]["max"].number
        is_over = check["runs_over"].number and value is not None and most is not None and value > most
        due = "fail" if is_over else "inconclusive"
        yield from _must_be(status, due, "gate-status", "with no interval it can only be")
        return
    ends = [each for key in ("low", "high") if (each := estimate[key].number) is not None]
    if not all(_ordered(low, each, high) for each in (low, *ends)):
        yield check["decided_on"].breaks("interval", "It must hold the estimate's own interval.")
    due = _limits(check, gate).status(low, high)
    yield from _must_be(status, due, "gate-status", f"the interval {low:g} to {high:g} and the limits say")


def _limits(check: Node, gate: Node) -> Limits:
    least, most, drop, rise = (gate["policy"][key].number for key in ("min", "max", "max_drop", "max_rise"))
    if check["kind"].word != "change":
        return Limits(least, most, "")
    if gate["better"].word == "lower":
        return Limits(None, min((each for each in (drop, rise) if each is not None), default=None), "")
    return Limits(None if drop is None else -drop, rise, "")


def _worst(findings: Iterable[Node]) -> str:
    words = {each["status"].word for each in findings}
    return "fail" if "fail" in words else "pass" if words <= {"pass"} else "inconclusive"


def _must_be(status: Node, due: str, rule: str, why: str) -> Iterator[Violation]:
    if status.word in WORST_FIRST and status.word != due:
        yield status.breaks(rule, f"It says {status.word}, and {why} {due}.")


def obstacles(report: Node) -> Iterator[Violation]:
    """Each is a violation once the outcome is a release. A status that can't be read counts as open."""
    decision, gates = report["decision"], report["evidence"]["gates"]
    for gate in filter(is_hard, gates.entries):
        if (status := gate["status"].word) != "pass":
            what = "has failed" if status == "fail" else "is undecided"
            yield gate["status"].breaks(
                "hard-gate", f"The hard gate {named(gate, 'name')} {what}, which stops a release."
            )
    for each in decision["blockers"].entries:
        if each["status"].word != "resolved":
            yield each["status"].breaks(
                "open-blocker", f"The blocker {named(each)} is open, which stops a release."
            )
    for each in decision["findings"].entries:
        if each["severity"].word == "critical" and each["status"].word != "resolved":
            message = f"The critical finding {named(each)} is not resolved, which stops a release."
            yield each["status"].breaks("critical-finding", message)
    yield from _exploratory(report["evidence"])


def _exploratory(evidence: Node) -> Iterator[Violation]:
    suites = evidence["population"]["suites"]
    held = {each["suite"].word for each in suites if each["runs"].number}
    counts = [gate["suites"] for gate in evidence["gates"] if isinstance(gate["suites"].value, dict)]
    gated = {name for each in counts for name in each.value if each[name].number}
    others = (held | gated) - {EXPLORATORY}
    if EXPLORATORY in held | gated and not (held & others and (gated & others or not gated)):
        message = "Exploratory runs alone can't carry a release. Gate runs of another suite too."
        yield suites.breaks("exploratory-only", message)


def lapsed(evidence: Node, day: date) -> Iterator[Violation]:
    for gate in evidence["gates"].entries:
        expires = gate["policy"]["expires"]
        if expires.date and expires.date < day:
            message = (
                f"The threshold of {named(gate, 'name')} lapsed after {expires.date}. Renew it in the "
                "policy, and run `judge gate` again."
            )
            yield expires.breaks("lapsed-threshold", message)


def loose_ends(report: Node) -> Iterator[str]:
    """What a release may leave, but its signer should see."""
    decision = report["decision"]
    shown = {each["gate"].text for each in decision["findings"].entries}
    for gate in report["evidence"]["gates"].entries:
        if not is_hard(gate) and gate["status"].word != "pass" and gate["id"].text not in shown:
            yield f"The quality target {named(gate, 'name')} is not met, and no finding names its gate."
    lists = ("blockers", "actions", "conditions", "residual_risks")
    followed = {each["finding"].text for name in lists for each in decision[name].entries}
    for each in decision["findings"].entries:
        if (each["severity"].word, each["status"].word) == ("major", "open") and each[
            "id"
        ].text not in followed:
            yield f"The major finding {named(each)} is open, and obliges nobody to do anything."


def named(entry: Node, key: str = "id") -> str:
    return quoted(entry[key].text or "unnamed")


STALE = "stale-sign-off"

_WITH_IDS = [name for name in LISTS if name != "sign_off"]
_NEEDED = {
    "informs": "which choice it informs",
    "rationale": "why",
    "stands_for": "whom the runs stand for",
    "risk_level": "how risky the system is",
}
_NEVER_BLANK = ("id", "summary", "owner", "accepted_by", "name")


def of_completeness(decision: Node) -> Iterator[Violation]:
    outcome = decision["outcome"].word
    for key, what in _NEEDED.items() if outcome else ():
        if not decision[key].text:
            yield decision[key].breaks("incomplete", f"A decision must say {what}.")
    for entry in (each for name in LISTS for each in decision[name].entries):
        for own in (entry[key] for key in _NEVER_BLANK):
            if isinstance(own.value, str) and not own.text:
                yield own.breaks("blank", "This is blank or a placeholder. Fill it in.")
    conditions = decision["conditions"]
    if outcome == "conditional-release" and not conditions.entries:
        yield conditions.breaks("no-conditions", "A conditional release needs a condition that limits it.")
    if outcome == "release" and conditions.value:
        yield conditions.breaks("has-conditions", "A release has none. Make the outcome conditional-release.")
    for action in decision["actions"].entries if outcome in RELEASES else ():
        for key, what in (("owner", "an owner"), ("due", "a date")):
            if action[key].value is None:
                yield action[key].breaks(
                    "unowned-action", f"In a release, the action {named(action)} needs {what}."
                )


def of_risks(decision: Node) -> Iterator[Violation]:
    risks, is_release = decision["residual_risks"].entries, decision["outcome"].word in RELEASES
    for risk in risks:
        by, on = risk["accepted_by"], risk["accepted_on"]
        for own, what in ((by, "who accepted it"), (on, "when it was accepted")):
            if own.value is None and (is_release or by.value or on.value):
                yield own.breaks("unsigned-risk", f"The risk {named(risk)} must say {what}.")
    signed = {each["finding"].text for each in risks if each["accepted_by"].text} - {None}
    for each in decision["findings"].entries:
        if each["status"].word == "accepted" and each["id"].text not in signed:
            message = f"Nobody has accepted {named(each)}. Add a signed residual risk with this `finding`."
            yield each["status"].breaks("unsigned-risk", message)


def of_references(report: Node) -> Iterator[Violation]:
    decision, evidence = report["decision"], report["evidence"]
    entries = [each for name in _WITH_IDS for each in decision[name].entries]
    first: dict[str, str] = {}
    for own in (each["id"] for each in (*evidence["gates"].entries, *entries)):
        if own.text and (earlier := first.setdefault(own.text.casefold(), own.path)) != own.path:
            yield own.breaks("duplicate-id", f"{quoted(own.text)} is also at {earlier}. Rename one.")
    others = [*evidence["none_failed"].entries, *evidence["slices"]["confirmatory"].entries]
    for key, targets in (("finding", decision["findings"]), ("gate", evidence["gates"])):
        ids = dict.fromkeys(filter(None, (each["id"].text for each in targets.entries)))
        known = some([quoted(each) for each in ids]) or "none"
        for own in (each[key] for each in (*entries, *others)):
            if isinstance(own.value, str) and own.text not in ids:
                yield own.breaks(
                    "dangling-reference", f"No {key} has the id {quoted(own.value)}. The ids: {known}."
                )


def of_sign_off(report: Node, today: date) -> Iterator[Violation]:
    decision = report["decision"]
    signed, outcome = decision["sign_off"], decision["outcome"]
    digests = {
        "evidence_digest": report["evidence_digest"].text,
        "decision_digest": decision_digest(report.value),
    }
    fresh = json.dumps({"name": "...", "date": str(today), **digests})
    if outcome.word and not signed.entries:
        yield signed.breaks("unsigned", f"Nobody has signed this decision. To sign it, add {fresh}.")
    if signed.entries and outcome.value is None:
        yield outcome.breaks("incomplete", "The report is signed, and has no outcome.")
    for entry in signed.entries:
        if lapse := _lapse(entry, digests, report["generated"].date):
            key, rule, cause = lapse
            cure = f"Review the report, and replace the entry with {fresh}."
            yield entry[key].breaks(rule, f"{cause}, so it needs signing again. {cure}")
    dates = [
        *(e["date"] for e in signed.entries),
        *(e["accepted_on"] for e in decision["residual_risks"].entries),
    ]
    # A day's grace, as today is taken in UTC.
    for own in (each for each in dates if each.date and each.date > today + timedelta(days=1)):
        yield own.breaks("future-date", f"{own.date} has not come yet.")


def _lapse(
    entry: Node, digests: dict[str, str | None], generated: date | None
) -> tuple[str, str, str] | None:
    """The first reason why a sign-off doesn't hold: its field, the rule and the cause."""
    if (
        isinstance(entry["evidence_digest"].value, str)
        and entry["evidence_digest"].text != digests["evidence_digest"]
    ):
        return "evidence_digest", STALE, "This was signed on other evidence"
    if entry["decision_digest"].text is None:
        return "decision_digest", STALE, "This sign-off has no decision digest and covers only the evidence"
    if entry["decision_digest"].text != digests["decision_digest"]:
        return "decision_digest", STALE, "The decision has changed since this was signed"
    if generated and (day := entry["date"].date) and day < generated:
        return "date", "early-sign-off", f"This is dated before the evidence, which is of {generated} (UTC)"
    return None
