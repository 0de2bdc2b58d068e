"""`judge compare`: open the sides, compare them, store the result, and make it again for `judge report`."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from judge_workbench.datasets import is_named
from judge_workbench.errors import InputError, naming_flags, option, quoted, some
from judge_workbench.files import expanded
from judge_workbench.readers import Table
from judge_workbench.readers.data import paths_in
from judge_workbench.readers.files import holds_results
from judge_workbench.records.record import first_problem
from judge_workbench.records.slices import MAX_SLICES
from judge_workbench.scoring.comparison.matches import contenders, pairwise_rubrics
from judge_workbench.scoring.comparison.record import ComparisonRecord, MadeFrom, SideSource
from judge_workbench.scoring.comparison.summary import RunSet, summarise
from judge_workbench.scoring.scored import Scored
from judge_workbench.store.page import (
    COMPARISON,
    PAGE,
    check_comparison_writable,
    may_quote,
    read_comparison,
    write_comparison,
)
from judge_workbench.store.redaction import Redaction, redaction_of, shared
from judge_workbench.workflows.score import recorded_results
from judge_workbench.workspace.measuring import measure, require_directed
from judge_workbench.workspace.options import Options, PathLike
from judge_workbench.workspace.questions import Question
from judge_workbench.workspace.scored import redirected, rescored, scored
from judge_workbench.workspace.source import Source, open_results, open_source

log = logging.getLogger("judge_workbench")


@dataclass(frozen=True)
class ScoredSource:
    """A side that `score` has just returned, and that may be stored nowhere."""

    source: Source
    scored: Scored
    has_text: bool


def compare_sides(
    given: Sequence[Table | ScoredSource],
    folder: Path | None,
    *,
    systems: str | Sequence[str] | None,
    lower_is_better: list[str],
    higher_is_better: list[str],
    carry_error_rates: bool,
    no_text: bool,
) -> tuple[ComparisonRecord, bool]:
    """The comparison of one side or two, stored in `folder` if there is one; and whether it has text."""
    names = _system_names(systems, len(given))
    if folder:
        paths = [path for each in given if not isinstance(each, ScoredSource) for path in paths_in(each)]
        check_comparison_writable(folder, [expanded(each) for each in paths if not _is_data_set(each)])
    sets = _all_opened(given, Options.of(lower_is_better=lower_is_better, higher_is_better=higher_is_better))
    record = _compared(sets, names, carry_error_rates)
    if folder:
        made_from = MadeFrom(
            sides=[_located(*each, folder) for each in zip(given, sets, strict=True)],
            systems=names,
            carry_error_rates=carry_error_rates,
            lower_is_better=lower_is_better,
            higher_is_better=higher_is_better,
        )
        record = record.model_copy(update={"made_from": made_from})
    has_text = not no_text and all(map(_has_text, given)) and (not folder or may_quote(folder / PAGE))
    record = _redacted(record, redaction_of(*(each.scored.runs for each in sets), with_text=has_text))
    if folder:
        write_comparison(folder, record.to_dict())
    return record, has_text


def compare_again(folder: Path, *, with_text: bool) -> tuple[ComparisonRecord, str | None]:
    """A stored comparison with today's figures; or else as it was stored, and why it can't be made again."""
    record, sets, outdated = _stored(folder), list[RunSet](), None
    if (made_from := record.made_from) is None:
        outdated = "it doesn't say where its sides are"
    elif any(each.paths or each.dataset for each in made_from.sides):
        directions = Options.of(
            lower_is_better=made_from.lower_is_better, higher_is_better=made_from.higher_is_better
        )
        try:
            with naming_flags():
                sets += (_found_again(each, folder, directions) for each in made_from.sides)
                record = _compared(sets, made_from.systems, made_from.carry_error_rates)
        except InputError as error:
            outdated = str(error).removesuffix(".")
    if outdated:
        log.warning("%s can't be made again (%s), so its page is marked as out of date.", folder, outdated)
    redaction = redaction_of(*(each.scored.runs for each in sets), with_text=with_text)
    return _redacted(record, redaction), shared(outdated, redaction)


def _stored(folder: Path) -> ComparisonRecord:
    try:
        return ComparisonRecord.model_validate(read_comparison(folder))
    except ValidationError as error:
        cause = first_problem(error)
        raise InputError(
            f"{folder / COMPARISON}: this comparison is damaged ({cause}). Remove it, and compare again."
        ) from None


def _redacted(record: ComparisonRecord, redaction: Redaction | None) -> ComparisonRecord:
    return ComparisonRecord.model_validate(redaction(record.to_dict())) if redaction else record


def _has_text(data: Table | ScoredSource) -> bool:
    """What is made from results that have no text has none either."""
    if isinstance(data, ScoredSource):
        return data.has_text
    return not isinstance(data, str | os.PathLike) or may_quote(expanded(data) / PAGE)


def _system_names(systems: str | Sequence[str] | None, sides: int) -> list[str]:
    if systems is None:
        return []
    names = [each.strip() for each in systems.split(",")] if isinstance(systems, str) else list(systems)
    if len(set(names)) < len(names) or len(names) < 2 or (sides == 2 and len(names) > 2):
        wanted = "one system of each side" if sides == 2 else "two or more different systems"
        raise InputError(
            f"{option('systems')} {quoted(','.join(names))}: name {wanted}, such as "
            f"{option('systems', 'old,new')}.",
            option="systems",
        )
    return names


def _compared(sets: list[RunSet], names: list[str], carry: bool) -> ComparisonRecord:
    """Two run sets, or the systems of one."""
    sets = [replace(each, scored=replace(each.scored, carries=carry)) for each in sets]
    if len(sets) == 2 and sets[0].name == sets[1].name:
        sets = [
            RunSet(f"{each.name} ({which})", each.scored, each.places)
            for each, which in zip(sets, ("first", "second"), strict=True)
        ]
    with_pairs = [each for each in sets if pairwise_rubrics(each.scored)]
    for each in with_pairs:
        _require_systems(names, {name for run in each.scored.runs for name in contenders(run)}, each)
    if len(sets) == 1:
        sides = [] if with_pairs else _systems(sets[0], names)
    else:
        sides = (
            [_systems(each, [name])[0] for each, name in zip(sets, names, strict=True)]
            if names and not with_pairs
            else sets
        )
    return summarise(sides, with_pairs, names)


def _located(data: Table | ScoredSource, side: RunSet, folder: Path) -> SideSource:
    """Where a comparison that is stored in `folder` can find this side again."""
    name, runs_hash = side.name, side.scored.results.hash
    if isinstance(data, ScoredSource):
        paths = [data.source.out.path] if data.source.out else []
    elif isinstance(data, str) and _is_data_set(data):
        return SideSource(name=name, runs_hash=runs_hash, dataset=data)
    else:
        paths = list(map(expanded, paths_in(data)))
    return SideSource(name=name, runs_hash=runs_hash, paths=[_relative(each, folder) for each in paths])


def _is_data_set(name: PathLike) -> bool:
    return isinstance(name, str) and is_named(name) and not Path(name).is_file()


def _relative(path: Path, folder: Path) -> str:
    """So that it holds in another checkout."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return path.resolve().as_posix()


def _found_again(source: SideSource, folder: Path, directions: Options) -> RunSet:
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


def _all_opened(given: Sequence[Table | ScoredSource], directions: Options) -> list[RunSet]:
    found = [_opened(each, directions) for each in given]
    asked = [question for _, own in found for question in own]
    require_directed(directions, asked, [each for side, _ in found for each in side.scored.measured.metrics])
    return [side for side, _ in found]


def _opened(data: Table | ScoredSource, directions: Options) -> tuple[RunSet, list[Question]]:
    """The side, and the questions that `directions` were put to."""
    is_path = isinstance(data, os.PathLike) or (isinstance(data, str) and not is_named(data))
    name, asked = None, list[Question]()
    if isinstance(data, ScoredSource):
        source, found = data.source, data.scored
    elif is_path and holds_results(path := expanded(str(data))):
        source, folder = open_results(path)
        name, found = path.resolve().name, rescored(source, folder.stopped)
    else:
        source, found = _as_recorded(data, directions)
    if directions.question.directions.ways:
        found, asked = redirected(source, found, directions)
    name = name or found.results.dataset.file_name
    return RunSet(name, found, range(len(found.runs))), asked


def _as_recorded(data: Table, directions: Options) -> tuple[Source, Scored]:
    """The checks, and any verdicts that came with the runs."""
    try:
        source = open_source(data)
        results = recorded_results(source, directions)
        measured = measure(source.dataset.runs, None).with_verdicts(results.assessments)
        return source, scored(source, results, measured)
    except InputError as error:
        if error.option is None:
            raise
        raise InputError(
            f"{error}\nGive such options to `judge score --out DIR`, and compare the folders."
        ) from None


def _systems(whole: RunSet, names: list[str]) -> list[RunSet]:
    """In the order of `names`, or else of the runs."""
    places: dict[str, list[int]] = {}
    for at, run in enumerate(whole.scored.runs):
        if run.system is not None:
            places.setdefault(run.system, []).append(at)
    _require_systems(names, set(places), whole)
    if not names and len(places) < 2:
        has = "no `system` column, and no judged or labelled pairs"
        has = f"only the system {quoted(min(places))}" if places else has
        raise InputError(
            f"{whole.name} has {has}, so there is nothing to compare it with. Give a second results folder."
        )
    if len(names or places) > MAX_SLICES:
        raise InputError(
            f"{whole.name}: at most {MAX_SLICES} systems can be compared at once. "
            f"Choose with {option('systems')}.",
            option="systems",
        )
    if nameless := len(whole.places) - sum(map(len, places.values())):
        log.warning("%s: left out, as they name no system: %s runs.", whole.name, f"{nameless:,}")
    return [RunSet(name, whole.scored, places[name]) for name in names or places]


def _require_systems(names: list[str], present: set[str], where: RunSet) -> None:
    if missing := [name for name in names if name not in present]:
        flag = option("systems")
        cure = f"Choose from {some(sorted(present), 12)}." if present else f"Its runs name none: drop {flag}."
        raise InputError(f"{flag}: {where.name} has no system {quoted(missing[0])}. {cure}", option="systems")
