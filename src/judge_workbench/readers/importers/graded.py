"""What the importers of evaluation tools share: a run with its scores and labels, and tool calls."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from unicodedata import normalize

from judge_workbench.errors import quoted, some
from judge_workbench.readers import cells
from judge_workbench.readers.columns import usual_field
from judge_workbench.readers.importers.importer import Document, ImportedRow, Item, Note, Problem
from judge_workbench.readers.sheet import BadRow, wrong_format
from judge_workbench.readers.values import Object, as_name, as_object, unpacked
from judge_workbench.records import Status
from judge_workbench.records.run import WAIVED


class ToolScore(NamedTuple):
    """A verdict, as an evaluation tool recorded it."""

    rubric: str
    judge: str
    value: Any
    """`None` is a judgement that failed."""
    reason: Any = None


class ToolRating(NamedTuple):
    """What a person said of a run, inside the tool."""

    rubric: str
    rater: str
    value: Any
    time: str | None = None


@dataclass(slots=True)
class Graded:
    """A run with the scores and ratings that a tool recorded for it."""

    place: str
    cells: Object
    scores: list[ToolScore] = field(default_factory=list)
    ratings: list[ToolRating] = field(default_factory=list)
    waived: list[str] = field(default_factory=list)
    """The rubrics whose verdicts don't count against the run, by its test's own rule or a person's word."""
    due: set[str] | None = None
    """Where the tool says so, the rubrics that were to grade it. The others don't apply."""

    def describe(self, **about: Any) -> None:
        """Add to the metadata. What the user keeps under one of these names stays."""
        given = {name: value for name, value in about.items() if value}
        if given:
            self.cells["metadata"] = given | as_object(self.cells.get("metadata"))


def with_verdicts(runs: Sequence[Graded]) -> Iterator[Item]:
    """Each run, followed by its verdicts and labels. That order lets a run without an id get one later."""
    judges: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        for score in run.scores:
            if score.value is not None:
                judges[score.rubric].add(score.judge)
    # Kept apart, each judge would seem to have failed on all the runs that the others were given.
    pooled = {rubric: " + ".join(sorted(names)) for rubric, names in judges.items()}
    for rubric, names in judges.items():
        if len(names) > 1:
            yield Note(
                f"Different runs have different judges for {rubric}. They count as one: {pooled[rubric]}."
            )
    for run in runs:
        # Only the tool's grading may waive a check, and the system under test can write to the metadata.
        as_object(run.cells.get("metadata")).pop(WAIVED, None)
        run.describe(**{WAIVED: run.waived})
        yield ImportedRow(
            "run", run.place, {name: value for name, value in run.cells.items() if value is not None}
        )
        for rubric, rater, value, time in run.ratings:
            said = {"rubric": rubric, "rater": rater, "label": value, "time": time}
            yield ImportedRow("label", run.place, {"id": run.cells.get("id"), **said})
        for rubric, judge, value, reason in run.scores:
            said = {"rubric": rubric, "judge": pooled.get(rubric, judge), "verdict": value, "reason": reason}
            yield ImportedRow("verdict", run.place, {"id": run.cells.get("id"), **said})
        given = {score.rubric for score in run.scores}
        # A run with no scores at all was never graded, so any of them may be missing.
        asked = (given or set(pooled)) if run.due is None else given | run.due
        for rubric in (each for each in pooled if each not in asked):
            said = {"rubric": rubric, "judge": pooled[rubric], "verdict": Status.NOT_APPLICABLE.value}
            yield ImportedRow("verdict", run.place, {"id": run.cells.get("id"), **said})


def with_source_columns(items: Iterable[Item], columns: Mapping[tuple[str, str], str]) -> Iterator[Item]:
    """Mark each verdict with its column, by rubric and judge, so that it is dropped if `--map` takes that."""
    for item in items:
        if isinstance(item, ImportedRow) and item.kind == "verdict":
            item.cells["column"] = columns.get((item.cells["rubric"], item.cells["judge"]))
        yield item


def each_read(documents: Iterable[Document], read: Callable[[str, Object], None]) -> Iterator[Problem]:
    """Hand each document to `read`, and give the problems of those that it can't take."""
    for place, data in documents:
        try:
            if not isinstance(data, dict):
                raise wrong_format(f"{quoted(cells.text(data))} is not a JSON object")
            read(place, data)
        except BadRow as problem:
            yield Problem(place, str(problem))


def listed(value: Any, what: str) -> list[Object]:
    """A list of objects, which a cell may hold as text."""
    found = [] if value is None or cells.is_gap(value) else unpacked(value)
    if not (isinstance(found, list) and all(isinstance(item, dict) for item in found)):
        raise BadRow(f"its {what} are not a list of objects. Export the file again.")
    return found


def in_our_names(data: Object) -> Object:
    """People name a task's data themselves. Where two names could be one field, --map must choose.

    Not left to the table reader, which under --labels would take a task's own `score` for a label.
    """
    meanings = {key: usual_field(key) or key.lower() for key in data}
    claims = Counter(meanings.values())
    return {meanings[key] if claims[meanings[key]] == 1 else key: value for key, value in data.items()}


def rubric_name(title: Any) -> str:
    """`Correctness [GEval]` is `correctness_geval`, which needs no quotes in a command or a policy."""
    return "_".join(re.findall(r"[\w-]+", normalize("NFC", as_name(title)).lower())) or "score"


def judge_name(tool: str, model: Any) -> str:
    """The model comes last, where the test of self-preference looks for it."""
    return f"{tool}/{model}" if as_name(model) else tool


def pass_or_fail(passed: bool) -> str:
    return "pass" if passed else "fail"


def tool_call(call_id: str, name: Any, arguments: Any) -> Object:
    if not as_name(name):
        raise BadRow("a tool call has no name. Give it one, or remove it.")
    written = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    return {"id": call_id, "type": "function", "function": {"name": as_name(name), "arguments": written}}


def expected_call(name: Any, arguments: Any) -> Object:
    return {"name": name} if arguments is None else {"name": name, "arguments": arguments}


def tally(counts: Counter[str]) -> str:
    """`3 textarea, 1 labels`."""
    return some([f"{count:,} {what}" for what, count in counts.most_common()], 8)
