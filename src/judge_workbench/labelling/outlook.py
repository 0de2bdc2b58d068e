"""What a rubric's draws will buy, worked out before anyone labels. It tells nothing of any one run."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from judge_workbench.labelling.drawing import Scores
from judge_workbench.labelling.sampling import strata_of
from judge_workbench.records import Assessment, Draw, Run
from judge_workbench.records.slices import cluster_codes
from judge_workbench.stats.arrays import Ints
from judge_workbench.stats.stratified import allocate, expected_width


@dataclass(frozen=True)
class Plan:
    """All of a rubric's draws together. `counts` is by stratum, and the other arrays are by run."""

    strata: Ints
    clusters: Ints
    scores: Scores
    counts: Ints
    looks: int

    @classmethod
    def of(cls, assessment: Assessment, runs: list[Run], draws: list[Draw]) -> "Plan":
        strata, drawn = strata_of(draws[0], runs), {each for draw in draws for each in draw.ids}
        return cls(
            strata,
            np.array(cluster_codes(runs)),
            Scores.of(assessment, runs),
            np.bincount(strata[[run.id in drawn for run in runs]], minlength=len(draws[0].strata)),
            len(draws),
        )

    @property
    def labels(self) -> int:
        return int(self.counts.sum())

    def grown_to(self, labels: int) -> Ints:
        """The counts after a further draw that brings them to `labels` in all."""
        more = allocate(
            self.strata, self.scores.values, self.scores.passes, labels - self.labels, self.counts
        )
        return self.counts + more


def outlook(assessment: Assessment, draws: list[Draw], plan: Plan) -> dict[str, Any]:
    leading, latest = assessment.leading, set(draws[-1].ids)
    scale, strata = leading.judge.answers_on(assessment.scale), []
    for stratum, count in zip(draws[0].strata, plan.counts.tolist(), strict=True):
        said = {leading.judgements[each].verdict for each in stratum.ids}
        verdicts = sorted((each for each in said if each is not None), key=scale.position)
        strata.append(
            {
                "name": stratum.name,
                "verdicts": list(dict.fromkeys(verdicts[:1] + verdicts[-1:])),
                "runs": len(stratum.ids),
                "drawn": len(latest.intersection(stratum.ids)),
                "drawn_in_all": count,
            }
        )
    about = {"judge": draws[0].judge, "runs": len(plan.strata), "labels": plan.labels, "looks": plan.looks}
    return about | {"strata": strata, "width": _width(assessment, plan)}


def _width(assessment: Assessment, plan: Plan) -> dict[str, Any] | None:
    """Of the corrected figure's interval. Classes in no order have no such figure."""
    scale, scores = assessment.scale, plan.scores
    if scale.kind == "nominal" or not plan.clusters.any():
        return None
    good, useless = expected_width(plan.strata, scores.values, scores.passes, plan.counts, plan.clusters)
    of = "win rate" if scale.kind == "pairwise" else "mean" if scale.pass_at is None else "pass rate"
    span = abs(scale.number(scale.levels[-1]) - scale.number(scale.levels[0])) if of == "mean" else 1
    return {"of": of, "good_judge": good * span, "useless_judge": useless * span}
