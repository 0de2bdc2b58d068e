"""Which question a label or a draw answers: a rubric's construct and scale, whatever its name."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from judge_workbench.errors import InputError, option, some
from judge_workbench.records import BINARY, Assessment, Draw, Label, Scale, Value, digest
from judge_workbench.records.label import Asked, Wording
from judge_workbench.records.run import folded
from judge_workbench.records.scale import ZERO_OR_ONE
from judge_workbench.records.verdict import UNNAMED
from judge_workbench.rubrics import Rubric, parse_rubric
from judge_workbench.rubrics.rewrite import UNKNOWN_CONSTRUCT

Row = TypeVar("Row", Label, Draw)

log = logging.getLogger("judge_workbench")


def stored_rubric(stored: Assessment) -> Rubric | None:
    return parse_rubric(stored.rubric_source, f"{stored.name}.yaml") if stored.rubric_source else None


def wording_of(name: str, rubric: Rubric | None, scale: Scale) -> Wording:
    """What a rubric asks. Its instructions, examples, pass mark and direction are no part of that."""
    if rubric is None and scale.levels == ZERO_OR_ONE.levels and scale.kind == "ordinal":
        scale = BINARY  # It is the same question once it is said which of them passes.
    parts: list[object] = [scale.kind, scale.levels]
    construct, fields = None, list(rubric.fields if rubric else ())
    if rubric and rubric.construct != UNKNOWN_CONSTRUCT:
        construct = " ".join(rubric.construct.split())
        parts += [folded(construct), _meanings(rubric.descriptions)]
        if steps := rubric.steps:
            parts += [steps.scale.levels, _meanings(steps.descriptions)]
    own = digest(parts, 8)
    return Wording(name, own, construct, str(scale), fields, question=f"{name}@{own}")


def _meanings(descriptions: dict[Value, str]) -> dict[str, str]:
    return {str(level): folded(text) for level, text in descriptions.items() if text}


@dataclass(frozen=True, slots=True)
class WordingHistory:
    """Every wording that a folder's rubrics have had, oldest first."""

    wordings: tuple[Wording, ...] = ()

    @classmethod
    def of(cls, wordings: Iterable[Wording], assessments: Sequence[Assessment]) -> "WordingHistory":
        """A rubric with no wording on record has only ever had the one that it has."""
        history = cls(tuple(wordings))
        unknown = (each for each in assessments if not history.under(each.name))
        return history + cls(tuple(wording_of(e.name, stored_rubric(e), e.scale) for e in unknown))

    def __add__(self, other: "WordingHistory") -> "WordingHistory":
        known = {each.asked for each in self.wordings}
        return WordingHistory((*self.wordings, *(each for each in other.wordings if each.asked not in known)))

    def under(self, name: str) -> list[Wording]:
        return [each for each in self.wordings if each.rubric == name]

    def question(self, asked: Asked) -> str:
        """A wording that comes from another folder is a question of its own."""
        return next((each.question for each in self.wordings if each.asked == asked), "{}@{}".format(*asked))

    def sharing(self, wording: Wording) -> list[Asked]:
        """The wordings whose labels and draws count for this one, which comes last."""
        question = self.question(wording.asked)
        others = [e.asked for e in self.wordings if e.question == question and e.asked != wording.asked]
        return [*sorted(others, key=lambda asked: asked[0] == wording.rubric), wording.asked]

    def stamped(self, rows: Iterable[Row]) -> list[Row]:
        """A label or a draw that names a rubric, and no wording, is for the rubric's first."""
        first: dict[str | None, str] = {each.rubric: each.digest for each in reversed(self.wordings)}
        return [
            replace(row, question_digest=first[row.rubric])
            if row.question_digest is None and row.rubric in first
            else row
            for row in rows
        ]

    def asking(self, wording: Wording) -> "WordingHistory":
        """With this wording, which joins a question if it has been asked under another name."""
        if any(each.asked == wording.asked for each in self.wordings):
            return WordingHistory(
                tuple(
                    replace(e, fields=wording.fields) if e.asked == wording.asked else e
                    for e in self.wordings
                )
            )
        same = [each for each in self.under(wording.rubric)[-1:] if self._fits(each, wording)]
        same += [each for each in self.wordings if _are_twins(each, wording)]
        return WordingHistory((*self.wordings, replace(wording, question=(same or [wording])[0].question)))

    def naming(self, wording: Wording) -> "WordingHistory":
        """Labels for a judge with no rubric still count for it once they are said to answer this one."""
        unnamed = [each for each in self.under(UNNAMED)[-1:] if self._fits(each, wording)]
        return self._merged(unnamed[0].question, wording) if unnamed else self

    def keeping(self, wording: Wording, labelled: Iterable[Asked], *, alone: bool) -> "WordingHistory":
        """`--keep-labels`: the rubric's last labelled question is this one, or else another rubric's."""
        place = {each.asked: at for at, each in enumerate(self.wordings)}
        labelled = sorted(set(labelled), key=lambda asked: (place.get(asked, -1), str(asked)))
        sharing = self.sharing(wording)
        # It has kept some already, so that the same command again changes nothing.
        if any(each in labelled and each[1] != wording.digest for each in sharing):
            return self
        others = [each for each in labelled if each not in sharing]
        own = [each for each in others if each[0] == wording.rubric]
        if not (own or (alone and others and set(sharing).isdisjoint(labelled))):
            log.info("%s: %s has no earlier labels to carry over.", option("keep_labels"), wording.rubric)
            return self
        if not own and len(names := sorted({str(name) for name, _ in others})) > 1:
            raise InputError(
                f"{option('keep_labels')}: {wording.rubric} has no earlier labels, and {some(names)} each "
                "have some. Give it the `name` of the one whose question it asks.",
                option="keep_labels",
            )
        name, kept = (own or others)[-1]
        foreign = Wording(str(name), str(kept), None, wording.scale, [], self.question((name, kept)))
        return (self + WordingHistory((foreign,)))._merged(foreign.question, wording)

    def _fits(self, earlier: Wording, wording: Wording) -> bool:
        """Recorded verdicts come with a scale alone, which the first construct to be stated describes."""
        stated = any(each.construct for each in self.wordings if each.question == earlier.question)
        return earlier.scale == wording.scale and not (stated and wording.construct)

    def _merged(self, question: str, wording: Wording) -> "WordingHistory":
        own = self.question(wording.asked)
        return WordingHistory(
            tuple(replace(e, question=question) if e.question == own else e for e in self.wordings)
        )


def _are_twins(one: Wording, other: Wording) -> bool:
    """Two rubrics ask one question if they word it alike, of the same texts; one may show more of them."""
    nested = set(one.fields) <= set(other.fields) or set(other.fields) <= set(one.fields)
    return one.construct is not None and one.digest == other.digest and nested
