"""Agreement on trajectories at three levels: the whole run, each step, and the first wrong step."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judge_workbench.calibration.answers import line_up
from judge_workbench.calibration.ratings import Ratings, build_ratings, passing
from judge_workbench.judging.combine import account
from judge_workbench.judging.steps import Steps, first_wrong_step, judges_steps
from judge_workbench.records import Estimate, Label, Run, Scale, Verdicts
from judge_workbench.records.calibration import (
    Agreement,
    FirstWrongStepAgreement,
    FirstWrongStepLabels,
    LabelledLevel,
    LabelledLevels,
    LevelAgreement,
)
from judge_workbench.records.judge import JudgementCounts
from judge_workbench.records.slices import distinct_runs
from judge_workbench.records.verdict import FirstWrongStep
from judge_workbench.stats.means import proportion


@dataclass(frozen=True)
class Levels:
    """The labels of whole runs and those of steps, which are never pooled. Either may be absent."""

    run: Ratings | None
    step: Ratings | None
    steps: Steps

    @classmethod
    def of(cls, labels: Sequence[Label], runs: Sequence[Run], scale: Scale, steps: Steps) -> "Levels":
        whole = [label for label in labels if label.unit is None]
        parts = [label for label in labels if label.unit is not None]
        return cls(
            build_ratings(whole, runs, scale) if whole else None,
            replace(build_ratings(parts, runs, steps.scale), of_steps=True) if parts else None,
            steps,
        )

    @cached_property
    def first_wrong(self) -> list[tuple[Run, FirstWrongStep]]:
        """For each run with a labelled step. It is certain only if every step up to it has a consensus."""
        if self.step is None:
            return []
        is_wrong: dict[str, dict[int, bool]] = defaultdict(dict)
        passes = passing(self.step.consensus, self.step.scale)
        for run, unit, passed in zip(self.step.runs, self.step.units, passes, strict=True):
            if not np.isnan(passed):
                is_wrong[run.id][int(unit or 0)] = not passed
        return [
            (run, first_wrong_step(self.steps.taken[run.id], is_wrong[run.id]))
            for run in distinct_runs(self.step.runs)
        ]

    def describe(self) -> LabelledLevels:
        """What was labelled, beside the trivial judge of first wrong steps, which never finds one."""
        run, step = (
            LabelledLevel(items=len(each.runs), scale=each.scale) if each else None
            for each in (self.run, self.step)
        )
        if not step:
            return LabelledLevels(run=run)
        first = FirstWrongStepLabels(
            items=len(self._settled),
            unsettled=len(self.first_wrong) - len(self._settled),
            always_none=self._share([(each, wrong == "none") for each, wrong in self._settled]),
        )
        return LabelledLevels(run=run, step=step, first_wrong_step=first)

    def added_to(self, agreement: Agreement, verdicts: Verdicts) -> Agreement:
        """`agreement`, with the figures of each level that has labels."""
        run = _at_level(self.run, verdicts) if self.run else None
        if not self.step:
            return agreement.model_copy(update={"run": run})
        step, first = _at_level(self.step, verdicts), self._on_first_wrong(verdicts)
        if not judges_steps(verdicts):
            unknown = {"accuracy_all": Estimate.undefined("this judge gives no verdicts on steps")}
            step, first = step.model_copy(update=unknown), first.model_copy(update=unknown)
        return agreement.model_copy(update={"run": run, "step": step, "first_wrong_step": first})

    @cached_property
    def _settled(self) -> list[tuple[Run, FirstWrongStep]]:
        return [(run, step) for run, step in self.first_wrong if step != "uncertain"]

    def _on_first_wrong(self, verdicts: Verdicts) -> FirstWrongStepAgreement:
        """A judge that is unsure of the step counts as unscored."""
        every = [(run, step, verdicts.judgements[run.id].first_wrong_step) for run, step in self._settled]
        scored = [(run, step, said) for run, step, said in every if said not in (None, "uncertain")]
        with_fault = [(run, step == said) for run, step, said in scored if step != "none"]
        faultless = [(run, step == said) for run, step, said in scored if step == "none"]
        return FirstWrongStepAgreement(
            counts=JudgementCounts(items=len(every), scored=len(scored), unscored=len(every) - len(scored)),
            accuracy=self._share([(run, step == said) for run, step, said in scored], "no run is scored"),
            accuracy_all=self._share([(run, step == said) for run, step, said in every]),
            wrong_step_recall=self._share(with_fault, "no scored run has a step that is labelled wrong"),
            none_recall=self._share(faultless, "no scored run is labelled free of wrong steps"),
        )

    def _share(self, hits: list[tuple[Run, bool]], if_empty: str = "") -> Estimate:
        if not self._settled:
            blind = all(self.steps.taken[run.id] is None for run, _ in self.first_wrong)
            return Estimate.undefined(
                "the runs have no `messages`, so nothing shows whether an earlier step went unlabelled"
                if blind
                else "no run has a label on every step up to its first wrong one"
            )
        if not hits:
            return Estimate.undefined(if_empty)
        items = np.array([self._an_item_of[run.id] for run, _ in hits])
        design = self.step.design[items] if self.step else None
        return proportion([hit for _, hit in hits], design, exact_if_few=True)

    @cached_property
    def _an_item_of(self) -> dict[str, int]:
        """Any step of a run has that run's task and weight."""
        return {run.id: at for at, run in enumerate(self.step.runs if self.step else [])}


def _at_level(ratings: Ratings, verdicts: Verdicts) -> LevelAgreement:
    # It loads scipy.stats, and scoring needs only the rest of this module.
    from judge_workbench.calibration.agreement import accuracy_of_all, brief_agreement

    answers = line_up(verdicts, ratings)
    return LevelAgreement(
        counts=account(answers.judge, answers.with_consensus(ratings)).counts,
        **dict(brief_agreement(ratings, answers)),
        accuracy_all=accuracy_of_all(ratings, answers),
    )
