"""A filled sheet comes back as people save it, or not at all."""

import json
from pathlib import Path

import pytest

import judge_workbench as jw
from judge_workbench.store import ResultsFolder
from tests.support.sheets import as_json, fill, logged, read_sheet, save_sheet, scored, scored_pairs
from tests.support.trajectories import agent_run


@pytest.fixture
def folder(judge):
    made = scored("eval", 12)
    judge("label", "eval", "-n", 6, "--export", "a.csv")
    return made


@pytest.fixture
def bring(judge):
    return lambda path, *more: judge("label", "eval", "--import", path, *more)


def in_order(folder):
    return [logged(folder).get(each) for each in folder.draws()[0].ids]


@pytest.mark.parametrize(
    "saved", [{}, {"encoding": "utf-16", "delimiter": "\t"}, {"encoding": "cp1252", "delimiter": ";"}]
)
def test_a_sheet_resorted_trimmed_and_typed_freely(bring, folder, saved):
    typed = zip(read_sheet("a.csv"), ["Yes", " FAIL ", "1.0", "Can\u2019t tell", "?", ""], strict=True)
    rows = [
        {"Label": said, "mine": "x", " ID": row["id"], "Draw": row["draw"], "note": ""} for row, said in typed
    ]
    rows[0]["note"] = "café"
    result = bring(save_sheet("b.csv", rows[::-1], **saved))
    assert in_order(folder) == ["pass", "fail", "pass", "cant-tell", "cant-tell", None]
    assert folder.label_log.current()[-1].note == "café"
    assert ("1 left empty" in result.stdout, "passed over" in result.stdout) == (True, False)


def test_gaps_before_filled_rows_are_warned_of(bring, folder):
    assert "2 runs passed over" in bring(fill("a.csv", ["pass", "", "", "fail"])).stdout


def test_importing_twice_adds_nothing_and_a_change_supersedes(bring, folder):
    bring(fill("a.csv"))
    before = folder.label_log.path.read_bytes()
    assert "6 stored already" in bring(fill("a.csv", "YES")).stdout
    assert folder.label_log.path.read_bytes() == before
    (change,) = as_json(bring(fill("a.csv", ["pass", "no"]), "--json"))["imported"]["changed"]
    assert (change["from"]["label"], change["to"]["label"]) == ("pass", "fail")
    assert in_order(folder) == ["pass", "fail", "pass", "pass", "pass", "pass"]


def test_all_problems_are_reported_and_nothing_is_written(bring, folder):
    rows = read_sheet(fill("a.csv"))
    undrawn = next(f"r{at}" for at in range(12) if f"r{at}" not in folder.draws()[0].ids)
    for row, change in zip(
        rows, [{"label": "maybe"}, {"id": undrawn}, {"draw": "draw9"}, {"id": ""}], strict=False
    ):
        row |= change
    result = bring(save_sheet("a.csv", [*rows, rows[-1] | {"label": "fail"}]))
    expected = [
        '2: "maybe" is not',
        f'3: the run "{undrawn}" is not in',
        '4: "draw9"',
        "5: its id is empty",
        "8: ",
    ]
    assert all(f"a.csv, row {each}" in result.stderr for each in expected), result.stderr
    assert (result.exit_code, folder.label_log.path.exists()) == (2, False)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("id,draw,label\n", "no rows"),
        ("id,label\nr1,pass\n", "--labels FILE"),
        ("id,draw,grade\nr1,x,pass\n", 'no column "label"'),
        ("just,some,words\n1,2,3\n", "Keep the header"),
        ("id,draw,label\nr1,x,\n", "no row has a label"),
        ('[{"data": {"id": "r1"}}]', "no annotations"),
    ],
)
def test_a_file_that_is_no_filled_sheet_is_refused(bring, folder, content, message):
    Path("b.csv").write_text(content)
    result = bring("b.csv")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_a_sheet_of_another_version_s_runs_with_the_same_ids_is_refused(judge, bring, folder):
    scored("other", 12, output="a later answer")
    judge("label", "other", "-n", 6, "--export", "b.csv")
    assert [row["id"] for row in read_sheet("b.csv")] == folder.draws()[0].ids
    assert "is not a draw of eval" in bring(fill("b.csv")).stderr


def test_one_person_never_becomes_two_raters(bring, folder):
    bring(fill("a.csv"), "--rater", "Lead")
    assert "Whose labels are these?" in bring("a.csv").stderr
    assert "6 stored already" in bring("a.csv", "--rater", "lead").stdout
    assert "6 stored already" in bring(fill("a.csv", rater=" LEAD")).stdout
    assert "so they are one rater" in bring("a.csv", "--rater", "other").stderr
    assert {each.label.rater for each in folder.label_log.entries()} == {"Lead"}


def test_two_people_s_sheets_with_no_names_are_not_merged(bring, folder):
    other = save_sheet("b.csv", read_sheet(fill("a.csv", "fail")))
    assert "name each in a column `rater`" in bring(fill("a.csv"), "--import", other).stderr


def test_a_model_s_labels_stay_a_model_s(bring, folder):
    assert "No person gave these labels" in bring(fill("a.csv", source="Model")).stdout
    assert {(each.label.rater, each.label.source) for each in folder.label_log.entries()} == {
        ("model", "model")
    }
    assert "not human, model or constructed" in bring(fill("a.csv", source="gpt")).stderr


def test_a_source_on_only_some_rows_is_refused(bring, folder):
    rows = read_sheet(fill("a.csv", source=""))
    rows[0]["source"] = "model"
    assert "its source is empty" in bring(save_sheet("a.csv", rows)).stderr


CHANGED_IDS = {
    "007": "7",
    "7": "7",
    "1e5": "1.00E+05",
    "=x": "=x",
    "-y": "'-y",
    "1.10": "1.1",
    "true": "TRUE",
    "3-4": "04-Mar",
    "123456789012345678": "1.23457E+17",
    "123456789012345679": "123456789012345000",
}


def mangled(judge, ids, *dropped):
    folder = scored("eval", ids=ids)
    judge("label", "eval", "-n", len(ids), "--export", "a.csv")
    rows = zip(folder.draws()[0].ids, read_sheet(fill("a.csv")), strict=True)
    changed = [row | {"id": CHANGED_IDS[own], "note": own} for own, row in rows]
    return folder, save_sheet(
        "a.csv", [{k: v for k, v in row.items() if k not in dropped} for row in changed[::-1]]
    )


@pytest.mark.parametrize(
    ("ids", "dropped"), [(list(CHANGED_IDS), ""), (["007", "1e5", "=x", "123456789012345678"], "position")]
)
def test_ids_that_a_spreadsheet_changed_are_recovered(judge, bring, ids, dropped):
    folder, path = mangled(judge, ids, dropped)
    assert "A spreadsheet had changed" in bring(path).stdout
    assert {each.label.id: each.note for each in folder.label_log.entries()} == {each: each for each in ids}


@pytest.mark.parametrize("ids", [["007", "7"], ["123456789012345678", "123456789012345679"]])
def test_an_id_that_could_be_two_runs_is_never_guessed(judge, bring, ids):
    assert "could be any of" in bring(mangled(judge, ids, "position")[1]).stderr


def test_a_rounded_id_stands_only_for_those_that_round_to_it(judge, bring):
    scored("eval", ids=["1e5", "007"])
    judge("label", "eval", "-n", 2, "--export", "a.csv")
    rows = [row | {"position": ""} for row in read_sheet(fill("a.csv")) if row["id"] == "1e5"]
    assert "Imported 1 new label" in bring(save_sheet("a.csv", rows)).stdout


def test_a_pair_s_label_names_the_original_output(judge, bring):
    folder = scored_pairs("eval")
    judge("label", "eval", "-n", 12, "--export", "a.csv")
    assert "is ambiguous" in bring(fill("a.csv", "A")).stderr
    words = [("1", "2"), ("First", "second"), ("1.0", "output 2")] * 4
    better = [own[row["output_1"] == "BAD"] for own, row in zip(words, read_sheet("a.csv"), strict=True)]
    bring(fill("a.csv", [*better[:-1], "TIE"]))
    assert in_order(folder) == ["a"] * 11 + ["tie"]


def test_steps_are_graded_in_one_cell(judge, bring):
    verdicts = [{"id": "r", "judge": "j", "verdict": "pass"}]
    jw.score([agent_run()], rubric="step-quality", verdicts=verdicts, out="eval")
    judge("label", "eval", "-n", 1, "--export", "a.csv")
    assert "Step 4, assistant:\n  calls search" in read_sheet("a.csv")[0]["messages"]
    assert "not one of the agent's steps (2, 4, 6)" in bring(fill("a.csv", step_labels="3=wrong")).stderr
    assert "is not STEP=GRADE" in bring(fill("a.csv", step_labels="4")).stderr
    bring(fill("a.csv", "fail", step_labels="Step 4: Wrong; rest=right"))
    said = {each.label.unit: each.label.label for each in ResultsFolder(Path("eval")).label_log.entries()}
    assert said == {"2": "right", "4": "wrong", "6": "right", None: "fail"}


def test_the_draw_tells_the_rubric(judge, bring):
    verdicts = [{"id": "a", "judge": "j", "rubric": each, "verdict": "pass"} for each in ("tone", "truth")]
    jw.score([{"id": "a", "output": "x"}], verdicts=verdicts, out="eval")
    for name in ("tone", "truth"):
        judge("label", "eval", "--rubric", name, "-n", 1, "--export", f"{name}.csv")
    assert "was drawn for tone" in bring(fill("tone.csv"), "--rubric", "truth").stderr
    assert "judge calibrate eval --rubric tone" in bring("tone.csv").stdout


@pytest.mark.parametrize("form", ["json", "json-min", "csv"])
def test_label_studio_s_exports_come_back(judge, bring, form):
    folder = scored("eval", ids=["007", "7", "1e5", "07"])
    judge("label", "eval", "-n", 4, "--export", "tasks.json")
    tasks, flat = json.loads(Path("tasks.json").read_bytes()), []
    for number, (task, said) in enumerate(zip(tasks, ["fail", "pass", "can't tell", ""], strict=True), 1):
        result = [
            {"from_name": "label", "type": "choices", "value": {"choices": [said]}},
            {"from_name": "note", "type": "textarea", "value": {"text": ["hm"]}},
        ]
        task |= {"id": number, "annotations": [{"completed_by": 1, "result": result}] * bool(said)}
        about = {"annotator": 1, "annotation_id": number, "lead_time": 2.5}
        flat.append(task["data"] | {"id": number, "label": said, "note": "hm" * bool(said), **about})
    Path("done.json").write_text(json.dumps(tasks if form == "json" else flat))
    path = (
        save_sheet("done.csv", [dict(sorted(each.items())) for each in flat])
        if form == "csv"
        else "done.json"
    )
    assert "1 left empty" in bring(path, "--rater", "rater-1").stdout
    assert in_order(folder) == ["fail", "pass", "cant-tell", None]
    assert {(each.label.rater, each.note) for each in folder.label_log.entries()} == {("rater-1", "hm")}
