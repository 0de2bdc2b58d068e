"""Put evidence into a report, around whatever people have written in it."""

from typing import Any

from judge_workbench.decision.evaluation.node import Node
from judge_workbench.decision.evaluation.schema import empty_decision, guide
from judge_workbench.records import digest
from judge_workbench.store.edited import SCHEMA_FILE

Report = dict[str, Any]


def with_evidence(before: Report, evidence: dict[str, Any], day: str) -> Report:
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


def is_edited(report: Report) -> bool:
    """Whether the evidence differs from what the tool wrote."""
    return "evidence" in report and report.get("evidence_digest") != digest_of(report["evidence"])


def decision_digest(report: Report) -> str:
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
