"""How often `judge compare`'s intervals hold the true difference, and how its tests and sizes behave.

python -m benchmarks.compare_coverage [DRAWS]
"""

import sys
import time
from collections import defaultdict

import numpy as np
from scipy.stats import binom

from judge_workbench.scoring.comparison import compared, differences, pairing
from judge_workbench.scoring.comparison.findings import adjusted, outcome
from judge_workbench.stats.paired import Totals, paired_difference
from judge_workbench.stats.paired_decisions import LEVEL, tasks_needed
from tests.support.comparisons import true_differences, two_systems

TASKS = (10, 30, 100, 200)
# Logits of success, and how much slower the second system is.
SETTINGS = {"50% to 61%": ((0.0, 0.7), 0.3), "97% to 93%": ((4.7, 3.7), 0.0), "no change": ((1.0, 1.0), 0.0)}
# Its jackknife takes forty evaluations, so it gets a fifth of the draws.
SLOW = "harm_reduction"


def simulated(draws: int) -> None:
    for name, (levels, slower) in SETTINGS.items():
        truths, rows = true_differences(levels, slower), defaultdict(list)
        for tasks in TASKS:
            rng, held = np.random.default_rng(tasks), defaultdict(list)
            for draw in range(draws):
                sides = two_systems(rng, tasks, levels, slower)
                wanted = [key for key in truths if key != SLOW or draw % 5 == 0]
                found = compared(*sides, pairing(*sides), metrics=wanted)
                for key, each in found.items():
                    if each.estimate.low is not None:
                        held[key].append(each.estimate.low <= truths[key] <= each.estimate.high)
                p_holm = adjusted([found])[0][0]
                outcomes = {outcome(key, each, p_holm.get(key)) for key, each in found.items()}
                held["anything settled"].append(outcomes != {"not settled"})
            for key in (*truths, "anything settled"):
                rows[key].append(f"{np.mean(held[key]):.3f}" if len(held[key]) > draws / 10 else "none")
        table(f"{name}: four trials a task, {draws:,} draws", rows)


def flags(up: int, down: int, tasks: int) -> tuple[Totals, Totals]:
    places, ones = np.arange(tasks), np.ones(tasks)
    return Totals(1.0 * (places < down), ones), Totals(1.0 * ((places >= down) & (places < down + up)), ones)


def one_run_a_task() -> None:
    """Exact, by summing over every count of flips."""
    chances = (0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3)
    rows = defaultdict(list)
    for tasks in TASKS:
        most = min(tasks, int(binom.ppf(1 - 1e-6, tasks, max(chances))))
        counts = np.array([(a, b) for a in range(most + 1) for b in range(min(most, tasks - a) + 1)])
        found = [paired_difference(*flags(a, b, tasks), (0, 1)).estimate for a, b in counts]
        low, high = np.array([(each.low, each.high) for each in found]).T
        covered = [
            (
                binom.pmf(counts[:, 0], tasks, up)
                * binom.pmf(counts[:, 1], tasks - counts[:, 0], down / (1 - up))
            )
            @ ((low <= up - down) & (up - down <= high))
            for up in chances
            for down in chances
        ]
        rows["least"].append(f"{min(covered):.3f}")
        rows["mean"].append(f"{np.mean(covered):.3f}")
    table("One run a task: each way's chance of a flip from 0 to 0.3", rows)


def power(draws: int) -> None:
    print("\nThe chance of settling at the size given, among 10 tests")
    rng, pilot = np.random.default_rng(0), 100_000
    makers = {
        "flips, 10% up and 4% down": lambda n: rng.choice([1.0, -1, 0], n, p=[0.1, 0.04, 0.86]),
        "flips, 5% up": lambda n: 1.0 * (rng.random(n) < 0.05),
        "scores, +0.05 with sd 0.3": lambda n: rng.uniform(-0.47, 0.57, n),
        "scores, +0.1 with sd 0.06": lambda n: rng.uniform(0, 0.2, n),
    }
    for name, make in makers.items():

        def test(tasks, make=make):
            moves, ones = make(tasks), np.ones(tasks)
            return paired_difference(
                Totals(np.maximum(-moves, 0), ones), Totals(np.maximum(moves, 0), ones), (0, 1)
            )

        tasks = tasks_needed(test(pilot), 10)
        print(
            f"  {name:28}{tasks:6} tasks  {np.mean([test(tasks).p < LEVEL / 10 for _ in range(draws)]):.2f}"
        )


def speed() -> None:
    sides = two_systems(np.random.default_rng(0), 25_000, (1.0, 1.0))
    start = time.process_time()
    count = len(differences(*sides))
    print(f"\n{count} differences on 100,000 runs a side: {time.process_time() - start:.1f} s of one core")


def table(title: str, rows: dict[str, list[str]]) -> None:
    print(f"\n{title}\n  {'tasks':20}" + "".join(f"{each:>7}" for each in TASKS))
    for name, cells in rows.items():
        print(f"  {name:20}" + "".join(f"{each:>7}" for each in cells), flush=True)


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    speed()
    power(count)
    one_run_a_task()
    simulated(count)
