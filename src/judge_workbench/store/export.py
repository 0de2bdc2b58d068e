"""Results and data sets as files for other programs: JSONL, CSV, XLSX or Parquet.

No text becomes a formula, none is cut, and the columns have names that we can read again.
"""

import csv
import io
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO, Any

from judge_workbench.errors import InputError, option, some
from judge_workbench.files import encode_json, read_lines, replacing, write_together, writing
from judge_workbench.readers.columns import (
    column_key,
    is_about_ratings,
    is_known,
    judge_columns,
    rater_columns,
)
from judge_workbench.readers.formats import exported
from judge_workbench.readers.formats.exported import DEFINITION, DRAW, MARK, RULING
from judge_workbench.readers.formats.workbook import EXACT_DIGITS, MAX_COLUMNS, MAX_ROWS
from judge_workbench.readers.labels import is_source
from judge_workbench.records import Assessment, Dataset, Label, Run
from judge_workbench.records.run import RUN_FIELDS
from judge_workbench.records.transcript import as_text
from judge_workbench.records.verdict import UNNAMED
from judge_workbench.store.manifest import TOOL, input_row
from judge_workbench.store.measures import VALUES

Cell = str | float | int | bool
Cells = dict[str, Cell]

_METRIC = "metric."
_UNIT_LABELS, _PROBLEMS = "unit_labels", "metric_problems"
_TAKEN = frozenset({"", "metadata", "probability", MARK, DRAW, DEFINITION, _UNIT_LABELS, _PROBLEMS})
# In the order of the columns.
_JUDGE_PARTS = {"": "verdict", "_status": "status", "_probability": "probability", "_reason": "reason"}


class ResultRows:
    """Results as one row for each run. It can be iterated more than once, and holds one row at a time."""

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
            cells = _own(run) | self._ratings(run.id) | measured | self._marks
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
        """A ruling has a column of its own, as its author may have given a label too."""
        return self._column("ruling" if label.adjudicated else label.source, label.rubric, label.rater)

    def _column(self, kind: str, rubric: str | None, name: str) -> str:
        """The column for a rater or a judge.

        With several rubrics, or for labels that people didn't make, its name isn't read back as a rater's.
        """
        key = kind, rubric if self._names_rubrics else None, name
        if key not in self._columns:
            holds = judge_columns if kind == "judge" else rater_columns
            own = column_key(name)
            column = own if kind in ("human", "judge") and holds([own]) else f"{kind}_{own}"
            column = f"{column_key(key[1])}.{column}" if key[1] else column
            while column in self._columns.values() or (is_about_ratings(column) and not holds([column])):
                column += "_verdict" if kind == "judge" else "_label"
            self._columns[key] = column
        return self._columns[key]

    def _ratings(self, run_id: str) -> dict[str, Any]:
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
    is_ours = is_known(name) or is_about_ratings(name) or name in _TAKEN or "." in name or "#" in name
    is_ours = is_ours or name.startswith(RULING)
    is_single = isinstance(value, Cell) and value != "" and not (name == "source" and is_source(value))
    return is_single and name == column_key(name) and not is_ours


WORKBOOK_ADVICE = "A workbook needs room in the temporary folder too, which TMPDIR chooses."
_PARQUET_BATCH = 2000

log = logging.getLogger("judge_workbench")


@dataclass(slots=True)
class _Column:
    kinds: set[type] = field(default_factory=set)
    cells: int = 1
    """How many of a workbook's cells its longest text takes."""


Columns = dict[str, _Column]


def writer_for(path: Path) -> Callable[[IO[bytes], Columns, Iterable[Cells]], None]:
    writer = {".csv": write_csv, ".xlsx": _workbook, ".parquet": _parquet}.get(path.suffix.lower())
    if writer is None:
        raise InputError(f"{path}: the format goes by the name. End it in .csv, .xlsx or .parquet.")
    return writer


def write_table(path: Path, rows: ResultRows) -> tuple[int, list[str]]:
    """Returns the number of rows, and the columns."""
    writer, found, count = writer_for(path), Columns(), 0
    for row in rows:
        count += 1
        for name, value in row.items():
            column = found.get(name) or found.setdefault(name, _Column())
            column.kinds.add(type(_exact(value)))
            if writer is _workbook and isinstance(value, str):
                column.cells = max(column.cells, len(exported.pieces(value)))
    columns = {name: found.get(name, _Column()) for name in rows.ordered(list(found))}
    if writer is _workbook and (
        count >= MAX_ROWS or sum(each.cells for each in found.values()) > MAX_COLUMNS
    ):
        raise InputError(
            f"{path}: a workbook holds {MAX_ROWS:,} rows of {MAX_COLUMNS:,} cells, and these results need "
            "more. Export them as .csv or .parquet."
        )
    with writing(path, WORKBOOK_ADVICE if writer is _workbook else ""), replacing(path) as file:
        writer(file, columns, rows)
    return count, list(columns)


def _exact(value: Cell) -> Cell:
    """As text, if it is a whole number with more digits than a spreadsheet keeps."""
    return str(value) if type(value) is int and abs(value) >= EXACT_DIGITS else value


def write_csv(file: IO[bytes], columns: Collection[str], rows: Iterable[Cells]) -> None:
    def cell(value: Cell) -> Cell:
        if isinstance(value, str):
            return exported.guarded(value.replace("\0", "\u2400"))
        return as_text(value) if isinstance(value, bool) else value

    # Excel needs the byte-order mark. Unquoted, "a;=1" would be split where semicolons are the separator.
    text = io.TextIOWrapper(file, "utf-8-sig", errors="replace", newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(cell, columns))
    writer.writerows([cell(row.get(name, "")) for name in columns] for row in rows)
    text.detach()


def text_cell(sheet: Any, text: str) -> Any:
    """A workbook's cell for text that is already escaped and within the limit."""
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    if exported.guarded(text) != text:
        # So that it stays text when someone edits it.
        cell.quotePrefix = True
    return cell


def _workbook(file: IO[bytes], columns: Columns, rows: Iterable[Cells]) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Runs")
    sheet.freeze_panes = "B2"

    def cells(row: Cells) -> Iterator[Any]:
        for name, column in columns.items():
            value = _exact(row.get(name, ""))
            own = [text_cell(sheet, x) for x in exported.pieces(value)] if isinstance(value, str) else [value]
            yield from own + [None] * (column.cells - len(own))

    sheet.append([text_cell(sheet, exported.escaped(name)) for name in _with_continuations(columns)])
    for row in rows:
        sheet.append(list(cells(row)))
    # After a failed write, openpyxl would leave its archive open, and that prints a traceback.
    book.save(packed := io.BytesIO())
    file.write(packed.getbuffer())
    if long := [name for name, column in columns.items() if column.cells > 1]:
        log.warning(
            "A cell holds %s characters, so longer texts in %s go on in columns such as %s.",
            *(f"{exported.CELL_LIMIT:,}", some(long), exported.continuation(long[0], 2)),
        )


def _with_continuations(columns: Columns) -> Iterator[str]:
    for name, column in columns.items():
        yield name
        yield from (exported.continuation(name, number) for number in range(2, column.cells + 1))


def _parquet(file: IO[bytes], columns: Columns, rows: Iterable[Cells]) -> None:
    import pyarrow
    from pyarrow import parquet

    def kind(column: _Column) -> Any:
        if column.kinds in ({bool}, {int}):
            return pyarrow.bool_() if bool in column.kinds else pyarrow.int64()
        return pyarrow.float64() if column.kinds in ({float}, {int, float}) else pyarrow.string()

    schema = pyarrow.schema({name: kind(column) for name, column in columns.items()})
    texts = {each.name for each in schema if each.type == pyarrow.string()}
    typed = (
        {name: as_text(value) if name in texts else value for name, value in row.items()} for row in rows
    )
    with parquet.ParquetWriter(file, schema) as writer:
        while batch := list(islice(typed, _PARQUET_BATCH)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))


def dataset_paths(out: Path) -> list[Path]:
    """Where the runs, labels and verdicts go: beside `out` if it is named as JSONL, and otherwise in it."""
    if out.suffix.lower() == ".jsonl":
        return [out, out.with_suffix(".labels.jsonl"), out.with_suffix(".verdicts.jsonl")]
    return [out / "runs.jsonl", out / "labels.jsonl", out / "verdicts.jsonl"]


def require_free(paths: Iterable[Path]) -> None:
    """Refuse a path that exists: any file may be someone's input, or hold their notes."""
    for path in paths:
        if path.exists():
            raise InputError(f"{path}: this file exists. Choose another {option('out')}.", option="out")
        if in_the_way := next(filter(Path.is_file, path.parents), None):
            raise InputError(
                f"{in_the_way}: {option('out')} needs a folder here, and it is a file. Choose another.",
                option="out",
            )


def export_dataset(dataset: Dataset, out: Path) -> list[Path]:
    """Write the runs, labels and verdicts that the set has, and return their paths."""
    require_free(paths := dataset_paths(out))
    records: list[Sequence[Any]] = [dataset.runs, dataset.labels, dataset.verdicts]
    files = {path: own for path, own in zip(paths, records, strict=True) if own}
    write_together({path: (_line(each, dataset) for each in own) for path, own in files.items()})
    return list(files)


def _line(record: Any, dataset: Dataset) -> bytes:
    if isinstance(record, Run):
        return encode_json(record.to_dict())
    own = dataset.definitions.get(record.rubric or UNNAMED)
    return encode_json(
        input_row(record) | ({DEFINITION: {"better": own.better, "scale": own.scale}} if own else {})
    )
