import gzip

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from judge_workbench.readers import read_data, sheet
from judge_workbench.records import Run


def test_nested_columns(tmp_path, saved):
    calls = [[{"name": "f", "arguments": {"a": 1}}], [{"name": "g", "arguments": {"b": "x"}}]]
    table = {
        "id": [7, 2**60],
        "contexts": [["a", "b"], None],
        "expected_calls": calls,
        "relevant": pa.array([[("d1", 2)], []], pa.map_(pa.string(), pa.int8())),
        "latency_s": pa.array([0.1, None], pa.float32()),
    }
    parquet.write_table(pa.table(table), path := tmp_path / "runs.bin")
    runs = [
        Run("7", contexts=["a", "b"], expected_calls=calls[0], relevant={"d1": 2}, latency_s=0.1),
        Run(str(2**60), expected_calls=calls[1], relevant={}),
    ]
    assert read_data(path).runs == read_data(saved(gzip.compress(path.read_bytes()))).runs == runs


def test_only_a_named_index_is_a_column(tmp_path):
    frame = pd.DataFrame({"id": ["a", "b", "c"], "answer": ["x", "y", "z"]}, index=[5, 1, 2])
    for saved_frame in (frame, frame.set_index("id")):
        saved_frame.to_parquet(tmp_path / "runs.parquet")
        assert read_data(tmp_path / "runs.parquet").runs == read_data(frame).runs


def test_one_value_repeated_past_the_limit_is_refused(tmp_path, refusal, monkeypatch):
    monkeypatch.setattr(sheet, "ALWAYS_UNPACKED", 1_000_000)
    parquet.write_table(pa.table({"output": ["x" * 10_000] * 1000}), tmp_path / "runs.parquet")
    assert "400 times its size" in refusal(tmp_path / "runs.parquet")
