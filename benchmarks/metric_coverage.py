"""How often the executable metrics' 95% intervals hold the true value, on clustered runs.

python benchmarks/metric_coverage.py [DRAWS]
"""

import math
import sys
from collections import Counter

import numpy as np
from scipy.special import beta, ndtri

from judge_workbench.metrics import catalog
from judge_workbench.metrics.metric import Observation, Observations
from judge_workbench.records import Run

TRIALS = 4
TASKS = (5, 10, 30, 100)
# A task's chances of success and of a good call are beta-distributed; latency and cost are log-normal.
SUCCESS, WELL_FORMED = (0.6, 0.6), (9.0, 0.5)
SPREADS = {"mild": 0.5, "heavy": 1.2}


def truths(spread: float) -> dict[str, float]:
    def moment(a: float, b: float, k: int) -> float:
        return float(beta(a + k, b) / beta(a, b))

    mean_cost = math.exp(spread**2 / 2)
    return {
        "pass@4": 1 - moment(*reversed(SUCCESS), 4),
        "pass^4": moment(*SUCCESS, 4),
        "pass^4.gap": moment(*SUCCESS, 1) - moment(*SUCCESS, 4),
        "flip_rate": 2 * (moment(*SUCCESS, 1) - moment(*SUCCESS, 2)),
        "schema_conformance": moment(*WELL_FORMED, 1),
        "latency.p50": 1.0,
        "latency.p95": math.exp(spread * ndtri(0.95)),
        "cost": mean_cost,
        "cost_per_success": mean_cost / moment(*SUCCESS, 1),
    }


def sample(tasks: int, spread: float, rng: np.random.Generator) -> Observations:
    observations = Observations([Run(str(at), task=str(at // TRIALS)) for at in range(tasks * TRIALS)])
    for task in range(tasks):
        chance, care, size = rng.beta(*SUCCESS), rng.beta(*WELL_FORMED), rng.normal()
        for trial in range(TRIALS):
            amount, calls = math.exp(spread * (size + rng.normal()) / math.sqrt(2)), int(rng.integers(1, 12))
            found = {
                "success": Observation(bool(rng.random() < chance)),
                "schema_conformance": Observation(rng.binomial(calls, care) / calls, calls),
                "latency": Observation(amount),
                "cost": Observation(amount),
            }
            observations.add(task * TRIALS + trial, found.items())
    return observations


def coverage(tasks: int, spread: float, draws: int) -> dict[str, str]:
    rng, truth = np.random.default_rng([tasks, int(10 * spread)]), truths(spread)
    metrics = list({catalog.find(name).name: catalog.find(name) for name in truth}.values())
    held, given = Counter(), Counter()
    for _ in range(draws):
        found = catalog.estimates(sample(tasks, spread, rng), metrics)
        for name, value in truth.items():
            if found[name].low is not None:
                given[name] += 1
                held[name] += found[name].low <= value <= found[name].high
    return {
        name: "no interval"
        if not given[name]
        else f"{held[name] / given[name]:.3f}" + (f" of {given[name]:,}" if given[name] < draws else "")
        for name in truth
    }


def main() -> None:
    draws = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    cells = {
        f"{tasks} tasks, {name}": coverage(tasks, spread, draws)
        for name, spread in SPREADS.items()
        for tasks in TASKS
    }
    print(f"| Metric | {' | '.join(cells)} |\n|{'---|' * (len(cells) + 1)}")
    for name in truths(1):
        print(f"| `{name}` | {' | '.join(each[name] for each in cells.values())} |")


if __name__ == "__main__":
    main()
