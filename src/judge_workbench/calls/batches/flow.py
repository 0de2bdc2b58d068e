"""One run with `--batch`: collect what has ended, submit what is due, and say what is left to wait for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from judge_workbench.calls.batches.collect import collect
from judge_workbench.calls.batches.store import BatchStore, waiting
from judge_workbench.calls.batches.submit import allowance, batch_forecast, make_trial_calls, submit
from judge_workbench.calls.batches.work import BatchRun, ModelRequests, has_room
from judge_workbench.calls.cache import CallCache
from judge_workbench.calls.costs import CallCounts, ModelForecast, at_a_terminal, confirm_spending
from judge_workbench.calls.request import Job
from judge_workbench.calls.session import FAILURES_IN_A_WHOLE_RUN
from judge_workbench.calls.settings import CallSettings
from judge_workbench.errors import RunStopped, option, quoted
from judge_workbench.records import Status


def fill_cache(jobs: Sequence[Job[Any]], settings: CallSettings) -> CallCounts:
    """Returns, with what this run collected, once every job has its last entry. Raises `BatchPending`."""
    with CallCache(settings.cache) as cache:
        run = BatchRun(settings, cache, BatchStore(settings.cache))
        works = _sorted(jobs, run)
        if any(work.due or work.batches for work in works):
            with run.store.locked():
                _advance(works, run)
    left = sum(len(work.due) + len(work.awaited) for work in works)
    if left:
        batches = [
            batch
            for work in works
            for batch in work.batches
            if work.due or not work.awaited.isdisjoint(batch.keys)
        ]
        total, held = sum(len(work.jobs) for work in works), sum(len(work.due) for work in works)
        raise waiting(batches, total, left - held, held, settings.cache)
    for work in works:
        _require_an_answer(work)
    settled = sum(len(work.jobs) for work in works)
    return replace(run.tally, cached=max(settled - run.tally.calls, 0))


def forecast_batches(jobs: Sequence[Job[Any]], settings: CallSettings) -> list[ModelForecast]:
    with CallCache(settings.cache, create=False) as cache:
        works = _sorted(jobs, BatchRun(settings, cache, BatchStore(settings.cache)))
    return [batch_forecast(work) for work in works if work.jobs]


def _sorted(jobs: Sequence[Job[Any]], run: BatchRun) -> list[ModelRequests]:
    works, run.history = ModelRequests.of(jobs, run), run.store.history()
    for work in works:
        work.sort()
    return works


def _advance(works: list[ModelRequests], run: BatchRun) -> None:
    # Another process may have moved on while we waited for the lock.
    run.history = run.store.history()
    reasons = [reason for work in works for reason in collect(work)]
    if reasons:
        raise RunStopped("\n".join(dict.fromkeys(reasons)))
    for work in works:
        work.sort()
    busy = [work for work in works if work.due and has_room(work)]
    if not busy:
        return
    # Every model is checked before any is paid for.
    for provider in [work.provider for work in busy]:
        provider.check()
    settings, spent = run.settings, run.tally.spent_usd
    asking = settings.max_cost is None and not settings.yes and at_a_terminal()
    if asking:
        confirm_spending(list(map(batch_forecast, busy)))
    due = sum(len(work.due) for work in busy)
    for work in busy:
        spent += make_trial_calls(work, allowance(works, run, spent))
    # A trial call can show that the snapshot has changed, which makes the old one's answers due again.
    if asking and sum(len(work.due) for work in busy) > due:
        confirm_spending(list(map(batch_forecast, busy)), begun=True)
    allowance(works, run, spent)
    for work in (work for work in busy if work.due):
        submit(work)
        work.sort()


def _require_an_answer(work: ModelRequests) -> None:
    """As with live calls, nothing but failures is a broken run, and not a result."""
    failures = [each for each in work.failures.values() if each.status is not Status.TOO_LONG]
    only_errors = failures and all(each.status is Status.ERROR for each in failures)
    if not work.answers and (only_errors or len(failures) >= FAILURES_IN_A_WHOLE_RUN):
        raise RunStopped(
            f"No request to {work.model.name} had an answer. The last problem: "
            f"{quoted(failures[-1].problem, 400)}. To try them again, leave {option('batch')} out, or run "
            "`judge cache prune --failures` first."
        )
