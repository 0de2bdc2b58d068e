"""What each of the page's calls does. Any of them can be sent twice, as a reply may be lost."""

import hmac
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from judge_workbench.labelling.job import LabellingJob
from judge_workbench.labelling.page.board import Board
from judge_workbench.labelling.page.choices import stored_label
from judge_workbench.labelling.page.ledger import Ledger
from judge_workbench.labelling.page.requests import Answer, Refused, Target, Visit
from judge_workbench.labelling.page.screen import screen
from judge_workbench.labelling.page.sitting import Sitting
from judge_workbench.labelling.worklist import Assignment
from judge_workbench.records import Label
from judge_workbench.records.label import Entry


class Desk:
    def __init__(self, job: LabellingJob, secret: str) -> None:
        self._job, self._secret = job, secret.encode()
        self._ledger, self._board = Ledger(job), Board(job.folder.path, job.name)
        # A damaged folder is refused at the start, in the terminal.
        self._ledger.read()

    def show(self, visit: Visit) -> dict[str, Any]:
        """The rater's next run; or, when adjudicating, the one that they pick from the list."""
        with self._sitting(visit) as sitting:
            if not sitting.adjudicating:
                return self._screen(sitting, sitting.next_to_label())
            picked = self._find(sitting, visit.item) if visit.item else None
            return self._screen(sitting, picked or sitting.next_to_settle(None))

    def hold(self, target: Target) -> dict[str, Any]:
        """Keep the run from other raters a little longer."""
        with self._sitting(target) as sitting:
            assignment = self._find(sitting, target.item)
            if assignment in sitting.free:
                sitting.notices.lease(sitting.rater, assignment.id)
        return {}

    def save(self, answer: Answer) -> dict[str, Any]:
        with self._sitting(answer) as sitting:
            assignment, scale = self._target(sitting, answer), self._job.scale_of(answer.step)
            said = "" if answer.label is None else stored_label(answer.label, scale, assignment)
            label, note = _label(sitting, assignment, answer.step, said), answer.note.strip() or None
            own = sitting.own(assignment, answer.step)
            # A ruling that another has replaced since must be written again, to count.
            latest = sitting.snapshot.on(label.id, label.unit, adjudicated=True)[-1:]
            stands = own is not None and (not sitting.adjudicating or latest == [own])
            if not (own and stands and (own.label.label, own.note) == (said, note)):
                self._record(sitting, Entry(label, "label" if said else "cant-tell", note), own)
        with self._sitting(answer) as sitting:
            if sitting.adjudicating:
                return self._screen(sitting, sitting.next_to_settle(assignment))
            return self._screen(sitting, sitting.next_to_label() if answer.step is None else assignment)

    def withdraw(self, target: Target) -> dict[str, Any]:
        with self._sitting(target) as sitting:
            assignment = self._target(sitting, target, disputed=False)
            if own := sitting.own(assignment, target.step):
                self._record(sitting, Entry(_label(sitting, assignment, target.step, ""), "withdraw"), own)
        with self._sitting(target) as sitting:
            return self._screen(sitting, assignment)

    @contextmanager
    def _sitting(self, visit: Visit) -> Iterator[Sitting]:
        with self._board.open() as notices:
            snapshot = self._ledger.read()
            yield Sitting(
                self._job, snapshot, notices, snapshot.spelling_of(visit.rater), visit.view != "label"
            )

    def _screen(self, sitting: Sitting, current: Assignment | None) -> dict[str, Any]:
        if sitting.adjudicating:
            # With two levels, being in the list is enough to give the other rater's label away.
            listed = {each.assignment.id for each in sitting.disputes}
            sitting.notices.unblinded.setdefault(sitting.rater, set()).update(listed)
            if current and current.id not in listed:
                current = sitting.next_to_settle(current)
        sitting.notices.lease(sitting.rater, current.id if current and not sitting.adjudicating else None)
        return screen(sitting, current, lambda each: self._item(sitting.snapshot.places[each.id], each))

    def _record(self, sitting: Sitting, entry: Entry, replaced: Entry | None) -> None:
        if replaced and not sitting.logged(replaced):
            raise Refused("That label didn't come from this page, so it can't be changed here.", 409)
        if not sitting.adjudicating and entry.label.id in sitting.unblinded:
            raise Refused("You have seen this run under Adjudicate, so its first labels stay.", 409)
        self._job.record([entry])

    def _item(self, place: int, assignment: Assignment) -> str:
        """An id can name the author. This names nothing, and fits no other text after a restart."""
        content = json.dumps([assignment.draw, assignment.id, self._job.shown(assignment)], default=str)
        return f"{place}-{hmac.digest(self._secret, content.encode(), 'sha256').hex()[:16]}"

    def _find(self, sitting: Sitting, item: str) -> Assignment:
        with suppress(ValueError, IndexError):
            place = int(item.partition("-")[0])
            if self._item(place, assignment := sitting.snapshot.assignments[place]) == item:
                return assignment
        raise Refused("That run is not in this folder's draws.", 409)

    def _target(self, sitting: Sitting, target: Target, *, disputed: bool = True) -> Assignment:
        assignment = self._find(sitting, target.item)
        if target.step not in self._job.targets(assignment.id):
            raise Refused("That is not one of the agent's steps.")
        if sitting.adjudicating and disputed:
            open_to_them = {(each.assignment.id, each.step) for each in sitting.disputes}
            if (assignment.id, target.step) not in open_to_them:
                raise Refused("There is no disagreement for you to settle there now.", 409)
        return assignment


def _label(sitting: Sitting, assignment: Assignment, step: int | None, said: str) -> Label:
    unit = None if step is None else str(step)
    return Label(
        assignment.id, sitting.rater, said, unit=unit, draw=assignment.draw, adjudicated=sitting.adjudicating
    )
