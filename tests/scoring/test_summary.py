"""The score summary as a type, and the table of estimators."""

from dataclasses import dataclass

import pytest

import judge_workbench as jw
from judge_workbench.scoring import estimators
from judge_workbench.scoring.estimators.sampled import SampleEstimator
from judge_workbench.scoring.summary import Summary


def runs(*, judged=True, labelled=30):
    return [
        {"id": f"r{at}", "output": f"answer {at}", "success": at % 4 > 0, "half": at % 2}
        | ({"judge": "pass" if at % 5 else "fail"} if judged else {})
        | ({"human": "pass" if at % 3 else "fail"} if at < labelled else {})
        for at in range(60)
    ]


def test_a_result_has_the_summary_s_attributes():
    result = jw.score(runs(), sampling="random", by="half")
    assert result.metrics["pass@1"].low < result.metrics["pass@1"].value == 0.75
    assert result.counts.runs == result.coverage["success"].runs == 60
    assert result.rubrics["verdict"].judges[0].counts.scored == 60
    assert result.rubrics["verdict"].corrected.labelled == result.provenance.labels["verdict"].items == 30
    assert result.combined["pass_rate"].failed["success"] == 15
    assert result.slices["half"]["1"].metrics["success"].value == 1
    assert set(jw.ScoreResult.__annotations__) == set(Summary.model_fields) - {"format"}


@pytest.mark.parametrize(
    ("given", "sampling"),
    [({}, "random"), ({}, "by-label"), ({}, None), ({"labelled": 60}, None), ({"judged": False}, "random")],
)
def test_a_summary_survives_its_json(given, sampling):
    printed = jw.score(runs(**given), sampling=sampling, by="half").to_dict()
    assert Summary.model_validate(printed).to_dict() == printed


def test_an_estimator_needs_only_its_class_and_a_line_in_the_table(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Unweighted(SampleEstimator):
        name = "unweighted"
        sampling_kind = "random"
        sample = "a plain sample"
        assumptions = ("any run is like any other",)

    monkeypatch.setattr(estimators, "ESTIMATORS", (Unweighted, *estimators.ESTIMATORS))
    result = jw.score(runs(), sampling="random")
    assert result.rubrics["verdict"].corrected.estimator == "unweighted"
    assert result.metrics["verdict.corrected"].value == pytest.approx(2 / 3)
    assert "a plain sample" in str(result)
    assert jw.compare(result, result).differences["verdict.corrected"].value == 0
    assert jw.gate({"gates": [{"metric": "verdict.corrected", "min": 0.2}]}, result).status == "pass"
