"""How often a gate passes a system that sits exactly at its threshold.

python benchmarks/gate_false_pass.py [REPEATS]
"""

import sys
from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any

import numpy as np

from judge_workbench.decision.gates.decide import apply_policy
from judge_workbench.decision.policy import read_policy
from judge_workbench.metrics.metric import Column, Observations
from judge_workbench.records import Dataset, Run
from judge_workbench.scoring.checks import Measured
from judge_workbench.scoring.scored import Scored
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.corrected import LabelledRuns, corrected_mean
from judge_workbench.stats.significance import tail_at
from judge_workbench.store import Results

Rng = np.random.Generator


def results(success: Floats, trials: int = 1) -> Scored:
    runs = [Run(str(at), str(at // trials)) for at in range(len(success))]
    column = Column(success.astype(float), np.ones(len(runs), np.int64))
    return Scored(
        Results(Dataset("runs", runs), []), Measured(Observations(runs, columns={"success": column})), {}
    )


def passes(scored: Scored, baseline: Scored | None = None, **limit: Any) -> bool:
    policy = read_policy({"gates": [{"metric": "success", **limit}]})
    return apply_policy(policy, scored, baseline, date.today()).status == "pass"


def independent(rng: Rng, size: int, rate: float) -> bool:
    return passes(results(rng.random(size) < rate), min=rate)


def clustered(rng: Rng, hidden: float) -> bool:
    success = rng.random(200) < np.repeat(rng.beta(1.6, 0.4, 50), 4)
    return passes(results(np.where(~success & (rng.random(200) < hidden), np.nan, success), 4), min=0.8)


def regressed(rng: Rng, dropped: float) -> bool:
    """10% of the tasks get worse and 5% better. Some of those that got worse are then left out."""
    kinds = rng.choice(4, 200, p=[0.7, 0.1, 0.05, 0.15])
    gone = (kinds == 1) & (rng.random(200) < dropped)
    kinds = kinds[np.argsort(gone, kind="stable")]
    return passes(results(kinds[: 200 - gone.sum()] % 2 == 0), results(kinds <= 1), max_drop=0.05)


def labelled_until_it_passes(rng: Rng, tail: Callable[[int], float]) -> bool:
    """Up to ten draws of 40 from 2,000 runs, within the strata of a lenient judge's verdicts."""
    good = rng.random(2000) < 0.7
    said = (rng.random(2000) < np.where(good, 0.97, 0.4)).astype(np.int64)
    order = np.empty(2000)
    for stratum in (said == 0, said == 1):
        order[stratum] = rng.permutation(stratum.sum()) / stratum.sum()
    for look in range(1, 11):
        chosen = order < look * 40 / 2000
        runs = LabelledRuns(np.where(chosen, good, np.nan), chosen, said, np.arange(2000))
        if (corrected_mean(runs, tail=tail(look)).low or 0) >= 0.7:
            return True
    return False


CASES: dict[str, Callable[[Rng], bool]] = {
    "`min: 0.8`, 50 runs": partial(independent, size=50, rate=0.8),
    "`min: 0.95`, 200 runs": partial(independent, size=200, rate=0.95),
    "`min: 0.8`, 50 tasks of 4 trials": partial(clustered, hidden=0),
    "The same, with a fifth of the failures unscored": partial(clustered, hidden=0.2),
    "`max_drop: 0.05`, 200 tasks": partial(regressed, dropped=0),
    "The same, with a third of the tasks that got worse left out": partial(regressed, dropped=1 / 3),
    "A corrected rate, with up to ten draws of 40 until it passes": partial(
        labelled_until_it_passes, tail=tail_at
    ),
    "The same, if every look used a 95% interval": partial(
        labelled_until_it_passes, tail=lambda _: tail_at(1)
    ),
}

if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print("| Gate | Wrongly passes |\n|---|---|")
    for name, case in CASES.items():
        rng = np.random.default_rng(0)
        print(f"| {name} | {np.mean([case(rng) for _ in range(repeats)]):.1%} |", flush=True)
