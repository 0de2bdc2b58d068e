"""CSV and TSV, as programs and spreadsheets save them."""

import csv
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

from judge_workbench.errors import InputError
from judge_workbench.readers.columns import IsKnown, column_key
from judge_workbench.readers.files import TextFile
from judge_workbench.readers.formats import exported
from judge_workbench.readers.formats.grid import Header, find_header, first_rows, grid_rows
from judge_workbench.readers.importers.importer import Cells, Document
from judge_workbench.readers.sheet import MAX_LINE, TOO_LONG, BadRow, Entry, Sheet

_FIELD_LIMIT_LOCK = threading.Lock()
_BATCH = 16


def read(text: TextFile, is_known: IsKnown, *, prefer_tabs: bool) -> Sheet:
    with _large_cells():
        header = find_header(text.name, text.head, is_known, prefer_tabs=prefer_tabs)

    def entries() -> Iterator[Entry]:
        yield from text.notes
        lines = _lines(text, header)
        if exported.MARK in map(column_key, header.names):
            lines = ((number, list(map(exported.unguarded, cells))) for number, cells in lines)
        yield from grid_rows(text.name, lines)

    kind = "tsv" if header.separator == "\t" else "csv"
    # Semicolons separate the cells where the comma is the decimal mark.
    return Sheet(text.name, kind, entries, is_grid=True, has_decimal_commas=header.separator == ";")


def as_written(
    text: TextFile, recognises: Callable[[Cells], bool]
) -> Callable[[], Iterator[Document]] | None:
    """The rows of a tool's CSV, if `recognises` takes one of the first for its own."""
    with _large_cells():
        fitting = (
            h for h, rows in first_rows(text.head) if any(recognises(Cells(h.names, row)) for row in rows)
        )
        header = next(fitting, None)
    if header is None:
        return None
    return lambda: (
        Document(f"{text.name}, row {number}", Cells(header.names, cells))
        for number, cells in _lines(text, header)
        # The header comes again wherever two files were joined.
        if list(map(str.strip, cells)) != list(map(str.strip, header.names))
    )


@contextmanager
def _large_cells() -> Iterator[None]:
    """The csv module's limit on a cell is global, so it is put back afterwards."""
    with _FIELD_LIMIT_LOCK:
        before = csv.field_size_limit(MAX_LINE)
        try:
            yield
        finally:
            csv.field_size_limit(before)


def _lines(text: TextFile, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The rows that aren't empty, from the header on, with their numbers."""
    source = map(_within_limit, islice(text.lines(), int(header.has_separator_line), None))
    reader = csv.reader(source, delimiter=header.separator, strict=True, skipinitialspace=header.spaced)
    number = 0
    while True:
        batch: list[list[str]] = []
        broken = None
        try:
            with _large_cells():
                batch.extend(islice(reader, _BATCH))
        except (csv.Error, BadRow) as error:
            broken = _problem(error)
        for cells in batch:
            number += 1
            if number >= header.row and any(map(str.strip, cells)):
                yield number, cells
        if broken is None and not batch:
            return
        if broken is not None and (number := number + 1) >= header.row:
            # After a broken quote, nothing says where the next row starts.
            raise InputError(f"{text.name}, row {number}: {broken}")


def _within_limit(line: str | None) -> str:
    if line is None:
        raise BadRow(TOO_LONG)
    return line


def _problem(error: Exception) -> str:
    if isinstance(error, BadRow) or "field limit" in str(error):
        return TOO_LONG
    return (
        "a quote opens a cell and is never closed, or text follows the closing quote. "
        'Put the whole cell in quotes, and write each quote inside it twice ("").'
    )
