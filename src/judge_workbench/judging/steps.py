"""From the verdicts on an agent's steps to the first wrong one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from judge_workbench.calls.local.catalog import is_local
from judge_workbench.records import Judgement, Run, Scale, Status, Verdicts
from judge_workbench.records.transcript import agent_steps
from judge_workbench.records.verdict import FirstWrongStep

_NO_VERDICT = Judgement(Status.MISSING, problem="This step has no verdict.")
_OMITTED = Judgement(Status.TOO_LONG, problem="This step was left out to shorten the run.")


@dataclass(frozen=True, slots=True)
class Steps:
    """The steps that there are to judge, and their scale."""

    scale: Scale
    taken: dict[str, list[int] | None]
    """By run id. `None` where a run comes without its messages."""

    @classmethod
    def of(cls, runs: Sequence[Run], scale: Scale) -> "Steps":
        return cls(
            scale, {run.id: None if run.messages is None else agent_steps(run.messages) for run in runs}
        )

    def locate(self, verdicts: Verdicts) -> Verdicts:
        located = {key: self.locate_in(key, each) for key, each in verdicts.judgements.items()}
        return Verdicts(verdicts.judge, located)

    def locate_in(self, run_id: str, judgement: Judgement) -> Judgement:
        """The judgement with a unit for every step, in order, and with the wrong ones named."""
        if not judgement.units:
            return judgement
        taken, given = self.taken[run_id], {int(unit.unit or 0): unit for unit in judgement.units}
        omitted = set(judgement.shortened.omitted_steps if judgement.shortened else ())
        units = {
            step: given.get(step) or replace(_OMITTED if step in omitted else _NO_VERDICT, unit=str(step))
            for step in taken or sorted(given)
        }
        is_wrong = {
            step: not self.scale.passes(unit.verdict)
            for step, unit in units.items()
            if unit.verdict is not None
        }
        return replace(
            judgement,
            units=tuple(units.values()),
            wrong_steps=[step for step, wrong in is_wrong.items() if wrong],
            first_wrong_step=first_wrong_step(taken, is_wrong),
        )


def first_wrong_step(taken: Sequence[int] | None, is_wrong: Mapping[int, bool]) -> FirstWrongStep:
    """A step that is missing from `is_wrong` is never assumed to be right.

    >>> [first_wrong_step([3, 5], said) for said in ({3: True}, {5: True}, {3: False, 5: False})]
    [3, 'uncertain', 'none']
    """
    for step in taken or ():
        if step not in is_wrong:
            return "uncertain"
        if is_wrong[step]:
            return step
    return "none" if taken else "uncertain"


def fits_steps(verdicts: Verdicts, steps: Steps | None) -> bool:
    """Whether stored verdicts on units still mean what they did, now that the question has these steps."""
    if steps is None:
        return all(each.wrong_steps is None for each in verdicts.judgements.values())
    return all(
        str(unit.unit).isdecimal()
        and (unit.verdict is None or steps.scale.parse(unit.verdict) == unit.verdict)
        for each in verdicts.judgements.values()
        for unit in each.units
    )


def judges_steps(verdicts: Verdicts) -> bool:
    """Tells a judge whose calls failed from one that only ever judges whole runs."""
    judge = verdicts.judge
    if judge.follows_rubric:
        return not is_local(judge.name)
    return any(each.units for each in verdicts.judgements.values())
