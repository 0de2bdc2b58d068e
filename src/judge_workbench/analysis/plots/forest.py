"""Forest plots: a row for each estimate, with its name, a dot with its interval, the figures and a remark."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple

from judge_workbench.analysis.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MARGIN,
    ORANGE,
    SIZE,
    SMALL,
    VERMILION,
    WIDTH,
    ZONE,
    Canvas,
    dots,
    ends_of,
    fitted,
    lines,
    padded,
    round_ticks,
    titled,
    width,
    with_interval,
)
from judge_workbench.records import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Look = Literal["plain", "pass", "fail", "inconclusive", "aside", "reference"]

MOST_ROWS, _ROWS_AT_EACH_END = 40, 12
_ROW, _GAP = 16.0, 14.0
WIDEST_NAME, _NARROWEST_NAME, _NARROWEST_PLOT, _WIDEST_REMARK = 200.0, 60.0, 150.0, 165.0
# Colour, shape, and whether it is filled.
_LOOKS: dict[Look, tuple[str, str, bool]] = {
    "plain": (BLUE, "o", True),
    "pass": (GREEN, "o", True),
    "fail": (VERMILION, "X", True),
    "inconclusive": (ORANGE, "D", False),
    "aside": (GREY, "s", False),
    "reference": (INK, "s", True),
}


@dataclass(frozen=True)
class ForestRow:
    """One estimate."""

    name: str
    estimate: Estimate
    """Where it is undefined, its reason takes the place of the dot."""
    look: Look = "plain"
    remark: str = ""
    zone: tuple[float, float] | None = None
    """Shaded: where the estimate should be. An end may be infinite."""


@dataclass(frozen=True)
class Panel:
    """Rows that share an axis."""

    heading: str
    rows: Sequence[ForestRow]
    unit: str
    within: tuple[float, float] | None = None
    """The least that the axis spans."""
    line: float | None = None
    signed: bool = False

    def figures(self, row: ForestRow) -> str:
        return with_interval(row.estimate, self.unit, signed=self.signed) if ends_of(row.estimate) else ""


class _Columns(NamedTuple):
    """Where each starts."""

    plot: float
    figures: float
    remark: float


def forest(title: str, subtitle: str, panels: Sequence[Panel], notes: Iterable[str] = ()) -> "Figure":
    """A panel with no rows is only its heading. One with too many shows those at its start and its end."""
    with titled(title, subtitle, ["Lines are 95% intervals.", *notes]) as canvas:
        columns = _columns(panels)
        for panel in panels:
            canvas.paragraph(panel.heading, SIZE, INK, bold=bool(panel.rows))
            if panel.rows:
                _draw(canvas, panel, columns)
            canvas.y += 6
    return canvas.figure


def _shown(panel: Panel) -> list[ForestRow]:
    rows, half = list(panel.rows), _ROWS_AT_EACH_END
    if len(rows) <= MOST_ROWS:
        return rows
    gap = Estimate.undefined(f"{len(rows) - 2 * half:,} rows between these are left out")
    return [*rows[:half], ForestRow("…", gap), *rows[-half:]]


def _columns(panels: Sequence[Panel]) -> _Columns:
    rows = [(panel, row) for panel in panels for row in _shown(panel)]
    names = max(width(row.name, SIZE) for _, row in rows)
    figures = max(width(panel.figures(row), SMALL) for panel, row in rows)
    remarks = max(width(row.remark, SMALL) for _, row in rows)
    remark = WIDTH - MARGIN - min(remarks, _WIDEST_REMARK)
    start = remark - figures - 10 * bool(remarks)
    room = max(start - 2 * _GAP - _NARROWEST_PLOT - MARGIN, _NARROWEST_NAME)
    return _Columns(MARGIN + min(names, WIDEST_NAME, room) + _GAP, start, remark)


def _draw(canvas: Canvas, panel: Panel, columns: _Columns) -> None:
    rows = _shown(panel)
    canvas.y += 2
    marks = [end for row in rows for end in (*ends_of(row.estimate), *(row.zone or ()))]
    marks = [each for each in (*marks, panel.line) if each is not None and abs(each) < float("inf")]
    limits = padded(marks or [0.0], panel.within)
    axes = canvas.axes(columns.plot, columns.figures - _GAP - columns.plot, _ROW * len(rows))
    axes.set(xlim=limits, ylim=(len(rows) - 0.5, -0.5))
    # No line crosses a row that has a reason in place of an estimate.
    spans = _filled(rows)
    canvas.x_ticks(axes, round_ticks(limits, panel.unit, signed=panel.signed), spans)
    _shade(axes, rows)
    if panel.line is not None:
        lines(axes, [[(panel.line, end) for end in span] for span in spans], INK, 0.8, gid="line")
    _mark(axes, rows)
    for at, row in enumerate(rows):
        _write(canvas, canvas.y + _ROW * (at + 0.5), row, panel.figures(row), columns)
    canvas.y += _ROW * len(rows) + 18


def _filled(rows: Sequence[ForestRow]) -> list[tuple[float, float]]:
    """From the top to the bottom of each run of rows that have estimates."""
    runs = groupby(range(len(rows)), key=lambda at: bool(ends_of(rows[at].estimate)))
    return [(own[0] - 0.5, own[-1] + 0.5) for known, run in runs if known and (own := list(run))]


def _write(canvas: Canvas, y: float, row: ForestRow, figures: str, columns: _Columns) -> None:
    name = fitted(row.name, SIZE, columns.plot - _GAP - MARGIN)
    canvas.write(columns.plot - _GAP, y, name, color=GREY if row.look == "aside" else INK, ha="right")
    if figures:
        canvas.write(columns.figures, y, figures, SMALL)
        canvas.write(columns.remark, y, fitted(row.remark, SMALL, _WIDEST_REMARK), SMALL, GREY)
    else:
        reason = fitted(row.estimate.reason or "", SMALL, WIDTH - MARGIN - columns.plot)
        canvas.write(columns.plot, y, reason, SMALL, GREY)


def _shade(axes: "Axes", rows: Sequence[ForestRow]) -> None:
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    (least, most), boxes, edges = axes.get_xlim(), [], []
    for at, row in enumerate(rows):
        if row.zone and ends_of(row.estimate):
            low, high, top, bottom = max(row.zone[0], least), min(row.zone[1], most), at - 0.5, at + 0.5
            boxes.append(
                Path([(low, top), (high, top), (high, bottom), (low, bottom), (low, top)], closed=True)
            )
            edges += [[(end, top), (end, bottom)] for end in row.zone if least <= end <= most]
    if boxes:
        axes.add_artist(PathPatch(Path.make_compound_path(*boxes), color=ZONE, linewidth=0, zorder=0))
        lines(axes, edges, GREY, 0.8, linestyle=(0, (2.5, 2.5)), gid="limits")


def _mark(axes: "Axes", rows: Sequence[ForestRow]) -> None:
    for look, (color, shape, filled) in _LOOKS.items():
        own = [
            (at, ends) for at, row in enumerate(rows) if row.look == look and (ends := ends_of(row.estimate))
        ]
        if own:
            spans = [[(end, at) for end in ends[1:]] for at, ends in own if ends[1:]]
            lines(axes, spans, color, 1.8, zorder=3, gid="intervals")
            style = {"markersize": 7.5, "markeredgewidth": 0.3} if shape == "X" else {"markersize": 5}
            points = [(ends[0], at) for at, ends in own]
            dots(axes, points, color, shape, markerfacecolor=color if filled else "white", **style)
