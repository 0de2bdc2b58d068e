"""Coverage, and what a label is worth, on real labels and recorded verdicts. Prints Markdown tables.

OMP_NUM_THREADS=1 python benchmarks/corrected_real.py [--draws N] [--development]

ppi-python gets a column if it is installed. It is no dependency of the project. The PPI++ columns are
slow, and get a fifth of the draws.
"""

import argparse
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
from corrected_data import Population, real
from corrected_scenarios import label, said

import judge_workbench as jw
from judge_workbench.stats.clusters import TAIL
from judge_workbench.stats.corrected import corrected_mean, fit_ppi
from judge_workbench.stats.means import proportion
from judge_workbench.stats.stratified import Strata, expected_width

Intervals = list[tuple[float, float]]

SIZES = (50, 100, 200)
HELD_OUT = (("trec-dl", "gpt-4o"), ("summeval:consistency", "gpt-4o"))
DEVELOPMENT = (
    ("summeval:coherence", "gpt-4o"),
    ("summeval:fluency", "gpt-4o"),
    ("summeval:relevance", "gpt-4o"),
    ("agentprocessbench", "gpt-5.2"),
)
COLUMNS = ("Labels alone", "Stratified", "Stratified, with `pass_at`", "Our PPI++", "ppi-python")


def ends(strata: Strata) -> tuple[float, float]:
    """The interval about these runs, by the code that `jw.corrected_mean` ends in."""
    below, above = (each.margin_below(None, TAIL) for each in (strata, strata.mirrored()))
    return strata.mean - below, strata.mean + above


def stratified(runs: Population, size: int, draws: int, pass_at: float | None) -> Intervals:
    """The seed only changes how many passes each stratum yields, so those counts are drawn directly."""
    scores, labels = pd.Series(runs.scores), pd.Series(runs.labels)
    sample = jw.draw_sample(scores, n=size, pass_at=pass_at)
    codes, drawn = sample._drawn.strata, sample.ids
    sizes, counts = np.bincount(codes), np.bincount(codes[drawn])
    passes = np.bincount(codes, runs.labels).astype(int)

    @cache
    def interval(*found: int) -> tuple[float, float]:
        means = np.array(found) / counts
        return ends(Strata(sizes, counts.astype(float), means, means * (1 - means)))

    public = jw.corrected_mean(sample, labels)
    assert np.allclose(interval(*np.bincount(codes[drawn], runs.labels[drawn])), (public.low, public.high))
    found = np.random.default_rng(size).hypergeometric(passes, sizes - passes, counts, (draws, len(sizes)))
    return [interval(*each) for each in found.tolist()]


def labels_alone(runs: Population, size: int, draws: int) -> Intervals:
    passes = int(runs.labels.sum())
    found = np.random.default_rng(size).hypergeometric(passes, len(runs.labels) - passes, size, draws)
    wilson = {each: proportion(np.arange(size) < each) for each in set(found.tolist())}
    return [(wilson[each].low, wilson[each].high) for each in found.tolist()]


def prediction_powered(runs: Population, size: int, draws: int) -> list[Intervals]:
    """Ours and ppi-python's, on the same simple random samples."""
    rng, scores, ours, theirs = np.random.default_rng(size), said(runs)[0], [], []
    ppi = import_module("ppi_py") if find_spec("ppi_py") else None
    for _ in range(draws):
        seen = np.zeros(len(scores), dtype=bool)
        seen[rng.choice(len(scores), size, replace=False)] = True
        ours.append(ends(fit_ppi(np.where(seen, runs.labels, np.nan), scores).strata))
        if ppi:
            low, high = ppi.ppi_mean_ci(runs.labels[seen], scores[seen], scores[~seen], alpha=0.05)
            theirs.append((low.item(), high.item()))
    return [ours, theirs]


def worth_row(runs: Population, size: int, draws: int) -> list[str]:
    """Coverage, and the squared ratio of the mean width with labels alone to this mean width."""
    truth, alone = runs.labels.mean(), labels_alone(runs, size, draws)

    def cell(intervals: Intervals) -> str:
        low, high = np.array(intervals).T
        worth = (np.diff(alone).mean() / np.mean(high - low)) ** 2
        return f"{np.mean((low <= truth) & (truth <= high)):.3f}, {worth:.2f}".lstrip("0")

    drawn = [stratified(runs, size, draws, mark) for mark in (None, runs.pass_at)]
    columns = [alone, *drawn, *prediction_powered(runs, size, draws // 5)]
    return [cell(each) if each else "not installed" for each in columns]


def width_row(runs: Population, size: int) -> list[str]:
    """The forecasts for the system, and the mean width over draws."""
    rng = np.random.default_rng(size)
    first = label(rng, runs, size)
    forecasts = expected_width(first.strata, *said(runs), np.bincount(first.strata[first.chosen]), runs.tasks)
    found = [corrected_mean(label(rng, runs, size)) for _ in range(100)]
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
