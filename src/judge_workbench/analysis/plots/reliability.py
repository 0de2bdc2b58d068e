"""Stated probabilities against what the labels say."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from judge_workbench.analysis.cases import Cases
from judge_workbench.analysis.plots import sheet as ink
from judge_workbench.analysis.plots.numbers import ends_of, with_interval
from judge_workbench.analysis.plots.reading import NothingToDraw, Record, chosen, judges_of, labellers
from judge_workbench.calibration.probabilities import stated_and_happened
from judge_workbench.errors import counted
from judge_workbench.stats.means import proportion
from judge_workbench.stats.probabilities import BINS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEFT, _WIDTH, _HEIGHT = 62.0, 380.0, 250.0


class Bin(NamedTuple):
    items: int
    stated: float
    rate: dict[str, Any]


def bins_of(cases: Cases, judge: str) -> dict[int, Bin]:
    """The tenths of the stated probabilities that have items; none unless every scored item has one."""
    stated, happened, design = stated_and_happened(cases.ratings, cases.answers[judge])
    if np.isnan(stated).any():
        return {}
    tenths, found = np.minimum(np.floor(stated * BINS), BINS - 1), {}
    for at in np.unique(tenths):
        inside = tenths == at
        rate = proportion(happened[inside], design[inside], exact_if_few=True).to_dict()
        found[int(at)] = Bin(int(inside.sum()), design[inside].mean(stated[inside]), rate)
    return found


def reliability(calibration: Record, *, judge: str | None = None, cases: Cases | None = None) -> "Figure":
    """The rate in each tenth of the stated probabilities, weighted under a draw. It needs `cases`."""
    own = judges_of(calibration, judge)[0]
    if cases is None:
        raise NothingToDraw("A reliability diagram needs the labelled runs, not only the calibration.")
    name = chosen(own["name"], cases.answers, "judge")
    stated, _, design = stated_and_happened(cases.ratings, cases.answers[name])
    given = int((~np.isnan(stated)).sum())
    if not given:
        raise NothingToDraw("The judge gave no probabilities of passing, or of a win, to check.")
    if given < len(stated):
        raise NothingToDraw(f"Only {given:,} of {len(stated):,} scored items have a probability.")
    bins = bins_of(cases, name)
    points = [(each.stated, each.rate["value"]) for each in bins.values()]
    spans = [[(each.stated, end) for end in ends_of(each.rate)[1:]] for each in bins.values()]
    pairs, who = cases.ratings.scale.kind == "pairwise", labellers(cases.ratings.sources)
    left_out = len(cases.ratings.runs) - given
    notes = [
        "Upright lines are 95% intervals.",
        "A dot without one has a single task behind it." * (not all(spans)),
        "Rates are weighted by the draw; counts are not." * (design.weights is not None),
        f"Left out, as unscored{', tied' * pairs} or without a majority: {counted(left_out, 'item')}."
        * bool(left_out),
    ]
    subtitle = "On the dashed line, its probabilities can be taken at face value."
    with ink.titled(f"How reliable the probabilities of {name} are", subtitle, notes) as sheet:
        axes = sheet.axes(_LEFT, _WIDTH, _HEIGHT)
        axes.set(xlim=(0, 1), ylim=(0, 1))
        sheet.x_ticks(axes, ink.round_ticks((0, 1), "share"))
        sheet.y_ticks(
            axes, ink.round_ticks((0, 1), "share"), f"share that {who} {'gave to a' if pairs else 'passed'}"
        )
        ink.lines(axes, [[(0, 0), (1, 1)]], ink.GREY, 0.9, linestyle="dashed")
        ink.lines(axes, spans, ink.BLUE, 1.6, gid="intervals")
        ink.dots(axes, points, ink.BLUE, "o", markersize=5)
        _scores(sheet, own["agreement"]["pass_fail"], given)
        sheet.y += _HEIGHT + 23
        title = f"the judge's probability {'that a wins' if pairs else 'of a pass'}"
        sheet.write(_LEFT + _WIDTH / 2, sheet.y, title, ink.SMALL, ink.GREY, ha="center")
        sheet.y += 17
        sheet.write(_LEFT - 6, sheet.y, "items", ink.SMALL, ink.GREY, ha="right")
        for at in range(BINS):
            count = bins[at].items if at in bins else 0
            sheet.write(_LEFT + _WIDTH * (at + 0.5) / BINS, sheet.y, f"{count:,}", ink.SMALL, ha="center")
        sheet.y += 14
    return sheet.figure


def _scores(sheet: ink.Sheet, found: Record, items: int) -> None:
    names = {
        "calibration_error": "calibration error (0 is best)",
        "brier": "Brier score (0 is best)",
        "auroc": "AUROC (1 is best)",
    }
    # The cases may be of another level than the record.
    shown = [key for key in names if found.get(key, {}).get("n") == items]
    for at, key in enumerate(shown):
        x, y = _LEFT + _WIDTH + 24, sheet.y + 6 + 36 * at
        sheet.write(x, y, names[key], ink.SMALL, ink.GREY)
        sheet.write(x, y + 13, with_interval(found[key], "agreement"))
