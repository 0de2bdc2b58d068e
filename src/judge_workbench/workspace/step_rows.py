"""Labels and recorded verdicts whose `unit` is one of an agent's steps."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from judge_workbench.errors import quoted, raise_problems, some
from judge_workbench.judging.steps import Steps
from judge_workbench.records import BINARY, Assessment, Label, RecordedVerdict, Run, Scale
from judge_workbench.records.scale import as_number
from judge_workbench.records.transcript import agent_steps

Row = TypeVar("Row", Label, RecordedVerdict)

USUAL_STEP_SCALE = Scale("ordinal", ("wrong", "neutral", "right"), "neutral")
"""That of the shipped rubrics and the named sets."""

log = logging.getLogger("judge_workbench")


class UnitValue(NamedTuple):
    id: str
    unit: str
    value: str


def unit_values(
    labels: Sequence[Label], recorded: Sequence[RecordedVerdict], stored: Assessment | None
) -> list[UnitValue]:
    """All that has been said of units, by anyone."""
    found = [UnitValue(each.id, each.unit, each.label) for each in labels if each.unit is not None]
    found += [UnitValue(each.id, each.unit, each.verdict) for each in recorded if each.unit is not None]
    return found + [
        UnitValue(run_id, unit.unit, str(unit.verdict))
        for verdicts in (stored.verdicts if stored else ())
        for run_id, judgement in verdicts.judgements.items()
        for unit in judgement.units
        if unit.unit is not None and unit.scored
    ]


def scales_without_rubric(
    whole: list[str],
    said: Sequence[UnitValue],
    runs: Sequence[Run],
    declared: Scale | None,
    flag: str | None,
    settle: Callable[..., Scale],
) -> tuple[Scale, Scale | None]:
    """The scale of runs, whose values are `whole`; and that of steps, if the units are steps.

    Steps are on the usual step scale, or else on the runs' own.
    """
    stepwise, given = _are_steps(said, runs), Scale.from_text(flag) if flag else declared
    if stepwise and _mostly_on(USUAL_STEP_SCALE, said) and not _mostly_on(given, said):
        # Where nothing is said of whole runs, any scale will do for them.
        return settle(declared if given or whole else BINARY, values=whole), USUAL_STEP_SCALE
    scale = settle(declared, values=[*whole, *(each.value for each in said)])
    if stepwise and scale.graded and scale.pass_at is None:
        log.info("The units are an agent's steps. To find the first wrong one, add --pass-at.")
    return scale, scale if stepwise and scale.pass_at is not None else None


def _are_steps(said: Sequence[UnitValue], runs: Sequence[Run]) -> bool:
    """With no rubric to say so, units are steps if every one of them is the number of an agent's step."""
    taken = {run.id: agent_steps(run.messages or []) for run in runs} if said else {}
    return bool(said) and all(as_number(each.unit) in taken[each.id] for each in said)


def _mostly_on(scale: Scale | None, said: Sequence[UnitValue]) -> bool:
    on_scale = [scale is not None and scale.parse(each.value) is not None for each in said if each.value]
    return 2 * sum(on_scale) > len(on_scale)


def numbered(rows: Sequence[Row], steps: Steps) -> list[Row]:
    """The rows, with one spelling for a step's number. A unit that is no step of the agent's is refused."""
    raise_problems([problem for row in rows if (problem := _stray(row, steps.taken[row.id]))])
    return [row if row.unit is None else replace(row, unit=f"{as_number(row.unit):.0f}") for row in rows]


def _stray(row: Label | RecordedVerdict, taken: list[int] | None) -> str | None:
    number = as_number(row.unit) or 0.0
    if row.unit is None or (number >= 1 and number.is_integer() and (taken is None or number in taken)):
        return None
    known = "" if taken is None else f" ({some(list(map(str, taken)), 8) or 'it took none'})"
    return (
        f"{row.place}: the unit {quoted(row.unit)} is not one of the agent's steps in run {quoted(row.id)}"
        f"{known}. Use the step's number in the transcript, which counts every message from 1."
    )
