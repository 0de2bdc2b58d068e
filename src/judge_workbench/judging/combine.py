"""Combine judgements: into one, over units, orders, repeats or a panel's votes; or into counts and a cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median
from typing import Literal

from judge_workbench.calls.request import Outcome
from judge_workbench.records import JudgeInfo, Judgement, Scale, Status, Value
from judge_workbench.records.judge import JudgementCounts, JudgementTally, ShortenedRuns, StepCounts


def consensus(values: Sequence[Value], scale: Scale) -> Value | None:
    """The strict majority; or, on a graded scale, the median, or the worse grade if it falls between two.

    An even split across the pass mark has none.
    """
    if scale.graded:
        if scale.pass_at is not None and 2 * sum(map(scale.passes, values)) == len(values):
            return None
        return scale.value_at(median(map(scale.position, values)))
    value, count = Counter(values).most_common(1)[0]
    return value if 2 * count > len(values) else None


def vote(seats: Sequence[Judgement], scale: Scale) -> Judgement:
    """The consensus, if more than half of all the seats back it. A failed seat counts against every side."""
    scored = [seat for seat in seats if seat.verdict is not None]
    if not scored:
        return _inherit_failure(seats)
    value = consensus([seat.verdict for seat in scored if seat.verdict is not None], scale)
    backers = [seat for seat in scored if _side(seat.verdict, scale) == _side(value, scale)]
    if value is None or 2 * len(backers) <= len(seats):
        if unrun := [seat for seat in seats if seat.status is Status.NOT_RUN]:
            return _inherit_failure(unrun)
        cast = ", ".join(sorted(str(seat.verdict if seat.scored else seat.status) for seat in seats))
        return Judgement(Status.NO_MAJORITY, problem=f"No majority among {cast}.")
    return _averaged(scored, value, next((seat.reason for seat in backers if seat.verdict == value), None))


def over_repeats(repeats: Sequence[Judgement], scale: Scale, step_scale: Scale | None = None) -> Judgement:
    if len(repeats) == 1:
        return replace(repeats[0], repeat=None)
    # Each repeat may find other claims, so only units without a text of their own can be matched up.
    same_units = all(unit.text is None for repeat in repeats for unit in repeat.units)
    units = [
        replace(vote(own, step_scale or scale), unit=unit)
        for unit, own in seats_by_unit(repeats).items()
        if same_units
    ]
    return replace(vote(repeats, scale), units=tuple(units), repeats=tuple(repeats))


def seats_by_unit(seats: Sequence[Judgement]) -> dict[str | None, list[Judgement]]:
    """Every seat's judgement of each unit that any of them judged."""
    own = [{unit.unit: unit for unit in seat.units} for seat in seats]
    absent = Judgement(Status.MISSING, problem="This unit has no verdict.")
    return {name: [units.get(name, absent) for units in own] for units in own for name in units}


def over_orders(orders: Sequence[Judgement]) -> Judgement:
    """The winner that both orders name; a tie where they differ; unscored where either failed."""
    if not all(order.scored for order in orders):
        return replace(_inherit_failure(orders), orders=tuple(orders))
    if len({order.verdict for order in orders}) == 1:
        combined = _averaged(orders, orders[0].verdict, orders[0].reason)
    else:
        combined = _averaged(orders, "tie", "The verdict changed with the order of the answers.")
    return replace(combined, orders=tuple(orders))


def over_units(
    units: Sequence[Judgement], scale: Scale, rule: Literal["worst", "best"], kind: str
) -> Judgement:
    """The worst or the best unit's verdict. A run is scored only when all of its units are."""
    if not units:
        return Judgement(Status.NOT_APPLICABLE, problem=f"There is no {kind} to judge.")
    if not all(unit.scored for unit in units):
        return replace(_inherit_failure(units), units=tuple(units))
    pick = min if rule == "worst" else max
    decider = pick(units, key=lambda unit: scale.position(unit.verdict))  # type: ignore[arg-type]
    probabilities = [unit.probability for unit in units if unit.probability is not None]
    return Judgement(
        Status.SCORED,
        decider.verdict,
        probability=pick(probabilities) if len(probabilities) == len(units) else None,
        probabilities=decider.probabilities if len(units) == 1 else None,
        mode=_mode(units),
        reason=_failed_claims(units, scale) or decider.reason,
        units=tuple(units),
    )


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


def _failed_claims(units: Sequence[Judgement], scale: Scale) -> str | None:
    if units[0].text is None or scale.pass_at is None:
        return None
    failed = [
        f'"{unit.text}"' for unit in units if unit.verdict is not None and not scale.passes(unit.verdict)
    ]
    summary = f"{len(units) - len(failed)} of {len(units)} claims pass."
    return f"{summary} These don't: {' '.join(failed)}" if failed else summary


def _side(value: Value | None, scale: Scale) -> object:
    """What a vote must agree on: the value; on a graded scale, only the side of the pass mark."""
    if value is None or not scale.graded:
        return value
    return scale.pass_at is None or scale.passes(value)


def _inherit_failure(parts: Sequence[Judgement]) -> Judgement:
    # The choice doesn't depend on the parts' order, and a real failure outranks "not applicable".
    failed = min(
        (part for part in parts if not part.scored),
        key=lambda p: (p.status is Status.NOT_APPLICABLE, p.status),
    )
    return Judgement(failed.status, problem=failed.problem)


def _averaged(parts: Sequence[Judgement], value: Value | None, reason: str | None) -> Judgement:
    """Probabilities are averaged only where every part has them, so that modes never mix."""
    singles = [part.probability for part in parts if part.probability is not None]
    tables = [part.probabilities for part in parts if part.probabilities]
    table = {key: round(fmean(each[key] for each in tables), 6) for key in tables[0]} if tables else None
    return Judgement(
        Status.SCORED,
        value,
        probability=round(fmean(singles), 6) if len(singles) == len(parts) else None,
        probabilities=table if len(tables) == len(parts) else None,
        mode=_mode(parts),
        reason=reason,
    )


def _mode(parts: Sequence[Judgement]) -> Literal["logprobs", "text"] | None:
    modes = {part.mode for part in parts}
    return modes.pop() if len(modes) == 1 else "text"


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
