"""The figures of the plots that a terminal has no table for."""

from collections.abc import Mapping
from typing import Any

from judge_workbench.analysis.cases import Cases
from judge_workbench.analysis.plots import NothingToDraw
from judge_workbench.analysis.plots.calibration import bins_of
from judge_workbench.analysis.plots.confusion_matrix import matrix_of
from judge_workbench.analysis.plots.plot import one_judge
from judge_workbench.records.bias import BiasResults
from judge_workbench.records.calibration import Calibration
from judge_workbench.report.blocks import Block, Table, number, percent, rate
from judge_workbench.report.page.parts import Record
from judge_workbench.stats.probabilities import BINS


def binned_table(judge: Record, record: Record, cases: Cases | None) -> list[Block]:
    """The confusion matrix of a scale that has too many levels for a terminal."""
    try:
        typed = Calibration.from_dict(record)
        table = matrix_of(typed, one_judge(typed, judge["name"]), cases)
    except NothingToDraw:
        return []
    rows = [
        [f"labelled {name}", *(f"{count:,.0f}" for count in counts)]
        for name, counts in zip(table.names, table.counts, strict=True)
    ]
    return [Table(["the judge said", *table.names], rows, numeric=True)]


def ceiling_table(judges: list[Record]) -> list[Block]:
    known = {each["name"]: each["ceiling"] for each in judges if each["ceiling"]["gap"]["value"] is not None}
    if not known:
        return []
    measure = next(iter(known.values()))["measure"]
    rows = [
        [name, number(each["judge"]), number(each["humans"]), number(each["gap"], 3, "+")]
        for name, each in known.items()
    ]
    return [Table(["judge", f"its {measure} with a rater", "another rater's", "the gap"], rows)]


def bias_table(judges: list[Record]) -> list[Block]:
    """A column for each of the plot's tests that has an effect."""
    tests = {
        judge["name"]: {
            test.title: each.to_dict()
            for test, each in BiasResults.model_validate(judge["bias"], extra="ignore").by_part.items()
        }
        for judge in judges
    }
    tolerances = {
        name: test["tolerance"]
        for own in tests.values()
        for name, test in own.items()
        if test["effect"]["value"] is not None
    }

    def cell(test: Mapping[str, Any]) -> str:
        effect = test["effect"]
        return (
            str(test["status"]) if effect["value"] is None else f"{number(effect, 3, '+')}: {test['status']}"
        )

    header = [f"{name}, tolerance {tolerance:g}" for name, tolerance in tolerances.items()]
    rows = [[judge, *(cell(own[name]) for name in tolerances)] for judge, own in tests.items()]
    return [Table(["judge", *header], rows)] if tolerances else []


def reliability_table(judge: str, cases: Cases | None) -> list[Block]:
    """The points of the reliability diagram."""
    rows = [
        [
            f"{at / BINS:.0%} to {(at + 1) / BINS:.0%}",
            f"{each.items:,}",
            percent(each.stated),
            rate(each.rate),
        ]
        for at, each in (bins_of(cases, judge) if cases else {}).items()
    ]
    return [Table(["the judge's probability", "items", "its mean", "the labels' rate"], rows)] if rows else []


def probability_figures(judge: Record) -> Record:
    found = {**judge["agreement"], **judge["agreement"]["pass_fail"]}
    return {name: found[name] for name in ("calibration_error", "brier", "auroc") if name in found}
