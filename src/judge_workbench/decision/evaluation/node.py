"""A place in a report that may hold anything, or not exist. Reading it never raises."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

_PLAIN_KEY = re.compile(r"[A-Za-z_$][\w$]*", re.ASCII)
_PLACEHOLDER = re.compile(r"tb[acd]|todo|n/?a|none|null|nobody|unknown|unassigned|<.*>", re.IGNORECASE)
_LARGEST = 1e300


@dataclass(frozen=True)
class Violation:
    path: str
    rule: str
    message: str


@dataclass(frozen=True)
class Node:
    value: Any
    path: str = "$"

    def __getitem__(self, key: str | int) -> "Node":
        if isinstance(key, int):
            is_there = isinstance(self.value, list) and key < len(self.value)
            return Node(self.value[key] if is_there else None, f"{self.path}[{key}]")
        step = f".{key}" if _PLAIN_KEY.fullmatch(key) else f"[{json.dumps(key[:60], ensure_ascii=False)}]"
        return Node(self.value.get(key) if isinstance(self.value, dict) else None, self.path + step)

    def __iter__(self) -> Iterator["Node"]:
        """The items of a list, or the values of an object."""
        if isinstance(self.value, dict | list):
            yield from (
                self[key] for key in (self.value if isinstance(self.value, dict) else range(len(self.value)))
            )

    @property
    def entries(self) -> list["Node"]:
        """The objects of a list. An object that stands in for a list of one still counts."""
        return (
            [self]
            if isinstance(self.value, dict)
            else [each for each in self if isinstance(each.value, dict)]
        )

    def everything(self) -> Iterator["Node"]:
        yield self
        for each in self:
            yield from each.everything()

    @property
    def text(self) -> str | None:
        """Unless it is blank, or a placeholder such as TBD."""
        text = self.value.strip() if isinstance(self.value, str) else ""
        return text if any(map(str.isalnum, text)) and not _PLACEHOLDER.fullmatch(text) else None

    @property
    def word(self) -> str:
        """The choice that was meant, though the schema refuses its spelling."""
        return "-".join((self.text or "").casefold().replace("_", " ").split())

    @property
    def number(self) -> float | None:
        is_number = isinstance(self.value, int | float) and not isinstance(self.value, bool)
        return max(min(self.value, _LARGEST), -_LARGEST) if is_number else None

    @property
    def date(self) -> date | None:
        with suppress(ValueError, TypeError):
            return date.fromisoformat(self.value)
        return None

    def breaks(self, rule: str, message: str) -> Violation:
        return Violation(self.path, rule, message)
