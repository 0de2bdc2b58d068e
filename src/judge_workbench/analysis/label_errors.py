"""Labels that the judges and the other raters confidently contradict: candidates for a second look.

This adapts confident learning (Northcutt, Jiang and Chuang, 2021). A logistic regression predicts each label
from the other opinions of its item, and is fitted on other tasks. So a judge counts for as much as it
has earned, and a lenient one's pass counts for little.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from judge_workbench.analysis.disagreements import Cases
from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.ratings import passing, unit_range
from judge_workbench.records import Scale
from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.significance import p_below

FOLDS = 5
FEWEST_OPINIONS = 2
_LEAST_CHANCE = 1e-6


class CannotTell(Exception):
    """These labels can't be checked. The message says why."""


@dataclass(frozen=True, slots=True)
class Suspect:
    """A label that the other opinions on its item contradict."""

    label: int
    """Its place among the labels of `Ratings`."""
    suggested: str
    doubt: float
    """One less the predicted chance of the label's class."""
    judges_against: int
    judges: int
    raters_against: int
    other_raters: int


def suspects(cases: Cases) -> list[Suspect]:
    """The most doubtful first. An item that an adjudicator settled has had its second look."""
    ratings = cases.ratings
    names, (given, by_judges, by_raters) = _class_names(ratings.scale), other_votes(cases)
    others = (by_judges + by_raters).sum(axis=1)
    if others.max() < FEWEST_OPINIONS:
        raise CannotTell("no item has two other opinions, and one judge against one rater settles nothing")
    chances = _held_out_chances(
        _features(cases, by_raters), given, ratings.clusters[ratings.item], len(names)
    )
    every, suggested = np.arange(len(given)), chances.argmax(axis=1)
    own = chances[every, given]
    # A class is predicted confidently where its chance reaches its mean among the labels of that class.
    usual = np.bincount(given, own, len(names)) / np.maximum(np.bincount(given, minlength=len(names)), 1)
    backing = (by_judges + by_raters)[every, suggested]
    flagged = (suggested != given) & (chances[every, suggested] >= usual[suggested]) & (own < usual[given])
    # Under a rare class, the prior alone can outweigh a label that the other opinions support.
    flagged &= (backing >= FEWEST_OPINIONS) & (2 * backing > others)
    if ratings.settled is not None:
        flagged &= ~ratings.settled[ratings.item]
    return [
        Suspect(
            at,
            names[suggested[at]],
            round(1 - float(own[at]), 6),
            *(count for votes in (by_judges, by_raters) for count in _against(votes[at], given[at])),
        )
        for at in np.flatnonzero(flagged)[np.argsort(own[flagged], kind="stable")].tolist()
    ]


def unchecked(cases: Cases) -> int:
    """How many labels have too few other opinions ever to be a suspect."""
    _, by_judges, by_raters = other_votes(cases)
    return int(((by_judges + by_raters).sum(axis=1) < FEWEST_OPINIONS).sum())


def _against(votes: Floats, given: int) -> tuple[int, int]:
    return int(votes.sum() - votes[given]), int(votes.sum())


def _class_names(scale: Scale) -> list[str]:
    """Neighbouring grades are a matter of taste, so grades count only by their side."""
    if not scale.graded:
        return list(map(str, scale.ranked))
    if scale.pass_at is not None:
        return ["fail", "pass"]
    return ["upper half", "lower half"] if scale.direction == "lower" else ["lower half", "upper half"]


def _classes(positions: Floats, scale: Scale) -> Floats:
    if not scale.graded:
        return positions
    if scale.pass_at is not None:
        return passing(positions, scale)
    return np.where(np.isnan(positions), np.nan, unit_range(positions, scale) >= 0.5)


def other_votes(cases: Cases) -> tuple[Ints, Floats, Floats]:
    """For each label: its class, the judges' votes for each class, and the other raters'."""
    ratings, item = cases.ratings, cases.ratings.item
    own = _votes(ratings.position, ratings.scale, ratings.scale)
    totals, by_judges = np.zeros((len(ratings.runs), own.shape[1])), np.zeros_like(own)
    np.add.at(totals, item, own)
    for answers in _independent(cases):
        by_judges += _votes(answers.position, answers.scale, ratings.scale)[item]
    return own.argmax(axis=1), by_judges, totals[item] - own


def _votes(positions: Floats, scale: Scale, of_labels: Scale) -> Floats:
    """A column for each class. An unscored item votes for none."""
    classes = np.arange(len(_class_names(of_labels)))
    return np.asarray(_classes(positions, scale)[:, None] == classes, dtype=np.float64)


def _independent(cases: Cases) -> list[Answers]:
    """A panel only repeats its members."""
    return [each for each in cases.answers.values() if not each.judge.is_composite]


def _features(cases: Cases, by_raters: Floats) -> Floats:
    ratings, item, features = cases.ratings, cases.ratings.item, [by_raters]
    if ratings.scale.graded:
        grades = unit_range(ratings.position, ratings.scale) - 0.5
        features.append(np.bincount(item, grades)[item] - grades)
    for answers in _independent(cases):
        said = _votes(answers.position, answers.scale, ratings.scale)
        features += [said[item], answers.probability[item] - 0.5]
        if answers.scale.graded:
            features.append(unit_range(answers.position, answers.scale)[item] - 0.5)
    return np.nan_to_num(np.column_stack(features))


def _held_out_chances(features: Floats, given: Ints, clusters: Ints, size: int) -> Floats:
    if len(np.unique(clusters)) < FOLDS:
        raise CannotTell(f"the labels come from fewer than {FOLDS} tasks")
    chances, priors = np.zeros((2, len(given), size))
    for fitted, held in GroupKFold(FOLDS).split(features, given, clusters):
        priors[held] = np.bincount(given[fitted], minlength=size) / len(fitted)
        if len(np.unique(given[fitted])) < 2:
            chances[held] = priors[held]
            continue
        model = LogisticRegression(max_iter=1000).fit(features[fitted], given[fitted])
        chances[np.ix_(held, model.classes_)] = model.predict_proba(features[held])
    with_them, without = (
        -np.log(np.maximum(each[np.arange(len(given)), given], _LEAST_CHANCE)) for each in (chances, priors)
    )
    if p_below(with_them - without, clusters, 0) > 0.05:
        raise CannotTell("the judges and the other raters aren't shown to predict these labels")
    return chances
