"""Krippendorff's alpha as a function of counts that add up over items, one kernel a level.

Alpha is 1 - (N - 1) / N * ratio for N ratings, where the ratio is the mean distance between two ratings
of one item over the mean distance between any two, drawn with replacement. A kernel gives the ratio.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array, hstack

from judge_workbench.stats.arrays import Floats, Ints


@dataclass(frozen=True, slots=True)
class Kernel:
    """`counts` has a row for each item; `ratio` takes rows of their sums."""

    counts: csr_array
    ratio: Callable[[Floats], Floats]


def nominal_kernel(items: Ints, values: Floats) -> Kernel:
    """Counts of each value, then the item's disagreement."""
    tallies, raters = _tallies(items, values), np.bincount(items)
    unequal_pairs = raters**2 - tallies.power(2).sum(axis=1)
    disagreement = csr_array((unequal_pairs / (raters - 1))[:, None])
    return Kernel(hstack([tallies, disagreement], format="csr"), _nominal_ratio)


def interval_kernel(items: Ints, values: Floats) -> Kernel:
    """The number of ratings, their sum, their sum of squares, and the item's disagreement."""
    sums = [np.bincount(items, values**power) for power in range(3)]
    counts = np.column_stack([*sums, np.bincount(items) * item_variances(items, values)])
    return Kernel(csr_array(counts), _interval_ratio)


def ordinal_kernel(items: Ints, values: Floats) -> Kernel:
    """Counts of each value, then of each pair of unequal values that share an item.

    Ordinal distance is the difference in midranks, which move with every resample.
    """
    tallies, raters = _tallies(items, values), np.bincount(items)
    size = tallies.shape[1]
    owners = np.repeat(np.arange(len(raters)), np.diff(tallies.indptr))
    first, second = _pairs_within(owners)
    weights = tallies.data[first] * tallies.data[second] / (raters[owners[first]] - 1)
    kinds = tallies.indices.astype(np.int64)
    pairs, columns = np.unique(kinds[first] * size + kinds[second], return_inverse=True)
    coincidences = csr_array((weights, (owners[first], columns)), shape=(len(raters), len(pairs)))
    ratio = partial(_ordinal_ratio, size=size, first=pairs // size, second=pairs % size)
    return Kernel(hstack([tallies, coincidences], format="csr"), ratio)


def item_variances(items: Ints, values: Floats) -> Floats:
    raters = np.bincount(items)
    means = np.bincount(items, values) / raters
    return np.asarray(np.bincount(items, (values - means[items]) ** 2) / (raters - 1), dtype=np.float64)


def midranks(values: Floats, weights: Floats | None = None) -> Floats:
    """The share of values below each one, with ties as a half."""
    kinds = np.unique(values, return_inverse=True)[1]
    repeats = np.bincount(kinds, weights)
    return np.asarray((np.cumsum(repeats) - repeats / 2)[kinds] / repeats.sum(), dtype=np.float64)


def _tallies(items: Ints, values: Floats) -> csr_array:
    return csr_array((np.ones(len(items)), (items, np.unique(values, return_inverse=True)[1])))


def _pairs_within(owners: Ints) -> tuple[Ints, Ints]:
    """The positions of every two entries with the same owner, given sorted owners."""
    positions = np.arange(len(owners))
    later = np.searchsorted(owners, owners, "right") - positions - 1
    first = np.repeat(positions, later)
    offsets = np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
    return first, first + 1 + offsets


def _nominal_ratio(totals: Floats) -> Floats:
    tallies, within = totals[:, :-1], totals[:, -1]
    ratings = tallies.sum(axis=1)
    return np.asarray(within * ratings / (ratings**2 - np.square(tallies).sum(axis=1)), dtype=np.float64)


def _interval_ratio(totals: Floats) -> Floats:
    ratings, total, squares, within = totals.T
    return np.asarray(within / (squares - total**2 / ratings), dtype=np.float64)


def _ordinal_ratio(totals: Floats, size: int, first: Ints, second: Ints) -> Floats:
    tallies, coincidences = totals[:, :size], totals[:, size:]
    ranks = np.cumsum(tallies, axis=1) - tallies / 2 - tallies.sum(axis=1, keepdims=True) / 2
    within = np.sum(coincidences * (ranks[:, first] - ranks[:, second]) ** 2, axis=1)
    return np.asarray(within / np.sum(tallies * ranks**2, axis=1), dtype=np.float64)
