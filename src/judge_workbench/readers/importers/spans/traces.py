"""Gathers spans, in any order and from any number of files, and gives a run for each trace."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from judge_workbench.errors import InputError, option, quoted
from judge_workbench.readers.columns import column_key, is_about_ratings
from judge_workbench.readers.importers.importer import (
    POOLED,
    RESPONSE_IDS,
    SPAN_IDS,
    Document,
    ImportedRow,
    Item,
    Note,
    OrphanScores,
    Problem,
)
from judge_workbench.readers.importers.spans.content import answer_in, question_in
from judge_workbench.readers.importers.spans.conventions import is_useful, scores_of, span_of
from judge_workbench.readers.importers.spans.runs import Tree, run_of
from judge_workbench.readers.importers.spans.scores import Pages, Scores
from judge_workbench.readers.importers.spans.span import Event, LogRecord, RawSpan, Score, Span, iso_time
from judge_workbench.readers.sheet import TOO_DEEP, BadRow
from judge_workbench.readers.values import Object, as_object
from judge_workbench.records import digest
from judge_workbench.records.scale import Definition
from judge_workbench.records.slices import grouped

T = TypeVar("T")
Define = Callable[[str, Sequence[Score]], Definition | None]
"""What a tool says of a rubric, given all its scores."""

_WHOLE = "the trace itself"
_NO_IDS = "a span here has no trace id or no span id, so it belongs to no run. Export it with its ids."
_NOTES = {
    "empty": "Traces left out, as they have nothing of a model in them",
    "silent": "Traces with no text, as the instrumentation didn't capture the messages",
    "cut": "Traces with messages that were cut off, and so are read as plain text",
    "orphaned": "Traces that lack a parent span, and so may be incomplete",
    "partial": "Traces whose tokens or cost are too low, as only some calls to a model report them",
    "evaluated": "Traces whose evaluator spans were left out of the run",
}


@dataclass(slots=True)
class _Trace:
    place: str
    spans: dict[str, Span] = field(default_factory=dict)
    logs: dict[str, list[Event]] = field(default_factory=dict)
    time: int | None = None
    columns: Object = field(default_factory=dict)
    cells: Object = field(default_factory=dict)
    """What the export says of the whole trace, for where its spans say nothing."""
    case: Object = field(default_factory=dict)
    """A test case's texts, which outrank the spans'."""


class Traces:
    def __init__(self, define: Define | None = None, *, keeps_ids: bool = False) -> None:
        self.pages = Pages()
        self._define, self._keeps_ids = define, keeps_ids
        self._traces: dict[str, _Trace] = {}
        self._counts: Counter[str] = Counter()
        self._stems: Counter[str] = Counter()
        self._scores = Scores(self._counts)
        self._held: dict[object, object] = {}

    def add(self, place: str, record: RawSpan | LogRecord) -> None:
        if isinstance(record, LogRecord):
            if record.trace and is_useful(record.event):
                self._trace(record.trace, place).logs.setdefault(record.span, []).append(record.event)
            for score in scores_of(
                RawSpan(record.trace, record.span, "", "", None, None, {}, (record.event,))
            ):
                self.add_score(place, score)
            return
        if not (record.trace and record.id):
            raise BadRow(_NO_IDS)
        trace, span = self._trace(record.trace, place), span_of(record)
        span.prompt, span.reply = tuple(map(self._once, span.prompt)), tuple(map(self._once, span.reply))
        span.tools, span.source = self._once(span.tools), self._once(span.source)
        # Overlapping exports repeat a span, and an early one may have it unfinished.
        if span.id not in trace.spans or _fullness(span) > _fullness(trace.spans[span.id]):
            trace.spans[span.id] = span
        for score in scores_of(record):
            self.add_score(place, score)

    def add_whole(self, place: str, record: RawSpan) -> None:
        """A platform's record of the trace itself, which holds its spans. Its start is the run's time."""
        self.add(place, record._replace(id=_WHOLE, parent="", start=None, end=None))
        self._traces[record.trace].time = record.start

    def add_cells(self, place: str, trace_id: str, cells: Object) -> None:
        """Fields of the run, such as `reference` or `latency_s`, for where the spans don't give them."""
        self._trace(trace_id, place).cells |= {name: each for name, each in cells.items() if each is not None}

    def add_column(self, place: str, trace_id: str, column: str, cell: Any) -> None:
        """A column that the user added to a table of spans. It is the run's if its spans agree on it."""
        trace = self._trace(trace_id, place)
        if cell is None or trace.columns.setdefault(column, cell) in (cell, None):
            return
        if is_about_ratings(column_key(column)):
            raise BadRow(
                f"its {quoted(column)} differs from that of another span of its trace, which is one run. "
                f"Give it on one row of each trace; or add {option('format', 'csv')}, to read each row as a "
                "run."
            )
        trace.columns[column] = None
        self.count("Added columns left out of a run, as they differ between its spans")

    def add_rating_columns(self, place: str, trace_id: str, record: Object) -> None:
        """The raters' and judges' columns that the user added to a record."""
        for column in record:
            if is_about_ratings(column_key(column)):
                self.add_column(place, trace_id, column, record[column])

    def add_case(self, place: str, trace_id: str, given: Any, made: Any) -> None:
        """In an experiment, the scorers saw the task's own input and output, and not the model's."""
        answer = answer_in(made)
        texts = {"input": question_in(given), "output": "" if answer is None else answer}
        self._trace(trace_id, place).case = {name: each for name, each in texts.items() if each is not None}

    def made_up_id(self, content: Any) -> str:
        """For a row that has none: the same at each reading, and different for its equals."""
        stem = digest(content, 12)
        self._stems[stem] += 1
        return f"run-{stem}-{self._stems[stem]}"

    def add_score(self, place: str, score: Score) -> None:
        """Before or after its spans, from any file."""
        self._scores.add(place, score)

    def count(self, what: str, number: int = 1) -> None:
        """For a note of the form `Scores left out, as ...: 3.`"""
        self._counts[what] += number

    def items(self, cure: str, if_pooled: str) -> Iterator[Item]:
        self._held.clear()
        place = next((trace.place for trace in self._traces.values()), None)
        for trace in self._traces.values():
            for span_id, events in trace.logs.items():
                _add_logs(trace, span_id, events)
        scores, found = self._scores.by_run(self._traces, self._holders()), 0
        kept = [score for each in scores.values() for score, _ in each]
        for trace_id in sorted(self._traces, key=lambda each: (_start(self._traces[each]), each)):
            trace = self._traces.pop(trace_id)
            if (cells := self._run(trace)) is not None:
                found += 1
                yield ImportedRow("run", trace.place, {"id": trace_id} | cells)
                yield from self._scores.rows(trace_id, scores.pop(trace_id, []))
        if place and not found and not scores:
            raise InputError(
                f"{place}: neither this trace nor any other has a call to a model or a tool. {cure}"
            )
        if scores:
            yield OrphanScores(frozenset(scores))
        for run_id, apart in scores.items():
            yield from self._scores.rows(run_id, apart)
        for rubric, alike in grouped(kept, lambda score: score.rubric).items():
            if self._define and (definition := self._define(rubric, alike)):
                yield definition
        if if_pooled and any(score.by in POOLED for score in kept):
            yield Note(if_pooled)
        yield from self.pages.warnings()
        yield from (Note(f"{text}: {count:,}.") for text, count in self._counts.items() if count)

    def _trace(self, trace_id: str, place: str) -> _Trace:
        if trace_id not in self._traces:
            self._traces[trace_id] = _Trace(f"{place}, trace {trace_id}")
        return self._traces[trace_id]

    def _once(self, value: T) -> T:
        """The first copy of an equal value, since each call repeats the history and the tools."""
        return cast("T", self._held.setdefault(value, value))

    def _run(self, trace: _Trace) -> Object | None:
        for span in trace.spans.values() if _WHOLE in trace.spans else ():
            span.parent = span.parent or (_WHOLE if span.id != _WHOLE else "")
        ids = _ids(trace) if self._keeps_ids else {}
        tree = Tree(trace.spans.values())
        cells = run_of(tree)
        if any(trace.case.values()):
            cells = (cells or {}) | trace.case
            if len(cells.get("messages", ())) == 1:
                del cells["messages"]  # An answer alone is no conversation.
        if cells is None:
            self.count(_NOTES["empty"])
            return None
        used = tree.of_kind("model", "tool")
        lines = [line for span in used for line in span.prompt + span.reply if line.role != "tool"]
        gaps = {
            "silent": not cells.keys() & {"input", "output"},
            "cut": any(line.text.startswith(('[{"role"', '[{"parts"', '{"messages"')) for line in lines),
            "orphaned": any(span.parent and span.parent not in trace.spans for span in used),
            "partial": any(map(tree.is_partial, ("total_tokens", "cost_usd"))),
            "evaluated": tree.has_evaluations,
        }
        self._counts.update({_NOTES[key]: int(has) for key, has in gaps.items()})
        metadata = cells.get("metadata", {}) | as_object(trace.cells.get("metadata")) | ids
        if time := trace.time or _start(trace):
            if "time" in metadata:
                metadata["own_time"] = metadata["time"]
            metadata["time"] = iso_time(time)
        return trace.columns | trace.cells | cells | ({"metadata": metadata} if metadata else {})

    def _holders(self) -> dict[str, dict[str, str]]:
        """For each span or response that a score names, the span in each trace that has it."""
        wanted = {each for score in self._scores for each in (score.span, score.response) if each}
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for trace_id, trace in self._traces.items() if wanted else ():
            for span in trace.spans.values():
                for each in wanted.intersection((span.id, span.exchange_id)):
                    found[each][trace_id] = span.id
        return found


def read_traces(
    documents: Iterable[Document | Problem],
    add: Callable[[Traces, str, Any], None],
    cure: str,
    *,
    define: Define | None = None,
    keeps_ids: bool = False,
    finish: Callable[[Traces], None] = lambda traces: None,
    if_pooled: str = "",
) -> Iterator[Item]:
    """`add` takes in one document at its place, or raises `BadRow`. `cure` is for when no trace is of use.

    `keeps_ids` is for a source whose scores may name only a span or a response, and may arrive later.
    `finish` adds what had to wait for the last document.
    `if_pooled` is the note for when some verdicts may be people's scores.
    """
    traces = Traces(define, keeps_ids=keeps_ids)
    for document in documents:
        if isinstance(document, Problem):
            yield document
            continue
        try:
            add(traces, *document)
        except BadRow as problem:
            yield Problem(document.place, str(problem))
        except RecursionError:
            yield Problem(document.place, TOO_DEEP)
    finish(traces)
    yield from traces.items(cure, if_pooled)


def _fullness(span: Span) -> tuple[int, bool, int]:
    return span.end or 0, span.kind != "other", len(span.prompt) + len(span.reply)


def _start(trace: _Trace) -> int:
    return min((span.start for span in trace.spans.values() if span.start), default=0)


def _ids(trace: _Trace) -> Object:
    """Of the spans that get scored: the outermost, and those that aren't mere plumbing."""
    spans = [span for span in trace.spans.values() if span.kind != "other" or not span.parent]
    responses = {span.exchange_id for span in spans if span.exchange_id and span.kind != "tool"}
    found = {SPAN_IDS: sorted(span.id for span in spans), RESPONSE_IDS: sorted(responses)}
    return {key: ids for key, ids in found.items() if ids}


def _add_logs(trace: _Trace, span_id: str, events: list[Event]) -> None:
    events.sort(key=lambda event: event.time)
    told = span_of(RawSpan("", span_id, "", "", events[0].time, None, {}, tuple(events)))
    if told.kind == "other":
        return
    span = trace.spans.setdefault(span_id, told)
    span.kind = told.kind if span.kind == "other" else span.kind
    span.prompt, span.reply = span.prompt or told.prompt, span.reply or told.reply
    span.tools, span.amounts = span.tools or told.tools, span.amounts or told.amounts
