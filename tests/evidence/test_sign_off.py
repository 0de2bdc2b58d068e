"""A sign-off is bound to the decision and to the evidence."""

import json
from datetime import date
from pathlib import Path

import pytest

from judge_workbench.decision.evaluation.validation import validate
from judge_workbench.report.evaluation import write_evaluation
from tests.support.reports import DAY, gated, runs, signed, signed_again

REPORT = Path("out/evaluation.json")


def read():
    return json.loads(REPORT.read_bytes())


def save(report):
    REPORT.write_text(json.dumps(report))


def rules(report):
    return [each.rule for each in validate(report, date(2025, 6, 1)).violations]


@pytest.fixture(scope="module")
def approved(tmp_path_factory):
    path, _ = write_evaluation(tmp_path_factory.mktemp("report"), *gated())
    return json.dumps(signed(json.loads(path.read_bytes())))


def test_a_signed_refusal_cannot_be_edited_into_a_release(judge):
    write_evaluation(REPORT.parent, *gated())
    report = read()
    said = {"informs": "launch", "rationale": "As discussed.", "stands_for": "chats", "risk_level": "high"}
    report["decision"] |= {"outcome": "no-release", **said}
    save(report)
    printed = json.loads(judge("validate", "out", "--json").stdout)
    digests = {key: printed[key] for key in ("evidence_digest", "decision_digest")}
    assert json.dumps(digests)[1:] in printed["violations"][0]["message"]
    report["decision"]["sign_off"] = [{"name": name, "date": str(DAY), **digests} for name in ("one", "two")]
    save(report)
    assert judge("validate", "out").exit_code == 0
    report["decision"]["outcome"] = "release"
    save(report)
    found = json.loads(judge("validate", "out", "--page", "--json").stdout)
    assert (found["approved"], [each["rule"] for each in found["violations"]]) == (
        False,
        ["stale-sign-off"] * 2,
    )
    assert "<h2>Invalid</h2>" in REPORT.with_suffix(".html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "edit",
    [
        lambda report: report["decision"]["conditions"][0].update(summary="Any language."),
        lambda report: report["decision"]["residual_risks"][0].update(accepted_by="someone-else"),
        lambda report: report["decision"]["findings"][0].update(severity="note"),
        lambda report: report["decision"]["actions"].clear(),
        lambda report: report["decision"].update(risk_level="low"),
        lambda report: report["decision"].update({"x-waivers": ["gate-1"]}),
        lambda report: report.update({"x-waivers": ["gate-1"]}),
        lambda report: report.update(generated="2025-01-01"),
    ],
)
def test_it_covers_all_that_people_wrote(approved, edit):
    report = json.loads(approved)
    edit(report)
    assert rules(report) == ["stale-sign-off"]
    assert rules(signed_again(report)) == []


def test_layout_and_the_guide_are_not_signed(approved):
    assert rules(json.loads(json.dumps(json.loads(approved) | {"guide": {}}, sort_keys=True))) == []


def test_it_cannot_be_older_than_renewed_evidence(judge):
    write_evaluation(REPORT.parent, *gated())
    write_evaluation(REPORT.parent, *gated(runs(output="another answer"), day=date(2025, 3, 2)))
    assert rules(signed(read())) == ["early-sign-off"]


def test_one_on_the_evidence_alone_opens_and_needs_signing_again(judge, approved):
    report = json.loads(approved)
    del report["decision"]["sign_off"][0]["decision_digest"]
    REPORT.parent.mkdir()
    save(report)
    result = judge("validate", "out", "--page")
    assert (result.exit_code, rules(report), read()) == (1, ["stale-sign-off"], report)
    assert "needs signing again" in " ".join(result.stdout.split())
    assert "Hard gates" in REPORT.with_suffix(".html").read_text(encoding="utf-8")
