"""MLflow's tables of evaluation results, and what MLflow says of its built-in metrics."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from judge_workbench.readers import cells
from judge_workbench.readers.columns import column_key, is_about_ratings, usual_field
from judge_workbench.readers.importers.graded import (
    Graded,
    ToolScore,
    each_read,
    rubric_name,
    with_source_columns,
    with_verdicts,
)
from judge_workbench.readers.importers.importer import Document, Importer, Item
from judge_workbench.readers.importers.spans.content import answer_in, question_in
from judge_workbench.readers.sheet import BadRow, wrong_format
from judge_workbench.readers.values import Object, as_object, decoded, first
from judge_workbench.records.scale import Definition, Direction, Scale

_SCORE = re.compile(r"(?P<metric>.+)/(?P<suffix>score|value)")
_VERSIONED = re.compile(r".+/v\d+/score")
_REASONS = ("error_message", "justification", "rationale")
_COLUMNS = {
    "id": ("trace_id", "request_id"),
    "input": ("inputs", "request"),
    "output": ("outputs", "predictions", "response"),
    "reference": ("targets", "target", "expected_response/value"),
    "latency_s": ("latency",),
}
_LIKE_OURS = ("faithfulness", "relevance")
"""Under our rubrics of these names, MLflow's grades would be read on another scale: its worst as a pass."""
_SHARE = "0.0..1.0"
_METRICS: dict[str, tuple[Direction, str | None]] = {
    "answer_(similarity|correctness|relevance)|faithfulness|relevance": ("higher", "1..5"),
    r"rouge(1|2|l|lsum)|bleu|(precision|recall|ndcg)_at_\d+": ("higher", _SHARE),
    "toxicity": ("lower", _SHARE),
    "(flesch_kincaid|ari)_grade_level": ("lower", None),
}
# The other scorers of `mlflow.genai` answer yes or no, and yes is good, even for `pii_detection`.
_SCORERS: dict[str, tuple[Direction, str | None]] = {
    "retrieval_relevance[/_]precision": ("higher", _SHARE),
    "user_frustration": ("higher", "unresolved,resolved,none"),
}


def definition(rubric: str, values: Iterable[Any], *, of_scorer: bool) -> Definition | None:
    """Of a metric of `mlflow.evaluate`, or of a scorer. Values off its scale show a user's own namesake."""
    for names, (better, scale) in (_SCORERS if of_scorer else _METRICS).items():
        if re.fullmatch(names, rubric):
            known = Scale.from_text(scale) if scale else None
            fits = not known or all(known.parse(each) is not None for each in values if each is not None)
            return Definition(rubric, better, scale) if fits else None
    return None


def _recognises(data: Any) -> bool:
    keys = set(map(column_key, as_object(data)))
    has_texts = not keys.isdisjoint({"inputs", "outputs", "request"}) or (
        "trace_id" in keys and "output" not in keys
    )
    stems = [found["metric"] for key in keys if (found := _SCORE.fullmatch(key))]
    has_reasons = any(f"{stem}/{reason}" in keys for stem in stems for reason in _REASONS)
    return any(map(_VERSIONED.fullmatch, keys)) or has_reasons or bool(stems and has_texts)


def _read(documents: Iterable[Document]) -> Iterator[Item]:
    runs: list[Graded] = []
    yield from each_read(documents, lambda place, row: runs.append(Graded(place, _run(row))))
    columns = dict.fromkeys(column for run in runs for column in run.cells)
    sources = {}
    for found in filter(None, map(_SCORE.fullmatch, columns)):
        given = [_grade(run.cells.get(found[0])) for run in runs]
        # Expectations have columns of the same form.
        if found[0].startswith("expected_") or any(isinstance(each, list | dict) for each in given):
            continue
        rubric = rubric_name(found["metric"].removesuffix("/v1"))
        if rubric in _LIKE_OURS and found["suffix"] == "score":
            rubric = f"mlflow_{rubric}"
        for run, value in zip(runs, given, strict=True):
            reasons = [run.cells.pop(f"{found['metric']}/{each}", None) for each in _REASONS]
            run.scores.append(ToolScore(rubric, "mlflow", value, next(filter(None, reasons), None)))
            if is_about_ratings(found[0]):
                run.cells.pop(found[0], None)
        sources[rubric, "mlflow"] = found[0]
        name = re.sub(r"/v\d+$", "", found["metric"])
        if known := definition(name, given, of_scorer=found["suffix"] == "value"):
            yield replace(known, rubric=rubric)
    yield from with_source_columns(with_verdicts(runs), sources)


def _grade(cell: Any) -> Any:
    """`none` is a grade of `user_frustration`."""
    return None if cell != "none" and cells.is_gap(cell) else decoded(cell)


def _run(given: Object) -> Object:
    """MLflow's columns stay beside the fields, so that `--map` can choose otherwise."""
    row = {column_key(key): value for key, value in given.items()}
    if not any(map(_SCORE.fullmatch, row)):
        raise wrong_format("it has no column such as answer_correctness/v1/score")
    if all(value is None for key, value in row.items() if not _SCORE.fullmatch(key)):
        raise BadRow("it has scores, but nothing of a run. If it is a row of units or of totals, remove it.")
    taken = {usual_field(key) or key for key in row.keys() - {"response"}}
    for name, columns in _COLUMNS.items():
        if name not in taken and not row.keys().isdisjoint(columns):
            value = first(row, *columns)
            # In the results of `mlflow.genai`, a request is the function's arguments.
            value = decoded(value) if "request" in row else value
            row[name] = question_in(value) if name == "input" else answer_in(value)
    return row


IMPORTER = Importer("mlflow-table", _read, _recognises, reads_tables=True, has_users_columns=True)
