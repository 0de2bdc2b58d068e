"""JSONL, and JSON that is a list of rows, an object around one, or a table by column."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from judge_workbench.errors import InputError, quoted, some
from judge_workbench.readers.columns import (
    ANSWERS,
    IsKnown,
    column_key,
    is_about_ratings,
    repeated_column,
    usual_field,
)
from judge_workbench.readers.files import TextFile
from judge_workbench.readers.formats.json_values import (
    ParsedJson,
    RepeatedKeys,
    RowDecoder,
    as_rows,
    is_list_of_rows,
    list_entries,
    values_in,
    why_not_json,
)
from judge_workbench.readers.importers.importer import Problem
from judge_workbench.readers.sheet import TOO_LONG, Entry, NotData, Sheet

Rows = Callable[[], Iterator[tuple[str, object]]]
"""Each row with its place, from the top at each call. Raises `InputError` if the columns don't line up."""

_LIST_FIELDS = frozenset(
    {"contexts", "reference", "messages", "tools", "expected_calls", "retrieved", "relevant"}
)
_PARTS_OF_A_MESSAGE = frozenset({"role", "type", "content", "text"})


def table_in(name: str, document: object, is_known: IsKnown) -> Rows | None:
    """The rows, or `None` if the object is something else: one run, a list's wrapper, or a tool's log."""
    if not isinstance(document, dict) or not document:
        return None
    if _is_split(document):
        return partial(_rows, name, document["columns"], document["data"], document.get("index"))
    if _has_table_schema(document):
        return partial(_records, name, document["data"])
    if all(isinstance(each, list) for each in document.values()):
        return partial(_from_lists, name, document) if _are_columns(document, is_known) else None
    if all(isinstance(each, dict) and each for each in document.values()):
        if _is_by_column(document, is_known):
            return partial(_by_column, name, document)
        if _is_by_row(document, is_known):
            return partial(_by_row, name, document)
    return None


def _is_split(document: dict[Any, Any]) -> bool:
    return (
        document.keys() - {"index"} == {"columns", "data"}
        and all(isinstance(each, list) for each in document.values())
        and all(isinstance(row, list) for row in document["data"])
    )


def _has_table_schema(document: dict[Any, Any]) -> bool:
    schema, data = document.get("schema"), document.get("data")
    return len(document) == 2 and isinstance(schema, dict) and "fields" in schema and isinstance(data, list)


def _are_columns(lists: dict[Any, list[Any]], is_known: IsKnown) -> bool:
    """One run has lists too, but only of passages, ids, messages and the like."""
    is_even = len({len(values) for values in lists.values()}) == 1
    wraps_rows = any(is_list_of_rows(str(name), values, is_known) for name, values in lists.items())
    if wraps_rows and not is_even:
        return False
    known = {key: values for name, values in lists.items() if is_known(key := column_key(str(name)))}
    for key, values in known.items():
        if (usual_field(key) or key) in _LIST_FIELDS:
            if any(isinstance(value, list) for value in values):
                return True
        elif not all(isinstance(value, dict) and value.keys() & _PARTS_OF_A_MESSAGE for value in values):
            return True
    # Under names that aren't ours, it is a table for --map to name.
    others = [values for name, values in lists.items() if column_key(str(name)) not in known]
    has_cells = any(not isinstance(value, dict) for values in others for value in values)
    return is_even and has_cells and not wraps_rows and known.keys() <= {"reference", "ground_truth"}


def _is_by_column(document: dict[Any, dict[Any, Any]], is_known: IsKnown) -> bool:
    if all(map(_are_numbers, document.values())):
        return True
    first, *others = document.values()
    is_even = len(first) > 1 and bool(others) and all(each.keys() == first.keys() for each in others)
    are_fields = _any_known(first, is_known) or bool(first.keys() & _PARTS_OF_A_MESSAGE)
    return is_even and _any_known(document, is_known) and not are_fields


def _is_by_row(document: dict[Any, dict[Any, Any]], is_known: IsKnown) -> bool:
    if _are_numbers(document):
        return True
    shared = set.intersection(*map(set, document.values())) - _LIST_FIELDS
    return len(document) > 1 and _any_known(shared, is_known) and not _any_known(document, is_known)


def _any_known(names: Iterable[object], is_known: IsKnown) -> bool:
    return any(is_known(column_key(str(name))) for name in names)


def _are_numbers(index: Iterable[object]) -> bool:
    return all(str(each).isdigit() for each in index)


def _keys(mapping: Mapping[Any, Any]) -> list[Any]:
    return mapping.names if isinstance(mapping, RepeatedKeys) else list(mapping)


def _records(name: str, rows: list[Any]) -> Iterator[tuple[str, object]]:
    only_counts = all(type(row) is dict and row.get("index") == at for at, row in enumerate(rows))
    for number, row in enumerate(rows, 1):
        yield (
            f"{name}, row {number}",
            {key: row[key] for key in row if key != "index"} if only_counts else row,
        )


def _from_lists(name: str, lists: dict[Any, list[Any]]) -> Iterator[tuple[str, object]]:
    by_length = {len(values): column for column, values in reversed(lists.items())}
    if len(by_length) > 1:
        lengths = some([f"{quoted(column)} has {length:,}" for length, column in sorted(by_length.items())])
        keys = [usual_field(str(column)) or column_key(str(column)) for column in lists]
        # In a folder, settings with a list of prompts and one of models are no damaged table.
        is_data = any(key in ANSWERS or is_about_ratings(key) or key == "id" for key in keys)
        raise (InputError if is_data else NotData)(
            f"{name}: its columns differ in length ({lengths}). Give each a value for every row, with null "
            "for a gap."
        )
    return _rows(name, _keys(lists), zip(*lists.values(), strict=True), None)


def _by_column(name: str, columns: dict[Any, dict[Any, Any]]) -> Iterator[tuple[str, object]]:
    for column in columns.values():
        _check_index(name, column)
    index = list(dict.fromkeys(key for column in columns.values() for key in column))
    return _rows(name, _keys(columns), ([each.get(key) for each in columns.values()] for key in index), index)


def _by_row(name: str, rows: dict[Any, dict[Any, Any]]) -> Iterator[tuple[str, object]]:
    _check_index(name, rows)
    column = _index_column(rows, {key for row in rows.values() for key in row})
    for key, row in rows.items():
        # A copy would hide that a key is repeated.
        as_it_is = column is None or isinstance(row, RepeatedKeys)
        yield f"{name}, index {key}", row if as_it_is else {column: key, **row}


def _check_index(name: str, by_index: Mapping[Any, Any]) -> None:
    if len(keys := _keys(by_index)) > len(by_index):
        seen: dict[Any, int] = {}
        twice = next(key for at, key in enumerate(keys) if seen.setdefault(key, at) != at)
        raise InputError(f"{name}: two rows have the index {quoted(twice)}. Give each its own.")


def _rows(
    name: str, columns: list[Any], data: Iterable[Sequence[Any]], index: list[Any] | None
) -> Iterator[tuple[str, object]]:
    if problem := repeated_column(map(str, columns)):
        raise InputError(f"{name}: {problem}")
    if index is not None and len(index) != len(data := list(data)):
        raise InputError(f"{name}: its index and its data differ in length. Export it again.")
    column = _index_column(index or [], columns)
    for at, cells in enumerate(data):
        place = f"{name}, index {index[at]}" if index else f"{name}, row {at + 1}"
        if len(cells) != len(columns):
            raise InputError(
                f"{place}: it has {len(cells)} values for {len(columns)} columns. Write null for a gap."
            )
        row = dict(zip(columns, cells, strict=True))
        yield place, {column: index[at], **row} if index and column else row


def _index_column(index: Collection[Any], columns: Iterable[object]) -> str | None:
    """Where the index is kept, unless it only counts the rows. Numbers may be those left by a filter."""
    if all(str(key) == str(at) for at, key in enumerate(index)):
        return None
    are_ids = not _are_numbers(index) and len(set(map(str, index))) == len(index)
    taken = {column_key(str(each)) for each in columns}
    return next((name for name in (("id", "index") if are_ids else ("index",)) if name not in taken), None)


_LINE_SUFFIXES = (".jsonl", ".ndjson")
_JSON_START = re.compile(r'\s*+(\{\s*+["}]|\[\s*+[\[\]{])')
_PRINTED_WHOLE = re.compile(r"\s*+(\[\s*+[{\]]|\{[ \t]*+\n)")
_LONGEST_FIRST_LINE = 4_000_000
_FIRST_VALUES = 10
_ONLY_IN_A_RUN = frozenset({"output", "output_a", "messages", "contexts"})


def is_json(text: TextFile) -> bool:
    return text.file.suffix in (".json", *_LINE_SUFFIXES) or _JSON_START.match(text.head) is not None


class JsonFile:
    def __init__(self, text: TextFile, by_line: bool = False) -> None:
        self.text = text
        self.by_line = by_line or _has_a_value_a_line(text)
        self._all: list[ParsedJson | Problem] | None = None

    def values(self) -> Iterator[ParsedJson | Problem]:
        if self._all is not None:
            yield from self._all
        elif self.by_line:
            yield from _lines(self.text)
        else:
            with self.text.open() as file:
                yield from values_in(self.text.name, file)

    def first_values(self) -> list[Any]:
        """Where these are all, they are kept until `forget`, as one value may be very large."""
        first: list[ParsedJson | Problem] = []
        try:
            first.extend(islice(self.values(), _FIRST_VALUES))
        except InputError:
            if not first:
                raise
        else:
            self._all = first if len(first) < _FIRST_VALUES else None
        return [each.data for each in first if isinstance(each, ParsedJson)]

    def is_one_table(self, is_known: IsKnown) -> bool:
        """Whether the file is one object that holds a table's columns."""
        self.first_values()
        only = self._all[0] if self._all and len(self._all) == 1 else None
        if not (isinstance(only, ParsedJson) and only.may_wrap_rows):
            return False
        return table_in(self.text.name, only.data, is_known) is not None

    def forget(self) -> None:
        self._all = None

    def sheet(self, is_known: IsKnown) -> Sheet:
        return Sheet(self.text.name, "jsonl" if self.by_line else "json", lambda: self._entries(is_known))

    def _entries(self, is_known: IsKnown) -> Iterator[Entry]:
        yield from self.text.notes
        values = self.values()
        first = list(islice(values, 2))
        if len(first) == 1 and isinstance(only := first[0], ParsedJson) and only.may_wrap_rows:
            if table := table_in(self.text.name, only.data, is_known):
                for place, row in table():
                    yield from as_rows(place, row)
                return
            rows = _rows_inside(self.text.name, only.data, is_known)
            if rows is not None:
                yield from list_entries(self.text.name, rows)
                return
        for value in chain(first, values):
            if isinstance(value, Problem):
                yield value
            else:
                yield from as_rows(value.place, value.data, is_plain=value.is_plain)


def _has_a_value_a_line(text: TextFile) -> bool:
    """Line by line, every broken row can be reported, and not only the first."""
    with text.open() as file:
        lines = (
            line.lstrip("\ufeff").strip() for line in iter(lambda: file.readline(_LONGEST_FIRST_LINE), "")
        )
        first, second, *_ = (*islice(filter(None, lines), 2), "", "")
    if first.startswith("["):
        return first.endswith("]") and second.startswith(("[", "{"))
    opens_a_list = first.endswith(("[", ",")) and first.count("[") > first.count("]")
    another_follows = second.startswith("{") or (first.endswith("}") and second[:1] not in ",]}")
    if first.startswith("{") and another_follows and not opens_a_list:
        return True
    return text.file.suffix in _LINE_SUFFIXES and not _PRINTED_WHOLE.match(text.head)


def _lines(text: TextFile) -> Iterator[ParsedJson | Problem]:
    decoder = RowDecoder()
    for number, line in enumerate(text.lines(), 1):
        place = f"{text.name}, line {number}"
        if line is None:
            yield Problem(place, TOO_LONG)
        # Files that were joined end to end keep their byte-order marks.
        elif line := line.lstrip("\ufeff").strip():
            try:
                data, end, is_plain = decoder.decode(line, 0)
                if end < len(line):
                    raise json.JSONDecodeError("Extra data", line, end)
            except (ValueError, RecursionError) as error:
                yield Problem(place, why_not_json(error))
            else:
                yield ParsedJson(place, data, is_plain)


def _rows_inside(name: str, document: Any, is_known: IsKnown) -> list[Any] | None:
    """The list of rows that a file's only value wraps, or `None` when that value is itself a row."""
    if not isinstance(document, dict):
        return None
    if set(map(column_key, document)) & _ONLY_IN_A_RUN:
        return None
    lists = {key: value for key, value in document.items() if is_list_of_rows(key, value, is_known)}
    if len(lists) > 1:
        raise InputError(
            f"{name}: it holds several lists of rows ({some([quoted(key) for key in lists])}). "
            "Save the one that you mean in a file of its own."
        )
    return next(iter(lists.values()), None)
