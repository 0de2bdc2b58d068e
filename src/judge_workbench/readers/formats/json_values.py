"""JSON values, one at a time, through the standard library's decoder; and an object as a row.

Streaming parsers such as ijson refuse the NaN that Python writes, keep the last of a repeated key, turn half
of a surrogate pair into "?", and name no place in an error.
"""

import gc
import json
import math
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from json.decoder import JSONObject  # type: ignore[attr-defined]
from typing import Any, NamedTuple, TextIO

from judge_workbench.errors import InputError
from judge_workbench.readers.columns import IsKnown, column_key, repeated_column
from judge_workbench.readers.importers.importer import Problem
from judge_workbench.readers.sheet import (
    MAX_DEPTH,
    MAX_DOCUMENT,
    TOO_DEEP,
    TOO_LARGE,
    TOO_MANY_DIGITS,
    BadRow,
    Row,
)
from judge_workbench.readers.values import plain

_NOT_AN_OBJECT = 'it is not an object with named fields. Write it as {"id": "1", "output": "..."}.'


class NotAnObject(Problem):
    """An item that is no row at all. A list of only such items is not a table."""


class RepeatedKeys(dict[str, Any]):
    """A JSON object that names a key twice. That is refused in a row, and harmless deeper down."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.names = [name for name, _ in pairs]


def is_list_of_rows(key: str, value: Any, is_known: IsKnown) -> bool:
    if is_known(column_key(key)) or not isinstance(value, list):
        return False
    names = (name for item in value if isinstance(item, dict) for name in item)
    return any(is_known(column_key(str(name))) for name in names)


def list_entries(name: str, items: Iterable[object]) -> Iterator[Row | Problem]:
    for number, item in enumerate(items, 1):
        yield from as_rows(f"{name}, item {number}", item)


def as_rows(place: str, item: object, *, is_plain: bool = False) -> list[Row | Problem]:
    """The item as a row, or its problem; or neither, if it has nothing in it."""
    if not isinstance(item, dict | Mapping):
        return [NotAnObject(place, _NOT_AN_OBJECT)]
    try:
        cells = _cells(item, is_plain)
    except BadRow as problem:
        return [Problem(place, str(problem))]
    return [Row(place, cells)] if any(value is not None for value in cells.values()) else []


def _cells(item: Mapping[Any, Any], is_plain: bool) -> dict[str, Any]:
    given = item if is_plain else plain(item, depth=-1)
    cells = dict(zip(map(column_key, given), given.values(), strict=True))
    names = item.names if isinstance(item, RepeatedKeys) else item
    if len(cells) < len(names):
        raise BadRow(repeated_column(map(str, names)))
    return cells


_BLOCK = 1 << 20
_LONGEST_LITERAL = 32
_CONTENT = re.compile(r"[^\s\ufeff\x1a]")
_SURROGATE = re.compile(r"\\u[dD]")
_RECENT_TOOLS = 8
_SHORT_LINE = 2000


class ParsedJson(NamedTuple):
    place: str
    data: Any
    is_plain: bool = False
    may_wrap_rows: bool = False


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    return found if len(found) == len(pairs) else RepeatedKeys(pairs)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(pairs)
    return found


def _finite(spelling: str) -> float:
    if not math.isfinite(number := float(spelling)):
        raise ValueError(spelling)
    return number


_decode_any = json.JSONDecoder(object_pairs_hook=_object, strict=False).raw_decode
_decode_finite = json.JSONDecoder(parse_float=_finite, parse_constant=_finite, strict=False).raw_decode
_decode_short = json.JSONDecoder(
    object_pairs_hook=_without_repeats, parse_float=_finite, parse_constant=_finite, strict=False
).raw_decode


class RowDecoder:
    """The fast path for rows: it finds those that `plain` needn't walk and copy."""

    def __init__(self) -> None:
        # Agents' runs repeat their tools' schemas, which are often most of the text.
        self._tools: deque[tuple[str, Any]] = deque(maxlen=_RECENT_TOOLS)

    def decode(self, text: str, start: int) -> tuple[Any, int, bool]:
        """The value, where it ends, and whether it is known to be what `plain` would make of it."""
        try:
            if text.startswith("{", start):
                if len(text) < _SHORT_LINE:
                    row, end = _decode_short(text, start)
                else:
                    # Field by field, since checking every inner object for repeats would double the time.
                    row, end = JSONObject((text, start + 1), False, self._field, None, _object)
                if _SURROGATE.search(text, start, end):
                    # Fails at half of a pair.
                    json.dumps(row, ensure_ascii=False).encode()
                return row, end, end - start < 2 * MAX_DEPTH or _is_shallow(row)
        except (ValueError, RecursionError):
            pass
        return *_decode_any(text, start), False

    def _field(self, text: str, start: int) -> tuple[Any, int]:
        if not text.endswith(('"tools": ', '"tools":'), 0, start):
            return _decode_finite(text, start)
        for spelling, tools in self._tools:
            if text.startswith(spelling, start):
                return tools, start + len(spelling)
        tools, end = _decode_finite(text, start)
        if type(tools) is list:
            self._tools.appendleft((text[start:end], tools))
        return tools, end


def _is_shallow(row: dict[str, Any]) -> bool:
    level = list(row.values())
    # The items of all of a level's lists and objects, at a tenth of the cost of a loop.
    return any(not (level := gc.get_referents(*level)) for _ in range(MAX_DEPTH))


def values_in(name: str, file: TextIO) -> Iterator[ParsedJson]:
    """The top-level values, of which `jq` prints several, with a list's items in place of the list."""
    decoder, in_list, items = RowDecoder(), False, 0
    text, at, line, margin = "", 0, 1, 0

    def place(position: int) -> str:
        number = line + text.count("\n", at, position)
        return f"{name}, line {number}"

    while True:
        try:
            found, start, end, stays_in_list = _next_value(text, at, decoder if in_list else None)
        except (ValueError, RecursionError) as error:
            start, held = _content(text, at), len(text) - at
            wrong = getattr(error, "pos", start)
            is_cut = wrong > len(text) - _LONGEST_LITERAL or str(error).startswith("Unterminated")
            if is_cut and held > MAX_DOCUMENT:
                raise InputError(f"{place(start)}: {TOO_LARGE}") from None
            # The value is decoded afresh each time, so the blocks must grow.
            if is_cut and (more := file.read(min(max(_BLOCK, 4 * held), MAX_DOCUMENT + 1 - held))):
                text, at, margin = text[at:] + more, 0, _column(text, at, margin) - 1
                del more
                continue
            if in_list or start < len(text):
                cause = why_not_json(error, _column(text, wrong, margin))
                raise InputError(f"{place(wrong)}: {cause}") from None
            return
        if found and in_list:
            items += 1
            yield ParsedJson(f"{name}, item {items}", *found)
        elif found:
            yield ParsedJson(place(start), *found, may_wrap_rows=True)
        at, line, in_list = end, line + text.count("\n", at, end), stays_in_list


def _next_value(
    text: str, at: int, of_items: RowDecoder | None
) -> tuple[tuple[Any, bool] | None, int, int, bool]:
    """The value, unless a list opens or closes here; its start and end; and whether a list is then open."""
    start = _content(text, at)
    if text.startswith("]" if of_items else "[", start):
        return None, start, start + 1, not of_items
    if not of_items:
        data, end = _decode_any(text, start)
        return (data, False), start, end, False
    data, end, is_plain = of_items.decode(text, start)
    if not text.startswith((",", "]"), end := _content(text, end)):
        raise json.JSONDecodeError("Expecting ',' or ']'", text, end)
    return (data, is_plain), start, end + (text[end] == ","), True


def _content(text: str, at: int) -> int:
    return found.start() if (found := _CONTENT.search(text, at)) else len(text)


def _column(text: str, at: int, margin: int) -> int:
    """`margin` is how much of the first line came before `text`."""
    newline = text.rfind("\n", 0, at)
    return at - newline + (margin if newline < 0 else 0)


def why_not_json(error: Exception, column: int | None = None) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if isinstance(error, json.JSONDecodeError):
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        return (
            f"it is not valid JSON ({cause}, at column {column or error.colno}). "
            "Fix it, or export the file again."
        )
    return TOO_MANY_DIGITS
