"""The agreement that a judge must show, each part decided on its interval."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.looks import at_look
from judge_workbench.calibration.ratings import Ratings, passing
from judge_workbench.records import Estimate, Scale, Status
from judge_workbench.rubrics.trust import MINIMUMS, Trust
from judge_workbench.stats.means import proportion

Decision = Literal["pass", "fail", "inconclusive"]

MAX_UNSCORED = 0.05
CEILING_GAP = 0.05
FEWEST_FOR_CEILING = 30
# Anyone is as good as raters who agree only by chance.
LEAST_RATER_ALPHA = 0.2
_SHARES = ("pass_recall", "fail_recall", "accuracy")


@dataclass(frozen=True, slots=True)
class Evidence:
    agreement: dict[str, Any]
    ceiling: dict[str, Any]
    over_trivial: dict[str, Estimate]
    rater_alpha: Estimate


@dataclass(frozen=True, slots=True)
class Requirement:
    name: str
    minimum: float
    estimate: Estimate
    status: Decision
    ceiling_gap: Estimate | None = None
    """The judge minus one rater, where being close to a rater may stand in for the minimum."""
    with_unscored: Estimate | None = None
    """A recall with the unscored items as misses, where that is what keeps it from being met."""


def decide(estimate: Estimate, minimum: float) -> Decision:
    if estimate.low is None or estimate.high is None:
        return "inconclusive"
    return "pass" if estimate.low >= minimum else "fail" if estimate.high < minimum else "inconclusive"


def default_minimums(scale: Scale) -> dict[str, float]:
    if scale.pass_at is not None:
        return {"pass_recall": 0.7, "fail_recall": 0.7}
    return {"accuracy": 0.75} if scale.kind == "pairwise" else {"alpha": 0.67}


def minimums_for(scale: Scale, trust: Trust) -> dict[str, float]:
    stated = trust.stated
    return default_minimums(scale) | {name: stated[name] for name in MINIMUMS if name in stated}


def allowed_gap(trust: Trust) -> float:
    return CEILING_GAP if trust.ceiling_gap is None else trust.ceiling_gap


def most_unscored(trust: Trust) -> float:
    return MAX_UNSCORED if trust.max_unscored is None else trust.max_unscored


def check_requirements(
    ratings: Ratings, answers: Answers, trust: Trust, evidence: Evidence, look: int = 1
) -> list[Requirement]:
    """After the first `look`, each is decided on a wider interval."""
    defaults, minimums = default_minimums(ratings.scale), minimums_for(ratings.scale, trust)
    found = []
    for name, minimum in minimums.items():
        estimate = at_look(_statistic(name, evidence.agreement), look, is_share=name in _SHARES)
        requirement = Requirement(name, minimum, estimate, decide(estimate, minimum))
        # Someone who raises a bar, or adds one, means it: only the usual bars give way to the ceiling.
        if minimum <= defaults.get(name, -1) and requirement.status != "pass" and estimate.value is not None:
            requirement = _or_near_ceiling(requirement, evidence, allowed_gap(trust), look)
        if name.endswith("_recall") and requirement.status == "pass":
            requirement = _allowing_for_unscored(requirement, ratings, answers, look)
        found.append(requirement)
    if ratings.scale.kind == "pairwise" and "kappa" not in minimums:
        # Where one side nearly always wins, a judge that always names it has a high accuracy.
        kappa = at_look(evidence.agreement["kappa"], look, is_share=False)
        found.append(Requirement("kappa", 0.0, kappa, _above_zero(kappa)))
    return found


def _statistic(name: str, agreement: dict[str, Any]) -> Estimate:
    if name == "accuracy":
        name = "accuracy_decided" if "accuracy_decided" in agreement else name
    estimate: Estimate = agreement["pass_fail"][name] if name.endswith("_recall") else agreement[name]
    return estimate


def _or_near_ceiling(requirement: Requirement, evidence: Evidence, allowed: float, look: int) -> Requirement:
    """Met if either way is met, and failed only if both are."""
    ceiling = evidence.ceiling
    gap = at_look(ceiling.get(requirement.name, ceiling)["gap"], look, is_share=False)
    usable = (
        ceiling["items"] >= FEWEST_FOR_CEILING and decide(evidence.rater_alpha, LEAST_RATER_ALPHA) == "pass"
    )
    if not (usable and evidence.over_trivial and gap.low is not None):
        return requirement
    leads = (at_look(each, look, is_share=False) for each in evidence.over_trivial.values())
    parts = {decide(gap, -allowed), *map(_above_zero, leads)}
    status: Decision = "inconclusive"
    if parts == {"pass"}:
        status = "pass"
    elif "fail" in parts and requirement.status == "fail":
        status = "fail"
    return replace(requirement, status=status, ceiling_gap=gap)


def _allowing_for_unscored(
    requirement: Requirement, ratings: Ratings, answers: Answers, look: int
) -> Requirement:
    """A few unscored items may be most of a rare class, so a recall must hold with them as misses."""
    side = requirement.name == "pass_recall"
    judgeable = np.array([each.status is not Status.NOT_APPLICABLE for each in answers.judgements])
    members = (passing(ratings.consensus, ratings.scale) == side) & judgeable
    said = passing(answers.position[members], answers.scale)
    if not np.isnan(said).any():
        return requirement
    design = ratings.design[members]
    worst = at_look(proportion(said == side, design), look, is_share=True)
    holds = (
        design.mean(np.isnan(said)) <= MAX_UNSCORED
        if requirement.ceiling_gap
        else decide(worst, requirement.minimum) == "pass"
    )
    return requirement if holds else replace(requirement, status="inconclusive", with_unscored=worst)


def _above_zero(lead: Estimate) -> Decision:
    return "inconclusive" if lead.low == 0 else decide(lead, 0)


SHARES = {
    "fail_recall": "It catches {} of the {failures} in the labels",
    "pass_recall": "It passes {} of the {noun} that the labels pass",
    "accuracy": "It matches {} of the labels",
}
_TITLES = {
    "fail_recall": "recall on failures",
    "pass_recall": "recall on passes",
    "self_preference": "self-preference",
}


def title(name: str) -> str:
    return _TITLES.get(name, name)


def describe(requirement: Requirement, allowed_gap: float, *, pairs: bool, noun: str) -> str:
    estimate, name = requirement.estimate, requirement.name
    if estimate.value is None:
        return f"Its {title(name)} can't be measured: {estimate.reason}."
    style = ".1%" if name in SHARES else ".2f"
    failures = "wrong steps" if noun == "steps" else "failures"
    finding = SHARES.get(name, f"Its {name} is {{}}").format(
        _figure(estimate, style), noun=noun, failures=failures
    )
    if pairs and name == "accuracy":
        finding += " that choose a side"
    if estimate.low is None:
        return f"{finding}, with no interval: {estimate.reason}."
    if worst := requirement.with_unscored:
        return (
            f"{finding}, but {_figure(worst, style)} with the unscored ones as misses; {_needs(requirement)}."
        )
    gap = requirement.ceiling_gap
    if gap is None:
        undecided = ", and the interval allows either" if requirement.status == "inconclusive" else ""
        return f"{finding}; {_needs(requirement)}{undecided}."
    points = "{:+.0f} points ({:+.0f} to {:+.0f})".format(
        *(100 * (end or 0) for end in (gap.value, gap.low, gap.high))
    )
    against = f"Compared with a rater it is at {points}"
    if requirement.status == "pass":
        return f"{finding}. {against}: no more than {100 * allowed_gap:g} worse, which is enough."
    if decide(gap, -allowed_gap) == "pass":
        level = "It is near a rater's level, but not clearly above a trivial judge's"
        return f"{finding}; {_needs(requirement)}. {level}."
    other_way = f"to be at most {100 * allowed_gap:g} points worse than a rater"
    return f"{finding}; {_needs(requirement)}, or {other_way}. {against}."


def _needs(requirement: Requirement) -> str:
    minimum = requirement.minimum
    if not minimum:
        return "it needs more than 0"
    return f"it needs {minimum * 100:g}%" if requirement.name in SHARES else f"it needs {minimum:g}"


def _figure(estimate: Estimate, style: str) -> str:
    value = format(estimate.value, style)
    return value if estimate.low is None else f"{value} ({estimate.low:{style}} to {estimate.high:{style}})"
