"""Limits on the work for one run, where no exact method takes linear time: a few seconds' worth each."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from judge_workbench.errors import counted, quoted, some
from judge_workbench.metrics.metric import Cause, Observation, Observations

log = logging.getLogger("judge_workbench")


class TooLarge(Exception):
    """The run is unscored on the metric, and this says why."""

    def __init__(self, limit: "Limit", amount: int) -> None:
        super().__init__(f"it is too large to measure: {amount:,} {limit.of}; the limit is {limit.most:,}")
        self.limit = limit

    def observation(self, size: int = 1) -> Observation:
        return Observation(None, size, str(self), Cause("over a limit", self.limit.of))


@dataclass(frozen=True, slots=True)
class Limit:
    """The `most` that one run may have `of` something."""

    most: int
    of: str

    def check(self, amount: int) -> None:
        if amount > self.most:
            raise TooLarge(self, amount)


CALL_PAIRS = Limit(4_000_000, "pairs of a call and an expected call to the same tool")
NESTED_CHOICES = Limit(250_000, "comparisons with an argument that has $any or $optional inside it")
SEQUENCE_PAIRS = Limit(10_000_000_000, "pairs of items to compare in order")
FRAGMENT_SEARCH = Limit(500_000_000, "fragments times characters")
BROADCASTS = Limit(2_000_000, "deliveries of messages that have no `to`")
AGENTS = Limit(2_000, "agents that wrote text")
PATH_TALLIES = Limit(50_000_000, "links times messages")
REFERENCE_STEPS = Limit(5_000_000, "actions times their agents' references")


def within_limits(measure: Callable[[], Observation]) -> Observation:
    try:
        return measure()
    except TooLarge as excess:
        return excess.observation()


def warn_of_limits(observations: Observations) -> None:
    """One warning for each limit that was met, as the short summary may not show the metric at all."""
    met: dict[Cause, tuple[dict[str, None], dict[int, str]]] = {}
    for name, column in observations.columns.items():
        for at, cause in column.causes.items():
            if cause.kind == "over a limit" and column.sizes[at]:
                names, runs = met.setdefault(cause, ({}, {}))
                names[name], runs[at] = None, column.problems[at]
    for names, runs in met.values():
        at, why = next(iter(runs.items()))
        log.warning(
            "%s: no value on %s. On %s, %s.",
            *(some(list(names)), counted(len(runs), "run"), quoted(observations.runs[at].id), why),
        )


def common_lengths(items: Sequence[str], others: Sequence[Sequence[str]]) -> list[int]:
    """The length of the longest common subsequence of `items` and each of `others`."""
    from rapidfuzz.distance import LCSseq

    SEQUENCE_PAIRS.check(len(items) * sum(len(each) for each in others if each != items))
    # rapidfuzz hashes texts on every call, and is quickest on small numbers.
    codes: dict[str, int] = {}
    coded = [codes.setdefault(each, len(codes)) for each in items]
    return [LCSseq.similarity(coded, [codes[each] for each in own if each in codes]) for own in others]
