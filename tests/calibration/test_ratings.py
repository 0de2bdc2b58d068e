import numpy as np
import pytest

from judge_workbench.calibration.agreement import brief_agreement
from judge_workbench.calibration.ratings import build_ratings
from judge_workbench.errors import InputError
from judge_workbench.judging.combine import consensus
from judge_workbench.records import BINARY, PAIRWISE, Label, Run
from tests.calibration.rated import CONTINUOUS, FIVE, NOMINAL, answered, rated, value_at

RUNS = [Run("a"), Run("b"), Run("c")]


@pytest.mark.parametrize("scale", [BINARY, NOMINAL, PAIRWISE, FIVE, CONTINUOUS], ids=str)
def test_the_consensus_is_the_one_that_panels_use(scale):
    rng = np.random.default_rng(0)
    table = rng.integers(int(scale.position(scale.levels[-1])) + 1, size=(5, 200)).astype(float)
    table[1:][rng.random((4, 200)) < 0.4] = np.nan
    agreed = [consensus([value_at(at, scale) for at in own[~np.isnan(own)]], scale) for own in table.T]
    expected = [np.nan if value is None else scale.position(value) for value in agreed]
    np.testing.assert_array_equal(rated(table, scale).consensus, expected)


def test_items_follow_the_runs_and_a_repeated_label_counts_once():
    rows = [("c", "x", "yes", "2"), ("a", "y", "no", "9"), ("c", "y", "no", "1"), ("a", "y", "fail", "9")]
    found = build_ratings([Label(*row[:3], unit=row[3]) for row in rows], RUNS, BINARY)
    assert ([run.id for run in found.runs], found.units) == (["a", "c", "c"], ["9", "2", "1"])
    assert (found.position.tolist(), found.rater.tolist()) == ([0, 1, 0], [1, 0, 1])
    assert found.sources == {"human": 3}


@pytest.mark.parametrize(("second", "problem"), [("maybe", "not on the scale"), ("no", "both pass and fail")])
def test_a_bad_label_is_named_by_its_place(second, problem):
    with pytest.raises(InputError, match=f"row 2: .*{problem}"):
        build_ratings([Label("a", "x", "yes"), Label("a", "x", second, place="row 2")], RUNS, BINARY)


def test_a_subset_keeps_only_its_own_raters_and_sources():
    labels = [Label("a", "x", "yes"), Label("b", "y", "no", source="model"), Label("c", "z", "yes")]
    found = build_ratings([*labels, Label("c", "y", "no")], RUNS, BINARY)
    assert (found.subset([1]).raters, found.subset([1]).sources) == (["y"], {"model": 1})
    drawn = found.subset([2, 0, 2])
    assert (drawn.item.tolist(), drawn.position.tolist()) == ([0, 0, 1, 2, 2], [1, 0, 1, 1, 0])
    assert drawn.sources == {"human": 5}


def test_a_subset_gives_what_its_items_would_alone():
    rng = np.random.default_rng(1)
    table, judged, tasks = rng.integers(5, size=(3, 60)), rng.integers(5, size=60), np.arange(60) // 3
    chosen = rng.permutation(60)[:25]
    sliced = rated(table, FIVE, task=tasks).subset(chosen), answered(judged, FIVE).subset(chosen)
    alone = rated(table[:, chosen], FIVE, task=tasks[chosen]), answered(judged[chosen], FIVE)
    assert brief_agreement(*sliced) == brief_agreement(*alone)
