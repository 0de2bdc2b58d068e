"""`analyse`: where and why judges disagree with people. It makes no call and writes no file."""

import copy
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pandas import DataFrame, Series

from judge_workbench.analysis import tables
from judge_workbench.analysis.cases import Cases
from judge_workbench.analysis.disagreements import disagreements
from judge_workbench.analysis.overview import overview
from judge_workbench.analysis.slices import THEMES, Groupings
from judge_workbench.api.analysed import Analysed
from judge_workbench.api.analysis_plots import draw
from judge_workbench.api.results import CalibrationResult, DictResult, ScoreResult
from judge_workbench.errors import InputError, quoted, some
from judge_workbench.records.slices import MAX_SLICES
from judge_workbench.report.analysis import analysis_blocks
from judge_workbench.report.blocks import Block
from judge_workbench.rubrics.schema import Level
from judge_workbench.workspace.options import PathLike
from judge_workbench.workspace.source import open_results

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def analyse(
    results: PathLike | ScoreResult | CalibrationResult,
    *,
    rubric: str | None = None,
    level: Level | None = None,
    dev_only: bool = False,
) -> "Analysis":
    """Open a results folder, or what `score` or `calibrate` returned, as tables and plots.

    `rubric` is needed where several have labels. `level` is `run` or `step`: by default the calibration's.
    `dev_only` leaves out the sealed test of `judge tune`. Use it if what you read may change the rubric.
    """
    if isinstance(results, str | os.PathLike):
        return Analysis(Analysed.of(open_results(results)[0], rubric, level, dev_only, None))
    if not isinstance(results, ScoreResult | CalibrationResult):
        raise InputError(
            f"analyse can't open a {type(results).__name__}. Give a results folder, or what jw.score or "
            "jw.calibrate returns."
        )
    source, record = results._source, results.to_dict()
    if isinstance(results, ScoreResult):
        source = replace(source, calibrations=[*source.named_calibrations, *source.calibrations])
        return Analysis(Analysed.of(source, rubric, level, dev_only, record))
    source = replace(source, calibrations=[*results._records, *source.calibrations])
    return Analysis(Analysed.of(source, rubric or record.get("rubric"), level, dev_only, None))


class Analysis(DictResult):
    """One rubric's runs, labels and verdicts. An item is a labelled run, or a labelled step.

    An error is a verdict across the pass mark from the consensus or, without a mark, one that differs.
    """

    def __init__(self, analysed: Analysed) -> None:
        self._analysed, cases = analysed, analysed.cases
        counted = len(cases.ratings.item) if cases else 0
        given = {(each.id, each.unit, each.rater) for each in analysed.labels if not each.adjudicated}
        super().__init__(
            {
                "format": 1,
                "rubric": analysed.question.name if analysed.question else None,
                "level": analysed.level,
                "dev_only": analysed.dev_only,
                "flattered": analysed.dev_only and analysed.is_tuned,
                "runs": len(analysed.runs),
                "labels_left_out": max(len(given) - counted, 0),
                "labelled": overview(cases) if cases else None,
            }
        )

    def to_frame(self) -> DataFrame:
        """One row for each judge, best first: its error rate with an interval, and its errors by kind."""
        rows = (
            (
                each["name"],
                *each["counts"].values(),
                *map(each["error_rate"].get, ("value", "low", "high")),
                *each["errors_by_kind"].values(),
                *map(each["error_rate"].get, ("method", "reason")),
            )
            for each in overview(self._cases)["judges"]
        )
        return tables.table(rows, tables.JUDGES)

    def runs(self) -> DataFrame:
        """One row for each run, labelled or not, with your own columns."""
        return tables.runs_table(self._analysed.runs)

    def labels(self) -> DataFrame:
        """One row for each label. Those that are not `counted` play no part in the other tables."""
        analysed, cases = self._analysed, self._analysed.cases
        return tables.labels_table(analysed.labels, analysed.scale, cases.ratings if cases else None)

    def verdicts(self) -> DataFrame:
        """One row for each judge and run (or step), labelled or not, and scored or not."""
        analysed = self._analysed
        stored = analysed.question.stored if analysed.question else None
        return tables.verdicts_table(stored, analysed.runs, of_units=analysed.level != "run")

    def items(self) -> DataFrame:
        """One row for each judge and labelled item, with the labels and the verdict side by side."""
        return self._items.copy()

    def disagreements(self, *, judge: str | None = None) -> DataFrame:
        """The rows of `items` where a judge differs from people, confident errors first."""
        cases, judges = self._cases, self._judges(judge)
        start = {name: at * len(cases.ratings.runs) for at, name in enumerate(cases.answers)}
        found = disagreements(replace(cases, answers={name: cases.answers[name] for name in judges}))
        return self._items.take([start[each.judge] + each.item for each in found])

    def label_errors(self) -> DataFrame:
        """Labels that the judges and the other raters confidently contradict, the most doubtful first.

        They are candidates for a second look, never corrections. Relabelling only these flatters the judges.
        """
        return tables.label_errors_table(self._cases, self._groupings.texts)

    def themes(self, count: int = THEMES) -> "Series[str]":
        """A theme for each row of `items`, from the words of its text alone. `slices` takes it as `by`."""
        if not isinstance(count, int) or not 2 <= count < MAX_SLICES:
            raise InputError(f"count can't be {quoted(count)}. Give a number from 2 to {MAX_SLICES - 1}.")
        themes = self._groupings.themes(count) * len(self._cases.answers)
        return Series(themes, name="theme", dtype=object).rename_axis(tables.ROW)

    def slices(
        self, by: "str | Series[Any] | Sequence[str | Series[Any]] | None" = None, *, judge: str | None = None
    ) -> DataFrame:
        """Exploratory: each judge's error rate in each group, and whether it is higher than in the rest.

        `by` is a column of the runs, `consensus`, `length`, `theme`, a Series computed from `items` (whose
        missing values take no part), or a list of those. By default it is those three and every column with
        few values. Holm's correction covers the rows of one call.
        """
        named = by if by is None or (isinstance(by, Sequence) and not isinstance(by, str)) else [by]
        return tables.slices_table(self._cases, self._groupings, named, self._judges(judge))

    def calibration(self) -> dict[str, Any] | None:
        """The rubric's latest calibration, as `judge calibrate --json` printed it, if there is one."""
        return copy.deepcopy(self._analysed.calibration)

    def plot(self, name: str, **options: Any) -> "Figure":
        """A matplotlib Figure, such as `plot("confusion", judge="gpt-4o")` or another of the report's."""
        return draw(self._analysed, name, options)

    @property
    def _cases(self) -> Cases:
        analysed = self._analysed
        if analysed.question is None:
            raise InputError("No judge has seen these runs. Score them with a rubric, or with verdicts.")
        if analysed.cases is None:
            where = " among the dev tasks" * analysed.dev_only
            raise InputError(
                f"The rubric {quoted(analysed.question.name)} has no labels of {analysed.level}s{where} to "
                "compare with. `judge label FOLDER -n 100` collects some."
            )
        return analysed.cases

    @cached_property
    def _groupings(self) -> Groupings:
        return Groupings(self._cases.ratings)

    @cached_property
    def _items(self) -> DataFrame:
        return tables.items_table(self._cases, self._groupings.texts)

    def _judges(self, judge: str | None) -> list[str]:
        names = list(self._cases.answers)
        if judge is not None and judge not in names:
            raise InputError(f"There is no judge named {quoted(judge)}. Choose from {some(names, 12)}.")
        return names if judge is None else [judge]

    def _blocks(self) -> list[Block]:
        return analysis_blocks(self._data)
