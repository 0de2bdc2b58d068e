"""Fit a judge's pass threshold, on its grade or its probability."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from judge_workbench.calibration.tuning.sample import Sample
from judge_workbench.calibration.tuning.yardstick import TIE, Yardstick, classes, positions
from judge_workbench.records import Verdicts
from judge_workbench.rubrics.rubric import Threshold
from judge_workbench.stats.arrays import Flags, Floats

FOLDS = 5


@dataclass(frozen=True)
class Fit:
    threshold: Threshold
    score: float
    """Cross-validated by task, since the best of many cuts always looks good where it was chosen."""


def fits(sample: Sample, verdicts: Verdicts, yardstick: Yardstick) -> Iterator[Fit]:
    """One on the grade and one on the probability, where the judge gives them. `opinions` are as said."""
    scale, mark = sample.scale, sample.scale.pass_at
    if mark is None:
        return
    grades = positions(sample, verdicts)
    if verdicts.judge.answers_on(scale).graded:
        usual = scale.position(mark)
        cuts = _between(grades, usual) if scale.kind == "interval" else np.arange(1.0, len(scale.levels))
        cut, score = _fit(sample, grades, cuts[cuts > scale.ends[0]], usual, yardstick)
        yield Fit(Threshold(mark, grade=scale.value_at(cut)), score)
    chances = np.array([verdicts.judgements[run.id].probability for run in sample.runs], dtype=np.float64)
    chances[np.isnan(grades)] = np.nan
    if not np.isnan(chances).all():
        cuts = _between(chances, 0.5)
        cut, score = _fit(sample, chances, cuts[cuts > 0], 0.5, yardstick)
        yield Fit(Threshold(mark, probability=cut), score)


def _between(values: Floats, usual: float) -> Floats:
    """Halfway between neighbouring values, and the usual mark."""
    seen = np.unique(values[~np.isnan(values)])
    return np.unique(np.append(((seen[1:] + seen[:-1]) / 2).round(7), usual))


def _fit(
    sample: Sample, values: Floats, cuts: Floats, usual: float, yardstick: Yardstick
) -> tuple[float, float]:
    """The best cut, and the score that choosing a cut earns on tasks that had no part in the choice."""
    passes, folds = classes(sample) == 1, sample.tasks % FOLDS

    def best(among: Flags) -> float:
        if len(set(passes[among])) < 2:
            return usual
        failed, passed = (
            _share_below(values[own], sample.weights[own], cuts) for own in (among & ~passes, among & passes)
        )
        scores = yardstick.of_recalls(np.array([failed[:-1], passed[-1] - passed[:-1]]))
        tied = cuts[scores >= scores.max() - TIE]
        return float(tied[np.abs(tied - usual).argmin()])

    held_out = np.array([best(folds != fold) for fold in range(FOLDS)])[folds]
    earned = ((values >= held_out) == passes) & ~np.isnan(values)
    return best(np.ones(len(values), dtype=bool)), yardstick.score(sample, earned.astype(np.float64))


def _share_below(values: Floats, weights: Floats, cuts: Floats) -> Floats:
    """The share of the weight under each cut; and last, the share that has a value at all."""
    order = np.argsort(values)
    running = np.append(0, np.cumsum(weights[order])) / weights.sum()
    return np.asarray(running[np.searchsorted(values[order], np.append(cuts, np.inf))], dtype=np.float64)
