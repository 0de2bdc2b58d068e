import json
import subprocess
import sys

import pytest

import judge_workbench as jw
from tests.support.calls import call, conversation, tool
from tests.support.runs import read_jsonl, write_jsonl

SECRET = "the customer's own words"


def agent_runs():
    return [
        {
            "id": f"r{at}",
            "task": f"t{at // 2}",
            "success": at != 1,
            "messages": conversation(call("note", text=SECRET if at else "fine")),
            "tools": [tool("note", text={"type": "string", "maxLength": 5})],
            "expected_calls": [call("note", text="fine")],
            "retrieved": ["x", "a"],
            "relevant": ["a"],
            "latency_s": at,
            "versions": {"prompt": f"v{at % 2}"},
        }
        for at in range(6)
    ]


def test_without_a_rubric_no_model_library_is_imported_and_no_file_is_written(tmp_path):
    path = write_jsonl(tmp_path / "runs.jsonl", agent_runs())
    program = (
        "import sys, judge_workbench as jw; print(jw.score(sys.argv[1]))\n"
        "assert not {'litellm', 'pandas', 'sklearn', 'scipy.stats', 'ctranslate2'} & set(sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, path], capture_output=True, text=True, cwd=tmp_path, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "call_match" in done.stdout
    assert list(tmp_path.iterdir()) == [path]


def test_the_summary_is_short_and_grouped_and_all_shows_the_rest(judge, tmp_path):
    path = write_jsonl(tmp_path / "runs.jsonl", agent_runs())
    short, whole = judge("score", path).stdout, judge("score", path, "--all").stdout
    assert short.index("Outcomes and reliability") < short.index("Tool calls") < short.index("Retrieval")
    assert not any(absent in short for absent in ("Safety", "Answers", "calls.subset", "latency.p95"))
    assert all(name in whole for name in ("calls.subset", "latency.p99", "ndcg@5"))
    assert "call 1 (note, step 2): text:" in short


def test_by_slices_every_metric():
    summary = jw.score(agent_runs(), by="versions.prompt").to_dict()
    for version, part in summary["slices"]["versions.prompt"].items():
        alone = jw.score([run for run in agent_runs() if run["versions"]["prompt"] == version])
        assert part["metrics"] == alone.to_dict()["metrics"]


def test_the_folder_has_each_run_s_values_and_the_summary_none_of_its_text(tmp_path):
    result = jw.score(agent_runs(), out=tmp_path)
    rows = read_jsonl(tmp_path / "metrics.jsonl")
    assert (
        [row["values"]["call_match"] for row in rows]
        == list(result.runs().call_match)
        == [True] + [False] * 5
    )
    assert SECRET in rows[1]["problems"]["call_match"]
    assert (
        SECRET not in (tmp_path / "summary.json").read_text() + (tmp_path / "metrics-setup.json").read_text()
    )


def test_the_folder_remembers_its_rules_through_scoring_and_calibration(tmp_path):
    runs = [run | {"human": "pass", "judge": "pass"} for run in agent_runs()]
    first = jw.score(runs, k=2, forbid="note", pass_if="success", out=tmp_path).to_dict()
    assert jw.score(tmp_path).to_dict()["metrics"] == first["metrics"]
    assert jw.score([tmp_path]).to_dict()["metrics"] == first["metrics"]
    jw.calibrate(tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["metrics"] == first["metrics"]
    jw.calibrate(tmp_path, out=tmp_path / "other")
    assert jw.score(tmp_path / "other").to_dict()["metrics"] == first["metrics"]
    assert "forbidden_calls" not in jw.score(tmp_path / "other", forbid="").metrics
    assert {"ndcg@3", "forbidden_calls"} <= jw.score(tmp_path, k=3).metrics.keys()


def test_a_folder_without_verdicts_takes_a_rubric_later(server, tmp_path):
    jw.score([run | {"input": "q", "output": "a", "contexts": ["c"]} for run in agent_runs()], out=tmp_path)
    metrics = jw.score(tmp_path, rubric="faithfulness", **server.options()).metrics
    assert (metrics["faithfulness"].value, metrics["mrr"].value) == (1, 0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": "0"}, "`k`"),
        ({"k": "1,x"}, "`k`"),
        ({"k": 2.5}, "`k`"),
        ({"model": "openai/gpt-4o-mini"}, "`model` is for a judge"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(jw.InputError, match=message):
        jw.score(agent_runs(), **options)


def test_runs_with_nothing_to_measure_are_refused():
    with pytest.raises(jw.InputError, match=r"nothing to score yet.*judge metrics"):
        jw.score([{"input": "q", "output": "a"}])


@pytest.mark.parametrize(("content", "message"), [('{"format": 2}', "Upgrade"), ("{", "damaged")])
def test_a_setup_file_that_cannot_be_read(tmp_path, content, message):
    jw.score(agent_runs(), out=tmp_path)
    (tmp_path / "metrics-setup.json").write_text(content)
    with pytest.raises(jw.InputError, match=message):
        jw.score(tmp_path)
