"""Each task's part in the metrics that are a ratio of sums, as nearly all are."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from judge_workbench.metrics.combined import combined_share, expected_values
from judge_workbench.metrics.cost import JUDGE_COST
from judge_workbench.metrics.metric import Metric, mean_amount, mean_score, percentiles
from judge_workbench.metrics.outcomes import OVER_TRIALS, at_least_one, every_one, series_of
from judge_workbench.records import Assessment, MetricKey, Status
from judge_workbench.scoring.comparison.sides import Side
from judge_workbench.scoring.rubric_metrics import ends_of, items_of
from judge_workbench.scoring.scored import Origin, key_of
from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.paired import Ends, Totals

_SHARE = (0.0, 1.0)
_OTHER_ENDS = {"ites": (-1.0, 1.0)}


@dataclass(frozen=True)
class Contributions:
    """One side's sums for a metric, task by task."""

    totals: Totals
    ends: Ends | None
    unscored: int = 0
    """How many runs have no value."""
    certain: tuple[Totals, float] | None = None
    """The items that those runs can't change, and how many others there are. By default, one for each."""

    @property
    def unscored_share(self) -> float:
        totals, others = self.certain or (self.totals, self.unscored)
        return others / (others + float(totals.counts.sum()))

    def bounds(self, ends: Ends) -> list[float]:
        """The value if all that is unscored lay at one end of the scale, and at the other."""
        totals, others = self.certain or (self.totals, self.unscored)
        return [float((totals.amounts.sum() + end * others) / (totals.counts.sum() + others)) for end in ends]


class Contributor:
    """Works out one side's contributions, and holds what several metrics share."""

    def __init__(self, side: Side) -> None:
        self.side = side
        self._series = cache(self._read_series)

    def of(self, key: str, origin: Origin) -> Contributions | None:
        """`None` for a metric of another form, such as a quantile."""
        if isinstance(origin, Assessment):
            return self._judged(key_of(key, origin), origin)
        if origin.name in OVER_TRIALS:
            return self._over_trials(key)
        if key == "cost_per_success":
            return self._cost_per_success()
        is_mean = key in self.side.observations.columns and origin.summary is not percentiles
        return self._column(key, origin) if is_mean else None

    def _sums(self, tasks: Ints, values: ArrayLike) -> Floats:
        return np.bincount(tasks, np.asarray(values, float), self.side.shared).astype(float)

    def _of_items(self, tasks: Ints, items: list[list[float]], ends: Ends) -> Contributions:
        totals = Totals(self._sums(tasks, list(map(sum, items))), self._sums(tasks, list(map(len, items))))
        return Contributions(totals, ends)

    def _column(self, key: str, metric: Metric) -> Contributions:
        column, tasks = self.side.observations.columns[key], self.side.tasks
        counts = column.known * (1 if metric.summary is mean_score else column.sizes)
        totals = Totals(self._sums(tasks, np.nan_to_num(column.values) * counts), self._sums(tasks, counts))
        ends = None if metric.summary is mean_amount else _OTHER_ENDS.get(metric.name, _SHARE)
        unscored = int(column.unscored.sum())
        if unscored and metric.summary is combined_share:
            values = expected_values(self.side.observations, key)
            if values is not None:
                filled = Totals(
                    self._sums(tasks, np.nan_to_num(values)), self._sums(tasks, ~np.isnan(values))
                )
                return Contributions(filled, ends, unscored, (totals, unscored))
        return Contributions(totals, ends, unscored)

    def _cost_per_success(self) -> Contributions:
        observations, tasks = self.side.observations, self.side.tasks
        cost, success, judging = (
            observations.columns["cost"],
            observations.columns["success"],
            observations.known(JUDGE_COST),
        )
        both, spent = cost.known & success.known, cost.values + (judging.values if judging else 0)
        totals = Totals(self._sums(tasks[both], spent[both]), self._sums(tasks[both], success.values[both]))
        return Contributions(totals, None)

    def _over_trials(self, key: str) -> Contributions:
        tasks, outcomes = self._series()
        totals = self._of_items(tasks, list(map(cache(_trial_items(key)), outcomes)), _SHARE).totals
        lost = self._sums(self.side.tasks, self.side.observations.columns["success"].unscored)
        # One trial with no outcome leaves its whole task in doubt.
        whole = Totals(totals.amounts * (lost == 0), totals.counts * (lost == 0))
        doubtful = float(np.maximum(totals.counts, 1)[lost > 0].sum())
        return Contributions(totals, _SHARE, int(lost.sum()), (whole, doubtful))

    def _read_series(self) -> tuple[Ints, list[tuple[bool, ...]]]:
        observations, series = self.side.observations, series_of(self.side.observations)
        task_of_cluster = np.zeros(len(self.side.tasks), int)
        task_of_cluster[observations.clusters] = self.side.tasks
        return task_of_cluster[[each.cluster for each in series]], [tuple(each.outcomes) for each in series]

    def _judged(self, key: MetricKey, assessment: Assessment) -> Contributions:
        scale, said = assessment.leading.judge.answers_on(assessment.scale), self.side.judgements(assessment)
        ends = ends_of(key, scale)
        found = self._of_items(self.side.tasks, list(map(items_of(key, scale), said)), ends)
        if key.is_of_units:
            return found
        unscored = [each.status not in (Status.SCORED, Status.NOT_APPLICABLE) for each in said]
        return Contributions(found.totals, ends, sum(unscored))


def _trial_items(key: str) -> Callable[[tuple[bool, ...]], list[float]]:
    """What one task's outcomes, in order, add to a metric."""
    if key == "flip_rate":
        return lambda outcomes: [one != other for one, other in pairwise(outcomes)]
    if key == "retry_passes":
        return lambda outcomes: [any(outcomes)] * (len(outcomes) > 1 and not outcomes[0])
    parsed = MetricKey.parse(key)
    chance, k, gap = at_least_one if parsed.declared == "pass@k" else every_one, parsed.k or 1, parsed.is_gap

    def items(outcomes: tuple[bool, ...]) -> list[float]:
        trials, successes = len(outcomes), sum(outcomes)
        return [abs(chance(trials, successes, k) - (successes / trials if gap else 0))]

    return items
