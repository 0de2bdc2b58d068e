"""How sure a judge is of each verdict. It only has to rank them: the labels say how far it can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judge_workbench.errors import InputError
from judge_workbench.judging.regrade import remapped
from judge_workbench.records import Assessment, Judgement, Run, Scale, Status, Value, Verdicts
from judge_workbench.rubrics.rubric import Threshold
from judge_workbench.stats.arrays import Floats


@dataclass(frozen=True)
class Confidence:
    source: str
    """probability, panel, repeats or orders."""
    values: Floats
    """For each run, from 0 to 1; NaN where there is no verdict, or nothing to tell by."""


def side(value: Value, scale: Scale) -> Value:
    """What two opinions must share to agree: the side of the pass mark or, without one, the value."""
    return value if scale.pass_at is None else scale.passes(value)


def is_complete(verdicts: Verdicts) -> bool:
    """A judge that saw only the labelled runs would make them unlike the rest."""
    return all(each.status is not Status.NOT_RUN for each in verdicts.judgements.values())


def is_peer(verdicts: Verdicts) -> bool:
    """Whether a judge saw enough of the runs for its agreement to count."""
    scored = sum(each.scored for each in verdicts.judgements.values())
    return verdicts.judge.kind != "panel" and is_complete(verdicts) and 2 * scored > len(verdicts.judgements)


def confidence_of(assessment: Assessment, runs: Sequence[Run], threshold: Threshold | None) -> Confidence:
    """The first source that tells the leading judge's verdicts apart; or else the first that there is."""
    lead = assessment.leading
    scale, said = lead.judge.answers_on(assessment.scale), [lead.judgements[run.id] for run in runs]
    members = lead.judge.setup.get("members")
    judges = [
        (each.judgements, each.judge.answers_on(assessment.scale))
        for each in assessment.verdicts
        if (each.judge.name in members if members else is_peer(each))
    ]
    sources = {
        "probability": [verdict_probability(each, scale, threshold) for each in said],
        "panel": [
            _backing(each, scale, [(own[run.id], its) for own, its in judges])
            for run, each in zip(runs, said, strict=True)
        ],
        "repeats" if any(each.repeats for each in said) else "orders": [
            own_backing(each, scale, threshold) for each in said
        ],
    }
    scored = sum(each.scored for each in said)
    found = [
        Confidence(name, np.array(values, dtype=np.float64).round(6)) for name, values in sources.items()
    ]
    found = [each for each in found if 2 * np.isfinite(each.values).sum() > scored]
    if not found:
        raise InputError(
            f"Nothing shows how sure {lead.judge.name} is of each verdict. Score the runs with a model that "
            "gives logprobs, with --repeats 5 --temperature 1, or with several --model; or add a "
            "`probability` column to recorded verdicts."
        )
    return next((each for each in found if np.nanmin(each.values) < np.nanmax(each.values)), found[0])


def verdict_probability(judgement: Judgement, scale: Scale, threshold: Threshold | None) -> float | None:
    """Of the verdict's own side. Under a threshold on the probability, that threshold counts as a half."""
    verdict, table, chance = judgement.verdict, judgement.probabilities, judgement.probability
    if verdict is None:
        return None
    if scale.pass_at is None:
        if table or chance is None or scale.kind != "pairwise":
            return table[str(verdict)] if table else None
        return {"a": chance, "b": 1 - chance}.get(str(verdict), 0.0)
    if threshold and threshold.grade is not None and table:
        chance = sum(table[str(level)] for level in scale.ranked[scale.ranked.index(threshold.grade) :])
    elif threshold and threshold.probability and chance is not None:
        chance = float(np.interp(chance, [0, min(threshold.probability, 1 - 1e-9), 1], [0, 0.5, 1]))
    return chance if chance is None or scale.passes(verdict) else 1 - chance


def own_backing(judgement: Judgement, scale: Scale, threshold: Threshold | None) -> float | None:
    """The share of its own repeats and orders that agree with the verdict."""
    shown = [order for repeat in judgement.repeats or [judgement] for order in repeat.orders or [repeat]]
    seats = [remapped(each, threshold, scale) if threshold and len(shown) > 1 else each for each in shown]
    return _backing(judgement, scale, [(each, scale) for each in seats])


def _backing(judgement: Judgement, scale: Scale, seats: list[tuple[Judgement, Scale]]) -> float | None:
    """The share of the seats that agree with the verdict. A seat with none doesn't."""
    if judgement.verdict is None or len(seats) < 2:
        return None
    own = side(judgement.verdict, scale)
    agreeing = sum(seat.verdict is not None and side(seat.verdict, its) == own for seat, its in seats)
    return agreeing / len(seats)
