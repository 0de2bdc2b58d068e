"""A gate's outcome for a terminal, as JUnit XML, and as Markdown for a pull request."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from judge_workbench.decision.evaluation.schema import ReportedLimits
from judge_workbench.decision.gates.result import (
    WORST_FIRST,
    GateDecision,
    GateRecord,
    SliceDecision,
    is_change,
)
from judge_workbench.decision.gates.wording import shown
from judge_workbench.decision.policy import Gate
from judge_workbench.errors import counted, cut, printable, some
from judge_workbench.files import encode_json, write_together
from judge_workbench.records.estimate import Decision
from judge_workbench.report.blocks import Block, Table, Text, Tone
from judge_workbench.report.notices import about_the_data
from judge_workbench.store.edited import GATE_JSON, GATE_JUNIT, GATE_MARKDOWN

_TONES: dict[Decision, Tone] = {Decision.PASS: "good", Decision.FAIL: "bad", Decision.INCONCLUSIVE: "warning"}
OF_TARGETS = {Decision.PASS: "met", Decision.FAIL: "missed", Decision.INCONCLUSIVE: "unsettled"}
_MOST_SLICES = 12


def write_gate_files(folder: Path, outcome: GateRecord) -> None:
    write_together(
        {
            folder / GATE_JSON: [encode_json(outcome.to_dict(), indent=2)],
            folder / GATE_JUNIT: [junit_xml(outcome)],
            folder / GATE_MARKDOWN: [gate_markdown(outcome).encode(errors="replace")],
        }
    )


def gate_blocks(outcome: GateRecord) -> list[Block]:
    blocks: list[Block] = [
        Text(_headline(outcome), _TONES[outcome.status], badge=outcome.status.upper()),
        Text(_about_the_runs(outcome), "quiet"),
        *about_the_data(outcome.data, outcome.stopped),
    ]
    for gate in _most_urgent_first(outcome):
        title = gate.name + f"  ({_sample(gate)})" * bool(gate.checks)
        blocks += [
            Text(),
            Text(title, _TONES[gate.status] if gate.hard else "strong", badge=_status_word(gate)),
        ]
        blocks += [Text(f"  {gate.reason}"), *_slices(gate)]
        blocks += [Text(f"  {note}", "quiet") for note in gate.notes]
        if gate.status is not Decision.PASS:
            blocks += [Text(f"  {title}: {said}", "quiet") for title, said in recorded(gate.policy)[:2]]
    return blocks


def _headline(outcome: GateRecord) -> str:
    """The decision, in a sentence that follows its status."""
    status, hard, soft = outcome.status, outcome.counts.hard, outcome.counts.soft
    total = sum(hard.values())
    names = some([each.name for each in outcome.gates if each.hard and each.status == status], 3)
    if not total:
        said = "The policy has no hard gate, so nothing could block."
    elif status is Decision.PASS:
        said = "The hard gate passed." if total == 1 else f"All {total:,} hard gates passed."
    else:
        which = "The hard gate" if total == 1 else f"{hard[status]:,} of {total:,} hard gates"
        lacks = "lacks the evidence to pass" if hard[status] == 1 else "lack the evidence to pass"
        said = f"{which} {'failed' if status is Decision.FAIL else lacks}: {names}."
    if status is Decision.FAIL and hard[Decision.INCONCLUSIVE]:
        said += f" {hard[Decision.INCONCLUSIVE]:,} more can't be decided."
    targets = ", ".join(f"{soft[each]:,} {word}" for each, word in OF_TARGETS.items() if soft[each])
    return f"{said} Quality targets: {targets}." if targets else said


def _status_word(gate: GateDecision, status: Decision | None = None) -> str:
    status = status or gate.status
    return status.upper() if gate.hard else f"target {OF_TARGETS[status]}"


def _most_urgent_first(outcome: GateRecord) -> list[GateDecision]:
    return sorted(outcome.gates, key=lambda each: (not each.hard, WORST_FIRST.index(each.status)))


def _about_the_runs(outcome: GateRecord) -> str:
    suites, baseline = outcome.suites, outcome.baseline
    total, assumed = sum(suites.runs.values()), suites.assumed_everyday
    said = f"{outcome.data.name}: {counted(total, 'run')}"
    if assumed == total:
        said += ", taken for everyday traffic, as there is no `suite` column."
    else:
        said += f" ({', '.join(f'{count:,} {suite}' for suite, count in suites.runs.items())})."
        said += f" Taken for everyday traffic, as they name no suite: {assumed:,}." * bool(assumed)
    if whole := outcome.sampled_from:
        said += f" They are a --limit sample of {whole:,} runs, and no gate saw the others."
    return f"{said} The baseline is {baseline.name}." if baseline else said


def _sample(gate: GateDecision, part: SliceDecision | None = None) -> str:
    """Of a gate, or of one of its slices."""
    counts, by_labels = (part or gate).counts, any(each.basis == "labels" for each in gate.evidence)
    said = counted(counts.scored, "labelled run" if by_labels else "run")
    said += f" of {counted(counts.tasks, 'task')}" if counts.tasks != counts.scored else ""
    return f"{said}, {counts.unscored:,} unscored" if counts.unscored else said


def recorded(policy: Gate | ReportedLimits) -> list[tuple[str, str]]:
    """What the policy says beside the number, with a title for each."""
    said = {
        "Owner": policy.owner,
        "Rationale": policy.rationale,
        "Population": policy.population,
        "Compared with": policy.compared_with,
        "Valid until": policy.expires,
    }
    return [(title, str(each)) for title, each in said.items() if each]


def _worst_slices(gate: GateDecision) -> tuple[list[SliceDecision], int]:
    """As many as are shown, and how many more there are."""
    found = sorted(gate.slices, key=lambda each: WORST_FIRST.index(each.status))
    return found[:_MOST_SLICES], max(len(found) - _MOST_SLICES, 0)


def _slice_row(gate: GateDecision, part: SliceDecision) -> list[str]:
    figure = shown(part.estimate, gate.unit or "", change=is_change(part))
    return [part.value, _status_word(gate, part.status), figure, _sample(gate, part)]


def _slices(gate: GateDecision) -> list[Block]:
    listed, more = _worst_slices(gate)
    table = Table(
        [str(gate.policy.each), "status", "estimate", "sample"],
        [_slice_row(gate, each) for each in listed],
    )
    return [table, *[Text(f"  --json has {more:,} more.", "quiet")] * bool(more)] if listed else []


# XML has no way to write these, even escaped.
_FORBIDDEN = re.compile("[\ud800-\udfff\ufffe\uffff]")
_COUNTED_AS = {"failure": "failures", "error": "errors", "skipped": "skipped"}


def junit_xml(outcome: GateRecord) -> bytes:
    """A failed hard gate is a failure, an inconclusive one an error. A target not met is skipped."""
    marks = [_mark(each) for each in outcome.gates]
    totals = {"tests": str(len(marks))} | {name: str(marks.count(mark)) for mark, name in _COUNTED_AS.items()}
    root = Element("testsuites", {key: totals[key] for key in ("tests", "failures", "errors")})
    suite = SubElement(root, "testsuite", {"name": "judge gate", **totals, "time": "0"})
    seen: list[str] = []
    for gate, mark in zip(outcome.gates, marks, strict=True):
        name = gate.policy.name or f"{gate.name}: {gate.rule}"
        seen.append(name)
        # CI systems keep only one of the tests that share a name.
        name += f" ({seen.count(name)})" * (seen.count(name) > 1)
        group = "gates.hard" if gate.hard else "gates.targets"
        case = SubElement(suite, "testcase", name=_xml_text(name), classname=group, time="0")
        if mark:
            message = _xml_text(f"{_status_word(gate)}: {gate.reason}")
            kind = {"type": gate.status.value} if gate.hard else {}
            SubElement(case, mark, {"message": message, **kind}).text = _junit_details(gate)
        else:
            SubElement(case, "system-out").text = _junit_details(gate)
    SubElement(suite, "system-out").text = _xml_text(_about_the_runs(outcome))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _mark(gate: GateDecision) -> str | None:
    if gate.status is Decision.PASS:
        return None
    return "skipped" if not gate.hard else "failure" if gate.status is Decision.FAIL else "error"


def _junit_details(gate: GateDecision) -> str:
    lines = [gate.reason, f"Sample: {_sample(gate)}"]
    lines += [f"{each.value}: {each.status}. {each.reason}" for each in gate.slices]
    lines += [*gate.notes, *(f"{title}: {said}" for title, said in recorded(gate.policy))]
    # Jenkins and GitLab read "[[ATTACHMENT|path]]" as a file to attach.
    return _xml_text("\n".join(lines)).replace("[[", "[ [")


def _xml_text(text: str) -> str:
    return _FORBIDDEN.sub("\ufffd", printable(text))


# A GitHub comment holds 65,536 characters.
_LONGEST = 60_000
_LONGEST_TEXT = 1200

_PLAIN = re.compile(r"""[("]*[+-]?(?:[^\W_]|[-.,'])*%?[)".,;:?]*""")
_LINKED = re.compile(r"www\.|gh-\d|cve-\d|[0-9a-f]{7}|%\w", re.IGNORECASE)
_COMMAND = re.compile(r"(?<!\S)`([a-z][\w: @.-]*\w)`([.,;:]?)(?!\S)")


def gate_markdown(outcome: GateRecord) -> str:
    """Users' text in it is never markup, a link or a mention."""
    lines = [f"## Gate: {outcome.status.upper()}", "", _inert(_headline(outcome)), ""]
    remarks = [each.text for each in about_the_data(outcome.data, outcome.stopped) if isinstance(each, Text)]
    lines += [f"Results of {_prose(' '.join([_about_the_runs(outcome), *remarks]))}", ""]
    gates = _most_urgent_first(outcome)
    lines += ["| Status | Gate | Rule | Sample |", "|---|---|---|---|", *map(_row, gates)]
    lines += [line for gate in gates for line in _markdown_details(gate)]
    text = "\n".join(lines) + "\n"
    if len(text) > _LONGEST:
        text = text[: text.rindex("\n", 0, _LONGEST)] + "\n\nThe rest is in `gate.json`.\n"
    return text


def _inert(text: str) -> str:
    """On one line, with each word that could mean more than it says in a code span.

    A backslash would not do: GitHub finds mentions, references and emoji after it has read the escapes.
    """
    return " ".join(map(_word, printable(cut(text, _LONGEST_TEXT)).split()))


def _word(word: str) -> str:
    if _PLAIN.fullmatch(word) and not _LINKED.search(word):
        return word
    core = word.rstrip(".,;:") or word
    fence = "`" * (max(map(len, re.findall("`+", core)), default=0) + 1)
    padding = " " * ("`" in core)
    return f"{fence}{padding}{core}{padding}{fence}{word[len(core) :]}"


def _prose(text: str) -> str:
    """Our own sentences, in which a command is already a code span."""
    parts = _COMMAND.split(text)
    commands = [f"`{each}`{stop}" for each, stop in zip(parts[1::3], parts[2::3], strict=True)]
    pieces = (each for pair in zip(map(_inert, parts[::3]), [*commands, ""], strict=True) for each in pair)
    return " ".join(filter(None, pieces))


def _row(gate: GateDecision) -> str:
    cells = [_status(gate), _inert(gate.name), _inert(gate.rule), _sample(gate)]
    # A bar ends a cell even inside a code span, so a broken one stands in.
    return f"| {' | '.join(cell.replace('|', chr(0xA6)) for cell in cells)} |"


def _status(gate: GateDecision) -> str:
    return (
        f"**{_status_word(gate)}**" if gate.hard and gate.status is not Decision.PASS else _status_word(gate)
    )


def _markdown_details(gate: GateDecision) -> list[str]:
    """Each line starts with a word of ours, so that no text of the user's can open a block."""
    slices, more = _worst_slices(gate)
    rows = [_slice_row(gate, each) for each in slices]
    points = [f"Slice {_inert(value)}: {_inert(', '.join(rest))}" for value, *rest in rows]
    points += [f"And {more:,} more slices."] * bool(more)
    points += [f"Note: {_prose(each)}" for each in gate.notes]
    points += [f"{title}: {_inert(said)}" for title, said in recorded(gate.policy)]
    lead = f"**{_status_word(gate)}** {_inert(gate.name)}. {_prose(gate.reason)}"
    return ["", lead, *[""] * bool(points), *(f"- {each}" for each in points)]
