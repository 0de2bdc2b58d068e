"""A policy: the gates that results must pass, read from YAML or from a dict."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from judge_workbench.decision import policy_keys as keys
from judge_workbench.decision import policy_values as value
from judge_workbench.decision.suites import EVERYDAY
from judge_workbench.documents import Document, KeyPath, file_text, read_yaml
from judge_workbench.errors import InputError, quoted, raise_problems
from judge_workbench.records import digest

FORMAT = 1
MAX_GATES = 200

_EXAMPLE = "`gates: [{metric: success, min: 0.9}]`"


@dataclass(frozen=True, kw_only=True)
class Gate:
    """The fields are the policy's keys, with its defaults filled in."""

    metric: str
    name: str | None = None
    min: float | None = None
    max: float | None = None
    max_drop: float | None = None
    max_rise: float | None = None
    never: bool = False
    hard: bool = True
    slice: dict[str, str] = field(default_factory=dict)
    each: str | None = None
    suite: tuple[str, ...] = ()
    min_tasks: int | None = None
    min_slice_tasks: int | None = None
    max_unscored: float = 0.05
    carry_error_rates: bool = False
    owner: str | None = None
    rationale: str | None = None
    population: str | None = None
    compared_with: str | None = None
    expires: date | None = None

    place: str = field(default="policy", compare=False)
    percents: tuple[str, ...] = field(default=(), compare=False)
    """The limits that were written with a % sign."""

    @property
    def needs_baseline(self) -> bool:
        return self.max_drop is not None or self.max_rise is not None

    @property
    def least_tasks(self) -> int | None:
        """The least sample of each thing that it decides on: a slice, or all of its runs."""
        has_own = bool(self.slice or self.each) and self.min_slice_tasks is not None
        return self.min_slice_tasks if has_own else self.min_tasks

    def to_dict(self) -> dict[str, Any]:
        said = {key: each for key, each in asdict(self).items() if key in keys.GATE}
        return said | {"suite": list(self.suite), "expires": self.expires and self.expires.isoformat()}


@dataclass(frozen=True)
class Policy:
    gates: tuple[Gate, ...]
    traffic: dict[str, float] = field(default_factory=lambda: {EVERYDAY: 1.0})
    """Each suite's share of production traffic. They sum to 1."""
    path: Path | None = field(default=None, compare=False)

    def describe(self) -> dict[str, Any]:
        """The hash is of what the policy means, so comments and layout don't change it."""
        meaning = {"gates": [each.to_dict() for each in self.gates], "traffic": self.traffic}
        return {"name": self.path and self.path.name, "hash": digest(meaning, 16), "traffic": self.traffic}


def read_policy(source: str | os.PathLike[str] | Mapping[str, Any]) -> Policy:
    if isinstance(source, Mapping):
        return _Reader(Document("policy", value.as_written(source))).policy(None)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A policy is the path of a YAML file, or a dict such as {_EXAMPLE}.")
    path = Path(source)
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Give the policy file first, and then the results.")
    if not path.exists():
        raise InputError(f"{path}: there is no such policy file. Check the path, or write one: {_EXAMPLE}.")
    document = read_yaml(file_text(path, "policy"), str(path))
    # A project file has its policy under a key.
    held = document.data.get("policy") if isinstance(document.data, dict) else None
    if isinstance(held, dict) and "gates" not in document.data:
        lines = {key[1:]: line for key, line in document.lines.items() if key[0] == "policy"}
        document = Document(document.name, held, lines)
    return _Reader(document).policy(path)


class _Reader:
    """Gathers every problem, so that one round fixes them all."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.problems: list[str] = []

    def policy(self, path: Path | None) -> Policy:
        data = self.document.data
        if not isinstance(data, dict):
            raise InputError(f"{self.document.name}: a policy is a mapping with gates, such as {_EXAMPLE}.")
        if data.get("format", str(FORMAT)) != str(FORMAT):
            raise InputError(
                f"{self.place('format')}: this policy has format {quoted(data['format'])}, and this version "
                f"reads format {FORMAT}. Correct it, or upgrade judge-workbench."
            )
        self.check_keys(data, keys.TOP, ())
        defaults = self.section(data.get("defaults", {}), keys.DEFAULTS, ("defaults",))
        traffic = self.read(value.traffic, data.get("traffic", {EVERYDAY: "1"}), ("traffic",))
        listed = data.get("gates")
        if not (isinstance(listed, list) and 0 < len(listed) <= MAX_GATES):
            self.note(("gates",), f"`gates` must list 1 to {MAX_GATES} gates, each after a dash: {_EXAMPLE}.")
            listed = []
        gates = [self.gate(each, defaults, ("gates", at)) for at, each in enumerate(listed)]
        raise_problems(self.problems)
        return Policy(tuple(filter(None, gates)), traffic, path)

    def gate(self, data: Any, defaults: dict[str, Any], path: KeyPath) -> Gate | None:
        before = len(self.problems)
        own = self.section(data, keys.GATE, path)
        if len(self.problems) > before:
            return None
        if "metric" not in own:
            self.note(path, "this gate has no `metric`. Name one that `judge score` gives.")
            return None
        # A gate that names a slice and a least sample means the sample of that slice.
        exact = {"min_slice_tasks": own["min_tasks"]} if "slice" in own and "min_tasks" in own else {}
        percents = tuple(key for key in keys.LIMITS if value.is_percent(data.get(key)))
        gate = Gate(**(defaults | exact | own), place=self.place(*path), percents=percents)
        for problem in _conflicts(gate, own):
            self.note(path, problem)
        return gate

    def section(self, data: object, readers: keys.Readers, path: KeyPath) -> dict[str, Any]:
        if not isinstance(data, dict):
            self.note(path, "this must be keys with their values, and a space after each colon.")
            return {}
        self.check_keys(data, readers, path)
        return {
            key: self.read(readers[key], raw, (*path, key)) for key, raw in data.items() if key in readers
        }

    def check_keys(self, data: dict[str, Any], known: Collection[str], path: KeyPath) -> None:
        for key in [each for each in data if each not in known][:20]:
            self.note((*path, key), f"unknown key {quoted(key)}. {keys.cure_for(key, known)}")

    def read(self, reader: Callable[[object], Any], raw: object, path: KeyPath) -> Any:
        try:
            return reader(raw)
        except InputError as error:
            self.problems.append(f"{self.place(*path)}, `{path[-1]}`: {error}")
            return None

    def note(self, path: KeyPath, problem: str) -> None:
        self.problems.append(f"{self.place(*path)}: {problem}")

    def place(self, *path: str | int) -> str:
        number = next((each + 1 for each in path if isinstance(each, int)), None)
        return f"policy, gate {number}" if number and not self.document.lines else self.document.place(*path)


def _conflicts(gate: Gate, own: dict[str, Any]) -> Iterator[str]:
    limits = [key for key in keys.LIMITS if key in own]
    if not (limits or gate.never):
        yield "this gate has no limit. Add `min`, `max`, `max_drop`, `max_rise` or `never: true`."
    if limits and gate.never:
        yield f"`never` leaves no room for `{limits[0]}`. Remove one."
    if gate.min is not None and gate.max is not None and gate.min > gate.max:
        yield f"`min` ({gate.min:g}) is above `max` ({gate.max:g}), so nothing could pass. Swap them."
    if "min_slice_tasks" in own and not (gate.slice or gate.each):
        yield "`min_slice_tasks` is for a gate with `slice` or `each`. Write `min_tasks`."
