"""Success, and how it holds up over a task's trials."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from math import comb
from typing import NamedTuple

import numpy as np

from judge_workbench.errors import quoted, some
from judge_workbench.metrics.metric import Metric, Summary
from judge_workbench.metrics.readings import Readings
from judge_workbench.metrics.summaries import share
from judge_workbench.records import Estimate, Run
from judge_workbench.stats.clusters import ONE_CLUSTER
from judge_workbench.stats.means import bounded_mean, proportion

OVER_TRIALS = ("pass@k", "pass^k", "flip_rate", "retry_passes")
"""The metrics of a task's trials together, which no one run has a value on."""
_USUAL_KS = (1, 2, 3, 4, 5, 10, 20, 50, 100)
_LONGEST_ID = 40


class _Series(NamedTuple):
    """One system's trials of one task, in order."""

    task: str
    cluster: int
    outcomes: list[bool]


def series_of(readings: Readings) -> list[_Series]:
    column, runs = readings.known("success"), readings.runs
    if column is None:
        return []
    groups: dict[tuple[int, str | None], list[int]] = {}
    clusters, passed = readings.clusters.tolist(), (column.values == 1).tolist()
    for at in np.flatnonzero(column.known).tolist():
        groups.setdefault((clusters[at], runs[at].system), []).append(at)
    return [
        _Series(
            _named(runs[own[0]]),
            cluster,
            [passed[at] for at in sorted(own, key=lambda at: runs[at].trial or 0)],
        )
        for (cluster, _), own in groups.items()
    ]


def _named(run: Run) -> str:
    """A task may go by its question's text, which a summary must not hold."""
    is_id = run.task is not None and len(run.task) <= _LONGEST_ID and len(run.task.split()) == 1
    return f"task {quoted(run.task)}" if is_id else f"the task of run {quoted(run.id)}"


def at_least_one(trials: int, successes: int, k: int) -> float:
    return 1 - comb(trials - successes, k) / comb(trials, k)


def every_one(trials: int, successes: int, k: int) -> float:
    return comb(successes, k) / comb(trials, k)


def _over_k(chance: Callable[[int, int, int], float]) -> Summary:
    def summary(readings: Readings, name: str) -> dict[str, Estimate]:
        series = series_of(readings)
        counts = [(len(each.outcomes), sum(each.outcomes)) for each in series]
        clusters = [each.cluster for each in series]
        found = {}
        for k in _ks(readings, counts) if series else ():
            key = name.removesuffix("k") + str(k)
            if short := [each.task for each in series if len(each.outcomes) < k]:
                tasks = some(list(dict.fromkeys(short)), 3)
                found[key] = Estimate.undefined(f"there are fewer than {k} trials of {tasks}")
                continue
            chances = {each: chance(*each, k) for each in set(counts)}
            found[key] = bounded_mean([chances[each] for each in counts], clusters, low=0, high=1)
            if k > 1:
                gaps = [abs(chances[each] - each[1] / each[0]) for each in counts]
                found[f"{key}.gap"] = bounded_mean(gaps, clusters, low=0, high=1)
        return {key: _qualified(each, readings) for key, each in found.items()}

    return summary


def _qualified(estimate: Estimate, readings: Readings) -> Estimate:
    column = readings.columns["success"]
    if estimate.value is None:
        return estimate
    if column.known.sum() > 1 and len(np.unique(readings.clusters[column.known])) == 1:
        return Estimate(estimate.value, n=estimate.n, method="mean", reason=ONE_CLUSTER)
    left_out = int(column.unscored.sum())
    return (
        replace(estimate, reason=f"trials with no outcome are left out: {left_out:,}")
        if left_out
        else estimate
    )


def _ks(readings: Readings, counts: list[tuple[int, int]]) -> list[int]:
    usual = Counter(trials for trials, _ in counts).most_common(1)[0][0]
    return sorted({1, *(readings.rules.k or (usual, *(k for k in _USUAL_KS if k < usual)))})


def _share_of(events: Callable[[list[bool]], list[bool]], otherwise: str) -> Summary:
    def summary(readings: Readings, name: str) -> dict[str, Estimate]:
        repeated = [each for each in series_of(readings) if len(each.outcomes) > 1]
        found = [(hit, each.cluster) for each in repeated for hit in events(each.outcomes)]
        if not repeated:
            return {}
        return {name: proportion(*zip(*found, strict=True)) if found else Estimate.undefined(otherwise)}

    return summary


_PER_TASK = "for each task and system with n trials and c successes; then the mean over them"
_INDEPENDENT = "It takes trials to be independent attempts, and is wrong if retrying stopped at a success."

METRICS = (
    Metric(
        name="success",
        title="runs that succeeded",
        construct="Whether the agent reached the goal (goal success, SuccR).",
        rule="The run's `success` is true.",
        denominator="Runs with `success`. Once any has it, the others are counted as unscored, except "
        "attacks.",
        caveat="It is only as good as the harness's own check, and says nothing of the route.",
        needs=("success",),
        summary=share,
        evaluator="recorded outcome",
        brief=True,
    ),
    Metric(
        name="pass@k",
        title="at least one of k trials succeeds",
        construct="What the agent can do, given k attempts.",
        rule=f"1 - C(n-c, k)/C(n, k) {_PER_TASK}. `.gap` is how far it lies above pass@1.",
        denominator="Tasks. It is undefined if any has fewer than k trials.",
        caveat=f"It flatters an agent whose user gets one attempt. {_INDEPENDENT}",
        needs=("success",),
        summary=_over_k(at_least_one),
        evaluator="recorded outcome",
    ),
    Metric(
        name="pass^k",
        title="all k trials succeed",
        construct="Whether the agent can be relied on k times running.",
        rule=f"C(c, k)/C(n, k) {_PER_TASK}. `.gap` is how far it lies below pass@1.",
        denominator="Tasks. It is undefined if any has fewer than k trials.",
        caveat=_INDEPENDENT,
        needs=("success",),
        summary=_over_k(every_one),
        evaluator="recorded outcome",
    ),
    Metric(
        name="flip_rate",
        title="outcome changes between trials",
        construct="How flaky the agent is.",
        rule="The outcome differs from that of the trial before, by `trial` or else by the order in the "
        "file.",
        denominator="Pairs of consecutive trials of one task and system.",
        caveat="An agent that always fails never flips.",
        needs=("success", "task"),
        summary=_share_of(lambda outcomes: [a != b for a, b in pairwise(outcomes)], "no task was repeated"),
        better="lower",
        evaluator="recorded outcome",
        brief=True,
    ),
    Metric(
        name="retry_passes",
        title="first failures that passed on a retry",
        construct="How much of the failure a retry would hide.",
        rule="Some later trial succeeded.",
        denominator="Tasks, for each system, whose first trial failed and that were tried again.",
        caveat="It rises with the number of trials.",
        needs=("success", "task"),
        summary=_share_of(lambda outcomes: [] if outcomes[0] else [any(outcomes)], "no first trial failed"),
        better=None,
        evaluator="recorded outcome",
    ),
)
