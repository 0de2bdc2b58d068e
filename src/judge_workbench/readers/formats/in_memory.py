"""DataFrames, lists and dicts of lists, which are read as a JSONL file of their rows would be."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeGuard

from judge_workbench.errors import InputError
from judge_workbench.readers.columns import column_key, repeated_column
from judge_workbench.readers.formats.detect import (
    TABLE_FORMATS,
    chosen_importer,
    claim_objects,
    imported_sheet,
)
from judge_workbench.readers.formats.json_text import table_in
from judge_workbench.readers.formats.json_values import as_rows
from judge_workbench.readers.mapping import ReadOptions
from judge_workbench.readers.sheet import Entry, Sheet

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_FRAME_NAME = "the DataFrame"


def is_frame(source: object) -> "TypeGuard[DataFrame]":
    # Whoever has a DataFrame has imported pandas already.
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, pandas.DataFrame)


def _frame_rows(frame: "DataFrame") -> Callable[[], Iterator[tuple[str, object]]]:
    """Each row as a dict with its place, from the top at each call."""
    names = [str(name) for name in frame.columns]
    if problem := repeated_column(names):
        raise InputError(f"{_FRAME_NAME}: {problem}")
    columns = {name: _values(frame.iloc[:, position]) for position, name in enumerate(names)}
    # set_index("id") moves a column into the index; it is still the user's column.
    for level, name in enumerate(frame.index.names):
        if name is not None and column_key(str(name)) not in map(column_key, columns):
            columns[str(name)] = _values(frame.index.get_level_values(level).to_series())

    def rows() -> Iterator[tuple[str, object]]:
        for index, *values in zip(frame.index, *columns.values(), strict=True):
            yield f"{_FRAME_NAME}, index {index}", dict(zip(columns, values, strict=True))

    return rows


def _values(column: "Series[Any]") -> list[Any]:
    """The column's values, with whole numbers restored where a gap turned them into floats."""
    values = column.tolist()
    if column.dtype.kind != "f" or not column.hasnans:
        return values
    if not all(value.is_integer() and abs(value) < 2**53 for value in column.dropna().tolist()):
        return values
    return [None if gap else int(value) for value, gap in zip(values, column.isna(), strict=True)]


_LIST, _DICT = "the list", "the dict"


def read(source: object, options: ReadOptions) -> Sheet:
    """Any table's `format` keeps the importers out of it."""
    format = options.format
    objects: Callable[[], Iterator[tuple[str, object]]]
    if is_frame(source):
        name, kind, objects = _FRAME_NAME, "DataFrame", _frame_rows(source)
    elif isinstance(source, Sequence) and not isinstance(source, bytes):
        name, kind, objects = _LIST, "list", partial(_items, source)
    elif isinstance(source, Mapping) and (table := table_in(_DICT, _with_lists(source), options.is_known)):
        name, kind, objects = _DICT, "dict", table
    else:
        cure = "Give a path, a DataFrame, a list of dicts, or a dict with a list for each column."
        raise InputError(f"A {type(source).__name__} can't be read as a table. {cure}")
    claim = None if format in TABLE_FORMATS else claim_objects(name, objects, chosen_importer(format))
    if claim and not claim.yields_to_map(options, (item for _, item in islice(objects(), 1))):
        return imported_sheet([claim])

    def entries() -> Iterator[Entry]:
        for place, item in objects():
            yield from as_rows(place, item)

    return Sheet(name, kind, entries)


def _with_lists(columns: Mapping[Any, Any]) -> dict[Any, Any]:
    """A column may also be a tuple, a range, an array or a Series."""
    listed = {name: each.tolist() if hasattr(each, "tolist") else each for name, each in columns.items()}
    return {name: list(each) if isinstance(each, tuple | range) else each for name, each in listed.items()}


def _items(items: Sequence[object]) -> Iterator[tuple[str, object]]:
    return ((f"{_LIST}, item {number}", item) for number, item in enumerate(items, 1))
