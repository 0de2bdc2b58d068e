"""A results folder as one flat row for each run, under column names that we can read again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from judge_workbench.errors import InputError
from judge_workbench.readers.columns import (
    column_key,
    is_about_opinions,
    is_known,
    judge_columns,
    rater_columns,
)
from judge_workbench.readers.formats.exported import DEFINITION, DRAW, MARK, RULING
from judge_workbench.readers.labels import is_source
from judge_workbench.records import Assessment, Dataset, Label, Run
from judge_workbench.records.run import RUN_FIELDS
from judge_workbench.records.transcript import as_text
from judge_workbench.store.jsonl import read_lines
from judge_workbench.store.manifest import TOOL
from judge_workbench.store.measures import VALUES

Cell = str | float | int | bool
Cells = dict[str, Cell]

_METRIC = "metric."
_UNIT_LABELS, _PROBLEMS = "unit_labels", "metric_problems"
_TAKEN = frozenset({"", "metadata", "probability", MARK, DRAW, DEFINITION, _UNIT_LABELS, _PROBLEMS})
# In the order of the columns.
_JUDGE_PARTS = {"": "verdict", "_status": "status", "_probability": "probability", "_reason": "reason"}


class ResultRows:
    """Can be gone through more than once, and holds one row at a time."""

    def __init__(
        self, folder: Path, dataset: Dataset, assessments: list[Assessment], labels: list[Label]
    ) -> None:
        """Of two labels for one cell, the first counts."""
        self._folder, self._runs = folder, dataset.runs
        rubrics = {each.name for each in assessments} | {each.rubric for each in labels if each.rubric}
        self._names_rubrics = len(rubrics) > 1
        self._marks: dict[str, Any] = {MARK: TOOL}
        ways = [e.scale.direction for e in assessments] or [e.better for e in dataset.definitions.values()]
        if len(ways) == 1 and not (assessments and ways == ["higher"]):
            self._marks[DEFINITION] = {"better": ways[0]}
        self._columns: dict[tuple[str, str | None, str], str] = {}
        self._labels: dict[str, list[Label]] = defaultdict(list)
        for label in labels:
            self._labels[label.id].append(label)
            if label.unit is None:
                self._label_column(label)
        self._judges = [
            (self._column("judge", each.name, verdicts.judge.name), verdicts.judgements)
            for each in assessments
            for verdicts in each.verdicts
        ]

    def __iter__(self) -> Iterator[Cells]:
        for run, measured in zip(self._runs, self._measures(), strict=True):
            cells = _own(run) | self._opinions(run.id) | measured | self._marks
            yield {
                column: as_text(value) if isinstance(value, list | dict) else value
                for column, value in cells.items()
                if value is not None
            }

    def ordered(self, found: Sequence[str]) -> list[str]:
        """The run's fields, its other columns, labels, verdicts and metrics. Every judge has a column."""
        judges = [column + part for column, _ in self._judges for part in (*_JUDGE_PARTS, "_error")]
        raters = [column for column in self._columns.values() if column not in judges]
        metrics = [column for column in found if column.startswith(_METRIC)]
        last = [*raters, DRAW, _UNIT_LABELS, *judges, DEFINITION, *metrics, _PROBLEMS, MARK]
        own = [column for column in found if column not in {*RUN_FIELDS, *last}]
        return [
            each for each in (*RUN_FIELDS, *own, *last) if each in found or each in self._columns.values()
        ]

    def _label_column(self, label: Label) -> str:
        """A ruling is no rater's opinion, and its author may have given one too."""
        return self._column("ruling" if label.adjudicated else label.source, label.rubric, label.rater)

    def _column(self, kind: str, rubric: str | None, name: str) -> str:
        """With several rubrics, or for labels that people didn't make, it is no rater's or judge's."""
        key = kind, rubric if self._names_rubrics else None, name
        if key not in self._columns:
            holds = judge_columns if kind == "judge" else rater_columns
            own = column_key(name)
            column = own if kind in ("human", "judge") and holds([own]) else f"{kind}_{own}"
            column = f"{column_key(key[1])}.{column}" if key[1] else column
            while column in self._columns.values() or (is_about_opinions(column) and not holds([column])):
                column += "_verdict" if kind == "judge" else "_label"
            self._columns[key] = column
        return self._columns[key]

    def _opinions(self, run_id: str) -> dict[str, Any]:
        cells: dict[str, Any] = {}
        for label in self._labels.get(run_id, ()):
            cells[DRAW] = cells.get(DRAW) or label.draw
            if label.unit is None:
                cells.setdefault(self._label_column(label), label.label)
            else:
                parts = {
                    "rubric": label.rubric,
                    "unit": label.unit,
                    "rater": label.rater,
                    "label": label.label,
                }
                cells.setdefault(_UNIT_LABELS, []).append(
                    parts | {"adjudicated": True} if label.adjudicated else parts
                )
        for column, judgements in self._judges:
            said = judgements[run_id].to_dict()
            cells |= {column + part: said.get(key) for part, key in _JUDGE_PARTS.items()}
            cells[f"{column}_error"] = said.get("problem")
        return cells

    def _measures(self) -> Iterator[dict[str, Any]]:
        path = self._folder / VALUES
        lines = read_lines(path) if path.is_file() else None
        for run in self._runs:
            line = {"id": run.id, "values": {}} if lines is None else next(lines, None)
            if not (isinstance(line, dict) and line.get("id") == run.id and type(line.get("values")) is dict):
                raise InputError(
                    f"{path}: it doesn't match the runs. Run `judge score {self._folder}` again."
                )
            values = {_METRIC + name: value for name, value in line["values"].items()}
            yield values | {_PROBLEMS: line.get("problems") or None}


def _own(run: Run) -> dict[str, Any]:
    flat = {name: value for name, value in run.metadata.items() if _reads_back(name, value)}
    nested = {name: value for name, value in run.metadata.items() if name not in flat}
    return run.to_dict() | flat | {"metadata": nested or None}


def _reads_back(name: str, value: Any) -> bool:
    """Whether it can have a column of its own and still be the same metadata."""
    is_ours = is_known(name) or is_about_opinions(name) or name in _TAKEN or "." in name or "#" in name
    is_ours = is_ours or name.startswith(RULING)
    is_single = isinstance(value, Cell) and value != "" and not (name == "source" and is_source(value))
    return is_single and name == column_key(name) and not is_ours
