"""The executable metrics in the score summary, and the rates that combine them with verdicts."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from judge_workbench.errors import counted
from judge_workbench.metrics.catalog import FAMILIES, OWN
from judge_workbench.metrics.metric import Metric
from judge_workbench.records import Estimate, MetricKey
from judge_workbench.report.blocks import Block, Table, Text, caveats, percent, rate, with_interval
from judge_workbench.report.rubric_scores import count_behind
from judge_workbench.scoring.checks import CombinedRate
from judge_workbench.scoring.summary import SliceSummary, Summary

FORMATS: dict[str, Callable[[float], str]] = {
    "share": percent,
    "score": lambda value: f"{value:z.3f}" if abs(value) < 100 else f"{value:,.1f}",
    "seconds": lambda value: f"{_three_figures(value)} s",
    "dollars": lambda value: f"${_three_figures(value)}",
    "tokens": lambda value: f"{value:,.0f}",
    "steps": lambda value: f"{value:.2f}",
    "points": lambda value: f"{value:z.0f}",
}
_TITLES = {
    "calls.exact": "runs with the expected calls, in order",
    "calls.in_order": "runs with them in order, among others",
    "calls.any_order": "runs with the expected calls, in any order",
    "calls.subset": "runs with none but expected calls",
    "calls.superset": "runs with all the expected calls, or more",
}
_LAYERS = {
    "calls": ("valid calls", "needs `messages`"),
    "trajectory": ("a sound trajectory", "add --rubric trajectory"),
    "task": ("the task done", "needs `success`, or --rubric task-completion"),
}
_SOURCES = {
    "valid_calls": "every call fits its schema",
    "accepted_calls": "every call went through; there are no schemas",
    "calls.in_order": "the expected calls were made in order; no judge",
    "success": "the recorded `success`",
}


class CheckLine(NamedTuple):
    """One executable estimate, as a report lists it."""

    family: str
    metric: MetricKey
    title: str
    unit: str
    brief: bool
    """Whether it is in the short summary."""

    @property
    def key(self) -> str:
        return str(self.metric)

    def figure(self, estimates: Mapping[str, Estimate]) -> str:
        return with_interval(estimates[self.key], FORMATS[self.unit]) if self.key in estimates else ""


def check_lines(summary: Summary) -> list[CheckLine]:
    """Every executable estimate that the summary has, in the order of the families."""
    keys: dict[str, list[MetricKey]] = {}
    for key in map(summary.parse, summary.metrics):
        if key.name not in summary.rubrics and not key.is_corrected:
            keys.setdefault(key.declared, []).append(key)
    found = [
        CheckLine(family.title, key, _title(metric, key), metric.unit, _is_brief(metric, key, own, summary))
        for family in FAMILIES
        for metric in family.metrics
        for own in [keys.get(metric.name, [])]
        for key in own
    ]
    return found + [
        CheckLine(OWN, MetricKey(name), about.title, about.unit, True)
        for name, about in summary.checks.custom.items()
        if name in summary.metrics
    ]


def _title(metric: Metric, key: MetricKey) -> str:
    title = re.sub(r"\bk\b", str(key.k), metric.title) if key.k and metric.name != "pass^k" else metric.title
    return _TITLES.get(str(key)) or (f"{title}: {key.part.replace('_', ' ')}" if key.part else title)


def _is_brief(metric: Metric, key: MetricKey, own: list[MetricKey], summary: Summary) -> bool:
    estimate = summary.metrics[str(key)]
    if metric.name == "unchecked_calls":
        return bool(estimate.value)
    if key.percentile == 95 and estimate.low is None:
        return False
    if isinstance(metric.brief, tuple):
        return key.part in metric.brief
    if key.k:
        return metric.brief and (bool(summary.checks.k) or key == own[-1])
    return metric.brief and (key.is_main or str(key) == metric.name)


def family_blocks(summary: Summary, shown: list[CheckLine], every: list[CheckLine]) -> list[Block]:
    """A table of the `shown` lines for each family."""
    estimates, blocks = summary.metrics, list[Block]()
    for family in dict.fromkeys(line.family for line in every):
        own = [line for line in shown if line.family == family and not line.metric.is_over_trials]
        if not own:
            continue
        rows = [[line.key, line.figure(estimates), _basis(line.metric, summary), line.title] for line in own]
        blocks += [Text(), Text(family, "strong"), Table(["", "", "", ""], rows, prose=True)]
        blocks += [*caveats((line.key, estimates[line.key]) for line in own), *_bounds(own, summary)]
        lines = [line for line in every if line.family == family]
        if trials := trials_table(summary, lines):
            main = (line.key for line in lines if line.metric.is_over_trials and line.metric.is_main)
            blocks += [Text(), trials, *caveats((key, estimates[key]) for key in main)]
    return blocks


def trials_table(summary: Summary, lines: list[CheckLine]) -> Table | None:
    """pass@k beside pass^k, where `lines` have them for more than one k."""
    keys = (line.metric for line in lines)
    ks = [key.k for key in keys if key.declared == "pass@k" and key.is_main and key.k]

    def cells(name: str, k: int) -> list[str]:
        gap = summary.metrics.get(str(MetricKey.at_k(name, k, "gap")))
        points = with_interval(gap, lambda each: f"{100 * each:.1f}") if gap else ""
        return [rate(summary.metrics[str(MetricKey.at_k(name, k))]), points]

    if len(ks) < 2:
        return None
    header = ["k", "pass@k: any of k trials", "points over pass@1", "pass^k: all k trials", "points under"]
    return Table(header, [[str(k), *cells("pass@k", k), *cells("pass^k", k)] for k in ks])


def sliced_table(column: str, groups: dict[str, SliceSummary], shown: list[CheckLine]) -> Table:
    """With whichever are more, the metrics or the slices, down the page."""
    figures = [
        ["runs", *(f"{group.runs:,}" for group in groups.values())],
        *(
            [line.key, *(line.figure(group.metrics) for group in groups.values())]
            for line in shown
            if any(line.key in group.metrics for group in groups.values())
        ),
    ]
    grid = [[column, *groups], *figures]
    header, *rows = grid if len(groups) <= len(figures) else map(list, zip(*grid, strict=True))
    return Table(header, rows)


def _bounds(own: list[CheckLine], summary: Summary) -> list[Block]:
    line = "  {}: with the unscored runs, it is between {} and {}."
    return [
        Text(line.format(each.key, *map(percent, covered.bounds)), "quiet")
        for each in own
        if (covered := summary.coverage.get(each.key)) and covered.bounds
    ]


def _basis(key: MetricKey, summary: Summary) -> str:
    """The count behind an estimate, and the runs that it leaves out."""
    estimate = summary.metrics[str(key)]
    parts = [] if estimate.value is None else [f"n = {estimate.n:,}"]
    if covered := summary.coverage.get(str(key)) or summary.coverage.get(key.declared):
        scored = covered.runs - covered.unscored
        if scored not in (0, count_behind(estimate), summary.counts.runs):
            parts = [" in ".join([*parts, counted(scored, "run")])]
        parts += [f"{covered.unscored:,} unscored"] * bool(covered.unscored)
    return ", ".join(parts)


def _three_figures(value: float) -> str:
    if abs(value) >= 100 or not value:
        return f"{value:,.0f}"
    return f"{value:.{2 - int(f'{value:.2e}'.partition('e')[2])}f}"


# Checks and verdicts together


def combined_blocks(summary: Summary) -> list[Block]:
    """The three layers, the pass rate and the hallucination rate, each with what it rests on."""
    combined, blocks = summary.combined, list[Block]()
    if layers := combined.get("layers"):
        blocks += [Text(), *_layers(summary, layers)]
    if shows_pass_rate(summary):
        blocks += [Text(), *_pass_rate(summary, combined["pass_rate"])]
    if hallucinations := combined.get("hallucination_rate"):
        blocks += [Text(), *_hallucinations(summary, hallucinations)]
    return blocks


def shows_pass_rate(summary: Summary) -> bool:
    """With one criterion that nobody chose, it repeats a figure that is shown already."""
    criteria = about.failed if (about := summary.combined.get("pass_rate")) else {}
    return len(criteria.keys() - {"readable_calls"}) > 1 or bool(
        criteria and (summary.checks.pass_if or criteria.get("readable_calls"))
    )


def _layers(summary: Summary, about: CombinedRate) -> list[Block]:
    def row(title: str, layer: str, source: str) -> list[str]:
        key = str(MetricKey("layers", layer))
        count, unscored = count_behind(summary.metrics[key]), summary.coverage[key].unscored
        if key in about.judge_alone:
            basis = f"from {counted(count, 'run')}" if count else ""
        elif count:
            basis = f"n = {count:,}" + f", {unscored:,} unscored" * bool(unscored)
        else:
            basis = f"{unscored:,} unscored"
        return [title, _rate(key, about, summary), basis, source]

    rows = [
        row(title, layer, _source(about.sources[layer], summary))
        if layer in about.sources
        else [title, "not measured", "", cure]
        for layer, (title, cure) in _LAYERS.items()
    ]
    if "layers.all" in summary.metrics:
        rows.append(row("all three", "all", ""))
    if "layers.flawed" in summary.metrics:
        rows.append(row("done, but flawed", "flawed", "of the tasks done, those that fail another layer"))
    notes = [_overruled(key, alone, summary) for key, alone in about.judge_alone.items()]
    return [Text("The three layers", "strong"), Table(["", "", "", ""], rows, prose=True), *notes]


def _pass_rate(summary: Summary, about: CombinedRate) -> list[Block]:
    failing, waived = (
        ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items(), key=lambda each: -each[1]))
        for counts in (about.failed, about.waived)
    )
    whose = ", by its label where a run has one" * bool(about.judge_alone)
    return [
        _headline("pass_rate", summary, "of runs meet all their criteria"),
        Text(f"Runs that fail each{whose}: {failing}. --pass-if chooses the criteria."),
        *[Text(f"Failures that don't count, as the tool's own test allows them: {waived}.")] * bool(waived),
        *_doubts("pass_rate", summary),
    ]


def _hallucinations(summary: Summary, about: CombinedRate) -> list[Block]:
    answers = counted(summary.coverage["hallucination_rate"].runs, "answer")
    left_out = f"Left out as abstentions: {counted(about.abstained or 0, 'run')}."
    if about.unmarked:
        left_out += (
            f" Nothing says whether {about.unmarked:,} abstained, so they count as answers: add "
            "`abstained`, or --rubric abstention."
        )
    return [
        _headline("hallucination_rate", summary, f"of {answers}"),
        Text(left_out),
        *_doubts("hallucination_rate", summary),
    ]


def _headline(name: str, summary: Summary, of_what: str) -> Text:
    about = summary.combined[name]
    is_withheld = name in about.judge_alone and summary.metrics[name].value is None
    return Text(f"{name}: {_rate(name, about, summary)}" + f" {of_what}" * (not is_withheld), "strong")


def _rate(key: str, about: CombinedRate, summary: Summary) -> str:
    estimate, bounds = summary.metrics[key], summary.coverage[key].bounds
    if estimate.value is None and key in about.judge_alone:
        return "no figure"
    if estimate.value is None and bounds:
        return "between {} and {}".format(*map(percent, bounds))
    return rate(estimate)


def _doubts(name: str, summary: Summary) -> list[Block]:
    about, estimate, coverage = summary.combined[name], summary.metrics[name], summary.coverage[name]
    unscored = f"Unscored: {counted(coverage.unscored, 'run')}."
    blocks, rubrics = caveats([(name, estimate)]), about.rubrics
    if alone := about.judge_alone.get(name):
        blocks, rubrics = [_overruled(name, alone, summary)], rubrics if len(rubrics) > 1 else []
    elif coverage.unscored and estimate.value is None:
        blocks = [Text(f"{unscored} Only the bounds are known until they are scored.", "warning")]
    elif coverage.bounds:
        low, high = map(percent, coverage.bounds)
        blocks.append(Text(f"{unscored} With them, the rate is between {low} and {high}.", "warning"))
    weak = [f"{e} ({_trust(e, summary)})" for e in rubrics if summary.rubrics[e].calibration != "trusted"]
    if weak:
        blocks.append(
            Text(f"It rests on a judge that isn't known to be sound: {', '.join(weak)}.", "warning")
        )
    return blocks


def _overruled(key: str, by_judge: Estimate, summary: Summary) -> Text:
    own = "" if by_judge.value is None else f" The judge alone gives {rate(by_judge)}."
    if (estimate := summary.metrics[key]).value is None:
        return Text(f"{key} is withheld, as {estimate.reason}.{own}", "warning")
    return Text(f"{key} is by people's labels, which contradict the judge.{own}", "warning")


def _source(name: str, summary: Summary) -> str:
    return f"the {name} rubric; {_trust(name, summary)}" if name in summary.rubrics else _SOURCES[name]


def _trust(rubric: str, summary: Summary) -> str:
    state = summary.rubrics[rubric].calibration
    return "not calibrated" if state == "none" else state
