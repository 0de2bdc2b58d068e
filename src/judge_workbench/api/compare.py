"""`judge compare` as a function."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from judge_workbench.api.arguments import checked
from judge_workbench.api.results import ESTIMATE_COLUMNS, Result, ScoreResult, frame_of
from judge_workbench.files import expanded
from judge_workbench.readers import Table
from judge_workbench.records import Estimate, MetricKey
from judge_workbench.report.blocks import Block
from judge_workbench.report.comparison import comparison_blocks
from judge_workbench.scoring.comparison.record import (
    ComparisonRecord,
    ComparisonVerdict,
    MadeFrom,
    PairedComparison,
    Tournament,
)
from judge_workbench.workflows.compare import ScoredSource, compare_sides
from judge_workbench.workspace.options import PathLike, as_list

if TYPE_CHECKING:
    from pandas import DataFrame


@checked
def compare(
    first: "Table | ScoreResult",
    second: "Table | ScoreResult | None" = None,
    *,
    systems: str | Sequence[str] | None = None,
    lower_is_better: str | Sequence[str] | None = None,
    higher_is_better: str | Sequence[str] | None = None,
    carry_error_rates: bool = False,
    out: PathLike | None = None,
    no_text: bool = False,
) -> "ComparisonResult":
    """Compare two systems task by task, on every metric that they share. No model is called.

    Args:
        first: The baseline: a results folder, a result of `score`, or runs as `score` takes them.
        second: The new system's results or runs. Without it, the systems in `first` are compared with the
            first of them; or, if its runs are pairs, with each other.
        systems: The systems to compare, the baseline first. With two sides, one system of each.
        lower_is_better: Rubrics and metrics that have no direction yet, and on which lower is better.
        higher_is_better: Those on which higher is better.
        carry_error_rates: Add what-if differences, from the error rates that a judge had on other runs.
        out: A folder for `comparison.json` and `report.html`.
        no_text: Replace each id, task or system that goes by a run's text with its hash.

    Returns:
        The second less the first on each metric, with an interval and a test, and the verdict.

    Raises:
        InputError: A side can't be read, the sides share no task or no metric, or `out` would replace
            something else.

    Examples:
        >>> old = [{"task": f"t{at}", "success": at < 10} for at in range(40)]
        >>> new = [{"task": f"t{at}", "success": at < 30} for at in range(40)]
        >>> result = jw.compare(old, new)
        >>> result.verdict, result.differences["success"].value
        ('better', 0.5)
        >>> result.comparisons[0].metrics["success"].flips.up.count
        20
    """
    folder = None if out is None else expanded(out)
    given = [
        ScoredSource(each._source, each._scored, each.has_text) if isinstance(each, ScoreResult) else each
        for each in (first, second)
        if each is not None
    ]
    record, has_text = compare_sides(
        given,
        folder,
        systems=systems,
        lower_is_better=as_list(lower_is_better),
        higher_is_better=as_list(higher_is_better),
        carry_error_rates=carry_error_rates,
        no_text=no_text,
    )
    if folder:
        # Here, so that a command with no --out doesn't load the page's modules.
        from judge_workbench.report.pages import leave_comparison_page

        leave_comparison_page(folder, record, with_text=has_text)
    return ComparisonResult(record, has_text=has_text)


class ComparisonResult(Result[ComparisonRecord]):
    """Paired differences between systems, and for pairs their win rates and ranking."""

    verdict: ComparisonVerdict | None
    """The second of two sides is `better`, `worse`, `mixed`, `different` or `not settled`."""
    differences: dict[str, Estimate]
    """The second less the first, by metric; or by `system: metric`, where there are several comparisons."""
    tests: int
    """How many distinct tests Holm's correction allows for."""
    comparisons: list[PairedComparison]
    """Each side against the first: how they were paired, and each metric's test and outcome."""
    pairs: list[Tournament]
    """The match-ups and the ranking, for each pairwise rubric."""
    made_from: MadeFrom | None
    """With `out`, where `judge report` finds the sides again."""

    def to_frame(self) -> "DataFrame":
        """One row for each difference, win rate and rating, with its interval."""
        rows = [
            {"metric": key, "system": each.second.name, "against": each.first.name}
            | metric.difference.to_dict()
            | {"p_holm": metric.p_holm, "outcome": metric.outcome}
            for each in self.comparisons
            for key, metric in each.metrics.items()
        ]
        for each in self.pairs:
            rates = [
                (kind, {"system": match.system, "against": match.against}, rate)
                for match in each.matches
                for kind, rate in match.rates.items()
            ]
            ratings = [("bradley_terry", {"system": own.system}, own.rating) for own in each.ranking]
            rows += [
                {
                    "data": each.of.name,
                    "metric": str(MetricKey(each.rubric, kind)),
                    **who,
                    **estimate.to_dict(),
                }
                for kind, who, estimate in [*rates, *ratings]
            ]
        columns = ["metric", "system", "against", *ESTIMATE_COLUMNS, "p_holm", "outcome"]
        return frame_of(rows, [*columns, "data"] if self.pairs else columns)

    def _blocks(self) -> list[Block]:
        return comparison_blocks(self.record)

    def _all_blocks(self) -> list[Block]:
        return comparison_blocks(self.record, everything=True)
