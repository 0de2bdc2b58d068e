"""MLflow's traces, from versions 2 and 3, with their assessments."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from judge_workbench.errors import quoted
from judge_workbench.readers.importers.graded import judge_name, listed
from judge_workbench.readers.importers.importer import Document, Importer, Item
from judge_workbench.readers.importers.mlflow_table import definition
from judge_workbench.readers.importers.spans import (
    Names,
    Score,
    Traces,
    identifier,
    nanoseconds,
    read_traces,
    value_at,
)
from judge_workbench.readers.importers.spans.content import answer_in
from judge_workbench.readers.importers.spans.scores import UNNAMED_RATER, classes_of
from judge_workbench.readers.sheet import BadRow
from judge_workbench.readers.values import Object, as_amount, as_name, as_object, decoded, first, objects
from judge_workbench.records.scale import Definition

_CODE = "mlflow-code"
_SOURCES = frozenset({"HUMAN", "LLM_JUDGE", "AI_JUDGE", "CODE", "SOURCE_TYPE_UNSPECIFIED", ""})
_TRACE_IDS = ("trace_id", "request_id")
_UNKNOWN = "it is not an MLflow trace or assessment. Remove it, or put it in a file of its own."
_SCORERS = "Traces left out, as they are a scorer's own"
_PREVIEWS = "Traces left out, as they were exported without spans, and so have only previews of their texts"
_UNMATCHED = "Expectations left out, as their traces are in none of the files"
_CURE = "Export the traces with their spans, as Trace.to_json() does."


def _own(tags: Any) -> Object:
    return {key: each for key, each in as_object(decoded(tags)).items() if not key.startswith("mlflow.")}


def _usage(span: Object) -> Any:
    """MLflow's own count has the cached tokens among the input already."""
    if counted := as_object(span["attributes"].get("mlflow.chat.tokenUsage")):
        return {side: counted.get(f"{side}_tokens") for side in ("input", "output", "total")}
    reported = ("usage", "usage_metadata", "llm_output.token_usage")
    return value_at(as_object(span["attributes"].get("mlflow.spanOutputs")), reported)


def _error(span: Object) -> Any:
    has_failed = as_name(value_at(span, ("status.code", "status_code"))).endswith("ERROR")
    return has_failed and (value_at(span, ("status.message", "status_message")) or True)


_TRACE = Names(
    trace=_TRACE_IDS,
    start=("request_time", "timestamp_ms"),
    session=("trace_metadata.mlflow.trace.session", "request_metadata.mlflow.trace.session"),
    user=("trace_metadata.mlflow.trace.user", "request_metadata.mlflow.trace.user"),
    tags=lambda info: _own(info.get("tags")),
    metadata=lambda info: _own(first(info, "trace_metadata", "request_metadata")),
)
_SPAN = Names(
    trace="attributes.mlflow.traceRequestId",
    id=lambda span: identifier(value_at(span, ("span_id", "context.span_id")), 16),
    parent=lambda span: identifier(first(span, "parent_span_id", "parent_id"), 16),
    name="name",
    kind="attributes.mlflow.spanType",
    kinds={"chat_model": "model", "unknown": "task", "parser": "other", "memory": "other"},
    start=("start_time_unix_nano", "start_time"),
    end=("end_time_unix_nano", "end_time"),
    input="attributes.mlflow.spanInputs",
    output="attributes.mlflow.spanOutputs",
    model=(
        *("attributes.mlflow.llm.model", "attributes.mlflow.spanOutputs.model", "attributes.model"),
        *("attributes.mlflow.spanInputs.model", "attributes.metadata.ls_model_name"),
    ),
    tools="attributes.mlflow.chat.tools",
    usage=_usage,
    cost="attributes.mlflow.llm.cost.total_cost",
    error=_error,
    attributes=lambda span: _own(span["attributes"]),
)


def _records(data: Any) -> list[Any]:
    """Those of a page of `mlflow traces search`, or the one that it is."""
    page = as_object(data).get("traces")
    return page if isinstance(page, list) else [data]


def _parts(record: Object) -> tuple[Object, Any] | None:
    """The info and the spans of a trace, of a row of `search_traces`, or of the artifact `traces.json`."""
    info = as_object(record.get("info"))
    has_state = "data" in record and info.keys() & {"state", "status"}
    if first(info, *_TRACE_IDS) and (has_state or info.keys() & {"trace_location", "experiment_id"}):
        return info, as_object(record.get("data")).get("spans")
    if record.keys() & _TRACE_IDS and record.keys() & {"trace_metadata", "request_metadata", "assessments"}:
        is_assessed = isinstance(decoded(record.get("assessments")), list)
        is_row = "spans" in record or (is_assessed and record.keys() >= {"request", "response"})
        return (record, record.get("spans")) if is_row else None
    spans = record.get("spans") if record.keys() <= {"spans", "request", "response"} else None
    trace_id = value_at(next(iter(objects(spans)), {}), "attributes.mlflow.traceRequestId")
    return ({"trace_id": _loaded(trace_id)}, spans) if trace_id else None


def _is_assessment(record: Object) -> bool:
    return record.keys() >= {"assessment_name", "trace_id", "source"}


def _recognises(data: Any) -> bool:
    is_empty_page = data == {"traces": [], "next_page_token": None}
    return is_empty_page or any(_parts(each) or _is_assessment(each) for each in objects(_records(data)[:5]))


def _loaded(value: Any) -> Any:
    """Each attribute of a span is JSON, even one that is a text."""
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value


class _Export:
    """Assessments wait for the last trace, as they may be in a file of their own."""

    def __init__(self) -> None:
        self._trace_ids: set[str] = set()
        self._assessments: list[tuple[str, Object]] = []

    def add(self, traces: Traces, place: str, data: Any) -> None:
        if "traces" in as_object(data):
            traces.pages.chained(place, "traces", data.get("next_page_token"))
        for record in map(as_object, _records(data)):
            if _is_assessment(record):
                self._hold(place, [record])
            elif parts := _parts(record):
                self._add_trace(traces, place, *parts)
            else:
                raise BadRow(_UNKNOWN)

    def _hold(self, place: str, assessments: list[Object]) -> None:
        if unknown := {_source(each)[0] for each in assessments} - _SOURCES:
            raise BadRow(
                f"an assessment has the source_type {quoted(min(unknown))}, so it could be a person's or a "
                "judge's. Make it HUMAN, LLM_JUDGE or CODE."
            )
        self._assessments += [(place, each) for each in assessments]

    def _add_trace(self, traces: Traces, place: str, info: Object, given: Any) -> None:
        whole, tags = _TRACE.span(info), as_object(decoded(info.get("tags")))
        if "mlflow.trace.sourceScorer" in tags:
            traces.count(_SCORERS)
            return
        spans, assessments = listed(given, "spans"), listed(info.get("assessments"), "assessments")
        self._hold(place, [each | {"trace_id": whole.trace} for each in assessments])
        if not spans:
            # Unlike the previews, a row's request and response are whole.
            texts = {
                side: decoded(info.get(key)) for side, key in (("input", "request"), ("output", "response"))
            }
            if not any(texts.values()):
                traces.count(_PREVIEWS)
                return
            whole = whole._replace(stated=whole.stated._replace(**texts))
        traces.add_whole(place, whole)
        traces.add_rating_columns(place, whole.trace, info)
        self._trace_ids.add(whole.trace)
        for each in spans:
            attributes = {key: _loaded(value) for key, value in as_object(each.get("attributes")).items()}
            span = _SPAN.span(each | {"attributes": attributes})._replace(trace=whole.trace)
            traces.add(place, span)
            # Even without its steps, the root shows whether the run failed.
            traces.add_cells(place, span.trace, {"errors": []})
            if not span.parent and "mlflow.eval.requestId" in tags:
                traces.add_case(place, span.trace, span.stated.input, span.stated.output)

    def finish(self, traces: Traces) -> None:
        # Whoever overrides their own assessment has corrected it. Another's stays theirs.
        corrected = {(as_name(each.get("overrides")), _source(each)) for _, each in self._assessments}
        expected: dict[tuple[str, str], Object] = defaultdict(dict)
        scores = []
        for place, each in sorted(self._assessments, key=lambda pair: _time(pair[1])):
            if each.get("expectation"):
                if each.get("valid") is not False:
                    expected[place, as_name(each["trace_id"])][_name(each)] = _value(each["expectation"])
            elif (as_name(each.get("assessment_id")) or None, _source(each)) not in corrected:
                scores.append((place, _score(each)))
        _add_scores(traces, scores)
        self._add_expectations(traces, expected)

    def _add_expectations(self, traces: Traces, expected: dict[tuple[str, str], Object]) -> None:
        by_trace: dict[str, Object] = defaultdict(dict)
        for (place, trace_id), named in expected.items():
            if trace_id not in self._trace_ids:
                traces.count(_UNMATCHED, len(named))
                continue
            reference = answer_in(named.pop("expected_response", None))
            by_trace[trace_id] |= named
            traces.add_cells(place, trace_id, {"reference": reference, "metadata": by_trace[trace_id]})


def _name(assessment: Object) -> str:
    return as_name(first(assessment, "assessment_name", "name"))


def _time(assessment: Object) -> int:
    times = ("last_update_time", "last_update_time_ms", "create_time", "create_time_ms")
    return nanoseconds(first(assessment, *times)) or 0


def _source(assessment: Object) -> tuple[str, str]:
    """Its type, and its id if one was given."""
    kind, name = (as_name(value_at(assessment, f"source.source_{key}")) for key in ("type", "id"))
    return kind.strip().upper(), "" if name == "default" else name


def _value(holder: Any) -> Any:
    own = as_object(decoded(holder))
    return own["value"] if "value" in own else _loaded(value_at(own, "serialized_value.value"))


def _score(assessment: Object) -> Score:
    kind, name = _source(assessment)
    judge = judge_name("mlflow", name.replace(":/", "/")) if kind.endswith("_JUDGE") else _CODE
    error = as_object(value_at(assessment, ("feedback.error", "error")))
    # The verdicts on a retriever's passages all hang on its one span.
    passage = as_amount(value_at(assessment, "metadata.chunk_index"))
    return Score(
        _name(assessment),
        (name or UNNAMED_RATER) if kind == "HUMAN" else judge,
        kind == "HUMAN",
        None if error else _value(assessment.get("feedback")),
        reason=as_name(error.get("error_message") or assessment.get("rationale")),
        time=_time(assessment),
        trace=as_name(assessment["trace_id"]),
        span=identifier(assessment.get("span_id"), 16),
        failed=bool(error),
        id=as_name(assessment.get("assessment_id")),
        unit="" if passage is None else f"{passage + 1:.0f}",
    )


def _add_scores(traces: Traces, scores: list[tuple[str, Score]]) -> None:
    judges: dict[str, set[str]] = defaultdict(set)
    for _, score in scores:
        if not (score.is_human or score.failed):
            judges[score.rubric].add(score.by)
    for place, score in scores:
        # When a judge raises, MLflow files the error under the source CODE.
        is_judges = score.failed and score.by == _CODE and len(judges[score.rubric]) == 1
        traces.add_score(place, score._replace(by=min(judges[score.rubric])) if is_judges else score)


def _define(rubric: str, scores: Sequence[Score]) -> Definition | None:
    built_in = definition(rubric, [each.value for each in scores], of_scorer=True)
    return built_in or (Definition(rubric, scale=classes) if (classes := classes_of(scores)) else None)


def _read(documents: Iterable[Document]) -> Iterator[Item]:
    export = _Export()
    return read_traces(documents, export.add, _CURE, define=_define, finish=export.finish)


IMPORTER = Importer("mlflow", _read, _recognises, reads_tables=True, yields_to_map=True)
