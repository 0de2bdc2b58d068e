"""LangSmith's runs, which are spans, with their feedback; and its experiments, with a row for each run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from judge_workbench.readers import cells
from judge_workbench.readers.columns import column_key, is_about_ratings, is_known, name_key, usual_field
from judge_workbench.readers.importers.graded import listed, with_source_columns
from judge_workbench.readers.importers.importer import LANGSMITH_SUMMARY, Document, Importer, Item
from judge_workbench.readers.importers.spans import Names, Score, Traces, nanoseconds, read_traces, value_at
from judge_workbench.readers.importers.spans.content import answer_in
from judge_workbench.readers.importers.spans.scores import UNNAMED_RATER, classes_of, range_of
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
    unpacked,
)
from judge_workbench.records.scale import Definition, Direction, as_number

_FEEDBACK = "feedback."
_DOWNLOAD = frozenset({"id", "inputs", "outputs", "reference_outputs"})
_MEASURES = frozenset({"repetition", "latency", "tokens", "total_cost", "session_name", "status", "error"})


def _is_download(row: Object) -> bool:
    return row.keys() >= _DOWNLOAD and not row.keys().isdisjoint({"run", "latency", "session_name"})


def _is_experiment_row(row: Object) -> bool:
    heads = {key.partition(".")[0] for key in row if "." in key}
    marks = (not heads.isdisjoint({"inputs", "input"}), "feedback" in heads, "execution_time" in row)
    return _is_download(row) or ("outputs" in heads and sum(marks) >= 2)


def _part(row: Object, *names: str) -> Any:
    """An object, whether it is in one column or spread over `inputs.question` and so on."""
    spread = {
        key.partition(".")[2]: decoded(each) if key.endswith(".messages") else each
        for key, each in row.items()
        if key.startswith(tuple(f"{name}." for name in names)) and each is not None
    }
    return spread or first(row, *names)


def _run_of(row: Object) -> Object:
    """In a download, `id` is the example's, and the run is in a cell of its own."""
    inner = as_object(unpacked(row.get("run")))
    run_id, example = row.get("id"), row.get("example_id")
    if _is_download(row):
        names_one_run = "repetition" not in row and "session_name" not in row
        run_id, example = inner.get("id") or (run_id if names_one_run else None), run_id
    return {
        "id": cells.name(run_id) if run_id else None,
        "run_type": "chain",
        "extra": inner.get("extra"),
        "reference_example_id": example,
        "inputs": _part(row, "inputs", "input"),
        "outputs": _part(row, "outputs"),
        "reference_outputs": _part(row, "reference", "reference_outputs"),
        "error": None if cells.is_gap(row.get("error")) else row.get("error"),
        "total_tokens": row.get("tokens"),
        "total_cost": row.get("total_cost"),
    }


def _cells_of(row: Object) -> Object:
    """LangSmith's columns stay beside the fields, so that `--map` can choose otherwise."""
    measured = {
        "system": row.get("session_name"),
        "latency_s": _seconds(first(row, "execution_time", "latency")),
    }
    return measured | {key: each for key, each in row.items() if key not in ("id", "run")}


def _seconds(cell: Any) -> float | None:
    return None if cell is None else cells.amount(cell)


def _score_columns(row: Object) -> dict[str, str]:
    """By the key of their feedback. A download has them under their bare names, like a user's own."""
    if not _is_download(row):
        return {key.removeprefix(_FEEDBACK): key for key in row if key.startswith(_FEEDBACK)}
    others = (key for key in row.keys() - _MEASURES if not (is_known(key) or is_about_ratings(key)))
    return {key: key for key in sorted(others) if as_number(row[key]) is not None or type(row[key]) is bool}


_PEOPLE = "app"
"""The source of what was entered in LangSmith's own pages, such as an annotation queue."""
_IS_LOWER_BETTER: dict[str, Direction] = {"true": "lower", "false": "higher"}

_FEEDBACK_CURE = "(add an export of list_feedback)"
_UNSOURCED = f"Scores read as verdicts, as the file doesn't say whether a person gave them {_FEEDBACK_CURE}"
_AVERAGED = f"Verdicts that are the average of several scores {_FEEDBACK_CURE}"
_BLENDED = f"Scores left out, as feedback_stats blends several raters' answers {_FEEDBACK_CURE}"
_MISSING = "Feedback that the runs count, but that is missing from the export of feedback"
_LOOSE = "Feedback left out, as it is about a whole experiment or compares two"


def _is_feedback(record: Object) -> bool:
    is_marked = "feedback_source" in record or (
        "modified_at" in record and record.keys() & {"score", "value"}
    )
    return record.keys() >= {"run_id", "key"} and bool(is_marked)


def _is_config(record: Object) -> bool:
    return record.keys() >= {"feedback_key", "feedback_config"}


class _Feedback:
    """Summaries wait for the last file, as the feedback that they sum up may follow."""

    def __init__(self) -> None:
        self.columns: dict[tuple[str, str], str] = {}
        """For each rubric and judge that came from a table."""
        self._stats: dict[tuple[str, str], tuple[str, Score, Object]] = {}
        self._exported: dict[tuple[str, str], set[object]] = defaultdict(set)
        self._configs: dict[str, Object] = {}

    def add(self, traces: Traces, place: str, feedback: Object) -> None:
        if not feedback["run_id"] or feedback.get("comparative_experiment_id"):
            traces.count(_LOOSE)
            return
        source = as_object(decoded(feedback.get("feedback_source")))
        kind = _kind(source)
        score = Score(
            as_name(feedback["key"]),
            _rater(source) if kind == _PEOPLE else f"langsmith-{kind or 'api'}",
            kind == _PEOPLE,
            first(feedback, "score", "value"),
            reason=as_name(feedback.get("comment")),
            time=nanoseconds(first(feedback, "modified_at", "created_at")) or 0,
            trace=as_name(feedback.get("trace_id")),
            span=as_name(feedback["run_id"]),
            failed=bool(value_at(feedback, ("extra.error", "error"))),
            id=as_name(feedback.get("id")),
        )
        self._exported[score.span, name_key(score.rubric)].add(score.id or place)
        if (corrected := value_at(feedback, "correction.score")) is None:
            traces.add_score(place, score)
        elif score.is_human:
            traces.add_score(place, score._replace(value=corrected))
        else:
            # LangSmith doesn't record who corrected an evaluator.
            correction = {"by": UNNAMED_RATER, "value": corrected, "id": score.id and f"{score.id} corrected"}
            traces.add_score(place, score)
            traces.add_score(place, score._replace(is_human=True, **correction))

    def add_stats(self, place: str, trace_id: str, run_id: str, key: str, stats: Any) -> None:
        about = Score(key, LANGSMITH_SUMMARY, False, None, trace=trace_id, span=run_id)
        self._stats[run_id, name_key(key)] = (
            place,
            about,
            stats if isinstance(stats, dict) else {"avg": stats},
        )

    def add_cell(self, place: str, run_id: str, key: str, column: str, cell: Any) -> None:
        is_empty = cell is None or cells.is_gap(cell)
        self.add_stats(place, run_id, run_id, key, {"errors": 1} if is_empty else {"avg": cell})
        self.columns[key, LANGSMITH_SUMMARY] = column

    def add_config(self, record: Object) -> None:
        self._configs[name_key(as_name(record["feedback_key"]))] = record

    def finish(self, traces: Traces) -> None:
        for key, (place, about, stats) in self._stats.items():
            if exported := self._exported.get(key):
                traces.count(_MISSING, max(0, _count(stats) - len(exported)))
            else:
                _add_stats(traces, place, about, stats)

    def definition(self, rubric: str, scores: Sequence[Score]) -> Definition | None:
        if (config := self._configs.get(name_key(rubric))) is None:
            return Definition(rubric, scale=classes) if (classes := classes_of(scores)) else None
        low, high = (value_at(config, f"feedback_config.{end}") for end in ("min", "max"))
        better = _IS_LOWER_BETTER.get(str(config.get("is_lower_score_better")).lower())
        return Definition(rubric, better, range_of(low, high, scores) or classes_of(scores))


def _kind(source: Object) -> str:
    return as_name(source.get("type")).lower()


def _rater(source: Object) -> str:
    """The API's feedback has a user too, who only owns the key."""
    return as_name(source.get("user_name") or source.get("user_id")) or UNNAMED_RATER


def _count(stats: Object) -> int:
    """Some servers count only numeric scores in `n`."""
    classes = sum(as_amount(each) or 0 for each in as_object(stats.get("values")).values())
    return int(max(as_amount(stats.get("n")) or 0, classes))


def _add_stats(traces: Traces, place: str, about: Score, stats: Object) -> None:
    given = map(decoded, as_list(stats.get("sources")))
    sources = [each if isinstance(each, dict) else {"type": each} for each in given]
    kinds, classes = set(map(_kind, sources)), list(as_object(stats.get("values")))
    # With no numeric score at all, the average may still be written as 0.
    average = None if stats.get("n") == 0 else stats.get("avg")
    value, is_several = next(iter(classes), None) if average is None else average, _count(stats) > 1
    if (is_several and _PEOPLE in kinds) or (average is None and len(classes) > 1):
        traces.count(_BLENDED)
        return
    if kinds == {_PEOPLE}:
        about = about._replace(by=_rater(sources[0]), is_human=True)
    elif len(kinds) == 1:
        about = about._replace(by=f"langsmith-{min(kinds)}")
    if value is not None and not about.is_human:
        traces.count(_UNSOURCED, not sources)
        traces.count(_AVERAGED, is_several)
    reason = " ".join(filter(None, map(as_name, as_list(stats.get("comments")))))
    traces.add_score(place, about._replace(value=value, reason=reason, failed=bool(stats.get("errors"))))


_TYPES = ("llm", "chain", "tool", "retriever", "embedding", "prompt", "parser")
_NESTED = ("inputs", "outputs", "extra", "feedback_stats", "parent_run_ids", "reference_outputs")
_TOKENS = ("prompt_tokens", "completion_tokens", "total_tokens")
_PLUMBING = ("ls_", "__ls_", "lc_", "langgraph_", "LANGSMITH_", "LANGCHAIN_", "LANGGRAPH_", "usage_metadata")
_UNKNOWN = (
    "it is not a LangSmith run, feedback or row of an experiment. Remove it, or put it in a file of its own."
)
_CURE = "Export the runs with their inputs and outputs."


def _metadata(run: Object) -> Object:
    return as_object(decoded(value_at(run, ("extra.metadata", "metadata", "custom_metadata"))))


def _parent(run: Object) -> Any:
    return run.get("parent_run_id") or next(reversed(as_list(run.get("parent_run_ids"))), None)


def _trace_id(run: Object) -> Any:
    """`dotted_order` is the path from the root, with a time before each id."""
    root = as_name(run.get("dotted_order")).partition(".")[0].partition("Z")[2]
    return run.get("trace_id") or root or (None if _parent(run) else first(run, "id", "run_id"))


def _output(run: Object) -> Any:
    """The SDK wraps whatever a function returns that isn't an object."""
    outputs = run["outputs"]
    return outputs["output"] if as_object(outputs).keys() == {"output"} else outputs


def _usage(run: Object) -> Any:
    """LangSmith writes zeros where it counted nothing."""
    counted = {name: as_amount(value_at(run, (name, f"token_usage.{name}"))) for name in _TOKENS}
    if any(counted.values()):
        return counted
    return _metadata(run).get("usage_metadata") or value_at(run, ("outputs.usage_metadata", "outputs.usage"))


_RUN = Names(
    trace=_trace_id,
    id=("id", "run_id"),
    parent=_parent,
    name="name",
    kind="run_type",
    kinds={"prompt": "other", "parser": "other"},
    start="start_time",
    end="end_time",
    first_token="first_token_time",
    input="inputs",
    output=_output,
    model=lambda run: _metadata(run).get("ls_model_name") or value_at(run, ("outputs.model", "inputs.model")),
    exchange_id="extra.tool_call_id",
    tools="extra.invocation_params.tools",
    usage=_usage,
    cost=lambda run: as_amount(value_at(run, ("total_cost", "costs.total_cost"))) or None,
    error="error",
    # A run's own `session_id` is its project.
    session=lambda run: (
        run.get("thread_id") or first(_metadata(run), "thread_id", "session_id", "conversation_id")
    ),
    user=lambda run: _metadata(run).get("user_id"),
    tags=lambda run: None if _parent(run) else run.get("tags"),
    metadata=lambda run: {key: each for key, each in _metadata(run).items() if not key.startswith(_PLUMBING)},
)


def _is_run(record: Object) -> bool:
    has_ids = record.keys() & {"id", "run_id"} and record.keys() & {"trace_id", "parent_run_id", "inputs"}
    texts = {usual_field(key) or key for key in record.keys() - {"inputs", "outputs"}}
    is_ours = record.keys() & {"input", "output"} or ("output" in texts and "outputs" not in record)
    return as_name(record.get("run_type")).lower() in _TYPES and bool(has_ids) and not is_ours


def _records(data: Any) -> list[Any]:
    """Those of a page of the API, the runs of an example, or the one that it is."""
    page = first(as_object(data), "runs", "items")
    return page if isinstance(page, list) else [data]


def _recognises(data: Any) -> bool:
    if not (records := _records(data)):
        return bool(data.keys() >= {"runs", "cursors"} or data.keys() == {"items", "next_cursor"})
    kinds = (_is_run, _is_feedback, _is_config, _is_experiment_row)
    return any(is_kind(each) for each in objects(records[:5]) for is_kind in kinds)


class _Export:
    def __init__(self) -> None:
        self.feedback = _Feedback()

    def add(self, traces: Traces, place: str, data: Any) -> None:
        holder = as_object(data)
        if holder.keys() & {"cursors", "next_cursor"} or "items" in holder:
            traces.pages.chained(place, "runs", value_at(holder, ("cursors.next", "next_cursor")))
        example = {"reference_outputs": holder.get("outputs")} if "dataset_id" in holder else {}
        for record in map(as_object, _records(data)):
            if _is_run(record):
                self._add_run(traces, place, example | record)
            elif _is_feedback(record):
                self.feedback.add(traces, place, record)
            elif _is_config(record):
                self.feedback.add_config(record)
            elif _is_experiment_row(record):
                self._add_row(traces, place, {column_key(key): each for key, each in record.items()})
            else:
                raise BadRow(_UNKNOWN)

    def _add_run(self, traces: Traces, place: str, given: Object, *, is_case: bool = False) -> None:
        run = given | {key: unpacked(given.get(key)) or None for key in _NESTED}
        traces.add(place, span := _RUN.span(run))
        traces.add_rating_columns(place, span.trace, run)
        for key, stats in as_object(run["feedback_stats"]).items():
            self.feedback.add_stats(place, span.trace, span.id, key, stats)
        if not span.parent:
            example = as_name(run.get("reference_example_id")) or None
            # Even without its steps, the root shows whether the run failed.
            known = {"task": example, "reference": answer_in(run["reference_outputs"]), "errors": []}
            traces.add_cells(place, span.trace, known)
            if is_case or example or "example_version" in _metadata(run):
                traces.add_case(place, span.trace, run["inputs"], run["outputs"])
        for child in listed(run.get("child_runs"), "child_runs"):
            self._add_run(traces, place, child | {"trace_id": span.trace, "parent_run_id": span.id})

    def _add_row(self, traces: Traces, place: str, row: Object) -> None:
        run = _run_of(row)
        run["id"] = run_id = run["id"] or traces.made_up_id([run["inputs"], run["outputs"]])
        self._add_run(traces, place, run, is_case=True)
        traces.add_cells(place, run_id, _cells_of(row))
        for key, column in _score_columns(row).items():
            self.feedback.add_cell(place, run_id, key, column, row[column])


def _read(documents: Iterable[Document]) -> Iterator[Item]:
    export = _Export()
    feedback = export.feedback
    items = read_traces(documents, export.add, _CURE, define=feedback.definition, finish=feedback.finish)
    return with_source_columns(items, feedback.columns)


IMPORTER = Importer("langsmith", _read, _recognises, reads_tables=True, yields_to_map=True)
