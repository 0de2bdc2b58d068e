"""One thing that bears on the verdict."""

from dataclasses import dataclass

from judge_workbench.calibration.requirements import Decision


@dataclass(frozen=True, slots=True)
class Finding:
    status: Decision
    reason: str
    cure: str | None = None
    labels_needed: int | None = None
    about_labels: bool = False
    """More labels are what would decide it."""
    leans_to_fail: bool = False
    second_rater: bool = False
    """The labels that it needs are a second rater's, on items that have one already."""
