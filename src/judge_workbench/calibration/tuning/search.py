"""Try changes to a judge one after another, and keep those that help. Only dev is ever in sight."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from judge_workbench.calibration.tuning.editor import Edit, cases, edit_job
from judge_workbench.calibration.tuning.examples import pick_examples
from judge_workbench.calibration.tuning.fitting import fits
from judge_workbench.calibration.tuning.sample import Sample
from judge_workbench.calibration.tuning.yardstick import TIE, Yardstick, classes, credit
from judge_workbench.calls.model import Model
from judge_workbench.calls.request import Job, Outcome
from judge_workbench.judging.regrade import under_threshold, without_threshold
from judge_workbench.records import Run, Verdicts
from judge_workbench.rubrics import Rubric
from judge_workbench.rubrics.rewrite import reworded
from judge_workbench.rubrics.rubric import Threshold

log = logging.getLogger("judge_workbench")


@dataclass(frozen=True)
class Candidate:
    """A wording, with its verdicts on dev as they were said."""

    rubric: Rubric
    verdicts: Verdicts
    example_tasks: frozenset[str]
    changes: tuple[str, ...] = ()

    def under(self, threshold: Threshold | None) -> Verdicts:
        thresholds = {self.verdicts.judge.name: threshold} if threshold else {}
        return under_threshold(self.verdicts, replace(self.rubric, thresholds=thresholds))


@dataclass
class Search:
    dev: Sample
    yardstick: Yardstick
    judge: Callable[[Rubric, list[Run]], Verdicts]
    notes: Mapping[str, str]
    best: Candidate
    trials: list[dict[str, Any]] = field(default_factory=list)

    def try_examples(self, count: int) -> None:
        best = self.best
        picked = pick_examples(self._fair_to(best), best.verdicts, best.rubric, self.notes, count)
        if not picked:
            return self._skip("examples", "too few clear disagreements are fit to be examples")
        change = f"added {len(picked)} example{'s' * (len(picked) > 1)} from dev"
        rubric = reworded(best.rubric, more_examples=list(picked.values()))
        return self._try("examples", change, rubric, best.example_tasks.union(picked))

    def try_edits(self, editor: Model, rounds: int, ask: Callable[[Job[Edit]], Outcome[Edit]]) -> None:
        unhelpful: list[str] = []
        for turn in range(rounds):
            best = self.best
            shown = cases(self._fair_to(best), best.verdicts, best.rubric, self.notes, turn)
            if not shown:
                self._skip("instructions", "no clear disagreement is left to show the editor")
                break
            outcome = ask(edit_job(editor, best.rubric, shown, unhelpful, turn))
            if (edit := outcome.value) is None:
                self._skip("instructions", f"{editor.name} gave no usable edit. {outcome.problem}")
            elif edit.instructions == best.rubric.instructions:
                self._skip("instructions", f"{editor.name} changed nothing")
            else:
                rubric = reworded(best.rubric, instructions=edit.instructions)
                self._try("instructions", f"{editor.name} edited: {edit.summary}", rubric, best.example_tasks)
                unhelpful += [edit.summary] * (self.best is best)

    def settle_threshold(self) -> Threshold | None:
        """The threshold to go with the best wording, which may be the one that it has, or none."""
        best, sample = self.best, self._fair_to(self.best)
        options = self._options(best, sample)
        (before, as_it_is), (threshold, score) = options[0], _first_best(options)
        if threshold != before:
            change = f"passes at {threshold}" if threshold else "removed the threshold"
            self._note("threshold", change, sample, as_it_is, score)
            self.best = replace(best, changes=(*best.changes, change))
        elif any(fits(sample, best.verdicts, self.yardstick)):
            self._skip("threshold", f"no other beats its {as_it_is:.1%} on dev")
        else:
            has_mark = self.dev.scale.pass_at is not None
            self._skip(
                "threshold",
                "the judge gives no grade or probability" if has_mark else "there is no pass mark",
            )
        return threshold

    def _try(self, kind: str, change: str, rubric: Rubric, example_tasks: frozenset[str]) -> None:
        """Both wordings are scored on the same runs, and each with its best threshold."""
        sample = self.dev.without(example_tasks)
        if set(classes(sample)) != set(classes(self._fair_to(self.best))):
            return self._skip(kind, "the examples' tasks hold all of one class, which leaves none to score")
        log.info("Trying other %s on dev.", kind)
        verdicts = without_threshold(self.judge(rubric, sample.runs))
        rival = Candidate(rubric, verdicts, example_tasks, (*self.best.changes, change))
        before, after = (_first_best(self._options(each, sample))[1] for each in (self.best, rival))
        if after > before + TIE:
            self.best = rival
        return self._note(kind, change, sample, before, after)

    def _options(self, candidate: Candidate, sample: Sample) -> list[tuple[Threshold | None, float]]:
        """Each threshold with its score: the present one first, then none, then those fitted now."""
        present = candidate.rubric.thresholds.get(candidate.verdicts.judge.name)
        fixed = {
            each: self.yardstick.score(sample, credit(sample, candidate.under(each)))
            for each in (present, None)
        }
        fitted = [
            (each.threshold, each.score)
            for each in fits(sample, candidate.verdicts, self.yardstick)
            if each.threshold.grade != each.threshold.pass_at
        ]
        return [*fixed.items(), *fitted]

    def _fair_to(self, candidate: Candidate) -> Sample:
        return self.dev.without(candidate.example_tasks)

    def _note(self, kind: str, change: str, sample: Sample, before: float, after: float) -> None:
        scores = {"runs": len(sample.runs), "before": before, "after": after}
        self.trials.append({"kind": kind, "kept": after > before + TIE, "change": change, **scores})

    def _skip(self, kind: str, reason: str) -> None:
        self.trials.append({"kind": kind, "kept": False, "reason": reason})


def _first_best(options: list[tuple[Threshold | None, float]]) -> tuple[Threshold | None, float]:
    top = max(score for _, score in options)
    return next(each for each in options if each[1] >= top - TIE)
