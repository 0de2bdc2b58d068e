"""The draws and what has been said of their runs, read again only when a file has changed."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from judge_workbench.errors import InputError
from judge_workbench.labelling.job import LabellingJob
from judge_workbench.labelling.worklist import Assignment, assignments
from judge_workbench.records import Draw
from judge_workbench.records.label import Entry
from judge_workbench.records.run import folded
from judge_workbench.store.folder import DRAWS


@dataclass(frozen=True)
class Snapshot:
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


class Ledger:
    def __init__(self, job: LabellingJob) -> None:
        self._job = self._drawn_part = job
        self._draws: list[Draw] = []
        self._draws_stamp: object = None
        self._log_stamp: object = None
        self._snapshot: Snapshot | None = None

    def read(self) -> Snapshot:
        # Stamps are taken before reading, so that a write in between is caught the next time.
        folder = self._job.folder
        draws = sorted((str(path), _stamp(path)) for path in (folder.path / DRAWS).glob("*.json"))
        log = _stamp(folder.label_log.path)
        if draws != self._draws_stamp:
            self._read_draws()
            self._draws_stamp, self._snapshot = draws, None
        if self._snapshot is None or log != self._log_stamp:
            self._snapshot, self._log_stamp = self._read_log(), log
        return self._snapshot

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

    def _read_log(self) -> Snapshot:
        entries = [each for each in self._drawn_part.entries() if each.label.source == "human"]
        work = assignments(self._draws, [each.label for each in entries])
        places = {each.id: place for place, each in enumerate(work)}
        entries = [each for each in entries if each.label.id in places]
        by_run = defaultdict(list)
        for each in entries:
            by_run[each.label.id].append(each)
        return Snapshot(work, places, entries, dict(by_run))


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
