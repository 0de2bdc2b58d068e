"""The log of the judge versions that have been measured on a test set. It is only ever appended to."""

import json
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ConfigDict, ValidationError

from judge_workbench.errors import InputError, check_format
from judge_workbench.files import encode_json, writing
from judge_workbench.records import Run, digest
from judge_workbench.records.record import Record

FORMAT = 1
FILE_NAME = "tuning.jsonl"
_MARKS = 16


class TuningEntry(Record):
    """One opening of a test set."""

    model_config = ConfigDict(extra="ignore")

    format: int = FORMAT
    time: str = ""
    rubric: str
    judge: str = ""
    versions: list[str]
    """The fingerprints of the judges that were measured."""
    runs: list[str]
    """The hashes of a few of the test's runs, by which it is still known when labels are added."""


class TuningLog:
    """The `tuning.jsonl` of a results folder, or of the user's home."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    def versions(self, rubric: str, test: Sequence[Run]) -> set[str]:
        marks = set(map(_mark, test))
        own = (each for each in self._entries() if each.rubric == rubric and marks & set(each.runs))
        return {version for each in own for version in each.versions}

    def record(self, rubric: str, test: Sequence[Run], judge: str, versions: Sequence[str]) -> None:
        entry = TuningEntry(
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            rubric=rubric,
            judge=judge,
            versions=list(versions),
            runs=sorted(map(_mark, test))[:_MARKS],
        )
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
                file.write(b"\n" * (file.read(1) not in (b"", b"\n")) + encode_json(entry.to_dict()))
                file.flush()
                os.fsync(file.fileno())

    def _entries(self) -> Iterator[TuningEntry]:
        lines = self.path.read_bytes().splitlines() if self.path.is_file() else []
        for number, line in enumerate(lines, start=1):
            try:
                data = json.loads(line)
            except (ValueError, RecursionError):
                # A crash cut it short, before anything of test was shown.
                continue
            place = f"{self.path}, line {number}"
            check_format(place, "entry", data.get("format") if isinstance(data, dict) else None, FORMAT)
            try:
                yield TuningEntry.model_validate(data)
            except ValidationError:
                raise InputError(f"{place}: `judge tune` didn't write this line. Remove it.") from None


def _mark(run: Run) -> str:
    return digest([run.id, run.task, run.input, run.output], 10)
