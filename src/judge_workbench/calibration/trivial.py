"""Judges that read nothing, or only the length. A real judge must beat them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from judge_workbench.calibration.answers import Answers, answers_from
from judge_workbench.calibration.compared import decided
from judge_workbench.calibration.lead_score import CONSTANT_SCORES, lead_measure, lead_over, lead_score
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.records import Estimate, JudgeInfo, Judgement, Status, Value, digest
from judge_workbench.stats.arrays import Floats


def trivial_judges(ratings: Ratings) -> list[Answers]:
    """Always the commonest label; and, where every item has its text, a judge that goes by length."""
    found = [_constant(ratings)]
    # A run's length says nothing of one of its units.
    if all(unit is None for unit in ratings.units):
        found.append(_longer_of_pair(ratings) if ratings.scale.kind == "pairwise" else _longer_half(ratings))
    return [each for each in found if each is not None]


def over_trivial(ratings: Ratings, answers: Answers, trivial: Sequence[Answers]) -> dict[str, Estimate]:
    """The real judge's lead score minus each trivial one's."""
    return {each.judge.name: _lead(ratings, answers, each) for each in trivial}


def _lead(ratings: Ratings, answers: Answers, trivial: Answers) -> Estimate:
    known = CONSTANT_SCORES.get(lead_measure(ratings.scale))
    if known is None or np.ptp(trivial.position):
        return lead_over(ratings, answers, trivial)
    # A paired interval would allow for "always pass" catching an unseen failure, which it can't.
    own = lead_score(ratings, answers)
    value, low, high = (None if end is None else end - known for end in (own.value, own.low, own.high))
    return replace(own, value=value, low=low, high=high)


def _constant(ratings: Ratings) -> Answers | None:
    scale, used = ratings.scale, ~np.isnan(ratings.consensus)
    if scale.kind == "pairwise":  # pairs are scored where people chose a side, so "tie" would be no rival
        used = decided(ratings.consensus)
    agreed, weights = ratings.consensus[used], ratings.design[used].weights
    if not len(agreed):
        return None
    if scale.kind == "interval":
        middle = scale.value_at(_median(agreed, weights))
        return _answers(ratings, f"always {middle:.3g}", [middle] * len(ratings.runs))
    value = scale.ranked[np.bincount(agreed.astype(np.int64), weights).argmax()]
    return _answers(ratings, f"always {value}", [value] * len(ratings.runs))


def _longer_of_pair(ratings: Ratings) -> Answers | None:
    verdicts: list[Value] = []
    for run in ratings.runs:
        if run.output_a is None or run.output_b is None:
            return None
        extra = len(run.output_a) - len(run.output_b)
        verdicts.append("a" if extra > 0 else "b" if extra < 0 else "tie")
    return _answers(ratings, "prefer the longer", verdicts) if set(verdicts) - {"tie"} else None


def _longer_half(ratings: Ratings) -> Answers | None:
    """The cut is the median length, so it learns nothing from the labels."""
    lengths = np.array([len(run.output) for run in ratings.runs if run.output is not None])
    if ratings.scale.pass_at is None or not 0 < len(lengths) == len(ratings.runs):
        return None
    longer = lengths > _median(lengths, ratings.weights)
    if not longer.any():
        return None
    verdicts: list[Value] = ["pass" if each else "fail" for each in longer]
    return _answers(ratings, "the longer half passes", verdicts, pass_fail_only=True)


def _median(values: Floats, weights: Floats | None) -> float:
    if weights is None:
        return float(np.median(values))
    order = np.argsort(values)
    return float(values[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)])


def _answers(ratings: Ratings, name: str, verdicts: list[Value], *, pass_fail_only: bool = False) -> Answers:
    setup = {"name": name}
    judge = JudgeInfo(name, "recorded", digest(setup, 16), setup, pass_fail_only)
    judgements = {value: Judgement(Status.SCORED, value) for value in set(verdicts)}
    return answers_from(judge, judge.answers_on(ratings.scale), [judgements[value] for value in verdicts])
