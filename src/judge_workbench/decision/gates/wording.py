"""How a gate's rule and figures are put in words."""

from judge_workbench.decision.policy import Gate
from judge_workbench.errors import quoted
from judge_workbench.records import Estimate

_UNITS = {"seconds": "{} s", "dollars": "${}", "tokens": "{} tokens", "steps": "{} steps"}


def figure(value: float, unit: str, *, change: bool = False) -> str:
    """A share is never rounded to 0% or 100%, which would claim too much."""
    sign = "-" if value < 0 else "+" * (change and value > 0)
    if unit == "share":
        digits = next((each for each in (1, 2, 3) if 0 < round(abs(value) * 100, each) < 100), 4)
        return f"{sign}{abs(value) * 100:.{1 if abs(value) in (0, 1) else digits}f}{'%' * (not change)}"
    size = f"{abs(value):,.0f}" if abs(value) >= 1000 else f"{abs(value):.{4 if abs(value) >= 100 else 3}g}"
    return sign + _UNITS.get(unit, "{}").format(size)


def limit(value: float, unit: str, *, change: bool = False) -> str:
    """As the policy gave it, with no rounding."""
    if unit == "share":
        size = f"{value * 100:.10g}"
        return f"{size} point{'s' * (size != '1')}" if change else f"{size}%"
    return _UNITS.get(unit, "{}").format(f"{value:,.10g}")


def span(low: float, high: float, unit: str, *, change: bool = False) -> str:
    return f"{figure(low, unit, change=change)} to {figure(high, unit, change=change)}"


def value_and_interval(estimate: Estimate, unit: str, *, change: bool = False) -> tuple[str, str]:
    if estimate.value is None:
        return "undefined", ""
    value = figure(estimate.value, unit, change=change) + " points" * (change and unit == "share")
    if estimate.low is None or estimate.high is None:
        return value, "no interval"
    return value, span(estimate.low, estimate.high, unit, change=change)


def shown(estimate: Estimate, unit: str, *, change: bool = False) -> str:
    value, interval = value_and_interval(estimate, unit, change=change)
    return f"{value} ({interval})" if interval else value


def where(columns: dict[str, str]) -> str:
    return " and ".join(f"{column} is {quoted(value)}" for column, value in columns.items())


def name_of(gate: Gate) -> str:
    parts = [
        gate.metric,
        f"in {' and '.join(gate.suite)} runs" if gate.suite else "",
        f"where {where(gate.slice)}" if gate.slice else "",
        f"for each {gate.each}" if gate.each else "",
    ]
    return gate.name or " ".join(filter(None, parts))
