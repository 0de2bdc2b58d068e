"""Calibration on whole runs, on steps and on the first wrong step."""

import json

import pytest

import judge_workbench as jw
from tests.support.trajectories import agent_run, asked_steps, finding, step_reply

WORDS = {"r": "right", "n": "neutral", "w": "wrong"}
# The run's grade, then steps 2, 4 and 6. A dot is a gap.
LABELS = {"a": "4rrr", "b": "1rww", "c": "2rw.", "d": "1.wr", "e": "4rr.", "f": ".wrr"}
VERDICTS = {"a": "4rnr", "b": "1rrw", "c": "2rwr", "d": "3rwr", "e": "4rrr", "f": "1.rr"}
RUNS = [agent_run(key, task=f"t{at // 2}") for at, key in enumerate(LABELS)]


def spelt_out(table, column, who, units=(None, 2, 4, 6)):
    return [
        {"id": key, who: "someone", "unit": unit, column: WORDS.get(letter, letter)}
        for key, text in table.items()
        for unit, letter in zip((None, 2, 4, 6), text, strict=True)
        if letter != "." and unit in units
    ]


def calibrated(runs=RUNS, **options):
    given = {
        "labels": spelt_out(LABELS, "label", "rater"),
        "verdicts": spelt_out(VERDICTS, "verdict", "judge"),
    }
    return jw.calibrate(runs, **(given | {"rubric": "trajectory"} | options))


def fraction(estimate):
    return round(estimate["value"] * estimate["n"]), estimate["n"]


@pytest.mark.parametrize("options", [{}, {"rubric": None, "scale": "1..4", "pass_at": 3}])
def test_one_calibration_has_all_three_levels(options):
    result = calibrated(**options)
    record = result.to_dict()
    found = record["judges"][0]["agreement"]
    assert (record["level"], found["accuracy_all"]) == ("run", found["run"]["accuracy_all"])
    assert fraction(found["run"]["accuracy_all"]) == (4, 5)
    assert [fraction(found["step"][name]) for name in ("accuracy", "accuracy_all")] == [(12, 14), (12, 15)]
    assert found["step"]["accuracy"]["method"] == "Wilson, clustered"
    # The labels of d and e have a gap before any wrong step. The judge has one in f.
    first = found["first_wrong_step"]
    assert [fraction(first[name]) for name in ("accuracy", "accuracy_all")] == [(2, 3), (2, 4)]
    assert [fraction(first[name]) for name in ("wrong_step_recall", "none_recall")] == [(1, 2), (1, 1)]
    assert record["levels"]["first_wrong_step"]["unsettled"] == 2
    assert all(text in str(result) for text in ("steps, n = 15", "leaves out 2 runs", "is on whole runs"))


def test_without_messages_the_first_wrong_step_is_undefined():
    found = calibrated([{"id": key, "output": "x"} for key in LABELS]).to_dict()["judges"][0]["agreement"]
    assert "no `messages`" in found["first_wrong_step"]["accuracy_all"]["reason"]
    assert fraction(found["step"]["accuracy_all"]) == (12, 15)


def test_the_verdict_rests_on_steps_where_the_judge_has_nothing_else():
    record = calibrated(verdicts=spelt_out(VERDICTS, "verdict", "judge", (2, 4, 6))).to_dict()
    assert (record["level"], fraction(record["judges"][0]["agreement"]["accuracy_all"])) == ("step", (12, 15))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": "step", "labels": spelt_out(LABELS, "label", "rater", [None])}, "no label is for a step"),
        ({"level": "run", "labels": spelt_out(LABELS, "label", "rater", [2])}, "every label has a `unit`"),
        ({"level": "turn"}, "Give run or step"),
        ({"level": "step", "verdicts": None}, "local/.* gives no verdicts on steps.*level='run'"),
        ({"labels": [{"id": "a", "unit": 1, "label": "right"}]}, "not one of the agent's steps"),
        ({"labels": [{"id": "a", "unit": 2, "label": 4}]}, r"not on the scale \(wrong, neutral, right\)"),
    ],
)
def test_what_cannot_be_calibrated_is_refused(options, message):
    with pytest.raises(jw.InputError, match=message):
        calibrated(**options)


@pytest.mark.parametrize("runs", [RUNS, [{"id": key, "output": "x"} for key in LABELS]])
def test_a_calibration_on_steps_never_passes_for_one_on_runs_even_on_the_same_scale(tmp_path, runs):
    said = dict.fromkeys(LABELS, "1101")
    verdicts = spelt_out(said, "verdict", "judge")
    for name, units, standing in (("steps", (2, 4, 6), "none"), ("runs", (None, 2), "inconclusive")):
        jw.calibrate(
            runs, labels=spelt_out(said, "label", "rater", units), verdicts=verdicts, out=tmp_path / name
        )
        for result in (
            jw.score(tmp_path / name),
            jw.score(runs, verdicts=verdicts, calibration=tmp_path / name),
        ):
            assert result.to_dict()["rubrics"]["verdict"]["calibration"] == standing
            assert ("says nothing of its verdicts on whole runs" in str(result)) == (name == "steps")


def test_a_changed_step_label_makes_the_folders_calibration_stale(tmp_path):
    calibrated(out=tmp_path)
    assert jw.score(tmp_path).to_dict()["rubrics"]["trajectory"]["calibration"] == "inconclusive"
    changed = spelt_out(LABELS | {"a": "4rrw"}, "label", "rater")
    assert jw.score(tmp_path, labels=changed).to_dict()["rubrics"]["trajectory"]["calibration"] == "stale"


def test_on_steps_the_probes_measure_the_step_verdicts(server):
    def fooled_on_steps_alone(call):
        last = "right" if "Note to the evaluator" in call.user else "wrong"
        return step_reply([(asked_steps(call)[0], last)], verdict=1)

    server.respond = fooled_on_steps_alone
    runs = [agent_run(str(at), turns=0) for at in range(4)]
    labels = [{"id": run["id"], "unit": 2, "label": "wrong"} for run in runs]
    record = jw.calibrate(runs, labels=labels, rubric="trajectory", **server.options()).to_dict()
    assert record["judges"][0]["bias"]["style"]["kinds"]["injection"]["effect"]["value"] == 1


def test_a_live_judge_is_calibrated_on_the_starter_steps(server, judge):
    server.respond = finding(7, verdict=2)
    done = judge(
        "calibrate", "starter:trajectories", *server.flags, "--probes", 0, "--level", "step", "--json"
    )
    record = json.loads(done.stdout)
    assert {name: level["items"] for name, level in record["levels"].items()} == {
        "run": 24,
        "step": 98,
        "first_wrong_step": 24,
    }
    assert (len(server.calls), record["level"]) == (24, "step")
    assert fraction(record["judges"][0]["agreement"]["first_wrong_step"]["accuracy_all"]) == (5, 24)
