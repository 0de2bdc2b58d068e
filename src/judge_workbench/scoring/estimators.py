"""Choose the correction that is valid for how a rubric's labels came."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from judge_workbench.calibration.ratings import Ratings, build_ratings, numbers_at, passing, unit_range
from judge_workbench.errors import InputError, quoted
from judge_workbench.labelling.draws import Scores
from judge_workbench.labelling.sampling import Sampling
from judge_workbench.records import Assessment, Label, Run
from judge_workbench.records.slices import cluster_codes
from judge_workbench.scoring.corrected import (
    SUFFIX,
    Carried,
    Correction,
    Estimator,
    FromLabels,
    Refused,
    Target,
)
from judge_workbench.scoring.rubric_metrics import ends_of
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.corrected import LabelledRuns
from judge_workbench.stats.rogan_gladen import ErrorRates, error_rates

_FOR_SAMPLING: dict[str, Estimator] = {"drawn": "stratified", "random": "ppi++", "census": "census"}
_UNKNOWN = (
    "nothing says how the labelled runs were chosen: if they are a simple random sample, add --sampling "
    "random; or else draw some with `judge label`"
)
_UNKNOWN_IN_CALIBRATION = (
    "nothing says how the calibration's labelled runs were chosen: calibrate again with --sampling random "
    "or by-label, if either is true"
)
_UNLABELLED = "nobody has labelled these runs: draw some with `judge label`"
_ON_REQUEST = " (--carry-error-rates gives a what-if, from the judge's error rates on other runs)"
_NONE_TOLD = "raters couldn't tell on any run that they came to"
_NO_PASS_MARK = "error rates carry over only to a pass rate: draw some of these runs with `judge label`"

log = logging.getLogger("judge_workbench")


def correction(
    assessment: Assessment,
    runs: Sequence[Run],
    labels: Sequence[Label],
    sampling: Sampling,
    calibrated: tuple[dict[str, Any], dict[str, Any]] | None,
) -> Correction | None:
    """`calibrated` is a current calibration record, with its entry for the leading judge."""
    name, scale = assessment.name, assessment.scale
    whole = [each for each in labels if each.unit is None]
    key = f"{name}{'.mean' * (scale.graded and scale.pass_at is None)}{SUFFIX}"
    try:
        ratings = build_ratings(whole, runs, scale) if whole else None
    except InputError as error:
        log.warning("The labels can't correct %s. %s", name, error)
        return Refused(key, "some labels are off the scale, or a rater gave a run two")
    if ratings and sampling.kind in _FOR_SAMPLING:
        return _from_labels(assessment, runs, ratings, sampling)
    if not (ratings or calibrated):
        return Refused(key, _NONE_TOLD) if sampling.chosen.any() and not labels else None
    unknown = _why_unknown(whole)
    if scale.pass_at is None:
        return Refused(key, unknown if sampling.kind == "unknown" and ratings else _NO_PASS_MARK)
    passes, clusters = _passes(assessment, runs), np.array(cluster_codes(runs))
    lead = assessment.leading
    covered = np.array([lead.judge.covers(lead.judgements[run.id]) for run in runs])
    if ratings and sampling.kind == "by-label":
        truth = _by_run(passing(ratings.consensus, scale), ratings, runs)
        both = ~np.isnan(truth + passes)
        rates = error_rates(truth[both], passes[both], clusters[both], None, None)
        return Carried(key, rates, passes, covered, clusters, ratings.sources, {"sampling": "by-label"})
    carried = _carried(key, passes, covered, clusters, *calibrated) if calibrated else None
    if isinstance(carried, Carried):
        return replace(
            carried, unless_asked=Refused(key, f"{unknown if ratings else _UNLABELLED}{_ON_REQUEST}")
        )
    return carried if carried and not ratings else Refused(key, unknown)


def _why_unknown(labels: Sequence[Label]) -> str:
    lost = next((each.draw for each in labels if each.draw), None)
    if lost is None:
        return _UNKNOWN
    return (
        f"the labels name the draw {quoted(lost)}, which isn't here to weight them: bring them into the "
        "folder that drew them, with `judge label RESULTS --import`"
    )


def _carried(
    key: str, passes: Floats, covered: Flags, clusters: Ints, record: dict[str, Any], judge: dict[str, Any]
) -> Carried | Refused:
    sampling = record.get("sampling", {}).get("kind")
    if record.get("level", "run") != "run":
        return Refused(key, f"the calibration has error rates on {record['level']}s, and none on whole runs")
    if sampling is None or not judge.get("error_rates"):
        return Refused(key, "the calibration holds no error rates: calibrate again")
    if sampling == "unknown":
        return Refused(key, _UNKNOWN_IN_CALIBRATION)
    origin = {"sampling": sampling, "date": record["date"], "data": record["data"]["name"]}
    rates = ErrorRates.from_dict(judge["error_rates"])
    return Carried(key, rates, passes, covered, clusters, record["humans"]["sources"], origin)


def _from_labels(
    assessment: Assessment, runs: Sequence[Run], ratings: Ratings, sampling: Sampling
) -> FromLabels:
    name, scale, estimator = assessment.name, assessment.scale, _FOR_SAMPLING[sampling.kind]
    consensus = np.where(sampling.chosen, _by_run(ratings.consensus, ratings, runs), np.nan)
    clusters, scores = np.array(cluster_codes(runs)), Scores.of(assessment, runs).values

    def target(values: Floats, predictions: Floats, low: float = 0, high: float = 1) -> Target:
        labels = np.where(np.isnan(consensus), np.nan, (values - low) / (high - low))
        used = predictions if estimator == "ppi++" else None
        return Target(LabelledRuns(labels, sampling.chosen, sampling.strata, clusters, used), low, high)

    targets = {}
    if scale.pass_at is not None:
        targets[name] = target(passing(consensus, scale), scores)
    if scale.kind == "pairwise":
        targets[name] = target(1 - unit_range(consensus, scale), scores)
    if scale.graded:
        # The median itself, since one that is rounded down would lower the mean.
        grades = numbers_at(_by_run(ratings.median, ratings, runs), scale)
        rising = 1 - scores if scale.direction == "lower" else scores
        targets[f"{name}.mean"] = target(grades, rising, *ends_of(".mean", scale))
    for level in scale.levels if scale.kind == "nominal" else ():
        place, last = scale.position(level), len(scale.levels) - 1
        said = np.where(np.isnan(scores), np.nan, np.isclose(scores * last, place))
        targets[f"{name}={level}"] = target((consensus == place).astype(float), said)
    return FromLabels(
        estimator, sampling, {key + SUFFIX: each for key, each in targets.items()}, ratings.sources
    )


def _passes(assessment: Assessment, runs: Sequence[Run]) -> Floats:
    passes = Scores.of(assessment, runs).passes
    return np.full(len(runs), np.nan) if passes is None else passes


def _by_run(values: Floats, ratings: Ratings, runs: Sequence[Run]) -> Floats:
    of = dict(zip((run.id for run in ratings.runs), values.tolist(), strict=True))
    return np.array([of.get(run.id, np.nan) for run in runs])
