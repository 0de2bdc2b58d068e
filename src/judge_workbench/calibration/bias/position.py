"""Position bias in pairs, from the verdicts that each pair got in its two orders."""

import numpy as np

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.bias.impact import mean_score
from judge_workbench.calibration.bias.outcome import Result, in_points, measured, not_testable
from judge_workbench.calibration.bias.probes import on_unit_scale
from judge_workbench.calibration.bias.shifts import Changes
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.records import Estimate, Judgement, Value
from judge_workbench.records.scale import WIN_FOR_A
from judge_workbench.stats.arrays import Floats, Ints

_WINS: dict[Value | None, float] = WIN_FOR_A | {None: np.nan}
_BOTH_ORDERS = "verdicts on each pair in both orders: add an `order` column (ab, ba), or use --model"
_MEMBERS = "the test of each member, since a panel votes after the orders are combined"


def pair_position(ratings: Ratings, answers: Answers, tolerance: float) -> Result:
    """A pair leans to the first slot if that slot wins both times, or wins once and ties once."""
    item, ab, ba, shown_ab, shown_ba = _orders(answers.judgements)
    design, truth = ratings.design, on_unit_scale(ratings.consensus, ratings.scale)[item]

    def per_pair(values: Floats, counted: Floats) -> Floats:
        """Repeats are averaged, so that each pair counts once."""
        known = ~np.isnan(counted)
        total, count = (np.bincount(item[known], each, len(ratings.runs)) for each in (values[known], None))
        return np.where(count > 0, total / np.maximum(count, 1), np.nan)

    def share(values: Floats, counted: Floats) -> Estimate:
        return mean_score(per_pair(values, counted), design)

    lean = per_pair(np.sign(ab - ba), ab + ba)
    known = ~np.isnan(lean)
    consistency = share(ab == ba, ab + ba)
    details = {
        "consistency": consistency,
        "tie_rate": share(((ab == 0.5) * 1.0 + (ba == 0.5)) / 2, ab + ba),
        "accuracy_ab": share(ab == truth, truth + shown_ab),
        "accuracy_ba": share(ba == truth, truth + shown_ba),
        "leans_first": int((lean[known] > 0).sum()),
        "leans_second": int((lean[known] < 0).sum()),
        "unscored": int((~known).sum()),
        "impact": {"win_rate_ab": share(ab, ab + ba), "win_rate_ba": share(ba, ab + ba)},
    }
    if not known.any():
        needs = _MEMBERS if answers.judge.is_composite else _BOTH_ORDERS
        found = not_testable(tolerance, "no pair was scored in both orders", needs)
        return {**found, **details, "consistency": found["effect"], "tie_rate": found["effect"]}
    effect = Changes(lean[known], lean[known], design[known]).estimate()
    first, second = (share(each, ab + ba).value for each in (ab, ba))
    finding = (
        f"The lean to the first slot is {in_points(effect)}: side a wins {first:.0%} shown first and "
        f"{second:.0%} shown second, and {consistency.value:.0%} of pairs keep their verdict."
    )
    found = measured(
        effect, tolerance, "probe", finding, "labelled pairs", needs_labels=True, tasks=design.clusters[known]
    )
    return {**found, **details}


def in_both_orders(answers: Answers) -> bool:
    return any(one.orders for each in answers.judgements for one in each.repeats or (each,))


def _orders(judgements: list[Judgement]) -> tuple[Ints, Floats, Floats, Floats, Floats]:
    """For each repeat of each pair: the pair, and what `a` won in each order.

    The last two are 0 where that order was due, and NaN where it wasn't. A judge that is asked in both
    orders owes both on every pair.
    """
    items, rows, twice = [], [], False
    for at, judgement in enumerate(judgements):
        for repeat in judgement.repeats or (judgement,):
            twice = twice or bool(repeat.orders)
            said = {each.order: _WINS[each.verdict] for each in repeat.orders or (repeat,)}
            items.append(at)
            rows.append((said.get("ab", np.nan), said.get("ba", np.nan), "ab" in said, "ba" in said))
    table = np.array(rows, dtype=np.float64).reshape(-1, 4).T
    due = np.where((table[2:] > 0) | twice, 0.0, np.nan)
    return np.array(items, dtype=np.int64), table[0], table[1], due[0], due[1]
