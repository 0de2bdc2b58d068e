"""Ratings and answers from arrays of positions, with NaN for a missing label or an unscored item."""

import numpy as np

from judge_workbench.calibration.answers import answers_from
from judge_workbench.calibration.ratings import build_ratings
from judge_workbench.records import BINARY, JudgeInfo, Judgement, Label, Run, Scale, Status

FIVE = Scale.from_text("1..5")
CONTINUOUS = Scale.from_text("0.0..4.0")
NOMINAL = Scale.from_text("nominal:x,y,z")


def value_at(position, scale):
    return float(position) if scale.kind == "interval" else scale.levels[int(position)]


def rated(table, scale=BINARY, **columns):
    """`table` has a row for each rater. `columns` are fields of the runs, with an entry for each item."""
    table = np.atleast_2d(np.asarray(table, dtype=float))
    runs = [
        Run(str(item), **{name: str(column[item]) for name, column in columns.items()})
        for item in range(table.shape[1])
    ]
    labels = [
        Label(str(item), f"r{rater}", str(value_at(table[rater, item], scale)))
        for rater, item in np.argwhere(~np.isnan(table))
    ]
    return build_ratings(labels, runs, scale)


def judgement_at(position, scale, probability=None):
    if np.isnan(position):
        return Judgement(Status.ERROR)
    return Judgement(Status.SCORED, value_at(position, scale), probability)


def answered(positions, scale=BINARY, probabilities=None, name="judge", pass_fail_only=False):
    probabilities = [None] * len(positions) if probabilities is None else probabilities
    judgements = [judgement_at(float(at), scale, p) for at, p in zip(positions, probabilities, strict=True)]
    return answers_from(
        JudgeInfo(name=name, kind="recorded", fingerprint=name, pass_fail_only=pass_fail_only),
        scale,
        judgements,
    )


def flipped(rng, truth, error, raters=None):
    """Passes and failures, each wrong with chance `error`."""
    shape = len(truth) if raters is None else (raters, len(truth))
    return (truth ^ (rng.random(shape) < error)).astype(float)


def graded(rng, quality, noise, raters=None):
    """Positions on a five-point scale."""
    shape = len(quality) if raters is None else (raters, len(quality))
    return np.clip(np.round(2 + quality + noise * rng.normal(size=shape)), 0, 4)
