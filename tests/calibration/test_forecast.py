"""The forecast of a draw's verdict. `benchmarks/label_forecast.py` holds it to whole calibrations."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom
from statsmodels.stats.proportion import proportion_confint

from judge_workbench.calibration.sample_size import SimulatedRaters, forecast
from judge_workbench.labelling.draws import DrawPlan, JudgeScores
from judge_workbench.records import BINARY, Assessment, Judgement, Run, Scale, Status, Verdicts
from judge_workbench.records.scale import PAIRWISE
from judge_workbench.records.verdict import JudgeInfo
from judge_workbench.rubrics.schema import Trust
from judge_workbench.stats.alpha import krippendorff_alpha


def predicted(verdicts, counts, scale=BINARY, is_stored=False, looks=1, **trust):
    """`verdicts` maps each to how many runs have it. Each is a stratum, of which `counts` are drawn."""
    strata = np.repeat(np.arange(len(verdicts)), list(verdicts.values()))
    said = [Judgement(Status.ERROR if each is None else Status.SCORED, each) for each in verdicts]
    runs = [Run(str(at)) for at in range(len(strata))]
    judged = Verdicts(
        JudgeInfo(name="j", kind="recorded", fingerprint="f"),
        {str(at): said[code] for at, code in enumerate(strata)},
    )
    assessment = Assessment("verdict", scale, [judged], "j")
    plan = DrawPlan(strata, np.arange(len(runs)), JudgeScores.of(assessment, runs), np.array(counts), looks)
    return forecast(assessment, runs, Trust(**trust), plan, is_stored=is_stored)


@pytest.mark.parametrize(("judge_fails", "expected"), [(0.34, (0.3, 0.9, 0.9)), (0.04, (0.02, 0.9, 0.978))])
@pytest.mark.parametrize("flipped", [False, True])
def test_simulated_people_make_the_judge_as_good_as_stated(judge_fails, expected, flipped):
    said = (np.arange(200_000) >= judge_fails * 200_000) != flipped
    people = SimulatedRaters.around(said.astype(float), said.astype(float), BINARY)
    truth = people.label(np.arange(len(said)), np.random.default_rng(0))
    rare, agrees = truth == flipped, truth == said
    assert (rare.mean(), agrees[rare].mean(), agrees[~rare].mean()) == pytest.approx(expected, abs=0.012)


def test_simulated_grades_have_the_stated_alpha():
    said = np.repeat([0.0, 1, 2, 3], [8000, 6000, 2000, 4000])
    places = np.arange(len(said))
    truth = SimulatedRaters.around(said, None, Scale.from_text("0..3")).label(
        places, np.random.default_rng(0)
    )
    alpha = krippendorff_alpha(np.tile(places, 2), np.append(said, truth), "ordinal")
    assert alpha.value == pytest.approx(0.8, abs=0.015)


def test_with_equal_weights_the_chance_is_the_binomial_one():
    hits = np.arange(61)
    clears = proportion_confint(hits, 60, method="wilson")[0] >= 0.75
    found = predicted({"a": 500, "b": 500}, [30, 30], PAIRWISE)
    assert found.chance == pytest.approx(binom.pmf(hits[clears], 60, 0.9).sum(), abs=0.06)


def test_missed_failures_hide_in_the_heavy_stratum():
    even, skewed = (predicted({"fail": 340, "pass": 660}, counts) for counts in ([51, 99], [135, 15]))
    assert even.failures == pytest.approx(0.3 * 150)
    assert skewed.failures > 2 * even.failures
    assert skewed.chance < 0.1 < 0.7 < even.chance


def test_the_labels_needed_would_do_and_a_further_look_costs_more():
    verdicts = {"fail": 500, "pass": 500}
    at_once, later = (predicted(verdicts, [10, 10], is_stored=each).labels_needed for each in (False, True))
    chances = [predicted(verdicts, [at_once // 2] * 2, looks=each).chance for each in (1, 3)]
    assert 20 < at_once <= later
    assert chances[1] < 0.75 < chances[0]


def test_a_rubric_s_own_bar_counts():
    found = predicted({"fail": 100, "pass": 100}, [50, 50], fail_recall=0.97)
    assert (found.chance, found.labels_needed, found.most_tried) == (0, None, 200)


def test_a_graded_scale_is_held_to_alpha():
    scale = replace(Scale.from_text("0..1"), kind="nominal")
    found = predicted({0: 4, 1: 4}, [4, 4], scale)
    assert (found.requirements, found.chance) == ({"alpha": 0.67}, 0)


@pytest.mark.parametrize(
    ("verdicts", "reason"), [({"pass": 50}, "don't tell"), ({"fail": 20, "pass": 20, None: 10}, "20.0% of")]
)
def test_a_judge_that_cannot_be_trusted_gets_no_chance(verdicts, reason):
    found = predicted(verdicts, [5] * len(verdicts))
    assert (found.chance, reason in found.reason) == (None, True)


def test_the_limit_on_unscored_runs_is_given_as_stated():
    found = predicted({"fail": 100, "pass": 94, None: 6}, [5, 5, 5], max_unscored=0.026)
    assert "3.0% of the runs unscored, and 2.6%" in found.reason
