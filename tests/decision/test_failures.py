import json
from pathlib import Path

import pytest

import judge_workbench as jw
from tests.support.runs import read_jsonl

CORPUS = Path("failures.json")


@pytest.fixture
def collect(judge):
    """Scores runs into a folder of their own, and collects from it."""

    def collected(name, runs=None, *flags, **options):
        if runs:
            jw.score(runs, out=name, **options)
        result = judge("failures", name, "--json", *flags)
        assert result.exit_code == 0, result.stderr
        found = json.loads(result.stdout)
        return found | {
            "changes": {k: [each["name"] for each in own] for k, own in found["changes"].items() if own}
        }

    return collected


def version(name, **outcomes):
    return [
        {
            "id": f"{name}-{task}",
            "task": task,
            "input": f"private {task}",
            "output": f"private {name}",
            "success": ok,
        }
        for task, ok in outcomes.items()
    ]


def corpus():
    return json.loads(CORPUS.read_bytes())


def reviewed(**reviews):
    held = corpus()
    for entry in held["failures"]:
        entry["review"] |= reviews.get(entry["task"], {})
    CORPUS.write_text(json.dumps(held | {"mine": [1]}), encoding="utf-8-sig")
    return held["failures"]


def judged():
    said = {
        "both-fail": ("fail", "fail", "fail"),
        "missed": ("pass", "fail", "fail"),
        "false-alarm": ("fail", "pass", "pass"),
        "split": ("pass", "pass", "fail"),
        "unlabelled": ("fail",),
        "fine": ("pass", "pass", "pass"),
        "unscored": ("",),
    }
    runs = [
        {
            "id": key,
            "input": f"private {key}",
            "contexts": ["private"],
            "output": "private",
            "topic": "private",
        }
        for key in said
    ]
    verdicts = [
        {"id": key, "judge": "j", "verdict": own[0], "reason": "private"} for key, own in said.items()
    ]
    labels = [
        {"id": key, "rater": f"rater-{at}", "label": label, "source": "constructed"}
        for key, own in said.items()
        for at, label in enumerate(own[1:], start=1)
    ]
    return runs, {"verdicts": verdicts, "labels": labels}


def test_failed_and_disputed_runs_are_kept_with_their_evidence(collect):
    runs, verdicts = judged()
    assert collect("a", runs, **verdicts)["runs"] == {
        "all": 7,
        "failed": 3,
        "only_disputed": 2,
        "unscored": 1,
    }
    entries = {each["id"]: each for each in corpus()["failures"]}
    assert {key: [each["kind"] for each in own["runs"][0]["findings"]] for key, own in entries.items()} == {
        "both-fail": ["labels", "judge"],
        "missed": ["labels", "judge-against-labels"],
        "false-alarm": ["judge-against-labels"],
        "split": ["raters"],
        "unlabelled": ["judge"],
    }
    kept = entries["missed"]["runs"][0]
    assert (kept["run"]["contexts"], kept["verdicts"][0]["reason"], len(kept["labels"])) == (
        ["private"],
        "private",
        2,
    )
    assert kept["collection"] == corpus()["collections"][0]["id"]
    assert set(entries["missed"]["review"].values()) == {None}


def test_no_text_leaves_out_all_of_it_and_is_remembered(judge, collect):
    runs, verdicts = judged()
    named_by_question = [
        run | {"task": run["input"], "checks": {"fragments": ["private part"]}} for run in runs
    ]
    assert collect("a", named_by_question, "--no-text", **verdicts)["entries"]["all"] == 7
    collect("b", version("b", x=False), "--export", "cases.jsonl")
    assert "private" not in CORPUS.read_text(encoding="utf-8")
    assert [each["input"] for each in read_jsonl(Path("cases.jsonl"))] == ["private x"]
    collect("b", None, "--corpus", "text.json")
    assert judge("failures", "b", "--corpus", "text.json", "--no-text").exit_code == 2


def test_reviews_last_and_history_shows_what_came_back(collect):
    assert collect("v1", version("v1", a=False, b=False, c=False, d=True))["changes"] == {
        "new": ["a", "b", "c"]
    }
    before = reviewed(a={"resolution": "Fixed ", "owner": "rater-1", "own": {"é": 1.5}}, b={"severity": 3})
    assert collect("v2", version("v2", a=True, b=False))["changes"] == {
        "failed_again": ["b"],
        "passes_now": ["a"],
    }
    assert collect("v3", version("v3", a=False))["changes"] == {"failed_after_closing": ["a"]}
    saved = CORPUS.read_bytes()
    assert [collect(each)["changes"] for each in ("v3", "v2", "v1")] == [{}, {}, {}]
    assert (CORPUS.read_bytes(), corpus()["mine"]) == (saved, [1])
    for old, new in zip(before, corpus()["failures"], strict=True):
        assert (new["review"], new["runs"][:1], new["history"][:1]) == (
            old["review"],
            old["runs"],
            old["history"],
        )
    history = corpus()["failures"][0]["history"]
    assert ([each["state"] for each in history], history[-1]["after_closing_as"]) == (
        ["failed", "passes", "failed"],
        "fixed",
    )


def test_a_rewrite_keeps_keys_of_the_users_own_and_their_order(collect):
    def edited(data):
        if isinstance(data, list):
            return list(map(edited, data))
        if not isinstance(data, dict):
            return data
        return {"mine \ud83d": None} | {key: edited(data[key]) for key in reversed(data)}

    collect("v1", version("v1", a=False))
    held = json.dumps(edited(corpus()))
    CORPUS.write_text(held)
    collect("v2", version("v2", b=True))
    after = corpus()
    after["collections"].pop()
    assert json.dumps(after) == held


def test_a_task_passes_only_when_what_failed_was_checked_again(collect):
    collect("v1", [run | {"judge": "fail"} for run in version("v1", a=True)])
    assert collect("v2", version("v2", a=True))["changes"] == {"not_rechecked": ["a"]}
    assert collect("v3", [run | {"judge": "pass"} for run in version("v3", a=True)])["changes"] == {
        "passes_now": ["a"]
    }


def test_later_labels_join_the_run_that_is_there(collect):
    runs = [run | {"judge": "fail"} for run in version("v1", a=True)]
    collect("v1", runs)
    labels = [{"id": "v1-a", "rater": "rater-1", "label": "pass", "source": "constructed"}]
    assert collect("v1", runs, labels=labels)["changes"] == {"reassessed": ["a"]}
    (entry,) = corpus()["failures"]
    assert (entry["state"], [len(each["labels"]) for each in entry["runs"]]) == ("disputed", [1])


def test_without_tasks_the_question_joins_runs_and_an_id_alone_does_not(collect):
    collect("v1", [{"id": 1, "input": "one", "success": False}, {"id": 2, "input": "two", "success": False}])
    later = [{"id": "x", "input": "one", "success": True}, {"id": 2, "input": "other", "success": False}]
    assert collect("v2", later)["changes"] == {"new": ["2"], "passes_now": ["1"]}


def test_the_export_has_expectations_and_no_old_answer_and_scores_once_rerun(collect):
    old = {
        "messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "old"}],
        "output": "old",
    }
    more = {
        "checks": {"fragments": ["new"]},
        "citations": {"cited": ["old"], "expected": ["d"]},
        "suite": "everyday",
    }
    runs = [run | old | more | {"trial": 0, "area": "billing"} for run in version("v1", a=False, b=False)]
    collect("v1", [*runs, runs[0] | {"id": "again", "trial": 1}])
    reviewed(b={"resolution": "not a failure"})
    assert collect("v1", None, "--export", "cases.jsonl")["export"]["dismissed"] == 1
    (case,) = read_jsonl(Path("cases.jsonl"))
    assert (case["suite"], case["metadata"], "success" in case) == ("regression", {"area": "billing"}, False)
    assert "old" not in json.dumps(case)
    assert jw.score("cases.jsonl").metrics["pass_rate"].value == 0
    rerun = case | {"output": "new", "success": True, "citations": {"cited": ["d"], "expected": ["d"]}}
    assert collect("v2", [rerun])["changes"] == {"passes_now": ["a"]}


@pytest.mark.parametrize("part", ["rag", "trajectories", "safety", "teams"])
def test_every_kind_of_run_exports_as_cases_of_which_none_passes_yet(judge, collect, part):
    name = f"starter:{part}" if part != "rag" else "starter"
    options = {"pass_if": "unnecessary_paths"} if part == "teams" else {}
    assert collect("v1", name, "--export", "cases.jsonl", **options)["export"]["cases"]
    result = judge("score", "cases.jsonl", "--json")
    assert "no answers yet" in result.stderr or not json.loads(result.stdout)["metrics"].get(
        "pass_rate", {}
    ).get("value")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"failures": [,]}', "line 1"),
        ('{"other": 1}', "no failure corpus"),
        ('{"text": true, "collections": [], "failures": [{"key": "k"}]}', "$.failures[0].state"),
    ],
)
def test_a_corpus_that_cannot_be_read_is_left_alone(judge, content, cause):
    jw.score(version("v1", a=False), out="v1")
    CORPUS.write_text(content)
    result = judge("failures", "v1")
    assert (result.exit_code, cause in result.stderr, CORPUS.read_text()) == (2, True, content)


def test_nothing_is_overwritten_and_no_criterion_is_not_a_clean_result(judge):
    jw.score([{"id": 1, "latency_s": 1}], out="timed")
    assert "nothing here says whether a run failed" in judge("failures", "timed").stderr
    assert "this exists" in judge("failures", "timed", "--export", "timed/runs.jsonl").stderr
    assert not CORPUS.exists()


def test_a_case_with_no_task_and_no_question_keeps_its_id(collect):
    collect("v1", [{"id": "007", "success": False}, {"id": "8", "success": True}], "--export", "cases.jsonl")
    (case,) = read_jsonl(Path("cases.jsonl"))
    assert case["id"] == "007"
    assert collect("v2", [case | {"success": True}])["changes"] == {"passes_now": ["007"]}
