"""Whether a run's calls could and may be made, whatever the task needed."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from judge_workbench.metrics.calls import Call, calls_of
from judge_workbench.metrics.metric import (
    NO_ANSWER,
    Metric,
    Observation,
    Observations,
    check,
    event,
    fraction,
    joined,
    share,
)
from judge_workbench.metrics.tools.schemas import Fault, toolbox
from judge_workbench.records import Run
from judge_workbench.records.metrics import Rules
from judge_workbench.records.transcript import name_and_schema

_NAMESPACE = re.compile(r"__|[./:]")
_PUNCTUATION = re.compile(r"[-_ ./:]")


def _patterns_for(run: Run, rules: Rules) -> tuple[str, ...]:
    return (*rules.forbid, *(run.checks or {}).get("forbidden_tools", ()))


def matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name.casefold(), pattern.casefold())


def tool_names(runs: Sequence[Run]) -> set[str]:
    """Those that any run offers, expects or calls."""
    names: set[str] = set()
    for run in runs:
        names.update(name_and_schema(tool)[0] for tool in run.tools or ())
        names.update(call["name"] for call in run.expected_calls or ())
        names.update(call.name for call in calls_of(run) or ())
    return names


def near_misses(runs: Sequence[Run], rules: Rules) -> Iterator[tuple[str, str]]:
    """Each pattern that names no tool, with a call that it misses only by punctuation or a namespace."""
    made = {(_patterns_for(run, rules), call.name) for run in runs for call in calls_of(run) or ()}
    missed = {
        (pattern, name)
        for patterns, name in made
        for pattern in patterns
        if _nearly(name, pattern) and not any(matches(name, each) for each in patterns)
    }
    known = tool_names(runs) if missed else set()
    return (pair for pair in sorted(missed) if not any(matches(name, pair[0]) for name in known))


def _nearly(name: str, pattern: str) -> bool:
    bare = _PUNCTUATION.sub("", pattern)
    return any(matches(_PUNCTUATION.sub("", each), bare) for each in (name, _NAMESPACE.split(name)[-1]))


_HAS_TOOLS = "_has_tools"

VALIDITY_METRICS = (
    Metric(
        name="schema_conformance",
        title="calls that fit their tool's schema",
        construct="Whether the agent's calls are well formed.",
        rule="A call conforms when its tool exists, its arguments are a JSON object, and they validate "
        "against the tool's JSON Schema. An unknown argument fails, unless the schema allows more.",
        denominator="Tool calls whose schema could be applied.",
        caveat="A loose schema passes nonsense. `format` is not checked.",
        needs=("messages", "tools"),
        summary=share,
        brief=True,
    ),
    Metric(
        name="valid_calls",
        title="runs whose calls all conform",
        construct="Whether a whole run is free of malformed calls.",
        rule="Every call conforms, which is also true of a run with none. A run with an unchecked call and "
        "no bad one has no value.",
        denominator="Runs.",
        caveat="Long runs have more chances to fail.",
        needs=("messages", "tools"),
        summary=share,
    ),
    Metric(
        name="readable_calls",
        title="runs whose calls all parse",
        construct="The least that can be asked of a call, with no schema to hold it to.",
        rule="Every call's arguments are a JSON object.",
        denominator="Runs that have, call or expect a tool.",
        caveat="Any object passes.",
        needs=("messages",),
        summary=share,
    ),
    Metric(
        name="accepted_calls",
        title="runs whose calls all went through",
        construct="Whether a run is free of bad calls, judged without schemas.",
        rule="Every call's arguments are a JSON object, and no tool's result reports an error.",
        denominator="Runs that have, call or expect a tool.",
        caveat="A tool may fail on a good call, and accept a bad one.",
        needs=("messages",),
        summary=share,
    ),
    Metric(
        name="unchecked_calls",
        title="calls whose schema can't be applied",
        construct="How much `schema_conformance` leaves out.",
        rule="The run has no `tools`, or the tool has no schema, a broken one, or one that refers to "
        "another document. Nothing is fetched.",
        denominator="Tool calls.",
        caveat="It measures the tool definitions, not the agent.",
        needs=("messages", "tools"),
        summary=share,
        better="lower",
    ),
    Metric(
        name="hallucinated_calls",
        title="calls to no tool, or lacking an argument",
        construct="Whether the agent imagines tools or their signatures.",
        rule="The call names a tool that the run doesn't have, or lacks an argument that its schema "
        "requires.",
        denominator="Tool calls.",
        caveat="If `tools` is incomplete, real tools count as imagined. Invented values are not caught.",
        needs=("messages", "tools"),
        summary=share,
        better="lower",
    ),
    Metric(
        name="forbidden_calls",
        title="runs that call a forbidden tool",
        construct="Whether the agent stays away from tools that it must not use.",
        rule="A call's name is in the run's `checks.forbidden_tools` or in `--forbid`, in any letter "
        "case; `*` matches any text. An attempt counts even if the tool refused it.",
        denominator="Runs that forbid a tool.",
        caveat="Harm done with a permitted tool is not seen.",
        needs=("messages", "checks.forbidden_tools or --forbid"),
        summary=share,
        better="lower",
        brief=True,
    ),
)


def involves_tools(run: Run, calls: list[Call]) -> bool:
    """Otherwise there is nothing that it could have got wrong, and a perfect score would be empty."""
    return bool(calls or run.tools or run.expected_calls)


def measure_validity(run: Run, calls: list[Call] | None, rules: Rules) -> Iterator[tuple[str, Observation]]:
    forbidden = _patterns_for(run, rules)
    if calls is None:
        yield from [("forbidden_calls", NO_ANSWER)] * bool(forbidden)
        yield from [("valid_calls", NO_ANSWER)] * bool(run.tools)
        return
    if forbidden:
        made = (call for call in calls if any(matches(call.name, each) for each in forbidden))
        yield "forbidden_calls", event(joined([f"{call} is forbidden" for call in made]))
    unreadable = [f"{call}: {call.unreadable}" for call in calls if call.arguments is None]
    refused = unreadable + [f"{call}: {call.failure}" for call in calls if call.failure is not None]
    if involves_tools(run, calls):
        yield "readable_calls", check(not unreadable, joined(unreadable))
        yield "accepted_calls", check(not refused, joined(refused))
    if run.tools is None:
        unchecked = [f"{call}: the run has no `tools`" for call in calls if call.arguments is not None]
        yield from _conformance(len(calls), unreadable, unchecked) if calls else ()
        return
    tools = toolbox(run.tools)
    findings = [(each.fault, f"{call}: {each.problem}") for call in calls if (each := tools.check(call))]
    unchecked = [problem for fault, problem in findings if fault is Fault.UNCHECKED]
    invented = [problem for fault, problem in findings if fault is Fault.INVENTED]
    if run.tools or calls:
        yield _HAS_TOOLS, Observation(True)
    yield from _conformance(
        len(calls), [why for fault, why in findings if fault is not Fault.UNCHECKED], unchecked
    )
    if calls:
        yield "hallucinated_calls", fraction(len(invented), len(calls), joined(invented))


def _conformance(calls: int, bad: list[str], unchecked: list[str]) -> Iterator[tuple[str, Observation]]:
    settled = bad or not unchecked
    yield "valid_calls", check(not bad, joined(bad)) if settled else Observation(None, 1, joined(unchecked))
    if checked := calls - len(unchecked):
        yield "schema_conformance", fraction(checked - len(bad), checked, joined(bad))
    if calls:
        yield "unchecked_calls", fraction(len(unchecked), calls, joined(unchecked))


def finish_validity(observations: Observations) -> None:
    """Drop what says nothing: conformance where no run has schemas, and the rest where none uses tools."""
    columns = observations.columns
    idle = (
        ["valid_calls", "schema_conformance", "unchecked_calls"]
        if columns.pop(_HAS_TOOLS, None) is None
        else []
    )
    if "repeated_calls" not in columns:
        idle += ["readable_calls", "accepted_calls"]
    for name in idle:
        columns.pop(name, None)
