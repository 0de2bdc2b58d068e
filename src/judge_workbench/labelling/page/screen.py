"""All that the browser is ever told. Only the adjudication view has anything that another rater said."""

from collections.abc import Callable
from typing import Any

from judge_workbench.labelling.page.choices import guide, shown_entry
from judge_workbench.labelling.page.material import sections
from judge_workbench.labelling.page.sitting import Sitting
from judge_workbench.labelling.worklist import Assignment
from judge_workbench.records.label import Entry

Namer = Callable[[Assignment], str]


def screen(sitting: Sitting, current: Assignment | None, item_of: Namer) -> dict[str, Any]:
    job, places = sitting.job, sitting.snapshot.places

    def named(assignment: Assignment) -> dict[str, Any]:
        return {"item": item_of(assignment), "number": places[assignment.id] + 1}

    found: dict[str, Any] = {"rater": sitting.rater, "guide": guide(job), "run": None, "undo": None}
    if current:
        targets = _disputed(sitting, current) if sitting.adjudicating else _blind(sitting, current)
        found["run"] = named(current) | {"sections": sections(job.shown(current)), "targets": targets}
    else:
        # Not before the end: a count of disagreements that moved with each label would give the others' away.
        found["rest"] = _rest(sitting)
    if last := sitting.last_action():
        assignment, step, entry = last
        found["undo"] = (
            named(assignment) | {"step": step} | shown_entry(entry, job.scale_of(step), assignment)
        )
    if not sitting.adjudicating:
        done = sum(sitting.rater in each.raters for each in sitting.snapshot.assignments)
        return found | {"done": done, "left": len(sitting.to_label if current else sitting.free)}
    runs = {each.assignment: named(each.assignment) for each in sitting.disputes}
    listed = [runs[x.assignment] | {"step": x.step, "settled": bool(x.ruling)} for x in sitting.disputes]
    done = sum(each.ruling is not None for each in sitting.disputes)
    return found | {"disputes": listed, "done": done, "left": len(listed) - done}


def _blind(sitting: Sitting, assignment: Assignment) -> list[dict[str, Any]]:
    job = sitting.job
    return [
        {"step": step, "answer": shown_entry(own, job.scale_of(step), assignment) if own else None}
        for step in job.targets(assignment.id)
        for own in [sitting.own(assignment, step)]
    ]


def _disputed(sitting: Sitting, assignment: Assignment) -> list[dict[str, Any]]:
    def signed(entry: Entry, step: int | None) -> dict[str, Any]:
        return shown_entry(entry, sitting.job.scale_of(step), assignment) | {"rater": entry.label.rater}

    return [
        {
            "step": each.step,
            "answer": signed(each.ruling, each.step) if each.ruling else None,
            "said": [signed(entry, each.step) for entry in each.said],
        }
        for each in sitting.disputes
        if each.assignment.id == assignment.id
    ]


def _rest(sitting: Sitting) -> dict[str, int]:
    work = sitting.snapshot.assignments
    return {
        "drawn": len(work),
        "yours": len(sitting.free),
        "unlabelled": sum(not each.raters for each in work),
        "second": sum(0 < len(each.raters) < each.raters_wanted for each in work),
        "disputes": sum(each.ruling is None for each in sitting.disputes),
    }
