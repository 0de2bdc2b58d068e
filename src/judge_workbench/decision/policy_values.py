"""The values that a policy's keys take. Each reader gets YAML's text, and raises what is wrong with it."""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from judge_workbench.decision.suites import COLUMN, suite_named
from judge_workbench.documents import MAX_DEPTH
from judge_workbench.errors import InputError, quoted
from judge_workbench.records.run import field_key

_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?)\s*(%?)", re.ASCII | re.IGNORECASE)
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}


def as_written(data: object, depth: int = 0) -> Any:
    """Python's values as a policy file would give them, with every scalar as text."""
    if depth > MAX_DEPTH:
        raise InputError(f"The policy is nested more than {MAX_DEPTH} deep. Flatten it.")
    if isinstance(data, Mapping):
        return {str(key): as_written(value, depth + 1) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [as_written(each, depth + 1) for each in data]
    if isinstance(data, datetime):
        return data.date().isoformat()
    return "" if data is None else str(data).lower() if isinstance(data, bool) else str(data)


def text(raw: object) -> str:
    if not isinstance(raw, str):
        raise InputError("this takes one value, not a list or a mapping. Put quotes around text.")
    if not raw.strip():
        raise InputError("this is empty. Give it a value, or remove it.")
    return raw.strip()


def is_percent(raw: object) -> bool:
    return isinstance(raw, str) and raw.strip().endswith("%")


def number(raw: object) -> float:
    found = _NUMBER.fullmatch(text(raw))
    if not (found and math.isfinite(value := float(found[1]))):
        raise InputError(f"{quoted(raw)} is not a number. Write one such as 0.9 or 90%, with no comma.")
    # Rounded, as 0.7 / 100 is a hair under 0.007.
    return round(value / 100, 15) if found[2] else value


def margin(raw: object) -> float:
    if (value := number(raw)) < 0:
        raise InputError(f"a margin is 0 or more. Write {text(raw).lstrip('-')} to allow that much.")
    return value


def share(raw: object) -> float:
    """A bare 1 is refused, as it may mean 1%."""
    value = number(raw)
    if not (0 <= value < 1 or (value == 1 and is_percent(raw))):
        raise InputError(f"{quoted(raw)} must be a share under 1, such as 0.05, or a percentage, such as 5%.")
    return value


def count(raw: object) -> int:
    if not re.fullmatch(r"[0-9]{1,9}(\.0+)?", text(raw)):
        raise InputError(f"{quoted(raw)} is not a whole number. Write one such as 100.")
    return int(number(raw))


def flag(raw: object) -> bool:
    if (value := _FLAGS.get(text(raw).casefold())) is None:
        raise InputError(f"{quoted(raw)} must be true or false.")
    return value


def day(raw: object) -> date:
    written = text(raw)
    try:
        return date.fromisoformat(written)
    except ValueError:
        raise InputError(f"{quoted(raw)} is not a date. Write year, month and day: 2030-06-30.") from None


def suites(raw: object) -> tuple[str, ...]:
    names = raw if isinstance(raw, list) else text(raw).split(",")
    if not names:
        raise InputError("the list is empty. Name a suite, or remove it.")
    return tuple(dict.fromkeys(suite_named(text(each)) for each in names))


def one_slice(raw: object) -> dict[str, str]:
    if not (isinstance(raw, dict) and raw):
        raise InputError(
            "give a column and its value, as in `slice: {language: de}`. For every value of a column, write "
            "`each: language`."
        )
    if COLUMN in map(field_key, raw):
        raise InputError("a suite has its own key. Write `suite: critical` in place of the slice.")
    return {text(column): text(value) for column, value in raw.items()}


def traffic(raw: object) -> dict[str, float]:
    """Weights by suite, scaled to a sum of 1."""
    if not (isinstance(raw, dict) and raw):
        raise InputError("give a weight for each suite, as in `traffic: {everyday: 0.97, boundary: 0.03}`.")
    weights = {suite_named(name): number(weight) for name, weight in raw.items()}
    if len(weights) < len(raw):
        raise InputError("a suite is named twice. Remove one.")
    total = sum(weights.values())
    if min(weights.values()) < 0 or not 0 < total < math.inf:
        raise InputError("weights are 0 or more, and at least one is above 0.")
    if len(set(map(is_percent, raw.values()))) > 1:
        raise InputError("some weights are percentages, and some are not. Write them all one way.")
    return {suite: weight / total for suite, weight in weights.items() if weight}
