"""Constructed runs for tuning: every third answer is bad, and its text says so."""

import json

from judge_workbench.labelling.sampling import is_dev, task_key
from judge_workbench.records import Run
from tests.support.runs import rag_runs


def on_dev(row):
    return is_dev(task_key(Run(row["id"], task=row["task"])))


def labelled_runs(count=60):
    rows = rag_runs(count)
    for at, row in enumerate(rows):
        row |= {"task": f"t{at}", "human": "pass" if at % 3 else "fail"}
        row["output"] = f"{'good' if at % 3 else 'bad'} answer {at} on {'DEV' if on_dev(row) else 'SEALED'}"
    return rows


def lenient_grades(count=200):
    """A recorded judge that grades one higher than people do, on 1..5."""
    return [
        {"id": f"r{at}", "task": f"t{at // 2}", "human": 1 + at % 4, "judge": 2 + at % 4}
        for at in range(count)
    ]


def chance_tokens(value, chance):
    """A reply's tokens, with this probability of passing."""
    rivals = {"pass": chance, "fail": 1 - chance}
    return [('{"reason": "because", "verdict": "', None), (value, rivals), ('"}', None)]


def as_json(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)
