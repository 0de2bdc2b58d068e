"""The ways in which spans are exported."""

import base64
import json

import pytest

from judge_workbench.readers import read_data
from judge_workbench.readers.importers.otel import IMPORTER
from judge_workbench.records.transcript import calls_in
from tests.support.spans import (
    QUESTION,
    START,
    TIDES,
    TRACE,
    chat,
    items_of,
    notes,
    outline,
    rows,
    span,
    tide_trace,
)

TIME_AND_FILE = ["get_current_time", "write_file"]


@pytest.mark.parametrize(
    ("name", "calls", "messages", "tokens", "tools", "latency"),
    [
        ("helm", ["helm_list_releases"], 5, (3776, 130), 9, 4.18),
        ("tempo_export_with_batches", ["helm_list_releases"], 5, (4648, 129), 10, 4.66),
        ("AGNO_trace", TIME_AND_FILE, 7, (1396, 74), 0, 4.88),
        ("LANGCHAIN_trace", TIME_AND_FILE, 8, (1262, 125), 0, 1.79),
        ("OPENAI_trace", TIME_AND_FILE, 7, (1020, 76), 0, 1.23),
        ("TINYAGENT_trace", [*TIME_AND_FILE, "final_answer"], 9, (1369, 156), 0, 3.10),
    ],
)
def test_real_exports(mirror, name, calls, messages, tokens, tools, latency):
    (path,) = mirror.glob(f"fmt-otel-*/**/{name}.json")
    (run,) = read_data(path).runs
    made = [call for message in run.messages for call in calls_in(message)]
    assert [call["function"]["name"] for call in made] == calls
    assert [each["tool_call_id"] for each in run.messages if each["role"] == "tool"] == [
        call["id"] for call in made
    ]
    assert (len(run.messages), len(run.tools or ()), round(run.latency_s, 2), run.errors) == (
        messages,
        tools,
        latency,
        [],
    )
    assert (run.usage["input_tokens"], run.usage["output_tokens"]) == tokens
    assert (run.input, run.output) == (run.messages[1]["content"], run.messages[-1]["content"])


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def hexed(name):
    return name.encode().hex().rjust(16, "0") if name else ""


def otlp(each, spell=str):
    attributes = {k: json.loads(v) if k.endswith("messages") else v for k, v in each["attributes"].items()}
    record = {
        "traceId": spell(TRACE),
        "spanId": spell(hexed(each["name"])),
        "parentSpanId": spell(hexed(each["parent_id"])),
        "startTimeUnixNano": str(each["start_time"]),
        "endTimeUnixNano": str(each["end_time"]),
        "attributes": pairs(attributes),
    }
    return {"resourceSpans": [{"scopeSpans": [{"spans": [record]}]}]}


def jaeger(each):
    return {
        "traceID": TRACE,
        "spanID": hexed(each["name"]),
        "operationName": each["name"],
        "references": [{"refType": "CHILD_OF", "spanID": hexed(each["parent_id"])}],
        "startTime": each["start_time"] // 1000,
        "duration": (each["end_time"] - each["start_time"]) // 1000,
        "tags": [{"key": key, "value": value} for key, value in each["attributes"].items()],
    }


def zipkin(each):
    times = {
        "timestamp": each["start_time"] // 1000,
        "duration": (each["end_time"] - each["start_time"]) // 1000,
    }
    return {
        "traceId": TRACE,
        "id": each["name"],
        "parentId": each["parent_id"],
        "tags": each["attributes"],
        **times,
    }


def to_json(each):
    times = {
        key: f"2025-06-15T15:06:0{(each[key] - START) // 10**9}.000000Z" for key in ("start_time", "end_time")
    }
    return each | times | {"context": {"trace_id": f"0x{TRACE}", "span_id": each["name"]}}


def data_frame(each):
    columns = {f"attributes.{key}": value for key, value in each["attributes"].items()}
    ids = {"context.trace_id": TRACE, "context.span_id": each["name"], "parent_id": each["parent_id"]}
    return {"name": each["name"], **ids, **columns} | {
        key: each[key] // 10**6 for key in ("start_time", "end_time")
    }


def lines(documents):
    return "\n".join(map(json.dumps, documents))


EXPORTS = {
    "otlp": lambda spans: lines(map(otlp, spans)),
    "tempo": lambda spans: lines(
        {"trace": otlp(each, lambda text: base64.b64encode(bytes.fromhex(text)).decode())} for each in spans
    ),
    "jaeger": lambda spans: json.dumps({"data": [{"traceID": TRACE, "spans": list(map(jaeger, spans))}]}),
    "zipkin": lambda spans: json.dumps([list(map(zipkin, spans))]),
    "list": lambda spans: json.dumps(list(map(to_json, spans)), indent=4),
    "console": lambda spans: (
        "Starting\n" + "\nworking\n".join(json.dumps(to_json(each), indent=4) for each in spans)
    ),
    "console from the first line": lambda spans: EXPORTS["console"](spans).removeprefix("Starting\n"),
    "phoenix": lambda spans: lines(map(data_frame, spans)),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_gives_the_same_run(saved, export):
    (run,) = read_data(saved(EXPORTS[export](tide_trace()), "spans.txt")).runs
    assert (run.id, run.system, run.input, run.output, run.latency_s) == (
        TRACE,
        "m",
        "High tide?",
        "At six.",
        4,
    )
    assert outline(run.messages) == TIDES
    assert run.usage == {"input_tokens": 30, "output_tokens": 5, "total_tokens": 35}


def test_a_trace_may_lie_across_overlapping_files(saved):
    saved(lines(tide_trace()[1:]), "a.jsonl")
    (run,) = read_data(saved(lines(tide_trace()[:2]), "b.jsonl").parent).runs
    assert (outline(run.messages), run.usage["total_tokens"]) == (TIDES, 35)


def test_traces_without_a_model_are_counted_or_refused(saved, refusal):
    ping = span("GET", 0, 1, {"http.method": "GET", "gen_ai.conversation.id": "c"}, trace="cd" * 16)
    assert "nothing of a model in them: 1." in notes(items_of([ping, *tide_trace()]))
    message = refusal(saved(lines([ping]), "pings.jsonl"))
    assert "pings.jsonl" in message
    assert "call to a model or a tool" in message


@pytest.mark.parametrize(
    ("attributes", "parent", "note"),
    [
        (chat(tokens=(1, 1)), None, "didn't capture the messages: 1."),
        (chat() | {"gen_ai.input.messages": json.dumps([QUESTION])[:30]}, None, "cut off"),
        (chat([QUESTION]), "gone", "lack a parent span"),
    ],
)
def test_a_trace_with_gaps_is_a_run_and_a_note(attributes, parent, note):
    items = items_of([span("call", 0, 1, attributes, parent)])
    assert len(rows(items)) == 1
    assert note in notes(items)


def test_damage_is_reported_with_its_line(saved, refusal):
    assert "a.jsonl, line 5: it holds no spans" in refusal(saved(lines([*tide_trace(), {"x": 1}]), "a.jsonl"))
    nameless = {"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "x"}]}]}]}
    assert "line 5: a span here has no trace id" in refusal(
        saved(lines([*tide_trace(), nameless]), "b.jsonl")
    )
    assert "may have been cut off" in refusal(saved(EXPORTS["console"](tide_trace())[:-40], "c.txt"))


@pytest.mark.parametrize(
    "row", [{"trace_id": "t", "span_id": "s", "output": "o"}, {"spans": tide_trace(), "human": "pass"}]
)
def test_a_table_that_mentions_traces_is_left_to_the_table_reader(row):
    assert not IMPORTER.recognises(row)
