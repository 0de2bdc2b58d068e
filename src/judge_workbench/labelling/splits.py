"""Split tasks into dev and a sealed test, and keep the tasks that shaped a rubric out of its evaluation.

The split is a fixed hash of each run's task. There is no seed to choose, and a task's side depends on nothing
else, so it stays put as labels are added. Rubric files hold these hashes: never change how they are made.
"""

from collections.abc import Sequence

import numpy as np

from judge_workbench.errors import InputError
from judge_workbench.records import Label, Run, digest
from judge_workbench.records.transcript import as_text
from judge_workbench.rubrics import Rubric
from judge_workbench.rubrics.rubric import EVERY_DEV_TASK, Tuning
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


def tuned_on(runs: Sequence[Run], tunings: Sequence[Tuning]) -> Flags:
    """The runs of the tasks whose labels shaped a rubric."""
    seen = frozenset().union(*(each.dev_tasks for each in tunings))
    if not seen:
        return np.zeros(len(runs), dtype=bool)
    every = EVERY_DEV_TASK in seen
    return np.array([key in seen or (every and is_dev(key)) for key in map(task_key, runs)], dtype=bool)


def spent_runs(labels: Sequence[Label], runs: Sequence[Run], rubric: Rubric | None) -> frozenset[str]:
    """The ids of the labelled runs that a calibration of this rubric must leave out."""
    if rubric is None or not rubric.tuned:
        return frozenset()
    labelled = frozenset(each.id for each in labels)
    spent = labelled & {runs[at].id for at in np.flatnonzero(tuned_on(runs, rubric.tuned)).tolist()}
    if spent == labelled:
        raise InputError(
            f"{rubric.name} was tuned on every one of these tasks, so their labels would flatter it. "
            "Label runs of other tasks."
        )
    return spent
