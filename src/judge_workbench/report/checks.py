"""The executable metrics in the score summary, and the rates that combine them with verdicts."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from judge_workbench.errors import counted
from judge_workbench.metrics.catalog import FAMILIES, OWN
from judge_workbench.metrics.metric import Metric, declared_name
from judge_workbench.report.blocks import Block, Table, Text, caveats, percent, rate, with_interval
from judge_workbench.scoring.corrected import SUFFIX

Estimates = dict[str, dict[str, Any]]


_TRIALS = ("pass@k", "pass^k")
FORMATS: dict[str, Callable[[float], str]] = {
    "share": percent,
    "score": lambda value: f"{value:z.3f}" if abs(value) < 100 else f"{value:,.1f}",
    "seconds": lambda value: f"{_three_figures(value)} s",
    "dollars": lambda value: f"${_three_figures(value)}",
    "tokens": lambda value: f"{value:,.0f}",
    "steps": lambda value: f"{value:.2f}",
    "points": lambda value: f"{value:z.0f}",
}


class Line(NamedTuple):
    family: str
    key: str
    title: str
    unit: str
    brief: bool

    def figure(self, estimates: Estimates) -> str:
        return with_interval(estimates[self.key], FORMATS[self.unit]) if self.key in estimates else ""


def lines(summary: dict[str, Any]) -> list[Line]:
    """Every executable estimate that the summary has, in the order of the families."""
    estimates, found = summary["metrics"], []
    judged = {
        key for rubric in summary["rubrics"].values() for each in rubric["judges"] for key in each["metrics"]
    }
    keys: dict[str, list[str]] = {}
    for key in estimates:
        if key.removesuffix(SUFFIX) not in judged:
            keys.setdefault(declared_name(key), []).append(key)
    for family in FAMILIES:
        for metric in family.metrics:
            own = keys.get(metric.name, [])
            found += [
                Line(family.title, key, metric.title, metric.unit, _is_brief(metric, key, own, summary))
                for key in own
            ]
    return found + [
        Line(OWN, name, about["title"], about["unit"], True)
        for name, about in summary["checks"]["custom"].items()
        if name in estimates
    ]


def _is_brief(metric: Metric, key: str, own: list[str], summary: dict[str, Any]) -> bool:
    if key == "unchecked_calls":
        return bool(summary["metrics"][key]["value"])
    if key.endswith(".p95") and summary["metrics"][key].get("low") is None:
        return False
    if isinstance(metric.brief, tuple):
        return key.removeprefix(metric.name) in metric.brief
    if metric.name.endswith("@k"):
        return metric.brief and (bool(summary["checks"]["k"]) or key == own[-1])
    return metric.brief and (key == metric.name or "." not in key)


def family_blocks(summary: dict[str, Any], shown: list[Line], every: list[Line]) -> list[Block]:
    estimates, blocks = summary["metrics"], list[Block]()
    for family in dict.fromkeys(line.family for line in every):
        own = [line for line in shown if line.family == family and declared_name(line.key) not in _TRIALS]
        trials = _trials([line for line in every if line.family == family], estimates)
        if own:
            rows = [
                [line.key, line.figure(estimates), _basis(line.key, summary), title_of(line)] for line in own
            ]
            reasons = [*caveats((line.key, estimates[line.key]) for line in own), *_bounds(own, summary)]
            blocks += [
                Text(),
                Text(family, "strong"),
                Table(["", "", "", ""], rows, prose=True),
                *reasons,
                *trials,
            ]
    return blocks


def _bounds(own: list[Line], summary: dict[str, Any]) -> list[Block]:
    found = {line.key: summary["coverage"].get(line.key, {}).get("bounds") for line in own}
    return [
        Text(
            "  {}: with the unscored runs, it is between {} and {}.".format(key, *map(percent, ends)), "quiet"
        )
        for key, ends in found.items()
        if ends
    ]


def title_of(line: Line) -> str:
    cut_off = re.search(r"@(\d+)", line.key)
    title = re.sub(r"\bk\b", cut_off[1], line.title) if cut_off else line.title
    suffix = line.key.partition(".")[2]
    return _PARTS.get(line.key) or (f"{title}: {suffix.replace('_', ' ')}" if suffix else title)


_PARTS = {
    "calls.exact": "runs with the expected calls, in order",
    "calls.in_order": "runs with them in order, among others",
    "calls.any_order": "runs with the expected calls, in any order",
    "calls.subset": "runs with none but expected calls",
    "calls.superset": "runs with all the expected calls, or more",
}


def _basis(key: str, summary: dict[str, Any]) -> str:
    """The count behind an estimate, and the runs that it leaves out."""
    estimate, coverage = summary["metrics"][key], summary["coverage"]
    covered = coverage.get(key) or coverage.get(declared_name(key))
    parts = [f"n = {estimate['n']:,}"] if "n" in estimate else []
    scored = covered["runs"] - covered["unscored"] if covered else None
    if scored and scored not in (estimate.get("n"), summary["counts"]["runs"]):
        parts[-1:] = [" in ".join([*parts, counted(scored, "run")])]
    if covered and covered["unscored"]:
        parts.append(f"{covered['unscored']:,} unscored")
    return ", ".join(parts)


def _trials(family: list[Line], estimates: Estimates) -> list[Block]:
    own = {line.key: line for line in family if declared_name(line.key) in _TRIALS}
    ks = [key.removeprefix("pass@") for key in own if key.startswith("pass@") and "." not in key]
    if len(ks) < 2:
        return []

    def cells(key: str) -> list[str]:
        gap = estimates.get(f"{key}.gap")
        return [
            own[key].figure(estimates),
            with_interval(gap, lambda each: f"{100 * each:.1f}") if gap else "",
        ]

    rows = [[k, *cells(f"pass@{k}"), *cells(f"pass^{k}")] for k in ks]
    header = ["k", "pass@k: any of k trials", "points over pass@1", "pass^k: all k trials", "points under"]
    return [Text(), Table(header, rows), *caveats((key, estimates[key]) for key in own if "." not in key)]


def sliced_tables(column: str, groups: dict[str, Any], shown: list[Line]) -> list[Block]:
    """With whichever are more, the metrics or the slices, down the page."""
    figures = [
        ["runs", *(f"{group['runs']:,}" for group in groups.values())],
        *(
            [line.key, *(line.figure(group["metrics"]) for group in groups.values())]
            for line in shown
            if any(line.key in group["metrics"] for group in groups.values())
        ),
    ]
    grid = [[column, *groups], *figures]
    header, *rows = grid if len(groups) <= len(figures) else map(list, zip(*grid, strict=True))
    return [Text(), Table(header, rows)]


def _three_figures(value: float) -> str:
    if abs(value) >= 100 or not value:
        return f"{value:,.0f}"
    return f"{value:.{2 - int(f'{value:.2e}'.partition('e')[2])}f}"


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


def together_blocks(summary: dict[str, Any]) -> list[Block]:
    combined, blocks = summary["combined"], list[Block]()
    if "layers" in combined:
        blocks += [Text(), *_layers(summary, combined["layers"]["sources"])]
    if shows_pass_rate(summary):
        blocks += [Text(), *_pass_rate(summary, combined["pass_rate"])]
    if "hallucination_rate" in combined:
        blocks += [Text(), *_hallucinations(summary, combined["hallucination_rate"])]
    return blocks


def shows_pass_rate(summary: dict[str, Any]) -> bool:
    """With one criterion that nobody chose, it repeats a figure that is shown already."""
    criteria = summary["combined"].get("pass_rate", {}).get("failed", {})
    return len(criteria.keys() - {"readable_calls"}) > 1 or bool(
        criteria and (summary["checks"]["pass_if"] or criteria.get("readable_calls"))
    )


def _layers(summary: dict[str, Any], sources: dict[str, str]) -> list[Block]:
    metrics, coverage = summary["metrics"], summary["coverage"]

    def row(title: str, key: str, source: str) -> list[str]:
        if _judge_alone(key, summary):
            labels = counted(metrics[key]["n"], "run") if metrics[key].get("n") else ""
            return [title, _rate(key, summary), labels and f"from {labels}", source]
        unscored = coverage[key]["unscored"]
        count = f"n = {metrics[key].get('n', 0):,}" + f", {unscored:,} unscored" * bool(unscored)
        return [
            title,
            _rate(key, summary),
            count if metrics[key].get("n") else f"{unscored:,} unscored",
            source,
        ]

    rows = [
        row(title, f"layers.{layer}", _source(sources[layer], summary))
        if layer in sources
        else [title, "not measured", "", cure]
        for layer, (title, cure) in _LAYERS.items()
    ]
    if "layers.all" in metrics:
        rows.append(row("all three", "layers.all", ""))
    if "layers.flawed" in metrics:
        rows.append(
            row("done, but flawed", "layers.flawed", "of the tasks done, those that fail another layer")
        )
    notes = [
        e for key in summary["combined"]["layers"].get("judge_alone", ()) for e in _overruled(key, summary)
    ]
    return [Text("The three layers", "strong"), Table(["", "", "", ""], rows, prose=True), *notes]


def _rate(key: str, summary: dict[str, Any]) -> str:
    estimate, bounds = summary["metrics"][key], summary["coverage"][key].get("bounds")
    if _judge_alone(key, summary):
        return "no figure" if estimate["value"] is None else rate(estimate)
    if estimate["value"] is None and bounds:
        return "between {} and {}".format(*map(percent, bounds))
    return rate(estimate)


def _judge_alone(key: str, summary: dict[str, Any]) -> dict[str, Any] | None:
    """The judge's own figure, where labels contradict it."""
    found: dict[str, Any] = summary["combined"][declared_name(key)].get("judge_alone", {})
    return found.get(key)


def _overruled(key: str, summary: dict[str, Any]) -> list[Block]:
    if not (alone := _judge_alone(key, summary)):
        return []
    own = "" if alone["value"] is None else f" The judge alone gives {rate(alone)}."
    if (estimate := summary["metrics"][key])["value"] is None:
        return [Text(f"{key} is withheld, as {estimate['reason']}.{own}", "warning")]
    return [Text(f"{key} is by people's labels, which contradict the judge.{own}", "warning")]


def _source(name: str, summary: dict[str, Any]) -> str:
    if name not in summary["rubrics"]:
        return _SOURCES[name]
    return f"the {name} rubric; {_standing(name, summary)}"


def _standing(name: str, summary: dict[str, Any]) -> str:
    state: str = summary["rubrics"][name]["calibration"]
    return "not calibrated" if state == "none" else state


def _pass_rate(summary: dict[str, Any], about: dict[str, Any]) -> list[Block]:
    failing, waived = (
        ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items(), key=lambda each: -each[1]))
        for counts in (about["failed"], about.get("waived", {}))
    )
    whose = ", by its label where a run has one" * ("judge_alone" in about)
    return [
        _headline("pass_rate", summary, "of runs meet all their criteria"),
        Text(f"Runs that fail each{whose}: {failing}. --pass-if chooses the criteria."),
        *[Text(f"Failures that don't count, as the tool's own test allows them: {waived}.")] * bool(waived),
        *_doubts("pass_rate", summary),
    ]


def _hallucinations(summary: dict[str, Any], about: dict[str, Any]) -> list[Block]:
    answers = counted(summary["coverage"]["hallucination_rate"]["runs"], "answer")
    left_out = f"Left out as abstentions: {counted(about['abstained'], 'run')}."
    if about["unmarked"]:
        left_out += (
            f" Nothing says whether {about['unmarked']:,} abstained, so they count as answers: add "
            "`abstained`, or --rubric abstention."
        )
    return [
        _headline("hallucination_rate", summary, f"of {answers}"),
        Text(left_out),
        *_doubts("hallucination_rate", summary),
    ]


def _headline(name: str, summary: dict[str, Any], of_what: str) -> Text:
    is_withheld = _judge_alone(name, summary) and summary["metrics"][name]["value"] is None
    return Text(f"{name}: {_rate(name, summary)}" + f" {of_what}" * (not is_withheld), "strong")


def _doubts(name: str, summary: dict[str, Any]) -> list[Block]:
    about, estimate, coverage = (summary[part][name] for part in ("combined", "metrics", "coverage"))
    unscored = f"Unscored: {counted(coverage['unscored'], 'run')}."
    blocks, rubrics = caveats([(name, estimate)]), about["rubrics"]
    if overruled := _overruled(name, summary):
        blocks, rubrics = overruled, rubrics if len(rubrics) > 1 else []
    elif coverage["unscored"] and estimate["value"] is None:
        blocks = [Text(f"{unscored} Only the bounds are known until they are scored.", "warning")]
    elif coverage["unscored"]:
        low, high = map(percent, coverage["bounds"])
        blocks.append(Text(f"{unscored} With them, the rate is between {low} and {high}.", "warning"))
    weak = [f"{each} ({state})" for each in rubrics if (state := _standing(each, summary)) != "trusted"]
    if weak:
        blocks.append(
            Text(f"It rests on a judge that isn't known to be sound: {', '.join(weak)}.", "warning")
        )
    return blocks
