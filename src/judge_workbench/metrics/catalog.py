"""Every built-in metric: find one, measure them all (in workers, if slow), and say which the data allows."""

import gc
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from judge_workbench.metrics import (
    agents,
    answers,
    combined,
    cost,
    outcomes,
    retrieval,
    safety,
    tools,
)
from judge_workbench.metrics.calls import has_acted
from judge_workbench.metrics.limits import warn_of_limits
from judge_workbench.metrics.metric import NO_ANSWER, Column, Metric, Observations
from judge_workbench.records import Estimate, MetricKey, Run
from judge_workbench.records.metrics import Rules

_Columns = dict[str, Column]

RUNS_AT_ONCE = 1000
# Each takes about 130 MB, and with two the reading is already the slower part.
_MOST_WORKERS = 2
_IDLE_SECONDS = 5


def _in_parts(measure: Callable[[Sequence[Run]], _Columns], runs: Sequence[Run]) -> Iterator[_Columns]:
    """The columns of each part of `runs`, in order."""
    starts = range(0, len(runs), RUNS_AT_ONCE)
    for at, start in enumerate(starts):
        began = time.process_time()
        columns = measure(runs[start : start + RUNS_AT_ONCE])
        seconds = time.process_time() - began
        yield columns
        # The first part pays for imports, and says little of the rest.
        if at and _worth_sharing(seconds, len(starts) - at - 1):
            yield from _by_workers(measure, [runs[each : each + RUNS_AT_ONCE] for each in starts[at + 1 :]])
            return


def _worth_sharing(seconds_a_part: float, parts_left: int) -> bool:
    """Workers take seconds to start, and a light run costs as much to send as to measure."""
    return seconds_a_part > 0.1 and seconds_a_part * parts_left > 8


def _by_workers(
    measure: Callable[[Sequence[Run]], _Columns], parts: list[Sequence[Run]]
) -> Iterator[_Columns]:
    from joblib import Parallel, cpu_count, delayed, parallel_config

    # Runs have no cycles, so a worker needn't keep looking for them.
    setup = {"initializer": gc.set_threshold, "initargs": (100_000,), "idle_worker_timeout": _IDLE_SECONDS}
    with parallel_config("loky", n_jobs=min(cpu_count(), _MOST_WORKERS), **setup):
        workers = Parallel(batch_size=1, max_nbytes=None, return_as="generator")
    yield from workers(delayed(measure)(part) for part in parts)


FAMILIES = tuple(
    each.FAMILY for each in (outcomes, tools, retrieval, answers, agents, safety, cost, combined)
)
METRICS = {metric.name: metric for family in FAMILIES for metric in family.metrics}


def find(key: str) -> Metric | None:
    """The metric of this name, or the one that gives this estimate."""
    return METRICS.get(key) or METRICS.get(MetricKey.parse(key).declared)


def measure(runs: Sequence[Run], rules: Rules) -> Observations:
    observations = Observations(runs, rules)
    for at, columns in enumerate(_in_parts(partial(_columns, rules=rules), runs)):
        observations.place(at * RUNS_AT_ONCE, columns)
    for family in FAMILIES:
        family.finish(observations)
    for name, column in list(observations.columns.items()):
        if not column.known.any() and set(map(column.causes.get, column.problems)) == {NO_ANSWER.cause}:
            del observations.columns[name]
    warn_of_limits(observations)
    return observations


def _columns(runs: Sequence[Run], rules: Rules) -> dict[str, Column]:
    observations = Observations(runs, rules)
    # A run at a time, since a large set keeps its texts on disk.
    for at, run in enumerate(runs):
        observations.add(at, chain.from_iterable(family.measure(run, rules) for family in FAMILIES))
    return observations.columns


def estimates(
    observations: Observations, metrics: Iterable[Metric] = METRICS.values()
) -> dict[str, Estimate]:
    return {
        key: each for metric in metrics for key, each in metric.summary(observations, metric.name).items()
    }


OWN = "Your metrics"
"""The title of the family that a user's own metrics make."""


@dataclass(frozen=True, slots=True)
class Availability:
    metric: Metric
    family: str
    runs: int
    """How many have all that it needs."""
    missing: list[str]
    """What no run has; or, if each need is met by some run but never together, all of them."""


def availability(runs: Iterable[Run], given: Collection[str] = ()) -> list[Availability]:
    """What each metric lacks. `given` are the needs that aren't fields, such as `--forbid`."""
    choices = {need: need.split(" or ") for metric in METRICS.values() for need in metric.needs}
    fields: dict[str, list[str]] = {}
    for name in dict.fromkeys(each for own in choices.values() for each in own):
        fields.setdefault(name.partition(".")[0], []).append(name)
    kinds = Counter(frozenset(_present(run, fields)) for run in runs)
    met = [
        ({need for need, own in choices.items() if any(each in kind or each in given for each in own)}, count)
        for kind, count in kinds.items()
    ]
    found = []
    for family in FAMILIES:
        for metric in family.metrics:
            covered = sum(count for needs, count in met if needs >= set(metric.needs))
            nowhere = [need for need in metric.needs if not any(need in needs for needs, _ in met)]
            found.append(
                Availability(metric, family.title, covered, [] if covered else nowhere or list(metric.needs))
            )
    return found


def _present(run: Run, fields: dict[str, list[str]]) -> Iterable[str]:
    for field, names in fields.items():
        value = getattr(run, field, None)
        if value is not None and (field != "messages" or has_acted(run)):
            yield from (name for name in names if name == field or run.get(name) is not None)
