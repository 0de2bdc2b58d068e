"""A summary's corrected figures, and its success over several trials."""

import math
import re
from typing import TYPE_CHECKING

from judge_workbench.analysis.plots import canvas
from judge_workbench.analysis.plots.canvas import (
    NothingToDraw,
    Record,
    ends_of,
    labellers,
    why_undefined,
    with_interval,
)
from judge_workbench.analysis.plots.forest import Panel, Row, forest
from judge_workbench.errors import counted
from judge_workbench.scoring.corrected import SUFFIX

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CURVES = {
    "@": ("at least one of k trials succeeds", canvas.BLUE, "o", "solid", -1),
    "^": ("all k trials succeed", canvas.VERMILION, "s", "dashed", 1),
}
_MOST_TICKS = 12


def corrected_keys(summary: Record) -> list[tuple[str, str]]:
    """Each rubric, with each of its metrics that has a corrected twin."""
    every = ((name, key) for name in summary["rubrics"] for key in (name, f"{name}.mean"))
    return [(name, key) for name, key in every if key + SUFFIX in summary["metrics"]]


def corrected(summary: Record) -> "Figure":
    """The raw against the corrected figure, for every rubric that has one."""
    metrics, keys = summary["metrics"], corrected_keys(summary)
    if not keys:
        raise NothingToDraw("Nothing is corrected: that needs a rubric with labels or a calibration.")
    if reason := why_undefined(metrics[key + SUFFIX] for _, key in keys):
        raise NothingToDraw(f"There is no corrected figure: {reason}.")
    panels = [_raw_and_corrected(summary, name, key) for name, key in keys]
    subtitle = "The judge's own interval leaves out its errors. The corrected one allows for them."
    return forest("What the judge says, and what the labels make of it", subtitle, panels)


def _raw_and_corrected(summary: Record, name: str, key: str) -> Panel:
    rubric, metrics = summary["rubrics"][name], summary["metrics"]
    about, counts, scale = rubric["corrected"], rubric["counts"], rubric["scale"]
    scored = f"{counts['scored']:,} of {counted(counts['items'], 'run')} scored"
    basis = f"{counted(about['labelled'], 'run')} labelled" if "labelled" in about else "carried error rates"
    title = "what-if" if about.get("what_if") else f"corrected by {labellers(about.get('sources', {}))}"
    rows = [
        Row(f"judge: {rubric['judge']}", metrics[key], "aside", scored),
        Row(title, metrics[key + SUFFIX], remark=basis),
    ]
    if key != name:
        levels = scale["levels"]
        ends = (0, len(levels) - 1) if isinstance(levels[0], str) else (min(levels), max(levels))
        return Panel(f"{name}: mean grade", rows, "score", ends)
    return Panel(
        f"{name}: {'win rate of a' if scale['kind'] == 'pairwise' else 'pass rate'}", rows, "share", (0, 1)
    )


def pass_k(summary: Record) -> "Figure":
    """pass@k and pass^k against k."""
    curves: dict[str, dict[int, Record]] = {sign: {} for sign in _CURVES}
    undefined = set()
    for key, estimate in summary["metrics"].items():
        if found := re.fullmatch(r"pass([@^])(\d+)", key):
            if estimate["value"] is None:
                undefined.add(int(found[2]))
            else:
                curves[found[1]][int(found[2])] = estimate
    ks = sorted(curves["@"])
    if len(ks) < 2:
        raise NothingToDraw("pass@k needs a `success` for two or more trials of every task.")
    notes = ["Upright lines are 95% intervals."]
    if undefined:
        notes.append(f"Some tasks have too few trials for k = {', '.join(map(str, sorted(undefined)))}.")
    if reason := curves["@"][ks[0]].get("reason"):
        notes.append(f"Note: {reason}.")
    logarithmic = ks[-1] > 10
    subtitle = (
        f"On {counted(summary['counts']['tasks'], 'task')}. The gap is success that can't be relied on."
    )
    with canvas.titled("Success over k trials of a task", subtitle, notes) as sheet:
        places = {k: math.log(k) if logarithmic else k for k in ks}
        axes = sheet.axes(62, 390, 200)
        axes.set(xlim=canvas.padded(places.values()), ylim=(0, 1))
        sheet.x_ticks(axes, _spaced(places))
        sheet.y_ticks(axes, canvas.round_ticks((0, 1), "share"), "share of tasks")
        levels = [sheet.level(axes, curves[sign][ks[-1]]["value"]) for sign in _CURVES]
        push = max(0, 30 - (levels[1] - levels[0])) / 2
        for (sign, (meaning, color, shape, dashes, side)), y in zip(_CURVES.items(), levels, strict=True):
            own = [(places[k], ends_of(curves[sign][k])) for k in ks]
            points = [(x, ends[0]) for x, ends in own]
            canvas.lines(axes, [points], color, 1.4, linestyle=dashes)
            canvas.lines(
                axes, [[(x, end) for end in ends[1:]] for x, ends in own], color, 1.2, gid="intervals"
            )
            canvas.dots(
                axes, points, color, shape, markersize=5, markerfacecolor="white" if side > 0 else color
            )
            last = f"pass{sign}{ks[-1]}: {with_interval(curves[sign][ks[-1]], 'share')}"
            sheet.write(458, y + side * push - 6, last)
            sheet.write(458, y + side * push + 6, meaning, canvas.SMALL, canvas.GREY)
        sheet.write(
            257, sheet.y + 223, "k" + ", on a log scale" * logarithmic, canvas.SMALL, canvas.GREY, ha="center"
        )
        sheet.y += 234
    return sheet.figure


def _spaced(places: dict[int, float]) -> list[tuple[float, str]]:
    least, ticks = (
        (max(places.values()) - min(places.values())) / (2 * _MOST_TICKS),
        list[tuple[float, str]](),
    )
    for k, place in places.items():
        if not ticks or place - ticks[-1][0] >= least:
            ticks.append((place, str(k)))
    return ticks
