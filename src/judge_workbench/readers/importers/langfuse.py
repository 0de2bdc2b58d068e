"""Langfuse's traces, observations and scores: pages of its API, downloads, and exports of its tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from judge_workbench.readers.columns import column_key, is_about_ratings, name_key
from judge_workbench.readers.importers.importer import LANGFUSE_COLUMN, Cells, Document, Importer, Item
from judge_workbench.readers.importers.spans import Names, Score, Traces, nanoseconds, read_traces, value_at
from judge_workbench.readers.importers.spans.scores import (
    UNNAMED_RATER,
    levels_of,
    numbers_of,
    range_of,
)
from judge_workbench.readers.importers.spans.span import named_cells, whole_row
from judge_workbench.readers.sheet import BadRow
from judge_workbench.readers.values import (
    Object,
    as_amount,
    as_list,
    as_name,
    as_object,
    decoded,
    first,
    objects,
)
from judge_workbench.records.scale import BINARY, Definition, Direction

_TYPES = (
    *("SPAN", "GENERATION", "EVENT", "AGENT", "TOOL", "CHAIN"),
    *("RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"),
)
_DATA_TYPES = ("NUMERIC", "BOOLEAN", "CATEGORICAL", "TEXT", "CORRECTION")
# Langfuse's own fields. In an export of a table, any other column is a score's or the user's.
_FIELDS = """
    id name type timestamp startTime endTime completionStartTime createdAt updatedAt projectId traceId
    parentObservationId isRootObservation input output metadata level statusMessage userId sessionId tags
    traceName traceTags traceTimestamp release version environment bookmarked public htmlPath comments
    observations scores trace model modelId internalModelId providedModelName modelParameters promptId
    promptName promptVersion usage usageDetails providedUsageDetails inputUsage outputUsage totalUsage
    inputTokens outputTokens totalTokens costDetails providedCostDetails inputCost outputCost totalCost
    calculatedTotalCost inputPrice outputPrice totalPrice usagePricingTierId usagePricingTierName latency
    latencyMs timeToFirstToken timeToFirstTokenMs toolDefinitions toolCalls toolCallNames errorCount
    warningCount defaultCount debugCount observationCount source dataType value stringValue comment subject
    observationId datasetRunId authorUserId authorUserName minValue maxValue categories isArchived
    totalPages totalItems
"""
_SPELLINGS = {name.lower(): name for name in _FIELDS.split()}
_ROW = "is a row of a table"
_PLUMBING = ("attributes", "resourceAttributes", "scope")
# By each managed evaluator's prompt. Those that ask the user's own criterion, or whether the answer is
# evasive or a refusal, settle nothing.
_MANAGED: dict[str, Direction] = {
    **dict.fromkeys(("hallucination", "toxicity"), "lower"),
    **dict.fromkeys(("helpfulness", "relevance", "correctness", "conciseness", "faithfulness"), "higher"),
    **dict.fromkeys(
        ("contextrelevance", "contextcorrectness", "contextprecision", "contextrecall"), "higher"
    ),
    **dict.fromkeys(("answercorrectness", "goalaccuracy", "sqlsemanticequivalence"), "higher"),
    "topicadherenceclassification": "higher",
}
_EVALUATOR = "langfuse-eval"
_UNKNOWN = "it is not a Langfuse trace, observation or score. Remove it, or put it in a file of its own."
_LISTED = "Traces that give only the ids of their observations and scores, whose own exports are needed too"
_WHOSE = (
    "A Langfuse table's score columns don't say who gave the scores, so they are verdicts of "
    f"{LANGFUSE_COLUMN}. Give the export of the Scores table too: it tells people's labels from judges' "
    "verdicts, and has the scores of 0 that some versions leave out of these columns."
)
_CURE = "Export the traces with their input, output and observations."


def _recognises(data: Any) -> bool:
    whole = as_object(data)
    return (whole.keys() == {"data", "meta"} and whole["data"] == []) or any(map(_kind, _records(data)))


def _records(data: Any) -> list[Object]:
    """Those in a download, in a page of the API, or on their own."""
    whole = _respelt(as_object(data))
    if isinstance(whole.get("trace"), dict) and "observations" in whole:
        # The copies inside the trace have no input and no output.
        trace = _respelt(whole["trace"])
        parts = {"observations": whole["observations"] or trace.get("observations")}
        return [trace | parts | {"scores": as_list(trace.get("scores")) + as_list(whole.get("scores"))}]
    keys = ("data", "traces") if "id" in whole else ("data", "traces", "observations", "scores")
    lists = [whole.get(key) for key in keys]
    if "timestamp" in whole or not any(isinstance(each, list) for each in lists):
        return [whole]
    return [_respelt(record) for each in lists for record in objects(each)]


def _respelt(record: Object) -> Object:
    """The Python SDK writes `trace_id` for `traceId`, and a workbook's columns arrive as `traceid`."""
    found = {_spelling(key): value for key, value in record.items()}
    if record.keys().isdisjoint((_ROW, "traceid", "userid", "datatype")):
        return found
    gaps = {key: None for key, cell in found.items() if cell == "null" and key not in ("input", "output")}
    return found | gaps | {_ROW: True}


@lru_cache(maxsize=1024)
def _spelling(key: str) -> str:
    return _SPELLINGS.get(name_key(key), key)


def _kind(record: Object) -> str:
    """What an export of such records lists; empty if it is none of Langfuse's."""
    # Langfuse adds types of observation from time to time.
    is_typed = record.get("type") in _TYPES or record.keys() >= {"type", "parentObservationId"}
    if is_typed and record.keys() >= {"id", "traceId", "startTime"}:
        return "observations"
    if record.keys() >= {"name", "dataType", "source"} and record.keys() & {
        "traceId",
        "subject",
        "projectId",
    }:
        return "scores"
    if record.get("dataType") in _DATA_TYPES and record.keys() >= {"name", "isArchived"}:
        return "score configs"
    # An ordinary table may have notes under `observations`.
    has_parts = isinstance(record.get("observations"), list) or type(record.get("bookmarked")) is bool
    is_marked = record.keys() >= {"bookmarked", "public"} or (
        _ROW not in record and (has_parts or "htmlPath" in record)
    )
    is_trace = as_name(record.get("id")) and is_marked and ("timestamp" in record or "projectId" in record)
    return "traces" if is_trace else ""


class _Reader:
    def __init__(self) -> None:
        self._configs: dict[str, Object] = {}

    def add(self, traces: Traces, place: str, data: Any) -> None:
        records = _records(whole_row(data) | {_ROW: True} if isinstance(data, Cells) else data)
        if isinstance(meta := as_object(data).get("meta"), dict):
            _add_page(traces, place, records, _respelt(meta))
        # Unknown records come last, so that skipping them doesn't lose those beside them.
        for record in sorted(records, key=lambda record: not _kind(record)):
            match _kind(record):
                case "observations":
                    traces.add(place, span := _OBSERVATION.span(record))
                    _add_columns(traces, place, record, span.trace, span.id)
                case "traces":
                    _add_trace(traces, place, record)
                case "scores":
                    traces.add_score(place, _score(record))
                case "score configs":
                    self._configs[as_name(record["name"])] = record
                case _:
                    raise BadRow(_UNKNOWN)

    def definition(self, rubric: str, scores: Sequence[Score]) -> Definition | None:
        """A config has a range or categories, and no direction."""
        config = self._configs.get(rubric, {})
        scale = range_of(config.get("minValue"), config.get("maxValue"), scores)
        words = [as_name(each.get("label")) for each in objects(decoded(config.get("categories")))]
        if (levels := levels_of(words)) and any(BINARY.parse(word) is None for word in words):
            scale = f"nominal:{levels}"
        # An app may send a score of its own under a managed evaluator's name, and mean the opposite.
        managed = [
            score for score in scores if score.by in (_EVALUATOR, LANGFUSE_COLUMN) and not score.is_human
        ]
        numbers = numbers_of(managed)
        if numbers and all(0 <= each <= 1 for each in numbers) and (better := _MANAGED.get(name_key(rubric))):
            return Definition(rubric, better, scale or range_of(0, 1, scores))
        return Definition(rubric, None, scale) if scale else None


def _read(documents: Iterable[Document]) -> Iterator[Item]:
    reader = _Reader()
    return read_traces(documents, reader.add, _CURE, define=reader.definition, if_pooled=_WHOSE)


def _add_page(traces: Traces, place: str, records: list[Object], meta: Object) -> None:
    kind = _kind(records[0]) if records else ""
    if "page" in meta:
        traces.pages.numbered(
            place, kind, len(records), meta["page"], meta.get("totalPages"), meta.get("totalItems")
        )
    else:
        traces.pages.chained(place, kind, meta.get("cursor"))


def _add_trace(traces: Traces, place: str, record: Object) -> None:
    traces.add_whole(place, whole := _TRACE.span(record))
    own = {"traceId": whole.trace}
    for observation in objects(record.get("observations")):
        traces.add(place, _OBSERVATION.span(_respelt(observation) | own))
    for score in objects(record.get("scores")):
        traces.add_score(place, _score(_respelt(score) | own))
    _add_columns(traces, place, record, whole.trace, "")
    parts = as_list(record.get("observations")) + as_list(record.get("scores"))
    traces.count(_LISTED, any(isinstance(part, str) for part in parts))
    # Langfuse writes a cost of 0 when it knows no price.
    totals = {"latency_s": record.get("latency"), "cost_usd": record.get("totalCost")}
    traces.add_cells(place, whole.trace, {name: as_amount(total) or None for name, total in totals.items()})


def _add_columns(traces: Traces, place: str, record: Object, trace: str, span: str) -> None:
    """An export of a table has a list of values under each score's name. People add columns of their own."""
    for column, cell in record.items():
        if cell is None or column == _ROW or column.lower() in _SPELLINGS:
            continue
        values = decoded(cell)
        if isinstance(values, list) and all(isinstance(each, str | int | float) for each in values):
            score = Score(column, LANGFUSE_COLUMN, False, None, trace=trace, span=span, is_summary=True)
            for number, value in enumerate(values):
                traces.add_score(place, score._replace(value=value, id=f"{number:06}"))
        elif _ROW in record or is_about_ratings(column_key(column)):
            traces.add_column(place, trace, column, cell)


def _score(record: Object) -> Score:
    subject = _respelt(as_object(decoded(record.get("subject"))))
    about = {subject.get("kind") if isinstance(subject.get("kind"), str) else "": as_name(subject.get("id"))}
    source, kind = as_name(record.get("source")).lower(), record.get("dataType")
    is_human, is_text = source == "annotation", kind in ("TEXT", "CORRECTION")
    value = record.get("value") if kind == "NUMERIC" else record.get("stringValue") or record.get("value")
    if kind == "BOOLEAN" and (word := BINARY.parse(value)) is not None:
        # The API's versions write true, 1 and "True".
        value = str(word == BINARY.pass_at)
    author = as_name(record.get("authorUserId")) or as_name(record.get("authorUserName")) or UNNAMED_RATER
    return Score(
        as_name(record.get("name")),
        author if is_human else f"langfuse-{source or 'api'}",
        is_human,
        None if is_text else value,
        reason=as_name(record.get("comment")),
        time=nanoseconds(first(record, "updatedAt", "timestamp")) or 0,
        trace=as_name(record.get("traceId") or subject.get("traceId")) or about.get("trace", ""),
        span=as_name(record.get("observationId")) or about.get("observation", ""),
        failed=value is None and not is_text,
        id=as_name(record.get("id")),
    )


def _metadata(record: Object) -> Object:
    return as_object(decoded(_payload(record.get("metadata"))))


def _attributes(record: Object) -> Object:
    """The API keeps a span's attributes as one object of the metadata, and the UI's table as dotted keys."""
    metadata = _metadata(record)
    dotted = {key.partition(".")[2]: each for key, each in metadata.items() if key.startswith("attributes.")}
    return as_object(decoded(metadata.get("attributes"))) | dotted


def _payload(value: Any) -> Any:
    """A download encodes a trace's input and output as JSON once more than they were."""
    if isinstance(value, str) and len(value) > 1 and value[0] == value[-1] == '"':
        inner = decoded(f'{{"text": {value}}}')
        return as_object(inner).get("text", value)
    return value


def _usage(record: Object) -> Object | None:
    """Langfuse writes zeros where it counted nothing."""
    older = as_object(decoded(record.get("usage")))
    in_tokens = (
        {side: older.get(side) for side in ("input", "output", "total")}
        if older.get("unit") in (None, "TOKENS")
        else {}
    )
    usage = as_object(decoded(record.get("usageDetails"))) or in_tokens
    return usage if any(map(as_amount, usage.values())) else None


_TRACE = Names(
    trace="id",
    start="timestamp",
    input=lambda record: _payload(record.get("input")),
    output=lambda record: _payload(record.get("output")),
    session="sessionId",
    user="userId",
    tags=("tags", "traceTags"),
    release="release",
    labels={"trace_name": "name", "environment": "environment", "version": "version"},
    metadata=lambda record: {
        key: each for key, each in _metadata(record).items() if key.partition(".")[0] not in _PLUMBING
    },
)
_OBSERVATION = replace(
    _TRACE,
    trace="traceId",
    id="id",
    parent="parentObservationId",
    name="name",
    kind="type",
    start="startTime",
    end="endTime",
    first_token="completionStartTime",
    model=("model", "providedModelName"),
    tools=lambda record: _metadata(record).get("tools"),
    usage=_usage,
    cost=lambda record: (
        decoded(record.get("costDetails"))
        or as_amount(first(record, "totalCost", "calculatedTotalCost"))
        or None
    ),
    error=lambda record: record.get("level") == "ERROR" and (record.get("statusMessage") or True),
    labels={"trace_name": "traceName", "environment": "environment"},
    attributes=_attributes,
    scope=lambda record: value_at(_metadata(record), "scope.name"),
)


def _is_fault(judge: str, rubric: str) -> bool:
    return judge == _EVALUATOR and _MANAGED.get(name_key(rubric)) == "lower"


IMPORTER = Importer(
    "langfuse",
    _read,
    _recognises,
    is_fault=_is_fault,
    recognises_cells=lambda row: _recognises(named_cells(row) | {_ROW: True}),
    reads_tables=True,
    yields_to_map=True,
)
