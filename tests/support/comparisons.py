"""Two simulated systems on the same tasks, with their true differences."""

import math

import numpy as np
from scipy.special import expit, ndtri

from judge_workbench.metrics.metric import Column, Observations
from judge_workbench.records import Dataset, Run
from judge_workbench.scoring.checks import Measured
from judge_workbench.scoring.scored import Scored
from judge_workbench.store import Results

TRIALS = 4
# A task's logit is the level, plus its own difficulty, plus how it suits each system.
_DIFFICULTY, _FIT = 1.5, 0.7


def scored_set(columns, sizes=None, trials=1):
    """Runs with these readings, `trials` to a task."""
    count = len(next(iter(columns.values())))
    runs = [Run(f"r{at}", task=f"t{at // trials}", trial=at % trials) for at in range(count)]
    observations = Observations(runs)
    for name, values in columns.items():
        own = (sizes or {}).get(name, np.ones(count, int))
        observations.columns[name] = Column(np.asarray(values, float), own, np.asarray(values).dtype == bool)
    return Scored(Results(Dataset("simulated", runs), [], None), Measured(observations), {})


def two_systems(rng, tasks, levels, slower=0.0, trials=TRIALS):
    """`levels` are the systems' logits of success. The second takes exp(`slower`) times as long."""
    difficulty, size = (np.repeat(rng.normal(size=tasks), trials) for _ in range(2))
    calls = np.repeat(rng.integers(1, 12, tasks), trials)
    sides = []
    for level, shift in zip(levels, (0, slower), strict=True):
        chance = expit(level + _DIFFICULTY * difficulty + _FIT * np.repeat(rng.normal(size=tasks), trials))
        amount = np.exp(shift + 0.8 * size + 0.6 * rng.normal(size=len(size)))
        made, baseline = calls + rng.integers(0, 3, len(calls)), np.exp(0.5 * size)
        columns = {
            "success": rng.random(len(chance)) < chance,
            "schema_conformance": rng.binomial(made, chance) / made,
            "token_f1": chance,
            "latency": amount,
            "cost": amount,
            "_baseline_harm": baseline,
            "_harm": baseline * (rng.random(len(chance)) > chance),
        }
        sides.append(scored_set(columns, {"schema_conformance": made}, trials))
    return sides


def true_differences(levels, slower=0.0):
    first, second = (_truths(level, shift) for level, shift in zip(levels, (0, slower), strict=True))
    return {key: second[key] - first[key] for key in first}


def _truths(level, shift):
    points, weights = np.polynomial.hermite_e.hermegauss(80)
    chance, weights = expit(level + math.hypot(_DIFFICULTY, _FIT) * points), weights / weights.sum()
    mean, cost = weights @ chance, math.exp(shift + 0.5)
    return {
        "success": mean,
        f"pass^{TRIALS}": weights @ chance**TRIALS,
        "schema_conformance": mean,
        "token_f1": mean,
        "cost": cost,
        "cost_per_success": cost / mean,
        "latency.p50": math.exp(shift),
        "latency.p95": math.exp(shift + ndtri(0.95)),
        "harm_reduction": mean,
    }
