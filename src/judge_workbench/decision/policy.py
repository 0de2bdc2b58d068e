"""A policy: the gates that results must pass, read from YAML or from a dict."""

import math
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PrivateAttr,
    field_validator,
    model_validator,
)

from judge_workbench.decision.suites import COLUMN, EVERYDAY, suite_named
from judge_workbench.documents import (
    KeyPath,
    KeyProblem,
    YamlDocument,
    YamlSection,
    as_written,
    closest_key,
    file_text,
    read_yaml,
)
from judge_workbench.errors import InputError, check_format, quoted
from judge_workbench.records import digest
from judge_workbench.records.record import Record
from judge_workbench.records.run import field_key

FORMAT = 1
MAX_GATES = 200

_EXAMPLE = "`gates: [{metric: success, min: 0.9}]`"
_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?)\s*(%?)", re.ASCII | re.IGNORECASE)
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_MEANT = {
    **dict.fromkeys(("min_sample", "min_samples", "min_n", "min_runs", "n"), "min_tasks"),
    **dict.fromkeys(("min_slice_sample", "min_per_slice", "min_slice_runs"), "min_slice_tasks"),
    **dict.fromkeys(("minimum", "at_least", "threshold"), "min"),
    **dict.fromkeys(("maximum", "at_most"), "max"),
    **dict.fromkeys(("margin", "tolerance", "max_regression"), "max_drop"),
    **dict.fromkeys(("by", "per", "for_each"), "each"),
    **dict.fromkeys(("where", "filter"), "slice"),
    **dict.fromkeys(("reason", "why", "description"), "rationale"),
    "max_increase": "max_rise",
    "soft": "hard",
    "until": "expires",
    "version": "format",
}


@dataclass(frozen=True)
class GateSource:
    """How a gate was written, for messages. It doesn't make two gates differ."""

    place: str = field(default="policy", compare=False)
    percents: tuple[str, ...] = field(default=(), compare=False)
    """The limits that were written with a % sign."""


class Gate(Record):
    """One gate of a policy, under the policy's own keys and with its defaults filled in."""

    metric: str
    name: str | None = None
    min: float | None = None
    max: float | None = None
    max_drop: float | None = None
    """How much worse than the baseline it may be. Where lower is better, that is a rise."""
    max_rise: float | None = None
    never: bool = False
    hard: bool = True
    """Whether it can block a release. If not, it is a quality target."""
    slice: dict[str, str] = Field(default_factory=dict)
    each: str | None = None
    """A column, for each of whose values the gate must hold."""
    suite: tuple[str, ...] = ()
    min_tasks: int | None = None
    min_slice_tasks: int | None = None
    max_unscored: float = 0.05
    carry_error_rates: bool = False
    owner: str | None = None
    rationale: str | None = None
    population: str | None = None
    compared_with: str | None = None
    expires: Annotated[date, PlainSerializer(date.isoformat)] | None = None

    _source: GateSource = PrivateAttr(GateSource())

    @property
    def source(self) -> GateSource:
        return self._source

    @property
    def limits(self) -> dict[str, float]:
        """Those that it has, by key."""
        given = {"min": self.min, "max": self.max, "max_drop": self.max_drop, "max_rise": self.max_rise}
        return {key: value for key, value in given.items() if value is not None}

    @property
    def needs_baseline(self) -> bool:
        return self.max_drop is not None or self.max_rise is not None

    @property
    def is_sliced(self) -> bool:
        return bool(self.slice or self.each)

    @property
    def least_tasks(self) -> int | None:
        """The least sample of each thing that it decides on: a slice, or all of its runs."""
        return self.min_slice_tasks if self.is_sliced and self.min_slice_tasks is not None else self.min_tasks


class PolicySummary(Record):
    """How results name a policy."""

    name: str | None
    """Its file's name. A policy that was given as a dict has none."""
    hash: str
    """Of what the policy means, so that comments and layout don't change it."""
    traffic: dict[str, float]


@dataclass(frozen=True)
class Policy:
    """The gates that results must pass."""

    gates: tuple[Gate, ...]
    traffic: dict[str, float]
    """Each suite's share of production traffic. They sum to 1."""
    path: Path | None = field(default=None, compare=False)

    def describe(self) -> PolicySummary:
        meaning = {"gates": [each.to_dict() for each in self.gates], "traffic": self.traffic}
        name = self.path.name if self.path else None
        return PolicySummary(name=name, hash=digest(meaning, 16), traffic=self.traffic)


def read_policy(source: str | os.PathLike[str] | Mapping[str, Any]) -> Policy:
    """From a policy file, a project file that has a `policy`, or a dict. All problems are raised at once."""
    if isinstance(source, Mapping):
        return _policy_in(YamlDocument("policy", as_written(source, "policy")), None)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A policy is the path of a YAML file, or a dict such as {_EXAMPLE}.")
    path = Path(source)
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Give the policy file first, and then the results.")
    if not path.exists():
        raise InputError(f"{path}: there is no such policy file. Check the path, or write one: {_EXAMPLE}.")
    document = read_yaml(file_text(path, "policy"), str(path))
    data = document.data
    is_project = isinstance(data, dict) and isinstance(data.get("policy"), dict) and "gates" not in data
    return _policy_in(document.under("policy") if is_project else document, path)


def _policy_in(document: YamlDocument, path: Path | None) -> Policy:
    if not isinstance(document.data, dict):
        raise InputError(f"{document.name}: a policy is a mapping with gates, such as {_EXAMPLE}.")
    # Before the rest, since another format may have other keys.
    if (version := document.data.get("format", str(FORMAT))) != str(FORMAT):
        check_format(document.place("format"), "policy", version, FORMAT)
        raise InputError(
            f"{document.place('format')}: this policy has format {quoted(version)}, and this version reads "
            f"format {FORMAT}. Correct it."
        )
    written = document.validate(_PolicyFile, "policy", partial(_explained, document))
    defaults, gates = written.defaults.model_dump(exclude_unset=True), []
    for at, (own, text) in enumerate(zip(written.gates, document.data["gates"], strict=True)):
        # A gate that names a slice and a least sample means the sample of that slice.
        exact = {"min_slice_tasks": own.min_tasks} if own.slice and own.min_tasks is not None else {}
        gate = Gate.model_validate(defaults | exact | own.model_dump(exclude_unset=True))
        percents = tuple(key for key in own.limits if _is_percent(text[key]))
        gate._source = GateSource(_place(document, ("gates", at)), percents)
        gates.append(gate)
    return Policy(tuple(gates), written.traffic, path)


# Each of these takes a value as YAML's text, and raises what is wrong with it.


def _text(raw: object) -> str:
    if not isinstance(raw, str):
        raise ValueError("this takes one value, not a list or a mapping. Put quotes around text.")
    if not raw.strip():
        raise ValueError("this is empty. Give it a value, or remove it.")
    return raw.strip()


def _is_percent(raw: object) -> bool:
    return isinstance(raw, str) and raw.strip().endswith("%")


def _number(raw: object) -> float:
    found = _NUMBER.fullmatch(_text(raw))
    if not (found and math.isfinite(value := float(found[1]))):
        raise ValueError(f"{quoted(raw)} is not a number. Write one such as 0.9 or 90%, with no comma.")
    # Rounded, as 0.7 / 100 is a hair under 0.007.
    return round(value / 100, 15) if found[2] else value


def _margin(raw: object) -> float:
    if (value := _number(raw)) < 0:
        raise ValueError(f"a margin is 0 or more. Write {_text(raw).lstrip('-')} to allow that much.")
    return value


def _share(raw: object) -> float:
    """A bare 1 is refused, as it may mean 1%."""
    value = _number(raw)
    if not (0 <= value < 1 or (value == 1 and _is_percent(raw))):
        raise ValueError(f"{quoted(raw)} must be a share under 1, such as 0.05, or a percentage, such as 5%.")
    return value


def _count(raw: object) -> int:
    if not re.fullmatch(r"[0-9]{1,9}(\.0+)?", _text(raw)):
        raise ValueError(f"{quoted(raw)} is not a whole number. Write one such as 100.")
    return int(_number(raw))


def _flag(raw: object) -> bool:
    if (value := _FLAGS.get(_text(raw).casefold())) is None:
        raise ValueError(f"{quoted(raw)} must be true or false.")
    return value


def _day(raw: object) -> date:
    written = _text(raw)
    try:
        return date.fromisoformat(written)
    except ValueError:
        raise ValueError(f"{quoted(raw)} is not a date. Write year, month and day: 2030-06-30.") from None


def _suites(raw: object) -> tuple[str, ...]:
    names = raw if isinstance(raw, list) else _text(raw).split(",")
    if not names:
        raise ValueError("the list is empty. Name a suite, or remove it.")
    return tuple(dict.fromkeys(suite_named(_text(each)) for each in names))


def _slice(raw: object) -> dict[str, str]:
    if not (isinstance(raw, dict) and raw):
        raise ValueError(
            "give a column and its value, as in `slice: {language: de}`. For every value of a column, write "
            "`each: language`."
        )
    if COLUMN in map(field_key, raw):
        raise ValueError("a suite has its own key. Write `suite: critical` in place of the slice.")
    return {_text(column): _text(value) for column, value in raw.items()}


def _traffic(raw: object) -> dict[str, float]:
    """Weights by suite, scaled to a sum of 1."""
    if not (isinstance(raw, dict) and raw):
        raise ValueError("give a weight for each suite, as in `traffic: {everyday: 0.97, boundary: 0.03}`.")
    weights = {suite_named(name): _number(weight) for name, weight in raw.items()}
    if len(weights) < len(raw):
        raise ValueError("a suite is named twice. Remove one.")
    total = sum(weights.values())
    if min(weights.values()) < 0 or not 0 < total < math.inf:
        raise ValueError("weights are 0 or more, and at least one is above 0.")
    if len(set(map(_is_percent, raw.values()))) > 1:
        raise ValueError("some weights are percentages, and some are not. Write them all one way.")
    return {suite: weight / total for suite, weight in weights.items() if weight}


def _reads(reader: Callable[[object], object], *keys: str) -> object:
    return field_validator(*keys, mode="before", check_fields=False)(reader)


class _Values(YamlSection):
    """How the value of each key is read, in a gate or in `defaults`."""

    _texts = _reads(_text, "metric", "name", "each", "owner", "rationale", "population", "compared_with")
    _numbers = _reads(_number, "min", "max")
    _margins = _reads(_margin, "max_drop", "max_rise")
    _flags = _reads(_flag, "never", "hard", "carry_error_rates")
    _counts = _reads(_count, "min_tasks", "min_slice_tasks")
    _shares = _reads(_share, "max_unscored")
    _days = _reads(_day, "expires")
    _slices = _reads(_slice, "slice")
    _suite_lists = _reads(_suites, "suite")


class _Defaults(_Values):
    suite: tuple[str, ...] | None = None
    min_tasks: int | None = None
    min_slice_tasks: int | None = None
    max_unscored: float | None = None
    carry_error_rates: bool | None = None
    owner: str | None = None
    rationale: str | None = None
    population: str | None = None
    compared_with: str | None = None
    expires: date | None = None


class _WrittenGate(_Values, Gate):
    @model_validator(mode="after")
    def _has_no_conflict(self) -> Self:
        if conflicts := list(self._conflicts()):
            raise ValueError("\n".join(conflicts))
        return self

    def _conflicts(self) -> Iterator[str]:
        if not (self.limits or self.never):
            yield "this gate has no limit. Add `min`, `max`, `max_drop`, `max_rise` or `never: true`."
        if self.limits and self.never:
            yield f"`never` leaves no room for `{next(iter(self.limits))}`. Remove one."
        if self.min is not None and self.max is not None and self.min > self.max:
            yield f"`min` ({self.min:g}) is above `max` ({self.max:g}), so nothing could pass. Swap them."
        if self.min_slice_tasks is not None and not self.is_sliced:
            yield "`min_slice_tasks` is for a gate with `slice` or `each`. Write `min_tasks`."


class _PolicyFile(YamlSection):
    format: str = str(FORMAT)
    gates: list[_WrittenGate] = Field(min_length=1, max_length=MAX_GATES)
    defaults: _Defaults = Field(default_factory=_Defaults)
    traffic: Annotated[dict[str, float], BeforeValidator(_traffic)] = {EVERYDAY: 1.0}


def _explained(document: YamlDocument, problem: KeyProblem) -> str | None:
    place, key = _place(document, problem.path), str(problem.path[-1]) if problem.path else ""
    if problem.kind == "unknown":
        return f"{place}: unknown key {quoted(key)}. {_cure_for(key, problem.known)}"
    if problem.path == ("gates",):
        return f"{place}: `gates` must list 1 to {MAX_GATES} gates, each after a dash: {_EXAMPLE}."
    if problem.kind == "missing":
        return f"{place}: this gate has no `metric`. Name one that `judge score` gives."
    if problem.kind == "refused" and problem.is_section:
        return "\n".join(f"{place}: {each}" for each in problem.cause.splitlines())
    if problem.is_section:
        return f"{place}: this must be keys with their values, and a space after each colon."
    return f"{place}, `{key}`: {problem.cause}" if problem.kind == "refused" else None


def _place(document: YamlDocument, path: KeyPath) -> str:
    """A dict has no lines, so there a gate goes by its number."""
    number = next((each + 1 for each in path if isinstance(each, int)), None)
    return f"policy, gate {number}" if number and not document.lines else document.place(*path)


def _cure_for(key: str, known: Collection[str]) -> str:
    if key.isdecimal():
        return "If this follows a decimal comma, write a point, as in 0.9."
    if ":" in key:
        return "Put a space after the colon."
    if "gates" in known and key in Gate.model_fields:
        has_default = key in _Defaults.model_fields
        return f"It belongs {'under `defaults`, or ' * has_default}in a gate under `gates`."
    if key in Gate.model_fields:
        return "It has no default: write it in each gate."
    synonym = _MEANT.get(key.casefold().replace("-", "_").replace(" ", "_"))
    meant = synonym if synonym in known else closest_key(key, known)
    return f"Did you mean `{meant}`?" if meant else f"The keys here are {', '.join(known)}."
