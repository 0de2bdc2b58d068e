"""The fields of a run that are lists or objects, and the shape that each must have."""

import re
from collections.abc import Callable
from typing import Any

from judge_workbench.errors import quoted
from judge_workbench.readers import cells
from judge_workbench.readers.conversation import is_message, openai_messages
from judge_workbench.readers.conversation.messages import are_chat, with_unknown_marked
from judge_workbench.readers.conversation.schemas import name_of_tool, out_of_namespaces
from judge_workbench.readers.sheet import BadRow
from judge_workbench.readers.values import unpacked

Objects = list[dict[str, Any]]

_PASSAGE_KEYS = ("text", "content", "page_content")
_ARGUMENT_KEYS = ("arguments", "args", "kwargs", "input", "parameters")
_CREDENTIALS = ("authorization", "authorization_token", "headers")
_SEPARATOR = re.compile(r"[,;|\n\[{]")


def contexts(value: Any) -> list[str] | None:
    if isinstance(value, str) and not value.strip():
        return None
    found = unpacked(value)
    if isinstance(found, list):
        return [_passage(item, number) for number, item in enumerate(found, 1)]
    if isinstance(value, str) and not (isinstance(found, dict) and found.keys() & _PASSAGE_KEYS):
        return [value]
    return [_passage(found, 1)]


def _passage(item: Any, number: int) -> str:
    if isinstance(item, dict):
        item = next((item[key] for key in _PASSAGE_KEYS if isinstance(item.get(key), str)), None)
    if item is None or isinstance(item, list):
        raise BadRow(
            f"passage {number} has no text. Give a text, or an object with text, content or page_content."
        )
    return cells.text(item)


def messages(value: Any) -> Objects | None:
    given = unpacked(value)
    if isinstance(given, list):
        if are_chat(given):
            return given
        value = with_unknown_marked(given)
    example = '[{"role": "user", "content": "Hello"}]'
    found = _items(value, "role", example, is_message)
    return found and openai_messages(found)


def tools(value: Any) -> Objects | None:
    example = '[{"type": "function", "function": {"name": "search", "parameters": {}}}]'
    found = _items(value, "name", example, lambda tool: bool(name_of_tool(tool)))
    return found and list(map(_without_credentials, out_of_namespaces(found)))


def _without_credentials(tool: dict[str, Any]) -> dict[str, Any]:
    """A remote tool's definition may hold a token, which must reach neither a file nor a judge."""
    return {key: value for key, value in tool.items() if key not in _CREDENTIALS}


def expected_calls(value: Any) -> Objects | None:
    if type(value) is list and all(map(_is_plain_call, value)):
        return value
    example = '[{"name": "search", "arguments": {"query": "tides"}}]'
    calls = _items(value, "name", example, lambda call: _is_name(_flat_call(call).get("name")))
    return calls and [_with_arguments(_flat_call(call), number) for number, call in enumerate(calls, 1)]


def _is_plain_call(call: Any) -> bool:
    is_pair = type(call) is dict and len(call) == 2
    return is_pair and type(call.get("arguments")) is dict and _is_name(call.get("name"))


def _flat_call(call: Any) -> dict[str, Any]:
    """A bare name, or an OpenAI tool call, as an object with its own `name`."""
    if not isinstance(call, dict):
        return {"name": call.strip()} if isinstance(call, str) else {}
    if not isinstance(call.get("function"), dict):
        return call
    own = {key: value for key, value in call.items() if key not in ("id", "type", "function", "index")}
    return {**own, **call["function"]}


def _with_arguments(call: dict[str, Any], number: int) -> dict[str, Any]:
    """A call that comes back without `arguments` may be made with any."""
    given = [unpacked(call[key]) for key in _ARGUMENT_KEYS if call.get(key) is not None]
    rest = {key: value for key, value in call.items() if key not in _ARGUMENT_KEYS}
    # Python's own convention puts an empty `args` beside `kwargs`, and OpenAI writes "" for no arguments.
    filled = [each for each in given if each not in ("", [], {})]
    if len(filled) > 1 and any(each != filled[0] for each in filled):
        raise BadRow(f'call {number} has its arguments under two keys. Put them all under "arguments".')
    if filled and not isinstance(filled[0], dict):
        raise BadRow(f'the arguments of call {number} are not an object. Write them as {{"name": "value"}}.')
    if not given and (stray := next((key for key, value in rest.items() if isinstance(value, dict)), None)):
        raise BadRow(
            f'call {number} has {quoted(stray)} and no "arguments", so any would match. Rename the key.'
        )
    return {**rest, "arguments": filled[0] if filled else {}} if given else rest


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(value)


def _items(value: Any, needed: str, example: str, has_needed: Callable[[Any], bool]) -> list[Any] | None:
    if cells.is_gap(value):
        return None
    found = unpacked(value)
    if not isinstance(found, list):
        raise BadRow(f"{quoted(cells.text(value))} is not a list. Write one such as {example}.")
    for number, item in enumerate(found, 1):
        if not has_needed(item):
            raise BadRow(f"item {number} is not an object with a {needed}. Write a list such as {example}.")
    return found


def retrieved(value: Any) -> list[str] | None:
    if cells.is_gap(value):
        return None
    found = unpacked(value)
    if isinstance(found, list):
        return [_document_id(item) for item in found]
    if isinstance(found, dict | bool) or _SEPARATOR.search(cells.text(found)):
        raise BadRow(f'{quoted(cells.text(value))} is not a list of ids. Write one such as ["d1", "d2"].')
    return [_document_id(found)]


def relevant(value: Any) -> list[str] | dict[str, float] | None:
    found = unpacked(value)
    if not isinstance(found, dict):
        return retrieved(found)
    return {_document_id(document): _grade(document, grade) for document, grade in found.items()}


def _document_id(value: Any) -> str:
    found = None if value is None else cells.name(value)
    if found is None:
        raise BadRow("one of the ids is empty. Fill it in, or remove it.")
    return found


def _grade(document: str, value: Any) -> float:
    grade = None if value is None else cells.number(value)
    if grade is None:
        raise BadRow(f"{quoted(document)} has no grade. Give it a number, or remove it.")
    return grade
