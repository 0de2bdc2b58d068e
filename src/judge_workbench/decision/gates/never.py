"""A never-event: one occurrence fails, and "none failed" comes with what it leaves open."""

from collections.abc import Sequence

import numpy as np

from judge_workbench.decision.gates import wording
from judge_workbench.decision.gates.findings import Check, Counts
from judge_workbench.decision.gates.subject import Subject
from judge_workbench.decision.gates.tally import Tally
from judge_workbench.decision.policy import Gate
from judge_workbench.errors import InputError, counted, quoted, some
from judge_workbench.records import Estimate
from judge_workbench.stats.arrays import Flags
from judge_workbench.stats.clusters import ONE_CLUSTER, TAIL


def occurrences(gate: Gate, subject: Subject, tally: Tally) -> Flags | None:
    """The runs in which the event happened, if the gate is a never-event."""
    values = None if subject.is_corrected or subject.unit == "grade" else tally.values
    if values is not None and _is_failure(gate, subject):
        if subject.ends:
            return np.asarray(values < 1)
    elif values is not None and (gate.never or gate.max == 0) and not (values < 0).any():
        return np.asarray(values > 0)
    if gate.never:
        raise InputError(
            f"{gate.place}: `never` needs a metric that each run passes or fails, such as forbidden_calls "
            f"or success, and {gate.metric} is not one. Name one that is, or use `min` or `max`."
        )
    return None


def rule(gate: Gate, subject: Subject | None) -> str:
    return "never fails" if subject and _is_failure(gate, subject) else "never happens"


def _is_failure(gate: Gate, subject: Subject) -> bool:
    """Where more is better, the event is a run that falls short. `max: 0` is always taken at its word."""
    return gate.never and subject.better == "higher"


def check(gate: Gate, subject: Subject, happened: Flags, places: Sequence[int], counts: Counts) -> Check:
    runs, estimate = subject.scored.runs, subject.estimate(places)
    is_failure = _is_failure(gate, subject)
    ids, verb = [quoted(runs[at].id) for at in places if happened[at]], "failed" if is_failure else "happened"
    chances = max(counts.scored, len(ids))
    details = {"occurrences": len(ids), "chances": chances, "tasks": counts.tasks}
    if ids:
        reason = f"It {verb} in {len(ids):,} of {counted(chances, 'run')}: {some(sorted(ids), 3)}."
        if is_failure and subject.is_own:
            reason += " If your metric is true when something bad happens, write `max: 0`."
        return Check("never", "fail", estimate, reason, details=details)
    if not chances:
        return Check("never", "inconclusive", estimate, "No run gave it a chance.", details=details)
    seen = f"It {verb} in none of {counted(chances, 'run')}"
    if counts.tasks == 1:
        return Check("never", "inconclusive", estimate, f"{seen}, but {ONE_CLUSTER}.", details=details)
    # By task, since the runs of one are not separate chances.
    bound = 1 - TAIL ** (1 / counts.tasks)
    low, high = (1 - bound, 1.0) if is_failure else (0.0, bound)
    if subject.ends:
        estimate = Estimate(float(is_failure), low, high, counts.tasks, "Clopper-Pearson, by task")
    if counts.unscored:
        reason = f"{seen}, but {counted(counts.unscored, 'unscored run')} could hide one. Score every run."
        return Check("never", "inconclusive", estimate, reason, details=details)
    unseen = ", or that the judge misses" * bool(subject.rubrics)
    reason = (
        f"{seen}, over {counts.tasks:,} tasks. That leaves open a rate of up to "
        f"{wording.figure(bound, 'share')} of tasks like these, and anything that they don't try{unseen}."
    )
    return Check("never", "pass", estimate, reason, details=details | {"upper_bound": bound})
