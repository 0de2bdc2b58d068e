"""Each judge's error rate in groups of items, and whether a group's is higher than the rest's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from judge_workbench.analysis.outcomes import Outcomes
from judge_workbench.decision.evaluation.evidence.slices import FEWEST_TASKS
from judge_workbench.records import Estimate
from judge_workbench.stats.arrays import Flags, Ints
from judge_workbench.stats.design import SampleDesign
from judge_workbench.stats.means import proportion
from judge_workbench.stats.significance import LEVEL, holm
from judge_workbench.stats.subgroups import p_higher_rate

LEAD, NOT_SHOWN, UNTESTED = "exploratory lead", "not shown", "too few tasks"


@dataclass(frozen=True)
class Grouping:
    """One way to divide the items. It must be made without looking at which verdicts are wrong."""

    column: str
    values: list[str]
    codes: Ints
    """Each item's place among `values`; -1 for one that takes no part."""


@dataclass(frozen=True)
class Slice:
    judge: str
    column: str
    value: str
    items: int
    unscored: int
    no_majority: int
    errors: int
    tasks: int
    """Among the items that have a verdict and a consensus, which the rates are of."""
    rate: Estimate
    rest: Estimate
    p_value: float | None
    """`None` where the slice or the rest has too few tasks to be tested."""
    adjusted_p_value: float | None = None

    @property
    def finding(self) -> str:
        if self.adjusted_p_value is None:
            return UNTESTED
        return LEAD if self.adjusted_p_value <= LEVEL else NOT_SHOWN


def error_rate(met: Outcomes, design: SampleDesign, among: Flags) -> Estimate:
    chosen = among & met.compared
    if not chosen.any():
        return Estimate.undefined("no item here has both a verdict and a consensus")
    return proportion(met.wrong[chosen], design[chosen], exact_if_few=True)


def search(searches: Sequence[tuple[str, Outcomes, Grouping]], design: SampleDesign) -> list[Slice]:
    """Every slice of every judge, as one family under Holm's correction."""
    found = [each for judge, met, grouping in searches for each in _slices(judge, met, grouping, design)]
    tested = [each.p_value for each in found if each.p_value is not None]
    adjusted = iter(holm(tested) if tested else [])
    return [
        each if each.p_value is None else replace(each, adjusted_p_value=next(adjusted)) for each in found
    ]


def _slices(judge: str, met: Outcomes, grouping: Grouping, design: SampleDesign) -> Iterator[Slice]:
    taking_part = grouping.codes >= 0
    known = taking_part & met.compared
    wrong, of_known = met.wrong[known], design[known]
    for code in np.unique(grouping.codes[taking_part]).tolist():
        inside = grouping.codes == code
        tasks = [np.count_nonzero(np.bincount(design.clusters[known & side])) for side in (inside, ~inside)]
        yield Slice(
            judge,
            grouping.column,
            grouping.values[code],
            **met.counts(inside),
            tasks=int(tasks[0]),
            rate=error_rate(met, design, inside),
            rest=error_rate(met, design, taking_part & ~inside),
            p_value=p_higher_rate(wrong, inside[known], of_known) if min(tasks) >= FEWEST_TASKS else None,
        )
