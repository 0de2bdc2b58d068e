"""Compare run sets, and put the differences, their tests and the match-ups into one record."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

from judge_workbench.errors import InputError, option
from judge_workbench.metrics.metric import Metric
from judge_workbench.records import Assessment, MetricKey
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
from judge_workbench.scoring.comparison.record import (
    ComparisonRecord,
    MetricComparison,
    PairedComparison,
    SideCorrection,
    SideRubric,
    SideSummary,
)
from judge_workbench.scoring.comparison.sides import NOTHING_SHARED, Pairing, Side, pairing, sides_of
from judge_workbench.scoring.scored import Scored
from judge_workbench.store.page import FORMAT


@dataclass(frozen=True)
class RunSet:
    """Scored runs under a name: all of them, or those of one system."""

    name: str
    scored: Scored
    places: Sequence[int]

    def describe(self) -> SideSummary:
        results = self.scored.results
        return SideSummary(
            name=self.name,
            data=results.dataset.description,
            stopped=results.stopped,
            runs=len(self.places),
            systems=len({self.scored.runs[at].system for at in self.places} - {None}),
            rubrics={each.name: _describe_rubric(self.scored, each) for each in self.scored.rubrics},
        )


def summarise(
    sets: Sequence[RunSet], with_pairs: Sequence[RunSet], systems: Collection[str] = ()
) -> ComparisonRecord:
    """Each of the `sets` against the first, and the match-ups of `systems` in the sets `with_pairs`."""
    pairings = [_paired(sets[0], other) for other in sets[1:]]
    found = [
        {key: tested(each) for key, each in compared(sets[0].scored, other.scored, pairs).items()}
        for other, pairs in zip(sets[1:], pairings, strict=True)
    ]
    p_values, tests = adjusted(found)
    comparisons = [
        _comparison(sets[0], *each, tests) for each in zip(sets[1:], pairings, found, p_values, strict=True)
    ]
    return ComparisonRecord(
        format=FORMAT,
        verdict=comparisons[0].verdict if len(comparisons) == 1 else None,
        differences={
            key if len(comparisons) == 1 else f"{each.second.name}: {key}": metric.difference
            for each in comparisons
            for key, metric in each.metrics.items()
        },
        tests=tests,
        comparisons=comparisons,
        pairs=[
            tournament(each.describe(), each.scored, rubric, systems)
            for each in with_pairs
            for rubric in pairwise_rubrics(each.scored)
        ],
    )


def _paired(first: RunSet, second: RunSet) -> Pairing:
    pairs = pairing(first.scored, second.scored, (first.places, second.places))
    if not pairs.shared:
        raise InputError(
            f"{first.name} and {second.name}: {NOTHING_SHARED} "
            f"(or use {option('map', {'task': 'COLUMN'})} when you score)."
        )
    return pairs


def _describe_rubric(scored: Scored, assessment: Assessment) -> SideRubric:
    judge, corrected = assessment.leading.judge, None
    if correction := scored.correction(assessment.name):
        about = correction.describe()
        corrected = SideCorrection(
            estimator=about.estimator, sources=about.sources, assumptions=about.assumptions
        )
    return SideRubric(
        judge=None if scored.is_unjudged(assessment) else judge.name,
        fingerprint=judge.fingerprint,
        calibration=scored.evidence[assessment.name].trust,
        corrected=corrected,
    )


def _comparison(
    first: RunSet, second: RunSet, pairs: Pairing, found: Differences, p_values: dict[str, float], tests: int
) -> PairedComparison:
    sides = sides_of(first.scored, second.scored, pairs)
    set_aside = overruled(found, sides[0])
    shared = {name: each for name, each in found.items() if each.is_shared}
    if not shared:
        raise InputError(
            f"{first.name} and {second.name} share no metric. Score both with the same rubric, or give "
            "their runs the same fields: `judge metrics DATA` shows what each allows."
        )
    last = {each.origin.name: each.key for each in shared.values() if each.key == MetricKey(each.key.name)}
    main = {name for name, each in shared.items() if _is_main(each, last)}
    metrics, first_names = dict[str, MetricComparison](), dict[Hashable, str]()
    # The main ones first, so that a test goes by its main name.
    for name in sorted(shared, key=lambda name: name not in main):
        each, origin, direction = shared[name], shared[name].origin, better(name, shared[name].origin)
        result = outcome(each, p_values.get(name))
        doubt = None if name in set_aside else doubted(each, result, sides)
        decides = not (doubt or name in set_aside)
        twin = first_names.setdefault(
            (identity(each, found), direction, decides, each.key.is_corrected), name
        )
        has_flips = name in main and _is_pass_or_fail(each, sides[0])
        metrics[name] = MetricComparison(
            first=each.first,
            second=each.second,
            difference=each.estimate,
            unit=origin.unit if isinstance(origin, Metric) else "score" if each.key.is_grade else "share",
            better=direction,
            rubric=origin.name if isinstance(origin, Assessment) else None,
            test=each.paired.test,
            p=each.paired.p,
            p_holm=p_values.get(name),
            outcome=result,
            unscored=each.unscored,
            bounds=each.bounds,
            main=name in main,
            decides=decides,
            doubt=doubt,
            same_as=None if twin == name else twin,
            needed=needed(each, found, pairs, tests) if result == "not settled" else None,
            flips=flips(each.parts, sides) if has_flips and each.parts else None,
        )
    return PairedComparison(
        first=first.describe(),
        second=second.describe(),
        verdict=verdict(each.outcome for each in metrics.values() if each.decides),
        pairing=pairs.describe(),
        metrics={name: metrics[name] for name in shared},
        not_shared={name: each.estimate.reason for name, each in found.items() if not each.is_shared},
    )


def _is_main(found: Difference, last: dict[str, MetricKey]) -> bool:
    """As in the short summary of a score. Of several cut-offs or numbers of trials, the `last`."""
    origin, key = found.origin, found.key
    if isinstance(origin, Assessment):
        has_rate = origin.scale.pass_at is not None or origin.scale.kind == "pairwise"
        return key.part in ("mean", "wrong_steps") or key.is_class or (key.is_main and has_rate)
    if isinstance(origin.brief, tuple):
        return key.part in origin.brief
    return (origin.brief or origin.name in ("pass^k", "pass_rate")) and key == last.get(origin.name)


def _is_pass_or_fail(found: Difference, side: Side) -> bool:
    if isinstance(found.origin, Assessment):
        return found.key == MetricKey(found.origin.name) and found.origin.scale.pass_at is not None
    column = side.observations.columns.get(str(found.key))
    return column is not None and column.is_check and found.origin.better is not None
