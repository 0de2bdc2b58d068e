"""A label answers one question: it follows a rubric's construct and scale, and not its name."""

import json
from pathlib import Path

import pytest

import judge_workbench as jw
from tests.support.evidence import fill_sheet, write_runs
from tests.support.sheets import as_json, read_sheet, save_sheet

POLITE, FRENCH = "Whether the reply is polite.", "Whether the reply is written in French."

pytestmark = pytest.mark.usefixtures("judge", "few_trials")


def rubric(construct=POLITE, path="quality.yaml", scale="{type: binary}", more="fields: [input, output]"):
    Path(path).write_text(f"version: 1\nconstruct: {construct}\nscale: {scale}\n{more}\n")
    return path


def labelled(name="quality", data="eval", **options):
    found = jw.score(data, **options).to_dict()["rubrics"][name].get("corrected")
    return found.get("labelled", 0) if found else 0


@pytest.fixture
def folder(judge):
    jw.score(write_runs("runs.jsonl", 60, judge_fails=0), rubric=rubric(), out="eval")
    judge("label", "eval", "-n", 40, "--export", "blank.csv")
    judge("label", "eval", "--import", fill_sheet("blank.csv", "sheet.csv", fails=0))
    Path("policy.yaml").write_text("gates: [{metric: quality.corrected, min: 0.7}]")
    assert judge("gate", "policy.yaml", "eval").exit_code == 0


def test_labels_for_another_construct_pass_no_gate_and_come_back_with_it(judge, folder):
    log = Path("eval/labels.jsonl").read_bytes()
    assert "--keep-labels" in judge("score", "eval", "--rubric", rubric(FRENCH)).stderr
    assert judge("gate", "policy.yaml", "eval").exit_code != 0
    assert "--keep-labels" in judge("calibrate", "eval").stderr
    assert (labelled(), labelled(rubric=rubric(POLITE))) == (0, 40)
    assert Path("eval/labels.jsonl").read_bytes() == log


@pytest.mark.parametrize(
    ("change", "counted"),
    [
        ({"more": "fields: [input, output]\ninstructions: Look at the greeting."}, 40),
        ({"more": "fields: [output]"}, 40),
        ({"construct": "whether  the reply is polite."}, 40),
        ({"scale": "{type: binary, levels: {pass: It is rude., fail: It is polite.}}"}, 0),
    ],
)
def test_which_edits_keep_the_labels(folder, change, counted):
    assert labelled(rubric=rubric(**change)) == counted


def test_labels_on_one_scale_are_not_read_on_another():
    runs = [{"id": f"r{at}", "output": f"Text {at}", "judge": 1 + at % 3} for at in range(12)]
    given = {"labels": [{"id": run["id"], "label": 3} for run in runs]}
    for top, mark, counted in [(3, 3, 12), (3, 2, 12), (5, 3, 0)]:
        scale = f"{{type: ordinal, levels: {dict.fromkeys(range(1, top + 1), 'A grade.')}}}"
        rubric(scale=scale, more=f"fields: [output]\npass_at: {mark}")
        assert labelled(data=runs, rubric="quality.yaml", out="eval", **given) == counted
        given = {}


@pytest.mark.parametrize("at_once", [True, False])
def test_keep_labels_carries_them_over_for_good(judge, folder, at_once):
    reworded = rubric("Whether the reply is courteous.")
    if not at_once:
        assert labelled(rubric=reworded) == 0
    assert (labelled(rubric=reworded, keep_labels=True), labelled()) == (40, 40)
    assert jw.score("eval").to_dict()["rubrics"]["quality"]["corrected"]["sampling"]["kind"] == "drawn"
    assert judge("gate", "policy.yaml", "eval").exit_code == 0
    changed = judge("label", "eval", "--import", fill_sheet("blank.csv", "again.csv", fails=10), "--json")
    assert len(as_json(changed)["imported"]["changed"]) == 40
    assert jw.score("eval").metrics["quality.corrected"].value == 0
    assert labelled(rubric=rubric(FRENCH)) == 0


def test_keep_labels_takes_only_the_last_question_s(judge, folder):
    jw.score("eval", rubric=rubric(FRENCH))
    judge("label", "eval", "-n", 20, "--export", "french.csv")
    judge("label", "eval", "--import", fill_sheet("french.csv", "filled.csv", fails=10))
    for _ in range(2):
        assert labelled(rubric=rubric("Whether it is in French."), keep_labels=True) == 20
    assert jw.score("eval").metrics["quality.corrected"].value == 0


def test_a_sheet_for_the_old_question_answers_no_new_one(judge, folder):
    jw.score("eval", rubric=rubric(FRENCH))
    assert "asked an earlier question" in judge("label", "eval", "--import", "sheet.csv").stderr
    assert labelled(labels="sheet.csv") == 0
    judge("export", "eval", "--out", "table.csv")
    assert not [column for column in read_sheet("table.csv")[0] if column.startswith("human")]


def test_labels_with_no_wording_on_record_are_for_the_rubric_s_first(folder):
    for path in (Path("eval/manifest.json"), *Path("eval/draws").iterdir()):
        stored = json.loads(path.read_text())
        path.write_text(
            json.dumps({k: v for k, v in stored.items() if k not in ("wordings", "question_digest")})
        )
    log = Path("eval/labels.jsonl")
    rows = [
        {k: v for k, v in json.loads(e).items() if "digest" not in k} for e in log.read_text().splitlines()
    ]
    log.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert [labelled(), labelled(rubric=rubric(FRENCH)), labelled()] == [40, 0, 0]
    assert labelled(keep_labels=True) == 40


def test_a_renamed_file_keeps_its_labels_and_goes_on_with_its_draw(judge, folder):
    renamed = rubric(path="manners.yaml", more="fields: [input, output]\ninstructions: Be strict.")
    assert labelled("manners", "runs.jsonl", rubric=renamed, out="eval") == 40
    judge("label", "eval", "--rubric", "manners", "-n", 10, "--export", "more.csv")
    judge("label", "eval", "--import", fill_sheet("more.csv", "filled.csv", fails=0))
    assert (labelled("manners"), labelled("quality")) == (50, 50)


def test_the_same_words_about_another_text_are_another_question(folder):
    jw.score("runs.jsonl", rubric=rubric(more="fields: [output]"), out="eval")
    assert (
        labelled("asker", "runs.jsonl", rubric=rubric(path="asker.yaml", more="fields: [input]"), out="eval")
        == 0
    )


@pytest.mark.parametrize("beside", [True, False])
def test_labels_that_come_again_stay_with_their_first_rubric(judge, beside):
    runs = [{"id": f"r{at}", "input": f"Q{at}", "output": "A", "judge": "pass"} for at in range(20)]
    said = [{"id": run["id"], "human": "pass" if at % 3 else "fail"} for at, run in enumerate(runs)]
    given = (
        {"data": [a | b for a, b in zip(runs, said, strict=True)]}
        if beside
        else {"data": runs, "labels": said}
    )
    assert labelled(rubric=rubric(), out="eval", **given) == 20
    assert labelled("french", rubric=rubric(FRENCH, "french.yaml"), out="eval", **given) == 0
    assert "No label is for french" in judge("calibrate", "eval", "--rubric", "french").stderr
    assert labelled() == 20
    assert labelled(rubric=rubric("Whether it is short."), out="eval", **given) == 0


def test_labels_for_a_judge_with_no_rubric_go_to_the_first_one_calibrated(judge):
    runs = [{"id": f"r{at}", "input": f"Q{at}", "output": "A", "judge": "pass"} for at in range(20)]
    jw.score([run | {"human": "pass"} for run in runs], out="eval")
    assert labelled(data=runs, rubric=rubric(), out="eval") == 0
    jw.calibrate(runs, rubric="quality.yaml", out="eval")
    assert (labelled(), labelled("verdict")) == (20, 20)
    with pytest.raises(jw.InputError, match="No label is for french"):
        jw.calibrate(runs, rubric=rubric(FRENCH, "french.yaml"), out="eval")


def test_putting_a_guessed_scale_right_keeps_the_labels_that_come_with_it():
    runs = [{"id": f"r{at}", "output": f"Text {at}"} for at in range(12)]
    said = [{"id": f"r{at}", "rubric": "x", "judge": "j", "verdict": 1 + at % 4} for at in range(12)]
    labels = [{"id": f"r{at}", "label": 1 + at % 4} for at in range(12)]
    for scale in (None, "1..5"):
        assert labelled("x", runs, verdicts=said, labels=labels, scale=scale, out="eval") == 12


def test_a_recorded_judge_s_calibration_is_for_one_question():
    runs = [{"id": f"r{at}", "input": f"Q{at}", "output": "A", "judge": at % 2} for at in range(100)]
    jw.calibrate([run | {"human": run["judge"]} for run in runs], rubric=rubric(), out="eval")

    def trust(data, **options):
        return jw.score(data, **options).to_dict()["rubrics"]["quality"]["calibration"]

    assert trust("eval") == trust(runs, rubric="quality.yaml", calibration="eval") == "trusted"
    assert trust(runs, rubric=rubric(FRENCH), calibration="eval") == "stale"
    assert trust("eval", rubric="quality.yaml") == "stale"


def table(count=40, **changed):
    rows = [{"id": f"r{at}", "input": f"Q{at}", "output": "A", "judge": at % 2} for at in range(count)]
    return save_sheet("table.csv", [e | {"human": changed.get(e["id"], e["judge"])} for e in rows])


@pytest.mark.parametrize("name", ["quality", "french"])
@pytest.mark.parametrize("edit", [{"r0": 1}, {"count": 41}])
def test_a_small_edit_to_a_file_does_not_make_it_answer_another_question(name, edit):
    assert labelled(data=table(), rubric=rubric(), out="eval") == 40
    with pytest.raises(jw.InputError, match=r"look like the labels .*quality"):
        jw.calibrate(table(**edit), rubric=rubric(FRENCH, f"{name}.yaml"), out="eval")
    assert labelled(data=table(**edit), rubric=rubric(), out="eval") == edit.get("count", 40)


def test_nor_does_a_start_with_no_rubric():
    jw.score(table(), out="eval")
    jw.score(table(), rubric=rubric(), out="eval")
    for other in (rubric(FRENCH, "french.yaml"), rubric(FRENCH)):
        with pytest.raises(jw.InputError, match="keep_labels=True"):
            jw.calibrate(table(), rubric=other, out="eval")


def test_a_second_rubric_s_own_labels_are_its_own_however_far_they_agree():
    runs = write_runs("runs.jsonl", 40, judge_fails=0)
    said = [{"id": f"r{at}", "label": "pass" if at < 20 else "fail"} for at in range(40)]
    given = {"sampling": "random", "out": "eval"}
    assert labelled(data=runs, rubric=rubric(), labels=save_sheet("a.csv", said[:20]), **given) == 20
    french = rubric(FRENCH, "french.yaml")
    assert labelled("french", runs, rubric=french, labels=save_sheet("b.csv", said), **given) == 40
    assert labelled() == 20


def test_and_so_are_those_in_another_column():
    rows = [{"id": f"r{at}", "input": f"Q{at}", "output": "A", "judge": 1} for at in range(40)]
    both = save_sheet("both.csv", [e | {"a": int(at > 3), "b": int(at > 4)} for at, e in enumerate(rows)])
    jw.score(both, rubric=rubric(), map={"human": "a"}, out="eval")
    result = jw.score(both, rubric=rubric(FRENCH, "french.yaml"), map={"human": "b"}, out="eval")
    assert result.metrics["french.corrected"].value == 0.875


def test_labels_for_a_judge_with_no_rubric_stay_on_their_own_scale():
    runs = [{"id": f"r{at}", "output": f"Text {at}", "judge": 1 + at % 5} for at in range(20)]
    labels = [{"id": run["id"], "label": run["judge"]} for run in runs]
    assert labelled("verdict", runs, labels=labels, scale="1..5", out="eval") == 20
    assert [labelled("verdict", runs, scale=each, out="eval") for each in ("1..10", "1..5")] == [0, 20]
