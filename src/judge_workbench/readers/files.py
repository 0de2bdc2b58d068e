"""The files that paths stand for: themselves, those in a folder, or standard input."""

import gzip
import json
import os
import shutil
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from io import BufferedIOBase
from pathlib import Path
from stat import S_ISFIFO, S_ISSOCK
from typing import BinaryIO

from judge_workbench.errors import InputError, WriteError
from judge_workbench.files import expanded, writing_temporary
from judge_workbench.readers.sheet import NotData, check_unpacked_size

STANDARD_INPUT = "-"
_CHUNK = 1 << 20
_GZIP = b"\x1f\x8b"
_NEVER_DATA = (".", "~$", "__MACOSX", "__pycache__")


@dataclass(frozen=True, slots=True)
class File:
    name: str
    """For messages."""
    path: Path
    in_folder: bool = False
    tab: str | None = None
    """The sheet, where it was named as in `book.xlsx#Runs`."""

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def is_gzipped(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(2) == _GZIP

    def open(self) -> BufferedIOBase:
        return gzip.open(self.path) if self.is_gzipped else self.path.open("rb")

    def chunks(self, size: int = _CHUNK) -> Iterator[bytes]:
        """The bytes, unpacked within the limits."""
        with self.path.open("rb") as packed:
            file, unpacked = gzip.GzipFile(fileobj=packed) if self.is_gzipped else packed, 0
            try:
                while chunk := file.read(size):
                    unpacked += len(chunk)
                    check_unpacked_size(self.name, packed.tell(), unpacked)
                    yield chunk
            except (EOFError, zlib.error, gzip.BadGzipFile):
                raise InputError(
                    f"{self.name}: this gzip file is damaged or cut off. Copy it again."
                ) from None

    def unpacked(self, stack: ExitStack) -> "File":
        """For the formats that are read by seeking."""
        if not self.is_gzipped:
            return self
        with writing_temporary(), (path := _scratch(stack)).open("wb") as copy:
            copy.writelines(self.chunks())
        return replace(self, path=path)


def find_files(paths: Sequence[str | os.PathLike[str]], stack: ExitStack) -> list[File]:
    """Each file once, in the order given. What can be read only once is copied until `stack` closes."""
    found: dict[tuple[str, str | None], File] = {}
    for path in dict.fromkeys(paths):
        for file in _files_at(path, stack):
            found.setdefault((os.path.realpath(file.path), file.tab), file)
    names = Counter((file.name, file.tab) for file in found.values())
    return [
        file if names[file.name, file.tab] == 1 else replace(file, name=str(file.path))
        for file in found.values()
    ]


def holds_results(folder: Path) -> bool:
    """Whether it is a results folder, even a damaged one. Other tools write a manifest.json too."""
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
    except (OSError, UnicodeError):
        return False
    except (ValueError, RecursionError):
        return os.path.isfile(folder / "runs.jsonl")  # noqa: PTH113 (Path's raises on a long name)
    return isinstance(manifest, dict) and manifest.get("tool") == "judge-workbench"


def unreadable(name: object, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name}: there is no such file. Check the path.")
    return InputError(f"{name}: it can't be read ({error.strerror}). Check the path and its permissions.")


def _files_at(given: str | os.PathLike[str], stack: ExitStack) -> list[File]:
    if os.fspath(given) == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("- stands for standard input, and nothing is piped in. Name a file instead.")
        return [_copied("standard input", sys.stdin.buffer, stack)]
    if not os.fspath(given):
        raise InputError("The path is empty. Name a file or a folder.")
    path = expanded(given)
    try:
        book, _, tab = str(path).rpartition("#")
        if book.lower().endswith((".xlsx", ".xlsm")) and not path.exists() and Path(book).is_file():
            return [File(Path(book).name, Path(book), tab=tab)]
        mode = path.stat().st_mode
        if S_ISFIFO(mode) or S_ISSOCK(mode):
            with path.open("rb") as pipe:
                return [_copied(str(path), pipe, stack)]
        return _files_in(path) if path.is_dir() else [File(path.name, path)]
    except ValueError:
        raise InputError(f"{str(path)!r} is not a valid path. Check it.") from None
    except WriteError:
        raise
    except OSError as error:
        raise unreadable(error.filename or given, error) from None


def _files_in(folder: Path) -> list[File]:
    if holds_results(folder):
        raise InputError(f"{folder}: this is a results folder. Name it alone, or name a file in it.")
    files = [File(path.relative_to(folder).as_posix(), path, in_folder=True) for path in _walk(folder)]
    if not files:
        raise NotData(f"{folder}: this folder has no files. Check the path.")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(each for each in folder.iterdir() if not each.name.startswith(_NEVER_DATA)):
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink() and not holds_results(path):
            yield from _walk(path)


def _copied(name: str, stream: BinaryIO, stack: ExitStack) -> File:
    with writing_temporary(), (path := _scratch(stack)).open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return File(name, path)


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="judge-"))) / "input"
