"""Whether a stored calibration speaks for a judge that is scoring now."""

import math
from collections.abc import Sequence
from typing import Any

from judge_workbench.calibration.population import differences, far_from
from judge_workbench.records import Assessment, JudgeInfo, Run, Scale
from judge_workbench.records.judge import JudgeSetup
from judge_workbench.records.verdict import UNNAMED

WORST_FIRST = ("untrusted", "inconclusive", "trusted")


def speaks_for(record: dict[str, Any], assessment: Assessment) -> bool:
    """Whether the record is about the same question, under this name or another."""
    own = {each.judge.setup.rubric for each in assessment.verdicts} - {None}
    return record["rubric"] == assessment.name or any(
        judge["setup"].get("rubric") in own for judge in record["judges"]
    )


Calibrated = tuple[dict[str, Any], dict[str, Any]]
"""A record, with its entry for one judge."""


def standing(
    records: Sequence[dict[str, Any]],
    assessment: Assessment,
    stated_trust: dict[str, Any],
    runs: Sequence[Run],
) -> tuple[dict[str, Any], Calibrated | None]:
    """The verdict on the leading judge, and the current record that gave it (the worst, if they differ)."""
    judge = assessment.leading.judge
    # A run's verdict follows from its passages' or claims', but not from its steps'.
    of_parts = [record for record in records if record.get("level") in ("step", "unit")]
    records = [record for record in records if record not in of_parts]
    candidates = [
        (changes(record, calibrated, assessment, judge, stated_trust), record, calibrated)
        for record in records
        for calibrated in record["judges"]
    ]
    if not candidates:
        only = {"calibrated_only_on": of_parts[0]["level"]} if of_parts else {}
        return {"calibration": "none", **only}, None
    best = min(_precedence(changed, calibrated, judge) for changed, _, calibrated in candidates)
    tied = [each for each in candidates if _precedence(each[0], each[2], judge) == best]
    # Of equal verdicts, one on runs like these.
    changed, record, calibrated = min(
        tied, key=lambda each: len(tied) > 1 and bool(far_from(each[1]["population"], runs))
    )
    about = {"date": record["date"], "data": record["data"]["name"], "judge": calibrated["name"]}
    if changed:
        if calibrated["name"] == judge.name and _has_new_snapshot(record, assessment):
            about["new_snapshot"] = True
        return {"calibration": "stale", "calibrated": {**about, "changed": changed}}, None
    about |= {key: calibrated[key] for key in ("reasons", "untested", "suspected")}
    about |= {"overrides": record["trust"]["overrides"], "unlike": differences(record["population"], runs)}
    return {"calibration": calibrated["verdict"], "calibrated": about}, (record, calibrated)


def _has_new_snapshot(record: dict[str, Any], assessment: Assessment) -> bool:
    then = {each["name"]: each["setup"].get("answered_by") for each in record["judges"]}
    now = {each.judge.name: each.judge.snapshots for each in assessment.verdicts}
    return any(models and then.get(name) not in (None, models) for name, models in now.items())


def _precedence(changed: list[str], calibrated: dict[str, Any], judge: JudgeInfo) -> tuple[int, ...]:
    severity = WORST_FIRST.index(calibrated["verdict"])
    return bool(changed), bool(changed) and calibrated["name"] != judge.name, len(changed), severity


def changes(
    record: dict[str, Any],
    calibrated: dict[str, Any],
    assessment: Assessment,
    judge: JudgeInfo,
    stated_trust: dict[str, Any],
) -> list[str]:
    if calibrated["kind"] != judge.kind:
        return [f"the judge ({calibrated['name']}, now {judge.name})"]
    before = JudgeSetup.model_validate(calibrated["setup"])
    changed = judge.setup.changes_since(before)
    if not changed and calibrated["fingerprint"] != judge.fingerprint:
        changed.append("the judge's fingerprint")
    # A recorded judge's fingerprint has no rubric in it.
    if (
        not judge.follows_rubric
        and record["rubric"] != assessment.name
        and UNNAMED not in (record["rubric"], assessment.name)
    ):
        changed.append(f"the rubric ({record['rubric']}, now {assessment.name})")
    scale = Scale.from_dict(record["scale"])
    if (scale.kind, scale.levels) != (assessment.scale.kind, assessment.scale.levels):
        changed.append(f"the scale ({scale}, now {assessment.scale})")
    elif scale.pass_at != assessment.scale.pass_at:
        changed.append(f"the pass mark ({scale.pass_at}, now {assessment.scale.pass_at})")
    elif (scale.direction == "lower") != (assessment.scale.direction == "lower"):
        changed.append("which way is better")
    if assessment.rubric_source and record["trust"]["stated"] not in (None, stated_trust):
        changed.append("the rubric's requirements")
    voters = [each for each in record["judges"] if each["name"] in before.members]
    mixed = any(len(each["setup"].get("answered_by", ())) > 1 for each in (calibrated, *voters))
    if mixed and calibrated["verdict"] == "trusted" and not changed:
        changed.append("the model that answered, during the calibration itself")
    if record.get("question_changed") and not changed:
        changed.append("the rubric's question")
    if record.get("labels_changed"):
        changed.append("the folder's labels")
    return changed


def best_judge(assessment: Assessment, records: Sequence[dict[str, Any]], in_use: str | None) -> str:
    """By the trust verdict, and then by the score. Of two `records` on one judge, the first counts.

    If the judge `in_use` has no calibration, it gives way only to a trusted one.
    """
    today = {each.judge.name: each.judge.fingerprint for each in assessment.verdicts}
    merits: dict[str, tuple[int, float]] = {}
    for record in records:
        scores = {each["name"]: each["score"]["value"] for each in record["ranking"]["judges"]}
        for judge in record["judges"]:
            name, trust = judge["name"], WORST_FIRST.index(judge["verdict"])
            if today.get(name) == judge["fingerprint"]:
                merits.setdefault(name, (trust, -math.inf if scores[name] is None else scores[name]))
    if not merits:
        return assessment.lead
    best = max(merits, key=lambda name: (merits[name], name == in_use))
    is_untried = in_use in today and in_use not in merits and WORST_FIRST[merits[best][0]] != "trusted"
    return in_use if in_use and is_untried else best
