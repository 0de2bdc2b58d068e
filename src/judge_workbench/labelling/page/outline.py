"""JSON as an outline, since a person reading a tool's result wants its words and not its brackets."""

import json

from judge_workbench.records.transcript import as_text

_ONE_LINE = 60
_DEEPEST = 12


def parsed(text: str) -> object:
    """The JSON value that `text` spells, or `text` itself if there is none or a key is repeated."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        return text


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return found


def outline(value: object, depth: int = 0) -> str:
    if isinstance(value, str):
        # Quotes stay where they tell the text "7" from the number, which can be the very mistake.
        is_plain = value and value == value.strip() and parsed(value) is value
        return value if is_plain or "\n" in value else json.dumps(value, ensure_ascii=False)
    short = as_text(value)
    if len(short) <= _ONE_LINE or depth == _DEEPEST:
        return short
    if isinstance(value, list):
        return "\n".join(f"- {_hung(outline(each, depth + 1))}" for each in value)
    if isinstance(value, dict):
        return "\n".join(_entry(name, each, depth + 1) for name, each in value.items())
    return short


def _entry(name: object, value: object, depth: int) -> str:
    is_nested = isinstance(value, list | dict) and len(as_text(value)) > _ONE_LINE
    return f"{name}:" + _hung(("\n" if is_nested else " ") + outline(value, depth))


def _hung(text: str) -> str:
    return text.replace("\n", "\n  ")
