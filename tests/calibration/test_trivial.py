from dataclasses import replace

import numpy as np
import pytest

from judge_workbench.calibration.ranking import over_trivial, trivial_judges
from judge_workbench.records import PAIRWISE
from tests.calibration.rated import CONTINUOUS, FIVE, answered, rated


def verdicts(ratings):
    return {each.judge.name: each.position.tolist() for each in trivial_judges(ratings)}


def test_the_constant_judge_gives_the_commonest_label():
    assert verdicts(rated([1, 0, 1])) == {"always pass": [1, 1, 1]}
    assert verdicts(rated([3, 3, 0], FIVE)) == {"always 4": [3, 3, 3]}
    assert verdicts(rated([0.5, 1.25, 4], CONTINUOUS)) == {"always 1.25": [1.25] * 3}


def test_pairs_get_a_side_and_the_longer_text():
    ratings = rated([1, 1, 2], PAIRWISE, output_a=["xx", "x", ""], output_b=["x", "y", "y"])
    assert verdicts(ratings) == {"always b": [2, 2, 2], "prefer the longer": [0, 1, 2]}
    assert list(verdicts(rated([1, 1, 2], PAIRWISE))) == ["always b"]


def test_length_judges_whole_runs_under_a_pass_mark():
    outputs = ["x", "xxxx", "xx", "xxx"]
    ratings = rated([0, 4, 4, 4], FIVE.with_pass_mark(3), output=outputs)
    assert verdicts(ratings)["the longer half passes"] == [0, 1, 0, 1]
    assert len(verdicts(replace(ratings, units=list("1234")))) == 1
    assert len(verdicts(rated([0, 4, 4, 4], FIVE, output=outputs))) == 1


def test_a_judge_that_goes_by_length_does_not_beat_length():
    long = np.arange(200) % 2
    truth = np.where(np.arange(200) < 30, 1, long)
    ratings = rated(truth, output=["x" * (1 + each) for each in long])
    found = over_trivial(ratings, answered(long), trivial_judges(ratings))
    assert found["always pass"].value == pytest.approx(100 / 115 / 2)
    assert found["always pass"].low > 0.3
    assert found["the longer half passes"].low < 0 == found["the longer half passes"].value


def test_always_pass_does_not_beat_itself():
    ratings = rated(np.arange(200) >= 10)
    assert over_trivial(ratings, answered(np.ones(200)), trivial_judges(ratings))["always pass"].low < 0
