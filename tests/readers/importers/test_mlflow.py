"""The files were written by MLflow 2.22 and 3.19, around a scripted model. Their labels are constructed."""

import json
from pathlib import Path

import pandas as pd
import pytest

from judge_workbench.readers import ReadOptions, read_data
from judge_workbench.readers.importers.mlflow import IMPORTER
from judge_workbench.records.scale import Definition
from tests.support.platforms import labels, lines, verdicts
from tests.support.spans import items_of, notes, outline, rows

FILES = Path(__file__).parent / "files"
JUDGE = "mlflow/openai/gpt-4o"


def span(number, kind, given, made):
    attributes = {"spanType": kind, "spanInputs": given, "spanOutputs": made}
    return {
        "span_id": f"AAAAAAAAAA{'EI'[number - 1]}=",
        "parent_span_id": "AAAAAAAAAAE=" if number > 1 else None,
        "start_time_unix_nano": 1767225600 * 10**9,
        "end_time_unix_nano": 1767225602 * 10**9,
        "attributes": {f"mlflow.{key}": json.dumps(value) for key, value in attributes.items()},
    }


def trace(*assessments, name="tr-1", answer="At nine.", **info):
    reply = {"choices": [{"message": {"role": "assistant", "content": "At nine."}}]}
    spans = [
        span(1, "AGENT", {"question": "When?"}, answer),
        span(2, "CHAT_MODEL", {"messages": [{"role": "user", "content": "When?"}]}, reply),
    ]
    return {
        "info": {"trace_id": name, "state": "OK", "assessments": list(assessments), **info},
        "data": {"spans": spans},
    }


def feedback(value, kind="LLM_JUDGE", by="openai:/gpt-4o", name="ok", **more):
    source = {"source_type": kind, "source_id": by}
    return {"assessment_name": name, "source": source, "feedback": {"value": value}} | more


@pytest.mark.parametrize("version", [2, 3])
def test_a_trace_is_a_run(version):
    good, failed = read_data(FILES / f"mlflow-{version}.jsonl").runs
    assert (good.system, good.input, good.output) == ("acme-small", "When is high tide in Bergen?", "At six.")
    assert outline(good.messages)[1:3] == [
        'assistant: tide_table({"port": "Bergen"})',
        "tool tide_table: 06:00",
    ]
    assert list(good.contexts) == ["Tides are listed by port.", "Ferries leave hourly."]
    assert (good.usage["total_tokens"], len(good.tools), good.metadata["tags"]) == (30, 1, ["sea=north"])
    assert [(each["message"], each["handled"]) for each in failed.errors] == [
        ("ValueError: No such port", False)
    ]


def test_an_override_is_a_label_beside_the_judges_verdict_and_an_expectation_is_a_reference():
    data = read_data(FILES / "mlflow-3.jsonl")
    assert labels(data) == [("correctness", "ann", "no"), ("correctness", "bo", "yes")]
    assert data.labels[0].time == "2026-12-31T06:21:39.663000Z"
    assert verdicts(data) == [
        ("correctness", JUDGE, "yes"),
        ("words", "mlflow-code", "2.0"),
        ("correctness", JUDGE, ""),
    ]
    run = data.runs[0]
    assert (run.reference, run.cost_usd, run.metadata["expected_facts"]) == ("At seven.", 0.004, ["seven"])
    kept = [run.metadata[key] for key in ("session", "user", "time")]
    assert kept == ["s-1", "u-1", "2026-12-31T06:21:39.382000Z"]


def test_one_trace_is_scored_and_its_feedback_by_a_person_is_a_label(judge, tmp_path):
    (tmp_path / "trace.json").write_text(json.dumps(trace(feedback(True, "HUMAN", "rater-1")), indent=1))
    data = read_data(tmp_path / "trace.json")
    (run,) = data.runs
    assert (run.latency_s, outline(run.messages)) == (2, ["user: When?", "assistant: At nine."])
    assert (labels(data), data.verdicts) == ([("ok", "rater-1", "true")], [])
    assert judge("score", "trace.json").exit_code == 0


@pytest.mark.parametrize("load", [Path, pd.read_csv])
def test_the_results_of_an_evaluation_are_read_from_their_traces(load):
    data = read_data(load(FILES / "mlflow-results.csv"))
    assert [(run.input, run.output, run.reference) for run in data.runs] == [
        ("When?", "At six.", "At six."),
        ("When?", "Some time after dawn.", "At six."),
    ]
    assert verdicts(data) == [("short", "mlflow-code", "true"), ("short", "mlflow-code", "false")]


def test_an_evaluation_has_the_output_that_its_scorers_saw():
    tags = {"mlflow.eval.requestId": "1"}
    assert read_data([trace(answer={"hour": 9}, tags=tags)]).runs[0].output == "9"


def test_the_artifact_of_a_trace_has_only_its_spans():
    (run,) = read_data([lines(FILES / "mlflow-2.jsonl")[0]["data"]]).runs
    assert (run.id, run.output) == (read_data(FILES / "mlflow-2.jsonl").runs[0].id, "At six.")


def test_the_error_of_a_judge_that_raised_is_that_judges():
    raised = feedback(None, "CODE", "ok") | {"feedback": {"error": {"error_message": "Timed out"}}}
    data = read_data([trace(feedback("yes")), trace(raised, name="tr-2")])
    assert verdicts(data) == [("ok", JUDGE, "yes"), ("ok", JUDGE, "")]


def test_a_source_that_overrides_itself_has_only_its_last_word():
    old, new = feedback(0, "CODE", assessment_id="a"), feedback(1, "CODE", assessment_id="b", overrides="a")
    assert verdicts(read_data([trace(old, new)])) == [("ok", "mlflow-code", "1")]


def test_verdicts_on_passages_are_not_repeats():
    given = [feedback(value, metadata={"chunk_index": str(at)}) for at, value in enumerate(("yes", "no"))]
    found = read_data([trace(*given)]).verdicts
    assert [(each.unit, each.repeat, each.verdict) for each in found] == [
        ("1", None, "yes"),
        ("2", None, "no"),
    ]


def test_assessments_apart_join_their_trace():
    expected = feedback(None, "HUMAN", name="expected_response", expectation={"value": "At ten."})
    apart = [each | {"trace_id": "tr-1"} for each in (feedback("no", "HUMAN", "ann"), expected)]
    items = items_of([*apart, expected | {"trace_id": "tr-9"}, trace()], IMPORTER)
    assert [(run["id"], run["reference"]) for run in rows(items)] == [("tr-1", "At ten.")]
    assert [(each["id"], each["label"]) for each in rows(items, "label")] == [("tr-1", "no")]
    assert all(each in notes(items) for each in ("Expectations left out", "none of the files: 1."))


def test_what_is_left_out_or_missing_is_said():
    scorers = trace(name="tr-2", tags={"mlflow.trace.sourceScorer": "safety"})
    preview = {
        "info": {"trace_id": "tr-3", "state": "OK", "request_preview": "Whe..."},
        "data": {"spans": []},
    }
    page = {"traces": [trace(), scorers, preview], "next_page_token": "next"}
    items = items_of([page], IMPORTER)
    assert [run["id"] for run in rows(items)] == ["tr-1"]
    assert all(each in notes(items) for each in ("scorer's own: 1", "previews", "last page is missing"))
    assert "last page" not in notes(items_of([page, {"traces": [], "next_page_token": None}], IMPORTER))


def test_frustration_has_an_order_and_other_words_have_none():
    given = [feedback("none", name="user_frustration"), feedback("curt"), feedback("warm", "HUMAN")]
    found = read_data([trace(*given)]).definitions
    assert found["user_frustration"] == Definition("user_frustration", "higher", "unresolved,resolved,none")
    assert found["ok"] == Definition("ok", None, "nominal:curt,warm")


def test_a_table_has_verdicts_and_the_definitions_of_built_in_metrics():
    data = read_data(FILES / "mlflow-table.json")
    assert (data.runs[1].input, data.runs[1].output, data.runs[1].reference) == ("Where?", "Oslo.", "Bergen.")
    assert [(each.verdict, each.reason) for each in data.verdicts if each.rubric == "answer_correctness"] == [
        ("5.0", "It fits."),
        ("1.0", "Wrong port."),
        ("", "Failed to score model on payload."),
    ]
    assert [each for each in data.definitions.values() if each.better] == [
        Definition("answer_correctness", "higher", "1..5"),
        Definition("toxicity", "lower", "0.0..1.0"),
    ]


def test_the_mean_of_a_table_leaves_out_the_failed_judgement(judge, tmp_path):
    columns = ["inputs", "ground_truth", "outputs", "answer_correctness/v1/score"]
    data = [[f"Shop {at}?", "At 8.", "At 8.", score] for at, score in enumerate((5, 2, None, 4))]
    (tmp_path / "table.json").write_text(json.dumps({"columns": columns, "data": data}))
    shown = judge("score", "table.json").output
    assert all(each in shown for each in ("4 runs", "3.67", "3 of 4 runs scored"))


def test_a_namesake_of_a_built_in_metric_gets_no_direction():
    found = read_data([{"inputs": "When?", "outputs": "Now.", "toxicity/v1/score": 4}]).definitions
    assert not any(each.better or each.scale for each in found.values())


def test_value_columns_are_verdicts_unless_they_are_expectations():
    row = {"trace_id": "tr-1", "request": "{'question': 'When?'}", "response": "At six."}
    row |= {"safety/value": "yes", "expected_response/value": "At ten.", "expected_facts/value": "['ten']"}
    data = read_data([row])
    (run,) = data.runs
    assert (run.id, run.input, run.output, run.reference) == ("tr-1", "When?", "At six.", "At ten.")
    assert verdicts(data) == [("safety", "mlflow", "yes")]


def test_a_score_column_that_is_mapped_to_a_rater_is_no_verdict_too():
    data = read_data(FILES / "mlflow-table.json", ReadOptions(columns={"human": "brevity/v1/score"}))
    assert [each.label for each in data.labels] == ["3", "1", "2"]
    assert {each.rubric for each in data.verdicts} == {"answer_correctness", "toxicity"}


def test_a_grade_is_kept_apart_from_our_rubric_of_the_same_name():
    data = read_data([{"inputs": "When?", "outputs": "Now.", "faithfulness/v1/score": 1}])
    assert verdicts(data) == [("mlflow_faithfulness", "mlflow", "1")]
    assert data.definitions["mlflow_faithfulness"].scale == "1..5"


def test_a_source_of_no_known_type_is_refused(refusal):
    assert 'the source_type "PERSON"' in refusal([trace(feedback("yes", "Person"))])


def test_a_row_of_units_is_refused(refusal, saved):
    found = refusal(saved("inputs,outputs,toxicity/v1/score\n,,share\nWhen?,Now.,0.1\n"))
    assert "row 2: it has scores, but nothing of a run" in found
