"""Draw blocks in a terminal or as HTML. Users' text is never markup in either."""

import io
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from html import escape
from typing import IO

import rich.cells
import rich.console
import rich.padding
import rich.table
import rich.text

from judge_workbench.errors import printable
from judge_workbench.report.blocks import Block, Table, Text

_STYLES = {
    "plain": "",
    "strong": "bold",
    "quiet": "dim",
    "good": "bold green",
    "warning": "bold yellow",
    "bad": "bold red",
}
_CSS = {"plain": "", "quiet": "opacity:.7;"}
_WIDEST = 110
_GAP = 2


def print_blocks(blocks: Iterable[Block], file: IO[str] | None = None) -> None:
    # A notebook's kernel sets FORCE_COLOR, which is meant for standard output and not for a string.
    styled = None if file is None else file.isatty()
    file = file or sys.stdout
    console = rich.console.Console(file=file, highlight=False, force_jupyter=False, force_terminal=styled)
    console.width = min(console.width, _WIDEST) if file.isatty() else _WIDEST
    for block in blocks:
        if isinstance(block, Text):
            # In a pipe a sentence stays on one line, where grep can find it.
            console.print(
                _text(str(block), _STYLES[block.tone]), soft_wrap=block.is_command or not file.isatty()
            )
            continue
        for part in [block] if block.prose else fitted(block, console.width - _GAP):
            console.print(rich.padding.Padding(_terminal_table(part), (0, 0, 0, _GAP), expand=False))


def as_text(blocks: Iterable[Block]) -> str:
    file = io.StringIO()
    print_blocks(blocks, file)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def as_html(blocks: Iterable[Block]) -> str:
    # The class stops a notebook from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_html, blocks))}</div>'


def _text(text: str, style: str = "") -> rich.text.Text:
    return rich.text.Text(printable(text).replace("\n", " "), style)


def fitted(block: Table, width: int) -> Iterator[Table]:
    """The table in as many parts as it takes to fit, each starting with the first column."""
    widths = [max(map(rich.cells.cell_len, column)) for column in zip(block.header, *block.rows, strict=True)]
    parts: list[list[int]] = [[0]]
    for at in range(1, len(widths)):
        if len(parts[-1]) > 1 and sum(widths[each] + _GAP for each in parts[-1]) + widths[at] > width:
            parts.append([0])
        parts[-1].append(at)
    for columns in parts:
        rows = [[row[at] for at in columns] for row in block.rows]
        yield replace(block, header=[block.header[at] for at in columns], rows=rows)


def _terminal_table(block: Table) -> rich.table.Table:
    table = rich.table.Table(box=None, pad_edge=False, header_style="dim", show_header=any(block.header))
    for at, title in enumerate(block.header):
        table.add_column(_text(title), justify="right" if block.numeric and at else "left", overflow="fold")
    for row in block.rows:
        table.add_row(*map(_text, row))
    return table


def _html(block: Block) -> str:
    if isinstance(block, Text):
        style = _CSS.get(block.tone, "font-weight:bold;")
        return f'<p style="margin:.3em 0;{style}">{escape(str(block))}</p>' if block.text else "<br>"
    align = "right" if block.numeric else "left"

    def row(tag: str, cells: list[str]) -> str:
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align:{align}">{escape(cell)}</{tag}>' for cell in cells)
            + "</tr>"
        )

    return f"<table>{row('th', block.header)}{''.join(row('td', cells) for cells in block.rows)}</table>"
