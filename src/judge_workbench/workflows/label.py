"""`judge label`: open a rubric's results, draw runs, and export or import sheets."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from judge_workbench.calibration.sample_size import NoTrustForecast, TrustForecast, forecast
from judge_workbench.calls.model import require_at_least
from judge_workbench.errors import InputError, counted, option, quoted, some
from judge_workbench.labelling.draws import (
    SECOND_SHARE,
    DrawPlan,
    ExpectedWidth,
    StratumCounts,
    interval_width,
    new_draw,
    stratum_counts,
)
from judge_workbench.labelling.job import LabellingJob, LabellingProgress, answered, progress
from judge_workbench.labelling.sheets.blank import blank_sheets, check_paths, encoded, files_for, write_files
from judge_workbench.labelling.sheets.filled import check_rows, draws_named, merge, read_rows
from judge_workbench.records import Assessment, Draw, Status
from judge_workbench.records.label import Asked, Entry
from judge_workbench.records.label import Source as LabelSource
from judge_workbench.records.record import Omitted, Record
from judge_workbench.records.run import folded
from judge_workbench.rubrics.schema import Trust
from judge_workbench.store import ResultsFolder
from judge_workbench.workspace.options import PathLike
from judge_workbench.workspace.questions import Question, questions
from judge_workbench.workspace.source import Source, open_results

log = logging.getLogger("judge_workbench")


class DrawOutcome(Record):
    """The draw that `-n` made, or went on with."""

    id: str
    runs: int
    second: int
    """How many of them a second rater labels too."""
    seed: int
    resumed: bool
    """Whether it was stored already, unfinished, with this size and seed."""


class StepLevelTrust(Record):
    """The trust verdict rests on labels of steps, for which there is no forecast."""

    chance: None = None
    level: Literal["step"] = "step"


class DrawForecast(Record):
    """What a rubric's draws will show once they are labelled, worked out before anyone labels."""

    judge: str
    """The judge whose scores made the strata."""
    runs: int
    labels: int
    looks: int
    """How many draws there are. Each is a look at the result, and widens the intervals."""
    strata: list[StratumCounts]
    width: ExpectedWidth | None
    verdict: TrustForecast | NoTrustForecast | StepLevelTrust


class ExportedSheet(Record):
    """A blank sheet. Label Studio's has two files: the tasks, and then the labelling config."""

    files: list[str]
    runs: int
    rater: str | None
    labels: list[str]
    """What a rater may write."""


class LabelVersion(Record):
    """A label before or after an import changed it."""

    label: str | None
    """`None` is "can't tell"."""
    source: LabelSource
    note: str | None


class ChangedLabel(Record):
    """A stored label that a sheet supersedes."""

    id: str
    unit: str | None
    rater: str
    from_: LabelVersion = Field(validation_alias="from", serialization_alias="from")
    to: LabelVersion


class ImportedLabels(Record):
    """What filled sheets added to the label log."""

    raters: list[str]
    new: int
    new_steps: int
    changed: list[ChangedLabel]
    unchanged: int
    empty: int
    recovered_ids: dict[str, str]
    """For each id that a spreadsheet changed, what it became."""


class LabellingRecord(Record):
    """What one `judge label` command did, and the progress after it."""

    format: int = 1
    results: str
    rubric: str
    several_rubrics: bool
    dry_run: bool
    draw: Omitted[DrawOutcome] = None
    outlook: Omitted[DrawForecast] = None
    exported: Omitted[list[ExportedSheet]] = None
    imported: Omitted[ImportedLabels] = None
    progress: LabellingProgress


@dataclass(frozen=True)
class OpenedRubric:
    """One rubric of a results folder, with its labels and its judges' verdicts."""

    source: Source
    folder: ResultsFolder
    question: Question
    assessment: Assessment

    def job(self) -> LabellingJob:
        question, logged = self.question, set(self.source.logged_labels)
        return LabellingJob(
            self.folder,
            question.name,
            question.scale,
            question.rubric,
            question.steps,
            {run.id: run for run in self.source.dataset.runs},
            [each for each in question.labels if each not in logged],
            self._as_written(question.binding.wordings[question.name]),
        )

    def _as_written(self, wordings: Sequence[Asked]) -> list[Asked]:
        """A line with no wording is for its rubric's first, and one with no rubric for the folder's first."""
        first = [self.source.history.under(each.name)[0].asked for each in self.source.stored]
        bare: list[Asked] = [(name, None) for name, digest in first if (name, digest) in wordings]
        return [*[(None, None)] * (first[0] in wordings), *bare, *wordings]


@dataclass(frozen=True)
class DrawRequest:
    """The values of `-n`, `--seed` and `--second`."""

    size: int
    seed: int = 0
    second: float | None = None

    def __post_init__(self) -> None:
        if self.size is not None and self.size < 1:
            raise InputError(f"-n can't be {self.size}. Give a number of at least 1.")
        require_at_least("seed", self.seed, 0)
        if self.second is not None and not 0 <= self.second <= 1:
            raise InputError(f"--second can't be {self.second:g}. Give a share from 0 to 1, such as 0.2.")


@dataclass(frozen=True)
class Labelling:
    """A command's record, with the job that the labelling page goes on with."""

    job: LabellingJob
    record: LabellingRecord

    def updated(self) -> LabellingRecord:
        """The record, with the labels that have been given since."""
        return self.record.model_copy(update={"progress": progress(self.job)})


def open_rubric(results: PathLike, rubric: str | None) -> OpenedRubric:
    """The folder's only rubric, or the one named."""
    source, folder = open_results(results)
    names = [each.name for each in source.stored]
    if not names:
        raise InputError(
            f"{results}: no judge has scored these runs. Run `judge score {results} --rubric NAME` first."
        )
    if rubric is None and len(names) > 1:
        raise InputError(
            f"{results}: which rubric? Add {option('rubric')} with one of {some(names, 10)}.", option="rubric"
        )
    if rubric is not None and rubric not in names:
        raise InputError(
            f"{option('rubric')} {quoted(rubric)}: {results} has no such rubric. It has {some(names, 10)}.",
            option="rubric",
        )
    place = names.index(rubric) if rubric else 0
    return OpenedRubric(source, folder, questions(source)[place], source.stored[place])


def prepare(
    results: Path,
    rubric: str | None,
    request: DrawRequest | None,
    *,
    sheets: list[Path],
    raters: list[str],
    dry_run: bool = False,
) -> Labelling:
    """Draw, if there is a `request`, and write the `sheets`: the first rater's, and then the second's."""
    opened = open_rubric(results, rubric)
    job = _job(opened)
    outcome = expected = None
    with _locked(opened.folder, dry_run):
        check_paths(sheets, opened.folder.path)
        draws = job.draws()
        if request is None and not draws:
            changed = " as it is worded now" * any(e.rubric == job.name for e in opened.source.draws)
            raise InputError(
                f"{results}: nothing has been drawn for {job.name}{changed}. Add -n, as in -n 100."
            )
        draw = _plan_draw(opened, job, request) if request else None
        raters = [_as_known(each, job) for each in raters]
        blanks = blank_sheets(job, [draw] if draw else draws, raters, len(sheets))
        files = encoded(sheets, blanks)
        if draw:
            resumed = draw in draws
            outcome = DrawOutcome(
                id=draw.id, runs=len(draw.ids), second=len(draw.second), seed=draw.seed, resumed=resumed
            )
            expected = _forecast(opened, draws if resumed else [*draws, draw], resumed or not dry_run)
            # Only now, so that nothing but a failed write can come between the draw and its sheet.
            if not (resumed or dry_run):
                opened.folder.add_draw(draw)
        if not dry_run:
            write_files(files)
    exported = [
        ExportedSheet(
            files=list(map(str, files_for(sheet))),
            runs=len(blank.items),
            rater=blank.rater,
            labels=blank.choices or [str(job.scale)],
        )
        for sheet, blank in zip(sheets, blanks, strict=True)
    ]
    record = LabellingRecord(
        results=str(opened.folder.path),
        rubric=job.name,
        several_rubrics=len(opened.source.stored) > 1,
        dry_run=dry_run,
        draw=outcome,
        outlook=expected,
        exported=exported,
        progress=progress(job),
    )
    return Labelling(job, record)


def import_sheets(
    results: Path, rubric: str | None, sheets: list[Path], *, rater: str | None, dry_run: bool = False
) -> LabellingRecord:
    """Add the labels of filled sheets to the log: all of them or, if any row has a problem, none."""
    rows = [row for sheet in sheets for row in read_rows(sheet)]
    # The draws name the rubric, which opening the folder needs.
    draws = ResultsFolder(results.expanduser()).draws() or open_results(results)[0].draws
    if not draws:
        raise InputError(
            f"{results}: nothing has been drawn here, so the sheet is another folder's. For labels that no "
            f"draw chose, use `judge calibrate {results} --labels FILE`."
        )
    named = draws_named(rows, draws)
    opened = open_rubric(results, rubric or (named or draws)[-1].rubric)
    _require_own(named, opened, sheets[0], is_chosen=rubric is not None)
    filled = check_rows(rows, opened.job())
    if not filled.entries:
        raise InputError(f"{sheets[0]}: no row has a label. Fill in the column `label`, and save the file.")
    with _locked(opened.folder, dry_run):
        merged = merge(filled.entries, opened.job(), rater)
        if merged.to_record and not dry_run:
            opened.job().record(merged.to_record)
    return LabellingRecord(
        results=str(opened.folder.path),
        rubric=opened.question.name,
        several_rubrics=len(opened.source.stored) > 1,
        dry_run=dry_run,
        imported=ImportedLabels(
            raters=merged.raters,
            new=sum(each.label.unit is None for each in merged.new),
            new_steps=sum(each.label.unit is not None for each in merged.new),
            changed=[_change(before, after) for before, after in merged.changed],
            unchanged=merged.same,
            empty=filled.empty,
            recovered_ids=filled.recovered,
        ),
        progress=progress(_job(opened)),
    )


def _plan_draw(opened: OpenedRubric, job: LabellingJob, request: DrawRequest) -> Draw:
    """The rubric's last draw if the request repeats it and it is unfinished; or else a new one, unstored."""
    earlier, done = job.draws(), answered(job)
    left = len(job.runs) - sum(len(each.ids) for each in earlier)
    if earlier and _repeats(request, earlier[-1], left) and not done.issuperset(earlier[-1].ids):
        if request.second is not None and round(request.second * len(earlier[-1].ids)) != len(
            earlier[-1].second
        ):
            log.warning("--second is ignored, as a draw's share for a second rater is fixed when it is made.")
        return earlier[-1]
    if not left:
        raise InputError(
            f"{opened.folder.path}: all {len(job.runs):,} runs are drawn. Leave out -n to go on with them."
        )
    _require_verdicts(opened)
    if request.size > left:
        log.warning("This takes all that is left to draw: %s.", counted(left, "run"))
    labelled = {each.id for each in opened.question.labels if each.unit is None}
    if labelled >= job.runs.keys():
        log.warning("Every run has a label already, so none is needed: `judge calibrate` can use those.")
    elif labelled and not earlier:
        log.warning(
            "Once this draw has labels, results rest on its runs alone. Of the %s here, only those that it "
            "takes will count.",
            counted(len(labelled), "labelled run"),
        )
    if unfinished := sum(each not in done for draw in earlier for each in draw.ids):
        log.warning(
            "Earlier draws have %s left to label. Without -n, this command goes on with those.",
            counted(unfinished, "run"),
        )
    draw = new_draw(
        opened.assessment,
        opened.source.dataset.runs,
        earlier,
        size=min(request.size, left),
        seed=request.seed,
        second_share=SECOND_SHARE if request.second is None else request.second,
        others=len(opened.folder.draws()) - len(earlier),
    )
    return replace(draw, question_digest=opened.question.wording.digest)


def _repeats(request: DrawRequest, last: Draw, left: int) -> bool:
    return request.seed == last.seed and min(request.size, left + len(last.ids)) == len(last.ids)


def _require_verdicts(opened: OpenedRubric) -> None:
    """The first draw's strata are kept for good, so they shouldn't come from a run that broke off."""
    said = opened.assessment.leading.judgements.values()
    unjudged = sum(not each.scored and each.status is not Status.NOT_APPLICABLE for each in said)
    if 2 * unjudged <= len(said):
        return
    finding = f"{unjudged:,} of {len(said):,} runs have no verdict"
    if opened.folder.stopped or any(each.status is Status.NOT_RUN for each in said):
        raise InputError(
            f"{opened.folder.path}: {finding}, as scoring stopped early, and a draw goes by the verdicts. "
            f"Finish it first, with `judge score {opened.folder.path}`."
        )
    log.warning("%s, so the judge will add little to these labels.", finding)


def _forecast(opened: OpenedRubric, draws: list[Draw], is_stored: bool) -> DrawForecast:
    assessment, runs, rubric = opened.assessment, opened.source.dataset.runs, opened.question.rubric
    plan, trust = DrawPlan.of(assessment, runs, draws), rubric.trust if rubric else Trust()
    by_run = rubric is None or rubric.calibration_level == "run"
    return DrawForecast(
        judge=draws[0].judge,
        runs=len(runs),
        labels=plan.labels,
        looks=plan.looks,
        strata=stratum_counts(assessment, draws, plan),
        width=interval_width(assessment, plan),
        verdict=forecast(assessment, runs, trust, plan, is_stored=is_stored) if by_run else StepLevelTrust(),
    )


def _job(opened: OpenedRubric) -> LabellingJob:
    """Where every run came with a label, those labels would leave a rater nothing to try."""
    job = opened.job()
    covered = {each.id for each in job.given if each.unit is None} >= job.runs.keys()
    return replace(job, given=[]) if covered else job


def _as_known(rater: str, job: LabellingJob) -> str:
    known = (each.label.rater for each in job.entries())
    return next((each for each in known if folded(each) == folded(rater)), rater)


def _require_own(named: list[Draw], opened: OpenedRubric, sheet: Path, *, is_chosen: bool) -> None:
    ours, name = {each.id for each in opened.question.draws}, opened.question.name
    other = next((each for each in named if each.id not in ours), None)
    if other and other.rubric == name:
        raise InputError(
            f"{sheet}: this sheet asked an earlier question, as the construct or the scale of {name} has "
            f"changed since. Draw a new one; or, if it is the same question in other words, first run "
            f"`judge score {opened.folder.path} --keep-labels`."
        )
    if other and is_chosen:
        raise InputError(
            f"--rubric {quoted(name)}: this sheet was drawn for {other.rubric}. Leave out --rubric."
        )
    if other:
        rubrics = some(sorted({each.rubric for each in named}))
        raise InputError(f"These rows are for several rubrics ({rubrics}). Import a sheet for each.")


def _locked(folder: ResultsFolder, dry_run: bool) -> AbstractContextManager[object]:
    """So that two commands at once can't draw the same runs, or import the same labels."""
    return nullcontext() if dry_run else folder.locked()


def _change(before: Entry, after: Entry) -> ChangedLabel:
    old, new = (
        LabelVersion(label=each.label.label or None, source=each.label.source, note=each.note)
        for each in (before, after)
    )
    return ChangedLabel(id=after.label.id, unit=after.label.unit, rater=after.label.rater, from_=old, to=new)
