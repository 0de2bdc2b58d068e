"""Put evidence into a report, around whatever people have written in it."""

from typing import Any

from judge_workbench.decision.evaluation.decision import empty_decision, guide
from judge_workbench.records import digest
from judge_workbench.store.evaluation import SCHEMA_FILE

Report = dict[str, Any]


def with_evidence(before: Report, evidence: dict[str, Any], day: str) -> Report:
    report = {
        "$schema": f"./{SCHEMA_FILE}",
        "format": 1,
        "generated": day,
        "evidence_digest": digest_of(evidence),
        "decision": before.get("decision", empty_decision()),
    }
    last = {"guide": guide(), "evidence": evidence}
    return report | {key: each for key, each in before.items() if key not in report | last} | last


def is_edited(report: Report) -> bool:
    """Whether the evidence differs from what the tool wrote."""
    return "evidence" in report and report.get("evidence_digest") != digest_of(report["evidence"])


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
