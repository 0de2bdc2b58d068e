"""The calls that the probes need, and how their answers become `Probes`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from judge_workbench.calibration.positions import positions_of
from judge_workbench.calibration.probes.design import Comparison, Design, Variant
from judge_workbench.calibration.probes.results import Probes, Trials, on_unit_scale
from judge_workbench.calibration.probes.subjects import subjects
from judge_workbench.calibration.probes.target import judged_field
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.calls.request import Job, Outcome
from judge_workbench.errors import InputError
from judge_workbench.judging.model import ModelJudge
from judge_workbench.records import BINARY, Judgement, Value
from judge_workbench.stats.arrays import Floats

# The smallest round size at which a judge with 3% noise passes every probe four times in five.
DEFAULT_SIZE = 120

_NONE = "probes: set --probes above 0"
_UNNAMED = "the judged text in a field named `output`, so that the probes know what to alter"
_TOO_LONG = "a judge that reads longer texts, since most of the altered ones are too long for this one"


class ProbePlan:
    """Probes of at most `size` labelled runs. With the same seed, a larger plan contains a smaller one."""

    def __init__(self, judge: ModelJudge, ratings: Ratings, size: int, seed: int) -> None:
        if size < 0:
            raise InputError("--probes is the number of runs to probe: give 0 for none, or more.")
        rubric, chat = judge.rubric, not judge.model.local
        self._step_scale = ratings.scale if ratings.of_steps else None
        if ratings.of_steps and rubric.steps:
            # The probes must measure the verdicts that are being calibrated: a run scores as its worst step.
            rubric = replace(
                rubric, scale=rubric.steps.scale, descriptions=rubric.steps.descriptions, combine="worst"
            )
        field = judged_field(rubric)
        everyone = subjects(ratings, rubric, field, seed) if field and size else []
        design = Design(everyone, rubric, size, chat=chat)
        listed = [rubric.scale.position(level) for level in rubric.descriptions] or [0.0]
        self._blank = Probes(
            BINARY if rubric.scale.graded and not chat else rubric.scale,
            bad_share=sum(each.weight for each in everyone if each.bad)
            / max(sum(each.weight for each in everyone), 1),
            best_option_first=listed[0] > listed[-1],
            deterministic=not chat,
            obstacle=_NONE if not size else None if field else _UNNAMED,
        )
        self.variants, comparisons = design.variants, design.comparisons
        try:
            self._judges = _judges(judge, self.variants)
        except InputError:
            self._blank = replace(self._blank, obstacle=_TOO_LONG)
            self._judges, self.variants, comparisons = [], [], []
        self._layout = _layout(comparisons)

    @property
    def jobs(self) -> list[Job[Judgement]]:
        """The unaltered runs' jobs repeat the judge's own requests, so they cost nothing more."""
        return [job for judge in self._judges for job in judge.jobs]

    def conclude(self, outcomes: Iterator[Outcome[Judgement]]) -> Probes:
        """Takes the probes' outcomes, in the order of `jobs`, from the front of `outcomes`."""
        found = {
            key: each for judge in self._judges for key, each in judge.conclude(outcomes).judgements.items()
        }
        verdicts = [self._verdict(found[_name(at, variant)]) for at, variant in enumerate(self.variants)]
        return self.tabulate(positions_of(verdicts, self._blank.scale))

    def _verdict(self, judgement: Judgement) -> Value | None:
        if self._step_scale is None:
            return judgement.verdict
        graded = (unit.verdict for unit in judgement.units if unit.verdict is not None)
        return min(graded, key=self._step_scale.position, default=None)

    def tabulate(self, positions: Floats) -> Probes:
        """From the verdict on each of `variants`, as a position on the scale, with NaN for none."""
        scale = self._blank.scale
        # Place -1, for a question that wasn't repeated, finds the NaN.
        scores = np.append(positions if scale.kind == "nominal" else on_unit_scale(positions, scale), np.nan)
        trials = {}
        for kind, (first, again, altered, second_side, origin, clusters, weights) in self._layout.items():
            own = (np.where(second_side, 1 - scores[at], scores[at]) for at in (first, again, altered))
            trials[kind] = Trials(next(own), next(own), next(own), origin, clusters, weights)
        return replace(self._blank, items=len(trials["null"].first) if trials else 0, trials=trials)


def _judges(judge: ModelJudge, variants: list[Variant]) -> list[ModelJudge]:
    rubric = judge.rubric
    backwards = replace(rubric, descriptions=dict(reversed(rubric.descriptions.items())))
    if steps := rubric.steps:
        backwards = replace(
            backwards, steps=replace(steps, descriptions=dict(reversed(steps.descriptions.items())))
        )
    ways = {"plain": (rubric, 0), "again": (rubric, judge.repeats), "reversed": (backwards, 0)}
    found = []
    for asked, (wording, first_repeat) in ways.items():
        runs = [
            replace(each.run, id=_name(at, each)) for at, each in enumerate(variants) if each.asked == asked
        ]
        if runs:
            found.append(ModelJudge(wording, judge.model, runs, judge.repeats, first_repeat))
    return found


def _name(at: int, variant: Variant) -> str:
    """Unique, and clear in a warning about a run's length."""
    return f"{variant.run.id} (probe {at}, {variant.kind})"


def _layout(comparisons: list[Comparison]) -> dict[str, list[np.ndarray]]:
    """For each kind, the columns that `tabulate` reads."""
    tasks: dict[str, int] = {}
    rows = defaultdict(list)
    for each in comparisons:
        base = each.base
        again = -1 if each.again is None else each.again
        task = tasks.setdefault(base.task, len(tasks))
        rows[each.kind].append(
            (base.first, again, each.altered, base.field == "output_b", base.origin, task, base.weight)
        )
    return {kind: [np.array(column) for column in zip(*own, strict=True)] for kind, own in rows.items()}
