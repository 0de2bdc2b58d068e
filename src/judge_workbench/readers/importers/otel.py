"""OpenTelemetry traces, under the GenAI conventions or OpenInference, with Phoenix's annotations.

One trace is one run.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from judge_workbench.errors import quoted
from judge_workbench.readers.columns import column_key, is_known
from judge_workbench.readers.importers.importer import Cells, Document, Importer, Item, Problem
from judge_workbench.readers.importers.spans import Score, identifier, nanoseconds, value_at
from judge_workbench.readers.importers.spans.conventions import annotation_of, annotations_in
from judge_workbench.readers.importers.spans.scores import levels_of, numbers_of, range_of
from judge_workbench.readers.importers.spans.span import (
    Event,
    LogRecord,
    RawSpan,
    any_value,
    attributes_of,
    named_cells,
    whole_row,
)
from judge_workbench.readers.importers.spans.traces import Traces, read_traces
from judge_workbench.readers.sheet import BadRow
from judge_workbench.readers.values import Object, as_name, as_object, decoded, first, objects
from judge_workbench.records.scale import Definition, Direction, as_number

_RESOURCES = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")
_SCOPES = (
    *("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans"),
    *("scopeLogs", "scope_logs"),
)
_TRACE_IDS = ("traceId", "trace_id", "traceID", "context.trace_id")
_SPAN_IDS = ("spanId", "span_id", "spanID", "context.span_id")
_PARENT_IDS = ("parentSpanId", "parent_span_id", "parentSpanID", "parent_id", "parentId")
_NANOSECOND_STARTS = ("startTimeUnixNano", "start_time_unix_nano")
_STARTS = ("start_time", "startTime", "timestamp")
_CONTAINERS = ("data", "spans", "trace", "traces", "result")
_FAILED = ("2", "ERROR", "STATUS_CODE_ERROR", "STATUSCODE.ERROR")


def _holds_spans(data: Any, depth: int = 0) -> bool:
    if isinstance(data, list):
        return depth < 5 and any(_holds_spans(item, depth + 1) for item in data[:5])
    if not isinstance(data, dict):
        return False
    if _is_span(data) or any(first(each, *_SCOPES) is not None for each in objects(first(data, *_RESOURCES))):
        return True
    # A row of a table stays one, even if a column of it holds the run's trace.
    if any(is_known(column_key(key)) for key in data.keys() - {"id", "errors", *_TRACE_IDS}):
        return False
    return depth < 5 and any(_holds_spans(data[key], depth + 1) for key in _CONTAINERS if key in data)


def _is_empty_export(data: Any) -> bool:
    """A collector's line with no spans in it, or with metrics."""
    return isinstance(data, dict) and not data.keys().isdisjoint({*_RESOURCES, "resourceMetrics"})


def _records_in(data: Any, services: Object | None = None) -> Iterator[RawSpan | LogRecord]:
    """`services` are Jaeger's processes."""
    for record in objects(data):
        if _is_span(record):
            process = record.get("process") or (services or {}).get(as_name(record.get("processID")))
            yield _span(record, "", as_name(as_object(process).get("serviceName")))
            continue
        for resource in objects(first(record, *_RESOURCES)):
            yield from _in_resource(resource)
        for key in _CONTAINERS:
            if key == "spans" and _holds_spans(record.get(key)):
                # A damaged span among good ones is passed on, to be reported.
                yield from (_span(each, "", "") for each in objects(record[key]) if not _is_span(each))
            yield from _records_in(record.get(key), as_object(record.get("processes")))


def _in_resource(resource: Object) -> Iterator[RawSpan | LogRecord]:
    service = _service(resource)
    for scope in objects(first(resource, *_SCOPES)):
        name = as_name(as_object(first(scope, "scope", "instrumentationLibrary")).get("name"))
        for span in objects(scope.get("spans")):
            yield _span(span, name, service)
        for log in objects(first(scope, "logRecords", "log_records")):
            yield LogRecord(*_ids(log), _event(log))


def _service(holder: Object) -> str:
    resource = as_object(holder.get("resource"))
    return as_name(attributes_of(resource.get("attributes", resource)).get("service.name"))


def _is_span(record: Object) -> bool:
    """Ids are not enough, since a table of runs may have a `trace_id` and a `span_id`."""
    context = as_object(record.get("context"))
    if first(context, *_TRACE_IDS) is not None and first(context, *_SPAN_IDS) is not None:
        return True
    if "context.span_id" in record:
        is_named = "span_kind" in record or ("name" in record and "annotator_kind" not in record)
        return is_named and "context.trace_id" in record
    if record.keys() >= {"input", "output"} and not isinstance(record.get("attributes", {}), dict | list):
        return False
    has_ids = first(record, *_TRACE_IDS) is not None and first(record, *_SPAN_IDS, "id") is not None
    is_timed = first(record, *_NANOSECOND_STARTS, *_STARTS) is not None
    is_tagged = "operationName" in record or (isinstance(record.get("tags"), dict) and "duration" in record)
    return has_ids and (is_tagged or ("attributes" in record and (is_timed or "name" in record)))


def _ids(record: Object) -> tuple[str, str]:
    context = as_object(record.get("context"))
    trace = first(context, *_TRACE_IDS) or first(record, *_TRACE_IDS)
    span = first(context, *_SPAN_IDS) or first(record, *_SPAN_IDS, "id")
    return identifier(trace, 32), identifier(span, 16)


def _span(record: Object, scope: str, service: str) -> RawSpan:
    attributes = attributes_of(first(record, "attributes", "tags"))
    # Phoenix's data frames have a column for each attribute.
    if columns := [key for key in record if key.startswith("attributes.")]:
        attributes |= attributes_of({key.removeprefix("attributes."): record[key] for key in columns})
    if kind := as_name(record.get("span_kind")):
        attributes.setdefault("openinference.span.kind", kind)
    own_scope = as_object(first(record, "instrumentationScope", "scope")).get("name")
    return RawSpan(
        *_ids(record),
        _parent(record),
        as_name(first(record, "name", "operationName")),
        *_times(record),
        attributes,
        tuple(_event(event) for event in objects(decoded(first(record, "events", "logs")))),
        _failure(record, attributes),
        scope or as_name(own_scope or first(attributes, "otel.scope.name", "otel.library.name")),
        service or _service(record),
    )


def _parent(record: Object) -> str:
    references = [each for each in objects(record.get("references")) if each.get("refType") == "CHILD_OF"]
    holder = as_object(first(record, "parent", "parentSpanContext")) or next(iter(references), {})
    return identifier(first(record, *_PARENT_IDS) or first(holder, *_SPAN_IDS), 16)


def _times(record: Object) -> tuple[int | None, int | None]:
    if (start := first(record, *_NANOSECOND_STARTS)) is not None:
        return nanoseconds(start, 1), nanoseconds(first(record, "endTimeUnixNano", "end_time_unix_nano"), 1)
    start = nanoseconds(first(record, *_STARTS), 1000 if "operationName" in record else None)
    end = nanoseconds(first(record, "end_time", "endTime"))
    if (
        end is None
        and start is not None
        and (lasted := nanoseconds(record.get("duration"), 1000)) is not None
    ):
        end = start + lasted
    return start, end


def _failure(record: Object, attributes: Object) -> str | None:
    status = as_object(record.get("status"))
    code = first(status, "code", "status_code") or first(record, "status_code", "status")
    flag = attributes.get("error")
    failed = as_name(code or attributes.get("otel.status_code")).upper() in _FAILED
    if not (failed or flag is True or flag == "true" or attributes.get("error.type")):
        return None
    described = first(status, "message", "description") or record.get("status_message")
    return as_name(described or attributes.get("otel.status_description") or flag)


def _event(record: Object) -> Event:
    attributes = attributes_of(first(record, "attributes", "fields"))
    body = decoded(any_value(record.get("body") or attributes.get("gen_ai.event.content")))
    attributes |= attributes_of(as_object(body))
    name = first(record, "name", "eventName", "event_name") or first(attributes, "event.name", "event")
    exact = first(record, "timeUnixNano", "time_unix_nano", "observedTimeUnixNano")
    time = nanoseconds(exact, 1) or nanoseconds(first(record, "timestamp", "time"))
    return Event(as_name(name), time or 0, attributes)


_SPANS = ("span_id", "context.span_id")
_TRACES = ("trace_id", "context.trace_id")
_DIRECTIONS: dict[str, Direction] = {"maximize": "higher", "minimize": "lower"}
# The words of the built-in evaluators, bad and then good. Which of the two scores 1 varies with the version.
_WORDS = (
    *(("hallucinated", "factual"), ("hallucinated", "grounded"), ("unfaithful", "faithful")),
    *(("incorrect", "correct"), ("unrelated", "relevant"), ("irrelevant", "relevant")),
    *(("toxic", "non-toxic"), ("incomplete", "complete"), ("verbose", "concise")),
    *(("pii_detected", "no_pii_detected"), ("friction", "no_friction")),
)
_YES, _NO = {"yes", "true", "pass"}, {"no", "false", "fail"}


def _phoenix_records(data: Any) -> list[Object]:
    """The items of a page, or else the record itself."""
    whole = as_object(data)
    return objects(whole["data"] if isinstance(whole.get("data"), list) else data)


def _is_page(data: Any) -> bool:
    return as_object(data).keys() == {"data", "next_cursor"} and isinstance(data["data"], list)


def _is_annotation(record: Object) -> bool:
    has_target = not record.keys().isdisjoint({*_SPANS, *_TRACES, "session_id"})
    results = ("result", "label", "score", "explanation")
    has_content = any(key.partition(".")[0] in results for key in record)
    return has_target and has_content and record.get("annotator_kind") is not None


def _is_config(record: Object) -> bool:
    is_typed = record.get("type") in ("CATEGORICAL", "CONTINUOUS", "FREEFORM")
    return (
        is_typed
        and "name" in record
        and ("optimization_direction" in record or "description" in record)
        and "id" in record
    )


class _Annotations:
    """Reads annotations, and keeps what they and their configs say of which way is better."""

    def __init__(self) -> None:
        self._configs: dict[str, Object] = {}
        self._directions: dict[str, set[str]] = {}
        self._worth: dict[str, dict[str, float]] = {}
        """For each name, the score that came with each label."""

    def add_config(self, record: Object) -> None:
        self._configs[as_name(record["name"])] = record

    def score(self, record: Object) -> Score:
        kind = as_name(record["annotator_kind"]).strip()
        if kind.upper() not in ("HUMAN", "LLM", "CODE"):
            raise BadRow(
                f"its annotator_kind {quoted(kind)} doesn't say whose it is. Use HUMAN, LLM or CODE."
            )
        result = {key: value_at(record, (f"result.{key}", key)) for key in ("label", "score", "explanation")}
        result |= {"name": as_name(first(record, "annotation_name", "name")), "annotator_kind": kind}
        self.learn(record | result)
        position = as_number(record.get("document_position"))
        return annotation_of(record | result)._replace(
            time=nanoseconds(first(record, "updated_at", "created_at")) or 0,
            trace=identifier(first(record, *_TRACES), 32),
            span=identifier(first(record, *_SPANS), 16),
            unit="" if position is None else f"{position + 1:.0f}",
            # Beside a span's own columns, `id` may be the span's.
            id="" if "span_kind" in record else as_name(record.get("id")),
        )

    def learn(self, annotation: Object) -> None:
        name, label = as_name(annotation.get("name")), as_name(annotation.get("label"))
        if direction := as_name(as_object(decoded(annotation.get("metadata"))).get("direction")):
            self._directions.setdefault(name, set()).add(direction.lower())
        if label and (worth := as_number(annotation.get("score"))) is not None:
            self._worth.setdefault(name, {})[label] = worth

    def definition(self, rubric: str, scores: Sequence[Score]) -> Definition | None:
        config = self._configs.get(rubric, {})
        stated = {as_name(config.get("optimization_direction")).lower()} - {""} or self._directions.get(
            rubric, set()
        )
        better = _DIRECTIONS.get(next(iter(stated))) if len(stated) == 1 else None
        if numbers_of(scores) is not None:
            scale = range_of(config.get("lower_bound"), config.get("upper_bound"), scores)
            return Definition(rubric, better, scale) if better or scale else None
        words = {str(score.value).casefold() for score in scores if score.value is not None}
        if pair := next((pair for pair in _WORDS if words <= set(pair)), None):
            return Definition(rubric, "higher", ",".join(pair))
        listed = {
            as_name(each.get("label")): as_number(each.get("score")) for each in objects(config.get("values"))
        }
        worth = self._worth.get(rubric, {}) | {
            word: each for word, each in listed.items() if each is not None
        }
        if better is None or not words <= {word.casefold() for word in worth}:
            return None
        if words <= _YES | _NO and all(
            (word.casefold() in _YES) == (each > 0) for word, each in worth.items()
        ):
            return Definition(rubric, better)
        ranked = sorted(worth, key=worth.__getitem__, reverse=better == "lower")
        scale = levels_of(ranked) if len(set(worth.values())) == len(worth) else None
        return Definition(rubric, "higher", scale) if scale else None


_INSTRUMENT = (
    "Export the spans of an instrumentation that sets gen_ai.* or OpenInference attributes, "
    "and check that the export doesn't filter them out."
)
_NO_SPANS = "it holds no spans, unlike the rest. Remove it, or put it in a file of its own."
_BROKEN = "the span that starts here is not valid JSON; it may have been cut off. Remove it."
_OF_PHOENIX = frozenset(
    {"id", "name", "span_kind", "parent_id", "start_time", "end_time", "status_code", "status_message"}
    | {"events", "attributes", "conversation"}
)


def _recognises(data: Any) -> bool:
    if _holds_spans(data) or (_is_page(data) and not data["data"]):
        return True
    return any(_is_annotation(each) or _is_config(each) for each in _phoenix_records(data)[:5])


def _read(documents: Iterable[Document]) -> Iterator[Item]:
    annotations = _Annotations()
    add = partial(_add, annotations)
    return read_traces(_parsed(documents), add, _INSTRUMENT, define=annotations.definition, keeps_ids=True)


def _add(annotations: _Annotations, traces: Traces, place: str, data: Any) -> None:
    data = whole_row(data) if isinstance(data, Cells) else data
    records, kind = list(_records_in(data)), ""
    for each in _phoenix_records(data):
        if _is_annotation(each):
            traces.add_score(place, score := annotations.score(each))
            kind = "span annotations" if score.span else "trace annotations"
        elif _is_config(each):
            annotations.add_config(each)
            kind = "annotation configs"
    if _is_page(data):
        traces.pages.chained(place, "spans" if records else kind, data["next_cursor"])
    if not (records or kind or _is_empty_export(data) or (_is_page(data) and not data["data"])):
        raise BadRow(_NO_SPANS)
    # Damaged spans come last, so that skipping them doesn't lose those beside them.
    for record in sorted(
        records, key=lambda each: isinstance(each, RawSpan) and not (each.trace and each.id)
    ):
        traces.add(place, record)
        for annotation in annotations_in(record) if isinstance(record, RawSpan) else ():
            annotations.learn(annotation)
    if len(records) == 1 and "context.span_id" in as_object(data) and "annotator_kind" not in data:
        # People add columns of their own to a table of spans, such as their labels.
        for column in (key for key in data if key not in _OF_PHOENIX and "." not in key):
            traces.add_column(place, records[0].trace, column, data[column])


def _is_console_output(lines: Sequence[str]) -> bool:
    """The Python SDK prints one indented object after another, which is neither JSON nor JSONL."""
    starts = [line.rstrip() for line in lines]
    return any(
        starts[at] == "{"
        and starts[at + 1].startswith('    "name": ')
        and starts[at + 2] == '    "context": {'
        for at in range(len(starts) - 2)
    )


def _parsed(documents: Iterable[Document]) -> Iterator[Document | Problem]:
    """Joins the lines of console output. What the program printed between the spans is no data."""
    lines: list[str] = []
    start = ""
    for place, data in documents:
        if not isinstance(data, str):
            yield Document(place, data)
        elif data.rstrip() == "{":
            if lines:
                yield Problem(start, _BROKEN)
            lines, start = [data], place
        elif lines:
            lines.append(data)
            if data.rstrip() == "}":
                try:
                    yield Document(start, json.loads("\n".join(lines)))
                except (ValueError, RecursionError):
                    yield Problem(start, _BROKEN)
                lines = []
    if lines:
        yield Problem(start, _BROKEN)


IMPORTER = Importer(
    "otel",
    _read,
    _recognises,
    recognises_lines=_is_console_output,
    recognises_cells=lambda row: _recognises(named_cells(row)),
    reads_lines=True,
    reads_tables=True,
    yields_to_map=True,
)
