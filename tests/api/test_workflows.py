"""`tune`, `escalate`, `inspect`, `convert` and `export`, as a Python program calls them."""

from pathlib import Path

import pandas
import pytest

import judge_workbench as jw
from tests.support.runs import read_jsonl, write_jsonl
from tests.support.server import verdict
from tests.support.tuning import as_json, lenient_grades

GRADES = {"scale": "1..5", "pass_at": 3}


@pytest.fixture(autouse=True)
def _silent(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    yield
    assert capsys.readouterr() == ("", "")


def unsure_runs(count=100):
    """The judge passes every run, and is unsure of the fifth that people fail."""
    return pandas.DataFrame(
        {
            "id": f"r{at}",
            "input": f"Question {at}",
            "output": f"Answer {at}",
            "human": "pass" if at % 5 else "fail",
            "judge": "pass",
            "probability": 0.99 if at % 5 else 0.6,
        }
        for at in range(count)
    )


def assert_as_the_command(result, judge, *arguments):
    assert result.to_dict() == as_json(judge(*arguments, "--json"))
    assert repr(result).split() == judge(*arguments).stdout.split()
    assert type(result.record).model_validate(result.to_dict()) == result.record


def test_a_tuned_rubric_scores_at_once():
    runs = pandas.DataFrame(lenient_grades())
    tuned = jw.tune(runs, to="new.yaml", **GRADES)
    recall = tuned.metrics["fail_recall"]
    assert (tuned.verdict, tuned.written.path, recall.new.value) == ("better", "new.yaml", 1)
    assert recall.difference.low > 0
    assert (
        tuned.to_frame().set_index(["metric", "of"]).loc[("fail_recall", "old"), "value"] == recall.old.value
    )
    before, after = jw.score(runs, **GRADES), jw.score(runs, rubric=tuned.rubric)
    assert [each.metrics[tuned.rubric.name].value for each in (before, after)] == [0.75, 0.5]


def test_tuning_prints_as_the_command_does(judge):
    path = write_jsonl(Path("grades.jsonl"), lenient_grades())
    tuned = jw.tune(path, to="new.yaml", **GRADES)
    assert_as_the_command(tuned, judge, "tune", path, "--to", "new.yaml", "--scale", "1..5", "--pass-at", "3")


def test_where_nothing_helps_the_rubric_is_the_old_one():
    runs = [row | {"judge": row["human"]} for row in lenient_grades()]
    tuned = jw.tune(jw.score(runs, out="eval", **GRADES), to="new.yaml")
    assert (tuned.verdict, tuned.written, tuned.to_frame().empty) == ("unchanged", None, True)
    assert not Path("new.yaml").exists()
    assert jw.score(runs, rubric=tuned.rubric).metrics[tuned.rubric.name].value == 0.5


def test_escalated_runs_go_to_people_and_come_back_as_verdicts(judge):
    runs = unsure_runs()
    scores = jw.score(runs, out="eval")
    plan = jw.escalate(scores, target=0.1)
    assert (plan.counts.accepted, plan.guarantee.at_most, plan.combined) == (80, 0.1, None)
    assert list(plan.runs().query("not accepted").id) == list(runs.query("human == 'fail'").id)
    assert list(plan.to_frame().threshold) == [0.99, 0.6]
    assert_as_the_command(plan, judge, "escalate", "eval", "--target", "0.1")

    assert jw.escalate("eval", target=0.1, export="sheet.csv").exported == ["sheet.csv"]
    pandas.read_csv("sheet.csv").assign(label="fail").to_csv("filled.csv", index=False)
    combined = jw.escalate("eval", target=0.1, import_="filled.csv").combined
    assert [row["verdict"] for row in read_jsonl(Path(combined.path))] == list(runs.human)


def test_a_dry_run_counts_the_stronger_judges_calls(server):
    server.respond = lambda call: verdict("fail")
    scores = jw.score(unsure_runs().assign(contexts="A passage"), rubric="faithfulness", out="eval")
    calls = jw.escalate(scores, target=0.1, dry_run=True, direct=True, **server.options()).calls
    found = jw.escalate(scores, target=0.1, direct=True, **server.options())
    assert (calls, found.calls.needed, found.calls.saved, found.combined.unscored) == (20, 20, 80, 0)


def test_inspect_lists_problems_and_raises_none(judge):
    runs = unsure_runs(5)
    found = jw.inspect(runs, labels=[{"id": "elsewhere", "rater": "ann", "label": "pass"}])
    assert (found.counts.runs, found.judges[0].values, len(found.problems)) == (5, {"pass": 5}, 1)
    runs.to_csv("runs.csv", index=False)
    assert_as_the_command(jw.inspect("runs.csv"), judge, "inspect", "runs.csv")


def test_converted_files_read_as_the_table_did():
    runs = unsure_runs(5).rename(columns={"output": "said"}).drop(columns=["judge", "probability"])
    done = jw.convert(runs, out="files", map={"output": "said"})
    assert (done.counts.runs, done.counts.labels, done.written.verdicts) == (5, 5, None)
    assert [row["output"] for row in read_jsonl(Path(done.written.runs))] == list(runs.said)
    assert jw.inspect(done.written.runs, labels=done.written.labels).raters[0].values == {
        "pass": 4,
        "fail": 1,
    }
    assert "5 labels" in repr(done)


def test_a_saved_result_is_exported():
    done = jw.export(jw.score(unsure_runs(5), out="eval"), out="table.csv")
    table = pandas.read_csv(done.written)
    assert (done.rows, done.columns, list(table.id)) == (5, list(table), [f"r{at}" for at in range(5)])
    assert "5 rows" in repr(done)


def test_a_result_stands_only_for_a_folder_that_has_its_runs():
    with pytest.raises(jw.InputError, match="no results folder"):
        jw.export(jw.score(unsure_runs(5)), out="table.csv")
    earlier = jw.score(unsure_runs(5), out="eval")
    jw.score(unsure_runs(5).assign(output="Another"), out="eval")
    with pytest.raises(jw.InputError, match="no longer"):
        jw.export(earlier, out="table.csv")


@pytest.mark.parametrize(
    ("call", "keyword"),
    [
        (lambda: jw.tune(lenient_grades(), to="new.yaml", goal="best"), "goal"),
        (lambda: jw.tune(lenient_grades(), to="new.yaml", rounds=99, **GRADES), "rounds"),
        (lambda: jw.tune(lenient_grades(), to="."), "to"),
        (lambda: jw.escalate("eval", target=10), "target"),
        (lambda: jw.convert(unsure_runs(1), out="runs.csv"), "out"),
    ],
)
def test_errors_name_keywords_and_not_flags(call, keyword):
    with pytest.raises(jw.InputError, match=f"`{keyword}`") as caught:
        call()
    assert (caught.value.option, "--" in str(caught.value)) == (keyword, False)
