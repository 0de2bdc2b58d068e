"""Comparisons as the data that `judge compare --json` prints. It has none of the runs' text."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from judge_workbench.errors import InputError
from judge_workbench.metrics.metric import Metric
from judge_workbench.records import Assessment
from judge_workbench.records.estimate import plain
from judge_workbench.scoring.comparison.difference import Difference, better, compared
from judge_workbench.scoring.comparison.findings import (
    Differences,
    adjusted,
    doubted,
    flips,
    identity,
    needed,
    outcome,
    overruled,
    tested,
    verdict,
)
from judge_workbench.scoring.comparison.matches import pairwise_rubrics, tournament
from judge_workbench.scoring.comparison.sides import NOTHING_SHARED, Pairing, Side, pairing, sides_of
from judge_workbench.scoring.corrected import SUFFIX
from judge_workbench.scoring.scored import Scored

FORMAT = 1

Record = dict[str, Any]


@dataclass(frozen=True)
class Contender:
    """A run set, or one system's part of it."""

    name: str
    scored: Scored
    places: Sequence[int]

    def describe(self) -> Record:
        results = self.scored.results
        systems = {self.scored.runs[at].system for at in self.places} - {None}
        return {
            "name": self.name,
            "data": results.dataset.description,
            "stopped": results.stopped,
            "runs": len(self.places),
            "systems": len(systems),
            "rubrics": {each.name: _standing(self.scored, each) for each in self.scored.rubrics},
        }


def summarise(
    contenders: Sequence[Contender], with_pairs: Sequence[Contender], systems: Collection[str] = ()
) -> Record:
    """Each of the `contenders` against the first, and the match-ups in the sets `with_pairs`."""
    pairings = [_paired(contenders[0], other) for other in contenders[1:]]
    found = [
        {key: tested(each) for key, each in compared(contenders[0].scored, other.scored, pairs).items()}
        for other, pairs in zip(contenders[1:], pairings, strict=True)
    ]
    p_values, tests = adjusted(found)
    comparisons = [
        _comparison(contenders[0], *each, tests)
        for each in zip(contenders[1:], pairings, found, p_values, strict=True)
    ]
    summary: Record = plain(
        {
            "format": FORMAT,
            "verdict": comparisons[0]["verdict"] if len(comparisons) == 1 else None,
            "differences": {
                key if len(comparisons) == 1 else f"{each['second']['name']}: {key}": metric["difference"]
                for each in comparisons
                for key, metric in each["metrics"].items()
            },
            "tests": tests,
            "comparisons": comparisons,
            "pairs": [
                {"of": each.describe(), "rubric": rubric.name} | tournament(each.scored, rubric, systems)
                for each in with_pairs
                for rubric in pairwise_rubrics(each.scored)
            ],
        }
    )
    return summary


def _paired(first: Contender, second: Contender) -> Pairing:
    pairs = pairing(first.scored, second.scored, (first.places, second.places))
    if not pairs.shared:
        raise InputError(
            f"{first.name} and {second.name}: {NOTHING_SHARED} (or use --map task=COLUMN when you score)."
        )
    return pairs


def _standing(scored: Scored, assessment: Assessment) -> Record:
    evidence, judge = scored.evidence[assessment.name], assessment.leading.judge
    about = correction.describe().to_dict() if (correction := scored.correction(assessment.name)) else {}
    return {
        "judge": None if scored.is_unjudged(assessment) else judge.name,
        "fingerprint": judge.fingerprint,
        "calibration": evidence.trust,
        "corrected": {key: about[key] for key in ("estimator", "sources", "assumptions") if key in about}
        or None,
    }


def _comparison(
    first: Contender,
    second: Contender,
    pairs: Pairing,
    found: Differences,
    p_values: dict[str, float],
    tests: int,
) -> Record:
    sides = sides_of(first.scored, second.scored, pairs)
    set_aside = overruled(found, sides[0])
    shared = {key: each for key, each in found.items() if each.is_shared}
    if not shared:
        raise InputError(
            f"{first.name} and {second.name} share no metric. Score both with the same rubric, or give "
            "their runs the same fields: `judge metrics DATA` shows what each allows."
        )
    last = {each.origin.name: key for key, each in shared.items() if "." not in key}
    metrics, first_names = dict[str, Record](), dict[Hashable, str]()
    # The main ones first, so that a test goes by its main name.
    for key in sorted(shared, key=lambda key: not _is_main(key, shared[key], last)):
        each, is_main = shared[key], _is_main(key, shared[key], last)
        doubt = None if key in set_aside else doubted(key, each, outcome(key, each, p_values.get(key)), sides)
        decides = not (doubt or key in set_aside)
        meaning = identity(key, found), better(key, each.origin), decides, key.endswith(SUFFIX)
        twin = first_names.setdefault(meaning, key)
        metrics[key] = _metric(key, each, p_values.get(key)) | {
            "main": is_main,
            "decides": decides,
            **({"doubt": doubt} if doubt else {}),
            "same_as": None if twin == key else twin,
        }
        if metrics[key]["outcome"] == "not settled":
            metrics[key]["needed"] = needed(key, found, pairs, tests)
        if is_main and each.parts and _is_pass_or_fail(key, each, sides[0]):
            metrics[key]["flips"] = flips(each.parts, sides)
    return {
        "first": first.describe(),
        "second": second.describe(),
        "verdict": verdict(each["outcome"] for each in metrics.values() if each["decides"]),
        "pairing": pairs.describe(),
        "metrics": {key: metrics[key] for key in shared},
        "not_shared": {key: each.estimate.reason for key, each in found.items() if not each.is_shared},
    }


def _metric(key: str, found: Difference, p_holm: float | None) -> Record:
    origin = found.origin
    is_grade = key.removeprefix(origin.name).startswith((".mean", ".expected"))
    return {
        "first": found.first,
        "second": found.second,
        "difference": found.estimate,
        "unit": origin.unit if isinstance(origin, Metric) else "score" if is_grade else "share",
        "better": better(key, origin),
        "rubric": origin.name if isinstance(origin, Assessment) else None,
        "test": found.paired.test,
        "p": found.paired.p,
        "p_holm": p_holm,
        "outcome": outcome(key, found, p_holm),
        "unscored": found.unscored,
        "bounds": found.bounds,
    }


def _is_main(key: str, found: Difference, last: dict[str, str]) -> bool:
    """As in the short summary of a score. Of several cut-offs or numbers of trials, the `last`."""
    origin, suffix = found.origin, key.removeprefix(found.origin.name).removesuffix(SUFFIX)
    if isinstance(origin, Assessment):
        has_rate = origin.scale.pass_at is not None or origin.scale.kind == "pairwise"
        return suffix in (".mean", ".wrong_steps") or suffix.startswith("=") or (not suffix and has_rate)
    if isinstance(origin.brief, tuple):
        return suffix in origin.brief
    return (origin.brief or origin.name in ("pass^k", "pass_rate")) and key == last.get(origin.name)


def _is_pass_or_fail(key: str, found: Difference, side: Side) -> bool:
    if isinstance(found.origin, Assessment):
        return key == found.origin.name and found.origin.scale.pass_at is not None
    column = side.readings.columns.get(key)
    return column is not None and column.is_check and found.origin.better is not None
