"""The failure corpus: one JSON file, in which people write their reviews."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from judge_workbench.errors import InputError, quoted, raise_problems
from judge_workbench.files import write_whole
from judge_workbench.store.edited import laid_out, read_edited

MAX_BYTES = 256_000_000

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
    corpus = read_edited(path, "failure corpus", MAX_BYTES)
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
    if len(content) > MAX_BYTES:
        raise InputError(
            f"{path}: the corpus would be over {MAX_BYTES // 10**6} MB, so nothing was added. Start another "
            "with --corpus, and add --no-text or score a sample with --limit."
        )
    # Through a link, so that a corpus which several projects share stays shared.
    write_whole(path.resolve(), [content])
