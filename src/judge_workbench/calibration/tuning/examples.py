"""Pick few-shot examples from the runs that a judge gets wrong."""

from collections.abc import Mapping
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from judge_workbench.calibration.tuning.sample import Sample
from judge_workbench.calibration.tuning.yardstick import classes, credit, disagreements
from judge_workbench.judging.material import sections
from judge_workbench.records import Run, Verdicts, digest
from judge_workbench.rubrics import Example, Rubric
from judge_workbench.stats.arrays import Flags

LONGEST_EXAMPLE = 3000


def pick_examples(
    sample: Sample, verdicts: Verdicts, rubric: Rubric, notes: Mapping[str, str], count: int
) -> dict[str, Example]:
    """At most `count`, by task, taking the classes in turn. A reason is a rater's note, or there is none."""
    wrong, tasks = disagreements(sample, verdicts), sample.keys
    # The examples' tasks can't show whether they help, so at least half of the mistakes are left to do so.
    room = min(count, len({tasks[at] for at in np.flatnonzero(wrong)}) // 2)
    right = (credit(sample, verdicts) == 1) & sample.undisputed
    group = sample.people if rubric.scale.kind == "pairwise" else classes(sample)

    def usable(flags: Flags) -> list[int]:
        places = [at for at in np.flatnonzero(flags).tolist() if _can_show(sample.runs[at], rubric)]
        return sorted(places, key=lambda at: (sample.runs[at].id not in notes, digest(sample.runs[at].id)))

    queues = {name: usable(wrong & (group == name)) for name in np.unique(group)}
    if not room or not any(queues.values()):
        return {}
    # Examples of one class alone would teach the judge only to say it more often.
    fillers = [usable(right & (group == name)) for name, queue in queues.items() if not queue]
    picked: dict[str, Example] = {}
    for at in chain.from_iterable(zip_longest(*filter(None, queues.values()), *fillers)):
        if at is not None and len(picked) < min(count, max(room, 2)) and tasks[at] not in picked:
            run = sample.runs[at]
            verdict = sample.scale.value_at(float(sample.people[at]))
            picked[tasks[at]] = Example(_without_nulls(rubric.material(run)), notes.get(run.id), verdict)
    return picked


def _can_show(run: Run, rubric: Rubric) -> bool:
    """A run's label doesn't say which of its claims, passages or steps earned it."""
    material = rubric.material(run)
    if (
        rubric.steps
        or rubric.unit == "claim"
        or (rubric.unit == "passage" and len(material["contexts"]) != 1)
    ):
        return False
    return sum(len(text) for _, text in sections(material)) <= LONGEST_EXAMPLE


def _without_nulls(value: Any) -> Any:
    """A rubric file reads every scalar as text, and `null` would become a word."""
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
