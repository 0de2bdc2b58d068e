"""The ledger: crashes, lost replies, other processes and overlapping runs."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import judge_workbench as jw
from judge_workbench.calls.upkeep import inspect_cache, prune_cache
from tests.support.batches import change_record, pending, records, score, statuses, to_the_end
from tests.support.processes import command
from tests.support.runs import rag_runs, write_jsonl
from tests.support.server import Fail, Say, verdict


def on(route, reply):
    return lambda called: reply if called == route else None


@pytest.mark.parametrize("reply", ["hang up", Fail(502)])
def test_a_lost_reply_to_create_is_reconciled_not_retried(server, cache, reply):
    server.after = on("POST /batches", reply)
    assert pending(server, cache)["batches"][0]["id"] == "batch_1"
    assert statuses(to_the_end(server, cache)) == ["scored"] * 5
    assert server.routes.count("POST /batches") == 1


def test_a_batch_is_found_on_a_later_page_without_its_metadata(server, cache):
    def bury(route):
        if route != "POST /batches":
            return None
        own = server.batches["batch_1"]
        del own["metadata"]
        server.batches |= {f"b{at}": own | {"id": f"b{at}", "input_file_id": "x"} for at in range(150)}
        return "hang up"

    server.after = bury
    assert pending(server, cache)["batches"][0]["id"] == "batch_1"


def test_a_create_that_may_be_on_its_way_is_waited_for(server, cache):
    server.before = on("POST /batches", "hang up")
    for _ in range(2):
        assert pending(server, cache)["batches"][0]["state"] == "unconfirmed"
    assert server.routes.count("POST /batches") == 1
    server.before = lambda route: None
    change_record(cache, created=1)
    assert statuses(to_the_end(server, cache)) == ["scored"] * 5
    assert (len(server.batches), server.files) == (1, {})


@pytest.mark.parametrize(
    ("hook", "route", "reply"), [("before", "POST /batches", Fail(429)), ("after", "POST /files", "hang up")]
)
def test_a_submission_that_failed_leaves_nothing_behind(server, cache, hook, route, reply):
    setattr(server, hook, on(route, reply))
    with pytest.raises(jw.RunStopped, match=r"Can't (create|upload) a batch"):
        score(server, cache)
    assert (server.routes.count(route), server.files, records(cache)) == (1, {}, [])


def test_a_kill_between_create_and_record_with_another_process_waiting(server, cache, tmp_path):
    created, killed = threading.Event(), threading.Event()
    server.after = lambda route: (
        (created.set(), killed.wait(), "hang up")[2] if route == "POST /batches" else None
    )
    runs = write_jsonl(tmp_path / "runs.jsonl", rag_runs(5))
    process = command("score", runs, "--rubric", "faithfulness", *server.flags, "--cache", cache, "--batch")
    with ThreadPoolExecutor() as pool:
        try:
            assert created.wait(240)
            other = pool.submit(pending, server, cache)
        finally:
            process.kill()
            killed.set()
        assert other.result()["batches"][0]["id"] == "batch_1"
    assert statuses(to_the_end(server, cache)) == ["scored"] * 5
    assert len(server.batches) == 1


@pytest.mark.parametrize("save", range(1, 8))
def test_a_full_disk_at_any_step_submits_nothing_twice(server, cache, monkeypatch, save):
    from judge_workbench.calls.batches import store

    write, writes = store.write_whole, []

    def failing(path, chunks):
        writes.append(path)
        if len(writes) == save:
            raise OSError(28, "No space left on device")
        write(path, chunks)

    monkeypatch.setattr(store, "write_whole", failing)
    with pytest.raises(jw.RunStopped, match="No space left"):
        to_the_end(server, cache)
    assert statuses(to_the_end(server, cache)) == ["scored"] * 5
    assert len(set(server.submitted)) == len(server.submitted) == 5 - len(server.calls)
    assert (server.files, records(cache)) == ({}, [])


def test_runs_at_the_same_moment_share_one_batch(server, cache):
    score(server, cache, rag_runs(1, output="loads litellm"))
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(lambda _: pending(server, cache)["batches"][0]["id"], range(3)))
    assert (found, len(server.calls)) == (["batch_1"] * 3, 2)


def test_overlapping_runs_submit_only_what_is_new_and_keep_each_other_s_replies(server, cache):
    server.respond = lambda call: Say("Fine.") if "answer 1" in call.user else verdict("pass")
    runs = rag_runs(9)
    pending(server, cache, runs[:6])
    assert statuses(to_the_end(server, cache, runs[3:])) == ["scored"] * 6
    assert len(set(server.submitted)) == len(server.submitted) == 7
    assert statuses(to_the_end(server, cache, runs[:6])) == ["scored", "invalid", *["scored"] * 4]
    assert len(server.submitted) == 8


def test_a_retry_s_answer_is_kept_though_another_run_collects_both_batches(server, cache):
    runs, asked = rag_runs(9), []

    def respond(call):
        asked.append("answer 1" in call.user)
        return Say("Fine.") if asked[-1] and sum(asked) == 1 else verdict("pass")

    server.respond = respond
    for others in (runs[3:6], runs[6:]):
        pending(server, cache, runs[:3])
        server.finish()
        pending(server, cache, others)
    assert (statuses(score(server, cache, runs[:3])), sum(asked)) == (["scored"] * 3, 2)


def test_a_live_run_refuses_to_buy_what_is_pending(server, cache):
    pending(server, cache)
    with pytest.raises(jw.RunStopped, match=r"4 requests of this run .* `judge cache forget batch_1 --cache"):
        score(server, cache, rag_runs(6), batch=False)
    assert len(server.calls) == 1
    assert statuses(score(server, cache, rag_runs(6)[5:], batch=False)) == ["scored"]


@pytest.mark.parametrize("gone", ["batches", "files"])
def test_a_lost_batch_is_given_up_only_by_the_user(server, judge, cache, gone):
    pending(server, cache)
    server.finish()
    getattr(server, gone).clear()
    with pytest.raises(jw.RunStopped, match="can't find batch_1") as raised:
        score(server, cache)
    assert not isinstance(raised.value, jw.BatchPending)
    slip = judge("cache", "forget", "../history", "--cache", cache)
    assert (slip.exit_code, "It has batch_1" in slip.stderr) == (2, True)
    assert judge("cache", "forget", "batch_1", "--cache", cache).exit_code == 0
    assert statuses(to_the_end(server, cache)) == ["scored"] * 5


def test_the_ledger_holds_no_key_or_text_and_outlives_pruning(server, cache, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret-value")
    pending(server, cache)
    written = "".join(path.read_text() for path in (cache / "batches").iterdir())
    assert not any(text in written for text in ("secret", "passage", "question", "because"))
    assert json.loads(records(cache)[0].read_text())["format"] == 1
    assert prune_cache(cache, model=None, older_than=None, failures=False) == 1
    found = inspect_cache(cache)
    assert (found.damaged, [each.requests for each in found.batches]) == (0, [4])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"format": 2}, "newer version"),
        *(({name: 7}, "damaged") for name in ("keys", "model", "endpoint", "id")),
        *((each, "damaged") for each in ({"token": "../x"}, {"keys": "abc"}, {"created": 1e300})),
    ],
)
def test_a_record_that_can_t_be_read_blocks_submission(server, cache, fields, message):
    pending(server, cache)
    change_record(cache, **fields)
    with pytest.raises(jw.InputError, match=message):
        score(server, cache)
    assert len(server.batches) == 1


def test_a_damaged_record_can_be_seen_and_forgotten(server, judge, cache):
    pending(server, cache)
    (path,) = records(cache)
    path.write_text("{")
    assert f"{path.stem} is damaged" in judge("cache", "--cache", cache).stdout
    assert judge("cache", "forget", path.stem, "--cache", cache).exit_code == 0
    assert records(cache) == []
