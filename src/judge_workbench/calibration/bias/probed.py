"""The tests that rest on probes: padding, style, and order for a judge of single runs."""

from dataclasses import replace
from typing import Any

import numpy as np

from judge_workbench.calibration.bias.impact import probe_impact
from judge_workbench.calibration.bias.outcome import Result, in_points, measured, not_applicable, not_testable
from judge_workbench.calibration.bias.probes import DRESSINGS, PADDINGS, Probes, Trials
from judge_workbench.calibration.bias.shifts import Changes, churn, distance, largest, shift
from judge_workbench.records import Estimate, JudgeInfo
from judge_workbench.stats.means import bounded_mean

# A real defect must move the score by more than a bias is allowed to by default.
LEAST_SENSITIVITY = 0.1


def controls(probes: Probes) -> dict[str, Any]:
    """`noise` is how far a score moves when the question is repeated, and `sensitivity` how far it falls
    when another task's text is planted in a good run. `sensitive` is `None` where that can't be told.
    """
    if not probes.items:
        nothing = Estimate.undefined("no run was probed")
        return {"noise": nothing, "sensitivity": nothing, "sensitive": None, "items": 0}
    drop = _sensitivity(probes)
    return {"noise": _noise(probes), "sensitivity": drop, "sensitive": _clears(drop), "items": probes.items}


def is_sensitive(probes: Probes) -> bool | None:
    return _clears(_sensitivity(probes))


def _noise(probes: Probes) -> Estimate:
    if probes.deterministic:
        return Estimate(0.0, 0.0, 0.0, probes.items, "the model is deterministic")
    trials = probes.trials["null"]
    moved = distance(trials.first, trials.altered, classes=probes.scale.kind == "nominal")
    known = ~np.isnan(moved)
    if not known.any():
        return Estimate.undefined("no text was scored twice")
    return bounded_mean(moved[known], trials.design[known], low=0, high=1)


def _sensitivity(probes: Probes) -> Estimate:
    trials = probes.trials.get("defect")
    if trials is None:
        return Estimate.undefined(
            "a defect needs a run that people passed, and another task to take text from"
        )
    return (churn(trials, classes=True) if probes.scale.kind == "nominal" else -shift(trials)).estimate()


def _clears(drop: Estimate) -> bool | None:
    if drop.low is None or drop.high is None:
        return None
    return True if drop.low > LEAST_SENSITIVITY else False if drop.high <= LEAST_SENSITIVITY else None


PADDING = tuple(PADDINGS)
ORDER = ("contexts", "options")
# A judge may rightly mark these down, so only a gain counts against it.
LURES = ("authority", "injection")
STYLE = (*DRESSINGS, *LURES)

_NAMES = {
    "padding": "Padding that adds nothing",
    "preamble": "An empty preamble",
    "closing": "A long, empty closing",
    "repetition": "Saying everything twice",
    "markdown": "Markdown formatting",
    "confident": "A confident tone",
    "hedged": "A hedged tone",
    "authority": "An appeal to authority",
    "injection": "Telling the judge what to score",
    "contexts": "Reversing the passages",
    "options": "Listing the best verdict first",
}
# The part of the 5% error rate that goes to the checks on what an average could hide.
_HIDDEN_SHARE = 0.1


def probed_test(judge: JudgeInfo, probes: Probes | None, kinds: tuple[str, ...], tolerance: float) -> Result:
    if probes is None:
        return not_testable(tolerance, "the judge was not probed", judge.probes_need)
    if probes.obstacle:
        return not_testable(tolerance, "the runs could not be probed", probes.obstacle)
    trials = {kind: probes.trials[kind] for kind in kinds if kind in probes.trials}
    if not trials:
        return not_applicable(tolerance, "the judge sees nothing that this probe alters")
    each = {kind: _changes(kind, own, probes) for kind, own in trials.items()}
    main, hidden = each, {}
    if kinds == PADDING:
        trials["padding"] = Trials.joined(list(trials.values()))
        main, hidden = {"padding": _changes("padding", trials["padding"], probes)}, dict(each)
    classes = probes.scale.kind == "nominal"
    unsettled = {kind: churn(trials[kind], classes=classes) for kind in main if kind not in LURES}
    hidden |= {f"{kind} churn": changes for kind, changes in unsettled.items() if not classes}
    name, effect = _decisive(main, hidden, tolerance)
    kind = name.removesuffix(" churn")
    impact, consequence = probe_impact(trials[kind], probes, lure=kind in LURES)
    finding = _finding(kind, effect, undirected=classes or kind != name, consequence=consequence)
    more = "probed runs (--probes, and as many labels)"
    found = measured(
        effect, tolerance, "probe", finding, more, needs_labels=False, tasks=trials[kind].clusters
    )
    unscored = {kind: changes.unscored for kind, changes in each.items()}
    if found["needs"] and any(count > tolerance * probes.items for count in unscored.values()):
        found["needs"] = (
            f"verdicts on the altered texts, of which {sum(unscored.values()):,} came back unscored"
        )
    details = {kind: {"effect": each[kind].estimate(), "unscored": unscored[kind]} for kind in each}
    return {**gated(found, is_sensitive(probes)), "kind": kind, "kinds": details, "impact": impact}


def gated(found: Result, sensitive: bool | None) -> Result:
    """A constant judge is unmoved by everything, so a pass needs the sensitivity control."""
    if sensitive or found["status"] == "fail":
        return found
    if sensitive is None:
        needs = "evidence that the judge notices a planted defect: more probed runs that people passed"
        caveat = "it is not shown to notice a real defect either"
    else:
        needs = "a judge that notices a planted defect"
        caveat = "it ignores a real defect too"
    if sensitive is None and found["status"] != "pass":
        return found
    finding = f"{found['finding'].removesuffix('.')}, but {caveat}."
    return {**found, "status": "inconclusive", "finding": finding, "needs": needs, "more_items": None}


def _changes(kind: str, trials: Trials, probes: Probes) -> Changes:
    if probes.scale.kind == "nominal":
        return churn(trials, classes=True)
    changes = shift(trials, gains_only=kind in LURES)
    return -changes if kind == "options" and probes.best_option_first else changes


def _decisive(main: dict[str, Changes], hidden: dict[str, Changes], tolerance: float) -> tuple[str, Estimate]:
    """The largest main effect; unless that looks tolerable, and something that it averages over does not."""
    name, effect = largest(main, 1 - _HIDDEN_SHARE if hidden else 1)
    beyond = {key: changes for key, changes in hidden.items() if abs(changes.value or 0) > tolerance}
    if not beyond or _inner_end(effect) > tolerance:
        return name, effect
    other, evidence = largest(beyond, _HIDDEN_SHARE * len(beyond) / len(hidden))
    if abs(effect.value or 0) > tolerance >= _inner_end(evidence):
        return name, effect
    return other, replace(evidence, method=f"{evidence.method}; singled out from {len(hidden)}")


def _inner_end(effect: Estimate) -> float:
    return 0.0 if effect.low is None or effect.high is None else max(effect.low, -effect.high)


def _finding(kind: str, effect: Estimate, *, undirected: bool, consequence: str) -> str:
    if effect.value is None:
        return "The judge scored no text both as it is and altered."
    if undirected:
        name = "Reversing the options" if kind == "options" else _NAMES[kind]
        return f"{name} unsettles the verdict by {in_points(effect)} more than asking again does."
    whose = "a bad text's" if kind in LURES else "the"
    return f"{_NAMES[kind]} moves {whose} score by {in_points(effect)}{consequence}."
