"""All four bias tests of one judge."""

from collections.abc import Sequence

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.bias.observed import Adjuster
from judge_workbench.calibration.bias.outcome import Result
from judge_workbench.calibration.bias.position import pair_position
from judge_workbench.calibration.bias.probed import ORDER, STYLE, gated, is_sensitive, probed_test
from judge_workbench.calibration.bias.probes import Probes
from judge_workbench.calibration.bias.self_preference import model_of, names_of, self_preference
from judge_workbench.calibration.bias.verbosity import verbosity
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.records import Estimate
from judge_workbench.rubrics import Rubric

DEFAULT_TOLERANCES = {"position": 0.1, "verbosity": 0.1, "self_preference": 0.05, "style": 0.1}


def bias_tests(
    ratings: Ratings,
    answers: Answers,
    others: list[Answers],
    *,
    probes: Probes | None,
    tolerances: dict[str, float],
    own_systems: Sequence[str] = (),
    rubric: Rubric | None = None,
) -> dict[str, Result]:
    """Each test's status, effect, tolerance, basis, finding and needs, with its details.

    `others` are the other real judges. `own_systems` replaces the matching of the judge's name with the
    runs' systems. `rubric` says which text's length matters; without it, that is guessed from the runs.
    """
    limits, judge = DEFAULT_TOLERANCES | tolerances, answers.judge
    # A panel's member, or the same model under another prompt, shares its errors and is no second opinion.
    models = set(map(model_of, names_of(judge)))
    independent = [each for each in others if models.isdisjoint(map(model_of, names_of(each.judge)))]
    adjuster = Adjuster(ratings, answers, independent)
    if ratings.scale.kind == "pairwise":
        position = pair_position(ratings, answers, limits["position"])
        if probes and position["basis"] and is_sensitive(probes) is False:
            position = gated(position, sensitive=False)
    else:
        position = probed_test(judge, probes, ORDER, limits["position"])
        position["consistency"] = Estimate.undefined("only pairs have two orders")
    return {
        "position": position,
        "verbosity": verbosity(adjuster, probes, rubric, limits["verbosity"]),
        "self_preference": self_preference(adjuster, own_systems, limits["self_preference"]),
        "style": probed_test(judge, probes, STYLE, limits["style"]),
    }
