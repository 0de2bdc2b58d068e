"""Write the evaluation report for `judge gate --out`."""

import json
import logging
from datetime import date
from pathlib import Path
from typing import Any

from judge_workbench.decision.evaluation.document import Report, digest_of, is_edited, with_evidence
from judge_workbench.decision.evaluation.evidence import evidence_of
from judge_workbench.decision.evaluation.schema import SCHEMA
from judge_workbench.decision.evaluation.validation import STALE, validate
from judge_workbench.decision.gates.result import GateRecord
from judge_workbench.decision.policy import Policy
from judge_workbench.errors import InputError
from judge_workbench.files import write_whole
from judge_workbench.report.evaluation import page
from judge_workbench.scoring.scored import Scored
from judge_workbench.store import edited
from judge_workbench.store.jsonl import write_json
from judge_workbench.store.redaction import Redaction, shared

log = logging.getLogger("judge_workbench")


def write_evaluation(
    out: Path,
    scored: Scored,
    baseline: Scored | None,
    policy: Policy,
    record: GateRecord,
    redaction: Redaction | None = None,
) -> list[Path]:
    """The report and its page. All that people wrote in an earlier one stays."""
    outcome = record.to_dict()
    path = out / edited.REPORT_FILE
    page_path, schema_path = edited.page_of(path), out / edited.SCHEMA_FILE
    evidence = shared(json.loads(json.dumps(evidence_of(scored, baseline, policy, record))), redaction)
    # Read last, so that an edit which was saved meanwhile is kept.
    before = _earlier(path)
    for each in (page_path, schema_path):
        edited.check_replaceable(each)
    if is_edited(before):
        copy = path.with_name(f"evaluation-edited-{digest_of(before)[:8]}.json")
        write_whole(copy, [path.read_bytes()])
        log.warning("The evidence in %s was edited, and is now renewed. The old report is in %s.", path, copy)
    report = with_evidence(before, evidence, outcome["date"])
    found = validate(report, date.fromisoformat(outcome["date"]))
    # The page goes first: after a crash, an old one could show an approval that has lapsed.
    write_page(page_path, report, found)
    edited.write_report(path, report)
    write_json(schema_path, SCHEMA)
    if any(each["rule"] == STALE for each in found["violations"]):
        log.warning(
            "%s was signed on other evidence or another decision, so it approves nothing until it is signed "
            "again.",
            path,
        )
    elif not found["valid"]:
        log.warning("%s is not valid. `judge validate %s` says why.", path, out)
    return [path, page_path]


def write_page(path: Path, report: Report, found: dict[str, Any]) -> None:
    write_whole(path, [page(report, found).encode(errors="backslashreplace")])


def _earlier(path: Path) -> Report:
    if not path.exists():
        return {}
    try:
        before = edited.read_report(path)
    except InputError as error:
        raise InputError(f"{error} It may hold a decision, so the report was not renewed.") from None
    if not before.keys() & {"decision", "evidence_digest"}:
        raise InputError(
            f"{path}: this is no evaluation report, and would be replaced. Choose another --out."
        )
    return before
