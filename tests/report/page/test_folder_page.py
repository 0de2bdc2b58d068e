"""Which commands write the page, and that it is true of the folder. test_in_chromium.py has the plots."""

import json
import re
from pathlib import Path

import pytest

import judge_workbench as jw
from judge_workbench.report import pages
from judge_workbench.report.page import render
from judge_workbench.report.page.calibration import bias_table
from judge_workbench.store import ResultsFolder
from tests.support.pages import html_of, labelled_runs, no_plots, text_of, top_of, unlabelled  # noqa: F401
from tests.support.runs import rag_runs, write_jsonl
from tests.support.server import Fail, verdict

pytestmark = pytest.mark.usefixtures("no_plots")
NOTE_BUG = pages._note_bug


def assert_rebuilt_alike(folder):
    assert jw.write_report(folder, out="again.html").read_text(encoding="utf-8") == html_of(folder)


def add_label(folder, **fields):
    with Path(folder, "labels.jsonl").open("a") as log:
        log.write(json.dumps({"format": 1, "id": "r0", "rater": "rater-2", "label": "fail"} | fields) + "\n")


def test_calibrate_says_where_the_page_is_and_it_repeats_the_terminal(judge, tmp_path):
    done = judge("calibrate", write_jsonl(tmp_path / "runs.jsonl", labelled_runs()), "--out", "eval")
    assert f"Report: {Path('eval/report.html')}" in done.stderr
    [own] = json.loads(Path("eval/calibration.json").read_text())["judges"]
    for said in (own["verdict"].upper(), *own["reasons"], own["next_step"], "Labels: 60 from 1 rater"):
        assert said in done.stdout
        assert said in top_of("eval")
    for figure in re.findall(r"\S+ \(\S+ to \S+\)", done.stdout):
        assert figure in text_of("eval")
    assert "No plot. Plots take most of the time." in text_of("eval")


def test_every_command_leaves_the_page_that_report_rebuilds(monkeypatch):
    runs = labelled_runs(success=True, reference="answer")
    with monkeypatch.context() as patch:
        patch.setattr(ResultsFolder, "read", None)
        result = jw.score(runs, by="channel", out="eval", metric={"long": lambda run: len(run.output) > 20})
    assert str(result).splitlines()[2].partition(": ")[2] in top_of("eval")
    assert "NOT CALIBRATED" in top_of("eval")
    assert_rebuilt_alike("eval")
    jw.calibrate("eval")
    after_calibrate = html_of("eval")
    assert "NOT CALIBRATED" not in top_of("eval")
    assert "By channel" in text_of("eval")
    assert_rebuilt_alike("eval")
    jw.score("eval", by="channel")
    assert html_of("eval") == after_calibrate


@pytest.mark.parametrize("scored", [False, True])
def test_a_label_added_since_makes_the_verdict_stale(scored):
    runs = labelled_runs(200)
    assert jw.calibrate([run | {"judge": run["human"]} for run in runs], out="eval").verdict == "trusted"
    if scored:
        jw.score("eval")
    assert "TRUSTED" in top_of("eval")
    add_label("eval")
    jw.write_report("eval")
    assert "STALE" in top_of("eval")
    assert "the folder's labels" in top_of("eval")
    assert "trusted" not in text_of("eval").lower()


def test_each_rubric_has_its_own_standing():
    runs = labelled_runs(20)
    rows = [(name, run) for name in ("tone", "facts") for run in runs]
    labels = [
        {"id": run["id"], "rubric": name, "rater": "rater-1", "label": run["human"]} for name, run in rows
    ]
    said = [{"id": run["id"], "rubric": name, "judge": "j", "verdict": run["judge"]} for name, run in rows]
    jw.score([{"id": run["id"]} for run in runs], labels=labels, verdicts=said, out="eval")
    for name in ("tone", "facts"):
        jw.calibrate("eval", rubric=name)
    assert all(f"Evidence on j on {name}" in text_of("eval") for name in ("tone", "facts"))
    add_label("eval", rubric="tone")
    rubrics = jw.score("eval").to_dict()["rubrics"]
    assert (rubrics["tone"]["calibration"], rubrics["facts"]["calibration"]) == ("stale", "inconclusive")
    assert "pass · judge: STALE facts" in top_of("eval"), "no number is listed without its judge's standing"
    assert "Evidence on j on tone" not in text_of("eval")
    assert "Evidence on j on facts" in text_of("eval")
    assert_rebuilt_alike("eval")


def test_a_borrowed_calibration_is_called_so_and_goes_stale_with_the_judge():
    jw.calibrate(labelled_runs(), out="old")
    jw.score(unlabelled(labelled_runs(30)), calibration="old", out="new")
    assert "on other labels than this folder's" in top_of("new")
    assert "Nobody has labelled these runs" in top_of("new")
    assert_rebuilt_alike("new")
    jw.score(unlabelled(labelled_runs(30)), calibration="old", judge_version="2", out="new")
    assert "STALE" in top_of("new")
    assert "Evidence on" not in text_of("new")
    assert_rebuilt_alike("new")


def test_a_named_calibration_does_not_hide_the_folders_worse_one():
    runs = labelled_runs(200)
    jw.calibrate([run | {"judge": run["human"]} for run in runs], out="good")
    jw.calibrate([run | {"judge": "pass"} for run in runs], out="eval")
    assert jw.score("eval", calibration="good").to_dict()["rubrics"]["verdict"]["calibration"] == "trusted"
    assert "UNTRUSTED in the calibration" in top_of("eval")
    assert_rebuilt_alike("eval")


@pytest.mark.parametrize(("source", "called"), [("model", "Model-labelled"), ("constructed", "Constructed")])
def test_labels_that_no_person_made_are_called_so(source, called):
    runs = labelled_runs(20)
    labels = [{"id": run["id"], "rater": "rater-1", "label": run["human"], "source": source} for run in runs]
    for command in (jw.calibrate, jw.score):
        command(unlabelled(runs), labels=labels, out=command.__name__)
        assert called in top_of(command.__name__)
        assert not re.search("human ceiling|People, ", text_of(command.__name__))


def test_the_top_names_the_people_and_says_what_one_rater_leaves_unknown():
    runs = labelled_runs(20)
    labels = [{"id": run["id"], "rater": "rater-1", "label": run["human"]} for run in runs]
    jw.score(unlabelled(runs), labels=labels, out="one")
    jw.calibrate("one")
    assert "Who labelled People, recorded as rater-1." in top_of("one")
    assert "Whether a second rater would label alike" in top_of("one")
    second = [each | {"rater": "rater-2"} for each in labels]
    second[0]["label"] = "pass"
    jw.score(unlabelled(runs), labels=labels + second, out="two")
    jw.calibrate("two")
    assert "Who labelled People, recorded as rater-1, rater-2." in top_of("two")
    assert "Whether a second rater" not in top_of("two")
    assert "no majority, which judges aren't scored on: 1." in top_of("two")


def test_the_bias_table_keeps_a_judges_family_apart_from_its_own_model():
    runs = [
        run | {"system": ("gpt-4o-mini", "other")[at % 4 < 2]} for at, run in enumerate(labelled_runs(80))
    ]
    said = [
        {"id": run["id"], "judge": name, "verdict": run["judge"]}
        for name in ("gpt-4o", "gpt-4o-mini")
        for run in runs
    ]
    judges = jw.calibrate([run | {"judge": None} for run in runs], verdicts=said).judges
    [table] = bias_table(list(judges.values()))
    cells = {row[0]: dict(zip(table.header, row, strict=True)) for row in table.rows}
    assert cells["gpt-4o"]["self-preference, tolerance 0.05"] == "not-applicable"
    assert " to " in cells["gpt-4o"]["family preference, tolerance 0.05"]
    assert " to " in cells["gpt-4o-mini"]["self-preference, tolerance 0.05"]


def test_the_top_stays_short_with_many_judges():
    runs = labelled_runs(80)
    said = [{"id": run["id"], "judge": f"j{at}", "verdict": run["human"]} for at in range(8) for run in runs]
    jw.calibrate([run | {"judge": None} for run in runs], verdicts=said, out="eval")
    assert all(each in top_of("eval") for each in ("8 of the 8 judges are trusted", "best that is trusted"))
    assert "j7" not in top_of("eval")
    assert all(f"TRUSTED j{at}" in text_of("eval") for at in range(8))


def test_judges_that_are_undecided_are_not_counted_as_failed():
    runs = labelled_runs(40)
    said = [
        {"id": run["id"], "judge": name, "verdict": run["judge"] if name == "fair" else "pass"}
        for name in ("fair", "lenient")
        for run in runs
    ]
    jw.calibrate([run | {"judge": None} for run in runs], verdicts=said, out="eval")
    assert "None of the 2 judges is trusted; 1 is inconclusive." in top_of("eval")


def test_partial_results_say_so_first(server):
    server.respond = lambda call: verdict("pass") if call.number < 2 else Fail(401)
    with pytest.raises(jw.RunStopped):
        jw.score(
            rag_runs(6), rubric="faithfulness", concurrency=1, direct=True, out="eval", **server.options()
        )
    assert 0 < top_of("eval").index("PARTIAL") < top_of("eval").index("faithfulness:")
    assert_rebuilt_alike("eval")


def test_no_text_leaves_out_every_text(judge, tmp_path):
    runs = [
        run
        | {"input": f"CANARY input {at % 7}", "task": f"CANARY input {at % 7}", "success": at % 2 == 0}
        | {"output": "CANARY output", "contexts": ["CANARY passage"], "remark": "CANARY remark"}
        | {"messages": [{"role": "assistant", "content": "CANARY message"}]}
        | {"expected_calls": [{"name": "CANARY_tool", "arguments": {"q": "CANARY argument"}}]}
        | {"system": "ab"[at % 2]}
        for at, run in enumerate(labelled_runs(30))
    ]
    said = [
        {"id": run["id"], "judge": "j", "verdict": run.pop("judge"), "reason": "CANARY why"} for run in runs
    ]
    data = [
        write_jsonl(tmp_path / "runs.jsonl", runs),
        "--verdicts",
        write_jsonl(tmp_path / "said.jsonl", said),
    ]
    judge("score", *data, "--k", "1,3", "--by", "task", "--out", "eval")
    add_label("eval", note="CANARY note")
    jw.write_report("eval")
    for each in (" input", " output", " passage", " why", "_tool"):
        assert f"CANARY{each}" in html_of("eval")
    for command, folder in (
        (["report", "eval"], "eval"),
        (["calibrate", "eval", "--by", "task"], "eval"),
        (["score", "eval", "--by", "task"], "eval"),
        (["compare", "eval", "--out", "sides"], "sides"),
    ):
        assert judge(*command, "--no-text").exit_code == 0
        assert "CANARY" not in html_of(folder)
        assert "made with --no-text" in text_of(folder)


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), ZeroDivisionError()])
def test_a_page_that_fails_loses_no_results_and_leaves_no_old_page(judge, monkeypatch, error):
    def fail(*arguments, **options):
        raise error

    jw.calibrate(labelled_runs(20), out="eval")
    monkeypatch.setattr(render, "render", fail)
    monkeypatch.setattr(pages, "_note_bug", NOTE_BUG)
    done = judge("score", "eval", "--json")
    assert (done.exit_code, "The results are saved" in done.stderr) == (0, True)
    assert json.loads(Path("eval/summary.json").read_text()) == json.loads(done.stdout)
    assert not Path("eval/report.html").exists()


def test_anothers_file_is_never_replaced(judge, tmp_path):
    runs = write_jsonl(tmp_path / "runs.jsonl", labelled_runs(20))
    judge("score", runs, "--out", "other")
    Path("eval").mkdir()
    Path("eval/report.html").write_text("mine")
    done = judge("score", runs, "--out", "eval")
    assert (done.exit_code, "left alone" in done.stderr) == (0, True)
    for out, cause in {
        "eval/report.html": "something else wrote this",
        "other/report.html": "another folder",
        "eval/labels.jsonl": "names the page's file",
        "runs.jsonl/page.html": "in the way",
    }.items():
        refused = judge("report", "eval", "--out", out)
        assert (refused.exit_code, cause in refused.stderr) == (2, True)
    assert judge("report", "eval").exit_code == judge("report", "nowhere").exit_code == 2
    assert html_of("eval") == "mine"
    assert judge("report", "eval", "--out", "to/share.html").stdout.strip() == str(Path("to/share.html"))


def test_report_takes_its_folder_from_the_project_file(judge):
    jw.score(labelled_runs(20), out="eval")
    Path("judge.yaml").write_text("results: eval\nreport: release\nno_text: true\n")
    assert judge("report").exit_code == 0
    assert "made with --no-text" in text_of("eval")


def test_a_page_keeps_to_its_budget_and_says_what_it_left_out(monkeypatch):
    runs = [
        run | {"group": f"g{at % 30}", "output": f"{at} " * 5000} for at, run in enumerate(labelled_runs(200))
    ]
    jw.score(runs, by=["group", "channel"], out="eval")
    assert "leaves out" not in top_of("eval")
    monkeypatch.setattr(render, "MOST_BYTES", limit := 160_000)
    monkeypatch.setattr(render, "SHARES", render.SHARES | {"tables": 0.05})
    assert len(html_of("eval")) > limit
    assert jw.write_report("eval").stat().st_size < limit
    assert "it leaves out some or all of: Slices" in top_of("eval")
    assert "Attempts per task" in text_of("eval")


def test_a_rubric_has_a_heading_only_if_there_is_more_than_its_card_says():
    runs = [{"id": f"r{at}", "output": f"answer {at}"} for at in range(20)]
    verdicts = [
        {"id": run["id"], "rubric": rubric, "judge": judge, "verdict": "pass" if at % 4 else "fail"}
        for at, run in enumerate(runs)
        for rubric, judge in (("tone", "one"), ("depth", "one"), ("depth", "other"))
    ]
    jw.score(runs, verdicts=verdicts, out="eval")
    headings = re.findall(r"<h3>(.*?)</h3>", html_of("eval"))
    assert "depth" in headings
    assert "tone" not in headings
