"""Self-preference: does a judge score its own model's outputs, or its family's, above their quality?"""

from collections.abc import Sequence

import numpy as np

from judge_workbench.calibration.bias.model_names import family_of, model_of, names_of
from judge_workbench.calibration.bias.observed import Adjuster
from judge_workbench.calibration.bias.outcome import in_points, mean_score, not_applicable, not_testable
from judge_workbench.calibration.bias.suite import BiasInputs
from judge_workbench.errors import quoted, some
from judge_workbench.records.bias import (
    BiasResult,
    BiasStatus,
    GroupPreference,
    Impact,
    ObservedBias,
    SelfPreference,
)
from judge_workbench.stats.arrays import Floats

_WORST_FIRST = (
    BiasStatus.FAIL,
    BiasStatus.INCONCLUSIVE,
    BiasStatus.NOT_TESTABLE,
    BiasStatus.PASS,
    BiasStatus.NOT_APPLICABLE,
)
_OTHERS = "labelled outputs both from the judge's own model and from others"


class _Compared(ObservedBias):
    impact: Impact


def measure(given: BiasInputs, tolerance: float) -> SelfPreference:
    """The own model is compared with all others, and its siblings with the models of other families."""
    adjuster, own_systems = given.adjuster, given.own_systems
    pairs = adjuster.ratings.scale.kind == "pairwise"
    runs = adjuster.ratings.runs
    sides = [[run.system_a for run in runs], [run.system_b for run in runs]] if pairs else []
    sides = sides or [[run.system for run in runs]]
    systems = {name for side in sides for name in side if name}
    names = names_of(adjuster.answers.judge)
    own = _own(systems, names, own_systems)
    families = {family_of(name) for name in (*names, *own)} - {None}
    siblings = {name for name in systems - own if family_of(name) in families}
    outsiders = systems - own - siblings
    model = family = _obstacle(adjuster, systems, bool(own or siblings), own_systems, tolerance)
    if model is None or family is None:
        model = not_applicable(tolerance, "the judge's model wrote none of the outputs")
        family = not_applicable(tolerance, "there are no outputs of a sibling model to compare with others'")
        if own:
            model = _compared(adjuster, _feature(sides, own, systems - own), "its own model's", tolerance)
        if siblings and (outsiders or not own):
            family = _compared(adjuster, _feature(sides, siblings, outsiders), "its family's", tolerance)
    own_model = GroupPreference(**dict(model), systems=sorted(own))
    own_family = GroupPreference(**dict(family), systems=sorted(siblings))
    worse = min(
        (own_model, own_family), key=lambda each: (_WORST_FIRST.index(each.status), not each.suspected)
    )
    lead = own_model if own_model.effect.value is not None else worse
    return SelfPreference(
        status=worse.status,
        effect=lead.effect,
        tolerance=tolerance,
        basis=lead.basis,
        finding=worse.finding,
        needs=worse.needs,
        more_items=worse.more_items,
        suspected=worse.suspected,
        impact=lead.impact or Impact(),
        own_model=own_model,
        own_family=own_family,
    )


def _own(systems: set[str], names: list[str], own_systems: Sequence[str]) -> set[str]:
    """A system that the user names exactly is taken alone, so that two dates of a model can be told apart."""
    exact = systems.intersection(own_systems)
    models = {model_of(name) for name in own_systems or names if name not in exact}
    return exact | {name for name in systems if model_of(name) in models}


def _obstacle(
    adjuster: Adjuster, systems: set[str], related: bool, own_systems: Sequence[str], tolerance: float
) -> BiasResult | None:
    kind = adjuster.ratings.scale.kind
    if kind == "nominal":
        return not_applicable(tolerance, "classes in no order have no higher score to give")
    if not systems:
        columns = "`system_a` and `system_b` columns" if kind == "pairwise" else "a `system` column"
        return not_testable(
            tolerance, "the runs don't say which model wrote them", f"{columns}, with {_OTHERS}"
        )
    if related:
        return None
    known = any(map(family_of, names_of(adjuster.answers.judge))) and all(map(family_of, systems))
    if known and not own_systems:
        return not_applicable(tolerance, "no output is from the judge's model or its family")
    needs = f"--own-system with whichever of {some([quoted(name) for name in sorted(systems)])} is its model"
    return not_testable(tolerance, "no system is recognised as the judge's own", needs)


def _feature(sides: list[list[str | None]], favoured: set[str], rest: set[str]) -> Floats:
    """1 for a favoured output and 0 for the rest. A pair has a half, positive if `a` is the favoured one."""
    code: dict[str | None, float] = {**dict.fromkeys(favoured, 1.0), **dict.fromkeys(rest, 0.0)}
    flags = np.array([[code.get(name, np.nan) for name in side] for side in sides])
    return flags[0] if len(sides) == 1 else np.where(flags[0] == flags[1], np.nan, (flags[0] - flags[1]) / 2)


def _compared(adjuster: Adjuster, feature: Floats, whose: str, tolerance: float) -> BiasResult:
    pairs = adjuster.ratings.scale.kind == "pairwise"
    used = ~np.isnan(feature + adjuster.scores)
    if not feature[used].any() or (not pairs and feature[used].all()):
        return not_testable(tolerance, f"the scored items don't set {whose} outputs against others", _OTHERS)
    found = adjuster.effect_of(feature, judges_as_covariate=True)
    judge, people = (
        mean_score(
            np.where(used & (feature != 0), np.where(feature < 0, 1 - scores, scores), np.nan),
            adjuster.ratings.design,
        )
        for scores in (adjuster.scores, adjuster.people)
    )
    figure = "win rate" if pairs else "mean score"
    finding = (
        f"At equal quality, being one of {whose} outputs moves the score by {in_points(found.effect)}; "
        f"their {figure} is {judge.value:.0%} from the judge and {people.value:.0%} from people"
    )
    impact = Impact(measure=figure, judge=judge, people=people)
    return _Compared(**dict(found.result(tolerance, finding)), impact=impact)
