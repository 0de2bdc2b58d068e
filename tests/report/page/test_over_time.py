"""A page outlives the command that wrote it: it is shared, and read while people still label."""

import csv
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import judge_workbench as jw
from judge_workbench.report import pages
from judge_workbench.report.page import render
from tests.support.browser import browser, page  # noqa: F401
from tests.support.pages import html_of, labelled_runs, no_plots, top_of, unlabelled  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_plots")


def fail_all(judge, rater, *draw):
    """Export what is open to the rater, and import it as failures."""
    sheet = Path(f"{rater}.csv")
    assert judge("label", "eval", "--rater", rater, "--export", sheet, *draw).exit_code == 0
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = [f"{row['id']},{row['draw']},fail\n" for row in csv.DictReader(file)]
    sheet.write_text("id,draw,label\n" + "".join(rows))
    assert judge("label", "eval", "--rater", rater, "--import", sheet).exit_code == 0


def test_a_page_without_text_stays_so_until_it_is_deleted(judge, monkeypatch):
    jw.score(labelled_runs(20, output="CANARY"), out="eval", no_text=True)
    jw.write_report("eval", out="shared.html", no_text=True)
    with monkeypatch.context() as patch:
        patch.setattr(render, "render", lambda *_, **__: (_ for _ in ()).throw(KeyboardInterrupt))
        assert judge("score", "eval").exit_code == 4
    assert "50.0%" not in html_of("eval"), "the old figures are gone, but not the choice"
    for command in (["score"], ["calibrate"], ["report"], ["report", "--out", "shared.html"]):
        assert "made with --no-text, and stays so" in judge(*command, "eval").stderr
        assert "CANARY" not in html_of("eval") + Path("shared.html").read_text(encoding="utf-8")
    assert "CANARY" in jw.write_report("eval", out="own.html").read_text(encoding="utf-8")
    Path("eval/report.html").unlink()
    assert "CANARY" in jw.write_report("eval").read_text(encoding="utf-8")


def test_no_text_hides_a_claims_words_and_a_task_that_is_no_id():
    runs = [
        {"id": f"r{at}", "task": f"is CANARY {at % 3} big?", "topic": "billing and tax", "note": "a CANARY"}
        | {"contexts": ["a CANARY"]}
        for at in range(6)
    ]
    units = [{"id": run["id"], "unit": unit} for run in runs for unit in ("the CANARY is green", "c2")]
    labels = [each | {"rater": "rater-1", "label": "pass"} for each in units]
    said = [each | {"judge": "j", "verdict": "fail"} for each in units]
    jw.calibrate(runs, labels=labels, verdicts=said, by=["task", "topic", "note"], out="eval")
    assert all(each in html_of("eval") for each in ("the CANARY is green", "is CANARY 0 big?"))
    jw.write_report("eval", no_text=True)
    assert "CANARY" not in html_of("eval")
    assert all(each in html_of("eval") for each in ('"c2"', "billing and tax"))


def test_new_labels_mark_the_old_page_once(judge):
    jw.score(unlabelled(labelled_runs(40)), out="eval", no_text=True)
    before = top_of("eval")
    fail_all(judge, "rater-1", "-n", 20)
    fail_all(judge, "rater-2")
    assert top_of("eval").count("OUT OF DATE") == 1
    assert top_of("eval").endswith(before.partition("intervals.")[2])
    assert "stays so" in judge("report", "eval").stderr
    assert "OUT OF DATE" not in top_of("eval")


def test_labelling_leaves_anothers_page_alone(judge):
    jw.score(unlabelled(labelled_runs(40)), out="eval")
    Path("eval/report.html").write_text(mine := "<html><header></header>\n")
    fail_all(judge, "rater-1", "-n", 20)
    assert html_of("eval") == mine


def test_runs_that_a_rater_has_yet_to_label_are_hidden_until_asked_for(judge, page):  # noqa: F811
    jw.score([run | {"judge": "pass"} for run in unlabelled(labelled_runs(40))], out="eval")
    fail_all(judge, "rater-1", "-n", 15)
    [draw] = [json.loads(each.read_text()) for each in Path("eval/draws").iterdir()]
    assert draw["second"]
    page.goto(jw.write_report("eval").resolve().as_uri())
    assert set(page.locator(".db-list .db-place").all_inner_texts()) == {*draw["ids"]} - {*draw["second"]}
    page.get_by_label(f"Show {len(draw['second'])} more").check()
    expect(page.get_by_role("status")).to_have_text("1 to 15 of 15")
    fail_all(judge, "rater-2")
    page.goto(jw.write_report("eval").resolve().as_uri())
    expect(page.get_by_role("status")).to_have_text("1 to 15 of 15")
    expect(page.get_by_role("checkbox")).to_be_hidden()


def test_paper_has_each_judges_reason_and_counts(page):  # noqa: F811
    runs = labelled_runs(80)
    said = [
        {"id": run["id"], "judge": name, "verdict": run["human"] if name == "good" else "pass"}
        for name in ("good", "lenient")
        for run in runs
    ]
    result = jw.calibrate([run | {"judge": None} for run in runs], verdicts=said, out="eval")
    assert "1 of the 2 judges is trusted: good." in top_of("eval")
    page.goto(Path("eval/report.html").resolve().as_uri())
    page.pdf()
    page.emulate_media(media="print")
    printed = " ".join(page.locator("main").inner_text().split())
    assert result.to_dict()["judges"][1]["reasons"][0] in printed
    assert "lenient 80 40 40 0 0 40" in printed
    assert "What is folded on the screen isn't printed" in printed


def test_a_page_that_cannot_be_written_names_itself_and_the_way_out(judge, monkeypatch):
    def refuse(path, html):
        raise PermissionError(13, "Permission denied", ".partial.tmp")

    jw.score(labelled_runs(20), out="eval")
    monkeypatch.setattr(pages, "write_page", refuse)
    done = judge("report", "eval")
    assert done.exit_code == 4
    assert "report.html: it can't be written (Permission denied)" in done.stderr
    assert "--out FILE" in done.stderr
