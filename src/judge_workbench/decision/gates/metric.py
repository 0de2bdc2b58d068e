"""The metric that a gate is about: its estimate over any runs, and whether a gate may rest on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Literal

from judge_workbench.decision.gates.result import RubricSupport
from judge_workbench.errors import counted, quoted, some
from judge_workbench.metrics import catalog, retrieval
from judge_workbench.metrics.metric import Metric, Observations, mean_score
from judge_workbench.records import Assessment, Estimate, MetricKey
from judge_workbench.scoring.comparison.difference import Better, better
from judge_workbench.scoring.estimators import Estimator
from judge_workbench.scoring.evidence import Evidence, not_human
from judge_workbench.scoring.rubric_metrics import ends_of, metrics_of, ratings
from judge_workbench.scoring.scored import Origin, Scored
from judge_workbench.stats.clusters import TAIL

Ends = tuple[float, float]

SHARE = (0.0, 1.0)
_LABEL = "label some of these runs with `judge label`"
_NOT_HERE = Estimate.undefined("it applies to none of these runs")


@dataclass(frozen=True)
class GatedMetric:
    """One estimate of some results, by its name, with the check or the rubric that it comes from."""

    key: MetricKey
    scored: Scored
    origin: Origin

    @classmethod
    def find(cls, scored: Scored, name: str, *, run_by_run: bool = False) -> "GatedMetric | None":
        """With no judge, a rubric's figure is the one that labels give, unless single runs decide."""
        if (origin := scored.origin(name)) is None:
            return None
        key = scored.parse(name)
        if scored.is_unjudged(origin) and not run_by_run:
            key = key.corrected
        if isinstance(origin, Assessment):
            found = cls(key, scored, origin)
            return found if str(key.raw) in found._raw_estimates(range(len(scored.runs))) else None
        scored = _with_k(scored, key)
        has_it = name in origin.summary(scored.measured.observations, origin.name)
        return cls(key, scored, origin) if has_it else None

    @property
    def name(self) -> str:
        return str(self.key)

    @property
    def is_corrected(self) -> bool:
        return isinstance(self.origin, Assessment) and self.key.is_corrected

    @property
    def correction(self) -> Estimator | None:
        return self.scored.evidence[self.origin.name].correction if self.is_corrected else None

    @property
    def is_own(self) -> bool:
        return any(each is self.origin for each in self.scored.measured.own)

    @property
    def unit(self) -> str:
        if isinstance(self.origin, Metric):
            return self.origin.unit
        if self.key.is_rating:
            return "points"
        return "grade" if self.key.is_grade else "share"

    @property
    def ends(self) -> Ends | None:
        """The least and the most that it can be, where it has both."""
        if isinstance(self.origin, Assessment) and self.unit == "grade":
            scale = self.origin.scale
            scale = scale if self.is_corrected else self.origin.leading.judge.answers_on(scale)
            return ends_of(self.key, scale)
        if self.unit == "share" or (isinstance(self.origin, Metric) and self.origin.summary is mean_score):
            return SHARE
        return None

    @property
    def better(self) -> Better:
        return "higher" if self.unit == "points" else better(self.name, self.origin)

    @property
    def rubrics(self) -> list[str]:
        """Those whose judge it rests on."""
        return self.scored.rubrics_behind(self.name, self.origin)

    def estimate(self, places: Sequence[int], tail: float = TAIL) -> Estimate:
        """`tail` applies to a correction by labels, which is the only one that is looked at repeatedly."""
        if not len(places):
            return _NOT_HERE
        if not self.is_corrected:
            return self._raw_estimates(places).get(self.name, _NOT_HERE)
        correction, within = self.correction, self.scored.flags(places)
        found = correction.estimates(within, tail) if correction else {}
        return found.get(self.name, Estimate.undefined("no labels of these runs correct it"))

    def _raw_estimates(self, places: Sequence[int]) -> dict[str, Estimate]:
        if isinstance(self.origin, Metric):
            return self.origin.summary(self.scored.measured.observations.subset(places), self.origin.name)
        runs, rubric = [self.scored.runs[at] for at in places], self.origin
        if self.key.is_rating and rubric.scale.kind == "pairwise":
            return ratings(rubric.name, runs, [rubric.leading.judgements[run.id] for run in runs])
        return metrics_of(runs, rubric, rubric.leading)


def why_missing(scored: Scored, key: str) -> str:
    """With the likeliest cure."""
    present = list(scored.estimates())
    longer = [each for each in present if each.startswith((f"{key}.", f"{key}@"))]
    by_spelling = {each.casefold(): each for each in present}
    close = longer or [
        by_spelling[each] for each in get_close_matches(key.casefold(), by_spelling, cutoff=0.7)
    ]
    metric = catalog.find(key)
    if metric and not any(MetricKey.parse(each).declared == metric.name for each in present):
        cure = f"It needs {' and '.join(metric.needs)}: see `judge metrics {metric.name}`."
    elif close:
        cure = f"Did you mean {' or '.join(close[:3])}?"
    else:
        cure = f"They have {some(present, 8)}." if present else "Score the runs first."
    return f"These results have no metric {quoted(key)}. {cure}"


def _with_k(scored: Scored, key: MetricKey) -> Scored:
    """Measured at the `k` that a gate names, whatever `--k` was."""
    observations = scored.measured.observations
    if key.k is None or str(key) in observations.columns:
        return scored
    rules = replace(observations.rules, k=(key.k,))
    ranked = Observations(observations.runs, rules)
    if not key.is_over_trials and "mrr" in observations.columns:
        for at, run in enumerate(observations.runs):
            ranked.add(at, retrieval.FAMILY.measure(run, rules))
    again = Observations(observations.runs, rules, ranked.columns | observations.columns)
    return replace(scored, measured=replace(scored.measured, observations=again))


@dataclass
class JudgeSupport:
    """Whether people's labels stand behind a judged metric, so that a gate may rest on it."""

    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rubrics: list[RubricSupport] = field(default_factory=list)
    looks: int = 1
    unfinished: str | None = None
    """Why the labels so far can't give a pass."""


def support_for(gated: GatedMetric, carry: bool) -> JudgeSupport:
    """`carry` is whether the policy accepts error rates that were measured on other runs."""
    found = JudgeSupport()
    for name in gated.rubrics:
        evidence = gated.scored.evidence[name]
        basis: Literal["calibration", "labels", "error rates"]
        if gated.is_corrected:
            basis = (evidence.correction and evidence.correction.basis) or "error rates"
            refusal = _corrected(gated, evidence, carry, found)
        elif gated.scored.is_unjudged(gated.origin):
            basis, refusal = "labels", None if evidence.people else f"No person has labelled {name}."
        else:
            basis, refusal = "calibration", _raw(gated, name, evidence)
        if refusal:
            found.refusals.append(refusal)
        elif basis != "labels":
            found.notes += _doubts(name, evidence)
        found.rubrics.append(
            RubricSupport(rubric=name, calibration=evidence.trust, basis=None if refusal else basis)
        )
    return found


def _raw(gated: GatedMetric, name: str, evidence: Evidence) -> str | None:
    if (why := evidence.objection) is None:
        return None
    if gated.origin.name != name:
        other = ", or leave the rubric out with --pass-if" * (gated.name == "pass_rate")
        return f"It rests on the judge of {name}, which {why}{other}."
    correction, corrected = evidence.correction, str(gated.key.corrected)
    if correction and corrected in correction.targets and not not_human(correction.sources):
        why += f". Or gate on {corrected}, which the labels already support"
    return f"The judge of {name} {why}."


def _corrected(gated: GatedMetric, evidence: Evidence, carry: bool, found: JudgeSupport) -> str | None:
    correction = evidence.correction
    if correction is None:
        stale = ", and its calibration is stale" * (evidence.trust == "stale")
        return f"There are no human labels for {gated.origin.name}{stale}: {_LABEL}."
    if correction.reason:
        return f"It can't be corrected: {correction.reason}."
    if others := not_human(correction.sources):
        return f"Its correction rests on {others} labels, not on people's: {_LABEL}."
    if (sampling := correction.sampling) is None:
        if correction.unless_asked and evidence.far:
            far = "; ".join(evidence.far)
            return f"Error rates don't carry over to runs far from the calibrated ones ({far}): {_LABEL}."
        if carry:
            found.notes.append("It assumes that the judge errs on these runs as it did on the labelled ones.")
            return None
        return (
            "Its correction carries the judge's error rates over from other labels. Accept that with "
            f"`carry_error_rates: true`, or {_LABEL}."
        )
    found.looks = sampling.looks
    place = {run.id: at for at, run in enumerate(gated.scored.runs)}
    reached = [[bool(sampling.chosen[place[each]]) for each in draw.ids] for draw in sampling.draws]
    # Stopping inside a draw is a look that nothing counts.
    if left := sum(each.count(False) for each in reached if any(each)):
        found.unfinished = (
            f"A draw has {counted(left, 'run')} left to label. Finish it with `judge label`: stopping when "
            "the result looks good would flatter it."
        )
    return None


def _doubts(name: str, evidence: Evidence) -> list[str]:
    about, notes = evidence.status.calibrated, []
    if about and (unlike := about.unlike):
        notes.append(f"These runs look unlike those that {name} was calibrated on: {'; '.join(unlike)}.")
    if about and (overrides := about.overrides):
        changed = ", ".join(f"{key}={value}" for key, value in overrides.items())
        notes.append(f"The calibration of {name} changed its requirements with --require: {changed}.")
    return notes
