"""The evaluation report's files: its JSON, its schema, and one page to read, print and sign."""

import json
import logging
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path

from jinja2 import Template

from judge_workbench.decision.evaluation.decision import Node
from judge_workbench.decision.evaluation.document import (
    ReportJson,
    digest_of,
    earlier_report,
    is_edited,
    keep_edited_copy,
    with_evidence,
)
from judge_workbench.decision.evaluation.evidence import evidence_of
from judge_workbench.decision.evaluation.schema import EvaluationReport, json_schema
from judge_workbench.decision.evaluation.validation import STALE, ReportValidation, sound_evidence, validate
from judge_workbench.decision.gates import wording
from judge_workbench.decision.gates.result import GateRecord
from judge_workbench.decision.policy import Policy
from judge_workbench.errors import counted, printable
from judge_workbench.files import write_json, write_whole
from judge_workbench.records import Estimate
from judge_workbench.records.record import Record
from judge_workbench.records.transcript import as_text
from judge_workbench.report.blocks import Block, Text, Tone
from judge_workbench.report.gate import OF_TARGETS, recorded
from judge_workbench.report.web import templates_of
from judge_workbench.scoring.scored import Scored
from judge_workbench.store import edited
from judge_workbench.store.redaction import Redaction, shared

_OUTCOMES: dict[str | None, tuple[str, str, Tone]] = {
    None: ("Draft", "Nobody has decided yet, so this report approves nothing.", "warning"),
    "release": ("Release", "It is approved, and signed on this evidence.", "good"),
    "conditional-release": (
        "Conditional release",
        "It is approved within its conditions, and signed on this evidence.",
        "good",
    ),
    "no-release": ("No release", "The signed decision is not to release.", "strong"),
    "more-evidence": (
        "More evidence needed",
        "The signed decision is to wait. Nothing is approved.",
        "strong",
    ),
    "roll-back": ("Roll back", "The signed decision is to go back to an earlier version.", "strong"),
    "retire": ("Retire", "The signed decision is to retire the system.", "strong"),
}

log = logging.getLogger("judge_workbench")


class ReportPage(Record):
    """The page beside a report."""

    path: str
    current: bool
    """Whether it shows the report as it stands."""


class FileValidation(ReportValidation):
    """The validation of a report in a file, as `judge validate` prints it."""

    report: str
    page: ReportPage | None


def write_evaluation(
    out: Path,
    scored: Scored,
    baseline: Scored | None,
    policy: Policy,
    outcome: GateRecord,
    redaction: Redaction | None = None,
) -> list[Path]:
    """The report and its page. All that people wrote in an earlier one stays."""
    path = out / edited.REPORT_FILE
    page_path, schema_path = edited.page_of(path), out / edited.SCHEMA_FILE
    evidence = json.loads(json.dumps(evidence_of(scored, baseline, policy, outcome).to_dict()))
    evidence = shared(evidence, redaction)
    # Read last, so that an edit which was saved meanwhile is kept.
    before = earlier_report(path)
    for each in (page_path, schema_path):
        edited.check_replaceable(each)
    if is_edited(before):
        keep_edited_copy(path, before)
    report = with_evidence(before, evidence, outcome.date)
    found = validate(report, date.fromisoformat(outcome.date))
    # The page goes first: after a crash, an old one could show an approval that has lapsed.
    _write_page(page_path, report, found)
    edited.write_report(path, report)
    write_json(schema_path, json_schema())
    if any(each.rule == STALE for each in found.violations):
        log.warning(
            "%s was signed on other evidence or another decision, so it approves nothing until it is signed "
            "again.",
            path,
        )
    elif not found.valid:
        log.warning("%s is not valid. `judge validate %s` says why.", path, out)
    return [path, page_path]


def validate_file(given: Path, *, renew_page: bool) -> FileValidation:
    """`given` is the report, its folder or its page."""
    path = edited.report_path(given)
    report, page_path = edited.read_report(path), edited.page_of(path)
    found = validate(report, datetime.now(UTC).date())
    if renew_page:
        edited.check_replaceable(page_path)
        _write_page(page_path, report, found)
        if edited.is_ours(schema := path.with_name(edited.SCHEMA_FILE)):
            write_json(schema, json_schema())
    is_current = _stamp(report, found).encode() in edited.head_of(page_path)
    beside = ReportPage(path=str(page_path), current=is_current) if page_path.exists() else None
    return FileValidation(**dict(found), report=str(path), page=beside)


def _headline(found: ReportValidation) -> tuple[str, str, Tone]:
    if not found.valid:
        broken = counted(len(found.violations), "violation")
        return "Invalid", f"This report has {broken}, so it approves nothing.", "bad"
    return _OUTCOMES[found.outcome]


def validation_blocks(found: FileValidation) -> list[Block]:
    title, sentence, tone = _headline(found)
    lead = f"VALID: {title.lower()}" if found.valid else "INVALID"
    blocks: list[Block] = [Text(str(found.report), tone, badge=lead), Text(sentence)]
    for each in found.violations:
        blocks += [
            Text(),
            Text(f"  {each.path}  [{each.rule}]", "strong"),
            Text(f"  {each.message}"),
        ]
    for heading, own in (
        ("As things stand:", found.against_release),
        ("Allowed, but worth a look:", found.notes),
    ):
        if own:
            blocks += [Text(), Text(heading, "warning"), *(Text(f"  {each}") for each in own)]
    if found.valid and not found.outcome:
        steps = "To decide, fill in `decision`. Then run this again: it prints the sign-off to add."
        blocks += [Text(), Text(steps)]
    if found.page and not found.page.current:
        blocks += [
            Text(),
            Text(f"{found.page.path} is out of date. Add --page to renew it.", "warning"),
        ]
    unchecked = [Text(f"  {each}", "quiet") for each in found.cannot_check]
    return [*blocks, Text(), Text("This can't check:", "quiet"), *unchecked]


def page(data: ReportJson, found: ReportValidation) -> str:
    """It has no script, and loads nothing. Evidence that was edited, or has lost its shape, isn't shown."""
    report = EvaluationReport.model_validate(Node(data))
    html = _template().render(
        report=report,
        decision=report.decision,
        of_targets=OF_TARGETS,
        evidence=sound_evidence(report, found),
        found=found,
        headline=_headline(found),
        stamp=_stamp(data, found),
    )
    return printable(html)


@cache
def _template() -> Template:
    templates = templates_of(__name__)
    templates.filters |= {"figure": _figure, "said": _said, "recorded": recorded}
    return templates.get_template("page.html")


def _write_page(path: Path, report: ReportJson, found: ReportValidation) -> None:
    write_whole(path, [page(report, found).encode(errors="backslashreplace")])


def _stamp(report: ReportJson, found: ReportValidation) -> str:
    """It changes whenever the page would."""
    return digest_of([report, [each.to_dict() for each in found.violations]])


def _figure(estimate: Estimate, unit: str | None = "share", change: bool = False) -> tuple[str, str]:
    return wording.value_and_interval(estimate, unit or "", change=change)


def _said(node: Node) -> str:
    """Whatever a person wrote there."""
    return "" if node.value is None else as_text(node.value)
