"""What the page's server knows: the labels so far, who has which run open, and each rater's view of that."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel

from judge_workbench.errors import InputError
from judge_workbench.files import write_whole
from judge_workbench.labelling.differences import disagree
from judge_workbench.labelling.job import Assignment, LabellingJob, assignments
from judge_workbench.records import Draw, Scale, digest
from judge_workbench.records.label import Entry
from judge_workbench.records.run import folded
from judge_workbench.store.folder import DRAWS

LEASE_SECONDS = 90


@dataclass(frozen=True)
class LabelState:
    """The drawn runs and their labels at one moment."""

    assignments: list[Assignment]
    places: dict[str, int]
    """Each drawn run's place in `assignments`."""
    entries: list[Entry]
    """People's last words on drawn runs, oldest first."""
    by_run: dict[str, list[Entry]]

    def on(self, run_id: str, unit: str | None, *, adjudicated: bool) -> list[Entry]:
        said = self.by_run.get(run_id, ())
        return [each for each in said if (each.label.unit, each.label.adjudicated) == (unit, adjudicated)]

    def spelling_of(self, rater: str) -> str:
        """Someone who comes back as `Rater-1` is `rater-1`, and not a second opinion."""
        known = dict.fromkeys(each.label.rater for each in self.entries)
        return rater if rater in known else next((x for x in known if folded(x) == folded(rater)), rater)


class LabelReader:
    """Reads the draws and the label log, and again only when a file has changed."""

    def __init__(self, job: LabellingJob) -> None:
        self._job = self._drawn_part = job
        self._draws: list[Draw] = []
        self._draws_stamp: object = None
        self._log_stamp: object = None
        self._state: LabelState | None = None

    def read(self) -> LabelState:
        # Stamps are taken before reading, so that a write in between is caught the next time.
        folder = self._job.folder
        draws = sorted((str(path), _stamp(path)) for path in (folder.path / DRAWS).glob("*.json"))
        log = _stamp(folder.label_log.path)
        if draws != self._draws_stamp:
            self._read_draws()
            self._draws_stamp, self._state = draws, None
        if self._state is None or log != self._log_stamp:
            self._state, self._log_stamp = self._read_log(), log
        return self._state

    def _read_draws(self) -> None:
        job, draws = self._job, self._job.draws()
        drawn = {each for draw in draws for each in draw.ids}
        if not drawn <= job.runs.keys():
            raise InputError(
                f"{job.folder.path / DRAWS}: a draw here was made from other runs than these. "
                "Put it back in its own results folder."
            )
        self._draws = draws
        self._drawn_part = replace(job, given=[each for each in job.given if each.id in drawn])

    def _read_log(self) -> LabelState:
        entries = [each for each in self._drawn_part.entries() if each.label.source == "human"]
        work = assignments(self._draws, [each.label for each in entries])
        places = {each.id: place for place, each in enumerate(work)}
        entries = [each for each in entries if each.label.id in places]
        by_run = defaultdict(list)
        for each in entries:
            by_run[each.label.id].append(each)
        return LabelState(work, places, entries, dict(by_run))


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class Leases(BaseModel):
    """Who is looking at which run, and who has seen other raters' labels of it."""

    format: Literal[1] = 1
    leases: dict[str, tuple[str, float]] = {}
    """For each rater, a run and when it was last in front of them."""
    unblinded: dict[str, set[str]] = {}
    """For each rater, the runs that they have seen under Adjudicate."""

    def held(self) -> dict[str, str]:
        # Both ways, so that a clock which ran ahead holds nothing for long.
        now = time.time()
        return {rater: run for rater, (run, at) in self.leases.items() if abs(now - at) < LEASE_SECONDS}

    def lease(self, rater: str, run_id: str | None) -> None:
        if run_id is None:
            self.leases.pop(rater, None)
        else:
            self.leases[rater] = run_id, time.time()


class LeaseFile:
    """Shares the leases between servers on one folder, which would otherwise hand out the same next run.

    The file holds no labels: where it can't be used, a server goes on with what it knows.
    """

    def __init__(self, folder: Path, rubric: str) -> None:
        self._path = folder / f".raters-{digest(rubric, 8)}.json"
        self._leases, self._unwritten = Leases(), False

    @contextmanager
    def open(self) -> Iterator[Leases]:
        """No other server reads or changes the leases meanwhile."""
        with ExitStack() as stack:
            # filelock would make a folder that has been moved away again.
            if is_there := self._path.parent.is_dir():
                with suppress(OSError):
                    stack.enter_context(FileLock(self._path.with_suffix(".lock"), timeout=2))
            stored = self._stored()
            self._take_in(stored)
            yield self._leases
            if is_there and self._leases != stored:
                self._unwritten = True
                with suppress(OSError):
                    write_whole(self._path, [self._leases.model_dump_json().encode()])
                    self._unwritten = False

    def _stored(self) -> Leases:
        try:
            return Leases.model_validate_json(self._path.read_bytes())
        except (OSError, ValueError):
            return Leases()

    def _take_in(self, stored: Leases) -> None:
        own = self._leases
        own.leases = stored.leases | (own.leases if self._unwritten else {})
        for rater, runs in stored.unblinded.items():
            own.unblinded.setdefault(rater, set()).update(runs)


@dataclass(frozen=True)
class Dispute:
    """A run or step on which raters disagree, or that one of them couldn't tell."""

    assignment: Assignment
    step: int | None
    said: list[Entry]
    ruling: Entry | None
    """The latest, which is the one that counts."""


def disputes(job: LabellingJob, state: LabelState) -> list[Dispute]:
    """In the drawn order, with a run's steps before the run."""
    found = []
    for assignment in state.assignments:
        if assignment.id not in state.by_run:
            continue
        for step in job.targets(assignment.id):
            unit = None if step is None else str(step)
            said = state.on(assignment.id, unit, adjudicated=False)
            rulings = state.on(assignment.id, unit, adjudicated=True)
            if rulings or _differ(said, job.scale_of(step)):
                found.append(Dispute(assignment, step, said, rulings[-1] if rulings else None))
    return found


def _differ(said: Sequence[Entry], scale: Scale) -> bool:
    labels = (each.label.label for each in said)
    return any(each.action == "cant-tell" for each in said) or disagree(labels, scale)


@dataclass
class RaterView:
    """What one rater may be shown at one moment, and what they have left."""

    job: LabellingJob
    state: LabelState
    leases: Leases
    rater: str
    adjudicating: bool

    @cached_property
    def unblinded(self) -> set[str]:
        """The runs that this person has seen under Adjudicate, and so can no longer label."""
        labels = (each.label for each in self.state.entries)
        ruled = {each.id for each in labels if each.adjudicated and each.rater == self.rater}
        return ruled | self.leases.unblinded.get(self.rater, set())

    @cached_property
    def to_label(self) -> list[Assignment]:
        return [each for each in self.state.assignments if self._must_label(each)]

    @cached_property
    def free(self) -> list[Assignment]:
        """Those of `to_label` that the others aren't looking at, or that need this person as well."""
        places, held = self.state.places, self.leases.held()
        others = Counter(
            run
            for rater, run in held.items()
            if run in places and rater not in {self.rater, *self.state.assignments[places[run]].raters}
        )
        return [each for each in self.to_label if len(each.raters) + others[each.id] < each.raters_wanted]

    @cached_property
    def disputes(self) -> list[Dispute]:
        """Those that this person may see."""
        return [each for each in disputes(self.job, self.state) if not self._must_label(each.assignment)]

    def next_to_label(self) -> Assignment | None:
        """The run that they have open, or else the first that is free, which closes any gap."""
        held = self.leases.held().get(self.rater)
        return next((each for each in self.free if each.id == held), self.free[0] if self.free else None)

    def next_to_settle(self, start: Assignment | None) -> Assignment | None:
        places, unsettled = self.state.places, [x.assignment for x in self.disputes if x.ruling is None]
        later = [each for each in unsettled if start and places[each.id] >= places[start.id]]
        return next(iter(later or unsettled), None)

    def own(self, assignment: Assignment, step: int | None) -> Entry | None:
        unit = None if step is None else str(step)
        said = self.state.on(assignment.id, unit, adjudicated=self.adjudicating)
        return next((each for each in reversed(said) if each.label.rater == self.rater), None)

    def last_action(self) -> tuple[Assignment, int | None, Entry] | None:
        """What undo would withdraw. It comes from the log, so it outlasts the tab and the server."""
        for entry in reversed(self.state.entries):
            label = entry.label
            if (label.rater, label.adjudicated) == (self.rater, self.adjudicating) and self.logged(entry):
                steps = {None if x is None else str(x): x for x in self.job.targets(label.id)}
                if label.unit in steps:
                    return self.state.assignments[self.state.places[label.id]], steps[label.unit], entry
        return None

    def logged(self, entry: Entry) -> bool:
        """Labels that came with the runs, or were added to the log by hand, aren't the page's to change."""
        return entry.time is not None and entry.label.rubric is not None

    def _must_label(self, assignment: Assignment) -> bool:
        return assignment.is_open_to(self.rater) and assignment.id not in self.unblinded
