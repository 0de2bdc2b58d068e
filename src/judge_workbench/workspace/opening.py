"""Open DATA for a command that may write: sample it, and join it to what its `--out` folder holds."""

import logging
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import get_args

from judge_workbench.calls.settings import require_at_least
from judge_workbench.errors import InputError, quoted
from judge_workbench.readers import Table
from judge_workbench.readers.data import paths_in
from judge_workbench.records import Label, Verdicts, digest
from judge_workbench.records.draw import Stated
from judge_workbench.records.repeats import imply_tasks
from judge_workbench.records.scale import with_definitions
from judge_workbench.records.slices import grouped
from judge_workbench.store import ResultsFolder
from judge_workbench.store.label_log import standing
from judge_workbench.workspace.editions import (
    traced,
    under_known_names,
    with_earlier_texts,
    without_earlier_editions,
    without_mistaken_raters,
    without_renamed,
)
from judge_workbench.workspace.labels_given import as_drawn, overridden
from judge_workbench.workspace.matching import matched
from judge_workbench.workspace.options import DataOptions
from judge_workbench.workspace.source import Source, from_folder, joined, without_copies

log = logging.getLogger("judge_workbench")


def open_source(data: Table, options: DataOptions) -> Source:
    limit, out = options.get("limit"), options.get("out")
    require_at_least("--limit", limit, 1)
    source, given = joined(data, options)
    source = _with_sampling(source, options.get("sampling"))
    if options.get("judge_version") is not None and not source.dataset.verdicts:
        raise InputError(
            "--judge-version describes recorded verdicts, and none are given. Add --verdicts, or drop it."
        )
    in_place = source.out is not None and (out is None or source.out.path.resolve() == Path(out).resolve())
    if limit is not None and limit < len(source.dataset.runs):
        if in_place and out is not None:
            raise InputError(
                f"{out}: a sample would replace the runs that it came from. Choose another --out."
            )
        source = _sample(source, limit, options.get("seed") or 0)
    folder = source.out if out is None else ResultsFolder(Path(out))
    if folder is None:
        return _received(source)
    inputs = (
        {Path(each).resolve() for each in paths_in(data)} if source.out is None and given.files else set()
    )
    if folder.path.is_dir() and not folder.exists and folder.path.resolve() in inputs:
        raise InputError(
            f"{out}: as a results folder, its files would be read no more. Choose another --out."
        )
    folder = source.out if source.out and in_place else folder
    source = source if in_place else _in_order_of(folder, source)
    folder.check_writable(source.dataset.runs, filter(Path.is_file, given.files))
    source = source if in_place else without_copies(_bound_for(folder, source))
    labels, runs = source.dataset.labels, source.dataset.runs
    # A table in memory has no name to be known by, unless it is that of the runs.
    if given.labels is None or given.labels.files:
        labels = traced(labels, folder.path, given.choices.columns)
    if given.labels:
        absent = folder.absent_labels() if source.absent_labels is None else source.absent_labels
        skip = bool(options.get("skip_unmatched"))
        labels = matched(with_earlier_texts(labels, absent), runs, "labels", skip) if absent else labels
    sampling = source.dataset.sampling or _still_sampled(source, labels, options)
    return _received(replace(source, dataset=replace(source.dataset, labels=labels, sampling=sampling)))


def _in_order_of(folder: ResultsFolder, source: Source) -> Source:
    """If they are its runs. Ids that were made for runs with the same text go by their order, too."""
    dataset, own = source.dataset, folder.in_order(source.dataset.runs)
    if own is None:
        return source
    ids = {given: run.id for given, run in own.items()}
    labels = [replace(each, id=ids[each.id]) for each in dataset.labels]
    verdicts = [replace(each, id=ids[each.id]) for each in dataset.verdicts]
    return replace(
        source, dataset=replace(dataset, runs=list(own.values()), labels=labels, verdicts=verdicts)
    )


def _with_sampling(source: Source, stated: Stated | None) -> Source:
    """What was said of a folder's labels doesn't hold once others join them, nor the reverse."""
    if stated not in (None, *get_args(Stated)):
        raise InputError(
            f"--sampling can't be {quoted(stated)}. Give random if the labelled runs are a simple random "
            "sample, or by-label if they were picked by what people said of them."
        )
    dataset = source.dataset
    remembered = None if dataset.labels else dataset.sampling
    resamples = stated not in (None, dataset.sampling)
    now = replace(dataset, sampling=stated or remembered)
    return replace(source, dataset=now, resamples=resamples, sampled=dataset.sampling)


def _still_sampled(source: Source, arriving: list[Label], options: DataOptions) -> Stated | None:
    """It still holds if the labels that arrive are of the folder's draws, or more of the same runs."""
    draws, held = {each.id for each in source.draws}, [e for e in source.earlier_labels if not e.draw]
    undrawn = [each for each in arriving if each.draw not in draws]
    sample, runs, kept = (
        {e.id for e in own} for own in (held, undrawn, without_earlier_editions(held, arriving))
    )
    # For another question, a part of the sample is no sample.
    given = dict(options).get("rubric") or []
    names = {Path(str(each)).stem for each in (given if isinstance(given, list | tuple) else [given])}
    names |= {each.name for each in (*source.stored, *source.carried)}
    names |= {each.rubric for each in (*undrawn, *held) if each.rubric}
    is_same = runs | kept == sample and (runs == sample or not runs or len(names) < 2)
    return source.sampled if sample and is_same else None


def _bound_for(folder: ResultsFolder, source: Source) -> Source:
    """The source, with what `folder` holds on the same runs. Labels logged elsewhere travel as given ones."""
    source = replace(
        source,
        earlier_labels=_together(source.logged_labels, source.earlier_labels),
        log=[each for each in standing(source.log) if each.action == "cant-tell"],
        calibrations=[*source.calibrations, *folder.calibrations()],
        out=folder,
    )
    if not folder.is_about(source.dataset.runs):
        if folder.exists:
            log.info("%s has results for other runs, which these will replace.", folder.path)
        return _with_unchanged(folder, source)
    there = from_folder(folder)
    draws = max(source.draws, there.draws, key=len)
    if any(each != other for each, other in zip(source.draws, there.draws, strict=False)):
        raise InputError(f"{folder.path}: this folder has other draws of these runs. Choose another --out.")
    stated = source.dataset.sampling or (None if source.labels else there.dataset.sampling)
    if source.origin and source.labels and stated not in (None, there.dataset.sampling):
        there = replace(there, earlier_labels=[each for each in there.earlier_labels if each.draw])
    # Labels that were given apart from the runs stay, and so does the note of what their files had.
    readings = {key: each for key, each in there.dataset.readings.items() if key.startswith("labels ")}
    readings |= source.dataset.readings
    definitions = with_definitions(there.dataset.definitions, source.dataset.definitions.values())
    return replace(
        source,
        dataset=replace(source.dataset, sampling=stated, readings=readings, definitions=definitions),
        draws=draws,
        carried=without_renamed(there.stored, source.dataset.verdicts),
        earlier_labels=_together(there.earlier_labels, source.earlier_labels),
        log=[*source.log, *there.log],
        history=there.history + source.history,
        resamples=source.resamples if source.origin else stated not in (None, there.dataset.sampling),
        sampled=None if source.origin else there.dataset.sampling,
    )


def _with_unchanged(folder: ResultsFolder, source: Source) -> Source:
    """When other runs replace a folder's, given labels stay with each run whose id and text are the same."""
    if not folder.has_given_labels:
        return source
    try:
        there = from_folder(folder)
    except InputError:
        return source  # as scoring again is the cure for a folder that can't be read
    before, now = ({run.id: run.content_digest for run in each.dataset.runs} for each in (there, source))
    held = [*(replace(e, run_digest=before.get(e.id)) for e in there.earlier_labels), *folder.absent_labels()]
    is_here = [each.run_digest is not None and each.run_digest == now.get(each.id) for each in held]
    kept = [replace(each, carried=True) for each in compress(held, is_here)]
    stated = source.dataset.sampling or (
        there.dataset.sampling if before == now and not source.labels else None
    )
    return replace(
        source,
        dataset=replace(source.dataset, sampling=stated),
        earlier_labels=_together(kept, source.earlier_labels),
        absent_labels=[each for each, here in zip(held, is_here, strict=True) if not here],
        sampled=None,
        history=there.history + source.history,
    )


def _together(labels: list[Label], later: list[Label]) -> list[Label]:
    before, now = (grouped(each, lambda label: label.asked) for each in (labels, later))
    return [each for asked in now | before for each in overridden(before[asked], by=now[asked])]


def _received(source: Source) -> Source:
    """The labels that arrive, as the folder knows them."""
    if not source.dataset.labels:
        return source
    source = replace(
        source, earlier_labels=without_mistaken_raters(source.earlier_labels, source.dataset.labels)
    )
    labels, known = source.dataset.labels, [*source.earlier_labels, *source.logged_labels]
    if source.draws:
        labels = as_drawn(labels, source.draws, [*source.carried, *source.stored], known)
    labels = under_known_names(labels, known)
    return replace(source, dataset=replace(source.dataset, labels=labels))


def _sample(source: Source, limit: int, seed: int) -> Source:
    """A seeded sample in input order. A larger one contains a smaller one, so its calls are reused."""
    dataset = source.dataset
    ids = set(sorted((run.id for run in dataset.runs), key=lambda each: digest([seed, each]))[:limit])
    runs = [run for run in dataset.runs if run.id in ids]
    imply_tasks(runs)  # as they will be when the sample is read from its own folder
    log.info("Using a sample of %s of %s runs (seed %s).", f"{limit:,}", f"{len(dataset.runs):,}", seed)

    def narrowed(verdicts: Verdicts) -> Verdicts:
        return Verdicts(
            verdicts.judge, {key: each for key, each in verdicts.judgements.items() if key in ids}
        )

    return Source(
        replace(
            dataset,
            runs=runs,
            labels=[each for each in dataset.labels if each.id in ids],
            verdicts=[each for each in dataset.verdicts if each.id in ids],
            samples=(*dataset.samples, (seed, len(dataset.runs))),
        ),
        [replace(each, verdicts=list(map(narrowed, each.verdicts))) for each in source.stored],
        earlier_labels=[each for each in source.earlier_labels if each.id in ids],
        log=[each for each in source.log if each.label.id in ids],
        calibrations=source.calibrations,
        origin=source.origin,
        draws=[each.among(ids) for each in source.draws],
        history=source.history,
        resamples=source.resamples,
    )
