"""How often selective judging breaks its guarantee, and how much it accepts.

    python benchmarks/selective_validity.py

Real labels are hidden, drawn as `judge label` draws them, and then used to check what was accepted.
The synthetic runs are the worst case: just over the target at every threshold.
"""

import numpy as np

from judge_workbench import datasets
from judge_workbench.calibration.ratings import build_ratings, passing
from judge_workbench.calibration.selective import confidence_of
from judge_workbench.judging.recorded import recorded_verdicts
from judge_workbench.labelling.draws import JudgeScores, choose
from judge_workbench.records import Assessment
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.selective import walk
from judge_workbench.stats.stratified import allocate, stratify

DRAWS = 2000
REAL = [("trec-dl", 0.2), ("trec-dl", 0.25), ("summeval:consistency", 0.05), ("summeval:consistency", 0.1)]


def drawn(confidence: Floats, differs: Flags, strata: Ints, sizes: Ints, target: float) -> str:
    rng, weights, broken, shares = np.random.default_rng(0), (np.bincount(strata) / sizes)[strata], 0, []
    for _ in range(DRAWS):
        labelled = np.zeros(len(strata), dtype=bool)
        labelled[choose(strata, sizes, [], rng)] = True
        kept = walk(confidence, labelled, differs, weights, None, target).kept
        accepted = confidence >= (kept.threshold if kept else np.inf)
        broken += bool(kept and differs[accepted].mean() > target)
        shares.append(accepted.mean())
    some = f"accepted some in {np.mean(np.array(shares) > 0):.2f}, and {np.mean(shares):.2f} on average"
    return f"held in {1 - broken / DRAWS:.3f}; {some}"


def on_real_labels(name: str, target: float) -> None:
    data = datasets.load(name)
    scale, runs = data.scale, data.runs
    assert scale is not None
    assessment = Assessment(name, scale, recorded_verdicts(data.verdicts, runs, scale, None, None), "gpt-4o")
    scores, confidence = JudgeScores.of(assessment, runs), confidence_of(assessment, runs, None).values
    differs = scores.passes != passing(build_ratings(data.labels, runs, scale).consensus, scale)
    print(
        f"{name}, target {target}: {differs.mean():.3f} differ, and {differs[confidence == 1].mean():.3f} "
        "where all judges agree"
    )
    for size in (100, 200, 400):
        strata = stratify(scores.values, scores.passes, size)
        sizes = allocate(
            strata, scores.values, scores.passes, size, np.zeros(strata.max() + 1, dtype=np.int64)
        )
        print(f"  {size} labels: {drawn(confidence, differs, strata, sizes, target)}")


def at_the_edge(target: float = 0.1, runs: int = 6000) -> None:
    place = np.arange(runs)
    # Ten blocks of falling confidence. In each, four runs in five are in the lightly labelled stratum.
    confidence, strata = 1 - (place // 600) / 10, (place % 5 == 0).astype(np.int64)
    for where, among in {
        "evenly": place >= 0,
        "among heavy runs": strata == 0,
        "among light runs": strata == 1,
    }.items():
        differs = np.zeros(runs, dtype=bool)
        for block in np.unique(confidence):
            differs[np.flatnonzero(among & (confidence == block))[:61]] = True
        for sizes in ([160, 40], [100, 100], [300, 300]):
            print(
                f"mistakes {where}, labels {sizes}: "
                f"{drawn(confidence, differs, strata, np.array(sizes), target)}"
            )


def by_whole_tasks(together: float, target: float = 0.1, tasks: int = 100) -> None:
    """A task's runs share their fate with chance `together`. Any acceptance breaks the guarantee."""
    rng, broken = np.random.default_rng(0), 0
    for _ in range(DRAWS):
        task = np.repeat(np.arange(tasks), rng.integers(1, 10, tasks))
        luck = np.where((rng.random(tasks) < together)[task], rng.random(tasks)[task], rng.random(len(task)))
        every = np.ones(len(task))
        broken += walk(rng.random(tasks)[task], every > 0, luck < 0.101, every, task, target).kept is not None
    print(f"whole tasks, together {together}: held in {1 - broken / DRAWS:.3f}")


if __name__ == "__main__":
    for each in REAL:
        on_real_labels(*each)
    at_the_edge()
    for share in (0.5, 1.0):
        by_whole_tasks(share)
