"""What the corpus keeps of one run."""

import json
from collections import defaultdict
from typing import Any

from judge_workbench.decision.failures.findings import Findings
from judge_workbench.records import Judgement, Run, digest
from judge_workbench.scoring.scored import Scored
from judge_workbench.store.redaction import hashed

# Lists of what may stay without text, so that a field which is added later is left out.
_RUN_WITHOUT_TEXT = ("id", "trial", "success", "abstained", "latency_s", "cost_usd")
_VERDICT_WITHOUT_TEXT = ("status", "verdict", "probability", "wrong_steps", "first_wrong_step")


class Evidence:
    def __init__(self, scored: Scored, findings: Findings, with_text: bool) -> None:
        self.scored, self.findings, self.with_text = scored, findings, with_text
        self.labels: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for rubric, evidence in scored.evidence.items():
            for each in evidence.labels:
                said = {"rubric": rubric, "rater": each.rater, "label": each.label, "source": each.source}
                more = {"unit": each.unit, "adjudicated": each.adjudicated}
                self.labels[each.id].append(said | {key: value for key, value in more.items() if value})

    def of(self, at: int) -> dict[str, Any]:
        run = self.scored.runs[at]
        whole = as_stored(run)
        return {
            "digest": digest(whole, 16),
            "findings": list(map(self._shown, self.findings.found[at])),
            "verdicts": [
                {"rubric": each.name, "judge": said.judge.name} | self._verdict(said.judgements[run.id])
                for each in self.scored.results.assessments
                for said in each.verdicts
            ],
            "labels": list(map(self._shown, self.labels[run.id])),
            "run": whole if self.with_text else only(whole, _RUN_WITHOUT_TEXT),
        }

    def _verdict(self, judgement: Judgement) -> dict[str, Any]:
        return judgement.to_dict() if self.with_text else only(judgement.to_dict(), _VERDICT_WITHOUT_TEXT)

    def _shown(self, row: dict[str, Any]) -> dict[str, Any]:
        if self.with_text:
            return row
        # A unit is a number, or else it may be the claim itself.
        unit = {"unit": hashed(row["unit"])} if not row.get("unit", "0").isdecimal() else {}
        return {key: each for key, each in row.items() if key != "why"} | unit


def as_stored(run: Run) -> dict[str, Any]:
    """The run in strict JSON, which has no NaN."""
    found: dict[str, Any] = json.loads(json.dumps(run.to_dict(), default=str), parse_constant=lambda _: None)
    return found


def only(data: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: data[key] for key in keys if key in data}
