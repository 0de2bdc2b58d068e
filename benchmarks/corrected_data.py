"""Runs for the benchmarks of corrected estimates: real labels with recorded verdicts, or simulated."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from judge_workbench.datasets import load


@dataclass(frozen=True)
class Population:
    """Every run's score, task and label. `pass_at` is the judge's own pass mark."""

    scores: np.ndarray
    labels: np.ndarray
    tasks: np.ndarray
    pass_at: float


def real(name: str, judge: str, pass_at: float | None = None) -> Population:
    """A run passes when the median of people's labels is at the pass mark or above it."""
    data = load(name)
    scale, ids = data.scale, [run.id for run in data.runs]
    mark = scale.number(scale.pass_at) if pass_at is None else pass_at

    def number(text: str) -> float:
        return np.nan if (value := scale.parse(text)) is None else scale.number(value)

    votes = [(each.id, number(each.label)) for each in data.labels if each.unit is None]
    medians = pd.DataFrame(votes).groupby(0)[1].median().reindex(ids)
    said = {each.id: number(each.verdict) for each in data.verdicts if each.judge == judge and not each.unit}
    tasks = pd.factorize(pd.Series([run.task for run in data.runs]))[0]
    return Population(pd.Series(said).reindex(ids).to_numpy(), (medians >= mark).to_numpy(float), tasks, mark)


def simulated(
    rng: np.random.Generator,
    rate: float,
    *,
    runs: int = 2000,
    correlation: float = 0.85,
    leniency: float = 0.0,
    grades: int | None = 4,
    task_size: int = 1,
    task_share: float = 0.0,
    task_quality: np.ndarray | None = None,
) -> Population:
    """Runs of normal quality, of which people pass `rate`. The judge sees quality with this correlation.

    Tasks explain `task_share` of quality and of the judge's error. `grades=None` gives probabilities.
    """
    tasks = np.arange(runs) // task_size

    def normal(shared: np.ndarray | None = None) -> np.ndarray:
        shared = rng.normal(size=tasks[-1] + 1) if shared is None else shared
        return np.sqrt(task_share) * shared[tasks] + np.sqrt(1 - task_share) * rng.normal(size=runs)

    quality = normal(task_quality)
    seen = correlation * quality + np.sqrt(1 - correlation**2) * normal() + ndtri(rate) + leniency
    labels = (quality + ndtri(rate) > 0).astype(float)
    if grades is None:
        return Population(expit(3 * seen), labels, tasks, 0.5)
    scores = np.clip(np.floor(seen / 0.75) + grades // 2, 0, grades - 1)
    return Population(scores, labels, tasks, grades // 2)
