"""The summary of a scored run set."""

from collections.abc import Callable, Iterator

from judge_workbench.errors import counted, quoted
from judge_workbench.metrics import combined, tools
from judge_workbench.records import MetricKey
from judge_workbench.report.blocks import Block, Table, Text, caveats
from judge_workbench.report.checks import (
    CheckLine,
    check_lines,
    combined_blocks,
    family_blocks,
    shows_pass_rate,
    sliced_table,
)
from judge_workbench.report.notices import about_the_data, named_raters
from judge_workbench.report.rubric_scores import (
    figure,
    judged_score,
    labelled_score,
    main_figure,
    rating_blocks,
)
from judge_workbench.scoring.summary import SliceSummary, Summary

Failures = Callable[[str], Iterator[tuple[str, str]]]
"""From a metric's name to the ids of the runs that fail it, each with the explanation."""

_EXAMPLES = 3
# An inexact match of free text is no news.
_UNREMARKABLE = ("exact_match",)


def score_blocks(summary: Summary, failures: Failures, everything: bool = False) -> list[Block]:
    blocks = [
        Text(f"{summary.data.name}: {extent(summary)}"),
        *about_the_data(summary.data, summary.stopped),
    ]
    scores = [labelled_score(name, summary) for name in summary.people]
    for score in scores + [judged_score(name, summary) for name in summary.rubrics]:
        blocks += [Text(), *score.blocks, *rating_blocks(score.name, summary)]
        if raters := summary.raters.get(score.name):
            blocks.append(Text(f"Labels from {named_raters(raters, len(raters))}.", "quiet"))
    shown, every = listed_checks(summary, everything)
    blocks += [*family_blocks(summary, shown, every), *combined_blocks(summary)]
    blocks += example_blocks(shown, failures)
    for column in summary.slices:
        blocks += slice_blocks(summary, column, shown)
    has_tasks = summary.counts.tasks < summary.counts.runs
    notes = [f"Brackets are 95% intervals{', clustered by task' if has_tasks else ''}."]
    if every:
        more = f"--all shows all {len(every)} figures. " if len(shown) < len(every) else ""
        notes.append(
            f"{more}`judge metrics NAME` defines one, and `judge metrics NAME DATA` lists the runs that "
            "fail it."
        )
    return [*blocks, Text(), *(Text(note, "quiet") for note in notes)]


def extent(summary: Summary) -> str:
    """How much was scored, in words."""
    counts = summary.counts
    tasks = f" of {counted(counts.tasks, 'task')}" if counts.tasks < counts.runs else ""
    calls = f", with {counted(counts.tool_calls, 'tool call')}" if counts.tool_calls else ""
    return f"{counted(counts.runs, 'run')}{tasks}{calls}"


def listed_checks(summary: Summary, everything: bool = False) -> tuple[list[CheckLine], list[CheckLine]]:
    """The checks to show in their families' tables, and all that could be."""
    every = [line for line in check_lines(summary) if line.family != combined.FAMILY.title]
    brief = [line for line in every if line.brief]
    return brief if (brief or summary.rubrics or summary.people) and not everything else every, every


def example_blocks(shown: list[CheckLine], failures: Failures) -> list[Block]:
    """One failure from each of the first few checks that have any, each from another run."""
    found: dict[str, list[str]] = {}
    ranked = sorted(shown, key=lambda line: line.family != tools.FAMILY.title)
    for line in (line for line in ranked if line.key not in _UNREMARKABLE):
        example = next((each for each in failures(line.key) if each[0] not in found), None)
        if example and len(found) < _EXAMPLES:
            found[example[0]] = [quoted(example[0], 24), line.key, example[1]]
    table = Table(["run", "metric", "why"], list(found.values()), prose=True)
    return [Text(), Text("Some failures", "strong"), table] if found else []


def slice_blocks(summary: Summary, column: str, shown: list[CheckLine]) -> list[Block]:
    blocks = [Text(), *_sliced_rubrics(summary, column)] if summary.rubrics or summary.people else []
    if sliced := [*shown, *(line for line in _shown_apart(summary) if line not in shown)]:
        blocks += [Text(), sliced_table(column, summary.slices[column], sliced)]
    return blocks


def _shown_apart(summary: Summary) -> list[CheckLine]:
    """The figures that the summary shows outside its families' tables."""
    every = check_lines(summary)
    ks = [
        k
        for line in every
        if line.metric.declared == "pass^k" and line.metric.is_main and (k := line.metric.k)
    ]
    wanted = {
        MetricKey("hallucination_rate"),
        *(MetricKey("layers", e) for e in ("calls", "trajectory", "task")),
    }
    if len(ks) > 1:
        wanted |= {MetricKey.at_k(name, ks[-1]) for name in ("pass@k", "pass^k")}
    if shows_pass_rate(summary):
        wanted.add(MetricKey("pass_rate"))
    return [line for line in every if line.metric in wanted]


def _sliced_rubrics(summary: Summary, column: str) -> list[Block]:
    groups = summary.slices[column]
    corrections = [each.corrected for each in summary.rubrics.values() if each.corrected]
    corrections += [each.corrected for each in summary.people.values()]
    what_ifs = {e.metric: bool(e.what_if) for e in corrections if summary.metrics[e.metric].value is not None}

    def cell(name: str, group: SliceSummary) -> str:
        scored = group.scored[name]
        return main_figure(name, group.metrics).followed_by(f", {scored:,} scored" * (scored < group.runs))

    rows = [
        [value, f"{group.runs:,}", *(cell(name, group) for name in summary.rubrics)]
        + [figure(summary.parse(key), group.metrics[key]) for key in what_ifs]
        for value, group in groups.items()
    ]
    lacking = caveats((value, group.metrics[key]) for key in what_ifs for value, group in groups.items())
    titles = [key + " (what-if)" * is_what_if for key, is_what_if in what_ifs.items()]
    return [Table([column, "runs", *summary.rubrics, *titles], rows), *lacking]
