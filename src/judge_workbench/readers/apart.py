"""Joining labels and verdicts to runs whose traces were exported apart from them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from judge_workbench.readers.values import as_list, as_name, decoded
from judge_workbench.records import Label, RecordedVerdict, Run
from judge_workbench.records.slices import grouped

SPAN_IDS, RESPONSE_IDS = "span_ids", "response_ids"
"""The lists in a run's metadata, which stay with it wherever it is stored."""
LANGFUSE_COLUMN, LANGSMITH_SUMMARY, BRAINTRUST_SUMMARY = "langfuse-column", "langsmith", "braintrust-summary"
POOLED = frozenset({LANGFUSE_COLUMN, LANGSMITH_SUMMARY, BRAINTRUST_SUMMARY})
"""The judges of the tables and summaries in which a platform pools people's scores with judges'."""

Opinion = TypeVar("Opinion", Label, RecordedVerdict)


def under_run_ids(rows: list[Opinion], runs: Sequence[Run]) -> list[Opinion]:
    """An id that several runs have joins none. A name that was scored on several spans has each as a unit."""
    strays = {row.id for row in rows}
    strays.difference_update(run.id for run in (runs if strays else ()))
    holders: dict[str, set[str]] = {}
    for run in runs if strays else ():
        for key in (SPAN_IDS, RESPONSE_IDS):
            for part in strays.intersection(map(as_name, as_list(decoded(run.metadata.get(key))))):
                holders.setdefault(part, set()).add(run.id)
    homes = {part: ids.pop() for part, ids in holders.items() if len(ids) == 1}
    if not homes:
        return rows

    def question(row: Opinion) -> tuple[str, str | None, str]:
        return homes.get(row.id, row.id), row.rubric, row.rater if isinstance(row, Label) else row.judge

    on_several = {key for key, alike in grouped(rows, question).items() if len({e.id for e in alike}) > 1}

    def joined(row: Opinion) -> Opinion:
        unit = ":".join(filter(None, (row.id * (question(row) in on_several), row.unit))) or None
        return replace(row, id=homes[row.id], unit=unit)

    return [joined(row) if row.id in homes else row for row in rows]


def name_key(rubric: str) -> str:
    """`Context Recall` and `context_recall` are one name."""
    return "".join(filter(str.isalnum, rubric.casefold()))
