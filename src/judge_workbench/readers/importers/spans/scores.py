"""The scores of an export, joined to their traces as labels and verdicts; and a check for missing pages."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from judge_workbench.errors import some
from judge_workbench.readers.columns import name_key
from judge_workbench.readers.importers.importer import ImportedRow, Note
from judge_workbench.readers.importers.spans.span import Score, iso_time
from judge_workbench.records.scale import BINARY, as_number
from judge_workbench.records.slices import grouped

UNNAMED_RATER = "human"
_NO_GRADE = "Scores left out, as they have no name, or are a text and not a grade"
_NO_TARGET = "Scores left out, as they are of a session or a data set run and not of a trace"
_CHANGED = "Labels left out, as their rater gave a later one"


class Scores:
    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._scores: dict[object, tuple[Score, str]] = {}
        """With their places."""

    def __iter__(self) -> Iterator[Score]:
        return (score for score, _ in self._scores.values())

    def add(self, place: str, score: Score) -> None:
        has_grade = isinstance(score.value, str | int | float) and score.value != ""
        if not (score.rubric and (has_grade or (score.failed and not score.is_human))):
            self._counts[_NO_GRADE] += 1
        elif not (score.trace or score.span or score.response):
            self._counts[_NO_TARGET] += 1
        else:
            score = score if has_grade else score._replace(value=None)
            # Overlapping exports repeat a score, and a later one may have it changed.
            key = (score.id, score.rubric, score.trace, score.span) if score.id else score
            if key not in self._scores or _rank(score) > _rank(self._scores[key][0]):
                self._scores[key] = score, place

    def by_run(
        self, traces: Collection[str], holders: Mapping[str, Mapping[str, str]]
    ) -> dict[str, list[tuple[Score, str]]]:
        """Under the trace's id; or, where that can't be found here, under the best id that the score gives.

        `holders` has, for a span's or a response's id, the span in each trace that has it.
        """
        found: dict[str, list[tuple[Score, str]]] = {}
        for score, place in self._scores.values():
            # An evaluator that runs later reports from a trace of its own, so the response outranks it.
            answered = holders.get(score.response, {})
            if score.trace not in answered and len(answered) == 1:
                ((trace, span),) = answered.items()
                score = score._replace(trace=trace, span=span)
            elif not score.trace and len(homes := holders.get(score.span, {})) == 1:
                score = score._replace(trace=next(iter(homes)))
            elsewhere = score.response or score.trace or score.span
            found.setdefault(score.trace if score.trace in traces else elsewhere, []).append((score, place))
        # A table's summary of a run's scores says nothing that the scores themselves don't.
        return {run_id: _without_summaries(scores) for run_id, scores in found.items()}

    def rows(self, run_id: str, scores: Sequence[tuple[Score, str]]) -> Iterator[ImportedRow]:
        ordered = sorted(scores, key=lambda e: (e[0].rubric, e[0].by, e[0].time, e[0].span, e[0].id))
        for alike in grouped(ordered, lambda e: (e[0].rubric, e[0].by, e[0].is_human)).values():
            # A name that was scored once is about the run, whichever span it hangs on.
            on_several = len({score.span for score, _ in alike}) > 1
            for (span, part), same in grouped(alike, lambda e: (e[0].span, e[0].unit)).items():
                unit = ":".join(filter(None, (span * on_several, part))) or None
                about = {"id": run_id, "rubric": same[0][0].rubric, "unit": unit}
                yield from (self._labels if same[0][0].is_human else _verdicts)(about, same)

    def _labels(self, about: dict[str, Any], same: Sequence[tuple[Score, str]]) -> Iterator[ImportedRow]:
        """Only a rater with a name is known to have changed their mind. Others may be several people."""
        if same[0][0].by != UNNAMED_RATER:
            self._counts[_CHANGED] += len(same) - 1
            same = same[-1:]
        for number, (score, place) in enumerate(same, 1):
            said = {"rater": score.by + f"-{number}" * (number > 1), "label": score.value}
            said |= {"time": iso_time(score.time) if score.time else None, "on_platform": True}
            yield ImportedRow("label", place, about | said)


def _verdicts(about: dict[str, Any], same: Sequence[tuple[Score, str]]) -> Iterator[ImportedRow]:
    for repeat, (score, place) in enumerate(same):
        said = {"judge": score.by, "verdict": score.value, "reason": score.reason}
        yield ImportedRow("verdict", place, about | said | {"repeat": repeat if len(same) > 1 else None})


def _rank(score: Score) -> tuple[int, bool]:
    return score.time, score.by != UNNAMED_RATER


def _without_summaries(scores: list[tuple[Score, str]]) -> list[tuple[Score, str]]:
    told = {name_key(score.rubric) for score, _ in scores if not score.is_summary}
    return [each for each in scores if not (each[0].is_summary and name_key(each[0].rubric) in told)]


def numbers_of(scores: Sequence[Score]) -> list[float] | None:
    """Their values, less the failures; `None` unless all are numbers."""
    found = [as_number(score.value) for score in scores if score.value is not None]
    return None if None in found else [each for each in found if each is not None]


def range_of(low: Any, high: Any, scores: Sequence[Score]) -> str | None:
    """A tool's bounds as a scale, if the scores keep to them. Whole numbers are grades; 0 or 1 needs none."""
    bottom, top, numbers = as_number(low), as_number(high), numbers_of(scores)
    if bottom is None or top is None or numbers is None or not -1e9 < bottom < top < 1e9:
        return None
    if not all(bottom <= each <= top for each in numbers):
        return None
    if top - bottom > 10 or not all(each.is_integer() for each in (bottom, top, *numbers)):
        return f"{bottom!r}..{top!r}" if "e" not in f"{bottom!r}{top!r}" else None
    return None if (bottom, top) == (0, 1) else f"{bottom:.0f}..{top:.0f}"


def classes_of(scores: Sequence[Score]) -> str | None:
    """Words that say nothing of passing, as classes in no order."""
    words = sorted({str(score.value) for score in scores if score.value is not None})
    are_classes = all(as_number(word) is None and BINARY.parse(word) is None for word in words)
    # A scale needs two levels, even where every run got the same.
    words += ["other"] * (len(words) == 1)
    return f"nominal:{levels}" if are_classes and (levels := levels_of(words)) else None


def levels_of(words: Sequence[str]) -> str | None:
    """Words as a scale lists them, if it can."""
    is_sound = all(word.strip() and "," not in word for word in words)
    return (
        ",".join(words)
        if is_sound and 2 <= len({word.casefold() for word in words}) == len(words) < 100
        else None
    )


_NO_LAST = "and the last page is missing"
_CURE = "The figures cover only what was read. Fetch the rest, and give all the files together."


class _Numbered(NamedTuple):
    place: str
    number: int
    of: int
    items_in_all: int | None


class Pages:
    """`kind` is what a page lists, such as `scores`, and is empty for a page with nothing on it."""

    def __init__(self) -> None:
        self._numbered: dict[str, list[_Numbered]] = defaultdict(list)
        self._items: Counter[str] = Counter()
        self._continued: dict[str, str] = {}
        self._ended: Counter[str] = Counter()

    def numbered(self, place: str, kind: str, items: int, number: Any, of: Any, items_in_all: Any) -> None:
        if kind and type(number) is int and type(of) is int:
            total = items_in_all if type(items_in_all) is int else None
            self._numbered[kind].append(_Numbered(place, number, of, total))
            self._items[kind] += items

    def chained(self, place: str, kind: str, cursor: Any, *, may_be_last: bool = False) -> None:
        """`cursor` leads to the next page. No page names the one before, so only a lack of the last shows.

        `may_be_last` is for an API whose last page has a cursor too, which leads to an empty one.
        """
        if not cursor:
            self._ended[kind] += 1
        elif kind:
            lack = "so a page may be missing: only an empty one shows the end" if may_be_last else _NO_LAST
            self._continued[kind] = f"{place}: this page of {kind} has a cursor to another, {lack}"

    def warnings(self) -> Iterator[Note]:
        for kind, pages in self._numbered.items():
            of = max(each.of for each in pages)
            here = sorted({each.number for each in pages if 1 <= each.number <= of})
            # A script may have put every page's items under one page's numbers.
            is_merged = len(pages) == 1 and self._items[kind] >= (pages[0].items_in_all or float("inf"))
            if len(here) < of and not is_merged:
                lacking = (
                    f"{of - len(here):,} of {of:,} pages of {kind} {'is' if of - len(here) == 1 else 'are'}"
                )
                yield Note(
                    f"{pages[0].place}: {lacking} missing: {_gaps(here, of)}. {_CURE}", is_warning=True
                )
        unfinished = [kind for kind in self._continued if not self._ended[kind]]
        # A last page may be empty, and then doesn't show what it is the last of.
        for kind in unfinished if len(unfinished) > self._ended[""] else ():
            yield Note(f"{self._continued[kind]}. {_CURE}", is_warning=True)


def _gaps(here: list[int], of: int) -> str:
    """`2, 5 to 9`."""
    ends = [(before + 1, after - 1) for before, after in pairwise([0, *here, of + 1]) if after > before + 1]
    return some([f"{low:,}" + f" to {high:,}" * (high > low) for low, high in ends], 8)
