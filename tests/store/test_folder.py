"""The results folder, through the commands."""

import json

import pytest

from judge_workbench.files import encode_json
from judge_workbench.records import Run
from judge_workbench.store.manifest import run_lines
from tests.support.runs import rag_runs, read_jsonl, write_jsonl, write_rubric
from tests.support.server import Fail, verdict


@pytest.fixture
def scored(server, judge, tmp_path):
    write_jsonl(tmp_path / "runs.jsonl", rag_runs(4, topic="Łódź"))
    done = judge("score", "runs.jsonl", "--rubric", "faithfulness", *server.flags, "--out", "eval", "--json")
    assert done.exit_code == 0
    assert json.loads(done.stdout) == json.loads((tmp_path / "eval" / "summary.json").read_text())
    return tmp_path / "eval"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def label(folder, *ids):
    return write_jsonl(folder / "labels.jsonl", [{"id": each, "rater": "r", "label": "pass"} for each in ids])


def test_it_holds_the_runs_and_the_verdicts_and_the_summary_holds_no_text(scored):
    assert read_jsonl(scored / "runs.jsonl")[0] == rag_runs(1)[0] | {"metadata": {"topic": "Łódź"}}
    line = read_jsonl(scored / "verdicts.jsonl")[0]
    expected = {
        "id": "r0",
        "rubric": "faithfulness",
        "judge": "openai/gpt-4o-mini",
        "status": "scored",
        "verdict": "pass",
    }
    assert expected.items() <= line.items()
    assert not any(
        word in (scored / "summary.json").read_text() for word in ("answer 0", "because", "127.0.0.1")
    )


def test_it_works_as_runs_with_no_calls_and_no_cache(scored, server, judge):
    before = contents(scored)
    assert judge("score", "eval", "--cache", "elsewhere").exit_code == 0
    assert (contents(scored), len(server.calls)) == (before, 4)


def test_it_remembers_its_model_for_another_rubric(scored, server, judge):
    server.respond = lambda call: verdict(2)
    metrics = json.loads(judge("score", "eval", "--rubric", "relevance", "--json").stdout)["metrics"]
    assert (metrics["faithfulness"]["value"], metrics["relevance"]["value"]) == (1, 0)


def test_it_never_sends_a_key_to_a_remembered_server_unasked(scored, server, judge):
    manifest = scored / "manifest.json"
    manifest.write_text(manifest.read_text().replace(server.url, "https://models.invalid/v1"))
    done = judge("score", "eval", "--rubric", "relevance", "--dry-run")
    assert (done.exit_code, "add --api-base https://models.invalid/v1" in done.stderr) == (2, True)


def test_an_edited_rubric_is_judged_afresh(server, judge, tmp_path):
    server.respond = lambda call: verdict(5 if "Wit." in call.system else 1)
    judge(
        "score", "starter", "--limit", 3, "--rubric", write_rubric(tmp_path), *server.flags, "--out", "eval"
    )
    done = judge("score", "eval", "--rubric", write_rubric(tmp_path, construct="Wit."), "--json")
    assert json.loads(done.stdout)["metrics"]["quality.mean"]["value"] == 5


def test_a_new_pass_mark_needs_no_calls_and_is_remembered(server, judge):
    server.respond = lambda call: verdict(3)
    judge("score", "starter", "--limit", 3, "--rubric", "relevance", *server.flags, "--out", "eval")
    judge("score", "eval", "--pass-at", 4)
    assert json.loads(judge("score", "eval", "--json").stdout)["metrics"]["relevance"]["value"] == 0
    assert len(server.calls) == 3


def test_labels_are_never_touched_and_keep_other_runs_out(scored, server, judge):
    labels = label(scored, "r0").read_bytes()
    again = ("--rubric", "faithfulness", *server.flags, "--out", "eval")
    assert judge("score", "runs.jsonl", *again).exit_code == 0
    before = contents(scored)
    refused = judge("score", "starter", *again)
    assert (refused.exit_code, "labels or draws for other runs" in refused.stderr) == (2, True)
    assert (contents(scored), before["labels.jsonl"], len(server.calls)) == (before, labels, 4)


@pytest.mark.parametrize(
    ("change", "is_taken"),
    [({"time": "2026-01-01"}, True), ({"topic": "Hull"}, False), ({"output": "Another answer."}, False)],
)
def test_labelled_runs_may_gain_metadata_and_nothing_else(scored, server, judge, tmp_path, change, is_taken):
    label(scored, "r0", "r1", "r2", "r3")
    write_jsonl(tmp_path / "runs.jsonl", [run | change for run in rag_runs(4, topic="Łódź")])
    done = judge("score", "runs.jsonl", "--rubric", "faithfulness", *server.flags, "--out", "eval")
    assert (done.exit_code, "Labels from 1 rater" in done.stdout) == (0 if is_taken else 2, is_taken)
    assert ("time" in read_jsonl(scored / "runs.jsonl")[0]["metadata"]) == is_taken


def test_calibrating_it_uses_its_labels_and_updates_its_summary(scored, server, judge):
    label(scored, "r0", "r1")
    record = json.loads(judge("calibrate", "eval", "--probes", 0, "--json").stdout)
    assert record == json.loads((scored / "calibration.json").read_text())
    assert (record["judges"][0]["counts"]["items"], len(server.calls)) == (2, 4)
    assert (
        json.loads((scored / "summary.json").read_text())["rubrics"]["faithfulness"]["calibration"]
        == "inconclusive"
    )


def test_calibration_pays_only_for_labelled_runs_and_scoring_for_the_rest(server, judge, tmp_path):
    write_jsonl(
        tmp_path / "runs.jsonl",
        [run | {"human": "pass" if at < 2 else ""} for at, run in enumerate(rag_runs(5))],
    )
    judge(
        "calibrate", "runs.jsonl", "--rubric", "faithfulness", *server.flags, "--probes", 0, "--out", "eval"
    )
    assert judge("calibrate", "eval", "--probes", 0).exit_code == 0
    assert len(server.calls) == 2
    assert "5 of 5 runs scored" in judge("score", "eval").stdout
    assert len(server.calls) == 5


def test_trying_another_judge_leaves_the_headline_alone(scored, server, judge):
    label(scored, "r0")
    judge("calibrate", "eval", "--model", "openai/rival", "--api-base", server.url, "--probes", 0)
    summary = json.loads(judge("score", "eval", "--json").stdout)
    assert (summary["rubrics"]["faithfulness"]["judge"], len(server.calls)) == ("openai/gpt-4o-mini", 5)


def test_a_stopped_run_is_kept_and_resumed_but_never_replaces_complete_results(
    scored, server, judge, tmp_path
):
    server.respond = lambda call: verdict("fail") if call.number < 6 else Fail(401)
    before = contents(scored)
    for out in ("eval", "partial"):
        flags = (
            "--rubric",
            "faithfulness",
            "--model",
            "openai/b",
            "--api-base",
            server.url,
            "--concurrency",
            1,
        )
        done = judge("score", "runs.jsonl", *flags, "--out", out)
        assert (done.exit_code, "2 not run" in done.stdout) == (4, True)
    assert contents(scored) == before
    server.respond = lambda call: verdict("fail")
    assert "4 of 4 runs scored" in judge("score", "partial").stdout


@pytest.mark.parametrize(
    ("data", "out", "message"),
    [
        ("runs.jsonl", ".", "would overwrite this input"),
        ("starter", ".", "not a results folder"),
        ("eval/runs.jsonl", "eval", "would overwrite this input"),
        ("runs.jsonl", "runs.jsonl/sub", "a file is in the way"),
    ],
)
def test_no_output_overwrites_a_file_that_is_not_its_own(scored, server, judge, data, out, message):
    done = judge("score", data, "--rubric", "relevance", *server.flags, "--out", out)
    assert (done.exit_code, message in done.stderr, len(server.calls)) == (2, True, 4)


def test_a_sample_of_a_folder_is_not_written_back(scored, judge):
    before = contents(scored)
    assert "2 of 2 runs scored" in judge("score", "eval", "--limit", 2).stdout
    assert judge("score", "eval", "--limit", 2, "--out", "eval").exit_code == 2
    assert contents(scored) == before


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("manifest.json", lambda text: text.replace('"format": 1', '"format": 2', 1), "format 2"),
        ("manifest.json", lambda text: text[:40], "damaged"),
        ("manifest.json", lambda text: text.replace('"kind": "binary"', '"kind": "two"'), "rubrics.0.scale"),
        ("manifest.json", lambda text: text.replace('"pass_at"', '"pass"'), "`pass_at` is missing"),
        ("verdicts.jsonl", lambda text: text[:-20], "line 4"),
        ("verdicts.jsonl", lambda text: text.replace('"scored"', '"fine"'), "damaged"),
        ("verdicts.jsonl", lambda text: text.replace('"pass"', '"great"'), "damaged"),
    ],
)
def test_a_newer_or_damaged_folder_is_refused_by_name(scored, judge, name, change, message):
    (scored / name).write_text(change((scored / name).read_text()))
    done = judge("score", "eval")
    assert (done.exit_code, message in done.stderr) == (2, True)


def lead_of(done, rubric="faithfulness"):
    return json.loads(done.stdout)["rubrics"][rubric]


@pytest.mark.parametrize("logged", [True, False])
def test_labels_used_for_one_rubric_are_not_taken_for_another(scored, server, judge, tmp_path, logged):
    path = label(scored if logged else tmp_path, "r0", "r1")
    assert judge("calibrate", "eval", "--probes", 0, *([] if logged else ["--labels", path])).exit_code == 0
    other = write_rubric(tmp_path, ["pass", "fail"], "binary")
    judge("score", "eval", "--rubric", other)
    refused = judge("calibrate", "eval", "--rubric", "quality", "--probes", 0)
    assert (refused.exit_code, "they are for faithfulness" in refused.stderr) == (2, True)
    assert json.loads(judge("calibrate", "eval", "--probes", 0, "--json").stdout)["rubric"] == "faithfulness"


def test_a_new_pass_mark_redoes_the_vote_and_survives_a_comment(server, judge, tmp_path):
    server.respond = lambda call: verdict(3 - call.number % 2)
    rubric = write_rubric(tmp_path, more="pass_at: 3")
    flags = ("--rubric", rubric, "--json")
    first = judge("score", "starter", "--limit", 1, *flags, *server.flags, "--repeats", 2, "--out", "eval")
    assert lead_of(first, "quality")["unscored_by_status"] == {"no_majority": 1}
    assert lead_of(judge("score", "eval", "--pass-at", 2, "--json"), "quality")["bounds"] == [1, 1]
    rubric.write_text(rubric.read_text() + "# a comment")
    assert lead_of(judge("score", "eval", *flags), "quality")["bounds"] == [1, 1]


def test_resuming_finishes_half_judged_runs_and_buys_nothing_else_even_with_no_cache(server, judge, tmp_path):
    server.respond = lambda call: verdict("pass") if call.number < 8 else Fail(401)
    flags = ("--rubric", "faithfulness", *server.flags, "--repeats", 3, "--concurrency", 1, "--out", "eval")
    assert judge("score", "starter", "--limit", 4, *flags).exit_code == 4
    assert lead_of(judge("score", "eval", "--offline", "--cache", "none", "--json"))["counts"]["scored"] == 3
    server.respond, before = (lambda call: verdict("pass")), len(server.calls)
    assert lead_of(judge("score", "eval", "--cache", "other", "--json"))["counts"]["scored"] == 4
    assert len(server.calls) - before == 6
    assert "not_run" not in (tmp_path / "eval" / "verdicts.jsonl").read_text()


def test_a_rerun_on_the_folder_retries_errors(server, judge):
    server.respond = lambda call: Fail(500) if call.number == 1 else verdict("pass")
    judge(
        "score",
        "starter",
        "--limit",
        3,
        "--rubric",
        "faithfulness",
        *server.flags,
        "--retries",
        0,
        "--out",
        "eval",
    )
    assert lead_of(judge("score", "eval", "--offline", "--json"))["counts"]["scored"] == 2
    assert (lead_of(judge("score", "eval", "--json"))["counts"]["scored"], len(server.calls)) == (3, 4)


def test_a_new_rubric_goes_to_the_leading_model_with_its_settings(scored, server, judge, tmp_path):
    judge("score", "eval", "--model", "openai/b", "--api-base", server.url, "--temperature", 0.5)
    judge("score", "eval", "--model", "openai/b")
    assert len(server.calls) == 8
    judge("score", "eval", "--rubric", write_rubric(tmp_path, ["pass", "fail"], "binary"))
    assert [(call.body["model"], call.body["temperature"]) for call in server.calls[8:]] == [("b", 0.5)] * 4
    assert "You assess one thing: Quality." in judge("prompt", "eval", "--rubric", "quality").stdout


def test_the_same_runs_from_their_file_keep_the_folders_other_work(scored, server, judge, tmp_path):
    judge("score", "eval", "--rubric", write_rubric(tmp_path, ["pass", "fail"], "binary"))
    again = ("runs.jsonl", "--rubric", "faithfulness", *server.flags, "--out", "eval")
    judge("calibrate", *again, "--labels", label(tmp_path, "r0"), "--probes", 0)
    summary = json.loads((scored / "summary.json").read_text())
    assert [each["counts"]["scored"] for each in summary["rubrics"].values()] == [4, 4]
    judge("score", *again)
    assert judge("calibrate", *again, "--probes", 0).exit_code == 0


def test_naming_a_model_calibrates_it_alone_and_keeps_the_others_calibration(scored, server, judge):
    label(scored, "r0")
    judge("calibrate", "eval", "--probes", 0)
    done = judge(
        "calibrate", "eval", "--model", "openai/b", "--api-base", server.url, "--probes", 0, "--json"
    )
    assert [each["name"] for each in json.loads(done.stdout)["judges"]] == ["openai/b"]
    assert lead_of(judge("score", "eval", "--json"))["calibration"] == "inconclusive"
    assert len(json.loads(judge("calibrate", "eval", "--probes", 0, "--json").stdout)["judges"]) == 2
    assert not list((scored / "calibrations").iterdir())


def test_a_copy_takes_the_labels_and_the_calibration_along(scored, judge):
    label(scored, "r0")
    judge("calibrate", "eval", "--probes", 0)
    judge("score", "eval", "--out", "copy")
    assert lead_of(judge("score", "copy", "--json"))["calibration"] == "inconclusive"
    assert judge("calibrate", "copy", "--probes", 0).exit_code == 0


def test_its_own_verdicts_can_be_read_as_recorded_ones(server, judge):
    models = ("--model", "openai/a", "--model", "openai/b", "--api-base", server.url)
    judge("score", "starter", "--limit", 2, "--rubric", "faithfulness", *models, "--out", "eval")
    assert lead_of(judge("score", "eval/runs.jsonl", "--verdicts", "eval/verdicts.jsonl", "--json"))[
        "bounds"
    ] == [1, 1]
    assert judge("score", "eval", "--judge-version", 2).exit_code == 2


def test_runs_that_share_their_tools_are_written_as_any_other():
    tools = [{"name": "søk", "parameters": {}}]
    runs = [Run("a", tools=tools), Run("b", tools=tools, metadata={"tools": 1}), Run("c", tools=[]), Run("d")]
    assert list(run_lines(runs)) == [encode_json(run.to_dict()) for run in runs]
