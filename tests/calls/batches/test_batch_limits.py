"""Sizes, the queue, money, and what can't be batched."""

import io

import pytest

import judge_workbench as jw
from judge_workbench.calls.batches import flow
from tests.support.batch_server import tokens_in
from tests.support.batches import pending, score, statuses, to_the_end
from tests.support.runs import rag_runs, write_jsonl
from tests.support.server import Embedding, Fail, verdict


def test_files_are_split_by_requests(server, cache, monkeypatch):
    assert (server.most_requests, server.most_bytes) == (flow.MOST_REQUESTS, flow.MOST_BYTES)
    server.most_requests = 3
    monkeypatch.setattr(flow, "MOST_REQUESTS", 3)
    assert score(server, cache, rag_runs(8), dry_run=True).to_dict()["models"][0]["batches"] == 3
    assert statuses(to_the_end(server, cache, rag_runs(8), rounds=2)) == ["scored"] * 8
    assert list(map(len, server.lines.values())) == [3, 3, 1]


def test_files_are_split_by_bytes_and_a_line_that_fits_none_is_a_status(server, cache, monkeypatch):
    server.most_bytes = 20_000
    monkeypatch.setattr(flow, "MOST_BYTES", 20_000)
    runs = rag_runs(6, input="東" * 1000)
    runs[3]["output"] = "x " * 20_000
    assert statuses(to_the_end(server, cache, runs, rounds=2)) == [
        *["scored"] * 3,
        "too_long",
        "scored",
        "scored",
    ]
    assert list(map(len, server.lines.values())) == [2, 2]


def test_a_run_larger_than_the_queue_goes_in_turns(server, cache):
    runs, server.most_enqueued_tokens = rag_runs(30), 6000
    pending(server, cache, runs)
    assert server.batches["batch_1"]["status"] == "failed"
    assert pending(server, cache, runs)["counts"]["held_back"] > 0
    assert sum(map(tokens_in, server.lines["batch_2"])) > 3000
    before = len(server.calls), len(server.batches)
    pending(server, cache, runs)
    assert (len(server.calls), len(server.batches)) == before

    assert statuses(to_the_end(server, cache, runs, rounds=8)) == ["scored"] * 30
    assert len(set(server.submitted)) == len(server.submitted)
    assert [each["status"] for each in server.batches.values()].count("failed") == 1


def test_a_queue_too_small_for_one_request_stops_the_run(server, cache):
    server.most_enqueued_tokens = 10
    with pytest.raises(jw.RunStopped, match="queue had no room"):
        to_the_end(server, cache)


def test_a_dry_run_shows_batches_at_half_price_and_touches_nothing(server, judge, cache, tmp_path):
    live, batched = (score(server, cache, dry_run=True, batch=each).to_dict() for each in (False, True))
    assert batched["cost_usd"] == pytest.approx(live["cost_usd"] / 2)
    assert batched["max_cost_usd"] == pytest.approx(live["max_cost_usd"] / 2)
    assert (server.routes, server.calls, cache.exists()) == ([], [], False)
    pending(server, cache)
    runs = write_jsonl(tmp_path / "runs.jsonl", rag_runs(7))
    done = judge(
        "score", runs, "--rubric", "faithfulness", *server.flags, "--cache", cache, "--batch", "--dry-run"
    )
    said = " ".join(done.stdout.split())
    assert all(part in said for part in ("make 2 calls", "1 batch,", "hold 4 other requests"))


def test_max_cost_counts_the_worst_case_and_what_is_already_out(server, cache):
    # A dollar for each request whose reply runs to the limit.
    options = {"price": "0,1000", "max_tokens": 1000}
    with pytest.raises(jw.RunStopped, match=r"would cost \$5.0000, and `max_cost` is \$4.5"):
        score(server, cache, max_cost=4.5, **options)
    assert (server.calls, server.files) == ([], {})
    pending(server, cache, max_cost=5, **options)
    with pytest.raises(jw.RunStopped, match=r"would cost \$6.0000, counting \$4.0000"):
        score(server, cache, rag_runs(7), max_cost=5, **options)
    server.finish()
    assert statuses(score(server, cache, max_cost=0, **options)) == ["scored"] * 5


def test_max_cost_needs_a_price(server, cache):
    with pytest.raises(jw.InputError, match="`max_cost` needs a price"):
        score(server, cache, model="openai/homemade", max_cost=1)


def test_a_terminal_asks_before_submitting_and_not_before_collecting(server, cache, monkeypatch):
    monkeypatch.setattr(flow, "at_a_terminal", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO("n\ny\n"))
    with pytest.raises(jw.RunStopped, match="No call was made"):
        score(server, cache, price="9000,9000")
    assert (server.calls, server.files) == ([], {})
    assert statuses(to_the_end(server, cache, price="9000,9000")) == ["scored"] * 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": ["openai/gpt-4o-mini", "anthropic/claude-haiku-4-5"]}, "only OpenAI's batch API"),
        ({"model": "azure/mine"}, "only OpenAI's batch API"),
        ({"model": "hosted_vllm/mine", "dry_run": True}, "only OpenAI's batch API"),
        ({"model": "openai/gpt-5-pro"}, "takes no chat completions"),
        ({"model": None, "api_base": None}, "the local judge runs here"),
        ({"direct": True}, "`direct` speeds up live calls"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "`scheduler` speeds up live calls"),
    ],
)
def test_what_can_t_be_batched_is_refused_before_any_call(server, cache, options, message):
    with pytest.raises(jw.InputError, match=message):
        score(server, cache, **options)
    assert (server.calls, server.routes) == ([], [])


@pytest.mark.parametrize(("status", "message"), [(404, "has no batch API"), (401, "has no valid key")])
def test_a_server_without_batches_or_a_bad_key_costs_nothing(server, cache, status, message):
    server.before = lambda route: Fail(status)
    with pytest.raises(jw.JudgeError, match=message):
        score(server, cache)
    assert (server.calls, server.routes) == ([], ["GET /batches"])


def test_tune_and_escalate_refuse_it(server, judge, cache):
    runs = [
        run | {"human": at % 2, "judge": at % 2, "probability": at % 2} for at, run in enumerate(rag_runs(8))
    ]
    jw.calibrate(runs, rubric="faithfulness", out="eval")
    for command in (["tune", "eval", "--to", "new.yaml"], ["escalate", "eval", "--target", 0.1]):
        done = judge(*command, *server.flags, "--cache", cache, "--batch")
        assert (done.exit_code, "--batch is for `judge score`" in done.stderr) == (2, True), done.stderr


def test_a_full_queue_may_also_refuse_the_create_itself(server, cache):
    full = Fail(400, "Limit: 4,000 enqueued tokens.", "token_limit_exceeded")
    server.before = lambda route: full if route == "POST /batches" else None
    with pytest.raises(jw.RunStopped, match="enqueued tokens"):
        score(server, cache, rag_runs(30))
    server.before = lambda route: None
    assert pending(server, cache, rag_runs(30))["counts"]["held_back"] > 0


def test_embeddings_are_live_and_wait_until_the_judge_is_known_to_batch(server, cache):
    server.respond = lambda call: Embedding([1.0, 2.0]) if call.protocol == "embeddings" else verdict("pass")
    team = {"messages": [{"agent": "a", "text": "one idea"}, {"agent": "b", "text": "another idea"}]}
    runs, embedder = rag_runs(3, agents=team), "openai/text-embedding-3-small"
    with pytest.raises(jw.InputError, match="only OpenAI's batch API"):
        score(server, cache, runs, embedding_model=embedder, model="anthropic/claude-haiku-4-5")
    assert server.calls == []
    assert statuses(to_the_end(server, cache, runs, embedding_model=embedder)) == ["scored"] * 3
    assert [call.protocol for call in server.calls] == ["embeddings", "embeddings", "openai"]
