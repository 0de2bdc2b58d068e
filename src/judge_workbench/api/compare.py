"""`judge compare` as a function."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from judge_workbench.api import sides
from judge_workbench.api.results import ESTIMATE_COLUMNS, DictResult, ScoreResult, frame_of, may_quote_from
from judge_workbench.datasets import is_named
from judge_workbench.errors import InputError, quoted
from judge_workbench.files import expanded
from judge_workbench.readers import Table
from judge_workbench.readers.data import paths_in
from judge_workbench.records import Estimate
from judge_workbench.report.blocks import Block
from judge_workbench.report.comparison import comparison_blocks
from judge_workbench.report.pages import leave_comparison_page
from judge_workbench.store.page import PAGE, MadeFrom, check_comparison_writable, may_quote, write_comparison
from judge_workbench.store.redaction import redaction_of, shared
from judge_workbench.workspace.options import Options, PathLike, as_list

if TYPE_CHECKING:
    from pandas import DataFrame


class ComparisonResult(DictResult):
    """Paired differences between systems, and for pairs their win rates and ranking."""

    @property
    def verdict(self) -> str | None:
        """The second of two sides is `better`, `worse`, `mixed`, `different` or `not settled`."""
        found: str | None = self._data["verdict"]
        return found

    @property
    def differences(self) -> dict[str, Estimate]:
        """The second less the first."""
        return {name: Estimate(**each) for name, each in self._data["differences"].items()}

    def to_frame(self) -> "DataFrame":
        """One row for each difference, win rate and rating, with its interval."""
        rows = [
            {"metric": key, "system": each["second"]["name"], "against": each["first"]["name"]}
            | metric["difference"]
            | {name: metric[name] for name in ("p_holm", "outcome")}
            for each in self._data["comparisons"]
            for key, metric in each["metrics"].items()
        ]
        for each in self._data["pairs"]:
            rubric, data = each["rubric"], {"data": each["of"]["name"]}
            rows += [
                data
                | {"metric": f"{rubric}.{kind}", "system": match["system"], "against": match["against"]}
                | match[kind]
                for match in each["matches"]
                for kind in ("win_rate", "length_controlled", "corrected")
                if kind in match
            ]
            rows += [
                data | {"metric": f"{rubric}.bradley_terry", "system": own["system"]} | own["rating"]
                for own in each["ranking"]
            ]
        return frame_of(
            rows,
            [
                "metric",
                "system",
                "against",
                *ESTIMATE_COLUMNS,
                "p_holm",
                "outcome",
                *["data"] * bool(self._data["pairs"]),
            ],
        )

    def _blocks(self) -> list[Block]:
        return comparison_blocks(self._data, False)

    def _all_blocks(self) -> list[Block]:
        return comparison_blocks(self._data, True)


def compare(
    first: "Table | ScoreResult",
    second: "Table | ScoreResult | None" = None,
    *,
    systems: str | Sequence[str] | None = None,
    lower_is_better: str | Sequence[str] | None = None,
    higher_is_better: str | Sequence[str] | None = None,
    carry_error_rates: bool = False,
    out: PathLike | None = None,
    no_text: bool = False,
) -> ComparisonResult:
    """The second less the first on every metric that they share, paired by task.

    Each is a results folder, a result of `score`, or runs as `score` takes them. With only `first`, its
    systems are compared: those named in `systems`, or all, each against the first. No model is called.
    `lower_is_better` and `higher_is_better` name the rubrics and metrics that have no direction yet.
    `carry_error_rates` adds what-ifs, from the error rates that a judge had on other runs.
    The folder `out` gets `comparison.json` and `report.html`.

        compare("baseline", "new").differences["success"]
    """
    names = [each.strip() for each in systems.split(",")] if isinstance(systems, str) else list(systems or ())
    if systems is not None and (
        len(set(names)) < len(names) or len(names) < 2 or (second is not None and len(names) > 2)
    ):
        wanted = "two or more different systems" if second is None else "one system of each side"
        raise InputError(f"--systems {quoted(','.join(names))}: name {wanted}, such as --systems old,new.")
    folder = None if out is None else expanded(out)
    if folder:
        check_comparison_writable(folder, _files_in(first, second))
    given = [each for each in (first, second) if each is not None]
    lower, higher = as_list(lower_is_better), as_list(higher_is_better)
    sets = sides.opened(given, Options.of(lower_is_better=lower, higher_is_better=higher))
    record = sides.compared(sets, names, carry_error_rates)
    if folder:
        located = [sides.located(*each, folder) for each in zip(given, sets, strict=True)]
        record["made_from"] = MadeFrom(
            sides=located,
            systems=names,
            carry_error_rates=carry_error_rates,
            lower_is_better=lower,
            higher_is_better=higher,
        ).model_dump()
    with_text = not no_text and all(map(may_quote_from, given)) and (not folder or may_quote(folder / PAGE))
    record = shared(record, redaction_of(*(each.scored.runs for each in sets), with_text=with_text))
    if folder:
        write_comparison(folder, record)
        leave_comparison_page(folder, record, with_text=with_text)
    return ComparisonResult(record)


def _files_in(*sides: "Table | ScoreResult | None") -> list[Path]:
    tables = [each for each in sides if each is not None and not isinstance(each, ScoreResult)]
    paths = [each for table in tables for each in paths_in(table)]
    return [
        expanded(each)
        for each in paths
        if not (isinstance(each, str) and is_named(each)) or Path(each).is_file()
    ]
