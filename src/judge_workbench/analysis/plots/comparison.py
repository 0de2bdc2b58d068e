"""Plots of a comparison: paired differences, win rates and the ranking."""

from typing import TYPE_CHECKING

from judge_workbench.analysis.plots.canvas import (
    SIZE,
    ends_of,
    fitted,
    width,
)
from judge_workbench.analysis.plots.forest import WIDEST_NAME, ForestRow, Look, Panel, forest
from judge_workbench.analysis.plots.plot import (
    NothingToDraw,
    captioned,
    chosen,
    why_undefined,
)
from judge_workbench.errors import counted
from judge_workbench.records import Estimate
from judge_workbench.scoring.comparison.record import ComparisonRecord, MetricComparison, Outcome, Tournament
from judge_workbench.scoring.summary import Summary
from judge_workbench.stats.bradley_terry import CENTRE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LOOKS: dict[Outcome, Look] = {"better": "pass", "worse": "fail", "not settled": "inconclusive"}
_UNITS = {"share": "percentage points", "score": "units of its own scale", "points": "rating points"}
_SETTLED = ("better", "worse")
_MOST_PANELS = 8
_NO_PAIRS = "No rubric here judges pairs."
_FEW_MATCHES = 10


@captioned(
    "A dot is the second less the first, and a line its 95% interval. One that crosses 0 leaves the "
    "direction open."
)
def differences(comparison: ComparisonRecord, *, second: str | None = None) -> "Figure":
    """The main paired differences, of the run set named `second` or of all. Each unit has its own axis."""
    found = comparison.comparisons
    if not found:
        raise NothingToDraw("No two run sets were compared.")
    if second is not None:
        name = chosen(second, (each.second.name for each in found), "run set")
        found = [each for each in found if each.second.name == name]
    groups: dict[tuple[str, str], list[ForestRow]] = {}
    keys = _worth_drawing([each.metrics for each in found])
    for key in keys:
        for each, metric in ((each, each.metrics[key]) for each in found if key in each.metrics):
            # Several sets are read down one metric; and two scores are not on one scale.
            apart = len(found) > 1 or metric.unit == "score"
            name = each.second.name if len(found) > 1 else key
            groups.setdefault((key * apart, metric.unit), []).append(_row(name, metric))
    if reason := why_undefined(row.estimate for rows in groups.values() for row in rows):
        raise NothingToDraw(f"No difference can be measured: {reason}.")
    panels = [_panel(key, unit, rows) for (key, unit), rows in groups.items()]
    notes = [
        f"A difference is settled only after allowing for {counted(comparison.tests, 'test')} and for "
        "unscored runs, so an interval may exclude 0 and settle nothing.",
        f"Not drawn: {counted(len(panels) - _MOST_PANELS, 'more panel')}." * (len(panels) > _MOST_PANELS),
    ]
    title = f"{found[0].second.name if len(found) == 1 else 'Each'} minus {found[0].first.name}"
    subtitle = "Paired differences on the metrics that are settled, and on the other main ones."
    return forest(title, subtitle, panels[:_MOST_PANELS], notes)


def _worth_drawing(compared: list[dict[str, MetricComparison]]) -> list[str]:
    """Those behind the verdict come first, so that they are never the ones left out."""
    every = [(key, metric) for metrics in compared for key, metric in metrics.items()]
    settled = [(key, each) for key, each in every if each.outcome in _SETTLED and not each.same_as]
    main = [(key, each) for key, each in every if each.main]
    first = sorted(settled, key=lambda pair: (not pair[1].decides, not pair[1].main))
    return list(dict.fromkeys(key for key, _ in first + main or every))


def _row(name: str, metric: MetricComparison) -> ForestRow:
    outcome = metric.outcome
    if not metric.decides:
        return ForestRow(name, metric.difference, "aside", f"{outcome}, by the judge")
    return ForestRow(name, metric.difference, _LOOKS.get(outcome, "plain"), outcome)


def _panel(key: str, unit: str, rows: list[ForestRow]) -> Panel:
    reach = 1.1 * max((abs(end) for row in rows for end in ends_of(row.estimate)), default=0) or 0.1
    heading = f"{key}, in {_UNITS.get(unit, unit)}" if key else f"In {_UNITS.get(unit, unit)}"
    return Panel(heading, rows, "share points" if unit == "share" else unit, (-reach, reach), 0, signed=True)


@captioned(
    "A dot is the share of pairs won, and a line its 95% interval. One that crosses 50% leaves the winner "
    "open."
)
def win_rates(comparison: ComparisonRecord, *, rubric: str | None = None) -> "Figure":
    """Each match-up, under one rubric or all: corrected by labels where they decide it."""
    panels = [_matches(each) for each in _tournaments(comparison, rubric) if each.matches]
    if reason := why_undefined(row.estimate for panel in panels for row in panel.rows):
        raise NothingToDraw(f"There is no win rate: {reason if panels else 'no two systems meet'}.")
    subtitle = "The share of pairs that the first of the two wins, with a tie as half."
    note = "A match-up is settled only after allowing for their number, and for unscored pairs."
    return forest("Win rates", subtitle, panels, [note])


def _matches(tournament: Tournament) -> Panel:
    rows = []
    for match in tournament.matches:
        by_labels, winner = match.decided_by == "corrected", match.winner
        outcome = "not settled" if winner is None else "wins" if winner == match.system else "loses"
        remark = f"{outcome}, by {'labels' if by_labels else 'the judge'}"
        look: Look = "inconclusive" if winner is None else "plain"
        rows.append(ForestRow(_versus(match.system, match.against), match.deciding_rate, look, remark))
        if by_labels and tournament.has_judge and len(tournament.matches) <= _FEW_MATCHES:
            scored = f"{match.pairs - match.unscored:,} of {counted(match.pairs, 'pair')} scored"
            rows.append(ForestRow("the judge alone", match.win_rate, "aside", scored))
    return Panel(f"{tournament.of.name}: {tournament.rubric}", rows, "share", (0, 1), line=0.5)


def _versus(system: str, against: str) -> str:
    """Each name is shortened by itself, so that both can still be told."""
    room = WIDEST_NAME - width("- vs -", SIZE)
    first = fitted(system, SIZE, max(room / 2, room - width(against, SIZE)))
    return f"{first} vs {fitted(against, SIZE, room - width(first, SIZE))}"


@captioned("Further right is stronger, and a line is a 95% interval.")
def ranking(record: ComparisonRecord | Summary, *, rubric: str | None = None) -> "Figure":
    """The systems by Bradley-Terry rating, under one rubric or all."""
    if isinstance(record, Summary):
        pairwise = [name for name, each in record.rubrics.items() if each.scale.kind == "pairwise"]
        ratings, has_judge = [(name, record.ratings(name)) for name in _wanted(pairwise, rubric)], True
    else:
        found = _tournaments(record, rubric)
        ratings = [
            (f"{each.of.name}: {each.rubric}", {own.system: own.rating for own in each.ranking})
            for each in found
        ]
        has_judge = any(each.has_judge for each in found)
    panels = [
        Panel(heading, [_rated(*each) for each in own.items()], "points", line=CENTRE)
        for heading, own in ratings
        if own
    ]
    if reason := why_undefined(row.estimate for panel in panels for row in panel.rows):
        raise NothingToDraw(f"There is no ranking: {reason if panels else 'the pairs name no two systems'}.")
    subtitle = f"Bradley-Terry ratings. The average is {CENTRE:,.0f}, and 400 points are odds of 10 to 1."
    if not has_judge:
        return forest("Systems as the labels rank them", subtitle, panels, [])
    return forest("Systems as the judge ranks them", subtitle, panels, ["Labels don't correct the ratings."])


def _rated(system: str, rating: Estimate) -> ForestRow:
    return ForestRow(system, rating, remark=counted(rating.n, "pair"))


def _tournaments(comparison: ComparisonRecord, rubric: str | None) -> list[Tournament]:
    names = _wanted([each.rubric for each in comparison.pairs], rubric)
    return [each for each in comparison.pairs if each.rubric in names]


def _wanted(names: list[str], rubric: str | None) -> list[str]:
    if not names:
        raise NothingToDraw(_NO_PAIRS)
    return names if rubric is None else [chosen(rubric, dict.fromkeys(names), "pairwise rubric")]
