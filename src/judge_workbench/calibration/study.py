"""What a calibration is computed from, and the part of its record that says so."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from judge_workbench.calibration import population
from judge_workbench.calibration.agreement import agreement, headline, stability
from judge_workbench.calibration.answers import Answers, line_up, on_pass_mark
from judge_workbench.calibration.bias import bias_tests, controls
from judge_workbench.calibration.bias.probes import Probes
from judge_workbench.calibration.levels import Levels
from judge_workbench.calibration.ranking import lead_score, over_trivial, ranking, trivial_judges
from judge_workbench.calibration.raters import among_raters, human_ceiling
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.calibration.requirements import Evidence, allowed_gap
from judge_workbench.calibration.verdict import MOST_PASSED_OVER, PROBED, Finding, verdict
from judge_workbench.calibration.weighting import Reach, Weighting, describe_origin
from judge_workbench.errors import some
from judge_workbench.judging.tally import account, count_shortened
from judge_workbench.records import Assessment, Dataset, Estimate, JudgeInfo, Verdicts
from judge_workbench.records.estimate import plain
from judge_workbench.records.judge import JUDGE_KINDS
from judge_workbench.records.slices import distinct_runs, slices
from judge_workbench.rubrics import Rubric
from judge_workbench.rubrics.trust import BIAS_TESTS, Trust
from judge_workbench.stats.rogan_gladen import ErrorRates, error_rates
from judge_workbench.store.calibrations import FORMAT
from judge_workbench.store.manifest import runs_hash
from judge_workbench.version import __version__


@dataclass(frozen=True)
class Study:
    """Everything that a calibration is computed from."""

    dataset: Dataset
    assessment: Assessment
    ratings: Ratings
    rubric: Rubric | None
    trust: Trust
    alt_epsilon: float
    labels_hash: str
    weighting: Weighting
    reach: Reach
    probes: dict[str, Probes] = field(default_factory=dict)
    own_systems: Sequence[str] = ()
    by: Sequence[str] = ()
    stopped: str | None = None
    levels: Levels | None = None
    """For trajectories. `ratings` is then the level that the verdict rests on."""
    question_digest: str | None = None
    """Of the rubric's construct and scale, if it states them."""
    not_applicable: int = 0
    """How many labelled runs are left out, as their tests don't have the check."""

    @property
    def level(self) -> str:
        """What the labelled items are: run, step, passage or claim; or unit, where no rubric says."""
        if self.ratings.units[0] is None:
            return "run"
        if self.ratings.of_steps:
            return "step"
        return self.rubric.unit if self.rubric and self.rubric.unit != "run" else "unit"


def provenance(study: Study) -> dict[str, Any]:
    ratings, stated = study.ratings, study.rubric.trust.stated if study.rubric else None
    runs = distinct_runs(ratings.runs)
    return {
        "version": __version__,
        "date": datetime.now(UTC).date().isoformat(),
        "stopped": study.stopped,
        "rubric": study.assessment.name,
        "rubric_version": study.rubric.version if study.rubric else None,
        "question_digest": study.question_digest,
        "level": study.level,
        "scale": ratings.scale.to_dict(),
        **({"run_scale": study.assessment.scale.to_dict()} if ratings.of_steps else {}),
        **({"levels": study.levels.describe()} if study.levels else {}),
        "trust": {
            "stated": stated,
            "overrides": {
                key: value for key, value in study.trust.stated.items() if (stated or {}).get(key) != value
            },
            "ceiling_gap": allowed_gap(study.trust),
        },
        "data": {**study.dataset.description, "hash": runs_hash(runs), "labels_hash": study.labels_hash},
        **({"tuned_on": len(study.weighting.tuned_on)} if study.weighting.tuned_on else {}),
        **({"not_applicable": study.not_applicable} if study.not_applicable else {}),
        "sampling": describe_origin(study.weighting.sampling, ratings, study.reach),
        "population": population.describe(study.weighting.runs if study.reach.drawn else runs),
    }


def calibration_record(study: Study) -> dict[str, Any]:
    ratings, assessment = study.ratings, study.assessment
    everyone = [line_up(verdicts, ratings) for verdicts in assessment.verdicts]
    trivial = trivial_judges(ratings)
    humans = among_raters(ratings)
    judges: list[dict[str, Any]] = []
    for verdicts, answers in zip(assessment.verdicts, everyone, strict=True):
        judges.append(_judge(study, verdicts, answers, everyone, trivial, humans["alpha"], earlier=judges))
    record: dict[str, Any] = plain(
        {
            "format": FORMAT,
            **provenance(study),
            "humans": humans,
            "judges": judges,
            "trivial": [
                {
                    "name": each.judge.name,
                    "score": lead_score(ratings, each),
                    "agreement": headline(ratings, each),
                }
                for each in trivial
            ],
            "ranking": ranking(ratings, everyone),
        }
    )
    return record


def _judge(
    study: Study,
    verdicts: Verdicts,
    answers: Answers,
    everyone: list[Answers],
    trivial: list[Answers],
    rater_alpha: Estimate,
    earlier: list[dict[str, Any]],
) -> dict[str, Any]:
    ratings, judge, probes = study.ratings, answers.judge, study.probes.get(answers.judge.name)
    agreed = agreement(ratings, answers, alt_epsilon=study.alt_epsilon)
    ceiling, leads = human_ceiling(ratings, answers), over_trivial(ratings, answers, trivial)
    members = judge.members
    others = [
        each
        for each in everyone
        if each is not answers and not each.judge.is_composite and each.judge.name not in members
    ]
    tolerances = {name: value for name, value in study.trust.stated.items() if name in BIAS_TESTS}
    bias = bias_tests(
        ratings,
        answers,
        others,
        probes=probes,
        tolerances=tolerances,
        own_systems=study.own_systems,
        rubric=study.rubric,
    )
    obstacles = [
        *_mixed_snapshots(
            study, [each.judge for each in everyone if each.judge.name in (judge.name, *members)]
        ),
        *_unprobed_members([each for each in earlier if each["name"] in members]),
    ]
    of_runs = [verdicts.judgements[run.id] for run in distinct_runs(ratings.runs)]
    return {
        "name": judge.name,
        "kind": judge.kind,
        "fingerprint": judge.fingerprint,
        "setup": judge.setup.to_dict(),
        **verdict(
            ratings,
            answers,
            study.trust,
            Evidence(agreed, ceiling, leads, rater_alpha),
            bias,
            obstacles,
            study.reach,
        ),
        **account(judge, answers.with_consensus(ratings)).to_dict(),
        **({"shortened": cut.to_dict()} if (cut := count_shortened(of_runs)) else {}),
        "cost_per_1000": _cost_per_1000(ratings, verdicts),
        "agreement": agreed | (study.levels.agreement(verdicts) if study.levels else {}),
        "error_rates": _error_rates(study, answers),
        "ceiling": ceiling,
        "over_trivial": leads,
        "stability": stability(ratings, answers),
        "bias": bias,
        "controls": controls(probes) if probes else None,
        "slices": {column: _sliced(ratings, answers, column) for column in study.by},
    }


def _error_rates(study: Study, answers: Answers) -> dict[str, Any] | None:
    """What `judge score` carries over to runs that have no labels."""
    ratings = study.ratings
    if ratings.scale.pass_at is None or study.level != "run":
        return None
    if study.reach.unseen or study.reach.passed_over_share > MOST_PASSED_OVER:
        unknown = Estimate.undefined("the calibration's labels left too much of its draw unlabelled")
        return ErrorRates(unknown, unknown, 0.0).to_dict()
    both = on_pass_mark(ratings, answers).scored
    design = both.design
    return error_rates(both.truth, both.judged, design.clusters, design.weights, design.drawn).to_dict()


def _cost_per_1000(ratings: Ratings, verdicts: Verdicts) -> float | None:
    weights = dict(zip((run.id for run in ratings.runs), ratings.design.each.tolist(), strict=True))
    costs = [verdicts.judgements[each].cost_usd for each in weights]
    if None in costs:
        return None
    return round(1000 * float(np.average(np.array(costs), weights=list(weights.values()))), 6)


def _mixed_snapshots(study: Study, judges: list[JudgeInfo]) -> list[Finding]:
    """A calibration vouches for one model, and can't where several take turns under one name."""
    found = []
    for judge in judges:
        probes = study.probes.get(judge.name)
        models = sorted({*judge.snapshots, *(probes.snapshots if probes else ())})
        if len(models) > 1:
            reason = f"Several models answer as {judge.name} ({some(models)}), so it is not one judge."
            cure = "Name one snapshot in --model; or, once only one answers, calibrate with a new --cache."
            found.append(Finding("inconclusive", reason, cure))
    return found


def _unprobed_members(members: list[dict[str, Any]]) -> list[Finding]:
    """A panel isn't probed itself, so it rests on its live members' probes."""
    return [
        Finding(
            "inconclusive",
            f"Its member {member['name']} has not passed every probe.",
            f"Replace {member['name']}, or have it pass its probes.",
        )
        for member in members
        if JUDGE_KINDS[member["kind"]].can_be_probed
        and any(member["bias"][name]["status"] not in ("pass", "not-applicable") for name in PROBED)
    ]


def _sliced(ratings: Ratings, answers: Answers, column: str) -> dict[str, Any]:
    found = {}
    for value, places in slices(ratings.runs, column).items():
        items = np.array(places)
        part, said = ratings.subset(items), answers.subset(items)
        found[value] = {
            "counts": account(said.judge, said.judgements).counts.to_dict(),
            **headline(part, said),
        }
    return found
