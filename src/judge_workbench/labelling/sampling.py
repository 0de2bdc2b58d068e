"""Which labelled runs count as evidence: the sampling design behind them, and the split into dev and test.

The design decides what the labels can say of the other runs. The split keeps the tasks that shaped a rubric
out of its evaluation. It is a fixed hash of each run's task, with no seed to choose, so a task stays on its
side as labels are added. Rubric files hold these hashes: never change how they are made.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from judge_workbench.errors import InputError
from judge_workbench.records import Dataset, Draw, Label, Run, digest
from judge_workbench.records.draw import DrawSummary, SamplingKind, SamplingSummary
from judge_workbench.records.transcript import as_text
from judge_workbench.rubrics import Rubric
from judge_workbench.rubrics.rubric import EVERY_DEV_TASK, Tuning
from judge_workbench.stats.arrays import Flags, Floats, Ints


def best_source(labels: list[Label]) -> list[Label]:
    """People's labels, if there are any: a model's vote must not shape what judges are held to."""
    return [label for label in labels if label.source == "human"] or labels


@dataclass(frozen=True)
class Sampling:
    """The sampling design behind one rubric's labels.

    `strata` and `chosen` have an entry for each run. Without a draw there is one stratum.
    """

    kind: SamplingKind
    strata: Ints
    chosen: Flags
    """The runs that stand for the rest. One of them without a label was passed over by the raters."""
    draws: Sequence[Draw] = field(default=(), repr=False)
    outside: int = 0
    """How many labelled runs aren't chosen, as no draw led a rater to them."""
    not_reached: int = 0
    """How many drawn runs aren't chosen yet."""
    is_any_finished: bool = False
    """Whether raters came to the end of a draw."""
    pooled: frozenset[str] = frozenset()
    """The runs of a stated random sample that are chosen beside the drawn ones."""
    undrawn: "Sampling | None" = None
    """Where some runs are `outside` or `pooled`, the design of the labels that no draw chose."""

    @classmethod
    def of(
        cls, dataset: Dataset, labels: Sequence[Label], draws: Sequence[Draw], cant_tell: Sequence[Label]
    ) -> "Sampling":
        """From one rubric's labels and draws. If whole runs have labels, those of their units are ignored."""
        runs = dataset.runs
        labels = [each for each in labels if each.unit is None] or labels
        labelled, together = {each.id for each in labels}, np.zeros(len(runs), dtype=np.int64)
        if len(labelled) == len(runs) and dataset.sampling != "by-label":
            return cls("census", together, np.ones(len(runs), dtype=bool))
        come_to = reached(draws, [*labels, *cant_tell])
        if not come_to & labelled:
            return cls._as_stated(dataset, labels, cant_tell)
        ours, pooled = {each.id for each in draws}, set[str]()
        others = [e for e in labels if e.draw not in ours and not (e.adjudicated and e.id in come_to)]
        if dataset.sampling == "random":
            # Within a stratum, two simple random samples together are one.
            come_to = reached(draws, [*(each for each in labels if each.draw), *cant_tell])
            pooled = {each.id for each in others if not each.draw} - come_to
        chosen = come_to | pooled
        return cls(
            "drawn",
            strata_of(draws[0], runs),
            _among(runs, chosen),
            draws,
            outside=len(labelled - chosen),
            not_reached=sum(each not in chosen for draw in draws for each in draw.ids),
            is_any_finished=any(chosen.issuperset(each.ids) for each in draws),
            pooled=frozenset(pooled),
            undrawn=cls._as_stated(dataset, others, []) if others and labelled - come_to else None,
        )

    @classmethod
    def _as_stated(cls, dataset: Dataset, labels: Sequence[Label], cant_tell: Sequence[Label]) -> "Sampling":
        # A label that names a draw was chosen by the judge's score, whatever is said of it.
        stated = None if any(each.draw for each in labels) else dataset.sampling
        chosen = _among(dataset.runs, {each.id for each in (*labels, *cant_tell)})
        return cls(stated or "unknown", np.zeros(len(chosen), dtype=np.int64), chosen)

    @property
    def looks(self) -> int:
        """How many times the labels may have been extended after a result was seen."""
        return max(len(self.draws), 1) + bool(self.pooled)

    @property
    def weights(self) -> Floats:
        return run_weights(self.strata, np.bincount(self.strata, self.chosen))

    def summary(self) -> SamplingSummary:
        if self.kind != "drawn":
            return SamplingSummary(kind=self.kind)
        return SamplingSummary(
            kind=self.kind,
            draws=[DrawSummary(id=each.id, seed=each.seed, runs=len(each.ids)) for each in self.draws],
            strata=len(self.draws[0].strata),
            drawn=sum(len(each.ids) for each in self.draws),
            not_reached=self.not_reached,
            outside=self.outside,
            pooled=len(self.pooled) or None,
        )


def run_weights(strata: Ints, counts: Ints | Floats) -> Floats:
    """For every run, its stratum's size over the `counts` chosen from it; infinite where none was."""
    with np.errstate(divide="ignore"):
        return np.asarray((np.bincount(strata) / counts)[strata], dtype=np.float64)


def reached(draws: Sequence[Draw], looked_at: Sequence[Label]) -> set[str]:
    """Each draw's runs up to the last that a rater came to. Its order is random, so they are a draw too."""
    seen, unnamed = {each.id for each in looked_at}, {each.id for each in looked_at if not each.draw}
    drawn = {each for draw in draws for each in draw.ids}
    # Labels that name no draw are the raters' work on these, unless most of them are of other runs.
    credited = unnamed if 2 * len(unnamed & drawn) > len(unnamed) else set()
    found: set[str] = set()
    for draw in draws:
        own = credited | {each.id for each in looked_at if each.draw == draw.id}
        # A draw with no gap is a valid sample, however its runs came by their labels.
        own = seen if seen.issuperset(draw.ids) else own
        end = max((at + 1 for at, each in enumerate(draw.ids) if each in own), default=0)
        while 0 < end < len(draw.ids) and draw.ids[end] in seen:
            end += 1
        found.update(draw.ids[:end])
    return found


def strata_of(draw: Draw, runs: Sequence[Run]) -> Ints:
    """Each run's stratum."""
    codes = {each: code for code, stratum in enumerate(draw.strata) for each in stratum.ids}
    if codes.keys() != {run.id for run in runs}:
        raise InputError(
            f"The draw {draw.id} was made from other runs than these. Put it back in its own results folder."
        )
    return np.array([codes[run.id] for run in runs], dtype=np.int64)


def _among(runs: Sequence[Run], ids: set[str]) -> Flags:
    return np.array([run.id in ids for run in runs], dtype=bool)


def task_key(run: Run) -> str:
    """A short hash of the task. Runs that name none share a key where they were asked the same."""
    if run.task is not None:
        return digest(["task", run.task], 8)
    opening = next((each.get("content") for each in run.messages or () if each.get("role") == "user"), None)
    asked = run.input or opening or run.contexts or run.output
    return digest(["asked", " ".join(as_text(asked).casefold().split())] if asked else ["run", run.id], 8)


def is_dev(key: str) -> bool:
    return key[0] in "01234567"


def in_dev(runs: Sequence[Run]) -> Flags:
    return np.array([is_dev(task_key(run)) for run in runs], dtype=bool)


def task_numbers(runs: Sequence[Run]) -> Ints:
    """The keys as numbers, to cluster by. Their low bits are independent of the side."""
    return np.array([int(task_key(run), 16) for run in runs], dtype=np.int64)


def tuned_on(runs: Sequence[Run], tunings: Sequence[Tuning]) -> Flags:
    """The runs of the tasks whose labels shaped a rubric."""
    seen = frozenset().union(*(each.dev_tasks for each in tunings))
    if not seen:
        return np.zeros(len(runs), dtype=bool)
    every = EVERY_DEV_TASK in seen
    return np.array([key in seen or (every and is_dev(key)) for key in map(task_key, runs)], dtype=bool)


def spent_runs(labels: Sequence[Label], runs: Sequence[Run], rubric: Rubric | None) -> frozenset[str]:
    """The ids of the labelled runs that a calibration of this rubric must leave out."""
    if rubric is None or not rubric.tuned:
        return frozenset()
    labelled = frozenset(each.id for each in labels)
    spent = labelled & {runs[at].id for at in np.flatnonzero(tuned_on(runs, rubric.tuned)).tolist()}
    if spent == labelled:
        raise InputError(
            f"{rubric.name} was tuned on every one of these tasks, so their labels would flatter it. "
            "Label runs of other tasks."
        )
    return spent
