"""Lines that fail, and batches that end badly."""

import pytest

import judge_workbench as jw
from judge_workbench.calls.upkeep import prune_cache
from tests.support.batches import pending, records, score, statuses, to_the_end
from tests.support.server import Fail, Say, verdict


def third_gets(server, *replies):
    """Run r2 gets each reply in turn, and the last for ever. Returns the calls about it."""
    seen = []

    def respond(call):
        if "answer 2" not in call.user:
            return verdict("pass")
        seen.append(call)
        return replies[min(len(seen), len(replies)) - 1]

    server.respond = respond
    return seen


@pytest.mark.parametrize(
    ("replies", "status", "sent"),
    [
        ([Say("Fine."), verdict("fail")], "scored", 2),
        ([Say("Fine.")], "invalid", 2),
        ([Say("", refusal="No.")], "refused", 2),
        ([Say("{", finish="length")], "truncated", 1),
        ([Fail(500), Fail(429), verdict("fail")], "scored", 3),
        ([Fail(500)], "error", 3),
        ([Fail(400, "maximum context length is 8 tokens")], "too_long", 1),
        ([Fail(400, "malformed")], "error", 1),
        ([Fail(400, "logprobs are not supported in a batch"), verdict("fail")], "scored", 2),
    ],
)
def test_reruns_end_with_a_status_for_every_run(server, cache, replies, status, sent):
    seen = third_gets(server, *replies)
    result = to_the_end(server, cache)
    assert statuses(result) == ["scored", "scored", status, "scored", "scored"]
    assert statuses(score(server, cache)) == statuses(result)
    assert (len(seen), len(server.submitted), len(server.calls), server.files) == (sent, 3 + sent, 1, {})


def test_an_unusable_reply_is_asked_for_as_a_live_one_is(server, cache, tmp_path):
    live = third_gets(server, Say("Fine."), verdict("fail"))
    live_cost = score(server, tmp_path / "live", batch=False).verdicts()["cost_usd"][2]
    batched = third_gets(server, Say("Fine."), verdict("fail"))
    assert to_the_end(server, cache).verdicts()["cost_usd"][2] == pytest.approx(live_cost / 2)
    assert [call.body for call in batched] == [call.body for call in live]


def test_pruning_a_failure_starts_its_count_again(server, cache):
    third_gets(server, Fail(500), verdict("pass"))
    assert "error" in statuses(to_the_end(server, cache, retries=0))
    prune_cache(cache, model=None, older_than=None, failures=True)
    assert statuses(to_the_end(server, cache, retries=0)) == ["scored"] * 5


def test_a_higher_max_tokens_buys_only_the_cut_off_reply(server, cache):
    seen = third_gets(server, Say("{", finish="length"), verdict("pass"))
    to_the_end(server, cache)
    assert statuses(to_the_end(server, cache, max_tokens=4000)) == ["scored"] * 5
    assert (len(server.submitted), seen[-1].body["max_tokens"]) == (4, 4000)


def test_an_expired_batch_keeps_what_it_finished(server, cache):
    pending(server, cache)
    server.finish("expired", answered=3)
    assert statuses(to_the_end(server, cache, rounds=2)) == ["scored"] * 5
    assert list(map(len, server.lines.values())) == [4, 1]


def test_a_cancelled_batch_is_not_resubmitted_unasked(server, cache):
    pending(server, cache)
    server.finish("cancelled", answered=1)
    with pytest.raises(jw.RunStopped, match="batch_1 was cancelled"):
        score(server, cache)
    assert (len(server.batches), server.files) == (1, {})
    assert statuses(to_the_end(server, cache, retries=0)) == ["scored"] * 5


def test_a_batch_that_fails_validation_stops_the_run_with_the_cause(server, cache):
    server.most_requests = 2
    pending(server, cache)
    with pytest.raises(jw.RunStopped, match=r"rejected batch_1 \(A batch holds from 1 to 2"):
        score(server, cache)
    assert (len(server.batches), server.files, records(cache)) == (1, {}, [])


def test_a_spent_quota_stops_the_run(server, cache):
    third_gets(server, Fail(429, "Pay.", "insufficient_quota"), verdict("pass"))
    pending(server, cache)
    server.finish()
    with pytest.raises(jw.RunStopped, match="no quota left"):
        score(server, cache)
    assert statuses(score(server, cache)) == ["scored"] * 5


@pytest.mark.parametrize("recovers", [True, False])
def test_a_short_output_is_downloaded_again_before_anything_is_rebought(server, cache, recovers):
    pending(server, cache)
    server.finish()
    output = server.batches["batch_1"]["output_file_id"]
    whole = server.files[output]
    server.files[output] = b'[]\n\xff\n{"custom_id": "another"}\n' + whole[:-40]
    assert pending(server, cache)["batches"][0]["state"] == "incomplete"
    if recovers:
        server.files[output] = whole
    assert statuses(to_the_end(server, cache)) == ["scored"] * 5
    assert len(server.submitted) == (4 if recovers else 5)


def test_an_outage_while_collecting_loses_nothing(server, cache):
    pending(server, cache)
    server.finish()
    server.before = lambda route: Fail(502) if route.endswith("/content") else None
    with pytest.raises(jw.RunStopped, match="Can't download"):
        score(server, cache, retries=1)
    assert server.routes.count("GET /files/*/content") == 2
    server.before = lambda route: None
    assert statuses(score(server, cache)) == ["scored"] * 5
