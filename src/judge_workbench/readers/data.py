"""Files, folders, DataFrames and lists, as runs, labels and verdicts."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Union

from judge_workbench.errors import InputError, WriteError, some
from judge_workbench.readers.choices import Choices
from judge_workbench.readers.files import STANDARD_INPUT, File, find_files, unreadable
from judge_workbench.readers.formats import in_memory
from judge_workbench.readers.formats.detect import chosen_importer, detect
from judge_workbench.readers.formats.imported import Claim, imported_sheet
from judge_workbench.readers.formats.in_memory import is_frame
from judge_workbench.readers.gather import Gatherer, Intake
from judge_workbench.readers.layout import Role
from judge_workbench.readers.sheet import NotData, UnknownColumns
from judge_workbench.records import Dataset, Label, Run

if TYPE_CHECKING:
    from pandas import DataFrame

PathLike: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = Union[
    PathLike, Sequence[PathLike], "DataFrame", Sequence[Mapping[str, Any]], Mapping[str, Any]
]
Kind = Literal["data", "labels", "verdicts"]

_AS_DETECTED = Choices()
_CONTENTS = {"data": "runs, labels or verdicts", "labels": "labels", "verdicts": "verdicts"}


def read_data(source: Table, choices: Choices = _AS_DETECTED) -> Dataset:
    """The runs in a source, with its labels and verdicts.

    A row is a run, unless the table has `rater` and `label`, or `judge` and `verdict`. Then a row is
    an opinion, and the runs are the distinct ids.
    """
    return examine(source, choices).accepted(choices.skip_bad_rows)


def read_labels(source: Table, choices: Choices = _AS_DETECTED) -> list[Label]:
    """The labels in a source, as written. Empty ones are skipped."""
    return examine(source, choices, "labels").accepted(choices.skip_bad_rows).labels


def read_stored_runs(path: Path) -> list[Run]:
    """Runs that we wrote, exactly: no importer is asked, and nothing is filled in from their messages."""
    intake = examine(path, Choices("jsonl"), completes=False)
    # Runs with only ids are no surprise here: their labels and verdicts are stored apart.
    intake.warnings.clear()
    return intake.accepted().runs


def paths_in(source: object) -> list[PathLike]:
    """Nothing, for a table that is already in memory."""
    given: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    return list(given) if all(isinstance(each, str | os.PathLike) for each in given) else []


def examine(source: Table, choices: Choices, kind: Kind = "data", *, completes: bool = True) -> Intake:
    """Whatever can be read of a source, and what is wrong with the rest."""
    chosen_importer(choices.format)
    tables = [source] if kind == "data" else _several(source)
    paths = [path for each in tables for path in paths_in(each)]
    with ExitStack() as stack:
        sheets = [in_memory.read(each, choices) for each in tables if not paths_in(each)]
        name = name_of(paths) if paths else sheets[0].name
        intake = Intake(Dataset(name, [], read_format=choices.format, read_columns=dict(choices.columns)))
        intake.kind = kind
        gatherer = Gatherer(intake, choices, completes=completes)
        for sheet in sheets:
            with _noting(intake, [], None):
                gatherer.add(sheet, kind)
        if paths:
            _read_files(find_files(paths, stack), choices, kind, intake, gatherer, stack)
        gatherer.finish(kind)
    return intake


def _several(source: Any) -> Sequence[Any]:
    """A list that has a DataFrame or a list in it is one of tables, and not of rows."""
    items = source if isinstance(source, list | tuple) else []
    return items if items and not isinstance(items[0], Mapping) and any(map(_is_table, items)) else [source]


def _is_table(item: object) -> bool:
    return is_frame(item) or (isinstance(item, list) and all(isinstance(e, Mapping) for e in item))


def _read_files(
    files: list[File], choices: Choices, kind: Kind, intake: Intake, gatherer: Gatherer, stack: ExitStack
) -> None:
    intake.files = [file.path for file in files]
    role: Role = "among_others" if kind == "data" and len(files) > 1 else kind
    claims: dict[str, list[Claim]] = {}
    unrelated: list[tuple[str, str]] = []
    for file in files:
        with _noting(intake, unrelated, file):
            found = detect(file, choices, stack, alone=len(files) == 1)
            if isinstance(found, Claim):
                claims.setdefault(found.importer.name, []).append(found)
            else:
                gatherer.add(found, role, in_folder=file.in_folder)
    for together in claims.values():
        with _noting(intake, unrelated, None):
            gatherer.add(imported_sheet(together), role)
    if len(unrelated) == len(files):
        intake.refusals += [f"{intake.dataset.name}: no file in this folder has {_CONTENTS[kind]}."]
        intake.refusals += [why for _, why in unrelated]
    elif unrelated:
        intake.warnings.append(
            f"Left out, as no {_CONTENTS[kind]} were found in them: {some([name for name, _ in unrelated])}. "
            "Name one of them to see why."
        )


@contextmanager
def _noting(intake: Intake, unrelated: list[tuple[str, str]], file: File | None) -> Iterator[None]:
    """One file's problem doesn't hide those of the others."""
    try:
        yield
    except InputError as error:
        if isinstance(error, UnknownColumns) and not (file and file.in_folder and intake.tables):
            intake.unknown.append(error)
        if isinstance(error, NotData) and file and file.in_folder:
            unrelated.append((file.name, str(error)))
        else:
            intake.refusals.append(str(error))
            intake.option = intake.option or error.option
    except WriteError:
        raise
    except OSError as error:
        intake.refusals.append(str(unreadable(file.path if file else intake.dataset.name, error)))


def name_of(paths: Sequence[PathLike]) -> str:
    names = ["standard input" if str(path) == STANDARD_INPUT else Path(path).name or "." for path in paths]
    return some(names, 2)
