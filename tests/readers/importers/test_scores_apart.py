"""Scores that are exported apart from their traces, and Phoenix's tables."""

import json

import pandas as pd
import pytest

import judge_workbench as jw
from judge_workbench.readers import ReadOptions, read_data
from judge_workbench.readers.data import examine
from judge_workbench.records.scale import Definition
from judge_workbench.report.page.browser.excerpt import excerpt
from judge_workbench.workspace.options import Options
from judge_workbench.workspace.source import joined
from tests.readers.importers import test_langfuse
from tests.readers.importers.test_otel import lines, pairs
from tests.support.spans import AGENT, ANSWER, QUESTION, TRACE, chat, only_run, span

CALL = "3" * 16
SPANS = [
    span("agent", 0, 2, AGENT),
    span(CALL, 0, 1, chat([QUESTION], [ANSWER]) | {"gen_ai.response.id": "resp1"}, "agent"),
]


def annotation(label=None, score=None, kind="LLM", **more):
    result = {"label": label, "score": score, "explanation": None}
    return {"span_id": CALL, "name": "ok", "annotator_kind": kind, "result": result, "identifier": ""} | more


def page(*records, cursor=None):
    return json.dumps({"data": records, "next_cursor": cursor})


def evaluation(attributes, **ids):
    attributes = {"gen_ai.evaluation.name": "ok"} | attributes
    record = {"eventName": "gen_ai.evaluation.result", "attributes": pairs(attributes), **ids}
    return json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]})


PASSED = {"gen_ai.evaluation.score.label": "pass"}
BY_RESPONSE = PASSED | {"gen_ai.response.id": "resp1"}
LABEL = page(annotation("correct", 1, "HUMAN", user_id="VXN"))


@pytest.fixture
def spans(saved):
    return saved(lines(SPANS), "spans.jsonl")


def test_an_annotation_labels_the_run_that_has_its_span(saved, spans):
    data = read_data([spans, saved(LABEL, "annotations.json")])
    assert [run.id for run in data.runs] == [TRACE]
    assert [(e.id, e.rubric, e.rater, e.label) for e in data.labels] == [(TRACE, "ok", "VXN", "correct")]


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        (evaluation(BY_RESPONSE), "pass"),
        (evaluation(BY_RESPONSE, traceId="cd" * 16, spanId="4" * 16), "pass"),
        (evaluation(PASSED, traceId=TRACE), "pass"),
        (evaluation({"gen_ai.response.id": "resp1", "error.type": "timeout"}), ""),
        (page(annotation("NOT_PARSABLE", 0)), ""),
        (page(annotation(score=0.25)), "0.25"),
    ],
)
def test_a_verdict_finds_its_run_beside_it_and_under_the_flag(saved, spans, scores, verdict):
    path = saved(scores, "scores.json")
    for data in (read_data([path, spans]), joined(spans, Options.of(verdicts=path))[0].dataset):
        assert [run.id for run in data.runs] == [TRACE]
        assert [(e.id, e.rubric, e.verdict, e.unit) for e in data.verdicts] == [(TRACE, "ok", verdict, None)]


def test_annotations_find_runs_that_were_stored_earlier(judge, saved, spans, tmp_path):
    judge("score", spans, "--out", tmp_path / "eval")
    both = page(annotation("correct", kind="HUMAN"), annotation("incorrect", kind="HUMAN", span_id="agent"))
    labels = joined(tmp_path / "eval", Options.of(labels=saved(both, "annotations.json")))[0].dataset.labels
    assert [(e.id, e.unit, e.label) for e in labels] == [
        (TRACE, CALL, "correct"),
        (TRACE, "agent", "incorrect"),
    ]


def test_a_response_id_that_two_traces_share_joins_neither(saved, spans):
    twin = saved(
        lines([each | {"context": each["context"] | {"trace_id": "cd" * 16}} for each in SPANS]), "b.jsonl"
    )
    report = examine([spans, twin, saved(evaluation(BY_RESPONSE), "scores.json")], ReadOptions())
    assert report.accepted().verdicts == []
    assert 'match no run: 1 of 1. They are for "resp1".' in report.warnings[0]


def test_scores_of_other_traces_are_reported_and_are_no_runs(saved):
    scores = [test_langfuse.rating(each, 1) for each in ("t1", "t8", "t9")]
    table = saved("id,output\nt1,Hello\n", "runs.csv")
    for runs in (table, saved(json.dumps(test_langfuse.event("t1")), "spans.json")):
        report = examine([runs, saved(json.dumps(scores), "scores.json")], ReadOptions())
        data = report.accepted()
        assert [run.id for run in data.runs] == [each.id for each in data.labels] == ["t1"]
        assert all(each in report.warnings[0] for each in ("match no run: 2 of 3", 'for "t8", "t9".'))


@pytest.mark.parametrize(
    "scores", [LABEL, evaluation(BY_RESPONSE), json.dumps([test_langfuse.rating("t1", 1)])]
)
def test_scores_alone_are_refused_as_data(saved, refusal, scores):
    message = refusal(saved(scores, "scores.json"))
    assert "scores.json: it has 1 score" in message
    assert "`labels` or `verdicts`" in message


def test_phoenixs_cursor_shows_a_missing_page(saved, spans):
    first = saved(page(annotation("correct"), cursor="abc"), "1.json")
    assert "the last page is missing" in examine([spans, first], ReadOptions()).warnings[0]
    report = examine([spans, first, saved(page(), "2.json")], ReadOptions())
    assert (len(report.accepted().verdicts), report.warnings) == (1, [])


MINIMIZE = {"metadata": {"direction": "minimize"}}
CONFIG = {"id": "c", "name": "ok", "optimization_direction": "MINIMIZE"}
RISKS = [{"label": "low", "score": 0}, {"label": "high", "score": 2}, {"label": "some", "score": 1}]


@pytest.mark.parametrize(
    ("records", "better", "scale"),
    [
        ([annotation("hallucinated", 1)], "higher", "hallucinated,factual"),
        ([annotation("hallucinated", 0)], "higher", "hallucinated,factual"),
        ([annotation("grounded", 0, **MINIMIZE)], "higher", "hallucinated,grounded"),
        ([annotation(score=1, name="hallucination")], None, None),
        ([annotation(score=1, **MINIMIZE)], "lower", None),
        ([annotation("yes", 1, **MINIMIZE)], "lower", None),
        ([annotation("refused", 1, metadata={"direction": "neutral"})], None, None),
        (
            [annotation(score=3), CONFIG | {"type": "CONTINUOUS", "lower_bound": 1, "upper_bound": 5}],
            "lower",
            "1..5",
        ),
        ([annotation("low"), CONFIG | {"type": "CATEGORICAL", "values": RISKS}], "higher", "high,some,low"),
    ],
)
def test_a_direction_is_stated_only_where_phoenix_settles_it(saved, spans, records, better, scale):
    data = read_data([spans, saved(lines(records), "annotations.jsonl")])
    defined = [Definition("ok", better, scale)] if better else []
    assert [each for each in data.definitions.values() if each.better or each.scale] == defined


def test_a_documents_annotation_is_about_its_passage(saved, spans):
    records = [annotation("relevant", document_position=position) for position in (0, 1)]
    assert [each.unit for each in read_data([spans, saved(page(*records), "a.json")]).verdicts] == ["1", "2"]


def frame():
    """As Phoenix's client gives it, with the span's id as the index too."""
    rows = [
        {
            "name": "ChatCompletion",
            "span_kind": "LLM",
            "parent_id": None,
            "start_time": pd.Timestamp("2026-01-01T00:00:00Z"),
            "end_time": pd.Timestamp("2026-01-01T00:00:02Z"),
            "status_code": "OK",
            "context.span_id": f"{number:016}",
            "context.trace_id": f"{number:032}",
            "attributes.llm.input_messages": [{"message.role": "user", "message.content": f"Shop {number}?"}],
            "attributes.output.value": f"At {number}.",
            "attributes.llm.token_count.total": 30.0,
            "attributes.session.id": "s1",
            "human": "pass",
        }
        for number in (1, 2, 3)
    ]
    return pd.DataFrame(rows).set_index("context.span_id", drop=False)


@pytest.mark.parametrize("form", ["frame", "csv", "csv without the index", "parquet"])
def test_phoenixs_table_of_spans(judge, tmp_path, form):
    source = tmp_path / "spans"
    if form == "parquet":
        frame().to_parquet(source)
    else:
        frame().to_csv(source, index=form == "csv")
    data = read_data(frame() if form == "frame" else source)
    assert [(run.input, run.output, run.latency_s, run.usage) for run in data.runs] == [
        (f"Shop {number}?", f"At {number}.", 2, {"total_tokens": 30}) for number in (1, 2, 3)
    ]
    assert (data.runs[0].metadata["time"], data.runs[0].metadata["session"]) == ("2026-01-01T00:00:00Z", "s1")
    assert [(each.id, each.label) for each in data.labels] == [(run.id, "pass") for run in data.runs]


def test_phoenixs_table_of_annotations(saved, spans):
    table = "span_id,annotation_name,annotator_kind,user_id,result.label,result.score\n"
    table += f"{CALL},ok,HUMAN,VXN,,1.0\n"
    (label,) = read_data([spans, saved(table, "annotations.csv")]).labels
    assert (label.id, label.rubric, label.rater, label.label) == (TRACE, "ok", "VXN", "1.0")


def test_two_labels_for_one_trace_in_a_table_of_spans_are_refused(saved, refusal):
    table = frame().assign(**{"context.trace_id": TRACE, "human": ["pass", None, "fail"]})
    assert 'row 4: its "human" differs' in refusal(saved(table.to_csv(index=False), "spans.csv"))


def test_the_session_user_and_tags_may_be_on_the_request_alone():
    request = span("GET", -1, 3, {"session.id": "s1", "user.id": "u1", "tag.tags": ["prod"]})
    metadata = only_run([request, SPANS[1] | {"parent_id": "GET"}])["metadata"]
    assert metadata == {
        "time": "2025-06-15T15:06:39Z",
        "session": "s1",
        "user": "u1",
        "tags": ["prod"],
        "span_ids": [CALL, "GET"],
        "response_ids": ["resp1"],
    }


def test_an_annotation_of_nobody_known_is_refused(saved, spans, refusal):
    assert '"crowd" doesn\'t say whose' in refusal(
        [spans, saved(page(annotation("ok", kind="crowd")), "a.json")]
    )


@pytest.mark.parametrize("flags", [{}, {"lower_is_better": "ok"}, {"pass_at": "factual"}])
def test_the_better_of_an_evaluators_two_words_passes(saved, judge, flags):
    words = ["hallucinated", "factual", "factual", "factual"]
    calls = [span(f"{at + 1:016}", 0, 1, chat([QUESTION], [ANSWER]), trace=f"t{at}") for at in range(4)]
    said = [annotation(word, span_id=f"{at + 1:016}") for at, word in enumerate(words)]
    files = [saved(lines(calls), "spans.jsonl"), saved(page(*said), "annotations.json")]
    assert jw.score(files, **flags).to_dict()["metrics"]["ok"]["value"] == 0.75


def test_a_page_shows_a_runs_time_and_not_the_ids_of_its_spans(spans):
    (run,) = read_data(spans).runs
    assert [title for style, title, *_ in excerpt(run, (), ()) if style == "column"] == ["system", "time"]
