"""`judge convert` and `judge export`: write runs as JSONL, and results as one table."""

from dataclasses import replace
from pathlib import Path

from judge_workbench.errors import InputError, option
from judge_workbench.readers import Table
from judge_workbench.readers.files import holds_results
from judge_workbench.records import Label
from judge_workbench.records.record import Omitted, Record
from judge_workbench.store.export import (
    ResultRows,
    dataset_paths,
    export_dataset,
    require_free,
    write_table,
    writer_for,
)
from judge_workbench.workspace.options import Options
from judge_workbench.workspace.questions import questions
from judge_workbench.workspace.source import Source, joined, open_results

_NOT_JSONL = (".csv", ".tsv", ".json", ".xlsx", ".parquet", ".gz")


class ConversionCounts(Record):
    """How many rows were written, and how many bad ones were left out on request."""

    runs: int
    labels: int
    verdicts: int
    skipped_rows: int


class ConvertedFiles(Record):
    """The path of each file. There is none for what the data doesn't have."""

    runs: Omitted[str] = None
    labels: Omitted[str] = None
    verdicts: Omitted[str] = None


class ConversionRecord(Record):
    """What `judge convert` wrote."""

    format: int = 1
    counts: ConversionCounts
    written: ConvertedFiles


class ExportRecord(Record):
    """The table that `judge export` wrote."""

    format: int = 1
    rows: int
    columns: list[str]
    written: str


def convert_data(data: Table, out: Path, options: Options) -> ConversionRecord:
    """Write the runs as our JSONL, with their labels and verdicts beside them."""
    if out.suffix.lower() in _NOT_JSONL or str(out) == "-":
        raise InputError(
            f"{out}: convert writes JSONL files. Give {option('out')} a folder, or a name ending in .jsonl.",
            option="out",
        )
    if holds_results(dataset_paths(out)[0].parent):
        raise InputError(
            f"{out}: these files don't belong in a results folder. Choose another {option('out')}.",
            option="out",
        )
    require_free(dataset_paths(out))
    source, _ = joined(data, options)
    if source.out is not None:
        raise InputError(
            f"{source.out.path}: a results folder is JSONL already. `judge export` makes a table of it."
        )
    dataset = source.dataset
    written = export_dataset(dataset, out)
    runs, labels, verdicts = (str(path) if path in written else None for path in dataset_paths(out))
    return ConversionRecord(
        counts=ConversionCounts(
            runs=len(dataset.runs),
            labels=len(dataset.labels),
            verdicts=len(dataset.verdicts),
            skipped_rows=dataset.skipped_rows,
        ),
        written=ConvertedFiles(runs=runs, labels=labels, verdicts=verdicts),
    )


def export_results(results: Path, out: Path) -> ExportRecord:
    """Write a table with a row for each run: its fields, labels, verdicts and metrics."""
    writer_for(out)
    require_free([out])
    source, folder = open_results(results)
    labels = _counted(source)
    rows, columns = write_table(out, ResultRows(folder.path, source.dataset, source.stored, labels))
    return ExportRecord(rows=rows, columns=columns, written=str(out))


def _counted(source: Source) -> list[Label]:
    """Each rubric's labels, and those that no rubric has had. A table can't say what an earlier one asked."""
    labels = [
        replace(label, rubric=each.name) if label.rubric else label
        for each in questions(source)
        for label in each.labels
    ]
    free = [each for each in source.labels if each.question_digest is None]
    return list(dict.fromkeys([*labels, *free]))
