"""Input files: find them from paths, unpack gzip and zip within the limits, and decode their text."""

import gzip
import json
import os
import shutil
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from io import BufferedIOBase, TextIOWrapper
from pathlib import Path
from stat import S_ISFIFO, S_ISSOCK
from typing import IO, Any, BinaryIO, TextIO, cast

from judge_workbench.decoding import WINDOWS_1252, NotText, encoding_of
from judge_workbench.errors import InputError, WriteError, quoted
from judge_workbench.files import expanded, writing_temporary
from judge_workbench.readers.importers.importer import Note
from judge_workbench.readers.sheet import (
    MAX_DOCUMENT,
    MAX_LINE,
    TOO_DEEP,
    TOO_LARGE,
    NotData,
    check_unpacked_size,
)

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


HEAD_BYTES = 4096
_HEAD_CHARACTERS = 100_000
_SAVE_AS_TEXT = "Save the table as CSV, JSONL, XLSX or Parquet."
_UNREAD = {
    b"\xd0\xcf\x11\xe0": f"it is an old Excel or Office file, or has a password. {_SAVE_AS_TEXT}",
    b"\x1f\x8b": "it is compressed twice. Unpack it first.",
    b"\x28\xb5\x2f\xfd": "it is compressed with zstd. Unpack it first, or use gzip.",
    b"\xfd7zXZ": "it is compressed with xz. Unpack it first, or use gzip.",
    b"BZh91AY": "it is compressed with bzip2. Unpack it first, or use gzip.",
    b"version https://git-lfs": "it is a Git LFS pointer, not the data. Run `git lfs pull`.",
}


class TextFile:
    """A file that is known to decode to its end. Every line ending reads as `\\n`."""

    def __init__(self, file: File, first_bytes: bytes) -> None:
        self.file, self.name = file, file.name
        _refuse_other_kinds(file.name, first_bytes)
        try:
            self.encoding = encoding_of(file.name, file.chunks)
        except NotText:
            raise NotData(f"{file.name}: it is not a text file. {_SAVE_AS_TEXT}") from None
        guessed = self.encoding == WINDOWS_1252
        self.notes = [Note(f"{file.name} is not UTF-8, so it was read as Windows-1252.")] if guessed else []
        with self.open() as text:
            self.head = text.read(_HEAD_CHARACTERS).lstrip("\ufeff")
            if not self.head.strip("\x1a").strip() and not text.read(1):
                raise NotData(f"{file.name}: the file is empty. Check that it was saved in full.")

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with TextIOWrapper(cast("IO[bytes]", self.file.open()), self.encoding) as text:
            yield text

    def lines(self) -> Iterator[str | None]:
        """Each line with its ending, or `None` in place of one that is past the limit."""
        with self.open() as text:
            line = text.readline(MAX_LINE + 1).lstrip("\ufeff")
            while line:
                if line[-1] == "\n":
                    yield line
                elif len(line) < MAX_LINE:
                    yield line.removesuffix("\x1a")
                else:
                    yield None
                    while line and line[-1] != "\n":
                        line = text.readline(MAX_LINE)
                line = text.readline(MAX_LINE + 1)


def _refuse_other_kinds(name: str, head: bytes) -> None:
    for signature, problem in _UNREAD.items():
        if head.startswith(signature):
            raise InputError(f"{name}: {problem}")
    if head.startswith(b"%PDF-"):
        raise NotData(f"{name}: it is a PDF. {_SAVE_AS_TEXT}")
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head:
        raise NotData(f"{name}: it is a tar archive. Unpack it, and name the folder.")


if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
# zipfile unpacks all the zstd that it reads, whatever size the member declares.
_STEP = 4096


class ZipArchive:
    def __init__(self, name: str, file: zipfile.ZipFile) -> None:
        self.name = name
        self.members = list(dict.fromkeys(file.namelist()))
        self._file = file

    def chunks(self, member: str) -> Iterator[bytes]:
        with refusing_damage(self.name, "zip file"), self._file.open(member) as packed:
            while chunk := packed.read(_STEP):
                yield chunk

    def json(self, member: str) -> Any:
        place = f"{self.name}, {quoted(member)}"
        try:
            size = self._file.getinfo(member).file_size
        except KeyError:
            raise InputError(f"{place}: the archive lacks this part. Export it again.") from None
        if size > MAX_DOCUMENT:
            raise InputError(f"{place}: {TOO_LARGE}")
        try:
            return json.loads(b"".join(self.chunks(member)), strict=False)
        except RecursionError:
            raise InputError(f"{place}: {TOO_DEEP}") from None
        except ValueError:
            raise InputError(f"{place}: it is not valid JSON. Export the file again.") from None


@contextmanager
def open_archive(name: str, path: Path) -> Iterator[ZipArchive]:
    with refusing_damage(name, "zip file"):
        file = zipfile.ZipFile(path)
    with file:
        check_unpacked_size(name, path.stat().st_size, sum(each.file_size for each in file.infolist()))
        if any(each.compress_type not in _METHODS or each.flag_bits & 1 for each in file.infolist()):
            raise InputError(f"{name}: it has a password or an unusual compression. Unpack it first.")
        yield ZipArchive(name, file)


@contextmanager
def refusing_damage(name: str, kind: str) -> Iterator[None]:
    """Around another library's parser, as those raise nearly any kind of error for a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{name}: this {kind} is damaged or cut off ({quoted(error, 80)}). Save or copy it again."
        ) from None
