"""Plots slice by slice: a calibration's agreement, a summary's metrics, and an analysis's error rates."""

from typing import TYPE_CHECKING, Any

from judge_workbench.analysis.plots.calibration import unit_of
from judge_workbench.analysis.plots.forest import ForestRow, Look, Panel, forest
from judge_workbench.analysis.plots.plot import (
    NothingToDraw,
    captioned,
    chosen,
    one_judge,
    why_undefined,
)
from judge_workbench.analysis.slices import LEAD, NOT_SHOWN, UNTESTED
from judge_workbench.errors import InputError, counted, option
from judge_workbench.metrics.catalog import METRICS
from judge_workbench.records import Estimate, MetricKey
from judge_workbench.records.calibration import (
    Agreement,
    BriefAgreement,
    Calibration,
)
from judge_workbench.scoring.summary import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CHANCE = "They don't allow for the number of slices: among many, some stand out by chance."
_SUBTITLE = "The lowest slice comes first. The upright line is the figure for all of them."
_ABSENT = Estimate.undefined("no run in this slice has it")
_MOST_PANELS, _MANY_SLICES = 3, 20
_MOST_ERROR_PANELS = 12
_NEEDED = ("judge", "column", "value", "finding", "items", "unscored", "rate", "low", "high", "note")
_LOOKS: dict[str, tuple[Look, str]] = {
    LEAD: ("fail", "a lead; "),
    NOT_SHOWN: ("plain", ""),
    UNTESTED: ("aside", "untested; "),
}
_NOTE = (
    "A lead is above the same judge's rate in the rest, after Holm's correction. It is exploratory, and the "
    "intervals don't allow for the search."
)


@captioned(
    "Further right agrees better. Look for a slice whose whole line is apart from the rest, and check it "
    "on new runs."
)
def agreement_slices(
    calibration: Calibration, *, judge: str | None = None, column: str | None = None
) -> "Figure":
    """Agreement by one column, by default the first."""
    own = one_judge(calibration, judge)
    if not own.slices:
        raise _no_slices()
    column = chosen(column, own.slices, "slice column")
    overall, panels = _measures(calibration, own.agreement), []
    for name, whole in overall.items():
        rows = []
        for value, part in own.slices[column].items():
            estimate = _measures(calibration, part).get(name, _ABSENT)
            rows.append(ForestRow(value, estimate, remark=_count(estimate, "item", part.counts.unscored)))
        panels.append(_panel(name.capitalize(), whole, rows, unit_of(name), "item"))
    return _drawn(f"{own.name} by {column}", panels)


def _no_slices() -> NothingToDraw:
    return NothingToDraw(f"There are no slices: add {option('by', 'COLUMN')}.", option="by")


def _measures(calibration: Calibration, agreement: Agreement | BriefAgreement) -> dict[str, Estimate]:
    """Those that the verdict rests on by default."""
    if calibration.scale.pass_at is not None:
        sides = agreement.pass_fail
        return {"recall on failures": sides.fail_recall, "recall on passes": sides.pass_recall}
    if agreement.accuracy_decided:
        return {"accuracy where a side won": agreement.accuracy_decided}
    return {"alpha": agreement.alpha}


@captioned(
    "A dot is one slice's figure. Look for a slice whose whole line is apart from the rest, and check it "
    "on new runs."
)
def score_slices(summary: Summary, *, column: str | None = None, metric: str | None = None) -> "Figure":
    """One metric, or the main ones, by one column, by default the first."""
    if not summary.slices:
        raise _no_slices()
    column = chosen(column, summary.slices, "slice column")
    parts, metrics = summary.slices[column], summary.metrics
    keys = _main(summary) if metric is None else [chosen(metric, metrics, "metric")]
    most, panels = 2 if len(parts) > _MANY_SLICES else _MOST_PANELS, []
    for name in keys[:most]:
        key, rows = summary.parse(name), []
        is_judged = key.name in summary.rubrics and not key.is_corrected
        for value, part in parts.items():
            estimate, unscored = part.metrics.get(name, _ABSENT), part.unscored[key.name] if is_judged else 0
            rows.append(ForestRow(value, estimate, remark=_count(estimate, "", unscored)))
        heading = f"{name}, as the judge sees it" if is_judged else name
        panels.append(_panel(heading, metrics[name], rows, _unit(summary, key), ""))
    rest = f"Not drawn: {counted(len(keys) - most, 'more main metric')}." * (len(keys) > most)
    return _drawn(f"Scores by {column}", panels, rest)


def _main(summary: Summary) -> list[str]:
    defined = [summary.parse(name) for name, each in summary.metrics.items() if each.value is not None]
    keys = []
    for name in summary.rubrics:
        lead = MetricKey(name) if MetricKey(name) in defined else MetricKey(name, "mean")
        keys += [lead, lead.corrected, *(key for key in defined if key.name == name and key.is_class)]
    keys += [
        key
        for key in defined
        if key == MetricKey(key.name) and (own := METRICS.get(key.declared)) and own.brief
    ]
    keys += map(summary.parse, summary.checks.custom)
    return list(map(str, [key for key in dict.fromkeys(keys) if key in defined] or defined))


def _unit(summary: Summary, key: MetricKey) -> str:
    if key.name in summary.rubrics:
        return "points" if key.is_rating else "score" if key.is_grade else "share"
    metric = summary.checks.custom.get(str(key)) or METRICS.get(key.declared)
    return metric.unit if metric else "score"


def _count(estimate: Estimate, noun: str, unscored: int) -> str:
    count = estimate.n
    return (counted(count, noun) if noun else f"n = {count:,}") + f"; {unscored:,} unscored" * bool(unscored)


def _panel(heading: str, whole: Estimate, rows: list[ForestRow], unit: str, noun: str) -> Panel:
    known = sorted(
        (row for row in rows if row.estimate.value is not None),
        key=lambda row: (row.estimate.value or 0, row.estimate.high or 0),
    )
    unknown = [row for row in rows if row.estimate.value is None]
    if not known:
        return Panel(f"{heading} is undefined in every slice: {rows[0].estimate.reason}.", [], unit)
    if len(rows) > _MANY_SLICES and unknown:
        reason = f"undefined; in the first, {unknown[0].estimate.reason}"
        unknown = [ForestRow(counted(len(unknown), "more slice"), Estimate.undefined(reason))]
    every = [ForestRow("all slices", whole, "reference", _count(whole, noun, 0)), *known, *unknown]
    return Panel(heading, every, unit, (0, 1) if unit in ("share", "agreement") else None, whole.value)


def _drawn(title: str, panels: list[Panel], note: str = "") -> "Figure":
    if why_undefined(row.estimate for panel in panels for row in panel.rows):
        raise NothingToDraw(panels[0].heading if panels else "No metric is defined.")
    return forest(title, _SUBTITLE, panels, [_CHANCE, note])


def error_slices(slices: object) -> "Figure":
    """A panel for each slice, with a row for each judge; or, for one judge, a panel for each column."""
    from pandas import DataFrame  # here, as the report needs no pandas

    if not (isinstance(slices, DataFrame) and set(_NEEDED) <= set(slices.columns)):
        raise InputError("The plot error_slices needs slices=analysis.slices(), or some rows of it.")
    if slices["rate"].isna().all():
        raise NothingToDraw("No slice in this table has an error rate.")
    judges = slices["judge"].unique()
    alone = len(judges) == 1
    panels: dict[str, list[ForestRow]] = {}
    for each in slices.to_dict("records"):
        heading = each["column"] if alone else f"{each['column']}: {each['value']}"
        panels.setdefault(heading, []).append(_error_row(each["value" if alone else "judge"], each))
    if len(panels) > _MOST_ERROR_PANELS:
        raise InputError(
            f"That would be {len(panels)} panels, and the most is {_MOST_ERROR_PANELS}. "
            "Give one judge's rows, or fewer columns."
        )
    return forest(
        f"Where {judges[0]} errs" if alone else "Where the judges err",
        "Errors, as a share of the slice's items that have a verdict and a consensus.",
        [Panel(heading, rows, "share", within=(0, 1)) for heading, rows in panels.items()],
        [_NOTE],
    )


def _error_row(name: str, found: dict[Any, Any]) -> ForestRow:
    from pandas import isna

    value, low, high = (None if isna(end) else end for end in (found["rate"], found["low"], found["high"]))
    estimate = Estimate(value, low, high, reason=found["note"])
    unscored = f", {found['unscored']:,} unscored" * bool(found["unscored"])
    look, remark = _LOOKS[found["finding"]]
    return ForestRow(name, estimate, look, remark + counted(found["items"], "item") + unscored)
