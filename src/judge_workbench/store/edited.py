"""JSON that people edit and we write back. What couldn't be written back as it was meant is refused."""

import json
import math
from codecs import BOM_UTF8
from collections import Counter
from datetime import date
from enum import Enum
from pathlib import Path
from typing import Any, NoReturn, Self, TypeAlias, TypeVar

from pydantic import ConfigDict, ModelWrapValidatorHandler, PrivateAttr, SkipValidation, model_validator
from pydantic.json_schema import SkipJsonSchema

from judge_workbench.decoding import decoded
from judge_workbench.errors import InputError, check_format, quoted
from judge_workbench.files import write_whole
from judge_workbench.records import Estimate
from judge_workbench.records.record import Record

FORMAT = 1
REPORT_FILE = "evaluation.json"
SCHEMA_FILE = "evaluation.schema.json"
GATE_FILES = GATE_JSON, GATE_JUNIT, GATE_MARKDOWN = "gate.json", "junit.xml", "gate.md"

_MAX_REPORT_BYTES = 50_000_000
# The page and the schema both start with this, so that another tool's file is never taken for ours.
_MARK = b"judge-workbench evaluation report"
_HEAD_BYTES = 1000
# Room for a run at the readers' limit, inside a corpus.
_MAX_DEPTH = 150
_SYNTAX = "JSON takes straight double quotes, no comments, and commas between items but not after the last."


T = TypeVar("T")

Unchecked: TypeAlias = SkipJsonSchema[SkipValidation[T | None]]
"""A field that we write and don't rely on. A file may lack it, or hold anything there."""


class OpenRecord(Record):
    """A record that is written back as it was given, with any keys that it doesn't declare, in their order.

    A field that was neither given nor assigned stays out.
    """

    model_config = ConfigDict(extra="ignore", frozen=False)

    _given: dict[str, Any] = PrivateAttr()

    @model_validator(mode="wrap")
    @classmethod
    def _remember(cls, data: object, handler: ModelWrapValidatorHandler[Self]) -> Self:
        record = handler(data)
        if isinstance(data, dict):
            record._given = data
        return record

    def to_dict(self) -> dict[str, Any]:
        fields, assigned = type(self).model_fields, self.model_fields_set
        own = {fields[name].alias or name: _as_json(value) for name, value in self if name in assigned}
        return self._given | own


def _as_json(value: object) -> object:
    if isinstance(value, Record | Estimate):
        return value.to_dict()
    if isinstance(value, dict):
        return {_as_json(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    if isinstance(value, date):
        return value.isoformat()
    return value.value if isinstance(value, Enum) else value


def read_edited(path: Path, kind: str, max_bytes: int) -> dict[str, Any]:
    """The file's JSON object. Messages call it a `kind`, such as "failure corpus"."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: the {kind} can't be read ({error.strerror}). Check the path.") from None
    if len(content) > max_bytes:
        raise InputError(f"{path}: it is over {max_bytes // 10**6} MB, so it is no {kind}. Check the path.")
    data = _parsed(decoded(path, content), path)
    if not isinstance(data, dict):
        raise InputError(f"{path}: it is not a JSON object, so it is no {kind}. Check the path.")
    check_format(path, kind, data.get("format"), FORMAT)
    return data


def _parsed(text: str, path: Path) -> Any:
    try:
        data = json.loads(text, object_pairs_hook=_object, parse_float=_finite, parse_constant=_no_number)
        _check_depth(data)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise InputError(f"{path}: the file is empty. Restore it, or remove it.") from None
        place = f"{path}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: this is not JSON ({error.msg.removesuffix(' at')}). {_SYNTAX}") from None
    except RecursionError:
        raise InputError(f"{path}: it is nested more than {_MAX_DEPTH} deep. Flatten it.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError:
        raise InputError(f"{path}: it has a number with thousands of digits. Put it in quotes.") from None
    return data


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the key {quoted(key)} is twice in one object, and one would be lost. Merge them.")
    return found


def _finite(text: str) -> float:
    return number if math.isfinite(number := float(text)) else _no_number(text)


def _no_number(text: str) -> NoReturn:
    raise InputError(f"{quoted(text)} is not a number in JSON. Put it in quotes, or write null.")


def _check_depth(data: Any) -> None:
    level = [data]
    for _ in range(_MAX_DEPTH):
        inner = (each.values() if isinstance(each, dict) else each for each in level if _nests(each))
        level = [item for items in inner for item in items if _nests(item)]
    if level:
        raise RecursionError


def _nests(value: Any) -> bool:
    return isinstance(value, dict | list)


def laid_out(data: Any, levels: int) -> bytes:
    """Indented for `levels` levels. What is deeper takes one line, which keeps a trace out of the way."""
    # Half a surrogate pair comes out as the JSON escape that it was read from.
    return (_text(data, levels, "\n") + "\n").encode(errors="backslashreplace")


def _text(data: Any, levels: int, margin: str) -> str:
    if not (levels and data and _nests(data)):
        return json.dumps(data, ensure_ascii=False, allow_nan=False)
    inner = margin + "  "
    if isinstance(data, list):
        return f"[{','.join(inner + _text(each, levels - 1, inner) for each in data)}{margin}]"
    items = (f"{inner}{_text(key, 0, '')}: {_text(each, levels - 1, inner)}" for key, each in data.items())
    return f"{{{','.join(items)}{margin}}}"


# The files of an evaluation report: the JSON that people edit, its schema and its page.


def report_path(given: Path) -> Path:
    """From the report, its folder or its page."""
    if given.name in (*GATE_FILES, SCHEMA_FILE) and given.with_name(REPORT_FILE).is_file():
        raise InputError(f"{given}: this is not the report. Give {given.with_name(REPORT_FILE)}.")
    path = (
        given / REPORT_FILE
        if given.is_dir()
        else given.with_suffix(".json")
        if given.suffix == ".html"
        else given
    )
    if not path.is_file():
        raise InputError(
            f"{path}: there is no such report. `judge gate POLICY RESULTS --out DIR` writes one."
        )
    return path


def read_report(path: Path) -> dict[str, Any]:
    return read_edited(path, "evaluation report", _MAX_REPORT_BYTES)


def write_report(path: Path, report: dict[str, Any]) -> None:
    write_whole(path.resolve(), [laid_out(report, levels=4)])


def page_of(report: Path) -> Path:
    return report.with_suffix(".html")


def head_of(path: Path) -> bytes:
    """A file's start as we wrote it, though git has changed its line endings or an editor added a BOM."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES).removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")


def is_ours(path: Path) -> bool:
    return _MARK in head_of(path)


def check_replaceable(path: Path) -> None:
    if path.exists() and not is_ours(path):
        raise InputError(f"{path}: something else wrote this, and the report would replace it. Move it away.")
