import pickle

import pytest

from judge_workbench import Estimate, InputError
from judge_workbench.errors import in_terminal, option
from judge_workbench.records.estimate import Decision
from judge_workbench.records.record import Omitted, Record


@pytest.mark.parametrize(
    ("limits", "decision"),
    [
        ({"least": 0.4}, Decision.PASS),
        ({"least": 0.6}, Decision.INCONCLUSIVE),
        ({"least": 0.61}, Decision.FAIL),
        ({"most": 0.6}, Decision.PASS),
        ({"most": 0.4}, Decision.INCONCLUSIVE),
        ({"most": 0.39}, Decision.FAIL),
        ({"least": 0.45, "most": 0.55}, Decision.INCONCLUSIVE),
    ],
)
def test_an_interval_meets_a_limit_only_as_a_whole(limits, decision):
    assert Estimate(0.5, 0.4, 0.6).against(**limits) is decision
    assert Estimate(0.5).against(**limits) is Decision.INCONCLUSIVE


class Rates(Record):
    rates: dict[str, Estimate]
    best: Omitted[Estimate] = None


def test_a_record_comes_back_from_its_json():
    record = Rates(rates={"a": Estimate(0.5, 0.4, 0.6, 10, "wilson"), "b": Estimate.undefined("no runs")})
    assert record.to_dict() == {
        "rates": {
            "a": {"value": 0.5, "low": 0.4, "high": 0.6, "n": 10, "method": "wilson"},
            "b": {"value": None, "reason": "no runs"},
        }
    }
    assert Rates.model_validate(record.to_dict()) == record


@pytest.mark.parametrize(
    ("given", "keyword", "flag"),
    [
        (("pass_at",), "`pass_at`", "--pass-at"),
        (("keep_labels", True), "`keep_labels=True`", "--keep-labels"),
        (("map", {"human": "my label"}), "`map={'human': 'my label'}`", "--map 'human=my label'"),
    ],
)
def test_an_option_is_named_as_its_caller_writes_it(given, keyword, flag):
    assert option(*given) == keyword
    before = in_terminal.set(True)
    assert option(*given) == flag
    in_terminal.reset(before)


def test_an_error_keeps_its_option_between_processes():
    assert pickle.loads(pickle.dumps(InputError("wrong", option="by"))).option == "by"
