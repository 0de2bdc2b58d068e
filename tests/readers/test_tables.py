"""Tables whose plain reading would be wrong, or would be of no use."""

import json

import pandas as pd
import pytest

from judge_workbench.readers import read_data
from judge_workbench.readers.data import examine, read_stored_runs
from judge_workbench.readers.mapping import ReadOptions


def test_further_references_become_checks(saved):
    row = {
        "id": "a",
        "answer": "Paris",
        "ground_truth": ["Paris", "Lutetia"],
        "checks": {"references": ["P"]},
    }
    (run,) = read_data([row]).runs
    assert (run.reference, run.checks) == ("Paris", {"references": ["Lutetia", "P"]})
    (run,) = read_data(saved("output,reference\nParis,\"['Paris', 'Lutetia']\"")).runs
    assert (run.reference, run.checks) == ("Paris", {"references": ["Lutetia"]})


def test_a_list_that_is_the_expected_answer_stays_whole(saved):
    (run,) = read_data([{"id": "a", "output": ["x", "y"], "reference": ["x", "y"]}]).runs
    assert (run.reference, run.checks) == (run.output, None)
    stored = saved(json.dumps(run.to_dict() | {"output": "x"}), "runs.jsonl")
    assert read_stored_runs(stored)[0].reference == run.reference


@pytest.mark.parametrize("text", ["id;prompt_tokens\na;1.200", 'id,prompt_tokens\na,"1,200"'])
def test_groups_of_three_in_a_whole_number_are_thousands(saved, text):
    assert read_data(saved(text)).runs[0].usage == {"input_tokens": 1200}


@pytest.mark.parametrize(
    ("other_row", "expected"),
    [("950,5;", 1250), ("950.5;", 1.25), ("2;0,002", 1250), ("2;0.002", 1.25), ("1.000.000;", 1250)],
)
def test_the_files_other_numbers_show_what_a_point_is(saved, other_row, expected):
    text = "output;latency_s;cost_usd\n" + "a;1.250;\n" * 300 + f"b;{other_row}"
    assert read_data(saved(text)).runs[0].latency_s == expected


def test_a_point_that_nothing_explains_is_refused(saved, refusal):
    assert 'row 2: in "latency_s", "1.250" could be 1250 or 1,250' in refusal(
        saved("id;latency_s\n1.1;1.250")
    )


def test_an_instruction_comes_before_its_input():
    rows = [{"instruction": "Translate", "input": "Bonjour"}, {"instruction": "Name a colour", "input": ""}]
    assert [run.input for run in read_data(rows).runs] == ["Translate\n\nBonjour", "Name a colour"]
    assert read_data(rows, ReadOptions(columns={"input": "input"})).runs[0].input == "Bonjour"


def test_a_label_about_no_run_is_a_bad_row(saved, refusal):
    assert "row 3: it has a label or a verdict, but no id" in refusal(
        saved("id,input,output,human\na,q,x,pass\n,,,fail")
    )


@pytest.mark.parametrize("text", ["human,judge\npass,pass\nfail,pass", "output,human\nx,pass\n,fail"])
def test_a_table_without_ids_and_questions_needs_none(saved, text):
    assert len(read_data(saved(text)).labels) == 2


def test_frames_and_lists_reach_the_importers():
    rows = [{"user_input": "q", "response": "a", "faithfulness": 0.5}]
    for source in (rows, pd.DataFrame(rows)):
        assert [each.rubric for each in read_data(source).verdicts] == ["ragas_faithfulness"]
        assert read_data(source, ReadOptions("jsonl")).verdicts == []
    own = pd.DataFrame([{"user_input": "q", "response": "a", "tone": 0.5}])
    assert [each.rubric for each in read_data(own, ReadOptions("ragas")).verdicts] == ["ragas_tone"]


def test_runs_with_only_ids_get_a_warning():
    report = examine([{"id": "a", "outputs": {"answer": "Paris"}}], ReadOptions())
    assert len(report.dataset.runs) == 1
    assert "use `map`" in report.warnings[0]
    assert examine([{"id": "a", "human": "pass"}], ReadOptions()).warnings == []


def test_stored_runs_with_only_ids_get_no_warning(saved, caplog):
    assert len(read_stored_runs(saved('{"id": "a"}', "runs.jsonl"))) == 1
    assert caplog.text == ""


def test_a_report_of_trec_eval_is_refused(saved, refusal):
    assert "report of trec_eval" in refusal(saved("runid \tall\tmine\nnum_q \tall\t3\n", "out.txt"))


def test_conversations_are_messages_unless_they_are_the_rows(saved):
    turns = [{"from": "human", "value": "Q"}, {"from": "gpt", "value": "A"}]
    for document in ({"conversations": turns}, {"conversations": [{"id": "a", "messages": turns}]}):
        (run,) = read_data(saved(json.dumps(document), "runs.json")).runs
        assert (run.input, run.output) == ("Q", "A")
