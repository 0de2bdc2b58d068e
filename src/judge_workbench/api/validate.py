"""`judge validate` as a function."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from judge_workbench.api.evaluation import write_page
from judge_workbench.decision.evaluation import validation
from judge_workbench.decision.evaluation.schema import SCHEMA
from judge_workbench.report.evaluation import stamp
from judge_workbench.store import edited
from judge_workbench.store.jsonl import write_json


def validate(given: Path, renew_page: bool) -> dict[str, Any]:
    path = edited.report_path(given)
    report, page = edited.read_report(path), edited.page_of(path)
    found = validation.validate(report, datetime.now(UTC).date())
    if renew_page:
        edited.check_replaceable(page)
        write_page(page, report, found)
        if edited.is_ours(schema := path.with_name(edited.SCHEMA_FILE)):
            write_json(schema, SCHEMA)
    is_current = stamp(report, found).encode() in edited.head_of(page)
    return found | {
        "report": str(path),
        "page": {"path": str(page), "current": is_current} if page.exists() else None,
    }
