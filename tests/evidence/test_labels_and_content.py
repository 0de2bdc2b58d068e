"""A label or a verdict is about one text, whatever its id, and whatever order the runs come in."""

import json
import shutil
from pathlib import Path

import pytest

import judge_workbench as jw
from tests.support.evidence import fill_sheet, write_runs
from tests.support.sheets import save_sheet

pytestmark = pytest.mark.usefixtures("judge", "few_trials")

RUN = {
    "id": "r0",
    "input": "How long?",
    "contexts": ["It takes 7 days.", "Or more."],
    "output": "=7 days, at most",
}
OTHER_TEXTS = "for other texts under these runs' ids"


@pytest.fixture
def old(judge):
    jw.score(write_runs("v1.jsonl", 20, judge_fails=3), out="old")
    judge("label", "old", "-n", 20, "--export", "blank.csv")
    judge("label", "old", "--import", fill_sheet("blank.csv", "sheet.csv", fails=0))
    write_runs("v2.jsonl", 20, tag="v2", judge_fails=5)


@pytest.mark.parametrize(
    "shown",
    [
        {"output": "Nine days"},
        {"answer": "=7 days"},
        {"question": "How much?"},
        {"contexts": '["It is free."]'},
    ],
)
@pytest.mark.parametrize(("flag", "column"), [("--labels", "human"), ("--verdicts", "judge")])
def test_a_file_whose_own_texts_differ_is_refused(judge, shown, flag, column):
    Path("runs.json").write_text(json.dumps([RUN | {"judge": "pass"}]))
    refused = judge(
        "score", "runs.json", flag, save_sheet("said.csv", [{"id": "r0", column: "pass", **shown}])
    )
    assert (refused.exit_code, OTHER_TEXTS in refused.stderr, "said.csv, row 2" in refused.stderr) == (
        2,
        True,
        True,
    )


@pytest.mark.parametrize(
    "shown",
    [
        {"output": "'=7 days,\r\nat  most "},
        {"output": "=7 days, a\u2026"},
        {"output": "", "input": "Customer: how long?"},
        {"contexts": "Passage 1:\n  It takes 7 days."},
        {"context": "doc-17"},
    ],
)
def test_texts_as_a_sheet_keeps_them_are_the_same_texts(shown):
    labels = save_sheet("said.csv", [{"id": "r0", "human": "fail", **shown}])
    assert jw.score([RUN | {"judge": "pass"}], labels=labels).metrics["verdict.corrected"].value == 0


@pytest.mark.parametrize(("answer", "saved"), [("3.50", 3.5), ("It's 3", "It\u2019s 3")])
def test_an_answer_that_a_spreadsheet_respelt_is_the_same_answer(answer, saved):
    labels = [{"id": "r0", "output": saved, "label": "fail"}]
    result = jw.score([{"id": "r0", "output": answer, "judge": "pass"}], labels=labels)
    assert result.metrics["verdict.corrected"].value == 0


def test_skip_unmatched_keeps_the_labels_of_answers_that_did_not_change():
    labels = [
        {"id": f"r{at}", "output": f"Answer {at} of v{1 + at % 2}", "label": "pass"} for at in range(20)
    ]
    runs = write_runs("runs.jsonl", 20, judge_fails=0)
    assert jw.calibrate(runs, labels=labels, skip_unmatched=True).to_dict()["humans"]["items"] == 10


def test_a_table_of_labels_beside_the_runs_is_checked_too(judge):
    said = save_sheet(
        "said.csv", [{"id": "r0", "rater": "rater-1", "label": "pass", "output": "Last month's"}]
    )
    assert OTHER_TEXTS in judge("score", write_runs("runs.jsonl", 3, judge_fails=0), said).stderr


@pytest.mark.parametrize(
    "given",
    [("--labels", "old/labels.jsonl"), ("--labels", "copy.jsonl"), ("--verdicts", "old/verdicts.jsonl")],
)
def test_a_folder_s_files_fit_its_own_runs_alone(judge, old, given):
    shutil.copy("old/labels.jsonl", "copy.jsonl")
    assert OTHER_TEXTS in judge("score", "v2.jsonl", *given).stderr
    assert judge("score", "v1.jsonl", *given).exit_code == 0


def test_a_log_that_is_copied_into_another_version_s_folder_is_refused(judge, old):
    jw.score("v2.jsonl", out="new")
    shutil.copy("old/labels.jsonl", "new")
    assert OTHER_TEXTS in judge("score", "new").stderr


def test_verdicts_do_not_outlive_an_edit_to_the_folder_s_runs(judge, old):
    runs = Path("old/runs.jsonl")
    runs.write_bytes(runs.read_bytes().replace(b"\n", b"\r\n"))
    assert judge("score", "old").exit_code == 0
    runs.write_bytes(runs.read_bytes().replace(b"of v1", b"of v2"))
    assert "runs.jsonl: these aren't the runs" in judge("score", "old").stderr


def test_the_same_runs_in_another_order_are_the_same_runs(judge, old):
    before = jw.score("old").to_dict()
    Path("v1.jsonl").write_text("".join(reversed(Path("v1.jsonl").read_text().splitlines(keepends=True))))
    after = jw.score("v1.jsonl", out="old").to_dict()
    assert (after["metrics"], after["provenance"]["data"]) == (
        before["metrics"],
        before["provenance"]["data"],
    )
    assert "labels or draws for other runs" in judge("score", "v2.jsonl", "--out", "old").stderr


def test_given_labels_are_set_aside_with_their_texts_when_other_runs_replace_theirs(judge):
    labels = [{"id": f"r{at}", "label": "fail"} for at in range(20)]
    jw.score(write_runs("v1.jsonl", 20, judge_fails=0), labels=labels, out="eval")
    assert "verdict.corrected" not in jw.score(write_runs("v2.jsonl", 20, "v2", 0), out="eval").metrics
    assert OTHER_TEXTS in judge("score", "v2.jsonl", "--labels", "eval/absent-labels.jsonl").stderr
    assert jw.score("v1.jsonl", labels="eval/absent-labels.jsonl").metrics["verdict.corrected"].value == 0


def labelled(data, **options):
    return jw.score(data, out="eval", **options).to_dict()["rubrics"]["verdict"]["corrected"].get("labelled")


def test_given_labels_stay_with_their_texts_as_other_runs_come_and_go():
    rows = [
        json.loads(each) for each in Path(write_runs("v1.jsonl", 20, judge_fails=0)).read_text().splitlines()
    ]
    assert labelled(rows, labels=[{"id": each["id"], "label": "fail"} for each in rows]) == 20
    assert labelled([each | {"region": "north"} for each in rows]) == 20
    assert labelled(rows, limit=12) == 12
    assert labelled([rows[0] | {"output": "Another"}, *rows[1:]], sampling="random") == 19
    assert (labelled(rows), list(Path("eval").glob("*-labels.jsonl"))) == (
        20,
        [Path("eval/given-labels.jsonl")],
    )


@pytest.mark.parametrize("at_once", [True, False])
def test_labels_with_ids_alone_do_not_follow_their_ids_to_new_answers(judge, at_once):
    said = [{"id": f"r{at}", "label": "pass"} for at in range(20)]
    assert labelled(write_runs("runs.jsonl", 20, judge_fails=0), labels=save_sheet("said.csv", said)) == 20
    write_runs("runs.jsonl", 20, "v2", judge_fails=10)
    if not at_once:
        jw.score("runs.jsonl", out="eval")
    assert OTHER_TEXTS in judge("score", "runs.jsonl", "--labels", "said.csv", "--out", "eval").stderr
    save_sheet("said.csv", [each | {"output": f"Answer {at} of v2"} for at, each in enumerate(said)])
    assert labelled("runs.jsonl", labels="said.csv") == 20


def test_labels_that_outlast_their_calibration_s_runs_leave_it_current():
    rows = [{"id": f"r{at}", "output": f"Answer {at}", "judge": at % 2} for at in range(100)]
    jw.calibrate(rows, labels=[{"id": each["id"], "label": each["judge"]} for each in rows], out="eval")
    jw.score(rows[:30] + [each | {"output": "Answer 00"} for each in rows[30:]], out="eval")
    assert jw.score("eval").to_dict()["rubrics"]["verdict"]["calibration"] == "trusted"


def test_an_answer_is_checked_in_a_transcript_and_under_the_folder_s_own_name(judge):
    jw.score([{"id": "r0", "text": "Seven days", "judge": "pass"}], map={"output": "text"}, out="eval")
    for shown in ({"text": "Nine days"}, {"messages": [{"role": "assistant", "content": "Nine days"}]}):
        with pytest.raises(jw.InputError, match=OTHER_TEXTS):
            jw.score("eval", labels=[{"id": "r0", "label": "pass", **shown}])


def test_runs_with_no_ids_and_one_text_may_change_places(judge):
    rows = [{"output": f"Answer {at % 5}", "latency_s": at, "judge": at < 10} for at in range(20)]
    jw.score(rows, out="eval")
    judge("label", "eval", "-n", 5, "--export", "sheet.csv")
    before = Path("eval/verdicts.jsonl").read_bytes()
    jw.score(rows[::-1], out="eval")
    assert Path("eval/verdicts.jsonl").read_bytes() == before
