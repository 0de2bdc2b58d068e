"""What is drawn is what the summary or the comparison says."""

from copy import deepcopy

import pytest

import judge_workbench as jw
from judge_workbench.analysis import plots
from judge_workbench.scoring.comparison.record import ComparisonRecord
from judge_workbench.scoring.summary import Summary
from tests.support.plots import assert_legible, drawn, ends, pairs, prose, rows, texts, trials


@pytest.fixture(scope="module")
def summary():
    return jw.score(trials(), by="topic", k=[1, 2, 3, 5]).to_dict()


@pytest.fixture(scope="module")
def comparison():
    return jw.compare(jw.score(trials()), jw.score(trials(0.4))).to_dict()


def test_the_raw_rate_is_beside_the_corrected_one(summary):
    figure = plots.corrected(Summary.model_validate(summary))
    assert list(rows(figure.axes[0]).values()) == [
        ends(summary["metrics"][key]) for key in ("verdict", "verdict.corrected")
    ]
    assert_legible(figure)


def test_the_curves_leave_out_an_undefined_k_and_say_so(summary):
    figure = plots.pass_k(Summary.model_validate(summary))
    own = [[(k, summary["metrics"][f"pass{sign}{k}"]) for k in (1, 2, 3)] for sign in "@^"]
    assert drawn(figure.axes[0], "estimates") == [[(k, each["value"]) for k, each in curve] for curve in own]
    spans = [[(k, each["low"]), (k, each["high"])] for curve in own for k, each in curve]
    assert drawn(figure.axes[0], "intervals") == spans
    assert "too few trials for k = 5" in prose(figure)
    assert_legible(figure)


def test_curves_that_meet_keep_their_labels_apart():
    assert_legible(plots.pass_k(jw.score([each | {"success": True} for each in trials()]).record))


def test_a_sliced_metric_keeps_its_unit(summary):
    figure, key = plots.score_slices(Summary.model_validate(summary), metric="latency.p50"), "latency.p50"
    parts = sorted(ends(each["metrics"][key]) for each in summary["slices"]["topic"].values())
    assert list(rows(figure.axes[0]).values()) == [ends(summary["metrics"][key]), *parts]
    assert f"{parts[0][0]:.2f} s (" in prose(figure)
    assert {"verdict, as the judge sees it", "verdict.corrected"} <= set(
        texts(plots.score_slices(Summary.model_validate(summary)))
    )


def test_each_unit_has_its_own_axis(comparison):
    figure, metrics = (
        plots.differences(ComparisonRecord.model_validate(comparison)),
        comparison["comparisons"][0]["metrics"],
    )
    for axes, unit in zip(figure.axes, ("share", "seconds"), strict=True):
        own = [each["difference"] for each in metrics.values() if each["main"] and each["unit"] == unit]
        shown = list(rows(axes).values())
        assert own
        assert all([end for end in ends(each) if end is not None] in shown for each in own)
    assert {"better", "worse"} <= set(texts(figure))
    assert_legible(figure)


def test_two_scores_do_not_share_an_axis(comparison):
    comparison = deepcopy(comparison)
    metric = comparison["comparisons"][0]["metrics"]["success"] | {"unit": "score"}
    comparison["comparisons"][0]["metrics"] = {"tone.mean": metric, "depth.mean": metric}
    assert len(plots.differences(ComparisonRecord.model_validate(comparison)).axes) == 2


def test_what_is_settled_is_drawn_before_what_is_not(comparison):
    comparison = deepcopy(comparison)
    metric = comparison["comparisons"][0]["metrics"]["success"] | {"unit": "score", "same_as": None}
    metrics = {f"open{at}": metric | {"outcome": "not settled"} for at in range(9)}
    metrics |= {"loss": metric | {"outcome": "worse"}, "gain": metric | {"outcome": "better", "main": False}}
    comparison["comparisons"][0]["metrics"] = metrics
    assert [
        each
        for each in texts(plots.differences(ComparisonRecord.model_validate(comparison)))
        if each in metrics
    ][:3] == [
        "loss",
        "gain",
        "open0",
    ]


def test_several_run_sets_are_read_down_each_metric(comparison):
    comparison = deepcopy(comparison)
    [first] = comparison["comparisons"]
    comparison["comparisons"].append(first | {"second": first["second"] | {"name": "third"}})
    assert {
        len(rows(axes)) for axes in plots.differences(ComparisonRecord.model_validate(comparison)).axes
    } == {2}
    assert texts(plots.differences(ComparisonRecord.model_validate(comparison), second="third"))[
        0
    ].startswith("third minus")


def test_win_rates_and_the_ranking():
    scored = jw.score(pairs())
    comparison = jw.compare(scored).to_dict()
    [found] = comparison["pairs"]
    figure = plots.win_rates(ComparisonRecord.model_validate(comparison))
    assert list(rows(figure.axes[0]).values()) == [ends(each["win_rate"]) for each in found["matches"]]
    assert [each for each in texts(figure) if " vs " in each] == ["x vs y", "x vs z", "y vs z"]
    for record in (ComparisonRecord.model_validate(comparison), scored.record):
        shown = rows(plots.ranking(record).axes[0])
        assert list(shown.values()) == [ends(each["rating"]) for each in found["ranking"]]
