"""A file's bytes as text, in whichever usual encoding it was saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import IO, TextIO, cast

from judge_workbench.decoding import WINDOWS_1252, NotText, encoding_of
from judge_workbench.errors import InputError
from judge_workbench.readers.files import File
from judge_workbench.readers.importers.importer import Note
from judge_workbench.readers.sheet import MAX_LINE, NotData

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
