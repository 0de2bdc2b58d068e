"""Who is looking at which run, and who has seen other raters' labels of it.

Servers on one folder share this through a hidden file, or each would hand out the same next run. It holds no
labels: where it can't be used, a server goes on with what it knows.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel

from judge_workbench.files import write_whole
from judge_workbench.records import digest

LEASE_SECONDS = 90


class Notices(BaseModel):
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


class Board:
    def __init__(self, folder: Path, rubric: str) -> None:
        self._path = folder / f".raters-{digest(rubric, 8)}.json"
        self._notices, self._unwritten = Notices(), False

    @contextmanager
    def open(self) -> Iterator[Notices]:
        """No other server reads or changes the notices meanwhile."""
        with ExitStack() as stack:
            # filelock would make a folder that has been moved away again.
            if is_there := self._path.parent.is_dir():
                with suppress(OSError):
                    stack.enter_context(FileLock(self._path.with_suffix(".lock"), timeout=2))
            stored = self._stored()
            self._take_in(stored)
            yield self._notices
            if is_there and self._notices != stored:
                self._unwritten = True
                with suppress(OSError):
                    write_whole(self._path, [self._notices.model_dump_json().encode()])
                    self._unwritten = False

    def _stored(self) -> Notices:
        try:
            return Notices.model_validate_json(self._path.read_bytes())
        except (OSError, ValueError):
            return Notices()

    def _take_in(self, stored: Notices) -> None:
        own = self._notices
        own.leases = stored.leases | (own.leases if self._unwritten else {})
        for rater, runs in stored.unblinded.items():
            own.unblinded.setdefault(rater, set()).update(runs)
