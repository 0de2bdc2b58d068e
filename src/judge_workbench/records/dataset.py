"""Runs, with whatever came with them."""

from dataclasses import dataclass, field
from pathlib import PurePath

from judge_workbench.records.draw import Stated
from judge_workbench.records.label import Label, RecordedVerdict
from judge_workbench.records.record import Record
from judge_workbench.records.run import Run
from judge_workbench.records.scale import Definition, Scale
from judge_workbench.records.slices import TasksBy, tasks_by


@dataclass(frozen=True, slots=True)
class FileDigest:
    """A hash of the labels and recorded verdicts that some files had when they were last read."""

    digest: str
    columns: dict[str, str]
    """The `--map` that they were read with."""


class DataDescription(Record):
    """How a result names its runs. A file's folder stays out, as results are shared."""

    name: str
    credit: str | None
    """Who made a named data set, and its licence."""
    constructed: bool
    skipped_rows: int = 0
    tasks_by: list[TasksBy] = []
    """What decided which runs are of one task."""


@dataclass(frozen=True, slots=True)
class Dataset:
    """A user's file or a named data set. Only a named set has a scale, a rubric and a credit."""

    name: str
    runs: list[Run]
    labels: list[Label] = field(default_factory=list)
    verdicts: list[RecordedVerdict] = field(default_factory=list)
    scale: Scale | None = None
    rubric: str | None = None
    """The shipped rubric that asks what the labels answer."""
    credit: str | None = None
    """One sentence on who made the labels, shown beside every result."""
    constructed: bool = False
    """Whether the runs were written as examples, and not recorded from a real system."""
    skipped_rows: int = 0
    """How many bad rows were left out, on request."""
    sampling: Stated | None = None
    """How the user says that the labelled runs were chosen."""
    version: str | None = None
    """A named set's upstream commit, or for a bundled one our own version."""
    samples: tuple[tuple[int, int], ...] = ()
    """For each `--limit` that led to these runs, its seed and how many runs it chose from."""
    read_format: str | None = field(default=None, compare=False)
    read_columns: dict[str, str] = field(default_factory=dict, compare=False)
    """`--format` and `--map`, with which the same files give the same runs again."""
    file_digests: dict[str, FileDigest] = field(default_factory=dict, compare=False)
    """By `data` for the runs' own files, and by flag and name for others, as in `labels week-2.csv`."""
    label_scale: Scale | None = None
    """`--scale` and `--pass-at`, where there are labels and no judge to keep them with."""
    definitions: dict[str, Definition] = field(default_factory=dict, compare=False)
    """By rubric, for every score that came from a tool's file."""
    hint: str = field(default="", compare=False)
    """What to add to an error about missing labels, verdicts or fields: the columns that may hold them."""

    @property
    def file_name(self) -> str:
        """Its name without the folder, as results are shared."""
        return PurePath(self.name).name

    @property
    def description(self) -> DataDescription:
        return DataDescription(
            name=self.file_name,
            credit=self.credit,
            constructed=self.constructed,
            skipped_rows=self.skipped_rows,
            tasks_by=tasks_by(self.runs),
        )
