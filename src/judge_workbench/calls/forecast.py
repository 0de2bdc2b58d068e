"""What the calls that aren't cached will cost, before any is made."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from judge_workbench.calls.backends.interface import Backend
from judge_workbench.calls.model import Model
from judge_workbench.calls.progress import dollars
from judge_workbench.calls.request import Request
from judge_workbench.errors import RunStopped
from judge_workbench.records.record import Omitted, Record

TYPICAL_REPLY_TOKENS = 150
_ASK_ABOVE_USD = 3
_ASK_ABOVE_UNPRICED_CALLS = 1000
_MOST_COUNTED = 2000


@dataclass(frozen=True, slots=True)
class Forecast:
    model: str
    calls: int
    cached: int
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    max_cost_usd: float | None = 0.0
    """The cost if every reply runs to the token limit."""


def forecast(model: Model, backend: Backend, requests: list[Request], cached: int) -> Forecast:
    counted = requests[:: len(requests) // _MOST_COUNTED + 1]
    tokens_a_character = sum(map(backend.count_tokens, counted)) / _characters(counted)
    read = round(tokens_a_character * _characters(requests))
    written = len(requests) * (1 if model.local else min(TYPICAL_REPLY_TOKENS, backend.max_tokens))
    price = backend.price
    costs = (
        (price.of(read, written), price.of(read, len(requests) * backend.max_tokens))
        if price
        else (None, None)
    )
    return Forecast(model.name, len(requests), cached, read, written, *costs)


def _characters(requests: list[Request]) -> int:
    return sum(len(request.billed_text) for request in requests)


def at_a_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def confirm_spending(forecasts: list[Forecast], *, begun: bool = False) -> None:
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
        raise RunStopped(f"{made}. Use --limit for a smaller run, or --max-cost to cap it.")


class ModelForecast(Record):
    """The calls to one model. A cost is `None` where the model's price is unknown."""

    model: str
    calls: int
    cached: int
    input_tokens: int
    output_tokens: int
    cost_usd: int | float | None
    max_cost_usd: int | float | None
    """The cost if every reply runs to the token limit."""
    batches: Omitted[int] = None
    waiting: Omitted[int] = None
    """Requests that are in a batch already. They are neither calls nor cached."""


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
    def of(cls, forecasts: Sequence[Forecast]) -> "ForecastSummary":
        return cls(
            calls=sum(each.calls for each in forecasts),
            cached=sum(each.cached for each in forecasts),
            input_tokens=sum(each.input_tokens for each in forecasts),
            output_tokens=sum(each.output_tokens for each in forecasts),
            cost_usd=_total_cost([each.cost_usd for each in forecasts]),
            max_cost_usd=_total_cost([each.max_cost_usd for each in forecasts]),
            models=[ModelForecast(**asdict(each)) for each in forecasts],
        )


def _total_cost(costs: list[float | None]) -> float | None:
    known = [each for each in costs if each is not None]
    return sum(known) if len(known) == len(costs) else None
