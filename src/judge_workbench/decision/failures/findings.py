"""What is wrong with each run, and what was looked at: a criterion that nobody checked isn't passed."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from judge_workbench.calibration.answers import Answers, line_up
from judge_workbench.calibration.ratings import Ratings, build_ratings, passing, unit_range
from judge_workbench.errors import counted
from judge_workbench.metrics.combined import CRITERIA
from judge_workbench.records import Assessment, Scale, Status
from judge_workbench.scoring.checks import faultless
from judge_workbench.scoring.people import sound_labels
from judge_workbench.scoring.scored import Scored
from judge_workbench.stats.arrays import Floats

FAILURES = ("check", "judge", "labels")

Criterion = tuple[str, str]
"""One of those kinds or a kind of dispute, and the check or rubric that it is on."""

log = logging.getLogger("judge_workbench")


@dataclass(frozen=True, slots=True)
class RunFinding:
    """One way in which a run failed, or is disputed."""

    kind: str
    on: str
    """The check or the rubric."""
    why: str | None = None
    unit: str | None = None
    """The claim, passage or step, where it is not the whole run."""

    @property
    def is_failure(self) -> bool:
        return self.kind in FAILURES


@dataclass
class Findings:
    """What is wrong with each run, and which runs each criterion decided, by their places in the results."""

    found: dict[int, list[RunFinding]] = field(default_factory=lambda: defaultdict(list))
    decided: dict[Criterion, set[int]] = field(default_factory=lambda: defaultdict(set))
    unscored: set[int] = field(default_factory=set)

    def add(
        self,
        criterion: Criterion,
        places: Sequence[int],
        wrong: Floats,
        *,
        why: Callable[[int], str | None] = lambda _: None,
        units: Sequence[str | None] = (),
    ) -> None:
        """`wrong` is 1, 0 or NaN for each of some items, and `places` are their runs."""
        self.decided[criterion].update(places[at] for at in np.flatnonzero(~np.isnan(wrong)).tolist())
        for at in np.flatnonzero(wrong == 1).tolist():
            self.found[places[at]].append(RunFinding(*criterion, why(at), units[at] if units else None))

    def has_failed(self, at: int) -> bool:
        """As against being only disputed, or neither."""
        return any(each.is_failure for each in self.found.get(at, ()))


def findings_of(scored: Scored) -> Findings:
    """A run fails on its pass rate's criteria, or on labels with no judge. Disputes count everywhere."""
    findings, measured, rubrics = Findings(), scored.measured, {a.name for a in scored.results.assessments}
    pass_rate = measured.combined.get("pass_rate")
    criteria = list(pass_rate.failed if pass_rate else (*CRITERIA, *sorted(rubrics)))
    for name in criteria:
        if name not in rubrics:
            _of_check(findings, scored, name)
    for each in scored.results.assessments:
        is_criterion = each.name in criteria and each.scale.pass_at is not None
        ratings = _ratings(scored, each)
        cleared = _of_labels(findings, scored, each, ratings, is_criterion) if ratings else set()
        if is_criterion:
            _of_judge(findings, scored, each, cleared | _of_parts(findings, scored, each))
    for each in scored.unjudged:
        if ratings := _ratings(scored, each):
            _of_labels(findings, scored, each, ratings, each.scale.pass_at is not None)
    return findings


def _ratings(scored: Scored, assessment: Assessment) -> Ratings | None:
    """Of whole runs, or else of their units. A label that can't be used doesn't silence the rest."""
    labels = scored.evidence[assessment.name].labels
    labels = [each for each in labels if each.unit is None] or labels
    sound = sound_labels(labels, assessment.scale)
    if left_out := len(labels) - len(sound):
        log.warning(
            "Left out: %s for %s, as off its scale or one of a rater's two on an item.",
            counted(left_out, "label"),
            assessment.name,
        )
    return build_ratings(sound, scored.runs, assessment.scale) if sound else None


def _of_parts(findings: Findings, scored: Scored, assessment: Assessment) -> set[int]:
    """Labels of claims or passages can overturn the verdict on a run. Returns the places that they pass."""
    people, criterion = scored.evidence[assessment.name].people, ("labels", assessment.name)
    scale, cleared = assessment.leading.judge.answers_on(assessment.scale), set()
    for at, run in enumerate(scored.runs):
        if not (people and run.id in people.whole) or (said := people.said[run.id].verdict) is None:
            continue
        if scale.passes(said):
            cleared.add(at)
        elif said != assessment.leading.judgements[run.id].verdict and at not in findings.decided[criterion]:
            findings.add(criterion, [at], np.ones(1))
    return cleared


def _of_check(findings: Findings, scored: Scored, name: str) -> None:
    if passed := faultless(scored.measured.observations, name):
        places = range(len(scored.runs))
        findings.add(("check", name), places, 1 - passed.values, why=passed.problems.get)
        findings.unscored.update(np.flatnonzero(passed.unscored).tolist())


def _of_judge(findings: Findings, scored: Scored, assessment: Assessment, cleared: set[int]) -> None:
    """Where the labels pass a run that the judge fails, the run is only disputed."""
    verdicts = assessment.leading
    scale = verdicts.judge.answers_on(assessment.scale)
    said = [verdicts.judgements[run.id] for run in scored.runs]
    wrong = np.array([np.nan if each.verdict is None else 1 - scale.passes(each.verdict) for each in said])
    wrong[list(cleared)] = 0
    findings.add(("judge", assessment.name), range(len(said)), wrong, why=lambda at: said[at].reason)
    gaps = np.flatnonzero(np.isnan(wrong)).tolist()
    findings.unscored.update(at for at in gaps if said[at].status is not Status.NOT_APPLICABLE)


def _of_labels(
    findings: Findings, scored: Scored, assessment: Assessment, ratings: Ratings, is_criterion: bool
) -> set[int]:
    """Returns the places of the runs that the labels pass as a whole."""
    name, scale, place = assessment.name, assessment.scale, {run.id: at for at, run in enumerate(scored.runs)}
    places = [place[run.id] for run in ratings.runs]
    passes = passing(ratings.consensus, scale) if is_criterion else np.full(len(places), np.nan)
    findings.add(("labels", name), places, 1 - passes, units=ratings.units)
    if not scored.is_unjudged(assessment):
        against = _judge_differs(line_up(assessment.leading, ratings), ratings)
        findings.add(("judge-against-labels", name), places, against, units=ratings.units)
    low, high = np.full(len(places), np.inf), np.full(len(places), -np.inf)
    np.minimum.at(low, ratings.item, ratings.position)
    np.maximum.at(high, ratings.item, ratings.position)
    findings.add(
        ("raters", name),
        places,
        _apart(low, np.where(ratings.label_counts > 1, high, np.nan), scale),
        units=ratings.units,
    )
    return {places[at] for at in np.flatnonzero(passes == 1).tolist() if ratings.units[at] is None}


def _judge_differs(answers: Answers, ratings: Ratings) -> Floats:
    if ratings.scale.pass_at is not None:
        return np.abs(passing(answers.position, answers.scale) - passing(ratings.consensus, ratings.scale))
    if not answers.share_scale(ratings):
        return np.full(len(ratings.runs), np.nan)
    return _apart(answers.position, ratings.consensus, ratings.scale)


def _apart(one: Floats, other: Floats, scale: Scale) -> Floats:
    """On two sides of the pass mark; without one, another class, or grades half the scale apart."""
    if scale.pass_at is not None:
        return np.abs(passing(one, scale) - passing(other, scale))
    gap = np.abs(unit_range(one, scale) - unit_range(other, scale))
    return np.where(np.isnan(gap), np.nan, gap >= 0.5 if scale.graded else gap > 0)
