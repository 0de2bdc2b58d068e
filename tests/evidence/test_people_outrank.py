"""People's labels revoke a calibration, and outrank the judge on every gate and comparison.

The labels here are constructed, and stand in for people's.
"""

import json

import numpy as np
import pytest

import judge_workbench as jw
from benchmarks import revocation
from judge_workbench.labelling.draws import new_draw
from judge_workbench.records import MetricKey
from judge_workbench.records.label import Entry, Label
from judge_workbench.report.evaluation import validate_file
from judge_workbench.scoring.people import HumanLabels
from judge_workbench.workflows.label import open_rubric
from tests.support.gates import decided, obstacles, status
from tests.support.labelled_runs import RUBRIC, RUNS, rows, score, trust


@pytest.fixture(scope="module")
def spot_checked(base, tmp_path_factory):
    """The judge passes 85%, and 30 drawn labels say about half."""
    folder = tmp_path_factory.mktemp("new") / "eval"
    score(base, rows(tag="v2"), out=folder)
    opened = open_rubric(folder, None)
    draw = new_draw(opened.assessment, opened.source.dataset.runs, [], size=30, seed=0)
    opened.folder.add_draw(draw)
    said = {each: "fail" if int(each[1:]) % 20 < 10 else "pass" for each in draw.ids}
    opened.folder.label_log.append([Entry(Label(key, "r", said[key], draw=draw.id), "label") for key in said])
    return folder, jw.score(folder)


def test_a_draw_revokes_the_calibration_wherever_trust_is_shown(spot_checked, old, tmp_path):
    folder, result = spot_checked
    revoked = result.to_dict()["rubrics"]["faithfulness"]["calibrated"]["revoked"]
    assert (trust(result), revoked["shift"]["low"] > 0.05) == ("revoked", True)
    for shown in (str(jw.score(folder)), (folder / "report.html").read_text()):
        assert ("REVOKED" in shown, "TRUSTED" in shown) == (True, False)
    compared = jw.compare(old, result)
    assert (compared.to_dict()["verdict"], "REVOKED" in str(compared)) == ("worse", True)
    jw.gate({"gates": [{"metric": "faithfulness", "min": 0.8}]}, result, out=tmp_path)
    checked = validate_file(tmp_path, renew_page=False).to_dict()
    assert checked["valid"], checked["violations"]
    assert "labels of these runs revoke" in next(tmp_path.glob("evaluation*.html")).read_text()


@pytest.mark.parametrize(
    "gate",
    [
        {"metric": "faithfulness", "max_drop": 0.03},
        {"metric": "faithfulness", "min": 0.8},
        {"metric": "faithfulness", "never": True},
        {"metric": "pass_rate", "min": 0.8},
        {"metric": "pass_rate", "max_drop": 0.03},
        {"metric": "hallucination_rate", "max": 0.2},
        {"metric": "hallucination_rate", "max_rise": 0.03},
    ],
    ids=str,
)
def test_a_gate_fails_where_the_labels_fail_it(spot_checked, old, gate):
    found = decided(spot_checked[1], old, **gate)
    assert (found["status"], found["reason"].startswith("By people's labels")) == ("fail", True)


def test_labels_that_agree_change_nothing(base, old):
    for labelled, sampling in ((RUNS, None), (40, "random"), (40, None)):
        new = score(base, rows(people_fail=3, labelled=labelled, tag="v2"), sampling=sampling)
        assert trust(new) == "trusted"
        for metric in ("faithfulness", "pass_rate"):
            assert status(new, old, metric=metric, min=0.8, max_drop=0.03) == "pass"


def test_a_gap_too_small_to_revoke_still_holds_back_a_gate(base, old):
    new = score(base, rows(people_fail=4, tag="v2"))
    assert trust(new) == "trusted"
    for limit in ({"min": 0.81}, {"max_drop": 0.04}):
        assert status(score(base, rows(tag="v2")), old, metric="faithfulness", **limit) == "pass"
        found = decided(new, old, metric="faithfulness", **limit)
        assert (found["status"], obstacles(found)) == ("inconclusive", ["evidence"])


def test_a_slice_is_held_to_its_own_labels(base):
    runs = rows(0, 0)
    for each in runs[:20]:
        each |= {"human": "fail", "half": "small"}
    runs[20:40] = [each | {"half": "small"} for each in runs[20:40]]
    result = score(base, runs)
    found = decided(result, metric="pass_rate", min=0.85, each="half")
    assert trust(result) == "trusted"
    assert {each["value"]: each["status"] for each in found["slices"]} == {
        "early": "pass",
        "late": "pass",
        "small": "fail",
    }


@pytest.mark.parametrize("sampling", [None, "by-label"])
def test_labels_that_give_no_figure_of_their_own_stop_a_pass(base, old, sampling):
    new = score(base, rows(people_fail=8, labelled=200, tag="v2"), sampling=sampling)
    for gate in ({"min": 0.8}, {"max_drop": 0.03}):
        assert status(new, old, metric="pass_rate", **gate) == "inconclusive"
    if not sampling:
        carried = decided(new, metric="faithfulness.corrected", min=0.7, carry_error_rates=True)
        assert (carried["status"], "don't carry over" in carried["reason"]) == ("inconclusive", True)


def test_one_failure_that_a_person_saw_is_a_never_event_and_one_they_cleared_is_not(base):
    seen, cleared = rows(0), rows(0)
    seen[7]["human"] = "fail"
    cleared[7] |= {"judge": "fail", "human": "pass"}
    found = [status(score(base, each), metric="pass_rate", never=True) for each in (seen, cleared)]
    assert found == ["fail", "pass"]


def test_labels_of_the_baseline_alone_can_stop_a_margin(base):
    better_than_it_looks = jw.score(rows(8, 1), **RUBRIC)
    found = decided(
        score(base, rows(8, tag="v2")), better_than_it_looks, metric="faithfulness", max_drop=0.03
    )
    assert (found["status"], found["reason"].startswith("In the baseline")) == ("inconclusive", True)


def test_layers_follow_the_labels_of_their_rubric(tmp_path):
    call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": "{}"}}]}
    agent = {"messages": [call, {"role": "tool", "tool_call_id": "1", "content": "ok"}], "success": True}

    def run(fails, **options):
        given = rows(people_fail=fails, **agent)
        verdicts = [
            {"id": each["id"], "rubric": "trajectory", "verdict": each.pop("judge")} for each in given
        ]
        return given, {"verdicts": verdicts, **options}

    given, options = run(3)
    jw.calibrate(given, out=tmp_path, **options)
    for fails, expected in ((3, "pass"), (10, "fail")):
        given, options = run(fails, calibration=tmp_path)
        result = jw.score(given, **options)
        gates = [{"metric": "layers.all", "min": 0.8}, {"metric": "layers.flawed", "max": 0.2}]
        assert [status(result, **each) for each in gates] == [expected] * 2


def test_a_models_labels_outrank_no_judge(base):
    labels = [{"id": f"r{at}", "label": "fail", "source": "model"} for at in range(RUNS)]
    result = score(base, rows(), labels=labels)
    assert (trust(result), status(result, metric="faithfulness", min=0.8)) == ("trusted", "pass")


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize("both", [True, False])
def test_no_comparison_says_better_where_labels_contradict_it(base, calibrated, both):
    options = RUBRIC | {"calibration": base if calibrated else None}
    before = jw.score(rows(6, 6 if both else None, labelled=100), **options)
    honest, fooled = (jw.score(rows(2, each, labelled=100, tag="v2"), **options) for each in (2, 10))
    assert jw.compare(before, honest).to_dict()["verdict"] == "better"
    found = jw.compare(before, fooled)
    assert (found.to_dict()["verdict"], "The judge doesn't decide" in str(found)) == ("not settled", True)


def test_no_match_up_is_won_where_labels_contradict_it():
    def winner(human):
        pairs = [
            {"id": at, "output_a": "x", "output_b": "y", "judge": "a"} | ({"human": human} if at < 40 else {})
            for at in range(100)
        ]
        return jw.compare(pairs).to_dict()["pairs"][0]["matches"][0]["winner"]

    assert (winner("a"), winner("b")) == ("a", None)


def test_a_mean_grade_with_no_pass_mark_is_held_to_the_labels(tmp_path):
    def graded(lower):
        return [
            {"id": at, "output": "a", "judge": 1 + at % 5, "human": max(1 + at % 5 - lower, 1)}
            for at in range(200)
        ]

    jw.calibrate(graded(0), scale="1..5", out=tmp_path)
    found = [jw.score(graded(each), calibration=tmp_path) for each in (0, 1)]
    assert [each.to_dict()["rubrics"]["verdict"]["calibration"] for each in found] == ["trusted", "revoked"]
    assert [status(each, metric="verdict.mean", min=2.6) for each in found] == ["pass", "fail"]


def test_revocation_is_rare_within_the_tolerance_and_usual_far_beyond_it():
    same, at_the_edge, far = revocation.simulated([0, 0.05, 0.25], [100], repeats=30)[:, 0]
    assert (same, at_the_edge <= 0.05, far >= 0.9) == (0, True, True)


@pytest.mark.parametrize(
    ("change", "far"),
    [
        ({"system": "v2"}, None),
        ({"output": "An answer that is twice as long"}, None),
        ({"output": "Réponse déjà prête"}, None),
        ({"output": "An answer that goes on and on and on and on"}, "output has a median of 43"),
        ({"output": "No"}, "output has a median of 2"),
        ({"output": "Это новый ответ"}, "output is in Cyrillic script"),
        ({"input": "これは新しい質問ですか"}, "input is in Japanese script"),
    ],
)
def test_far_runs_cannot_pass_a_raw_gate(base, old, change, far):
    new = score(base, rows(**change))
    for gate in ({"min": 0.5}, {"max_drop": 0.1}):
        found = decided(new, old, metric="pass_rate", **gate)
        assert (trust(new), found["status"]) == (
            ("out-of-range", "inconclusive") if far else ("trusted", "pass")
        )
        assert not far or (far in found["reason"] and "`judge label`" in found["reason"])


def test_the_page_marks_far_runs_with_a_badge(base, tmp_path):
    score(base, rows(output="Это новый ответ"), out=tmp_path / "far")
    assert '<span class="badge warning">OUT-OF-RANGE</span>' in (tmp_path / "far/report.html").read_text()


def test_a_slice_in_a_script_that_the_calibration_lacked_is_far(base):
    runs = rows()
    runs[:60] = [each | {"output": "这是一个新的答案", "half": "zh"} for each in runs[:60]]
    found = decided(score(base, runs), metric="faithfulness", min=0.6, each="half")
    assert [each["status"] for each in found["slices"]] == ["pass", "pass", "inconclusive"]


def test_a_record_that_names_no_scripts_still_tells_latin_from_the_rest(base, tmp_path):
    record = json.loads((base / "calibration.json").read_text())
    del record["population"]["scripts"]
    (tmp_path / "calibration.json").write_text(json.dumps(record))
    found = [trust(score(tmp_path, rows(output=each))) for each in ("A new answer", "Это новый ответ")]
    assert found == ["trusted", "out-of-range"]


def test_no_gate_passes_that_a_census_of_labels_fails(base, old):
    rng, passed = np.random.default_rng(0), 0
    for _ in range(5):
        runs, rate = rows(tag="v2"), rng.uniform(0, 0.1)
        for each in runs:
            each["human"] = "fail" if rng.random() < rate else each["judge"]
        new, truth = score(base, runs), np.mean([each["human"] == "pass" for each in runs])
        for limit in rng.uniform(0.72, 0.84, 3).tolist():
            gates = [
                {"metric": "pass_rate", "min": limit},
                {"metric": "hallucination_rate", "max": 1 - limit},
                {"metric": "faithfulness", "max_drop": 0.85 - limit},
            ]
            found = [status(new, old, **each) for each in gates].count("pass")
            assert truth >= limit or not found
            passed += found
    assert passed >= 5


def test_the_gaps_interval_covers_under_an_uneven_draw():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        people = HumanLabels.of(*revocation.labelled(*revocation.system(0.1, rng), 60, rng))
        gap = people.on(MetricKey("rubric")).gap(np.ones(len(people.runs), dtype=bool))
        covered.append(gap.low <= 0.12 <= gap.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=3 * (0.95 * 0.05 / len(covered)) ** 0.5)
