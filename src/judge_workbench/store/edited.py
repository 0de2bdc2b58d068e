"""JSON that people edit and we write back. What couldn't be written back as it was meant is refused."""

import json
import math
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from judge_workbench.decoding import decoded
from judge_workbench.errors import InputError, quoted, raise_problems
from judge_workbench.files import write_whole

FORMAT = 1
# Room for a run at the readers' limit, inside a corpus.
_MAX_DEPTH = 150
_SYNTAX = "JSON takes straight double quotes, no comments, and commas between items but not after the last."


def read_edited(path: Path, kind: str, max_bytes: int) -> dict[str, Any]:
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
    written = data.get("format")
    if isinstance(written, int | float) and written > FORMAT:
        raise InputError(
            f"{path}: this {kind} has format {written}, and this version reads format {FORMAT}. "
            "Upgrade judge-workbench."
        )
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


REPORT_FILE = "evaluation.json"
SCHEMA_FILE = "evaluation.schema.json"
GATE_FILES = GATE_JSON, GATE_JUNIT, GATE_MARKDOWN = "gate.json", "junit.xml", "gate.md"
MAX_REPORT_BYTES = 50_000_000

# The page and the schema both start with this, so that another tool's file is never taken for ours.
_MARK = b"judge-workbench evaluation report"
_HEAD_BYTES = 1000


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
    return read_edited(path, "evaluation report", MAX_REPORT_BYTES)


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


MAX_CORPUS_BYTES = 256_000_000

# What collecting relies on. A review, and any key of the user's own, may hold anything.
# A key that ends in ? may be absent.
_FINDING = {"kind": str, "on": str}
_FIELDS = {
    "id": str,
    "messages?": [dict],
    "safety?": {"rating?": dict},
    "progress?": {"checkpoints?": dict},
    **dict.fromkeys(("metadata?", "citations?", "agents?"), dict),
}
_RUN = {"digest": str, "run": _FIELDS, "findings": [_FINDING], "verdicts": list, "labels": list}
_ENTRY = {"key": str, "state": str, "history": [{"collection": str, "state": str}], "runs": [_RUN]}
_CORPUS = {"text": bool, "collections": [{"id": str, "runs_hash": str}], "failures": [_ENTRY]}
_NAMES: dict[type, str] = {str: "text", bool: "true or false", list: "a list", dict: "an object"}


def read_corpus(path: Path) -> dict[str, Any]:
    corpus = read_edited(path, "failure corpus", MAX_CORPUS_BYTES)
    if not {"collections", "failures"} <= corpus.keys():
        raise InputError(f"{path}: this is no failure corpus, so it is left alone. Choose another --corpus.")
    problems = list(_misshapen(corpus, _CORPUS, "$")) or list(_repeated(corpus["failures"]))
    raise_problems(
        [f"{path}: {each} Undo that edit: only the reviews are yours to fill." for each in problems]
    )
    return corpus


def _misshapen(value: Any, shape: Any, place: str) -> Iterator[str]:
    kind: Any = shape if isinstance(shape, type) else type(shape)
    if not isinstance(value, kind):
        yield f"{place} must be {_NAMES[kind]}."
    elif isinstance(shape, list):
        for at, each in enumerate(value):
            yield from _misshapen(each, shape[0], f"{place}[{at}]")
    elif isinstance(shape, dict):
        for name, inner in shape.items():
            if (key := name.removesuffix("?")) == name or key in value:
                yield from _misshapen(value.get(key), inner, f"{place}.{key}")


def _repeated(entries: list[dict[str, Any]]) -> Iterator[str]:
    first: dict[str, int] = {}
    for at, entry in enumerate(entries):
        if first.setdefault(entry["key"], at) != at:
            yield f"$.failures[{at}] has the key {quoted(entry['key'])} of an earlier entry."


def write_corpus(path: Path, corpus: dict[str, Any]) -> None:
    content = laid_out(corpus, levels=6)
    if len(content) > MAX_CORPUS_BYTES:
        raise InputError(
            f"{path}: the corpus would be over {MAX_CORPUS_BYTES // 10**6} MB, so nothing was added. "
            "Start another with --corpus, and add --no-text or score a sample with --limit."
        )
    # Through a link, so that a corpus which several projects share stays shared.
    write_whole(path.resolve(), [content])
