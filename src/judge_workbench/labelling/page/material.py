"""A run's blind material as the sections that the page lays out. All of it is plain text."""

import json
from typing import Any

from judge_workbench.records.transcript import Step, as_text, calls_in, function_of, steps_of

# In reading order, with where each goes. The rubric's own columns come first.
_SECTIONS = {
    "input": ("Question", "top"),
    "tools": ("Tools", "top"),
    "reference": ("Reference answer", "evidence"),
    "contexts": ("Passage", "evidence"),
    "expected_calls": ("Expected calls", "evidence"),
    "messages": ("Transcript", "transcript"),
    "output": ("Answer", "answer"),
    "output_1": ("Answer A", "answer"),
    "output_2": ("Answer B", "answer"),
}
_ONE_LINE = 60
_DEEPEST = 12


def sections(shown: dict[str, Any]) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for name in [*(x for x in shown if x not in _SECTIONS), *(x for x in _SECTIONS if x in shown)]:
        title, place = _SECTIONS.get(name, (name.replace("_", " ").capitalize(), "top"))
        value, start = shown[name], {"title": title, "place": place}
        if name == "messages":
            found.append(start | {"steps": _steps(value)})
        elif name == "contexts" and isinstance(value, list):
            titles = [f"{title} {at}" for at in range(1, len(value) + 1)] if len(value) > 1 else [title]
            texts = [as_text(each) for each in value] or [""]
            found += [start | {"title": x, "text": text} for x, text in zip(titles, texts, strict=True)]
        elif isinstance(value, str):
            found.append(start | {"text": value})
        else:
            is_tools = name == "tools" and isinstance(value, list)
            value = [function_of(x) if isinstance(x, dict) else x for x in value] if is_tools else value
            found.append(start | {"text": outline(value), "code": True})
    return found


def _steps(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Only roles, content and calls: a message's other keys, and the ids of calls, can name the model."""
    bare = steps_of([{"role": each.get("role"), "content": each.get("content")} for each in messages])
    names = [as_text(each.get("name")) for each, step in zip(messages, bare, strict=True) if step.by_agent]
    agents = list(dict.fromkeys(names))
    tool_of_call: dict[str, str] = {}
    found = []
    for message, step in zip(messages, bare, strict=True):
        calls = []
        for call in calls_in(message):
            function = function_of(call)
            name = as_text(function.get("name"))
            if "id" in call:
                tool_of_call[str(call["id"])] = name
            calls.append({"name": name, **_data(function.get("arguments", ""))})
        tool = message.get("name") or tool_of_call.get(str(message.get("tool_call_id")))
        text = step.body.strip("\n")
        role, speaker = _speaker(message, step, agents)
        found.append(
            {
                "number": step.number,
                "role": role,
                "speaker": speaker,
                "tool": as_text(tool) if tool and step.by_tool else None,
                "failed": message.get("is_error") is True,
                "calls": calls,
                **(_data(text) if step.by_tool else {"text": text}),
            }
        )
    return found


def _speaker(message: dict[str, Any], step: Step, agents: list[str]) -> tuple[str, str]:
    if step.by_agent:
        # An agent's name is often its model's.
        number = agents.index(as_text(message.get("name"))) + 1
        return "agent", f"Agent {number}" if len(agents) > 1 else "Agent"
    if step.by_tool:
        return "tool", "Result"
    return ("user", "User") if step.by_user else ("other", str(message.get("role")).capitalize())


def _data(given: object) -> dict[str, Any]:
    """A JSON object as `fields`, a name and a text each; anything else as `text`."""
    value = parsed(given) if isinstance(given, str) else given
    if isinstance(value, dict) and value:
        return {"fields": [[str(name), outline(each)] for name, each in value.items()]}
    return {"text": outline(value) if isinstance(value, list) else as_text(given)}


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
    """JSON as an outline, since a person reading a tool's result wants its words and not its brackets."""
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
        return "\n".join(_outline_entry(name, each, depth + 1) for name, each in value.items())
    return short


def _outline_entry(name: object, value: object, depth: int) -> str:
    is_nested = isinstance(value, list | dict) and len(as_text(value)) > _ONE_LINE
    return f"{name}:" + _hung(("\n" if is_nested else " ") + outline(value, depth))


def _hung(text: str) -> str:
    return text.replace("\n", "\n  ")
