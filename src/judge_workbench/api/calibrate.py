"""`judge calibrate` as a function."""

from typing import Literal, Unpack, overload

from judge_workbench.api.results import CalibrationResult, DryRun, delivered
from judge_workbench.readers import Table
from judge_workbench.workflows.calibrate import CalibrateOptions, Calibrating, calibrate_judges


@overload
def calibrate(
    data: Table, *, dry_run: Literal[False] = False, **options: Unpack[CalibrateOptions]
) -> CalibrationResult: ...
@overload
def calibrate(data: Table, *, dry_run: Literal[True], **options: Unpack[CalibrateOptions]) -> DryRun: ...
@overload
def calibrate(
    data: Table, *, dry_run: bool, **options: Unpack[CalibrateOptions]
) -> CalibrationResult | DryRun: ...
def calibrate(
    data: Table, *, dry_run: bool = False, **options: Unpack[CalibrateOptions]
) -> CalibrationResult | DryRun:
    """Compare judges, live or recorded, with people's labels, and say whether each can be trusted.

    `data` is a file, a DataFrame, a list of dicts, a data set's name or a results folder. Every flag of
    `judge calibrate` is a keyword, with underscores:

        calibrate("labelled.csv", rubric="faithfulness", model="openai/gpt-4o-mini")

    Recorded verdicts on several questions are calibrated each on its own labels.

    Raises `InputError` for bad input, before any call, and `RunStopped` where the run can't finish.
    """
    found = calibrate_judges(data, options, dry_run=dry_run)
    if not isinstance(found, Calibrating):
        return DryRun(found)
    saved = found.saved
    return delivered(
        CalibrationResult.of(found.records, saved.results, found.source, has_text=saved.has_text), saved
    )
