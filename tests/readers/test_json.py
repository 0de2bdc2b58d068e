import json

import pytest

from judge_workbench.readers import read_data
from judge_workbench.readers.sheet import MAX_DEPTH, MAX_LINE
from judge_workbench.records import Run

ROWS = [{"id": 7, "output": "one\u2028line"}, {"id": "007", "output": "Łódź"}]
FIRST, SECOND = (json.dumps(row, ensure_ascii=False) for row in ROWS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("runs.jsonl", f"{FIRST}\n{SECOND}\n"),
        ("runs.jsonl", f"\ufeff{FIRST}\r\n\r\n\ufeff{SECOND}"),
        ("runs.jsonl", f"{FIRST}\n{SECOND}".encode("utf-16")),
        ("runs.jsonl", json.dumps(ROWS)),
        ("runs.jsonl", "\n".join(json.dumps(row, indent=2) for row in ROWS)),
        ("runs.json", f"{FIRST}\n{SECOND}\n"),
        ("runs.txt", f"{FIRST}\n{SECOND}\n"),
        ("runs.json", json.dumps(ROWS, indent=2)),
        ("runs.json", json.dumps({"id": "trial-3", "label": "nightly", "tags": ["a"], "data": ROWS})),
        ("runs.json", f'{{"runs": [\n{FIRST},\n{SECOND}\n]}}'),
    ],
)
def test_every_layout_gives_the_same_runs(saved, name, content):
    assert read_data(saved(content, name)).runs == [
        Run("7", output="one\u2028line"),
        Run("007", output="Łódź"),
    ]


@pytest.mark.parametrize("name", ["run.json", "run.jsonl"])
def test_a_single_run_is_not_taken_for_a_wrapper(saved, name):
    row = {"id": "a", "output": "x", "steps": [{"id": 1}, {"id": 2}]}
    assert [run.id for run in read_data(saved(json.dumps(row), name)).runs] == ["a"]


@pytest.mark.parametrize("name", ["runs.jsonl", "runs.json"])
def test_all_bad_lines_are_reported_together(saved, refusal, name):
    message = refusal(saved('{"id": 1,\n{"id": 2}\n\n[3]\n{"id": 4, "trial": 0.5}\n', name))
    assert f"{name}, line 1: it is not valid JSON" in message
    assert f"{name}, line 4: it is not an object" in message
    assert f'{name}, line 5: in "trial"' in message


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('[\n{"id": 1},\n{"id": 2', "runs.json, line 3: it is not valid JSON"),
        ('[{"id": 1}, 2]', "runs.json, item 2: it is not an object"),
        ("[]", "it has no rows"),
        ('{"train": [{"id": 1}], "test": [{"id": 2}]}', 'several lists of rows ("train", "test")'),
        ('[{"asked": "q", "said": "a"}]', 'its columns are "asked", "said"'),
        ('[{"id": 1, "id": 2}]', 'the column "id" appears twice'),
        ('[{"id": 1, "ID": 2}]', 'the column "id" appears twice'),
        ('[{"id": 1, "extra": {"a": ["cut \\ud83d"]}}]', "half of a character (\\ud83d)"),
        ('[{"id": ' + "9" * 5000 + "}]", "thousands of digits"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_broken_or_ambiguous_is_refused(saved, refusal, content, expected):
    assert expected in refusal(saved(content, "runs.json"))


@pytest.mark.parametrize("size", [1, 5000], ids=["short", "long"])
def test_short_and_long_lines_are_checked_alike(saved, refusal, size):
    def line(rest):
        return saved(f'{{"id": 1, "output": "{"x" * size}", {rest}}}', "runs.jsonl")

    assert read_data(line('"extra": {"a": 1, "a": 2}')).runs[0].metadata == {"extra": {"a": 2}}
    assert read_data(line('"extra": [1e999, NaN]')).runs[0].metadata == {"extra": ["inf", None]}
    assert 'the column "id" appears twice' in refusal(line('"id": 2'))
    assert "half of a character" in refusal(line('"extra": ["\\ud83d"]'))
    assert "nested more than" in refusal(line('"extra": ' + "[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1)))


def nested(depth):
    return '{"id": 1, "extra": ' + "[" * depth + "]" * depth + "}"


@pytest.mark.parametrize("name", ["runs.json", "runs.jsonl"])
def test_nesting_is_read_up_to_the_limit(saved, refusal, name):
    assert read_data(saved(nested(MAX_DEPTH), name)).runs
    assert "line 1: lists and objects are nested more" in refusal(saved(nested(MAX_DEPTH + 1), name))
    assert "line 1: lists and objects are nested more" in refusal(saved(nested(200_000), name))


def test_a_line_past_the_limit_is_refused(saved, refusal):
    content = '{"output": "' + "x" * MAX_LINE + '"}\n'
    assert "line 1: it is longer than the limit" in refusal(saved(content, "runs.jsonl"))


@pytest.mark.parametrize("form", ["[{},\n{}]", "{}\n{}", "[\n{}]\n[{}]"])
def test_what_python_writes_beyond_strict_json_is_read(saved, form):
    first = json.dumps({"id": 2**70 + 1, "output": "a", "score": float("nan"), "more": [float("inf")]})
    data = read_data(saved(form.format(first, '{"id": 2, "output": "a\tb"}'), "runs.json"))
    assert [(run.id, run.output) for run in data.runs] == [(str(2**70 + 1), "a"), ("2", "a\tb")]
    assert (data.runs[0].get("score"), data.runs[0].get("more")) == (None, ["inf"])
