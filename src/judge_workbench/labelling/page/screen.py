"""All that the browser is ever told. Only the adjudication view has anything that another rater said."""

import shlex
from collections.abc import Callable, Mapping

from pydantic import Field

from judge_workbench import datasets
from judge_workbench.labelling.job import Assignment, LabellingJob, pair_sides
from judge_workbench.labelling.page.material import ShownSection, sections
from judge_workbench.labelling.page.state import RaterView
from judge_workbench.records import Scale, Value
from judge_workbench.records.label import Entry
from judge_workbench.records.record import Omitted, Record
from judge_workbench.records.scale import as_number

NOTE_LIMIT = 2_000

# The answers are called A and B in the order shown, as rubrics word their levels for a judge.
_SIDES = {"a": ("1", "Answer A", "a"), "tie": ("tie", "Tie", "t"), "b": ("2", "Answer B", "b")}
_WHICH_IS_BETTER: dict[Value, str] = {"a": "A is better.", "tie": "Neither is.", "b": "B is better."}


class _Button(Record):
    value: str
    name: str
    key: str
    description: str


class _Mark(Record):
    name: str
    description: str


class _Choices(Record):
    """A scale as buttons; or, if it is continuous, as a `range` with described `marks`."""

    levels: list[_Button]
    marks: list[_Mark]
    range: list[Value] | None
    typed: bool
    """Whether a level's key is typed into a box and entered."""


class _Commands(Record):
    label: str
    calibrate: str


class _Guide(Record):
    """The rubric as the page shows it."""

    name: str
    measures: str | None = Field(validation_alias="construct", serialization_alias="construct")
    instructions: str
    run: _Choices
    step: _Choices | None
    note_limit: int = Field(default=NOTE_LIMIT, validation_alias="noteLimit", serialization_alias="noteLimit")
    commands: _Commands


class _Answer(Record):
    label: str | None
    """`None` is "can't tell"."""
    note: str
    rater: Omitted[str] = None
    """Only when adjudicating."""


class _Target(Record):
    """The whole run or one of its steps, with this rater's answer or the latest ruling."""

    step: int | None
    answer: _Answer | None
    said: Omitted[list[_Answer]] = None
    """When adjudicating, the answers to choose between."""


class _Item(Record):
    """A drawn run, by its token and its place in the draws."""

    item: str
    number: int


class _OpenRun(_Item):
    sections: list[ShownSection]
    targets: list[_Target]


class _Undo(_Item):
    step: int | None
    label: str | None
    note: str


class _ListedDispute(_Item):
    step: int | None
    settled: bool


class _Remaining(Record):
    """What is left for everyone, once this rater has no run open."""

    drawn: int
    yours: int
    unlabelled: int
    second: int
    disputes: int


class Screen(Record):
    """The reply to a call of the page."""

    rater: str
    guide: _Guide
    run: _OpenRun | None
    undo: _Undo | None
    rest: Omitted[_Remaining] = None
    disputes: Omitted[list[_ListedDispute]] = None
    done: int
    left: int


def screen(view: RaterView, current: Assignment | None, item_of: Callable[[Assignment], str]) -> Screen:
    """What this rater sees with `current` open. `item_of` gives a run's token."""
    job, places, run, undo, listed = view.job, view.state.places, None, None, None
    if current:
        run = _OpenRun(
            item=item_of(current),
            number=places[current.id] + 1,
            sections=sections(job.shown(current)),
            targets=_disputed(view, current) if view.adjudicating else _blind(view, current),
        )
    if last := view.last_action():
        assignment, step, entry = last
        said, number = _answer(entry, job.scale_of(step), assignment), places[assignment.id] + 1
        undo = _Undo(item=item_of(assignment), number=number, step=step, label=said.label, note=said.note)
    if view.adjudicating:
        items = {each.assignment.id: item_of(each.assignment) for each in view.disputes}
        listed = [
            _ListedDispute(
                item=items[each.assignment.id],
                number=places[each.assignment.id] + 1,
                step=each.step,
                settled=each.ruling is not None,
            )
            for each in view.disputes
        ]
        done = sum(each.settled for each in listed)
        left = len(listed) - done
    else:
        done = sum(view.rater in each.raters for each in view.state.assignments)
        left = len(view.to_label if current else view.free)
    # Not before the end: a count of disagreements that moved with each label would give the others' away.
    rest = None if current else _remaining(view)
    return Screen(
        rater=view.rater,
        guide=_guide(job),
        run=run,
        undo=undo,
        rest=rest,
        disputes=listed,
        done=done,
        left=left,
    )


def _blind(view: RaterView, assignment: Assignment) -> list[_Target]:
    return [
        _Target(step=step, answer=_answer(own, view.job.scale_of(step), assignment) if own else None)
        for step in view.job.targets(assignment.id)
        for own in [view.own(assignment, step)]
    ]


def _disputed(view: RaterView, assignment: Assignment) -> list[_Target]:
    def signed(entry: Entry, step: int | None) -> _Answer:
        return _answer(entry, view.job.scale_of(step), assignment, entry.label.rater)

    return [
        _Target(
            step=each.step,
            answer=signed(each.ruling, each.step) if each.ruling else None,
            said=[signed(entry, each.step) for entry in each.said],
        )
        for each in view.disputes
        if each.assignment.id == assignment.id
    ]


def _answer(entry: Entry, scale: Scale, assignment: Assignment, rater: str | None = None) -> _Answer:
    """A pair's label names the side that the rater saw."""
    value = scale.parse(entry.label.label)
    label = entry.label.label if value is None else str(value)
    if scale.kind == "pairwise":
        label = {stored: side for side, stored in pair_sides(assignment).items()}.get(label, label)
    return _Answer(label=label if entry.action == "label" else None, note=entry.note or "", rater=rater)


def _remaining(view: RaterView) -> _Remaining:
    work = view.state.assignments
    return _Remaining(
        drawn=len(work),
        yours=len(view.free),
        unlabelled=sum(not each.raters for each in work),
        second=sum(0 < len(each.raters) < each.raters_wanted for each in work),
        disputes=sum(each.ruling is None for each in view.disputes),
    )


def _guide(job: LabellingJob) -> _Guide:
    rubric, path = job.rubric, str(job.folder.path)
    # Bare, these would be read as a public data set or an option.
    folder = shlex.quote(f"./{path}" if datasets.is_named(path) or path.startswith("-") else path)
    of_steps = rubric.steps.descriptions if rubric and rubric.steps else {}
    return _Guide(
        name=job.name,
        measures=rubric.construct if rubric else None,
        instructions=_instructions(job),
        run=_choices(job.scale, rubric.descriptions if rubric else {}),
        step=_choices(job.steps.scale, of_steps) if job.steps else None,
        commands=_Commands(
            label=f"judge label {folder} --rubric {shlex.quote(job.name)}",
            calibrate=f"judge calibrate {folder}",
        ),
    )


def _instructions(job: LabellingJob) -> str:
    rubric = job.rubric
    if rubric is None:
        return "These results have a scale but no rubric. Use the definition that the judge was given."
    if rubric.unit == "run":
        return rubric.instructions
    whole = f"The levels describe one {rubric.unit}. Give the run that of its {rubric.combine} {rubric.unit}."
    return f"{whole}\n\n{rubric.instructions}"


def _choices(scale: Scale, descriptions: Mapping[Value, str]) -> _Choices:
    if scale.kind == "interval":
        marks = [_Mark(name=str(level), description=text) for level, text in descriptions.items()]
        return _Choices(levels=[], marks=marks, range=list(scale.levels), typed=True)
    names = [str(level) for level in scale.levels]
    if scale.kind == "pairwise":
        rows, descriptions = [_SIDES[name] for name in names], descriptions or _WHICH_IS_BETTER
    else:
        # A number is its own key: pressing 1 must never give a 0.
        numeric = all(as_number(name) is not None for name in names)
        rows = [(name, name, name if numeric else str(at)) for at, name in enumerate(names, start=1)]
    levels = [
        _Button(value=value, name=name, key=key, description=descriptions.get(level, ""))
        for level, (value, name, key) in zip(scale.levels, rows, strict=True)
    ]
    return _Choices(levels=levels, marks=[], range=None, typed=any(len(each.key) > 1 for each in levels))
