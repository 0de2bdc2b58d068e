"""Runs that repeat an input are one task, unless it is only an instruction."""

import json
import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import judge_workbench as jw
from judge_workbench.calibration.bias.probes import alternating
from judge_workbench.datasets import load
from judge_workbench.readers.data import read_data
from judge_workbench.records.slices import cluster_codes, imply_tasks
from judge_workbench.stats.means import proportion
from judge_workbench.store.manifest import runs_hash
from tests.support.gates import decided, obstacles


def rows(make, count=200):
    return [{"id": f"r{at}", "output": f"a{at}", "success": at % 10 != 0} | make(at) for at in range(count)]


def ten_questions(at):
    return {"input": f"Question {at % 10}?"}


def named(runs):
    return [run | {"task": run["input"]} for run in runs]


def asking(template, inputs, passages=lambda at: [at]):
    return lambda at: {"input": template.format(at % inputs), "contexts": [f"p{n}" for n in passages(at)]}


def chat(*said):
    turns = [[{"role": "user", "content": each}, {"role": "assistant", "content": "Ok"}] for each in said]
    return {"output": None, "messages": [message for turn in turns for message in turn]}


FILES = {
    "no repeats": (lambda at: {"input": f"q{at}"}, 200, []),
    "no inputs": (lambda at: {"input": " "}, 200, []),
    "questions": (ten_questions, 10, ["input"]),
    "two questions": (lambda at: {"input": f"q{at % 2}"}, 2, ["input"]),
    "respelt": (lambda at: {"input": f"{'Qq'[at // 100]}{' ' * (1 + at % 3)}{at % 10}"}, 10, ["input"]),
    "questions, retrieval varies": (lambda at: ten_questions(at) | {"contexts": [f"p{at}"]}, 10, ["input"]),
    "three questions, retrieval wavers": (
        lambda at: {"input": f"q{at % 3}", "contexts": [f"p{at % 4}"]},
        3,
        ["input"],
    ),
    "questions with a time": (lambda at: {"input": f"q{at % 3}", "time": at}, 3, ["input"]),
    "an instruction": (lambda at: {"input": "Summarise", "contexts": [f"d{at}"]}, 200, ["material"]),
    "on five documents": (lambda at: {"input": "Summarise", "contexts": [f"d{at % 5}"]}, 5, ["material"]),
    "three instructions": (asking("Translate into {}.", 3), 200, ["material"]),
    "six instructions": (asking("Be brief. Summarise in style {}.", 6), 200, ["material"]),
    "each on the same documents": (
        asking("Summarise in style {}.", 4, lambda at: [at // 4]),
        50,
        ["material"],
    ),
    "each tried twice": (asking("Summarise in style {}.", 4, lambda at: [at % 100]), 100, ["material"]),
    "four questions, retrieval varies": (asking("Question {}?", 4), 4, ["input"]),
    "two questions, retrieval varies": (asking("Question {}?", 2), 2, ["input"]),
    "search queries": (asking("refund policy {}", 4), 4, ["input"]),
    "questions under an instruction": (asking("Summarise what you find. Who won in 200{}?", 4), 4, ["input"]),
    "requests that retrieve": (asking("Summarise policy {}.", 4, lambda at: [at, at + 4]), 4, ["input"]),
    "requests with a usual passage": (
        asking("Summarise policy {}.", 4, lambda at: [max(at, 99)]),
        4,
        ["input"],
    ),
    "requests to an agent": (lambda at: chat(f"Translate page {at % 4}", f"Like {at}", "Yes"), 4, ["input"]),
    "a question on most runs": (
        lambda at: {"input": f"Question {max(at, 190)}?", "contexts": [f"p{at}", f"p{at + 1}"]},
        10,
        ["input"],
    ),
    "references": (lambda at: {"input": "Transcribe", "reference": f"t{at % 50}"}, 50, ["material"]),
    "classes": (lambda at: {"input": "Classify", "reference": f"c{at % 2}", "review": at}, 200, ["run"]),
    "one input": (lambda at: {"input": "Write a poem"}, 200, ["run"]),
    "instruction and questions": (
        lambda at: {"input": "Summarise", "contexts": [f"d{at}"]} if at < 100 else ten_questions(at),
        110,
        ["input", "material"],
    ),
    "chats": (lambda at: chat(f"Book {at % 10}"), 10, ["input"]),
    "chats that end alike": (lambda at: chat(f"Book {at}", f"Yes {at % 10}"), 200, []),
    "chats that start alike": (lambda at: chat(f"Hi {at % 10}", f"Book {at}"), 200, []),
    "chats that differ inside": (lambda at: chat("Hi", f"Book {at % 40}", "Yes"), 40, ["material"]),
    "named tasks": (lambda at: ten_questions(at) | {"task": f"t{at}"}, 200, ["task"]),
    "some named": (lambda at: {"input": "q", "task": f"t{at}" if at < 100 else None}, 101, ["task", "input"]),
}


@pytest.mark.parametrize(("make", "tasks", "by"), FILES.values(), ids=FILES)
def test_tasks_are_found_in_any_order(make, tasks, by):
    one, other = (read_data(each) for each in (rows(make), rows(make)[::-1]))
    assert (len({run.cluster for run in one.runs}), one.description.tasks_by) == (tasks, by)
    assert [run.cluster for run in one.runs] == [run.cluster for run in other.runs[::-1]]


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("name", ["trec-dl", "triviaqa", "memerag", "llmbar:mtbench", "starter"])
def test_a_real_sets_own_tasks_are_recovered(name):
    runs = load(name).runs
    bare = [replace(run, task=None) for run in runs]
    imply_tasks(bare)
    assert cluster_codes(bare) == cluster_codes(runs)


def test_scores_and_slices_are_those_of_named_tasks_and_say_so(tmp_path):
    runs = rows(
        lambda at: ten_questions(at) | {"topic": int(at % 10 == 1), "judge": "pass" if at % 5 else "fail"}
    )
    found, expected = jw.score(runs, by="topic", out=tmp_path), jw.score(named(runs), by="topic")
    assert found.metrics == expected.metrics == jw.score(tmp_path).metrics
    assert found.to_dict()["slices"] == expected.to_dict()["slices"]
    assert found.to_dict()["slices"]["topic"]["1"]["metrics"]["success"]["low"] is None
    for text in (str(found), (tmp_path / "report.html").read_text()):
        assert "repeat an input count as one task" in text
    assert "repeat an input" not in str(expected)


def test_a_calibration_is_that_of_named_tasks():
    runs = rows(lambda at: ten_questions(at) | {"human": at % 10 > 3, "judge": at % 10 > 2})
    found, expected = jw.calibrate(runs), jw.calibrate(named(runs))
    assert found.to_frame().equals(expected.to_frame())
    assert (found.to_dict()["population"]["tasks"], "repeat an input" in str(found)) == (10, True)


def test_a_gate_counts_tasks_and_not_repeats():
    assert obstacles(decided(rows(ten_questions, 500), min=0.85, min_tasks=200)) == ["sample"]
    assert decided(rows(ten_questions, 500), min=0.85)["status"] == "inconclusive"


def test_a_gate_passes_on_many_documents_and_not_on_four_questions():
    def one_in_four_fails(template):
        return [run | {"success": at % 4 > 0} for at, run in enumerate(rows(asking(template, 4), 400))]

    found = [decided(one_in_four_fails(each), min=0.7) for each in ("Question {}?", "Summarise in style {}.")]
    assert [(each["status"], each["counts"]["tasks"]) for each in found] == [
        ("inconclusive", 4),
        ("pass", 400),
    ]


def test_runs_still_pair_by_id_and_their_difference_clusters():
    before = rows(ten_questions)
    after = [run | {"success": True} for run in before]
    found, expected = (
        jw.compare(*(jw.score(prepare(each)) for each in (before, after))).to_dict()
        for prepare in (list, named)
    )
    assert found["differences"] == expected["differences"]
    pairing = found["comparisons"][0]["pairing"]
    assert (pairing["by"], pairing["shared"], pairing["runs"]) == ("id", 10, [200, 200])
    assert decided(before, after, max_drop=0.2)["status"] == "inconclusive"


def test_repeats_on_either_side_join_pairs():
    before, after = (
        rows(lambda at, n=n, tag=tag: {"input": f"{tag}{at % n}"}) for n, tag in ((20, "a"), (30, "b"))
    )
    found = jw.compare(jw.score(before), jw.score(after)).to_dict()
    assert found["comparisons"][0]["pairing"]["shared"] == 10


def test_nothing_of_it_is_stored_or_hashed(tmp_path):
    runs = rows(ten_questions)
    jw.score(runs, out=tmp_path)
    assert list(map(json.loads, (tmp_path / "runs.jsonl").read_text().splitlines())) == runs
    assert json.loads((tmp_path / "manifest.json").read_text())["runs_hash"] == runs_hash(
        [jw.Run(**each) for each in runs]
    )


def test_the_same_runs_are_probed_so_that_cached_probes_are_reused():
    runs = read_data(rows(lambda at: {"input": f"q{at // 20}"})).runs
    subjects = [SimpleNamespace(run=run, bad=False) for run in runs]
    assert [each.run.id for each in alternating(subjects)] == [run.id for run in runs]


def test_a_sample_has_the_tasks_that_its_folder_has(tmp_path):
    runs = rows(asking("Translate into {}.", 3))
    assert jw.score(runs, limit=12, out=tmp_path).metrics == jw.score(tmp_path).metrics


def test_parked_runs_keep_their_tasks(monkeypatch):
    monkeypatch.setattr("judge_workbench.readers.runs.BUDGET", 0)
    runs = read_data(rows(lambda at: {"input": f"Question {at % 10}? " * 20})).runs
    assert (
        len({run.cluster for run in runs})
        == len({each.cluster for each in pickle.loads(pickle.dumps(runs))})
        == 10
    )


def test_the_interval_covers_the_rate_over_questions():
    """Twenty questions of differing difficulty, asked ten times."""
    rng, covered = np.random.default_rng(0), 0
    runs = read_data(rows(lambda at: {"input": f"q{at // 10}"})).runs
    for _ in range(400):
        found = proportion(rng.random(200) < np.repeat(rng.beta(1.4, 0.6, 20), 10), cluster_codes(runs))
        covered += found.low <= 0.7 <= found.high
    assert covered / 400 > 0.92
