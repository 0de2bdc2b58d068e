"""The summary of a scored run set."""

from collections.abc import Callable, Iterator
from typing import Any

from judge_workbench.errors import counted, quoted
from judge_workbench.metrics.combined import FAMILY as COMBINED
from judge_workbench.report.blocks import Block, Table, Text, caveats, number
from judge_workbench.report.checks import (
    Line,
    family_blocks,
    lines,
    shows_pass_rate,
    sliced_tables,
    together_blocks,
)
from judge_workbench.report.common import about_the_data, named_raters
from judge_workbench.report.rubric_scores import figure_of, main_metric, people_blocks, rubric_blocks

Failures = Callable[[str], Iterator[tuple[str, str]]]
"""From a metric's name to the ids of the runs that fail it, each with the explanation."""

_EXAMPLES = 3
# An inexact match of free text is no news.
_UNREMARKABLE = ("exact_match",)


def score_blocks(summary: dict[str, Any], failures: Failures, everything: bool = False) -> list[Block]:
    blocks = [Text(f"{summary['data']['name']}: {extent(summary)}"), *about_the_data(summary)]
    for name, about in summary.get("people", {}).items():
        blocks += [
            Text(),
            *people_blocks(name, about, summary["metrics"]),
            *rating_blocks(name, summary["metrics"]),
            *_raters(name, summary),
        ]
    for name, rubric in summary["rubrics"].items():
        blocks += [
            Text(),
            *rubric_blocks(name, rubric, summary["metrics"]),
            *rating_blocks(name, summary["metrics"]),
            *_raters(name, summary),
        ]
    shown, every = check_lines(summary, everything)
    blocks += [*family_blocks(summary, shown, every), *together_blocks(summary)]
    blocks += example_blocks(shown, failures)
    for column in summary["slices"]:
        blocks += slice_blocks(summary, column, shown)
    tasks = summary["counts"]["tasks"] < summary["counts"]["runs"]
    notes = [f"Brackets are 95% intervals{', clustered by task' if tasks else ''}."]
    if every:
        more = f"--all shows all {len(every)} figures. " if len(shown) < len(every) else ""
        notes.append(
            f"{more}`judge metrics NAME` defines one, and `judge metrics NAME DATA` lists the runs that "
            "fail it."
        )
    return [*blocks, Text(), *(Text(note, "quiet") for note in notes)]


def _raters(name: str, summary: dict[str, Any]) -> list[Block]:
    names = summary.get("raters", {}).get(name)
    return [Text(f"Labels from {named_raters(names, len(names))}.", "quiet")] if names else []


def extent(summary: dict[str, Any]) -> str:
    counts = summary["counts"]
    tasks = f" of {counted(counts['tasks'], 'task')}" if counts["tasks"] < counts["runs"] else ""
    calls = f", with {counted(counts['tool_calls'], 'tool call')}" if counts["tool_calls"] else ""
    return f"{counted(counts['runs'], 'run')}{tasks}{calls}"


def check_lines(summary: dict[str, Any], everything: bool = False) -> tuple[list[Line], list[Line]]:
    """The checks to show, and all of them."""
    every = [line for line in lines(summary) if line.family != COMBINED.title]
    brief = [line for line in every if line.brief]
    return brief if (brief or _questions(summary)) and not everything else every, every


def _questions(summary: dict[str, Any]) -> dict[str, Any]:
    """The rubrics, and what only people answered."""
    return {**summary["rubrics"], **summary.get("people", {})}


def slice_blocks(summary: dict[str, Any], column: str, shown: list[Line]) -> list[Block]:
    groups = summary["slices"][column]
    blocks = [Text(), *_slices(column, groups, summary)] if _questions(summary) else []
    sliced = [*shown, *_also_sliced(summary, shown, lines(summary))]
    return blocks + (sliced_tables(column, groups, sliced) if sliced else [])


def rating_blocks(name: str, metrics: dict[str, Any]) -> list[Block]:
    prefix = f"{name}.bradley_terry="
    systems = {key.removeprefix(prefix): each for key, each in metrics.items() if key.startswith(prefix)}
    rows = [
        [system, number(each, 0), number(metrics[f"{name}.elo={system}"], 0), f"{each.get('n', 0):,}"]
        for system, each in systems.items()
    ]
    return (
        [Table(["system", "Bradley-Terry", "Elo", "pairs"], rows), *caveats(systems.items())] if rows else []
    )


def _also_sliced(summary: dict[str, Any], shown: list[Line], every: list[Line]) -> list[Line]:
    """The figures that the summary shows outside its families' lists."""
    trials = [line.key for line in every if line.key.startswith("pass^") and "." not in line.key]
    wanted = {"hallucination_rate", *(f"layers.{each}" for each in ("calls", "trajectory", "task"))}
    if len(trials) > 1:
        wanted |= {trials[-1], trials[-1].replace("^", "@")}
    if shows_pass_rate(summary):
        wanted.add("pass_rate")
    return [line for line in every if line.key in wanted and line not in shown]


def example_blocks(shown: list[Line], failures: Failures) -> list[Block]:
    """One failure from each of the first few checks that have any, each from another run."""
    found: dict[str, list[str]] = {}
    ranked = sorted(shown, key=lambda line: line.family != "Tool calls")
    for line in (line for line in ranked if line.key not in _UNREMARKABLE):
        example = next((each for each in failures(line.key) if each[0] not in found), None)
        if example and len(found) < _EXAMPLES:
            found[example[0]] = [quoted(example[0], 24), line.key, example[1]]
    heading = Text("Some failures", "strong")
    return (
        [Text(), heading, Table(["run", "metric", "why"], list(found.values()), prose=True)] if found else []
    )


def _slices(column: str, groups: dict[str, Any], summary: dict[str, Any]) -> list[Block]:
    names = list(summary["rubrics"])
    abouts = [each["corrected"] for each in _questions(summary).values() if "corrected" in each]
    corrected = [each["metric"] for each in abouts if summary["metrics"][each["metric"]]["value"] is not None]

    def cell(name: str, group: dict[str, Any]) -> str:
        scored = group["scored"][name]
        return main_metric(name, group["metrics"]) + (
            f", {scored:,} scored" if scored < group["runs"] else ""
        )

    rows = [
        [value, f"{group['runs']:,}", *(cell(name, group) for name in names)]
        + [figure_of(key, group["metrics"]) for key in corrected]
        for value, group in groups.items()
    ]
    lacking = caveats((value, group["metrics"][key]) for key in corrected for value, group in groups.items())
    what_ifs = {each["metric"] for each in abouts if each.get("what_if")}
    titles = [key + " (what-if)" * (key in what_ifs) for key in corrected]
    return [Table([column, "runs", *names, *titles], rows), *lacking]
