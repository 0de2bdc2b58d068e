"""The labelled items of a rubric, and where each judge differs from people on them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from judge_workbench.calibration.answers import Answers, line_up
from judge_workbench.calibration.ratings import Ratings, passing, unit_range
from judge_workbench.calibration.selective import own_backing, verdict_probability
from judge_workbench.labelling.differences import apart
from judge_workbench.records import Assessment, Dataset, Judgement, Run, Scale, Value
from judge_workbench.records.record import Record
from judge_workbench.rubrics.rubric import Threshold
from judge_workbench.stats.arrays import Flags, Floats
from judge_workbench.workspace.questions import Question, questions
from judge_workbench.workspace.ratings import LabelRatings
from judge_workbench.workspace.source import Source


@dataclass(frozen=True)
class Cases:
    """The labelled runs or steps of one rubric, with what each judge said of them, in one order."""

    rubric: str
    ratings: Ratings
    answers: dict[str, Answers]
    """By the judge's name."""
    lead: str
    """The judge whose verdicts the scores rest on."""
    thresholds: Mapping[str, Threshold] = field(default_factory=dict)
    """Those that `judge tune` fitted, by the judge's name."""

    @classmethod
    def of(cls, assessment: Assessment, ratings: Ratings) -> "Cases":
        answers = {each.judge.name: line_up(each, ratings) for each in assessment.verdicts}
        return cls(assessment.name, ratings, answers, assessment.lead)

    def subset(self, item_positions: ArrayLike) -> "Cases":
        answers = {name: each.subset(item_positions) for name, each in self.answers.items()}
        return replace(self, ratings=self.ratings.subset(item_positions), answers=answers)


def labelled_cases(source: Source) -> list[Cases]:
    """An entry for each rubric that has labels; for trajectories, one for runs and one for steps."""
    return [
        cases
        for assessment, question in zip(source.stored, questions(source), strict=True)
        for cases in cases_of(assessment, question, source.dataset)
    ]


def cases_of(assessment: Assessment, question: Question, dataset: Dataset) -> list[Cases]:
    if not question.labels:
        return []
    thresholds = question.rubric.thresholds if question.rubric else {}
    # A threshold is fitted for whole runs, and leaves the verdicts on steps as they were.
    return [
        replace(Cases.of(assessment, ratings), thresholds={} if ratings.of_steps else thresholds)
        for ratings in LabelRatings.of(question, dataset).ratings
    ]


Basis = Literal["probability", "repeats", "orders", "distance"]
Kind = Literal["judge-alone", "one-rater", "people-disagree"]
KINDS: dict[Kind, str] = {
    "judge-alone": "The judge alone is wrong",
    "one-rater": "One rater only, so can't tell",
    "people-disagree": "People also disagree",
}
"""In words, and from the most telling against the judge to the least."""
Labels = tuple[tuple[str, Value], ...]


class ErrorCounts(Record):
    """As a calibration counts them: an item with no majority is not also unscored."""

    items: int
    unscored: int
    no_majority: int
    errors: int


@dataclass(frozen=True)
class Outcomes:
    """One judge's verdicts against the labels. Only an item that is `compared` can differ or cross."""

    scored: Flags
    has_consensus: Flags
    compared: Flags
    """There is both a verdict and a consensus."""
    differs: Flags
    crosses: Flags | None
    """One passes and the other fails. `None` where the scale has no pass mark."""
    distance: Floats
    """From the consensus, as a share of the scale. NaN unless both are grades, or sides of a pair."""
    covered: Flags
    """The run's test has the check."""
    contested: Flags
    """The raters differ among themselves: on the side of the pass mark, if the judge crosses it. A grade
    that is further from them all than they are from each other is not excused by that."""

    @property
    def wrong(self) -> Flags:
        """The errors that change a decision: across the pass mark or, without one, any difference."""
        return self.differs if self.crosses is None else self.crosses

    def counts(self, among: Flags) -> ErrorCounts:
        among = among & self.covered
        return ErrorCounts(
            items=int(among.sum()),
            unscored=int((among & self.has_consensus & ~self.scored).sum()),
            no_majority=int((among & ~self.has_consensus).sum()),
            errors=int((among & self.wrong).sum()),
        )


def outcomes(ratings: Ratings, answers: Answers) -> Outcomes:
    scale, people, said = ratings.scale, ratings.consensus, answers.position
    alike = answers.share_scale(ratings)
    scored, has_consensus = ~np.isnan(said), ~np.isnan(people)
    compared = scored & has_consensus & (alike or scale.pass_at is not None)
    differs = compared & alike & apart(people, said, scale)
    lowest, highest = _range(ratings)
    contested, crosses = apart(lowest, highest, scale), None
    if alike and scale.graded:
        contested &= ~(np.round(np.maximum(lowest - said, said - highest) - (highest - lowest), 9) > 0)
    if scale.pass_at is not None:
        crosses = compared & (passing(people, scale) != passing(said, answers.scale))
        differs |= crosses
        contested = np.where(
            crosses | (not alike), passing(lowest, scale) != passing(highest, scale), contested
        )
    distance = np.full(len(said), np.nan)
    if alike and (scale.graded or scale.kind == "pairwise"):
        distance = np.abs(unit_range(said, scale) - unit_range(people, scale))
    covered = np.array([answers.judge.covers(each) for each in answers.judgements], dtype=bool)
    return Outcomes(scored, has_consensus, compared, differs, crosses, distance, covered, contested)


@dataclass(frozen=True, slots=True)
class Disagreement:
    """One judge's verdict on an item whose labels differ from it."""

    judge: str
    item: int
    """Its place among the items of `Cases.ratings`."""
    run: Run
    unit: str | None
    labels: Labels
    """Each rater, with their label."""
    consensus: Value | None
    """`None` where the raters have no majority, so that any verdict differs from some of them."""
    adjudicated: bool
    verdict: Value
    judgement: Judgement
    kind: Kind
    crosses_pass_mark: bool | None
    """`None` without a pass mark or a consensus."""
    distance: float | None
    """From the consensus, as a share of the scale, for grades and pairs."""
    confidence: float | None
    confidence_from: Basis | None
    weight: float
    """How many runs this one stands for in its draw; 1 where all stand for as many."""

    @property
    def reason(self) -> str | None:
        """The judge's own, or else that of a repeat or an order that gave the same verdict."""
        return reason_for(self.judgement)


@dataclass(frozen=True, slots=True)
class DisagreementCounts:
    """Where one judge's items went: the rest add up to `items`. `differ` and `no_majority` are listed."""

    items: int
    agree: int
    differ: int
    no_majority: int
    unscored: int


def disagreements(cases: Cases) -> list[Disagreement]:
    """One for each judge and item where they differ. `tallies` counts the rest, the unscored among them.

    Those that cross the pass mark come first and those with no majority last. Within each, the most
    confident come first.
    """
    labels, consensus = labels_by_item(cases.ratings), values_at(cases.ratings.consensus, cases.ratings.scale)
    found = [each for judge in cases.answers for each in _of_judge(cases, judge, labels, consensus)]
    rank = {kind: at for at, kind in enumerate(KINDS)}
    return sorted(
        found,
        key=lambda each: (
            each.consensus is None,
            not each.crosses_pass_mark,
            1 if each.confidence is None else -each.confidence,
            rank[each.kind],
            -(each.distance or 0),
            each.item,
        ),
    )


def tallies(cases: Cases) -> dict[str, DisagreementCounts]:
    """By the judge's name."""
    found = {}
    for judge, answers in cases.answers.items():
        met = outcomes(cases.ratings, answers)
        parts = (met.compared & ~met.differs, met.differs, met.scored & ~met.compared, ~met.scored)
        found[judge] = DisagreementCounts(len(met.scored), *(int(each.sum()) for each in parts))
    return found


def listed(met: Outcomes) -> list[int]:
    """The items that count as disagreements."""
    return np.flatnonzero(met.differs | (met.scored & ~met.compared)).tolist()


def kinds(ratings: Ratings, met: Outcomes) -> list[Kind]:
    """The kind that a disagreement on each item would be."""
    names = list(KINDS)
    return [names[code] for code in np.where(met.contested, 2, ratings.label_counts == 1).tolist()]


def labels_by_item(ratings: Ratings) -> list[Labels]:
    found: list[list[tuple[str, Value]]] = [[] for _ in ratings.runs]
    values = values_at(ratings.position, ratings.scale)
    for item, rater, value in zip(ratings.item.tolist(), ratings.rater.tolist(), values, strict=True):
        if value is not None:
            found[item].append((ratings.raters[rater], value))
    return list(map(tuple, found))


def reason_for(judgement: Judgement) -> str | None:
    if judgement.reason:
        return judgement.reason
    parts = (each for each in (*judgement.repeats, *judgement.orders) if each.verdict == judgement.verdict)
    return next(filter(None, map(reason_for, parts)), None)


def confidence(
    judgement: Judgement, scale: Scale, threshold: Threshold | None, distance: float | None = None
) -> tuple[float | None, Basis | None]:
    """From 0 to 1. It ranks verdicts, and is not the chance that one is right.

    `distance` stands in, for ranking disagreements, where the judge gives no sign of its own.
    """
    if (chance := verdict_probability(judgement, scale, threshold)) is not None:
        return round(chance, 6), "probability"
    if (judgement.repeats or judgement.orders) and (
        share := own_backing(judgement, scale, threshold)
    ) is not None:
        return round(share, 6), "repeats" if len(judgement.repeats) > 1 else "orders"
    return (None, None) if distance is None else (distance, "distance")


def values_at(positions: Floats, scale: Scale) -> list[Value | None]:
    """The values that positions stand for, with `None` for NaN."""
    known = zip(positions.tolist(), (~np.isnan(positions)).tolist(), strict=True)
    return [scale.value_at(at) if is_known else None for at, is_known in known]


def _range(ratings: Ratings) -> tuple[Floats, Floats]:
    """Each item's lowest and highest label, an adjudicator's included."""
    lowest, highest = ratings.consensus.copy(), ratings.consensus.copy()
    np.fmin.at(lowest, ratings.item, ratings.position)
    np.fmax.at(highest, ratings.item, ratings.position)
    return lowest, highest


def _of_judge(
    cases: Cases, judge: str, labels: list[Labels], consensus: list[Value | None]
) -> Iterator[Disagreement]:
    ratings, answers, threshold = cases.ratings, cases.answers[judge], cases.thresholds.get(judge)
    met = outcomes(ratings, answers)
    kind, distances = (
        kinds(ratings, met),
        np.where(np.isnan(met.distance), -1, met.distance.round(6)).tolist(),
    )
    for at in listed(met):
        judgement, distance = answers.judgements[at], None if distances[at] < 0 else distances[at]
        if judgement.verdict is not None:
            yield Disagreement(
                judge,
                at,
                ratings.runs[at],
                ratings.units[at],
                labels[at],
                consensus[at],
                ratings.settled is not None and bool(ratings.settled[at]),
                judgement.verdict,
                judgement,
                kind[at],
                None if met.crosses is None or consensus[at] is None else bool(met.crosses[at]),
                distance,
                *confidence(judgement, answers.scale, threshold, distance),
                1.0 if ratings.weights is None else float(ratings.weights[at]),
            )
