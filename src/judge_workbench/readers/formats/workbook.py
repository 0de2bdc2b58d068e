"""Excel workbooks: the sheet that holds the table, as the values that its cells show."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import datetime, time
from itertools import islice, repeat
from typing import Any

from judge_workbench.errors import InputError, quoted, some
from judge_workbench.readers.columns import IsKnown, column_key
from judge_workbench.readers.files import File, ZipArchive, open_archive, refusing_damage
from judge_workbench.readers.formats import exported
from judge_workbench.readers.formats.grid import (
    SEARCHED_ROWS,
    Header,
    Line,
    grid_rows,
    header_among,
    no_header,
)
from judge_workbench.readers.importers.importer import Note, Problem
from judge_workbench.readers.sheet import Entry, Row, Sheet
from judge_workbench.readers.values import plain

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
EXACT_DIGITS = 10**15
_BATCH = 256
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_LONGEST_MATCH = 48


class _Worksheet:
    def __init__(self, tab: Any) -> None:
        self._tab = tab
        self._merged: dict[int, dict[int, int]] = {}
        """By the row where cells that are merged downwards start: the column, and the last row."""

    def top(self) -> list[list[str]]:
        return [[str(_shown(cell)) for cell in row] for row in islice(self._rows(), SEARCHED_ROWS)]

    def scan(self, archive: ZipArchive) -> bool:
        """Find the merged cells, which openpyxl doesn't when it streams. Returns whether it has formulas."""
        from openpyxl.utils import column_index_from_string

        has_formulas, text = False, b""
        for chunk in archive.chunks(self._tab._worksheet_path):
            text = text[-_LONGEST_MATCH:] + chunk
            has_formulas = has_formulas or _FORMULA.search(text) is not None
            for column, first, last in _MERGED.findall(text):
                position = column_index_from_string(column.decode()) - 1
                self._merged.setdefault(int(first), {})[position] = int(last)
        return has_formulas

    def lines(self, name: str, header: Header, formulas: "_Worksheet | None") -> Iterator[Line]:
        """The rows from the header on. `formulas` is the same sheet, opened to show them."""
        width = len(header.names)
        carried: dict[int, tuple[int, Any]] = {}
        rows = zip(self._rows(), formulas._rows() if formulas else repeat(()), strict=False)
        for number, (cells, written) in islice(enumerate(rows, 1), header.row - 1, None):
            if number > MAX_ROWS:
                raise InputError(f"{name}: it has more rows than Excel allows. Save it as CSV or Parquet.")
            values = [*map(_shown, cells), *[""] * (width - len(cells))]
            if uncomputed := _uncomputed(cells, written):
                yield Problem(f"{name}, row {number}", uncomputed)
            elif any(str(value).strip() for value in values):
                if number > header.row:
                    self._unmerge(number, values, carried)
                yield number, values

    def _unmerge(self, number: int, values: list[Any], carried: dict[int, tuple[int, Any]]) -> None:
        for position, last in self._merged.get(number, {}).items():
            if position < len(values):
                carried[position] = last, values[position]
        for position, (last, value) in carried.items():
            if number <= last and position < len(values):
                values[position] = value

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        rows = self._tab.iter_rows()
        while True:
            # openpyxl warns of what it doesn't keep, such as drop-down lists.
            with warnings.catch_warnings(action="ignore"):
                batch = list(islice(rows, _BATCH))
            if not batch:
                return
            yield from batch


def _uncomputed(cells: tuple[Any, ...], written: tuple[Any, ...]) -> str | None:
    for cell, formula in zip(cells, written, strict=False):
        # A formula that was computed to be empty text has the type "str".
        if formula.data_type == "f" and cell.value is None and cell.data_type != "str":
            return (
                f"the formula in {formula.coordinate} has no stored value. Open the workbook in a "
                "spreadsheet program and save it; or, if that is text, store it as text."
            )
    return None


def _shown(cell: Any) -> Any:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return exported.unescaped(value)
    if type(value) is int and EXACT_DIGITS <= abs(value) < sys.float_info.max:
        # A spreadsheet has rounded it, so it must not pass for an id.
        return float(value)
    if type(value) in (int, float) and abs(value) < EXACT_DIGITS and value == int(value):
        # The format 000 shows 7 as 007, and is how ids keep their zeros.
        digits = cell.number_format
        return f"{int(value):0{len(digits)}}" if len(digits) > 1 and not digits.strip("0") else int(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return plain(value)


_CONTENTS = re.compile(r"xl/workbook\d*\.xml")


def is_workbook(archive: ZipArchive) -> bool:
    return any(map(_CONTENTS.fullmatch, archive.members))


def read(file: File, is_known: IsKnown) -> Sheet:
    with ExitStack() as stack, refusing_damage(file.name, "workbook"):
        book = _load(file, stack, data_only=True)
        titles = [tab.title for tab in book.worksheets]
        title, header = _choose(file, book, is_known)
    name = file.name if len(titles) == 1 else f"{file.name}#{title}"
    others = some([quoted(each) for each in titles if each != title])
    notes = [Note(f"Read the sheet {quoted(title)} of {file.name}, and not {others}.")] if others else []

    def entries() -> Iterator[Entry]:
        yield from notes if file.tab is None else []
        for row in grid_rows(name, _lines(file, name, title, header), exact_cells=True):
            if isinstance(row, Row) and exported.MARK in row.cells:
                row.cells = exported.rejoined(row.cells)
            yield row

    return Sheet(name, "xlsx", entries, is_grid=True)


def _load(file: File, stack: ExitStack, *, data_only: bool) -> Any:
    from openpyxl import load_workbook

    # Given a path, openpyxl would go by its suffix. It warns of the styles that it doesn't keep.
    source = stack.enter_context(file.path.open("rb"))
    with warnings.catch_warnings(action="ignore"):
        book = load_workbook(source, read_only=True, data_only=data_only, keep_links=False)
    for tab in book.worksheets:
        # Many programs state a wrong size.
        tab.reset_dimensions()
    return stack.enter_context(closing(book))


def _choose(file: File, book: Any, is_known: IsKnown) -> tuple[str, Header]:
    if file.tab is None:
        tabs = [tab for tab in book.worksheets if tab.sheet_state == "visible"]
    elif not (tabs := [tab for tab in book.worksheets if column_key(tab.title) == column_key(file.tab)]):
        titles = some([quoted(tab.title) for tab in book.worksheets], 10)
        raise InputError(f"{file.name}: it has no sheet {quoted(file.tab)}. Name one of {titles}.")
    tops = {tab.title: _Worksheet(tab).top() for tab in tabs}
    headers = {title: found for title, top in tops.items() if (found := header_among(top, is_known))}
    if not headers:
        fullest = max(tops.values(), key=lambda top: sum(map(any, top)), default=[])
        raise no_header(file.name, filter(any, fullest))
    # A page of notes may well have one familiar word on it.
    headers = {title: header for title, header in headers.items() if header.known > 1} or headers
    if len(headers) > 1:
        raise InputError(
            f"{file.name}: several sheets hold a table ({some([quoted(title) for title in headers])}). "
            f'Name each that you mean, as in "{file.name}#{next(iter(headers))}".'
        )
    return headers.popitem()


def _lines(file: File, name: str, title: str, header: Header) -> Iterator[Line]:
    with ExitStack() as stack, refusing_damage(file.name, "workbook"):
        sheet = _Worksheet(_load(file, stack, data_only=True)[title])
        with open_archive(file.name, file.path) as archive:
            has_formulas = sheet.scan(archive)
        formulas = _Worksheet(_load(file, stack, data_only=False)[title]) if has_formulas else None
        yield from sheet.lines(name, header, formulas)
