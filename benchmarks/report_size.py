"""The size of report.html, and the CPU time that it adds, on constructed runs.

python -m benchmarks.report_size
"""

import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import judge_workbench as jw
from judge_workbench.report import pages

Rows = list[dict[str, Any]]


def constructed(runs: int, labelled: int, judges: int, rubrics: int, columns: int) -> tuple[Rows, Rows, Rows]:
    """Runs of about 1 KB, their labels, and verdicts of which a fifth are wrong."""
    rng = random.Random(0)
    rows = [
        {"id": at, "input": f"question {at}", "output": f"answer {at} " * 80}
        | {f"column{each}": rng.randrange(100) for each in range(columns)}
        for at in range(runs)
    ]
    truth = {(at, f"rubric{each}"): rng.random() < 0.7 for at in range(runs) for each in range(rubrics)}
    labels = [
        {"id": at, "rubric": rubric, "rater": "rater-1", "label": passes, "source": "constructed"}
        for (at, rubric), passes in truth.items()
        if at < labelled
    ]
    verdicts = [
        {"id": at, "rubric": rubric, "judge": f"judge{each}", "verdict": passes != (rng.random() < 0.2)}
        for (at, rubric), passes in truth.items()
        for each in range(judges)
    ]
    return rows, labels, verdicts


def measure(
    title: str, runs: int, labelled: int, judges: int = 1, rubrics: int = 1, columns: int = 0
) -> None:
    rows, labels, verdicts = constructed(runs, labelled, judges, rubrics, columns)
    leave_page, spent = pages.leave_page, []

    def timed(folder: Path, kind: Any, build: Callable[[], bytes]) -> None:
        start = time.process_time()
        leave_page(folder, kind, build)
        spent.append(time.process_time() - start)

    with tempfile.TemporaryDirectory() as out, patch.object(pages, "leave_page", timed):
        start, by = time.process_time(), [f"column{each}" for each in range(columns)]
        jw.score(rows, labels=labels or None, verdicts=verdicts, by=by, out=out)
        whole, size = time.process_time() - start, Path(out, "report.html").stat().st_size
    print(f"| {title} | {size / 1e6:.2f} MB | {spent[0]:.1f} s of {whole:.1f} s |", flush=True)


if __name__ == "__main__":
    print("| `jw.score` on | The page | Its CPU time |\n|---|---|---|")
    measure("100,000 runs, no labels", 100_000, 0)
    measure("100,000 runs, all labelled", 100_000, 100_000)
    measure("2,000 labelled runs, 31 judges, 3 rubrics, 500 slices", 2000, 2000, 31, 3, 5)
