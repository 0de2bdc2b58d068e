"""The sides of a comparison: open them, compare them, and find them again for `judge report`."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from judge_workbench.api.results import ScoreResult
from judge_workbench.datasets import is_named
from judge_workbench.errors import InputError, quoted, some
from judge_workbench.files import expanded
from judge_workbench.readers import Table
from judge_workbench.readers.data import paths_in
from judge_workbench.readers.files import holds_results
from judge_workbench.records.slices import MAX_SLICES
from judge_workbench.scoring.comparison.matches import contenders, pairwise_rubrics
from judge_workbench.scoring.comparison.summary import Contender, summarise
from judge_workbench.scoring.scored import Scored
from judge_workbench.store.page import (
    SideSource,
)
from judge_workbench.workflows.score import recorded_results
from judge_workbench.workspace.measuring import measure, require_directed
from judge_workbench.workspace.options import Options
from judge_workbench.workspace.questions import Question
from judge_workbench.workspace.scored import redirected, rescored, scored
from judge_workbench.workspace.source import Source, open_results, open_source

log = logging.getLogger("judge_workbench")


def compared(sets: list[Contender], names: list[str], carry: bool) -> dict[str, Any]:
    """Two run sets, or the systems of one."""
    sets = [replace(each, scored=replace(each.scored, carries=carry)) for each in sets]
    if len(sets) == 2 and sets[0].name == sets[1].name:
        sets = [
            Contender(f"{each.name} ({which})", each.scored, each.places)
            for each, which in zip(sets, ("first", "second"), strict=True)
        ]
    with_pairs = [each for each in sets if pairwise_rubrics(each.scored)]
    for each in with_pairs:
        _require(names, {name for run in each.scored.runs for name in contenders(run)}, each)
    if len(sets) == 1:
        sides = [] if with_pairs else _systems(sets[0], names)
    else:
        sides = (
            [_systems(each, [name])[0] for each, name in zip(sets, names, strict=True)]
            if names and not with_pairs
            else sets
        )
    return summarise(sides, with_pairs, names)


def located(data: "Table | ScoreResult", side: Contender, folder: Path) -> SideSource:
    """Where a comparison that is stored in `folder` can find this side again."""
    source = SideSource(name=side.name, runs_hash=side.scored.results.hash)
    if isinstance(data, str) and is_named(data) and not Path(data).is_file():
        source.dataset = data
        return source
    out = data._source.out if isinstance(data, ScoreResult) else None
    for path in (expanded(each).resolve() for each in ([out.path] if out else paths_in(data))):
        try:
            # Relative, so that it holds in another checkout.
            source.paths.append(Path(os.path.relpath(path, folder.resolve())).as_posix())
        except ValueError:  # on another drive
            source.paths.append(path.as_posix())
    return source


def found_again(source: SideSource, folder: Path, directions: Options) -> Contender:
    """The side with today's verdicts and labels. Raises `InputError` if its runs are no longer there."""
    paths = [(folder.resolve() / each).resolve() for each in source.paths]
    if not (source.dataset or (paths and all(each.exists() for each in paths))):
        raise InputError(
            f"{source.name} is no longer where it was" if paths else f"{source.name} wasn't saved"
        )
    try:
        side = _opened(source.dataset or (paths[0] if len(paths) == 1 else paths), directions)[0]
    except InputError as error:
        log.warning("%s", error)
        raise InputError(f"{source.name} can't be read") from None
    if side.scored.results.hash != source.runs_hash:
        raise InputError(f"{source.name} holds other runs")
    return replace(side, name=source.name)


def opened(given: "Sequence[Table | ScoreResult]", directions: Options) -> list[Contender]:
    found = [_opened(each, directions) for each in given]
    asked = [question for _, own in found for question in own]
    require_directed(directions, asked, [each for side, _ in found for each in side.scored.measured.metrics])
    return [side for side, _ in found]


def _opened(data: "Table | ScoreResult", directions: Options) -> tuple[Contender, list[Question]]:
    """The side, and the questions that `directions` were put to."""
    is_path = isinstance(data, os.PathLike) or (isinstance(data, str) and not is_named(data))
    name, asked = None, list[Question]()
    if isinstance(data, ScoreResult):
        source, found = data._source, data._scored
    elif is_path and holds_results(path := expanded(str(data))):
        source, folder = open_results(path)
        name, found = path.resolve().name, rescored(source, folder.stopped)
    else:
        source, found = _as_recorded(data, directions)
    if directions.question.directions.ways:
        found, asked = redirected(source, found, directions)
    name = name or str(found.results.dataset.description["name"])
    return Contender(name, found, range(len(found.runs))), asked


def _as_recorded(data: Table, directions: Options) -> tuple[Source, Scored]:
    """The checks, and any verdicts that came with the runs."""
    try:
        source = open_source(data)
        results = recorded_results(source, directions)
        measured = measure(source.dataset.runs, None).with_verdicts(results.assessments)
        return source, scored(source, results, measured)
    except InputError as error:
        if " --" not in str(error):
            raise
        raise InputError(
            f"{error}\nGive such options to `judge score --out DIR`, and compare the folders."
        ) from None


def _systems(whole: Contender, names: list[str]) -> list[Contender]:
    """In the order of `names`, or else of the runs."""
    places: dict[str, list[int]] = {}
    for at, run in enumerate(whole.scored.runs):
        if run.system is not None:
            places.setdefault(run.system, []).append(at)
    _require(names, set(places), whole)
    if not names and len(places) < 2:
        has = "no `system` column, and no judged or labelled pairs"
        has = f"only the system {quoted(min(places))}" if places else has
        raise InputError(
            f"{whole.name} has {has}, so there is nothing to compare it with. Give a second results folder."
        )
    if len(names or places) > MAX_SLICES:
        raise InputError(
            f"{whole.name}: at most {MAX_SLICES} systems can be compared at once. Choose with --systems."
        )
    if nameless := len(whole.places) - sum(map(len, places.values())):
        log.warning("%s: left out, as they name no system: %s runs.", whole.name, f"{nameless:,}")
    return [Contender(name, whole.scored, places[name]) for name in names or places]


def _require(names: list[str], present: set[str], where: Contender) -> None:
    if missing := [name for name in names if name not in present]:
        cure = (
            f"Choose from {some(sorted(present), 12)}." if present else "Its runs name none: drop --systems."
        )
        raise InputError(f"--systems: {where.name} has no system {quoted(missing[0])}. {cure}")
