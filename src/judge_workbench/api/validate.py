"""`judge validate` as a function."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from judge_workbench.api.evaluation import write_page
from judge_workbench.decision.evaluation import validation
from judge_workbench.report.evaluation_page import stamp
from judge_workbench.store import evaluation as files


def validate(given: Path, renew_page: bool) -> dict[str, Any]:
    path = files.report_path(given)
    report, page = files.read_report(path), files.page_of(path)
    found = validation.validate(report, datetime.now(UTC).date())
    if renew_page:
        files.check_replaceable(page)
        write_page(page, report, found)
    is_current = stamp(report, found).encode() in files.head_of(page)
    return found | {
        "report": str(path),
        "page": {"path": str(page), "current": is_current} if page.exists() else None,
    }
