import copy
import json
import pickle
import tracemalloc
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from judge_workbench.readers import read_data
from judge_workbench.readers.formats import json_values
from judge_workbench.records import Run
from judge_workbench.records.spilled import SpilledRun, SpillFile

TOOLS = [{"name": "find", "parameters": {"default": 1}}]


def agent_rows(count, size=200):
    return [
        {
            "id": at,
            "task": "t",
            "messages": [{"role": "user", "content": f"{at:{size}}"}],
            "tools": TOOLS,
            "n": at,
        }
        for at in range(count)
    ]


@pytest.fixture
def _no_budget(monkeypatch):
    monkeypatch.setattr("judge_workbench.readers.runs.BUDGET", 0)


def test_a_parked_run_is_a_run_like_any_other(monkeypatch):
    held = read_data(agent_rows(30)).runs
    monkeypatch.setattr("judge_workbench.readers.runs.BUDGET", 0)
    parked = read_data(agent_rows(30)).runs
    assert {type(run) for run in parked} == {SpilledRun}
    assert parked == held
    assert held == parked
    assert parked[0] != parked[1]
    assert [json.dumps(run.to_dict()) for run in parked] == [json.dumps(run.to_dict()) for run in held]
    assert replace(parked[3], output="x") == replace(held[3], output="x")
    assert pickle.loads(pickle.dumps(parked[3])) == copy.deepcopy(parked[3]) == held[3]
    assert parked[3].get("n") == 3


@pytest.mark.usefixtures("_no_budget")
def test_small_and_absent_fields_need_no_disk(monkeypatch):
    [run] = read_data(agent_rows(1)).runs
    monkeypatch.delattr(SpillFile, "fetch")
    assert (run.id, run.cluster, run.contexts, run.tools) == ("0", "task t", None, TOOLS)


@pytest.mark.usefixtures("_no_budget")
def test_rows_about_a_parked_run_are_merged():
    long = "x" * 500
    rows = [
        {"id": 1, "input": long, "note": 1},
        {"id": 2, "input": long},
        {"id": 1, "output": long, "note": 2},
    ]
    runs = read_data([row | {"rater": "ann", "label": "pass"} for row in rows]).runs
    assert runs == [Run("1", input=long, output=long), Run("2", input=long)]


def test_only_identical_tools_are_shared(saved):
    rows = [*agent_rows(2), {"id": "x", "tools": [{"name": "find", "parameters": {"default": True}}]}]
    for source in (rows, saved("\n".join(map(json.dumps, rows)), "runs.jsonl")):
        first, second, third = read_data(source).runs
        assert first.tools is second.tools
        assert third.tools[0]["parameters"]["default"] is True


@pytest.mark.usefixtures("_no_budget")
@pytest.mark.parametrize("spell", [json.dumps, lambda rows: "\n".join(map(json.dumps, rows))])
def test_memory_does_not_follow_the_size_of_the_file(saved, spell):
    path = saved(spell(agent_rows(2500, size=20_000)), "runs.json")
    tracemalloc.start()
    try:
        assert len(read_data(path).runs) == 2500
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.sampled_from('a"\\,]}\n😀é'), max_size=40),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", '"', "tools"]), inner),
    max_leaves=6,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.lists(VALUES, min_size=2, max_size=4), st.integers(1, 50), st.sampled_from([None, 1]))
def test_json_reads_the_same_wherever_a_block_ends(saved, monkeypatch, values, block, indent):
    monkeypatch.setattr(json_values, "_BLOCK", block)
    rows = [{"id": at, "extra": value, "output": value} for at, value in enumerate(values)]
    texts = [json.dumps(rows, indent=indent), json.dumps({"runs": rows}), "\n".join(map(json.dumps, rows))]
    for text in texts:
        assert read_data(saved(text, "runs.json")).runs == read_data(rows).runs


def test_damage_deep_in_a_list_is_placed_exactly(saved, refusal, monkeypatch):
    monkeypatch.setattr(json_values, "_BLOCK", 16)
    line = ", ".join(f'{{"id": {at}}}' for at in range(50)) + ', {"id": oops}]'
    message = refusal(saved(f"[\n\n{line}", "runs.json"))
    assert f"line 3: it is not valid JSON (Expecting value, at column {line.index('oops') + 1})" in message


def test_one_value_past_the_limit_is_refused(saved, refusal, monkeypatch):
    monkeypatch.setattr(json_values, "_BLOCK", 16)
    monkeypatch.setattr(json_values, "MAX_DOCUMENT", 1000)
    assert len(read_data(saved(json.dumps(agent_rows(9)), "runs.json")).runs) == 9
    assert "Save it as JSONL" in refusal(saved(json.dumps({"runs": agent_rows(9)}), "runs.json"))
