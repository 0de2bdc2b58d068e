"""Which differences are settled, once all the tests of a comparison are allowed for."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Literal

from judge_workbench.scoring.comparison.comparable import better
from judge_workbench.scoring.comparison.difference import Difference
from judge_workbench.scoring.comparison.labels import why_set_aside
from judge_workbench.scoring.comparison.side import Side
from judge_workbench.scoring.corrected import SUFFIX
from judge_workbench.stats.paired import Paired
from judge_workbench.stats.significance import LEVEL, holm, p_from_intervals

Outcome = Literal["better", "worse", "higher", "lower", "not settled"]
Verdict = Literal["better", "worse", "mixed", "different", "not settled"]
Differences = dict[str, Difference]


def tested(found: Difference) -> Difference:
    """With the test of a difference that labels correct, which takes a dozen intervals."""
    if found.at_tail is None or found.estimate.low is None:
        return found
    return replace(
        found, paired=Paired(found.estimate, p_from_intervals(found.at_tail, 0), "inverted intervals")
    )


def adjusted(comparisons: Sequence[Differences]) -> tuple[list[dict[str, float]], int]:
    """Each comparison's p-values after Holm over them all, and how many distinct tests there are."""
    tests = {
        (at, key): ((at, identity(key, found)), each.paired.p)
        for at, found in enumerate(comparisons)
        for key, each in found.items()
        if each.paired.p is not None
    }
    distinct = dict(tests.values())
    after = dict(zip(distinct, holm(list(distinct.values())), strict=True))
    own = [
        {key: after[tests[at, key][0]] for key in found if (at, key) in tests}
        for at, found in enumerate(comparisons)
    ]
    return own, len(distinct)


def identity(key: str, found: Differences) -> Hashable:
    """Metrics that agree on every task, as `success` and `pass@1` may, are one test under two names."""
    each = found[key]
    if each.labels is None and key.endswith(SUFFIX) and key.removesuffix(SUFFIX) in found:
        return identity(key.removesuffix(SUFFIX), found)
    if each.parts is None:
        return key
    totals = (part.totals for part in each.parts)
    return each.paired.p, hash(tuple((own.amounts / own.counts.sum()).round(14).tobytes() for own in totals))


def outcome(key: str, found: Difference, p_holm: float | None) -> Outcome:
    """Neither the interval nor the unscored runs may leave room for no difference."""
    value, low, high = found.estimate.value, found.estimate.low, found.estimate.high
    if value is None or low is None or high is None or p_holm is None or p_holm >= LEVEL:
        return "not settled"
    if low <= 0 <= high or (found.bounds and found.bounds[0] <= 0 <= found.bounds[1]):
        return "not settled"
    way: Outcome = "higher" if value > 0 else "lower"
    wanted = better(key, found.origin)
    return way if wanted is None else "better" if way == wanted else "worse"


def overruled(found: Differences, side: Side) -> set[str]:
    """Where labels correct a rubric, nothing made from its verdicts decides: they may favour a system."""
    labelled = {each.origin.name for each in found.values() if each.labels and each.estimate.low is not None}
    return {
        key
        for key, each in found.items()
        if each.labels is None and labelled.intersection(side.scored.rubrics_behind(key, each.origin))
    }


def doubted(key: str, found: Difference, settled: Outcome, sides: tuple[Side, Side]) -> str | None:
    """Why people's labels keep a judge's difference from deciding, though they can't correct it."""
    if settled == "not settled" or found.labels is not None or found.estimate.value is None:
        return None
    reasons = (
        why_set_aside(sides, key, rubric, found.estimate.value, settled == "better")
        for rubric in sides[0].scored.rubrics_behind(key, found.origin)
    )
    return next(filter(None, reasons), None)


def verdict(outcomes: Iterable[str]) -> Verdict:
    """`different` where all that is settled is on metrics with no better direction."""
    seen = set(outcomes) - {"not settled"}
    if "better" in seen:
        return "mixed" if "worse" in seen else "better"
    return "worse" if "worse" in seen else "different" if seen else "not settled"
