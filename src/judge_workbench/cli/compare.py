from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show_result
from judge_workbench.errors import InputError


def compare(
    results: Annotated[
        list[str],
        Argument(
            metavar="RESULTS [RESULTS]",
            help="The baseline and the new results; or one set with several systems, or with pairs. "
            "Each is a results folder, a file of runs, or a data set's name.",
        ),
    ],
    systems: Annotated[
        str | None, Option(metavar="A,B", help="The systems to compare, the baseline first.")
    ] = None,
    lower_is_better: flag.LowerIsBetter = None,
    higher_is_better: flag.HigherIsBetter = None,
    carry_error_rates: flag.CarryErrorRates = False,
    everything: Annotated[bool, Option("--all", help="Print every metric, not only the main ones.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write comparison.json and report.html here.")
    ] = None,
    no_text: flag.NoText = False,
    as_json: flag.AsJson = False,
) -> None:
    """Say whether the second system is better than the first, task by task. No model is called."""
    with reporting(as_json):
        if len(results) > 2:
            raise InputError(
                f"There are {len(results)} sets of results, and a comparison takes one or two. For more "
                "systems, score their runs together with a `system` column, and compare that one folder."
            )
        from judge_workbench.api.compare import compare

        result = compare(
            *results,
            systems=systems,
            lower_is_better=lower_is_better,
            higher_is_better=higher_is_better,
            carry_error_rates=carry_error_rates,
            out=out,
            no_text=no_text,
        )
        show_result(result, as_json, everything=everything)
