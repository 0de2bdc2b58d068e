"""A user's own function as a metric."""

import copy
import inspect
import logging
import re
import reprlib
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from judge_workbench.errors import InputError, quoted
from judge_workbench.metrics.calls import clipped
from judge_workbench.metrics.catalog import find
from judge_workbench.metrics.metric import Metric, Observation, Observations, mean_amount, mean_score, share
from judge_workbench.records import Run
from judge_workbench.records.scale import Direction

Function = Callable[[Run], Any]

_LARGEST = 1e100
_CONTRACT = (
    "A metric takes a run, with fields such as run.output, and returns True, False, a number, None where it "
    "doesn't apply, or a value and a reason."
)

log = logging.getLogger("judge_workbench")


def measure(observations: Observations, functions: Mapping[str, Function]) -> None:
    """Add a column for each function. A run on which one raises is unscored, never failed."""
    for name in functions:
        _check_name(name)
        observations.columns.pop(name, None)
    ways = observations.rules.better
    # Standard output is for results, which a stray print would corrupt.
    with redirect_stdout(sys.stderr):
        for at, run in enumerate(observations.runs if functions else ()):
            found = (
                (name, _observation(function, run, ways.get(name))) for name, function in functions.items()
            )
            observations.add(at, ((name, each) for name, each in found if each is not None))
    for name in functions:
        _report_failures(name, observations)


def rule_of(function: Function) -> str:
    own = inspect.getdoc(function) if inspect.isroutine(function) else None
    return " ".join((own or "Your own function.").partition("\n\n")[0].split())


def declared(name: str, rule: str, observations: Observations) -> Metric:
    """Its values decide how it is summed up: as a rate, as a score from 0 to 1, or as an amount."""
    column = observations.columns.get(name)
    values = column.values[column.known] if column else np.zeros(0)
    is_check, is_score = bool(column and column.is_check), bool(((values >= 0) & (values <= 1)).all())
    return Metric(
        name=name,
        title=clipped(rule).rstrip("."),
        construct="A metric of your own.",
        rule=rule,
        denominator="Runs for which it returned a value.",
        caveat="Runs on which it raised an error are unscored.",
        needs=(),
        summary=share if is_check else mean_score if is_score else mean_amount,
        unit="share" if is_check else "score",
        better="higher" if is_check else None,
        brief=True,
    )


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[^\W_][\w-]{0,79}", name):
        raise InputError(
            f"{quoted(name)} can't name a metric. Use letters, digits, - and _, starting with a letter; in "
            'Python, name a lambda with metric={"name": function}.'
        )
    if find(name):
        raise InputError(f"The metric {quoted(name)} is built in. Give your function another name.")


def _observation(function: Function, run: Run, better: Direction | None) -> Observation | None:
    try:
        # A copy, so that the function can't change what is judged and stored.
        result = function(Run(**copy.deepcopy(run.to_dict())))
    except (Exception, SystemExit) as error:
        return Observation(None, problem=f"it raised {type(error).__name__}: {clipped(str(error))}")
    value, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
    problem = None if reason is None else str(reason)
    if value is None:
        return None
    if isinstance(value, bool | np.bool_):
        return Observation(bool(value), problem=problem if bool(value) == (better == "lower") else None)
    if isinstance(value, Real | Decimal) and value == value and abs(value) <= _LARGEST:  # type: ignore[operator]
        return Observation(float(value), problem=problem)
    if inspect.iscoroutine(value):
        value.close()
    return Observation(
        None,
        problem=f"it returned {clipped(reprlib.repr(value))}, which is not true, false or a usable number",
    )


def _report_failures(name: str, observations: Observations) -> None:
    column = observations.columns.get(name)
    if column is None:
        log.warning("The metric %s returned None for every run, so it has no result.", name)
        return
    failed = np.flatnonzero(column.unscored).tolist()
    if not failed:
        return
    first = f"On run {quoted(observations.runs[failed[0]].id)}, {column.problems[failed[0]]}."
    if not column.known.any():
        raise InputError(f"The metric {name} gave no value on any run. {first} {_CONTRACT}")
    log.warning("The metric %s failed on %s runs, which are unscored. %s", name, f"{len(failed):,}", first)
