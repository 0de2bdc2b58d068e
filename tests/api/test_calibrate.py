import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import judge_workbench as jw
from tests.support.runs import rag_runs, write_jsonl
from tests.support.server import verdict


def table(*pairs, **columns):
    return [
        {"id": str(at), "human": human, "judge": judge, **columns} for at, (human, judge) in enumerate(pairs)
    ]


def only_judge(data, **options):
    [found] = jw.calibrate(data, **options).to_dict()["judges"]
    return found


def test_a_worked_example():
    rows = table(
        *[("pass", "pass")] * 45,
        *[("pass", "fail")] * 5,
        *[("fail", "fail")] * 9,
        ("fail", "pass"),
        ("fail", ""),
    )
    found = only_judge(rows)
    agreement = found["agreement"]
    assert found["counts"] == {"items": 61, "scored": 60, "unscored": 1}
    assert agreement["confusion"] == {"levels": ["fail", "pass"], "counts": [[9, 1], [5, 45]]}
    assert (agreement["accuracy"]["value"], agreement["accuracy_all"]["value"]) == (0.9, 54 / 61)
    assert agreement["kappa"]["value"] == pytest.approx((0.9 - 2440 / 3600) / (1 - 2440 / 3600))
    recalls = [agreement["pass_fail"][name] for name in ("pass_recall", "fail_recall")]
    assert [(round(each["low"], 3), round(each["high"], 3)) for each in recalls] == [
        (0.786, 0.957),
        (0.596, 0.982),
    ]


def test_kappa_is_undefined_when_everything_passes():
    found = only_judge(table(*[("pass", "pass")] * 12))
    assert found["agreement"]["kappa"]["value"] is None
    assert "label some failures" in found["agreement"]["kappa"]["reason"]
    assert (found["verdict"], "Label some runs that fail" in found["next_step"]) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("scale", "levels"), [("1..5", [1, 2, 3, 4, 5]), ("low,mid,high", ["low", "mid", "high"])]
)
def test_weights_come_from_the_declared_scale(scale, levels):
    used = [levels[0], levels[1], levels[-1]]
    human, judge = ([used[at] for at in codes] for codes in ([0, 1, 2, 2, 1, 0, 2], [1, 1, 2, 1, 0, 0, 2]))
    found = only_judge(table(*zip(human, judge, strict=True)), scale=scale)["agreement"]["quadratic_kappa"][
        "value"
    ]
    assert found == pytest.approx(cohen_kappa_score(human, judge, labels=levels, weights="quadratic"))
    assert found != pytest.approx(cohen_kappa_score(human, judge, weights="quadratic"))


def test_ids_that_differ_by_zeros_stop_with_counts_and_samples():
    runs = [{"id": 7, "judge": "pass"}, {"id": 100, "judge": "pass"}]
    labels = [{"id": "007", "label": "pass"}, {"id": "100", "label": "fail"}]
    with pytest.raises(jw.InputError, match=r'1 of 2 labels match a run.*"007".*"7"'):
        jw.calibrate(runs, labels=labels)
    assert only_judge(runs, labels=labels, skip_unmatched=True)["counts"]["items"] == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_labels_as_people_type_and_save_them(tmp_path, encoding):
    def record(text, encoding):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        runs = [
            {"id": at, "judge": said}
            for at, said in enumerate(["pass", "pass", "fail", "pass", "fail", "fail"])
        ]
        return jw.calibrate(runs, labels=tmp_path / "labels.csv").to_dict()

    clean = "id,rater,label\n0,Zoë,pass\n1,Zoë,pass\n2,Zoë,pass\n3,Zoë,pass\n4,Zoë,fail\n5,Zoë,fail\n"
    typed = "ID;Rater;Label\n0; Zoë;Yes\n1;Zoë;PASS \n\n2;Zoë ;TRUE\n3;Zoë;1.0\n4;Zoë;No\n5;Zoë;0\n"
    assert record(typed.replace("\n", "\r\n"), encoding) == record(clean, "utf-8")


def test_every_bad_label_is_named_before_any_call(server, tmp_path):
    sheet = tmp_path / "labels.csv"
    sheet.write_text("id,rater,label\nr0,a,maybe\nr1,a,pass\nr1,a,fail\n")
    with pytest.raises(
        jw.InputError,
        match=r'row 2: "maybe" .*scale \(pass, fail\).*\n.*row 4.*both pass and fail',
    ):
        jw.calibrate(rag_runs(2), labels=sheet, rubric="faithfulness", **server.options())
    assert not server.calls


def test_items_with_no_majority_are_counted_and_shown():
    rows = [{"human_1": a, "human_2": b, "judge": "pass"} for a, b in [(1, 1), (1, 0), (0, 0), (0, "")]]
    result = jw.calibrate(rows)
    assert (result.to_dict()["humans"]["no_majority"], result.to_dict()["judges"][0]["counts"]["items"]) == (
        1,
        3,
    )
    assert "no majority" in str(result)


def test_live_and_recorded_judges_and_their_panel_side_by_side(server):
    runs = [run | {"human": at % 2, "judge": 1} for at, run in enumerate(rag_runs(10))]
    server.respond = lambda call: verdict("pass" if int(call.part("answer")[-1]) % 2 else "fail")
    models = {"model": ["openai/gpt-4o", "openai/gpt-4o-mini"], "api_base": server.url}
    result = jw.calibrate(pd.DataFrame(runs), rubric="faithfulness", panel=True, probes=0, **models)
    accuracy = result.to_frame().query("statistic == 'accuracy'").set_index("judge")["value"]
    assert accuracy.to_dict() == {"judge": 0.5, "openai/gpt-4o": 1, "openai/gpt-4o-mini": 1, "panel": 1}
    record = result.to_dict()
    assert record["ranking"]["judges"][-1]["name"] == "judge"
    assert [each["cost_per_1000"] for each in record["judges"]] == [None, 0.45, 0.027, None]


def test_passages_are_calibrated_against_their_own_labels(server):
    server.respond = lambda call: verdict(int(call.part("passage")))
    labels = [{"id": "r0", "unit": at + 1, "label": grade} for at, grade in enumerate([0, 3, 2])]
    found = only_judge(
        rag_runs(1, contexts=["0", "3", "1"]),
        labels=labels,
        rubric="context-relevance",
        probes=0,
        **server.options(),
    )
    assert (found["counts"]["items"], found["agreement"]["accuracy"]["value"]) == (3, 2 / 3)


def test_recorded_repeats_give_stability():
    said = {"1": "ppp", "2": "ppf", "3": "fff"}
    verdicts = [
        {"id": key, "repeat": at, "verdict": each == "p"}
        for key, own in said.items()
        for at, each in enumerate(own)
    ]
    found = only_judge([{"id": key, "human": "pass"} for key in said], verdicts=verdicts)
    assert found["stability"]["consistency"]["value"] == pytest.approx((1 + 1 / 3 + 1) / 3)


def test_agreement_by_slice():
    rows = [row | {"topic": "xxyy"[at]} for at, row in enumerate(table((1, 1), (0, 0), (1, 0), (0, 0)))]
    result = jw.calibrate(rows, by="topic")
    assert {
        name: group["accuracy"]["value"]
        for name, group in result.to_dict()["judges"][0]["slices"]["topic"].items()
    } == {"x": 1, "y": 0.5}
    assert "topic" in str(result)


def test_the_starter_set_is_marked_and_points_to_real_labels(server, judge):
    done = judge("calibrate", "starter", *server.flags, "--limit", 4, "--probes", 0)
    assert "constructed" in done.stdout
    assert "judge calibrate qags" in done.stdout


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([{"judge": 1}], {}, "no labels"),
        ([{"human": 1}], {}, "no judge"),
        ([{"human": 1, "judge": 1}], {"model": "openai/x"}, "needs a rubric"),
        (
            [{"human": 1, "judge": 1}],
            {"rubric": "faithfulness", "scale": "1..5"},
            "not the scale of the rubric",
        ),
        ([{"human": 1, "judge": 1}], {"panel": True}, "two judges"),
        ([{"human": 1, "judge": 1}], {"require": "recall=2"}, "NAME=VALUE"),
        ([{"human": "a", "judge": "a"}], {"require": "fail_recall=0.9"}, "needs a pass mark"),
        ([{"human": 1, "judge": 1}], {"alt_epsilon": 20}, "`alt_epsilon`"),
        ("starter", {"rubric": "trajectory"}, "No label is for trajectory"),
    ],
)
def test_what_cannot_be_calibrated_is_explained(data, options, message):
    with pytest.raises(jw.InputError, match=message):
        jw.calibrate(data, **options)


@pytest.mark.parametrize("scale", ["binary", "pairwise", "0..3", "0.0..1.0", "nominal:x,y,z"])
def test_any_small_ragged_table_gives_valid_json_and_a_summary(judge, tmp_path, scale):
    values = {
        "binary": [0, 1],
        "pairwise": ["a", "b", "tie"],
        "0..3": [0, 1, 2, 3],
        "0.0..1.0": [0, 0.4, 1],
    }.get(scale, list("xyz"))
    rng = np.random.default_rng(0)
    for size in (1, 2, 3, 6, 40):
        cells = [*values[: rng.integers(1, len(values) + 1)], ""]
        columns = ("human_2", "human_3", "judge_a", "judge_b")
        rows = [
            {
                "task": int(rng.integers(size)),
                "output": "x" * at,
                "system": "judge_" + "ab"[at % 2],
                "human_1": values[at % 2],
            }
            | {name: cells[rng.integers(len(cells))] for name in columns}
            for at in range(size)
        ]
        flags = [write_jsonl(tmp_path / "rows.jsonl", rows), "--scale", scale, "--panel", "--by", "system"]
        flags += ["--pass-at", 1] if ".." in scale and size % 2 == 0 else []
        as_json, as_text = judge("calibrate", *flags, "--json"), judge("calibrate", *flags)
        assert (as_json.exit_code, as_text.exit_code) == (0, 0), as_json.stderr + as_text.stderr
        assert all(
            each["verdict"] != "trusted" and each["reasons"] for each in json.loads(as_json.stdout)["judges"]
        )
        assert "None" not in as_text.stdout.replace("None of the", "")
