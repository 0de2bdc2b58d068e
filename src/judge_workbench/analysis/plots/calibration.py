"""Judges against what they must beat: the trivial judges, another rater, and their requirements."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from judge_workbench.analysis.cases import Cases
from judge_workbench.analysis.plots import canvas
from judge_workbench.analysis.plots.canvas import (
    NothingToDraw,
    Record,
    best_first,
    chosen,
    ends_of,
    exactly,
    fitted,
    judges_of,
    labellers,
    padded,
    why_undefined,
    width,
    with_interval,
)
from judge_workbench.analysis.plots.forest import MOST_ROWS, Panel, Row, forest
from judge_workbench.calibration.agreement import stated_and_happened
from judge_workbench.calibration.requirements import requirement_title
from judge_workbench.errors import capitalised, counted
from judge_workbench.records.calibration import SHARES
from judge_workbench.stats.means import proportion
from judge_workbench.stats.probabilities import BINS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MET = {"pass": "met", "fail": "not met", "inconclusive": "undecided"}
_MOST_CLASSES = 12


def unit_of(measure: str) -> str:
    return "agreement" if measure.endswith(("kappa", "alpha")) else "share"


def ceiling(calibration: Record) -> "Figure":
    """Every judge beside the trivial judges, and against the human ceiling.

    The two comparisons are on different items and measures, so each has its own axis.
    """
    judges, ranking = best_first(calibration, None), calibration["ranking"]
    if reason := why_undefined(each["score"] for each in ranking["judges"]):
        raise NothingToDraw(f"The judges' {ranking['measure']} can't be measured: {reason}.")
    rows = [
        Row(each["name"], each["score"], remark=judge["verdict"])
        for each, judge in zip(ranking["judges"], judges, strict=True)
    ] + [Row(each["name"], each["score"], "aside", "trivial") for each in calibration["trivial"]]
    unit, items = unit_of(ranking["measure"]), max(row.estimate.get("n", 0) for row in rows)
    heading = f"Against the consensus: {ranking['measure']}, on {counted(items, 'item')}"
    bar = max((each["score"]["value"] or 0 for each in calibration["trivial"]), default=None)
    panels = [Panel(heading, rows, unit, (0, 1), bar)]
    notes = ["Against the consensus, the upright line is the best trivial judge." * (bar is not None)]
    if any(each["counts"]["unscored"] for each in judges):
        notes.append("An unscored item counts as wrong there.")
    if reason := why_undefined(each["ceiling"]["humans"] for each in judges):
        panels.append(Panel(f"There is no human ceiling: {reason}.", [], unit))
    else:
        for measure in dict.fromkeys(each["ceiling"]["measure"] for each in judges):
            panels.append(_beside_a_rater([each for each in judges if each["ceiling"]["measure"] == measure]))
        notes.append(
            "The panels use different items and measures: compare within one. The gap is paired by item, so "
            "read it rather than the overlap of two intervals."
        )
    who = labellers(calibration["humans"]["sources"])
    subtitle = "A useful judge beats those that read nothing, and comes close to another rater."
    return forest(f"Agreement with {who}", subtitle, panels, notes)


def _beside_a_rater(judges: list[Record]) -> Panel:
    """A judge that left items unscored is followed by the raters' figure on the items that it did score."""
    fullest = max((each["ceiling"] for each in judges), key=lambda each: each["items"])
    unit = unit_of(fullest["measure"])
    rows = [Row("another rater", fullest["humans"], "reference", "the ceiling")]
    for judge in judges:
        own = judge["ceiling"]
        gap = "share points" if unit == "share" else unit
        remark = "" if own["gap"]["value"] is None else f"gap {with_interval(own['gap'], gap, signed=True)}"
        rows.append(Row(judge["name"], own["judge"], remark=remark))
        if own["items"] and own["humans"] != fullest["humans"]:
            rows.append(
                Row("a rater, on its items", own["humans"], "reference", counted(own["items"], "item"))
            )
    items = counted(fullest["items"], "item")
    heading = f"Against one rater: {fullest['measure']}, on {items} with two raters or more"
    return Panel(heading, rows, unit, (0, 1), fullest["humans"]["value"])


def recall(calibration: Record, *, judge: str | None = None) -> "Figure":
    """Recall on each class, and whatever else is required, against its minimum: of one judge, or of all."""
    judges = best_first(calibration, judge)
    pairs = calibration["scale"]["kind"] == "pairwise"
    found: dict[str, list[tuple[str, Record]]] = {}
    for each in judges:
        for needed in each["requirements"]:
            found.setdefault(needed["name"], []).append((each["name"], needed))
    if len(judges) > 1:
        heading = "Each judge against the requirements"
        panels = [
            _requirement_panel(
                capitalised(_named(name, pairs)), [_requirement_row(*each) for each in own], name in SHARES
            )
            for name, own in found.items()
        ]
    else:
        heading = f"{judges[0]['name']} against the requirements"
        rows = {name: _requirement_row(_named(name, pairs), own[0][1]) for name, own in found.items()}
        shares = [row for name, row in rows.items() if name in SHARES] + _by_class(calibration, judges[0])
        others = [row for name, row in rows.items() if name not in SHARES]
        panels = [_requirement_panel("", own, own is shares) for own in (shares, others) if own]
    if reason := why_undefined(row.estimate for panel in panels for row in panel.rows):
        raise NothingToDraw(f"No requirement can be measured: {reason}.")
    subtitle = "A requirement is met when its whole interval lies in the shaded part."
    return forest(heading, subtitle, panels, _exceptions([each for own in found.values() for _, each in own]))


def _named(name: str, pairs: bool) -> str:
    return "accuracy where a side won" if pairs and name == "accuracy" else requirement_title(name)


def _requirement_panel(heading: str, rows: list[Row], is_share: bool) -> Panel:
    return Panel(heading, rows, "share" if is_share else "agreement", (0, 1))


def _requirement_row(name: str, needed: Record) -> Row:
    least = exactly(needed["minimum"], "share" if needed["name"] in SHARES else "agreement")
    marks = "*" * bool(needed["ceiling_gap"]) + "†" * bool(needed["with_unscored"])
    remark = f"needs {'over ' * (not needed['minimum'])}{least}: {_MET[needed['status']]}{marks}"
    return Row(name, needed["estimate"], needed["status"], remark, (needed["minimum"], math.inf))


def _by_class(calibration: Record, judge: Record) -> list[Row]:
    recalls = judge["agreement"].get("recall", {})
    if calibration["scale"]["kind"] == "binary" or len(recalls) > _MOST_CLASSES:
        return []
    return [
        Row(f"recall on {level}", each, "aside", f"{counted(each.get('n', 0), 'item')}; no minimum")
        for level, each in recalls.items()
    ]


def _exceptions(requirements: list[Record]) -> list[str]:
    notes = {
        "ceiling_gap": "* Coming close to another rater also meets it, and the status allows for that.",
        "with_unscored": "† It doesn't hold with the unscored items as misses.",
    }
    return [note for key, note in notes.items() if any(each[key] for each in requirements)]


_FAVOURS = {
    "position": "the first slot",
    "verbosity": "the longer text",
    "self-preference": "its own model",
    "family preference": "its model's family",
    "style": "",
}
_STATUSES = {"pass": "within", "fail": "beyond", "inconclusive": "undecided"}
_UNTESTED = {"not-testable": "not tested", "not-applicable": "does not apply"}
_PROBES = "A probe's effect is how far altering a run moves or unsettles its score; the largest is shown."


def bias(calibration: Record, *, judge: str | None = None) -> "Figure":
    """Each bias against its tolerance: of one judge, or of all."""
    tests = {each["name"]: bias_tests(each["bias"]) for each in best_first(calibration, judge)}
    every = [(name, test) for own in tests.values() for name, test in own.items()]
    tested = [(name, test) for name, test in every if ends_of(test["effect"])]
    if not tested:
        reasons = "; ".join(dict.fromkeys(test["effect"]["reason"] for _, test in every))
        raise NothingToDraw(f"No bias could be tested: {reasons}.")
    widest = 1.5 * max(test["tolerance"] for _, test in tested)
    span = padded([-widest, widest, *(end for _, test in tested for end in ends_of(test["effect"]))])
    if len(tests) == 1:
        [(name, own)] = tests.items()
        title, panels = (
            f"Biases of {name}",
            [_bias_panel("", [_bias_row(*each) for each in own.items()], span)],
        )
    else:
        title, panels = "Biases of each judge", [_bias_of_all(name, tests, span) for name in _FAVOURS]
        panels.sort(key=lambda each: not each.rows)
    # Only a test that alters runs has a `kind`.
    directed = dict.fromkeys(_FAVOURS[name] for name, test in tested if "kind" not in test)
    notes = [
        f"A positive effect favours {', or '.join(directed)}." * bool(directed),
        _PROBES * any("kind" in test for _, test in tested),
    ]
    subtitle = (
        "Effects in points in 100. A test passes only if its whole interval lies in the shaded tolerance."
    )
    return forest(title, subtitle, panels, notes)


def bias_tests(found: Record) -> dict[str, Record]:
    """By title, with the judge's own model apart from its family."""
    own = found["self_preference"]
    parts = found["position"], found["verbosity"], own.get("own_model", own), own.get("own_family", own)
    return dict(zip(_FAVOURS, (*parts, found["style"]), strict=True))


def _bias_of_all(name: str, tests: dict[str, dict[str, Record]], span: tuple[float, float]) -> Panel:
    rows = [_bias_row(judge, own[name]) for judge, own in tests.items()]
    if why_undefined(row.estimate for row in rows):
        reasons = list(dict.fromkeys(row.estimate["reason"] for row in rows))
        reason = reasons[0] if len(reasons) == 1 else "not tested for any judge, for several reasons"
        return _bias_panel(f"{name.capitalize()}, {reason}.", [], span)
    return _bias_panel(name.capitalize(), rows, span)


def _bias_panel(heading: str, rows: list[Row], span: tuple[float, float]) -> Panel:
    return Panel(heading, rows, "share points", span, line=0, signed=True)


def _bias_row(name: str, test: Record) -> Row:
    status, effect, tolerance = test["status"], test["effect"], test["tolerance"]
    if status in _UNTESTED or effect["value"] is None:
        reason = f"{_UNTESTED.get(status, 'not measured')}: {effect.get('reason') or test['finding']}"
        return Row(name, {"value": None, "reason": reason})
    word = "suspected" if test["suspected"] else _STATUSES[status]
    return Row(name, effect, status, f"{word} ({test['basis']})", (-tolerance, tolerance))


_LEFT = 62.0
_COST_WIDTH, _LINE, _WIDEST_NAME = 230.0, 13.0, 120.0
_WIDE = 20
"""From this ratio of the dearest to the cheapest, the axis is logarithmic."""


def cost(calibration: Record) -> "Figure":
    """The judges whose cost is known, on the measure that ranks them."""
    costs = {each["name"]: each["cost_per_1000"] for each in judges_of(calibration, None)}
    verdicts = {each["name"]: each["verdict"] for each in judges_of(calibration, None)}
    measure = calibration["ranking"]["measure"]
    known = [
        each
        for each in calibration["ranking"]["judges"]
        if costs[each["name"]] is not None and ends_of(each["score"])
    ]
    if len(known) < 2:
        raise NothingToDraw("Agreement against cost needs two judges whose cost and agreement are known.")
    judges, unit = known[:MOST_ROWS], unit_of(measure)
    prices, scores = [costs[each["name"]] for each in judges], [ends_of(each["score"]) for each in judges]
    places, ticks, logarithmic = _price_axis(prices)
    points = [(x, ends[0]) for x, ends in zip(places, scores, strict=True)]
    beaten = [(x, y) for x, y in points if any(a <= x and b >= y and (a, b) != (x, y) for a, b in points)]
    trivial = [each["score"]["value"] for each in calibration["trivial"] if ends_of(each["score"])]
    notes = [
        "Upright lines are 95% intervals.",
        "A dot is hollow if another judge has as high an estimate for less, or a higher one for the same."
        * bool(beaten),
        "The dashed line is the best trivial judge." * bool(trivial),
        f"Left out, with no known cost or score: {counted(len(costs) - len(known), 'judge')}."
        * (len(costs) > len(known)),
        f"Left out: the {len(known) - MOST_ROWS:,} that agree least." * (len(known) > MOST_ROWS),
    ]
    with canvas.titled("Agreement against cost", "Higher and further left is better.", notes) as sheet:
        height = max(200.0, _LINE * len(judges))
        axes = sheet.axes(_LEFT, _COST_WIDTH, height)
        left, right = canvas.padded([*places, *(place for place, _ in ticks)])
        limits = canvas.padded([*trivial, *(end for ends in scores for end in ends)])
        axes.set(xlim=(left, right), ylim=limits)
        sheet.x_ticks(axes, ticks)
        sheet.y_ticks(axes, canvas.round_ticks(limits, unit), measure)
        if trivial:
            canvas.lines(
                axes, [[(left, max(trivial)), (right, max(trivial))]], canvas.GREY, 0.9, linestyle="dashed"
            )
        spans = [[(x, end) for end in ends[1:]] for x, ends in zip(places, scores, strict=True)]
        canvas.lines(axes, [[(x, y), (right, y)] for x, y in points], "#999999", 0.6, linestyle="dotted")
        canvas.lines(axes, spans, canvas.BLUE, 1.4, gid="intervals")
        canvas.dots(axes, beaten, canvas.BLUE, "o", markerfacecolor="white")
        canvas.dots(axes, [each for each in points if each not in beaten], canvas.BLUE, "o")
        names = min(max(width(each["name"], canvas.SMALL) for each in judges), _WIDEST_NAME)
        levels, edge = [sheet.level(axes, y) for _, y in points], _LEFT + _COST_WIDTH
        for judge, price, level, y in zip(
            judges, prices, levels, _apart(levels, sheet.y + height), strict=True
        ):
            sheet.rule([edge, edge + 14], [level, y], "#999999")
            sheet.write(edge + 17, y, fitted(judge["name"], canvas.SMALL, _WIDEST_NAME), canvas.SMALL)
            figures = f"{with_interval(judge['score'], unit)}, {_price(price)}, {verdicts[judge['name']]}"
            sheet.write(edge + 25 + names, y, figures, canvas.SMALL, canvas.GREY)
        title = "cost of judging 1,000 runs" + ", on a log scale" * logarithmic
        sheet.write(
            _LEFT + _COST_WIDTH / 2, sheet.y + height + 23, title, canvas.SMALL, canvas.GREY, ha="center"
        )
        sheet.y += height + 34
    return sheet.figure


def _price(dollars: float) -> str:
    return f"${dollars:,.2f}" if dollars >= 0.1 else exactly(float(f"{dollars:.2g}"), "dollars")


def _price_axis(prices: list[float]) -> tuple[list[float], list[tuple[float, str]], bool]:
    """Each price's place, the ticks, and whether they are logarithmic. If so, free has its own tick."""
    paid = [each for each in prices if each > 0]
    if not paid or max(paid) < _WIDE * min(paid):
        return prices, canvas.round_ticks((0, max(prices) or 1), "dollars"), False
    low, high = math.floor(math.log10(min(paid))), math.ceil(math.log10(max(paid)))
    step = math.ceil((high - low) / 5)
    ticks = [(float(power), exactly(10.0**power, "dollars")) for power in range(low, high + 1, step)]
    free = [(float(low - step), "free")] * (len(paid) < len(prices))
    return [math.log10(each) if each > 0 else low - step for each in prices], free + ticks, True


def _apart(levels: list[float], bottom: float) -> list[float]:
    """Levels in order from the top, moved so that their labels don't overlap or pass the bottom."""
    moved = list(levels)
    for at in range(1, len(moved)):
        moved[at] = max(moved[at], moved[at - 1] + _LINE)
    return [min(y, bottom - _LINE * (len(moved) - at - 0.5)) for at, y in enumerate(moved)]


_DIAGRAM_WIDTH, _DIAGRAM_HEIGHT = 380.0, 250.0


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
    with canvas.titled(f"How reliable the probabilities of {name} are", subtitle, notes) as sheet:
        axes = sheet.axes(_LEFT, _DIAGRAM_WIDTH, _DIAGRAM_HEIGHT)
        axes.set(xlim=(0, 1), ylim=(0, 1))
        sheet.x_ticks(axes, canvas.round_ticks((0, 1), "share"))
        sheet.y_ticks(
            axes,
            canvas.round_ticks((0, 1), "share"),
            f"share that {who} {'gave to a' if pairs else 'passed'}",
        )
        canvas.lines(axes, [[(0, 0), (1, 1)]], canvas.GREY, 0.9, linestyle="dashed")
        canvas.lines(axes, spans, canvas.BLUE, 1.6, gid="intervals")
        canvas.dots(axes, points, canvas.BLUE, "o", markersize=5)
        _scores(sheet, own["agreement"]["pass_fail"], given)
        sheet.y += _DIAGRAM_HEIGHT + 23
        title = f"the judge's probability {'that a wins' if pairs else 'of a pass'}"
        sheet.write(_LEFT + _DIAGRAM_WIDTH / 2, sheet.y, title, canvas.SMALL, canvas.GREY, ha="center")
        sheet.y += 17
        sheet.write(_LEFT - 6, sheet.y, "items", canvas.SMALL, canvas.GREY, ha="right")
        for at in range(BINS):
            count = bins[at].items if at in bins else 0
            sheet.write(
                _LEFT + _DIAGRAM_WIDTH * (at + 0.5) / BINS, sheet.y, f"{count:,}", canvas.SMALL, ha="center"
            )
        sheet.y += 14
    return sheet.figure


def _scores(sheet: canvas.Sheet, found: Record, items: int) -> None:
    names = {
        "calibration_error": "calibration error (0 is best)",
        "brier": "Brier score (0 is best)",
        "auroc": "AUROC (1 is best)",
    }
    # The cases may be of another level than the record.
    shown = [key for key in names if found.get(key, {}).get("n") == items]
    for at, key in enumerate(shown):
        x, y = _LEFT + _DIAGRAM_WIDTH + 24, sheet.y + 6 + 36 * at
        sheet.write(x, y, names[key], canvas.SMALL, canvas.GREY)
        sheet.write(x, y + 13, with_interval(found[key], "agreement"))
