"""What a rater typed in a cell, as a label on the scale."""

import re

from judge_workbench.errors import quoted, some
from judge_workbench.judging.steps import Steps
from judge_workbench.labelling.job import pair_sides
from judge_workbench.labelling.sheets.blank import STEP_LABELS, answer_with
from judge_workbench.labelling.worklist import Assignment
from judge_workbench.readers.formats.exported import unguarded
from judge_workbench.readers.sheet import BadRow
from judge_workbench.records import Scale
from judge_workbench.records.scale import as_number

_CANT_TELL = re.compile(r"\?+|can\W?(no)?t[\W_]*tell", re.IGNORECASE)
_SIDES = {"first": "1", "output_1": "1", "second": "2", "output_2": "2", "tie": "tie"}
_STEP = re.compile(r"(?:step\s*)?(\d{1,9}|rest)\s*[=:]\s*(.+)", re.IGNORECASE)


def is_cant_tell(typed: str) -> bool:
    return bool(_CANT_TELL.fullmatch(typed))


def run_label(typed: str, scale: Scale, assignment: Assignment) -> str | None:
    """The level that `typed` names, or `None` for "can't tell". A pair's names the original output."""
    if scale.kind == "pairwise":
        number = as_number(typed)
        side = f"{number:g}" if number in (1, 2) else _SIDES.get("_".join(typed.lower().split()))
        if side:
            return pair_sides(assignment)[side]
        if typed.lower() in ("a", "b"):
            raise BadRow(
                f"{quoted(typed)} is ambiguous, as the sheet shows each pair in a random order. "
                f"Write {answer_with(scale)}."
            )
    elif (value := scale.parse(unguarded(typed))) is not None:
        return str(value)
    if is_cant_tell(typed):
        return None
    raise BadRow(
        f"{quoted(typed)} is not a label on this rubric's scale. Write {answer_with(scale)}; or ? if you "
        "can't tell."
    )


def step_labels(typed: str, steps: Steps | None, run_id: str) -> dict[int, str]:
    """By step number, from a cell such as `4=wrong, rest=right`."""
    if steps is None:
        raise BadRow(f"this rubric doesn't grade steps. Empty its {STEP_LABELS}.")
    taken, found = steps.taken[run_id] or [], dict[str, str]()
    for part in filter(None, map(str.strip, re.split(r"[,;\n]", typed))):
        match = _STEP.fullmatch(part)
        value = steps.scale.parse(match[2]) if match else None
        if match is None or value is None:
            raise BadRow(
                f"in {STEP_LABELS}, {quoted(part)} is not STEP=GRADE, such as 4={steps.scale.levels[0]}. "
                f"A grade is {answer_with(steps.scale)}."
            )
        step = str(int(match[1])) if match[1].isdecimal() else "rest"
        if step != "rest" and int(step) not in taken:
            own = some(list(map(str, taken)), 12) or "it took none"
            raise BadRow(f"in {STEP_LABELS}, {step} is not one of the agent's steps ({own}). Fix the number.")
        if found.setdefault(step, str(value)) != str(value):
            raise BadRow(f"in {STEP_LABELS}, {step} has two grades. Remove one.")
    return {step: said for step in taken if (said := found.get(str(step), found.get("rest")))}
