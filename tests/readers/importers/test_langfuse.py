import csv
import io
import json

import pytest

from judge_workbench.readers import ReadOptions, read_data
from judge_workbench.readers.data import examine
from judge_workbench.readers.importers.langfuse import IMPORTER
from judge_workbench.records.scale import Definition
from judge_workbench.records.transcript import calls_in
from judge_workbench.workspace.options import Options
from judge_workbench.workspace.source import joined
from tests.support.spans import (
    ASKS,
    QUESTION,
    TIDES,
    items_of,
    notes,
    only_run,
    outline,
    rows,
)


@pytest.mark.parametrize(
    ("name", "calls", "messages", "tokens", "cost", "latency", "verdicts"),
    [
        ("claude-agent", ["mcp__weather__get_weather"] * 2, 8, 266, 0.003582, 7.36, 3),
        ("langgraph", ["Web-Search"], 5, 234, 0.000234, 2.61, 2),
        ("openai-agents", ["get_weather"], 5, 184, 0.000632, 2.19, 2),
        ("pydantic-ai", [], 2, 199, 0.0004095, 1.82, 0),
    ],
)
def test_real_downloads(mirror, name, calls, messages, tokens, cost, latency, verdicts):
    (path,) = mirror.glob(f"fmt-langfuse/**/{name}*.json")
    data = read_data(path)
    (run,) = data.runs
    made = [call for message in run.messages for call in calls_in(message)]
    assert [call["function"]["name"] for call in made] == calls
    assert [each["tool_call_id"] for each in run.messages if each["role"] == "tool"] == [
        call["id"] for call in made
    ]
    assert (len(run.messages), run.usage["total_tokens"], run.cost_usd, run.latency_s) == (
        messages,
        tokens,
        cost,
        latency,
    )
    assert run.input == [each["content"] for each in run.messages if each["role"] == "user"][-1]
    assert run.output == run.messages[-1]["content"]
    assert (len(data.verdicts), data.labels) == (verdicts, [])


def observation(name, kind, second, **more):
    times = {"startTime": f"2025-01-01T00:00:0{second}Z", "endTime": f"2025-01-01T00:00:0{second + 1}Z"}
    return {"id": name, "traceId": "t", "name": name, "type": kind, **times, **more}


def score(name, value, source="EVAL", kind="NUMERIC", **more):
    return {"traceId": "t", "name": name, "value": value, "source": source, "dataType": kind, **more}


def trace(observations=(), scores=(), **more):
    return {
        "id": "t",
        "timestamp": "2025-01-01T00:00:00Z",
        "observations": list(observations),
        "scores": list(scores),
        **more,
    }


STEPS = [
    observation("first", "GENERATION", 0, input=[QUESTION], output=ASKS, model="m", calculatedTotalCost=0.5,
                usage={"input": 10, "output": 2, "total": 12, "unit": "TOKENS"},
                completionStartTime="2025-01-01T00:00:00.25Z"),
    observation("tides", "TOOL", 1, input={"port": "Hull"}, output="06:00", usage={"input": 0, "total": 0}),
    observation("second", "GENERATION", 2, output="At six.", model="m",
                costDetails={"input": 0.125, "output": 0.125},
                usageDetails={"input": 5, "input_cached_tokens": 15, "output": 3, "total": 23}),
]  # fmt: skip


def snake_case(record):
    return {
        "".join(f"_{c.lower()}" if c.isupper() else c for c in key): value for key, value in record.items()
    }


SHAPES = {
    "api": [trace(STEPS)],
    "page": [{"data": [trace(STEPS)], "meta": {"page": 1}}],
    "download": [{"trace": trace([each | {"input": None} for each in STEPS]), "observations": STEPS}],
    "python sdk": [trace(map(snake_case, STEPS))],
    "observations": STEPS[::-1],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_run(saved, shape):
    (run,) = read_data(saved("\n".join(map(json.dumps, SHAPES[shape])), "export.jsonl")).runs
    assert (run.id, run.system, run.cost_usd, run.latency_s, outline(run.messages)) == (
        "t",
        "m",
        0.75,
        3,
        TIDES,
    )
    assert run.usage == {"input_tokens": 30, "output_tokens": 5, "total_tokens": 35, "first_token_s": 0.25}
    assert not notes(items_of(SHAPES[shape], IMPORTER))


def test_a_listed_trace_has_its_texts_and_says_what_it_lacks():
    listed = trace(["o1"], input={"args": [], "kwargs": {"question": "High tide?"}}, output='"At six."',
                   latency=2, totalCost=0, sessionId="s", metadata={"plan": "free", "scope": {}})  # fmt: skip
    run = only_run([listed], IMPORTER)
    assert (run["input"], run["output"], run["latency_s"]) == ("High tide?", "At six.", 2)
    assert run["metadata"] == {"plan": "free", "session": "s", "time": "2025-01-01T00:00:00Z"}
    assert not run.keys() & {"cost_usd", "errors", "usage"}
    assert "only the ids" in notes(items_of([listed], IMPORTER))


def test_an_error_level_fails_the_call():
    steps = [STEPS[0], STEPS[1] | {"level": "ERROR", "statusMessage": "No port", "output": None}]
    run = only_run([trace(steps)], IMPORTER)
    assert run["errors"] == [{"kind": "error", "handled": False, "message": "No port", "call": "c1"}]
    assert outline(run["messages"])[-1] == "tool tides failed: No port"


def test_a_retriever_gives_the_contexts():
    found = [{"page_content": "Six.", "metadata": {"id": "d1"}, "id": None}]
    run = only_run([trace([observation("search", "RETRIEVER", 0, output=found)])], IMPORTER)
    assert (run["contexts"], run["retrieved"]) == (["Six."], ["d1"])


def test_annotations_are_labels_and_other_scores_are_verdicts(saved):
    scores = [
        score(
            "right",
            0,
            "ANNOTATION",
            "BOOLEAN",
            stringValue="False",
            authorUserId="ann",
            timestamp="2025-01-03",
        ),
        score(
            "right",
            1,
            "ANNOTATION",
            "BOOLEAN",
            stringValue="True",
            authorUserId="ann",
            timestamp="2025-01-02",
        ),
        score("right", 0, comment="Wrong port", observationId="second"),
        score("tone", 2, "API", "CATEGORICAL", stringValue="curt"),
    ]
    data = read_data(saved(json.dumps(trace(STEPS, scores)), "trace.json"))
    assert [(each.id, each.rater, each.rubric, each.label) for each in data.labels] == [
        ("t", "ann", "right", "False")
    ]
    assert [(each.judge, each.rubric, each.verdict, each.reason, each.unit) for each in data.verdicts] == [
        ("langfuse-eval", "right", "0", "Wrong port", None),
        ("langfuse-api", "tone", "curt", None, None),
    ]


def test_a_name_scored_several_times_has_units_or_repeats():
    scores = [score("step", 1, observationId=name) for name in ("first", "second")]
    scores += [score("whole", value, timestamp=f"2025-01-0{value + 1}") for value in (1, 0)]
    verdicts = rows(items_of([trace(STEPS, scores)], IMPORTER), "verdict")
    assert [(row["unit"], row["repeat"]) for row in verdicts] == [
        ("first", None),
        ("second", None),
        (None, 0),
        (None, 1),
    ]


def test_scores_that_grade_no_trace_are_counted():
    documents = [
        trace(STEPS),
        score("remark", 0, kind="TEXT", stringValue="Hm"),
        score("csat", 1, traceId=None),
    ]
    said = notes(items_of(documents, IMPORTER))
    assert "not a grade: 1." in said
    assert "not of a trace: 1." in said


def test_an_empty_trace_is_refused_by_name(saved, refusal):
    assert "empty.json, line 1, trace t: neither this trace" in refusal(
        saved(json.dumps(trace()), "empty.json")
    )


def event(trace_id, **more):
    """An observation as the current API and the UI's table give it, with its trace's fields."""
    return {
        "id": f"o{trace_id}",
        "traceId": trace_id,
        "startTime": "2026-12-01T11:00:00.000+01:00",
        "endTime": "2026-12-01T10:00:02.000Z",
        "parentObservationId": None,
        "type": "GENERATION",
        "userId": "u1",
        "sessionId": "s1",
        "traceName": "support",
        "tags": ["prod"],
        "release": "v2",
        "providedModelName": "gpt-4o",
        "input": json.dumps([{"role": "user", "content": f"Hi {trace_id}"}]),
        "output": json.dumps({"role": "assistant", "content": "Hello"}),
        "usageDetails": {"input": 5, "output": 2, "total": 7},
        "metadata": {"variant": "b"},
        "toolCallNames": ["tides"],
        **more,
    }


def listed_trace(trace_id, **more):
    marks = {"userId": None, "bookmarked": False, "public": False, "comments": []}
    return (
        {"id": trace_id, "timestamp": "2026-12-01T10:00:00Z", "input": '"Hi"', "output": '"Hello"'}
        | marks
        | more
    )


def rating(trace_id, value, **more):
    said = {"stringValue": str(bool(value)), "traceId": trace_id, "timestamp": "2026-12-01T10:00:05Z"}
    return score("ok", value, "ANNOTATION", "BOOLEAN", **said | more)


def page(records, **meta):
    return json.dumps({"data": records, "meta": meta})


def as_csv(records):
    text = io.StringIO()
    lines = [
        [each if isinstance(each, str) else json.dumps(each) for each in row.values()] for row in records
    ]
    csv.writer(text).writerows([records[0], *lines])
    return text.getvalue()


FORMATS = {"json": json.dumps, "jsonl": lambda records: "\n".join(map(json.dumps, records)), "csv": as_csv}
EVENTS = [event("t1"), event("t2")]


def test_the_current_api_gives_runs_with_their_traces_fields_and_labels(saved):
    common = {"name": "ok", "source": "ANNOTATION", "dataType": "BOOLEAN", "authorUserId": "ann"}
    common |= {"timestamp": "2026-12-01T10:00:05Z"}
    scores = [
        common | {"value": True, "subject": {"kind": "trace", "id": "t1"}},
        common | {"value": False, "subject": {"kind": "observation", "id": "ot2"}},
    ]
    data = read_data([saved(page(EVENTS), "spans.json"), saved(page(scores, limit=50), "scores.json")])
    assert [(run.id, run.input, run.output) for run in data.runs] == [
        ("t1", "Hi t1", "Hello"),
        ("t2", "Hi t2", "Hello"),
    ]
    assert data.runs[0].metadata == {
        "time": "2026-12-01T10:00:00Z",
        "session": "s1",
        "user": "u1",
        "tags": ["prod"],
        "release": "v2",
        "trace_name": "support",
        "variant": "b",
    }
    assert [(each.id, each.rater, each.label, each.time) for each in data.labels] == [
        ("t1", "ann", "True", "2026-12-01T10:00:05Z"),
        ("t2", "ann", "False", "2026-12-01T10:00:05Z"),
    ]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    ("authors", "raters"), [(("ann", "bo"), ("ann", "bo")), ((None, None), ("human", "human-2"))]
)
def test_an_export_of_scores_keeps_every_rater(saved, suffix, authors, raters):
    scores = [
        rating(trace_id, value, id=f"{trace_id}{value}", authorUserName=author)
        for trace_id in ("t1", "t2")
        for value, author in enumerate(authors)
    ]
    data = read_data([saved(page(EVENTS), "spans.json"), saved(FORMATS[suffix](scores), f"scores.{suffix}")])
    assert [(each.id, each.rater, each.label) for each in data.labels] == [
        (trace_id, *said) for trace_id in ("t1", "t2") for said in zip(raters, ("False", "True"), strict=True)
    ]


def test_a_download_without_a_trace_record(saved):
    download = {"observations": EVENTS[:1], "scores": [rating("t1", 1, authorUserId="ann")]}
    data = read_data(saved(json.dumps(download), "trace.json"))
    assert [run.output for run in data.runs] == ["Hello"]
    assert [(each.id, each.label) for each in data.labels] == [("t1", "True")]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("record", [event, listed_trace])
def test_a_tables_score_columns_are_verdicts_and_an_added_column_is_labels(saved, suffix, record):
    records = [record("t1", correctness=[1], human="pass"), record("t2", correctness=[0, 0], human=None)]
    report = examine(saved(FORMATS[suffix](records), f"export.{suffix}"), ReadOptions())
    data = report.accepted()
    assert [(run.id, run.output) for run in data.runs] == [("t1", "Hello"), ("t2", "Hello")]
    assert [(each.id, each.judge, each.rubric, each.verdict) for each in data.verdicts] == [
        ("t1", "langfuse-column", "correctness", "1"),
        *[("t2", "langfuse-column", "correctness", "0")] * 2,
    ]
    assert [(each.id, each.label) for each in data.labels] == [("t1", "pass")]
    assert ["who gave the scores" in note for note in report.notes] == [True]


def test_a_persons_score_in_a_column_is_no_verdict_once_the_scores_are_given(saved):
    table = saved(as_csv([listed_trace("t1", OK=["True"])]), "traces.csv")
    scores = saved(json.dumps([rating("t1", 1, authorUserId="ann")]), "scores.json")
    for data in (read_data([table, scores]), joined(table, Options.of(labels=scores))[0].dataset):
        assert ([each.rater for each in data.labels], data.verdicts) == (["ann"], [])


def test_a_score_that_two_exports_have_counts_once_as_last_changed(saved):
    old = rating("t1", 0, id="s")
    new = rating("t1", 1, id="s", updatedAt="2026-12-02")
    data = read_data(saved(FORMATS["jsonl"]([new, *EVENTS, old]), "all.jsonl"))
    assert [(each.rater, each.label) for each in data.labels] == [("human", "True")]


@pytest.mark.parametrize(
    ("pages", "warning"),
    [
        (
            [page(EVENTS, page=1, totalPages=9, totalItems=18)],
            "8 of 9 pages of observations are missing: 2 to 9.",
        ),
        ([page(EVENTS, page=n, totalPages=3) for n in (1, 3)], "1 of 3 pages of observations is missing: 2."),
        ([page(EVENTS, page=n, totalPages=2) for n in (2, 1)], None),
        ([page(EVENTS, page=2, totalPages=2, totalItems=2)], None),
        (
            [page(EVENTS, page=1, totalPages=2), page([rating("t1", 1)], page=2, totalPages=2)],
            "1 of 2 pages of observations is missing: 2.",
        ),
        ([page(EVENTS, cursor="abc")], "the last page is missing"),
        ([page(EVENTS, cursor="abc"), page([rating("t1", 1)], limit=50)], "the last page is missing"),
        ([page(EVENTS[:1], cursor="abc"), page(EVENTS[1:])], None),
        ([page(EVENTS, cursor="abc"), page([])], None),
    ],
)
def test_missing_pages_are_a_warning_and_an_empty_one_adds_nothing(saved, pages, warning):
    report = examine([saved(text, f"{number}.json") for number, text in enumerate(pages)], ReadOptions())
    assert [run.id for run in report.accepted().runs] == ["t1", "t2"]
    assert warning in report.warnings[0] if warning else not report.warnings


@pytest.mark.parametrize(
    ("given", "better", "scale"),
    [
        (score("Hallucination", 1), "lower", None),
        (score("toxicity", 0.9), "lower", "0.0..1.0"),
        (score("Context Recall", 0.5), "higher", "0.0..1.0"),
        (score("Toxicity", 4), None, None),
        (score("Hallucination", 1, "API"), None, None),
        (score("Answer Critic", 1), None, None),
        (score("stars", 4, "ANNOTATION"), None, "1..5"),
        (score("stars", 4.5, "ANNOTATION"), None, "1.0..5.0"),
        (score("tone", 0, "API", "CATEGORICAL", stringValue="curt"), None, "nominal:curt,warm"),
    ],
)
def test_managed_evaluators_and_configs_define_a_score(saved, given, better, scale):
    categories = [{"label": "curt", "value": 0}, {"label": "warm", "value": 1}]
    configs = [
        {"name": "stars", "dataType": "NUMERIC", "isArchived": False, "minValue": 1, "maxValue": 5},
        {"name": "tone", "dataType": "CATEGORICAL", "isArchived": False, "categories": categories},
    ]
    data = read_data(
        [saved(json.dumps(trace(STEPS, [given])), "t.json"), saved(page(configs), "configs.json")]
    )
    defined = [Definition(given["name"], better, scale)] if better or scale else []
    assert [each for each in data.definitions.values() if each.better or each.scale] == defined


def test_a_score_without_a_value_is_an_unscored_verdict(saved):
    data = read_data(saved(json.dumps(trace(STEPS, [score("right", None)])), "trace.json"))
    assert [(each.rubric, each.verdict) for each in data.verdicts] == [("right", "")]


def test_a_mapped_table_is_read_as_any_other(saved):
    path = saved(as_csv([listed_trace("t1", output='{"a": "x", "b": "y"}')]), "traces.csv")
    assert [run.output for run in read_data(path, ReadOptions(columns={"output": "output.b"})).runs] == ["y"]


def test_a_table_spreads_attributes_over_dotted_keys_and_writes_counts_as_text(saved):
    metadata = {"plan": "free", "scope.name": "sdk", "attributes.gen_ai.system_instructions": "Be brief."}
    records = [
        event("t1", metadata=metadata, usageDetails={"input": "5", "output": "2"}),
        event("t2", usageDetails={"input": "0", "output": "0"}),
    ]
    counted, uncounted = read_data(saved(as_csv(records), "events.csv")).runs
    assert (counted.usage["total_tokens"], uncounted.usage) == (7, None)
    assert counted.messages[0] == {"role": "system", "content": "Be brief."}
    assert counted.metadata.keys() & metadata.keys() == {"plan"}


def test_a_retyped_table_with_a_new_type_of_observation_is_still_a_run_a_trace(saved):
    text = "id, Trace Id, Start Time, Parent Observation Id, type, output, bookmarked, public, projectId\n"
    text += "o1, t1, 2026-12-01, , NEW, Hello, false, false, p\n"
    assert [(run.id, run.output) for run in read_data(saved(text, "events.csv")).runs] == [("t1", "Hello")]


def test_a_count_that_is_missing_is_not_zero():
    run = only_run([event("t1", usageDetails={"input": None, "output": 2})], IMPORTER)
    assert run["usage"] == {"output_tokens": 2}
