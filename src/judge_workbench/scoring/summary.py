"""A scored run set as the data that `summary.json` holds. It quotes no run, but may name one by its text."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from judge_workbench.calibration.ratings import one_kind, passing
from judge_workbench.calibration.status import CalibrationStatus
from judge_workbench.judging.combine import account, total_cost
from judge_workbench.records import Assessment, Estimate, MetricKey, Run, Scale, Verdicts
from judge_workbench.records.dataset import DataDescription
from judge_workbench.records.judge import JudgeIdentity, JudgementCounts, JudgementTally
from judge_workbench.records.record import Omitted, OmittedIfEmpty, Record
from judge_workbench.records.slices import slices
from judge_workbench.scoring.checks import CombinedRate, Coverage
from judge_workbench.scoring.estimators import Correction
from judge_workbench.scoring.provenance import Provenance, provenance
from judge_workbench.scoring.rubric_metrics import bounds, metrics_of
from judge_workbench.scoring.scored import Scored
from judge_workbench.store.measures import CheckSettings

FORMAT = 1


class RunCounts(Record):
    """How much was scored."""

    runs: int
    tasks: int
    tool_calls: int


class JudgeSummary(JudgementTally, JudgeIdentity):
    """One judge's figures under one rubric."""

    bounds: list[float] | None
    """Its rate over all the runs if every unscored one failed, and if every one passed."""
    cost_usd: float | int | None
    """What its verdicts cost when they were made. `None` is unknown, not free."""
    metrics: dict[str, Estimate]


class RubricSummary(CalibrationStatus):
    """What the judges found under one rubric. The counts and the bounds are the leading judge's."""

    judge: str
    """The name of the leading judge, whose figures are in the summary's `metrics`."""
    scale: Scale
    counts: JudgementCounts
    unscored_by_status: dict[str, int]
    bounds: list[float] | None
    corrected: Omitted[Correction] = None
    judges: list[JudgeSummary]

    @property
    def lead(self) -> JudgeSummary:
        return next(each for each in self.judges if each.name == self.judge)


class LabelsSummary(Record):
    """A question that only labels answer, with no judge."""

    scale: Scale
    sources: dict[str, int]
    """How many of the labels are by people, by a model, or constructed."""
    labelled: int
    passed: int | None
    """How many of the labelled runs pass. `None` without a pass mark."""
    metrics: list[str]
    """The keys of its figures in the summary's `metrics`."""
    corrected: Correction


class SliceSummary(Record):
    """The runs that share one value of a column."""

    runs: int
    scored: dict[str, int]
    """By rubric, as is `unscored`."""
    unscored: dict[str, int]
    metrics: dict[str, Estimate]


class Summary(Record):
    """What `judge score --json` prints, and `summary.json` holds."""

    format: int = FORMAT
    data: DataDescription
    stopped: str | None
    """Why the run stopped early, if it did. The figures are then partial."""
    counts: RunCounts
    metrics: dict[str, Estimate]
    """Every figure, by a key such as `pass@1` or `faithfulness.corrected`."""
    coverage: dict[str, Coverage]
    """By check."""
    checks: CheckSettings
    combined: dict[str, CombinedRate]
    """By the name of each rate that joins checks with verdicts."""
    rubrics: dict[str, RubricSummary]
    people: OmittedIfEmpty[dict[str, LabelsSummary]] = {}
    raters: OmittedIfEmpty[dict[str, list[str]]] = {}
    """By rubric. They stay out of the provenance, which goes into reports for outsiders."""
    slices: dict[str, dict[str, SliceSummary]]
    """By column, and then by value."""
    provenance: Provenance

    def parse(self, key: str) -> MetricKey:
        """The parts of one of the keys in `metrics`."""
        return MetricKey.parse(key, {name: each.scale for name, each in (self.rubrics | self.people).items()})

    def ratings(self, rubric: str, method: str = "bradley_terry") -> dict[str, Estimate]:
        """Each system's rating under a pairwise rubric, the best first. The other `method` is `elo`."""
        keys = ((self.parse(key), each) for key, each in self.metrics.items())
        return {
            key.level: each for key, each in keys if key.level and key == MetricKey(rubric, method, key.level)
        }

    def is_corrected(self, rubric: str) -> bool:
        """Whether labels of these runs give a figure for the rubric, which then comes before the judge's."""
        about = self.rubrics[rubric].corrected
        return bool(about and self.metrics[about.metric].value is not None and not about.what_if)


def summarise(scored: Scored, by: Sequence[str]) -> Summary:
    """With slices `by` each of these columns."""
    results, measured, runs = scored.results, scored.measured, scored.runs
    return Summary(
        data=results.dataset.description,
        stopped=results.stopped,
        counts=RunCounts(
            runs=len(runs), tasks=len({run.cluster for run in runs}), tool_calls=measured.tool_calls
        ),
        metrics=scored.estimates(),
        coverage=measured.coverage(),
        checks=measured.setup(),
        combined=_combined(scored),
        rubrics={each.name: _rubric(scored, each) for each in results.assessments},
        people={each.name: _people(scored, each) for each in scored.unjudged},
        raters=_raters(scored),
        slices={column: _slices(scored, column) for column in by},
        provenance=provenance(scored),
    )


def _raters(scored: Scored) -> dict[str, list[str]]:
    labels = {each.name: one_kind(scored.evidence[each.name].labels) for each in scored.rubrics}
    return {name: sorted({e.rater for e in own if not e.adjudicated}) for name, own in labels.items() if own}


def _combined(scored: Scored) -> dict[str, CombinedRate]:
    """A rate that labels contradict keeps the judge's own figure here, and its counts heed the labels."""
    found = dict(scored.measured.combined)
    for name in found:
        if own := {
            key: each for key, each in scored.overruled_rates.items() if MetricKey.parse(key).name == name
        }:
            found[name] = scored.overruled.measured.combined[name].model_copy(update={"judge_alone": own})
    return found


def _rubric(scored: Scored, assessment: Assessment) -> RubricSummary:
    status, correction = scored.evidence[assessment.name].status, scored.correction(assessment.name)
    judges = [_judge(scored.runs, assessment, verdicts) for verdicts in assessment.verdicts]
    lead = next(judge for judge in judges if judge.name == assessment.lead)
    return RubricSummary(
        **dict(status),
        judge=lead.name,
        scale=assessment.scale,
        counts=lead.counts,
        unscored_by_status=lead.unscored_by_status,
        bounds=lead.bounds,
        corrected=correction.describe() if correction else None,
        judges=judges,
    )


def _people(scored: Scored, assessment: Assessment) -> LabelsSummary:
    correction, scale = scored.correction(assessment.name), assessment.scale
    assert correction is not None
    ratings = scored.labelled(assessment)
    settled = ratings.consensus[~np.isnan(ratings.consensus)] if ratings else np.empty(0)
    return LabelsSummary(
        scale=scale,
        sources=Counter(each.source for each in scored.evidence[assessment.name].labels),
        labelled=len(settled),
        passed=None if scale.pass_at is None else int(passing(settled, scale).sum()),
        metrics=correction.keys,
        corrected=correction.describe(),
    )


def _judge(runs: Sequence[Run], assessment: Assessment, verdicts: Verdicts) -> JudgeSummary:
    judge, judgements = verdicts.judge, [verdicts.judgements[run.id] for run in runs]
    covered = list(filter(judge.covers, judgements))
    return JudgeSummary(
        name=judge.name,
        kind=judge.kind,
        fingerprint=judge.fingerprint,
        setup=judge.setup,
        **dict(account(judge, judgements)),
        bounds=bounds(assessment.name, covered, judge.answers_on(assessment.scale)),
        cost_usd=total_cost(judgements),
        metrics=metrics_of(runs, assessment, verdicts),
    )


def _slices(scored: Scored, column: str) -> dict[str, SliceSummary]:
    leading, found = {each.name: each.leading for each in scored.results.assessments}, {}
    for value, places in slices(scored.runs, column).items():
        ids = [scored.runs[at].id for at in places]
        found[value] = SliceSummary(
            runs=len(ids),
            scored={
                name: sum(said.judgements[each].scored for each in ids) for name, said in leading.items()
            },
            unscored={name: said.unscored(ids) for name, said in leading.items()},
            metrics=scored.estimates(places),
        )
    return found
