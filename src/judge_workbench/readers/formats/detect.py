"""Detect a file's format, and whether an importer claims it as another tool's output."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

from judge_workbench.errors import InputError, option, quoted, some
from judge_workbench.readers.columns import IsKnown, column_key, is_known
from judge_workbench.readers.files import HEAD_BYTES, File, TextFile, ZipArchive, open_archive
from judge_workbench.readers.formats import delimited, parquet, workbook
from judge_workbench.readers.formats.delimited import as_written
from judge_workbench.readers.formats.json_text import JsonFile, is_json
from judge_workbench.readers.formats.json_values import ParsedJson, as_rows
from judge_workbench.readers.importers import importers
from judge_workbench.readers.importers.importer import Aside, Document, ImportedRow, Importer, Problem
from judge_workbench.readers.mapping import ReadOptions
from judge_workbench.readers.sheet import (
    TOO_DEEP,
    TOO_LONG,
    BadRow,
    Entry,
    NotData,
    Row,
    Sheet,
    UnknownColumns,
)
from judge_workbench.readers.values import plain

_FIRST_LINES = 20
_FIRST_OBJECTS = 10


@dataclass(frozen=True, slots=True)
class Claim:
    """A file that an importer will read."""

    name: str
    importer: Importer
    documents: Callable[[], Iterator[Document | Aside]]

    def yields_to_map(self, options: ReadOptions, first: Iterable[object] | None = None) -> bool:
        """Whether `--map` names a column of text, so that the file is read as a plain table after all.

        JSON records, of which `first` has some, yield only if the map names a key that the tool's runs lack.
        """
        is_mapped = any(map(options.columns.get, ("input", "output", "messages")))
        if not (is_mapped and options.format is None and self.importer.yields_to_map):
            return False
        if first is None:
            return True
        mapped = {column.partition(".")[0] for column in options.columns.values() if column}
        keys = {key for record in first if isinstance(record, dict) for key in record} - {"metadata"}
        return any(not is_known(head) for head in mapped & {column_key(e).partition(".")[0] for e in keys})


def _claim_archive(file: File, archive: ZipArchive, chosen: Importer | None) -> Claim | None:
    asked = [chosen] if chosen else importers().values()
    importer = next((each for each in asked if each.from_archive(archive) is not None), None)
    if importer is None:
        return None

    def documents() -> Iterator[Document]:
        with open_archive(file.name, file.path) as reopened:
            yield from importer.from_archive(reopened) or ()

    return Claim(file.name, importer, documents)


def _claim_json(source: JsonFile, chosen: Importer | None) -> Claim | None:
    first = source.first_values()
    importer = chosen or _recogniser(first)

    def documents() -> Iterator[Document | Aside]:
        yield from source.text.notes
        for value in source.values():
            yield Document(value.place, value.data) if isinstance(value, ParsedJson) else value

    return Claim(source.text.name, importer, documents) if importer else None


def claim_objects(
    name: str, objects: Callable[[], Iterator[tuple[str, object]]], chosen: Importer | None
) -> Claim | None:
    """Python's values, each with its place, taken as the lines of a JSONL file would be."""

    def documents() -> Iterator[Document | Problem]:
        for place, value in objects():
            try:
                yield Document(place, plain(value, depth=-1))
            except BadRow as problem:
                yield Problem(place, str(problem))

    first = [each.data for each in islice(documents(), _FIRST_OBJECTS) if isinstance(each, Document)]
    importer = chosen or _recogniser(first)
    return Claim(name, importer, documents) if importer else None


def _recogniser(first: list[Any]) -> Importer | None:
    return next((each for each in importers().values() if any(map(each.recognises, first))), None)


def _claim_lines(text: TextFile, chosen: Importer | None) -> Claim | None:
    first = [line for line in text.head.split("\n") if line.strip()][:_FIRST_LINES]
    importer = chosen or next((each for each in importers().values() if each.recognises_lines(first)), None)

    def documents() -> Iterator[Document | Aside]:
        yield from text.notes
        for number, line in enumerate(text.lines(), 1):
            place = f"{text.name}, line {number}"
            if line is None:
                yield Problem(place, TOO_LONG)
            elif line.strip():
                yield Document(place, line.removesuffix("\n"))

    return Claim(text.name, importer, documents) if importer else None


def _claim_cells(text: TextFile, chosen: Importer | None) -> Claim | None:
    for importer in [chosen] if chosen else importers().values():
        if importer.recognises_cells and (rows := as_written(text, importer.recognises_cells)):
            break
    else:
        return None
    return Claim(text.name, importer, lambda: chain(text.notes, rows()))


def _claim_table(sheet: Sheet, chosen: Importer | None) -> Claim | None:
    asked = [each for each in ([chosen] if chosen else importers().values()) if each.reads_tables]
    first = []
    # The table reader reports damage, along with the bad rows before it.
    with suppress(InputError):
        first = [each.cells for each in islice(sheet.entries(), _FIRST_LINES) if isinstance(each, Row)]
    importer = next((each for each in asked if chosen or any(map(each.recognises, first))), None)

    def documents() -> Iterator[Document | Aside]:
        for entry in sheet.entries():
            yield Document(entry.place, entry.cells) if isinstance(entry, Row) else entry

    return Claim(sheet.name, importer, documents) if importer else None


def imported_sheet(claims: Sequence[Claim]) -> Sheet:
    """All of one importer's files together, as a trace or a test collection may span several."""
    name, importer = some([claim.name for claim in claims], 2), claims[0].importer

    def entries() -> Iterator[Entry]:
        aside: list[Aside] = []

        def documents() -> Iterator[Document]:
            for claim in claims:
                for each in claim.documents():
                    if isinstance(each, Document):
                        yield each
                    else:
                        aside.append(each)

        try:
            for item in importer.read(documents()):
                yield from aside
                aside.clear()
                yield from _rows(item) if isinstance(item, ImportedRow) else [item]
        except RecursionError:
            raise InputError(f"{name}: {TOO_DEEP}") from None
        except InputError:
            yield from aside
            raise
        yield from aside

    return Sheet(name, importer.name, entries, importer=importer)


def _rows(found: ImportedRow) -> Iterator[Row | Problem]:
    for row in as_rows(found.place, found.cells):
        yield Row(row.place, row.cells, found.kind) if isinstance(row, Row) else row


TABLE_FORMATS = ("csv", "tsv", "json", "jsonl", "xlsx", "parquet")
_TABS = (".tsv", ".tab")
_TABLE_SUFFIXES = (
    ".csv",
    *_TABS,
    ".json",
    ".jsonl",
    ".ndjson",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".parquet",
    ".eval",
)


def chosen_importer(name: str | None) -> Importer | None:
    """The importer that `--format` names, if it names one and not a kind of table."""
    if name is None or name in TABLE_FORMATS:
        return None
    if name not in importers():
        names = ", ".join([*TABLE_FORMATS, *importers()])
        raise InputError(
            f"{option('format')} {quoted(name)}: there is no such format. Choose one of {names}.",
            option="format",
        )
    return importers()[name]


def detect(file: File, options: ReadOptions, stack: ExitStack, *, alone: bool) -> Sheet | Claim:
    """The file as a sheet, or an importer's claim to it. Unless it is `alone`, nothing stays in memory."""
    if file.in_folder and file.suffix not in _TABLE_SUFFIXES:
        return _despite_its_name(file, options, stack)
    return _detect(file, options, stack, alone)


def _despite_its_name(file: File, options: ReadOptions, stack: ExitStack) -> Sheet | Claim:
    """Detect a folder's file that isn't named as a table. It can't be CSV, as a README may look like one."""
    try:
        found = _detect(file, ReadOptions(columns=options.columns), stack, alone=False)
    except InputError as error:
        raise NotData(str(error)) from None
    if isinstance(found, Sheet) and found.format not in ("jsonl", "parquet", options.format):
        raise NotData(f"{file.name}: its name is not that of a table.")
    return found


def _detect(file: File, options: ReadOptions, stack: ExitStack, alone: bool) -> Sheet | Claim:
    head = next(file.chunks(HEAD_BYTES), b"")
    if head.startswith(b"PK\x03\x04"):
        return _zipped(file.unpacked(stack), options)
    if head.startswith(b"PAR1") and not head[4:5].isalnum():
        _expect(file, options, "parquet", is_table=True)
        return _offered(parquet.read(file.unpacked(stack)), options)
    text = TextFile(file, head)
    if options.format in ("xlsx", "parquet"):
        _expect(file, options, "text")
    chosen, may_import = chosen_importer(options.format), options.format not in TABLE_FORMATS
    # Before JSON, as such a header may begin with `[`.
    if may_import and (claim := _claim_cells(text, chosen)) and not claim.yields_to_map(options):
        return claim
    # Before JSON, as a program's own prints may lie between the spans that it printed.
    if options.format is None and (claim := _claim_lines(text, None)):
        return claim
    if options.format in ("json", "jsonl") or (options.format not in ("csv", "tsv") and is_json(text)):
        source = JsonFile(text, by_line=options.format == "jsonl")
        sheet = source.sheet(options.is_known)
        found: Sheet | Claim = sheet
        if may_import and (not chosen or chosen.reads_tables) and source.is_one_table(options.is_known):
            found = _offered(sheet, options)
        elif may_import and (claim := _claim_json(source, chosen)):
            found = found if claim.yields_to_map(options, source.first_values()) else claim
        if not alone:
            source.forget()
        return found
    tabs = options.format == "tsv" or (options.format is None and file.suffix in _TABS)
    if chosen and (chosen.reads_lines or not chosen.reads_tables) and (claim := _claim_lines(text, chosen)):
        return claim
    return _grid(partial(delimited.read, text, prefer_tabs=tabs), options)


def _grid(read: Callable[[IsKnown], Sheet], options: ReadOptions) -> Sheet | Claim:
    try:
        table = read(options.is_known)
    except UnknownColumns:
        # A tool's table may have none of our names, such as MLflow's `inputs` and `outputs`.
        with suppress(InputError):
            if isinstance(found := _offered(read(bool), options), Claim):
                return found
        raise
    return _offered(table, options)


def _offered(table: Sheet, options: ReadOptions) -> Sheet | Claim:
    """The claim of an importer that recognises the table; otherwise the table."""
    if options.format in TABLE_FORMATS:
        return table
    claim = _claim_table(table, chosen_importer(options.format))
    return table if claim is None or claim.yields_to_map(options) else claim


def _zipped(file: File, options: ReadOptions) -> Sheet | Claim:
    with open_archive(file.name, file.path) as archive:
        if not workbook.is_workbook(archive):
            claim = _claim_archive(file, archive, chosen_importer(options.format))
            if claim is None:
                raise NotData(
                    f"{file.name}: this zip file is not an XLSX workbook or a tool's log. Unpack it and name "
                    "the folder; or, if it is a spreadsheet, save it as XLSX or CSV."
                )
            _expect(file, options, claim.importer.name)
            return claim
    _expect(file, options, "xlsx", is_table=True)
    return _grid(partial(workbook.read, file), options)


def _expect(file: File, options: ReadOptions, actual: str, *, is_table: bool = False) -> None:
    chosen = chosen_importer(options.format)
    if options.format not in (None, actual) and not (is_table and chosen and chosen.reads_tables):
        raise NotData(
            f"{file.name}: its format is {actual}, not {options.format}. Leave out {option('format')}.",
            option="format",
        )
