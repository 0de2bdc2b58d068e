"""Whether stored results are of the runs, labels and verdicts that a project's files hold today."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from judge_workbench.errors import InputError
from judge_workbench.judging.threshold import as_first_said
from judge_workbench.readers import Choices
from judge_workbench.readers.choices import spelling
from judge_workbench.readers.data import Kind, examine, name_of
from judge_workbench.records import Dataset, Judgement, Scale
from judge_workbench.records.dataset import Reading
from judge_workbench.store.manifest import same_runs
from judge_workbench.workspace.reading import reading_key, reading_of, with_levels
from judge_workbench.workspace.source import Source, open_stored

log = logging.getLogger("judge_workbench")


@dataclass(frozen=True, slots=True)
class Named:
    """Files that a project gives to one of its commands, and how it has them read."""

    command: str
    kind: Kind
    paths: Sequence[str]
    choices: Choices


def why_outdated(results: Source, named: Sequence[Named]) -> str | None:
    """`results` are as their folder holds them."""
    try:
        return next(filter(None, (_change_in(each, results, named) for each in named)), None)
    except InputError as error:
        # Apart from the reason, which is shared: the error may quote a row.
        log.warning("%s", error)
        return (
            "A file that the project names can't be read, so these results may be of other data. Restore it."
        )


def _change_in(files: Named, results: Source, named: Sequence[Named]) -> str | None:
    stored = results.dataset
    key = reading_key(files.kind, name_of(files.paths))
    before = stored.readings.get(key)
    if before is None and files.command != "score":
        return None  # They may be for another version's runs, such as the baseline's.
    origin = open_stored(files.paths, offline=True) if files.kind == "data" else None
    current = origin.dataset if origin else _read(files, stored, before)
    name = current.description["name"]
    if files.kind == "data" and not _holds(current, stored):
        return (
            f"These results are of other runs than the project's data, {name}. Run `judge score` to the end."
        )
    if origin:
        # A named set never changes, and a folder has a note of its own files.
        is_same = origin.origin is None or (
            current.readings.get(key) in (None, before)
            and _has(results, replace(current, labels=origin.labels))
        )
    elif before:
        is_same = before.digest == reading_of(current).digest
    else:
        apart = {each.kind for each in named if each.command == "score"} - {files.kind}
        if files.kind == "data":
            labels, verdicts = "labels" in apart, "verdicts" in apart
            current = replace(
                current,
                labels=[] if labels else current.labels,
                verdicts=[] if verdicts else current.verdicts,
            )
        is_same = _has(results, with_levels(current, files.choices.levels)[0])
    if is_same:
        return None
    what = "labels or recorded verdicts" if files.kind == "data" else files.kind
    return f"These results don't have the {what} that are in {name} today. Run `judge {files.command}`."


def _read(files: Named, stored: Dataset, before: Reading | None) -> Dataset:
    """Without the reader's notes and warnings. Flags that were typed at the time fill the project's gaps."""
    columns = {**(before.columns if before else stored.read_columns), **files.choices.columns}
    format = (files.choices.format or stored.read_format) if files.kind == "data" else None
    intake = examine(files.paths, replace(files.choices, format=format, columns=columns), files.kind)
    return replace(intake.dataset, skipped_rows=intake.bad.count) if intake.can_skip else intake.accepted()


def _holds(current: Dataset, stored: Dataset) -> bool:
    runs = current.runs
    if samples := stored.samples[len(current.samples) :]:
        (_, sampled_from), ids = samples[0], {run.id for run in stored.runs}
        if sampled_from != len(runs):
            return False
        runs = [run for run in runs if run.id in ids]
    return current.skipped_rows <= stored.skipped_rows and same_runs(runs, stored.runs)


def _has(results: Source, read: Dataset) -> bool:
    """For results with no note of these files: whether they hold what the files say of whole runs."""
    ids, assessments = {run.id for run in results.dataset.runs}, results.stored
    held: dict[str, set[str]] = defaultdict(set)
    for label in results.labels:
        if label.unit is None:
            held[label.id].add(label.label)
    scales = [each.scale for each in assessments] or [Scale.from_text("binary")]
    labels = [(each.id, each.label) for each in read.labels if each.id in ids and each.unit is None]
    if not _agree(labels, held, scales):
        return False
    said: dict[tuple[str | None, str], list[tuple[str, str]]] = defaultdict(list)
    for row in read.verdicts:
        if row.id in ids and row.unit is None and row.verdict:
            said[row.rubric, row.judge].append((row.id, row.verdict))
    for (rubric, judge), rows in said.items():
        asked = [e for e in assessments if e.name == rubric or (rubric is None and len(assessments) == 1)]
        for assessment in asked:
            own = [as_first_said(each) for each in assessment.verdicts if each.judge.name == judge]
            held = {key: set(_verdicts(e)) for verdicts in own for key, e in verdicts.judgements.items()}
            if not _agree(rows, held, [assessment.scale]):
                return False
    return bool(assessments) or not said


def _verdicts(judgement: Judgement) -> Iterator[str]:
    if judgement.scored:
        yield str(judgement.verdict)
    for part in (*judgement.repeats, *judgement.orders):
        yield from _verdicts(part)


def _agree(said: Iterable[tuple[str, str]], held: Mapping[str, set[str]], scales: Sequence[Scale]) -> bool:
    """A value on no scale may have met a typed `--map-label`, and then stands for one thing throughout."""

    def level(text: str) -> str | None:
        return next((spelling(str(each)) for s in scales if (each := s.parse(text)) is not None), None)

    meanings: dict[str, set[str | None]] = {}
    for run, text in said:
        if text not in (kept := held.get(run, set())):
            levels: set[str | None] = {level(each) or spelling(each) for each in kept} or {None}
            meanings[text] = meanings.get(text, levels) & levels
    return all(level(text) in levels if level(text) else levels for text, levels in meanings.items())
