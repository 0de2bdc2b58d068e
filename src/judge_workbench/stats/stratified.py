"""A stratified sample of runs: its mean, and how far below that the true mean may lie."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtri

from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.clusters import effective_clusters, is_independent, size_from_squares
from judge_workbench.stats.wilson import Term, margin_below_sum

About = Literal["runs", "system"]


@dataclass(frozen=True)
class Strata:
    """Each array has an entry for each stratum, and no stratum is empty. Labels lie in 0..1."""

    sizes: Ints
    counts: Floats
    """Of labels. A stratum with none has no sampling error: its mean is a bound."""
    means: Floats
    variances: Floats
    gain: float = 1.0
    """By how much a regression on the judge's scores divides the sampling variance."""
    shift: float = 0.0
    """How far that regression moved the mean from the labels' own."""

    @property
    def mean(self) -> float:
        return float(np.clip(self.sizes @ self.means / self.sizes.sum(), 0, 1))

    @property
    def between(self) -> float:
        return float(self.sizes @ (self.means - self.mean) ** 2 / self.sizes.sum())

    @property
    def variance(self) -> float:
        return self.between + float(self.sizes @ self.variances / self.sizes.sum())

    def mirrored(self) -> "Strata":
        return replace(self, means=1 - self.means, shift=-self.shift)

    def pooled(self) -> "Strata":
        """As many labels, had they been a simple random sample with the same mean and variance."""
        figures = (self.sizes.sum(), self.counts.sum(), self.mean, self.variance)
        sizes, counts, means, variances = (np.array([each]) for each in figures)
        return Strata(sizes, counts, means, variances)

    def margin_below(self, worth: float | None, tail: float) -> float:
        """`worth` is how many independent runs the system's runs are worth. `None` asks about these runs."""
        runs, labels = int(self.sizes.sum()), float(self.counts.sum())
        weights, sampled = self.sizes / runs, self.counts > 0
        rest = self.sizes - self.counts
        # A stratum's variance of the mean, for each unit of its labels' variance.
        noise = rest / np.maximum(self.sizes - (worth is None), 1) / np.maximum(self.counts, 1) / self.gain
        # Each further fitted mean hides some variance. Half a label each brings coverage nearest to nominal.
        noise *= labels / (labels - (sampled.sum() - 1) / 2)
        terms = []
        if worth is not None:
            noise += 1 / (worth * weights)
            if len(weights) > 1:
                terms.append(Term(1.0, self.mean, self.between, worth))
        rows = np.column_stack([weights, self.means, self.variances, noise])[sampled & (noise > 0)]
        terms += [Term(weight, mean, variance, 1 / each) for weight, mean, variance, each in rows.tolist()]
        margin = margin_below_sum(terms, float(-ndtri(tail)))
        if worth is None:
            # Near a census, what is unknown comes in whole runs, and is no more than the unlabelled.
            return min(
                margin + labels / runs**2, max(float(rest @ self.means) + labels * self.shift, 0) / runs
            )
        return min(margin, self.mean)


@dataclass(frozen=True)
class Fit:
    """`fitted`, `residuals` and `weights` have an entry for each run. An unlabelled run's residual is 0."""

    strata: Strata
    fitted: Floats
    residuals: Floats
    weights: Floats

    def cluster_errors(self, clusters: Ints, size: int = 0) -> Floats:
        """Estimates of each cluster's summed distance from the mean, over all of its runs."""
        errors = self.fitted - self.strata.mean + self.weights * self.residuals
        return np.bincount(clusters, errors, minlength=size).astype(np.float64)

    def runs_worth(self, clusters: Ints, tail: float) -> float:
        """The `effective_size` that the runs would have if all of them were labelled."""
        runs, floor = len(clusters), effective_clusters(clusters)
        if is_independent(clusters) or floor == 1:
            return floor
        leverage = np.bincount(clusters) / runs
        squares = float(np.sum(self.cluster_errors(clusters) ** 2 / (1 - leverage)))
        # Those squares hold the sampling error too, which is counted elsewhere.
        sampling = float(self.weights * (self.weights - 1) @ self.residuals**2)
        total = runs * self.strata.variance
        return size_from_squares(max(squares - sampling, total), total, runs, floor, tail)


def fit_strata(labels: Floats, strata: Ints, unseen: Floats) -> Fit:
    """`unseen` is, by stratum code, the mean to assume where none of these runs has a label."""
    known = ~np.isnan(labels)
    all_sizes = np.bincount(strata)
    # Strata that are labelled throughout have no sampling error to keep apart.
    complete = np.bincount(strata, known) == all_sizes
    merged = np.where(complete, np.argmax(complete & (all_sizes > 0)), np.arange(len(all_sizes)))
    present = np.unique(merged[all_sizes > 0])
    codes = np.searchsorted(present, merged)[strata]
    sizes, counts = np.bincount(codes), np.bincount(codes, known).astype(np.float64)
    divisor = np.maximum(counts, 1)
    means = np.where(counts > 0, np.bincount(codes, np.where(known, labels, 0)) / divisor, unseen[present])
    residuals = np.where(known, labels - means[codes], 0)
    variances = np.bincount(codes, residuals**2) / divisor
    return Fit(Strata(sizes, counts, means, variances), means[codes], residuals, (sizes / divisor)[codes])
