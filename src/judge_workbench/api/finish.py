"""The steps that `score` and `calibrate` share once their calls are planned."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from judge_workbench.api.results import Result
from judge_workbench.calls.request import Job
from judge_workbench.calls.runner import Finished, run_jobs
from judge_workbench.calls.settings import CallSettings
from judge_workbench.errors import RunStopped
from judge_workbench.records import Judgement, Status
from judge_workbench.scoring.checks import Measured
from judge_workbench.scoring.summary import summarise
from judge_workbench.store import Results, ResultsFolder
from judge_workbench.store.calibrations import supersedes
from judge_workbench.store.page import PAGE, may_quote
from judge_workbench.store.redaction import redaction_of
from judge_workbench.workspace.measuring import measure
from judge_workbench.workspace.scored import scored
from judge_workbench.workspace.source import Source

Record = dict[str, Any]


def make_calls(jobs: Sequence[Job[Judgement]], settings: CallSettings) -> Finished[Judgement]:
    finished: Finished[Judgement] = run_jobs(jobs, settings) if jobs else Finished([], None)
    nothing_to_show = all(each.status in (Status.NOT_RUN, Status.ERROR) for each in finished.outcomes)
    if finished.stopped and nothing_to_show and not settings.offline:
        raise RunStopped(finished.stopped)
    return finished


def deliver(
    source: Source,
    results: Results,
    result: Result,
    *,
    summary: Record | None = None,
    measured: Measured | None = None,
    calibrations: Sequence[Record] = (),
    borrowed: Sequence[Record] = (),
    with_text: bool = True,
) -> None:
    """Write the results folder, and its page. Partial results never replace complete ones, and are raised."""
    out = source.out
    with_text = with_text and (out is None or may_quote(out.path / PAGE))
    if redaction := redaction_of(results.dataset.runs, with_text=with_text):
        result._redact(redaction)
    if out and not (results.stopped and out.is_complete):
        kept = [e for e in source.calibrations if not any(supersedes(made, e) for made in calibrations)]
        if calibrations:
            measured, summary = _renewed(source, out, results, [*calibrations, *kept])
        out.write(
            results,
            summary=summary,
            measures=(measured.setup(), measured.rows()) if measured else None,
            calibrations=calibrations,
            borrowed=[*borrowed, *kept],
            redaction=redaction,
            draws=source.draws,
            cant_tell=[] if source.origin is out else [e for e in source.log if e.action == "cant-tell"],
        )
        # Here, so that a command with no --out doesn't load the page's modules.
        from judge_workbench.api import pages, report

        page = partial(pages.of_new_results, out, results, summary, measured, with_text=with_text)
        report.leave_page(out.path, "results", page)
    if results.stopped:
        raise RunStopped(results.stopped, partial=result)


def _renewed(
    source: Source, out: ResultsFolder, results: Results, calibrations: list[Record]
) -> tuple[Measured | None, Record | None]:
    """The checks and the summary that new calibrations outdate, where there were any."""
    by, remembered = out.summary_columns(results), source.remembered()
    if by is None and remembered is None:
        return None, None
    measured = measure(results.dataset.runs, {}, remembered or out.measures()).with_verdicts(
        results.assessments
    )
    if by is None:
        return measured, None
    return measured, summarise(scored(source, results, measured, calibrations), by)
