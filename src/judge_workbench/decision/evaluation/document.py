"""The report as a file holds it: its digests, and renewing its evidence around what people wrote.

Both work on the JSON itself, so that whatever is there is signed and kept, valid or not.
"""

import logging
from pathlib import Path
from typing import Any

from judge_workbench.decision.evaluation.decision import Node
from judge_workbench.decision.evaluation.schema import empty_decision, guide
from judge_workbench.errors import InputError, option
from judge_workbench.files import write_whole
from judge_workbench.records import digest
from judge_workbench.store.edited import SCHEMA_FILE, read_report

ReportJson = dict[str, Any]

log = logging.getLogger("judge_workbench")


def earlier_report(path: Path) -> ReportJson:
    """What is at `path`, if anything. A file that can't be renewed without loss is refused."""
    if not path.exists():
        return {}
    try:
        before = read_report(path)
    except InputError as error:
        raise InputError(f"{error} It may hold a decision, so the report was not renewed.") from None
    if not before.keys() & {"decision", "evidence_digest"}:
        raise InputError(
            f"{path}: this is no evaluation report, and would be replaced. Choose another {option('out')}.",
            option="out",
        )
    return before


def keep_edited_copy(path: Path, report: ReportJson) -> None:
    copy = path.with_name(f"evaluation-edited-{digest_of(report)[:8]}.json")
    write_whole(copy, [path.read_bytes()])
    log.warning("The evidence in %s was edited, and is now renewed. The old report is in %s.", path, copy)


def with_evidence(before: ReportJson, evidence: dict[str, Any], day: str) -> ReportJson:
    """`generated` is the day since which the evidence has been as it is. No sign-off may be older."""
    current, since = digest_of(evidence), Node(before)["generated"].date
    is_same = since is not None and before.get("evidence_digest") == current
    report = {
        "$schema": f"./{SCHEMA_FILE}",
        "format": 1,
        "generated": min(str(since), day) if is_same else day,
        "evidence_digest": current,
        "decision": before.get("decision", empty_decision()),
    }
    last = {"guide": guide(), "evidence": evidence}
    return report | {key: each for key, each in before.items() if key not in report | last} | last


def is_edited(report: ReportJson) -> bool:
    """Whether the evidence differs from what the tool wrote."""
    return "evidence" in report and report.get("evidence_digest") != digest_of(report["evidence"])


def decision_digest(report: ReportJson) -> str:
    """A hash of what a signer answers for: all that people wrote, and the evidence that they wrote it on.

    The sign-offs are left out, so that one person's doesn't void another's.
    """
    signed = {key: each for key, each in report.items() if key not in ("$schema", "guide", "evidence")}
    if isinstance(decision := report.get("decision"), dict):
        signed["decision"] = {key: each for key, each in decision.items() if key != "sign_off"}
    return digest_of(signed)


def digest_of(data: Any) -> str:
    """It survives a formatter that writes 1.0 as 1, and a machine whose last digits differ."""
    return digest(_rounded(data), 16)


def _rounded(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _rounded(each) for key, each in data.items()}
    if isinstance(data, list):
        return list(map(_rounded, data))
    if isinstance(data, float):
        near = float(f"{data:.10g}") if abs(data) > 1e-12 else 0.0
        return int(near) if near.is_integer() else near
    return data
