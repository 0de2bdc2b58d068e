"""Settle what the raters' and the judges' columns are, once all of a command's files are read.

A table of labels and the table of verdicts beside it explain each other, so neither is settled alone.
"""

import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import combinations

from judge_workbench.errors import quoted, some
from judge_workbench.readers.columns import words_in
from judge_workbench.readers.criteria import (
    Column,
    computed,
    distinct_means,
    is_centre,
    is_ruling,
    marks_agreement,
    may_mark_agreement,
    questions_of,
    statistics_among,
)
from judge_workbench.records import Dataset
from judge_workbench.records.slices import grouped
from judge_workbench.records.verdict import UNNAMED


def settled(
    dataset: Dataset,
    raters: Mapping[str, str],
    judges: Mapping[str, str],
    mapped: Mapping[str, str],
    rubrics: Collection[str],
    asked: Collection[str],
) -> tuple[Dataset, list[str]]:
    """With each column's question, and without the columns that are nobody's opinion; and the notes on that.

    `raters` and `judges` give the column that each is read from. `rubrics` are all those known to be about
    these runs, and `asked` those that the command names.
    """
    sources = {**raters, **judges}
    if not sources:
        return dataset, []
    cells = _cells(dataset, raters, judges)
    people, models = [name for name in raters if name in cells], [*judges]
    chosen = {name for name, column in sources.items() if mapped.get(name) == column}
    left_out, rulings = _derived(people, models, cells, chosen, rubrics)
    people, models = ([name for name in side if name not in left_out] for side in (people, models))
    questions = _questions(people, models, sources, rubrics, asked)
    if not (left_out or rulings or questions):
        return dataset, []
    labels = [
        replace(e, rubric=e.rubric or questions.get(e.rater), adjudicated=e.rater in rulings)
        if e.rater in people
        else e
        for e in dataset.labels
        if e.rater not in left_out
    ]
    verdicts = [
        replace(each, rubric=each.rubric or questions.get(each.judge)) if each.judge in models else each
        for each in dataset.verdicts
        if each.judge not in left_out
    ]
    notes = [
        f"Leaving out {quoted(name)}, which {why}. To read it alone, add "
        f"--map {'human' if name in raters else 'judge'}={shlex.quote(name)}."
        for name, why in left_out.items()
    ]
    notes += [f"Reading {quoted(name)} as the ruling on the other raters' labels." for name in rulings]
    notes += [_note_on(questions)] if questions else []
    return replace(dataset, labels=labels, verdicts=verdicts), notes


def _cells(dataset: Dataset, raters: Collection[str], judges: Collection[str]) -> dict[str, Column]:
    """Each column's values. They are left empty where no column could be worked out from two others."""
    if len(raters) < 3 and not any(map(may_mark_agreement, (*raters, *judges))):
        return {name: {} for name in (*{each.rater for each in dataset.labels}, *judges)}
    cells: dict[str, dict[object, str]] = defaultdict(dict, {name: {} for name in judges})
    for label in (each for each in dataset.labels if each.rater in raters):
        cells[label.rater][label.id, label.unit, label.rubric] = label.label
    for row in (each for each in dataset.verdicts if each.judge in judges and each.verdict):
        cells[row.judge][row.id, row.unit, row.rubric] = row.verdict
    return {**cells}


def _derived(
    people: list[str],
    models: list[str],
    cells: Mapping[str, Column],
    chosen: Collection[str],
    rubrics: Collection[str],
) -> tuple[dict[str, str], list[str]]:
    """The columns that are worked out from others, each with the reason; and those that hold rulings."""
    left_out = {
        name: "says how far opinions differ"
        for side, others in ((people, models), (models, people))
        for name in statistics_among(side, others)
        if name not in chosen
    }
    people, models = ([name for name in side if name not in left_out] for side in (people, models))
    named = questions_of(people, models, rubrics)
    for name in filter(may_mark_agreement, (e for e in (*people, *models) if e not in chosen)):
        plain = [cells[each] for each in (*people, *models) if each != name and not named[each]]
        if any(marks_agreement(cells[name], *pair) for pair in combinations(plain, 2)):
            left_out[name] = "says where two other columns agree"
    rulings: list[str] = []
    for question, own in grouped((each for each in people if each not in left_out), named.get).items():
        summaries, settling = _among_raters({name: cells[name] for name in own}, question, chosen)
        left_out |= summaries
        rulings += settling
    return left_out, rulings


def _among_raters(
    columns: Mapping[str, Column], question: str | None, chosen: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """Of one question's columns, why some are no raters; and those that settle the raters' disagreements."""
    if any(name in chosen for name in columns):
        return {}, []
    rest = {name: cells for name, cells in columns.items() if not is_centre(name)}
    rest = rest or {name: columns[name] for name in distinct_means([*columns])}
    left_out = {name: "sums up the raters" for name in columns if name not in rest}
    for name, function in computed(rest, words_in(question or "")).items():
        left_out[name] = f"is the {function} of other raters' labels"
    rulings = [name for name in rest if name not in left_out and is_ruling(name)]
    return left_out, rulings if len(rulings) == 1 < len(rest) else []


def _questions(
    people: list[str],
    models: list[str],
    sources: Mapping[str, str],
    rubrics: Collection[str],
    asked: Collection[str],
) -> dict[str, str]:
    """Each column's question. A table with only one names none, so that it serves any rubric."""
    named = questions_of(people, models, rubrics)
    for side, others in ((people, models), (models, people)):
        theirs = {named[name] for name in others}
        if len(theirs) > 1:
            # After `--map human=human_correct`, the column still says which of the judge's it goes with.
            was = questions_of([sources[name] for name in side], [sources[name] for name in others], rubrics)
            asks = {name: was[sources[name]] for name in side if not named[name]}
            # Columns of several questions that are mapped to `human_1` and `human_2` are to be one.
            named |= asks if len({*asks.values()}) == 1 and {*asks.values()} <= theirs else {}
    found = {each for each in named.values() if each}
    questions: dict[str, str] = {}
    for side, others in ((people, models), (models, people)):
        own = {named[name] for name in side}
        is_for_any = len(found) < 2 and not (len(rubrics) > 1 and found & {*rubrics})
        if len(own) == 1 and (is_for_any or (asked and found.isdisjoint(asked) and side is people)):
            continue
        # A plain `human` must not join `human_polite` as a second rater.
        is_apart = bool((own - {None}) & {*asked, *(named[name] for name in others)})
        questions |= {name: named[name] or UNNAMED for name in side if named[name] or is_apart}
    # One side's only question needs its name once the other side has named it.
    return questions | {name: each for name, each in named.items() if each and each in questions.values()}


def _note_on(questions: Mapping[str, str]) -> str:
    by_question = grouped(questions, questions.get)
    listed = some([f"{question} ({some(names, 4)})" for question, names in by_question.items()], 10)
    return (
        f"Reading the columns' names as questions: {listed}. If they are raters or judges of one question, "
        "name each, as in --map human_1=COLUMN --map human_2=COLUMN, or judge_1 and judge_2."
    )
