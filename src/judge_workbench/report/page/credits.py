"""Who made the labels and the data, in the plain words of a page's top."""

from collections.abc import Iterable

from judge_workbench.records.dataset import DataDescription
from judge_workbench.report.blocks import Block, Text
from judge_workbench.report.common import implied_tasks, skipped_rows

_NOT_PEOPLE = {
    "model": "Model-labelled: a model made these labels, not people.",
    "constructed": "Constructed labels: they were written with the examples, not by people who judged them.",
}
_STOPPED = "PARTIAL  {} stopped early, so these results are partial. The same command resumes it."


def not_people(sources: Iterable[str]) -> list[Block]:
    return [Text(_NOT_PEOPLE[each], "warning") for each in sources if each in _NOT_PEOPLE]


def credit(data: DataDescription) -> list[Block]:
    return [Text(data.credit, "warning" if data.constructed else "quiet")] if data.credit else []


def left_out(data: DataDescription) -> list[Block]:
    return [*skipped_rows(data.skipped_rows), *implied_tasks(data.tasks_by)]


def stopped(what: str) -> str:
    return _STOPPED.format(what)
