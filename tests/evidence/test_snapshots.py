"""A provider points a model's name at another snapshot. The labels are constructed."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

import judge_workbench as jw
from judge_workbench.calls.cache import CallCache, default_folder
from judge_workbench.calls.snapshots import SETTLED_AFTER
from tests.support import batches
from tests.support.batch_server import BatchServer
from tests.support.runs import rag_runs, read_jsonl, write_jsonl
from tests.support.server import Fail, verdict
from tests.support.tuning import as_json, labelled_runs

MODEL = "openai/gpt-4o-mini"


def runs(count, tag="v1", labelled=True):
    """Every other answer is right."""
    return [
        {"id": f"r{at}", "input": f"q{at}", "contexts": [f"key{at}x"]}
        | {"output": f"It is {'key' if at % 2 else 'not'}{at}x in {tag}."}
        | ({"human": "pass" if at % 2 else "fail"} if labelled else {})
        for at in range(count)
    ]


def fair(name):
    def respond(call):
        right = f"key{call.part('question')[1:]}x" in call.part("answer")
        return verdict("pass" if right else "fail", model=name)

    return respond


def says(value, name):
    return lambda call: verdict(value, model=name)


def in_turns(*names):
    return lambda call: fair(names[call.number % len(names)])(call)


@pytest.fixture
def options(server, judge):
    """For the functions, which run in an empty folder."""
    return {"rubric": "faithfulness", "direct": True, **server.options()}


def answered_by(result):
    data = result.to_dict()
    [judge] = data["judges"] if "judges" in data else data["rubrics"]["faithfulness"]["judges"]
    return judge["setup"]["answered_by"]


def calls_of(server, action):
    before = len(server.calls)
    action()
    return len(server.calls) - before


def cached():
    with CallCache(default_folder()) as cache:
        return Counter(entry.snapshot for _, entry in cache.entries())


def change(server, options, respond):
    """The provider changes, and one new run shows it."""
    server.respond = respond
    jw.score(runs(1, f"new{len(server.calls)}", labelled=False), **options)


def test_following_the_advice_judges_with_todays_model_and_the_gate_works_again(server, judge):
    flags = ("--rubric", "faithfulness", *server.flags, "--direct")
    check = ("calibrate", "eval", "--check", "--direct", "--probes", 80)
    Path("policy.yaml").write_text("gates:\n  - {metric: faithfulness, min: 0.2}\n")
    server.respond = fair("old")
    judge("score", write_jsonl(Path("v1.jsonl"), runs(80)), *flags, "--out", "eval")
    assert judge(*check).exit_code == 0
    bought = len(server.calls)

    server.respond = fair("new")
    score = ("score", write_jsonl(Path("v2.jsonl"), runs(40, "v2", False)), *flags, "--calibration", "eval")
    assert re.search("STALE.*a new --cache", " ".join(judge(*score, "--out", "v2").stdout.split()))
    assert judge("gate", "policy.yaml", "v2").exit_code != 0

    offline = judge(*check, "--offline")
    assert (offline.exit_code, "TRUSTED" in offline.stdout) == (4, False)
    assert "answers as new" in offline.stderr
    assert (
        as_json(judge("calibrate", "eval", "--direct", "--probes", 80, "--dry-run", "--json"))["calls"]
        == bought
    )
    assert len(server.calls) == bought + 40

    assert as_json(judge(*check, "--json"))["judges"][0]["setup"]["answered_by"] == ["new"]
    assert "TRUSTED" in judge(*score, "--out", "v2").stdout
    assert judge("gate", "policy.yaml", "v2").exit_code == 0
    assert judge(*check, "--offline").exit_code == 0
    assert cached() == {"old": bought, "new": bought + 40}
    assert len(server.calls) == 2 * bought + 40


@pytest.mark.parametrize("data", ["eval", "runs.jsonl"])
@pytest.mark.parametrize("cache", [None, "fresh"])
def test_a_worse_snapshot_is_untrusted_even_if_calibrating_is_what_finds_it(server, options, data, cache):
    server.respond = fair("old")
    jw.calibrate(write_jsonl(Path("runs.jsonl"), runs(30)), probes=2, out="eval", **options)
    server.respond, before = says("pass", "new"), len(server.calls)
    result = jw.calibrate(data, probes=3, cache=cache, **({"direct": True} if data == "eval" else options))
    [found] = result.to_dict()["judges"]
    assert (found["verdict"], found["controls"]["items"], answered_by(result)) == ("untrusted", 3, ["new"])
    whole = jw.calibrate("runs.jsonl", probes=3, cache="none", dry_run=True, **options).to_dict()["calls"]
    assert len(server.calls) - before == whole


def test_a_change_in_the_middle_of_a_run_leaves_one_snapshots_verdicts(server, options):
    server.respond = lambda call: fair("old" if call.number < 10 else "new")(call)
    assert answered_by(jw.score(runs(40), concurrency=1, **options)) == ["new"]
    assert (cached(), len(server.calls)) == ({"old": 10, "new": 40}, 50)


def test_a_slow_reply_from_the_old_snapshot_does_not_bring_it_back(server, options):
    def respond(call):
        if call.number == 1:
            server.await_company(2)
            return verdict("pass", model="old", delay=0.2)
        return verdict("pass", model="old" if call.number == 0 else "new")

    server.respond = respond
    assert answered_by(jw.score(runs(6), concurrency=2, **options)) == ["new"]


def test_scoring_a_folder_redoes_a_replaced_models_verdicts_and_a_rollback_costs_nothing(server, options):
    server.respond = says("pass", "old")
    jw.score(runs(6, labelled=False), out="eval", **options)
    change(server, options, says("fail", "new"))
    assert jw.score("eval", direct=True).metrics["faithfulness"].value == 0
    change(server, options, says("pass", "old"))
    assert jw.score("eval", offline=True).metrics["faithfulness"].value == 1
    assert len(server.calls) == 14


def test_calibrating_keeps_no_old_verdict_on_a_run_without_a_label(server, options):
    server.respond = fair("old")
    jw.score([*runs(10), *runs(14, labelled=False)[10:]], out="eval", **options)
    change(server, options, fair("new"))
    assert calls_of(server, lambda: jw.calibrate("eval", probes=0, direct=True)) == 10
    assert Counter(row.get("model") for row in read_jsonl(Path("eval/verdicts.jsonl"))) == {
        "new": 10,
        None: 4,
    }
    assert calls_of(server, lambda: jw.score("eval", direct=True)) == 4


def test_max_cost_covers_what_is_bought_again_and_the_folder_stays_whole(server, options):
    server.respond = says("pass", "old")
    jw.score(runs(20), out="eval", **options)
    stored = Path("eval/verdicts.jsonl").read_bytes()
    server.respond = says("fail", "new")
    # A reply costs $0.02, and one at its worst $0.03.
    limits = {"price": (0, 1000), "max_tokens": 30, "max_cost": 0.115}
    with pytest.raises(jw.RunStopped, match="max-cost") as stopped:
        jw.score(runs(22), out="eval", **options, **limits)
    assert (len(server.calls), answered_by(stopped.value.partial)) == (25, ["new"])
    assert Path("eval/verdicts.jsonl").read_bytes() == stored
    assert calls_of(server, lambda: jw.score(runs(22), **options)) == 17


@pytest.mark.parametrize("names", [["a", "b"], ["a"] * 39 + ["b"], [f"n{at}" for at in range(999)]], ids=len)
def test_snapshots_that_take_turns_are_not_bought_again_and_again(server, options, names):
    server.respond = in_turns(*names)
    for size in range(50, 131, 20):
        jw.score(runs(size), **options)
        assert calls_of(server, lambda size=size: jw.score(runs(size), **options)) == 0
    # Each request is bought from each snapshot once at most, but for those in flight at a change.
    assert len(server.calls) <= (2 * 130 if len(names) == 40 else 130 + 16)


def test_snapshots_that_take_turns_are_no_judge_until_one_is_left(server, options):
    server.respond = fair("a")
    jw.calibrate(runs(30), probes=2, out="eval", **options)
    server.respond = in_turns("a", "b")
    jw.score(runs(20, "v2"), **options)
    [found] = jw.calibrate("eval", probes=2, direct=True).to_dict()["judges"]
    assert found["verdict"] == "inconclusive"
    assert "Several models answer" in found["reasons"][0]
    server.respond = fair("b")
    jw.score(runs(SETTLED_AFTER, "v3"), **options)
    settled = jw.calibrate("eval", probes=2, direct=True)
    assert (answered_by(settled), "Several models" in str(settled)) == (["b"], False)


def test_a_panel_is_redone_with_its_changed_member_and_is_no_judge_with_a_mixed_one(server, options):
    panel = options | {"model": [MODEL, "openai/other"]}

    def members(respond):
        return lambda call: (fair("steady") if call.body["model"] == "other" else respond)(call)

    server.respond = members(fair("old"))
    jw.score(runs(12), out="eval", **panel)
    change(server, options, members(says("fail", "new")))
    assert calls_of(server, lambda: jw.score("eval", direct=True)) == 12
    votes = {row["verdict"] for row in read_jsonl(Path("eval/verdicts.jsonl")) if row["judge"] == "panel"}
    assert "pass" not in votes
    turns = iter("ab" * 50)
    server.respond = members(lambda call: fair(next(turns))(call))
    judges = jw.calibrate(runs(20, "v2"), panel=True, probes=0, **panel).to_dict()["judges"]
    assert ["Several models" in each["reasons"][0] for each in judges] == [True, False, True]


def test_a_stored_calibration_that_trusted_a_mixture_is_stale(server, options):
    server.respond = in_turns("a", "b")
    jw.calibrate(runs(20), probes=0, out="eval", **options)
    record = json.loads(Path("eval/calibration.json").read_text())
    record["judges"][0]["verdict"] = "trusted"
    Path("eval/calibration.json").write_text(json.dumps(record))
    assert jw.score("eval").to_dict()["rubrics"]["faithfulness"]["calibration"] == "stale"


@pytest.mark.parametrize("today", ["theirs", "ours"])
def test_where_a_folder_and_the_cache_name_different_snapshots_one_call_decides(server, options, today):
    server.respond = says("pass", "ours")
    jw.score(runs(12), **options)
    server.respond = says("fail", "theirs")
    jw.score(runs(12), out="eval", cache="elsewhere", **options)
    with pytest.raises(jw.RunStopped, match="offline"):
        jw.score("eval", offline=True)
    server.respond, before = says("fail" if today == "theirs" else "pass", today), len(server.calls)
    for _ in range(2):
        assert answered_by(jw.score("eval", direct=True)) == [today]
    assert len(server.calls) - before == 1


@pytest.mark.parametrize("scored_first", [True, False])
def test_a_cache_with_no_record_of_snapshots_goes_by_the_order_of_its_answers(server, options, scored_first):
    for name, tag in (("old", "v1"), ("new", "v2")):
        server.respond = fair(name)
        jw.score(runs(4, tag), **options)
        shutil.rmtree(default_folder() / "snapshots")
    if scored_first:
        assert answered_by(jw.score(runs(4, "v2"), **options)) == ["new"]
    with pytest.raises(jw.RunStopped, match="offline"):
        jw.calibrate(runs(4), probes=0, offline=True, **options)
    assert answered_by(jw.calibrate(runs(4), probes=0, **options)) == ["new"]
    assert len(server.calls) == 12


@pytest.mark.parametrize("damage", ["", "[]", '{"serving": 3}'])
def test_a_damaged_record_of_snapshots_costs_no_call(server, options, damage):
    jw.score(runs(3), **options)
    [record] = (default_folder() / "snapshots").iterdir()
    record.write_text(damage)
    assert calls_of(server, lambda: jw.score(runs(3), **options)) == 0


def test_a_batch_buys_a_replaced_snapshots_answers_once(tmp_path):
    server, cache, out = BatchServer(), tmp_path / "cache", tmp_path / "eval"
    try:
        server.respond = says("pass", "old")
        batches.to_the_end(server, cache, rag_runs(4), out=out)
        server.respond = says("fail", "new")
        batches.to_the_end(server, cache, rag_runs(6)[4:])
        for data in (out, rag_runs(6)):
            result = batches.to_the_end(server, cache, data)
            assert (answered_by(result), result.metrics["faithfulness"].value) == (["new"], 0)
        assert len(server.calls) + len(server.submitted) == 10
    finally:
        server.stop()


def tuned(judge, *flags):
    return judge("tune", "eval", "--to", "new.yaml", "--rounds", 0, "--examples", 2, "--direct", *flags)


def test_tuning_does_not_credit_a_new_snapshot_to_the_wording(server, judge, options):
    server.respond = says("pass", "old")
    jw.score(labelled_runs(40), out="eval", **options)
    server.respond = lambda call: verdict("fail" if "bad" in call.part("answer") else "pass", model="new")
    assert as_json(tuned(judge, "--json"))["verdict"] == "unchanged"


def test_tuning_stops_where_snapshots_take_turns(server, judge, options):
    server.respond = lambda call: verdict("pass", model="ab"[call.number % 2])
    jw.score(labelled_runs(40), out="eval", **options)
    before, result = len(server.calls), tuned(judge)
    assert (result.exit_code, len(server.calls), Path("new.yaml").exists()) == (4, before, False)
    assert "Name one snapshot" in result.stderr


def test_escalating_takes_no_second_opinion_from_a_replaced_model(server, judge, options):
    rows = [
        row | {"judge": row["human"] if at >= 10 else "", "probability": 0.01 + 0.98 * (at % 2)}
        for at, row in enumerate(runs(60))
    ]
    server.respond = says("pass", "old")
    jw.score(rows, out="eval", sampling="random", **options)
    jw.score(
        "eval",
        verdicts=[
            {"id": row["id"], "judge": "first", "verdict": row["judge"], "probability": row["probability"]}
            for row in rows
        ],
    )
    change(server, options, says("fail", "new"))
    found = as_json(judge("escalate", "eval", "--target", 0.2, "--model", MODEL, "--direct", "--json"))
    second = [row for row in read_jsonl(Path(found["combined"]["path"])) if re.match(MODEL, row["reason"])]
    assert (len(second), {row["verdict"] for row in second}) == (found["counts"]["escalated"], {"fail"})


# A new --cache


def test_what_the_probes_buy_into_a_new_cache_becomes_the_verdict(server, options):
    server.respond = fair("same")
    jw.score(runs(8), out="eval", **options)
    server.respond = lambda call: verdict("pass", reason="afresh", model="same")
    jw.calibrate("eval", probes=8, cache="fresh", direct=True)
    assert {row["reason"] for row in read_jsonl(Path("eval/verdicts.jsonl"))} == {"afresh"}


def test_a_failed_call_does_not_displace_a_stored_verdict(server, options):
    server.respond = fair("same")
    jw.score(runs(8), out="eval", **options)
    server.respond = lambda call: (
        Fail(500) if call.part("answer") == "It is key1x in v1." else fair("same")(call)
    )
    jw.calibrate("eval", probes=8, cache="fresh", direct=True, retries=0)
    assert {row["status"] for row in read_jsonl(Path("eval/verdicts.jsonl"))} == {"scored"}


@pytest.mark.parametrize("command", [("score",), ("calibrate", "--probes", 0)], ids=lambda each: each[0])
@pytest.mark.parametrize("data", [("eval",), ("runs.jsonl", "--out", "eval")], ids=lambda each: each[0])
def test_a_new_cache_buys_nothing_or_what_it_buys_is_used(server, judge, options, command, data):
    jw.score(write_jsonl(Path("runs.jsonl"), runs(6)), out="eval", **options)
    server.respond = lambda call: verdict("fail")
    flags = ("--rubric", "faithfulness", *server.flags, "--direct", "--cache", "fresh")
    assert judge(*command, *data, *flags).exit_code == 0
    fresh = sum(row["verdict"] == "fail" for row in read_jsonl(Path("eval/verdicts.jsonl")))
    assert fresh == len(server.calls) - 6 == (0 if data == ("eval",) else 6)
