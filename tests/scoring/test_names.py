"""Rubrics, classes and systems whose names look like the names of figures."""

import pytest

import judge_workbench as jw
from tests.support.pages import no_plots, top_of  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_plots")

RUNS = [{"id": at, "output": "x", "success": True} for at in range(12)]


def said(rubric, every, judge="j"):
    return [{"id": at, "judge": judge, "rubric": rubric, "verdict": at % every > 0} for at in range(12)]


def classified(first, second, **options):
    """The judge gives the first class a third of the runs, and people a quarter."""
    rows = [
        {"id": at, "judge": second if at % 3 else first, "human": second if at % 4 else first}
        for at in range(12)
    ]
    return jw.score(rows, scale=f"nominal:{first},{second}", **options)


def test_a_system_is_rated_whatever_its_name():
    pair = {"output_a": "a", "output_b": "b", "system_a": "m", "system_b": "m.corrected"}
    result = jw.score([pair | {"id": at, "judge": "ab"[at % 3 == 0]} for at in range(12)], scale="pairwise")
    assert list(result.record.ratings("verdict")) == ["m", "m.corrected"]


def test_a_class_that_ends_like_a_corrected_figure_is_corrected_like_any_other():
    result = classified("x", "y.corrected")
    (row,) = (line for line in repr(result).splitlines() if line.startswith("  y.corrected"))
    assert "66.7%" in row
    assert "corrected: 75.0%" in row
    gate = jw.gate({"gates": [{"metric": "verdict=y.corrected", "min": 0.1}]}, result).gates[0]
    assert gate.estimate.value == pytest.approx(2 / 3)


def test_a_nominal_card_has_a_tile_for_each_class_with_its_corrected_share(tmp_path):
    classified("billing", "login", out=tmp_path / "eval")
    top = top_of(tmp_path / "eval")
    assert "billing 25.0%" in top
    assert "login 75.0%" in top
    assert ".corrected" not in top


def test_no_figure_takes_the_place_of_another_of_the_same_name():
    labels = [{"id": at, "rater": "r", "rubric": "tone", "label": True} for at in range(12)]
    with pytest.raises(jw.InputError, match=r'name "tone\.corrected"'):
        jw.score(RUNS, verdicts=said("tone", 2) + said("tone.corrected", 4), labels=labels)
    with pytest.raises(jw.InputError, match=r'name "verdict=x\.corrected"'):
        classified("x", "x.corrected")


def test_a_rubric_keeps_the_name_of_one_of_a_checks_figures(caplog):
    runs = [run | {"latency_s": 3} for run in RUNS]
    old, new = (jw.score(runs, verdicts=said("latency.p50", every)) for every in (2, 4))
    assert new.metrics["latency.p50"].value == 0.75
    assert "latency.p50 has the name of a built-in metric" in caplog.text
    assert jw.compare(old, new).differences["latency.p50"].value == 0.25


def test_a_gate_quotes_a_judges_name_as_it_is():
    old, new = (jw.score(RUNS, verdicts=said("tone", 2, judge)) for judge in ("first side", "other"))
    gate = jw.gate({"gates": [{"metric": "tone", "max_drop": 0.1}]}, new, baseline=old).gates[0]
    assert "(first side and other," in gate.checks[0].estimate.reason
    assert "baseline and other" not in gate.reason


def test_labels_named_like_a_check_leave_it_its_figure_in_gates_and_comparisons():
    labels = [{"id": at, "rater": "r", "rubric": "success", "label": at % 20 > 0} for at in range(200)]
    old, new = (
        jw.score([{"id": at, "output": "x", "success": at % every > 0} for at in range(200)], labels=labels)
        for every in (4, 2)
    )
    assert (new.metrics["success"].value, new.metrics["success.corrected"].value) == (0.5, 0.95)
    policy = {"gates": [{"metric": key, "min": 0.8} for key in ("success", "success.corrected")]}
    decided = [(each.status, each.estimate.value) for each in jw.gate(policy, new).gates]
    assert decided == [("fail", 0.5), ("pass", 0.95)]
    assert jw.compare(old, new).differences["success"].value == -0.25
    assert jw.gate({"gates": [{"metric": "success", "max_drop": 0.05}]}, new, baseline=old).status == "fail"
