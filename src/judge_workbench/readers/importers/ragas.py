"""Ragas data sets of one turn or many, with their scores, and its annotation files."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any
from unicodedata import normalize

from judge_workbench.errors import some
from judge_workbench.readers import cells
from judge_workbench.readers.columns import column_key
from judge_workbench.readers.importers.graded import (
    Graded,
    ToolScore,
    each_read,
    expected_call,
    listed,
    rubric_name,
    tally,
    tool_call,
    with_verdicts,
)
from judge_workbench.readers.importers.importer import Document, ImportedRow, Importer, Item, Note
from judge_workbench.readers.sheet import BadRow, wrong_format
from judge_workbench.readers.values import Object, as_list, as_name, as_object, decoded, first, objects
from judge_workbench.records import digest
from judge_workbench.records.run import RUN_FIELDS
from judge_workbench.records.scale import Definition, Direction, Scale, as_number


def _read_annotations(files: Iterable[Document], as_run: Callable[[Object], Object]) -> Iterator[Item]:
    """A sample that several metrics judged is one run."""
    rows: dict[tuple[str, int], list[ImportedRow]] = defaultdict(list)
    occurrences: Counter[tuple[str, str]] = Counter()
    uncorrected: Counter[str] = Counter()

    def add(place: str, sample: Object, rubric: str, is_binary: bool) -> None:
        if not isinstance(sample.get("metric_input"), dict):
            raise BadRow("it has no metric_input. Export the annotations again.")
        run = as_run(sample["metric_input"])
        content = digest(run)
        occurrences[rubric, content] += 1
        own = rows[content, occurrences[rubric, content]]
        if not own:
            # Several answers to one question are not independent.
            own.append(
                ImportedRow("run", place, {"task": f"question-{digest(run.get('input', run), 8)}"} | run)
            )
        outputs = _outputs(sample, "prompt_output")
        said = {"verdict": sample.get("metric_output"), "reason": outputs.get("reason")}
        own.append(ImportedRow("verdict", place, {"rubric": rubric, "judge": "ragas", **said}))
        if (label := _label(sample, is_binary)) is None:
            uncorrected[f"for {rubric}"] += 1
        else:
            own.append(ImportedRow("label", place, {"rubric": rubric, "rater": "human", "label": label}))

    for place, data in files:
        for metric, given in data.items():
            samples = as_list(given)
            binary = all(sample.get("metric_output") in (0, 1, None) for sample in objects(samples))
            numbered = [Document(f"{place}, {metric} {at}", each) for at, each in enumerate(samples, 1)]
            yield from each_read(numbered, partial(add, rubric=rubric_name(metric), is_binary=binary))
    if rows:
        yield Note("These labels were given with the metric's verdict in view, which can raise agreement.")
    if uncorrected:
        yield Note(
            f"Scores that were neither accepted nor corrected give no label ({tally(uncorrected)}), so the "
            "rest flatter the judge."
        )
    for own in rows.values():
        yield from own


def _outputs(sample: Object, key: str) -> Object:
    """With several prompts, no one output is the metric's."""
    prompts = list(as_object(sample.get("prompts")).values())
    return as_object(as_object(prompts[0]).get(key)) if len(prompts) == 1 else {}


def _label(sample: Object, is_binary: bool) -> Any:
    verdict, accepted = sample.get("metric_output"), sample.get("is_accepted")
    edited = first(_outputs(sample, "edited_output"), "verdict", "score")
    if sample.get("target") is not None:
        return sample["target"]
    if edited is not None and edited != verdict:
        return edited
    if accepted is False and is_binary and verdict is not None:
        # As Ragas reads it when it trains a metric.
        return int(not verdict)
    return verdict if accepted is True else None


_FIELDS = {
    **dict.fromkeys(("user_input", "question"), "input"),
    **dict.fromkeys(("response", "answer"), "output"),
    "retrieved_contexts": "contexts",
    "ground_truth": "reference",
    "retrieved_context_ids": "retrieved",
    "reference_context_ids": "relevant",
}
_ROLES = {"human": "user", "ai": "assistant", "tool": "tool"}
_NOT_A_SCORE = re.compile("human|label|^judge|^probability$|^unnamed")
_SAMPLE = {*_FIELDS, "contexts", "reference", "reference_contexts", "ground_truths", "id"}

# The built-in metrics of 0.1 to 0.4, by their range.
_SHARES = (
    *("faithfulness", "faithfulness_with_hhem", "faithful_rate", "relevance_rate", "factual_correctness"),
    *("multi_modal_faithfulness", "multi_modal_relevance", "quoted_spans_alignment", "summary_score"),
    *("context_precision", "context_precision_with_reference", "context_precision_without_reference"),
    *("llm_context_precision_with_reference", "llm_context_precision_without_reference"),
    *("non_llm_context_precision_with_reference", "non_llm_context_recall", "non_llm_string_similarity"),
    *("id_based_context_precision", "id_based_context_recall", "context_recall", "context_entity_recall"),
    *("context_utilization", "context_relevance", "context_relevancy", "response_groundedness"),
    *("answer_accuracy", "nv_accuracy", "nv_context_relevance", "nv_response_groundedness"),
    *("bleu_score", "rouge_score", "chrf_score", "data_compare_score"),
    *("agent_goal_accuracy", "tool_call_accuracy", "tool_call_f1", "topic_adherence"),
    *("noise_sensitivity", "noise_sensitivity_relevant", "noise_sensitivity_irrelevant"),
)
_COSINES = ("answer_relevancy", "answer_similarity", "semantic_similarity", "answer_correctness")
_GRADES = (
    *("domain_specific_rubrics", "rubrics_score_with_reference", "rubrics_score_without_reference"),
    *("labelled_rubrics_score", "reference_free_rubrics_score"),
)
_OWN_GRADES = ("instance_rubrics", "instance_specific_rubrics", "rubrics_score")
_FAULTS = ("harmfulness", "maliciousness")
_CHECKS = (
    *("coherence", "correctness", "conciseness", "exact_match", "string_present"),
    *("llm_sql_equivalence_with_reference", "sql_semantic_equivalence"),
)
_SCALES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_SHARES, ("0.0..1.0",)),
    # A cosine is seldom negative, and Ragas doesn't clip it.
    **dict.fromkeys(_COSINES, ("0.0..1.0", "-1.0..1.0")),
    **dict.fromkeys(_GRADES, ("1..5",)),
    **dict.fromkeys(_OWN_GRADES, ()),
    **dict.fromkeys((*_FAULTS, *_CHECKS), ("binary",)),
}
# A column that begins with one of these is a score, whatever its values.
_METRICS = (*_SHARES, *_COSINES, *_GRADES, *_OWN_GRADES, "llm_context_", "non_llm_", "nv_")
_MODE = re.compile(r"\(mode=[^)]*\)$")


def _is_annotation_file(data: Any) -> bool:
    return any(
        "metric_input" in as_object(each) for own in as_object(data).values() for each in as_list(own)[:1]
    )


def _is_conversation(user_input: Any) -> bool:
    turns = decoded(user_input)
    return isinstance(turns, list) and any(as_name(as_object(turn).get("type")) in _ROLES for turn in turns)


def _recognises(data: Any) -> bool:
    """A sample with only the usual columns is left to the table reader, which knows them."""
    row = as_object(data)
    is_sample = "user_input" in row or {"question", "answer", "contexts"} <= row.keys()
    has_scores = is_sample and _has_scores(row)
    is_ours = bool(row.keys() & {"input", "output", "messages", "rater", "verdict"})
    return (is_sample and not is_ours and (has_scores or _is_conversation(row.get("user_input")))) or (
        _is_annotation_file(data)
    )


def _has_scores(row: Object) -> bool:
    """Anyone may name a column `correctness`, so such a name counts only among Ragas's own."""
    numbers = {key: number for key, value in row.items() if (number := as_number(value)) is not None}
    is_plain = all(key in _SAMPLE or key in _CHECKS or not key or _NOT_A_SCORE.search(key) for key in row)
    critics = (*_FAULTS, *_CHECKS) if is_plain else _FAULTS
    return any(key.startswith(_METRICS) or (key in critics and n in (0, 1)) for key, n in numbers.items())


def _read(documents: Iterable[Document]) -> Iterator[Item]:
    runs: list[Graded] = []
    annotated: list[Document] = []
    for place, data in documents:
        if _is_annotation_file(data):
            annotated.append(Document(place, data))
        else:
            yield from each_read([Document(place, data)], lambda at, row: runs.append(Graded(at, _run(row))))
    if columns := _score_columns(runs):
        yield Note(f"Reading {some(columns, 20)} as Ragas scores, with ragas_ before each name.")
    for column in columns:
        # The prefix keeps its share of supported claims apart from our own `faithfulness`, and so on.
        rubric = f"ragas_{rubric_name(column)}"
        values = [_score(run.cells.pop(column, None)) for run in runs]
        yield from _definition(rubric, column, {value for value in values if isinstance(value, float)})
        for run, value in zip(runs, values, strict=True):
            run.scores.append(ToolScore(rubric, "ragas", value))
    yield from with_verdicts(runs)
    for metric in dict.fromkeys(metric for _, data in annotated for metric in data):
        if better := _direction(metric):
            yield Definition(rubric_name(metric), better)
    yield from _read_annotations(annotated, _run)


def _score(cell: Any) -> float | str | None:
    """A text stays as it is, to be counted as off the scale."""
    if (score := as_number(cell)) is None:
        return None if cells.is_gap(str(cell)) else cells.text(cell)
    # Ragas adds up to 1e-8 to its divisors, and so writes 1 as 0.9999999999, which misses a mark of 1.
    return round(score, 3) + 0.0 if abs(score - round(score, 3)) < 5e-7 else score


def _metric(column: str) -> str:
    return column_key(_MODE.sub("", normalize("NFKC", column)))


def _direction(column: str) -> Direction | None:
    if (metric := _metric(column)) not in _SCALES:
        return None
    return "lower" if metric in _FAULTS or metric.startswith("noise_sensitivity") else "higher"


def _definition(rubric: str, column: str, values: set[float]) -> Iterator[Definition]:
    """A user's own metric has none. A built-in one may have been rescaled, or given other grades."""
    if better := _direction(column):
        scales = ((text, Scale.from_text(text)) for text in _SCALES[_metric(column)])
        fits = (text for text, scale in scales if all(scale.parse(value) is not None for value in values))
        yield Definition(rubric, better, next(fits, None))


def _run(sample: Object) -> Object:
    run = {_FIELDS.get(key, key): value for key, value in sample.items()}
    if all(run.get(field) is None for field in ("input", "output", "contexts")):
        raise wrong_format("it has no user_input and no response", "Give it one")
    if _is_conversation(run.get("input")):
        run["messages"] = list(_messages(listed(run.pop("input"), "turns")))
    if (calls := run.pop("reference_tool_calls", None)) is not None:
        run["expected_calls"] = [
            expected_call(c.get("name"), c.get("args")) for c in listed(calls, "tool calls")
        ]
    return {key: value for key, value in run.items() if value is not None or key not in RUN_FIELDS}


def _messages(turns: list[Object]) -> Iterator[Object]:
    """Ragas gives calls no ids, so results answer them in order."""
    waiting: list[str] = []
    for number, turn in enumerate(turns):
        message: Object = {"role": _ROLES.get(as_name(turn.get("type"))), "content": turn.get("content")}
        if calls := listed(turn.get("tool_calls"), "tool calls"):
            waiting = [f"call_{number}_{at}" for at in range(1, len(calls) + 1)]
            message["tool_calls"] = [
                tool_call(name, call.get("name"), call.get("args"))
                for name, call in zip(waiting, calls, strict=True)
            ]
        elif message["role"] == "tool" and waiting:
            message["tool_call_id"] = waiting.pop(0)
        yield message


def _score_columns(runs: list[Graded]) -> list[str]:
    """The numeric columns of built-in metrics, and any other that stays between 0 and 1."""
    numbers: dict[str, list[float | None]] = defaultdict(list)
    for run in runs:
        for column, value in run.cells.items():
            if (key := column_key(column)) not in RUN_FIELDS and not _NOT_A_SCORE.search(key):
                own = numbers[column]
                if not cells.is_gap(str(value)):
                    own.append(as_number(value))
    built_in = [
        column
        for column, own in numbers.items()
        # One spoilt cell doesn't hide a known metric's other scores.
        if column.startswith(_METRICS)
        and (None not in own or (_direction(column) and own.count(None) < len(own)))
    ]
    return [
        column
        for column, own in numbers.items()
        if column in built_in or (own and all(n is not None and 0 <= n <= 1 for n in own))
    ]


def _is_fault(judge: str, rubric: str) -> bool:
    return judge == "ragas" and _direction(rubric.removeprefix("ragas_").partition("_mode_")[0]) == "lower"


IMPORTER = Importer("ragas", _read, _recognises, reads_tables=True, is_fault=_is_fault)
