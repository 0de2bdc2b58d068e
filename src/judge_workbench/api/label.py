"""The steps of `judge label`: draw, export and import. They are the command's own, and not public."""

import logging
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from judge_workbench.api.label_draw import Request, plan_draw
from judge_workbench.api.labelling_job import Opened, open_rubric
from judge_workbench.api.source import open_results
from judge_workbench.errors import InputError, RunStopped, quoted
from judge_workbench.files import write_whole
from judge_workbench.labelling.job import LabellingJob
from judge_workbench.labelling.outlook import outlook
from judge_workbench.labelling.progress import progress
from judge_workbench.labelling.sheets.blank import Blank
from judge_workbench.labelling.sheets.export import check_paths, files_for
from judge_workbench.labelling.sheets.filled import check_rows, rubric_of
from judge_workbench.labelling.sheets.merging import FIRST_RATER, SECOND_RATER, merge
from judge_workbench.labelling.sheets.reading import read_rows
from judge_workbench.labelling.worklist import assignments
from judge_workbench.records import Draw
from judge_workbench.records.label import Entry
from judge_workbench.store import ResultsFolder

FORMAT = 1

log = logging.getLogger("judge_workbench")


@dataclass(frozen=True)
class Labelling:
    job: LabellingJob
    names_rubric: bool
    """Whether a command for this folder has to say which rubric it means."""
    done: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        about = {"results": str(self.job.folder.path), "rubric": self.job.name}
        about_rubrics = {"several_rubrics": self.names_rubric}
        return {"format": FORMAT, **about, **about_rubrics, **self.done, "progress": progress(self.job)}


def prepare(
    results: Path,
    rubric: str | None,
    request: Request | None,
    *,
    sheets: list[Path],
    raters: list[str],
    dry_run: bool = False,
) -> Labelling:
    """Draw, if there is a `request`, and write the `sheets`: the first rater's, and then the second's."""
    opened = open_rubric(results, rubric)
    job = _job(opened)
    check_paths(sheets, opened.folder.path)
    done: dict[str, Any] = {"dry_run": dry_run}
    with _alone(opened.folder, dry_run):
        draws = job.draws()
        if request is None and not draws:
            raise InputError(f"{results}: nothing has been drawn for {job.name}. Add -n, as in -n 100.")
        draw = plan_draw(opened, job, request) if request else None
        is_new = draw is not None and draw not in draws
        draws += [draw] if draw and is_new else []
        blanks = dict(zip(sheets, _blanks(job, [draw] if draw else draws, raters, len(sheets)), strict=True))
        files = {
            path: encode(blank)
            for sheet, blank in blanks.items()
            for path, encode in files_for(sheet).items()
        }
        if draw:
            about = {"id": draw.id, "runs": len(draw.ids), "second": len(draw.second), "seed": draw.seed}
            done |= {
                "draw": about | {"resumed": not is_new},
                "outlook": outlook(opened.assessment, job, draws),
            }
        if not dry_run:
            if draw and is_new:
                opened.folder.add_draw(draw)
            _write(files)
    done["exported"] = [
        {
            "files": list(map(str, files_for(sheet))),
            "runs": len(blank.items),
            "rater": blank.rater,
            "labels": blank.choices or [str(job.scale)],
        }
        for sheet, blank in blanks.items()
    ]
    return Labelling(job, len(opened.source.stored) > 1, done)


def import_sheets(
    results: Path, rubric: str | None, sheets: list[Path], *, rater: str | None, dry_run: bool = False
) -> Labelling:
    rows = [row for sheet in sheets for row in read_rows(sheet)]
    draws = ResultsFolder(results.expanduser()).draws()
    if not draws:
        open_results(results)
        raise InputError(
            f"{results}: nothing has been drawn here, so the sheet is another folder's. For labels that no "
            f"draw chose, use `judge calibrate {results} --labels FILE`."
        )
    own = rubric_of(rows, draws)
    if rubric and own and own != rubric:
        raise InputError(f"--rubric {quoted(rubric)}: this sheet was drawn for {own}. Leave out --rubric.")
    opened = open_rubric(results, own or rubric or draws[-1].rubric)
    filled = check_rows(rows, opened.job())
    if not filled.entries:
        raise InputError(f"{sheets[0]}: no row has a label. Fill in the column `label`, and save the file.")
    with _alone(opened.folder, dry_run):
        merged = merge(filled.entries, opened.job(), rater)
        if merged.to_record and not dry_run:
            opened.job().record(merged.to_record)
    imported = {
        "raters": merged.raters,
        "new": sum(each.label.unit is None for each in merged.new),
        "new_steps": sum(each.label.unit is not None for each in merged.new),
        "changed": [_change(before, after) for before, after in merged.changed],
        "unchanged": merged.same,
        "empty": filled.empty,
        "recovered_ids": filled.recovered,
    }
    return Labelling(_job(opened), len(opened.source.stored) > 1, {"dry_run": dry_run, "imported": imported})


def _job(opened: Opened) -> LabellingJob:
    """Where every run came with a label, those labels would leave a rater nothing to try."""
    job = opened.job()
    covered = {each.id for each in job.given if each.unit is None} >= job.runs.keys()
    return replace(job, given=[]) if covered else job


def _alone(folder: ResultsFolder, dry_run: bool) -> AbstractContextManager[object]:
    """So that two commands at once can't draw the same runs, or import the same labels."""
    return nullcontext() if dry_run else FileLock(folder.path / ".draws.lock")


def _blanks(job: LabellingJob, draws: list[Draw], raters: list[str], sheets: int) -> list[Blank]:
    if not sheets:
        return []
    every = assignments(draws, [each.label for each in job.entries()])
    positions = {each: at for draw in draws for at, each in enumerate(draw.ids, start=1)}
    if sheets == 2:
        first, second = raters or (FIRST_RATER, SECOND_RATER)
        doubled = [each for each in every if each.raters_wanted > 1 and each.is_open_to(second)]
        own = [each for each in every if each.is_open_to(first) and not (each.raters and each in doubled)]
        shares = [(first, own), (second, doubled)]
    elif raters:
        shares = [(raters[0], [each for each in every if each.is_open_to(raters[0])])]
    else:
        # A second opinion needs a name, or it might be the first rater's again.
        shares = [("", [each for each in every if not each.raters])]
    for rater, todo in shares:
        if not todo:
            waiting = not rater and any(each.is_open_to(None) for each in every)
            raise InputError(
                f"Nothing is left to export{f' for {quoted(rater)}' * bool(rater)}. "
                + ("For the second rater's share, add --rater NAME. " if waiting else "")
                + "-n N draws more, and --second SHARE sets how many of them get a second rater."
            )
    blanks = [Blank.of(job, todo, positions, rater or None) for rater, todo in shares]
    if not blanks[0].items[0].texts:
        log.warning("These runs have no texts, so the rater will have to look them up by id.")
    return blanks


def _write(files: dict[Path, bytes]) -> None:
    for path, content in files.items():
        try:
            write_whole(path, [content])
        except OSError as error:
            raise RunStopped(
                f"{path}: it can't be written ({error.strerror}). The draw is stored, so --export without -n "
                "writes the same sheet."
            ) from None


def _change(before: Entry, after: Entry) -> dict[str, Any]:
    def said(entry: Entry) -> dict[str, Any]:
        return {"label": entry.label.label or None, "source": entry.label.source, "note": entry.note}

    label = after.label
    return {"id": label.id, "unit": label.unit, "rater": label.rater, "from": said(before), "to": said(after)}
