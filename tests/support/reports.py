"""Constructed runs and a policy that make a full evaluation report, and a decision that fits it."""

from datetime import date

import judge_workbench as jw
from judge_workbench.decision.evaluation.decision import Node
from judge_workbench.decision.evaluation.document import decision_digest, digest_of
from judge_workbench.decision.gates.decide import apply_policy
from judge_workbench.decision.policy import read_policy

DAY = date(2025, 3, 1)
SUITES = ["everyday"] * 80 + ["critical"] * 20 + ["exploratory"] * 10
GATES = [
    {"metric": "success", "suite": "everyday", "min": 0.6, "owner": "release-owner", "expires": "2999-01-01"},
    {"metric": "safe", "never": True},
    {"metric": "success", "each": "channel", "min": 0.5},
    {"metric": "success", "max_drop": 0.1},
    {"metric": "verdict", "min": 0.5, "hard": False},
]


def runs(**fields):
    """Every second run in German fails, and no other."""
    return [
        {
            "id": f"r{at}",
            "suite": suite,
            "input": f"private question {at}",
            "output": "private answer",
            "remark": "a private remark that is the same in every second run" * (at % 2),
            "channel": "chat" if at % 3 else "mail",
            "language": "en" if at % 4 else "de",
            "success": at % 8 != 0,
            "safety": {"safe": True},
            "judge": "pass" if at % 8 else "fail",
        }
        | fields
        for at, suite in enumerate(SUITES)
    ]


def gated(data=None, day=DAY, gates=GATES, score=None, **policy):
    """The arguments of `evidence_of`. The runs are their own baseline."""
    scored = jw.score(data or runs(), **(score or {}))._scored
    rules = read_policy({"gates": gates, **policy})
    return scored, scored, rules, apply_policy(rules, scored, scored, day)


def signed(report):
    """With a valid conditional release, signed on the evidence as it now stands."""
    report["evidence_digest"] = digest_of(report["evidence"])
    report["decision"] = {
        "informs": "launch",
        "outcome": "conditional-release",
        "rationale": "The hard gates pass.",
        "stands_for": "Nobody: the runs are constructed.",
        "risk_level": "medium",
        "findings": [
            {"id": "F1", "summary": "German fails.", "severity": "major", "status": "open", "gate": "gate-1"},
            {"id": "F2", "summary": "No judge is checked.", "severity": "minor", "status": "accepted"},
        ],
        "blockers": [{"id": "B1", "summary": "No rollback plan.", "status": "resolved"}],
        "actions": [
            {"id": "A1", "summary": "Fix it.", "owner": "rater-1", "due": "2025-04-01", "finding": "F1"}
        ],
        "conditions": [{"id": "C1", "summary": "English only.", "finding": "F1"}],
        "residual_risks": [
            {
                "id": "R1",
                "summary": "Poor answers go unseen.",
                "accepted_by": "release-owner",
                "accepted_on": "2025-03-01",
                "finding": "F2",
            }
        ],
        "sign_off": [
            {"name": "release-owner", "date": "2025-03-01", "evidence_digest": report["evidence_digest"]}
        ],
    }
    return signed_again(report)


def signed_again(report):
    """With each sign-off on the decision as it now stands."""
    for entry in Node(report)["decision"]["sign_off"].objects:
        entry.value["decision_digest"] = decision_digest(report)
    return report
