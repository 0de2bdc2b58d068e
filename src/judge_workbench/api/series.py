"""Read a user's pandas Series of values by run id."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from judge_workbench.errors import InputError, printable, quoted, some
from judge_workbench.records import BINARY
from judge_workbench.records.scale import as_number
from judge_workbench.stats.arrays import Floats


def shown(ids: "pd.Index[Any]") -> str:
    """The first few ids as Python writes them, so that 7 and '7' look different."""
    return some([printable(repr(each))[:60] for each in ids.tolist()], limit=3)


def by_id(values: object, name: str, among: "pd.Index[Any] | None" = None) -> "pd.Series[Any]":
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
                f"No id of {name} ({shown(series.index)}) is among the runs' ids ({shown(among)}). "
                "Index both by the same ids, of the same type."
            )
        series = series[wanted]
    if not series.index.is_unique:
        twice = series.index[series.index.duplicated()].unique()
        raise InputError(f"{name} has more than one value for the ids {shown(twice)}. Keep one for each run.")
    return series


def as_numbers(series: "pd.Series[Any]", name: str) -> Floats:
    """NaN where a value is missing. Booleans and the words of a binary scale count as 1 and 0."""
    if series.dtype.kind in "biuf":
        numbers = series.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    else:
        cells = zip(series.tolist(), series.isna().tolist(), strict=True)
        numbers = np.array(
            [np.nan if missing else _number(each) for each, missing in cells], dtype=np.float64
        )
    if (bad := np.isinf(numbers)).any():
        value, place = printable(quoted(series[bad].iloc[0])), shown(series.index[bad][:1])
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
