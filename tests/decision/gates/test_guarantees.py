"""Hard gates stand alone, and a system at its threshold rarely passes."""

from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from judge_workbench.decision.gates.decide import apply_policy
from judge_workbench.decision.policy import read_policy
from judge_workbench.metrics.metric import Column, Observations
from judge_workbench.records import Dataset, Run
from judge_workbench.scoring.checks import Measured
from judge_workbench.scoring.scored import Scored
from judge_workbench.store import Results
from tests.support.gates import TODAY


def results(runs, stopped=None, **values):
    """From each metric's value on each run, which is far quicker than scoring."""
    columns = {name: Column(np.array(own, float), np.ones(len(runs), int)) for name, own in values.items()}
    return Scored(
        Results(Dataset("runs", runs), [], stopped), Measured(Observations(runs, columns=columns)), {}
    )


OUTCOMES = st.sampled_from([1.0, 0.0, np.nan])
SHARES = st.floats(0, 0.99)
TEXTS = st.text(min_size=1).filter(str.strip)
TRIMMINGS = st.fixed_dictionaries(
    {},
    optional={
        "owner": TEXTS,
        "rationale": TEXTS,
        "expires": st.dates(TODAY - timedelta(9), TODAY + timedelta(9)),
        "min_tasks": st.integers(0, 200),
        "max_unscored": SHARES,
        "carry_error_rates": st.booleans(),
    },
)
OTHER_GATES = st.builds(
    lambda *parts: parts[0] | parts[1],
    st.fixed_dictionaries(
        {"metric": st.sampled_from(["success", "safe", "pass@1", "errors", "absent"]), "hard": st.booleans()},
        optional={"each": st.just("group"), "suite": st.sampled_from(["everyday", "exploratory"])},
    ),
    st.dictionaries(st.sampled_from(["min", "max_drop", "max_rise"]), SHARES, min_size=1),
)
OTHER_RUNS = st.lists(
    st.tuples(
        st.sampled_from(["b", "c"]), st.sampled_from(["everyday", "boundary", "exploratory"]), OUTCOMES
    ),
    max_size=30,
)
FAILING = st.sampled_from(
    [
        ({"min": 0.8, "slice": {"group": "a"}}, [1] * 10 + [0] * 12 + [np.nan] * 3),
        ({"max": 0.3, "each": "group"}, [1] * 18 + [0] * 7),
        ({"never": True}, [1] * 23 + [0, np.nan]),
        ({"metric": "pass@1", "min": 0.5, "each": "group"}, [0] * 23 + [np.nan] * 2),
    ]
)


@settings(max_examples=100)
@given(FAILING, TRIMMINGS, TRIMMINGS, st.lists(OTHER_GATES, max_size=3), OTHER_RUNS, st.data())
def test_nothing_else_turns_a_failed_hard_gate_into_a_pass(failing, own, defaults, others, more, data):
    """Nor into anything else: it stays a failure."""
    gate, values = failing
    margin = data.draw(st.dictionaries(st.just("max_drop"), SHARES)) if "never" not in gate else {}
    gates = data.draw(
        st.permutations([{"metric": "success", "name": "it", **gate, **own, **margin}, *others])
    )
    rows = data.draw(st.permutations([*(("a", "everyday", each) for each in values), *more]))
    runs = [
        Run(str(at), metadata={"group": group, "suite": suite, "note": data.draw(st.integers(0, 1))})
        for at, (group, suite, _) in enumerate(rows)
    ]
    anything, stopped = (
        st.lists(OUTCOMES, min_size=len(runs), max_size=len(runs)),
        st.sampled_from([None, "x"]),
    )
    success = [each for *_, each in rows]
    scored = results(
        runs, data.draw(stopped), success=success, safe=data.draw(anything), errors=data.draw(anything)
    )
    baseline = data.draw(st.none() | st.builds(results, st.just(runs), stopped, success=anything))
    outcome = apply_policy(read_policy({"defaults": defaults, "gates": gates}), scored, baseline, TODAY)
    assert outcome.status == next(each for each in outcome.gates if each.name == "it").status == "fail"


def passes(gate, scored, baseline=None):
    return apply_policy(read_policy({"gates": [gate]}), scored, baseline, TODAY).status == "pass"


@pytest.mark.parametrize(("size", "rate"), [(30, 0.5), (50, 0.8), (100, 0.95), (100, 0.3)])
def test_independent_runs_at_the_threshold_rarely_pass(size, rate):
    """Exactly, over every count of successes."""
    runs, gate = [Run(str(at)) for at in range(size)], {"metric": "success", "min": rate}
    passing = [
        hits for hits in range(size + 1) if passes(gate, results(runs, success=np.arange(size) < hits))
    ]
    assert 0.005 < binom.pmf(passing, size, rate).sum() < 0.035


def test_clustered_runs_at_the_threshold_rarely_pass_even_if_failures_go_unscored():
    rng, runs = np.random.default_rng(0), [Run(str(at), f"t{at // 4}") for at in range(200)]
    wrong = 0
    for _ in range(400):
        success = rng.random(200) < np.repeat(rng.beta(1.6, 0.4, 50), 4)
        hidden = ~success & (rng.random(200) < 0.2)
        wrong += passes(
            {"metric": "success", "min": 0.8}, results(runs, success=np.where(hidden, np.nan, success))
        )
    assert 0 < wrong / 400 < 0.04


def test_a_drop_as_large_as_the_margin_rarely_passes():
    """Exactly, over the numbers of tasks that get better (5% do) and worse (10%)."""
    runs, at = [Run(str(each)) for each in range(200)], np.arange(200)

    def passes_with(better, worse):
        before, after = results(runs, success=at >= better), results(runs, success=at < 200 - worse)
        return passes({"metric": "success", "max_drop": 0.05}, after, before)

    chance, worse = 0, 0
    for better in range(30):
        while passes_with(better, worse):
            worse += 1
        chance += binom.pmf(better, 200, 0.05) * binom.cdf(worse - 1, 200 - better, 0.1 / 0.95)
    assert 0.015 < chance < 0.03, chance
