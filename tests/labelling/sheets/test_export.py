"""An exported sheet is blind, whole, and only text."""

import json
import re
from pathlib import Path
from xml.etree.ElementTree import fromstring

from openpyxl import load_workbook

import judge_workbench as jw
from tests.support.sheets import logged, read_sheet, scored, scored_pairs

HOSTILE = "=SUM(A1) <script>x</script> $input \x1b[31m Łódź 東京"


def test_a_csv_is_blind_in_the_drawn_order_and_runs_no_formula(judge):
    folder = scored("eval", output=HOSTILE, contexts=["one\nPassage 2:", "two"], judge_reason="SECRET")
    judge("label", "eval", "-n", 10, "--export", "a.csv")
    rows, content = read_sheet("a.csv"), Path("a.csv").read_bytes()
    assert list(rows[0]) == ["id", "draw", "position", "input", "contexts", "output", "label", "note"]
    assert [row["id"] for row in rows] == folder.draws()[0].ids
    assert (rows[0]["output"], rows[0]["label"]) == (f"'{HOSTILE}", "")
    assert rows[0]["contexts"] == "Passage 1:\n  one\n  Passage 2:\n\nPassage 2:\n  two"
    assert content.startswith(b"\xef\xbb\xbf")
    assert not re.search(b"AUTHOR|SECRET|pass|fail", content)


def test_ids_that_name_the_author_are_warned_of(judge):
    scored("eval", ids=[f"author-{at}" for at in range(8)])
    scored("other", ids=[f"author-{at}" for at in range(8)], system="elsewhere")
    assert "The page hides ids" in judge("label", "eval", "-n", 4, "--export", "a.csv").stderr
    assert judge("label", "other", "-n", 4, "--export", "b.csv").stderr == ""


def test_a_workbook_is_ready_to_fill_in_and_comes_back(judge):
    folder = scored("eval", ids=["007", "1e5", "=x", "12345678901234567890"], output=HOSTILE)
    judge("label", "eval", "-n", 4, "--export", "a.xlsx")
    book = load_workbook("a.xlsx")
    runs, rubric = book.worksheets
    (menu,) = runs.data_validations.dataValidation
    assert (runs.freeze_panes, str(menu.sqref), runs["F1"].value) == ("A2", "F2:F5", "label")
    assert [row[0].value for row in rubric[menu.formula1.partition("!")[2]]] == ["pass", "fail", "can't tell"]
    assert (runs["E2"].data_type, runs["E2"].alignment.wrap_text) == ("s", True)
    assert runs.row_dimensions[2].height > runs.row_dimensions[1].height
    assert rubric["A1"].value == "Rubric: verdict"
    for row, label in enumerate([True, 0, "can't tell", "Pass"], start=2):
        runs[f"F{row}"] = label
    book.save("a.xlsx")
    assert judge("label", "eval", "--import", "a.xlsx").stderr == ""
    assert logged(folder) == dict(
        zip(folder.draws()[0].ids, ["pass", "fail", "cant-tell", "pass"], strict=True)
    )


def test_a_text_too_long_for_a_cell_goes_on_in_the_next(judge):
    text = "🙂 word " * 6000
    scored("eval", 2, output=text)
    for name in ("a.csv", "a.xlsx"):
        assert "A cell holds 32,767" in judge("label", "eval", "-n", 2, "--export", name).stderr
    row, runs = read_sheet("a.csv")[0], load_workbook("a.xlsx")["Runs"]
    assert row["output"] + row["output#continued_2"] == runs["E2"].value + runs["F2"].value == text


def test_pairs_are_shown_as_drawn(judge):
    folder = scored_pairs("eval")
    judge("label", "eval", "-n", 12, "--export", "a.csv")
    swapped = [row["id"] for row in read_sheet("a.csv") if row["output_1"] == "BAD"]
    assert swapped == folder.draws()[0].swapped != []


def test_a_rubric_s_own_columns_cannot_take_the_place_of_ours(judge):
    Path("tone.yaml").write_text(
        "format: 1\nname: tone\nversion: 1\nconstruct: Tone.\nfields: [output, note]\n"
        "instructions: Be fair.\nscale: {type: binary, levels: {fail: Rude., pass: Polite.}}\n"
    )
    verdicts = [{"id": "a", "judge": "j", "verdict": "pass"}]
    jw.score([{"id": "a", "output": "x", "note": "mine"}], rubric="tone.yaml", verdicts=verdicts, out="eval")
    judge("label", "eval", "-n", 1, "--export", "a.csv")
    assert [read_sheet("a.csv")[0][name] for name in ("shown_note", "note")] == ["mine", ""]


def test_label_studio_gets_plain_text_and_no_predictions(judge):
    scored("eval", output=HOSTILE)
    judge("label", "eval", "-n", 3, "--export", "tasks.json")
    tasks, config = json.loads(Path("tasks.json").read_bytes()), fromstring(Path("tasks.xml").read_bytes())
    assert [list(each) for each in tasks] == [["data"]] * 3
    assert tasks[0]["data"]["output"] == HOSTILE
    shown = {each.get("value"): each.tag for each in config.iter() if each.get("value", "").startswith("$")}
    assert shown == {"$guide": "Text", "$input": "Text", "$output": "Text"}
    assert all(name[1:] in each["data"] for name in shown for each in tasks)
    assert [each.get("value") for each in config.iter("Choice")] == ["pass", "fail", "can't tell"]
