"""`judge inspect`, `judge convert` and `judge export` as functions."""

from typing import Any

from judge_workbench.api.arguments import checked
from judge_workbench.api.results import CalibrationResult, Result, ScoreResult, folder_of
from judge_workbench.files import expanded
from judge_workbench.readers import Table
from judge_workbench.readers.data import TableInfo
from judge_workbench.readers.mapping import Pairs
from judge_workbench.report.blocks import Block
from judge_workbench.report.inspection import conversion_blocks, export_blocks, inspection_blocks
from judge_workbench.workflows.convert import (
    ConversionCounts,
    ConversionRecord,
    ConvertedFiles,
    ExportRecord,
    convert_data,
    export_results,
)
from judge_workbench.workflows.inspect import (
    InspectionCounts,
    InspectionRecord,
    MetricNeeds,
    RubricNeeds,
    SuggestedMap,
    ValueCounts,
    inspect_data,
)
from judge_workbench.workspace.options import Options, PathLike, keywords


class InspectionResult(Result[InspectionRecord]):
    """How some data was read, what is wrong with it, and what can run on it."""

    name: str
    problems: list[str]
    """What would stop `score`, each with its place and its cure."""
    counts: InspectionCounts
    files: list[TableInfo]
    """Each table's format, and the column that each field is read from."""
    fields: dict[str, int]
    """How many runs have each field."""
    metadata: dict[str, int]
    """How many have each of the other columns."""
    raters: list[ValueCounts]
    judges: list[ValueCounts]
    sample: dict[str, Any] | None
    """The first run, shortened."""
    skipped: list[str]
    """The bad rows that `skip_bad_rows` leaves out."""
    notes: list[str]
    suggested: SuggestedMap | None
    """Its `map` can be given as `map`, if that is what the columns hold."""
    metrics: list[MetricNeeds]
    rubrics: list[RubricNeeds]

    def _blocks(self) -> list[Block]:
        return inspection_blocks(self.record)


class ConversionResult(Result[ConversionRecord]):
    """The JSONL files that `convert` wrote."""

    counts: ConversionCounts
    written: ConvertedFiles
    """The paths of the `runs`, `labels` and `verdicts`: `None` for what the data doesn't have."""

    def _blocks(self) -> list[Block]:
        return conversion_blocks(self.record)


class ExportResult(Result[ExportRecord]):
    """The table that `export` wrote."""

    rows: int
    columns: list[str]
    written: str
    """Its path."""

    def _blocks(self) -> list[Block]:
        return export_blocks(self.record)


@checked
def inspect(
    data: Table,
    *,
    labels: "Table | None" = None,
    verdicts: "Table | None" = None,
    format: str | None = None,
    map: Pairs = None,
    map_label: Pairs = None,
    skip_bad_rows: bool = False,
    skip_unmatched: bool = False,
) -> InspectionResult:
    """Show how data is read, its problems, and which metrics and rubrics can run on it.

    Args:
        data: A file or several, a DataFrame, a list of dicts, a data set's name or a results folder.
        labels: People's labels, as rows of `id`, `rater` and `label`. They replace any that came with the
            runs.
        verdicts: Another tool's verdicts, as rows of `id`, `judge` and `verdict`.
        format: The files' format, if detection gets it wrong.
        map: The column to read each field from, as in `{"output": "reply"}`.
        map_label: The level that a label or a verdict stands for, as in `{"ok": "pass"}`.
        skip_bad_rows: Leave out the rows that can't be read, and count them.
        skip_unmatched: Leave out the labels and verdicts that match no run.

    Returns:
        What was understood. Bad rows and unmatched labels are among its `problems`, and are not raised.

    Raises:
        InputError: A file can't be opened or read at all, or an option can't be used as given.

    Examples:
        >>> runs = [{"id": n, "reply": f"Answer {n}", "human": "pass"} for n in range(3)]
        >>> found = jw.inspect(runs, map={"output": "reply"})
        >>> found.counts.labels, found.fields, found.problems
        (3, {'id': 3, 'output': 3}, [])
    """
    options = Options.of(**keywords(locals(), "data"))
    return InspectionResult(inspect_data(data, options))


@checked
def convert(
    data: Table,
    *,
    out: PathLike,
    labels: "Table | None" = None,
    verdicts: "Table | None" = None,
    format: str | None = None,
    map: Pairs = None,
    map_label: Pairs = None,
    skip_bad_rows: bool = False,
    skip_unmatched: bool = False,
) -> ConversionResult:
    """Write runs, labels and verdicts from any format as JSONL.

    Args:
        data: A file or several, a DataFrame, a list of dicts or a data set's name.
        out: A folder, or a `.jsonl` file that gets its labels and verdicts beside it. No file is overwritten.
        labels: People's labels, as rows of `id`, `rater` and `label`. They replace any that came with the
            runs.
        verdicts: Another tool's verdicts, as rows of `id`, `judge` and `verdict`.
        format: The files' format, if detection gets it wrong.
        map: The column to read each field from, as in `{"output": "reply"}`.
        map_label: The level that a label or a verdict stands for, as in `{"ok": "pass"}`.
        skip_bad_rows: Leave out the rows that can't be read, and count them.
        skip_unmatched: Leave out the labels and verdicts that match no run.

    Returns:
        The files, and how many rows each has.

    Raises:
        InputError: The data can't be read, or a file is in the way.
        WriteError: A file can't be written.

    Examples:
        >>> runs = [{"id": n, "reply": f"Answer {n}", "human": "pass"} for n in range(3)]
        >>> jw.convert(runs, out="runs.jsonl", map={"output": "reply"})
        Wrote 3 runs to runs.jsonl.
        Wrote 3 labels to runs.labels.jsonl.
    """
    options = Options.of(**keywords(locals(), "data", "out"))
    return ConversionResult(convert_data(data, expanded(out), options))


@checked
def export(results: PathLike | ScoreResult | CalibrationResult, *, out: PathLike) -> ExportResult:
    """Write results as a table: a row for each run, with its labels, verdicts and metrics.

    Args:
        results: A results folder, or a result that was saved to one.
        out: A new `.csv`, `.xlsx` or `.parquet` file.

    Returns:
        The table's path, columns and number of rows.

    Raises:
        InputError: `results` is in no results folder, or `out` exists or names no such format.
        WriteError: The file can't be written.

    Examples:
        >>> runs = [{"id": n, "output": f"Answer {n}", "success": n > 0} for n in range(3)]
        >>> table = jw.export(jw.score(runs, out="results"), out="results.csv")
        >>> table.rows, table.written
        (3, 'results.csv')
    """
    return ExportResult(export_results(folder_of(results), expanded(out)))
