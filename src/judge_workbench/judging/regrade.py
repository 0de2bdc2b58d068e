"""Stored judgements under a new pass mark or direction. Probabilities are redone or dropped."""

from dataclasses import replace

from judge_workbench.errors import InputError
from judge_workbench.judging.combine import over_repeats
from judge_workbench.judging.recorded import YES_OR_NO
from judge_workbench.judging.reply import target_probability
from judge_workbench.records import Judgement, Scale, Verdicts


def regrade(verdicts: Verdicts, scale: Scale, step_scale: Scale | None = None) -> Verdicts:
    refuse_pass_fail_only(verdicts.judge.name, verdicts.judge.pass_fail_only)
    return Verdicts(
        verdicts.judge, {key: _regraded(each, scale, step_scale) for key, each in verdicts.judgements.items()}
    )


def reread(verdicts: Verdicts, before: Scale, now: Scale) -> Verdicts:
    """Verdicts that were 1 or 0, on a scale that says otherwise which of them passes."""
    judge = verdicts.judge
    meant = {before.parse(digit): now.parse(digit) for digit in "01"}

    def turned(each: Judgement) -> Judgement:
        units, repeats = tuple(map(turned, each.units)), tuple(map(turned, each.repeats))
        return replace(each, verdict=meant.get(each.verdict), units=units, repeats=repeats)

    judge = replace(judge, setup=judge.setup | {YES_OR_NO: True})
    return Verdicts(judge, {key: turned(each) for key, each in verdicts.judgements.items()})


def refuse_pass_fail_only(name: str, pass_fail_only: bool) -> None:
    if pass_fail_only:
        raise InputError(
            f"--pass-at can't apply to {name}, which answers the rubric's yes/no question and gives no "
            "grade; nor can another direction. Change `pass_at` and `question` together in a copy of "
            "the rubric, or use another --model."
        )


def _regraded(judgement: Judgement, scale: Scale, step_scale: Scale | None) -> Judgement:
    if judgement.repeats:
        # Whether the repeats agree depends on where the pass mark is.
        repeats = [_regraded(repeat, scale, step_scale) for repeat in judgement.repeats]
        return replace(
            over_repeats(repeats, scale, step_scale),
            model=judgement.model,
            cost_usd=judgement.cost_usd,
            shortened=judgement.shortened,
        )
    table = judgement.probabilities
    return replace(
        judgement,
        probability=target_probability(table, scale) if table else None,
        units=tuple(_regraded(unit, step_scale or scale, None) for unit in judgement.units),
    )
