"""A scored run set with all that is known of its judges. Summaries, comparisons and gates start from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from judge_workbench.calibration.standing import Calibrated
from judge_workbench.records import Assessment, Draw, Estimate, Label, Opinions, Run
from judge_workbench.scoring.corrected import Correction
from judge_workbench.scoring.judged import judged_metrics
from judge_workbench.scoring.measured import Measured
from judge_workbench.scoring.ratings import ratings
from judge_workbench.stats.arrays import Flags
from judge_workbench.store import Results


@dataclass(frozen=True)
class Evidence:
    """What people have said under one rubric, and what that shows of its leading judge."""

    standing: dict[str, Any]
    """`calibration` is none, stale, trusted, untrusted or inconclusive."""
    calibrated: Calibrated | None
    """The current calibration behind the standing."""
    labels: list[Label]
    correction: Correction | None


@dataclass(frozen=True)
class Scored:
    results: Results
    measured: Measured
    evidence: dict[str, Evidence]
    """By rubric."""
    draws: Sequence[Draw] = ()

    @property
    def runs(self) -> list[Run]:
        return self.results.dataset.runs

    def flags(self, places: Sequence[int]) -> Flags:
        return np.isin(np.arange(len(self.runs)), places)

    def estimates(self, places: Sequence[int] | None = None) -> dict[str, Estimate]:
        """Every metric, over the runs at `places` or over all."""
        runs = self.runs if places is None else [self.runs[at] for at in places]
        found: dict[str, Estimate] = {}
        for each in self.results.assessments:
            found |= metrics_of(runs, each, each.leading)
            if correction := self.evidence[each.name].correction:
                found |= correction.estimates(None if places is None else self.flags(places))
            if each.scale.kind == "pairwise":
                found |= ratings(each.name, runs, [each.leading.judgements[run.id] for run in runs])
        return found | self.measured.estimates(places)


def metrics_of(runs: Sequence[Run], assessment: Assessment, opinions: Opinions) -> dict[str, Estimate]:
    judgements = [opinions.judgements[run.id] for run in runs]
    return judged_metrics(assessment.name, runs, judgements, opinions.judge.answers_on(assessment.scale))
