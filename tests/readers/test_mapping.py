import pytest

from judge_workbench.errors import InputError
from judge_workbench.readers import ReadOptions, read_data, read_labels, read_stored_runs
from judge_workbench.records import Label, RecordedVerdict, Run
from tests.support.reading import read_verdicts


def mapping(*pairs):
    return ReadOptions.parse(None, pairs, None, False)


@pytest.mark.parametrize(
    "header",
    [
        "id,question,answer,context,ground_truth",
        "id,user_input,response,retrieved_contexts,reference",
        "ID,Prompt,Actual Output,Retrieval-Context,expectedOutput",
    ],
)
def test_usual_names(saved, header):
    runs = read_data(saved(f'{header}\n1,q,a,"[""c""]",r\n2,q,,,\n')).runs
    assert runs == [
        Run("1", input="q", output="a", contexts=["c"], reference="r"),
        Run("2", input="q", output=""),
    ]


def test_our_own_name_wins():
    [run] = read_data([{"id": 1, "answer": "x", "output": "a", "response": "y"}]).runs
    assert run == Run("1", output="a", metadata={"answer": "x", "response": "y"})


def test_two_candidates_are_refused_until_one_is_named(refusal):
    rows = [{"id": 1, "answer": "gold", "response": "said"}]
    assert all(each in refusal(rows) for each in ('"answer" and "response"', "each be the output", "`map="))
    assert read_data(rows, mapping("reference=answer")).runs == [Run("1", output="said", reference="gold")]


def test_what_is_empty_vague_or_an_object_is_no_rival():
    row = {"id": 1, "question": "q", "prompt": None, "context": "ideal", "retrieval_context": ["found"]}
    [run] = read_data([row | {"answer": "a", "response": {"status": 200}}]).runs
    metadata = {"context": "ideal", "response": {"status": 200}}
    assert run == Run("1", input="q", output="a", contexts=["found"], metadata=metadata)


def test_map_reaches_parts_raters_and_judges(saved):
    path = saved("Nr;Antwort;Dauer;Eingabe-Token;Ann;Auto\n1;;1,250;7;pass;fail\n")
    pairs = "id=nr", "output=Antwort", "latency_s=dauer", "usage.input_tokens=Eingabe-Token"
    data = read_data(path, mapping(*pairs, "human=Ann", "judge=Auto"))
    assert data.runs == [Run("1", output="", latency_s=1.25, usage={"input_tokens": 7})]
    assert (data.labels, data.verdicts) == (
        [Label("1", "human", "pass")],
        [RecordedVerdict("1", "judge", "fail")],
    )


def test_map_reaches_into_a_column():
    [run] = read_data(
        [{"id": 1, "raw": {"Choices": [{"text": "a"}]}}], mapping("output=raw.choices.0.text")
    ).runs
    assert run.output == "a"


@pytest.mark.parametrize(
    ("pairs", "fields"),
    [
        (["output=final"], {"input": "q", "output": "b", "metadata": {"original_output": "a"}}),
        (["output=final", "reference=output"], {"input": "q", "output": "b", "reference": "a"}),
        (["task=question"], {"task": "q", "input": "q", "output": "a", "metadata": {"final": "b"}}),
        (["input="], {"output": "a", "metadata": {"question": "q", "final": "b"}}),
    ],
)
def test_map_loses_no_column(pairs, fields):
    rows = [{"id": 1, "question": "q", "output": "a", "final": "b"}]
    assert read_data(rows, mapping(*pairs)).runs == [Run("1", **fields)]


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [(["output"], "FIELD=COLUMN"), (["ouput=a"], 'Did you mean "output"'), (["id=a", "ID=b"], "given twice")],
)
def test_a_mistaken_map_is_refused(pairs, expected):
    with pytest.raises(InputError, match=expected):
        mapping(*pairs)


def test_a_column_that_appears_late_counts_for_the_whole_table():
    rows = [{"answer": "a", "source": "model", "human": "pass"} for _ in range(300)]
    data = read_data([*rows, {"output": "b", "source": "wikipedia", "judge": "fail"}])
    assert (data.runs[0].output, data.runs[0].metadata) == (None, {"answer": "a", "source": "model"})
    assert data.runs[0].id.endswith("-1")
    assert ({label.source for label in data.labels}, len(data.labels), len(data.verdicts)) == (
        {"human"},
        300,
        1,
    )


def test_a_label_sheet_may_have_a_column_for_each_rater(saved, caplog):
    caplog.set_level("INFO")
    path = saved("Sample ID,Question,Ann,Bob,Notes,Labelled at\n1,q,pass,fail,hm,today\n2,q,,pass,,\n")
    assert read_labels(path) == [
        Label("1", "ann", "pass"),
        Label("1", "bob", "fail"),
        Label("2", "bob", "pass"),
    ]
    assert '"ann", "bob" of runs.csv as raters' in caplog.text
    assert read_labels(path, mapping("human_ann=ann")) == [Label("1", "human_ann", "pass")]


def test_usual_names_of_labels_and_verdicts():
    assert read_labels([{"run_id": 1, "annotator": "Ann", "rating": 4}]) == [Label("1", "Ann", "4")]
    assert read_verdicts([{"id": 1, "evaluator": "e", "score": 4}]) == [RecordedVerdict("1", "e", "4")]
    assert read_labels([{"id": 1, "human": "pass", "score": 4}]) == [Label("1", "human", "pass")]


def test_messages_give_the_texts_but_not_to_stored_runs(saved):
    messages = '[{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}]'
    path = saved(f'{{"id": "1", "messages": {messages}}}\n', "runs.jsonl")
    assert [(run.input, run.output) for run in read_data(path).runs] == [("q", "a")]
    assert [(run.input, run.output) for run in read_stored_runs(path)] == [(None, None)]
