import pandas as pd
import pytest

import judge_workbench as jw
from tests.support.runs import rag_runs, write_rubric
from tests.support.server import Fail, verdict


def inline(*verdicts):
    return [{"id": f"r{at}", "judge": each} for at, each in enumerate(verdicts)]


def test_errors_stay_in_the_denominator(server):
    server.respond = lambda call: verdict("pass") if call.part("answer") < "answer 2" else Fail(500)
    result = jw.score(rag_runs(4), rubric="faithfulness", retries=0, **server.options())
    found = result.to_dict()["rubrics"]["faithfulness"]
    assert (found["counts"], found["bounds"]) == ({"items": 4, "scored": 2, "unscored": 2}, [0.5, 1])
    assert "2 of 4 runs scored" in str(result)
    assert "between 50.0% and 100.0%" in str(result)


def test_the_pass_rate_has_wilsons_interval_and_says_that_it_is_uncalibrated():
    result = jw.score(inline(*["pass"] * 9, "fail"))
    rate = result.metrics["verdict"]
    assert (rate.value, round(rate.low, 3), round(rate.high, 3), rate.n) == (0.9, 0.596, 0.982, 10)
    assert result.to_dict()["rubrics"]["verdict"]["calibration"] == "none"
    assert "NOT CALIBRATED" in str(result)


def test_trials_of_a_task_are_not_independent():
    runs = inline(*["pass"] * 30, *["fail"] * 30)
    alone = jw.score(runs).metrics["verdict"]
    clustered = jw.score([run | {"task": at // 6} for at, run in enumerate(runs)]).metrics["verdict"]
    assert clustered.high - clustered.low > 2 * (alone.high - alone.low)


def test_several_rubrics_and_a_panel(server):
    def respond(call):
        lenient = call.body["model"] != "strict"
        if "1 or 2 or 3 or 4" in call.system:
            return verdict(4 if lenient else 1)
        return verdict("pass" if lenient else "fail")

    server.respond = respond
    models = ["openai/one", "openai/two", "openai/strict"]
    result = jw.score(rag_runs(2), rubric=["faithfulness", "relevance"], model=models, api_base=server.url)
    assert {name: each.value for name, each in result.metrics.items()} == {
        "faithfulness": 1,
        "relevance": 1,
        "relevance.mean": 4,
        "pass_rate": 1,
        "hallucination_rate": 0,
    }
    lines = result.verdicts()
    assert lines["judge"].tolist() == [*models, "panel"] * 4
    assert lines["id"].tolist() == ["r0"] * 8 + ["r1"] * 8


def test_a_panel_that_votes_fail_error_pass_has_no_majority():
    result = jw.score([{"id": "1", "judge_a": "fail", "judge_b": "", "judge_c": "pass"}])
    assert result.to_dict()["rubrics"]["verdict"]["unscored_by_status"] == {"no_majority": 1}
    assert result.metrics["verdict"].value is None


def test_duplicate_ids_and_two_rubrics_with_one_name_are_refused(server, tmp_path):
    with pytest.raises(jw.InputError, match="r0"):
        jw.score(rag_runs(1) * 2, rubric="faithfulness", **server.options())
    with pytest.raises(jw.InputError, match='Two rubrics are named "relevance"'):
        jw.score(
            rag_runs(1), rubric=["relevance", write_rubric(tmp_path, name="relevance")], **server.options()
        )
    assert not server.calls


def test_empty_absent_and_off_scale_verdicts_are_unscored():
    verdicts = [{"id": "r0", "verdict": 3}, {"id": "r1", "verdict": ""}, {"id": "r2", "verdict": 7}]
    result = jw.score(rag_runs(4), verdicts=verdicts, scale="0..3", pass_at=2)
    assert result.verdicts()["status"].tolist() == ["scored", "missing", "invalid", "missing"]


def test_a_graded_scale_with_no_pass_mark_has_a_mean_and_no_rate():
    result = jw.score(inline("bad", "good", "good", "OK "), scale="bad,ok,good")
    assert (result.metrics["verdict"].value, result.metrics["verdict.mean"].value) == (None, 1.25)
    assert "--pass-at" in str(result)


def test_a_nominal_scale_gives_each_classs_share():
    result = jw.score(inline("x", "y", "y", "y"), scale="nominal:x,y,z")
    assert [result.metrics[f"verdict={name}"].value for name in "xyz"] == [0.25, 0.75, 0]
    assert "75.0%" in str(result)


def test_recorded_pairs_combine_their_orders():
    said = {"1": ("a", "a"), "2": ("a", "b"), "3": ("b", "b"), "4": ("a",)}
    rows = [
        {"id": key, "judge": "j", "verdict": value, "order": order}
        for key, values in said.items()
        for value, order in zip(values, ("ab", "ba"), strict=False)
    ]
    assert jw.score(rows).verdicts()["verdict"].fillna("unscored").tolist() == ["a", "tie", "b", "unscored"]


def test_two_verdicts_for_one_run_are_refused():
    with pytest.raises(jw.InputError, match=r"a second verdict.*`repeat`"):
        jw.score([{"id": "1", "judge": "j", "verdict": each} for each in ("pass", "fail")])


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (("yes", "no", "error"), ["fail", "pass"]),
        ((0, 1, 1), ["fail", "pass"]),
        ((0, 1, 1, 1, 2), [0, 1, 2]),
        (("a", "tie"), ["a", "tie", "b"]),
        ((0.2, 0.9), [0, 1]),
        ((0.2, 1.9), [0.2, 1.9]),
    ],
)
def test_the_scale_is_inferred_where_it_is_plain(values, scale):
    assert jw.score(inline(*values)).to_dict()["rubrics"]["verdict"]["scale"]["levels"] == scale


def test_words_in_no_known_order_need_a_scale():
    with pytest.raises(jw.InputError, match="`scale`"):
        jw.score(inline("low", "high"))


def test_slices():
    runs = [run | {"Topic": topic} for run, topic in zip(inline("pass", "fail", "pass"), "xxy", strict=True)]
    groups = jw.score(runs, by="topic").to_dict()["slices"]["topic"]
    assert {name: group["metrics"]["verdict"]["value"] for name, group in groups.items()} == {
        "x": 0.5,
        "y": 1,
    }
    with pytest.raises(jw.InputError, match="Choose from topic"):
        jw.score(runs, by="tpic")


def test_a_sample_is_seeded_in_order_and_inside_a_larger_one():
    def ids(**options):
        return jw.score(inline(*["pass"] * 100), **options).verdicts()["id"].tolist()

    assert ids(limit=10) == ids(limit=10) == [each for each in ids() if each in ids(limit=10)]
    assert set(ids(limit=10)) < set(ids(limit=30))
    assert ids(limit=10) != ids(limit=10, seed=1)


def test_a_frame_goes_in_and_comes_out_and_its_text_stays_text():
    frame = pd.DataFrame({"judge": [True, False], "topic": ["<script>alert(1)</script>", "[red]x\x1b[2J"]})
    result = jw.score(frame, by="topic")
    assert result.to_frame().loc[0, ["metric", "value", "n"]].tolist() == ["verdict", 0.5, 2]
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<script>" not in result._repr_html_()
    assert "[red]x\\x1b[2J" in str(result)


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match="modle"):
        jw.score(inline("pass"), modle="x")


def test_a_rubric_may_use_the_name_of_a_column_that_was_read_as_a_field(server, tmp_path):
    path = write_rubric(tmp_path, ("pass", "fail"), "binary")
    path.write_text(path.read_text().replace("[output]", "[question, answer]"))
    jw.score([{"question": "Why?", "answer": "Because."}], rubric=path, **server.options())
    assert (server.calls[0].part("question"), server.calls[0].part("answer")) == ("Why?", "Because.")


def test_another_tool_s_scorer_keeps_its_scale_under_the_name_of_a_shipped_rubric(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        {"id": at, "judge": "j", "rubric": "relevance", "verdict": each}
        for at, each in enumerate(["pass", "fail"])
    ]
    assert jw.score(rows, rubric="relevance").metrics["relevance"].value == 0.5


def test_a_folder_remembers_the_rows_that_were_skipped(tmp_path):
    jw.score([{"success": True}, {"success": "maybe"}], skip_bad_rows=True, out=tmp_path)
    assert jw.score(tmp_path).to_dict()["data"]["skipped_rows"] == 1
