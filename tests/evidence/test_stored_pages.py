"""A stored page is renewed, or marked, whatever has happened to its folder since."""

import json
import shutil
from pathlib import Path

import pytest

import judge_workbench as jw
from tests.support.evidence import fill_sheet, write_runs
from tests.support.pages import html_of, top_of


def check_out_with_crlf():
    for path in Path().rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))


def label(judge, folder, fails, *draw):
    assert judge("label", folder, *draw, "--export", "sheet.csv").exit_code == 0
    fill_sheet("sheet.csv", "filled.csv", fails)
    Path("sheet.csv").unlink()
    assert judge("label", folder, "--rater", "rater-1", "--import", "filled.csv").exit_code == 0


def test_every_stored_file_survives_a_crlf_checkout(judge):
    jw.score(write_runs("old.jsonl", 40, "v0", judge_fails=3), out="old", no_text=True)
    jw.score(write_runs("runs.jsonl", 40, judge_fails=2), out="eval")
    label(judge, "eval", 2, "-n", 20)
    Path("policy.yaml").write_text("gates:\n  - metric: verdict.corrected\n    min: 0.1\n")
    commands = [
        ["calibrate", "eval"],
        ["score", "runs.jsonl", "--out", "eval"],
        ["compare", "old", "eval", "--out", "sides"],
        ["gate", "policy.yaml", "eval", "--out", "release"],
        ["validate", "release"],
        ["failures", "eval"],
    ]
    before = [judge(*each, "--json") for each in commands]
    check_out_with_crlf()
    assert json.loads(judge("validate", "release", "--json").stdout)["page"]["current"]
    after = [judge(*each, "--json") for each in commands]
    assert [each.exit_code for each in after] == [each.exit_code for each in before]
    assert [each.stdout for each in after[:-1]] == [each.stdout for each in before[:-1]]
    assert not any(json.loads(after[-1].stdout)["changes"].values())
    assert not any("something else wrote" in each.stderr for each in after)

    check_out_with_crlf()
    label(judge, "eval", 9, "-n", 10)
    assert "OUT OF DATE" in top_of("eval")
    assert "stays so" in judge("report", "old").stderr
    check_out_with_crlf()
    assert judge("report", "eval").exit_code == 0
    assert "Answer " in html_of("eval")
    check_out_with_crlf()
    assert judge("report", "eval", "--no-text").exit_code == 0
    assert "Answer " not in html_of("eval")


@pytest.fixture
def compared(judge):
    jw.score(write_runs("work-old.jsonl", 60, "v1", judge_fails=6), out="work/old")
    jw.score(write_runs("work-new.jsonl", 60, "v2", judge_fails=1), out="work/new")
    jw.compare("work/old", "work/new", out="work/sides")
    assert "BETTER" in top_of("work/sides")


def test_a_comparison_follows_its_sides_into_another_checkout(judge, compared):
    Path("work").rename("moved")
    label(judge, "moved/old", 1, "-n", 60)
    label(judge, "moved/new", 7, "-n", 60)
    assert judge("report", "moved/sides").exit_code == 0
    assert ("WORSE" in top_of("moved/sides"), "OUT OF DATE" in top_of("moved/sides")) == (True, False)


def _without_sources():
    path = Path("work/sides/comparison.json")
    record = json.loads(path.read_bytes())
    del record["made_from"]
    path.write_text(json.dumps(record))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: shutil.rmtree("work/old"), "old is no longer where it was"),
        (lambda: jw.score(write_runs("v3.jsonl", 60, "v3", 9), out="work/new"), "new holds other runs"),
        (_without_sources, "say where its sides are"),
    ],
)
def test_a_comparison_that_cannot_be_made_again_is_marked(judge, compared, change, cause):
    change()
    assert judge("report", "work/sides").exit_code == 0
    assert all(each in top_of("work/sides") for each in ("OUT OF DATE", cause, "BETTER"))
