import pytest

from judge_workbench.readers import read_data, read_labels
from judge_workbench.records import Label, RecordedVerdict, Run
from tests.support.reading import read_verdicts


def test_inline_columns_are_raters_and_judges():
    data = read_data([{"id": 1, "Human 1": " PASS ", "human_ann": True, "human_2": "", "judge_gpt-4o": 1.0}])
    assert data.runs == [Run("1")]
    assert data.labels == [Label("1", "human_1", "PASS"), Label("1", "human_ann", "true")]
    assert data.verdicts == [RecordedVerdict("1", "judge_gpt-4o", "1.0")]


@pytest.mark.parametrize(
    "column",
    [
        *("human_notes", "human_comment", "human_1_notes", "human_notes_2", "human_answer", "humanities"),
        *("judge_reason", "judge_model", "judge_latency_ms", "judge_cost_usd", "judgement", "label"),
    ],
)
def test_columns_about_an_opinion_are_not_opinions(column):
    data = read_data([{"id": 1, column: "x"}])
    assert (data.labels, data.verdicts, data.runs[0].metadata) == ([], [], {column: "x"})


def test_an_inline_judge_brings_its_reason_and_probability():
    row = {"id": 1, "judge": "pass", "judge_reason": "Grounded.", "probability": "85%"}
    assert read_data([row]).verdicts == [
        RecordedVerdict("1", "judge", "pass", probability=0.85, reason="Grounded.")
    ]


def test_source_counts_only_when_it_says_who_labelled(saved):
    data = read_data(saved("id,human,source\n1,pass,Model\n2,fail,\n"))
    assert [label.source for label in data.labels] == ["model", "human"]
    assert data.runs[0].metadata == {}
    data = read_data(saved("id,human,source\n1,pass,model\n2,fail,wikipedia\n"))
    assert [label.source for label in data.labels] == ["human", "human"]
    assert data.runs[0].metadata == {"source": "model"}


def test_a_long_label_table_is_data(saved):
    content = (
        "id,rater,label,task,output,topic,note\n1,ann,pass,t,x,tax,a\n1,bob,fail,t,,tax,b\n2,ann,,,y,,\n"
    )
    data = read_data(saved(content))
    assert data.runs == [Run("1", task="t", output="x", metadata={"topic": "tax"}), Run("2", output="y")]
    assert data.labels == [Label("1", "ann", "pass"), Label("1", "bob", "fail")]


def test_a_label_repeated_beside_each_verdict_counts_once(saved):
    data = read_data(saved("id,human,judge,verdict\n1,pass,big,pass\n1,pass,small,\n"))
    assert data.runs == [Run("1")]
    assert data.labels == [Label("1", "human", "pass")]
    assert data.verdicts == [RecordedVerdict("1", "big", "pass"), RecordedVerdict("1", "small", "")]


def test_a_long_table_must_agree_with_itself_and_have_ids(saved, refusal):
    message = refusal(saved("id,rater,label,output\n1,ann,pass,x\n1,bob,pass,y\n"))
    assert "row 3: its output differs from that of runs.csv, row 2" in message
    assert "Add an id column" in refusal(saved("rater,label,output\nann,pass,x\n"))


def test_long_labels(saved):
    content = "id,rater,label,rubric,unit,draw,source,format\n007, Ann ,Yes ,tone,2,d1,Model,1\n8,,,,,,,\n"
    [label] = read_labels(saved(content, "labels.csv"))
    assert label == Label("007", "Ann", "Yes", rubric="tone", unit="2", draw="d1", source="model")
    assert label.place == "labels.csv, row 2"


def test_a_name_in_another_case_is_the_same_rater_or_judge():
    rows = [{"id": at, "rater": name, "judge": name} for at, name in enumerate(["ann", "Ann", "Ann"])]
    data = read_data([row | {"label": 1, "verdict": 1} for row in rows])
    assert {each.rater for each in data.labels} == {each.judge for each in data.verdicts} == {"Ann"}


def test_the_rater_and_the_judge_are_optional():
    assert read_labels([{"id": 1, "label": False}]) == [Label("1", "human", "false")]
    assert read_verdicts([{"id": 1, "verdict": None}]) == [RecordedVerdict("1", "judge", "")]


def test_wide_tables(saved):
    path = saved("id,rubric,order,human_1,human_2,judge,judge_b\n1,tone,BA,a,,b,\n")
    assert read_labels(path) == [Label("1", "human_1", "a", rubric="tone")]
    assert read_verdicts(path) == [
        RecordedVerdict("1", "judge", "b", rubric="tone", order="ba"),
        RecordedVerdict("1", "judge_b", "", rubric="tone", order="ba"),
    ]


def test_long_verdicts(saved):
    line = (
        '{"id": 1, "judge": " GPT-4 ", "verdict": 0, "unit": 0, "repeat": 0, "order": "ab", "probability": 0}'
    )
    [verdict] = read_verdicts(saved(f"\n\n{line}\n", "verdicts.jsonl"))
    assert verdict == RecordedVerdict("1", "GPT-4", "0", unit="0", repeat=0, order="ab", probability=0.0)
    assert verdict.place == "verdicts.jsonl, line 3"


@pytest.mark.parametrize(
    ("read", "content", "expected"),
    [
        (read_labels, "id,label,source\n1,pass,crowd\n", '"crowd" is not human, model or constructed'),
        (read_labels, "id,label\n,pass\n", "row 2: it has no id"),
        (read_labels, "id,rater,label\n1,ann,pass\n2,,pass\n", "row 3: its rater is empty"),
        (read_labels, "id,notes\n1,pass\n", 'not a table of labels; its columns are "id", "notes"'),
        (read_labels, "id,grade,format\n1,pass,2\n", "row 2: this label has format 2"),
        (read_data, "id,rater,label,format\n1,ann,pass,2\n", "has format 2"),
        (read_labels, '{"id": 1, "human": ["pass", "fail"]}\n{"id": 2}', "is not a single value"),
        (read_verdicts, "id,verdict,order\n1,a,first\n", '"first" is not ab or ba'),
        (read_verdicts, "id,verdict,repeat\n1,a,1.5\n", "is not a whole number"),
        (read_verdicts, "id,verdict,probability\n1,a,85\n", "is not between 0 and 1"),
        (read_verdicts, "id,judge,verdict\n1,big,a\n2,,a\n", "row 3: its judge is empty"),
        (read_verdicts, "judge,verdict\nbig,a\n", "not a table of verdicts"),
    ],
)
def test_refusals(saved, refusal, read, content, expected):
    assert expected in refusal(saved(content), read)
