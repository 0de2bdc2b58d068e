"""Other tools' files: which importer they belong to, and what it makes of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from judge_workbench.errors import InputError, some
from judge_workbench.readers.files import File
from judge_workbench.readers.formats.archive import ZipArchive, open_archive
from judge_workbench.readers.formats.delimited import as_written
from judge_workbench.readers.formats.json_text import JsonFile
from judge_workbench.readers.formats.json_values import Parsed, as_rows
from judge_workbench.readers.formats.text import TextFile
from judge_workbench.readers.importers import importers
from judge_workbench.readers.importers.importer import Aside, Document, Found, Importer, Problem
from judge_workbench.readers.sheet import TOO_DEEP, TOO_LONG, BadRow, Entry, Row, Sheet
from judge_workbench.readers.values import plain

_FIRST_LINES = 20
_FIRST_OBJECTS = 10


@dataclass(frozen=True, slots=True)
class Claim:
    """A file that an importer will read."""

    name: str
    importer: Importer
    documents: Callable[[], Iterator[Document | Aside]]


def claim_archive(file: File, archive: ZipArchive, chosen: Importer | None) -> Claim | None:
    asked = [chosen] if chosen else importers().values()
    importer = next((each for each in asked if each.from_archive(archive) is not None), None)
    if importer is None:
        return None

    def documents() -> Iterator[Document]:
        with open_archive(file.name, file.path) as reopened:
            yield from importer.from_archive(reopened) or ()

    return Claim(file.name, importer, documents)


def claim_json(source: JsonFile, chosen: Importer | None) -> Claim | None:
    first = source.first_values()
    importer = chosen or _recogniser(first)

    def documents() -> Iterator[Document | Aside]:
        yield from source.text.notes
        for value in source.values():
            yield Document(value.place, value.data) if isinstance(value, Parsed) else value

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


def claim_lines(text: TextFile, chosen: Importer | None) -> Claim | None:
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


def claim_cells(text: TextFile, chosen: Importer | None) -> Claim | None:
    for importer in [chosen] if chosen else importers().values():
        if importer.recognises_cells and (rows := as_written(text, importer.recognises_cells)):
            break
    else:
        return None
    return Claim(text.name, importer, lambda: chain(text.notes, rows()))


def claim_table(sheet: Sheet, chosen: Importer | None) -> Claim | None:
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
                yield from _rows(item) if isinstance(item, Found) else [item]
        except RecursionError:
            raise InputError(f"{name}: {TOO_DEEP}") from None
        except InputError:
            yield from aside
            raise
        yield from aside

    return Sheet(
        name,
        importer.name,
        entries,
        is_imported=True,
        has_users_columns=importer.has_users_columns,
        implied_maps=importer.implied_maps,
    )


def _rows(found: Found) -> Iterator[Row | Problem]:
    for row in as_rows(found.place, found.cells):
        yield Row(row.place, row.cells, found.kind) if isinstance(row, Row) else row
