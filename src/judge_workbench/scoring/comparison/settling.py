"""How many tasks or labels would settle a difference, in all and not in addition."""

import math

from judge_workbench.scoring.comparison.findings import Differences
from judge_workbench.scoring.comparison.pairs_of_runs import Pairing
from judge_workbench.scoring.corrected import SUFFIX
from judge_workbench.stats.significance import error_needed, labels_needed, tasks_needed


def needed(key: str, found: Differences, pairs: Pairing, tests: int) -> dict[str, int] | None:
    """`None` where no difference is seen, or where unscored runs hide it, which more tasks can't cure."""
    each = found[key]
    value, low, high = each.estimate.value, each.estimate.low, each.estimate.high
    if not value or low is None or high is None or (each.bounds and each.bounds[0] <= 0 <= each.bounds[1]):
        return None
    if each.labels is None:
        count = tasks_needed(each.paired, tests)
        # A metric may apply to only some of the tasks.
        return None if count is None else {"tasks": _grown(pairs.shared, count / each.estimate.n)}
    labels, runs = sum(each.labels), sum(map(len, pairs.places))
    now, allowed = error_needed(value, value - low if value > 0 else high - value, tests)
    judged = found.get(key.removesuffix(SUFFIX))
    if judged and judged.paired.spread is not None:
        task_error = judged.paired.spread / math.sqrt(judged.estimate.n)
        if enough := labels_needed(labels, runs, now, allowed, task_error):
            return {"labels": enough}
    growth = (now / allowed) ** 2
    return {"tasks": _grown(pairs.shared, growth), "labels": _grown(labels, growth)}


def _grown(count: int, factor: float) -> int:
    return max(math.ceil(round(count * factor, 6)), count + 1)
