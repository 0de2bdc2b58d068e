"""A match-up's corrected win rate, when the draw was stratified by slot and not by system."""

import numpy as np

from judge_workbench.scoring.comparison.matches import _seen_from
from judge_workbench.stats.corrected import LabelledRuns, corrected_mean


def test_it_covers_the_truth_and_still_gains_from_the_judge():
    rng, count, found = np.random.default_rng(0), 1200, []
    for _ in range(150):
        wins, in_b = rng.random(count) < 0.65, rng.random(count) < 0.5
        a_wins = wins != in_b
        # The judge leans to slot a, and the draw leans the other way.
        said_a = rng.random(count) < np.where(a_wins, 0.97, 0.2)
        chosen = rng.random(count) < np.where(said_a, 0.12, 0.2)
        runs = LabelledRuns(np.where(chosen, a_wins, np.nan), chosen, 1 * said_a, np.arange(count))
        found.append(corrected_mean(_seen_from(runs, list(range(0, count, 2)), in_b[::2])))
    labels_alone = 2 * 1.96 * np.sqrt(0.65 * 0.35 / np.mean([each.n for each in found]))
    assert np.mean([each.low <= 0.65 <= each.high for each in found]) >= 0.92
    assert np.mean([each.high - each.low for each in found]) < 0.9 * labels_alone
