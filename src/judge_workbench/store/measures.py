"""The executable metrics in a results folder: each run's values, and the choices behind them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from judge_workbench.errors import InputError, check_format
from judge_workbench.files import read_lines, write_json, write_lines
from judge_workbench.records.metrics import Rules
from judge_workbench.records.record import Record, first_problem
from judge_workbench.records.scale import Direction

FORMAT = 1
VALUES = "metrics.jsonl"
SETUP = "metrics-setup.json"
EMBEDDED = "information_diversity"

Kept = dict[str, dict[str, tuple[float | None, str | None]]]


class CustomMetric(Record):
    """One of the user's own metric functions."""

    title: str
    rule: str
    """The first paragraph of its docstring."""
    unit: str


class CheckSettings(Record):
    """The options of the executable metrics, as `Rules` describes them, and the user's own metrics."""

    k: tuple[int, ...]
    forbid: tuple[str, ...]
    extra_arguments: bool
    pass_if: tuple[str, ...]
    embedding_model: str | None
    better: dict[str, Direction] = {}
    custom: dict[str, CustomMetric]

    @property
    def rules(self) -> Rules:
        return Rules(
            self.k, self.forbid, self.extra_arguments, self.pass_if, self.embedding_model, self.better
        )


class _StoredSettings(CheckSettings, extra="ignore"):
    format: Literal[1]


@dataclass(frozen=True, slots=True)
class Remembered:
    """What a folder keeps so that its checks can be measured again without the options or the user's code."""

    rules: Rules = field(default_factory=Rules)
    own: dict[str, str] = field(default_factory=dict)
    """The rule of each of the user's metrics."""
    values: Kept = field(default_factory=dict)
    """By run id, the values and problems that it would take the user's code, or embeddings, to redo."""


def write_measures(folder: Path, settings: CheckSettings, rows: Iterable[dict[str, Any]]) -> None:
    write_lines(folder / VALUES, rows)
    write_json(folder / SETUP, {"format": FORMAT, **settings.to_dict()})


def read_measures(folder: Path) -> Remembered | None:
    path = folder / SETUP
    if not path.is_file():
        return None
    try:
        stored = json.loads(path.read_bytes())
        check_format(path, "file", stored["format"], FORMAT)
        settings = _StoredSettings.model_validate(stored)
        kept = [*settings.custom, *[EMBEDDED] * bool(settings.embedding_model)]
        values = {row["id"]: _own_values(row, kept) for row in (read_lines(folder / VALUES) if kept else ())}
    except ValidationError as error:
        raise _damaged(path, first_problem(error)) from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OSError) as error:
        raise _damaged(path, f"{type(error).__name__}: {error}") from None
    return Remembered(settings.rules, {name: each.rule for name, each in settings.custom.items()}, values)


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path}: it or {VALUES} is damaged ({cause}). Remove both, and give the metrics' options again."
    )


def _own_values(row: dict[str, Any], names: Iterable[str]) -> dict[str, tuple[float | None, str | None]]:
    values = {name: row["values"][name] for name in names if name in row["values"]}
    return {
        name: (value if value is None or isinstance(value, bool) else float(value), row["problems"].get(name))
        for name, value in values.items()
    }
