"""Do a judge's error rates carry from one system to another? On TriviaQA. Prints a Markdown table.

OMP_NUM_THREADS=1 python benchmarks/carried_real.py [--draws N]

An interval covers when it holds people's pass rate over all 400 answers of the system that it is about.
"""

import argparse
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import judge_workbench as jw
from judge_workbench.datasets import load
from judge_workbench.records import Estimate
from judge_workbench.stats.rogan_gladen import error_rates, rogan_gladen

Trials = list[tuple[Estimate, float]]
"""Each estimate, with people's rate."""

LABELS = 100
COLUMNS = ("Carried error rates", f"{LABELS} new labels, about the system", "The same, about these runs")


def answers() -> dict[str, pd.DataFrame]:
    """For each system, a row for each question: whether people pass the answer, and each judge."""
    data = load("triviaqa")
    said = [(each.id, "human", each.label) for each in data.labels]
    said += [(each.id, each.judge, each.verdict) for each in data.verdicts]
    passes = pd.DataFrame(said).pivot_table(index=0, columns=1, values=2, aggfunc="first") == "pass"
    return dict(iter(passes.groupby({run.id: run.system for run in data.runs})))


def carried(calibrated: pd.DataFrame, new: pd.DataFrame, judge: str) -> Estimate:
    truth, said = (calibrated[each].to_numpy(float) for each in ("human", judge))
    rates = error_rates(truth, said, np.arange(len(truth)), None, None)
    return rogan_gladen(new[judge].to_numpy(), np.arange(len(new)), rates)


def as_a_user_would(calibrated: pd.DataFrame, new: pd.DataFrame, judge: str) -> Estimate:
    """What `carried` is a short cut for."""
    before, after = (
        each[[judge, "human"]].set_axis(["judge", "human"], axis=1).reset_index(names="id")
        for each in (calibrated, new)
    )
    with TemporaryDirectory() as folder:
        jw.calibrate(before, out=folder)
        record = Path(folder, "calibration.json")
        scored = jw.score(after.drop(columns="human"), calibration=record, carry_error_rates=True)
    return scored.metrics["verdict.corrected"]


def from_labels(new: pd.DataFrame, judge: str, seed: int) -> list[Estimate]:
    tasks = pd.Series(new.index, new.index)
    sample = jw.draw_sample(new[judge].astype(float), n=LABELS, seed=seed, pass_at=1, tasks=tasks)
    return [jw.corrected_mean(sample, new["human"], about=each) for each in ("system", "runs")]


def trials(systems: list[pd.DataFrame], judge: str, draws: int) -> list[Trials]:
    """One list for each of `COLUMNS`."""
    pairs = [(carried(old, new, judge), new["human"].mean()) for old, new in permutations(systems, 2)]
    drawn = [
        [(each, new["human"].mean()) for each in from_labels(new, judge, seed)]
        for at, new in enumerate(systems)
        for seed in range(at * draws, (at + 1) * draws)
    ]
    return [pairs, *map(list, zip(*drawn, strict=True))]


def cell(found: Trials, *, counted: bool) -> str:
    given = [(each.low, each.high, rate) for each, rate in found if each.low is not None]
    if not given:
        return "All refused"
    low, high, rate = np.array(given).T
    held = (low <= rate) & (rate <= high)
    count = f"{held.sum()} of {len(held)}, " * counted
    return f"{count}{held.mean():.0%} ({(high - low).mean():.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=100, help="For each judge and system.")
    draws, systems = parser.parse_args().draws, list(answers().values())
    short, whole = (way(*systems[:2], "GPT-4") for way in (carried, as_a_user_would))
    assert np.allclose((short.low, short.high), (whole.low, whole.high)), (short, whole)
    rows = {judge: trials(systems, judge, draws) for judge in systems[0].columns.drop("human")}
    rows["All"] = [[each for own in column for each in own] for column in zip(*rows.values(), strict=True)]
    print(f"| Judge | {' | '.join(COLUMNS)} |\n|---|---|---|---|")
    for judge, columns in rows.items():
        print(f"| {judge} | {' | '.join(cell(each, counted=not at) for at, each in enumerate(columns))} |")


if __name__ == "__main__":
    main()
