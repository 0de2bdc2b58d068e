"""Several judges as one, by vote."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from judge_workbench.calls.request import Job
from judge_workbench.judging.combine import seats_by_unit, total_cost, vote
from judge_workbench.judging.judge import NO_CONTEXT, JudgingContext, Outcomes
from judge_workbench.judging.steps import Steps, judges_steps
from judge_workbench.records import BINARY, JudgeInfo, Judgement, Scale, Verdicts
from judge_workbench.records.judge import JudgeSetup

PANEL = "panel"


@dataclass(frozen=True, slots=True, kw_only=True)
class PanelJudge:
    """Its members' vote on each run. If one of them gives no grades, all vote on pass or fail."""

    members: Collection[str]
    """By name. They conclude before it does."""
    scale: Scale
    shared_units: bool
    """Passages are the same for every member, so each gets a vote too. Claims are not."""
    steps: Steps | None = None
    """Voted on by the members that judge steps."""
    name: str = PANEL
    jobs: Sequence[Job[Judgement]] = ()

    def conclude(self, outcomes: Outcomes, context: JudgingContext = NO_CONTEXT) -> Verdicts:
        return self.vote([each for each in context.concluded if each.judge.name in self.members])

    def vote(self, members: Sequence[Verdicts]) -> Verdicts:
        scale, steps = self.scale, self.steps
        setup = JudgeSetup(members={member.judge.name: member.judge.fingerprint for member in members})
        judge = JudgeInfo(
            name=self.name,
            kind="panel",
            fingerprint=setup.fingerprint,
            setup=setup,
            pass_fail_only=any(member.judge.pass_fail_only for member in members),
        )
        unit_voters = list(filter(judges_steps, members)) if steps else members

        def decide(seats: list[Judgement]) -> Judgement:
            if judge.pass_fail_only:
                scales = (member.judge.answers_on(scale) for member in members)
                seats = list(map(_pass_or_fail, seats, scales))
            return vote(seats, judge.answers_on(scale))

        def units_of(run_id: str) -> Iterator[Judgement]:
            for unit, own in seats_by_unit([member.judgements[run_id] for member in unit_voters]).items():
                yield replace(vote(own, steps.scale) if steps else decide(own), unit=unit)

        judgements = {}
        for run_id in members[0].judgements:
            seats = [member.judgements[run_id] for member in members]
            judgements[run_id] = replace(
                decide(seats),
                units=tuple(units_of(run_id)) if self.shared_units else (),
                cost_usd=total_cost(seats),
                shortened=next((seat.shortened for seat in seats if seat.shortened), None),
            )
        verdicts = Verdicts(judge, judgements)
        return steps.locate(verdicts) if steps else verdicts


def _pass_or_fail(seat: Judgement, scale: Scale) -> Judgement:
    if seat.verdict is None:
        return seat
    return replace(seat, verdict=BINARY.levels[scale.passes(seat.verdict)], probabilities=None)
