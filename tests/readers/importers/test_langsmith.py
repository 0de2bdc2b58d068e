"""The files were written by LangSmith's SDK 0.18, around a scripted model. Their labels are constructed."""

import json
from pathlib import Path

import pandas as pd
import pytest

from judge_workbench.readers import ReadOptions, read_data
from judge_workbench.readers.importers.langsmith import IMPORTER
from judge_workbench.records.scale import Definition
from tests.support.platforms import labels, lines, verdicts
from tests.support.spans import items_of, notes, outline, rows

FILES = Path(__file__).parent / "files"
RUNS, FEEDBACK = FILES / "langsmith-runs.jsonl", FILES / "langsmith-feedback.jsonl"
RESULTS = FILES / "langsmith-results.csv"
CALL = {
    "id": "r2",
    "run_type": "llm",
    "inputs": {"messages": [{"role": "user", "content": "When?"}]},
    "outputs": {"choices": [{"message": {"role": "assistant", "content": "At six."}}]},
}


def root(stats=None, **more):
    texts = {"inputs": {"question": "When?"}, "outputs": {"output": "At six."}, "messages": None}
    return {"id": "r1", "trace_id": "r1", "run_type": "chain", **texts, "feedback_stats": {"ok": stats}} | (
        more if stats else more | {"feedback_stats": None}
    )


def feedback(score, kind="model", **more):
    return {
        "id": f"f-{kind}",
        "run_id": "r1",
        "key": "ok",
        "score": score,
        "feedback_source": {"type": kind},
    } | more


def source(kind):
    return json.dumps({"type": kind, "user_id": "u-7"})


def test_a_trace_of_runs_is_one_run():
    first, _ = read_data(RUNS).runs
    assert (first.system, first.input, first.output) == (
        "acme-small",
        "When is high tide in Bergen?",
        "At six.",
    )
    assert outline(first.messages)[1:3] == [
        'assistant: tide_table({"port": "Bergen"})',
        "tool tide_table: 06:00",
    ]
    assert (list(first.contexts), first.usage["total_tokens"]) == (["Tides are listed by port."], 30)
    kept = [first.metadata[key] for key in ("session", "user", "tags", "time")]
    assert kept == ["s-1", "u-1", ["north"], "2026-12-31T06:22:46.027709Z"]


@pytest.mark.parametrize(
    "runs",
    [
        [root({"n": 1, "avg": 1.0}), CALL | {"trace_id": "r1", "parent_run_id": "r1"}],
        [root({"n": 1, "avg": 1.0}, child_runs=[CALL])],
        [{"items": [root({"n": 1, "avg": 1.0}), CALL | {"trace_id": "r1", "parent_run_ids": ["r1"]}]}],
    ],
    ids=["flat", "nested", "v2"],
)
def test_a_run_has_its_messages_and_feedback(runs):
    data = read_data(runs)
    assert [outline(run.messages) for run in data.runs] == [["user: When?", "assistant: At six."]]
    assert (data.labels, verdicts(data)) == ([], [("ok", "langsmith", "1.0")])


def test_a_bulk_export_holds_its_objects_as_json(tmp_path):
    nested = ("inputs", "outputs", "extra", "events", "attachments")
    flat = [run | {key: json.dumps(run.get(key)) for key in nested} for run in lines(RUNS)]
    pd.DataFrame(flat).to_parquet(tmp_path / "runs.parquet")
    assert read_data(tmp_path / "runs.parquet").runs == read_data(RUNS).runs


def test_the_command_line_export_has_names_of_its_own():
    own = {"token_usage": {"total_tokens": 9}, "costs": {"total_cost": 0.5}}
    given = root(outputs={"hour": 6}, run_id="r1", custom_metadata={"example_version": "1"}, **own)
    del given["id"]
    (run,) = read_data([given]).runs
    assert (run.id, run.output, run.usage["total_tokens"], run.cost_usd) == ("r1", "6", 9, 0.5)


def test_a_session_id_is_a_project_and_no_session():
    assert "session" not in read_data([root(session_id="p-1")]).runs[0].metadata


@pytest.mark.parametrize("runs", [RUNS, RESULTS])
def test_exported_feedback_joins_its_runs_and_replaces_their_summaries(runs):
    data = read_data([FEEDBACK, runs])
    assert len(data.runs) == 2
    assert labels(data) == [("correctness", "ann", "0"), ("correctness", "bo", "1")]
    assert verdicts(data) == [("correctness", "langsmith-model", "1"), ("correctness", "langsmith-model", "")]


@pytest.mark.parametrize(
    ("stats", "rated", "judged", "said"),
    [
        ({"n": 1, "avg": 0, "sources": [source("app")]}, [("u-7", "0")], [], ""),
        ({"n": 1, "avg": 1, "sources": [source("api")]}, [], [("langsmith-api", "1")], ""),
        (
            {"n": 0, "avg": 0, "values": {"late": 1}, "sources": ["model"]},
            [],
            [("langsmith-model", "late")],
            "",
        ),
        ({"n": 0, "avg": 0, "errors": 1, "sources": ["model"]}, [], [("langsmith-model", "")], ""),
        ({"n": 2, "avg": 0.5, "sources": [source("app")]}, [], [], "blends several"),
        ({"n": 2, "avg": 0.5, "sources": ["app", "model"]}, [], [], "blends several"),
        ({"n": 0, "values": {"late": 1, "early": 1}}, [], [], "blends several"),
        ({"n": 2, "avg": 0.5}, [], [("langsmith", "0.5")], "average of several"),
    ],
)
def test_a_summary_is_a_label_only_if_one_person_gave_it(stats, rated, judged, said):
    data = read_data([root(stats)])
    assert ([each[1:] for each in labels(data)], [each[1:] for each in verdicts(data)]) == (rated, judged)
    found = notes(items_of([root(stats)], IMPORTER))
    assert said in found if said else not found


def test_a_correction_is_a_label_beside_the_evaluators_verdict():
    data = read_data([root(), feedback(1, correction={"score": 0})])
    assert (labels(data), verdicts(data)) == ([("ok", "human", "0")], [("ok", "langsmith-model", "1")])


def test_what_is_missing_or_about_no_run_is_said():
    page = {"runs": [root({"n": 3, "avg": 1})], "cursors": {"next": "more"}}
    items = items_of([page, feedback(1), feedback(0.8, run_id=None)], IMPORTER)
    assert len(rows(items)) == len(rows(items, "verdict")) == 1
    expected = ("last page is missing", "missing from the export of feedback: 2", "whole experiment")
    assert all(each in notes(items) for each in expected)


def test_a_config_gives_the_direction_and_the_range():
    config = {"type": "continuous", "min": 0, "max": 1}
    given = {"feedback_key": "ok", "feedback_config": config, "is_lower_score_better": True}
    assert read_data([root(), feedback(0.2), given]).definitions == {
        "ok": Definition("ok", "lower", "0.0..1.0")
    }


def test_a_data_frame_of_results():
    data = read_data(pd.read_csv(RESULTS))
    run = data.runs[0]
    assert (run.input, run.output, run.reference) == ("When is high tide in Bergen?", "At six.", "At six.")
    assert (run.task, run.latency_s) == ("413419f0-c101-490d-a7cf-262bfa1e1ea7", 0.492886)
    assert verdicts(data) == [("correctness", "langsmith", "true"), ("correctness", "langsmith", "")]


def test_a_column_that_is_mapped_to_a_rater_is_no_verdict_too():
    data = read_data(RESULTS, ReadOptions(columns={"human": "feedback.correctness"}))
    assert ([each.label for each in data.labels], data.verdicts) == (["True"], [])


def test_a_download_has_a_run_for_each_repetition_of_an_example(saved):
    def row(number, answer, error, exact):
        cells = {"inputs": {"port": "Hull"}, "reference_outputs": {"expected": "six"}}
        cells |= {"outputs": {"output": answer}, "run": {"id": f"r{number}"}}
        about = {"id": "e1", "session_name": "tides-1", "repetition": number, "error": error, "latency": 2}
        return about | {key: json.dumps(cell) for key, cell in cells.items()} | {"tokens": 9, "exact": exact}

    given = [
        row(1, "six", None, 1),
        row(2, None, "KeyError('Hull')\n\nTraceback (most recent call last):", 0),
    ]
    data = read_data(saved(pd.DataFrame(given).to_csv(index=False)))
    assert [(run.id, run.task, run.input, run.output, run.reference) for run in data.runs] == [
        ("r1", "e1", "Hull", "six", "six"),
        ("r2", "e1", "Hull", "", "six"),
    ]
    assert [[each["message"] for each in run.errors] for run in data.runs] == [[], ["KeyError('Hull')"]]
    assert verdicts(data) == [("exact", "langsmith", "1"), ("exact", "langsmith", "0")]


def test_a_table_of_ours_with_a_run_type_stays_one():
    assert not IMPORTER.recognises(
        {"id": "1", "trace_id": "t", "run_type": "llm", "input": "Q", "output": "A"}
    )


def test_mapping_a_text_reads_each_record_as_a_run(saved):
    given, mapped = [root(outputs={"draft": "Six?", "final": "Six."})], {"output": "outputs.draft"}
    for each in (given, saved(json.dumps(given), "runs.json")):
        assert [(run.id, run.output) for run in read_data(each, ReadOptions(columns=mapped)).runs] == [
            ("r1", "Six?")
        ]


def test_a_word_that_every_run_got_does_not_stop_the_other_scores(judge, saved):
    given = [root(), feedback(None, value="fine"), feedback(True, "api", key="liked")]
    done = judge("score", saved(json.dumps(given), "runs.json"))
    assert (done.exit_code, "liked: 100.0%" in done.output) == (0, True)
