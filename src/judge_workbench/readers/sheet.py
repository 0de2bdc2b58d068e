"""Rows of named cells, which every format is read into; their errors; and the limits on their size."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from judge_workbench.errors import InputError, option, quoted
from judge_workbench.readers.importers.importer import Aside, Importer

T = TypeVar("T")


class BadRow(Exception):
    """The cause and the cure of one row's problem. Whoever catches it adds the place."""


def wrong_format(cause: str, cure: str = "Remove it") -> BadRow:
    """For a record that its importer doesn't know, and that may be in another format than the chosen one."""
    return BadRow(f"{cause}. {cure}, or check {option('format')}.")


class NotData(InputError):
    """A file that holds no runs, labels or verdicts at all. In a folder, it is passed over."""


class UnknownColumns(NotData):
    """A table that lacks the columns it needs, though it may have them under other names."""

    def __init__(
        self, cause: str, cure: str, samples: Mapping[str, Sequence[str]], present: Collection[str] = ()
    ) -> None:
        super().__init__(f"{cause} {cure}", option="map")
        self.cause, self.samples, self.present = cause, samples, present
        """The first cells of the columns that nothing reads, and the fields that are read."""


@dataclass(slots=True)
class Row:
    """Plain JSON values by column key. `None` is a cell that was left empty."""

    place: str
    cells: dict[str, Any]
    kind: Literal["run", "label", "verdict"] = "run"
    """Only an importer's rows differ in kind."""

    def read(self, column: str, convert: Callable[[Any], T | None]) -> T | None:
        """The converted cell, or `None` when it is empty or absent."""
        value = self.cells.get(column)
        if value is None:
            return None
        try:
            return convert(value)
        except BadRow as problem:
            raise BadRow(f"in {quoted(column)}, {problem}") from None


Entry = Row | Aside


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    format: str
    entries: Callable[[], Iterator[Entry]]
    """Starts from the top each time. Raises `InputError` at damage that hides the rest of the rows."""
    is_grid: bool = False
    """Whether an empty cell is the only way to write an empty answer."""
    has_decimal_commas: bool = False
    importer: Importer | None = None
    """The one that made the rows, if they come from another tool's file."""

    @property
    def is_imported(self) -> bool:
        return self.importer is not None

    @property
    def has_users_columns(self) -> bool:
        """Whether the user named its columns, so that their usual names apply."""
        return self.importer is None or self.importer.has_users_columns


MAX_LINE = 64_000_000
"""Characters in a line of JSONL or CSV, or in a CSV cell."""

MAX_DOCUMENT = 512_000_000
"""Characters in a JSON value that has to be held whole, such as a tool's log."""

MAX_DEPTH = 100
"""Lists and objects inside one another, within one field."""

MAX_PARQUET_ROWS = 20_000_000
"""A few bytes of Parquet can stand for any number of identical rows."""

ALWAYS_UNPACKED = 256_000_000
MAX_RATIO = 400
"""Past `ALWAYS_UNPACKED` bytes, how many times its own size a compressed file may hold."""

TOO_LONG = (
    f"it is longer than the limit of {MAX_LINE:,} characters. Put each run on its own line, or shorten it."
)
TOO_LARGE = (
    f"it is one JSON value, and larger than the limit of {MAX_DOCUMENT // 10**6} MB. "
    "Save it as JSONL, or export it in parts."
)
TOO_DEEP = f"lists and objects are nested more than {MAX_DEPTH} deep. Flatten them."
TOO_MANY_DIGITS = "it has a number with thousands of digits. Put it in quotes."


def check_unpacked_size(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, packed * MAX_RATIO):
        raise InputError(
            f"{name}: it unpacks to more than {ALWAYS_UNPACKED // 10**6} MB and {MAX_RATIO} times its size, "
            "which is past the limit. If you trust it, save what it holds as uncompressed JSONL or CSV."
        )
