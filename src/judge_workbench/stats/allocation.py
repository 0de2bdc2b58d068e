"""Strata from a judge's scores, and how many labels each gets. No label plays any part."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from judge_workbench.stats.arrays import Floats, Ints
from judge_workbench.stats.clusters import TAIL, cluster_codes, effective_clusters, effective_size
from judge_workbench.stats.stratified import Strata

_MOST_STRATA = 8
_FEWEST_LABELS = 3
_FINEST = 128

# The prior: people and the judge see one normal quality, with this correlation.
_CORRELATION = 0.6
# Judges are often far harsher or kinder than people, so their pass rate is moved towards a usual one.
_USUAL_RATE = 0.75
_DOUBT = 0.25
# The share of labels that ignore the prior, which bounds what a wrong one can cost.
_PROPORTIONAL = 0.3
# What a forecast means by a good judge.
_GOOD_CORRELATION = 0.9


def stratify(scores: Floats, passes: Floats | None, labels: int) -> Ints:
    """Each run's stratum, numbered from the lowest scores up, with the unscored (NaN) last.

    `scores` lie in 0..1. `passes` is the judge's verdict as 1 or 0, where the scale has a pass mark.
    """
    scored, strata = ~np.isnan(scores), np.zeros(len(scores), dtype=np.int64)
    if labels < 2 or not scored.any():
        return strata
    room = labels - (not scored.all())
    chances = _prior(scores, passes)[scored]
    verdicts = np.zeros(len(chances)) if passes is None else np.nan_to_num(passes[scored])
    levels, codes = np.unique(chances, return_inverse=True)
    if len(levels) > _FINEST:
        codes = np.unique(np.floor(chances * _FINEST) + verdicts * 2 * _FINEST, return_inverse=True)[1]
    sizes = np.bincount(codes).astype(np.float64)
    means, sides = (np.bincount(codes, each) / sizes for each in (chances, verdicts))
    groups = _merge(sizes, means, sides, room)
    strata[scored], strata[~scored] = groups[codes], groups[-1] + 1
    return strata


def _merge(sizes: Floats, means: Floats, sides: Floats, labels: int) -> Ints:
    """Join the most alike neighbours (Ward's rule) until every group can expect a few labels."""
    most = min(_MOST_STRATA, max(2, round(math.sqrt(labels) / 2)), labels)
    groups = np.arange(len(sizes))
    while groups[-1]:
        size = np.bincount(groups, sizes).astype(np.float64)
        mean, side = (np.bincount(groups, sizes * each) / size for each in (means, sides))
        loss = size[:-1] * size[1:] / (size[:-1] + size[1:]) * np.diff(mean) ** 2
        allowed = (np.diff(side) == 0) | (labels < 2)
        if len(size) <= most:
            short = labels * _shares(size, mean) < _FEWEST_LABELS
            allowed &= short[:-1] | short[1:]
        if not allowed.any():
            break
        groups -= groups > np.argmin(np.where(allowed, loss, np.inf))
    return groups


def allocate(strata: Ints, scores: Floats, passes: Floats | None, labels: int, taken: Ints) -> Ints:
    """How many more runs to draw from each stratum, of which `taken` are drawn already."""
    sizes = np.bincount(strata, minlength=len(taken))
    shares = _shares(sizes.astype(np.float64), _by_stratum(strata, _prior(scores, passes), sizes))
    free = np.clip(sizes - taken, 0, labels)
    owner = np.repeat(np.arange(len(sizes)), free)
    before = np.concatenate([start + np.arange(count) for start, count in zip(taken, free, strict=True)])
    # Each label goes where it cuts the expected variance most, once every stratum has one.
    cut = shares[owner] ** 2 / np.maximum(before * (before + 1), 1) + (before == 0)
    return np.bincount(owner[np.argsort(-cut, kind="stable")[:labels]], minlength=len(sizes))


def expected_width(
    strata: Ints, scores: Floats, passes: Floats | None, counts: Ints, clusters: Ints
) -> tuple[float, float]:
    """The system's interval with `counts` labels in the strata: for a good judge, and a useless one.

    A good judge's scores foretell the pass rate, and how alike a task's runs are. A useless one's don't, so
    that width is for a rate of a half, and for tasks halfway from what the judge shows to mere copies.
    """
    sizes, codes = np.bincount(strata, minlength=len(counts)), cluster_codes(clusters, len(strata))
    said = np.nan_to_num(scores if passes is None else passes, nan=_base_rate(scores, passes))
    shown, used = effective_size(said, codes), sizes > 0
    hoped = _by_stratum(strata, _prior(scores, passes, _GOOD_CORRELATION), sizes)[used]
    sizes, labels = sizes[used], counts[used].astype(np.float64)

    def width(means: Floats, worth: float) -> float:
        total = float(sizes[labels == 0].sum() / sizes.sum())
        for side in (means, 1 - means):
            seen = np.where(labels > 0, side, 0)
            total += Strata(sizes, labels, seen, seen * (1 - seen)).margin_below(worth, TAIL)
        return min(total, 1.0)

    useless = width(np.full(len(sizes), 0.5), math.sqrt(shown * effective_clusters(codes)))
    return min(width(hoped, shown), useless), useless


def _base_rate(scores: Floats, passes: Floats | None) -> float:
    said = scores if passes is None else passes
    known = said[~np.isnan(said)]
    return (1 - _DOUBT) * float(known.mean()) + _DOUBT * _USUAL_RATE if len(known) else 0.5


def _prior(scores: Floats, passes: Floats | None, correlation: float = _CORRELATION) -> Floats:
    """A guess at the chance that people pass each run, from its rank. It is a half for the unscored."""
    scored, chances = ~np.isnan(scores), np.full(len(scores), 0.5)
    order = scores if passes is None else scores + 2 * np.nan_to_num(passes)
    _, codes, sizes = np.unique(order[scored], return_inverse=True, return_counts=True)
    quality = ndtri((np.cumsum(sizes) - sizes / 2) / max(len(codes), 1))
    lead = ndtri(_base_rate(scores, passes)) + correlation * quality
    # What the ranks leave open: the judge's own error, and the order within a grade.
    spread = math.sqrt(1 - correlation**2 * float(sizes @ quality**2) / max(len(codes), 1))
    chances[scored] = ndtr(lead / spread)[codes]
    return chances


def _by_stratum(strata: Ints, values: Floats, sizes: Ints) -> Floats:
    return np.bincount(strata, values, minlength=len(sizes)) / np.maximum(sizes, 1)


def _shares(sizes: Floats, chances: Floats) -> Floats:
    """Neyman's allocation, mixed with the proportional one."""
    spread = sizes * np.sqrt(chances * (1 - chances))
    mixed: Floats = (1 - _PROPORTIONAL) * spread / spread.sum() + _PROPORTIONAL * sizes / sizes.sum()
    return mixed
