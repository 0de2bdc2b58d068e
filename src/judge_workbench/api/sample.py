"""Draw runs for labelling and correct a judge's mean, on pandas Series and with no results folder."""

import logging
import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from judge_workbench.api.series import as_numbers, by_id, shown
from judge_workbench.errors import InputError, quoted
from judge_workbench.labelling.draws import Scores, choose, named_strata
from judge_workbench.records import Estimate
from judge_workbench.records.draw import SampleDesign
from judge_workbench.records.estimate import rescaled
from judge_workbench.stats import corrected
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.stratified import allocate, stratify

log = logging.getLogger("judge_workbench")


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """The runs to label, and how they were chosen. `draw_sample` makes one."""

    _index: "pd.Index[Any]"
    _given: Floats
    _scores: Scores
    _strata: Ints
    _clusters: Ints
    _seed: int
    _draws: tuple[Ints, ...] = ()

    @property
    def ids(self) -> list[Any]:
        """Label them in this order. It is random, so stopping early still leaves a valid sample."""
        return self._index[self._places].tolist()

    def more(self, n: int) -> "Sample":
        """This sample with `n` other runs after its own."""
        taken = self._places
        _require_size(n, len(self._index) - len(taken), "not drawn yet" if len(taken) else "in scores")
        counts = np.bincount(self._strata[taken], minlength=self._strata.max() + 1)
        more = allocate(self._strata, self._scores.values, self._scores.passes, int(n), counts)
        rng = np.random.default_rng([self._seed, len(self._draws)])
        return replace(self, _draws=(*self._draws, choose(self._strata, more, taken.tolist(), rng)))

    def to_frame(self) -> pd.DataFrame:
        """A row for each drawn run: its score, its stratum, and how many runs it stands for."""
        places, strata = self._places, self._strata[self._places]
        weights = np.bincount(self._strata)[strata] / np.bincount(strata)[strata]
        columns = {"score": self._given[places], "stratum": strata, "weight": weights}
        return pd.DataFrame(columns, index=self._index[places])

    def design(self) -> SampleDesign:
        """Its strata and its draws by run id, as `calibrate` and `score` store them."""
        ids = list(map(str, self._index))
        rounds = [[ids[at] for at in places.tolist()] for places in self._draws]
        return SampleDesign(named_strata(self._strata, self._scores, ids), rounds, self._seed)

    @property
    def _places(self) -> Ints:
        return np.concatenate([np.zeros(0, dtype=np.int64), *self._draws])

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        strata = self._strata.max() + 1
        return f"<Sample: {len(self):,} of {len(self._index):,} runs, strata {strata}, seed {self._seed}>"


def draw_sample(
    scores: "pd.Series[Any]",
    n: int = 100,
    seed: int = 0,
    *,
    pass_at: float | None = None,
    tasks: "pd.Series[Any] | None" = None,
) -> Sample:
    """Choose `n` runs for people to label, stratified by a judge's scores.

    `scores` are by run id, on any range, with higher for better and NaN for an unscored run. `pass_at`, the
    lowest passing score, keeps passes and failures in separate strata. `tasks` names each run's task, for
    an interval about the system.

    >>> scores = pd.Series([0, 1, 2, 3] * 250)
    >>> sample = draw_sample(scores, n=100, seed=0)
    >>> found = corrected_mean(sample, scores >= 2)
    >>> found.value, found.n
    (0.5, 100)
    """
    series = by_id(scores, "scores")
    given = as_numbers(series, "scores")
    _require_size(n, len(given), "in scores")
    if isinstance(seed, bool) or not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number from 0, not {quoted(seed)}.")
    if pass_at is not None and not _is_finite(pass_at):
        raise InputError(f"pass_at must be the lowest passing score, as a number, not {quoted(pass_at)}.")
    passes = None if pass_at is None else np.where(np.isnan(given), np.nan, given >= pass_at)
    scaled = Scores(_unit_range(given), passes)
    strata = stratify(scaled.values, passes, int(n))
    return Sample(series.index, given, scaled, strata, _clusters(tasks, series.index), int(seed)).more(n)


def corrected_mean(
    sample: Sample,
    labels: "pd.Series[Any]",
    *,
    scale: tuple[float, float] | None = None,
    about: Literal["runs", "system"] = "runs",
) -> Estimate:
    """The mean label that people would have given all of the runs, with its 95% interval.

    `labels` are by run id: 0 and 1, booleans, pass and fail, or grades. Those of undrawn runs are ignored.
    Drawn runs after the last label were not reached, and are dropped. Those before it were passed over, and
    the interval allows for any label on them.

    `scale` gives the lowest and highest possible label. Without it, labels in 0..1 have those ends, and
    grades take the judge's range too. `about="system"` adds the variation between tasks.
    """
    if not isinstance(sample, Sample):
        raise InputError(f"sample must be what draw_sample returned, not a {type(sample).__name__}.")
    if about not in ("runs", "system"):
        raise InputError(f'about must be "runs" or "system", not {quoted(about)}.')
    values = _labels(sample, labels)
    chosen = _reached(sample, values)
    if not chosen.any():
        return Estimate.undefined("none of the drawn runs has a label")
    low, high = _ends(sample, values, scale)
    runs = corrected.LabelledRuns((values - low) / (high - low), chosen, sample._strata, sample._clusters)
    return rescaled(corrected.corrected_mean(runs, about=about), low, high)


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _require_size(n: object, available: int, where: str) -> None:
    if isinstance(n, bool) or not isinstance(n, Integral) or int(n) < 1:
        raise InputError(f"n must be a whole number from 1, not {quoted(n)}.")
    if int(n) > available:
        raise InputError(
            f"n is {int(n):,}, but only {available:,} runs are {where}. Ask for no more than that."
        )


def _unit_range(scores: Floats) -> Floats:
    known = scores[~np.isnan(scores)]
    if ((known >= 0) & (known <= 1)).all():
        return scores
    low, high = float(known.min()), float(known.max())
    return (scores - low) / (high - low) if low < high else scores * 0 + 0.5


def _clusters(tasks: "pd.Series[Any] | None", ids: "pd.Index[Any]") -> Ints:
    if tasks is None:
        return np.arange(len(ids))
    codes = pd.factorize(by_id(tasks, "tasks", among=ids).reindex(ids))[0]
    if (codes < 0).any():
        raise InputError(f"tasks has no task for the ids {shown(ids[codes < 0])}. Give every run one.")
    return codes.astype(np.int64)


def _labels(sample: Sample, labels: "pd.Series[Any]") -> Floats:
    """Each run's label, or NaN."""
    drawn, values = sample._index[sample._places], np.full(len(sample._index), np.nan)
    series = by_id(labels, "labels", among=drawn)
    values[sample._places[drawn.get_indexer(series.index)]] = as_numbers(series, "labels")
    return values


def _reached(sample: Sample, values: Floats) -> Flags:
    chosen = np.zeros(len(values), dtype=bool)
    for places in sample._draws:
        chosen[places[: np.flatnonzero(~np.isnan(values[places])).max(initial=-1) + 1]] = True
    if left := len(sample) - int(chosen.sum()):
        log.warning("%d of the %d drawn runs come after the last label, and are left out.", left, len(sample))
    if gaps := int(np.isnan(values[chosen]).sum()):
        log.warning("%d drawn runs were passed over. The interval allows for any label on them.", gaps)
    return chosen


def _ends(sample: Sample, values: Floats, scale: Any) -> tuple[float, float]:
    least, most = float(np.nanmin(values)), float(np.nanmax(values))
    if scale is not None:
        pair = isinstance(scale, tuple | list) and len(scale) == 2 and all(map(_is_finite, scale))
        if not pair or scale[0] >= scale[1]:
            raise InputError(
                f"scale must be the lowest and highest label, such as (1, 5), not {quoted(scale)}."
            )
        if off := shown(sample._index[(values < scale[0]) | (values > scale[1])]):
            raise InputError(f"The labels of {off} are outside the scale {scale[0]}..{scale[1]}. Fix either.")
        return float(scale[0]), float(scale[1])
    if least >= 0 and most <= 1:
        return 0.0, 1.0
    scores = sample._given[~np.isnan(sample._given)]
    # Scores far larger than every label are on another scale.
    alike = np.abs(scores).max(initial=0) <= 2 * max(most, -least) + 1
    ends = np.concatenate([[least, most, 1], scores if alike else [0]])
    low, high = float(ends.min()), float(ends.max())
    log.warning(
        "The labels are taken to run from %g to %g. If they don't, give scale=(low, high).", low, high
    )
    return low, high
