"""The table of bias tests is the one list of them."""

import pytest

from judge_workbench.calibration.bias.suite import alterations
from judge_workbench.records.bias import BIAS_TESTS, BiasResults
from judge_workbench.rubrics.schema import Trust
from tests.calibration.probes.scripted import fair, probed, rag


@pytest.mark.parametrize("name", BiasResults.model_fields)
def test_each_can_be_required_and_given_a_tolerance(name):
    assert 0 < BIAS_TESTS[name].tolerance < 1
    assert Trust().changed_by([name, f"{name}=0.2"]).stated == {name: 0.2, "require": [name]}


def test_each_is_run_and_every_alteration_is_made_for_one_of_them():
    found = probed(fair, rag(12))
    results = found.tests.by_name
    assert {name: each.tolerance for name, each in results.items()} == {
        name: test.tolerance for name, test in BIAS_TESTS.items()
    }
    kinds = [kind for name, test in BIAS_TESTS.items() if test.probed for kind in results[name].kinds]
    assert sorted(kinds) == sorted(alterations()) == sorted(found.probes.trials.keys() - {"null", "defect"})
