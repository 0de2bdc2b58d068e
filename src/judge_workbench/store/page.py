"""`report.html`, and the folder that `judge compare --out` writes."""

import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args

from judge_workbench.errors import InputError, check_format, option
from judge_workbench.files import write_json, write_whole, writing
from judge_workbench.readers.files import holds_results
from judge_workbench.store.edited import head_of

PAGE = "report.html"
COMPARISON = "comparison.json"
FORMAT = 1
MAX_BYTES = 200_000_000

Kind = Literal["results", "comparison"]

log = logging.getLogger("judge_workbench")

_NO_TEXT = "<!-- no text -->\n"
_OUTDATED = "<!-- outdated -->\n"
_NEW_LABELS = (
    '<p class="alert warning" role="note"><span class="badge warning">OUT OF DATE</span> The labels have '
    "changed since this page was made, so its verdicts and figures may no longer hold. "
    "<code>judge report</code> on its folder rebuilds it.</p>\n"
)
_PLACEHOLDER = (
    "<title>No report</title>\n<p>The results changed. <code>judge report</code> rebuilds this page.\n"
)


def opening(kind: Kind, *, with_text: bool = True) -> str:
    """How each page starts, so that another's file is never taken for ours."""
    return f"<!doctype html>\n<!-- judge-workbench report: {kind} -->\n" + _NO_TEXT * (not with_text)


def is_page(path: Path, kind: Kind) -> bool:
    return head_of(path).startswith(opening(kind).encode())


def is_text_free(path: Path) -> bool:
    """Whether it is a page that was made with `--no-text`."""
    return head_of(path).startswith(tuple(opening(each, with_text=False).encode() for each in get_args(Kind)))


def may_quote(path: Path) -> bool:
    """A page without text may be shared or published where it lies, so no later command puts text there."""
    if is_text_free(path):
        log.info(
            "%s was made with %s, and stays so. Delete it for results with the text.", path, option("no_text")
        )
        return False
    return True


def check_page_replaceable(path: Path, *kinds: Kind) -> None:
    if path.exists() and not any(is_page(path, kind) for kind in kinds):
        raise InputError(
            f"{path}: something else wrote this, and the report would replace it. Move it away, or choose "
            f"another {option('out')}.",
            option="out",
        )


def write_page(path: Path, html: bytes) -> None:
    write_whole(path, [html])


def discard_page(folder: Path, kind: Kind) -> None:
    """Call it before the files that the page describes change, so that no failure leaves an old verdict."""
    path = folder / PAGE
    if is_text_free(path):
        # The next page is to have no text either, even if this command dies before it writes one.
        write_page(path, (opening(kind, with_text=False) + _PLACEHOLDER).encode())
    elif is_page(path, kind):
        with writing(path):
            path.unlink(missing_ok=True)


def mark_outdated(folder: Path) -> None:
    """Say on the page that it predates some labels. They are stored already, so this never fails."""
    path, mark = folder / PAGE, _OUTDATED.encode()
    with suppress(OSError):
        if is_page(path, "results") and mark not in head_of(path):
            html = path.read_bytes().replace(b"\r\n", b"\n").replace(b"<html", mark + b"<html", 1)
            write_page(path, html.replace(b"</header>\n", b"</header>\n" + _NEW_LABELS.encode(), 1))


def check_comparison_writable(folder: Path, inputs: Iterable[Path]) -> None:
    cure = f"Choose another {option('out')}."
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise InputError(
            f"{folder}: {option('out')} needs a folder, and a file is in the way. Choose another path.",
            option="out",
        )
    if holds_results(folder):
        raise InputError(f"{folder}: this is a results folder, which has a report of its own. {cure}")
    for source in inputs:
        if source.resolve() in {each.resolve() for each in (folder, folder / COMPARISON, folder / PAGE)}:
            raise InputError(f"{source}: a comparison in {folder} would change this input. {cure}")
    if (folder / COMPARISON).exists():
        read_comparison(folder, cure)
    check_page_replaceable(folder / PAGE, "comparison")


def write_comparison(folder: Path, record: dict[str, Any]) -> None:
    discard_page(folder, "comparison")
    write_json(folder / COMPARISON, record)


def read_comparison(folder: Path, cure: str = "`judge compare --out` writes one.") -> dict[str, Any]:
    path = folder / COMPARISON
    try:
        record = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_BYTES else None
    except OSError as error:
        raise InputError(f"{path}: can't be read ({error.strerror}). {cure}") from None
    except (ValueError, RecursionError):
        record = None
    written = record.get("format") if isinstance(record, dict) else None
    check_format(path, "comparison", written, FORMAT)
    if not isinstance(record, dict) or written != FORMAT or not {"comparisons", "pairs"} <= record.keys():
        raise InputError(f"{path}: this is not a comparison. {cure}")
    return record
