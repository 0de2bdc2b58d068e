import json
import re
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from judge_workbench.decision.evaluation import schema
from judge_workbench.decision.evaluation.decision import Node
from judge_workbench.decision.evaluation.document import digest_of, with_evidence
from judge_workbench.decision.evaluation.evidence import evidence_of
from judge_workbench.decision.evaluation.validation import validate
from judge_workbench.report.evaluation import page
from tests.support.reports import DAY, GATES, gated, runs, signed, signed_again


def report_of(*arguments, **options):
    return json.loads(
        json.dumps(with_evidence({}, evidence_of(*gated(*arguments, **options)).to_dict(), str(DAY)))
    )


@cache
def _draft():
    return json.dumps(report_of())


def draft():
    return json.loads(_draft())


def put(report, path, value):
    *parents, last = (int(each) if each.isdecimal() else each for each in re.findall(r"[\w-]+", path))
    reduce(getitem, parents, report)[last] = value
    return report


def broken(report, day=DAY):
    return {(each.rule, each.path.removeprefix("$.")) for each in validate(report, day).violations}


def test_the_published_schema_is_current_and_sound():
    published = json.loads(Path(schema.__file__).with_name("evaluation.schema.json").read_bytes())
    assert published == schema.json_schema(), "renew it with `make docs`"
    Draft202012Validator.check_schema(published)


def test_a_draft_is_valid_and_only_a_signed_release_approves():
    refusal = signed_again(put(signed(draft()), "decision.outcome", "no-release"))
    found = [validate(each, DAY) for each in (draft(), refusal, signed(draft()))]
    assert [(each.valid, each.approved) for each in found] == [
        (True, False),
        (True, False),
        (True, True),
    ]


@pytest.mark.parametrize(
    ("path", "value", "rule", "at"),
    [
        ("blockers[0].status", "open", "open-blocker", None),
        ("findings[0].severity", "critical", "critical-finding", "findings[0].status"),
        ("findings[1].severity", "critical", "critical-finding", "findings[1].status"),
        ("conditions", [], "no-conditions", None),
        ("outcome", "release", "has-conditions", "conditions"),
        ("actions[0].owner", None, "unowned-action", None),
        ("actions[0].due", None, "unowned-action", None),
        ("actions[0].owner", " \t\u200b", "blank", None),
        ("actions[0].owner", "TBD", "blank", None),
        ("sign_off[0].name", "", "blank", None),
        ("residual_risks[0].accepted_on", None, "unsigned-risk", None),
        ("residual_risks", [], "unsigned-risk", "findings[1].status"),
        ("sign_off", [], "unsigned", None),
        ("sign_off[0].evidence_digest", "0123456789abcdef", "stale-sign-off", None),
        ("sign_off[0].date", "2025-03-03", "future-date", None),
        ("sign_off[0].date", "2025-02-28", "early-sign-off", None),
        ("outcome", None, "incomplete", None),
        ("stands_for", " ", "incomplete", None),
        ("risk_level", None, "incomplete", None),
        ("actions[0].finding", "F9", "dangling-reference", None),
        ("findings[0].gate", "gate-9", "dangling-reference", None),
        ("conditions[0].id", " a1", "duplicate-id", None),
        ("actions[0].due", "2025-02-30", "schema", None),
        ("actions[0].due", "1/4/2025", "schema", None),
        ("blocker", [{"id": "B2", "status": "open"}], "schema", None),
    ],
)
def test_each_rule_on_the_decision_has_a_report_that_breaks_it_alone(path, value, rule, at):
    assert broken(signed_again(put(signed(draft()), f"decision.{path}", value))) == {
        (rule, f"decision.{at or path}")
    }


@pytest.mark.parametrize(
    ("path", "value", "rule", "at"),
    [
        ("gates[0].policy.expires", "2025-02-28", "lapsed-threshold", None),
        ("population.suites[1].runs", 21, "counts", "population.runs"),
        ("judges[0].counts.unscored", 1, "counts", "judges[0].counts.items"),
        ("gates[2].slices[0].counts.runs", 99, "counts", "gates[2].counts.runs"),
        ("gates[0].counts.scored", 81, "counts", None),
        ("gate_counts.hard.pass", 5, "counts", None),
        ("gates[0].policy.min", 0.99, "gate-status", "gates[0].checks[0].status"),
        ("gates[3].policy.max_drop", 0.0, "gate-status", "gates[3].checks[0].status"),
        ("gates[1].checks[0].occurrences", 1, "gate-status", "gates[1].checks[0].status"),
        ("gates[0].obstacles", [{"kind": "sample", "reason": "few"}], "gate-status", "gates[0].status"),
        ("gates[0].estimate.value", 0.88, "gate-status", "gates[0].estimate"),
        ("gates[0].hard", False, "gate-status", None),
        ("status", "fail", "overall-status", None),
        ("metrics[0].estimate.value", 0.1, "interval", "metrics[0].estimate"),
        ("rates[0].production.high", None, "interval", "rates[0].production"),
        ("gates[0].checks[0].decided_on", [0.87, 0.88], "interval", None),
        ("none_failed[0].gate", "gate-9", "dangling-reference", None),
    ],
)
def test_each_rule_on_the_evidence_holds_even_with_a_forged_digest(path, value, rule, at):
    edited = put(signed(draft()), f"evidence.{path}", value)
    assert broken(edited) == {(rule, f"evidence.{at or path}"), ("edited-evidence", "evidence")}
    assert broken(signed(edited)) == {(rule, f"evidence.{at or path}")}


@pytest.mark.parametrize("gate", [{"min": 0.99}, {"min": 0.87}, {"min": 0.5, "metric": "absent"}])
def test_no_release_rests_on_a_hard_gate_that_failed_or_is_undecided(gate):
    report = report_of(gates=[{"metric": "success"} | gate])
    assert (broken(report), len(validate(report, DAY).against_release)) == (set(), 1)
    assert broken(signed(report)) == {("hard-gate", "evidence.gates[0].status")}
    assert not broken(signed_again(put(report, "decision.outcome", "no-release")))


@pytest.mark.parametrize("data", [runs(suite="exploratory"), runs()])
def test_exploratory_runs_alone_carry_no_release(data):
    report = report_of(data, gates=[{"metric": "success", "min": 0.1, "suite": "exploratory", "hard": False}])
    assert broken(signed(report)) == {("exploratory-only", "evidence.population.suites")}


def test_an_approval_lapses_with_its_threshold_and_a_refusal_stays_on_record():
    report, later = signed(report_of(gates=[GATES[0] | {"expires": str(DAY)}])), DAY.replace(day=2)
    assert (broken(report), broken(report, later)) == (
        set(),
        {("lapsed-threshold", "evidence.gates[0].policy.expires")},
    )
    assert not broken(signed_again(put(report, "decision.outcome", "no-release")), later)


def test_every_violation_is_listed_and_coherence_runs_past_the_schema():
    report = signed(draft())
    report["decision"] |= {"outcome": "Conditional Release", "blockers": {"id": "B1"}, "sign_off": "me"}
    del report["decision"]["findings"][0]["summary"], report["decision"]["residual_risks"][0]["accepted_by"]
    misshapen = ("outcome", "blockers", "sign_off", "findings[0].summary")
    assert broken(report) == {("schema", f"decision.{each}") for each in misshapen} | {
        ("open-blocker", "decision.blockers.status"),
        ("unsigned", "decision.sign_off"),
        ("unsigned-risk", "decision.residual_risks[0].accepted_by"),
        ("unsigned-risk", "decision.findings[1].status"),
    }


def test_a_misshapen_part_of_the_evidence_leaves_the_rules_on_the_others():
    report = report_of(gates=[{"metric": "success", "min": 0.99}, {"metric": "success", "min": 0.1}])
    del report["evidence"]["provenance"], report["evidence"]["gates"][1]["reason"]
    assert broken(signed(report)) == {
        ("schema", "evidence.provenance"),
        ("schema", "evidence.gates[1].reason"),
        ("hard-gate", "evidence.gates[0].status"),
    }


def test_a_gate_that_meets_the_schema_and_cannot_be_read_is_no_way_past_the_rules():
    report = put(draft(), "evidence.gates[0].counts.unscored", 1e300)
    assert broken(signed(report)) == {("schema", "evidence.gates[0].counts.unscored")}


def test_evidence_may_hold_more_than_the_schema_lists():
    report = draft()
    for place in ("", "provenance.data", "gates[0].counts", "gates[0].policy", "metrics[0].estimate"):
        put(report, f"evidence.{place}.later", [1])
    put(report, "evidence.population.skipped_rows", "some")
    found = validate(signed(report), DAY)
    assert (found.approved, "Hard gates:" in page(report, found)) == (True, True)


def test_a_formatter_leaves_the_digest_alone():
    evidence = draft()["evidence"]
    text = json.dumps(evidence, sort_keys=True)
    again = json.loads(text, parse_float=lambda each: json.loads(f"{float(each):.15g}"))
    assert json.dumps(again) != text
    assert digest_of(again) == digest_of(evidence)


@cache
def paths_in(part):
    return [each.path for each in Node(signed(draft()))[part].everything() if '["' not in each.path]


@settings(max_examples=50)
@given(st.data(), st.sampled_from([None, True, -1, 10**400, 0.5, "", "<script>", [], [None], {}, [{}]]))
def test_whatever_is_typed_anywhere_is_judged_and_shown_as_text(data, value):
    report = signed(draft())
    part = data.draw(st.sampled_from(["decision", "evidence"]))
    put(report, data.draw(st.sampled_from(paths_in(part))), value)
    found = validate(signed(report) if part == "evidence" else report, DAY)
    html = page(report, found)
    assert "<script" not in html
    assert ("<h2>Invalid</h2>" in html, "banner good" in html) == (not found.valid, found.approved)
