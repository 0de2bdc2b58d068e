"""Results folders to label, and sheets filled in as a rater would."""

import csv
import json
from pathlib import Path

import judge_workbench as jw
from judge_workbench.store import ResultsFolder


def scored(path, count=40, ids=None, **fields):
    """A folder in which a recorded judge fails every fourth run."""
    rows = [
        {"id": each, "input": f"question {at}", "output": f"answer {at}", "system": "AUTHOR"}
        | {"judge": "pass" if at % 4 else "fail", **fields}
        for at, each in enumerate(ids or [f"r{at}" for at in range(count)])
    ]
    jw.score(rows, out=path)
    return ResultsFolder(Path(path))


def scored_pairs(path, count=12):
    rows = [
        {
            "id": f"p{at}",
            "input": "which?",
            "output_a": f"GOOD {at}",
            "output_b": "BAD",
            "judge": "ab"[at % 2],
        }
        for at in range(count)
    ]
    jw.score(rows, scale="pairwise", out=path)
    return ResultsFolder(Path(path))


def read_sheet(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save_sheet(path, rows, encoding="utf-8", **dialect):
    with Path(path).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def fill(path, labels="pass", **cells):
    """Fills the sheet in place. A list of labels is for its first rows."""
    rows = read_sheet(path)
    labels = [labels] * len(rows) if isinstance(labels, str) else [*labels, *[""] * len(rows)]
    return save_sheet(path, [row | {"label": each, **cells} for row, each in zip(rows, labels, strict=False)])


def logged(folder):
    return {each.label.id: each.label.label or each.action for each in folder.label_log.current()}


def as_json(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)
