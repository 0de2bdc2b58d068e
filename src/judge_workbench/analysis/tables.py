"""Runs, labels and verdicts as tidy tables, each alone and all lined up."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pandas import DataFrame, Series

from judge_workbench.analysis import columns
from judge_workbench.analysis.cases import Cases
from judge_workbench.analysis.confidence import confidence
from judge_workbench.analysis.disagreements import kinds, labels_by_item, listed, reason_for
from judge_workbench.analysis.outcomes import outcomes, values_at
from judge_workbench.calibration.answers import of_unit
from judge_workbench.calibration.ratings import Ratings, passing
from judge_workbench.records import Assessment, Label, Run, Scale
from judge_workbench.records.run import RUN_FIELDS
from judge_workbench.stats.arrays import Flags, Floats


def runs_table(runs: Sequence[Run]) -> DataFrame:
    """The usual fields, then the others that some run has, then the user's own columns."""
    found = columns.table(([getattr(run, name) for name in columns.RUNS] for run in runs), columns.RUNS)
    more = {name: [getattr(run, name) for run in runs] for name in RUN_FIELDS if name not in columns.RUNS}
    more = {name: values for name, values in more.items() if any(each is not None for each in values)}
    for name in dict.fromkeys(name for run in runs for name in run.metadata):
        more[f"metadata.{name}" if name in RUN_FIELDS else name] = [run.metadata.get(name) for run in runs]
    return found.join(
        DataFrame({name: _inferred(values) for name, values in more.items()}, index=found.index)
    )


def _inferred(values: list[Any]) -> "Series[Any]":
    found = Series(values, dtype=object)
    is_numeric = all(each is None or isinstance(each, int | float) for each in values)
    return found.infer_objects() if is_numeric else found


def labels_table(labels: Sequence[Label], scale: Scale, ratings: Ratings | None) -> DataFrame:
    items = set(zip((run.id for run in ratings.runs), ratings.units, strict=True)) if ratings else set()
    sources = ratings.sources if ratings else {}
    values = {text: scale.parse(text) for text in {each.label for each in labels}}
    rows = (
        (
            *(each.id, each.unit, each.rater, values[each.label], each.source, each.draw, each.adjudicated),
            (each.id, each.unit) in items and each.source in sources,
        )
        for each in labels
    )
    return columns.table(rows, columns.LABELS)


def verdicts_table(assessment: Assessment | None, runs: Sequence[Run], *, of_units: bool) -> DataFrame:
    """A run that has no verdicts on units still has a row, which shows its status."""

    def rows() -> Iterator[tuple[Any, ...]]:
        for verdicts in assessment.verdicts if assessment else []:
            for run in runs:
                whole = verdicts.judgements[run.id]
                for each in (whole.units or [of_unit(whole, "")]) if of_units else [whole]:
                    said = (each.verdict, each.probability, reason_for(each), each.problem)
                    yield (run.id, each.unit, verdicts.judge.name, each.status.value, *said)

    return columns.table(rows(), columns.VERDICTS)


def items_table(cases: Cases, texts: Sequence[str]) -> DataFrame:
    """Judge by judge, each with every item in order: row `j * items + i` is judge j on item i."""
    ratings = cases.ratings
    labels = list(map(dict, labels_by_item(ratings)))
    consensus, people_pass = (
        values_at(ratings.consensus, ratings.scale),
        _passes(ratings.consensus, ratings.scale),
    )
    weights = ratings.design.each.tolist()

    def rows() -> Iterator[tuple[Any, ...]]:
        for judge, answers in cases.answers.items():
            met, threshold = outcomes(ratings, answers), cases.thresholds.get(judge)
            kind, disagreeing = kinds(ratings, met), set(listed(met))
            differs, wrong = _where(met.compared, met.differs), _where(met.compared, met.wrong)
            distance = _where(~np.isnan(met.distance), met.distance.round(6))
            judge_passes = _passes(answers.position, answers.scale)
            for at, (run, said) in enumerate(zip(ratings.runs, answers.judgements, strict=True)):
                yield (
                    *(run.id, ratings.units[at], run.task, judge, said.status.value, labels[at]),
                    *(consensus[at], said.verdict, people_pass[at], judge_passes[at], differs[at], wrong[at]),
                    *(kind[at] if at in disagreeing else None, distance[at]),
                    *confidence(said, answers.scale, threshold),
                    *(weights[at], reason_for(said), texts[at]),
                )

    return columns.table(rows(), columns.ITEMS).rename_axis(columns.ROW)


def _passes(positions: Floats, scale: Scale) -> list[bool | None]:
    if scale.pass_at is None:
        return [None] * len(positions)
    return _where(~np.isnan(positions), passing(positions, scale) == 1)


def _where(known: Flags, values: Flags | Floats) -> list[Any]:
    return [each if has else None for each, has in zip(values.tolist(), known.tolist(), strict=True)]
