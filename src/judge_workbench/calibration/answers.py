"""A judge's verdicts, lined up with the labelled items."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from judge_workbench.calibration.positions import positions_of
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.records import JudgeInfo, Judgement, Scale, Status, Verdicts
from judge_workbench.stats.arrays import Floats, as_codes

_NO_UNIT = Judgement(Status.MISSING, problem="The judge gave no verdict for this unit.")


@dataclass(frozen=True)
class Answers:
    """Each list and array has an entry for each item of the ratings."""

    judge: JudgeInfo
    scale: Scale
    """The ratings' scale; or binary, for a judge that gives no grades."""
    judgements: list[Judgement]
    position: Floats
    """On `scale`; NaN where the item is unscored."""
    probability: Floats
    """Of passing, or of `a`; NaN where it isn't known."""

    def subset(self, item_positions: ArrayLike) -> "Answers":
        """The answers to go with `Ratings.subset` of the same positions."""
        chosen = as_codes(item_positions, "item_positions", len(self.judgements))
        judgements = [self.judgements[at] for at in chosen.tolist()]
        return Answers(self.judge, self.scale, judgements, self.position[chosen], self.probability[chosen])

    def with_consensus(self, ratings: Ratings) -> list[Judgement]:
        """The judgements that can be right or wrong."""
        return [self.judgements[at] for at in np.flatnonzero(~np.isnan(ratings.consensus)).tolist()]

    def share_scale(self, ratings: Ratings) -> bool:
        """Whether the positions compare with people's. Pass or fail doesn't with grades."""
        return not self.judge.pass_fail_only or ratings.scale.kind == "binary"


def line_up(verdicts: Verdicts, ratings: Ratings) -> Answers:
    scale = verdicts.judge.answers_on(ratings.scale)
    items = zip(ratings.runs, ratings.units, strict=True)
    return answers_from(
        verdicts.judge, scale, [of_unit(verdicts.judgements[run.id], unit) for run, unit in items]
    )


def answers_from(judge: JudgeInfo, scale: Scale, judgements: list[Judgement]) -> Answers:
    return Answers(
        judge,
        scale,
        judgements,
        positions_of((each.verdict for each in judgements), scale),
        np.array([np.nan if each.probability is None else each.probability for each in judgements]),
    )


def of_unit(judgement: Judgement, unit: str | None) -> Judgement:
    if unit is None:
        return judgement
    fallback = _NO_UNIT if judgement.scored or judgement.units else judgement
    found = next((each for each in judgement.units if each.unit == unit), None)
    if found is None:
        return fallback
    # A run keeps its repeats whole, with the units inside each.
    repeats = tuple(of_unit(repeat, unit) for repeat in judgement.repeats)
    return replace(found, repeats=repeats) if repeats else found
