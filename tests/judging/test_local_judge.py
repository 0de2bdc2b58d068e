"""What the default judge says before a run, and one run of the real model."""

import json

import pytest

import judge_workbench as jw
from tests.support.runs import rag_runs, write_rubric


@pytest.mark.parametrize(
    ("data", "rubric", "cause"),
    [
        ("starter:pairs", "pairwise", "can't compare two answers"),
        (
            [{"messages": [{"role": "user", "content": "word " * 2000}]}],
            "trajectory",
            "1 of 1 runs look too long",
        ),
    ],
)
def test_a_job_that_it_cannot_do_is_refused_and_another_model_is_named(data, rubric, cause):
    with pytest.raises(jw.InputError, match=f"{cause}.*`model='openai/"):
        jw.score(data, rubric=rubric)


def test_a_rubric_with_no_question_is_refused(tmp_path):
    with pytest.raises(jw.InputError, match="yes/no `question`"):
        jw.score(rag_runs(1), rubric=write_rubric(tmp_path, more="pass_at: 3"))


def test_it_cannot_follow_another_pass_mark():
    with pytest.raises(jw.InputError, match="gives no grade"):
        jw.score(rag_runs(1), rubric="relevance", pass_at=4)


def test_a_few_long_runs_are_named_before_the_run(caplog):
    jw.score([*rag_runs(3), *rag_runs(1, id="long", output="word " * 2000)], rubric="relevance", dry_run=True)
    assert all(each in caplog.text for each in ("1 of 4 runs look too long", '1,024 tokens ("long")'))


def test_a_key_in_the_environment_brings_a_hint_and_is_not_used(judge, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    done = judge("score", "starter", "--rubric", "faithfulness", "--dry-run", "--json")
    assert "--model anthropic/" in done.stderr
    assert [(each["model"], each["cost_usd"]) for each in json.loads(done.stdout)["models"]] == [
        ("local/flan-t5-base", 0)
    ]


@pytest.mark.local_model
def test_the_real_model_names_the_unsupported_claim_and_gives_no_grades(tmp_path):
    contexts = ["The museum opens at nine. Tickets cost twelve euros."]
    run = {"input": "When does the museum open?", "contexts": contexts}
    runs = [
        run | {"output": "The museum opens at nine."},
        run | {"output": "Tickets cost twelve euros. Dogs fly there."},
    ]
    result = jw.score(runs, rubric=["faithfulness-claims", "context-relevance"], cache=tmp_path)
    good, passage, bad, _ = result.verdicts().to_dict("records")
    assert (good["verdict"], bad["verdict"], passage["verdict"]) == ("pass", "fail", "pass")
    assert bad["reason"].endswith('These don\'t: "Dogs fly there."')
    assert "context-relevance.mean" not in result.metrics


@pytest.mark.local_model
def test_the_real_model_is_calibrated_on_real_labels_and_a_second_run_makes_no_call(judge, mirror):
    command = (
        "calibrate",
        "qags",
        "--rubric",
        "faithfulness",
        "--limit",
        60,
        "--probes",
        0,
        "--cache",
        "cache",
        "--json",
    )
    first, second = judge(*command), judge(*command)
    [found] = json.loads(first.stdout)["judges"]
    assert found["counts"]["scored"] == 60
    assert found["agreement"]["pass_fail"]["auroc"]["low"] > 0.5
    assert found["setup"]["answered_by"][0].startswith("google/flan-t5-base@7bcac57")
    assert "\n0 model calls" in second.stderr
    assert json.loads(second.stdout)["judges"] == [found]
