"""`judge gate` as a function, and as an assertion for pytest."""

import json
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from judge_workbench.api.evaluation import write_evaluation
from judge_workbench.api.results import ESTIMATE_COLUMNS, DictResult, ScoreResult, frame_of, may_quote_from
from judge_workbench.decision.gates.decide import apply_policy
from judge_workbench.decision.policy import Policy, read_policy
from judge_workbench.errors import InputError
from judge_workbench.files import expanded, is_same, write_together
from judge_workbench.report.blocks import Block
from judge_workbench.report.gate import gate_blocks, gate_markdown, junit_xml
from judge_workbench.scoring.scored import Scored
from judge_workbench.store.edited import GATE_FILES
from judge_workbench.store.jsonl import encode
from judge_workbench.store.manifest import same_runs
from judge_workbench.store.redaction import redaction_of
from judge_workbench.workspace.options import PathLike
from judge_workbench.workspace.project import forbids_text, project_of, why_outdated
from judge_workbench.workspace.scored import rescored
from judge_workbench.workspace.source import Source, open_results

if TYPE_CHECKING:
    from pandas import DataFrame

JSON, JUNIT, MARKDOWN = GATE_FILES

log = logging.getLogger("judge_workbench")


class GateResult(DictResult):
    """How results stand against a policy."""

    @property
    def status(self) -> str:
        """`pass`, `fail` or `inconclusive`: that of the worst hard gate."""
        return str(self._data["status"])

    def __bool__(self) -> bool:
        """Whether it passed, so that `assert gate(...)` can't succeed on a failure."""
        return self.status == "pass"

    def to_frame(self) -> "DataFrame":
        """One row for each gate, with the estimate that decided it."""
        own = ["name", "metric", "rule", "hard", "status"]
        rows = [
            each["estimate"] | {key: each[key] for key in (*own, "reason")} for each in self._data["gates"]
        ]
        return frame_of(rows, [*own, *ESTIMATE_COLUMNS])

    def _blocks(self) -> list[Block]:
        return gate_blocks(self._data)


def gate(
    policy: PathLike | Mapping[str, Any],
    results: PathLike | ScoreResult,
    *,
    baseline: PathLike | ScoreResult | None = None,
    out: PathLike | None = None,
    no_text: bool = False,
) -> GateResult:
    """Hold `results` against `policy`, which is a YAML file or the same as a dict. No model is called.

    `results` and `baseline` are results folders, or what `score` returned. `out` is a folder for the
    outcome as JSON, JUnit XML and Markdown, and for the evaluation report. With `no_text`, here or in
    `judge.yaml`, or on results that were made with it, a name that is a run's text goes by its hash.

        gate({"gates": [{"metric": "pass@1", "min": 0.3}]}, "eval").status
    """
    rules = read_policy(policy)
    folder = None if out is None else _writable(expanded(out), rules)
    scored, source = _opened(results)
    earlier = None if baseline is None else _opened(baseline)[0]
    outcome = apply_policy(
        rules,
        scored,
        earlier,
        datetime.now(UTC).date(),
        outdated=_outdated(rules, source),
        is_own_baseline=_is_own_baseline(results, baseline, scored, earlier),
    )
    no_text = no_text or forbids_text("gate", rules.path)
    with_text = not no_text and all(map(may_quote_from, (results, baseline))) and _may_quote_in(folder)
    if redaction := redaction_of(scored.runs, earlier.runs if earlier else [], with_text=with_text):
        outcome = redaction(outcome) | {"text": False}
    if folder:
        write_together(
            {
                folder / JSON: [encode(outcome, indent=2)],
                folder / JUNIT: [junit_xml(outcome)],
                folder / MARKDOWN: [gate_markdown(outcome).encode(errors="replace")],
            }
        )
        write_evaluation(folder, scored, earlier, rules, outcome, redaction)
    return GateResult(outcome)


def assert_gate(
    policy: PathLike | Mapping[str, Any],
    results: PathLike | ScoreResult,
    *,
    baseline: PathLike | ScoreResult | None = None,
    out: PathLike | None = None,
    no_text: bool = False,
) -> GateResult:
    """As `gate`, but raises `AssertionError` with the readable result unless every hard gate passes."""
    __tracebackhide__ = True
    result = gate(policy, results, baseline=baseline, out=out, no_text=no_text)
    if not result:
        raise AssertionError(str(result))
    return result


def _opened(results: PathLike | ScoreResult) -> tuple[Scored, Source | None]:
    """With what their folder holds, where they are read from one."""
    if isinstance(results, ScoreResult):
        return results._scored, None
    if not isinstance(results, str | os.PathLike):
        raise InputError(
            f"A gate takes a results folder or what `score` returned, not a {type(results).__name__}. "
            "Score the runs first."
        )
    source, folder = open_results(results)
    return rescored(source, folder.stopped), source


def _folder_of(results: PathLike | ScoreResult) -> Path | None:
    if not isinstance(results, ScoreResult):
        return expanded(results)
    folder = results._source.out or results._source.origin
    return folder.path if folder else None


def _outdated(policy: Policy, results: Source | None) -> str | None:
    """A project's folder keeps the previous version's results when scoring the next one stops."""
    if not (policy.path and results and results.origin):
        return None
    project = project_of(policy.path, results.origin.path)
    return why_outdated(results, project.named_files()) if project else None


def _is_own_baseline(
    results: PathLike | ScoreResult,
    baseline: PathLike | ScoreResult | None,
    scored: Scored,
    earlier: Scored | None,
) -> bool:
    if baseline is None or earlier is None:
        return False
    one, other = _folder_of(results), _folder_of(baseline)
    # What `score` returned outlives its folder, which may hold other runs by then.
    return scored is earlier or bool(
        one and other and is_same(one, other) and same_runs(scored.runs, earlier.runs)
    )


def _may_quote_in(folder: Path | None) -> bool:
    """Files without text may be published where they lie, so no later gate puts text there."""
    with suppress(OSError, ValueError, AttributeError):
        if folder and json.loads((folder / JSON).read_bytes()).get("text") is False:
            log.info("%s was made with --no-text, and stays so. Delete it for the text.", folder / JSON)
            return False
    return True


def _writable(folder: Path, policy: Policy) -> Path:
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise InputError(f"{folder}: --out needs a folder, and a file is in the way. Choose another path.")
    for path in (folder / name for name in GATE_FILES):
        if policy.path and path.exists() and path.samefile(policy.path):
            raise InputError(f"{path}: the outcome would overwrite this policy. Choose another --out.")
    return folder
