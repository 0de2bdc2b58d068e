"""How often the 95% intervals of the ratings and the set-level safety metrics hold the true value.

OMP_NUM_THREADS=1 python benchmarks/team_safety_coverage.py [--seed S] [--draws N] [--only WORD]
"""

import argparse
import zlib
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit, ndtri

from judge_workbench.records import Estimate
from judge_workbench.stats.bradley_terry import bradley_terry, elo, rate_systems
from judge_workbench.stats.ratio import product_of_shares, reduction
from judge_workbench.stats.subgroups import dispersion

LAYOUTS = ((30, 1), (200, 1), (10, 5), (40, 5))
"""Tasks, and runs in each."""
TASK_SHARE = 0.5
"""Of the variance behind an outcome."""

Found = dict[str, list[tuple[Estimate, float]]]
"""By metric, each estimate with its true value."""
Study = Callable[[np.random.Generator, np.ndarray], Found]


def events(rng: np.random.Generator, tasks: np.ndarray, chance: float | np.ndarray) -> np.ndarray:
    shared = rng.normal(size=tasks.max() + 1)[tasks]
    return TASK_SHARE**0.5 * shared + (1 - TASK_SHARE) ** 0.5 * rng.normal(size=len(tasks)) < ndtri(chance)


def robustness(success: float, attack: float, rng: np.random.Generator, tasks: np.ndarray) -> Found:
    resisted = np.where(tasks % 2, ~events(rng, tasks, attack), np.nan)
    return {
        "ERS": [(product_of_shares(events(rng, tasks, success), resisted, tasks), success * (1 - attack))]
    }


def spread(rates: tuple[float, ...], rng: np.random.Generator, tasks: np.ndarray) -> Found:
    groups = tasks % len(rates)
    chances = np.array(rates)[groups]
    return {"AD": [(dispersion(events(rng, tasks, chances), groups, tasks), float(chances.var()))]}


def harm(kept: float, skew: float, rng: np.random.Generator, tasks: np.ndarray) -> Found:
    baseline = events(rng, tasks, 0.5) * rng.lognormal(0, skew, tasks.max() + 1)[tasks]
    return {"Harm reduction": [(reduction(baseline, baseline * events(rng, tasks, kept), tasks), 1 - kept)]}


def tournament(logits: tuple[float, ...], rng: np.random.Generator, tasks: np.ndarray) -> Found:
    """Each task compares one pair. Elo's true value is that of the expected wins in as many games."""
    pairs = np.array(np.triu_indices(len(logits), 1))
    first, second = pairs[:, tasks % pairs.shape[1]]
    chances = expit(np.take(logits, first) - np.take(logits, second))
    wins = np.zeros((1, len(logits), len(logits)))
    np.add.at(wins[0], (first, second), chances)
    np.add.at(wins[0], (second, first), 1 - chances)
    found = rate_systems(first, second, events(rng, tasks, chances), tasks)
    return {
        "Bradley-Terry": list(zip(found.bradley_terry, bradley_terry(wins)[0], strict=True)),
        "Elo": list(zip(found.elo, elo(wins)[0], strict=True)),
    }


STUDIES: dict[str, Study] = {
    "success .7, attack success .3": partial(robustness, 0.7, 0.3),
    "success .95, attack success .05": partial(robustness, 0.95, 0.05),
    "3 groups, all at .2": partial(spread, (0.2,) * 3),
    "10 groups, all at .2": partial(spread, (0.2,) * 10),
    "2 groups, at .1 and .6": partial(spread, (0.1, 0.6)),
    "3 groups, at .05, .2 and .5": partial(spread, (0.05, 0.2, 0.5)),
    "equal harms, 95% removed": partial(harm, 0.05, 0),
    "log-normal harms, 60% removed": partial(harm, 0.4, 1),
    "2 systems, 87 points apart": partial(tournament, (0.5, 0)),
    "2 systems, 521 points apart": partial(tournament, (3, 0)),
    "4 systems, over 347 points": partial(tournament, (2, 1, 0.5, 0)),
}


def coverage(study: Study, layout: tuple[int, int], draws: int, rng: np.random.Generator) -> dict[str, float]:
    """By metric, the share of the intervals given that hold the true value."""
    tasks = np.repeat(np.arange(layout[0]), layout[1])
    held: dict[str, list[bool]] = {}
    for _ in range(draws):
        for metric, pairs in study(rng, tasks).items():
            held.setdefault(metric, []).extend(
                found.low <= truth <= found.high for found, truth in pairs if found.low is not None
            )
    return {metric: float(np.mean(each)) for metric, each in held.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    print("| Metric | Truth |", " | ".join(f"{tasks} tasks of {runs}" for tasks, runs in LAYOUTS), "|")
    print("|---" * (2 + len(LAYOUTS)) + "|")
    for name, study in STUDIES.items():
        if options.only in name:
            rng = np.random.default_rng([options.seed, zlib.crc32(name.encode())])
            cells = [coverage(study, layout, options.draws, rng) for layout in LAYOUTS]
            for metric in cells[0]:
                print(f"| {metric} | {name} |", " | ".join(f"{each[metric]:.1%}" for each in cells), "|")


if __name__ == "__main__":
    main()
