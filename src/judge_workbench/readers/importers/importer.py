"""The interface of an importer: the documents that it is given, and the rows and notes that it yields."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from judge_workbench.records.scale import Definition

SPAN_IDS, RESPONSE_IDS = "span_ids", "response_ids"
"""The lists in a run's metadata, which stay with it wherever it is stored."""
LANGFUSE_COLUMN, LANGSMITH_SUMMARY, BRAINTRUST_SUMMARY = "langfuse-column", "langsmith", "braintrust-summary"
POOLED = frozenset({LANGFUSE_COLUMN, LANGSMITH_SUMMARY, BRAINTRUST_SUMMARY})
"""The judges of the tables and summaries in which a platform pools people's scores with judges'."""


class Document(NamedTuple):
    """A top-level JSON value, a line of JSONL, or an item of a top-level list."""

    place: str
    """For messages: `spans.jsonl, line 14`."""
    data: Any


class Cells(NamedTuple):
    """A CSV's row as it was written, for a tool whose columns' names hold data, or come more than once."""

    names: list[str]
    values: list[str]


class ImportedRow(NamedTuple):
    """A row for the usual readers, which check it: a run, a long-form label or a long-form verdict."""

    kind: Literal["run", "label", "verdict"]
    place: str
    cells: dict[str, Any]


class Problem(NamedTuple):
    """A record that can't be read. Like a bad row, it stops the reading unless those are to be skipped."""

    place: str
    cause_and_cure: str


class Note(NamedTuple):
    """Something that the user should know of how the file was understood, in a sentence."""

    text: str
    is_warning: bool = False
    """Whether the figures may mislead for it."""


class OrphanScores(NamedTuple):
    """The ids of scores whose traces weren't among the documents. They never become runs."""

    ids: frozenset[str]


Aside = Problem | Note | Definition | OrphanScores
"""A numeric score has a direction only if a `Definition` gives one."""
Item = ImportedRow | Aside


class Archive(Protocol):
    """A zip file whose unpacked size is within the limits."""

    @property
    def name(self) -> str: ...
    @property
    def members(self) -> Sequence[str]: ...
    def json(self, member: str) -> Any: ...


@dataclass(frozen=True, slots=True)
class Importer:
    """How one tool's files are recognised and read.

    `--map` applies to the rows that `read` gives, as to any table's. There are three exceptions:
    `yields_to_map`, `implied_maps`, and a verdict whose row names the `column` that it was read from, which
    is dropped if `--map` gives that column another meaning.
    """

    name: str
    """As `--format` takes it."""
    read: Callable[[Iterable[Document]], Iterator[Item]]
    """Gets the documents of all the files in this format. Raises `InputError` if they hold nothing of use."""
    recognises: Callable[[Any], bool] = lambda data: False
    """Asked of the first documents of a JSON file. It never raises."""
    from_archive: Callable[[Archive], Iterator[Document] | None] = lambda archive: None
    """The documents in a zip file, or `None` if it isn't this tool's."""
    recognises_lines: Callable[[Sequence[str]], bool] = lambda lines: False
    """Asked of the first lines of other text. Each line that isn't empty is then a document, as a `str`."""
    recognises_cells: Callable[[Cells], bool] | None = None
    """Asked of a CSV's first rows. Each row is then a document, as `Cells`."""
    reads_lines: bool = False
    """Whether, when it is chosen, it gets text by the line although it `reads_tables` too."""
    reads_tables: bool = False
    """Whether `recognises` is also asked of a table's first rows. Each row is then a document."""
    is_fault: Callable[[str, str], bool] = lambda judge, rubric: False
    """Whether a stored judge and rubric are one of the tool's own metrics, on which lower is better."""
    has_users_columns: bool = False
    """Whether its runs carry keys that the user named, so that a table's usual names apply."""
    yields_to_map: bool = False
    """Whether its table is read as any other, a run a row, once `--map` says which column has the text."""
    implied_maps: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a field, the tool's columns that it is read from anyway. A `--map` that says so changes nothing."""
