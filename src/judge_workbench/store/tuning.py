"""The log of the judge versions that have seen a test set. It is only ever appended to."""

import json
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from judge_workbench.errors import InputError
from judge_workbench.files import writing
from judge_workbench.records import Run, digest
from judge_workbench.store.jsonl import encode

FORMAT = 1
FILE_NAME = "tuning.jsonl"
_MARKS = 16


class TuningLog:
    """An entry names its test set by the hashes of a few runs, so it is still known when labels are added."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    def versions(self, rubric: str, test: Sequence[Run]) -> set[str]:
        marks = set(map(_mark, test))
        own = (each for each in self._entries() if each["rubric"] == rubric and marks & set(each["runs"]))
        return {version for each in own for version in each["versions"]}

    def record(self, rubric: str, test: Sequence[Run], judge: str, versions: Sequence[str]) -> None:
        entry = {
            "format": FORMAT,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "rubric": rubric,
            "judge": judge,
            "versions": list(versions),
            "runs": sorted(map(_mark, test))[:_MARKS],
        }
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
                file.write(b"\n" * (file.read(1) not in (b"", b"\n")) + encode(entry))
                file.flush()
                os.fsync(file.fileno())

    def _entries(self) -> Iterator[dict[str, Any]]:
        lines = self.path.read_bytes().splitlines() if self.path.is_file() else []
        for number, line in enumerate(lines, start=1):
            try:
                entry = json.loads(line)
            except (ValueError, RecursionError):
                # A crash cut it short, before anything of test was shown.
                continue
            place = f"{self.path}, line {number}"
            if isinstance(entry, dict) and isinstance(entry.get("format"), int) and entry["format"] > FORMAT:
                raise InputError(
                    f"{place}: this has format {entry['format']}, and this version reads format {FORMAT}. "
                    "Upgrade judge-workbench."
                )
            if not (
                isinstance(entry, dict)
                and "rubric" in entry
                and all(_texts(entry.get(key)) for key in ("versions", "runs"))
            ):
                raise InputError(f"{place}: `judge tune` didn't write this line. Remove it.")
            yield entry


def _texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _mark(run: Run) -> str:
    return digest([run.id, run.task, run.input, run.output], 10)
