"""Where our files live, and how they are written."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_cache_path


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


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """Write beside `path` and then rename, so that a crash leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
