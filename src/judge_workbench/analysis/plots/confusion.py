"""The confusion matrix."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from judge_workbench.analysis.cases import Cases
from judge_workbench.analysis.plots import canvas
from judge_workbench.analysis.plots.canvas import (
    GREY,
    INK,
    SIZE,
    SMALL,
    NothingToDraw,
    Record,
    chosen,
    ends_of,
    fitted,
    judges_of,
    labellers,
    width,
    with_interval,
)
from judge_workbench.calibration.answers import on_scale
from judge_workbench.errors import counted
from judge_workbench.records import Scale
from judge_workbench.stats.arrays import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LEVELS = 12
_BINS = 8


@dataclass(frozen=True)
class Table:
    """Rows are the labels, and columns the verdicts."""

    names: list[str]
    counts: Floats
    weighted: Floats | None
    first_pass: int | None = None
    recalls: list[Record] = field(default_factory=list)
    note: str = ""


def table_of(calibration: Record, judge: Record, cases: Cases | None) -> Table:
    scale, agreement = calibration["scale"], judge["agreement"]
    if "confusion" in agreement:
        graded = scale["kind"] == "ordinal" and scale["pass_at"] is not None
        first_pass = Scale.from_dict(scale).ranked.index(scale["pass_at"]) if graded else None
        table = _recorded(agreement["confusion"], first_pass, list(agreement["recall"].values()))
        if len(table.names) <= MOST_LEVELS:
            return table
        return _commonest(table) if scale["kind"] == "nominal" else _neighbours(table)
    if cases and cases.ratings.scale.kind == "interval":
        name = chosen(judge["name"], cases.answers, "judge")
        if cases.answers[name].share_scale(cases.ratings):
            return _binned(cases, name)
    sides = agreement["pass_fail"]
    if "confusion" not in sides:
        raise NothingToDraw(
            "A continuous scale has no classes: its matrix needs the labelled runs, or --pass-at."
        )
    return _recorded(sides["confusion"], None, [sides["fail_recall"], sides["pass_recall"]])


def _recorded(found: Record, first_pass: int | None, recalls: list[Record]) -> Table:
    weighted = np.array(found["shares"]) if "shares" in found else None
    return Table(found["levels"], np.array(found["counts"], dtype=float), weighted, first_pass, recalls)


def _merged(table: Table, groups: Ints, names: list[str], first_pass: int | None, note: str) -> Table:
    member = np.eye(len(names))[groups]
    weighted = None if table.weighted is None else member.T @ table.weighted @ member
    return Table(names, member.T @ table.counts @ member, weighted, first_pass, note=note)


def _neighbours(table: Table) -> Table:
    """Groups are counted from the pass mark, so that none straddles it."""
    levels, mark = len(table.names), table.first_pass
    groups = (np.arange(levels) - (mark or 0)) // -(-levels // (MOST_LEVELS - 1))
    groups -= groups[0]
    members = [np.flatnonzero(groups == each) for each in range(groups[-1] + 1)]
    names = ["\N{EN DASH}".join(dict.fromkeys(table.names[at] for at in each[[0, -1]])) for each in members]
    note = f"The {levels} grades are grouped with their neighbours."
    return _merged(table, groups, names, None if mark is None else int(groups[mark]), note)


def _commonest(table: Table) -> Table:
    kept = np.sort(np.argsort(-(table.counts + table.counts.T).sum(axis=0), kind="stable")[: MOST_LEVELS - 1])
    groups = np.full(len(table.names), len(kept))
    groups[kept] = np.arange(len(kept))
    rest = len(table.names) - len(kept)
    note = f"The {rest} rarest classes are pooled, so the last cell holds errors among them too."
    return _merged(table, groups, [*(table.names[at] for at in kept), f"{rest} others"], None, note)


def _binned(cases: Cases, judge: str) -> Table:
    scale, both = cases.ratings.scale, on_scale(cases.ratings, cases.answers[judge]).scored
    low, high = scale.ends
    edges, first_pass = np.linspace(low, high, _BINS + 1).round(12), None
    if scale.pass_at is not None and low < (mark := scale.position(scale.pass_at)) < high:
        first_pass = 1 + int(np.abs(edges[1:-1] - mark).argmin())
        edges[first_pass] = mark
    counts, weighted = (
        np.histogram2d(both.truth, both.judged, [edges, edges], weights=weights)[0]
        for weights in (None, both.design.weights)
    )
    names = [f"{start:.4g}\N{EN DASH}{end:.4g}" for start, end in pairwise(map(scale.value_at, edges))]
    note = "The scale is continuous, and is cut into ranges that include their first end."
    return Table(names, counts, None if both.design.weights is None else weighted, first_pass, note=note)


_WIDEST_NAME, _RECALLS = 110.0, 140.0
_DARK = 0.8
"""From this share, a cell needs white text."""


def confusion(calibration: Record, *, judge: str | None = None, cases: Cases | None = None) -> "Figure":
    """Labels against verdicts. Many levels are grouped, and a continuous scale is binned from the `cases`."""
    own = judges_of(calibration, judge)[0]
    table = table_of(calibration, own, cases)
    if not table.counts.any():
        raise NothingToDraw("No item has both a consensus and a verdict.")
    who, unscored = labellers(calibration["humans"]["sources"]), own["counts"]["unscored"]
    split = calibration["humans"]["no_majority"]
    notes = [
        "Outlined cells agree.",
        "The dashed lines are the pass mark." * bool(table.first_pass),
        "Recall has its 95% interval." * bool(table.recalls),
        table.note,
        "Shading and recall are weighted by the draw; counts are not." * (table.weighted is not None),
        f"Left out as unscored: {counted(unscored, 'item')}." * bool(unscored),
        f"Left out, as raters had no majority: {counted(split, 'item')}." * bool(split),
    ]
    subtitle = f"Counts of {counted(int(table.counts.sum()), 'item')}. A darker cell has more of its row."
    with canvas.titled(f"{own['name']} against {who}", subtitle, notes) as sheet:
        _draw(sheet, table, who)
    return sheet.figure


def _draw(sheet: canvas.Sheet, table: Table, who: str) -> None:
    size, heading = len(table.names), f"{who} said"
    left = canvas.MARGIN + 8 + min(max(width(each, SIZE) for each in [*table.names, heading]), _WIDEST_NAME)
    room = canvas.WIDTH - canvas.MARGIN - left - _RECALLS * bool(table.recalls)
    wide, tall = min(room / size, 96.0), 40.0 if size <= 5 else 26.0
    sheet.write(left + wide * size / 2, sheet.y + 5, "the judge said", SMALL, GREY, ha="center")
    sheet.y += 19
    sheet.write(left - 8, sheet.y, heading, SMALL, GREY, ha="right")
    sheet.write(left + wide * size + 12, sheet.y, "recall" * bool(table.recalls), SMALL, GREY)
    small = SIZE if size <= 5 else SMALL
    for at, name in enumerate(table.names):
        sheet.write(left + wide * (at + 0.5), sheet.y, fitted(name, small, wide - 2), small, ha="center")
    sheet.y += 10
    amounts = table.counts if table.weighted is None else table.weighted
    totals = amounts.sum(axis=1, keepdims=True)
    shares = amounts / np.where(totals > 0, totals, 1)
    _cells(sheet.axes(left, wide * size, tall * size), shares, table.first_pass)
    for row, name in enumerate(table.names):
        y = sheet.y + tall * (row + 0.5)
        sheet.write(left - 8, y, fitted(name, SIZE, _WIDEST_NAME), ha="right")
        for column, count in enumerate(table.counts[row]):
            if count or size <= 5:
                color = "white" if shares[row, column] >= _DARK else INK
                sheet.write(left + wide * (column + 0.5), y, f"{count:,.0f}", small, color, ha="center")
        if table.recalls:
            recall = table.recalls[row]
            text = with_interval(recall, "share") if ends_of(recall) else "no such label"
            sheet.write(left + wide * size + 12, y, text, SMALL)
    sheet.y += tall * size + 12


def _cells(axes: "Axes", shares: Floats, first_pass: int | None) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    size = len(shares)
    axes.set(xlim=(0, size), ylim=(size, 0))
    colors = LinearSegmentedColormap.from_list("shares", ["#f7f9fb", canvas.BLUE])
    axes.pcolormesh(shares, cmap=colors, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    boxes = [[(at, at), (at + 1, at), (at + 1, at + 1), (at, at + 1), (at, at)] for at in range(size)]
    canvas.lines(axes, boxes, INK, 1)
    if first_pass:
        marks = [[(first_pass, 0), (first_pass, size)], [(0, first_pass), (size, first_pass)]]
        canvas.lines(axes, marks, canvas.VERMILION, 1.8, linestyle="dashed", gid="pass mark")
