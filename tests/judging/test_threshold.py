import pytest

import judge_workbench as jw
from judge_workbench.judging.regrade import remapped, under_threshold, without_threshold
from judge_workbench.records import JudgeInfo, Judgement, Scale, Status, Verdicts
from judge_workbench.rubrics import find_rubric, parse_rubric
from judge_workbench.rubrics.rubric import Threshold
from tests.support.runs import rag_runs
from tests.support.server import verdict
from tests.support.tuning import chance_tokens


def with_threshold(name, threshold, judge="j"):
    return f"{find_rubric(name).source}\nthresholds:\n  {judge}: {threshold}\n"


def verdicts(*said, name="j"):
    judgements = {str(at): Judgement(Status.SCORED, *each) for at, each in enumerate(said)}
    return Verdicts(JudgeInfo(name=name, kind="recorded", fingerprint="abc"), judgements)


@pytest.mark.parametrize(("grade", "wanted"), [(4, [1, 2, 2, 4]), (2, [1, 3, 3, 4])])
def test_only_grades_that_change_side_move_and_they_can_be_restored(grade, wanted):
    rubric, before = (
        parse_rubric(with_threshold("relevance", {"grade": grade}), "r"),
        verdicts([1], [2], [3], [4]),
    )
    after = under_threshold(before, rubric)
    assert [each.verdict for each in after.judgements.values()] == wanted
    assert after.judge.fingerprint != before.judge.fingerprint
    assert under_threshold(after, rubric) == after
    assert without_threshold(after) == before
    assert rubric.fingerprint == find_rubric("relevance").fingerprint
    assert under_threshold(verdicts([3], name="other"), rubric) == verdicts([3], name="other")


def test_a_verdict_without_a_probability_is_unscored_and_kept():
    rubric = parse_rubric(with_threshold("faithfulness", {"probability": 0.8}), "r")
    before = verdicts(["pass", 0.8], ["pass", 0.7], ["pass"])
    after = under_threshold(before, rubric)
    assert [(each.status, each.verdict, each.said) for each in after.judgements.values()] == [
        ("scored", "pass", None),
        ("scored", "fail", "pass"),
        ("no_probability", None, "pass"),
    ]
    assert without_threshold(after) == before


def test_continuous_scores_keep_their_order():
    scale = Scale("interval", (0.0, 1.0), 0.5)
    scores = [0.0, 0.4, 0.7999999, 0.8, 0.9, 1.0]
    found = [remapped(Judgement(Status.SCORED, each), Threshold(0.5, 0.8), scale).verdict for each in scores]
    assert found == pytest.approx([0, 0.25, 0.5, 0.5, 0.75, 1])
    assert list(map(scale.passes, found)) == [False] * 3 + [True] * 3


def test_a_threshold_buys_no_call_and_makes_a_calibration_stale(server, tmp_path):
    server.respond = lambda call: verdict("pass", tokens=chance_tokens("pass", 0.7))
    out, strict = tmp_path / "eval", tmp_path / "strict.yaml"
    strict.write_text(with_threshold("faithfulness", {"probability": 0.9}, "openai/gpt-4o-mini"))
    jw.calibrate(rag_runs(3, human="pass"), rubric="faithfulness", out=out, probes=0, **server.options())
    # An empty cache shows that the folder's own verdicts are enough.
    after = jw.score(out, rubric=strict, cache=tmp_path / "empty")
    assert after.metrics["faithfulness"].value == 0
    assert "threshold" in after.to_dict()["rubrics"]["faithfulness"]["calibrated"]["changed"][0]
    assert list(after.verdicts()["said"]) == ["pass"] * 3
    strict.write_text(find_rubric("faithfulness").source)
    again = jw.score(out, rubric=strict, cache=tmp_path / "empty")
    assert again.metrics["faithfulness"].value == 1
    assert again.to_dict()["rubrics"]["faithfulness"]["calibration"] != "stale"
    assert len(server.calls) == 3


def test_the_probes_see_the_threshold(server, tmp_path):
    """The model always says pass, and only its probability shows that it noticed a planted defect."""

    def respond(call):
        fits = call.part("passage").split()[-1] in call.part("answer").split()
        return verdict("pass", tokens=chance_tokens("pass", 0.95 if fits else 0.6))

    server.respond, strict = respond, tmp_path / "strict.yaml"
    strict.write_text(with_threshold("faithfulness", {"probability": 0.9}, "openai/gpt-4o-mini"))
    plain, tuned = (
        jw.calibrate(rag_runs(3, human="pass"), rubric=each, probes=2, **server.options()).to_dict()
        for each in ("faithfulness", strict)
    )
    assert plain["judges"][0]["controls"]["sensitivity"] != tuned["judges"][0]["controls"]["sensitivity"]


def test_a_threshold_for_another_judge_is_pointed_out(tmp_path, caplog):
    path = tmp_path / "r.yaml"
    path.write_text(with_threshold("relevance", {"grade": 4}))
    assert jw.score(rag_runs(2, judge=3), rubric=path).metrics["relevance"].value == 1
    assert "applies to no judge here" in caplog.text


def test_another_pass_mark_is_refused_before_any_call(server, tmp_path):
    path = tmp_path / "r.yaml"
    path.write_text(with_threshold("relevance", {"grade": 4}, "openai/gpt-4o-mini"))
    with pytest.raises(jw.InputError, match="is for the pass mark 3"):
        jw.score(rag_runs(1), rubric=path, pass_at=2, **server.options())
    assert not server.calls
