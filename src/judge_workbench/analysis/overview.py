"""The record of an analysis: what it covers, and how often each judge errs. It has none of the runs' text."""

from collections import Counter

import numpy as np

from judge_workbench.analysis.disagreements import KINDS, Cases, ErrorCounts, Kind, kinds, outcomes
from judge_workbench.analysis.scope import ItemLevel, Scope
from judge_workbench.analysis.slices import error_rate
from judge_workbench.calibration.ratings import Ratings, passing
from judge_workbench.labelling.differences import apart
from judge_workbench.records import Estimate, Scale
from judge_workbench.records.record import Record
from judge_workbench.records.scale import BINARY
from judge_workbench.stats.means import proportion

_TRIED = 201
"""How many constant answers are tried on a continuous scale."""


class JudgeErrors(Record):
    """How often one judge errs, among the items that have a verdict and a consensus."""

    name: str
    counts: ErrorCounts
    error_rate: Estimate
    errors_by_kind: dict[Kind, int]


class ErrorOverview(Record):
    """The labelled items, and each judge's errors on them."""

    scale: Scale
    items: int
    tasks: int
    raters: int
    sources: dict[str, int]
    """How many of the labels are by people, by a model, or constructed."""
    weighted: bool
    """Whether the rates are weighted by the draw."""
    judges: list[JudgeErrors]
    """The one that is right most often comes first."""
    constant_error_rate: Estimate
    """That of the best constant answer, which a judge must beat to be of any use."""


class AnalysisRecord(Record):
    """What an analysis covers, and its main figures."""

    format: int = 1
    rubric: str | None
    level: ItemLevel
    dev_only: bool
    flattered: bool
    """Whether the rubric was tuned on these very tasks."""
    runs: int
    labels_left_out: int
    labelled: ErrorOverview | None


def describe(scope: Scope) -> AnalysisRecord:
    cases = scope.cases
    given = {(each.id, each.unit, each.rater) for each in scope.labels if not each.adjudicated}
    return AnalysisRecord(
        rubric=scope.question.name if scope.question else None,
        level=scope.level,
        dev_only=scope.dev_only,
        flattered=scope.dev_only and scope.is_tuned,
        runs=len(scope.runs),
        labels_left_out=max(len(given) - (len(cases.ratings.item) if cases else 0), 0),
        labelled=overview(cases) if cases else None,
    )


def overview(cases: Cases) -> ErrorOverview:
    ratings, judges, right = cases.ratings, [], {}
    every = np.ones(len(ratings.runs), dtype=bool)
    for judge, answers in cases.answers.items():
        met = outcomes(ratings, answers)
        # Not by the error rate, which a judge lowers by leaving the hard items unscored.
        right[judge] = ratings.design.mean(met.compared & ~met.wrong)
        of_errors = Counter(kind for kind, wrong in zip(kinds(ratings, met), met.wrong, strict=True) if wrong)
        judges.append(
            JudgeErrors(
                name=judge,
                counts=met.counts(every),
                error_rate=error_rate(met, ratings.design, every),
                errors_by_kind={kind: of_errors[kind] for kind in KINDS},
            )
        )
    return ErrorOverview(
        scale=ratings.scale,
        items=len(ratings.runs),
        tasks=len(np.unique(ratings.clusters)),
        raters=len(ratings.raters),
        sources=ratings.sources,
        weighted=ratings.weights is not None,
        judges=sorted(judges, key=lambda each: -right[each.name]),
        constant_error_rate=_constant_error_rate(ratings),
    )


def _constant_error_rate(ratings: Ratings) -> Estimate:
    scale, known = ratings.scale, ~np.isnan(ratings.consensus)
    if not known.any():
        return Estimate.undefined("no item has a consensus")
    people, design = ratings.consensus[known], ratings.design[known]
    if scale.pass_at is not None:
        people, scale = passing(people, scale), BINARY
    low, high = scale.ends
    answers = np.linspace(low, high, _TRIED) if scale.kind == "interval" else np.unique(people)
    best = min(answers, key=lambda answer: design.mean(apart(people, answer, scale)))
    return proportion(apart(people, best, scale), design)
