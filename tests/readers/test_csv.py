import csv
import io

import pytest

from judge_workbench.readers import read_data
from judge_workbench.readers.sheet import MAX_LINE
from judge_workbench.records import Label, RecordedVerdict, Run

ROWS = [
    ["id", "input", "output", "latency_s", "human", "judge", "topic"],
    ["007", "Où est le café?", 'He said "left";\nthen, he left', "1.5", "pass", "fail", "food"],
    ["7", "Which region?", "NA", "", "", "", "geo"],
]


def table(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


CLEAN = table()
RESAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-le without a mark": CLEAN.encode("utf-16-le"),
    "utf-16-be without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "semicolons and decimal commas": table(delimiter=";").replace("1.5", "1,500"),
    "tabs": table(delimiter="\t"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "sep line": "sep=^\n" + table(delimiter="^"),
    "title rows": "Evaluation, March\nExported by Ann\n\n" + CLEAN,
    "a title that is a column's name": "Output\n" + table(delimiter=";"),
    "a padded title": "Task,support bot,,,,,\n" + CLEAN,
    "empty rows": table([ROWS[0], [], ROWS[1], [""] * 7, ROWS[2], [" "]]),
    "trailing empty columns": table([[*row, "", ""] for row in ROWS]),
    "trailing separators on the rows only": table([ROWS[0], *([*row, ""] for row in ROWS[1:])]),
    "pandas index": table([[index, *row] for index, row in zip(["", "0", "1"], ROWS, strict=True)]),
    "header case and spaces": table([[f" {n.upper().replace('_', ' ')} " for n in ROWS[0]], *ROWS[1:]]),
    "two files joined": table([ROWS[0], ROWS[1], ROWS[0], ROWS[2]]),
}


@pytest.mark.parametrize("content", RESAVED.values(), ids=RESAVED)
def test_a_resaved_file_reads_as_the_clean_one(saved, content):
    data = read_data(saved(content))
    assert data.runs == [
        Run("007", input=ROWS[1][1], output=ROWS[1][2], latency_s=1.5, metadata={"topic": "food"}),
        Run("7", input="Which region?", output="NA", metadata={"topic": "geo"}),
    ]
    assert data.labels == [Label("007", "human", "pass")]
    assert data.verdicts == [RecordedVerdict("007", "judge", "fail"), RecordedVerdict("7", "judge", "")]


def test_places_are_the_rows_that_a_spreadsheet_shows(saved):
    data = read_data(saved('sep=,\nTitle\nid,output,human\n1,"two\nlines",pass\n\n2,x,fail\n'))
    assert [label.place for label in data.labels] == ["runs.csv, row 3", "runs.csv, row 5"]


def test_spaces_after_commas_are_dropped_only_when_the_header_has_them(saved):
    assert read_data(saved('id, output\n1, "a, b"\n')).runs[0].output == "a, b"
    assert read_data(saved("id,output\n1, indented\n")).runs[0].output == " indented"


def test_a_table_inside_an_answer_is_not_the_header(saved):
    answer = "Here:\n| id | input | output |\n| 1 | 2 | 3 |"
    assert read_data(saved(table([["id", "output"], ["a", answer]]))).runs == [Run("a", output=answer)]


def test_notes_in_a_column_with_no_name_are_kept(saved):
    assert read_data(saved("id,output,\n1,x,check this\n")).runs[0].metadata == {"column_3": "check this"}


def test_a_huge_cell_is_read_and_the_global_limit_is_put_back(saved, refusal):
    before = csv.field_size_limit()
    assert len(read_data(saved("id,output\n1," + "x" * 3_000_000)).runs[0].output) == 3_000_000
    assert "row 2: it is longer than the limit" in refusal(saved("id,output\n1," + "x" * MAX_LINE))
    assert csv.field_size_limit() == before


def test_all_bad_rows_are_reported_together(saved, refusal):
    message = refusal(saved("id,output,trial\n1,a\n2,b,1\n3,c,d,1\n4,d,first\n"))
    assert "runs.csv, row 2: it has 2 of the header's 3 cells" in message
    assert "runs.csv, row 4: it has 4 cells, but the header has 3" in message
    assert 'runs.csv, row 5: in "trial", "first" is not a number' in message


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('id,output\n1,ok\n2,"open\n3,ok\n', "row 3: a quote opens a cell and is never closed"),
        ('id,output\n1,"open\n2,"next"\n', "row 2: a quote opens a cell"),
        ('id,"output\n1,x\n', "row 1: a quote opens a cell"),
        ("id,output,Output \n1,a,b\n", 'row 1: the column "output" appears twice'),
        ("id,output\n", "it has no rows"),
        ("asked,source\nWhy?,human\nHow?,model\n", 'its columns are "asked", "source"'),
        ("id,output,human\n1,a,2\n2,b,1\nTotal,,3\n", "row 4: it sums up the rows above it"),
        ('id,latency_s\n1,"1,250"\n', "could be 1250 or 1.250"),
    ],
)
def test_what_is_broken_or_ambiguous_is_refused(saved, refusal, content, expected):
    assert expected in refusal(saved(content))
