"""A calibration's agreement and a summary's metrics, slice by slice."""

from typing import TYPE_CHECKING, Any

from judge_workbench.analysis.plots.calibration import unit_of
from judge_workbench.analysis.plots.canvas import NothingToDraw, Record, chosen, judges_of, why_undefined
from judge_workbench.analysis.plots.forest import Panel, Row, forest
from judge_workbench.analysis.slices import LEAD, NOT_SHOWN, UNTESTED
from judge_workbench.errors import InputError, counted
from judge_workbench.metrics.catalog import METRICS
from judge_workbench.metrics.metric import declared_name
from judge_workbench.scoring.corrected import SUFFIX

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NONE = "There are no slices: add --by COLUMN."
_CHANCE = "They don't allow for the number of slices: among many, some stand out by chance."
_SUBTITLE = "The lowest slice comes first. The upright line is the figure for all of them."
_ABSENT = {"value": None, "reason": "no run in this slice has it"}
_MOST_PANELS, _MANY_SLICES = 3, 20


def agreement_slices(calibration: Record, *, judge: str | None = None, column: str | None = None) -> "Figure":
    """Agreement by one column, by default the first."""
    own = judges_of(calibration, judge)[0]
    if not own["slices"]:
        raise NothingToDraw(_NONE)
    column = chosen(column, own["slices"], "slice column")
    overall, panels = _measures(calibration, own["agreement"]), []
    for name, whole in overall.items():
        rows = []
        for value, part in own["slices"][column].items():
            estimate = _measures(calibration, part)[name]
            rows.append(Row(value, estimate, remark=_count(estimate, "item", part["counts"]["unscored"])))
        panels.append(_panel(name.capitalize(), whole, rows, unit_of(name), "item"))
    return _drawn(f"{own['name']} by {column}", panels)


def _measures(calibration: Record, agreement: Record) -> dict[str, Record]:
    """Those that the verdict rests on by default."""
    if calibration["scale"]["pass_at"] is not None:
        sides = agreement["pass_fail"]
        return {"recall on failures": sides["fail_recall"], "recall on passes": sides["pass_recall"]}
    if calibration["scale"]["kind"] == "pairwise":
        return {"accuracy where a side won": agreement["accuracy_decided"]}
    return {"alpha": agreement["alpha"]}


def score_slices(summary: Record, *, column: str | None = None, metric: str | None = None) -> "Figure":
    """One metric, or the main ones, by one column, by default the first."""
    if not summary["slices"]:
        raise NothingToDraw(_NONE)
    column = chosen(column, summary["slices"], "slice column")
    parts, metrics = summary["slices"][column], summary["metrics"]
    keys = _main(summary) if metric is None else [chosen(metric, metrics, "metric")]
    most, panels = 2 if len(parts) > _MANY_SLICES else _MOST_PANELS, []
    for key in keys[:most]:
        rubric, rows = _rubric_of(summary, key), []
        for value, part in parts.items():
            estimate = part["metrics"].get(key, _ABSENT)
            unscored = _unscored(part, rubric) if rubric and not key.endswith(SUFFIX) else 0
            rows.append(Row(value, estimate, remark=_count(estimate, "", unscored)))
        heading = f"{key}, as the judge sees it" if rubric and not key.endswith(SUFFIX) else key
        panels.append(_panel(heading, metrics[key], rows, _unit(summary, key), ""))
    rest = f"Not drawn: {counted(len(keys) - most, 'more main metric')}." * (len(keys) > most)
    return _drawn(f"Scores by {column}", panels, rest)


def _main(summary: Record) -> list[str]:
    defined = [key for key, each in summary["metrics"].items() if each["value"] is not None]
    keys = []
    for name in summary["rubrics"]:
        lead = name if name in defined else f"{name}.mean"
        keys += [lead, lead + SUFFIX, *(key for key in defined if key.startswith(f"{name}="))]
    keys += [
        key for key in defined if "." not in key and getattr(METRICS.get(declared_name(key)), "brief", False)
    ]
    keys += summary["checks"]["custom"]
    return [key for key in dict.fromkeys(keys) if key in defined] or defined


def _rubric_of(summary: Record, key: str) -> str | None:
    names = [name for name in summary["rubrics"] if key == name or key.startswith((f"{name}.", f"{name}="))]
    return max(names, key=len, default=None)


def _unit(summary: Record, key: str) -> str:
    if rubric := _rubric_of(summary, key):
        suffix = key.removeprefix(rubric)
        if suffix.startswith((".bradley_terry", ".elo")):
            return "points"
        return "score" if suffix.startswith((".mean", ".expected")) else "share"
    if key in summary["checks"]["custom"]:
        return str(summary["checks"]["custom"][key]["unit"])
    return getattr(METRICS.get(declared_name(key)), "unit", "score")


def _unscored(part: Record, rubric: str) -> int:
    """A summary that an earlier release stored counts only the scored."""
    return int(part["unscored"][rubric] if "unscored" in part else part["runs"] - part["scored"][rubric])


def _count(estimate: Record, noun: str, unscored: int) -> str:
    count = estimate.get("n", 0)
    return (counted(count, noun) if noun else f"n = {count:,}") + f"; {unscored:,} unscored" * bool(unscored)


def _panel(heading: str, whole: Record, rows: list[Row], unit: str, noun: str) -> Panel:
    known = sorted(
        (row for row in rows if row.estimate["value"] is not None),
        key=lambda row: (row.estimate["value"], row.estimate.get("high") or 0),
    )
    unknown = [row for row in rows if row.estimate["value"] is None]
    if not known:
        return Panel(f"{heading} is undefined in every slice: {rows[0].estimate['reason']}.", [], unit)
    if len(rows) > _MANY_SLICES and unknown:
        reason = f"undefined; in the first, {unknown[0].estimate['reason']}"
        unknown = [Row(counted(len(unknown), "more slice"), {"value": None, "reason": reason})]
    every = [Row("all slices", whole, "reference", _count(whole, noun, 0)), *known, *unknown]
    return Panel(heading, every, unit, (0, 1) if unit in ("share", "agreement") else None, whole["value"])


def _drawn(title: str, panels: list[Panel], note: str = "") -> "Figure":
    if why_undefined(row.estimate for panel in panels for row in panel.rows):
        raise NothingToDraw(panels[0].heading if panels else "No metric is defined.")
    return forest(title, _SUBTITLE, panels, [_CHANCE, note])


_MOST_ERROR_PANELS = 12
_NEEDED = ("judge", "column", "value", "finding", "items", "unscored", "rate", "low", "high", "note")
_LOOKS = {LEAD: ("fail", "a lead; "), NOT_SHOWN: ("plain", ""), UNTESTED: ("aside", "untested; ")}
_NOTE = (
    "A lead is above the same judge's rate in the rest, after Holm's correction. It is exploratory, and the "
    "intervals don't allow for the search."
)


def error_slices(slices: object) -> "Figure":
    """A panel for each slice, with a row for each judge; or, for one judge, a panel for each column."""
    from pandas import DataFrame  # here, as the report needs no pandas

    if not (isinstance(slices, DataFrame) and set(_NEEDED) <= set(slices.columns)):
        raise InputError("The plot error_slices needs slices=analysis.slices(), or some rows of it.")
    if slices["rate"].isna().all():
        raise NothingToDraw("No slice in this table has an error rate.")
    judges = slices["judge"].unique()
    alone = len(judges) == 1
    panels: dict[str, list[Row]] = {}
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


def _error_row(name: str, found: dict[Any, Any]) -> Row:
    from pandas import isna

    ends = {"value": found["rate"], "low": found["low"], "high": found["high"]}
    estimate = {key: None if isna(end) else end for key, end in ends.items()} | {"reason": found["note"]}
    unscored = f", {found['unscored']:,} unscored" * bool(found["unscored"])
    look, remark = _LOOKS[found["finding"]]
    return Row(name, estimate, look, remark + counted(found["items"], "item") + unscored)
