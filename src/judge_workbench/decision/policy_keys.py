"""The keys of a policy, and what to say of one that isn't among them."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from typing import Any

from judge_workbench.decision import policy_values as value

Readers = dict[str, Callable[[object], Any]]

LIMITS: Readers = {
    "min": value.number,
    "max": value.number,
    "max_drop": value.margin,
    "max_rise": value.margin,
}
DEFAULTS: Readers = {
    "suite": value.suites,
    "min_tasks": value.count,
    "min_slice_tasks": value.count,
    "max_unscored": value.share,
    "carry_error_rates": value.flag,
    "owner": value.text,
    "rationale": value.text,
    "population": value.text,
    "compared_with": value.text,
    "expires": value.day,
}
GATE: Readers = {
    "metric": value.text,
    "name": value.text,
    **LIMITS,
    "never": value.flag,
    "hard": value.flag,
    "slice": value.one_slice,
    "each": value.text,
    **DEFAULTS,
}
TOP = ("format", "gates", "defaults", "traffic")

_MEANT = {
    **dict.fromkeys(("min_sample", "min_samples", "min_n", "min_runs", "n"), "min_tasks"),
    **dict.fromkeys(("min_slice_sample", "min_per_slice", "min_slice_runs"), "min_slice_tasks"),
    **dict.fromkeys(("minimum", "at_least", "threshold"), "min"),
    **dict.fromkeys(("maximum", "at_most"), "max"),
    **dict.fromkeys(("margin", "tolerance", "max_regression"), "max_drop"),
    **dict.fromkeys(("by", "per", "for_each"), "each"),
    **dict.fromkeys(("where", "filter"), "slice"),
    **dict.fromkeys(("reason", "why", "description"), "rationale"),
    "max_increase": "max_rise",
    "soft": "hard",
    "until": "expires",
    "version": "format",
}


def cure_for(key: str, known: Collection[str]) -> str:
    if key.isdecimal():
        return "If this follows a decimal comma, write a point, as in 0.9."
    if ":" in key:
        return "Put a space after the colon."
    if "gates" in known and key in GATE:
        return f"It belongs {'under `defaults`, or ' * (key in DEFAULTS)}in a gate under `gates`."
    if key in GATE:
        return "It has no default: write it in each gate."
    spelling = key.casefold().replace("-", "_").replace(" ", "_")
    meant = [
        each for each in (_MEANT.get(spelling), *get_close_matches(spelling, known, n=1)) if each in known
    ]
    return f"Did you mean `{meant[0]}`?" if meant else f"The keys here are {', '.join(known)}."
