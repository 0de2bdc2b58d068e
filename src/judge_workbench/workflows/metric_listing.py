"""`judge metrics`: the metrics' definitions, which of them some runs allow, and why a run fails one."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from pydantic import Field

from judge_workbench import datasets
from judge_workbench.errors import InputError, quoted, some
from judge_workbench.metrics.catalog import FAMILIES, METRICS, OWN, availability, find
from judge_workbench.metrics.metric import Metric
from judge_workbench.metrics.outcomes import OVER_TRIALS
from judge_workbench.readers import Table
from judge_workbench.records import Assessment, MetricKey
from judge_workbench.records.record import Omitted, Record
from judge_workbench.records.scale import Direction
from judge_workbench.rubrics import shipped_rubrics
from judge_workbench.scoring.checks import Measured
from judge_workbench.workflows.score import recorded_results
from judge_workbench.workspace.measuring import measure
from judge_workbench.workspace.options import Options
from judge_workbench.workspace.source import open_source

_FAMILY_OF = {metric.name: family.title for family in FAMILIES for metric in family.metrics}


class MetricDefinition(Record):
    """A metric's declaration, as `Metric` describes it."""

    family: str
    name: str
    title: str
    # pydantic's models have a method named `construct`.
    measures: str = Field(validation_alias="construct", serialization_alias="construct")
    rule: str
    denominator: str
    caveat: str
    needs: list[str]
    unit: str
    better: Direction | None
    evaluator: str


class MetricOnRuns(MetricDefinition):
    """A metric, and whether some runs allow it."""

    estimates: list[str]
    """The names of its estimates on these runs."""
    runs: int
    """How many have all that it needs."""
    missing: list[str]


class FailedCheck(Record):
    """A run that falls short on a metric, or is unscored on it."""

    id: str
    metric: str
    problem: str


class MetricsOnRuns(Record):
    """Which metrics some runs allow; or one metric, with the runs that fail it."""

    data: str
    runs: int
    metrics: list[MetricOnRuns]
    failures: Omitted[list[FailedCheck]] = None


def split_arguments(arguments: Sequence[str]) -> tuple[str | None, list[str]]:
    """The metric's name, wherever it stands, and the data."""
    names = [
        each for each in arguments if not (each == "-" or Path(each).exists() or datasets.is_named(each))
    ]
    names = [each for each in names if not (Path(each).suffix and not find(each)) and "/" not in each]
    if len(names) > 1:
        raise InputError(
            f"{quoted(names[0])} and {quoted(names[1])} aren't files. Name one metric at a time."
        )
    return next(iter(names), None), [each for each in arguments if each not in names]


def definition(metric: Metric) -> MetricDefinition:
    return MetricDefinition(
        family=_FAMILY_OF.get(metric.name, OWN),
        name=metric.name,
        title=metric.title,
        measures=metric.construct,
        rule=metric.rule,
        denominator=metric.denominator,
        caveat=metric.caveat,
        needs=list(metric.needs),
        unit=metric.unit,
        better=metric.better,
        evaluator=metric.evaluator,
    )


def definitions() -> list[MetricDefinition]:
    return list(map(definition, METRICS.values()))


def named(name: str, own: Sequence[Metric] = ()) -> Metric:
    found = next((each for each in own if each.name == name), None) or find(name)
    if found is None and name in (each.name for each in shipped_rubrics()):
        raise InputError(
            f"{quoted(name)} is a rubric, which a judge applies. `judge rubrics {name}` shows it."
        )
    if found is None:
        close = get_close_matches(
            MetricKey.parse(name.lower()).declared, [*METRICS, *(each.name for each in own)], n=3, cutoff=0.5
        )
        cure = f"Did you mean {' or '.join(close)}?" if close else "`judge metrics` lists the metrics."
        raise InputError(f"{quoted(name)} is not a metric, a file or a data set. {cure}")
    return found


def on_data(data: Table, name: str | None, options: Options) -> MetricsOnRuns:
    """Which metrics these runs allow, and what the others lack. With `name`, the runs that fail that one."""
    source = open_source(data, options)
    runs = source.dataset.runs
    assessments = source.stored or recorded_results(source, options).assessments
    measured = measure(runs, source.remembered(), options).with_verdicts(assessments)
    metric = None if name is None else named(name, measured.own)
    estimates = measured.estimates()
    lacking = {each.metric.name: each for each in availability(runs, _given(measured, assessments))}
    rows = []
    for each in measured.metrics if metric is None else [metric]:
        keys, needs = (
            [key for key in estimates if MetricKey.parse(key).declared == each.name],
            lacking.get(each.name),
        )
        rows.append(
            MetricOnRuns(
                **dict(definition(each)),
                estimates=keys,
                runs=needs.runs if needs else len(runs),
                missing=needs.missing if needs and not keys else [],
            )
        )
    data_name = source.dataset.file_name
    if name is None:
        return MetricsOnRuns(data=data_name, runs=len(runs), metrics=rows)
    columns = measured.columns
    keys = [name] if name in columns else [key for key in columns if MetricKey.parse(key).declared == name]
    if metric and metric.name in OVER_TRIALS:
        keys = ["success"]
    # With nothing to look through, no run would seem to fail.
    elif not keys and rows[0].estimates and name not in (rows[0].name, *estimates):
        asked = MetricKey.parse(name)
        has_cut_off = asked.declared != asked.name and asked.declared != "pass^k"
        cure = "Name one of those" + ", or choose the cut-offs with --k" * has_cut_off
        raise InputError(f"{quoted(name)} was not measured, only {some(rows[0].estimates, 8)}. {cure}.")
    failures = [
        FailedCheck(id=run_id, metric=key, problem=why)
        for key in keys
        for run_id, why in measured.shortfalls(key)
    ]
    return MetricsOnRuns(data=data_name, runs=len(runs), metrics=rows, failures=failures)


def _given(measured: Measured, assessments: Sequence[Assessment]) -> list[str]:
    rubrics = [f"--rubric {each.name}" for each in assessments]
    return [*rubrics, *["--rubric"] * bool(rubrics), *["--forbid"] * bool(measured.observations.rules.forbid)]
