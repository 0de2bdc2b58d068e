"""What every statistic promises, whatever its method."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judge_workbench.stats.agreement import balanced_accuracy, cohen_kappa, gwet_ac1, matthews
from judge_workbench.stats.alpha import krippendorff_alpha
from judge_workbench.stats.correlation import kendall_tau, spearman
from judge_workbench.stats.means import bounded_mean, proportion
from judge_workbench.stats.probabilities import auprc, auroc


def alpha_at(level):
    return lambda a, b, tasks: krippendorff_alpha(
        np.tile(np.arange(len(a)), 2), np.append(a, b), level, tasks
    )


STATISTICS = {
    "proportion": lambda a, b, tasks: proportion(a == b, tasks),
    "mean": lambda a, b, tasks: bounded_mean(a / 3, tasks, low=0, high=1),
    "kappa": lambda a, b, tasks: cohen_kappa(a, b, 4, tasks),
    "quadratic kappa": lambda a, b, tasks: cohen_kappa(a, b, 4, tasks, weights="quadratic"),
    "auroc": lambda a, b, tasks: auroc(a > 1, b, tasks),
    "auprc": lambda a, b, tasks: auprc(a > 1, b, tasks),
    "balanced accuracy": lambda a, b, tasks: balanced_accuracy(a, b, 4, tasks),
    "mcc": lambda a, b, tasks: matthews(a, b, 4, tasks),
    "ac1": lambda a, b, tasks: gwet_ac1(a, b, 4, tasks),
    "spearman": spearman,
    "kendall": kendall_tau,
    **{f"{level} alpha": alpha_at(level) for level in ("nominal", "ordinal", "interval")},
}
ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 9)), min_size=1, max_size=30)

pytestmark = pytest.mark.parametrize("statistic", STATISTICS.values(), ids=STATISTICS)


@given(ROWS, st.booleans())
def test_an_interval_holds_its_value_or_there_is_a_reason(statistic, rows, clustered):
    a, b, tasks = np.array(rows).T
    found = statistic(a, b, tasks if clustered else None)
    if found.low is None:
        assert found.reason
        return
    assert {type(found.value), type(found.low), type(found.high)} == {float}
    assert (type(found.n), found.n, found.reason) == (int, len(rows), None)
    assert -1 <= found.low <= found.value <= found.high <= 1
    assert found.high - found.low > 0.01


@settings(max_examples=40)
@given(ROWS, st.booleans())
def test_the_order_of_items_and_the_names_of_tasks_do_not_matter(statistic, rows, clustered):
    a, b, tasks = np.array(rows).T
    order = np.random.default_rng(0).permutation(len(rows))
    found = statistic(a, b, tasks if clustered else None)
    shuffled = statistic(a[order], b[order], 10**12 - tasks[order] if clustered else None)
    assert shuffled.to_dict() == pytest.approx(found.to_dict(), abs=1e-6)


def test_one_task_gives_a_value_without_an_interval(statistic):
    a, b = np.array([0, 1, 2, 3, 3]), np.array([0, 2, 2, 3, 1])
    found = statistic(a, b, [4] * 5)
    assert (found.value, found.low, found.high, found.n) == (statistic(a, b, None).value, None, None, 5)
    assert "other tasks" in found.reason


def test_perfect_agreement_is_not_certain(statistic):
    grades = np.arange(40) % 4
    found = statistic(grades, grades, None)
    assert found.low < found.value - 0.05
