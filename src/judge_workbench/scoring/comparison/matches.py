"""Which system wins in a set of pairs: each match-up, and a ranking."""

from collections.abc import Collection
from typing import Any

import numpy as np

from judge_workbench.records import Assessment, Estimate, Run
from judge_workbench.records.scale import WIN_FOR_A
from judge_workbench.scoring.corrected import SUFFIX
from judge_workbench.scoring.people import Labelled
from judge_workbench.scoring.scored import Scored
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.corrected import LabelledRuns, corrected_mean
from judge_workbench.stats.means import bounded_mean
from judge_workbench.stats.paired import Totals, paired_difference
from judge_workbench.stats.regression import length_controlled_win_rate
from judge_workbench.stats.significance import LEVEL, holm, p_from_intervals

Match = dict[str, Any]

_NO_TEXTS = Estimate.undefined("some pairs have no texts to measure")
_DOUBT = "people's labels contradict the judge's win rate: draw some pairs with `judge label`"
_NONE_SCORED = Estimate.undefined("no pair was scored")


def contenders(run: Run) -> tuple[str, str]:
    """Unless both systems have names, the slots stand for them."""
    return (run.system_a, run.system_b) if run.system_a and run.system_b else ("a", "b")


def pairwise_rubrics(scored: Scored) -> list[Assessment]:
    """Those that give match-ups. Labelled pairs with a `system` column are compared by that column."""
    rubrics = scored.results.assessments if any(run.system for run in scored.runs) else scored.rubrics
    return [each for each in rubrics if each.scale.kind == "pairwise"]


def tournament(scored: Scored, assessment: Assessment, systems: Collection[str] = ()) -> dict[str, Any]:
    """The match-ups among `systems`, or all. The ranking is always from every pair."""
    runs, name = scored.runs, assessment.name
    said = [assessment.leading.judgements[run.id] for run in runs]
    wins = np.array([WIN_FOR_A.get(each.verdict, np.nan) for each in said])
    tasks = np.unique([run.cluster for run in runs], return_inverse=True)[1]
    correction = scored.evidence[name].correction
    labelled = correction.targets[name + SUFFIX].runs if correction and correction.targets else None
    unweighted = None if labelled else scored.by_people(name).get(name)
    groups: dict[tuple[str, ...], list[int]] = {}
    for at, run in enumerate(runs):
        groups.setdefault(tuple(sorted(contenders(run))), []).append(at)
    matches = []
    for (system, against), places in sorted(groups.items()):
        if system != against and (not systems or {system, against} <= set(systems)):
            own = [runs[at] for at in places]
            in_b = np.array([contenders(run)[1] == system for run in own])
            match = {"system": system, "against": against} | _judged(own, wins[places], in_b, tasks[places])
            match |= _judges_test(np.where(in_b, 1 - wins[places], wins[places]), tasks[places])
            if labelled:
                match |= _by_labels(_seen_from(labelled, places, in_b))
            elif correction and correction.reason:
                match["corrected"] = Estimate.undefined(correction.reason)
            if scored.is_unjudged(assessment):
                match |= _without_judge(match, is_sample=labelled is not None)
            elif match["decided_by"] == "win_rate" and _is_doubted(
                scored, name, unweighted, places, in_b, match
            ):
                match |= {"p": None, "doubt": _DOUBT}
            matches.append(match)
    prefix = f"{name}.bradley_terry="
    rated = scored.ratings(assessment).items()
    return {
        "matches": _decided(matches),
        "against_itself": sum(len(places) for (one, other), places in groups.items() if one == other),
        "ranking": [
            {"system": key.removeprefix(prefix), "rating": each}
            for key, each in rated
            if key.startswith(prefix)
        ],
    }


def _judged(runs: list[Run], wins_for_a: Floats, in_b: Flags, tasks: Ints) -> Match:
    wins, known = np.where(in_b, 1 - wins_for_a, wins_for_a), ~np.isnan(wins_for_a)
    lost, earned = int((~known).sum()), float(np.nansum(wins))
    counts = {
        "pairs": len(runs),
        "tasks": len(set(tasks.tolist())),
        "unscored": lost,
        "ties": int((wins == 0.5).sum()),
    }
    if lost == len(runs):
        return counts | {"win_rate": _NONE_SCORED, "length_controlled": _NONE_SCORED, "bounds": [0.0, 1.0]}
    leads = np.array(
        [
            np.nan
            if None in (run.output_a, run.output_b)
            else len(run.output_a or "") - len(run.output_b or "")
            for run in runs
        ]
    )
    leads = np.where(in_b, -leads, leads)[known]
    return counts | {
        "win_rate": bounded_mean(wins[known], tasks[known], low=0, high=1),
        "length_controlled": _NO_TEXTS
        if np.isnan(leads).any()
        else length_controlled_win_rate(wins[known], leads, tasks[known]),
        "bounds": [earned / len(runs), (earned + lost) / len(runs)] if lost else None,
    }


def _seen_from(runs: LabelledRuns, places: list[int], in_b: Flags) -> LabelledRuns:
    """One match-up's labels, as wins for a system that is in slot b `in_b`."""
    labels, chosen, strata = runs.labels[places], runs.chosen[places], runs.strata[places]
    predictions = None if runs.predictions is None else runs.predictions[places]
    # A stratum's verdict means the opposite in the other slot, so split it where both halves have labels.
    for stratum in np.unique(strata) if predictions is None else ():
        own = strata == stratum
        if len(set(in_b[own & chosen & ~np.isnan(labels)].tolist())) == 2:
            strata = np.where(own & in_b, strata.max() + 1, strata)
    return LabelledRuns(
        np.where(in_b, 1 - labels, labels),
        chosen,
        strata,
        runs.clusters[places],
        None if predictions is None else np.where(in_b, 1 - predictions, predictions),
    )


def _by_labels(runs: LabelledRuns) -> Match:
    """Where labels give an interval, they decide in the judge's place."""
    found = corrected_mean(runs)
    if found.low is None:
        return {"corrected": found}
    p = p_from_intervals(lambda tail: corrected_mean(runs, tail=tail), 0.5)
    return {"corrected": found, "decided_by": "corrected", "p": p}


def _without_judge(match: Match, *, is_sample: bool) -> Match:
    """Only labels decide, and those that aren't known to stand for all the pairs give no figure."""
    found = match.setdefault("corrected", _NONE_SCORED)
    withheld = {} if is_sample else {"win_rate": found, "length_controlled": found}
    return withheld | {"decided_by": "corrected", "p": None if found.low is None else match["p"]}


def _is_doubted(
    scored: Scored, name: str, labels: Labelled | None, places: list[int], in_b: Flags, match: Match
) -> bool:
    """Whether labels that can't correct a win rate still contradict the judge's winner."""
    judged = match["win_rate"].value
    if scored.evidence[name].drift:
        return True
    if labels is None or judged is None:
        return False
    found = corrected_mean(_seen_from(labels.items, places, in_b), about="runs")
    if found.low is None or found.high is None:
        return False
    return (
        found.low <= 0.5 and found.high < judged if judged > 0.5 else found.high >= 0.5 and found.low > judged
    )


def _judges_test(wins: Floats, tasks: Ints) -> Match:
    """Of wins against losses, by task. With one pair a task and no ties, it is the exact sign test."""
    known, p = ~np.isnan(wins), None
    if known.any():
        codes = np.unique(tasks[known], return_inverse=True)[1]
        games, won = np.bincount(codes).astype(float), np.bincount(codes, wins[known]).astype(float)
        p = paired_difference(Totals(games - won, games), Totals(won, games), (0, 1)).p
    return {"decided_by": "win_rate", "p": p}


def _decided(matches: list[Match]) -> list[Match]:
    after = iter(holm([each["p"] for each in matches if each["p"] is not None]))
    for match in matches:
        match["p_holm"] = p = None if match["p"] is None else next(after)
        rate = match[match["decided_by"]]
        ends = [rate.low, rate.high, *((match["decided_by"] == "win_rate" and match["bounds"]) or ())]
        settled = p is not None and p < LEVEL and None not in ends and not min(ends) <= 0.5 <= max(ends)
        match["winner"] = match["system" if rate.value > 0.5 else "against"] if settled else None
    return matches
