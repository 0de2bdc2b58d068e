"""A judged metric gates only on people's labels. Those here are constructed, and stand in for them."""

import json

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

import judge_workbench as jw
from judge_workbench.labelling.draws import new_draw
from judge_workbench.records.label import Entry, Label
from judge_workbench.stats.significance import tail_at
from judge_workbench.workflows.label import open_rubric
from tests.support.gates import decided, obstacles, status
from tests.support.runs import rag_runs
from tests.support.server import Say


def judged(passed, failed=0, unscored=0, **columns):
    said = ["pass"] * passed + ["fail"] * failed + [""] * unscored
    return [{"id": f"r{at}", "output": "answer", "judge": each, **columns} for at, each in enumerate(said)]


def calibrated(folder, runs=None, wrong_every=40, source="human", **options):
    runs, other = runs or judged(200, 200), {"pass": "fail", "fail": "pass"}
    labels = folder.with_suffix(".csv")
    truth = [other[each["judge"]] if at % wrong_every == 1 else each["judge"] for at, each in enumerate(runs)]
    rows = (f"r{at},rater-1,{each},{source}\n" for at, each in enumerate(truth))
    labels.write_text("id,rater,label,source\n" + "".join(rows))
    jw.calibrate(runs, labels=labels, out=folder, **options)
    return folder / "calibration.json"


@pytest.fixture(scope="module")
def trusted(tmp_path_factory):
    return calibrated(tmp_path_factory.mktemp("calibrated") / "eval")


def test_a_trusted_judge_can_pass_or_fail_a_system(trusted):
    found = [
        decided(jw.score(judged(*each), calibration=trusted), metric="verdict", min=0.7)
        for each in ((90, 10), (40, 60))
    ]
    assert [each["status"] for each in found] == ["pass", "fail"]
    assert found[0]["evidence"] == [{"rubric": "verdict", "calibration": "trusted", "basis": "calibration"}]


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (None, "has no calibration. Run `judge label`"),
        ({"judge_version": "older"}, "stale calibration, as this changed: the judge's version"),
        ({"wrong_every": 2}, "is untrusted"),
        ({"runs": judged(5, 5)}, "inconclusive calibration"),
        ({"source": "model"}, "calibrated on model labels"),
        ({"source": "constructed"}, "calibrated on constructed labels"),
    ],
)
def test_any_other_judge_is_refused_either_way(tmp_path, how, words):
    record = how and calibrated(tmp_path / "eval", **how)
    good, bad = (jw.score(judged(*each), calibration=record) for each in ((100, 0), (10, 90)))
    for metric in ("verdict", "pass_rate"):
        for limit in ({"min": 0.5}, {"never": True}, {"max_drop": 0.2}):
            for runs in (good, bad):
                found = decided(runs, good, metric=metric, **limit)
                assert (found["status"], obstacles(found)) == ("inconclusive", ["evidence"])
                assert words in found["reason"]


def test_only_the_metrics_that_rest_on_a_judge_need_evidence(server):
    messages = [
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": "{}"}}]}
    ]
    run = {
        "input": "q",
        "success": True,
        "messages": [*messages, {"role": "tool", "tool_call_id": "1", "content": "ok"}],
    }
    runs = [run | {"id": f"r{at}", "contexts": ["c"], "output": "a"} for at in range(30)]
    result = jw.score(
        runs, rubric=["trajectory", "faithfulness"], pass_if="success", **server.options("openai")
    )
    metrics = ("layers.task", "pass_rate", "layers.trajectory", "layers.all", "hallucination_rate")
    found = [decided(result, metric=each, min=0.5) for each in metrics]
    assert [[own["rubric"] for own in each["evidence"]] for each in found] == [
        [],
        [],
        ["trajectory"],
        ["trajectory"],
        ["faithfulness"],
    ]
    assert [each["status"] for each in found] == ["pass"] * 2 + ["inconclusive"] * 3


def test_unscored_verdicts_take_the_bad_end(trusted):
    found = decided(jw.score(judged(96, 0, 4), calibration=trusted), metric="verdict", min=0.93)
    assert found["status"] == "inconclusive"
    assert found["checks"][0]["decided_on"] == pytest.approx(
        [proportion_confint(96, 100, method="wilson")[0], 1]
    )


def test_an_unscored_grade_takes_the_end_of_its_scale():
    def graded(last):
        grades = [4, 5, 3] * 30 + [last] * 3
        return jw.score([{"id": f"r{at}", "judge": each} for at, each in enumerate(grades)], scale="1..5")

    found = decided(graded(""), metric="verdict.mean", min=3)
    ends = [graded(1).metrics["verdict.mean"].low, graded(5).metrics["verdict.mean"].high]
    assert (found["checks"][0]["decided_on"], obstacles(found)) == (pytest.approx(ends), ["evidence"])


def test_an_unscored_answer_stands_for_as_many_claims_as_the_others_have(server):
    def with_last(reply):
        replies = {"answer 0": claims(), "answer 9": reply}
        server.respond = lambda call: replies.get(call.part("answer"), claims("pass", "pass", "fail"))
        return jw.score(rag_runs(10, input=reply.text), rubric="faithfulness-claims", **server.options())

    def claims(*said):
        return Say(json.dumps({"claims": [{"claim": "c", "reason": "r", "verdict": each} for each in said]}))

    key = "faithfulness-claims.units"
    found = decided(with_last(Say("no verdict")), metric=key, min=0.1)
    worst, best = (with_last(claims(*[each] * 3)).metrics[key] for each in ("fail", "pass"))
    assert found["counts"] == {"runs": 10, "scored": 8, "unscored": 1, "tasks": 8}
    assert found["checks"][0]["decided_on"] == pytest.approx([worst.low, best.high])


def test_runs_unlike_the_calibrated_ones_are_pointed_out(trusted):
    found = decided(
        jw.score(judged(100, output="longer answer"), calibration=trusted), metric="verdict", min=0.5
    )
    assert (found["status"], "look unlike" in found["notes"][0]) == ("pass", True)


def test_a_baseline_needs_the_same_judge(trusted):
    new = jw.score(judged(270, 30), calibration=trusted)
    assert status(new, judged(270, 30), metric="verdict", max_drop=0.03) == "pass"
    found = decided(new, jw.score(judged(270, 30), judge_version="older"), metric="verdict", max_drop=0.03)
    assert (found["status"], "the judges differ" in found["reason"]) == ("inconclusive", True)


def test_error_rates_carry_over_only_if_the_policy_accepts_that(trusted, tmp_path):
    def outcome(record, **more):
        return decided(
            jw.score(judged(270, 30), calibration=record), metric="verdict.corrected", min=0.7, **more
        )

    assert "`carry_error_rates: true`" in outcome(trusted)["reason"]
    accepted = outcome(trusted, carry_error_rates=True)
    assert (accepted["status"], accepted["evidence"][0]["basis"]) == ("pass", "error rates")
    others = ({"source": "model"}, {"judge_version": "older"})
    for record in (None, *(calibrated(tmp_path / f"eval{at}", **each) for at, each in enumerate(others))):
        refused = outcome(record, carry_error_rates=True)
        assert (refused["status"], obstacles(refused)) == ("inconclusive", ["evidence"])


def label(folder, size, upto=None, source="human", unsure=0):
    """People agree with the judge, except on every tenth run, which they fail."""
    opened = open_rubric(folder, None)
    draw = new_draw(opened.assessment, opened.source.dataset.runs, opened.source.draws, size=size, seed=0)
    opened.folder.add_draw(draw)
    said = opened.assessment.leading.judgements
    truth = {each: "fail" if each.endswith("0") else said[each].verdict or "pass" for each in draw.ids[:upto]}
    opened.folder.label_log.append(
        [
            Entry(
                Label(each, "rater-1", "" if at < unsure else value, draw=draw.id, source=source),
                "cant-tell" if at < unsure else "label",
            )
            for at, (each, value) in enumerate(truth.items())
        ]
    )
    return jw.score(folder)


@pytest.fixture
def folder(tmp_path):
    jw.score(judged(800, 100, 100), out=tmp_path / "eval")
    return tmp_path / "eval"


def test_labels_of_these_runs_need_no_calibration_and_cover_the_unscored(folder):
    runs = label(folder, 150)
    found = decided(runs, metric="verdict.corrected", min=0.6, min_tasks=150)
    assert (found["status"], found["estimate"]) == ("pass", runs.metrics["verdict.corrected"].to_dict())
    assert status(runs, metric="verdict.corrected", min=0.95) == "fail"
    assert obstacles(decided(runs, metric="verdict.corrected", min=0.6, min_tasks=151)) == ["sample"]
    assert "more labels" in decided(runs, metric="verdict.corrected", min=0.79)["reason"]
    assert "Or gate on verdict.corrected" in decided(runs, metric="verdict", min=0.6)["reason"]


@pytest.mark.parametrize(
    ("how", "kind"),
    [({"source": "model"}, "evidence"), ({"upto": 120}, "partial"), ({"unsure": 15}, "unscored")],
)
def test_labels_that_fall_short_give_no_pass(folder, how, kind):
    found = decided(label(folder, 150, **how), metric="verdict.corrected", min=0.3)
    assert (found["status"], obstacles(found)) == ("inconclusive", [kind])


def test_a_second_draw_is_a_second_look(folder):
    label(folder, 80)
    runs = label(folder, 80)
    usual = runs.metrics["verdict.corrected"]
    found = decided(runs, metric="verdict.corrected", min=usual.low - 1e-6)
    wider = runs._scored.evidence["verdict"].correction.estimates(tail=0.0125)["verdict.corrected"]
    assert (found["status"], found["estimate"]) == ("inconclusive", wider.to_dict())
    assert "look 2 at the labels, so the interval is 97.5%" in found["notes"][0]
    assert 0.0499 < np.sum([tail_at(look) for look in range(1, 2000)]) < 0.05


def test_a_corrected_difference_needs_evidence_on_both_sides(folder, tmp_path):
    new = label(folder, 200)
    for source, expected in (("human", "pass"), ("model", "inconclusive")):
        jw.score(judged(800, 100, 100), out=tmp_path / source)
        old = label(tmp_path / source, 200, source=source)
        assert status(new, old, metric="verdict.corrected", max_drop=0.2) == expected
    assert status(new, judged(800, 100, 100), metric="verdict.corrected", max_drop=0.2) == "inconclusive"


def test_a_trusted_judge_cannot_pass_what_the_labels_of_these_runs_fail(trusted):
    runs = [each | {"human": "fail" if at % 2 else "pass"} for at, each in enumerate(judged(100))]
    fooled = jw.score(runs, calibration=trusted)
    for limit in ({"min": 0.8}, {"never": True}):
        found = decided(fooled, metric="verdict", **limit)
        assert (found["status"], found["reason"].startswith("By people's labels")) == ("fail", True)
    assert [status(fooled, metric="verdict", **each) for each in ({"min": 0.5}, {"max": 0.8})] == [
        "inconclusive",
        "inconclusive",
    ]
    agreed = jw.score(judged(100, human="pass"), calibration=trusted)
    assert status(agreed, metric="verdict", never=True) == "pass"
