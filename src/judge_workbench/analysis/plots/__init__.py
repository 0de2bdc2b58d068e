"""Every plot of the report and of the analysis API.

A plot takes a JSON record and returns a matplotlib Figure, which carries its own title and notes. Where the
record has nothing to show, it raises `NothingToDraw`, whose message is a sentence for the reader.
matplotlib is loaded by the first drawing, not by this import.

`judge=None` means the record's first judge, unless a plot says that it then shows them all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import TYPE_CHECKING, Any, Literal

from judge_workbench.analysis.plots.calibration import bias, ceiling, cost, recall, reliability
from judge_workbench.analysis.plots.canvas import NothingToDraw, Record
from judge_workbench.analysis.plots.comparison import differences, ranking, win_rates
from judge_workbench.analysis.plots.confusion import confusion
from judge_workbench.analysis.plots.scores import corrected, pass_k
from judge_workbench.analysis.plots.slices import agreement_slices, score_slices
from judge_workbench.analysis.plots.svg import as_svg

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["PLOTS", "NothingToDraw", "Plot", "as_svg"]


@dataclass(frozen=True)
class Plot:
    reads: Literal["calibration", "summary", "comparison"]
    """calibration.json, summary.json, or what `judge compare --json` prints."""
    function: Callable[..., "Figure"]

    @property
    def options(self) -> tuple[str, ...]:
        """The keywords that it takes: some of judge, cases, column, metric, rubric and second."""
        return tuple(signature(self.function).parameters)[1:]

    def draw(self, record: Record, **options: Any) -> "Figure":
        """Options that this plot doesn't take are ignored, so that one call suits every plot."""
        return self.function(record, **{key: options[key] for key in self.options if key in options})


PLOTS = {
    "confusion": Plot("calibration", confusion),
    "ceiling": Plot("calibration", ceiling),
    "recall": Plot("calibration", recall),
    "bias": Plot("calibration", bias),
    "reliability": Plot("calibration", reliability),
    "cost": Plot("calibration", cost),
    "agreement_slices": Plot("calibration", agreement_slices),
    "corrected": Plot("summary", corrected),
    "pass_k": Plot("summary", pass_k),
    "score_slices": Plot("summary", score_slices),
    "differences": Plot("comparison", differences),
    "win_rates": Plot("comparison", win_rates),
    "ranking": Plot("comparison", ranking),
}
