"""`judge gate` as a function, and as an assertion for pytest."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from judge_workbench.api.arguments import checked
from judge_workbench.api.results import ESTIMATE_COLUMNS, Result, ScoreResult, frame_of
from judge_workbench.decision.gates.result import GateDecision, GateRecord, StatusCounts
from judge_workbench.decision.policy import PolicySummary, read_policy
from judge_workbench.decision.suites import SuiteCounts
from judge_workbench.errors import InputError
from judge_workbench.records.dataset import DataDescription
from judge_workbench.report.blocks import Block
from judge_workbench.report.evaluation import write_evaluation
from judge_workbench.report.gate import gate_blocks, write_gate_files
from judge_workbench.workflows.gate import GateInput, output_folder, run_gate
from judge_workbench.workspace.options import PathLike

if TYPE_CHECKING:
    from pandas import DataFrame


class GateResult(Result[GateRecord]):
    """How results stand against a policy. It is true only on a pass, so `assert jw.gate(...)` is safe."""

    gates: list[GateDecision]
    """Each gate's status, estimate and reason, in the policy's order."""
    counts: StatusCounts
    """How many of the hard gates, and of the quality targets, have each status."""
    date: str
    """The day, in UTC, on which it was decided."""
    policy: PolicySummary
    """The policy's name and hash."""
    data: DataDescription
    """The runs that were gated."""
    baseline: DataDescription | None
    """The runs that they were compared with."""
    suites: SuiteCounts
    """The runs by suite."""
    sampled_from: int | None
    """How many runs there were, if only a sample of them was scored."""
    stopped: str | None
    """Why the scoring stopped early, if it did."""

    @property
    def status(self) -> Literal["pass", "fail", "inconclusive"]:
        """That of the worst hard gate."""
        return self.record.status.value

    def __bool__(self) -> bool:
        return self.status == "pass"

    def to_frame(self) -> "DataFrame":
        """One row for each gate, with the estimate that decided it."""
        rows = [
            each.estimate.to_dict()
            | {"name": each.name, "metric": each.metric, "rule": each.rule, "hard": each.hard}
            | {"status": each.status.value, "reason": each.reason}
            for each in self.gates
        ]
        return frame_of(rows, ["name", "metric", "rule", "hard", "status", *ESTIMATE_COLUMNS])

    def _blocks(self) -> list[Block]:
        return gate_blocks(self.record)


@checked
def gate(
    policy: PathLike | Mapping[str, Any],
    results: PathLike | ScoreResult,
    *,
    baseline: PathLike | ScoreResult | None = None,
    out: PathLike | None = None,
    no_text: bool = False,
) -> GateResult:
    """Hold results against a policy. No model is called.

    A gate passes only if its whole interval is within its limits, and fails only if none of it is.
    Otherwise it is inconclusive.

    Args:
        policy: A YAML file that lists the gates, or the same as a dict.
        results: A results folder, or what `score` returned.
        baseline: The same of the previous version, for `max_drop` and `max_rise`.
        out: A folder for the outcome as JSON, JUnit XML and Markdown, and for the evaluation report.
            What people wrote in an earlier report there is kept.
        no_text: Give each name that is a run's text as its hash. That also holds if `judge.yaml` asks for
            it, or if the results or the files in `out` were made with it.

    Returns:
        The status of each gate, and of the whole.

    Raises:
        InputError: The policy is faulty, the results can't be opened, or a file in `out` is in the way.

    Examples:
        >>> results = jw.score([{"id": n, "output": "Done.", "success": n % 10 > 0} for n in range(100)])
        >>> outcome = jw.gate({"gates": [{"metric": "success", "min": 0.8}]}, results)
        >>> print(outcome.status, outcome.gates[0].estimate.value)
        pass 0.9
        >>> print(jw.gate({"gates": [{"metric": "success", "min": 0.88}]}, results).status)
        inconclusive
    """
    rules = read_policy(policy)
    folder = None if out is None else output_folder(out, rules)
    candidate, earlier = _as_input(results), None if baseline is None else _as_input(baseline)
    record, redaction = run_gate(rules, candidate, earlier, out=folder, no_text=no_text)
    if folder:
        write_gate_files(folder, record)
        write_evaluation(
            folder, candidate.scored, earlier.scored if earlier else None, rules, record, redaction
        )
    return GateResult(record, has_text=redaction is None)


def assert_gate(
    policy: PathLike | Mapping[str, Any],
    results: PathLike | ScoreResult,
    *,
    baseline: PathLike | ScoreResult | None = None,
    out: PathLike | None = None,
    no_text: bool = False,
) -> GateResult:
    """Run `gate` in a test, which fails unless every hard gate passes.

    Args:
        policy: A YAML file that lists the gates, or the same as a dict.
        results: A results folder, or what `score` returned.
        baseline: The same of the previous version, for `max_drop` and `max_rise`.
        out: A folder for the outcome and the evaluation report. They are written whatever the outcome.
        no_text: Give each name that is a run's text as its hash.

    Returns:
        The outcome, which is a pass.

    Raises:
        AssertionError: A hard gate failed or is inconclusive. The message is what `judge gate` prints.
        InputError: As for `gate`.

    Examples:
        >>> results = jw.score([{"id": n, "output": "Done.", "success": n % 10 > 0} for n in range(100)])
        >>> print(jw.assert_gate({"gates": [{"metric": "success", "min": 0.8}]}, results).status)
        pass
    """
    __tracebackhide__ = True
    result = gate(policy, results, baseline=baseline, out=out, no_text=no_text)
    if not result:
        raise AssertionError(str(result))
    return result


def _as_input(results: PathLike | ScoreResult) -> GateInput:
    if isinstance(results, ScoreResult):
        return GateInput.in_memory(results._scored, results._source, has_text=results.has_text)
    if not isinstance(results, str | os.PathLike):
        raise InputError(
            f"A gate takes a results folder or what `score` returned, not a {type(results).__name__}. "
            "Score the runs first."
        )
    return GateInput.read(results)
