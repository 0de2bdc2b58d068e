"""A blank sheet as CSV or XLSX."""

import io
import logging
import math
from typing import Any

from judge_workbench.errors import some
from judge_workbench.labelling.sheets.blank import STEP_LABELS, Blank
from judge_workbench.readers.formats import exported
from judge_workbench.store.table_files import text_cell, write_csv
from judge_workbench.store.table_rows import Cells

_WIDTHS = {"id": 24, "draw": 15, "position": 10, "rater": 12, "label": 14, STEP_LABELS: 24, "note": 30}
_TEXT_WIDTH, _WIDE_TEXT_WIDTH = 48, 90
_LINE_HEIGHT, _TALLEST_ROW = 15, 409
_CHOICES_COLUMN = "C"

log = logging.getLogger("judge_workbench")


def as_csv(blank: Blank) -> bytes:
    rows, file = _rows(blank), io.BytesIO()
    write_csv(file, list(rows[0]), rows)
    return file.getvalue()


def as_workbook(blank: Blank) -> bytes:
    from openpyxl import Workbook

    book, file = Workbook(write_only=True), io.BytesIO()
    rows = _rows(blank)
    runs = book.create_sheet("Runs")
    _lay_out(runs, blank, list(rows[0]))
    _fill(runs, [list(rows[0]), *(list(row.values()) for row in rows)])
    rubric = book.create_sheet("Rubric")
    rubric.column_dimensions["A"].width = 120
    rubric.column_dimensions[_CHOICES_COLUMN].hidden = True
    height = max(len(blank.guide), len(blank.choices))
    guide, choices = ([*each, *[""] * (height - len(each))] for each in (blank.guide, blank.choices))
    _fill(rubric, [[text, "", choice] for text, choice in zip(guide, choices, strict=True)])
    book.save(file)
    return file.getvalue()


def _rows(blank: Blank) -> list[Cells]:
    """A text too long for a cell goes on in further columns, as a spreadsheet would cut it in a CSV too."""
    split = [{name: exported.pieces(text) for name, text in each.texts.items()} for each in blank.items]
    widths = {name: max(1, *(len(each[name]) for each in split)) for name in split[0]}
    if long := [name for name, width in widths.items() if width > 1]:
        log.warning(
            "A cell holds %s characters, so longer texts in %s go on in columns such as %s. They are "
            "easier to read on the page.",
            *(f"{exported.CELL_LIMIT:,}", some(long), exported.continuation(long[0], 2)),
        )
    rows = []
    for item, texts in zip(blank.items, split, strict=True):
        row: Cells = {"id": item.id, "draw": item.draw, "position": item.position}
        row |= {"rater": blank.rater} if blank.rater else {}
        for name, pieces in texts.items():
            for at, piece in enumerate(pieces + [""] * (widths[name] - len(pieces)), start=1):
                row[name if at == 1 else exported.continuation(name, at)] = exported.unescaped(piece)
        rows.append(row | dict.fromkeys(["label", *[STEP_LABELS] * blank.has_steps, "note"], ""))
    return rows


def _lay_out(sheet: Any, blank: Blank, columns: list[str]) -> None:
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    sheet.freeze_panes = "A2"
    for at, name in enumerate(columns, start=1):
        usual = _WIDE_TEXT_WIDTH if name.startswith(("contexts", "messages")) else _TEXT_WIDTH
        sheet.column_dimensions[get_column_letter(at)].width = _WIDTHS.get(name, usual)
    if blank.choices:
        # A list written in place is limited to 255 characters, and can't have a comma in a level.
        cells = f"Rubric!${_CHOICES_COLUMN}$1:${_CHOICES_COLUMN}${len(blank.choices)}"
        menu, letter = DataValidation("list", cells), get_column_letter(columns.index("label") + 1)
        menu.add(f"{letter}2:{letter}{len(blank.items) + 1}")
        sheet.data_validations.append(menu)


def _height(sheet: Any, row: list[Any]) -> int:
    """Not every program fits a row to its wrapped text. Words don't fill a line, so it is a guess."""
    from openpyxl.utils import get_column_letter

    widths = (sheet.column_dimensions[get_column_letter(at)].width for at in range(1, len(row) + 1))
    lines = (
        sum(math.ceil(1.1 * len(line) / width) or 1 for line in str(value).split("\n"))
        for value, width in zip(row, widths, strict=True)
    )
    return min(_LINE_HEIGHT * max(lines), _TALLEST_ROW)


def _fill(sheet: Any, rows: list[list[Any]]) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font

    wrapped, bold = Alignment(wrap_text=True, vertical="top"), Font(name="Calibri", size=11, bold=True)
    for at, row in enumerate(rows):
        cells = [
            text_cell(sheet, exported.escaped(value))
            if value and isinstance(value, str)
            else WriteOnlyCell(sheet, value or None)
            for value in row
        ]
        for cell in cells:
            cell.alignment = wrapped
            if at == 0:
                cell.font = bold
        sheet.row_dimensions[at + 1].height = _height(sheet, row)
        sheet.append(cells)
