"""Price the due requests, pack them into files within the provider's limits, and submit each just once.

A live trial call comes first, so that a rejected feature or a useless reply costs seconds and not a day.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from judge_workbench.calls.backends.openai_format import chat_body
from judge_workbench.calls.batches.collect import discard
from judge_workbench.calls.batches.provider import ProviderError, input_line
from judge_workbench.calls.batches.store import UNCONFIRMED, Batch, RetryState, queue_of
from judge_workbench.calls.batches.work import QUEUE_FULL, BatchRun, ModelRequests, room, shrink_queue
from judge_workbench.calls.cache import CacheEntry
from judge_workbench.calls.costs import ModelForecast, forecast
from judge_workbench.calls.limits import Budget, Stopping, StopSignal, no_price_for, worst_cost
from judge_workbench.calls.request import RequestFeatures
from judge_workbench.calls.session import ModelSession, run_to_end
from judge_workbench.errors import RunStopped, counted, option, quoted
from judge_workbench.records import Status

MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000

log = logging.getLogger("judge_workbench")


@dataclass(slots=True)
class InputFile:
    features: RequestFeatures
    lines: dict[str, bytes] = field(default_factory=dict)
    size: int = 0
    tokens: float = 0


def input_files(work: ModelRequests, room: float = float("inf")) -> Iterator[InputFile]:
    """One file at a time, until `room` tokens are used. A line too large for any file goes alone."""
    backend, requests = work.backend, {key: work.to_send(key) for key in work.due}
    tokens = forecast(work.model, backend, list(requests.values()), 0).input_tokens
    tokens_a_character = tokens / sum(len(request.billed_text) for request in requests.values())
    groups: dict[RequestFeatures, list[str]] = defaultdict(list)
    for key, tries in work.due.items():
        groups[tries.features or RequestFeatures(work.model.temperature or 0.0)].append(key)
    idle = not work.batches
    for features, keys in groups.items():
        file = InputFile(features)
        for key in keys:
            needed = tokens_a_character * len(requests[key].billed_text)
            if needed > room and not idle:
                break
            line = input_line(key, chat_body(requests[key], features, backend.served_as, backend.max_tokens))
            if file.lines and (len(file.lines) == MOST_REQUESTS or file.size + len(line) > MOST_BYTES):
                yield file
                file = InputFile(features)
            file.lines[key] = line
            file.size += len(line)
            file.tokens += needed
            room, idle = room - needed, False
        if file.lines:
            yield file


def submit(work: ModelRequests) -> None:
    sent = 0
    for file in input_files(work, room(work)):
        if file.size > MOST_BYTES:
            _too_large(work, file)
        else:
            _send(work, file)
        sent += len(file.lines)
    if sent == len(work.due):
        # The account's limit may be higher by the next large run.
        work.run.history.queue_limits.pop(queue_of(work.model), None)
    work.run.store.save(work.run.history)


def _too_large(work: ModelRequests, file: InputFile) -> None:
    problem = f"The request has {file.size:,} bytes, and a batch holds {MOST_BYTES:,}."
    entry = CacheEntry(work.model.name, Status.TOO_LONG, None, problem, 0.0, work.model.max_tokens)
    work.keep(next(iter(file.lines)), entry, RetryState(hopeless=True))


def _send(work: ModelRequests, file: InputFile) -> None:
    """Each step is stored before the provider hears of it, so a crash at any point is recoverable."""
    model, backend, store = work.model, work.backend, work.run.store
    batch = Batch(
        model.name,
        model.endpoint,
        file.features,
        backend.max_tokens,
        model.max_tokens,
        backend.batch_price,
        list(file.lines),
        {key: tries for key in file.lines if (tries := work.due[key]).errors or tries.unusable},
        round(file.tokens),
    )
    store.save(batch)
    work.batches.append(batch)
    try:
        batch.files = [work.provider.upload(batch, b"".join(file.lines.values()))]
    except ProviderError:
        discard(work, batch)
        raise
    batch.state, batch.created = UNCONFIRMED, time.time()
    store.save(batch)
    try:
        remote = work.provider.create(batch)
    except ProviderError as error:
        if error.refused:
            raise _refusal(work, batch, error) from None
        log.warning("%s", error.cause)
        if (remote := work.provider.find(batch)) is None:
            return
    batch.id, batch.state = remote.id, remote.status
    store.save(batch)
    again = f", {len(batch.earlier):,} of them to try again" if batch.earlier else ""
    log.info("Submitted %s to %s: %s%s.", batch.name, model.name, counted(len(batch.keys), "request"), again)


def _refusal(work: ModelRequests, batch: Batch, error: ProviderError) -> RunStopped:
    if error.code == QUEUE_FULL:
        shrink_queue(work, batch, str(error), sum(each.input_tokens for each in work.batches))
        work.run.store.save(work.run.history)
    discard(work, batch)
    return error


_MOST_TRIALS = 3


def make_trial_calls(work: ModelRequests, allowance: float | None) -> float:
    """Give each due request the features to ask for. Returns what counts against `--max-cost`."""
    untried = [key for key, tries in work.due.items() if tries.features is None]
    if not untried:
        return 0
    # The shortest are the cheapest, and can't be too long unless all are.
    untried.sort(key=lambda key: (key in work.failures, work.due[key].errors, len(work.to_send(key).user)))
    log.info("Trying %s with a live call, at the full price, to see what it accepts.", work.model.name)
    trial = _Trial(work, allowance)
    try:
        run_to_end(trial.run(untried))
    finally:
        work.run.store.save(work.run.history)
    if trial.halt.reason:
        raise RunStopped(f"Nothing was submitted. {trial.halt.reason}")
    work.sort()
    features = work.backend.accepted
    untried = [key for key, tries in work.due.items() if tries.features is None]
    if untried and not (features and work.answers):
        raise RunStopped(
            f"Nothing was submitted, as the trial calls to {work.model.name} failed. The last problem: "
            f"{quoted(trial.problem, 400)}. Fix that or use another {option('model')}, and rerun."
        )
    work.due |= {key: replace(work.due[key], features=features) for key in untried}
    return trial.budget.spent


class _Trial:
    def __init__(self, work: ModelRequests, allowance: float | None) -> None:
        self._work, self.halt = work, StopSignal()
        self.budget = Budget(allowance, self.halt)
        self.problem: str | None = None

    async def run(self, untried: list[str]) -> None:
        work, run = self._work, self._work.run
        session = ModelSession(work.model, work.backend, run.settings, self.budget, self.halt, run.tally)
        # Where these few are all that is left of a run, their live retries are their last.
        last = work.answers > 0 and len(untried) <= _MOST_TRIALS
        try:
            for key in untried[:_MOST_TRIALS]:
                entry = await session.resolve(work.jobs[key])
                hopeless = last or entry.status is not Status.ERROR
                work.keep(key, entry, RetryState(errors=work.due[key].errors + 1, hopeless=hopeless))
                if entry.status is Status.SCORED:
                    return
                self.problem = entry.problem
        except Stopping:
            return
        finally:
            run.cache.close()


def batch_forecast(work: ModelRequests) -> ModelForecast:
    waiting = len(work.awaited)
    cached = len(work.jobs) - len(work.due) - waiting
    if not work.due:
        return ModelForecast(model=work.model.name, calls=0, cached=cached, batches=0, waiting=waiting)
    backend = work.backend
    found = forecast(work.model, backend, list(map(work.to_send, work.due)), cached)
    if price := backend.batch_price:
        usual = price.of(found.input_tokens, found.output_tokens)
        most = price.of(found.input_tokens, found.calls * backend.max_tokens)
        found = found.model_copy(update={"cost_usd": usual, "max_cost_usd": most})
    return found.model_copy(update={"batches": sum(1 for _ in input_files(work)), "waiting": waiting})


def allowance(works: list[ModelRequests], run: BatchRun, spent: float) -> float | None:
    """What `--max-cost` leaves for trial calls. Raises unless every due request fits.

    It is all or nothing, and counts what is already out: the command is rerun to collect, and each rerun
    must not spend the limit afresh.
    """
    limit = run.settings.max_cost
    if limit is None:
        return None
    committed = spent + sum(_worst(work, list(work.awaited)) for work in works)
    total = committed + sum(_worst(work, list(work.due)) for work in works)
    if total > limit:
        counting = f", counting ${committed:.4f} that is spent or already out" if committed else ""
        raise RunStopped(
            f"Nothing was submitted: if every reply ran to {option('max_tokens')}, the batches would cost "
            f"${total:.4f}{counting}, and {option('max_cost')} is ${limit:g}. Raise it, or lower "
            f"{option('max_tokens')} or {option('limit')}."
        )
    return limit - committed


def _worst(work: ModelRequests, keys: list[str]) -> float:
    if not keys:
        return 0
    price, longest = work.backend.batch_price, work.backend.max_tokens
    if price is None:
        raise no_price_for(work.model.name)
    sent_with = {key: batch.max_tokens for batch in work.batches for key in batch.keys}
    return sum(worst_cost(price, work.to_send(key), sent_with.get(key, longest)) for key in keys)
