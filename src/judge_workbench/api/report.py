"""`judge report` as a function."""

import os
from pathlib import Path

from judge_workbench.errors import InputError
from judge_workbench.report.pages import rebuild_page
from judge_workbench.workspace.options import PathLike


def write_report(results: PathLike, *, out: PathLike | None = None, no_text: bool = False) -> Path:
    """Write `report.html` for a results folder, or for one from `compare`, and return its path.

    The page is of the folder as it is now, or of a comparison's sides as they are now. No model
    is called. `out` names another file for it, and `no_text` leaves out every run's text, judge's reason and
    rater's note. A page that was made so stays so, until it is deleted.

        write_report("eval", out="to-share.html", no_text=True)
    """
    if not isinstance(results, str | os.PathLike):
        raise InputError('A report is made from a folder. Add out="DIR" to the call, and give that folder.')
    return rebuild_page(results, out, with_text=not no_text)
