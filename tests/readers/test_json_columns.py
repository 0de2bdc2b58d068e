import json

import numpy as np
import pandas as pd
import pytest

from judge_workbench.readers import ReadOptions, read_data
from judge_workbench.records import Run

SHOPS = {
    "question": ["When does shop 1 open?", "When does shop 2 open?"],
    "answer": ["At 9.", "At 10."],
    "contexts": [["Shop 1 opens at 9."], ["Shop 2 opens at 10."]],
    "ground_truth": ["9", "10"],
}
ORIENTATIONS = ["split", "columns", "index", "table"]


def test_a_list_for_each_column_gives_a_run_for_each_row(saved):
    runs = read_data(saved(json.dumps(SHOPS, indent=1), "data.json")).runs
    assert [(run.input, run.output, run.contexts, run.reference) for run in runs] == list(
        zip(*SHOPS.values(), strict=True)
    )
    assert read_data(SHOPS).runs == runs == read_data(pd.DataFrame(SHOPS)).runs


def test_a_column_in_python_may_be_any_sequence():
    data = read_data({"id": range(2), "output": ("a", "b"), "n": np.arange(2), "human": pd.Series([1, 0])})
    assert data.runs == [Run("0", output="a", metadata={"n": 0}), Run("1", output="b", metadata={"n": 1})]
    assert len(data.labels) == 2


@pytest.mark.parametrize("orient", ORIENTATIONS)
def test_pandas_orientations_keep_the_rows_and_an_index_of_ids(saved, orient):
    frame = pd.DataFrame(SHOPS)
    runs = read_data(saved(frame.to_json(orient=orient), "data.json")).runs
    assert [(run.output, run.contexts) for run in runs] == list(
        zip(SHOPS["answer"], SHOPS["contexts"], strict=True)
    )
    frame.index = pd.Index(["a", "b"], name="id")
    runs = read_data(saved(frame.to_json(orient=orient), "data.json")).runs
    assert [(run.id, run.output) for run in runs] == [("a", "At 9."), ("b", "At 10.")]


@pytest.mark.parametrize("orient", ORIENTATIONS)
def test_unknown_columns_and_an_index_of_numbers_can_be_mapped(saved, orient):
    frame = pd.DataFrame({"asked": ["q", "r"], "said": ["a", "b"]}, index=[4, 9])
    choices = ReadOptions(columns={"id": "index", "output": "said"})
    runs = read_data(saved(frame.to_json(orient=orient), "data.json"), choices).runs
    assert [(run.id, run.output) for run in runs] == [("4", "a"), ("9", "b")]


def test_a_split_table_needs_no_index(saved):
    table = {"columns": ["input", "output", "judge"], "data": [["q", "a", 5], ["r", "b", 2]]}
    data = read_data(saved(json.dumps(table), "table.json"))
    assert [run.output for run in data.runs] == ["a", "b"]
    assert len(data.verdicts) == 2


@pytest.mark.parametrize("format", [None, "ragas"])
@pytest.mark.parametrize("kind", [*ORIENTATIONS, "lists", "dict", "parquet", "xlsx"])
def test_a_tools_table_reaches_its_importer_in_any_format(tmp_path, kind, format):
    columns = {"user_input": ["q", "r"], "response": ["a", "b"], "faithfulness": [0.5, 0.25]}
    frame, path = pd.DataFrame(columns), tmp_path / f"scores.{kind}"
    if kind == "parquet":
        frame.to_parquet(path)
    elif kind == "xlsx":
        frame.to_excel(path, index=False)
    else:
        path.write_text(frame.to_json(orient=kind) if kind in ORIENTATIONS else json.dumps(columns))
    verdicts = read_data(columns if kind == "dict" else path, ReadOptions(format)).verdicts
    found = [(each.rubric, float(each.verdict)) for each in verdicts]
    assert found == [("ragas_faithfulness", 0.5), ("ragas_faithfulness", 0.25)]


@pytest.mark.parametrize(
    "run",
    [
        {"id": "a", "output": ["x", "y"], "contexts": ["c", "d"]},
        {"retrieved": ["a", "b"], "relevant": ["b", "c"]},
        {"contexts": ["a", "b"], "reference": ["b", "c"], "tags": ["x", "y"]},
        {"messages": [{"role": "user", "content": "q"}], "tags": ["x"]},
        {"input": [{"role": "user", "content": "q"}], "output": [{"role": "assistant", "content": "a"}]},
        {"input": {"role": "user", "content": "q"}, "output": {"role": "assistant", "content": "a"}},
        {"input": {"city": "Oslo"}, "output": {"city": "Bergen"}},
    ],
)
def test_one_run_with_lists_or_objects_stays_one_run(saved, run):
    assert read_data(saved(json.dumps(run), "run.json")).runs == read_data([run]).runs


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"input": ["a", "b"], "output": ["c"]}', 'differ in length ("output" has 1, "input" has 2)'),
        ('{"output": ["a"], "output": ["c"]}', 'the column "output" appears twice'),
        ('{"columns": ["id", "output"], "data": [[1, "a"], [2]]}', "row 2: it has 1 values for 2 columns"),
        ('{"columns": ["output"], "index": [0], "data": [["a"], ["b"]]}', "index and its data differ"),
        ('{"0": {"output": "a"}, "0": {"output": "b"}}', 'two rows have the index "0"'),
        ('{"output": {"0": "a", "0": "b"}}', 'two rows have the index "0"'),
    ],
)
def test_columns_that_do_not_line_up_are_refused(saved, refusal, content, expected):
    assert expected in refusal(saved(content, "runs.json"))


def test_a_list_of_rows_beside_another_list_is_still_unwrapped(saved):
    wrapper = {"system": ["small"], "rows": [{"id": "a", "output": "x"}, {"id": "b", "output": "y"}]}
    assert [run.id for run in read_data(saved(json.dumps(wrapper), "runs.json")).runs] == ["a", "b"]


def test_in_a_folder_settings_are_left_out_and_a_damaged_table_is_not(saved, refusal, tmp_path):
    saved(json.dumps(SHOPS), "runs.json")
    saved('{"prompt": ["short", "long"], "seeds": [1, 2, 3]}', "settings.json")
    assert len(read_data(tmp_path).runs) == 2
    saved('{"prompt": ["q", "r"], "answer": ["a"]}', "more.json")
    assert "more.json: its columns differ in length" in refusal(tmp_path)
