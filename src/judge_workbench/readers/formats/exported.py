"""The conventions of our exported tables, which `store.export` writes and the readers undo.

They are a few special columns, and escapes for text that a spreadsheet would run, cut or refuse.
"""

import re
from typing import Any

MARK = "exported_by"
"""The column that tells our exports from other tables, whose apostrophes are their own."""
DRAW = "label_draw"
"""The draw that chose a row's run for labelling, so that its labels don't pass for a plain sample."""
DEFINITION = "score_definition"
"""Which way a row's score is better, and its range, so that a converted file means what its source did."""
RULING = "ruling_"
"""Before the name of a rater who settled disagreements."""
CELL_LIMIT = 32_767

_FORMULA = re.compile(r"'*+(?:[\t\r]|\s*+[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_CONTINUATION = re.compile(r"(.+)#continued_\d+")


def guarded(text: str) -> str:
    """For a CSV cell: with an apostrophe before what a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def escaped(text: str) -> str:
    """For a workbook: with Excel's own escapes for the characters that XML can't hold."""
    return _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def pieces(text: str) -> list[str]:
    """The text, escaped, in as many cells as it needs."""
    found, start = [], 0
    while start < len(text):
        size = CELL_LIMIT
        # Excel counts in UTF-16, where an emoji is two characters.
        while len((piece := escaped(text[start : start + size])).encode("utf-16-le")) > 2 * CELL_LIMIT:
            size = size * 9 // 10
        found.append(piece)
        start += size
    return found


def continuation(column: str, number: int) -> str:
    return f"{column}#continued_{number}"


def rejoined(cells: dict[str, Any]) -> dict[str, Any]:
    whole: dict[str, Any] = {}
    for column, value in cells.items():
        continued = _CONTINUATION.fullmatch(column)
        if continued is None:
            whole[column] = value
        elif value is not None:
            whole[continued[1]] = f"{whole.get(continued[1]) or ''}{value}"
    return whole
