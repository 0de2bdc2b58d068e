"""Braintrust's events, which are the spans of an experiment or of a project's logs, with their scores."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from judge_workbench.readers.importers.importer import BRAINTRUST_SUMMARY, Document, Importer, Item
from judge_workbench.readers.importers.spans import (
    Names,
    Score,
    Traces,
    nanoseconds,
    read_traces,
    value_at,
)
from judge_workbench.readers.importers.spans.content import answer_in
from judge_workbench.readers.importers.spans.scores import UNNAMED_RATER
from judge_workbench.readers.sheet import BadRow
from judge_workbench.readers.values import (
    Object,
    as_amount,
    as_name,
    as_object,
    decoded,
    first,
    objects,
    unpacked,
)
from judge_workbench.records import Status
from judge_workbench.records.scale import Definition
from judge_workbench.records.transcript import as_text

_NESTED = ("span_attributes", "span_parents", "metrics", "metadata", "scores", "audit_data")
_TEXTS = ("input", "output", "expected", "error")
_DOWNLOAD = frozenset({"input", "scores", "metrics", "created"})
_COLUMNS = frozenset(
    {*_NESTED, *_TEXTS, "id", "span_id", "root_span_id", "name", "created", "tags", "classifications"}
    | {"comments", "origin", "facets", "span_type_info", "__bt_assignments"}
)
_ADDED = "columns that the user added to a download"
_USERS = ("metadata.user_id", "metadata.userId")
_EVALUATORS = ("score", "classifier", "review", "facet", "automation", "preprocessor")
_PLUMBING = ("~__bt", "scorer_errors", "classifier_errors", "tools")
# The scorers of autoevals. With each, 1 is good: `Security` and `Moderation` give 0 to what they flag.
_PASS_OR_FAIL = (
    *("Battle", "ClosedQA", "ExactMatch", "Moderation", "Possible"),
    *("Sql", "Summary", "Translation", "ValidJSON"),
)
_GRADED = (
    *("Factuality", "Humor", "Security", "Levenshtein", "EmbeddingSimilarity", "NumericDiff", "JSONDiff"),
    *("ListContains", "ContextEntityRecall", "ContextRelevancy", "ContextRecall", "ContextPrecision"),
    *("Faithfulness", "AnswerRelevancy", "AnswerSimilarity", "AnswerCorrectness"),
)

_UNKNOWN = "it is not a Braintrust event, which has a span_id and a root_span_id. Export it with both."
_BLENDED = "Scores left out, as several people gave them and their review spans are in none of the files"
_WHOSE = (
    "Braintrust's summaries and the UI's files don't say who gave the scores, so they are verdicts of "
    f"{BRAINTRUST_SUMMARY}. If people gave any, fetch the events and give those instead: they tell labels "
    "from verdicts."
)
_CURE = "Export the events with their input and output."


def _parent(event: Object) -> str:
    return as_name(value_at(event, "span_parents.0"))


def _kind(event: Object) -> Any:
    is_scorers = value_at(event, "span_attributes.purpose") == "scorer"
    return "score" if is_scorers else value_at(event, "span_attributes.type")


def _usage(event: Object) -> Object | None:
    """A summary has zeros where there was no call to a model."""
    metrics = as_object(event["metrics"])
    counted = {name: metrics.get(name) for name in ("prompt_tokens", "completion_tokens")}
    counted["total_tokens"] = first(metrics, "tokens", "total_tokens")
    return counted if any(counted.values()) else None


def _end(event: Object) -> Any:
    """In a summary, the duration is the task's, while the end comes after the scorers."""
    start, lasted = (as_amount(value_at(event, f"metrics.{key}")) for key in ("start", "duration"))
    return start + lasted if start and lasted is not None else value_at(event, "metrics.end")


def _error(event: Object) -> str | None:
    """Python's SDK logs a bare traceback, whose last unindented line says what was raised."""
    text = as_text(event["error"]) if event.get("error") else None
    if text and text.startswith("Traceback"):
        return next(line for line in reversed(text.splitlines()) if line[:1].strip())
    return text


def _first_token(event: Object) -> float | None:
    start, wait = (as_amount(value_at(event, f"metrics.{key}")) for key in ("start", "time_to_first_token"))
    return start + wait if start and wait else None


_EVENT = Names(
    trace="root_span_id",
    id="span_id",
    parent=_parent,
    name="span_attributes.name",
    kind=_kind,
    kinds={"eval": "task", "function": "task", **dict.fromkeys(_EVALUATORS, "evaluator")},
    start=("metrics.start", "created"),
    end=_end,
    first_token=_first_token,
    input="input",
    output="output",
    # An experiment's rows often name the model that they try, without being calls to it.
    model=lambda event: value_at(event, "metadata.model") if _kind(event) else None,
    tools="metadata.tools",
    usage=_usage,
    cost="metrics.estimated_cost",
    error=_error,
    session=("metadata.session_id", "metadata.sessionId", "metadata.thread_id", "metadata.conversation_id"),
    user=lambda event: None if _kind(event) in _EVALUATORS else value_at(event, _USERS),
    tags="tags",
    labels={
        "classifications": lambda event: None if _parent(event) else decoded(event.get("classifications"))
    },
    metadata=lambda event: {
        key: each for key, each in as_object(event["metadata"]).items() if not key.startswith(_PLUMBING)
    },
)


def _is_event(record: Object) -> bool:
    return bool(as_name(record.get("span_id")) and as_name(record.get("root_span_id")))


def _is_download(record: Object) -> bool:
    """The UI gives a summary of each trace, with no ids."""
    return record.keys() >= _DOWNLOAD and "span_id" not in record


def _is_summary(event: Object) -> bool:
    """It stands for a whole trace, so it counts the calls that it doesn't show."""
    return _ADDED in event or "llm_calls" in as_object(event["metrics"])


def _records(data: Any) -> list[Any]:
    """Those of a page of `fetch` or of BTQL, or the one that it is."""
    whole = as_object(data)
    page = None if "span_id" in whole else first(whole, "events", "data")
    return page if isinstance(page, list) else [data]


def _recognises(data: Any) -> bool:
    """The rows of a data set have the same ids, and are a plain table."""
    if not (records := _records(data)):
        is_empty_fetch = "events" in data and data.keys() <= {"events", "cursor"}
        return bool(is_empty_fetch or data.keys() >= {"schema", "realtime_state"})
    marks = {"span_attributes", "span_parents", "scores", "_xact_id"}
    return any(
        (_is_download(each) and as_object(decoded(each["metrics"])).keys() & {"start", "llm_calls"})
        or (_is_event(each) and each.keys() & marks and not each.get("dataset_id"))
        for each in objects(records[:5])
    )


def _event(record: Object) -> Object:
    """In a CSV, each of these cells is JSON, even one that is a text."""
    event = record | {key: unpacked(record.get(key)) for key in _NESTED}
    if any(isinstance(record.get(key), str) for key in ("metrics", "span_attributes")):
        for key in _TEXTS:
            event[key] = cell = decoded(record.get(key))
            if isinstance(cell, str) and cell.startswith('"'):
                with suppress(ValueError):
                    event[key] = json.loads(cell, strict=False)
    return event


class _Held(NamedTuple):
    place: str
    event: Object


class _Export:
    """Events wait for the last page, as a later page may repeat an earlier version of one."""

    def __init__(self) -> None:
        self._traces: dict[str, dict[str, _Held]] = defaultdict(dict)

    def add(self, traces: Traces, place: str, data: Any) -> None:
        records = _records(data)
        if not records or (records[0] is not data and "cursor" in data):
            traces.pages.chained(place, "events", records and data["cursor"], may_be_last=True)
        for event in map(_event, map(as_object, records)):
            if _is_download(event):
                made_up = traces.made_up_id([event["input"], event.get("output")])
                event.update(span_id=made_up, root_span_id=made_up, span_attributes={"type": "eval"})
                event[_ADDED] = [key for key in event if key.partition(".")[0] not in _COLUMNS]
            if not _is_event(event):
                raise BadRow(_UNKNOWN)
            held, span_id = self._traces[as_name(event["root_span_id"])], as_name(event["span_id"])
            if span_id not in held or _version(event) >= _version(held[span_id].event):
                held[span_id] = _Held(place, event)

    def finish(self, traces: Traces) -> None:
        while self._traces:
            trace_id, by_id = self._traces.popitem()
            held = list(by_id.values())
            root = next((event for _, event in held if not _parent(event)), {})
            # The id of the root's row is the one that Braintrust shows, and that feedback is logged under.
            run_id = as_name(root.get("id")) or trace_id
            _add_spans(traces, run_id, held)
            _add_scores(traces, run_id, held)


def _version(event: Object) -> tuple[int, str]:
    """It has too many digits for a float."""
    digits = as_name(event.get("_xact_id"))
    return len(digits), digits


def _add_spans(traces: Traces, run_id: str, held: list[_Held]) -> None:
    has_timed_task = any(_kind(event) == "task" and _end(event) for _, event in held)
    for place, event in held:
        span, is_evaluation = _EVENT.span(event)._replace(trace=run_id), _kind(event) == "eval"
        # An evaluation's span ends only after its scorers, whose time is not the system's.
        traces.add(place, span._replace(end=None) if is_evaluation and has_timed_task else span)
        if span.parent:
            continue
        task = value_at(event, ("origin.id", "dataset_record_id"))
        # Even without its steps, the root shows whether the run failed.
        traces.add_cells(
            place, run_id, {"task": task, "reference": answer_in(event.get("expected")), "errors": []}
        )
        traces.add_rating_columns(place, run_id, event)
        for column in event.get(_ADDED, ()):
            traces.add_column(place, run_id, column, event[column])
        if is_evaluation or event.get("experiment_id"):
            traces.add_case(place, run_id, event.get("input"), event.get("output"))


def _scores(event: Object) -> Object:
    """With `None` for a scorer that raised, or that passed over the case."""
    spread = {key.removeprefix("scores."): each for key, each in event.items() if key.startswith("scores.")}
    named = as_object(event["scores"]) or spread
    if not named and event.get("error") and value_at(event, "span_attributes.type") == "score":
        return {as_name(value_at(event, _EVENT.name)): None}
    return dict.fromkeys(as_object(value_at(event, "metadata.scorer_errors"))) | named


def _editors(event: Object, name: str) -> list[str]:
    """The people who set this score in Braintrust's own pages, in order, unless a program did so later."""
    changes = [
        each
        for each in sorted(objects(event["audit_data"]), key=_version)
        if (path := value_at(each, "audit_data.path")) == ["scores", name]
        or (path == ["scores"] and name in as_object(value_at(each, "audit_data.to")))
    ]
    if not changes or changes[-1].get("source") != "app":
        return []
    by_people = (each for each in changes if each.get("source") == "app")
    return [as_name(value_at(each, "metadata.user_id")) or UNNAMED_RATER for each in by_people]


def _add_scores(traces: Traces, run_id: str, held: list[_Held]) -> None:
    """A scorer's or a reviewer's span is about its parent, which may repeat its score or average several."""
    below: dict[tuple[str, str], set[str]] = defaultdict(set)
    for _, event in held:
        for name in _scores(event) if _kind(event) in _EVALUATORS else ():
            below[_parent(event), name].add(_kind(event))
    judge = BRAINTRUST_SUMMARY if all(_is_summary(event) for _, event in held) else "braintrust"
    for place, event in held:
        span_id = as_name(event["span_id"])
        about = _parent(event) if _kind(event) in _EVALUATORS else span_id
        for name, value in _scores(event).items():
            score = Score(name, judge, False, value, trace=run_id, span=about, id=span_id)
            editors, told_below = _editors(event, name), below[span_id, name]
            if _kind(event) == "review":
                traces.add_score(place, _review(event, score))
            elif "review" in told_below or (told_below and not editors):
                continue
            elif len(set(editors)) > 1:
                traces.count(_BLENDED)
            elif editors:
                traces.add_score(place, score._replace(by=editors[-1], is_human=True))
            elif verdict := _verdict(event, score):
                traces.add_score(place, verdict)


def _review(event: Object, score: Score) -> Score:
    rater = value_at(event, ("span_attributes.created_by_user_id", *_USERS, "audit_data.0.metadata.user_id"))
    time = nanoseconds(event.get("created")) or 0
    return score._replace(by=as_name(rater) or UNNAMED_RATER, is_human=True, time=time)


def _verdict(event: Object, score: Score) -> Score | None:
    """A summary lists every score of the experiment, so there `None` says only that the run has none."""
    is_scorers = _kind(event) in _EVALUATORS
    raised = as_object(value_at(event, "metadata.scorer_errors")).get(score.rubric)
    if score.value is not None:
        return score._replace(reason=as_name(is_scorers and value_at(event, "metadata.rationale")))
    if error := _error(event if is_scorers else {"error": raised}):
        return score._replace(reason=error, failed=True)
    return score._replace(value=Status.NOT_APPLICABLE.value) if is_scorers else None


def _define(rubric: str, scores: Sequence[Score]) -> Definition | None:
    if rubric in _GRADED:
        return Definition(rubric, "higher", "0.0..1.0")
    return Definition(rubric, "higher") if rubric in _PASS_OR_FAIL else None


def _read(documents: Iterable[Document]) -> Iterator[Item]:
    export = _Export()
    return read_traces(documents, export.add, _CURE, define=_define, finish=export.finish, if_pooled=_WHOSE)


IMPORTER = Importer("braintrust", _read, _recognises, reads_tables=True, yields_to_map=True)
