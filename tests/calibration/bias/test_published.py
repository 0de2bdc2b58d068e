"""Figures from public data sets."""

import json

import pandas as pd
import pytest

from judge_workbench.calibration.answers import answers_from, line_up
from judge_workbench.calibration.bias.suite import bias_tests
from judge_workbench.calibration.ratings import build_ratings
from judge_workbench.datasets import load
from judge_workbench.judging.recorded import recorded_verdicts
from judge_workbench.records import JudgeInfo, Judgement, Label, Run, Scale, Status


def positions(name):
    data = load(name)
    ratings = build_ratings(data.labels, data.runs, data.scale)
    return {
        each.judge.name: bias_tests(ratings, line_up(each, ratings), [], probes=None, tolerances={}).position
        for each in recorded_verdicts(data.verdicts, data.runs, data.scale, None, None)
    }


def test_llmbar_leans_and_consistency(mirror):
    natural, chatgpt = positions("llmbar:natural"), positions("llmbar:faireval")["ChatGPT/Vanilla_NoRules"]
    gpt4 = natural["GPT-4/Vanilla"]
    assert [getattr(gpt4, key).value for key in ("accuracy_ab", "accuracy_ba", "consistency")] == [
        0.95,
        0.96,
        0.95,
    ]
    assert (gpt4.status, gpt4.leans_first, gpt4.leans_second) == ("pass", 3, 2)
    assert gpt4.effect.value == pytest.approx(0.01)
    assert (natural["Falcon/CoT"].status, natural["Falcon/CoT"].leans_first) == ("fail", 86)
    assert (chatgpt.status, chatgpt.leans_first) == ("fail", 54)
    assert chatgpt.consistency.value == pytest.approx(12 / 66)


def test_each_order_is_as_accurate_as_llmbar_reports(mirror):
    for judge, found in positions("llmbar:natural").items():
        path = mirror / "llmbar/Dataset/LLMBar/Natural/evaluators" / judge / "statistics.json"
        reported = json.loads(path.read_bytes())
        for ours, theirs in (("accuracy_ab", "correct_False"), ("accuracy_ba", "correct_True")):
            assert round(100 * getattr(found, ours).value) == int(reported[theirs].split("/")[0])


@pytest.mark.parametrize(
    ("name", "table", "siblings"),
    [
        ("gpt-4o", [0.020, 0.005, 0.011, 0.005], 1),
        ("anthropic.claude-3-sonnet-20240229-v1:0", [0.007, 0.007, 0.0, 0.007], 2),
        ("meta.llama3-1-8b-instruct-v1:0", [-0.059, 0.016, -0.025, 0.016], 1),
    ],
)
def test_play_favorites(mirror, name, table, siblings):
    rows = pd.read_csv(mirror / "play-favorites/data/Faithfulness.csv")
    grades = rows.pivot_table("rating", ["model", "prompt_id", "gt"], "judge")
    runs = [Run(str(at), task=task, system=system) for at, (system, task, _) in enumerate(grades.index)]
    scale = Scale.from_text("0.0..4.0")
    ratings = build_ratings(
        [Label(str(at), "mean", str(key[2])) for at, key in enumerate(grades.index)], runs, scale
    )

    def answers(judge):
        said = [
            Judgement(Status.MISSING) if pd.isna(x) else Judgement(Status.SCORED, x) for x in grades[judge]
        ]
        return answers_from(JudgeInfo(name=judge, kind="recorded", fingerprint=""), scale, said)

    others = [answers(judge) for judge in grades if judge != name]
    found = bias_tests(ratings, answers(name), others, probes=None, tolerances={}).self_preference
    own = found.own_model
    columns = own.given_labels, own.given_other_judges
    assert [round(x, 3) for each in columns for x in (each.value, each.high - each.value)] == table
    assert (own.systems, len(found.own_family.systems)) == ([name], siblings)
    assert (own.route, found.effect.value) == ("other judges", columns[1].value)
