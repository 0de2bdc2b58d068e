"""How often `judge compare`'s intervals hold the true difference, and how its tests and sizes behave.

python -m benchmarks.compare_coverage [DRAWS]
"""

import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri
from scipy.stats import binom

import judge_workbench as jw
from judge_workbench.metrics.catalog import find
from judge_workbench.records.slices import slices
from judge_workbench.scoring.comparison import compared, differences, pairing
from judge_workbench.scoring.comparison.contributions import Contributor
from judge_workbench.scoring.comparison.findings import adjusted
from judge_workbench.scoring.comparison.sides import sides_of
from judge_workbench.scoring.scored import Scored
from judge_workbench.stats.paired import Paired, Totals, paired_difference
from judge_workbench.stats.significance import LEVEL, holm, tasks_needed
from tests.support.comparisons import scored_set, true_differences, two_systems

TASKS = (10, 30, 100, 200)
# Logits of success, and how much slower the second system is.
SETTINGS = {"50% to 61%": ((0.0, 0.7), 0.3), "97% to 93%": ((4.7, 3.7), 0.0), "no change": ((1.0, 1.0), 0.0)}
JACKKNIFED = "harm_reduction"

Draw = Callable[[np.random.Generator, int], dict[str, bool | None]]


def paired(sides: list[Scored], keys: Iterable[str]) -> dict[str, Paired]:
    """As `compared` gives them, but without the sides' own intervals where it doesn't use them."""
    pairs, found = pairing(*sides), {}
    contributors = [Contributor(each) for each in sides_of(*sides, pairs)]
    for key in keys:
        one, other = (each.of(key, find(key)) for each in contributors)
        if one is None:
            found[key] = compared(*sides, pairs, metrics=[key])[key].paired
        elif one.totals.counts.any() and other.totals.counts.any():
            found[key] = paired_difference(one.totals, other.totals, one.ends)
    return found


def holds(found: Paired, truth: float) -> bool | None:
    return None if found.estimate.low is None else found.estimate.low <= truth <= found.estimate.high


def systems(levels: tuple[float, float], slower: float, jackknifed: bool = False) -> Draw:
    truths = true_differences(levels, slower)
    keys = [key for key in truths if (key == JACKKNIFED) == jackknifed]

    def draw(rng: np.random.Generator, tasks: int) -> dict[str, bool | None]:
        found = paired(two_systems(rng, tasks, levels, slower), keys)
        settled = min(holm([each.p for each in found.values() if each.p is not None]), default=1) < LEVEL
        return {key: holds(each, truths[key]) for key, each in found.items()} | {"any p under 0.05": settled}

    return draw


def rare_slowdowns(rng: np.random.Generator, tasks: int) -> dict[str, bool | None]:
    """The sides are identical, but for 5% of the tasks, which take three times as long."""
    before = np.exp(rng.normal(size=tasks))
    after = before * np.where(rng.random(tasks) < 0.05, 3, 1)
    truths = {"cost": 0.1 * math.exp(0.5)}
    for level in (0.5, 0.95):
        place = brentq(lambda x, q: 0.95 * ndtr(x) + 0.05 * ndtr(x - math.log(3)) - q, -5, 5, (level,))
        truths[f"latency.p{level * 100:.0f}"] = math.exp(place) - math.exp(ndtri(level))
    found = paired([scored_set({"cost": each, "latency": each}) for each in (before, after)], truths)
    return {key: holds(each, truths[key]) for key, each in found.items()}


def uneven_tasks(rng: np.random.Generator, tasks: int) -> dict[str, bool | None]:
    """A tenth of the tasks have 20 calls and the rest 2. Only the long ones suffer: 30% of them break."""
    long = rng.random(tasks) < 0.1
    calls, broken = np.where(long, 20.0, 2.0), long & (rng.random(tasks) < 0.3)
    before, after = (rng.binomial(calls.astype(int), 0.95) * 1.0 for _ in range(2))
    found = paired_difference(Totals(before, calls), Totals(after * ~broken, calls), (0, 1))
    return {"a share of calls": holds(found, -0.95 * 0.3 * 2 / 3.8)}


def simulate(title: str, draw: Draw, draws: int) -> None:
    rows = defaultdict(list)
    for tasks in TASKS:
        rng = np.random.default_rng(tasks)
        found = [draw(rng, tasks) for _ in range(draws)]
        for key in found[0]:
            held = [each[key] for each in found if each.get(key) is not None]
            rows[key].append(f"{np.mean(held):.3f}" if len(held) > draws / 10 else "none")
    table(f"{title}; {draws:,} draws", rows)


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
        tasks = tasks_needed(of_moves(make(pilot)), 10)
        chance = np.mean([of_moves(make(tasks)).p < LEVEL / 10 for _ in range(draws)])
        print(f"  {name:28}{tasks:6} tasks  {chance:.2f}")


def of_moves(moves: np.ndarray) -> Paired:
    first, second = (Totals(np.maximum(way * moves, 0), np.ones(len(moves))) for way in (-1, 1))
    return paired_difference(first, second, (0, 1))


def real_null(draws: int) -> None:
    """One agent against itself: each task's four trials are dealt at random, two to each side."""
    runs, rng = jw.score("tau-bench")._scored, np.random.default_rng(0)
    tasks = list(slices(runs.runs, "task").values())
    held, settled = [], []
    for _ in range(draws):
        dealt = rng.permuted(tasks, axis=1)
        found = compared(runs, runs, pairing(runs, runs, (dealt[:, :2].ravel(), dealt[:, 2:].ravel())))
        held += [holds(each.paired, 0) for each in found.values() if each.estimate.low is not None]
        settled.append(min(adjusted([found])[0][0].values()) < LEVEL)
    print(f"\ntau-bench against itself: {np.mean(held):.3f} of the intervals hold 0,", end=" ")
    print(f"and {sum(settled)} of {draws} deals settle anything")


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
    real_null(count // 5)
    one_run_a_task()
    simulate("Rare slowdowns", rare_slowdowns, count)
    simulate("Uneven tasks", uneven_tasks, count)
    for name, setting in SETTINGS.items():
        simulate(f"{name}, four trials a task", systems(*setting), count)
    # Each takes forty evaluations of the metric.
    simulate("50% to 61%, by the jackknife", systems(*SETTINGS["50% to 61%"], jackknifed=True), count // 10)
