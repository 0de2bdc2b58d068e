"""Where our files live, and how they are written: whole or not at all, and JSON as literal UTF-8."""

import json
import os
import sys
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from platformdirs import user_cache_path

from judge_workbench.errors import InputError, RunStopped, WriteError

if sys.platform != "win32":
    import fcntl

_PARTIAL = ".judge.tmp"
SECONDS_FOR_A_TURN = 120.0
_ONE_LINE = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=str)


def home() -> Path:
    """The folder for the call cache, local models and downloaded data sets. It may not exist yet."""
    chosen = os.environ.get("JUDGE_HOME")
    return Path(chosen).expanduser() if chosen else user_cache_path("judge-workbench", appauthor=False)


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` spelt out. `Path.expanduser` would raise on a name such as `~draft`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def bundled(name: str) -> Path:
    """The shipped `rubrics` or `datasets` folder: inside an installed wheel, or at the top of a checkout."""
    package = Path(__file__).parent
    installed = package / "_bundled" / name
    return installed if installed.is_dir() else package.parents[1] / name


@contextmanager
def writing(path: str | Path, advice: str = "") -> Iterator[None]:
    """Turn the system's error, which names no file or a temporary one, into a `WriteError` about `path`.

    Where these are nested, the innermost names the file, and the outermost that has advice gives it.
    """
    try:
        yield
    except WriteError as error:
        if not advice:
            raise
        raise WriteError(error.filename, error, advice) from error.__cause__
    except OSError as error:
        raise WriteError(path, error, advice) from error


def writing_temporary() -> AbstractContextManager[None]:
    """`writing`, for files in the system's temporary folder."""
    advice = "TMPDIR chooses the folder."
    with writing("A temporary file", advice):
        return writing(f"A file in {tempfile.gettempdir()}", advice)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file beside `path` that then takes its place, so that a crash leaves the old file or the new one."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(path.parent)
        with _claimed_beside(path) as partial:
            with partial.open("wb") as file:
                yield file
                _sync(file)
            partial.replace(path)


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """All of it, or a `WriteError` and the old file."""
    with replacing(path) as file:
        file.writelines(chunks)


def write_together(contents: Mapping[Path, Iterable[bytes]]) -> None:
    """Files that belong together: none takes its place until all are on disk."""
    with ExitStack() as stack:
        for path, chunks in contents.items():
            file = stack.enter_context(replacing(path))
            file.writelines(chunks)
            _sync(file)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Take turns with other processes. The lock is on the folder itself, so a kill leaves nothing behind."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(folder / ".writing.lock"):
            yield
        return
    handle, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + SECONDS_FOR_A_TURN
    try:
        while _is_taken(handle):
            if time.monotonic() > deadline:
                raise RunStopped(f"{folder}: another process is writing here. End that one, and rerun.")
            time.sleep(0.05)
        yield
    finally:
        os.close(handle)


def _is_taken(handle: int) -> bool:
    """Takes the lock if it is free."""
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)  # some network drives have no locks
    return False


@contextmanager
def _claimed_beside(path: Path) -> Iterator[Path]:
    """A new file, with a lock on it that lasts only as long as this process does."""
    while True:
        partial = path.with_name(f".{path.name[:40]}.{uuid.uuid4().hex}{_PARTIAL}")
        try:
            with partial.open("xb") as claim:
                if sys.platform == "win32":
                    # There an open file can be neither renamed nor deleted.
                    claim.close()
                else:
                    with suppress(OSError):  # some network drives have no locks
                        fcntl.flock(claim, fcntl.LOCK_EX)
                # Before the lock, another process may have taken it for abandoned.
                if partial.exists():
                    yield partial
                    return
        finally:
            partial.unlink(missing_ok=True)


def _clear_abandoned(folder: Path) -> None:
    """Delete what a killed process was writing."""
    for partial in folder.glob(f".*{_PARTIAL}"):
        with suppress(OSError):
            if sys.platform == "win32":
                if time.time() - partial.stat().st_mtime > 60:
                    partial.unlink()
            elif partial.is_file():
                with partial.open("r+b") as claim:
                    fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    partial.unlink()


def is_same(one: Path, other: Path) -> bool:
    """Whether both exist and are one file or folder, by any spelling or link."""
    try:
        return one.samefile(other)
    except OSError:
        return False


def encode_json(data: object, indent: int | None = None) -> bytes:
    encoder = (
        _ONE_LINE if indent is None else json.JSONEncoder(ensure_ascii=False, indent=indent, default=str)
    )
    return (encoder.encode(data) + "\n").encode(errors="replace")


def write_json(path: Path, data: object) -> None:
    write_whole(path, [encode_json(data, indent=2)])


def write_lines(path: Path, rows: Iterable[object]) -> None:
    write_whole(path, map(encode_json, rows))


def read_lines(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            if line.strip():
                try:
                    yield json.loads(line)
                except (ValueError, RecursionError):
                    raise InputError(
                        f"{path}, line {number}: this is not JSON. Restore the file, or score the runs again."
                    ) from None
