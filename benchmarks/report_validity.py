"""Coverage of the production-weighted interval, and false leads of the search for slices.

python benchmarks/report_validity.py
"""

from itertools import product

import numpy as np
from scipy.stats import binom

from judge_workbench.stats.means import proportion
from judge_workbench.stats.significance import holm
from judge_workbench.stats.subgroups import p_higher, weighted_margin

SEARCHES = 1000


def margins(size: int) -> np.ndarray:
    found = [proportion(np.arange(size) < hits) for hits in range(size + 1)]
    return np.array([[each.value - each.low, each.high - each.value] for each in found])


def coverage(weights: np.ndarray, sizes: np.ndarray, rates: np.ndarray) -> float:
    """Exactly, over every outcome of two suites."""
    first, second = map(margins, sizes)
    chances = np.outer(*(binom.pmf(np.arange(n + 1), n, p) for n, p in zip(sizes, rates, strict=True)))
    covered = 0.0
    for hits in np.argwhere(chances > 1e-9):
        sides = np.array([first[hits[0]], second[hits[1]]]).T
        below, above = (weighted_margin(weights, each, independent=True) for each in sides)
        covered += chances[tuple(hits)] * (-below <= weights @ (rates - hits / sizes) <= above)
    return covered


def any_lead(rng: np.random.Generator, most_trials: int, effect: float) -> bool:
    """200 tasks, and five columns of four values. `effect` is how much more often one slice fails."""
    tasks = np.repeat(np.arange(200), rng.integers(1, most_trials + 1, 200))
    columns = rng.integers(0, 4, (5, 200))
    risks = np.where(rng.random(200) < effect / 0.9 * (columns[0] == 0), 1, rng.beta(0.1, 0.9, 200))
    failed = (rng.random(len(tasks)) < risks[tasks]).astype(float)
    ones = np.ones(len(tasks), int)
    return (
        min(holm([p_higher(failed, ones, tasks, (c == v)[tasks]) for c in columns for v in range(4)])) <= 0.05
    )


def main() -> None:
    cases = product((0.9, 0.5), ((200, 20), (50, 50), (500, 100)), product((0.99, 0.9, 0.7), (0.9, 0.6)))
    found = [coverage(np.array([w, 1 - w]), np.array(sizes), np.array(rates)) for w, sizes, rates in cases]
    print(f"Coverage in {len(found)} cases: {min(found):.3f} to {max(found):.3f}, mean {np.mean(found):.3f}")
    rng = np.random.default_rng(0)
    for trials, effect in product((1, 6), (0, 0.3)):
        share = np.mean([any_lead(rng, trials, effect) for _ in range(SEARCHES)])
        print(f"Up to {trials} trials a task, a slice {effect * 100:.0f} points worse: a lead in {share:.1%}")


if __name__ == "__main__":
    main()
