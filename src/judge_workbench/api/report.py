"""`judge report` as a function."""

from pathlib import Path

from judge_workbench.api.arguments import checked
from judge_workbench.api.results import CalibrationResult, ScoreResult, folder_of
from judge_workbench.report.pages import rebuild_page
from judge_workbench.workspace.options import PathLike


@checked
def write_report(
    results: PathLike | ScoreResult | CalibrationResult, *, out: PathLike | None = None, no_text: bool = False
) -> Path:
    """Write `report.html` for a results folder, or for one from `compare`. No model is called.

    The page is of the folder as it is today, or of a comparison's sides as they are today.

    Args:
        results: A folder that `score`, `calibrate` or `compare` wrote with `out`, or a result that was
            saved to one.
        out: Another file for the page, in place of the folder's `report.html`.
        no_text: Leave out every run's text, judge's reason and rater's note. A page that was made so stays
            so, until it is deleted.

    Returns:
        The page's path.

    Raises:
        InputError: The folder holds no results, or the page would replace a file that isn't one of ours.
        WriteError: The page can't be written.

    Examples:
        >>> scored = jw.score([{"output": "Paris", "reference": "Paris"}], out="eval")
        >>> jw.write_report("eval", out="to-share.html", no_text=True).name
        'to-share.html'
    """
    return rebuild_page(folder_of(results), out, with_text=not no_text)
