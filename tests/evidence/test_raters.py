"""Labels add up, the same ones count once, and a rater's last word stands."""

import json
from pathlib import Path

import pandas
import pytest

import judge_workbench as jw
from judge_workbench.records.label import Entry, Label
from judge_workbench.store import ResultsFolder
from tests.support.evidence import fill_sheet, write_runs
from tests.support.sheets import as_json, fill, save_sheet

pytestmark = pytest.mark.usefixtures("judge", "few_trials")


def said(places, fails=3, **more):
    return [{"id": f"r{at}", "label": "fail" if at % 10 < fails else "pass", **more} for at in places]


def humans(data="eval", **options):
    found = jw.calibrate(data, **options).to_dict()["humans"]
    return found["raters"], found["items"]


def people(data="eval", **options):
    return jw.score(data, **options).metrics["verdict.corrected"].value


@pytest.fixture
def runs():
    jw.score(write_runs("runs.jsonl", 60, judge_fails=3), out="eval")
    return "runs.jsonl"


@pytest.fixture
def drawn(judge, runs):
    judge("label", "eval", "-n", 30, "--export", "blank.csv")
    judge("label", "eval", "--import", fill_sheet("blank.csv", "sheet.csv", fails=3))


def test_repeated_labels_and_verdicts_add_up(judge, runs):
    labels = [
        save_sheet(f"{name}.csv", said(places)) for name, places in (("a", range(20)), ("b", range(20, 50)))
    ]
    verdicts = [save_sheet(f"{n}.csv", [{"id": "r0", "judge": n, "verdict": "pass"}]) for n in ("x", "y")]
    flags = [
        "--labels",
        labels[0],
        "--labels",
        labels[1],
        "--verdicts",
        verdicts[0],
        "--verdicts",
        verdicts[1],
    ]
    record = as_json(judge("calibrate", runs, *flags, "--json"))
    assert (record["humans"]["items"], [each["name"] for each in record["judges"]]) == (50, ["x", "y"])


@pytest.mark.parametrize("data", ["eval", "runs.jsonl"])
def test_labels_of_later_commands_add_up_too(runs, data):
    assert humans(data, out="eval", labels=said(range(20), rater="rater-1")) == (1, 20)
    assert humans(data, out="eval", labels=said(range(10, 40), fails=4, rater="rater-2")) == (2, 40)
    assert humans(data, out="eval", labels=said(range(40, 45), rater="rater-1")) == humans() == (2, 45)


def test_a_correction_takes_the_place_of_a_label_which_is_set_aside(runs):
    assert people(labels=said(range(60))) == pytest.approx(0.7)
    assert people(labels=said(range(60), fails=5)) == people() == pytest.approx(0.5)
    aside = [json.loads(line) for line in Path("eval/replaced-labels.jsonl").read_text().splitlines()]
    assert [each["label"] for each in aside] == ["pass"] * 12


def test_a_file_of_runs_is_the_last_word_on_its_own_columns():
    rows = [{"id": f"r{at}", "output": "A", "judge": 1, "human_1": at % 2, "human_2": 1} for at in range(20)]
    assert humans(rows, out="eval") == (2, 20)
    assert humans(rows, out="eval", map={"human_2": ""}) == (1, 20)


def test_picked_labels_do_not_join_a_sample_that_is_said_to_be_random(runs):
    jw.score("eval", labels=said(range(20), fails=10))
    assert people(labels=said(range(20, 60), fails=0), sampling="random") > 0.9
    assert humans() == (1, 40)


@pytest.mark.parametrize("again", [{}, {"rater": "Rater-1"}, {"rater": "rater-2"}])
def test_the_same_labels_under_another_name_are_one_rater(runs, again):
    first = save_sheet("a.csv", said(range(30), rater="rater-1"))
    second = save_sheet("b.csv", said(range(30), **again))
    assert humans(runs, labels=[first, second]) == humans(runs, labels=[first, first]) == (1, 30)
    assert humans(labels=first) == humans(labels=second) == (1, 30)


def test_people_who_agree_are_still_two(runs):
    both = said(range(30), rater="rater-1") + said(range(30), rater="rater-2")
    assert humans(runs, labels=both, out="copy") == humans("copy", labels=both) == (2, 30)
    jw.score("eval", labels=said(range(30), rater="rater-1"))
    assert humans(labels=said(range(12), rater="rater-2")) == (2, 30)


@pytest.mark.parametrize("path", ["table.csv", "eval/labels.jsonl", "sheet.csv"])
def test_a_folder_s_own_labels_come_back_as_themselves(judge, drawn, path):
    judge("export", "eval", "--out", "table.csv")
    assert humans(labels=path) == (1, 30)
    judge("label", "eval", "--import", fill_sheet("blank.csv", "changed.csv", fails=10))
    assert people() == 0


def test_time_decides_between_a_rater_s_lines_whatever_a_merge_does(runs):
    def line(at, label, day, **more):
        row = {"id": f"r{at}", "rater": "rater-1", "label": label, "time": f"2026-03-0{day}", **more}
        return json.dumps(row) + "\n"

    newer = [line(at, "fail", "2T08:00:00+00:00") for at in range(60)]
    older = [line(at, "pass", "2T09:00:00+02:00") for at in range(60)]
    for lines in (newer + older, older + newer):
        for path in ("eval/labels.jsonl", "merged.jsonl"):
            Path(path).write_text("".join(lines))
        assert people() == people(runs, labels="merged.jsonl") == 0
    Path("stale.jsonl").write_text("".join(older))
    assert people(labels="stale.jsonl") == 0
    Path("merged.jsonl").write_text(line(0, None, 3, action="withdraw") + "".join(newer))
    assert humans(runs, labels="merged.jsonl") == (1, 59)


def test_a_change_outlasts_a_line_from_a_clock_that_ran_ahead(runs):
    log = ResultsFolder(Path("eval")).label_log
    log.append([Entry(Label("r0", "rater-1", "pass"), time="2999-01-01T00:00:00+00:00")])
    log.append([Entry(Label("r0", "rater-1", "fail")), Entry(Label("r1", "rater-1", "fail"))])
    assert [(e.label.label, e.time[:4] == "2999") for e in log.current()] == [
        ("fail", False),
        ("fail", True),
    ]


def test_an_export_cannot_pass_for_a_plain_sample(judge):
    jw.score(write_runs("runs.jsonl", 400, judge_fails=5), out="eval")
    judge("label", "eval", "-n", 150, "--export", "blank.csv")
    judge("label", "eval", "--import", fill_sheet("blank.csv", "sheet.csv", fails=5))
    judge("export", "eval", "--out", "table.csv")
    assert (jw.calibrate("eval").verdict, jw.calibrate("table.csv").verdict) == ("trusted", "inconclusive")
    assert people("table.csv", sampling="random") is None


def test_nor_can_it_hide_a_can_t_tell(judge, runs):
    judge("label", "eval", "-n", 60, "--export", "sheet.csv")
    judge("label", "eval", "--import", fill("sheet.csv", ["?", "pass", "fail"] * 20))
    judge("export", "eval", "--out", "table.csv")
    assert people("table.csv", sampling="random") is None


def test_raters_on_opposite_sides_of_the_pass_mark_are_unsettled_until_a_ruling(judge):
    grades = [(3, 0), (2, 1), (3, 2), (1, 0)] * 5
    rows = [
        {"id": f"r{at}", "output": f"Text {at}", "judge": one, "human_1": one, "human_2": other}
        for at, (one, other) in enumerate(grades)
    ]
    record = jw.calibrate(rows, scale="0..3", pass_at=2, out="eval").to_dict()
    assert (record["humans"]["no_majority"], record["humans"]["rounded"]) == (10, 10)
    assert record["judges"][0]["agreement"]["pass_fail"]["fail_recall"]["value"] == 1
    assert jw.analyse("eval").items()["consensus"].isna().sum() == 10
    ruled = [Label(f"r{at}", "lead", "3", adjudicated=True) for at in range(20) if at % 4 < 2]
    ResultsFolder(Path("eval")).label_log.append(list(map(Entry, ruled)))
    judge("export", "eval", "--out", "table.csv")
    assert people() == people("table.csv", scale="0..3", pass_at=2) == 0.75


def test_tables_in_memory_add_up_with_files(runs):
    tables = [
        pandas.DataFrame(said(range(10))),
        said(range(10, 20)),
        save_sheet("a.csv", said(range(20, 30))),
    ]
    assert humans(runs, labels=tables) == (1, 30)


def test_a_file_that_is_given_again_replaces_its_earlier_edition(runs):
    jw.score("eval", labels=save_sheet("a.csv", [{"id": "r59", "label": "pas"}, *said(range(30))]))
    assert humans(labels=save_sheet("a.csv", said(range(30)))) == (1, 30)
    assert humans(labels=save_sheet("a.csv", said(range(40), rater="rater-1"))) == (1, 40)
    assert humans(labels=save_sheet("a.csv", said(range(40, 50), rater="rater-1"))) == (1, 50)
    assert humans(labels=save_sheet("a.csv", said(range(50), fails=8, rater="rater-2"))) == (2, 50)


def test_naming_the_raters_cures_their_conflict(runs):
    def files(*names):
        return [save_sheet(f"{n}.csv", said(range(20), n, **own)) for n, own in enumerate(names, start=3)]

    jw.score("eval", labels=files({}, {}))
    assert humans(labels=files({"rater": "rater-1"}, {"rater": "rater-2"})) == (2, 20)


def test_other_labels_evict_none_that_a_folder_counts():
    rows = [{"id": f"r{at}", "output": "A", "judge": "pass", "human": "fail"} for at in range(20)]
    jw.score(rows, out="eval")
    assert humans(rows, labels=save_sheet("b.csv", said(range(3), 0, rater="rater-2")), out="eval") == (2, 20)


def test_time_decides_in_a_table_with_a_column_for_each_rater(runs):
    for month, label in (("02", "fail"), ("01", "pass")):
        rows = [{"id": f"r{at}", "human_1": label, "time": f"2026-{month}-01"} for at in range(60)]
        assert people(labels=save_sheet(f"{month}.csv", rows)) == 0


def test_an_export_s_other_columns_are_no_raters(judge, runs):
    judge("export", "eval", "--out", "table.csv")
    assert "not a table of labels" in judge("calibrate", runs, "--labels", "table.csv").stderr
