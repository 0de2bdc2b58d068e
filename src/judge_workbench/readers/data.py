"""Read files, folders, DataFrames and lists into one data set, with a report of their notes and problems."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Union

from judge_workbench.errors import InputError, WriteError, counted, option, quoted, some
from judge_workbench.readers.columns import listed, map_option, words_in
from judge_workbench.readers.files import STANDARD_INPUT, File, find_files, unreadable
from judge_workbench.readers.formats import exported, in_memory
from judge_workbench.readers.formats.detect import Claim, chosen_importer, detect, imported_sheet
from judge_workbench.readers.formats.in_memory import is_frame
from judge_workbench.readers.labels import JudgedTexts, joined_to_runs, latest
from judge_workbench.readers.layout import ColumnProfile, Layout, Role, plan_layout, unread
from judge_workbench.readers.mapping import ReadOptions, likely_maps, suggestion
from judge_workbench.readers.runs import RunCollector
from judge_workbench.readers.sheet import NotData, Sheet, UnknownColumns
from judge_workbench.readers.table import BadRows, TableReader, read_table
from judge_workbench.records import Dataset, Label, RecordedVerdict, Run
from judge_workbench.records.run import RUN_FIELDS
from judge_workbench.records.scale import with_definitions
from judge_workbench.records.slices import imply_tasks

if TYPE_CHECKING:
    from pandas import DataFrame

PathLike: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = Union[
    PathLike, Sequence[PathLike], "DataFrame", Sequence[Mapping[str, Any]], Mapping[str, Any]
]
Kind = Literal["data", "labels", "verdicts"]

_AS_DETECTED = ReadOptions()
_CONTENTS = {"data": "runs, labels or verdicts", "labels": "labels", "verdicts": "verdicts"}
_SHOWN = 10
_SHOWN_WHEN_SKIPPED = 3

log = logging.getLogger("judge_workbench")


@dataclass(frozen=True, slots=True)
class TableInfo:
    """How one file or table was read."""

    name: str
    format: str
    rows: int
    fields: dict[str, str]
    """The column that each field, rater or judge is read from."""
    other_columns: list[str]


@dataclass
class ReadReport:
    """The data that could be read from a source, with the notes, warnings and problems of reading it."""

    dataset: Dataset
    judged_texts: list[JudgedTexts] = field(default_factory=list)
    """The runs' texts, as tables of labels or verdicts have them."""
    tables: list[TableInfo] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    bad: BadRows = field(default_factory=BadRows)
    refusals: list[str] = field(default_factory=list)
    """The problems that skipping rows doesn't solve, as nobody can tell how many are lost."""
    option: str | None = None
    """The first option that would cure one of them."""
    files: list[Path] = field(default_factory=list)
    columns: dict[str, object] = field(default_factory=dict)
    """Every column that the tables have, and every path into one that `--map` found."""
    raters: dict[str, str] = field(default_factory=dict)
    """The column of each rater in a user's wide table. Our own exports need no `with_questions`."""
    judges: dict[str, str] = field(default_factory=dict)
    likely: dict[str, str] = field(default_factory=dict)
    """The `--map` to suggest for the columns that nothing reads."""
    unknown: list[UnknownColumns] = field(default_factory=list)
    """The refusals of tables whose columns may only need naming."""
    kind: str = "data"

    @property
    def likely_cure(self) -> dict[str, str]:
        """The `--map` with which a table that was refused may be read."""
        found = (likely_maps(each.samples, each.present, self.kind) for each in self.unknown)
        return next(filter(None, found), {}) if self.refusals else {}

    @property
    def can_skip(self) -> bool:
        """Whether something is left without the bad rows, and nothing else is wrong."""
        return not self.refusals and bool(self.dataset.runs or self.dataset.labels or self.dataset.verdicts)

    def accepted(self, skip_bad_rows: bool = False, *, offer_to_skip: bool = False) -> Dataset:
        """Log the notes and warnings, and return the data; or raise all of its problems at once."""
        bad = self.bad
        if self.refusals or (bad.count and not (skip_bad_rows and self.can_skip)):
            cure = (
                [f"To go on without these rows, add {option('skip_bad_rows', True)}."]
                if offer_to_skip and self.can_skip
                else []
            )
            hint = suggestion(self.likely_cure, self.dataset.read_columns)
            lines = [*self._bad_rows(_SHOWN), *self.refusals[:_SHOWN], *cure]
            keyword = (
                "skip_bad_rows"
                if cure
                else self.option or ("map" if self.refusals and self.unknown else None)
            )
            raise InputError("\n".join(lines) + hint, option=keyword)
        for note in self.notes:
            log.info("%s", note)
        for warning in self.warnings:
            log.warning("%s", warning)
        if bad.count:
            rows = "1 bad row" if bad.count == 1 else f"{bad.count:,} bad rows"
            log.warning("Skipped %s:\n%s", rows, "\n".join(self._bad_rows(_SHOWN_WHEN_SKIPPED)))
        return replace(self.dataset, skipped_rows=bad.count)

    def _bad_rows(self, limit: int) -> list[str]:
        rest = self.bad.count - limit
        return self.bad.problems[:limit] + ([f"... and {rest:,} more."] if rest > 0 else [])


def read_data(source: Table, options: ReadOptions = _AS_DETECTED) -> Dataset:
    """The runs in a source, with its labels and verdicts.

    A row is a run, unless the table has `rater` and `label`, or `judge` and `verdict`. Then a row is
    a rating, and the runs are the distinct ids.
    """
    return examine(source, options).accepted(options.skip_bad_rows)


def read_labels(source: Table, options: ReadOptions = _AS_DETECTED) -> list[Label]:
    """The labels in a source, as written. Empty ones are skipped."""
    return examine(source, options, "labels").accepted(options.skip_bad_rows).labels


def read_stored_runs(path: Path) -> list[Run]:
    """Runs that we wrote, exactly: no importer is asked, and nothing is filled in from their messages."""
    report = examine(path, ReadOptions("jsonl"), completes=False)
    # Runs with only ids are no surprise here: their labels and verdicts are stored apart.
    report.warnings.clear()
    return report.accepted().runs


def paths_in(source: object) -> list[PathLike]:
    """The paths that a source names: none, for a table in memory."""
    given: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    return list(given) if all(isinstance(each, str | os.PathLike) for each in given) else []


def name_of(paths: Sequence[PathLike]) -> str:
    names = ["standard input" if str(path) == STANDARD_INPUT else Path(path).name or "." for path in paths]
    return some(names, 2)


def examine(
    source: Table, options: ReadOptions, kind: Kind = "data", *, completes: bool = True
) -> ReadReport:
    """Read as much of a source as can be read, and report what is wrong with the rest.

    With `completes`, a missing input or output is taken from a run's messages.
    """
    chosen_importer(options.format)
    tables = [source] if kind == "data" else _several(source)
    paths = [path for each in tables for path in paths_in(each)]
    with ExitStack() as stack:
        sheets = [in_memory.read(each, options) for each in tables if not paths_in(each)]
        name = name_of(paths) if paths else sheets[0].name
        report = ReadReport(Dataset(name, [], read_format=options.format, read_columns=dict(options.columns)))
        report.kind = kind
        builder = _DatasetBuilder(report, options, completes=completes)
        for sheet in sheets:
            with _collecting_errors(report, [], None):
                builder.add(sheet, kind)
        if paths:
            _read_files(find_files(paths, stack), options, kind, report, builder, stack)
        builder.finish(kind)
    return report


class _DatasetBuilder:
    """Adds one sheet after another to a `ReadReport`."""

    def __init__(self, report: ReadReport, options: ReadOptions, *, completes: bool = True) -> None:
        self._report, self._options = report, options
        self._runs = RunCollector(completes=completes)
        self._about_others: list[tuple[ColumnProfile, TableReader]] = []
        self._orphans: set[str] = set()

    def add(self, sheet: Sheet, role: Role, *, in_folder: bool = False) -> None:
        mapped = self._options.columns
        profile = ColumnProfile(sheet, filter(None, mapped.values()))
        plan = partial(plan_layout, mapped=mapped, role=role, in_folder=in_folder)
        try:
            reader = read_table(profile, plan, role, self._runs)
        finally:
            self._report.columns |= profile.columns | profile.filled
        for name, column in mapped.items():
            if (
                sheet.importer
                and column in sheet.importer.implied_maps.get(name, ())
                and not profile.has(column)
            ):
                self._report.columns[column] = None
                reader.notes.append(
                    f"{map_option(name, column)} is left out: {sheet.format} files need none."
                )
        if mapped.get("rubric") == "":
            reader.labels = [replace(each, rubric=None) for each in reader.labels]
        if role in ("labels", "verdicts") and sheet.is_imported and not (reader.labels or reader.verdicts):
            cause = f"this {sheet.format} file has no {role}. `judge inspect` shows what it has."
            raise profile.damage or InputError(f"{sheet.name}: {cause}")
        if role == "among_others" and not reader.layout.makes_runs:
            self._about_others.append((profile, reader))
        else:
            self._absorb(profile, reader)

    def finish(self, role: Role) -> None:
        """Join labels and verdicts to their runs. Where no table has runs, their ids become the runs."""
        data, has_runs = self._report.dataset, bool(self._runs.runs)
        for profile, reader in self._about_others:
            if has_runs:
                self._absorb(profile, reader)
            else:
                self.add(profile.sheet, "merged")
        data.runs.extend(self._runs.runs.values())
        imply_tasks(data.runs)
        if lost := self._report.bad.ids - self._runs.runs.keys():
            data.labels[:] = [each for each in data.labels if each.id not in lost]
            data.verdicts[:] = [each for each in data.verdicts if each.id not in lost]
        self._report.bad.ids = lost
        if role not in ("labels", "verdicts"):
            self._join_scores()
        if raters := self._respellings(each.rater for each in data.labels):
            data.labels[:] = [replace(each, rater=raters.get(each.rater, each.rater)) for each in data.labels]
        data.labels[:] = latest(data.labels)
        if judges := self._respellings(each.judge for each in data.verdicts):
            data.verdicts[:] = [
                replace(each, judge=judges.get(each.judge, each.judge)) for each in data.verdicts
            ]
        if not data.runs and role not in ("labels", "verdicts"):
            ids = [*(each.id for each in data.labels), *(each.id for each in data.verdicts)]
            data.runs.extend(map(Run, dict.fromkeys(ids)))
        # Not a refusal: --labels, --metric or a rubric may have a use for the ids and the other columns.
        if data.runs and not (data.labels or data.verdicts or any(map(_has_a_field, data.runs))):
            columns = listed(self._report.columns)
            self._report.warnings.append(
                f"{data.name}: no run has an input, an output or any other field besides its id; the columns "
                f"are {columns}. To read a field from one, use {option('map')}, as in "
                f"{map_option('output', 'outputs.answer')}."
            )

    def _join_scores(self) -> None:
        """Join scores to traces. Those for traces that weren't given are left out, with a warning."""
        report, data = self._report, self._report.dataset
        data.labels[:] = joined_to_runs(data.labels, data.runs)
        data.verdicts[:] = joined_to_runs(data.verdicts, data.runs)
        absent = self._orphans - self._runs.runs.keys()
        given: list[Label | RecordedVerdict] = [*data.labels, *data.verdicts] if absent else []
        if not (strays := [each for each in given if each.id in absent]):
            return
        data.labels[:] = [each for each in data.labels if each.id not in absent]
        data.verdicts[:] = [each for each in data.verdicts if each.id not in absent]
        ids = some([quoted(each) for each in dict.fromkeys(each.id for each in strays)], 3)
        if data.runs:
            report.warnings.append(
                f"{strays[0].place}: scores left out, as they match no run: {len(strays):,} of "
                f"{len(given):,}. They are for {ids}. To count them, give the export of those traces too."
            )
        elif not report.refusals:
            report.option = "labels"
            report.refusals.append(
                f"{data.name}: it has {counted(len(strays), 'score')}, for {ids}, but no trace to read as a "
                f"run. Give the traces too; or give the runs, and this as {option('labels')} or "
                f"{option('verdicts')}."
            )

    def _respellings(self, names: Iterable[str]) -> dict[str, str]:
        """Map each name that differs from a commoner one only in case to that one."""
        usual: dict[str, str] = {}
        meant = {name: usual.setdefault(name.casefold(), name) for name, _ in Counter(names).most_common()}
        slips = {name: other for name, other in meant.items() if name != other}
        self._report.notes += [
            f"Taking {quoted(name)} to be {quoted(other)}." for name, other in slips.items()
        ]
        return slips

    def _absorb(self, profile: ColumnProfile, reader: TableReader) -> None:
        report, layout = self._report, reader.layout
        self._runs.absorb(reader.runs)
        report.dataset.labels.extend(reader.labels)
        report.dataset.verdicts.extend(reader.verdicts)
        defined = report.dataset.definitions
        defined.update(with_definitions(defined, reader.definitions.values()))
        report.judged_texts += reader.judged_texts
        report.warnings += reader.warnings
        self._orphans |= reader.orphans
        report.bad.absorb(reader.bad)
        report.refusals += [str(profile.damage)] if profile.damage else []
        report.tables.append(info := _info(profile, layout))
        if exported.MARK not in profile.columns:
            report.raters |= {name: info.fields[name] for name in layout.raters}
            report.judges |= {name: info.fields[name] for name in layout.judges}
        if exported.MARK not in profile.columns and profile.sheet.has_users_columns and layout.makes_runs:
            report.likely = likely_maps(*unread(profile, layout)) | report.likely
        notes = [*reader.notes, *_guesses(info, layout, self._options)]
        report.notes += [note for note in dict.fromkeys(notes) if note not in report.notes]


def _has_a_field(run: Run) -> bool:
    return any(getattr(run, name) is not None for name in RUN_FIELDS if name != "id")


def _info(profile: ColumnProfile, layout: Layout) -> TableInfo:
    columns, ratings = layout.renaming.columns(profile), layout.rating_columns - {*layout.passed_over}
    fields = {
        name: column
        for name, column in columns.items()
        if name in ratings or name == "id" or (layout.makes_runs and name.partition(".")[0] in RUN_FIELDS)
    }
    others = [name for name in columns if name not in fields and name != exported.MARK]
    return TableInfo(profile.sheet.name, profile.sheet.format, profile.rows, fields, others)


def _guesses(info: TableInfo, layout: Layout, options: ReadOptions) -> list[str]:
    """Notes on each column whose meaning was inferred."""
    notes = []
    usual = {name: column for name, column in info.fields.items() if name != column}
    if guessed := [f"{quoted(usual[name])} as {name}" for name in usual if name not in options.columns]:
        notes.append(f"Reading {', '.join(guessed)}. {option('map')} changes that.")
    if layout.renaming.joins_instruction:
        notes.append(
            'Reading "instruction" and then "input" together as input. '
            f"{map_option('input', 'COLUMN')} takes one."
        )
    if unusual := [name for name in layout.raters if {"human", "ruling"}.isdisjoint(words_in(name))]:
        notes.append(
            f"Reading the columns {some([quoted(each) for each in unusual], 20)} of {info.name} as "
            f"raters. To use only some, name each, as in {map_option('human_1', unusual[0])}."
        )
    if layout.passed_over:
        names = some([quoted(each) for each in layout.passed_over], 20)
        notes.append(f"Leaving out {names}: only the raters or judges that {option('map')} names are read.")
    return notes


def _several(source: Any) -> Sequence[Any]:
    """The tables in a source. A list that has a DataFrame or a list in it is one of tables, not of rows."""
    items = source if isinstance(source, list | tuple) else []
    return items if items and not isinstance(items[0], Mapping) and any(map(_is_table, items)) else [source]


def _is_table(item: object) -> bool:
    return is_frame(item) or (isinstance(item, list) and all(isinstance(e, Mapping) for e in item))


def _read_files(
    files: list[File],
    options: ReadOptions,
    kind: Kind,
    report: ReadReport,
    builder: _DatasetBuilder,
    stack: ExitStack,
) -> None:
    report.files = [file.path for file in files]
    role: Role = "among_others" if kind == "data" and len(files) > 1 else kind
    claims: dict[str, list[Claim]] = {}
    unrelated: list[tuple[str, str]] = []
    for file in files:
        with _collecting_errors(report, unrelated, file):
            found = detect(file, options, stack, alone=len(files) == 1)
            if isinstance(found, Claim):
                claims.setdefault(found.importer.name, []).append(found)
            else:
                builder.add(found, role, in_folder=file.in_folder)
    for together in claims.values():
        with _collecting_errors(report, unrelated, None):
            builder.add(imported_sheet(together), role)
    if len(unrelated) == len(files):
        report.refusals += [f"{report.dataset.name}: no file in this folder has {_CONTENTS[kind]}."]
        report.refusals += [why for _, why in unrelated]
    elif unrelated:
        report.warnings.append(
            f"Left out, as no {_CONTENTS[kind]} were found in them: {some([name for name, _ in unrelated])}. "
            "Name one of them to see why."
        )


@contextmanager
def _collecting_errors(
    report: ReadReport, unrelated: list[tuple[str, str]], file: File | None
) -> Iterator[None]:
    """Add an error to the report in place of raising it, so that one file doesn't hide the others'."""
    try:
        yield
    except InputError as error:
        if isinstance(error, UnknownColumns) and not (file and file.in_folder and report.tables):
            report.unknown.append(error)
        if isinstance(error, NotData) and file and file.in_folder:
            unrelated.append((file.name, str(error)))
        else:
            report.refusals.append(str(error))
            report.option = report.option or error.option
    except WriteError:
        raise
    except OSError as error:
        report.refusals.append(str(unreadable(file.path if file else report.dataset.name, error)))
