"""`files/lm-eval` was written by lm-eval 0.4.13, from made-up tasks and a scripted model."""

import json
import shutil
from pathlib import Path

import pytest

import judge_workbench as jw
from judge_workbench.errors import InputError
from judge_workbench.readers import ReadOptions, read_data
from judge_workbench.readers.data import examine
from tests.support.tool_files import lm_eval_choice, lm_eval_sample

WRITTEN = Path(__file__).parent / "files" / "lm-eval"
(HOURS,), (RESULTS,) = WRITTEN.glob("samples_hours_*"), WRITTEN.glob("results_*")


def rates(result):
    return {name: result.metrics[name].value for name in result.to_dict()["rubrics"]}


def copy(folder, change=lambda results: None):
    shutil.copytree(WRITTEN, folder)
    change(results := json.loads(RESULTS.read_text()))
    (folder / RESULTS.name).write_text(json.dumps(results))
    return folder


@pytest.mark.parametrize("flags", [{}, {"map": ["success=exact_match", "task=doc_id"]}])
def test_a_document_is_one_run_with_each_filters_metric_apart(flags):
    result = jw.score(HOURS, **flags)
    assert rates(result) == {"exact_match_strict-match": 0.25, "exact_match_flexible-extract": 0.75}
    assert result.to_dict()["counts"]["runs"] == 4
    assert not {"success", "pass@2", "exact_match"} & result.metrics.keys()


def test_a_folder_gives_the_figures_that_the_harness_reports():
    reported = json.loads(RESULTS.read_text())["results"]
    assert rates(jw.score(WRITTEN)) == {
        "hours_exact_match_strict-match": reported["hours"]["exact_match,strict-match"],
        "hours_exact_match_flexible-extract": reported["hours"]["exact_match,flexible-extract"],
        "next_acc": reported["next"]["acc,none"],
        "harbour_acc": pytest.approx(reported["harbour"]["acc,none"]),
    }


def test_runs_have_the_prompt_and_what_the_model_wrote_or_chose():
    runs = {run.id: run for run in read_data(WRITTEN).runs}
    written, chosen = runs["hours/1"], runs["north/1"]
    assert (written.input, written.output) == ("Q: When does shop 1 open?\nA:", "It opens at 8.")
    assert written.metadata["filtered"] == {"strict-match": ["[invalid]"], "flexible-extract": ["8"]}
    assert (chosen.system, chosen.input, chosen.output) == (
        "acme/small",
        "Which shop is on pier 1?",
        "the baker",
    )
    assert (chosen.metadata["benchmark"], chosen.metadata["time"][-1]) == ("north", "Z")
    assert (runs["next/0"].output, runs["next/0"].metadata["perplexity"]) == (None, -1.5)


def test_choices_in_the_context_and_those_scored_again_without_one():
    contexts = lm_eval_choice(
        [("The key fits the door", " well."), ("The key fits the dog", " well.")], [-9, -2]
    )
    pairs = [(context, each) for context in ("Open?", "") for each in (" yes", " no")]
    (first,), (second,) = (
        read_data([each]).runs for each in (contexts, lm_eval_choice(pairs, [-2, -3, -5, -1]))
    )
    assert (first.input, first.output) == ("The key fits the ", "dog well.")
    assert (second.output, second.metadata["choices"]) == ("yes", ["yes", "no"])


def test_directions_come_from_the_results_or_from_a_built_in_metric(tmp_path):
    folder = copy(tmp_path / "out", lambda results: results["higher_is_better"]["next"].update(acc=False))
    found = {name: each.better for name, each in read_data(folder).definitions.items()}
    assert (found["next_acc"], found["harbour_acc"]) == ("lower", "higher")
    alone = read_data([lm_eval_sample(metrics=["acc", "toxic"], acc=1, toxic=0.4)]).definitions
    assert {name: each.better for name, each in alone.items()} == {"acc": "higher", "toxic": None}


def test_tasks_are_not_pooled_where_the_harness_averages_their_figures(tmp_path):
    folder = copy(tmp_path / "out", lambda results: results["results"]["harbour"].update({"acc,none": 0.75}))
    found = rates(jw.score(folder))
    assert (found["north_acc"], found["south_acc"], "harbour_acc" in found) == (0.5, 1, False)


def test_models_and_reruns_are_systems(tmp_path):
    copy(tmp_path / "0-shot")
    copy(tmp_path / "5-shot")
    copy(tmp_path / "other", lambda results: results.update(model_name="acme/large"))
    runs = read_data(tmp_path).runs
    assert {run.system for run in runs} == {"acme/small 0-shot", "acme/small 5-shot", "acme/large"}
    assert (len(runs), len({run.task for run in runs})) == (27, 9)


def test_older_samples_name_neither_filters_nor_metrics(tmp_path):
    lines = [json.loads(line) for line in HOURS.read_text().splitlines()]
    old = [{key: value for key, value in each.items() if key not in ("filter", "metrics")} for each in lines]
    (tmp_path / "pretrained__small_hours.jsonl").write_text(json.dumps(old, indent=2))
    assert rates(jw.score(tmp_path)) == {"exact_match_filter1": 0.25, "exact_match_filter2": 0.75}
    shutil.copy(RESULTS, tmp_path / "results.json")
    assert rates(jw.score(tmp_path)) == {
        "exact_match_strict-match": 0.25,
        "exact_match_flexible-extract": 0.75,
    }


def test_missing_samples_are_named(tmp_path):
    shutil.copy(RESULTS, tmp_path)
    (tmp_path / HOURS.name).write_text("".join(HOURS.read_text().splitlines(keepends=True)[:2]))
    notes = " ".join(examine(tmp_path, ReadOptions()).notes)
    assert "hours has 2 of 4" in notes
    assert "no samples here: next, north" in notes


def test_one_filters_accuracy_can_be_the_success():
    samples = [lm_eval_sample(at, exact_match=float(at == 0)) for at in range(4)]
    assert jw.score(samples, map="success=exact_match").metrics["success"].value == 0.25


def test_a_metric_that_could_not_be_computed_is_unscored(tmp_path):
    samples = [lm_eval_sample(at, exact_match=each) for at, each in enumerate(["1.0", float("nan"), "n/a"])]
    (tmp_path / "samples.jsonl").write_text("\n".join(map(json.dumps, samples)))
    assert [each.verdict for each in read_data(tmp_path).verdicts] == ["1.0", "", ""]


def test_totals_alone_and_two_tasks_in_one_file_are_refused():
    with pytest.raises(InputError, match="--log_samples"):
        read_data(RESULTS)
    with pytest.raises(InputError, match="a file of their own"):
        read_data([lm_eval_sample(), lm_eval_sample(resps=[["Never."]])])


def test_a_filters_missing_line_is_unscored():
    rows = [lm_eval_sample(at, filter=name) for name in ("strict", "loose") for at in range(3)]
    found = jw.score(rows[:-1]).to_dict()["rubrics"]["exact_match_loose"]
    assert found["unscored_by_status"] == {"missing": 1}
