"""The runs that a gate is about: its suites, and its slices of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from judge_workbench.decision.gates.wording import where
from judge_workbench.decision.policy import Gate
from judge_workbench.decision.suites import COLUMN, EVERYDAY, EXPLORATORY, SUITES, Suites, misspelling_of
from judge_workbench.errors import InputError, counted, quoted, some
from judge_workbench.records.run import field_key, folded
from judge_workbench.records.slices import MAX_SLICES
from judge_workbench.records.transcript import as_text
from judge_workbench.scoring.scored import Scored

_NO_VALUE = "(none)"


@dataclass(frozen=True)
class GatedRuns:
    """The results or their baseline, by suite and by slice."""

    scored: Scored
    suites: Suites
    outdated: str | None = None
    """Why these may not be the runs that the project's data holds."""

    @classmethod
    def of(cls, scored: Scored, outdated: str | None = None) -> "GatedRuns":
        return cls(scored, Suites.of(scored.runs), outdated)

    def in_suites(self, gate: Gate) -> list[int]:
        return self.suites.places(gate.suite or self.suites.counts().keys() - {EXPLORATORY})

    def in_slice(self, gate: Gate, places: Sequence[int]) -> list[int]:
        wanted = {column: folded(value) for column, value in gate.slice.items()}
        return [
            at
            for at in places
            if all(folded(self._value(at, column)) == value for column, value in wanted.items())
        ]

    def groups(self, gate: Gate, places: Sequence[int]) -> dict[str, tuple[str, list[int]]]:
        """For each value of the column `each`, whatever its case: a spelling of it, and its runs."""
        assert gate.each is not None
        spellings, own = defaultdict(set), defaultdict(list)
        for at in places:
            value = self._value(at, gate.each)
            spellings[folded(value)].add(value)
            own[folded(value)].append(at)
        if len(own) > MAX_SLICES:
            raise InputError(
                f"{gate.source.place}: the column {quoted(gate.each)} has {len(own):,} values, and the most "
                f"for `each` is {MAX_SLICES}. Use a coarser column."
            )
        return {key: (min(spellings[key]), own[key]) for key in own}

    def why_empty(self, gate: Gate) -> str | None:
        """Why the gate has no runs, or no column to slice by, if that is so."""
        runs, places = self.scored.runs, self.in_suites(gate)
        if not places and not gate.suite:
            return "Every run is exploratory, and those can't carry a pass. Add runs of another suite."
        if not places:
            return self._no_run_in(gate.suite)
        for column in [*gate.slice, *filter(None, [gate.each])]:
            if field_key(column) != COLUMN and all(run.get(column) is None for run in runs):
                names = {"system", "task", "trial", *(name for run in runs for name in run.metadata)}
                return f"No run has the column {quoted(column)}.{_nearest(column, sorted(names))}"
        if self.in_slice(gate, places):
            return None
        values = {column: sorted({self._value(at, column) for at in places}) for column in gate.slice}
        hints = (_nearest(value, values[column]) for column, value in gate.slice.items())
        return f"There is no run where {where(gate.slice)}.{next(filter(None, hints), '')}"

    def misspelt_suites(self, gate: Gate) -> Iterator[str]:
        """A slip in the policy or in the data would leave runs out of the gate unseen."""
        held = self.suites.counts()
        if absent := [each for each in gate.suite if each not in held and each not in SUITES]:
            yield self._no_run_in(absent)
        for name in held if gate.suite else ():
            if name not in gate.suite and (meant := misspelling_of(name, gate.suite)) in gate.suite:
                yield (
                    f"It leaves out the suite {quoted(name)}, which looks like a slip for {meant}. Correct "
                    "it in the runs, or add it to the gate's `suite`."
                )

    def _no_run_in(self, suites: Sequence[str]) -> str:
        is_unnamed = self.suites.assumed == len(self.scored.runs)
        held = "no `suite` column" if is_unnamed else some(list(self.suites.counts()))
        return f"No run is in the suite {' or '.join(suites)}: these results have {held}."

    def notes(self, gate: Gate, places: Sequence[int]) -> list[str]:
        return [*self._on_systems(gate, places), *([] if gate.suite else self._on_suites(gate, places))]

    def _on_systems(self, gate: Gate, places: Sequence[int]) -> list[str]:
        systems = {folded(name) for at in places if (name := self.scored.runs[at].system)}
        if len(systems) < 2 or field_key(gate.each or "") == "system":
            return []
        return [f"It pools {len(systems):,} systems, so one may hide another. Part them with `each: system`."]

    def _on_suites(self, gate: Gate, places: Sequence[int]) -> list[str]:
        counts, notes = self.suites.counts(places), []
        if len(counts) > 1 and field_key(gate.each or "") != COLUMN:
            pooled = ", ".join(f"{count:,} {suite}" for suite, count in counts.items())
            notes.append(
                f"It pools suites ({pooled}), so it is not a rate in production. Choose with `suite`."
            )
        elif counts and EVERYDAY not in counts:
            notes.append("None of its runs is everyday traffic, so it is not a rate in production.")
        if left_out := self.in_slice(gate, self.suites.places([EXPLORATORY])):
            notes.append(f"It leaves out {counted(len(left_out), 'exploratory run')}.")
        return notes

    def _value(self, at: int, column: str) -> str:
        if field_key(column) == COLUMN:
            return self.suites.names[at]
        value = self.scored.runs[at].get(column)
        return _NO_VALUE if value is None else as_text(value).strip()


def _nearest(wanted: str, present: list[str]) -> str:
    if wanted in present:
        return ""
    close = get_close_matches(wanted, present[:1000], n=1)
    return (
        f" Did you mean {quoted(close[0])}?"
        if close
        else f" There are {some(list(map(quoted, present[:1000])))}."
    )
