"""Which way a score is better: as the user says, or the tool that recorded it. It is never guessed."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from judge_workbench.errors import InputError, quoted, some
from judge_workbench.judging.regrade import regrade, reread
from judge_workbench.readers.columns import SIDES, words_in
from judge_workbench.readers.importers import importers
from judge_workbench.records import Assessment, Dataset, Label, RecordedVerdict
from judge_workbench.records.scale import Direction
from judge_workbench.workspace.options import DataOptions, as_list

_WORD = re.compile(r"[^\W_]+")
_FAULT = re.compile(
    r"toxic|halluc|harm(ful.*|s)?$|malicious|unsafe|bias(ed)?$|noise|jailbr|leak|violat|offensive|profan"
    r"|hate(ful|speech)?$|nsfw|spam|flagged|contradict|unfaithful|irrelevan|incorrect|inaccura|wrong|pii$"
    r"|fabricat|mistake|fail(ed|ure)$"
)
_NEGATIONS = frozenset({"no", "not", "non", "free", "without"})


def _words(name: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(name.casefold()))


@dataclass(frozen=True, slots=True)
class Directions:
    """`--lower-is-better` and `--higher-is-better`. Case and punctuation don't count in a name."""

    ways: Mapping[str, Direction] = field(default_factory=dict)

    @classmethod
    def of(cls, options: DataOptions) -> "Directions":
        lower, higher = as_list(options.get("lower_is_better")), as_list(options.get("higher_is_better"))
        if both := [each for each in lower if _words(each) in map(_words, higher)]:
            raise InputError(f"{quoted(both[0])} can't be better both lower and higher. Remove one flag.")
        ways: dict[str, Direction] = dict.fromkeys(lower, "lower")
        return cls(ways | dict.fromkeys(higher, "higher"))

    def way(self, names: Iterable[str]) -> Direction | None:
        """The direction that a flag gives to any of these names."""
        own = set(map(_words, names))
        return next((way for name, way in self.ways.items() if not own.isdisjoint(_meant(name))), None)

    def require_among(self, names: Collection[str], shown: Iterable[str]) -> None:
        """A slip in a name would leave a score the wrong way round."""
        known = set(map(_words, names))
        for name, way in self.ways.items():
            if known.isdisjoint(_meant(name)):
                raise InputError(
                    f"--{way}-is-better {quoted(name)}: this is no rubric, metric or judge's column here. "
                    f"Choose from: {some(list(dict.fromkeys(shown)), 30) or 'none'}."
                )


def _meant(name: str) -> set[tuple[str, ...]]:
    return {_words(name), _words(name.removesuffix(".mean"))}


def as_its_tool_defines(stored: Assessment) -> Assessment:
    """The migration of a folder that has no directions, where a tool's metric counts a fault."""
    judges, before = [each.judge for each in stored.verdicts], stored.scale
    is_fault = all(any(tool.is_fault(e.name, stored.name) for tool in importers().values()) for e in judges)
    if stored.rubric_source or not is_fault or before.direction == "lower":
        return stored
    scale = before.directed("lower")
    scale = replace(scale, pass_at=None) if scale.pass_at == scale.ranked[0] else scale
    if scale.is_pass_fail:
        verdicts = [reread(each, before, scale) for each in stored.verdicts]
    else:
        verdicts = [regrade(each, scale) for each in stored.verdicts]
    return replace(stored, scale=scale, verdicts=verdicts)


@dataclass(frozen=True, slots=True)
class Names:
    """All that a user may call a question, its recorded judges and its raters."""

    question: list[str]
    judges: dict[str, list[str]]
    raters: dict[str, list[str]]

    @classmethod
    def of(
        cls,
        name: str,
        dataset: Dataset,
        recorded: Sequence[RecordedVerdict],
        stored: Assessment | None,
        labels: Sequence[Label],
    ) -> "Names":
        def columns(of: str) -> list[str]:
            own = [of, f"{of}_{name}"]
            return [*own, *filter(None, map(dataset.read_columns.get, own))]

        held = [e.judge.name for e in (stored.verdicts if stored else ()) if e.judge.kind == "recorded"]
        judges = dict.fromkeys([*held, *(row.judge for row in recorded)])
        # Ragas's column `harmfulness` is the rubric `ragas_harmfulness`.
        question = [name, *(name.removeprefix(f"{each}_") for each in judges)]
        question += filter(None, [dataset.read_columns.get("verdict")])
        raters = {rater: columns(rater) for rater in {label.rater for label in labels}}
        return cls(question, {each: columns(each) for each in judges}, raters)

    @property
    def all(self) -> list[str]:
        return [*self.question, *chain(*self.judges.values(), *self.raters.values())]

    @property
    def name_a_fault(self) -> bool:
        """Under such a name, a 1 or a yes is as likely to be the fault as a pass."""
        # Any other name is a person's or a tool's, and says nothing of what was asked.
        sides = (*self.judges.items(), *self.raters.items())
        columns = [each for name, own in sides if SIDES & {*words_in(name)} for each in own]
        return any(
            any(map(_FAULT.match, words)) and _NEGATIONS.isdisjoint(words)
            for words in map(_words, [*self.question, *columns])
        )

    def asked(self, directions: Directions, *, has_own_scale: bool = False) -> Direction | None:
        """The question's direction. With no rubric or data set to give one, it is that of all its judges."""
        of_judges = {directions.way(own) for own in self.judges.values()}
        shared = of_judges.pop() if len(of_judges) == 1 and not has_own_scale else None
        return directions.way(self.question) or directions.way(chain(*self.raters.values())) or shared
