"""TREC runs and relevance judgements (qrels), read as trec_eval reads them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from judge_workbench.errors import InputError, option, quoted, some
from judge_workbench.readers.importers.importer import Document, ImportedRow, Importer, Item, Note, Problem
from judge_workbench.readers.sheet import BadRow

_QREL = re.compile(r"\s*\S+\s+(Q?\d+(\.\d+)?)\s+\S+\s+-?\d+(\.\d+)?\s*", re.ASCII | re.IGNORECASE)
_RESULT = re.compile(r"\s*\S+\s+Q?\d\s+\S+\s+\d+\s+[-+]?[\d.]+(e[-+]?\d+)?\s+\S.*", re.ASCII | re.IGNORECASE)


@dataclass
class _Topic:
    place: str
    numbers: dict[str, float] = field(default_factory=dict)
    """Each document's score in a run, or its grade in the qrels."""


_Topics = dict[str, _Topic]


def _recognises_lines(lines: Sequence[str]) -> bool:
    fits = [bool(_QREL.fullmatch(line) or _RESULT.match(line)) for line in lines if _has_data(line)]
    # A table's header never fits. A few bad lines further down are reported when they are read.
    return bool(fits) and fits[0] and 2 * sum(fits) > len(fits)


def _has_data(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _read(documents: Iterable[Document]) -> Iterator[Item]:
    qrels: _Topics = {}
    systems: dict[str, _Topics] = defaultdict(dict)
    for place, line in documents:
        try:
            if not isinstance(line, str):
                raise BadRow(f"it is JSON, not a line of a TREC file. Leave out {option('format')}.")
            if _has_data(line):
                _add(place, line.split(), qrels, systems)
        except BadRow as problem:
            yield Problem(place, str(problem))
    if not systems:
        yield from _labels(qrels)
    elif not qrels:
        yield Note("This TREC run has no qrels, so no retrieval metric can run. Give both files together.")
    for tag, topics in systems.items():
        yield from _unmatched(tag, topics, qrels)
        for name, topic in (qrels | topics).items():
            scores = topics[name].numbers if name in topics else {}
            cells = {
                "id": name if len(systems) == 1 else f"{tag}/{name}",
                "task": name,
                "system": tag,
                "retrieved": _ranked(scores),
                "relevant": qrels[name].numbers if name in qrels else None,
            }
            yield ImportedRow("run", topic.place, cells)


def _add(place: str, fields: list[str], qrels: _Topics, systems: dict[str, _Topics]) -> None:
    if len(fields) == 4:
        number, topics = _number(fields[3], "grade"), qrels
    elif len(fields) >= 6:
        number, topics = _number(fields[4], "score"), systems[fields[5]]
    else:
        raise BadRow(
            f"it has {len(fields)} fields. Write `topic 0 document grade` in qrels, and "
            "`topic Q0 document rank score tag` in a run."
        )
    name, _, document = fields[:3]
    topic = topics.get(name) or topics.setdefault(name, _Topic(place))
    if document in topic.numbers:
        cure = "Remove one" if topics is qrels else "Remove one, or give each run its own tag"
        raise BadRow(f"topic {quoted(name)} has the document {quoted(document)} twice. {cure}.")
    topic.numbers[document] = number


def _number(text: str, what: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if math.isnan(number) or (what == "grade" and math.isinf(number)):
        raise BadRow(f"the {what} {quoted(text)} is not a number. Fix it, or remove the line.")
    return number


def _ranked(scores: dict[str, float]) -> list[str]:
    """By score, with ties by id, both descending. Like trec_eval, this ignores the rank column."""
    return sorted(scores, key=lambda document: (scores[document], document), reverse=True)


def _unmatched(tag: str, topics: _Topics, qrels: _Topics) -> Iterator[Note]:
    if not qrels:
        return
    if not topics.keys() & qrels.keys():
        raise InputError(
            f"{next(iter(topics.values())).place}: the run {quoted(tag)} has no topic of the qrels. Its "
            f"topics include {some(list(topics), 3)}; theirs include {some(list(qrels), 3)}. "
            "Give the qrels that go with it."
        )
    if unjudged := [name for name in topics if name not in qrels]:
        yield Note(
            f"The qrels lack {len(unjudged):,} of the topics of {tag} ({some(unjudged, 3)}), which "
            "retrieval metrics leave out."
        )
    if unanswered := [name for name in qrels if name not in topics]:
        yield Note(
            f"{tag} lacks {len(unanswered):,} of the qrels' topics ({some(unanswered, 3)}), which count as "
            "having retrieved nothing, as with trec_eval -c."
        )


def _labels(qrels: _Topics) -> Iterator[Item]:
    if qrels:
        yield Note("Qrels alone are labels, one a document. For retrieval metrics, give a run with them.")
    for name, topic in qrels.items():
        for document, grade in topic.numbers.items():
            cells = {"id": name, "rater": "qrels", "unit": document, "label": f"{grade:g}"}
            yield ImportedRow("label", topic.place, cells)


IMPORTER = Importer("trec", _read, recognises_lines=_recognises_lines)
