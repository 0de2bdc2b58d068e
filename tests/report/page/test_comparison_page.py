"""`judge compare --out`, and the folder that it writes."""

import json
from pathlib import Path

import pytest

import judge_workbench as jw
from tests.support.pages import html_of, top_of
from tests.support.runs import write_jsonl

RUNS = [
    {"id": f"{system}{at}", "task": at, "system": system, "success": system == "new" or at % 3 == 0}
    for system in ("old", "new")
    for at in range(30)
]


@pytest.fixture
def runs(tmp_path):
    return write_jsonl(tmp_path / "runs.jsonl", RUNS)


def test_out_has_the_json_and_a_page_that_report_rebuilds(judge, runs):
    done = judge("compare", runs, "--out", "sides", "--json")
    assert json.loads(Path("sides/comparison.json").read_text()) == json.loads(done.stdout)
    assert "BETTER new against old" in top_of("sides")
    written = html_of("sides")
    assert "<svg" in written
    Path("sides/report.html").unlink()
    assert judge("report", "sides").exit_code == 0
    assert html_of("sides") == written


def test_the_top_the_plot_and_the_table_give_a_match_from_the_same_side(tmp_path):
    pairs = [
        {"input": f"q{at}", "output_a": "one", "output_b": "two", "system_a": "able", "system_b": other}
        | {"judge": "b" if at % 10 else "a"}
        for other in ("baker", "charlie")
        for at in range(30)
    ]
    jw.compare(jw.score(pairs, scale="pairwise"), out=tmp_path / "sides")
    assert "baker over able 90% (" in top_of(tmp_path / "sides")
    assert "30 pairs, by the judge; settled" in top_of(tmp_path / "sides")
    assert "baker vs able" in html_of(tmp_path / "sides")
    assert "able vs baker" not in html_of(tmp_path / "sides")


def test_out_replaces_only_an_earlier_comparison(judge, runs):
    jw.score(RUNS, out="eval")
    for name in ("comparison.json", "report.html"):
        Path(name.partition(".")[0]).mkdir()
        Path(name.partition(".")[0], name).write_text("{}")
    Path("data").mkdir()
    write_jsonl(Path("data/runs.jsonl"), RUNS)
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for data, out, cause in (
        (runs, "eval", "a report of its own"),
        (runs, runs, "a file is in the way"),
        ("data", "data", "would change this input"),
        (runs, "comparison", "not a comparison"),
        (runs, "report", "something else wrote this"),
    ):
        refused = judge("compare", data, "--out", out)
        assert (refused.exit_code, cause in refused.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before
    assert [judge("compare", runs, "--out", "sides").exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format": 2}, "has format 2"), ({"comparisons": [{}]}, "damaged"), ({"comparisons": []}, "damaged")],
)
def test_a_newer_or_damaged_comparison_is_refused(judge, runs, change, cause):
    record = jw.compare(runs, out="sides").to_dict()
    Path("sides/comparison.json").write_text(json.dumps(record | change))
    refused = judge("report", "sides")
    assert (refused.exit_code, cause in refused.stderr) == (2, True)
