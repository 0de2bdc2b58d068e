"""Small traces and transcripts, built by hand, for the tests of the readers."""

import json

from judge_workbench.readers.importers import otel
from judge_workbench.readers.importers.importer import Document, ImportedRow, Note

TRACE = "ab" * 16
START = 1_750_000_000 * 10**9


def span(name, start, end, attributes=None, parent=None, **more):
    """As an SDK lists it. Its name is its id, and times are in seconds."""
    times = {"start_time": START + int(start * 1e9), "end_time": START + int(end * 1e9)}
    context = {"trace_id": more.pop("trace", TRACE), "span_id": name}
    return {
        "name": name,
        "context": context,
        "parent_id": parent,
        **times,
        "attributes": attributes or {},
        **more,
    }


def chat(prompt=None, reply=None, tokens=None):
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}
    for side, messages in (("input", prompt), ("output", reply)):
        if messages is not None:
            attributes[f"gen_ai.{side}.messages"] = json.dumps(messages)
    if tokens:
        attributes |= {"gen_ai.usage.input_tokens": tokens[0], "gen_ai.usage.output_tokens": tokens[1]}
    return attributes


def tool(name, arguments=None, result=None, call_id=None):
    given = {
        "name": name,
        "call.arguments": arguments and json.dumps(arguments),
        "call.result": result,
        "call.id": call_id,
    }
    return {"gen_ai.operation.name": "execute_tool"} | {f"gen_ai.tool.{k}": v for k, v in given.items() if v}


def failed(message):
    return {"status_code": "ERROR", "description": message}


def says(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def asks(*calls):
    parts = [
        {"type": "tool_call", "id": each, "name": name, "arguments": arguments}
        for each, name, arguments in calls
    ]
    return {"role": "assistant", "parts": parts}


def returns(call_id, text):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": text}]}


AGENT = {"gen_ai.operation.name": "invoke_agent"}
QUESTION, ANSWER = says("user", "High tide?"), says("assistant", "At six.")
ASKS = asks(("c1", "tides", {"port": "Hull"}))
TIDES = ["user: High tide?", 'assistant: tides({"port": "Hull"})', "tool tides: 06:00", "assistant: At six."]


def tide_trace():
    return [
        span("agent", 0, 4, AGENT),
        span("first", 0, 1, chat([QUESTION], [ASKS], (10, 2)), "agent"),
        span("run", 1, 2, tool("tides", {"port": "Hull"}, "06:00", "c1"), "agent"),
        span("second", 2, 3, chat([QUESTION, ASKS, returns("c1", "06:00")], [ANSWER], (20, 3)), "agent"),
    ]


def items_of(documents, importer=otel.IMPORTER):
    return list(importer.read(Document(f"log.jsonl, line {n}", data) for n, data in enumerate(documents, 1)))


def rows(items, kind="run"):
    return [item.cells for item in items if isinstance(item, ImportedRow) and item.kind == kind]


def notes(items):
    return " ".join(item.text for item in items if isinstance(item, Note))


def only_run(documents, importer=otel.IMPORTER):
    assert importer.recognises(documents[0])
    (run,) = rows(items_of(documents, importer))
    return run


def outline(messages):
    """A line a message. A result goes by the tool of the call that its id names."""
    names, lines = {}, []
    for message in messages:
        words = [message["content"]] if message.get("content") else []
        for call in message.get("tool_calls") or ():
            names[call["id"]] = call["function"]["name"]
            words.append("{name}({arguments})".format(**call["function"]))
        speaker = message["role"]
        if speaker == "tool":
            speaker += f" {names.get(message.get('tool_call_id'))}" + " failed" * message.get(
                "is_error", False
            )
        lines.append(f"{speaker}: {' '.join(words)}")
    return lines
