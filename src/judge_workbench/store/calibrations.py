"""Read calibration records, and keep a folder's: the last one made there, earlier ones and borrowed ones."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from judge_workbench.decoding import decoded
from judge_workbench.errors import InputError, check_format
from judge_workbench.files import write_json
from judge_workbench.records import digest
from judge_workbench.records.calibration import FORMAT, Calibration
from judge_workbench.store.redaction import Redaction

FILE_NAME = "calibration.json"
MAX_BYTES = 50_000_000


def read_calibration(path: Path) -> Calibration:
    """The record in a file, or in a results folder."""
    path = path / FILE_NAME if path.is_dir() else path
    cure = f"Give the {FILE_NAME} that `judge calibrate --out` wrote."
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: this is too large to be a calibration. {cure}")
        record = json.loads(decoded(path, path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: can't be read ({error.strerror}). {cure}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: this is not JSON. {cure}") from None
    check_format(path, "calibration", record.get("format") if isinstance(record, dict) else None, FORMAT)
    try:
        return Calibration.from_dict(record)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its top level"
        raise InputError(f"{path}: this is not a calibration ({where} is missing or wrong). {cure}") from None


def redacted(record: Calibration, redaction: Redaction | None) -> Calibration:
    return Calibration.from_dict(redaction(record.to_dict())) if redaction else record


_OTHERS = "calibrations"
_MADE_HERE = "own-"


def calibration_files(folder: Path) -> list[Path]:
    """The one last made here comes first."""
    return list(filter(Path.is_file, [folder / FILE_NAME, *sorted((folder / _OTHERS).glob("*.json"))]))


def is_own(path: Path) -> bool:
    return path.name.startswith((FILE_NAME, _MADE_HERE))


def last_made(folder: Path) -> Calibration | None:
    return read_calibration(folder) if (folder / FILE_NAME).is_file() else None


def keep_calibrations(
    folder: Path,
    made: Calibration | None,
    borrowed: Sequence[Calibration],
    redaction: Redaction | None = None,
) -> None:
    """Keep every record that `made` doesn't supersede, beside the one in `calibration.json`."""
    present = {path: redacted(read_calibration(path), redaction) for path in calibration_files(folder)}
    made, borrowed = made and redacted(made, redaction), [redacted(each, redaction) for each in borrowed]
    first = made or present.get(folder / FILE_NAME)
    own = [record for path, record in present.items() if is_own(path)]
    others = {
        folder / _OTHERS / f"{_MADE_HERE * (record in own)}{digest(record.to_dict(), 12)}.json": record
        for record in [*present.values(), *borrowed]
        if record != first and not (made and made.supersedes(record))
    }
    for path, record in others.items():
        write_json(path, record.to_dict())
    if first and (made or redaction):
        write_json(folder / FILE_NAME, first.to_dict())
    ours = {path for start in ("", _MADE_HERE) for path in (folder / _OTHERS).glob(f"{start}{'?' * 12}.json")}
    for path in ours - set(others):
        path.unlink()
