"""`judge failures` as a function."""

import logging
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from judge_workbench.decision.failures.corpus import (
    ENDINGS,
    Collection,
    as_stored,
    collect,
    is_dismissed,
    new_corpus,
    overview,
    regression_cases,
    resolution,
)
from judge_workbench.errors import InputError, quoted, some
from judge_workbench.files import sole_writer
from judge_workbench.store.edited import read_corpus, write_corpus
from judge_workbench.store.jsonl import write_lines
from judge_workbench.workspace.options import PathLike
from judge_workbench.workspace.project import forbids_text
from judge_workbench.workspace.scored import reopen

log = logging.getLogger("judge_workbench")


def failures(results: PathLike, path: Path, export: Path | None, no_text: bool) -> dict[str, Any]:
    if export:
        _check_export(export, path, no_text)
    # A project's `no_text` is for the corpus: a regression set is runs, which keep their text.
    no_text = no_text or forbids_text("failures")
    scored = reopen(results)
    with sole_writer(path.resolve().parent):
        # Read last, so that a review or a collection which was saved meanwhile is kept.
        corpus = read_corpus(path) if path.exists() else new_corpus(with_text=not no_text)
        if no_text and corpus["text"]:
            raise InputError(
                f"{path}: this corpus holds run text already. For one without, give another --corpus."
            )
        collection = collect(corpus, scored, datetime.now(UTC).date())
        found = overview(collection)
        if not found["criteria"]:
            raise InputError(
                f"{results}: nothing here says whether a run failed. Score the runs with a check, a rubric "
                "that has a pass mark, or labels (grades need --pass-at); --pass-if makes a criterion of "
                "another metric."
            )
        write_corpus(path, corpus)
    if odd := sorted({each for each in map(resolution, corpus["failures"]) if each} - {*ENDINGS}):
        log.warning(
            "These resolutions count as closed, but are none of %s: %s.",
            ", ".join(ENDINGS),
            some(list(map(quoted, odd))),
        )
    about = {"format": 1, "corpus": str(path), "text": corpus["text"]}
    return about | found | {"export": _export(collection, export) if export else None}


def _check_export(export: Path, corpus: Path, no_text: bool) -> None:
    if no_text:
        raise InputError("--export writes the runs' inputs, which --no-text leaves out. Drop one of them.")
    if export.suffix.lower() != ".jsonl" or export.resolve() == corpus.resolve():
        raise InputError(f"{export}: --export needs a .jsonl file of its own, such as regression.jsonl.")
    if export.exists():
        raise InputError(
            f"{export}: this exists, and may hold new answers. Remove it, or choose another name."
        )


def _export(collection: Collection, path: Path) -> dict[str, Any]:
    corpus, runs = collection.corpus, collection.evidence.scored.runs
    wanted = [each for each in corpus["failures"] if not is_dismissed(each)]

    def runs_of(entry: dict[str, Any]) -> list[dict[str, Any]]:
        if corpus["text"]:
            return [each["run"] for each in entry["runs"]]
        places = collection.groups.get(entry["key"], [])
        return [
            as_stored(runs[at]) for at in [at for at in places if at in collection.findings.found] or places
        ]

    having = [(each, own) for each in wanted if (own := runs_of(each))]
    cases = list(regression_cases(having))
    if cases:
        write_lines(path, cases)
    return {
        "path": str(path) if cases else None,
        "cases": len(cases),
        "entries": len(having),
        "dismissed": len(corpus["failures"]) - len(wanted),
        "without_inputs": len(wanted) - len(having),
    }
