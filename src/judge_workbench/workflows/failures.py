"""Collect a result's failures into a corpus, and export the corpus as a regression set."""

import logging
from datetime import UTC, datetime
from pathlib import Path

from judge_workbench.decision.failures.collection import Collection, FailureSummary, RegressionExport
from judge_workbench.decision.failures.corpus import (
    RESOLUTIONS,
    Corpus,
    read_corpus,
    regression_cases,
    write_corpus,
)
from judge_workbench.errors import InputError, quoted, some
from judge_workbench.files import sole_writer, write_lines
from judge_workbench.workspace.options import PathLike
from judge_workbench.workspace.project import forbids_text
from judge_workbench.workspace.scored import reopen

log = logging.getLogger("judge_workbench")


def collect_failures(results: PathLike, path: Path, *, export: Path | None, no_text: bool) -> FailureSummary:
    """`path` is the corpus, which is made if it isn't there."""
    if export:
        _check_export(export, path, no_text)
    # A project's `no_text` is for the corpus: a regression set is runs, which keep their text.
    no_text = no_text or forbids_text("failures")
    scored = reopen(results)
    with sole_writer(path.resolve().parent):
        # Read last, so that a review or a collection which was saved meanwhile is kept.
        corpus = read_corpus(path) if path.exists() else Corpus.new(with_text=not no_text)
        if no_text and corpus.text:
            raise InputError(
                f"{path}: this corpus holds run text already. For one without, give another --corpus."
            )
        collection = Collection(corpus, scored, datetime.now(UTC).date())
        if not collection.criteria:
            raise InputError(
                f"{results}: nothing here says whether a run failed. Score the runs with a check, a rubric "
                "that has a pass mark, or labels (grades need --pass-at); --pass-if makes a criterion of "
                "another metric."
            )
        collection.add()
        write_corpus(path, corpus)
    if odd := sorted({each.resolution for each in corpus.failures if each.resolution} - {*RESOLUTIONS}):
        log.warning(
            "These resolutions count as closed, but are none of %s: %s.",
            ", ".join(RESOLUTIONS),
            some(list(map(quoted, odd))),
        )
    return collection.summary(str(path), _export(collection, export) if export else None)


def _check_export(export: Path, corpus: Path, no_text: bool) -> None:
    if no_text:
        raise InputError("--export writes the runs' inputs, which --no-text leaves out. Drop one of them.")
    if export.suffix.lower() != ".jsonl" or export.resolve() == corpus.resolve():
        raise InputError(f"{export}: --export needs a .jsonl file of its own, such as regression.jsonl.")
    if export.exists():
        raise InputError(
            f"{export}: this exists, and may hold new answers. Remove it, or choose another name."
        )


def _export(collection: Collection, path: Path) -> RegressionExport:
    entries = collection.corpus.failures
    wanted = [each for each in entries if not each.is_dismissed]
    having = [(each, runs) for each in wanted if (runs := collection.runs_of(each))]
    cases = [case for each, runs in having for case in regression_cases(each, runs)]
    if cases:
        write_lines(path, cases)
    return RegressionExport(
        path=str(path) if cases else None,
        cases=len(cases),
        entries=len(having),
        dismissed=len(entries) - len(wanted),
        without_inputs=len(wanted) - len(having),
    )
