"""Where a result came from: enough to tell two results apart. It has no run text, no path and no clock."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeInt
from pydantic.json_schema import SkipJsonSchema

from judge_workbench.records import Assessment, Run, digest
from judge_workbench.records.record import Omitted, Record
from judge_workbench.records.run import field_key
from judge_workbench.scoring.scored import Scored
from judge_workbench.version import __version__

NOT_RECORDED = "not recorded"
PARTS = ("provider", "model", "prompt", "tools", "environment")

_OTHER_NAMES = {"tool": "tools", "env": "environment", "dataset": "data"}
_MOST_PARTS = 20
_MOST_VALUES = 10
_LONGEST = 80


class DataVersion(Record):
    """Which runs were scored."""

    name: str
    version: str
    hash: str
    """SHA-256 of the runs."""


class JudgeVersion(Record):
    """One judge that scored them."""

    rubric: str
    name: str
    fingerprint: str


class LabelProvenance(Record):
    """Who gave a rubric's labels, and how disputes were settled. With a `reason`, they weren't counted."""

    sources: dict[str, NonNegativeInt]
    settled_by: Literal["majority", "median"]
    reason: SkipJsonSchema[Omitted[str]] = None
    raters: Omitted[NonNegativeInt] = None
    items: Omitted[NonNegativeInt] = None
    disputed: Omitted[NonNegativeInt] = None
    adjudicated: Omitted[NonNegativeInt] = None
    left_open: Omitted[NonNegativeInt] = None


class Attempts(Record):
    """How many tasks there are, and the fewest and the most runs that one has."""

    tasks: NonNegativeInt
    fewest: NonNegativeInt
    most: NonNegativeInt


class MissingData(Record):
    """What the figures leave out."""

    skipped_rows: NonNegativeInt
    tasks_short_of_trials: NonNegativeInt
    unscored: dict[str, NonNegativeInt]
    """By rubric."""
    stopped_early: bool


class SampleSeed(Record):
    """One `--limit` that led to these runs."""

    seed: int
    from_runs: NonNegativeInt


class DrawSeed(Record):
    """One draw of runs for labelling."""

    rubric: str
    id: str
    seed: int


class Seeds(Record):
    """Every random choice of runs."""

    samples: list[SampleSeed]
    draws: list[DrawSeed]


class Provenance(Record):
    """Where a result came from."""

    version: str
    """Of judge-workbench."""
    data: DataVersion
    system: dict[str, dict[str, NonNegativeInt]] = Field(
        description="For each part of the system, the runs by its version."
    )
    judges: list[JudgeVersion]
    labels: dict[str, LabelProvenance]
    """By rubric."""
    attempts: Attempts
    missing: MissingData
    seeds: Seeds


def provenance(scored: Scored) -> Provenance:
    results, runs = scored.results, scored.runs
    dataset, versions = results.dataset, _versions(runs)
    attempts = Counter(Counter(run.cluster for run in runs).values())
    # Otherwise a task's runs may be its passages or sentences, of which none is missing.
    # Nor is any missing from traffic in which some inputs happen to repeat.
    has_trials = any(run.trial is not None or None not in (run.success, run.task) for run in runs)
    return Provenance(
        version=__version__,
        data=DataVersion(
            name=dataset.file_name,
            version=dataset.version or ", ".join(sorted(versions["data"])[:_MOST_VALUES]) or NOT_RECORDED,
            hash=results.hash,
        ),
        system={
            part: _tally(values, len(runs))
            for part, values in list(versions.items())[:_MOST_PARTS]
            if part != "data"
        },
        judges=[
            JudgeVersion(rubric=each.name, name=said.judge.name, fingerprint=said.judge.fingerprint)
            for each in results.assessments
            for said in each.verdicts
        ],
        labels={
            each.name: _labels(scored, each) for each in scored.rubrics if scored.evidence[each.name].labels
        },
        attempts=Attempts(tasks=attempts.total(), fewest=min(attempts), most=max(attempts)),
        missing=MissingData(
            skipped_rows=dataset.skipped_rows,
            tasks_short_of_trials=attempts.total() - attempts[max(attempts)] if has_trials else 0,
            unscored={each.name: each.leading.unscored() for each in results.assessments},
            stopped_early=results.stopped is not None,
        ),
        seeds=Seeds(
            samples=[SampleSeed(seed=seed, from_runs=before) for seed, before in dataset.samples],
            draws=[DrawSeed(rubric=each.rubric, id=each.id, seed=each.seed) for each in scored.draws],
        ),
    )


def _versions(runs: Sequence[Run]) -> dict[str, Counter[str]]:
    """How many runs have each value of each part. `system` is the model, unless `versions` names one."""
    found: dict[str, Counter[str]] = defaultdict(Counter, {part: Counter() for part in ("data", *PARTS)})
    for (system, versions), count in Counter((run.system, _pairs(run)) for run in runs).items():
        own = {_OTHER_NAMES.get(key := field_key(name), key): value for name, value in versions}
        for part, value in ({"model": system} | own).items():
            if value:
                found[_short(part)][_short(value)] += count
    return found


def _pairs(run: Run) -> tuple[tuple[str, str], ...]:
    return tuple((run.versions or {}).items())


def _short(value: str) -> str:
    """A whole prompt, or a path, that was logged as a version is named by its hash."""
    is_path = value.startswith(("/", "~", "\\\\", "file:")) or value[1:3] in (":\\", ":/")
    return f"sha256:{digest(value, 12)}" if is_path or len(value) > _LONGEST or "\n" in value else value


def _tally(values: Counter[str], runs: int) -> dict[str, int]:
    """Runs by value. The counts add up to all the runs."""
    ranked = sorted(values.items(), key=lambda each: (-each[1], each[0]))
    tally, rest = Counter(dict(ranked[:_MOST_VALUES])), ranked[_MOST_VALUES:]
    tally[f"{len(rest):,} others"] += sum(count for _, count in rest)
    tally[NOT_RECORDED] += runs - values.total()
    return dict(+tally)


def _labels(scored: Scored, assessment: Assessment) -> LabelProvenance:
    sources = Counter[str](each.source for each in scored.evidence[assessment.name].labels)
    rule: Literal["majority", "median"] = "median" if assessment.scale.graded else "majority"
    if (ratings := scored.labelled(assessment)) is None:
        reason = "the labels aren't all on the rubric's scale, so disputes weren't counted"
        return LabelProvenance(sources=sources, settled_by=rule, reason=reason)
    return LabelProvenance(
        sources=sources,
        settled_by=rule,
        raters=len(ratings.raters),
        items=len(ratings.runs),
        disputed=ratings.disputed,
        adjudicated=ratings.adjudicated,
        left_open=int(np.isnan(ratings.consensus).sum()),
    )
