"""Report on the call cache, prune it, and give up a batch."""

import time
from collections import defaultdict
from pathlib import Path
from typing import Literal

from judge_workbench.calls.batches.store import BatchStore, BatchSummary
from judge_workbench.calls.cache import CacheEntry, CallCache
from judge_workbench.errors import InputError, quoted, some
from judge_workbench.records import Status
from judge_workbench.records.record import Record

_DAY = 86_400


class CachedCalls(Record):
    """What the cache holds for one model."""

    answers: int
    failures: int
    cost_usd: float
    """What those of known cost came to."""
    unpriced: int


class CacheReport(Record):
    """What `judge cache` shows."""

    format: Literal[1] = 1
    folder: str
    bytes: int
    models: dict[str, CachedCalls]
    damaged: int
    """Entries that can't be read, and count as misses."""
    batches: list[BatchSummary]
    damaged_batches: list[str]


def inspect_cache(folder: Path) -> CacheReport:
    # Without their replies, which can be larger than memory.
    calls: dict[str, list[tuple[bool, float | None]]] = defaultdict(list)
    damaged = 0
    with CallCache(folder, create=False) as cache:
        for _, entry in cache.entries():
            if entry is None:
                damaged += 1
            else:
                calls[entry.model].append((entry.status is Status.SCORED, entry.cost_usd))
    batches, unreadable = BatchStore(folder).read()
    return CacheReport(
        folder=str(folder),
        bytes=sum(file.stat().st_size for file in folder.glob("cache.db*")),
        models={
            model: CachedCalls(
                answers=sum(answered for answered, _ in own),
                failures=sum(not answered for answered, _ in own),
                cost_usd=sum(cost or 0 for _, cost in own),
                unpriced=sum(cost is None for _, cost in own),
            )
            for model, own in calls.items()
        },
        damaged=damaged,
        batches=list(map(BatchSummary.of, batches)),
        damaged_batches=unreadable,
    )


def forget_batch(folder: Path, name: str) -> str:
    """Give a batch up, without contacting its provider. Returns what that means, for the user."""
    batch = BatchStore(folder).forget(name)
    files = f" ({', '.join(batch.files)})" if batch and batch.files else ""
    return (
        f"Forgot {name}, so its requests can be bought again. If the provider still has it, it runs and is "
        f"billed: cancel it there, and delete its files{files}, which hold your text."
    )


def prune_cache(folder: Path, *, model: str | None, older_than: float | None, failures: bool) -> int:
    """Delete the entries that meet every condition given, and the damaged ones. Returns how many."""

    def goes(entry: CacheEntry | None) -> bool:
        return entry is None or (
            model in (None, entry.model)
            and (older_than is None or entry.created < time.time() - older_than * _DAY)
            and not (failures and entry.status is Status.SCORED)
        )

    with CallCache(folder, create=False) as cache:
        models = sorted({entry.model for _, entry in cache.entries() if entry}) if model else []
        if models and model not in models:
            raise InputError(f"The cache has no entries for {quoted(model)}. It has {some(models, 10)}.")
        keys = [key for key, entry in cache.entries() if goes(entry)]
        cache.delete(keys)
    return len(keys)
