"""The metrics' definitions: for `judge metrics`, and as the reference page."""

from itertools import groupby

from judge_workbench.errors import counted, quoted
from judge_workbench.report.blocks import Block, Table, Text
from judge_workbench.workflows.metric_listing import MetricDefinition, MetricOnRuns, MetricsOnRuns

_MOST_FAILURES = 20


def _needs(needs: list[str]) -> str:
    return (
        " and ".join(f"({each})" if " or " in each and len(needs) > 1 else each for each in needs)
        or "nothing"
    )


def _facts(metric: MetricDefinition) -> dict[str, str]:
    direction = f"; {metric.better} is better" if metric.better else ""
    return {
        "Measures": metric.measures,
        "Rule": metric.rule,
        "Over": metric.denominator,
        "Can mislead": metric.caveat,
        "Needs": _needs(metric.needs),
        "Unit": f"{metric.unit}{direction}",
        "Decided by": metric.evaluator,
    }


def catalog_blocks(metrics: list[MetricDefinition]) -> list[Block]:
    blocks: list[Block] = []
    for family, own in groupby(metrics, key=lambda each: each.family):
        rows = [[each.name, each.title] for each in own]
        blocks += [Text(family, "strong"), Table(["", ""], rows, prose=True), Text()]
    return [
        *blocks,
        Text("`judge metrics NAME` defines one. `judge metrics DATA` shows which your runs allow.", "quiet"),
    ]


def definition_blocks(metric: MetricDefinition) -> list[Block]:
    rows = [list(each) for each in _facts(metric).items()]
    return [Text(f"{metric.name}: {metric.title}", "strong"), Table(["", ""], rows, prose=True)]


def availability_blocks(found: MetricsOnRuns) -> list[Block]:
    ran = sum(bool(each.estimates) for each in found.metrics)
    blocks: list[Block] = [
        Text(f"{found.data}: {counted(found.runs, 'run')}, which allow {counted(ran, 'metric')}")
    ]
    for family, own in groupby(found.metrics, key=lambda each: each.family):
        names: dict[str, list[str]] = {}
        for each in sorted(own, key=lambda each: not each.estimates):
            names.setdefault(_state(each, found.runs), []).append(each.name)
        rows = [[", ".join(each), state] for state, each in names.items()]
        blocks += [Text(), Text(family, "strong"), Table(["", ""], rows, prose=True)]
    return blocks


def _state(metric: MetricOnRuns, runs: int) -> str:
    if metric.estimates:
        return "runs" if metric.runs in (0, runs) else f"runs, on the {metric.runs:,} that have its fields"
    if metric.missing:
        return f"needs {_needs(metric.missing)}"
    return f"has nothing to count. It is over: {metric.denominator}"


def failure_blocks(found: MetricsOnRuns) -> list[Block]:
    metric, failures = found.metrics[0], found.failures
    blocks = [*definition_blocks(metric), Text()]
    if not metric.estimates:
        return [
            *blocks,
            Text(f"On {found.data}, it {_state(metric, found.runs).rstrip('.')}.", "warning"),
        ]
    if not failures:
        return [*blocks, Text(f"On {found.data}, no single run fails it.")]
    several = len({each.metric for each in failures}) > 1
    rows = [
        [quoted(each.id, 30), *[each.metric] * several, each.problem] for each in failures[:_MOST_FAILURES]
    ]
    count = len({each.id for each in failures})
    heading = f"On {found.data}, {count:,} of {counted(found.runs, 'run')} fall short or are unscored:"
    blocks += [Text(heading, "strong"), Table(["run", *["metric"] * several, "why"], rows, prose=True)]
    if len(failures) > _MOST_FAILURES:
        blocks.append(Text(f"--json lists all {len(failures):,}.", "quiet"))
    return blocks


def reference_page(metrics: list[MetricDefinition]) -> str:
    page = [
        "# Metric reference",
        "`judge metrics --markdown` writes this page. [Checks](checks.md) says how to use the metrics.",
    ]
    for family, own in groupby(metrics, key=lambda each: each.family):
        page.append(f"## {family}")
        for metric in own:
            facts = "\n".join(f"- **{name}:** {text}" for name, text in _facts(metric).items())
            page += [f"### `{metric.name}`: {metric.title}", facts]
    return "\n\n".join(page)
