"""Each judge's error rate in groups of items, and whether a group's is higher than the rest's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from judge_workbench.analysis.disagreements import ErrorCounts, Outcomes
from judge_workbench.calibration.ratings import Ratings, unit_range
from judge_workbench.errors import InputError
from judge_workbench.records import Estimate, Run
from judge_workbench.records.slices import FEWEST_TASKS, distinct_runs, few_valued_columns, slices
from judge_workbench.records.transcript import steps_of
from judge_workbench.stats.arrays import Flags, Ints
from judge_workbench.stats.design import SampleDesign
from judge_workbench.stats.means import proportion
from judge_workbench.stats.significance import LEVEL, holm
from judge_workbench.stats.subgroups import p_higher_rate

LEAD, NOT_SHOWN, UNTESTED = "exploratory lead", "not shown", "too few tasks"
THEMES = 8
_THIRDS = ("low", "middle", "high")


@dataclass(frozen=True)
class Grouping:
    """One way to divide the items. It must be made without looking at which verdicts are wrong."""

    column: str
    values: list[str]
    codes: Ints
    """Each item's place among `values`; -1 for one that takes no part."""


@dataclass(frozen=True)
class Slice:
    """One judge's error rate in one group of items, against its rate in the rest."""

    judge: str
    column: str
    value: str
    counts: ErrorCounts
    tasks: int
    """Among the items that have a verdict and a consensus, which the rates are of."""
    rate: Estimate
    rest: Estimate
    p_value: float | None
    """`None` where the slice or the rest has too few tasks to be tested."""
    adjusted_p_value: float | None = None

    @property
    def finding(self) -> str:
        if self.adjusted_p_value is None:
            return UNTESTED
        return LEAD if self.adjusted_p_value <= LEVEL else NOT_SHOWN


def error_rate(met: Outcomes, design: SampleDesign, among: Flags) -> Estimate:
    chosen = among & met.compared
    if not chosen.any():
        return Estimate.undefined("no item here has both a verdict and a consensus")
    return proportion(met.wrong[chosen], design[chosen], exact_if_few=True)


def search(searches: Sequence[tuple[str, Outcomes, Grouping]], design: SampleDesign) -> list[Slice]:
    """Every slice of every judge, as one family under Holm's correction."""
    found = [each for judge, met, grouping in searches for each in _slices(judge, met, grouping, design)]
    tested = [each.p_value for each in found if each.p_value is not None]
    adjusted = iter(holm(tested) if tested else [])
    return [
        each if each.p_value is None else replace(each, adjusted_p_value=next(adjusted)) for each in found
    ]


def _slices(judge: str, met: Outcomes, grouping: Grouping, design: SampleDesign) -> Iterator[Slice]:
    taking_part = grouping.codes >= 0
    known = taking_part & met.compared
    wrong, of_known = met.wrong[known], design[known]
    for code in np.unique(grouping.codes[taking_part]).tolist():
        inside = grouping.codes == code
        tasks = [np.count_nonzero(np.bincount(design.clusters[known & side])) for side in (inside, ~inside)]
        yield Slice(
            judge,
            grouping.column,
            grouping.values[code],
            met.counts(inside),
            tasks=int(tasks[0]),
            rate=error_rate(met, design, inside),
            rest=error_rate(met, design, taking_part & ~inside),
            p_value=p_higher_rate(wrong, inside[known], of_known) if min(tasks) >= FEWEST_TASKS else None,
        )


@dataclass(frozen=True)
class Groupings:
    """Ways to divide the labelled items that don't depend on any verdict."""

    ratings: Ratings

    @cached_property
    def texts(self) -> list[str]:
        return _item_texts(self.ratings)

    def usual(self) -> list[Grouping]:
        """What is searched when nothing is named: each of these that has two values or more."""
        names = dict.fromkeys([*few_valued_columns(distinct_runs(self.ratings.runs)), *self._own])
        return [each for each in map(self.named, names) if len(np.unique(each.codes)) > 1]

    def named(self, column: str) -> Grouping:
        """A column of the runs; or `consensus`, `length` or `theme`, where the runs have no such column."""
        runs = self.ratings.runs
        if column in self._own and all(run.get(column) is None for run in runs):
            return self._own[column]()
        try:
            groups = slices(runs, column)
        except InputError as error:
            raise InputError(f"{error} Or give consensus, length, theme or a Series.", option="by") from None
        codes = np.empty(len(runs), dtype=np.int64)
        for code, places in enumerate(groups.values()):
            codes[places] = code
        return Grouping(column, list(groups), codes)

    def themes(self, count: int) -> list[str]:
        from judge_workbench.analysis.themes import themes  # scikit-learn is slow to load

        return themes(self.texts, self.ratings.clusters, count)

    @property
    def _own(self) -> dict[str, Callable[[], Grouping]]:
        return {"consensus": self._consensus, "length": self._length, "theme": self._theme}

    def _consensus(self) -> Grouping:
        scale, people = self.ratings.scale, self.ratings.consensus
        if scale.kind == "interval":
            thirds = np.digitize(unit_range(people, scale), [1 / 3, 2 / 3])
            return Grouping("consensus", [f"{each} third" for each in _THIRDS], thirds)
        codes = np.nan_to_num(people, nan=len(scale.levels)).astype(np.int64)
        return Grouping("consensus", [*map(str, scale.ranked), "(no majority)"], codes)

    def _length(self) -> Grouping:
        lengths = np.array(list(map(len, self.texts)))
        thirds = np.digitize(lengths, np.quantile(lengths, [1 / 3, 2 / 3]), right=True)
        present, codes = np.unique(thirds, return_inverse=True)
        parts = (lengths[thirds == each] for each in present)
        return Grouping("length", [f"{each.min():,} to {each.max():,} characters" for each in parts], codes)

    def _theme(self) -> Grouping:
        return _coded("theme", self.themes(THEMES))


def _coded(column: str, values: Sequence[str]) -> Grouping:
    names, codes = np.unique(values, return_inverse=True)
    return Grouping(column, names.tolist(), codes)


def _item_texts(ratings: Ratings) -> list[str]:
    """A step's message, or else all of the run's texts."""

    @lru_cache(maxsize=1)  # A run's units are next to each other.
    def steps(run_id: str) -> dict[str, str]:
        return {str(step.number): step.body.strip() for step in steps_of(by_id[run_id].messages or [])}

    by_id = {run.id: run for run in ratings.runs}
    return [
        steps(run.id).get(unit or "", "") if ratings.of_steps else _of_run(run)
        for run, unit in zip(ratings.runs, ratings.units, strict=True)
    ]


def _of_run(run: Run) -> str:
    parts = [run.input, run.output, run.output_a, run.output_b, *(run.contexts or [])]
    if not any(parts):
        parts = [step.body for step in steps_of(run.messages or [])]
    return "\n".join(filter(None, parts))
