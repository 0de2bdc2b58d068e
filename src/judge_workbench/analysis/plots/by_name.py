"""Find what a plot is drawn from."""

import logging
from typing import TYPE_CHECKING, Any

from judge_workbench.analysis.plots import PLOTS
from judge_workbench.analysis.plots.slices import error_slices
from judge_workbench.analysis.scope import Scope
from judge_workbench.errors import InputError, quoted
from judge_workbench.scoring.comparison.record import ComparisonRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger("judge_workbench")

_OPTIONS = {
    name: [each for each in plot.options if each != "cases"] + ["comparison"] * (plot.reads == "comparison")
    for name, plot in PLOTS.items()
} | {"error_slices": ["slices"]}


def draw(scope: Scope, name: str, options: dict[str, Any]) -> "Figure":
    if name not in _OPTIONS:
        raise InputError(f"There is no plot named {quoted(name)}. Choose from {', '.join(_OPTIONS)}.")
    if unknown := sorted(options.keys() - set(_OPTIONS[name])):
        raise InputError(
            f"The plot {name} has no option {unknown[0]}. It takes {', '.join(_OPTIONS[name]) or 'none'}."
        )
    if name == "error_slices":
        return error_slices(options.get("slices"))
    plot = PLOTS[name]
    if scope.dev_only:
        log.warning("The report's plots sum up all the tasks, the sealed test among them.")
    if plot.reads == "summary" or (name == "ranking" and "comparison" not in options):
        return plot.draw(scope.summarised(options.get("column")), **options)
    if plot.reads == "comparison":
        if not isinstance(comparison := options.get("comparison"), ComparisonRecord):
            raise InputError(f"The plot {name} is of a comparison. Add comparison=jw.compare(first, second).")
        return plot.draw(comparison.to_dict(), **options)
    return _of_calibration(scope, name, options)


def _of_calibration(scope: Scope, name: str, options: dict[str, Any]) -> "Figure":
    plot, record, question = PLOTS[name], scope.calibration, scope.question
    if record is None or question is None:
        raise InputError(
            f"The plot {name} is of a calibration, and these results have none. Run `judge calibrate` on the "
            "folder, or analyse what jw.calibrate returns."
        )
    if not scope.is_current(record):
        log.warning("The calibration was made on other labels than these. `judge calibrate` renews it.")
        return plot.draw(record, **options)
    level = record.get("level") or "run"
    if scope.asked_level not in (None, level):
        log.warning("The calibration is of %ss, and so is this plot.", level)
    if "cases" not in plot.options:
        return plot.draw(record, **options)
    whole = level != "step" and any(each.unit is None for each in question.labels)
    return plot.draw(record, cases=scope.cases_at(question, whole=whole), **options)
