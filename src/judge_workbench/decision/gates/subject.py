"""The metric that a gate is about: where it comes from, its range, and its estimate over any runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from judge_workbench.errors import quoted, some
from judge_workbench.metrics import catalog, retrieval
from judge_workbench.metrics.metric import Metric, declared_name
from judge_workbench.metrics.readings import Readings
from judge_workbench.metrics.summaries import mean_score
from judge_workbench.records import Assessment, Estimate
from judge_workbench.scoring.comparison.difference import Better, better
from judge_workbench.scoring.corrected import SUFFIX, Correction, FromLabels
from judge_workbench.scoring.rubric_metrics import ends_of, ratings
from judge_workbench.scoring.scored import Origin, Scored, metrics_of
from judge_workbench.stats.clusters import TAIL

Ends = tuple[float, float]

SHARE = (0.0, 1.0)
_AT_K = re.compile(r"[a-z_]+[@^]([1-9][0-9]{0,6})(\.gap)?")
_RATINGS = (".elo=", ".bradley_terry=")
_NOT_HERE = Estimate.undefined("it applies to none of these runs")


@dataclass(frozen=True)
class Subject:
    key: str
    scored: Scored
    origin: Origin

    @classmethod
    def find(cls, scored: Scored, key: str, *, run_by_run: bool = False) -> "Subject | None":
        """With no judge, a rubric's figure is the one that labels give, unless single runs decide."""
        if (origin := scored.origin(key)) is None:
            return None
        if scored.is_unjudged(origin) and not run_by_run:
            key = key.removesuffix(SUFFIX) + SUFFIX
        if isinstance(origin, Assessment):
            found = cls(key, scored, origin)
            return found if found.raw_key in found._raw_estimates(range(len(scored.runs))) else None
        scored = _with_k(scored, key)
        has_it = key in origin.summary(scored.measured.readings, origin.name)
        return cls(key, scored, origin) if has_it else None

    @property
    def is_corrected(self) -> bool:
        return isinstance(self.origin, Assessment) and self.key.removeprefix(self.origin.name).endswith(
            SUFFIX
        )

    @property
    def raw_key(self) -> str:
        return self.key.removesuffix(SUFFIX) if self.is_corrected else self.key

    @property
    def suffix(self) -> str:
        """What follows a rubric's name, such as `.mean`."""
        return self.raw_key.removeprefix(self.origin.name)

    @property
    def correction(self) -> Correction | None:
        return self.scored.evidence[self.origin.name].correction if self.is_corrected else None

    @property
    def is_own(self) -> bool:
        return any(each is self.origin for each in self.scored.measured.own)

    @property
    def unit(self) -> str:
        if isinstance(self.origin, Metric):
            return self.origin.unit
        if self.suffix.startswith(_RATINGS):
            return "points"
        return "grade" if self.suffix in (".mean", ".expected") else "share"

    @property
    def ends(self) -> Ends | None:
        """The least and the most that it can be, where it has both."""
        if isinstance(self.origin, Assessment) and self.unit == "grade":
            scale = self.origin.scale
            scale = scale if self.is_corrected else self.origin.leading.judge.answers_on(scale)
            return ends_of(self.suffix, scale)
        if self.unit == "share" or (isinstance(self.origin, Metric) and self.origin.summary is mean_score):
            return SHARE
        return None

    @property
    def better(self) -> Better:
        return "higher" if self.unit == "points" else better(self.key, self.origin)

    @property
    def rubrics(self) -> list[str]:
        """Those whose judge it rests on."""
        return self.scored.rubrics_behind(self.key, self.origin)

    def estimate(self, places: Sequence[int], tail: float = TAIL) -> Estimate:
        """`tail` applies to a correction by labels, which is the only one that is looked at repeatedly."""
        if not len(places):
            return _NOT_HERE
        if not self.is_corrected:
            return self._raw_estimates(places).get(self.key, _NOT_HERE)
        correction, within = self.correction, self.scored.flags(places)
        if isinstance(correction, FromLabels):
            found = correction.estimates(within, tail)
        else:
            found = correction.estimates(within) if correction else {}
        return found.get(self.key, Estimate.undefined("no labels of these runs correct it"))

    def _raw_estimates(self, places: Sequence[int]) -> dict[str, Estimate]:
        if isinstance(self.origin, Metric):
            return self.origin.summary(self.scored.measured.readings.subset(places), self.origin.name)
        runs, rubric = [self.scored.runs[at] for at in places], self.origin
        if self.suffix.startswith(_RATINGS) and rubric.scale.kind == "pairwise":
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
    if metric and not any(declared_name(each) == metric.name for each in present):
        cure = f"It needs {' and '.join(metric.needs)}: see `judge metrics {metric.name}`."
    elif close:
        cure = f"Did you mean {' or '.join(close[:3])}?"
    else:
        cure = f"They have {some(present, 8)}." if present else "Score the runs first."
    return f"These results have no metric {quoted(key)}. {cure}"


def _with_k(scored: Scored, key: str) -> Scored:
    """Measured at the `k` that a gate names, whatever `--k` was."""
    readings, named = scored.measured.readings, _AT_K.fullmatch(key)
    if not named or key in readings.columns:
        return scored
    rules = replace(readings.rules, k=(int(named[1]),))
    ranked = Readings(readings.runs, rules)
    if not key.startswith("pass") and "mrr" in readings.columns:
        for at, run in enumerate(readings.runs):
            ranked.add(at, retrieval.FAMILY.measure(run, rules))
    again = Readings(readings.runs, rules, ranked.columns | readings.columns)
    return replace(scored, measured=replace(scored.measured, readings=again))
