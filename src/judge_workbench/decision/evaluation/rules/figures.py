"""The evidence must agree with itself: its counts, its intervals and its gates' statuses."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from judge_workbench.decision.evaluation.rules.node import Node, Violation
from judge_workbench.decision.gates.findings import WORST_FIRST
from judge_workbench.decision.gates.limits import Limits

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
