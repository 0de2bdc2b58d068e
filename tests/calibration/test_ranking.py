import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from judge_workbench.calibration.ranking import lead_over, ranking, ranking_score
from judge_workbench.records import BINARY, PAIRWISE
from judge_workbench.stats import resample
from tests.calibration.rated import CONTINUOUS, FIVE, NOMINAL, answered, flipped, graded, rated


def test_judges_come_best_first_with_their_distance():
    rng = np.random.default_rng(0)
    truth = rng.random(400) < 0.7
    errors = {"poor": 0.35, "good": 0.1}
    judges = [answered(flipped(rng, truth, error), name=name) for name, error in errors.items()]
    found = ranking(rated(truth), [*judges, answered(judges[1].position, name="twin")])
    good, twin, poor = found.judges
    assert found.measure == "balanced accuracy"
    assert [each.name for each in found.judges] == ["good", "twin", "poor"]
    assert [each.clearly_behind for each in found.judges] == [False, False, True]
    assert good.behind_best is None
    assert poor.behind_best.value == pytest.approx(good.score.value - poor.score.value)
    assert -0.03 < twin.behind_best.low < 0 < twin.behind_best.high < 0.03


def test_grades_with_no_pass_mark_are_scored_by_quadratic_kappa():
    rng = np.random.default_rng(1)
    truth, first, second = graded(rng, rng.normal(size=100), 0.7, raters=3)
    kappas = [cohen_kappa_score(truth, judged, weights="quadratic") for judged in (first, second)]
    ratings, judges = rated(truth, FIVE), [answered(judged, FIVE) for judged in (first, second)]
    assert [ranking_score(ratings, each).value for each in judges] == pytest.approx(kappas)
    assert lead_over(ratings, *judges).value == pytest.approx(kappas[0] - kappas[1])


@pytest.mark.parametrize(
    "scale", [BINARY, NOMINAL, PAIRWISE, FIVE, FIVE.with_pass_mark(3), CONTINUOUS], ids=str
)
def test_skipping_items_never_raises_a_score(scale, monkeypatch):
    monkeypatch.setattr(resample, "RESAMPLES", 20)
    rng, top = np.random.default_rng(2), int(scale.position(scale.levels[-1]))
    for _ in range(25):
        truth, judged = np.append([0, top], rng.binomial(top, 0.8, 10)), rng.integers(top + 1, size=12)
        skipping = np.where((truth != judged) & (rng.random(12) < 0.4), np.nan, judged)
        full, skipped = (
            ranking_score(rated(truth, scale), answered(each, scale)) for each in (judged, skipping)
        )
        assert skipped.value <= full.value + 1e-12


def test_equal_judges_are_rarely_told_apart(monkeypatch):
    monkeypatch.setattr(resample, "RESAMPLES", 400)
    rng = np.random.default_rng(3)
    truth = rng.random(150) < 0.6
    ratings, alarms = rated(truth), 0
    for _ in range(60):
        found = ranking(ratings, [answered(each) for each in flipped(rng, truth, 0.2, raters=6)])
        alarms += any(each.clearly_behind for each in found.judges)
    assert alarms / 60 <= 0.05
