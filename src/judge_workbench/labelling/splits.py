"""Dev and a sealed test, by a fixed hash of each run's task.

There is no seed to choose, and a task's side depends on nothing else, so it stays put as labels are added.
Rubric files hold these hashes: never change how they are made.
"""

from collections.abc import Sequence

import numpy as np

from judge_workbench.records import Run, digest
from judge_workbench.records.transcript import as_text
from judge_workbench.stats.arrays import Flags, Ints


def task_key(run: Run) -> str:
    """A short hash of the task. Runs that name none share a key where they were asked the same."""
    if run.task is not None:
        return digest(["task", run.task], 8)
    opening = next((each.get("content") for each in run.messages or () if each.get("role") == "user"), None)
    asked = run.input or opening or run.contexts or run.output
    return digest(["asked", " ".join(as_text(asked).casefold().split())] if asked else ["run", run.id], 8)


def is_dev(key: str) -> bool:
    return key[0] in "01234567"


def in_dev(runs: Sequence[Run]) -> Flags:
    return np.array([is_dev(task_key(run)) for run in runs], dtype=bool)


def task_numbers(runs: Sequence[Run]) -> Ints:
    """The keys as numbers, to cluster by. Their low bits are independent of the side."""
    return np.array([int(task_key(run), 16) for run in runs], dtype=np.int64)
