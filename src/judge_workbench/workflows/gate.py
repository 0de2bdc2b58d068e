"""Open results and their baseline, and hold them against a policy."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from judge_workbench.decision.gates.decide import apply_policy
from judge_workbench.decision.gates.result import GateRecord
from judge_workbench.decision.policy import Policy
from judge_workbench.errors import InputError, option
from judge_workbench.files import expanded, is_same
from judge_workbench.scoring.scored import Scored
from judge_workbench.store.edited import GATE_FILES, GATE_JSON
from judge_workbench.store.manifest import same_runs
from judge_workbench.store.page import PAGE, may_quote
from judge_workbench.store.redaction import Redaction, redaction_of
from judge_workbench.workspace.options import PathLike
from judge_workbench.workspace.project import forbids_text, project_of, why_outdated
from judge_workbench.workspace.scored import rescored
from judge_workbench.workspace.source import Source, open_results

log = logging.getLogger("judge_workbench")


@dataclass(frozen=True)
class GateInput:
    """The results to be gated, or their baseline."""

    scored: Scored
    folder: Path | None
    has_text: bool = True
    """Of results in memory. A folder's page says it for those that were read."""
    stored: Source | None = None
    """What the folder holds, where they were read from it."""

    @classmethod
    def read(cls, path: PathLike) -> "GateInput":
        source, folder = open_results(path)
        return cls(rescored(source, folder.stopped), expanded(path), stored=source)

    @classmethod
    def in_memory(cls, scored: Scored, source: Source, *, has_text: bool) -> "GateInput":
        folder = source.out or source.origin
        return cls(scored, folder.path if folder else None, has_text)

    def may_quote(self) -> bool:
        """What is made from results that have no text has none either."""
        return may_quote(self.folder / PAGE) if self.stored and self.folder else self.has_text

    def is_same(self, other: "GateInput") -> bool:
        # What `score` returned outlives its folder, which may hold other runs by then.
        share_folder = bool(self.folder and other.folder and is_same(self.folder, other.folder))
        return self.scored is other.scored or (
            share_folder and same_runs(self.scored.runs, other.scored.runs)
        )


def run_gate(
    policy: Policy, results: GateInput, baseline: GateInput | None, *, out: Path | None, no_text: bool
) -> tuple[GateRecord, Redaction | None]:
    """The outcome today. If it may not quote the runs, it comes with the redaction that it went through."""
    record = apply_policy(
        policy,
        results.scored,
        baseline.scored if baseline else None,
        datetime.now(UTC).date(),
        outdated=_outdated(policy, results.stored),
        is_own_baseline=baseline is not None and results.is_same(baseline),
    )
    sides = [results, baseline] if baseline else [results]
    no_text = no_text or forbids_text("gate", policy.path)
    with_text = not no_text and all(each.may_quote() for each in sides) and _may_quote_in(out)
    if redaction := redaction_of(*(each.scored.runs for each in sides), with_text=with_text):
        record = GateRecord.model_validate(redaction(record.to_dict()) | {"text": False})
    return record, redaction


def output_folder(out: PathLike, policy: Policy) -> Path:
    """`out`, once it is known that the gate's files can go there."""
    folder, cause = expanded(out), option("out")
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise InputError(
            f"{folder}: {cause} needs a folder, and a file is in the way. Choose another path.", option="out"
        )
    for path in (folder / name for name in GATE_FILES):
        if policy.path and path.exists() and path.samefile(policy.path):
            raise InputError(
                f"{path}: the outcome would overwrite this policy. Choose another {cause}.", option="out"
            )
    return folder


def _outdated(policy: Policy, results: Source | None) -> str | None:
    """A project's folder keeps the previous version's results when scoring the next one stops."""
    if not (policy.path and results and results.origin):
        return None
    project = project_of(policy.path, results.origin.path)
    return why_outdated(results, project.named_files()) if project else None


def _may_quote_in(folder: Path | None) -> bool:
    """Files without text may be published where they lie, so no later gate puts text there."""
    with suppress(OSError, ValueError, AttributeError):
        if folder and json.loads((path := folder / GATE_JSON).read_bytes()).get("text") is False:
            log.info("%s was made with %s, and stays so. Delete it for the text.", path, option("no_text"))
            return False
    return True
