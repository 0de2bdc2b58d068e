"""The options of reading, above all `--map`, and the maps to suggest for columns that nothing reads.

A suggestion comes from a column's name and first values. It is shown and never applied, since only the user
can say whose ratings a column holds.
"""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from statistics import fmean

from judge_workbench.errors import InputError, in_terminal, option, quoted, typed_command
from judge_workbench.readers.columns import (
    ANSWERS,
    LABEL_COLUMNS,
    VALUE_WORDS,
    VERDICT_COLUMNS,
    column_key,
    is_about_ratings,
    is_detail,
    is_known,
    trimmed,
    usual_field,
    words_in,
)
from judge_workbench.readers.nested import NESTED_RECORDS
from judge_workbench.readers.questions import is_centre, is_criterion, statistics_among
from judge_workbench.records.run import RUN_FIELDS
from judge_workbench.records.scale import as_number

Pairs = str | Sequence[str] | Mapping[str, str] | None

_TARGETS = sorted({*RUN_FIELDS, *LABEL_COLUMNS, *VERDICT_COLUMNS, "human", "metadata"} - {"format"})


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """How the user wants files read: `--format`, `--map`, `--map-label` and `--skip-bad-rows`."""

    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column for a field. An empty name leaves the field without one."""
    levels: Mapping[str, str] = field(default_factory=dict)
    """What a label or a verdict stands for, by its `spelling`."""
    skip_bad_rows: bool = False

    @classmethod
    def parse(cls, format: str | None, columns: Pairs, levels: Pairs, skip_bad_rows: bool) -> "ReadOptions":
        mapped = [(_target(name), column_key(column)) for name, column in _pairs("map", columns)]
        meant = [(spelling(value), trimmed(level)) for value, level in _pairs("map_label", levels)]
        name = format.strip().lower() if format else None
        return cls(name, _once("map", mapped), _once("map_label", meant), skip_bad_rows)

    def is_known(self, key: str) -> bool:
        """Whether a column with this name marks a table as one to read."""
        mapped = (each for each in self.columns.values() if each)
        return is_known(key) or any(key in (each, each.partition(".")[0]) for each in mapped)


def spelling(value: str) -> str:
    """The same for `OK ` and `ok`, and for `1` and `1.0`."""
    number = as_number(value)
    return " ".join(trimmed(value).casefold().split()) if number is None else f"{number:.15g}"


def _pairs(keyword: str, given: Pairs) -> list[tuple[str, str]]:
    if isinstance(given, Mapping):
        return [(str(name), str(value)) for name, value in given.items()]
    pairs = []
    for each in [given] if isinstance(given, str) else given or ():
        # A column's name may have = in it, and so may a label such as ">=3".
        name, equals, value = each.partition("=") if keyword == "map" else each.rpartition("=")
        if not (equals and name.strip()):
            example = (
                "FIELD=COLUMN, such as output=reply" if keyword == "map" else "VALUE=LEVEL, such as ok=pass"
            )
            raise InputError(f"{option(keyword)} {quoted(each)}: write it as {example}.", option=keyword)
        pairs.append((name, value))
    return pairs


def _once(keyword: str, pairs: list[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise InputError(f"{option(keyword)}: {quoted(name)} is given twice. Remove one.", option=keyword)
    return found


def _target(name: str) -> str:
    key = column_key(name)
    if key in _TARGETS or is_about_ratings(key) or key.partition(".")[0] in NESTED_RECORDS:
        return key
    close = get_close_matches(key, _TARGETS, n=1, cutoff=0.75)
    hint = f'Did you mean "{close[0]}"?' if close else "Fields include id, input, output, contexts and human."
    example = "output=reply" if in_terminal.get() else "{'output': 'reply'}"
    raise InputError(
        f"{option('map')}: {quoted(name)} is not a field. The field comes first, as in {example}. {hint}",
        option="map",
    )


Samples = Mapping[str, Sequence[str]]
"""The first filled cells of each column."""

SAMPLED_ROWS = 50
_LONGEST_GRADE = 25
_MOST_GRADES = 11


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PEOPLE = _words("human expert annotator rater reviewer labeler labeller manual sme gold golden truth true")
_MODELS = _words("judge llm ai auto automatic automated machine grader evaluator gpt claude gemini model")
_MODELS |= _words("predicted pred")
_GRADES = _words("pass fail passed failed good bad ok yes no true false correct incorrect right wrong")
_NO_RATING = _words("id index idx n no num number length len words chars year age turn step rank row")
# In this order, as an "expected answer" is no output, and an "answer to the question" no input.
_TEXTS = {
    "reference": _words("expected reference gold golden ideal truth target"),
    "contexts": _words("context contexts passage passages document documents docs chunks retrieved article"),
    "output": _words("output answer response reply completion generated generation summary assistant bot"),
    "input": _words("input question query prompt request instruction user customer ask"),
}


def likely_maps(samples: Samples, present: Collection[str], role: str = "data") -> dict[str, str]:
    """The maps to suggest for unread columns. `present` names what is read, `human` and `judge` included."""
    samples = {column: values for column, values in samples.items() if values}
    found = {} if role in ("labels", "verdicts") else _texts(samples, present)
    # A table with no texts is of use only by its ids.
    if "id" not in present and not (found or {*present} & {*ANSWERS, "messages"}):
        ids = (column for column in samples if {"id", "uid", "uuid", "key"} & {*words_in(column)})
        found |= {"id": first} if (first := next(ids, None)) else {}
    grades = [e for e, values in samples.items() if e not in found.values() and _holds_grades(e, values)]
    grades = [column for column in grades if column not in statistics_among(grades, ())]
    people, models = _by_side(grades, samples, present, role)
    for side, columns in (("human", people), ("judge", models)):
        if side not in present and role != ("verdicts" if side == "human" else "labels"):
            found |= _named(side, [each for each in columns if not is_centre(each)] or columns)
    return found


def _texts(samples: Samples, present: Collection[str]) -> dict[str, str]:
    present = {*present, *(["output"] if {*present} & {*ANSWERS, "messages"} else [])}
    free = [e for e in samples if not is_about_ratings(e) and not _is_aside(e)]
    prose = [column for column in free if fmean(len(each.split()) for each in samples[column]) > 2]
    found: dict[str, str] = {}
    for name, words in _TEXTS.items():
        named = [e for e in free if e not in found.values() and _is_named(e, name, words)]
        # A short answer is one too, but "answer correct" and "response time" are not.
        named = [e for e in named if e in prose or (words_in(e)[-1] in words and name != "input")]
        free = [column for column in free if column not in named]
        if named and name not in present:
            found[name] = next((column for column in named if column in prose), named[0])
    rest = [column for column in prose if column in free]
    asking = [
        e for e in rest if 2 * sum(each.rstrip().endswith("?") for each in samples[e]) > len(samples[e])
    ]
    if asking and "input" not in (*present, *found):
        found["input"] = asking[0]
    if (rest := [each for each in rest if each not in asking]) and "output" not in (*present, *found):
        found["output"] = max(rest, key=lambda column: fmean(map(len, samples[column])))
    return {name: found[name] for name in reversed(_TEXTS) if name in found}


def _is_named(column: str, name: str, words: Collection[str]) -> bool:
    return usual_field(column) == name or any(word in words for word in words_in(column))


def _is_aside(column: str) -> bool:
    asides = _words("note notes comment comments reason reasoning rationale explanation feedback critique")
    return not asides.isdisjoint(words_in(column))


def _holds_grades(column: str, values: Sequence[str]) -> bool:
    words = {*words_in(column)}
    if is_detail(f"_{column}") and not _are_verdicts(values):
        return False
    if words & _NO_RATING or max(map(len, values)) > _LONGEST_GRADE:
        return False
    is_named = bool(words & VALUE_WORDS - {"is"}) or any(map(is_criterion, words))
    if all(as_number(each) is not None for each in values):
        return is_named or bool(_side(column))
    return _are_verdicts(values) or (is_named and len({*values}) <= _MOST_GRADES)


def _are_verdicts(values: Sequence[str]) -> bool:
    said = [each.strip().casefold() for each in values]
    return {*said} - {"tie"} == {"a", "b"} or 5 * sum(each in _GRADES for each in said) >= 4 * len(said)


def _side(column: str) -> str | None:
    words = {re.split(r"[\d-]", word)[0] for word in words_in(column)}
    return "human" if words & _PEOPLE else "judge" if words & _MODELS else None


def _by_side(
    grades: list[str], samples: Samples, present: Collection[str], role: str
) -> tuple[list[str], list[str]]:
    """The columns of people and of judges. Else a `label` is people's, a `score` a judge's."""
    people, models = ([column for column in grades if _side(column) == side] for side in ("human", "judge"))
    rest = [column for column in grades if _side(column) is None]
    is_judges = {column: bool({"score", "verdict"} & {*words_in(column)}) for column in rest}
    rest.sort(key=lambda column: (VALUE_WORDS.isdisjoint(words_in(column)), is_judges[column]))
    wants_judge = not (models or "judge" in present or role == "labels")
    if rest and not (people or "human" in present or role == "verdicts"):
        people = [] if wants_judge and is_judges[rest[0]] else [rest.pop(0)]
        # With the judge known, other columns of the same grades are more raters, or more questions.
        people += [] if wants_judge else [e for e in rest if {*samples[e]} == {*samples[people[0]]}]
    if wants_judge:
        models = [column for column in rest if is_judges[column] or role == "verdicts"][:1]
    return people, models


def _named(side: str, columns: list[str]) -> dict[str, str]:
    """The field to map each column to. Several keep the words that say who answers and what is asked."""
    if len(columns) == 1:
        return {side: columns[0]}
    idle = VALUE_WORDS | {side} | set.intersection(*({*words_in(e)} for e in columns), {*_PEOPLE, *_MODELS})
    names = ["_".join([side, *(word for word in words_in(each) if word not in idle)]) for each in columns]
    if len({*names}) < len(names) or any(map(is_detail, names)):
        names = [f"{side}_{number}" for number in range(1, len(columns) + 1)]
    return dict(zip(names, columns, strict=True))


def command_with_maps(likely: Mapping[str, str], mapped: Mapping[str, str]) -> str:
    """The running command with `--map` flags added; or only the flags, where no command is running."""
    typed = typed_command.get()
    words = typed() if typed else []
    # A --map on the command line takes the place of all those in judge.yaml.
    is_typed = not words or any(word.partition("=")[0] == "--map" for word in words)
    pairs = {**({} if is_typed else mapped), **likely}
    flags = [word for name, column in pairs.items() for word in ("--map", f"{name}={column}")]
    end = words.index("--") if "--" in words else len(words)
    return shlex.join([*words[:end], *flags, *words[end:]])


def suggestion(likely: Mapping[str, str], mapped: Mapping[str, str]) -> str:
    """The lines to end an error with, if there is anything to suggest."""
    likely = {name: column for name, column in likely.items() if name not in mapped}
    if not likely:
        return ""
    if not in_terminal.get():
        return f"\nIf this is what the columns hold, pass:\n  map={ {**mapped, **likely}!r}"
    verb = "run" if typed_command.get() else "add"
    return f"\nIf this is what the columns hold, {verb}:\n  {command_with_maps(likely, mapped)}"
