"""The tuned rubric's file, which records what was changed and on which tasks."""

from typing import Any

from judge_workbench.calibration.tuning.search import Candidate
from judge_workbench.documents import read_yaml
from judge_workbench.rubrics import Rubric
from judge_workbench.rubrics.rewrite import next_version, rewritten
from judge_workbench.rubrics.rubric import EVERY_DEV_TASK, Threshold

_MOST_LISTED = 5000


def example_tasks(rubric: Rubric) -> frozenset[str]:
    return frozenset().union(*(each.example_tasks for each in rubric.tuned))


def tuned_file(
    old: Rubric, best: Candidate, threshold: Threshold | None, data: str, dev: set[str], tested: list[str]
) -> str:
    """The new rubric's YAML. It depends on no test label, and on no date, so a rerun writes the same."""
    judge, changes = best.verdicts.judge.name, list(best.changes)
    thresholds = {name: each for name, each in old.thresholds.items() if name != judge}
    if thresholds and best.rubric.fingerprint != old.fingerprint:
        changes.append(f"removed the thresholds of {', '.join(thresholds)}, which were for the old wording")
        thresholds = {}
    thresholds |= {judge: threshold} if threshold else {}
    added = best.example_tasks - example_tasks(old)
    entry: dict[str, Any] = {
        "from_version": old.version,
        "judge": judge,
        "data": data,
        "changes": changes,
        "tested": tested,
        "dev_tasks": " ".join(sorted(dev)) if len(dev) <= _MOST_LISTED else EVERY_DEV_TASK,
    } | ({"example_tasks": " ".join(sorted(added))} if added else {})
    return rewritten(
        best.rubric.source,
        {
            "version": next_version(old.version),
            "thresholds": {name: each.to_dict() for name, each in thresholds.items()} or None,
            "tuned": [*read_yaml(old.source, old.name).data.get("tuned", []), entry],
        },
    )
