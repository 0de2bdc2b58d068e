"""Keep the labels that shaped a rubric out of whatever measures it later."""

from collections.abc import Sequence

import numpy as np

from judge_workbench.errors import InputError
from judge_workbench.labelling.splits import is_dev, task_key
from judge_workbench.records import Label, Run
from judge_workbench.rubrics import Rubric
from judge_workbench.rubrics.rubric import EVERY_DEV_TASK, Tuning
from judge_workbench.stats.arrays import Flags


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
