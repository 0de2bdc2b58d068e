"""What CSV files and workbooks have in common: finding the header, and the rows under it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from judge_workbench.errors import InputError
from judge_workbench.readers.columns import IsKnown, column_key, listed, name_the_columns, repeated_column
from judge_workbench.readers.importers.importer import Problem
from judge_workbench.readers.sheet import BadRow, Row, UnknownColumns
from judge_workbench.records.scale import as_number

Line = tuple[int, list[Any]] | Problem
"""A row that isn't empty, with its number. Its empty cells are `""`."""

_SUMMARY = re.compile(r"(grand )?totals?:?|(sum|average|mean):?", re.IGNORECASE)
_FIGURE = re.compile(r"[\d\s.,%$-]*")
_ROWS_THAT_SHOW_AN_INDEX = 100


def grid_rows(name: str, lines: Iterator[Line], *, exact_cells: bool = False) -> Iterator[Row | Problem]:
    """The rows under the first of `lines`, which is the header.

    With `exact_cells`, a cell to the right of the header is someone's note, and no sign of a stray separator.
    """
    first = next(lines, None)
    if first is None or isinstance(first, Problem):
        yield from [first] if first else []
        return
    number, names = first
    if problem := repeated_column(str(each) for each in names if column_key(str(each))):
        raise InputError(f"{name}, row {number}: {problem}")
    body = _body(name, names, lines)
    start = [] if column_key(str(names[0])) else list(islice(body, _ROWS_THAT_SHOW_AN_INDEX))
    layout = _Layout(names, [str(line[1][0]).strip() for line in start if not isinstance(line, Problem)])
    for line in chain(start, body):
        if isinstance(line, Problem):
            yield line
            continue
        place = f"{name}, row {line[0]}"
        try:
            yield Row(place, layout.with_notes(line[1]) if exact_cells else layout.named(line[1]))
        except BadRow as bad:
            yield Problem(place, str(bad))


def _body(name: str, names: list[Any], lines: Iterator[Line]) -> Iterator[Line]:
    """Each line is held until the next arrives, as only the last can be a total."""
    held: Line | None = None
    count = 0
    try:
        for line in lines:
            # The header comes again wherever two files were joined.
            if line[1] != names or len(names) == 1:
                if held:
                    yield held
                held, count = line, count + 1
    except InputError:
        yield from [held] if held else []
        raise
    if held and count > 1 and not isinstance(held, Problem) and _is_summary(held[1]):
        held = Problem(f"{name}, row {held[0]}", "it sums up the rows above it. Remove it.")
    yield from [held] if held else []


def _is_summary(cells: list[Any]) -> bool:
    """A spreadsheet's closing row: a word such as Total, and then only numbers and gaps."""
    first, *rest = (str(cell).strip() for cell in cells)
    return bool(_SUMMARY.fullmatch(first)) and "" in rest and any(rest) and all(map(_FIGURE.fullmatch, rest))


class _Layout:
    """Which cell of a row belongs to which column."""

    def __init__(self, names: list[Any], first_cells: list[str]) -> None:
        keys = [column_key(str(name)) for name in names]
        self.most = len(keys)
        self.least = max((position for position, key in enumerate(keys, 1) if key), default=0)
        self.columns = [(position, key) for position, key in enumerate(keys) if key]
        self.unnamed = [position for position, key in enumerate(keys) if not key]
        # pandas and R put row numbers in a first column with no name.
        self.has_index = all(map(str.isdigit, filter(None, first_cells)))

    def named(self, cells: list[Any]) -> dict[str, Any]:
        if len(cells) != self.most:
            cells = self._fitted(cells)
        named = {key: None if (cell := cells[position]) == "" else cell for position, key in self.columns}
        for position in self.unnamed:
            text = str(cells[position]).strip()
            if text and not (position == 0 and self.has_index and text.isdigit()):
                named[f"column_{position + 1}"] = cells[position]
        return named

    def with_notes(self, cells: list[Any]) -> dict[str, Any]:
        beyond = enumerate(cells[self.most :], self.most + 1)
        notes = {f"column_{number}": cell for number, cell in beyond if str(cell).strip()}
        return self.named(cells[: self.most]) | notes

    def _fitted(self, cells: list[Any]) -> list[Any]:
        if len(cells) < self.least:
            raise BadRow(
                f"it has {len(cells)} of the header's {self.least} cells. Add the missing ones, even if they "
                "are empty, and put quotes around any cell with a line break."
            )
        if any(str(cell).strip() for cell in cells[self.most :]):
            raise BadRow(
                f"it has {len(cells)} cells, but the header has {self.most}. "
                "Put quotes around any cell that contains the separator."
            )
        return cells + [""] * (self.most - len(cells))


SEARCHED_ROWS = 50
_SEPARATORS = ",\t;|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\n" ])"?[,;\t ]*\n', re.IGNORECASE)
_TITLE_CELLS = 2


@dataclass(frozen=True, slots=True)
class Header:
    row: int
    """Counted from 1, as a spreadsheet shows it."""
    names: list[str]
    known: int
    separator: str = ""
    has_separator_line: bool = False
    """Excel's `sep=` line, which a spreadsheet doesn't count as a row."""

    @property
    def filled(self) -> int:
        return sum(1 for name in self.names if name.strip())

    @property
    def spaced(self) -> bool:
        """Whether the file was typed with a space after each separator."""
        return len(self.names) > 1 and all(name.startswith(" ") for name in self.names[1:] if name)


def find_header(name: str, head: str, is_known: IsKnown, *, prefer_tabs: bool) -> Header:
    """The header of the CSV that starts with `head`."""
    separators = "\t" + _SEPARATORS.replace("\t", "") if prefer_tabs else _SEPARATORS
    if declared := _SEPARATOR_LINE.match(head):
        separators, head = declared[1], head[declared.end() :]
    found = [
        replace(header, separator=separator, has_separator_line=declared is not None)
        for separator in separators
        if (header := header_among(csv.reader(io.StringIO(head), delimiter=separator), is_known))
    ]
    if not found:
        tables = ([first.names, *rest] for first, rest in first_rows(head))
        raise no_header(name, max(tables, key=_evenness, default=[]))
    # The earliest wins: under another separator, a table inside someone's answer looks like a header too.
    return max(found, key=lambda header: (header.filled > 1, -header.row, header.known))


def first_rows(head: str) -> Iterator[tuple[Header, list[list[str]]]]:
    """Under each separator that the CSV may have, the rows that may be its header, each with a few below."""
    declared = _SEPARATOR_LINE.match(head)
    for separator in declared[1] if declared else _SEPARATORS:
        rows = csv.reader(io.StringIO(head[declared.end() if declared else 0 :]), delimiter=separator)
        filled = [(number, row) for number, row in enumerate(islice(rows, SEARCHED_ROWS), 1) if any(row)]
        widths = [sum(map(bool, row)) for _, row in filled]
        # The first row, or the first full one under a title.
        for at in dict.fromkeys((0, widths.index(max(widths)))) if filled else ():
            below = [row for _, row in filled[at + 1 : at + 6]]
            yield Header(*filled[at], 0, separator, declared is not None), below


def no_header(name: str, rows: Iterable[list[str]]) -> UnknownColumns:
    """For a table with no name that we know. Its header is most likely the first row below any title."""
    rows = list(rows)
    widths = [sum(1 for cell in row if cell.strip()) for row in rows]
    start = next((at for at, width in enumerate(widths) if 2 * width > max(widths)), 0)
    names, *body = rows[start:] or [[]]
    columns = {
        each: [row[at] for row in body if at < len(row) and row[at].strip()]
        for at, each in enumerate(names)
        if each.strip()
    }
    # A name comes once, and is no number.
    if not body or any(each in cells or as_number(each) is not None for each, cells in columns.items()):
        cause = f"{name}: no row names a column that can be read; the file starts with {listed(columns)}."
        return UnknownColumns(
            cause, f"If that row is data, add a row of names above. {name_the_columns()}", {}
        )
    cause = f"{name}: none of its columns is a field of a run; its columns are {listed(columns)}."
    return UnknownColumns(cause, name_the_columns(), {column_key(each): columns[each] for each in columns})


def _evenness(rows: list[list[str]]) -> tuple[int, int]:
    """Under the right separator, many rows have the same number of cells."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def header_among(rows: Iterable[list[str]], is_known: IsKnown) -> Header | None:
    best, widest_above = None, 0
    for number, names in enumerate(islice(rows, SEARCHED_ROWS), 1):
        row = Header(number, names, len({key for key in map(column_key, names) if is_known(key)}))
        if best is None:
            # One familiar word under a full row is a cell of data, such as "human", and not a header.
            if row.known > 1 or (row.known and row.filled > widest_above):
                best = row
        elif best.filled <= _TITLE_CELLS and row.known > best.known and row.filled > best.filled:
            # What looked like the header was a title, such as "Output".
            best = row
        widest_above = max(widest_above, row.filled)
    return best
