"""What a bias does to the number that the user would report."""

from dataclasses import replace

import numpy as np

from judge_workbench.calibration.bias.outcome import Result
from judge_workbench.calibration.bias.probes import Probes, Trials, on_unit_scale
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.records import Estimate
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.design import SampleDesign
from judge_workbench.stats.means import bounded_mean
from judge_workbench.stats.regression import length_controlled_win_rate


def mean_score(scores: Floats, design: SampleDesign) -> Estimate:
    """The mean of the scores in 0..1 that there are."""
    known = ~np.isnan(scores)
    if not known.any():
        return Estimate.undefined("no item was scored")
    return bounded_mean(scores[known], design[known], low=0, high=1)


def probe_impact(trials: Trials, probes: Probes, *, lure: bool) -> tuple[Result, str]:
    """The result without and with an alteration, and a clause that says so."""
    scale = probes.scale
    if scale.kind == "nominal":
        return {}, ""
    both = ~np.isnan(trials.first + trials.altered)
    sides = [np.where(both, each, np.nan) for each in (trials.first, trials.altered)]
    measure = "win rate" if scale.kind == "pairwise" else "mean score"
    if scale.pass_at is not None:
        mark = on_unit_scale(np.array([scale.position(scale.pass_at)]), scale)
        measure, sides = "pass rate", [np.where(both, each >= mark, np.nan) for each in sides]
    if lure or scale.kind == "pairwise":
        measure += " of bad texts" if lure else " of the altered side"
        before, after = (mean_score(each, trials.design) for each in sides)
    else:
        before, after = (_as_labelled(each, trials, probes.bad_share) for each in sides)
    impact = {"measure": measure, "unaltered": before, "altered": after}
    if before.value is None or after.value is None:
        return impact, ""
    return impact, f"; the {measure} is {after.value:.0%} altered and {before.value:.0%} unaltered"


def _as_labelled(scores: Floats, trials: Trials, bad_share: float) -> Estimate:
    """The mean over real runs, with the good and the bad weighted back to their shares of the labels."""
    weights = {name: share for name, share in (("good", 1 - bad_share), ("bad", bad_share)) if share}
    parts = [mean_score(np.where(trials.origin == name, scores, np.nan), trials.design) for name in weights]
    if any(part.value is None for part in parts):
        return Estimate.undefined("the scored probes lack either good runs or bad ones")

    def weighted(values: list[float | None]) -> float | None:
        if None in values:
            return None
        return min(
            sum(share * (each or 0) for share, each in zip(weights.values(), values, strict=True)), 1.0
        )

    # Margins are added, not their squares, since the good and the bad may share tasks.
    return Estimate(
        weighted([part.value for part in parts]),
        weighted([part.low for part in parts]),
        weighted([part.high for part in parts]),
        sum(part.n for part in parts),
        "bounded score, weighted by label",
        next((part.reason for part in parts if part.reason), None),
    )


def win_rates(ratings: Ratings, wins: Floats, differences: Floats) -> tuple[Result, str]:
    """The raw and length-controlled win rates of `a`, or of one system where the same two always meet."""
    matches = {frozenset((run.system_a, run.system_b)) for run in ratings.runs}
    side = "a"
    if len(matches) == 1 and len(systems := matches.pop()) == 2 and None not in systems:
        side = str(ratings.runs[0].system_a)
        second = np.array([run.system_b == side for run in ratings.runs])
        wins, differences = np.where(second, 1 - wins, wins), np.where(second, -differences, differences)
    raw = mean_score(wins, ratings.design)
    known = ~np.isnan(wins + differences)
    controlled = length_controlled_win_rate(wins[known], differences[known], ratings.design[known])
    if np.isnan(differences).all():
        controlled = replace(controlled, reason="the runs have no texts to measure")
    impact = {"of": side, "win_rate": raw, "length_controlled_win_rate": controlled}
    if raw.value is None or controlled.value is None:
        return impact, ""
    name = "side a" if side == "a" else side
    return impact, f"; {name} wins {raw.value:.0%}, and would win {controlled.value:.0%} at equal length"
