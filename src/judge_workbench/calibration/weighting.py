"""Weight the labelled runs by their draw, and find the part of the runs that the labels don't cover."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judge_workbench.calibration.ratings import Ratings
from judge_workbench.labelling.sampling import Sampling
from judge_workbench.records import Label, Run
from judge_workbench.records.calibration import CalibrationSampling, PassedOver, UnseenStrata
from judge_workbench.stats.arrays import Ints
from judge_workbench.stats.design import Drawn, SampleDesign
from judge_workbench.stats.significance import tail_at

# Choosing runs by their label leaves these as they are. Every other figure moves with the mix of labels.
_FREE_OF_PREVALENCE = ["pass_recall", "fail_recall", "recall", "balanced_accuracy", "auroc", "error_rates"]


@dataclass(frozen=True, slots=True)
class LabelCoverage:
    """How much of the runs the labels stand for. The default is for labels that no draw chose."""

    drawn: bool = False
    looks: int = 1
    not_reached: int = 0
    passed_over: int = 0
    """The drawn runs that a rater came to, and that have no label."""
    passed_over_share: float = 0.0
    """Of all the runs, as the passed-over ones stand for them."""
    unseen: tuple[str, ...] = ()
    """The strata that have no label."""
    unseen_share: float = 0.0
    missing_draws: tuple[str, ...] = ()
    """Those that the labels name, and that aren't here to weight them."""
    drawable: int = 0
    """How many runs `judge label` could still draw."""


@dataclass(frozen=True)
class Weighting:
    """How many of the `runs` each labelled one stands for."""

    sampling: Sampling
    runs: Sequence[Run]
    tuned_on: frozenset[str] = frozenset()
    """The labelled runs that are left out because the rubric was tuned on their tasks."""

    @property
    def is_drawn(self) -> bool:
        return self.sampling.kind == "drawn"

    def counted(self, labels: list[Label]) -> list[Label]:
        """Nothing says what a labelled run outside the draw stands for."""
        if not self.is_drawn:
            return labels
        return [label for label in labels if self.sampling.chosen[self._place[label.id]]]

    def applied(self, ratings: Ratings) -> Ratings:
        """A unit has its run's weight."""
        if not self.is_drawn:
            return ratings
        strata = self.sampling.strata[[self._place[run.id] for run in ratings.runs]]
        # Runs that were passed over, or that tuned the rubric, stay in the counts: chance set their number.
        drawn = Drawn(strata, np.bincount(self.sampling.strata), self._counts)
        design = SampleDesign.stratified(ratings.clusters, drawn)
        of_runs = design.drawn if ratings.units[0] is None else None
        return replace(ratings, weights=design.weights, heaviest=design.heaviest, drawn=of_runs)

    def coverage(self, ratings: Ratings, labels: Sequence[Label], *, in_folder: bool) -> LabelCoverage:
        sampling, runs = self.sampling, len(self.runs)
        if not self.is_drawn:
            named = {label.draw for label in labels if label.draw} if sampling.kind == "unknown" else set()
            drawable = runs if in_folder and sampling.kind != "census" else 0
            return LabelCoverage(missing_draws=tuple(sorted(named)), drawable=drawable)
        labelled = np.zeros(runs, dtype=bool)
        labelled[[self._place[run.id] for run in ratings.runs]] = True
        spent = np.array([run.id in self.tuned_on for run in self.runs], dtype=bool)
        passed_over = sampling.weights[sampling.chosen & ~labelled & ~spent]
        sizes, chosen, seen = (
            np.bincount(sampling.strata, each) for each in (None, sampling.chosen, labelled)
        )
        # Where raters passed over every run of a stratum, that count has all of it already.
        unseen = np.flatnonzero((seen == 0) & (chosen < sizes))
        drawn = sum(len(each.ids) for each in sampling.draws)
        return LabelCoverage(
            drawn=True,
            looks=sampling.looks,
            not_reached=sampling.not_reached,
            passed_over=len(passed_over),
            passed_over_share=float(passed_over.sum() / runs),
            unseen=tuple(sampling.draws[0].strata[code].name for code in unseen),
            unseen_share=float(sizes[unseen].sum() / runs),
            drawable=runs - drawn,
        )

    @cached_property
    def _place(self) -> dict[str, int]:
        return {run.id: at for at, run in enumerate(self.runs)}

    @cached_property
    def _counts(self) -> Ints:
        """Of each stratum's chosen runs."""
        return np.bincount(self.sampling.strata, self.sampling.chosen).astype(np.int64)


def describe_sampling(sampling: Sampling, ratings: Ratings, coverage: LabelCoverage) -> CalibrationSampling:
    about = dict(sampling.summary())
    if sampling.kind == "by-label":
        return CalibrationSampling(**about, free_of_prevalence=_FREE_OF_PREVALENCE)
    if not coverage.drawn:
        return CalibrationSampling(**about, missing_draws=list(coverage.missing_draws) or None)
    return CalibrationSampling(
        **about,
        weighted=ratings.weights is not None,
        labelled_tasks=int(ratings.clusters.max()) + 1,
        passed_over=PassedOver(runs=coverage.passed_over, share=coverage.passed_over_share),
        unseen=UnseenStrata(strata=list(coverage.unseen), share=coverage.unseen_share),
        looks=coverage.looks,
        requirement_level=1 - 2 * tail_at(coverage.looks),
    )
