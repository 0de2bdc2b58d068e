"""The rubric as the page shows it, and labels in the page's terms."""

import shlex
from collections.abc import Mapping
from typing import Any

from judge_workbench import datasets
from judge_workbench.labelling.job import LabellingJob, pair_sides
from judge_workbench.labelling.page.requests import NOTE_LIMIT, Refused
from judge_workbench.labelling.worklist import Assignment
from judge_workbench.records import Scale, Value
from judge_workbench.records.label import Entry
from judge_workbench.records.scale import as_number

# The answers are called A and B in the order shown, as rubrics word their levels for a judge.
_SIDES = {"a": ("1", "Answer A", "a"), "tie": ("tie", "Tie", "t"), "b": ("2", "Answer B", "b")}
_WHICH_IS_BETTER: dict[Value, str] = {"a": "A is better.", "tie": "Neither is.", "b": "B is better."}


def guide(job: LabellingJob) -> dict[str, Any]:
    rubric, path = job.rubric, str(job.folder.path)
    # Bare, these would be read as a public data set or an option.
    folder = shlex.quote(f"./{path}" if datasets.is_named(path) or path.startswith("-") else path)
    of_steps = rubric.steps.descriptions if rubric and rubric.steps else {}
    return {
        "name": job.name,
        "construct": rubric.construct if rubric else None,
        "instructions": _instructions(job),
        "run": _scale(job.scale, rubric.descriptions if rubric else {}),
        "step": _scale(job.steps.scale, of_steps) if job.steps else None,
        "noteLimit": NOTE_LIMIT,
        "commands": {
            "label": f"judge label {folder} --rubric {shlex.quote(job.name)}",
            "calibrate": f"judge calibrate {folder}",
        },
    }


def _instructions(job: LabellingJob) -> str:
    rubric = job.rubric
    if rubric is None:
        return "These results have a scale but no rubric. Use the definition that the judge was given."
    if rubric.unit == "run":
        return rubric.instructions
    whole = f"The levels describe one {rubric.unit}. Give the run that of its {rubric.combine} {rubric.unit}."
    return f"{whole}\n\n{rubric.instructions}"


def _scale(scale: Scale, descriptions: Mapping[Value, str]) -> dict[str, Any]:
    """Where `typed` is set, a level's key is typed into a box and entered."""
    names = [str(level) for level in scale.levels]
    if scale.kind == "pairwise":
        rows, descriptions = [_SIDES[name] for name in names], descriptions or _WHICH_IS_BETTER
    else:
        # A number is its own key: pressing 1 must never give a 0.
        numeric = all(as_number(name) is not None for name in names)
        rows = [(name, name, name if numeric else str(at)) for at, name in enumerate(names, start=1)]
    levels = [
        {"value": value, "name": name, "key": key, "description": descriptions.get(level, "")}
        for level, (value, name, key) in zip(scale.levels, rows, strict=True)
    ]
    if scale.kind == "interval":
        marks = [{"name": str(level), "description": text} for level, text in descriptions.items()]
        return {"levels": [], "marks": marks, "range": scale.levels, "typed": True}
    return {"levels": levels, "marks": [], "range": None, "typed": any(len(key) > 1 for *_, key in rows)}


def stored_label(said: str, scale: Scale, assignment: Assignment) -> str:
    value = pair_sides(assignment).get(said) if scale.kind == "pairwise" else scale.parse(said)
    if value is None:
        raise Refused("That label is not on the scale.")
    return str(value)


def shown_entry(entry: Entry, scale: Scale, assignment: Assignment) -> dict[str, Any]:
    """The label is `None` for "can't tell"."""
    value = scale.parse(entry.label.label)
    label = entry.label.label if value is None else str(value)
    if scale.kind == "pairwise":
        label = {stored: side for side, stored in pair_sides(assignment).items()}.get(label, label)
    return {"label": label if entry.action == "label" else None, "note": entry.note or ""}
