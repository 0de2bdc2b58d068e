"""What calls will cost, before any is made, and a running count of what they have cost."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from judge_workbench.calls.backends.interface import Backend
from judge_workbench.calls.model import Model
from judge_workbench.calls.request import Request
from judge_workbench.errors import RunStopped, counted, option
from judge_workbench.records.record import Omitted, Record

_SECONDS_BETWEEN_LINES = 30

log = logging.getLogger("judge_workbench")


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${amount:.4f}"


@dataclass(slots=True)
class CallCounts:
    calls: int = 0
    cached: int = 0
    spent_usd: float = 0.0
    unpriced: int = 0
    lost: int = 0
    """Tries that had no whole reply, which the provider may bill all the same."""

    def count_call(self, cost: float | None) -> None:
        self.calls += 1
        self.spent_usd += cost or 0
        self.unpriced += cost is None

    @property
    def cost(self) -> str:
        if not self.unpriced:
            return dollars(self.spent_usd)
        if self.unpriced == self.calls:
            return "cost unknown"
        return f"{dollars(self.spent_usd)} and {self.unpriced:,} calls of unknown cost"

    def __str__(self) -> str:
        lost = f"; {counted(self.lost, 'call')} broke off and may be billed too" if self.lost else ""
        return f"{counted(self.calls, 'model call')}, {self.cached:,} cached, {self.cost}{lost}"


@contextmanager
def progress(activity: str, total: int, tally: CallCounts) -> Iterator[Callable[[], None]]:
    """Yields what to call as each request ends: a bar where someone watches, else a line now and then."""
    from tqdm import tqdm

    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    done, last_line = 0, time.monotonic()
    with tqdm(
        total=total, desc=activity, unit="call", leave=False, disable=not watched, smoothing=0.05
    ) as bar:

        def advance() -> None:
            nonlocal done, last_line
            done += 1
            bar.set_postfix_str(f"{tally.cached:,} cached, {tally.cost}", refresh=False)
            bar.update()
            if not watched and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                log.info("%s: %s of %s, %s", activity, f"{done:,}", f"{total:,}", tally)

        yield advance


TYPICAL_REPLY_TOKENS = 150
_ASK_ABOVE_USD = 3
_ASK_ABOVE_UNPRICED_CALLS = 1000
_MOST_COUNTED = 2000


class ModelForecast(Record):
    """The calls to one model. A cost is `None` where the model's price is unknown."""

    model: str
    calls: int
    cached: int
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    max_cost_usd: float | None = 0.0
    """The cost if every reply runs to the token limit."""
    batches: Omitted[int] = None
    """With `batch`, how many would be submitted."""
    waiting: Omitted[int] = None
    """Requests that are in a batch already. They are neither calls nor cached."""


def forecast(model: Model, backend: Backend, requests: list[Request], cached: int) -> ModelForecast:
    counted = requests[:: len(requests) // _MOST_COUNTED + 1]
    tokens_a_character = sum(map(backend.count_tokens, counted)) / _characters(counted)
    read = round(tokens_a_character * _characters(requests))
    written = len(requests) * (1 if model.local else min(TYPICAL_REPLY_TOKENS, backend.max_tokens))
    price = backend.price
    return ModelForecast(
        model=model.name,
        calls=len(requests),
        cached=cached,
        input_tokens=read,
        output_tokens=written,
        cost_usd=price.of(read, written) if price else None,
        max_cost_usd=price.of(read, len(requests) * backend.max_tokens) if price else None,
    )


def _characters(requests: list[Request]) -> int:
    return sum(len(request.billed_text) for request in requests)


def at_a_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def confirm_spending(forecasts: list[ModelForecast], *, begun: bool = False) -> None:
    cost = sum(each.cost_usd or 0 for each in forecasts)
    unpriced = sum(each.calls for each in forecasts if each.cost_usd is None)
    if cost <= _ASK_ABOVE_USD and unpriced <= _ASK_ABOVE_UNPRICED_CALLS:
        return
    amount = "an unknown amount" if unpriced else f"about {dollars(cost)}"
    calls = sum(each.calls for each in forecasts)
    print(
        f"This makes {calls:,} calls and costs {amount}. Go on? [y/N] ", end="", file=sys.stderr, flush=True
    )
    if sys.stdin.readline().strip().casefold() not in ("y", "yes"):
        made = "No more calls were made" if begun else "No call was made"
        raise RunStopped(
            f"{made}. Use {option('limit')} for a smaller run, or {option('max_cost')} to cap it."
        )


class ForecastSummary(Record):
    """What a dry run reports: the totals, and each model's share."""

    format: Literal[1] = 1
    dry_run: Literal[True] = True
    calls: int
    cached: int
    input_tokens: int
    output_tokens: int
    cost_usd: int | float | None
    max_cost_usd: int | float | None
    models: list[ModelForecast]

    @classmethod
    def of(cls, forecasts: Sequence[ModelForecast]) -> "ForecastSummary":
        return cls(
            calls=sum(each.calls for each in forecasts),
            cached=sum(each.cached for each in forecasts),
            input_tokens=sum(each.input_tokens for each in forecasts),
            output_tokens=sum(each.output_tokens for each in forecasts),
            cost_usd=_total_cost([each.cost_usd for each in forecasts]),
            max_cost_usd=_total_cost([each.max_cost_usd for each in forecasts]),
            models=list(forecasts),
        )


def _total_cost(costs: list[float | None]) -> float | None:
    known = [each for each in costs if each is not None]
    return sum(known) if len(known) == len(costs) else None
