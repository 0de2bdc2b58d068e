"""A scored run set as the data that `summary.json` holds. It quotes no run, but may name one by its text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from judge_workbench.calibration.ratings import one_kind, passing
from judge_workbench.judging.tally import account, total_cost
from judge_workbench.records import Assessment, MetricKey, Run, Verdicts
from judge_workbench.records.estimate import plain
from judge_workbench.records.slices import slices
from judge_workbench.scoring.provenance import provenance
from judge_workbench.scoring.rubric_metrics import bounds, metrics_of
from judge_workbench.scoring.scored import Scored

FORMAT = 1


def summarise(scored: Scored, by: Sequence[str]) -> dict[str, Any]:
    results, measured = scored.results, scored.measured
    runs, assessments = results.dataset.runs, results.assessments
    summary: dict[str, Any] = plain(
        {
            "format": FORMAT,
            "data": results.dataset.description,
            "stopped": results.stopped,
            "counts": {
                "runs": len(runs),
                "tasks": len({run.cluster for run in runs}),
                "tool_calls": measured.tool_calls,
            },
            "metrics": scored.estimates(),
            "coverage": measured.coverage(),
            "checks": measured.setup(),
            "combined": _combined(scored),
            "rubrics": {each.name: _rubric(scored, each) for each in assessments},
            **({"people": {e.name: _people(scored, e) for e in scored.unjudged}} if scored.unjudged else {}),
            **({"raters": raters} if (raters := _raters(scored)) else {}),
            "slices": {column: _sliced(scored, column) for column in by},
            "provenance": provenance(scored),
        }
    )
    return summary


def _raters(scored: Scored) -> dict[str, list[str]]:
    """By rubric. They stay out of the provenance, which goes into reports for outsiders."""
    names = (each.name for each in (*scored.results.assessments, *scored.unjudged))
    labels = {name: one_kind(scored.evidence[name].labels) for name in names}
    return {name: sorted({e.rater for e in own if not e.adjudicated}) for name, own in labels.items() if own}


def _combined(scored: Scored) -> dict[str, Any]:
    """A rate that labels contradict keeps the judge's own figure here, and its counts heed the labels."""
    found = dict(scored.measured.combined)
    for name in found:
        if own := {
            key: each for key, each in scored.overruled_rates.items() if MetricKey.parse(key).name == name
        }:
            found[name] = scored.overruled.measured.combined[name] | {"judge_alone": own}
    return found


def _rubric(scored: Scored, assessment: Assessment) -> dict[str, Any]:
    runs, evidence, correction = (
        scored.runs,
        scored.evidence[assessment.name],
        scored.correction(assessment.name),
    )
    judges = [_judge(runs, assessment, verdicts) for verdicts in assessment.verdicts]
    lead = next(judge for judge in judges if judge["name"] == assessment.lead)
    return {
        **evidence.standing,
        "judge": assessment.lead,
        "scale": assessment.scale.to_dict(),
        **{key: lead[key] for key in ("counts", "unscored_by_status", "bounds")},
        **({"corrected": correction.describe().to_dict()} if correction else {}),
        "judges": judges,
    }


def _people(scored: Scored, assessment: Assessment) -> dict[str, Any]:
    correction, scale = scored.correction(assessment.name), assessment.scale
    assert correction is not None
    ratings = scored.labelled(assessment)
    settled = ratings.consensus[~np.isnan(ratings.consensus)] if ratings else np.empty(0)
    return {
        "scale": scale.to_dict(),
        "sources": Counter(each.source for each in scored.evidence[assessment.name].labels),
        "labelled": len(settled),
        "passed": None if scale.pass_at is None else int(passing(settled, scale).sum()),
        "metrics": correction.keys,
        "corrected": correction.describe().to_dict(),
    }


def _judge(runs: Sequence[Run], assessment: Assessment, verdicts: Verdicts) -> dict[str, Any]:
    judge, judgements = verdicts.judge, [verdicts.judgements[run.id] for run in runs]
    return {
        "name": judge.name,
        "kind": judge.kind,
        "fingerprint": judge.fingerprint,
        "setup": judge.setup.to_dict(),
        **account(judge, judgements).to_dict(),
        "bounds": bounds(
            assessment.name, list(filter(judge.covers, judgements)), judge.answers_on(assessment.scale)
        ),
        "cost_usd": total_cost(judgements),
        "metrics": metrics_of(runs, assessment, verdicts),
    }


def _sliced(scored: Scored, column: str) -> dict[str, Any]:
    runs = scored.runs
    return {
        value: {
            "runs": len(places),
            "scored": {
                each.name: sum(each.leading.judgements[runs[at].id].scored for at in places)
                for each in scored.results.assessments
            },
            "unscored": {
                each.name: each.leading.unscored([runs[at].id for at in places])
                for each in scored.results.assessments
            },
            "metrics": scored.estimates(places),
        }
        for value, places in slices(runs, column).items()
    }
