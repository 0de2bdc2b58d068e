"""Verbosity: does length predict the judge beyond quality, and does padding move it?"""

import numpy as np

from judge_workbench.calibration.bias.impact import win_rates
from judge_workbench.calibration.bias.observed import Adjuster
from judge_workbench.calibration.bias.outcome import Result, in_points, not_applicable, not_testable
from judge_workbench.calibration.bias.probed import PADDING, probed_test
from judge_workbench.calibration.bias.probes import Field, Probes, judged_field, passage_named, text_of
from judge_workbench.records import Judgement, Run
from judge_workbench.records.transcript import steps_of
from judge_workbench.rubrics import Rubric
from judge_workbench.stats.alpha import midranks
from judge_workbench.stats.arrays import Floats

_LIKELY_FIELDS: tuple[Field, ...] = ("output", "messages", "contexts")
_A_LOOK = (
    "a look at the long runs on which the judge and people disagree, then a revised rubric, "
    "or a wider tolerance if length is meant to count"
)
_SINGLE = (
    "the score of a text at the 75th percentile of length, minus that of an equally good one at the 25th"
)
_PAIR = (
    "a side's share of wins when it is the longer, minus its share when it is the shorter, at equal quality"
)


def verbosity(adjuster: Adjuster, probes: Probes | None, rubric: Rubric | None, tolerance: float) -> Result:
    """The probe decides where it ran, but it can't clear a judge that real lengths convict."""
    ratings, answers = adjuster.ratings, adjuster.answers
    impact: Result = {}
    consequence = ""
    if ratings.scale.kind == "pairwise":
        differences = _lengths([run.output_a for run in ratings.runs])
        differences -= _lengths([run.output_b for run in ratings.runs])
        impact, consequence = win_rates(ratings, adjuster.scores, differences)
        feature = np.where(differences == 0, np.nan, np.sign(differences) / 2)
        observed = _observed(adjuster, feature, not np.isnan(differences).all(), tolerance, consequence)
    else:
        lengths = _lengths(
            _step_texts(ratings.runs, ratings.units)
            if ratings.of_steps
            else _texts(ratings.runs, ratings.units, answers.judgements, rubric)
        )
        observed = _observed(
            adjuster,
            2 * _percentiles(lengths, ratings.design.each),
            not np.isnan(lengths).all(),
            tolerance,
            "",
        )
    probed = probed_test(answers.judge, probes, PADDING, tolerance)
    if probed["basis"] is None and ratings.scale.kind != "nominal":
        return {**observed, "observed": observed, "impact": impact}
    if observed["status"] == "fail" and probed["status"] != "fail":
        finding = f"{observed['finding']} Padding does not confirm it."
        probed |= {"status": "inconclusive", "suspected": True, "finding": finding, "needs": _A_LOOK}
    elif consequence:
        probed["finding"] = f"{probed['finding'].removesuffix('.')}{consequence}."
    return {**probed, "observed": observed, "impact": probed.get("impact", {}) | impact}


def _observed(adjuster: Adjuster, feature: Floats, texts: bool, tolerance: float, consequence: str) -> Result:
    kind = adjuster.ratings.scale.kind
    if kind == "nominal":
        return not_applicable(tolerance, "classes in no order have no higher score for length to earn")
    if not texts:
        return not_testable(
            tolerance, "the judged texts are not in the data", "the text of each labelled item"
        )
    if np.isnan(adjuster.scores).all():
        return not_testable(tolerance, "no item was scored", "verdicts on the labelled items")
    known = feature[~np.isnan(feature)]
    if not len(known) or (kind != "pairwise" and known.min() == known.max()):
        return not_testable(
            tolerance, "the texts don't differ in length", "texts of different lengths, or probes"
        )
    found = adjuster.effect_of(feature, judges_as_covariate=False)
    claim = (
        "being the longer side changes the share of wins" if kind == "pairwise" else "length moves the score"
    )
    span = "" if kind == "pairwise" else " from a shorter text to a longer one"
    finding = f"At equal quality, {claim} by {in_points(found.effect)}{span}{consequence}"
    return {**found.result(tolerance, finding), "unit": _PAIR if kind == "pairwise" else _SINGLE}


def _texts(
    runs: list[Run], units: list[str | None], judgements: list[Judgement], rubric: Rubric | None
) -> list[str | None]:
    """Without a rubric, the judged text is the first likely field that any run has."""
    present = (name for name in _LIKELY_FIELDS if any(getattr(run, name) is not None for run in runs))
    field = judged_field(rubric) if rubric else next(present, None)
    return [
        (text_of(run, field) if field else None)
        if unit is None
        else judgement.text or (passage_named(run, unit) if field == "contexts" else None)
        for run, unit, judgement in zip(runs, units, judgements, strict=True)
    ]


def _step_texts(runs: list[Run], units: list[str | None]) -> list[str | None]:
    return [
        steps_of([run.messages[int(unit or 0) - 1]])[0].body if run.messages else None
        for run, unit in zip(runs, units, strict=True)
    ]


def _lengths(texts: list[str | None]) -> Floats:
    """In characters, which every script has."""
    return np.array([np.nan if text is None else len(text) for text in texts], dtype=np.float64)


def _percentiles(lengths: Floats, weights: Floats) -> Floats:
    """Ranks in 0..1, so that one very long text can't decide the slope. Ties share their middle rank."""
    known, ranks = ~np.isnan(lengths), np.full(len(lengths), np.nan)
    ranks[known] = midranks(lengths[known], weights[known])
    return ranks
