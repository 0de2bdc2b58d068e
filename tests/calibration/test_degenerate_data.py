"""Whatever the data, every figure is plain JSON with an interval around its value, or has a reason."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judge_workbench.calibration.agreement import agreement, brief_agreement, stability
from judge_workbench.calibration.ranking import over_trivial, ranking, trivial_judges
from judge_workbench.calibration.raters import among_raters, human_ceiling
from judge_workbench.records import BINARY, PAIRWISE, Scale
from judge_workbench.stats import resample
from tests.calibration.rated import CONTINUOUS, FIVE, NOMINAL, answered, rated

SCALES = {
    "binary": (BINARY, False),
    "nominal": (NOMINAL, False),
    "pairwise": (PAIRWISE, False),
    "ordinal": (FIVE, False),
    "ordinal with a mark": (FIVE.with_pass_mark(2), False),
    "interval": (CONTINUOUS, False),
    "interval with a mark": (Scale.from_text("0.0..3.0").with_pass_mark(1), False),
    "pass or fail only": (FIVE.with_pass_mark(2), True),
}
NAN = np.nan
CASES = {
    "one item": ([[1]], [1], [0]),
    "one item, two raters": ([[1], [0]], [1], [0]),
    "one task": ([[0, 1, 1, 0], [0, 1, 0, 0]], [0, 1, 1, 1], [0, 0, 0, 0]),
    "constant labels": ([[1, 1, 1]] * 3, [1, 0, 1], [0, 1, 2]),
    "constant everything": ([[1, 1, 1]] * 2, [1, 1, 1], [0, 1, 2]),
    "constant judge": ([[0, 1, 1]] * 2, [1, 1, 1], [0, 1, 2]),
    "nothing scored": ([[0, 1, 1]] * 2, [NAN] * 3, [0, 1, 2]),
    "no majority": ([[0, 1, 0], [1, 0, 1]], [0, 1, 1], [0, 1, 2]),
}


@pytest.fixture(autouse=True)
def _few_resamples(monkeypatch):
    monkeypatch.setattr(resample, "RESAMPLES", 40)


def check(data):
    assert type(data) in (dict, list, str, int, float, bool, type(None))
    if isinstance(data, dict) and "value" in data:
        if data.get("low") is None:
            assert data["reason"]
        else:
            assert data["low"] <= data["value"] <= data["high"]
            assert data["low"] < data["high"]
    for each in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        check(each)


def check_everything(ratings, answers):
    trivial = trivial_judges(ratings)
    full, short = agreement(ratings, answers).to_dict(), brief_agreement(ratings, answers).to_dict()
    assert short.pop("pass_fail").items() <= full["pass_fail"].items()
    assert short.items() <= full.items()
    assert {"accuracy", "accuracy_all", "kappa", "alpha"} <= full.keys()
    assert {"kappa", "pass_recall", "fail_recall"} <= full["pass_fail"].keys()
    assert {"winning_rate", "advantage"} <= full["alt_test"].keys()
    others = [human_ceiling(ratings, answers), stability(ratings, answers), among_raters(ratings)]
    others += [ranking(ratings, [answers, *trivial]), *over_trivial(ratings, answers, trivial).values()]
    record = [full, *(each.to_dict() for each in others)]
    json.dumps(record, allow_nan=False)
    check(record)


def build(table, verdicts, tasks, kind):
    scale, pass_fail_only = SCALES[kind]
    texts = {name: ["x" * (at * step % 3) for at in range(len(tasks))] for name, step in TEXTS.items()}
    systems = {name: np.arange(at, at + len(tasks)) % 3 for at, name in enumerate(SYSTEMS)}
    own = BINARY if pass_fail_only else scale
    top = own.position(own.levels[-1])
    ratings = rated(
        np.minimum(table, scale.position(scale.levels[-1])), scale, task=tasks, **texts, **systems
    )
    stated = [0.1 + 0.8 * (verdict > 0) for verdict in verdicts]
    return ratings, answered(np.minimum(verdicts, top), own, stated, pass_fail_only=pass_fail_only)


TEXTS = {"output": 1, "output_a": 1, "output_b": 2}
SYSTEMS = ("system", "system_a", "system_b")


@pytest.mark.parametrize("kind", SCALES)
@pytest.mark.parametrize("case", CASES)
def test_the_smallest_cases(case, kind):
    check_everything(*build(*CASES[case], kind))


@pytest.mark.parametrize("kind", SCALES)
def test_an_empty_slice(kind):
    ratings, answers = build(*CASES["one task"], kind)
    check_everything(ratings.subset([]), answers.subset([]))


GRADE = st.integers(0, 3)
MAYBE = st.one_of(GRADE, st.just(NAN))


@settings(max_examples=60)
@given(
    st.lists(st.tuples(GRADE, MAYBE, MAYBE, MAYBE, st.integers(0, 4)), min_size=1, max_size=12),
    st.sampled_from(list(SCALES)),
)
def test_any_small_table(rows, kind):
    *table, verdicts, tasks = np.array(rows, dtype=float).T
    check_everything(*build(table, verdicts, tasks, kind))
