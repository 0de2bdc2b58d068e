"""What the differences show: which are settled, what would settle the rest, and which tasks flipped."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from judge_workbench.scoring.comparison.contributions import Contributions
from judge_workbench.scoring.comparison.difference import Difference, better
from judge_workbench.scoring.comparison.record import (
    ComparisonVerdict,
    FlipGroup,
    FlippedTask,
    Flips,
    Outcome,
    SizeNeeded,
)
from judge_workbench.scoring.comparison.sides import Pairing, Side, common_clusters
from judge_workbench.scoring.evidence import drift, drift_between
from judge_workbench.scoring.people import LabelEstimate, LabelledMetric
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.paired import Paired
from judge_workbench.stats.significance import (
    LEVEL,
    error_needed,
    holm,
    labels_needed,
    p_from_intervals,
    tasks_needed,
)

Differences = dict[str, Difference]

_CURE = "`judge label` on both sides settles it"
_MOST_FLIPS = 20
_LIKE_AN_ID = re.compile(r"[\w.:/@#-]{1,80}", re.ASCII)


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
        (at, key): ((at, identity(each, found)), each.paired.p)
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


def identity(each: Difference, found: Differences) -> Hashable:
    """Metrics that agree on every task, as `success` and `pass@1` may, are one test under two names."""
    if each.labels is None and each.key.is_corrected and (raw := found.get(str(each.key.raw))):
        return identity(raw, found)
    if each.parts is None:
        return each.key
    totals = (part.totals for part in each.parts)
    return each.paired.p, hash(tuple((own.amounts / own.counts.sum()).round(14).tobytes() for own in totals))


def outcome(found: Difference, p_holm: float | None) -> Outcome:
    """Neither the interval nor the unscored runs may leave room for no difference."""
    value = found.estimate.value
    if value is None or p_holm is None or p_holm >= LEVEL:
        return "not settled"
    if not found.estimate.excludes(0) or found.is_hidden_by_unscored:
        return "not settled"
    way: Outcome = "higher" if value > 0 else "lower"
    wanted = better(str(found.key), found.origin)
    return way if wanted is None else "better" if way == wanted else "worse"


def overruled(found: Differences, side: Side) -> set[str]:
    """Where labels correct a rubric, nothing made from its verdicts decides: they may favour a system."""
    labelled = {each.origin.name for each in found.values() if each.labels and each.estimate.low is not None}
    return {
        key
        for key, each in found.items()
        if each.labels is None and labelled.intersection(side.scored.rubrics_behind(key, each.origin))
    }


def doubted(found: Difference, settled: Outcome, sides: tuple[Side, Side]) -> str | None:
    """Why people's labels keep a judge's difference from deciding, though they can't correct it."""
    if settled == "not settled" or found.labels is not None or found.estimate.value is None:
        return None
    key = str(found.key)
    reasons = (
        _why_set_aside(sides, key, rubric, found.estimate.value, settled == "better")
        for rubric in sides[0].scored.rubrics_behind(key, found.origin)
    )
    return next(filter(None, reasons), None)


def _why_set_aside(
    sides: tuple[Side, Side], key: str, rubric: str, judged: float, is_better: bool
) -> str | None:
    """Why labels that can't correct a settled difference still keep it from deciding."""
    first, second = (side.scored.evidence[rubric] for side in sides)
    if moved := drift_between(first, second):
        return f"on the {sides[moved[0]].name}, {moved[1]}: {_CURE}"
    one, other = (side.scored.by_people(key).get(rubric) for side in sides)
    figures = changes_by_people(sides, one, other) if one and other else []
    figures = [each for each in figures if each.estimate.low is not None]
    for figure in figures:
        nearest = (figure.estimate.low if judged > 0 else figure.estimate.high) or 0
        is_smaller = ((figure.estimate.value or 0) - judged) * judged < 0
        if figure.contradicts(judged) and is_smaller and nearest * judged <= 0:
            return f"people's labels of both sides contradict the judge's difference in {key}: {_CURE}"
    if figures or not is_better or first.calibrated or second.calibrated:
        return None
    # With no calibration to go by, an error on the labelled side may be all that there is to a gain.
    for side, own, flattering in zip(sides, (first, second), (-1, 1), strict=True):
        if own.people and (off := drift(own.people, None)) and (off.gap.value or 0) * flattering > 0:
            return f"on the {side.name}, {off}: {_CURE}"
    return None


def changes_by_people(
    sides: tuple[Side, Side], first: LabelledMetric, second: LabelledMetric
) -> list[LabelEstimate]:
    """One for each pair of the two sides' samples that gives an interval."""
    if first.ends != second.ends:
        return []
    runs, tasks = (sides[0].flags, sides[1].flags), common_clusters(sides)
    pairs = product(first.samples(runs[0]), second.samples(runs[1]))
    return [figure for old, new in pairs if (figure := new.change_from(old, runs, tasks))]


def verdict(outcomes: Iterable[Outcome]) -> ComparisonVerdict:
    """`different` where all that is settled is on metrics with no better direction."""
    seen = set(outcomes) - {"not settled"}
    if "better" in seen:
        return "mixed" if "worse" in seen else "better"
    return "worse" if "worse" in seen else "different" if seen else "not settled"


def needed(each: Difference, found: Differences, pairs: Pairing, tests: int) -> SizeNeeded | None:
    """`None` where no difference is seen, or where unscored runs hide it, which more tasks can't cure."""
    value, low, high = each.estimate.value, each.estimate.low, each.estimate.high
    if not value or low is None or high is None or each.is_hidden_by_unscored:
        return None
    if each.labels is None:
        count = tasks_needed(each.paired, tests)
        # A metric may apply to only some of the tasks.
        return None if count is None else SizeNeeded(tasks=_grown(pairs.shared, count / each.estimate.n))
    labels, runs = sum(each.labels), sum(map(len, pairs.places))
    now, allowed = error_needed(value, value - low if value > 0 else high - value, tests)
    judged = found.get(str(each.key.raw))
    if judged and judged.paired.spread is not None:
        task_error = judged.paired.spread / math.sqrt(judged.estimate.n)
        if enough := labels_needed(labels, runs, now, allowed, task_error):
            return SizeNeeded(labels=enough)
    growth = (now / allowed) ** 2
    return SizeNeeded(tasks=_grown(pairs.shared, growth), labels=_grown(labels, growth))


def _grown(count: int, factor: float) -> int:
    return max(math.ceil(round(count * factor, 6)), count + 1)


def flips(parts: tuple[Contributions, Contributions], sides: tuple[Side, Side]) -> Flips:
    with np.errstate(invalid="ignore"):
        known = (each.certain[0] if each.certain else each.totals for each in parts)
        before, after = (each.amounts / each.counts for each in known)
    moves = np.nan_to_num(after - before).round(12)

    def group(gains: Floats) -> FlipGroup:
        count = int((gains > 0).sum())
        listed = np.argsort(-gains, kind="stable")[: min(count, _MOST_FLIPS)].tolist()
        return FlipGroup(count=count, tasks=[_flipped(at, sides, before[at], after[at]) for at in listed])

    unchanged = int(((moves == 0) & ~np.isnan(after - before)).sum())
    return Flips(unchanged=unchanged, up=group(moves), down=group(-moves))


def _flipped(task: int, sides: tuple[Side, Side], first: float, second: float) -> FlippedTask:
    """A task may go by its question's text, which a result must not hold. A run of each side finds it."""
    one, other = (
        min((side.runs[at] for at in np.flatnonzero(side.tasks == task)), key=lambda run: run.id)
        for side in sides
    )
    name = one.task or other.task or ""
    return FlippedTask(
        task=name if _LIKE_AN_ID.fullmatch(name) else None,
        runs=(one.id, other.id),
        first=first,
        second=second,
    )
