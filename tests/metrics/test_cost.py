import json

import pytest

import judge_workbench as jw
from tests.support.calls import tool, values
from tests.support.runs import rag_runs


def test_percentiles_are_by_nearest_rank():
    runs = [
        {
            "latency_s": each,
            "usage": {"first_token_s": each / 4, "prompt_tokens": 10 * each, "completion_tokens": each},
        }
        for each in (8, 1, 32, 2, 16, 4)
    ]
    found = values(runs)
    assert [found[f"latency.p{each}"] for each in (50, 95, 99)] == [4, 32, 32]
    assert [found[f"{name}.p50"] for name in ("first_token", "input_tokens", "output_tokens", "tokens")] == [
        1,
        40,
        4,
        44,
    ]


def test_recorded_and_estimated_schema_tokens_are_kept_apart():
    tools = [tool("find", q={"type": "string"})]
    found = values([{"tools": tools, "usage": {"tool_schema_tokens": 70}}, {"tools": tools}])
    assert found["tool_schema_tokens"] == 70
    assert found["tool_schema_tokens.estimated"] == round(len(json.dumps(tools).replace(" ", "")) / 4)


def test_the_failures_are_paid_for_by_the_successes():
    runs = [{"cost_usd": cost, "success": won} for cost, won in ((1, True), (2, False), (3, True))]
    assert (values(runs)["cost"], values(runs)["cost_per_success"]) == (2, 3)
    undefined = jw.score([run | {"success": False} for run in runs]).metrics["cost_per_success"]
    assert (undefined.value, undefined.reason) == (None, "no run with a cost succeeded")


def test_the_judge_s_cost_counts_and_an_unknown_one_is_named(server):
    runs = [run | {"success": at < 2} for at, run in enumerate(rag_runs(4, cost_usd=0.5))]
    result = jw.score(runs, rubric="faithfulness", price=(1000, 1000), **server.options("openai"))
    judging = result.to_dict()["rubrics"]["faithfulness"]["judges"][0]["cost_usd"]
    assert judging > 0.01
    assert result.metrics["cost_per_success"].value == pytest.approx((2 + judging) / 2)
    recorded = jw.score([run | {"judge": "pass"} for run in runs]).metrics["cost_per_success"]
    assert recorded.value == 1
    assert "judge's cost is unknown" in recorded.reason
