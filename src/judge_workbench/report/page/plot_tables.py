"""The figures of the plots that a terminal has no table for."""

from judge_workbench.analysis.cases import Cases
from judge_workbench.analysis.plots import NothingToDraw
from judge_workbench.analysis.plots.calibration import bins_of
from judge_workbench.analysis.plots.confusion_matrix import matrix_of
from judge_workbench.records.bias import BiasResult
from judge_workbench.records.calibration import Calibration, JudgeCalibration
from judge_workbench.report.blocks import Block, Table, number, percent, rate
from judge_workbench.stats.probabilities import BINS


def binned_table(judge: JudgeCalibration, record: Calibration, cases: Cases | None) -> list[Block]:
    """The confusion matrix of a scale that has too many levels for a terminal."""
    try:
        table = matrix_of(record, judge, cases)
    except NothingToDraw:
        return []
    rows = [
        [f"labelled {name}", *(f"{count:,.0f}" for count in counts)]
        for name, counts in zip(table.names, table.counts, strict=True)
    ]
    return [Table(["the judge said", *table.names], rows, numeric=True)]


def ceiling_table(judges: list[JudgeCalibration]) -> list[Block]:
    known = {each.name: each.ceiling for each in judges if each.ceiling.gap.value is not None}
    if not known:
        return []
    measure = next(iter(known.values())).measure
    rows = [
        [name, number(each.judge), number(each.humans), number(each.gap, 3, "+")]
        for name, each in known.items()
    ]
    return [Table(["judge", f"its {measure} with a rater", "another rater's", "the gap"], rows)]


def bias_table(judges: list[JudgeCalibration]) -> list[Block]:
    """A column for each of the plot's tests that has an effect."""
    results = {judge.name: judge.bias.by_part for judge in judges}
    tolerances = {
        test: each.tolerance
        for own in results.values()
        for test, each in own.items()
        if each.effect.value is not None
    }

    def cell(each: BiasResult) -> str:
        return (
            each.status.value
            if each.effect.value is None
            else f"{number(each.effect, 3, '+')}: {each.status}"
        )

    header = [f"{test.title}, tolerance {tolerance:g}" for test, tolerance in tolerances.items()]
    rows = [[judge, *(cell(own[test]) for test in tolerances)] for judge, own in results.items()]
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
