"""`judge score` as a function."""

from typing import Literal, Unpack, overload

from judge_workbench.api.results import DryRun, ScoreResult, delivered
from judge_workbench.readers import Table
from judge_workbench.workflows.score import ScoreOptions, Scoring, score_runs


@overload
def score(
    runs: Table, *, dry_run: Literal[False] = False, **options: Unpack[ScoreOptions]
) -> ScoreResult: ...
@overload
def score(runs: Table, *, dry_run: Literal[True], **options: Unpack[ScoreOptions]) -> DryRun: ...
@overload
def score(runs: Table, *, dry_run: bool, **options: Unpack[ScoreOptions]) -> ScoreResult | DryRun: ...
def score(runs: Table, *, dry_run: bool = False, **options: Unpack[ScoreOptions]) -> ScoreResult | DryRun:
    """Compute every metric that the fields of `runs` allow, and judge them under any rubrics given.

    `runs` is a file, a DataFrame, a list of dicts, a data set's name or a results folder. Every flag of
    `judge score` is a keyword, with underscores:

        score("runs.jsonl", rubric="faithfulness", model="openai/gpt-4o-mini", out="eval")

    Raises `InputError` for bad input, before any call, and `RunStopped` where the run can't finish.
    """
    found = score_runs(runs, options, dry_run=dry_run)
    if not isinstance(found, Scoring):
        return DryRun(found)
    result = ScoreResult(found.summary, found.scored, found.source, has_text=found.saved.has_text)
    return delivered(result, found.saved)
