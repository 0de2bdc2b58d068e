"""How calls are made. None of it changes an answer."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from judge_workbench.errors import InputError, option


class Price(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


@dataclass(frozen=True, slots=True)
class CallSettings:
    cache: Path
    concurrency: int = 8
    rpm: float | None = None
    retries: int = 5
    timeout: float = 120
    max_cost: float | None = None
    price: Price | None = None
    offline: bool = False
    yes: bool = False
    direct: bool = False
    batch: bool = False
    scheduler: str | None = None

    def __post_init__(self) -> None:
        require_at_least("concurrency", self.concurrency, 1)
        require_at_least("rpm", self.rpm, 0.01)
        require_at_least("retries", self.retries, 0)
        require_at_least("timeout", self.timeout, 0.01)
        require_at_least("max_cost", self.max_cost, 0)
        for dollars in self.price or ():
            require_at_least("price", dollars, 0)
        if self.batch and (self.direct or self.scheduler):
            raise InputError(
                f"{option('direct' if self.direct else 'scheduler')} speeds up live calls, and with "
                f"{option('batch')} the provider makes them. Leave one of the two out."
            )


def require_at_least(keyword: str, value: float | None, least: float) -> None:
    if value is not None and not (math.isfinite(value) and value >= least):
        raise InputError(
            f"{option(keyword)} can't be {value}. Give a number of at least {least}.", option=keyword
        )
