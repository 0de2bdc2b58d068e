"""Read a calibration record."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from judge_workbench.decoding import decoded
from judge_workbench.errors import InputError, check_format
from judge_workbench.records.calibration import FORMAT, Calibration

FILE_NAME = "calibration.json"
MAX_BYTES = 50_000_000


def read_calibration(path: Path) -> dict[str, Any]:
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
        Calibration.from_dict(record)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its top level"
        raise InputError(f"{path}: this is not a calibration ({where} is missing or wrong). {cure}") from None
    return dict(record)


def supersedes(record: dict[str, Any], earlier: dict[str, Any]) -> bool:
    """Whether `record` speaks for every judge of `earlier`, under the same rubric and at the same level."""
    names, before = ({judge["name"] for judge in each["judges"]} for each in (record, earlier))
    same_level = record.get("level", "run") == earlier.get("level", "run")
    return bool(record["rubric"] == earlier["rubric"] and same_level and before <= names)
