"""Which entry of the corpus a run belongs to. Ids often change from one run set to the next."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from judge_workbench.records import Run, digest
from judge_workbench.records.transcript import steps_of

COLUMN = "failure"
"""In an exported set, the key of a run's entry."""


def opening(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The messages that come before the agent first acts."""
    return list(takewhile(lambda message: not steps_of([message])[0].by_agent, messages))


def question_of(run: Run) -> str | None:
    """A hash of what was asked. The system prompt is left out, as it changes with the system."""
    asked = run.input or "".join(each.body for each in steps_of(opening(run.messages or [])) if each.by_user)
    return digest(asked, 16) if asked else None


def by_entry(runs: Sequence[Run], entries: Sequence[dict[str, Any]]) -> dict[str, list[int]]:
    """The places of the runs by key: that of their task, or else of their question and id.

    A question that one run and one entry have joins them whatever their ids.
    """
    keys = {each["key"] for each in entries}
    questions = [None if run.task is not None else question_of(run) for run in runs]
    asked, holders = Counter(questions), defaultdict(list)
    for each in entries:
        holders[str(each.get("question"))].append(each["key"])
    groups = defaultdict(list)
    for at, (run, question) in enumerate(zip(runs, questions, strict=True)):
        key = digest([run.task] if run.task is not None else [question, run.id], 12)
        if isinstance(named := run.metadata.get(COLUMN), str) and named in keys:
            key = named
        elif key not in keys and question and asked[question] == len(holders[question]) == 1:
            key = holders[question][0]
        groups[key].append(at)
    return groups
