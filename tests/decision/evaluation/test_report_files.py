import json
from pathlib import Path

import pytest

import judge_workbench as jw
from judge_workbench.errors import InputError
from judge_workbench.report.evaluation import write_evaluation
from tests.support.reports import DAY, gated, runs, signed

OUT = Path("out")
REPORT, PAGE = OUT / "evaluation.json", OUT / "evaluation.html"


@pytest.fixture
def report(judge):
    assert write_evaluation(OUT, *gated()) == [REPORT, PAGE]
    return read()


def read():
    return json.loads(REPORT.read_bytes())


def save(report, encoding="utf-8"):
    REPORT.write_text(json.dumps(report), encoding=encoding)


def test_a_draft_is_signed_and_its_page_renewed(judge, report):
    assert json.loads((OUT / report["$schema"]).read_bytes()) == json.loads(
        judge("validate", "--schema").stdout
    )
    result = judge("validate", OUT)
    assert (result.exit_code, "approves nothing" in result.stdout, "representative" in result.stdout) == (
        0,
        True,
        True,
    )
    save(signed(report), "utf-16")
    assert "out of date" in judge("validate", REPORT).stdout
    assert "<h2>Draft</h2>" in PAGE.read_text(encoding="utf-8")
    found = json.loads(judge("validate", OUT, "--page", "--json").stdout)
    assert (found["approved"], found["page"]["current"]) == (True, True)
    assert "<h2>Conditional release</h2>" in PAGE.read_text(encoding="utf-8")


def test_a_sign_off_survives_another_day_and_not_other_evidence(judge, report, caplog):
    save(signed(report))
    write_evaluation(OUT, *gated(day=DAY.replace(year=2026)))
    assert (read()["generated"], judge("validate", OUT).exit_code) == ("2025-03-01", 0)
    write_evaluation(OUT, *gated(runs(output="another answer")))
    assert "signed on other evidence" in caplog.text
    assert read()["decision"] == report["decision"]
    result = judge("validate", OUT)
    assert (result.exit_code, "$.decision.sign_off[0].evidence_digest" in result.stdout) == (1, True)
    html = PAGE.read_text(encoding="utf-8")
    assert html.index("signed on other evidence") < html.index("<h2>Decision")


@pytest.mark.parametrize(
    "decision", [None, "ship it", {"outcome": 7, "own": ["Łódź \ud83d\x1b", 10**30, 0.1, {}]}]
)
def test_regenerating_keeps_all_that_people_wrote(report, decision):
    save(report | {"decision": decision, "minutes": {"a": [[[[[[1]]]]]]}})
    write_evaluation(OUT, *gated())
    assert (read()["decision"], read()["minutes"]) == (decision, {"a": [[[[[[1]]]]]]})


def test_edited_evidence_is_restored_and_the_edit_kept_aside(report):
    save(report | {"evidence": report["evidence"] | {"gaps": ["mine"]}})
    edited = REPORT.read_bytes()
    write_evaluation(OUT, *gated())
    assert read() == report
    assert [each.read_bytes() for each in OUT.glob("evaluation-edited-*.json")] == [edited]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"decision": {\n"outcome": "release",}}', "line 2"),
        (b'{"decision": {"blockers": [1], "blockers": []}}', '"blockers" is twice'),
        (b'{"decision": NaN}', "not a number"),
        (b'{"decision": 1e999}', "not a number"),
        (b'{"decision": "caf\xe9 caf\xc3\xa9"}', "UTF-8"),
        (b'{"format": 2, "decision": {}}', "format 2"),
        (b'{"decision":' + b"[" * 200 + b"]" * 200 + b"}", "nested"),
        (b"[]", "not a JSON object"),
        (b" ", "empty"),
    ],
)
def test_a_report_that_cannot_be_read_is_never_overwritten(judge, content, cause):
    OUT.mkdir()
    REPORT.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        write_evaluation(OUT, *gated())
    result = judge("validate", OUT)
    assert (result.exit_code, cause in result.stderr, REPORT.read_bytes()) == (2, True, content)


@pytest.mark.parametrize("name", ["evaluation.json", "evaluation.html", "evaluation.schema.json"])
def test_another_tools_file_is_left_alone(judge, name):
    OUT.mkdir()
    (OUT / name).write_text("{}")
    with pytest.raises(InputError, match=name):
        write_evaluation(OUT, *gated())
    assert [each.read_text() for each in OUT.iterdir()] == ["{}"]


def test_a_percentile_that_fails_with_no_interval_makes_a_valid_report(judge):
    slow = runs(latency_s=9)[:30]
    write_evaluation(OUT, *gated(slow, gates=[{"metric": "latency.p95", "max": 2}]))
    (gate,) = read()["evidence"]["gates"]
    assert (gate["status"], gate["estimate"]["low"], judge("validate", OUT).exit_code) == ("fail", None, 0)


def test_the_page_calls_a_quality_target_missed_and_not_failed(judge):
    write_evaluation(OUT, *gated(gates=[{"metric": "success", "min": 0.99, "hard": False, "owner": "<i>"}]))
    html = PAGE.read_text(encoding="utf-8")
    assert (">missed</span>" in html, ">fail</span>" in html, "Owner: &lt;i&gt;" in html) == (
        True,
        False,
        True,
    )


@pytest.mark.parametrize("name", ["gate.json", "junit.xml", "gate.md", "evaluation.schema.json"])
def test_another_file_of_the_gate_is_not_taken_for_the_report(judge, name):
    jw.gate({"gates": [{"metric": "success", "min": 0.5}]}, jw.score(runs()), out=OUT)
    result = judge("validate", OUT / name)
    assert (result.exit_code, str(REPORT) in result.stderr) == (2, True)
