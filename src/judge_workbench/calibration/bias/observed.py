"""Does a feature of an item predict the judge's score, once the item's quality is allowed for?

A noisy label allows for only part of quality, and the rest leaks into whatever goes with it. A second
measurement of quality, used as an instrument, stops the leak. Without one the effect is only suggestive.
Quality also leaks where a judge's scores don't rise with the grades in a straight line.
"""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.bias.outcome import (
    clipped,
    measured,
    not_testable,
    points_to_bias,
)
from judge_workbench.calibration.bias.probes import on_unit_scale
from judge_workbench.calibration.ratings import Ratings, passing
from judge_workbench.records import Estimate
from judge_workbench.records.bias import BiasStatus, ObservedBias
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.design import SampleDesign
from judge_workbench.stats.regression import coefficient

Route = Literal["second rater", "other judges", "labels alone"]

_CLOSER_MEASURE = "more labelled items and more raters on each, as the ways to allow for quality disagree"

_FEWEST_CHECKED = 20
# The instrument's t statistic. Below this, the estimate is biased and its interval unreliable.
_LEAST_STRENGTH = 3.0
_RAREST_SIDE = 0.1
_CURVE_STEPS = 8
_SECOND_OPINION = "a second rater or another judge on the same items, to tell bias from noise in the labels"
_SWAPPED = "verdicts in both orders, to tell this from a preference for a slot"


@dataclass(frozen=True, slots=True)
class Adjusted:
    """An effect at equal quality, and how far it may count against a judge."""

    effect: Estimate
    route: Route
    figures: dict[str, Estimate]
    """The effect by each way of allowing for quality, named as in `ObservedBias`."""
    doubt: str | None = None
    """What it would take for the effect to count as a failure."""
    rivals: tuple[Estimate, ...] = ()
    """The other estimates that the effect's interval was widened to cover."""

    def result(self, tolerance: float, finding: str) -> ObservedBias:
        """`finding` has no full stop yet."""
        if self.effect.value is None or (self.effect.low, self.effect.high) == (-1, 1):
            needs = "more scored items, with good and bad ones on each side of the comparison"
            reason = self.effect.reason or "the items allow any effect at all"
            return ObservedBias(**dict(not_testable(tolerance, reason, needs)))
        found = measured(
            self.effect, tolerance, "observed", f"{finding}.", "labelled items", needs_labels=True
        )
        beyond = {abs(each.value or 0) > tolerance for each in (self.effect, *self.rivals)}
        if found.status is BiasStatus.INCONCLUSIVE and len(beyond) > 1:
            found = found.model_copy(update={"needs": _CLOSER_MEASURE, "more_items": None})
        if self.doubt and found.status is not BiasStatus.PASS:
            needs = self.doubt if found.status is BiasStatus.FAIL else f"{found.needs}; to fail, {self.doubt}"
            doubted = {
                "status": BiasStatus.INCONCLUSIVE,
                "needs": needs,
                "suspected": points_to_bias(self.effect, tolerance),
                "finding": f"{finding}; this is only suggestive.",
            }
            found = found.model_copy(update=doubted)
        result = ObservedBias(**dict(found), route=self.route, suggestive=self.doubt is not None)
        return result.model_copy(update=self.figures)


class Adjuster:
    """One judge's scores beside every measurement of quality, all on 0..1.

    Pairs are centred on a tie, so that a model without an intercept treats both sides alike.
    """

    def __init__(self, ratings: Ratings, answers: Answers, others: list[Answers]) -> None:
        self.ratings, self.answers, self._others = ratings, answers, others
        self._pairs = ratings.scale.kind == "pairwise"
        self._centre = 0.5 if self._pairs else 0.0
        self.scores = on_unit_scale(answers.position, answers.scale)
        graded = not answers.judge.pass_fail_only
        self._counts = ratings.label_counts
        self._take((on_unit_scale if graded else passing)(ratings.position, ratings.scale))

    def _take(self, labels: Floats) -> None:
        self._labels = labels
        self.people = self._per_item(labels) / np.maximum(self._counts, 1)

    def effect_of(self, feature: Floats, *, judges_as_covariate: bool) -> Adjusted:
        """`feature` is NaN for the items to leave out.

        Other judges can share the very bias under test, so they are a covariate only where that is asked.
        """
        found = self._linear(feature, judges_as_covariate)
        if self._pairs or len(np.unique(self._labels)) < 3 or found.effect.low is None:
            return found
        curved = self._regraded()._linear(feature, judges_as_covariate).effect
        effect = _spanning(found.effect, curved, "for the judge's curve")
        figures = {**found.figures, "given_curve": curved}
        return replace(found, effect=effect, figures=figures, rivals=(*found.rivals, curved))

    def _regraded(self) -> "Adjuster":
        """The same, with each grade replaced by the judge's mean score of the items that people graded so."""
        scored = ~np.isnan(self.scores) & (self._counts > 0)
        grades, scores = self.people[scored], self.scores[scored]
        steps = np.unique(np.round(grades * _CURVE_STEPS), return_inverse=True)[1]
        weights = self.ratings.design.each[scored]
        curve = [
            np.bincount(steps, weights * each) / np.bincount(steps, weights) for each in (grades, scores)
        ]
        regraded = copy(self)
        regraded._take(np.interp(self._labels, curve[0], curve[1]))
        return regraded

    def _linear(self, feature: Floats, judges_as_covariate: bool) -> Adjusted:
        used = ~np.isnan(feature + self.scores)
        sides = [(feature[used] > 0).sum(), (feature[used] < 0).sum()]
        # In pairs the intercept is the pull of a slot, which shows only if the feature is found in both.
        intercept = not self._pairs or bool(min(sides) >= _RAREST_SIDE * sum(sides))
        doubt = None if intercept or _in_both_orders(self.answers) else _SWAPPED
        figures = {"given_labels": self._fit(feature, used, intercept)}
        seen = used & ~np.isnan(self._judges)
        judged = 2 * seen.sum() > used.sum()
        if judged and judges_as_covariate:
            figures["given_other_judges"] = self._fit(feature, seen, intercept, covariate=self._judges)
        lead = list(figures.values())[-1]
        if checked := self._by_second_rater(feature, used, intercept):
            return Adjusted(checked, "second rater", {**figures, "given_second_rater": checked}, doubt)
        if judged and (checked := self._by_other_judges(feature, seen, intercept)):
            figures["other_judges_as_instrument"] = checked
            # A covariate allows for too little of quality. Judges that are fooled by the same items allow
            # for too much as an instrument. The truth lies between.
            effect = _spanning(lead, checked, "to the instrumented interval")
            return Adjusted(effect, "other judges", figures, doubt, (checked,))
        return Adjusted(lead, "labels alone", figures, doubt or _SECOND_OPINION)

    def _fit(
        self,
        feature: Floats,
        used: NDArray[np.bool_],
        intercept: bool,
        covariate: Floats | None = None,
        instrument: Floats | None = None,
    ) -> Estimate:
        given = [each[used] - self._centre for each in (self.people, covariate) if each is not None]
        scores, design = self.scores[used] - self._centre, self.ratings.design[used]
        return clipped(
            coefficient(scores, feature[used], given, design, instrument=instrument, intercept=intercept)
        )

    def _by_other_judges(self, feature: Floats, seen: NDArray[np.bool_], intercept: bool) -> Estimate | None:
        people, judges = self.people[seen] - self._centre, self._judges[seen] - self._centre
        tool = _instrument(people, judges, feature[seen], intercept, self.ratings.design[seen])
        found = None if tool is None else self._fit(feature, seen, intercept, instrument=tool)
        return found if found and found.value is not None else None

    def _by_second_rater(self, feature: Floats, used: NDArray[np.bool_], intercept: bool) -> Estimate | None:
        """Each label in turn is the measurement, and the mean of the item's other labels its instrument."""
        checked = self.ratings.design[used & (self._counts > 1)]
        if len(checked.clusters) < _FEWEST_CHECKED:
            return None
        kept = used[self.ratings.item]
        levelled = self._levelled()
        item, labels = self.ratings.item[kept], levelled[kept]
        count = self._counts[item]
        rest = (self._per_item(levelled)[item] - labels) / np.maximum(count - 1, 1)
        twice = count > 1
        checks = _instrument(
            labels[twice],
            rest[twice],
            feature[item][twice],
            intercept,
            checked,
            self.ratings.design.each[item][twice],
        )
        if checks is None:
            return None
        tool = np.zeros(len(item))
        tool[twice] = checks
        scores, design = self.scores[item] - self._centre, self.ratings.design[item]
        found = coefficient(
            scores, feature[item], [labels], design, instrument=tool, weights=1 / count, intercept=intercept
        )
        return None if found.value is None else replace(clipped(found), n=int(used.sum()))

    def _levelled(self) -> Floats:
        """The labels less each rater's leniency, which would make the errors of two raters run opposite."""
        rater, shared = self.ratings.rater, self._counts[self.ratings.item] > 1
        excess = np.bincount(rater, self._labels - self.people[self.ratings.item])
        # The 2 keeps a rater with few labels from losing the errors themselves.
        leniency: Floats = excess / (np.bincount(rater, shared) + 2)
        return self._labels - leniency[rater] - self._centre

    @cached_property
    def _judges(self) -> Floats:
        """The other judges' mean score of each item; NaN where none scored it."""
        rows = [on_unit_scale(each.position, each.scale) for each in self._others]
        table = np.array(rows).reshape(len(rows), len(self.scores))
        count = (~np.isnan(table)).sum(axis=0)
        return np.where(count > 0, np.nansum(table, axis=0) / np.maximum(count, 1), np.nan)

    def _per_item(self, labels: Floats) -> Floats:
        return np.bincount(self.ratings.item, labels, len(self.scores)).astype(np.float64)


def _instrument(
    labels: Floats,
    second: Floats,
    feature: Floats,
    intercept: bool,
    items: SampleDesign,
    weights: Floats | None = None,
) -> Floats | None:
    """The part of `second` that the feature doesn't explain; `None` if it says too little of the labels.

    `weights` are those of the rows, where an item has several.
    """
    weights = items.each if weights is None else weights
    if len(items.clusters) < _FEWEST_CHECKED:
        return None
    design = np.array([feature, np.ones(len(feature))][: 1 + intercept])
    both = np.array([labels, second])
    left: Floats = both - both * weights @ design.T @ np.linalg.pinv(design * weights @ design.T) @ design
    (own, shared), (_, other) = left * weights @ left.T
    if min(own, other) < 1e-9 or shared <= 0:
        return None
    explained = shared**2 / (own * other)
    return left[1] if explained * items.worth >= _LEAST_STRENGTH**2 * (1 - explained) else None


def _spanning(lead: Estimate, checked: Estimate, why: str) -> Estimate:
    """`lead`, with an interval that also covers `checked`."""
    if lead.low is None or lead.high is None or checked.low is None or checked.high is None:
        return lead
    method = f"{lead.method}, widened {why}"
    return replace(lead, low=min(lead.low, checked.low), high=max(lead.high, checked.high), method=method)


def _in_both_orders(answers: Answers) -> bool:
    return any(one.orders for each in answers.judgements for one in each.repeats or (each,))
