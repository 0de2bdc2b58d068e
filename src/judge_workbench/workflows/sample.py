"""Draw runs for labelling and correct a judge's mean, on pandas Series and with no results folder."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from judge_workbench.errors import InputError, printable, quoted, some
from judge_workbench.labelling.draws import JudgeScores, choose, named_strata
from judge_workbench.readers import cells
from judge_workbench.readers.sheet import BadRow
from judge_workbench.readers.values import plain
from judge_workbench.records import BINARY, Estimate
from judge_workbench.records.draw import SampleDraws
from judge_workbench.records.estimate import rescaled
from judge_workbench.records.scale import as_number
from judge_workbench.stats import corrected
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.stratified import About, allocate, stratify

log = logging.getLogger("judge_workbench")


@dataclass(frozen=True, eq=False)
class StratifiedSample:
    """Draws from a Series of a judge's scores. The arrays have an entry for each run of `index`."""

    index: "pd.Index[Any]"
    given: Floats
    """The scores as they came."""
    scores: JudgeScores
    """The same from 0 to 1."""
    strata: Ints
    clusters: Ints
    seed: int
    draws: tuple[Ints, ...] = ()
    """The places of each draw's runs, in the order of labelling."""

    @classmethod
    def draw(
        cls,
        scores: "pd.Series[Any]",
        n: int,
        seed: int,
        pass_at: float | None,
        tasks: "pd.Series[Any] | None",
    ) -> "StratifiedSample":
        series = _by_id(scores, "scores")
        given = _as_numbers(series, "scores")
        _require_size(n, len(given), "in scores")
        if isinstance(seed, bool) or not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"seed must be a whole number from 0, not {quoted(seed)}.", option="seed")
        if pass_at is not None and not _is_finite(pass_at):
            raise InputError(
                f"pass_at must be the lowest passing score, as a number, not {quoted(pass_at)}.",
                option="pass_at",
            )
        passes = None if pass_at is None else np.where(np.isnan(given), np.nan, given >= pass_at)
        scaled = JudgeScores(_unit_range(given), passes)
        strata = stratify(scaled.values, passes, int(n))
        return cls(series.index, given, scaled, strata, _clusters(tasks, series.index), int(seed)).more(n)

    @property
    def places(self) -> Ints:
        return np.concatenate([np.zeros(0, dtype=np.int64), *self.draws])

    def more(self, n: int) -> "StratifiedSample":
        taken = self.places
        _require_size(n, len(self.index) - len(taken), "not drawn yet" if len(taken) else "in scores")
        counts = np.bincount(self.strata[taken], minlength=self.strata.max() + 1)
        more = allocate(self.strata, self.scores.values, self.scores.passes, int(n), counts)
        rng = np.random.default_rng([self.seed, len(self.draws)])
        return replace(self, draws=(*self.draws, choose(self.strata, more, taken.tolist(), rng)))

    def to_frame(self) -> pd.DataFrame:
        places, strata = self.places, self.strata[self.places]
        weights = np.bincount(self.strata)[strata] / np.bincount(strata)[strata]
        columns = {"score": self.given[places], "stratum": strata, "weight": weights}
        return pd.DataFrame(columns, index=self.index[places])

    def design(self) -> SampleDraws:
        ids = list(map(_run_id, self.index))
        rounds = [[ids[at] for at in places.tolist()] for places in self.draws]
        return SampleDraws(named_strata(self.strata, self.scores, ids), rounds, self.seed)

    def corrected_mean(
        self, labels: "pd.Series[Any]", scale: tuple[float, float] | None, about: About
    ) -> Estimate:
        if about not in ("runs", "system"):
            raise InputError(f'about must be "runs" or "system", not {quoted(about)}.', option="about")
        values = _labels(self, labels)
        chosen = _reached(self, values)
        if not chosen.any():
            return Estimate.undefined("none of the drawn runs has a label")
        low, high = _ends(self, values, scale)
        runs = corrected.LabelledRuns((values - low) / (high - low), chosen, self.strata, self.clusters)
        return rescaled(corrected.corrected_mean(runs, about=about), low, high)


def _run_id(value: object) -> str:
    """As the readers spell it, so that 7.0 is the run "7"."""
    try:
        return cells.name(plain(value)) or ""
    except BadRow as error:
        raise InputError(
            f"The index of the sample's scores has no run ids: {error}", option="sample"
        ) from None


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _require_size(n: object, available: int, where: str) -> None:
    if isinstance(n, bool) or not isinstance(n, Integral) or int(n) < 1:
        raise InputError(f"n must be a whole number from 1, not {quoted(n)}.", option="n")
    if int(n) > available:
        raise InputError(
            f"n is {int(n):,}, but only {available:,} runs are {where}. Ask for no more than that.",
            option="n",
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
    codes = pd.factorize(_by_id(tasks, "tasks", among=ids).reindex(ids))[0]
    if (codes < 0).any():
        raise InputError(f"tasks has no task for the ids {_shown(ids[codes < 0])}. Give every run one.")
    return codes.astype(np.int64)


def _labels(sample: StratifiedSample, labels: "pd.Series[Any]") -> Floats:
    """Each run's label, or NaN."""
    drawn, values = sample.index[sample.places], np.full(len(sample.index), np.nan)
    series = _by_id(labels, "labels", among=drawn)
    values[sample.places[drawn.get_indexer(series.index)]] = _as_numbers(series, "labels")
    return values


def _reached(sample: StratifiedSample, values: Floats) -> Flags:
    chosen = np.zeros(len(values), dtype=bool)
    for places in sample.draws:
        chosen[places[: np.flatnonzero(~np.isnan(values[places])).max(initial=-1) + 1]] = True
    if left := len(sample.places) - int(chosen.sum()):
        log.warning(
            "%d of the %d drawn runs come after the last label, and are left out.", left, len(sample.places)
        )
    if gaps := int(np.isnan(values[chosen]).sum()):
        log.warning("%d drawn runs were passed over. The interval allows for any label on them.", gaps)
    return chosen


def _ends(sample: StratifiedSample, values: Floats, scale: tuple[float, float] | None) -> tuple[float, float]:
    least, most = float(np.nanmin(values)), float(np.nanmax(values))
    if scale is not None:
        pair = isinstance(scale, tuple | list) and len(scale) == 2 and all(map(_is_finite, scale))
        if not pair or scale[0] >= scale[1]:
            raise InputError(
                f"scale must be the lowest and highest label, such as (1, 5), not {quoted(scale)}.",
                option="scale",
            )
        if off := _shown(sample.index[(values < scale[0]) | (values > scale[1])]):
            raise InputError(f"The labels of {off} are outside the scale {scale[0]}..{scale[1]}. Fix either.")
        return float(scale[0]), float(scale[1])
    if least >= 0 and most <= 1:
        return 0.0, 1.0
    scores = sample.given[~np.isnan(sample.given)]
    # Scores far larger than every label are on another scale.
    alike = np.abs(scores).max(initial=0) <= 2 * max(most, -least) + 1
    ends = np.concatenate([[least, most, 1], scores if alike else [0]])
    low, high = float(ends.min()), float(ends.max())
    log.warning(
        "The labels are taken to run from %g to %g. If they don't, give scale=(low, high).", low, high
    )
    return low, high


# A user's Series of values by run id


def _shown(ids: "pd.Index[Any]") -> str:
    """The first few ids as Python writes them, so that 7 and '7' look different."""
    return some([printable(repr(each))[:60] for each in ids.tolist()], limit=3)


def _by_id(values: object, name: str, among: "pd.Index[Any] | None" = None) -> "pd.Series[Any]":
    """`values` with one entry for each id, and only for the ids `among` if they are given."""
    series = pd.Series(values) if isinstance(values, Mapping) else values
    if not isinstance(series, pd.Series):
        raise InputError(
            f"{name} must be a pandas Series by run id, not a {type(values).__name__}. "
            'From a table, take frame.set_index("id")["column"].'
        )
    if among is not None and len(series):
        wanted = (
            series.index.isin(among) if series.index.nlevels == among.nlevels else np.zeros(0, dtype=bool)
        )
        if not wanted.any():
            raise InputError(
                f"No id of {name} ({_shown(series.index)}) is among the runs' ids ({_shown(among)}). "
                "Index both by the same ids, of the same type."
            )
        series = series[wanted]
    if not series.index.is_unique:
        twice = series.index[series.index.duplicated()].unique()
        raise InputError(
            f"{name} has more than one value for the ids {_shown(twice)}. Keep one for each run."
        )
    return series


def _as_numbers(series: "pd.Series[Any]", name: str) -> Floats:
    """NaN where a value is missing. Booleans and the words of a binary scale count as 1 and 0."""
    if series.dtype.kind in "biuf":
        numbers = series.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    else:
        pairs = zip(series.tolist(), series.isna().tolist(), strict=True)
        numbers = np.array(
            [np.nan if missing else _number(each) for each, missing in pairs], dtype=np.float64
        )
    if (bad := np.isinf(numbers)).any():
        value, place = printable(quoted(series[bad].iloc[0])), _shown(series.index[bad][:1])
        raise InputError(
            f"{name} has {value} at the id {place}, which is neither a finite number nor pass or fail. "
            "Map such values to numbers, or to NaN if they are missing."
        )
    return numbers


def _number(value: object) -> float:
    """Infinite for what can't be read."""
    if isinstance(value, Real):
        return float(value)
    if not str(value).strip():
        return np.nan
    if (number := as_number(value)) is not None:
        return number
    word = BINARY.parse(value)
    return np.inf if word is None else float(BINARY.passes(word))
