"""The disagreement browser: one section of the report, with its own styles and script."""

import json
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from jinja2 import StrictUndefined, Template

from judge_workbench.analysis.disagreements import KINDS, Cases, Disagreement, disagreements, tallies
from judge_workbench.report.page.browser.excerpt import clipped, excerpt, name
from judge_workbench.store.redaction import Redaction

_REASON_CHARACTERS = 2_000
_KIND_CODES = {kind: code for code, kind in enumerate(KINDS)}
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
BUDGET = 7_000_000
# For the sentence on what was left out, and for each line of counts to grow by its digits.
_SLACK, _SLACK_A_LINE = 600, 10


@dataclass(frozen=True, slots=True)
class Browser:
    """The disagreement browser, ready to embed unescaped. It needs no network, `eval` or inline style."""

    html: str
    """`<section id="disagreements">`, with its own `<h2>` and its data."""
    css: str
    """For a `<style>`. Every rule is scoped to the section."""
    js: str
    """For a plain `<script>` after the section."""


def disagreement_browser(
    cases: Sequence[Cases],
    *,
    budget: int = BUDGET,
    with_text: bool = True,
    awaited: Mapping[str, Collection[str]] | None = None,
) -> Browser | None:
    """The browser, in at most `budget` bytes of UTF-8; or `None` if there are no labels to disagree with.

    Its code and its counts, some 25 kB, are there whatever the budget. `awaited` has, by rubric, the runs
    that a rater has yet to label: their rows are hidden until the reader asks for them.
    """
    if not cases:
        return None
    css = _asset("browser.css")
    js = '(() => {\n"use strict";\n' + "\n".join(map(_asset, ("rows.js", "card.js", "list.js"))) + "})();\n"
    template = Template(_asset("section.html"), autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    packing = _Packing(cases, with_text=with_text, awaited=awaited or {})
    counts = [
        (topic, judge, tally) for topic in packing.topics for judge, tally in tallies(topic.cases).items()
    ]

    def section(*, controls: bool) -> str:
        lines: list[dict[str, Any]] = [
            {"topic": topic.title, "judge": name(judge), "tally": tally, "kept": topic.kept[judge]}
            for topic, judge, tally in counts
        ]
        html: str = template.render(
            lines=lines,
            total=sum(tally.differ + tally.no_majority for *_, tally in counts),
            kept=sum(line["kept"] for line in lines),
            split=sum(tally.no_majority for *_, tally in counts),
            unscored=sum(tally.unscored for *_, tally in counts),
            heading=len(cases) > 1 and packing.heading,
            with_text=with_text,
            controls=controls,
            data=packing.to_json(),
        )
        return html.encode(errors="replace").decode()

    fixed = len((section(controls=True) + css + js).encode()) + _SLACK + _SLACK_A_LINE * len(counts)
    packing.fill(budget - fixed)
    return Browser(section(controls=any(any(topic.kept.values()) for topic in packing.topics)), css, js)


@dataclass
class _Topic:
    """One rubric at one level, and how far its disagreements have been packed."""

    title: str
    cases: Cases
    waiting: deque[deque[tuple[int, Disagreement]]]
    """A queue for each judge, of rows with their rank. The judge whose turn it is comes first."""
    kept: dict[str, int]
    spent: int = 0
    items: dict[int, int] = field(default_factory=dict)
    """Where in the JSON each item is, once it is there."""


class _Packing:
    """Topics get equal bytes, and what one doesn't need goes to the rest. Its judges get equal rows.

    The JSON has a list each of runs, items and rows. A row points to its item and an item to its run, so that
    nothing is stored twice.
    """

    def __init__(
        self, cases: Sequence[Cases], *, with_text: bool, awaited: Mapping[str, Collection[str]]
    ) -> None:
        self._with_text = with_text
        self._named = str if with_text else Redaction(*(each.ratings.runs for each in cases)).name
        self._awaited = awaited
        self._runs: list[bytes] = []
        self._items: list[bytes] = []
        self._rows: list[tuple[int, bytes]] = []
        self._run_at: dict[str, int] = {}
        self._passages: dict[str, set[str]] = defaultdict(set)
        self._steps: dict[str, set[str]] = defaultdict(set)
        self.topics = [self._topic(each, cases) for each in cases]
        self.heading = "Rubric" if len({each.rubric for each in cases}) > 1 else "Level"

    def _topic(self, cases: Cases, among: Sequence[Cases]) -> _Topic:
        queues: dict[str, deque[tuple[int, Disagreement]]] = defaultdict(deque)
        in_question = self._steps if cases.ratings.of_steps else self._passages
        for rank, row in enumerate(disagreements(cases)):
            queues[row.judge].append((rank, row))
            if row.unit is not None:
                in_question[row.run.id].add(row.unit)
        return _Topic(_title(cases, among), cases, deque(queues.values()), dict.fromkeys(cases.answers, 0))

    def fill(self, budget: int) -> None:
        """Add rows until `to_json` has grown by `budget` bytes at most."""
        while unfinished := [at for at, topic in enumerate(self.topics) if topic.waiting]:
            at = min(unfinished, key=lambda at: self.topics[at].spent)
            topic = self.topics[at]
            queue = topic.waiting.popleft()
            # A judge whose next row doesn't fit gets no more, so that what it keeps is its first rows.
            if size := self._add(at, *queue.popleft(), room=budget):
                budget -= size
                topic.spent += size
                if queue:
                    topic.waiting.append(queue)

    def _add(self, at: int, rank: int, row: Disagreement, room: int) -> int:
        """The bytes that the row took, or 0 if it didn't fit."""
        topic = self.topics[at]
        run_at = self._run_at.get(row.run.id, len(self._runs))
        item_at = topic.items.get(row.item, len(self._items))
        run = [_encoded(self._run(row))] if run_at == len(self._runs) else []
        item = [_encoded(self._item(at, run_at, row))] if item_at == len(self._items) else []
        line = _encoded(self._row(item_at, list(topic.kept).index(row.judge), row))
        if (size := sum(len(each) + 1 for each in (*run, *item, line))) > room:
            return 0
        self._runs += run
        self._items += item
        self._rows.append((rank, line))
        self._run_at[row.run.id], topic.items[row.item] = run_at, item_at
        topic.kept[row.judge] += 1
        return size

    def _run(self, row: Disagreement) -> list[Any]:
        run = row.run
        parts = excerpt(run, self._passages[run.id], self._steps[run.id]) if self._with_text else []
        return [name(self._named(run.id)), parts]

    def _item(self, topic_at: int, run_at: int, row: Disagreement) -> list[Any]:
        cases = self.topics[topic_at].cases
        said = (each.judgements[row.item].verdict for each in cases.answers.values())
        return [
            topic_at,
            run_at,
            _value(row.unit and self._named(row.unit)),
            _value(row.consensus),
            row.adjudicated,
            [(name(rater), _value(label)) for rater, label in row.labels],
            list(map(_value, said)),
            *[True] * (row.run.id in self._awaited.get(cases.rubric, ())),
        ]

    def _row(self, item_at: int, judge_at: int, row: Disagreement) -> list[Any]:
        texts = (row.reason, row.judgement.text) if self._with_text else ()
        return [
            item_at,
            judge_at,
            _KIND_CODES[row.kind],
            row.crosses_pass_mark,
            row.confidence,
            row.confidence_from,
            *(text and clipped(text, _REASON_CHARACTERS) for text in texts),
        ]

    def to_json(self) -> str:
        topics = [
            {
                "title": topic.title,
                "judges": list(map(name, topic.kept)),
                "levels": list(map(_value, topic.cases.ratings.scale.levels)),
                "steps": topic.cases.ratings.of_steps,
                "people": _who_labelled(topic.cases),
            }
            for topic in self.topics
        ]
        told = {"kinds": list(KINDS.values()), "heading": self.heading, "withText": self._with_text}
        about = _encoded({"topics": topics, **told})
        rows = [line for _, line in sorted(self._rows, key=lambda each: each[0])]
        lists = tuple(b",".join(each) for each in (self._runs, self._items, rows))
        return (b'{"about":%b,"runs":[%b],"items":[%b],"rows":[%b]}' % (about, *lists)).decode()


def _title(cases: Cases, among: Sequence[Cases]) -> str:
    levels = sum(each.rubric == cases.rubric for each in among)
    if levels == 1:
        return name(cases.rubric)
    return cases.ratings.noun if levels == len(among) else f"{name(cases.rubric)}, {cases.ratings.noun}"


def _who_labelled(cases: Cases) -> str:
    return "People" if set(cases.ratings.sources) == {"human"} else "Labels"


def _value(value: object) -> str | None:
    return None if value is None else f"{value:g}" if isinstance(value, float) else name(value)


def _encoded(data: object) -> bytes:
    """With no `<`, nothing in it can end its script element or open a comment."""
    return _ENCODER.encode(data).replace("<", "\\u003c").encode(errors="replace")


def _asset(file: str) -> str:
    return files(__name__).joinpath(file).read_text(encoding="utf-8")
