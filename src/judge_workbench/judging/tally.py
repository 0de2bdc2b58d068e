"""Account for every judgement, scored or not."""

from collections import Counter
from collections.abc import Sequence

from judge_workbench.calls.request import Outcome
from judge_workbench.records import JudgeInfo, Judgement
from judge_workbench.records.judge import JudgementCounts, JudgementTally, ShortenedRuns, StepCounts


def account(judge: JudgeInfo, every: Sequence[Judgement]) -> JudgementTally:
    """The counts, why the unscored are unscored, and how the scored were read."""
    judgements = list(filter(judge.covers, every))
    scored = [each for each in judgements if each.scored]
    statuses = Counter(each.status.value for each in judgements if not each.scored)
    return JudgementTally(
        counts=JudgementCounts(
            items=len(judgements),
            scored=len(scored),
            unscored=len(judgements) - len(scored),
            not_applicable=len(every) - len(judgements) or None,
        ),
        unscored_by_status=dict(sorted(statuses.items())),
        modes=dict(sorted(Counter(each.mode for each in scored if each.mode).items())),
        shortened=count_shortened(judgements),
        steps=_count_steps(judgements),
    )


def count_shortened(judgements: Sequence[Judgement]) -> ShortenedRuns | None:
    cuts = [each.shortened for each in judgements if each.shortened]
    if not cuts:
        return None
    omitting = sum(bool(cut.omitted_steps) for cut in cuts)
    return ShortenedRuns(runs=len(cuts), with_steps_omitted=omitting, limit=cuts[0].limit)


def total_cost(judgements: Sequence[Judgement | Outcome[Judgement]]) -> float | None:
    """What the judgements cost when they were made, or `None` if any cost is unknown."""
    costs = [each.cost_usd for each in judgements if each.cost_usd is not None]
    return round(sum(costs), 10) if len(costs) == len(judgements) else None


def _count_steps(judgements: Sequence[Judgement]) -> StepCounts | None:
    stepwise = [each for each in judgements if each.wrong_steps is not None]
    if not stepwise:
        return None
    scored = [unit.scored for each in stepwise for unit in each.units]
    return StepCounts(
        scored=sum(scored),
        unscored=len(scored) - sum(scored),
        runs_without=len(judgements) - len(stepwise),
        runs_uncertain=sum(each.first_wrong_step == "uncertain" for each in stepwise),
    )
