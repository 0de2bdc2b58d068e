"""What each of the page's calls does. Any of them can be sent twice, as a reply may be lost."""

import hmac
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from judge_workbench.labelling.job import Assignment, LabellingJob, pair_sides, rater_name
from judge_workbench.labelling.page.screen import NOTE_LIMIT, Screen, screen
from judge_workbench.labelling.page.state import LabelReader, LeaseFile, RaterView
from judge_workbench.records import Label, Scale
from judge_workbench.records.label import Entry
from judge_workbench.records.record import Record

BODY_LIMIT = 32_768

ViewName = Literal["label", "adjudicate"]


class RequestRefused(Exception):
    """Its text is shown in the page, so it never names a run or quotes the folder."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class RaterRequest(BaseModel):
    """Who is asking, and in which view."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    rater: Annotated[str, AfterValidator(rater_name)]
    view: ViewName = "label"
    item: str | None = Field(None, max_length=64)
    """What the page knows a run by, in place of its id."""


class ItemRequest(RaterRequest):
    """A request about one run, or one of its steps."""

    item: str = Field(max_length=64)
    step: int | None = None


class SaveRequest(ItemRequest):
    """A label to store."""

    label: str | None
    """`None` is "can't tell"."""
    note: str = Field("", max_length=NOTE_LIMIT)


class PageHandlers:
    """One method for each of the page's calls."""

    def __init__(self, job: LabellingJob, secret: str) -> None:
        self._job, self._secret = job, secret.encode()
        self._reader, self._leases = LabelReader(job), LeaseFile(job.folder.path, job.name)
        # A damaged folder is refused at the start, in the terminal.
        self._reader.read()

    def show(self, visit: RaterRequest) -> Screen:
        """The rater's next run; or, when adjudicating, the one that they pick from the list."""
        with self._view_of(visit) as view:
            if not view.adjudicating:
                return self._screen(view, view.next_to_label())
            picked = self._find(view, visit.item) if visit.item else None
            return self._screen(view, picked or view.next_to_settle(None))

    def hold(self, target: ItemRequest) -> Record:
        """Keep the run from other raters a little longer."""
        with self._view_of(target) as view:
            assignment = self._find(view, target.item)
            if assignment in view.free:
                view.leases.lease(view.rater, assignment.id)
        return Record()

    def save(self, answer: SaveRequest) -> Screen:
        with self._view_of(answer) as view:
            assignment, scale = self._target(view, answer), self._job.scale_of(answer.step)
            said = "" if answer.label is None else _stored_label(answer.label, scale, assignment)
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

    def withdraw(self, target: ItemRequest) -> Screen:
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

    def _screen(self, view: RaterView, current: Assignment | None) -> Screen:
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
        """An opaque token for a run, as its id can name the author. It changes with the run's text."""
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


def _stored_label(said: str, scale: Scale, assignment: Assignment) -> str:
    value = pair_sides(assignment).get(said) if scale.kind == "pairwise" else scale.parse(said)
    if value is None:
        raise RequestRefused("That label is not on the scale.")
    return str(value)
