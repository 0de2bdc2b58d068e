"""`judge escalate`: accept the confident verdicts, and get a second opinion on the other runs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from judge_workbench.calibration.ratings import build_ratings
from judge_workbench.calibration.selective import Acceptance, is_complete, is_peer, select
from judge_workbench.calls.forecast import Forecast
from judge_workbench.errors import InputError, some
from judge_workbench.files import write_together
from judge_workbench.judging.combine import consensus
from judge_workbench.judging.regrade import nearest_grade
from judge_workbench.labelling.job import LabellingJob
from judge_workbench.labelling.sampling import best_source
from judge_workbench.labelling.sheets.blank import BlankSheet, check_paths, encoded
from judge_workbench.labelling.sheets.filled import check_rows, read_rows
from judge_workbench.readers.importers.importer import Problem
from judge_workbench.readers.sheet import Row
from judge_workbench.records import (
    Draw,
    JudgeInfo,
    Judgement,
    RecordedVerdict,
    Run,
    Status,
    Value,
    Verdicts,
    digest,
)
from judge_workbench.records.label import Entry
from judge_workbench.store.jsonl import write_lines
from judge_workbench.store.manifest import input_row
from judge_workbench.workflows.label import OpenedRubric, open_rubric
from judge_workbench.workflows.rounds import SelectedJudge, SharedBudget
from judge_workbench.workspace.options import Options, PathLike


@dataclass(frozen=True)
class EscalationSheet(LabellingJob):
    @classmethod
    def of(cls, job: LabellingJob) -> "EscalationSheet":
        return replace(cls(**vars(job)), steps=None)

    def draws(self) -> list[Draw]:
        """Every run in a fixed, shuffled order, so that a sheet can be read whatever is escalated by then."""
        ids = sorted(self.runs, key=lambda each: digest(["order", each]))
        pairs = ids if self.scale.kind == "pairwise" else []
        swapped = [each for each in pairs if digest(["swapped", each]) < "8"]
        texts = [[run.id, run.output, run.output_a] for run in self.runs.values()]
        return [
            Draw(
                id=f"escalated-{digest([self.name, texts], 6)}",
                number=0,
                rubric=self.name,
                judge="",
                fingerprint="",
                seed=0,
                date="",
                strata=[],
                ids=ids,
                second=[],
                swapped=swapped,
            )
        ]

    def entries(self) -> list[Entry]:
        return []

    def blank(self, runs: Sequence[Run]) -> BlankSheet:
        every, wanted = self.assignments(), {run.id for run in runs}
        positions = {each.id: at for at, each in enumerate(every, start=1)}
        return BlankSheet.of(self, [each for each in every if each.id in wanted], positions, None)

    def answers(self, rows: Sequence[Row | Problem]) -> dict[str, Value | None]:
        """By id, the consensus of those who labelled the run."""
        said = defaultdict(list)
        for entry in check_rows(rows, self).entries:
            if (value := self.scale.parse(entry.label.label)) is not None:
                said[entry.label.id].append(value)
        return {key: consensus(values, self.scale) for key, values in said.items()}


_PEOPLE = "raters"


@dataclass(frozen=True)
class Escalation:
    """Each method that acts returns what `judge escalate --json` prints."""

    opened: OpenedRubric
    selection: Acceptance
    sources: dict[str, int]

    @classmethod
    def plan(cls, results: PathLike, rubric: str | None, target: float) -> "Escalation":
        if not 0 < target < 1:
            raise InputError(
                f"--target can't be {target:g}. Give a share between 0 and 1, such as 0.1 for 10%."
            )
        opened = open_rubric(results, rubric)
        question, assessment, dataset = opened.question, opened.assessment, opened.source.dataset
        needed = assessment.leading.judge.sources
        for each in assessment.verdicts:
            if each.judge.name in needed and not is_complete(each):
                raise InputError(
                    f"{each.judge.name} has not judged every run. Run `judge score {results}` first."
                )
            if each.judge.name in needed and len(models := each.judge.snapshots) > 1:
                raise InputError(
                    f"Several models answered as {each.judge.name} ({some(models)}), so its verdicts are not "
                    f"one judge's. Run `judge score {results} --model M` with one snapshot's name."
                )
        whole = [each for each in best_source(question.labels) if each.unit is None]
        if not whole:
            raise InputError(
                f"{results}: the guarantee comes from labels of whole runs, and there are none for "
                f"{question.name}. Run `judge label {results} -n 200` first."
            )
        ratings, sampling = build_ratings(whole, dataset.runs, question.scale), question.sampling(dataset)
        return cls(
            opened,
            select(assessment, question.rubric, dataset.runs, ratings, sampling, target),
            ratings.sources,
        )

    @property
    def escalated(self) -> list[Run]:
        pairs = zip(self.opened.source.dataset.runs, self.selection.accepted, strict=True)
        return [run for run, accepted in pairs if not accepted]

    def describe(self) -> dict[str, Any]:
        dataset, lead, escalated = self.opened.source.dataset, self.opened.assessment.leading, self.escalated
        return {
            "format": 1,
            "data": dataset.description,
            "results": str(self.opened.folder.path),
            "rubric": self.opened.question.name,
            "judge": lead.judge.name,
            "counts": {
                "runs": len(dataset.runs),
                "accepted": len(dataset.runs) - len(escalated),
                "escalated": len(escalated),
                "unscored": sum(not lead.judgements[run.id].scored for run in escalated),
            },
            **self.selection.describe(),
            "sampling": self.opened.question.sampling(dataset).describe(),
            "sources": self.sources,
        }

    def forecast(self, options: Options) -> list[Forecast]:
        jobs = self._stronger(options).jobs(self.opened.question.rubric, self.escalated)
        return SharedBudget(options.calls).forecast(jobs)

    def to_model(self, options: Options) -> dict[str, Any]:
        budget, judge = SharedBudget(options.calls), self._stronger(options)
        rubric, escalated = self.opened.question.rubric, self.escalated
        verdicts = judge.verdicts(budget, rubric, escalated)
        result = self._combined(verdicts)
        if judge.model:
            made, full = (judge.calls_for(runs) for runs in (escalated, self.opened.source.dataset.runs))
            result["calls"] = {"needed": made, "saved": full - made}
        return result

    def to_sheet(self, path: Path) -> dict[str, Any]:
        check_paths([path], self.opened.folder.path)
        files = {}
        if escalated := self.escalated:
            files = encoded([path], [EscalationSheet.of(self.opened.job()).blank(escalated)])
        write_together({each: [content] for each, content in files.items()})
        return self.describe() | {"exported": list(map(str, files))}

    def from_sheet(self, path: Path) -> dict[str, Any]:
        said = EscalationSheet.of(self.opened.job()).answers(read_rows(path))
        if not said:
            raise InputError(f"{path}: no row has a label. Fill in the column `label`, and save the file.")
        judgements = {
            run.id: Judgement(Status.MISSING if said.get(run.id) is None else Status.SCORED, said.get(run.id))
            for run in self.escalated
        }
        return self._combined(
            Verdicts(JudgeInfo(name=_PEOPLE, kind="recorded", fingerprint=_PEOPLE), judgements)
        )

    def _stronger(self, options: Options) -> SelectedJudge:
        judge = SelectedJudge.chosen(self.opened.question, self.opened.source.dataset.runs, options)
        if judge.name == self.opened.assessment.lead:
            raise InputError(f"--model {judge.name} is the judge that was unsure. Name a stronger one.")
        return judge

    def _combined(self, second: Verdicts) -> dict[str, Any]:
        """A recorded judge's fingerprint comes from its name, so the name holds a hash of all its parts."""
        first, question = self.opened.assessment.leading, self.opened.question
        result, runs = self.describe(), self.opened.source.dataset.runs
        peers = [
            each.judge.fingerprint
            for each in self.opened.assessment.verdicts
            if result["confidence"] == "panel" and is_peer(each)
        ]
        rule = [
            first.judge.fingerprint,
            second.judge.fingerprint,
            result["confidence"],
            peers,
            result["threshold"],
        ]
        name = f"{first.judge.name}+{second.judge.name}@{digest(rule, 8)}"
        deciders = [first if accepted else second for accepted in self.selection.accepted]
        rows = [self._row(run, name, each) for run, each in zip(runs, deciders, strict=True)]
        stem = re.sub(r"\W+", "-", question.name)
        path = self.opened.folder.path / "escalated" / f"{stem}-{digest(rule, 8)}.jsonl"
        write_lines(path, map(input_row, rows))
        combined = {
            "judge": name,
            "second": second.judge.name,
            "path": str(path),
            "unscored": sum(not row.verdict for row in rows),
            "grades_filled_in": question.scale.graded
            and any(e.judge.pass_fail_only for e in (first, second)),
        }
        return result | {"combined": combined}

    def _row(self, run: Run, name: str, verdicts: Verdicts) -> RecordedVerdict:
        question, judgement = self.opened.question, verdicts.judgements[run.id]
        verdict, own = judgement.verdict, verdicts.judge.answers_on(question.scale)
        if verdict is not None and own != question.scale:
            verdict = nearest_grade(question.scale, passing=own.passes(verdict))
        reason = ": ".join(filter(None, [verdicts.judge.name, judgement.reason or judgement.problem]))
        return RecordedVerdict(
            run.id, name, "" if verdict is None else str(verdict), question.name, reason=reason
        )
