"""Full disks, damaged caches, and deaths in the middle of a write."""

import json
import random
import shutil
import signal
import sqlite3
from contextlib import closing
from itertools import count, takewhile
from pathlib import Path

import pytest

import judge_workbench as jw
from judge_workbench.calls.cache import CacheEntry, CallCache
from judge_workbench.calls.request import Reply, Token
from judge_workbench.files import write_whole
from judge_workbench.records import Status
from judge_workbench.store import ResultsFolder
from tests.support.faults import ROUTES, files_in, scoring, stored_answers, truthful
from tests.support.processes import Process, command
from tests.support.runs import rag_runs, write_jsonl
from tests.support.sheets import fill, logged, scored

ANSWER = CacheEntry(
    "m", Status.SCORED, Reply("text", "m", tokens=(Token("text", {"text": -0.1}),)), None, 0.1, 9
)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def explained(ended, *words):
    return ended.code == 4 and all(each in ended.said for each in words) and "Traceback" not in ended.said


@pytest.mark.parametrize("route", ROUTES)
def test_a_disk_that_fills_under_the_cache_keeps_what_was_stored(server, route):
    server.respond = truthful
    CallCache(Path("cache")).close()
    ended = command(*scoring(server, route, 60), "--concurrency", 2, file_limit=400_000).wait()
    assert explained(ended, "cache", "Free some disk space"), ended.said
    kept, bought = len(stored_answers()), len(server.calls)
    assert 0 < kept < bought <= kept + 2
    assert command(*scoring(server, "direct", 60)).wait().code == 0
    assert len(server.calls) == bought + 60 - kept


def test_a_database_that_is_full_says_so_though_its_rollback_fails_too():
    with CallCache(Path("cache")) as cache:
        cache._store._sql("PRAGMA max_page_count = 1")
        with pytest.raises(jw.RunStopped, match=r"disk is full.*Free some disk space"):
            cache.put("key", CacheEntry("m", Status.ERROR, problem="x" * 100_000))


def test_a_disk_that_fills_under_the_results_leaves_the_old_ones():
    scored("out")
    before = files_in(Path("out"))
    runs = write_jsonl(Path("runs.jsonl"), rag_runs(500, judge="pass"))
    ended = command("score", runs, "--out", "out", file_limit=20_000).wait()
    assert explained(ended, "out/runs.jsonl: it can't be written (File too large)"), ended.said
    del before["report.html"]  # it goes first, so that it never shows other verdicts
    assert files_in(Path("out")) == before


@pytest.mark.parametrize("dies", [False, True])
def test_an_import_that_is_cut_short_can_be_made_again(judge, dies):
    folder = scored("eval", 60)
    judge("label", "eval", "-n", 50, "--export", "sheet.csv")
    arguments = "label", "eval", "--import", fill("sheet.csv"), "--rater", "rater-1"
    ended = command(*arguments, file_limit=3000, dies_at_limit=dies).wait()
    if dies:
        assert (ended.code, 0 < len(logged(folder)) < 50) == (-signal.SIGXFSZ, True)
    else:
        assert (explained(ended, "labels.jsonl", "File too large"), logged(folder)) == (True, {}), ended.said
    assert judge(*arguments).exit_code == 0
    assert len(folder.label_log.entries()) == len(logged(folder)) == 50


def test_a_kill_at_any_moment_never_pairs_verdicts_with_another_judges_name():
    def rescoring(verdict):
        runs = write_jsonl(Path("runs.jsonl"), rag_runs(3, judge=verdict))
        return "score", runs, "--judge-version", verdict, "--out", "out"

    def state():
        verdicts = ResultsFolder(Path("out")).read().assessments[0].leading
        return verdicts.judge.fingerprint, verdicts.judgements["r0"].verdict

    whole = set()
    for verdict in ("pass", "fail"):
        command(*rescoring(verdict)).wait()
        whole.add(state())
    shutil.copytree("out", "old")
    old, seen = state(), []
    # From the first change to a few past the one that makes the new results count.
    for nth in takewhile(lambda _: len(seen) - seen.count(old) < 4, count(1)):
        shutil.rmtree("out")
        shutil.copytree("old", "out")
        assert command(*rescoring("pass"), kill_at=("out", nth)).wait().code == -signal.SIGKILL
        seen.append(state())
    assert (set(seen), len(whole)) == (whole, 2)


def test_a_write_clears_what_the_dead_left_and_not_what_the_living_hold():
    Path("kept").mkdir()
    Path("kept/.mine.tmp").touch()
    Process(write_whole, Path("kept/dead"), [b"x" * 99], file_limit=9, dies_at_limit=True).wait()
    assert len(files_in(Path("kept"))) == 2

    def slowly():
        yield b"slow"
        write_whole(Path("kept/quick"), [b"quick"])

    write_whole(Path("kept/slow"), slowly())
    assert files_in(Path("kept")) == {".mine.tmp": b"", "slow": b"slow", "quick": b"quick"}


@pytest.mark.parametrize(
    "damage",
    [
        *({"cost_usd": each} for each in ("0.1", [], -1, float("nan"), True)),
        *({name: []} for name in ("created", "max_tokens", "problem", "model")),
        {"created": None},
        {"reply": None},
        *(
            {"reply": {name: [1]}}
            for name in ("text", "model", "finish_reason", "parameters", "input_tokens")
        ),
        {"reply": {"text": None}},
        *({"reply": {"tokens": [["a", {"a": each}]]}} for each in ("high", None, 1e308, float("nan"))),
    ],
    ids=str,
)
def test_an_entry_of_the_wrong_types_is_damaged(damage):
    data = json.loads(ANSWER.to_json())
    assert CacheEntry.from_json(json.dumps(data)) == ANSWER
    inner = {"reply": data["reply"] | damage["reply"]} if damage.get("reply") else {}
    with pytest.raises(ValueError, match="damaged"):
        CacheEntry.from_json(json.dumps(data | damage | inner))


@pytest.mark.parametrize("route", ROUTES)
def test_only_the_damaged_entries_are_bought_again(server, route):
    server.respond = truthful
    command(*scoring(server, "direct", 6, "before")).wait()
    with closing(sqlite3.connect("cache/cache.db")) as database, database:
        database.execute("UPDATE Cache SET value = CAST(x'7bff7d' AS TEXT) WHERE rowid = 1")
        database.execute("UPDATE Cache SET value = json_set(value, '$.cost_usd', 'free') WHERE rowid = 2")
        database.execute("UPDATE Cache SET value = substr(value, 1, 80) WHERE rowid = 3")
    assert command(*scoring(server, route, 6)).wait().code == 0
    assert len(server.calls) == 6 + 3
    assert files_in(Path("out")) == files_in(Path("before"))


def test_a_database_damaged_anywhere_works_or_says_what_to_do():
    keys, dice, refused = [f"key-{at}" for at in range(20)], random.Random(0), []
    with CallCache(Path("whole")) as cache:
        for key in keys:
            cache.put(key, ANSWER)
    whole = Path("whole/cache.db").read_bytes()
    used = [at for at, byte in enumerate(whole) if byte]
    for turn in range(60):
        damaged = bytearray(whole if turn % 10 else whole[: dice.randrange(len(whole))])
        for at in dice.sample(used, 8):
            damaged[at : at + 1] = dice.randbytes(1)
        write_whole(Path(f"{turn}/cache.db"), [damaged])
        try:
            with CallCache(Path(str(turn))) as cache:
                for key in keys:
                    if cache.get(key) is None:
                        cache.put(key, ANSWER)
        except jw.JudgeError as error:
            refused.append(str(error))
    assert 0 < len(refused) < 60
    assert all("--cache" in each for each in refused)


def test_a_cache_that_another_process_keeps_locked_is_not_waited_for_for_ever():
    with CallCache(Path("cache")) as cache, closing(sqlite3.connect("cache/cache.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        cache._store._sql("PRAGMA busy_timeout = 10")
        with pytest.raises(jw.RunStopped, match=r"locked.*Another process"):
            cache.put("key", ANSWER)
        # The other replies in flight don't each wait again.
        assert cache._store._sql("PRAGMA busy_timeout").fetchall() == [(0,)]
