"""An unknown table gets its columns listed, and a command that reads it."""

import ast
import json
import re
import shlex
from pathlib import Path

import pytest
from openpyxl import Workbook

import judge_workbench as jw

SHEET = "query,response,label,llm_judge_label\n" + "".join(
    f"When does shop {at} open?,Shop {at} opens at 8.,{'fail' if at % 2 else 'pass'},pass\n"
    for at in range(8)
)
HEADER = "Generated reply,Expert label\nShop 0 opens at 8.,good\nShop 1 opens at 9.,bad\n"
FOR_HEADER = "--map output=generated_reply --map human=expert_label"


def last_command(text):
    return shlex.split(text.splitlines()[-1])


def test_the_suggested_command_is_the_users_own_and_works(judge):
    Path("my sheet.csv").write_text(SHEET)
    stopped = judge("calibrate", "my sheet.csv", "--json")
    assert stopped.exit_code == 2
    assert stopped.stderr.endswith(
        "judge calibrate 'my sheet.csv' --json --map human=label --map judge=llm_judge_label\n"
    )
    record = json.loads(judge(*last_command(stopped.stderr)[1:]).stdout)
    assert record["judges"][0]["agreement"]["accuracy"]["value"] == 0.5


@pytest.mark.parametrize("content", [HEADER, f"Review of May\n\n{HEADER}", HEADER.replace(",", ";")])
def test_a_header_with_no_known_name(judge, content):
    Path("header.csv").write_text(content)
    found = judge("inspect", "header.csv")
    assert found.exit_code == 2
    assert 'its columns are "Generated reply", "Expert label"' in found.stdout
    assert "first row" not in found.stdout
    assert found.stdout.endswith(f"judge inspect header.csv {FOR_HEADER}\n")
    assert "2 runs, 2 tasks, 2 labels" in judge(*last_command(found.stdout)[1:]).stdout


def test_a_workbook_and_a_list_too(judge):
    book, rows = Workbook(), [line.split(",") for line in HEADER.splitlines()]
    for row in rows:
        book.active.append(row)
    book.save("book.xlsx")
    assert judge("score", "book.xlsx").stderr.endswith(f"judge score book.xlsx {FOR_HEADER}\n")
    with pytest.raises(
        jw.InputError, match=re.escape("map={'output': 'generated_reply', 'human': 'expert_label'}")
    ):
        jw.score([dict(zip(rows[0], row, strict=True)) for row in rows[1:]])


def test_a_file_with_no_header_is_told_to_add_one(saved, refusal):
    assert "add a row of names" in refusal(saved("1,It opens at 8.,good\n2,It is shut.,good\n"))


@pytest.mark.parametrize(
    ("header", "arguments", "flags"),
    [
        ("id,output,human,gpt4_grade", ["calibrate"], "--map judge=gpt4_grade"),
        ("id,output,sme,judge", ["tune", "--to", "new.yaml"], "--map human=sme"),
        ("id,bot_reply,topic,area", ["score"], "--map output=bot_reply"),
        ("input,bot_reply,topic,area", ["score", "--rubric", "relevance"], "--map output=bot_reply"),
    ],
)
def test_wherever_a_command_stops(judge, header, arguments, flags):
    values = "tax,law" if "topic" in header else "pass,fail"
    Path("a.csv").write_text(f"{header}\n1,It opens at 8.,{values}\n")
    stopped = judge(*arguments, "a.csv")
    assert stopped.exit_code == 2
    assert stopped.stderr.endswith(f"judge {shlex.join(arguments)} a.csv {flags}\n")


def test_a_file_of_labels(judge):
    Path("runs.csv").write_text("id,output,judge\n1,A,pass\n")
    Path("labels.csv").write_text("Ticket ID,Expert label\n1,pass\n")
    stopped = judge("calibrate", "runs.csv", "--labels", "labels.csv")
    assert stopped.stderr.endswith("--labels labels.csv --map id=ticket_id --map human=expert_label\n")


def test_a_key_in_the_command_is_not_repeated(judge):
    Path("a.csv").write_text(SHEET)
    stopped = judge("calibrate", "a.csv", "--api-base", "http://ann:hunter2hunter2@localhost/v1")
    assert "--map human=label" in stopped.stderr
    assert "hunter2" not in stopped.stderr


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (
            {"annotator_1": 4, "annotator_2": 5, "year": 2024},
            {"human_1": "annotator_1", "human_2": "annotator_2"},
        ),
        ({"label": "pass", "score": 0.9}, {"human": "label", "judge": "score"}),
        ({"expert_tone": 4, "expert_depth": 2}, {"human_tone": "expert_tone", "human_depth": "expert_depth"}),
        ({"reviewer": "Ann", "model": "gpt-4o", "topic": "tax", "notes": "See the other one."}, None),
        (
            {"customer_says": "Is it open today?", "ideal": "Yes"},
            {"input": "customer_says", "reference": "ideal"},
        ),
        ({"human": "pass", "judge": "pass", "label": "pass"}, None),
    ],
)
def test_what_is_suggested_is_never_applied(row, expected):
    found = jw.inspect([{"id": 1, "output": "It opens at 8.", **row}]).to_dict()
    assert (found["suggested"] and found["suggested"]["map"]) == expected
    assert found["counts"]["labels"] == ("human" in row)


def test_python_is_given_the_whole_map_to_pass():
    rows = [{"said": f"Shop {at} opens at 8.", "sme": "pass", "judge": "pass"} for at in range(4)]
    with pytest.raises(jw.InputError) as raised:
        jw.calibrate(rows, map={"output": "said"})
    assert "--" not in str(raised.value)
    suggested = ast.literal_eval(str(raised.value).rpartition("map=")[2])
    assert suggested == {"output": "said", "human": "sme"}
    assert jw.inspect(rows, map=suggested).counts.labels == 4


def test_an_inspection_reads_the_same_from_python_and_the_terminal(judge):
    Path("a.csv").write_text(SHEET)
    Path("labels.csv").write_text("id,human\nnone,pass\n")
    typed = json.loads(
        judge("inspect", "a.csv", "--labels", "labels.csv", "--map", "task=x", "--json").stdout
    )
    found = jw.inspect("a.csv", labels="labels.csv", map={"task": "x"})
    assert (found.notes, found.problems) == (typed["notes"], typed["problems"])
    assert "--map task=x" in found.problems[0]
    with pytest.raises(jw.InputError, match="`format`") as raised:
        jw.inspect("a.csv", format="yaml")
    assert raised.value.option == "format"
