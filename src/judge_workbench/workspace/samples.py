"""Record a sample from `draw_sample` as draws, so that its labels count as those of `judge label` do."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from judge_workbench.errors import InputError
from judge_workbench.records import Draw, Label, digest
from judge_workbench.records.draw import SampleDraws, one_sample
from judge_workbench.records.label import Asked
from judge_workbench.workspace.questions import Question
from judge_workbench.workspace.source import Source

_DRAWN_BY = "draw_sample"
"""In place of the judge whose scores made the strata, which a sample doesn't know."""


def with_sample(
    source: Source, asked: list[Question], sample: SampleDraws | None
) -> tuple[Source, list[Question]]:
    """Give each question that has labels, or the only one, the sample as its draws."""
    if sample is None:
        return source, asked
    sampled = [each for each in asked if each.labels or len(asked) == 1]
    if not sampled:
        raise InputError(
            "A sample weights the labels for a judge's question, and no judge here has any. Add `labels`, "
            "and `rubric` or `verdicts`.",
            option="sample",
        )
    draws, binding, labels = list(source.draws), asked[0].binding, {}
    arriving = {(each.id, each.unit) for each in source.dataset.labels}
    for question in sampled:
        given = {each.id for each in question.labels if (each.id, each.unit) in arriving}
        if given and given.isdisjoint(sample.ids):
            raise InputError(
                f"No label for {question.name} is of a run that the sample drew. Label its `ids`, or leave "
                "out `sample`.",
                option="sample",
            )
        wordings = binding.wordings[question.name]
        held = one_sample(draws, wordings)
        new = _new_draws(sample, question, held, len(draws))
        draws += new
        draw_of = {run_id: each.id for each in (*held, *new)[: len(sample.rounds)] for run_id in each.ids}
        mark = partial(_marked, wordings=wordings, arriving=arriving, draw_of=draw_of)
        binding = replace(binding, given=list(map(mark, binding.given)))
        labels[question.name] = list(map(mark, question.labels))
    return replace(source, draws=draws), [
        replace(
            each,
            labels=labels.get(each.name, each.labels),
            draws=one_sample(draws, binding.wordings[each.name]),
            binding=binding,
        )
        for each in asked
    ]


def _marked(
    label: Label, wordings: Sequence[Asked], arriving: Set[tuple[str, str | None]], draw_of: Mapping[str, str]
) -> Label:
    """A label that comes with the sample names its draw. The folder's earlier ones were not made for it."""
    is_for_it = label.draw is None and label.asked in wordings and (label.id, label.unit) in arriving
    return replace(label, draw=draw_of[label.id]) if is_for_it and label.id in draw_of else label


def _new_draws(sample: SampleDraws, question: Question, held: Sequence[Draw], count: int) -> list[Draw]:
    """The sample's rounds that the question doesn't hold yet. The folder has `count` draws in all."""
    members = [set(each.ids) for each in sample.strata]
    for draw, ids in zip(held, sample.rounds, strict=False):
        if draw.ids != ids or [set(each.ids) for each in draw.strata] != members:
            raise InputError(
                f"This folder has another sample for {question.name} ({draw.id}), and two samples don't make "
                "one. Extend the first with its `more`, or choose another `out`.",
                option="sample",
            )
    return [
        Draw(
            id=f"draw{number}-{digest([question.name, ids], 6)}",
            number=number,
            rubric=question.name,
            judge=_DRAWN_BY,
            fingerprint="",
            seed=sample.seed,
            date=datetime.now(UTC).date().isoformat(),
            strata=held[0].strata if held else sample.strata,
            ids=ids,
            second=[],
            swapped=[],
            question_digest=question.wording.digest,
        )
        for number, ids in enumerate(sample.rounds[len(held) :], start=count + 1)
    ]
