import pytest

from judge_workbench.errors import InputError
from judge_workbench.readers.importers.importer import Document, ImportedRow, Note, Problem
from judge_workbench.readers.importers.trec import IMPORTER

QRELS = "t1 0 a 2\nt1 0 b 0\nt2 0 c 1"
RUN = "t1 Q0 a 1 0.5 bm25\nt1 Q0 b 2 0.5 bm25\nt1 Q0 z 3 1e1 bm25\nt2 Q0 c 1 -3 bm25"


def read(*texts):
    lines = [line for text in texts for line in text.splitlines()]
    return list(IMPORTER.read(Document(f"line {at}", line) for at, line in enumerate(lines, 1)))


def rows(items, kind="run"):
    return [item.cells for item in items if isinstance(item, ImportedRow) and item.kind == kind]


def notes(items):
    return " ".join(item.text for item in items if isinstance(item, Note))


@pytest.mark.parametrize("texts", [(QRELS, RUN), (RUN, QRELS)])
def test_a_topic_is_ranked_by_score_and_then_by_id_descending(texts):
    assert rows(read(*texts)) == [
        {
            "id": "t1",
            "task": "t1",
            "system": "bm25",
            "retrieved": ["z", "b", "a"],
            "relevant": {"a": 2, "b": 0},
        },
        {"id": "t2", "task": "t2", "system": "bm25", "retrieved": ["c"], "relevant": {"c": 1}},
    ]


def test_two_systems_share_tasks_but_not_ids():
    found = rows(read(QRELS, RUN, RUN.replace("bm25", "dense")))
    assert [(row["id"], row["task"]) for row in found] == [
        ("bm25/t1", "t1"),
        ("bm25/t2", "t2"),
        ("dense/t1", "t1"),
        ("dense/t2", "t2"),
    ]


def test_topics_that_one_side_lacks_are_kept_and_named():
    items = read(QRELS, "t1 Q0 a 1 1 bm25\nt9 Q0 a 1 1 bm25")
    _, unanswered, unjudged = rows(items)
    assert (unanswered["retrieved"], unanswered["relevant"]) == ([], {"c": 1})
    assert (unjudged["retrieved"], unjudged["relevant"]) == (["a"], None)
    assert "qrels lack 1 of the topics of bm25 (t9)" in notes(items)
    assert "bm25 lacks 1 of the qrels' topics (t2)" in notes(items)


def test_qrels_of_another_collection_are_refused():
    with pytest.raises(InputError, match="has no topic of the qrels"):
        read(QRELS, "401 Q0 a 1 1 bm25")


def test_qrels_alone_are_labels_and_a_run_alone_asks_for_them():
    assert rows(read(QRELS), "label")[0] == {"id": "t1", "rater": "qrels", "unit": "a", "label": "2"}
    assert "has no qrels" in notes(read(RUN))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("t1 Q0 a 9 0.1 bm25", '"a" twice'),
        ("t1 Q0 y 9 nan bm25", 'the score "nan"'),
        ("t1 0 y high", 'the grade "high"'),
        ("t1 Q0 y 9 0.1", "5 fields"),
    ],
)
def test_a_bad_line_is_named(line, cause):
    [problem] = [item for item in read(RUN, "# a comment", line) if isinstance(item, Problem)]
    assert problem.place == "line 6"
    assert cause in problem.cause_and_cure


def test_only_trec_lines_are_recognised():
    assert IMPORTER.recognises_lines(QRELS.splitlines())
    assert IMPORTER.recognises_lines(["# bm25", *RUN.splitlines(), "cut of"])
    assert not IMPORTER.recognises_lines(["id\ttrial\toutput\thuman", "q1\t0\tyes\t1", "q2\t0\tno\t0"])
    assert not IMPORTER.recognises_lines(["Batch 2 week 14", "id,output", "q1,yes"])
    assert not IMPORTER.recognises_lines([])


def test_the_ranking_gives_the_mean_average_precision_of_trec_eval(mirror):
    found = rows(
        read(*((mirror / "trec_eval/test" / name).read_text() for name in ("results.test", "qrels.test")))
    )

    def average_precision(row):
        relevant = {document for document, grade in row["relevant"].items() if grade > 0}
        ranks = [rank for rank, document in enumerate(row["retrieved"], 1) if document in relevant]
        return sum(hits / rank for hits, rank in enumerate(ranks, 1)) / len(relevant)

    assert [len(row["retrieved"]) for row in found] == [500, 500, 500]
    assert sum(map(average_precision, found)) / 3 == pytest.approx(0.1785, abs=5e-5)
