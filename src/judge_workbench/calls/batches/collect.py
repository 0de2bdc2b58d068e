"""Ask after the batches that are out, and move those that have ended into the cache."""

import logging
import time
from collections import Counter
from typing import Any

from judge_workbench.calls.backends.interface import CallError, ErrorKind, fit_to_show
from judge_workbench.calls.backends.openai_format import sent_parameters
from judge_workbench.calls.batches.provider import OutputLine, ProviderError, output_line
from judge_workbench.calls.batches.store import COLLECTED, INCOMPLETE, LOST, UPLOADING, Batch, RetryState
from judge_workbench.calls.batches.work import (
    QUEUE_FULL,
    ModelRequests,
    after_error,
    after_reply,
    shrink_queue,
)
from judge_workbench.calls.request import Job, Reply, Request
from judge_workbench.errors import counted, option

# A create whose reply we missed may still be on its way, or not be listed yet.
SECONDS_TO_APPEAR = 600
_ENDED = ("completed", "expired", "cancelled", "failed")

log = logging.getLogger("judge_workbench")


def collect(work: ModelRequests) -> list[str]:
    """Returns the reasons, if any, to submit nothing more in this run."""
    work.read_batches()
    enqueued = sum(batch.input_tokens for batch in work.batches)
    reasons = []
    for batch in work.batches:
        own = not work.jobs.keys().isdisjoint(batch.keys)
        try:
            reason = _follow(work, batch, enqueued)
        except ProviderError as error:
            if error.status != 404 or batch.id is None:
                raise
            # Another project's key gets the same reply, so only the user can give it up.
            batch.state, reason = LOST, None
            work.run.store.save(batch)
        if reason and own:
            reasons.append(reason)
        elif reason:
            log.warning("Another run's batch: %s", reason)
    return reasons


def _follow(work: ModelRequests, batch: Batch, enqueued: int) -> str | None:
    if batch.state in (UPLOADING, COLLECTED):
        discard(work, batch)
        return None
    remote = work.provider.retrieve(batch) if batch.id else work.provider.find(batch)
    if remote is None:
        if time.time() - batch.created > SECONDS_TO_APPEAR:
            log.info("%s never reached the provider, so its requests are due again.", batch.name)
            discard(work, batch)
        return None
    batch.id, batch.done = remote.id, _counted(remote, "completed") + _counted(remote, "failed")
    if remote.status not in _ENDED:
        batch.state = remote.status
        work.run.store.save(batch)
        return None
    return _download(work, batch, remote, enqueued)


def _download(work: ModelRequests, batch: Batch, remote: Any, enqueued: int) -> str | None:
    outputs = [each for each in (remote.output_file_id, remote.error_file_id) if each]
    batch.files = [*batch.files[:1], *outputs]
    missing, found = set(batch.keys), Counter[str]()
    parameters, reason = sent_parameters(batch.features, batch.max_tokens), None
    for text in (text for file_id in outputs for text in work.provider.lines(file_id)):
        line = output_line(text, work.model, parameters)
        if line and line.key in missing:
            missing.remove(line.key)
            found[_store(work, batch, line)] += 1
            if isinstance(line.result, CallError) and line.result.kind is ErrorKind.FATAL:
                reason = line.result.message
    if (
        missing
        and found["reply"] < _counted(remote, "completed")
        and not (outputs and batch.state == INCOMPLETE)
    ):
        batch.state = INCOMPLETE
        work.run.store.save(batch)
        return None
    if remote.status in ("completed", "expired"):
        absent = CallError(ErrorKind.TRANSIENT, f"The batch {remote.status} with no result for this request.")
        found.update(_store(work, batch, OutputLine(key, absent)) for key in missing)
    if remote.status == "failed":
        reason = _why_it_failed(work, batch, remote, enqueued)
    else:
        log.info(
            "Collected %s (%s): replies to %s of %s.",
            *(batch.name, remote.status, f"{found['reply']:,}", counted(len(batch.keys), "request")),
        )
    if remote.status == "cancelled" and found["reply"] < len(batch.keys):
        reason = f"{batch.name} was cancelled. What it had finished is kept; rerun to submit the rest."
    work.run.store.save(work.run.history)
    discard(work, batch)
    return reason


def _store(work: ModelRequests, batch: Batch, line: OutputLine) -> str:
    if line.cancelled:
        return "cancelled"
    # Another run's reply is kept unread, for that run to judge.
    job = work.jobs.get(line.key) or Job(Request(work.model, None, ""), lambda _: None)
    tries = batch.earlier.get(line.key, RetryState())
    if isinstance(line.result, Reply):
        entry, after = after_reply(batch, tries, job, work.filter.cleaned(line.result, job.request))
        if line.key in work.jobs:
            cost = None if entry.cost_usd is None else entry.cost_usd - (tries.cost_usd or 0)
            work.run.tally.count_call(cost)
    else:
        entry, after = after_error(batch, tries, job.request, line.result)
    work.keep(line.key, entry, after, batch.created)
    return "reply" if entry.reply else "error"


def _why_it_failed(work: ModelRequests, batch: Batch, remote: Any, enqueued: int) -> str | None:
    errors = (remote.errors and remote.errors.data) or []
    said = (
        fit_to_show(errors[0].message or errors[0].code or "", work.model) if errors else "it gave no reason"
    )
    if any(each.code == QUEUE_FULL for each in errors):
        return shrink_queue(work, batch, said, enqueued)
    return f"The provider rejected {batch.name} ({said}). Fix that and rerun, or leave {option('batch')} out."


def _counted(remote: Any, name: str) -> int:
    return int(getattr(remote.request_counts, name, None) or 0)


def discard(work: ModelRequests, batch: Batch) -> None:
    """Delete its files, which hold the user's text, and then its record."""
    store, provider = work.run.store, work.provider
    batch.state, batch.keys, batch.earlier, batch.input_tokens = COLLECTED, [], {}, 0
    store.save(batch)
    left, problem = [], None
    try:
        batch.files = batch.files or provider.uploads(batch)
    except ProviderError as error:
        left, problem = [f"{batch.token}.jsonl, if it arrived"], error
    for file_id in batch.files:
        try:
            provider.delete(file_id)
        except ProviderError as error:
            left, problem = [*left, file_id], error
    if problem:
        log.warning("Your text is still at the provider; delete %s there. %s", ", ".join(left), problem.cause)
    elif batch.files:
        log.info("Deleted %s of %s at the provider.", counted(len(batch.files), "file"), batch.name)
    store.remove(batch.token)
