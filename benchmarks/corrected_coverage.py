"""How often the corrected 95% intervals hold the truth, on simulated runs. Prints a Markdown table.

OMP_NUM_THREADS=1 python benchmarks/corrected_coverage.py [--draws N] [--seed S] [--only WORD]...
"""

import argparse
import zlib
from collections.abc import Callable
from functools import partial

import corrected_scenarios as use
import numpy as np

CELLS = ((0.6, 30), (0.6, 100), (0.9, 30), (0.9, 100), (0.9, 200))
"""A pass rate and a number of labels."""

SCENARIOS: dict[str, Callable[..., use.Trial]] = {
    "These runs": partial(use.mean, about="runs"),
    "These runs, of only 250": partial(use.mean, about="runs", runs=250),
    "The system, 400 tasks of 5": partial(use.mean, task_size=5, task_share=0.5),
    "The system, 40 tasks of 50": partial(use.mean, task_size=50, task_share=0.5),
    "The system, 10 tasks of 200": partial(use.mean, task_size=200, task_share=0.3),
    "The system, 50 tasks of 10 copies": partial(use.mean, runs=500, task_size=10, task_share=1.0),
    "Probabilities, some unscored": partial(use.mean, grades=None, unscored=0.03),
    "A lenient binary judge": partial(use.mean, grades=2, leniency=0.6),
    "A useless judge": partial(use.mean, correlation=0.0),
    "An inverted judge": partial(use.mean, correlation=-0.85),
    "Two draws": lambda rng, rate, size: use.mean(rng, rate, size // 2, size // 2),
    "A second draw only if unsettled": use.second_draw_if_unsettled,
    "Stopped a third of the way": lambda rng, rate, size: use.mean(rng, rate, size * 3, reach=1 / 3),
    "Failures passed over": use.passed_over,
    "A mean grade": use.grades,
    "A slice of 30%": partial(use.one_slice, share=0.3),
    "A slice of 5%": partial(use.one_slice, share=0.05),
    "Difference of two slices": use.between_slices,
    "Difference of two systems": use.difference,
    "Difference, 25 tasks of 10": partial(use.difference, runs=250, task=10),
    "Difference, all labelled": lambda rng, rate, size: use.difference(
        rng, rate, size, "drawn", size, 1, 0.97
    ),
    "PPI++": partial(use.mean, how="random"),
    "PPI++, a near-perfect judge": partial(use.mean, how="random", correlation=0.98, grades=2),
    "PPI++, a useless judge": partial(use.mean, how="random", correlation=0.0),
    "PPI++, 40 tasks, some unscored": partial(
        use.mean, how="random", task_size=50, task_share=0.5, unscored=0.03
    ),
    "PPI++, a mean grade": partial(use.grades, how="random"),
    "PPI++, a slice of 30%": partial(use.one_slice, share=0.3, how="random"),
    "PPI++, difference": partial(use.difference, how="random"),
    "Sensitivity from a draw": partial(use.recall, kind=1),
    "Specificity from a draw": partial(use.recall, kind=0),
    "Rogan-Gladen, a draw": partial(use.carried, scheme="drawn"),
    "Rogan-Gladen, a draw, the same rate": partial(use.carried, scheme="drawn", shift=0.0),
    "Rogan-Gladen, a draw from 40 tasks": partial(use.carried, scheme="drawn", task_size=50, task_share=0.5),
    "Rogan-Gladen, random labels": partial(use.carried, scheme="random"),
    "Rogan-Gladen, halves by label": partial(use.carried, scheme="by label"),
    "Rogan-Gladen, halves by verdict": partial(use.carried, scheme="by verdict"),
    "Rogan-Gladen, difference": use.carried_difference,
}


def cell(trials: list[use.Trial]) -> str:
    """Coverage among the intervals given, their mean width, and the share refused."""
    given = [(found.low, truth, found.high) for found, truth in trials if found.low is not None]
    refused = 1 - len(given) / len(trials)
    if len(given) < 100:
        return f"{refused:.0%} refused"
    low, truth, high = np.array(given).T
    covered = np.mean((low - 1e-12 <= truth) & (truth <= high + 1e-12))
    return f"{covered:.3f} ({np.mean(high - low):.2f})".replace("0.", ".") + f", {refused:.0%} refused" * (
        refused > 0.005
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=600)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", action="append", default=[], help="rows whose name has this word")
    options = parser.parse_args()
    print("| Case |", " | ".join(f"{rate:.0%}, {size} labels" for rate, size in CELLS), "|")
    print("|---" * (len(CELLS) + 1) + "|")
    for name, scenario in SCENARIOS.items():
        if not options.only or any(word in name for word in options.only):
            rng = np.random.default_rng([options.seed, zlib.crc32(name.encode())])
            cells = [cell([scenario(rng, *each) for _ in range(options.draws)]) for each in CELLS]
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
