"""What `judge metrics` shows."""

from collections.abc import Sequence
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from judge_workbench import datasets
from judge_workbench.errors import InputError, quoted, some
from judge_workbench.metrics.catalog import FAMILIES, METRICS, availability, find
from judge_workbench.metrics.metric import Metric, declared_name
from judge_workbench.metrics.outcomes import OVER_TRIALS
from judge_workbench.readers import Table
from judge_workbench.records import Assessment
from judge_workbench.report.checks import OWN
from judge_workbench.rubrics import shipped_rubrics
from judge_workbench.scoring.checks import Measured
from judge_workbench.workflows.score import recorded_results
from judge_workbench.workspace.measuring import measure
from judge_workbench.workspace.options import Options
from judge_workbench.workspace.source import open_source

_FAMILY_OF = {metric.name: family.title for family in FAMILIES for metric in family.metrics}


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


def definition(metric: Metric) -> dict[str, Any]:
    shown = {
        each.name: getattr(metric, each.name)
        for each in fields(metric)
        if each.name not in ("summary", "brief")
    }
    return {"family": _FAMILY_OF.get(metric.name, OWN), **shown}


def definitions() -> list[dict[str, Any]]:
    return list(map(definition, METRICS.values()))


def named(name: str, own: Sequence[Metric] = ()) -> Metric:
    found = next((each for each in own if each.name == name), None) or find(name)
    if found is None and name in (each.name for each in shipped_rubrics()):
        raise InputError(
            f"{quoted(name)} is a rubric, which a judge applies. `judge rubrics {name}` shows it."
        )
    if found is None:
        close = get_close_matches(
            declared_name(name.lower()), [*METRICS, *(each.name for each in own)], n=3, cutoff=0.5
        )
        cure = f"Did you mean {' or '.join(close)}?" if close else "`judge metrics` lists the metrics."
        raise InputError(f"{quoted(name)} is not a metric, a file or a data set. {cure}")
    return found


def on_data(data: Table, name: str | None, options: Options) -> dict[str, Any]:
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
        keys, needs = [key for key in estimates if declared_name(key) == each.name], lacking.get(each.name)
        row: dict[str, Any] = {
            "estimates": keys,
            "runs": needs.runs if needs else len(runs),
            "missing": needs.missing if needs and not keys else [],
        }
        rows.append(definition(each) | row)
    found = {"data": source.dataset.description["name"], "runs": len(runs), "metrics": rows}
    if name is None:
        return found
    columns = measured.columns
    keys = [name] if name in columns else [key for key in columns if declared_name(key) == name]
    if metric and metric.name in OVER_TRIALS:
        keys = ["success"]
    # With nothing to look through, no run would seem to fail.
    elif not keys and rows[0]["estimates"] and name not in (rows[0]["name"], *estimates):
        cure = "Name one of those" + ", or choose the cut-offs with --k" * ("@" in name)
        raise InputError(f"{quoted(name)} was not measured, only {some(rows[0]['estimates'], 8)}. {cure}.")
    failures = [
        {"id": run_id, "metric": key, "problem": why}
        for key in keys
        for run_id, why in measured.shortfalls(key)
    ]
    return found | {"failures": failures}


def _given(measured: Measured, assessments: Sequence[Assessment]) -> list[str]:
    rubrics = [f"--rubric {each.name}" for each in assessments]
    return [*rubrics, *["--rubric"] * bool(rubrics), *["--forbid"] * bool(measured.readings.rules.forbid)]
