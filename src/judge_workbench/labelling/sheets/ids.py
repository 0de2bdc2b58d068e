"""Which run a row is, after a spreadsheet has read `007` as 7, or `3-4` as a date."""

import re
from collections.abc import Collection
from decimal import Decimal
from functools import cached_property
from typing import Any

from judge_workbench.errors import quoted, some
from judge_workbench.readers import cells
from judge_workbench.readers.formats.exported import unguarded
from judge_workbench.readers.sheet import BadRow
from judge_workbench.records import Draw

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?", re.ASCII | re.IGNORECASE)
_PLAIN = re.compile(r"[1-9]\d{0,10}")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(rf"(\d+|{_MONTH})([-/.:, T]+(\d+|{_MONTH}|[ap]m))+|{_MONTH}\d+", re.IGNORECASE)
_KEPT_DIGITS = 15


def written_id(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else cells.name(value) or ""


class DrawnIds:
    def __init__(self, draw: Draw, runs: Collection[str], written: Collection[str]) -> None:
        """`written` are all the ids in the file, as they stand there."""
        self._draw, self._ids, self._runs, self._written = draw, set(draw.ids), runs, written

    def meant(self, written: str, position: float | None) -> str:
        ids = self._draw.ids
        placed = ids[int(position) - 1] if position is not None and 1 <= position <= len(ids) else None
        exact = next((each for each in (written, unguarded(written)) if each in self._ids), None)
        if placed is not None and (placed in (written, unguarded(written)) or _same_value(placed, written)):
            return placed
        # How a date is read and shown depends on the locale, so only the position can tell.
        if placed and written not in self._runs and _DATE.fullmatch(placed) and _DATE.fullmatch(written):
            return placed
        changed = [each for each in (self._fragile if exact else self._absent) if _same_value(each, written)]
        found = list(dict.fromkeys([exact, *changed] if exact else changed))
        if len(found) == 1 and (exact or written not in self._runs):
            return found[0]
        if found:
            rivals = some([quoted(each) for each in dict.fromkeys([*found, *{written} & {*self._runs}])])
            raise BadRow(
                f"its id {quoted(written)} could be any of {rivals}, as a spreadsheet changes such ids. "
                "Copy the id or the position from the exported sheet."
            )
        exported = f" (at its position, {quoted(placed)})" if placed else ""
        raise BadRow(
            f"the run {quoted(written)} is not in {self._draw.id}. Put back the id that was exported"
            f"{exported}, or remove the row."
        )

    @cached_property
    def _absent(self) -> list[str]:
        """An id that is whole somewhere in the file was not changed."""
        return [each for each in self._draw.ids if each not in self._written]

    @cached_property
    def _fragile(self) -> list[str]:
        return [each for each in self._absent if _NUMBER.fullmatch(each) and not _PLAIN.fullmatch(each)]


def _same_value(run_id: str, written: str) -> bool:
    if run_id.lower() in ("true", "false"):
        return run_id.lower() == written.lower()
    if not (_NUMBER.fullmatch(run_id) and _NUMBER.fullmatch(written)):
        return False
    own, seen = (Decimal(each.replace(",", ".")) for each in (run_id, written))
    if "e" in written.lower():
        # 1.23457E+17 stands for all that round to it.
        return abs(own - seen) <= Decimal(10) ** (seen.adjusted() + 1 - len(seen.as_tuple().digits)) / 2
    return abs(own - seen) < Decimal(10) ** (seen.adjusted() + 1 - _KEPT_DIGITS)
