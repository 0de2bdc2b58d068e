import json

import numpy as np
import pytest
from scipy.stats import ttest_1samp
from statsmodels.stats.multitest import multipletests

from judge_workbench.calibration.agreement import agreement, alt_test
from judge_workbench.records import PAIRWISE, Scale
from tests.calibration.rated import FIVE, NOMINAL, answered, graded, rated

PUBLISHED = [
    ("mtbench", PAIRWISE, ["model_a", "tie", "model_b"].index, 0.77),
    ("summeval", Scale.from_text("1.0..5.0"), float, 0.48),
    ("summeval", FIVE, lambda grade: grade - 1, 0.48),
]


@pytest.mark.parametrize(("name", "scale", "position", "advantage"), PUBLISHED)
def test_the_published_figures_for_gpt_4o(mirror, name, scale, position, advantage):
    folder = mirror / "alttest" / "data" / name
    people = json.loads((folder / "human_annotations.json").read_text()).values()
    judge = json.loads((folder / "llm_annotations.json").read_text())["gpt-4o"]
    items = sorted({item for own in people for item in own})
    *labels, verdicts = (
        [position(own[item]) if item in own else np.nan for item in items] for own in (*people, judge)
    )
    found = alt_test(rated(labels, scale), answered(verdicts, scale), epsilon=0.2)
    assert (found.winning_rate, round(found.advantage, 2), found.raters) == (0, advantage, 3)


def by_the_definition(table, judged, closeness, epsilon):
    p_values, advantages = [], []
    for rater, own in enumerate(table):
        wins = []
        for item in np.flatnonzero(~np.isnan(own + judged)):
            rest = np.delete(table[:, item], rater)
            if len(rest := rest[~np.isnan(rest)]):
                judge, human = closeness(judged[item], rest), closeness(own[item], rest)
                wins.append((judge >= human, human >= judge))
        judge_wins, human_wins = np.array(wins, dtype=float).T
        p_values.append(ttest_1samp(human_wins - judge_wins, epsilon, alternative="less").pvalue)
        advantages.append(judge_wins.mean())
    return multipletests(p_values, 0.05, "fdr_by")[0].mean(), np.mean(advantages)


@pytest.mark.parametrize("epsilon", [0.0, 0.1, 0.2])
@pytest.mark.parametrize(
    ("scale", "closeness"),
    [
        (NOMINAL, lambda x, rest: np.mean(x == rest)),
        (FIVE, lambda x, rest: -np.sqrt(np.mean((x - rest) ** 2))),
    ],
)
def test_it_matches_a_loop_over_the_definition(scale, closeness, epsilon):
    rng = np.random.default_rng(0)
    quality = rng.normal(size=120)
    views = [graded(rng, quality, noise) for noise in (0.3, 0.5, 0.8, 1.5, 2.0, 0.7)]
    views = np.where(rng.random((6, 120)) < 0.25, np.nan, np.minimum(views, len(scale.levels) - 1))
    views[0] = np.nan_to_num(views[0], nan=1)
    found = alt_test(rated(views[:5], scale), answered(views[5], scale), epsilon=epsilon)
    expected = by_the_definition(views[:5], views[5], closeness, epsilon)
    assert (found.winning_rate, found.advantage) == pytest.approx(expected)


def test_copies_within_a_task_are_not_more_evidence():
    tasks = np.repeat(np.arange(12), 40)
    labels, answers = np.ones((3, 480)), answered(tasks > 0)
    assert alt_test(rated(labels), answers).winning_rate == 1
    assert alt_test(rated(labels, task=tasks), answers).winning_rate == 0


def test_raters_need_thirty_shared_items():
    few, enough = (agreement(rated(np.ones((2, n))), answered(np.ones(n)), alt_epsilon=0.1) for n in (29, 30))
    assert enough.alt_test.to_dict() == {"winning_rate": 1, "advantage": 1, "epsilon": 0.1, "raters": 2}
    assert (few.alt_test.winning_rate, few.alt_test.advantage) == (None, None)
    assert "30 scored items" in few.alt_test.reason
