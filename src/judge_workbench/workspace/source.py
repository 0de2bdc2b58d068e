"""Open DATA (files, a table, a named set or a results folder), and join labels and verdicts to it."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from judge_workbench import datasets
from judge_workbench.errors import InputError, raise_problems, some
from judge_workbench.files import expanded
from judge_workbench.readers import Table
from judge_workbench.readers.apart import POOLED, name_key
from judge_workbench.readers.data import paths_in
from judge_workbench.readers.files import holds_results
from judge_workbench.records import Assessment, Dataset, Draw, Judgement, Label, Status, Verdicts
from judge_workbench.records.draw import Stated
from judge_workbench.records.label import Entry
from judge_workbench.records.verdict import UNNAMED
from judge_workbench.store import Results, ResultsFolder
from judge_workbench.store.label_log import standing
from judge_workbench.store.measures import Remembered
from judge_workbench.workspace.directions import as_its_tool_defines
from judge_workbench.workspace.labels_given import IMPORT_IT
from judge_workbench.workspace.matching import matched
from judge_workbench.workspace.options import PathLike, ReadOptions
from judge_workbench.workspace.reading import Given, read_given
from judge_workbench.workspace.wordings import History

_COPY = Judgement(Status.MISSING, problem="The platform's score includes a person's label.")

log = logging.getLogger("judge_workbench")


@dataclass(frozen=True, slots=True)
class Source:
    """The dataset's own labels are those that arrive with this command."""

    dataset: Dataset
    stored: list[Assessment] = field(default_factory=list)
    """What DATA holds, if it is a results folder."""
    carried: list[Assessment] = field(default_factory=list)
    """What another `out` folder holds on the same runs. It is kept, but doesn't change what is asked."""
    earlier_labels: list[Label] = field(default_factory=list)
    """Those that earlier commands were given."""
    log: list[Entry] = field(default_factory=list)
    """What raters did, oldest first."""
    calibrations: list[dict[str, Any]] = field(default_factory=list)
    out: ResultsFolder | None = None
    named_calibrations: list[dict[str, Any]] = field(default_factory=list)
    """Those given with `--calibration`, as against those in a folder."""
    origin: ResultsFolder | None = None
    """The results folder that DATA is, wherever the results go."""
    draws: list[Draw] = field(default_factory=list)
    history: History = field(default_factory=History)
    resamples: bool = False
    """Whether `--sampling` says something new, which isn't known of a question's earlier labels."""
    sampled: Stated | None = None
    """What was said of the earlier labels, before any arrived."""
    absent_labels: list[Label] | None = None
    """Those of runs that the folder has had, and won't have. `None` leaves them as they are stored."""

    def remembered(self) -> Remembered | None:
        """The options and the kept values of the origin's checks."""
        return self.origin.measures() if self.origin else None

    @property
    def logged_labels(self) -> list[Label]:
        return [each.label for each in standing(self.log) if each.action == "label"]

    @property
    def labels(self) -> list[Label]:
        """Whichever question they answer."""
        return [*self.dataset.labels, *self.earlier_labels, *self.logged_labels]

    def after(self, results: Results) -> "Source":
        """As it would be read from a folder that holds these results."""
        history = History.of(results.wordings, results.assessments)
        return replace(
            self,
            dataset=replace(results.dataset, labels=[]),
            stored=results.assessments,
            earlier_labels=history.stamped(results.dataset.labels),
            history=history,
        )


def from_folder(folder: ResultsFolder) -> Source:
    return as_stored(folder, read_results(folder))


def read_results(folder: ResultsFolder) -> Results:
    results = folder.read()
    if results.has_directions:
        return results
    return replace(results, assessments=list(map(as_its_tool_defines, results.assessments)))


def as_stored(folder: ResultsFolder, results: Results) -> Source:
    """`results` are the folder's, whether just read or just written."""
    names, entries = [each.name for each in results.assessments], folder.label_log.entries()
    history, labels = History.of(results.wordings, results.assessments), results.dataset.labels
    if len(names) > 1 and any(each.label.rubric is None for each in standing(entries)):
        log.info("Labels in %s that name no rubric are taken to be for %s, its first.", folder.path, names[0])

    def named(labels: Iterable[Label], name: str | None) -> list[Label]:
        return history.stamped(e if e.rubric or name is None else replace(e, rubric=name) for e in labels)

    logged = named((each.label for each in entries), None if names[:1] in ([], [UNNAMED]) else names[0])
    # The folder's only rubric has had its labels, and no second one may take them.
    is_settled = len(names) == 1 and names != [UNNAMED] and results.dataset.scale is None
    return Source(
        replace(results.dataset, labels=[]),
        results.assessments,
        earlier_labels=named(labels, names[0] if is_settled else None),
        log=[replace(entry, label=label) for entry, label in zip(entries, logged, strict=True)],
        calibrations=folder.calibrations(),
        out=folder,
        origin=folder,
        draws=history.stamped(folder.draws()),
        history=history,
    )


def joined(data: Table, options: ReadOptions) -> tuple[Source, Given]:
    """DATA with `--labels` and `--verdicts`, and the files that were read."""
    source = open_stored(data, bool(options.get("offline")))
    given = read_given(source.dataset if source else data, options)
    raise_problems(given.unused_mappings())
    skip = bool(options.get("skip_unmatched"))
    for each in given.intakes:
        each.accepted(given.choices.skip_bad_rows, offer_to_skip=True)
    if given.labels and {"draw", "output_1"} <= given.labels.columns.keys():
        raise InputError(f"--labels: this sheet shows each pair in a random order. {IMPORT_IT}")
    source = source or Source(given.intakes[0].dataset)
    if given.labels and (own := len(source.dataset.labels)):
        log.info("--labels replaces the %s labels that came with the runs.", f"{own:,}")
    dataset, notes, warnings = given.combined(source.dataset, [each.name for each in source.stored])
    for note in notes:
        log.info("%s", note)
    for warning in warnings:
        log.warning("%s", warning)
    dataset = replace(
        dataset,
        labels=matched(dataset.labels, dataset.runs, "labels", skip, given.shown("labels", source.draws)),
        verdicts=matched(dataset.verdicts, dataset.runs, "verdicts", skip, given.shown("verdicts")),
    )
    return without_copies(with_own_log(replace(source, dataset=dataset), skip_unmatched=skip)), given


def without_copies(source: Source) -> Source:
    """Less the verdicts that may be the very labels that they would be checked against."""
    given = (*source.dataset.labels, *source.earlier_labels)
    rated = {(each.id, name_key(each.rubric or "")) for each in given if each.on_platform}
    if not rated:
        return source
    copies = set()

    def is_copy(judge: str, run_id: str, rubric: str | None) -> bool:
        if found := judge in POOLED and (run_id, name_key(rubric or "")) in rated:
            copies.add((judge, run_id, rubric))
        return found

    def cleared(held: Assessment) -> Assessment:
        verdicts = []
        for each in held.verdicts:
            scored = (run_id for run_id, said in each.judgements.items() if said.scored)
            gaps = {run_id: _COPY for run_id in scored if is_copy(each.judge.name, run_id, held.name)}
            verdicts.append(Verdicts(each.judge, each.judgements | gaps) if gaps else each)
        return replace(held, verdicts=verdicts)

    verdicts = [each for each in source.dataset.verdicts if not is_copy(each.judge, each.id, each.rubric)]
    stored, carried = list(map(cleared, source.stored)), list(map(cleared, source.carried))
    if not copies:
        return source
    log.warning(
        "Scores of %s left out, as they include people's labels: %s. If judges gave some too, also give "
        "the file that has those labels as --verdicts.",
        some(sorted({judge for judge, _, _ in copies})),
        f"{len(copies):,}",
    )
    return replace(source, dataset=replace(source.dataset, verdicts=verdicts), stored=stored, carried=carried)


def with_own_log(source: Source, *, skip_unmatched: bool) -> Source:
    """A log may have been copied or merged in from a folder of other runs."""
    logged = source.logged_labels
    kept = set(map(id, matched(logged, source.dataset.runs, "labels", skip_unmatched)))
    strays = {each.item for each in logged if id(each) not in kept}
    return replace(source, log=[each for each in source.log if each.label.item not in strays])


def open_stored(data: Table, offline: bool) -> Source | None:
    """A named set or a results folder; `None` for anything else."""
    paths = paths_in(data)
    if len(paths) != 1:
        return None
    name, path = paths[0], expanded(paths[0])
    # A set's name wins over a folder, or `judge calibrate qags --out qags` would differ when rerun.
    if isinstance(name, str) and datasets.is_named(name) and not path.is_file():
        if holds_results(path):
            log.info("Using the data set %s. For the folder of that name, write ./%s.", name, name)
        return Source(datasets.load(name, offline=offline))
    return from_folder(ResultsFolder(path)) if holds_results(path) else None


def open_results(path: PathLike) -> tuple[Source, ResultsFolder]:
    folder = expanded(path)
    source = joined(folder, {})[0] if holds_results(folder) else None
    if source is None or source.out is None:
        raise InputError(f"{path}: this is not a results folder. `judge score DATA --out DIR` makes one.")
    return source, source.out
