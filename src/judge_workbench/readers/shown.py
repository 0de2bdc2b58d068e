"""The texts that a file of labels or verdicts has beside them, which say what was judged."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from judge_workbench.readers import cells, shapes
from judge_workbench.readers.columns import ANSWERS, OF_RUNS, VAGUE, squashed
from judge_workbench.readers.sheet import BadRow, Row
from judge_workbench.records import Run

TEXTS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys((*ANSWERS, "input"), cells.text),
    "contexts": shapes.contexts,
    "messages": shapes.messages,
}


@dataclass(frozen=True, slots=True)
class Shown:
    id: str
    texts: dict[str, Any]
    """By field. One that is empty or absent says nothing."""

    @classmethod
    def of(cls, run: Run) -> "Shown":
        return cls(run.id, {name: value for name in TEXTS if (value := getattr(run, name))})


def text_columns(columns: Collection[str], *, imported: bool) -> dict[str, str]:
    """The column of each text. Another tool's prompt may wrap the input, so only its answers are compared."""
    found = {name: name for name in TEXTS if name in columns}
    for column in columns:
        name = OF_RUNS.get(squashed(column))
        if name in TEXTS and column not in VAGUE and not column.startswith("original_"):
            found.setdefault(name, column)
    return {name: column for name, column in found.items() if name in ANSWERS or not imported}


def shown_in(row: Row, columns: Mapping[str, str]) -> list[Shown]:
    texts = {}
    for name, column in columns.items():
        # An object under a text's name, like a provider's whole response, is not the text itself.
        with suppress(BadRow):
            if not isinstance(row.cells.get(column), dict) and (value := row.read(column, TEXTS[name])):
                texts[name] = value
    run_id = row.read("id", cells.name) if texts else None
    return [Shown(run_id, texts)] if run_id else []
