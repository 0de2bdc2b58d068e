"""Zip files, such as workbooks and Inspect logs, within the limits on their unpacked size."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from judge_workbench.errors import InputError, quoted
from judge_workbench.readers.sheet import MAX_DOCUMENT, TOO_DEEP, TOO_LARGE, check_unpacked_size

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
