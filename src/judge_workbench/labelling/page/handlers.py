"""What each of the page's calls does. Any of them can be sent twice, as a reply may be lost."""

import hmac
import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from judge_workbench import datasets
from judge_workbench.labelling.job import Assignment, LabellingJob, pair_sides, rater_name
from judge_workbench.labelling.page.material import sections
from judge_workbench.labelling.page.state import LabelReader, LeaseFile, RaterView
from judge_workbench.records import Label, Scale, Value
from judge_workbench.records.label import Entry
from judge_workbench.records.scale import as_number

NOTE_LIMIT = 2_000
BODY_LIMIT = 32_768

ViewName = Literal["label", "adjudicate"]


class RequestRefused(Exception):
    """Its text is shown in the page, so it never names a run or quotes the folder."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class RaterRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    rater: Annotated[str, AfterValidator(rater_name)]
    view: ViewName = "label"
    item: str | None = Field(None, max_length=64)
    """What the page knows a run by, in place of its id."""


class ItemRequest(RaterRequest):
    item: str = Field(max_length=64)
    step: int | None = None


class SaveRequest(ItemRequest):
    label: str | None
    """`None` is "can't tell"."""
    note: str = Field("", max_length=NOTE_LIMIT)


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
        raise RequestRefused("That label is not on the scale.")
    return str(value)


def shown_entry(entry: Entry, scale: Scale, assignment: Assignment) -> dict[str, Any]:
    """The label is `None` for "can't tell"."""
    value = scale.parse(entry.label.label)
    label = entry.label.label if value is None else str(value)
    if scale.kind == "pairwise":
        label = {stored: side for side, stored in pair_sides(assignment).items()}.get(label, label)
    return {"label": label if entry.action == "label" else None, "note": entry.note or ""}


Namer = Callable[[Assignment], str]


def screen(view: RaterView, current: Assignment | None, item_of: Namer) -> dict[str, Any]:
    job, places = view.job, view.state.places

    def named(assignment: Assignment) -> dict[str, Any]:
        return {"item": item_of(assignment), "number": places[assignment.id] + 1}

    found: dict[str, Any] = {"rater": view.rater, "guide": guide(job), "run": None, "undo": None}
    if current:
        targets = _disputed(view, current) if view.adjudicating else _blind(view, current)
        found["run"] = named(current) | {"sections": sections(job.shown(current)), "targets": targets}
    else:
        # Not before the end: a count of disagreements that moved with each label would give the others' away.
        found["rest"] = _rest(view)
    if last := view.last_action():
        assignment, step, entry = last
        found["undo"] = (
            named(assignment) | {"step": step} | shown_entry(entry, job.scale_of(step), assignment)
        )
    if not view.adjudicating:
        done = sum(view.rater in each.raters for each in view.state.assignments)
        return found | {"done": done, "left": len(view.to_label if current else view.free)}
    runs = {each.assignment: named(each.assignment) for each in view.disputes}
    listed = [runs[x.assignment] | {"step": x.step, "settled": bool(x.ruling)} for x in view.disputes]
    done = sum(each.ruling is not None for each in view.disputes)
    return found | {"disputes": listed, "done": done, "left": len(listed) - done}


def _blind(view: RaterView, assignment: Assignment) -> list[dict[str, Any]]:
    job = view.job
    return [
        {"step": step, "answer": shown_entry(own, job.scale_of(step), assignment) if own else None}
        for step in job.targets(assignment.id)
        for own in [view.own(assignment, step)]
    ]


def _disputed(view: RaterView, assignment: Assignment) -> list[dict[str, Any]]:
    def signed(entry: Entry, step: int | None) -> dict[str, Any]:
        return shown_entry(entry, view.job.scale_of(step), assignment) | {"rater": entry.label.rater}

    return [
        {
            "step": each.step,
            "answer": signed(each.ruling, each.step) if each.ruling else None,
            "said": [signed(entry, each.step) for entry in each.said],
        }
        for each in view.disputes
        if each.assignment.id == assignment.id
    ]


def _rest(view: RaterView) -> dict[str, int]:
    work = view.state.assignments
    return {
        "drawn": len(work),
        "yours": len(view.free),
        "unlabelled": sum(not each.raters for each in work),
        "second": sum(0 < len(each.raters) < each.raters_wanted for each in work),
        "disputes": sum(each.ruling is None for each in view.disputes),
    }


class PageHandlers:
    def __init__(self, job: LabellingJob, secret: str) -> None:
        self._job, self._secret = job, secret.encode()
        self._reader, self._leases = LabelReader(job), LeaseFile(job.folder.path, job.name)
        # A damaged folder is refused at the start, in the terminal.
        self._reader.read()

    def show(self, visit: RaterRequest) -> dict[str, Any]:
        """The rater's next run; or, when adjudicating, the one that they pick from the list."""
        with self._view_of(visit) as view:
            if not view.adjudicating:
                return self._screen(view, view.next_to_label())
            picked = self._find(view, visit.item) if visit.item else None
            return self._screen(view, picked or view.next_to_settle(None))

    def hold(self, target: ItemRequest) -> dict[str, Any]:
        """Keep the run from other raters a little longer."""
        with self._view_of(target) as view:
            assignment = self._find(view, target.item)
            if assignment in view.free:
                view.leases.lease(view.rater, assignment.id)
        return {}

    def save(self, answer: SaveRequest) -> dict[str, Any]:
        with self._view_of(answer) as view:
            assignment, scale = self._target(view, answer), self._job.scale_of(answer.step)
            said = "" if answer.label is None else stored_label(answer.label, scale, assignment)
            label, note = _label(view, assignment, answer.step, said), answer.note.strip() or None
            own = view.own(assignment, answer.step)
            # A ruling that another has replaced since must be written again, to count.
            latest = view.state.on(label.id, label.unit, adjudicated=True)[-1:]
            stands = own is not None and (not view.adjudicating or latest == [own])
            if not (own and stands and (own.label.label, own.note) == (said, note)):
                self._record(view, Entry(label, "label" if said else "cant-tell", note), own)
        with self._view_of(answer) as view:
            if view.adjudicating:
                return self._screen(view, view.next_to_settle(assignment))
            return self._screen(view, view.next_to_label() if answer.step is None else assignment)

    def withdraw(self, target: ItemRequest) -> dict[str, Any]:
        with self._view_of(target) as view:
            assignment = self._target(view, target, disputed=False)
            if own := view.own(assignment, target.step):
                self._record(view, Entry(_label(view, assignment, target.step, ""), "withdraw"), own)
        with self._view_of(target) as view:
            return self._screen(view, assignment)

    @contextmanager
    def _view_of(self, visit: RaterRequest) -> Iterator[RaterView]:
        with self._leases.open() as leases:
            state = self._reader.read()
            yield RaterView(self._job, state, leases, state.spelling_of(visit.rater), visit.view != "label")

    def _screen(self, view: RaterView, current: Assignment | None) -> dict[str, Any]:
        if view.adjudicating:
            # With two levels, being in the list is enough to give the other rater's label away.
            listed = {each.assignment.id for each in view.disputes}
            view.leases.unblinded.setdefault(view.rater, set()).update(listed)
            if current and current.id not in listed:
                current = view.next_to_settle(current)
        view.leases.lease(view.rater, current.id if current and not view.adjudicating else None)
        return screen(view, current, lambda each: self._item(view.state.places[each.id], each))

    def _record(self, view: RaterView, entry: Entry, replaced: Entry | None) -> None:
        if replaced and not view.logged(replaced):
            raise RequestRefused("That label didn't come from this page, so it can't be changed here.", 409)
        if not view.adjudicating and entry.label.id in view.unblinded:
            raise RequestRefused("You have seen this run under Adjudicate, so its first labels stay.", 409)
        self._job.record([entry])

    def _item(self, place: int, assignment: Assignment) -> str:
        """An id can name the author. This names nothing, and fits no other text after a restart."""
        content = json.dumps([assignment.draw, assignment.id, self._job.shown(assignment)], default=str)
        return f"{place}-{hmac.digest(self._secret, content.encode(), 'sha256').hex()[:16]}"

    def _find(self, view: RaterView, item: str) -> Assignment:
        with suppress(ValueError, IndexError):
            place = int(item.partition("-")[0])
            if self._item(place, assignment := view.state.assignments[place]) == item:
                return assignment
        raise RequestRefused("That run is not in this folder's draws.", 409)

    def _target(self, view: RaterView, target: ItemRequest, *, disputed: bool = True) -> Assignment:
        assignment = self._find(view, target.item)
        if target.step not in self._job.targets(assignment.id):
            raise RequestRefused("That is not one of the agent's steps.")
        if view.adjudicating and disputed:
            open_to_them = {(each.assignment.id, each.step) for each in view.disputes}
            if (assignment.id, target.step) not in open_to_them:
                raise RequestRefused("There is no disagreement for you to settle there now.", 409)
        return assignment


def _label(view: RaterView, assignment: Assignment, step: int | None, said: str) -> Label:
    unit = None if step is None else str(step)
    return Label(
        assignment.id, view.rater, said, unit=unit, draw=assignment.draw, adjudicated=view.adjudicating
    )
