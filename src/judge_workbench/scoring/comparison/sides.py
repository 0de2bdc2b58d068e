"""The two sides of a comparison: which of their runs attempt the same task, and their estimates on those."""

import re
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from judge_workbench.metrics.metric import Metric, Observations
from judge_workbench.records import Assessment, Estimate, Judgement, Run, digest
from judge_workbench.records.slices import cluster_codes
from judge_workbench.scoring.comparison.record import PairedBy, PairingSummary
from judge_workbench.scoring.rubric_metrics import metrics_of
from judge_workbench.scoring.scored import Origin, Scored, key_of
from judge_workbench.stats.arrays import Flags, Ints

Places = tuple[Sequence[int], Sequence[int]]
Names = tuple[str, str]
Keys = list[list[str | None]]
"""For each side, what each of its runs is matched on."""

SIDES = ("first side", "second side")
NOTHING_SHARED = (
    "the two sides share no task, id or input, so there is nothing to pair: run both systems on the same "
    "problems, and name each in a `task` column"
)

# Such an id comes from the answer, so it would pair just the runs that didn't change.
_GENERATED = re.compile(r"run-[0-9a-f]{12}-\d+")


@dataclass(frozen=True)
class Pairing:
    """Which runs of two sets are attempts at the same task."""

    by: PairedBy
    shared: int
    """How many tasks both sides have."""
    only_first: int
    only_second: int
    places: tuple[Ints, Ints]
    """Each side's runs of the shared tasks."""
    tasks: tuple[Ints, Ints]
    """The task of each of those runs, numbered alike on both sides, whatever the order of the runs."""
    runs_left_out: tuple[int, int]

    def describe(self) -> PairingSummary:
        return PairingSummary(
            by=self.by,
            shared=self.shared,
            only_first=self.only_first,
            only_second=self.only_second,
            runs=(len(self.places[0]), len(self.places[1])),
            runs_left_out=self.runs_left_out,
        )


def pairing(first: Scored, second: Scored, places: Places | None = None) -> Pairing:
    """By task. Runs without one pair by id or by identical input, whichever pairs more of them."""
    chosen = (
        [sorted(own) for own in places] if places else [range(len(each.runs)) for each in (first, second)]
    )
    sides = [[each.runs[at] for at in own] for each, own in zip((first, second), chosen, strict=True)]
    by, keys = _matched(sides)
    shared = _shared(keys)
    merged = _with_repeats(sides, keys, _within_tasks(sides, keys, shared))
    numbers = {name: number for number, name in enumerate(sorted(set(merged.values())))}
    tasks = [np.array([numbers[merged[key]] if key in shared else -1 for key in own], int) for own in keys]
    alone = [
        len(
            {
                run.cluster if run.task or run.implied_task or key is None else key
                for run, key in own
                if key not in shared
            }
        )
        for own in (zip(runs, own, strict=True) for runs, own in zip(sides, keys, strict=True))
    ]
    kept = [np.array(own, int)[codes >= 0] for own, codes in zip(chosen, tasks, strict=True)]
    one, other = (codes[codes >= 0] for codes in tasks)
    left_out = len(sides[0]) - len(one), len(sides[1]) - len(other)
    return Pairing(by, len(numbers), alone[0], alone[1], (kept[0], kept[1]), (one, other), left_out)


def _matched(sides: list[list[Run]]) -> tuple[PairedBy, Keys]:
    # Where only one side names its tasks, the names can't pair anything.
    named = all(any(run.task is not None for run in runs) for runs in sides)

    def keys(otherwise: Callable[[Run], str | None]) -> Keys:
        return [
            [run.cluster if named and run.task is not None else otherwise(run) for run in runs]
            for runs in sides
        ]

    by_id = keys(lambda run: None if _GENERATED.fullmatch(run.id) else f"run {run.id}")
    if all(run.task is not None for runs in sides for run in runs):
        return "task", by_id
    by_input = keys(lambda run: f"input {digest(run.input)}" if run.input else None)
    ids, inputs = _runs_paired(by_id), _runs_paired(by_input)
    use_input = inputs > ids or (inputs == ids and _ids_mislead(by_id, by_input))
    return "task" if named else "input" if use_input else "id", by_input if use_input else by_id


def _shared(keys: Keys) -> set[str]:
    return {key for key in set(keys[0]) & set(keys[1]) if key is not None}


def _runs_paired(keys: Keys) -> int:
    shared = _shared(keys)
    return sum(key in shared for own in keys for key in own)


def _ids_mislead(ids: Keys, inputs: Keys) -> bool:
    """Row numbers match in any two files, even if the rows are in another order."""
    first, second = (dict(zip(*side, strict=True)) for side in zip(ids, inputs, strict=True))
    return any(first[key] != second[key] for key in _shared(ids))


def _within_tasks(sides: list[list[Run]], keys: Keys, shared: set[str]) -> dict[Hashable, str]:
    """Runs that pair by id or input still cluster on the tasks that one side names."""
    tasks: dict[Hashable, str] = {}
    for runs, own in zip(sides, keys, strict=True):
        for run, key in zip(runs, own, strict=True):
            if run.task is not None and key in shared:
                tasks[key] = min(run.cluster, tasks.get(key, run.cluster))
    return {key: tasks.get(key, key) for key in shared}


def _with_repeats(sides: list[list[Run]], keys: Keys, tasks: dict[Hashable, str]) -> dict[Hashable, str]:
    """Pairs are of one task if their runs are of one implied task on either side."""
    names = sorted(set(tasks.values()))
    numbers, links = {name: number for number, name in enumerate(names)}, []
    for runs, own in zip(sides, keys, strict=True):
        first: dict[str, int] = {}
        for run, key in zip(runs, own, strict=True):
            if run.implied_task and key in tasks:
                number = numbers[tasks[key]]
                links.append((number, first.setdefault(run.cluster, number)))
    if not links:
        return tasks
    graph = coo_array((np.ones(len(links)), tuple(np.array(links).T)), shape=(len(names), len(names)))
    groups = connected_components(graph, directed=False)[1]
    least = np.unique(groups, return_index=True)[1]
    return {key: names[least[groups[numbers[name]]]] for key, name in tasks.items()}


@dataclass(frozen=True)
class Side:
    """One set's runs of the shared tasks."""

    scored: Scored
    places: Ints
    tasks: Ints
    """The number of each run's task."""
    shared: int
    name: str = "side"
    """What a reason calls it."""

    @cached_property
    def observations(self) -> Observations:
        whole = self.scored.measured.observations
        return whole if len(self.places) == len(whole.runs) else whole.subset(self.places.tolist())

    @cached_property
    def runs(self) -> list[Run]:
        return list(self.observations.runs)

    @cached_property
    def flags(self) -> Flags:
        return self.scored.flags(self.places.tolist())

    def judgements(self, assessment: Assessment) -> list[Judgement]:
        said = assessment.leading.judgements
        return [said[run.id] for run in self.runs]

    def assessment(self, name: str) -> Assessment | None:
        return next((each for each in self.scored.rubrics if each.name == name), None)

    def among(self, kept: Flags) -> "Side":
        """With only the tasks that are `kept`."""
        own = kept[self.tasks]
        return replace(self, places=self.places[own], tasks=self.tasks[own])

    def estimates_of(self, origin: Origin) -> dict[str, Estimate]:
        if isinstance(origin, Metric):
            return origin.summary(self.observations, origin.name)
        return metrics_of(self.runs, origin, origin.leading)

    def estimates(self, wanted: Collection[str] | None) -> dict[str, tuple[Origin, Estimate]]:
        """The judged and the executable metrics, each with what gives it."""
        origins: list[Origin] = [*self.scored.results.assessments, *self.scored.measured.metrics]
        found: dict[str, tuple[Origin, Estimate]] = {}
        for origin in (each for each in origins if wanted is None or _may_give(each, wanted)):
            for key, estimate in self.estimates_of(origin).items():
                # A rubric keeps its name, though a check has a figure of that name.
                found.setdefault(key, (origin, estimate))
        return found


def _may_give(origin: Origin, wanted: Collection[str]) -> bool:
    keys = (key_of(each, origin) for each in wanted)
    return any(origin.name in (key.name, key.declared) for key in keys)


def sides_of(first: Scored, second: Scored, pairs: Pairing, names: Names = SIDES) -> tuple[Side, Side]:
    return (
        Side(first, pairs.places[0], pairs.tasks[0], pairs.shared, names[0]),
        Side(second, pairs.places[1], pairs.tasks[1], pairs.shared, names[1]),
    )


def common_clusters(sides: tuple[Side, Side]) -> tuple[Ints, Ints]:
    """Each run's task. Shared tasks keep their numbers, and the runs that are left out get others."""
    first, second = sides
    codes = [np.array(cluster_codes(side.scored.runs)) + first.shared for side in sides]
    codes[1] = codes[0] if first.scored is second.scored else codes[1] + len(codes[0])
    for side, own in zip(sides, codes, strict=True):
        own[side.places] = side.tasks
    return codes[0], codes[1]
