"""Plots of a calibration: agreement, requirements, biases, cost, and the reliability of probabilities."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from judge_workbench.analysis.disagreements import Cases
from judge_workbench.analysis.plots.canvas import (
    BLUE,
    GREY,
    SMALL,
    Canvas,
    dots,
    ends_of,
    exactly,
    fitted,
    lines,
    padded,
    round_ticks,
    titled,
    width,
    with_interval,
)
from judge_workbench.analysis.plots.forest import MOST_ROWS, ForestRow, Look, Panel, forest
from judge_workbench.analysis.plots.plot import (
    NothingToDraw,
    best_first,
    captioned,
    chosen,
    labellers,
    one_judge,
    why_undefined,
)
from judge_workbench.calibration.answers import stated_and_happened
from judge_workbench.calibration.requirements import requirement_title
from judge_workbench.errors import capitalised, counted
from judge_workbench.records import Estimate
from judge_workbench.records.bias import BiasResult, BiasStatus, BiasTest, ProbedBias
from judge_workbench.records.calibration import (
    Calibration,
    JudgeCalibration,
    PassFail,
    Requirement,
)
from judge_workbench.records.estimate import Decision
from judge_workbench.stats.means import proportion
from judge_workbench.stats.probabilities import BINS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MET: dict[Decision, tuple[Look, str]] = {
    Decision.PASS: ("pass", "met"),
    Decision.FAIL: ("fail", "not met"),
    Decision.INCONCLUSIVE: ("inconclusive", "undecided"),
}
_MOST_CLASSES = 12
_STATUSES: dict[BiasStatus, tuple[Look, str]] = {
    BiasStatus.PASS: ("pass", "within"),
    BiasStatus.FAIL: ("fail", "beyond"),
    BiasStatus.INCONCLUSIVE: ("inconclusive", "undecided"),
}
_UNTESTED = {BiasStatus.NOT_TESTABLE: "not tested", BiasStatus.NOT_APPLICABLE: "does not apply"}
_PROBES = "A probe's effect is how far altering a run moves or unsettles its score; the largest is shown."
_LEFT = 62.0
_COST_WIDTH, _LINE, _WIDEST_NAME = 230.0, 13.0, 120.0
_WIDE = 20
"""From this ratio of the dearest to the cheapest, the axis is logarithmic."""
_DIAGRAM_WIDTH, _DIAGRAM_HEIGHT = 380.0, 250.0


def unit_of(measure: str) -> str:
    """Of a measure of agreement: a coefficient, or a share of the items."""
    return "agreement" if measure.endswith(("kappa", "alpha")) else "share"


@captioned(
    "Further right is better. A useful judge is clear of the trivial ones, and near the ceiling: how well "
    "one rater agrees with another."
)
def ceiling(calibration: Calibration) -> "Figure":
    """Every judge beside the trivial judges, and against the human ceiling.

    The two comparisons are on different items and measures, so each has its own axis.
    """
    judges, ranking = best_first(calibration, None), calibration.ranking
    if reason := why_undefined(each.score for each in ranking.judges):
        raise NothingToDraw(f"The judges' {ranking.measure} can't be measured: {reason}.")
    rows = [
        ForestRow(each.name, each.score, remark=judge.verdict)
        for each, judge in zip(ranking.judges, judges, strict=True)
    ] + [ForestRow(each.name, each.score, "aside", "trivial") for each in calibration.trivial]
    unit, items = unit_of(ranking.measure), max(row.estimate.n for row in rows)
    heading = f"Against the consensus: {ranking.measure}, on {counted(items, 'item')}"
    bar = max((each.score.value or 0 for each in calibration.trivial), default=None)
    panels = [Panel(heading, rows, unit, (0, 1), bar)]
    notes = ["Against the consensus, the upright line is the best trivial judge." * (bar is not None)]
    if any(each.counts.unscored for each in judges):
        notes.append("An unscored item counts as wrong there.")
    if reason := why_undefined(each.ceiling.humans for each in judges):
        panels.append(Panel(f"There is no human ceiling: {reason}.", [], unit))
    else:
        for measure in dict.fromkeys(each.ceiling.measure for each in judges):
            panels.append(_beside_a_rater([each for each in judges if each.ceiling.measure == measure]))
        notes.append(
            "The panels use different items and measures: compare within one. The gap is paired by item, so "
            "read it rather than the overlap of two intervals."
        )
    who = labellers(calibration.humans.sources)
    subtitle = "A useful judge beats those that read nothing, and comes close to another rater."
    return forest(f"Agreement with {who}", subtitle, panels, notes)


def _beside_a_rater(judges: list[JudgeCalibration]) -> Panel:
    """A judge that left items unscored is followed by the raters' figure on the items that it did score."""
    fullest = max((each.ceiling for each in judges), key=lambda each: each.items)
    unit = unit_of(fullest.measure)
    rows = [ForestRow("another rater", fullest.humans, "reference", "the ceiling")]
    for judge in judges:
        own = judge.ceiling
        gap = "share points" if unit == "share" else unit
        remark = "" if own.gap.value is None else f"gap {with_interval(own.gap, gap, signed=True)}"
        rows.append(ForestRow(judge.name, own.judge, remark=remark))
        if own.items and own.humans != fullest.humans:
            rows.append(
                ForestRow("a rater, on its items", own.humans, "reference", counted(own.items, "item"))
            )
    items = counted(fullest.items, "item")
    heading = f"Against one rater: {fullest.measure}, on {items} with two raters or more"
    return Panel(heading, rows, unit, (0, 1), fullest.humans.value)


@captioned(
    "A dot is how much of one kind of item a judge gets right, and its line is the range that the labels "
    "allow. The whole line must be in the shading."
)
def recall(calibration: Calibration, *, judge: str | None = None) -> "Figure":
    """Recall on each class, and whatever else is required, against its minimum: of one judge, or of all."""
    judges = best_first(calibration, judge)
    every = [(each.name, needed) for each in judges for needed in each.requirements]
    kinds = {needed.name: needed for _, needed in every}
    titles = {name: requirement_title(name) for name in kinds}
    if calibration.scale.kind == "pairwise":
        titles["accuracy"] = "accuracy where a side won"
    if len(judges) > 1:
        heading = "Each judge against the requirements"
        panels = [
            _requirement_panel(
                capitalised(titles[name]),
                [_requirement_row(judge, needed) for judge, needed in every if needed.name == name],
                kind.is_share,
            )
            for name, kind in kinds.items()
        ]
    else:
        heading = f"{judges[0].name} against the requirements"
        shares = [_requirement_row(titles[name], each) for name, each in kinds.items() if each.is_share]
        shares += _by_class(calibration, judges[0])
        others = [_requirement_row(titles[name], each) for name, each in kinds.items() if not each.is_share]
        panels = [_requirement_panel("", own, own is shares) for own in (shares, others) if own]
    if reason := why_undefined(row.estimate for panel in panels for row in panel.rows):
        raise NothingToDraw(f"No requirement can be measured: {reason}.")
    notes = [
        "* Coming close to another rater also meets it, and the status allows for that."
        * any(needed.ceiling_gap for _, needed in every),
        "† It doesn't hold with the unscored items as misses."
        * any(needed.with_unscored for _, needed in every),
    ]
    subtitle = "A requirement is met when its whole interval lies in the shaded part."
    return forest(heading, subtitle, panels, notes)


def _requirement_panel(heading: str, rows: list[ForestRow], is_share: bool) -> Panel:
    return Panel(heading, rows, "share" if is_share else "agreement", (0, 1))


def _requirement_row(name: str, needed: Requirement) -> ForestRow:
    least = exactly(needed.minimum, "share" if needed.is_share else "agreement")
    marks = "*" * bool(needed.ceiling_gap) + "†" * bool(needed.with_unscored)
    look, word = _MET[needed.status]
    remark = f"needs {'over ' * (not needed.minimum)}{least}: {word}{marks}"
    return ForestRow(name, needed.estimate, look, remark, (needed.minimum, math.inf))


def _by_class(calibration: Calibration, judge: JudgeCalibration) -> list[ForestRow]:
    recalls = judge.agreement.recall or {}
    if calibration.scale.kind == "binary" or len(recalls) > _MOST_CLASSES:
        return []
    return [
        ForestRow(f"recall on {level}", each, "aside", f"{counted(each.n, 'item')}; no minimum")
        for level, each in recalls.items()
    ]


@captioned(
    "A dot is how far something that shouldn't matter moves the judge, and 0 is not at all. A line that "
    "leaves the shading hasn't passed."
)
def bias(calibration: Calibration, *, judge: str | None = None) -> "Figure":
    """Each bias against its tolerance: of one judge, or of all."""
    judges = {each.name: each.bias.by_part for each in best_first(calibration, judge)}
    every = [(test, result) for own in judges.values() for test, result in own.items()]
    tested = [(test, result) for test, result in every if ends_of(result.effect)]
    if not tested:
        reasons = "; ".join(dict.fromkeys(str(result.effect.reason) for _, result in every))
        raise NothingToDraw(f"No bias could be tested: {reasons}.")
    widest = 1.5 * max(result.tolerance for _, result in tested)
    span = padded([-widest, widest, *(end for _, result in tested for end in ends_of(result.effect))])
    if len(judges) == 1:
        title = f"Biases of {next(iter(judges))}"
        panels = [_bias_panel("", [_bias_row(test.title, result) for test, result in every], span)]
    else:
        title, panels = "Biases of each judge", [_bias_of_all(test, judges, span) for test in dict(every)]
        panels.sort(key=lambda each: not each.rows)
    directed = dict.fromkeys(test.favours for test, result in tested if not _alters_runs(result))
    notes = [
        f"A positive effect favours {', or '.join(directed)}." * bool(directed),
        _PROBES * any(_alters_runs(result) for _, result in tested),
    ]
    subtitle = (
        "Effects in points in 100. A test passes only if its whole interval lies in the shaded tolerance."
    )
    return forest(title, subtitle, panels, notes)


def _alters_runs(result: BiasResult) -> bool:
    return isinstance(result, ProbedBias) and result.kind is not None


def _bias_of_all(
    test: BiasTest, judges: dict[str, dict[BiasTest, BiasResult]], span: tuple[float, float]
) -> Panel:
    rows = [_bias_row(judge, own[test]) for judge, own in judges.items() if test in own]
    if why_undefined(row.estimate for row in rows):
        reasons = list(dict.fromkeys(row.estimate.reason for row in rows))
        reason = reasons[0] if len(reasons) == 1 else "not tested for any judge, for several reasons"
        return _bias_panel(f"{test.title.capitalize()}, {reason}.", [], span)
    return _bias_panel(test.title.capitalize(), rows, span)


def _bias_panel(heading: str, rows: list[ForestRow], span: tuple[float, float]) -> Panel:
    return Panel(heading, rows, "share points", span, line=0, signed=True)


def _bias_row(name: str, result: BiasResult) -> ForestRow:
    if result.status in _UNTESTED or result.effect.value is None:
        reason = f"{_UNTESTED.get(result.status, 'not measured')}: {result.effect.reason or result.finding}"
        return ForestRow(name, Estimate.undefined(reason))
    look, word = _STATUSES[result.status]
    remark = f"{'suspected' if result.suspected else word} ({result.basis})"
    return ForestRow(name, result.effect, look, remark, (-result.tolerance, result.tolerance))


@captioned(
    "Each dot is a judge, at the cost of judging 1,000 runs. Prefer the cheapest that is trusted: one "
    "that agrees well may still be biased."
)
def cost(calibration: Calibration) -> "Figure":
    """The judges whose cost is known, on the measure that ranks them."""
    verdicts = {each.name: each.verdict for each in best_first(calibration, None)}
    costs = {each.name: each.cost_per_1000 for each in calibration.judges if each.cost_per_1000 is not None}
    measure = calibration.ranking.measure
    known = [each for each in calibration.ranking.judges if each.name in costs and ends_of(each.score)]
    if len(known) < 2:
        raise NothingToDraw("Agreement against cost needs two judges whose cost and agreement are known.")
    judges, unit = known[:MOST_ROWS], unit_of(measure)
    prices, scores = [costs[each.name] for each in judges], [ends_of(each.score) for each in judges]
    places, ticks, logarithmic = _price_axis(prices)
    points = [(x, ends[0]) for x, ends in zip(places, scores, strict=True)]
    beaten = [(x, y) for x, y in points if any(a <= x and b >= y and (a, b) != (x, y) for a, b in points)]
    trivial = [each.score.value for each in calibration.trivial if each.score.value is not None]
    notes = [
        "Upright lines are 95% intervals.",
        "A dot is hollow if another judge has as high an estimate for less, or a higher one for the same."
        * bool(beaten),
        "The dashed line is the best trivial judge." * bool(trivial),
        f"Left out, with no known cost or score: {counted(len(verdicts) - len(known), 'judge')}."
        * (len(verdicts) > len(known)),
        f"Left out: the {len(known) - MOST_ROWS:,} that agree least." * (len(known) > MOST_ROWS),
    ]
    with titled("Agreement against cost", "Higher and further left is better.", notes) as canvas:
        height = max(200.0, _LINE * len(judges))
        axes = canvas.axes(_LEFT, _COST_WIDTH, height)
        left, right = padded([*places, *(place for place, _ in ticks)])
        limits = padded([*trivial, *(end for ends in scores for end in ends)])
        axes.set(xlim=(left, right), ylim=limits)
        canvas.x_ticks(axes, ticks)
        canvas.y_ticks(axes, round_ticks(limits, unit), measure)
        if trivial:
            lines(axes, [[(left, max(trivial)), (right, max(trivial))]], GREY, 0.9, linestyle="dashed")
        spans = [[(x, end) for end in ends[1:]] for x, ends in zip(places, scores, strict=True)]
        lines(axes, [[(x, y), (right, y)] for x, y in points], "#999999", 0.6, linestyle="dotted")
        lines(axes, spans, BLUE, 1.4, gid="intervals")
        dots(axes, beaten, BLUE, "o", markerfacecolor="white")
        dots(axes, [each for each in points if each not in beaten], BLUE, "o")
        names = min(max(width(each.name, SMALL) for each in judges), _WIDEST_NAME)
        levels, edge = [canvas.level(axes, y) for _, y in points], _LEFT + _COST_WIDTH
        for judge, price, level, y in zip(
            judges, prices, levels, _apart(levels, canvas.y + height), strict=True
        ):
            canvas.rule([edge, edge + 14], [level, y], "#999999")
            canvas.write(edge + 17, y, fitted(judge.name, SMALL, _WIDEST_NAME), SMALL)
            figures = f"{with_interval(judge.score, unit)}, {_price(price)}, {verdicts[judge.name]}"
            canvas.write(edge + 25 + names, y, figures, SMALL, GREY)
        title = "cost of judging 1,000 runs" + ", on a log scale" * logarithmic
        canvas.write(_LEFT + _COST_WIDTH / 2, canvas.y + height + 23, title, SMALL, GREY, ha="center")
        canvas.y += height + 34
    return canvas.figure


def _price(dollars: float) -> str:
    return f"${dollars:,.2f}" if dollars >= 0.1 else exactly(float(f"{dollars:.2g}"), "dollars")


def _price_axis(prices: list[float]) -> tuple[list[float], list[tuple[float, str]], bool]:
    """Each price's place, the ticks, and whether they are logarithmic. If so, free has its own tick."""
    paid = [each for each in prices if each > 0]
    if not paid or max(paid) < _WIDE * min(paid):
        return prices, round_ticks((0, max(prices) or 1), "dollars"), False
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


class Bin(NamedTuple):
    """The items in one tenth of the stated probabilities: their mean probability, and the labels' rate."""

    items: int
    stated: float
    rate: Estimate


def bins_of(cases: Cases, judge: str) -> dict[int, Bin]:
    """The tenths of the stated probabilities that have items; none unless every scored item has one."""
    stated, happened, design = stated_and_happened(cases.ratings, cases.answers[judge])
    if np.isnan(stated).any():
        return {}
    tenths, found = np.minimum(np.floor(stated * BINS), BINS - 1), {}
    for at in np.unique(tenths):
        inside = tenths == at
        rate = proportion(happened[inside], design[inside], exact_if_few=True)
        found[int(at)] = Bin(int(inside.sum()), design[inside].mean(stated[inside]), rate)
    return found


@captioned(
    "Items are grouped by the probability that the judge gave them. On the diagonal, it is as sure as it "
    "should be."
)
def reliability(
    calibration: Calibration, *, judge: str | None = None, cases: Cases | None = None
) -> "Figure":
    """The rate in each tenth of the stated probabilities, weighted under a draw. It needs `cases`."""
    own = one_judge(calibration, judge)
    if cases is None:
        raise NothingToDraw("A reliability diagram needs the labelled runs, not only the calibration.")
    name = chosen(own.name, cases.answers, "judge")
    stated, _, design = stated_and_happened(cases.ratings, cases.answers[name])
    given = int((~np.isnan(stated)).sum())
    if not given:
        raise NothingToDraw("The judge gave no probabilities of passing, or of a win, to check.")
    if given < len(stated):
        raise NothingToDraw(f"Only {given:,} of {len(stated):,} scored items have a probability.")
    bins = bins_of(cases, name)
    points = [(each.stated, ends_of(each.rate)[0]) for each in bins.values()]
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
    with titled(f"How reliable the probabilities of {name} are", subtitle, notes) as canvas:
        axes = canvas.axes(_LEFT, _DIAGRAM_WIDTH, _DIAGRAM_HEIGHT)
        axes.set(xlim=(0, 1), ylim=(0, 1))
        canvas.x_ticks(axes, round_ticks((0, 1), "share"))
        canvas.y_ticks(
            axes,
            round_ticks((0, 1), "share"),
            f"share that {who} {'gave to a' if pairs else 'passed'}",
        )
        lines(axes, [[(0, 0), (1, 1)]], GREY, 0.9, linestyle="dashed")
        lines(axes, spans, BLUE, 1.6, gid="intervals")
        dots(axes, points, BLUE, "o", markersize=5)
        _scores(canvas, own.agreement.pass_fail, given)
        canvas.y += _DIAGRAM_HEIGHT + 23
        title = f"the judge's probability {'that a wins' if pairs else 'of a pass'}"
        canvas.write(_LEFT + _DIAGRAM_WIDTH / 2, canvas.y, title, SMALL, GREY, ha="center")
        canvas.y += 17
        canvas.write(_LEFT - 6, canvas.y, "items", SMALL, GREY, ha="right")
        for at in range(BINS):
            count = bins[at].items if at in bins else 0
            canvas.write(
                _LEFT + _DIAGRAM_WIDTH * (at + 0.5) / BINS, canvas.y, f"{count:,}", SMALL, ha="center"
            )
        canvas.y += 14
    return canvas.figure


def _scores(canvas: Canvas, found: PassFail, items: int) -> None:
    scores = {
        "calibration error (0 is best)": found.calibration_error,
        "Brier score (0 is best)": found.brier,
        "AUROC (1 is best)": found.auroc,
    }
    # The cases may be of another level than the record.
    shown = [
        (name, each) for name, each in scores.items() if each and each.value is not None and each.n == items
    ]
    for at, (name, each) in enumerate(shown):
        x, y = _LEFT + _DIAGRAM_WIDTH + 24, canvas.y + 6 + 36 * at
        canvas.write(x, y, name, SMALL, GREY)
        canvas.write(x, y + 13, with_interval(each, "agreement"))
