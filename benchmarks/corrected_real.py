"""Coverage, and what a label is worth, on real labels and recorded verdicts. Prints Markdown tables.

OMP_NUM_THREADS=1 python benchmarks/corrected_real.py [--draws N] [--development]

ppi-python gets a column if it is installed. It is no dependency of the project.
"""

import argparse
from importlib.util import find_spec

import numpy as np
import pandas as pd
from corrected_data import Population, real
from corrected_scenarios import label, said

import judge_workbench as jw
from judge_workbench.stats.allocation import expected_width
from judge_workbench.stats.corrected import corrected_mean
from judge_workbench.stats.proportion import proportion

SIZES = (50, 100, 200)
HELD_OUT = (("trec-dl", "gpt-4o"), ("summeval:consistency", "gpt-4o"))
DEVELOPMENT = (
    ("summeval:coherence", "gpt-4o"),
    ("summeval:fluency", "gpt-4o"),
    ("summeval:relevance", "gpt-4o"),
    ("agentprocessbench", "gpt-5.2"),
)
COLUMNS = ("Labels alone", "`jw.draw_sample`", "`judge label`", "Our PPI++", "ppi-python")


def intervals(runs: Population, size: int, seed: int) -> list[tuple[float, float]]:
    """One for each of `COLUMNS`, about these runs. All but the stratified two share a random sample."""
    rng = np.random.default_rng([seed, size])
    random = label(rng, runs, size, how="random")
    found = [
        proportion(runs.labels[random.chosen]),
        jw.corrected_mean(jw.draw_sample(pd.Series(runs.scores), n=size, seed=seed), pd.Series(runs.labels)),
        corrected_mean(label(rng, runs, size), about="runs"),
        corrected_mean(random, about="runs"),
    ]
    ends = [(each.low, each.high) for each in found]
    if find_spec("ppi_py"):
        from ppi_py import ppi_mean_ci

        seen, scores = random.chosen, random.predictions
        low, high = ppi_mean_ci(runs.labels[seen], scores[seen], scores[~seen], alpha=0.05)
        ends.append((low.item(), high.item()))
    return ends


def worth_row(runs: Population, size: int, draws: int) -> list[str]:
    low, high = np.array([intervals(runs, size, seed) for seed in range(draws)]).T
    truth, widths = runs.labels.mean(), (high - low).mean(axis=1)
    covered = ((low <= truth) & (truth <= high)).mean(axis=1)
    cells = [
        f"{share:.3f}, {(widths[0] / width) ** 2:.2f}".lstrip("0")
        for share, width in zip(covered, widths, strict=True)
    ]
    return [*cells, *["not installed"] * (len(COLUMNS) - len(cells))]


def width_row(runs: Population, size: int) -> list[str]:
    """The forecasts for the system, and the mean width over draws."""
    rng = np.random.default_rng(size)
    first = label(rng, runs, size)
    forecasts = expected_width(first.strata, *said(runs), np.bincount(first.strata[first.chosen]), runs.tasks)
    found = [corrected_mean(label(rng, runs, size)) for _ in range(200)]
    return [
        f"{each:.3f}".lstrip("0") for each in (*forecasts, np.mean([each.high - each.low for each in found]))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5000)
    parser.add_argument("--development", action="store_true", help="sets that the prior was chosen on")
    options = parser.parse_args()
    sets = {name: real(name, judge) for name, judge in (DEVELOPMENT if options.development else HELD_OUT)}
    for name, runs in sets.items():
        print(f"{name}: {len(runs.labels):,} runs, of which people pass {runs.labels.mean():.3f}")
    for columns, row in (
        (COLUMNS, lambda runs, size: worth_row(runs, size, options.draws)),
        (("Forecast, good judge", "Forecast, useless judge", "Realised"), width_row),
    ):
        print("\n| Data | Labels |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 2) + "|")
        for name, runs in sets.items():
            for size in SIZES:
                print(f"| `{name}` | {size} |", " | ".join(row(runs, size)), "|", flush=True)


if __name__ == "__main__":
    main()
