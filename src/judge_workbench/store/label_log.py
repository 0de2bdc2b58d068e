"""The append-only log of what raters did. Several processes may write to it at once."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from typing import IO, Any, get_args

from judge_workbench.errors import raise_problems
from judge_workbench.files import encode_json, writing
from judge_workbench.readers import cells, column_key
from judge_workbench.readers.labels import check_label_format, label_in
from judge_workbench.readers.sheet import BadRow, Row
from judge_workbench.records.label import Action, Entry, last_words, moment
from judge_workbench.records.slices import grouped
from judge_workbench.store.manifest import input_row

_OUR_START = b'{"format": '
_TIME = re.compile(rb'"time": ?"([^"]+)"')
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_ACTIONS: dict[str, Action] = {each: each for each in get_args(Action)}


class LabelLog:
    """The `labels.jsonl` of a results folder."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def current(self) -> list[Entry]:
        """Each rater's latest entry on each item, unless it withdrew their label."""
        return current_entries(self.entries())

    def entries(self) -> list[Entry]:
        """Oldest first, as a merge may shuffle the lines. One with no time follows all that are above it."""
        found, problems = [], []
        for place, line in self._lines():
            try:
                found += _entries(_row(place, line))
            except BadRow as problem:
                problems.append(f"{place}: {problem}")
        raise_problems(problems)
        own = [moment(each.time) for each in found]
        so_far = accumulate((each or _LONG_AGO for each in own), max)
        times = [each or latest for each, latest in zip(own, so_far, strict=True)]
        return [entry for _, entry in sorted(zip(times, found, strict=True), key=lambda each: each[0])]

    def append(self, entries: Sequence[Entry]) -> None:
        """The entries are on disk when this returns. If it raises `WriteError`, none of them is."""
        from filelock import FileLock

        lines = b"".join(encode_json(_written(each)) for each in self._timed(entries))
        lock = FileLock(self.path.with_name(f".{self.path.name}.lock"))
        with writing(self.path), lock, self.path.open("a+b", buffering=0) as file:
            end = _end_last_line(file)
            try:
                while lines:
                    lines = lines[file.write(lines) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(end)
                raise

    def _timed(self, entries: Sequence[Entry]) -> Iterator[Entry]:
        """A rater's change must outlast the line that it changes, even one from a clock that ran ahead."""
        now, ahead = datetime.now(UTC).replace(microsecond=0), {}
        written = _TIME.findall(self.path.read_bytes()) if self.path.is_file() else []
        if any((moment(each.decode("ascii", "replace")) or now) > now for each in set(written)):
            ahead = {each.label.item: moment(each.time) for each in self.entries() if each.time}
        for each in entries:
            yield replace(each, time=each.time or max(now, ahead.get(each.label.item) or now).isoformat())

    def _lines(self) -> Iterator[tuple[str, bytes]]:
        if self.path.is_file():
            with self.path.open("rb") as file:
                for number, line in enumerate(file, start=1):
                    if line.strip() and not _is_torn(line):
                        yield f"{self.path}, line {number}", line
                    if not line.endswith(b"\n"):
                        # It is being written, and reading on would take its other half for a line.
                        return


def current_entries(entries: Sequence[Entry]) -> list[Entry]:
    """Each rater's latest entry on each item, under each wording of each rubric. Oldest first."""
    by_wording = grouped(entries, lambda each: each.label.asked)
    kept = {id(each) for own in by_wording.values() for each in last_words(own)}
    return [each for each in entries if id(each) in kept]


def _is_torn(line: bytes) -> bool:
    """Whether a crash cut this line short, so that its rater was never told that it was saved."""
    # After a power cut, a file can have its new size and zeros for its new bytes.
    start = line.rstrip(b"\0")
    if line.endswith(b"\n") or not (start.startswith(_OUR_START) or _OUR_START.startswith(start)):
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


def _end_last_line(file: IO[bytes]) -> int:
    """Make the file ready for a new line, and give its size."""
    file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
    if file.read(1) not in (b"", b"\n"):
        file.seek(0)
        whole, newline, last = file.read().rpartition(b"\n")
        if _is_torn(last):
            file.truncate(len(whole + newline))
        else:
            file.write(b"\n")
    return file.seek(0, os.SEEK_END)


def _row(place: str, line: bytes) -> Row:
    try:
        data = json.loads(line)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise BadRow(
            'this is not a JSON object in UTF-8. Write it as {"id": ..., "rater": ..., "label": ...}.'
        )
    row = Row(place, {column_key(name): value for name, value in data.items()})
    check_label_format(row)
    return row


def _entries(row: Row) -> list[Entry]:
    action = row.read("action", lambda value: cells.choice(value, _ACTIONS, "label, cant-tell or withdraw"))
    labels = action in (None, "label")
    if labels and "label" not in row.cells:
        raise BadRow("it has no `label`. Add one, or remove the line.")
    said = row.read("label", cells.shared_word) if labels else ""
    if labels and not said:
        return []
    label = label_in(row, row.read("rater", cells.shared_name) or "human", said or "")
    note, time = row.read("note", cells.text) or None, row.read("time", cells.text)
    return [Entry(label, action or "label", note, time)]


def _written(entry: Entry) -> dict[str, Any]:
    row = input_row(entry.label)
    if entry.action != "label":
        row |= {"label": None, "action": entry.action}
    return row | ({"note": entry.note} if entry.note else {}) | {"time": entry.time}
