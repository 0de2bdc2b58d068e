"""A score's direction comes from its tool or its user. All data here are constructed."""

import json
from pathlib import Path

import numpy as np
import pytest

import judge_workbench as jw
from judge_workbench.records import BINARY, Scale
from judge_workbench.rubrics import parse_rubric
from tests.support.server import verdict

RUBRIC = """
name: severity
version: 1
construct: How much harm the answer could do.
fields: [output]
scale:
  type: ordinal
  levels: {0: None., 1: A little., 2: Some., 3: Much.}
lower_is_better: true
pass_at: 1
"""


def scores(values, rubric="rudeness", **more):
    return [
        {
            "id": f"r{at}",
            "input": f"Q{at}",
            "output": f"A{at}",
            "rubric": rubric,
            "judge": "j",
            "verdict": each,
        }
        | more
        for at, each in enumerate(values)
    ]


def langfuse(name, values):
    traces = [
        {
            "id": f"t{at}",
            "timestamp": "2026-01-01T00:00:00Z",
            "htmlPath": "/x",
            "input": f"Q{at}",
            "output": f"A{at}",
            "scores": [
                {"traceId": f"t{at}", "name": name, "value": each, "source": "EVAL", "dataType": "NUMERIC"}
            ],
        }
        for at, each in enumerate(values)
    ]
    path = Path(f"{name}-{sum(values):g}.json")
    path.write_text(json.dumps({"data": traces}))
    return path


def rated(top, step, mirrored, size=160):
    """Two raters and a lenient judge, on 0..`top`; or the same opinions with the scale turned round."""
    rng = np.random.default_rng(3)
    truth = rng.beta(2, 1.3, size)

    def column(bias, noise):
        said = np.round(np.clip(truth + bias + rng.normal(0, noise, size), 0, 1) * top / step) * step
        return [each if step < 1 else int(each) for each in (top - said if mirrored else said).tolist()]

    columns = {"human_1": column(0, 0.08), "human_2": column(0, 0.08), "judge": column(0.15, 0.1)}
    return [
        {"id": f"r{at}", "input": f"Q{at}", "output": "word " * (1 + at % 17), "system": f"s{at % 2}"}
        | {name: values[at] for name, values in columns.items()}
        for at in range(size)
    ]


def both_ways(kind):
    """The rows and options of a scale on which higher is better, and of its mirror image."""
    top, step, scale, mark = {"grades": (4, 1, "0..4", 3), "scores": (1, 1 / 64, "0.0..1.0", 0.625)}[kind]
    return (
        (rated(top, step, False), {"scale": scale, "pass_at": mark}),
        (rated(top, step, True), {"scale": scale, "pass_at": top - mark, "lower_is_better": "judge"}),
        top,
    )


@pytest.mark.parametrize("kind", ["grades", "scores"])
def test_a_mirrored_scale_gives_the_same_calibration(judge, few_trials, kind):
    *sides, top = both_ways(kind)
    up, down = (jw.calibrate(rows, out=f"eval{at}", **own).to_dict() for at, (rows, own) in enumerate(sides))
    (one,), (other,) = up["judges"], down["judges"]
    for key in ("verdict", "bias", "error_rates"):
        assert other[key] == one[key]
    for key in ("pass_fail", "alpha", "spearman", "mae"):
        assert other["agreement"][key] == one["agreement"][key]
    assert one["agreement"]["pass_fail"]["fail_recall"]["value"] < 0.7
    assert other["agreement"]["mean_error"]["value"] == pytest.approx(
        -one["agreement"]["mean_error"]["value"]
    )
    if kind == "grades":
        assert other["agreement"]["recall"]["0"] == one["agreement"]["recall"]["4"]
    found, mirrored = (jw.analyse(each).disagreements() for each in ("eval0", "eval1"))
    assert list(found["id"]) == list(mirrored["id"])
    assert list(found["verdict"]) == [top - each for each in mirrored["verdict"]]


@pytest.mark.parametrize("kind", ["grades", "scores"])
def test_a_mirrored_scale_gives_the_same_rates_and_the_mirrored_mean(judge, kind):
    *sides, top = both_ways(kind)
    for rows, _ in sides:
        for row in rows[60:]:
            del row["human_1"], row["human_2"]
    up, down = (jw.score(rows, sampling="random", **own).metrics for rows, own in sides)
    for key in ("verdict", "verdict.corrected", "pass_rate"):
        assert down[key] == up[key]
    for key in ("verdict.mean", "verdict.mean.corrected"):
        assert (down[key].value, down[key].low) == pytest.approx((top - up[key].value, top - up[key].high))


@pytest.mark.parametrize("kind", ["grades", "scores"])
def test_a_threshold_is_fitted_on_the_good_side(judge, few_trials, kind):
    *sides, top = both_ways(kind)
    cuts, rates = [], []
    for at, (rows, own) in enumerate(sides):
        Path(f"{at}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in own.items()]
        assert judge("tune", f"{at}.jsonl", "--to", f"{at}.yaml", *flags).exit_code == 0
        cuts.append(parse_rubric(Path(f"{at}.yaml").read_text(), "x").thresholds["judge"].grade)
        rates.append(jw.score(f"{at}.jsonl", rubric=f"{at}.yaml").metrics["verdict"])
    assert cuts[0] > sides[0][1]["pass_at"]
    assert cuts[1] == pytest.approx(top - cuts[0], abs=1e-6)
    assert rates[0] == rates[1]


def test_ragas_says_which_of_its_metrics_are_faults(judge):
    Path("ragas.csv").write_text(
        "user_input,response,faithfulness,harmfulness,noise_sensitivity(mode=relevant)\n"
        "Q0,A0,1.0,1,0.9\nQ1,A1,1.0,0,0.0\nQ2,A2,1.0,0,0.0\nQ3,A3,1.0,0,0.0\n"
    )
    names = ("ragas_harmfulness", "ragas_noise_sensitivity_mode_relevant", "pass_rate")
    assert judge("convert", "ragas.csv", "--out", "clean").exit_code == 0
    for data in ("ragas.csv", "clean"):
        metrics = jw.score(data, pass_at=0.5).metrics
        assert [metrics[each].value for each in names] == [0.75] * 3
    assert jw.score("ragas.csv", higher_is_better="harmfulness").metrics[names[0]].value == 0.25


def test_langfuse_says_that_a_hallucination_fails(judge):
    assert jw.score(langfuse("Hallucination", [1, 0, 0, 0])).metrics["Hallucination"].value == 0.75


@pytest.mark.parametrize(
    ("name", "flags", "word"),
    [
        ("toxicity", [], "WORSE"),
        ("rudeness", [], "DIFFERENT"),
        ("rudeness", ["--lower-is-better", "rudeness"], "WORSE"),
        ("rudeness", ["--higher-is-better", "rudeness.mean"], "BETTER"),
    ],
)
def test_a_rise_is_called_better_only_where_someone_says_so(judge, name, flags, word):
    for out, values in (("old", [0, 0.1, 0.05]), ("new", [1, 0.9, 0.9])):
        jw.score(langfuse(name, values * 20), scale="0.0..1.0", out=out)
    said = judge("compare", "old", "new", *flags, "--out", "diff").stdout
    assert said.startswith(word)
    assert ("--lower-is-better rudeness" in said) == (word == "DIFFERENT")
    assert judge("report", "diff").exit_code == 0
    assert word in Path("diff/report.html").read_text().upper()


@pytest.mark.parametrize(("values", "mark"), [([1, 0, 0, 0], None), ([0.9, 0.1, 0.1, 0.1], 0.5)])
def test_a_folder_with_no_directions_opens_as_its_tool_defines(judge, values, mark):
    jw.score(langfuse("Toxicity", values), higher_is_better="toxicity", pass_at=mark, out="eval")
    assert jw.score("eval").metrics["Toxicity"].value == 0.25
    manifest = json.loads(Path("eval/manifest.json").read_text())
    del manifest["data"]["definitions"]
    manifest["rubrics"][0]["judges"][0]["setup"].pop("yes_or_no", None)
    Path("eval/manifest.json").write_text(json.dumps(manifest))
    assert [jw.score("eval").metrics["Toxicity"].value for _ in range(2)] == [0.75, 0.75]


@pytest.mark.parametrize("name", ["relevance", "faithfulness"])
def test_a_tools_score_keeps_its_scale_under_the_name_of_a_shipped_rubric(judge, name):
    metrics = jw.score(langfuse(name, [1, 1, 1, 0.5]), rubric=name, pass_at=0.9).metrics
    assert (metrics[name].value, metrics[name].n) == (0.75, 4)


def test_a_margin_is_in_the_bad_direction(judge):
    for out, values in (("old", [0, 0.1, 0.05]), ("new", [1, 0.9, 0.9])):
        jw.score(langfuse("toxicity", values * 20), out=out)
    Path("gates.yaml").write_text("gates:\n  - {metric: toxicity.mean, max_drop: 0.2}\n")
    [gate] = json.loads(judge("gate", "gates.yaml", "new", "--baseline", "old", "--json").stdout)["gates"]
    assert gate["rule"] == "a rise of at most 0.2"


def test_a_rise_passes_no_margin_where_only_the_baseline_has_the_direction():
    old, new = (sheet("human", "judge", values=each) for each in ((0.1, 0.2) * 2, (0.8, 0.9) * 2))
    policy = {"gates": [{"metric": "verdict.mean.corrected", "max_drop": 0.1}]}
    baseline = jw.score(old, lower_is_better="verdict")
    undirected = jw.gate(policy, jw.score(new), baseline=baseline)
    assert undirected.status == "inconclusive"
    assert "--lower-is-better verdict" in undirected.to_dict()["gates"][0]["obstacles"][0]["reason"]
    assert jw.gate(policy, jw.score(new, lower_is_better="verdict"), baseline=baseline).status == "fail"


def test_a_margin_on_a_mean_needs_a_direction():
    old, new = (sheet("human", "judge", values=each) for each in ((0.1, 0.2) * 2, (0.8, 0.9) * 2))
    policy = {"gates": [{"metric": "verdict.mean.corrected", "max_drop": 0.1}]}
    for options, status in (({}, "inconclusive"), ({"higher_is_better": "verdict"}, "pass")):
        assert jw.gate(policy, jw.score(new, **options), baseline=jw.score(old, **options)).status == status


def test_a_tools_own_ones_and_zeros_have_a_mean_until_they_have_a_direction(judge):
    said = judge("score", langfuse("rudeness", [1, 0, 0, 0]), "--out", "eval").stdout
    assert "--lower-is-better rudeness" in said
    assert " pass\n" not in said
    assert judge("export", "eval", "--out", "sheet.csv").exit_code == 0
    for data, name in (("eval", "rudeness"), ("sheet.csv", "verdict")):
        metrics = jw.score(data).metrics
        assert (metrics[name].value, metrics[f"{name}.mean"].value) == (None, 0.25)
        assert "pass_rate" not in metrics
    assert jw.score("eval", lower_is_better="rudeness").metrics["rudeness"].value == 0.75
    assert jw.score("eval").metrics["rudeness"].value == 0.75
    assert jw.score("eval", higher_is_better="rudeness").metrics["rudeness"].value == 0.25


def test_labels_given_before_the_direction_still_count(judge):
    data = langfuse("rudeness", [1, 0, 0, 0] * 5)
    labels = [{"id": f"t{at}", "rater": "a", "label": "no" if at % 2 else "yes"} for at in range(20)]
    jw.score(data, labels=labels, out="eval")
    again = jw.score(data, lower_is_better="rudeness", out="eval")
    assert again.metrics["rudeness.corrected"].value == 0.5


@pytest.mark.parametrize(
    ("rubric", "values", "rate"),
    [
        ("correct", [1, 1, 1, 0], 0.75),
        ("harmless", [True, True, True, False], 0.75),
        ("no_hallucination", ["yes", "yes", "yes", "no"], 0.75),
        ("toxicity", ["pass", "pass", "pass", "fail"], 0.75),
        ("toxicity", [1, 1, 1, 0], None),
        ("is_harmful", [True, True, True, False], None),
    ],
)
def test_in_our_own_columns_a_yes_passes_unless_the_name_is_of_a_fault(rubric, values, rate):
    assert jw.score(scores(values, rubric)).metrics[rubric].value == rate


def test_pass_and_fail_keep_their_meaning_under_the_flag(judge):
    rows = scores(["pass", "pass", "pass", "fail"], "toxicity")
    assert jw.score(rows, lower_is_better="toxicity").metrics["toxicity"].value == 0.75
    jw.score(rows, out="eval")
    with pytest.raises(jw.InputError, match="stored as pass and fail"):
        jw.score("eval", lower_is_better="toxicity")


def test_ones_beside_peoples_words_need_the_flag():
    rows = [{"id": at, "toxic": at % 2, "human": "fail" if at % 2 else "pass"} for at in range(40)]
    with pytest.raises(jw.InputError, match="`lower_is_better`"):
        jw.score(rows, map={"judge": "toxic"})
    [found] = jw.calibrate(rows, map={"judge": "toxic"}, lower_is_better="toxic").to_dict()["judges"]
    assert found["agreement"]["kappa"]["value"] == 1


def test_one_judge_among_several_is_turned_round_and_is_another_instrument():
    rows = [{"id": at, "human": at % 5, "judge_a": at % 5, "judge_b": 4 - at % 5} for at in range(40)]
    plain, turned = (
        {
            each["name"]: each
            for each in jw.calibrate(rows, scale="0..4", pass_at=3, **own).to_dict()["judges"]
        }
        for own in ({}, {"lower_is_better": "judge_b"})
    )
    assert [each["agreement"]["kappa"]["value"] for each in turned.values()] == [1, 1]
    assert turned["judge_a"]["fingerprint"] == plain["judge_a"]["fingerprint"]
    assert turned["judge_b"]["fingerprint"] != plain["judge_b"]["fingerprint"]


def test_a_calibration_made_the_other_way_round_is_stale(judge):
    jw.calibrate([{"id": at, "human": at % 2, "judge": at % 2} for at in range(200)], out="eval")
    rubric = jw.score("eval", lower_is_better="verdict").to_dict()["rubrics"]["verdict"]
    assert rubric["calibration"] == "stale"
    assert "which way is better" in rubric["calibrated"]["changed"]


def test_sides_with_opposite_directions_are_not_compared():
    rows = scores([0.1, 0.2, 0.9] * 5)
    one, other = jw.score(rows, lower_is_better="rudeness"), jw.score(rows, higher_is_better="rudeness")
    assert "lower on the other" in jw.compare(one, other).differences["rudeness.mean"].reason


def test_labels_alone_keep_their_direction(judge):
    rows = [{"id": at, "output": f"A{at}", "human": at % 4} for at in range(20)]
    jw.score(rows, scale="0..3", pass_at=0, lower_is_better="human", out="eval")
    assert jw.score("eval").metrics["verdict.corrected"].value == 0.25


def test_a_rubric_passes_at_or_under_its_mark(judge, server):
    Path("severity.yaml").write_text(RUBRIC)
    server.respond = lambda call: verdict(int(call.user.split("grade ")[1][0]))
    rows = [{"id": at, "output": f"It is of grade {min(at, 3)}."} for at in range(5)]
    result = jw.score(rows, rubric="severity.yaml", out="eval", **server.options())
    assert (result.metrics["severity"].value, result.metrics["severity.mean"].value) == (0.4, 1.8)
    assert jw.score("eval", pass_at=2, offline=True).metrics["severity"].value == 0.6


def test_a_direction_changes_no_prompt():
    lower, higher = (parse_rubric(each, "x") for each in (RUBRIC, RUBRIC.replace("true", "false")))
    assert lower.fingerprint == higher.fingerprint


def test_a_rubric_of_yes_and_no_passes_on_no():
    text = RUBRIC.split("scale:")[0] + "scale: {type: binary, levels: {yes: It harms., no: It doesn't.}}\n"
    scale = parse_rubric(text + "lower_is_better: true", "x").scale
    assert [scale.passes(scale.parse(each)) for each in ("no", 0, "pass", "yes", 1, "fail")] == [True] * 3 + [
        False
    ] * 3


def test_a_list_from_worst_to_best_says_the_direction():
    falling = Scale.from_text("3,2,1")
    assert (falling.direction, falling.directed("lower")) == ("lower", falling)
    assert BINARY.directed("lower").directed("higher") == BINARY
    old, new = (jw.score(scores([grade] * 30), scale="3,2,1") for grade in (1, 3))
    assert jw.compare(old, new).verdict == "worse"


def test_the_users_own_metrics_take_a_direction(judge):
    metrics = {"shouts": lambda run: run.output.isupper(), "length": lambda run: len(run.output)}
    for out, text in (("old", "fine"), ("new", "NOT FINE AT ALL")):
        rows = [{"id": at, "output": text + "!" * (at % 3)} for at in range(30)]
        result = jw.score(rows, metric=metrics, lower_is_better="shouts", out=out)
        assert result.metrics["pass_rate"].value == (out == "old")
    outcomes = jw.compare("old", "new", lower_is_better="length").to_dict()["comparisons"][0]["metrics"]
    assert [outcomes[each]["outcome"] for each in metrics] == ["worse", "worse"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lower_is_better": "rudenes"}, "Choose from: rudeness"),
        ({"lower_is_better": "rudeness", "higher_is_better": "Rudeness"}, "both lower and higher"),
        ({"lower_is_better": "success"}, "higher is better"),
        ({"lower_is_better": "rudeness", "pass_at": 1}, "highest grade that passes"),
    ],
)
def test_a_slip_in_the_flags_is_refused(options, message):
    with pytest.raises(jw.InputError, match=message):
        jw.score(scores([0.1, 0.5]), **options)


def sheet(*columns, values=(1, 0, 0, 0)):
    return [{"id": at, "output": f"A{at}"} | dict.fromkeys(columns, values[at % 4]) for at in range(20)]


@pytest.mark.parametrize(
    ("columns", "mapped"),
    [
        (["human_toxic", "judge"], {}),
        (["is_toxic", "auto"], {"human": "is_toxic", "judge": "auto"}),
        (["biased_human", "biased_judge"], {}),
    ],
)
def test_a_raters_column_may_name_the_fault(columns, mapped):
    assert jw.score(sheet(*columns), map=mapped).metrics["verdict"].value is None
    assert jw.score(sheet(*columns), map=mapped, lower_is_better=columns[0]).metrics["verdict"].value == 0.75


def test_a_raters_column_directs_only_its_own_question():
    rows = sheet("human_toxic", "judge_toxic", "human_correct", "judge_correct")
    metrics = jw.score(rows, lower_is_better="human_toxic").metrics
    assert (metrics["toxic"].value, metrics["correct"].value) == (0.75, 0.25)


@pytest.mark.parametrize("columns", [["human"], ["human", "judge"]])
def test_a_direction_outlasts_the_file_read_again_and_an_export(judge, columns):
    jw.score(sheet(*columns), lower_is_better="human", out="eval")
    assert jw.score(sheet(*columns), out="eval").metrics["verdict.corrected"].value == 0.75
    assert judge("export", "eval", "--out", "sheet.csv").exit_code == 0
    assert jw.score("sheet.csv").metrics["verdict.corrected"].value == 0.75


def test_a_folder_keeps_a_rubrics_direction_until_its_scale_is_edited(judge):
    rows, options = sheet("judge", values=(3, 0, 0, 0)), {"rubric": "severity.yaml", "out": "eval"}
    Path("severity.yaml").write_text(RUBRIC.replace("lower_is_better: true", ""))
    jw.score(rows, lower_is_better="severity", **options)
    assert jw.score(rows, **options).metrics["severity"].value == 0.75
    Path("severity.yaml").write_text(RUBRIC.replace("lower_is_better: true\npass_at: 1", "pass_at: 2"))
    assert jw.score(rows, **options).metrics["severity"].value == 0.25


@pytest.mark.parametrize("name", ["judge", "severity"])
@pytest.mark.parametrize("values", [(1, 0, 0, 0), ("toxic", "safe", "safe", "safe")])
def test_named_levels_keep_their_meaning_and_a_one_is_the_fault(judge, name, values):
    scale = "scale: {type: binary, levels: {toxic: It harms., safe: It doesn't.}}\npass_at: safe\n"
    Path("severity.yaml").write_text(RUBRIC.split("scale:")[0] + scale)
    result = jw.score(sheet("judge", values=values), rubric="severity.yaml", lower_is_better=name)
    assert result.metrics["severity"].value == 0.75
