"""The evidence rule: under one rubric, whose figure counts, and whether the judge may be relied on here.

People's labels of these runs come first. A judge's own figure counts only under a current, trusted
calibration on people's labels, of runs not far from these, that the labels of these runs don't revoke.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from judge_workbench.calibration.population import far_from
from judge_workbench.calibration.status import Calibrated, CalibrationState, CalibrationStatus, Revocation
from judge_workbench.labelling.sampling import Sampling
from judge_workbench.records import (
    Assessment,
    Estimate,
    JudgeInfo,
    Judgement,
    Label,
    MetricKey,
    Run,
    Scale,
    Status,
    Verdicts,
)
from judge_workbench.records.calibration import Agreement
from judge_workbench.records.estimate import Decision, rescaled
from judge_workbench.records.scale import WIN_FOR_A
from judge_workbench.scoring.estimators import Estimator, NoEstimator, fit_estimator
from judge_workbench.scoring.people import HumanLabels, LabelledMetric, independent_difference
from judge_workbench.scoring.rubric_metrics import ends_of
from judge_workbench.stats.arrays import Flags
from judge_workbench.stats.clusters import Z
from judge_workbench.stats.wilson import wilson_margins

_LABEL_SOME = "Label some of these runs with `judge label`, and calibrate on them"
_LABELS = "the labels"
_BY_LABEL = "the labelled runs were picked by their labels: label a random sample, or every run"
_NOT_A_SAMPLE = (
    "nothing says how the labelled runs were chosen: if they are a simple random sample, add --sampling "
    "random; or else label every run"
)
_OBJECTIONS = {
    "none": "has no calibration. Run `judge label` and `judge calibrate`, or score with --calibration",
    "stale": "has a stale calibration, as this changed: {changed}. Calibrate it again",
    "untrusted": "is untrusted. Improve the judge and calibrate it again",
    "inconclusive": "has an inconclusive calibration. Label more runs and calibrate it again",
    "revoked": "has its calibration revoked, as {drift}. Calibrate it on these runs",
    "out-of-range": "was calibrated on runs far from these: {far}. " + _LABEL_SOME,
}
TOLERANCE = 0.05
"""How far the judge's gap from people may move before its calibration is revoked."""
_NO_GAP = Estimate(0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Evidence:
    """What people have said under one rubric, and what that shows of its leading judge on these runs."""

    recorded: CalibrationStatus
    """The calibration's own verdict and what it was about, before these runs are held against it."""
    calibrated: Calibrated | None
    """That calibration, if it is current."""
    labels: list[Label]
    correction: Estimator | None
    people: HumanLabels | None = None
    drift: "Drift | None" = None
    far: Sequence[str] = ()

    @classmethod
    def weigh(
        cls,
        runs: Sequence[Run],
        recorded: CalibrationStatus,
        calibrated: Calibrated | None,
        labels: list[Label],
        correction: Estimator | None,
        people: HumanLabels | None,
        *,
        fresh: bool = True,
    ) -> "Evidence":
        """The labels are `fresh` unless they are the very ones that the calibration was made on."""
        moved = drift(people, calibrated) if people and calibrated and fresh else None
        far = far_from(calibrated.record.population, runs) if calibrated else []
        if moved and correction and correction.unless_asked:
            reason = f"the judge's error rates don't carry over, as {moved}: draw some with `judge label`"
            correction = NoEstimator(key=correction.key, reason=reason)
        return cls(recorded, calibrated, labels, correction, people, moved, far)

    def under(self, other: "Evidence", runs: Sequence[Run]) -> "Evidence":
        """As one side of a comparison: without a calibration of its own, the other side's speaks for it."""
        if self.calibrated or not other.calibrated:
            return self
        far = far_from(other.calibrated.record.population, runs)
        return replace(self, recorded=other.recorded, calibrated=other.calibrated, far=far)

    def on_part(self, runs: Sequence[Run]) -> "Evidence":
        """For a slice, which may be far from the calibration while the whole is not."""
        if self.far or not self.calibrated:
            return self
        return replace(self, far=far_from(self.calibrated.record.population, runs, is_part=True))

    @property
    def trust(self) -> CalibrationState:
        verdict = self.recorded.calibration
        if self.drift and verdict != "untrusted":
            return "revoked"
        return "out-of-range" if self.far and verdict == "trusted" else verdict

    @property
    def objection(self) -> str | None:
        """Why the judge's own figure can't be relied on, with the cure. It follows "The judge ..."."""
        if self.calibrated and (others := not_human(self.calibrated.record.humans.sources)):
            return f"was calibrated on {others} labels, not on people's. Calibrate it on human labels"
        if self.trust == "trusted":
            return None
        changed = "; ".join(self.recorded.calibrated.changed if self.recorded.calibrated else ())
        return _OBJECTIONS[self.trust].format(changed=changed, drift=self.drift, far="; ".join(self.far))

    @property
    def status(self) -> CalibrationStatus:
        """As results give it: the recorded status, with these runs held against it."""
        used = self.recorded.calibrated
        if used and (self.far or self.drift):
            used = used.model_copy(
                update={"far": list(self.far), "revoked": self.drift and self.drift.revocation}
            )
        return self.recorded.model_copy(update={"calibration": self.trust, "calibrated": used})


def without_judge(
    name: str, scale: Scale, runs: Sequence[Run], labels: list[Label], sampling: Sampling
) -> tuple[Assessment, Evidence]:
    """A question that only labels answer. People's stand as its verdicts, and no run has another."""
    nobody = Verdicts(
        JudgeInfo(name=_LABELS, kind="recorded", fingerprint=""),
        {run.id: Judgement(Status.NOT_APPLICABLE) for run in runs},
    )
    blank = Assessment(name, scale, [nobody], _LABELS)
    people = HumanLabels.of(runs, blank, labels, sampling)
    # Labels that were picked by what they say give a judge's error rates, and no rate of their own.
    is_by_label = sampling.kind == "by-label"
    found = fit_estimator(
        blank, runs, labels, replace(sampling, kind="unknown") if is_by_label else sampling, None
    )
    if found and found.reason and sampling.kind in ("unknown", "by-label"):
        found = replace(found, reason=_BY_LABEL if is_by_label else _NOT_A_SAMPLE)
    return people.overruling if people else blank, Evidence(
        CalibrationStatus(calibration="none"), None, labels, found, people
    )


def drift_between(first: Evidence, second: Evidence) -> "tuple[int, Drift] | None":
    """A raw difference needs a judge that errs alike on both sides. This is a side on which it doesn't."""
    for side, (own, other) in enumerate(((first, second), (second, first))):
        moved = own.drift
        # Where both sides have labels and calibrations, those labels speak of the difference themselves.
        is_only_check = not (other.people and own.calibrated)
        if own.people and other.calibrated not in (None, own.calibrated) and is_only_check:
            moved = moved or drift(own.people, other.calibrated)
        if moved:
            return side, moved
    return None


def not_human(sources: dict[str, int]) -> str:
    """Whose labels these are, unless they are all people's."""
    others = [name for name, count in sources.items() if count and name != "human"]
    return " and ".join(others) or ("" if sources.get("human") else "no")


@dataclass(frozen=True)
class Drift:
    """A judge's gap from people on these runs, against its calibration's. See `Revocation`."""

    metric: MetricKey
    gap: Estimate
    calibrated_gap: Estimate
    shift: Estimate

    def __str__(self) -> str:
        here, there = (
            "{:+.0f} points ({:+.0f} to {:+.0f})".format(
                *(100 * (end or 0) for end in (e.value, e.low, e.high))
            )
            for e in (self.gap, self.calibrated_gap)
        )
        before = "" if self.calibrated_gap == _NO_GAP else f", where its calibration showed {there}"
        grades = " in the mean grade (out of 100)" * self.metric.is_grade
        return f"the judge is off by {here}{grades} from people's labels of these runs{before}"

    @property
    def revocation(self) -> Revocation:
        return Revocation(
            metric=str(self.metric),
            gap=self.gap,
            calibrated_gap=self.calibrated_gap,
            shift=self.shift,
            reason=str(self),
        )


def drift(people: HumanLabels, calibrated: Calibrated | None) -> Drift | None:
    """Where the gap is surely more than `TOLERANCE` from the calibration's; without one, from 0."""
    everywhere = np.ones(len(people.runs), dtype=bool)
    for key in _headlines(people, calibrated):
        labelled = people.on(key)
        for each in labelled.samples(everywhere) if labelled else ():
            moved = shift_in(str(key), people, each, everywhere, calibrated)
            if moved and moved.shift.against(least=-TOLERANCE, most=TOLERANCE) is Decision.FAIL:
                return moved
    return None


def shift_in(
    key: str,
    people: HumanLabels,
    labelled: LabelledMetric,
    runs: Flags,
    calibrated: Calibrated | None,
    *,
    is_lower_better: bool = False,
) -> Drift | None:
    """How far the gap in one metric, on the flagged runs, is from the calibration's."""
    if (gap := labelled.gap(runs)).low is None:
        return None
    parsed = MetricKey.parse(key, {people.judged.name: people.judged.scale})
    headlines = list(_headlines(people, calibrated))
    own = replace(parsed, part="mean") if parsed.is_grade else parsed
    is_measured = own in headlines
    rate = _peoples_rate(labelled, runs, gap) if is_measured and _is_by_label(calibrated) else None
    measured = own if is_measured else headlines[0]
    known = (
        _calibrated_gap(calibrated.judge.agreement, measured, _scale(people), rate) if calibrated else None
    )
    before = known or _NO_GAP
    if not is_measured:
        # A metric that is made from the verdicts has their gap, or a part of it.
        ends = [
            (-1 if is_lower_better else 1) * (each or 0) for each in (before.value, before.low, before.high)
        ]
        before = Estimate(ends[0], min(0, *ends), max(0, *ends))
    return Drift(parsed, gap, before, independent_difference(gap, before))


def _scale(people: HumanLabels) -> Scale:
    return people.judged.leading.judge.answers_on(people.judged.scale)


def _is_by_label(calibrated: Calibrated | None) -> bool:
    return calibrated is not None and calibrated.record.sampling.kind == "by-label"


def _headlines(people: HumanLabels, calibrated: Calibrated | None) -> Iterator[MetricKey]:
    """The metrics whose gap a calibration measures."""
    scale = _scale(people)
    name, is_of_runs = people.judged.name, calibrated is None or calibrated.record.level == "run"
    if scale.kind == "nominal":
        yield from (MetricKey(name, level=str(each)) for each in scale.levels)
    elif scale.graded and scale.pass_at is None:
        yield MetricKey(name, "mean")
    else:
        yield MetricKey(
            name, "units" if not is_of_runs and people.in_parts and scale.pass_at is not None else ""
        )
        # Where runs were picked by label, the mean error holds only for that mix.
        has_mean = calibrated and calibrated.judge.agreement.mean_error and not _is_by_label(calibrated)
        if scale.graded and is_of_runs and has_mean:
            yield MetricKey(name, "mean")


def _peoples_rate(labelled: LabelledMetric, runs: Flags, gap: Estimate) -> float:
    return float(np.clip(np.nanmean(labelled.judged[runs[labelled.owners]]) - (gap.value or 0), 0, 1))


def _calibrated_gap(
    agreement: Agreement, key: MetricKey, scale: Scale, rate: float | None
) -> Estimate | None:
    """From the record's confusion table. Runs that were picked by label are weighted to the pass `rate`."""
    if key.is_grade:
        low, high = ends_of(key, scale)
        error = agreement.mean_error
        return None if error is None or error.low is None else rescaled(error, 0, 1 / (high - low))
    figures = agreement if scale.pass_at is None else agreement.pass_fail
    table, accuracy = figures.confusion, figures.accuracy
    if not table or not accuracy or not accuracy.low or accuracy.value is None:
        return None
    shares = np.array(table.shares or table.counts, float)
    if scale.pass_at is not None:
        worth = np.array([0.0, 1.0])
        if rate is not None and shares.sum(axis=1).all():
            shares *= (np.array([1 - rate, rate]) / shares.sum(axis=1))[:, None]
    else:
        worth = np.array(
            [name == key.level if key.is_class else WIN_FOR_A[name] for name in table.levels], float
        )
    # Each cell's gap, brought from -1..1 to 0..1.
    gaps, shares = (worth[None, :] - worth[:, None] + 1) / 2, shares / shares.sum()
    mean = float((shares * gaps).sum())
    # The accuracy's interval allows for the draw's weights and for tasks, so it gives the effective size.
    size = Z**2 * accuracy.low * (1 - accuracy.low) / (accuracy.value - accuracy.low) ** 2
    below, above = wilson_margins(mean, float((shares * (gaps - mean) ** 2).sum()), size)
    return rescaled(Estimate(mean, mean - below, mean + above, accuracy.n, "bounded score"), -1, 1)
