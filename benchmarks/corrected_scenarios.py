"""Simulated uses of the corrected estimators. Each returns an estimate and the truth that it is about."""

from dataclasses import replace
from typing import Any

import numpy as np
from corrected_data import Population, simulated
from scipy.special import ndtr, ndtri

from judge_workbench.labelling.draws import choose
from judge_workbench.records import Estimate
from judge_workbench.records.calibration import ErrorRates
from judge_workbench.stats.corrected import LabelledRuns, corrected_difference, corrected_mean
from judge_workbench.stats.design import Drawn
from judge_workbench.stats.means import bounded_mean
from judge_workbench.stats.rogan_gladen import error_rates, rogan_gladen, rogan_gladen_difference
from judge_workbench.stats.stratified import allocate, stratify

Rng = np.random.Generator
Trial = tuple[Estimate, float]


def said(runs: Population) -> tuple[np.ndarray, np.ndarray]:
    """The judge's scores in 0..1, and its verdicts."""
    passes = np.where(np.isnan(runs.scores), np.nan, runs.scores >= runs.pass_at)
    return runs.scores / max(np.nanmax(runs.scores), 1), passes


def label(rng: Rng, runs: Population, *sizes: int, how: str = "drawn", reach: float = 1.0) -> LabelledRuns:
    """Draw as `judge label` does, once for each size. Raters get through the share `reach` of each draw."""
    (scores, passes), chosen = said(runs), np.zeros(len(runs.labels), dtype=bool)
    strata, taken = np.zeros(len(chosen), dtype=np.int64), []
    if how == "drawn":
        strata = stratify(scores, passes, sizes[0])
    for size in sizes:
        counts = np.bincount(strata[taken], minlength=strata.max() + 1)
        places = choose(strata, allocate(strata, scores, passes, size, counts), taken, rng).tolist()
        chosen[places[: round(reach * size)]] = True
        taken += places
    predictions = scores if how == "random" else None
    return LabelledRuns(np.where(chosen, runs.labels, np.nan), chosen, strata, runs.tasks, predictions)


def mean(
    rng: Rng,
    rate: float,
    *sizes: int,
    about: str = "system",
    how: str = "drawn",
    reach: float = 1.0,
    unscored: float = 0.0,
    tail: float = 0.025,
    **shape: Any,
) -> Trial:
    runs = simulated(rng, rate, **shape)
    # Failures are the likelier to be unscored.
    runs.scores[rng.random(len(runs.scores)) < unscored * (3 - 2 * runs.labels)] = np.nan
    found = corrected_mean(label(rng, runs, *sizes, how=how, reach=reach), about=about, tail=tail)
    return found, rate if about == "system" else runs.labels.mean()


def second_draw_if_unsettled(rng: Rng, rate: float, size: int) -> Trial:
    """Look after half of the labels, and go on unless the interval lies to one side of the true rate."""
    runs, seed = simulated(rng, rate), rng.integers(2**32)
    found = corrected_mean(label(np.random.default_rng(seed), runs, size // 2), tail=0.0125)
    if found.low <= rate <= found.high:
        found = corrected_mean(label(np.random.default_rng(seed), runs, size // 2, size // 2), tail=0.0125)
    return found, rate


def grades(rng: Rng, rate: float, size: int, how: str = "drawn") -> Trial:
    """Five grades, with the top one on passes. A failure's grade is random."""
    runs = simulated(rng, rate, task_size=5, task_share=0.5)
    runs = replace(runs, labels=np.where(runs.labels, 1, rng.integers(4, size=len(runs.labels)) / 4))
    return corrected_mean(label(rng, runs, size, how=how)), rate + (1 - rate) * 0.375


def passed_over(rng: Rng, rate: float, size: int) -> Trial:
    """Raters can't tell on a third of the failures, and on few of the passes."""
    runs = simulated(rng, rate)
    drawn = label(rng, runs, size)
    drawn.labels[rng.random(len(runs.labels)) < np.where(runs.labels, 0.01, 1 / 3)] = np.nan
    return corrected_mean(drawn), rate


def two_slices(rng: Rng, rate: float, share: float) -> tuple[Population, np.ndarray, float]:
    """In a `share` of the runs people pass fewer, and the judge doesn't notice."""
    runs, worse = simulated(rng, rate), simulated(rng, rate - 0.15, leniency=ndtri(rate) - ndtri(rate - 0.15))
    inside = rng.random(len(runs.labels)) < share
    scores, labels = np.where(inside, worse.scores, runs.scores), np.where(inside, worse.labels, runs.labels)
    return replace(runs, scores=scores, labels=labels), inside, rate - 0.15


def one_slice(rng: Rng, rate: float, size: int, share: float, how: str = "drawn") -> Trial:
    runs, inside, truth = two_slices(rng, rate, share)
    return corrected_mean(label(rng, runs, size, how=how), within=inside), truth


def between_slices(rng: Rng, rate: float, size: int) -> Trial:
    runs, inside, truth = two_slices(rng, rate, 0.4)
    drawn = label(rng, runs, size)
    return corrected_difference(drawn, drawn, within=(~inside, inside)), truth - rate


def two_systems(rng: Rng, rate: float, runs: int, size: int, share: float) -> list[Population]:
    shape = {
        "runs": runs,
        "task_size": size,
        "task_share": share,
        "task_quality": rng.normal(size=runs // size),
    }
    return [simulated(rng, each, **shape) for each in (rate, rate - 0.04)]


def difference(
    rng: Rng, rate: float, size: int, how: str = "drawn", runs: int = 2000, task: int = 5, share: float = 0.7
) -> Trial:
    old, new = (label(rng, each, size, how=how) for each in two_systems(rng, rate, runs, task, share))
    return corrected_difference(old, new, within=(np.ones(runs, dtype=bool),) * 2), -0.04


def calibrate(rng: Rng, rate: float, size: int, scheme: str, **shape: Any) -> ErrorRates:
    runs = simulated(rng, rate, **shape)
    passes, design = said(runs)[1], None
    if scheme in ("drawn", "random"):
        drawn = label(rng, runs, size, how=scheme)
        places, groups = np.flatnonzero(drawn.chosen), drawn.strata
    else:
        groups = (runs.labels if scheme == "by label" else passes).astype(np.int64)
        places = choose(groups, np.minimum(np.bincount(groups), size // 2), [], rng)
    if scheme in ("drawn", "by verdict"):
        sizes = np.bincount(groups)
        design = Drawn(groups[places], sizes, np.bincount(groups[places], minlength=len(sizes)))
    return error_rates(runs.labels[places], passes[places], runs.tasks[places], None, design)


def _verdicts(rng: Rng, rate: float, calibrated_at: float, **shape: Any) -> np.ndarray:
    """New runs with another pass rate, on which the judge errs as before."""
    pool = simulated(rng, calibrated_at, runs=20_000, **shape)
    passes, truth = said(pool)[1], rng.random(1000) < rate
    return np.where(truth, *(rng.choice(passes[pool.labels == kind], 1000) for kind in (1, 0)))


def carried(rng: Rng, rate: float, size: int, scheme: str, shift: float = -0.1, **tasks: Any) -> Trial:
    rates = calibrate(rng, rate, size, scheme, correlation=0.93, **tasks)
    passes = _verdicts(rng, rate + shift, rate, correlation=0.93)
    return rogan_gladen(passes == 1, np.arange(len(passes)), rates), rate + shift


def carried_difference(rng: Rng, rate: float, size: int) -> Trial:
    rates = calibrate(rng, rate, size, "drawn", correlation=0.93)
    old, new = (_verdicts(rng, each, rate, correlation=0.93) for each in (rate, rate - 0.15))
    return rogan_gladen_difference(bounded_mean(new - old, low=-1, high=1), rates), -0.15


def recall(rng: Rng, rate: float, size: int, kind: int) -> Trial:
    """A weighted error rate, against the integral that gives it."""
    rates = calibrate(rng, rate, size, "drawn", correlation=0.93)
    quality = ndtri((np.arange(4000) + 0.5) / 4000)
    passing = ndtr((0.93 * quality + ndtri(rate)) / np.sqrt(1 - 0.93**2))
    if kind:
        return rates.sensitivity, passing[quality > -ndtri(rate)].mean()
    return rates.specificity, 1 - passing[quality <= -ndtri(rate)].mean()
