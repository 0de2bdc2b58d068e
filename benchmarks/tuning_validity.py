"""Thresholds fitted on dev and reported on test, on real labels; and how often test calls a tie a change.

python benchmarks/tuning_validity.py
"""

import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np

from judge_workbench import datasets
from judge_workbench.api.tune import tune
from judge_workbench.calibration.tuning import Goal, Objective, TuningSample, compare
from judge_workbench.records import BINARY, Run
from judge_workbench.report.blocks import number

SETS = ["trec-dl", *(f"summeval:{each}" for each in ("coherence", "consistency", "fluency", "relevance"))]
GOALS: tuple[Goal, ...] = ("balanced", "smaller")
TRIALS = 300


def on_real_labels(folder: Path) -> None:
    verdicts: Counter[str] = Counter()
    for name in SETS:
        for judge in dict.fromkeys(each.judge for each in datasets.load(name).verdicts):
            found = tune(name, to=folder / f"{verdicts.total()}.yaml", model=judge)
            verdicts[found.verdict] += 1
            line = f"{name:22}{judge:18}{found.verdict:11}"
            if found.written:
                own = found.metrics[found.goal]
                line += f"{found.written.changes[0]}: "
                line += f"{own.old.value:.3f} to {own.new.value:.3f}, "
                line += number(own.difference, sign="+")
            print(line)
    print(dict(verdicts))


def false_alarms(goal: Goal, tasks: int, runs_a_task: int, tilted: bool) -> float:
    """Two equally good judges, each with its own luck on each task. Failures are a quarter of the runs."""
    rng, size, wrong = np.random.default_rng(0), tasks * runs_a_task, 0
    task = np.arange(size) // runs_a_task
    runs = [Run(str(at), task=str(each)) for at, each in enumerate(task)]
    objective = Objective(BINARY, goal)
    for _ in range(TRIALS):
        weights = rng.choice([1.0, 6.0], size) if tilted else np.ones(size)
        test = TuningSample(BINARY, runs, 1.0 * (rng.random(size) < 0.75), np.ones(size, dtype=bool), weights)
        old, new = (1.0 * (rng.random(size) < rng.beta(2, 0.5, tasks)[task]) for _ in range(2))
        wrong += compare(test, old, new, objective)[objective.name].verdict != "not-shown"
    return wrong / TRIALS


def main() -> None:
    # These looks at test don't belong in the user's tuning log.
    with tempfile.TemporaryDirectory() as folder, mock.patch("judge_workbench.workflows.tune.home") as home:
        home.return_value = Path(folder)
        on_real_labels(Path(folder))
    for goal in GOALS:
        for design in ((50, 1, False), (100, 1, True), (20, 5, False), (60, 5, True)):
            print(
                f"{goal}, (tasks, runs a task, tilted) = {design}: {false_alarms(goal, *design):.3f} "
                "false alarms"
            )


if __name__ == "__main__":
    main()
