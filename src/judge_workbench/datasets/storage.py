"""A set's files on this machine: bundled, in a mirror, or downloaded from a pinned commit and verified."""

import hashlib
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import quote

from judge_workbench.datasets.manifest import DataFile, DatasetManifest, Selection
from judge_workbench.errors import InputError, RunStopped, raise_problems
from judge_workbench.files import bundled, home, write_whole, writing

if TYPE_CHECKING:
    import httpx

UPSTREAM = "https://raw.githubusercontent.com"
_TIMEOUT_S = 30


class _BadReply(Exception):
    """The server answered, but not with the file."""


def _download(selection: Selection, targets: dict[DataFile, Path]) -> None:
    """Store each file at its path. A file appears only once it is whole and has the pinned hash."""
    from tqdm import tqdm

    manifest = selection.manifest
    logging.getLogger("judge_workbench").info(
        "Downloading %s from %s\nLicence: %s\n%s",
        *(selection.name, manifest.url, manifest.licence, selection.credit),
    )
    total = sum(file.size for file in targets)
    with (
        _client() as client,
        tqdm(
            total=total, desc=selection.name, unit="B", unit_scale=True, file=sys.stderr, disable=None
        ) as bar,
    ):
        for file, path in targets.items():
            url = f"{UPSTREAM}/{manifest.repo}/{manifest.commit}/{quote(file.path)}"
            _store(client, url, file, path, bar.update, manifest.folder)


def _client() -> "httpx.Client":
    import httpx

    try:
        return httpx.Client(timeout=_TIMEOUT_S, follow_redirects=True)
    except (ValueError, ImportError, OSError, httpx.InvalidURL) as error:
        # The error's own text may quote a proxy's address, with its password.
        raise RunStopped(
            f"The download could not start ({type(error).__name__}). Check HTTPS_PROXY, ALL_PROXY and "
            "SSL_CERT_FILE; a SOCKS proxy needs `pip install httpx[socks]`."
        ) from None


def _store(
    client: "httpx.Client",
    url: str,
    file: DataFile,
    path: Path,
    advance: Callable[[int], object],
    mirror_folder: str,
) -> None:
    import httpx

    try:
        with writing(path, "JUDGE_HOME chooses the folder."), client.stream("GET", url) as response:
            write_whole(path, _verified(response, file, advance))
    except (httpx.HTTPError, _BadReply) as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise RunStopped(
            f"Could not download {url}: {cause}. Check the connection "
            "and run the command again; finished files are kept. Or set JUDGE_DATA_MIRROR to a folder that "
            f"has a copy of that repository as {mirror_folder}/."
        ) from None


def _verified(
    response: "httpx.Response", file: DataFile, advance: Callable[[int], object]
) -> Iterator[bytes]:
    """The body, piece by piece. A wrong hash raises before the end, so that nothing is stored."""
    if not response.is_success:
        raise _BadReply(f"the server answered {response.status_code} {response.reason_phrase}")
    content_hash, received = hashlib.sha256(), 0
    for chunk in response.iter_bytes():
        content_hash.update(chunk)
        received += len(chunk)
        if received > file.size:
            break
        advance(len(chunk))
        yield chunk
    if content_hash.hexdigest() != file.sha256:
        raise _BadReply("what arrived does not have the pinned SHA-256, so something on the way changed it")


_MIRROR_VARIABLE = "JUDGE_DATA_MIRROR"


def fetch(selection: Selection, *, offline: bool) -> dict[DataFile, Path]:
    """Every file of the selection, verified. What is absent or damaged is downloaded."""
    paths = {file: _location(selection.manifest, file) for file in selection.files}
    needed = {file: paths[file] for file in missing(selection)}
    if not needed:
        return paths
    if selection.manifest.bundled:
        raise InputError(f"{next(iter(needed.values()))} is missing. Install judge-workbench again.")
    if _mirror():
        raise_problems([_mirror_problem(selection.manifest, path) for path in needed.values()], limit=3)
    if offline:
        raise RunStopped(
            f"The data set {selection.name} is not downloaded, or is damaged, and this run is offline. "
            f"Run `judge datasets {selection.name}` with a connection first."
        )
    _download(selection, needed)
    return paths


def missing(selection: Selection) -> list[DataFile]:
    return [file for file in selection.files if not _is_intact(file, _location(selection.manifest, file))]


def _mirror() -> Path | None:
    folder = os.environ.get(_MIRROR_VARIABLE)
    return Path(folder).expanduser() if folder else None


def _location(manifest: DatasetManifest, file: DataFile) -> Path:
    if manifest.bundled:
        return bundled("datasets") / manifest.folder / file.path
    if mirror := _mirror():
        return mirror / manifest.folder / file.path
    # Upstream's paths are too long for Windows, and some have a colon. The hash keeps the names distinct.
    name = re.sub(r"[^\w.-]", "_", PurePosixPath(file.path).name)
    return home() / "datasets" / manifest.name / f"{file.sha256[:12]}-{name}"


def _is_intact(file: DataFile, path: Path) -> bool:
    try:
        with path.open("rb") as content:
            return not file.sha256 or hashlib.file_digest(content, "sha256").hexdigest() == file.sha256
    except OSError:
        return False


def _mirror_problem(manifest: DatasetManifest, path: Path) -> str:
    cause = "its SHA-256 is not the pinned one" if os.access(path, os.R_OK) else "it is missing or unreadable"
    return f"{path}: {cause}. Copy it from {manifest.url}, or unset {_MIRROR_VARIABLE} to download it."
