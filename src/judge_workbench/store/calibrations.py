"""Read a calibration record."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, NonNegativeInt, ValidationError

from judge_workbench.decoding import decoded
from judge_workbench.errors import InputError
from judge_workbench.records.scale import Direction
from judge_workbench.stats.rogan_gladen import ErrorRates

FORMAT = 1
FILE_NAME = "calibration.json"
MAX_BYTES = 50_000_000


class _Sampling(BaseModel, strict=True):
    kind: Literal["drawn", "census", "random", "by-label", "unknown"]


class _Humans(BaseModel, strict=True):
    sources: dict[Literal["human", "model", "constructed"], NonNegativeInt]


class _Judge(BaseModel, strict=True):
    name: str
    kind: str
    fingerprint: str
    setup: dict[str, Any]
    verdict: Literal["trusted", "untrusted", "inconclusive"]
    reasons: list[str]
    untested: list[str]
    suspected: list[str]
    error_rates: Annotated[dict[str, Any], AfterValidator(ErrorRates.from_dict)] | None = None


class _Scale(BaseModel, strict=True):
    kind: str
    levels: list[str | float]
    pass_at: str | float | None
    better: Direction | None = "higher"


class _Spread(BaseModel, strict=True):
    p5: int
    median: int
    p95: int


class _Population(BaseModel, strict=True):
    systems: dict[str, int]
    characters: dict[str, _Spread]
    non_latin: float
    scripts: dict[str, dict[str, float]] = {}


class _Trust(BaseModel, strict=True):
    stated: dict[str, Any] | None
    overrides: dict[str, Any]


class _Data(BaseModel, strict=True):
    name: str


class _Record(BaseModel, strict=True):
    """The parts of a record that scoring relies on."""

    format: Literal[1]
    date: str
    rubric: str
    scale: _Scale
    trust: _Trust
    data: _Data
    population: _Population
    humans: _Humans
    judges: list[_Judge]
    sampling: _Sampling = _Sampling(kind="unknown")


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
    written = record.get("format") if isinstance(record, dict) else None
    if isinstance(written, int) and written > FORMAT:
        raise InputError(
            f"{path}: this calibration has format {written}, and this version reads format {FORMAT}. "
            "Upgrade judge-workbench."
        )
    try:
        _Record.model_validate(record)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its top level"
        raise InputError(f"{path}: this is not a calibration ({where} is missing or wrong). {cure}") from None
    return dict(record)


def supersedes(record: dict[str, Any], earlier: dict[str, Any]) -> bool:
    """Whether `record` speaks for every judge of `earlier`, under the same rubric and at the same level."""
    names, before = ({judge["name"] for judge in each["judges"]} for each in (record, earlier))
    same_level = record.get("level", "run") == earlier.get("level", "run")
    return bool(record["rubric"] == earlier["rubric"] and same_level and before <= names)
