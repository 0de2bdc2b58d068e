"""Rank correlations between people's grades and a judge's."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.stats import kendalltau, spearmanr, weightedtau

from judge_workbench.records.estimate import Estimate
from judge_workbench.stats.alpha_kernels import midranks
from judge_workbench.stats.arrays import Floats, Ints, as_floats, require_same_length
from judge_workbench.stats.classes import NO_ITEMS
from judge_workbench.stats.design import Design, SampleDesign
from judge_workbench.stats.resample import CountStatistic, bootstrap

_MOST_RANKS = 16


def spearman(truth: ArrayLike, judged: ArrayLike, clusters: Design = None) -> Estimate:
    """The correlation of the two sides' ranks, where tied values share their mean rank.

    >>> round(spearman([1, 2, 3, 4], [1, 3, 2, 4]).value, 3)
    0.8
    """
    return _correlation(_exact_rho, _rho, truth, judged, clusters)


def kendall_tau(truth: ArrayLike, judged: ArrayLike, clusters: Design = None) -> Estimate:
    """Tau-b: pairs in the same order minus pairs in opposite orders, over the pairs that aren't tied.

    >>> round(kendall_tau([1, 2, 3, 4], [1, 3, 2, 4]).value, 3)
    0.667
    """
    return _correlation(_exact_tau, _tau, truth, judged, clusters)


def _correlation(
    exact: Callable[[Floats, Floats, Floats | None], float],
    of_tables: Callable[[Floats], Floats],
    truth: ArrayLike,
    judged: ArrayLike,
    clusters: Design,
) -> Estimate:
    labels, verdicts = as_floats(truth, "truth"), as_floats(judged, "judged")
    require_same_length(truth=labels, judged=verdicts)
    design = SampleDesign.of(clusters, len(labels))
    if not len(labels):
        return NO_ITEMS
    if not np.ptp(labels) or not np.ptp(verdicts):
        side = "the judge" if np.ptp(labels) else "people"
        return Estimate.undefined(f"{side} gave every item the same grade, so there is no order to compare")
    value = float(np.clip(exact(labels, verdicts, design.weights), -1, 1))
    rows, columns = _bands(labels), _bands(verdicts)
    shape = (int(rows.max()) + 1, int(columns.max()) + 1)
    cells = csr_array(np.eye(shape[0] * shape[1]))
    counts = cells[rows * shape[1] + columns]
    table = design.total(counts).reshape(1, *shape)
    # Measuring from the banded table keeps the resamples centred on `value`.
    offset = value - of_tables(table)[0]
    apart = np.abs(np.subtract.outer(_ranks(table.sum(axis=2))[0], _ranks(table.sum(axis=1))[0]))
    in_step = (apart == apart.min(axis=1, keepdims=True)).ravel()
    statistic = CountStatistic(
        lambda totals: offset + of_tables(totals.reshape(-1, *shape)),
        unfavourable=cells[np.flatnonzero(~in_step)],
        favourable=cells[np.flatnonzero(in_step)],
    )
    return bootstrap(value, statistic, counts, apart[rows, columns], design)


def _exact_rho(labels: Floats, verdicts: Floats, weights: Floats | None) -> float:
    if weights is None:
        return float(spearmanr(labels, verdicts).statistic)
    moments = np.cov(midranks(labels, weights), midranks(verdicts, weights), aweights=weights)
    return float(moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1]))


def _exact_tau(labels: Floats, verdicts: Floats, weights: Floats | None) -> float:
    if weights is None:
        return float(kendalltau(labels, verdicts).statistic)
    # With each item's place as its rank, a pair weighs the product of its two weights.
    places = np.arange(len(weights))
    return float(weightedtau(labels, verdicts, places, weights.__getitem__, additive=False).statistic)


def _bands(values: Floats) -> Ints:
    """Ranks from 0, with neighbours merged where there are too many to resample quickly."""
    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) <= _MOST_RANKS:
        return ranks
    return np.unique(np.floor(midranks(values) * _MOST_RANKS), return_inverse=True)[1]


def _ranks(tallies: Floats) -> Floats:
    """Midranks, measured from their mean."""
    running = np.cumsum(tallies, axis=1)
    return np.asarray(running - tallies / 2 - running[:, -1:] / 2, dtype=np.float64)


def _rho(tables: Floats) -> Floats:
    rows, columns = tables.sum(axis=2), tables.sum(axis=1)
    down, across = _ranks(rows), _ranks(columns)
    covariance = np.einsum("ti,tij,tj->t", down, tables, across)
    variances = np.sum(rows * down**2, axis=1) * np.sum(columns * across**2, axis=1)
    return np.asarray(covariance / np.sqrt(variances), dtype=np.float64)


def _tau(tables: Floats) -> Floats:
    down, across = (np.sign(np.subtract.outer(range(size), range(size))) * 1.0 for size in tables.shape[1:])
    contiguous = np.ascontiguousarray(tables)
    surplus = np.einsum("tij,tij->t", contiguous, down @ contiguous @ across.T)
    pairs = tables.sum(axis=(1, 2)) ** 2
    untied = [pairs - np.sum(tables.sum(axis=axis) ** 2, axis=1) for axis in (1, 2)]
    return np.asarray(surplus / np.sqrt(untied[0] * untied[1]), dtype=np.float64)
