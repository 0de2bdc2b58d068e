from dataclasses import replace

import krippendorff
import numpy as np
import pytest

from judge_workbench.calibration.agreement import stability
from judge_workbench.calibration.answers import answers_from, of_unit
from judge_workbench.judging.combine import over_repeats, over_units
from judge_workbench.records import BINARY, JudgeInfo
from tests.calibration.rated import CONTINUOUS, FIVE, answered, judgement_at, rated

JUDGE = JudgeInfo(name="judge", kind="recorded", fingerprint="0")


def repeated(rows, scale=BINARY):
    judgements = [over_repeats([judgement_at(at, scale) for at in row], scale) for row in rows]
    return stability(rated(np.ones(len(rows)), scale), answers_from(JUDGE, scale, judgements))


def test_repeats_are_compared_in_pairs():
    rows = [[0, 0, 0], [1, 1, 2], [4, 3, np.nan], [2, np.nan, np.nan]]
    found = repeated(rows, FIVE)
    assert (found.repeats, found.unscored_repeats, found.consistency.n) == (3, 3, 3)
    assert found.consistency.value == pytest.approx((1 + 1 / 3 + 0) / 3)
    expected = krippendorff.alpha(np.transpose(rows), level_of_measurement="ordinal")
    assert found.alpha.value == pytest.approx(expected)


def test_a_unit_finds_its_repeats_inside_the_run():
    def repeat(*verdicts):
        units = [replace(judgement_at(at, BINARY), unit=str(name)) for name, at in enumerate(verdicts)]
        return over_units(units, BINARY, "worst", "passage")

    run = over_repeats([repeat(1, 0), repeat(1, 1), repeat(1, 0)], BINARY)
    found = stability(rated([1, 1]), answers_from(JUDGE, BINARY, [of_unit(run, name) for name in "01"]))
    assert (found.repeats, found.consistency.value) == (3, pytest.approx(2 / 3))


def test_continuous_scores_are_consistent_on_one_side_of_the_mark():
    rows = [[0.1, 0.2], [1.9, 2.1]]
    assert repeated(rows, CONTINUOUS.with_pass_mark(2)).consistency.value == 0.5
    assert repeated(rows, CONTINUOUS).consistency.value is None


def test_a_constant_judge_is_consistent_but_has_no_alpha():
    found = repeated([[1, 1]] * 3)
    assert (found.consistency.value, found.alpha.value) == (1, None)


def test_without_repeats_it_says_how_to_get_them():
    found = stability(rated([0, 1]), answered([0, 1]))
    assert found.repeats == 1
    assert "add --repeats 3" in found.consistency.reason
