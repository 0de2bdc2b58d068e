import json

import judge_workbench as jw
from judge_workbench.scoring.provenance import provenance
from judge_workbench.store import folder, manifest
from judge_workbench.version import __version__
from judge_workbench.workspace.scored import reopen
from tests.support.runs import write_jsonl


def runs(count=6, **fields):
    return [{"id": f"r{at}", "output": "private words", "success": True} | fields for at in range(count)]


def of(data, **options):
    return jw.score(data, **options).to_dict()["provenance"]


def test_what_is_not_recorded_is_said_and_every_tally_adds_up():
    data = runs(4, system="gpt", versions={"Prompt": "v3", "env": "staging", "data": "2026-01"})
    data[0] = data[0] | {"versions": {"model": "gpt-0613", "index": "b"}}
    found = of(data)
    assert found["system"] == {
        "provider": {"not recorded": 4},
        "model": {"gpt": 3, "gpt-0613": 1},
        "prompt": {"v3": 3, "not recorded": 1},
        "tools": {"not recorded": 4},
        "environment": {"staging": 3, "not recorded": 1},
        "index": {"b": 1, "not recorded": 3},
    }
    assert (found["data"]["version"], found["version"]) == ("2026-01", __version__)
    assert of(runs())["data"]["version"] == "not recorded"


def test_it_is_bounded_and_holds_no_text_or_path(tmp_path):
    versions = {"prompt": "You are a private assistant. " * 9, "tools": "/home/private/tools.json"}
    data = [run | {"system": f"m{at}", "versions": versions} for at, run in enumerate(runs(50))]
    found = of(write_jsonl(tmp_path / "runs.jsonl", data))
    assert (len(found["system"]["model"]), found["system"]["model"]["40 others"]) == (11, 40)
    assert found["data"]["name"] == "runs.jsonl"
    assert "private" not in json.dumps(found)
    assert tmp_path.name not in json.dumps(found)


def test_a_folder_gives_the_same_again_and_its_runs_are_encoded_once(tmp_path, monkeypatch):
    passes, lines = [], manifest.run_lines
    for module in (folder, manifest):
        monkeypatch.setattr(module, "run_lines", lambda runs: passes.append(1) or lines(runs))
    found = of(runs(), out=tmp_path / "eval", limit=4, seed=7)
    assert len(passes) == 1
    assert found["seeds"]["samples"] == [{"seed": 7, "from_runs": 6}]
    assert found == provenance(reopen(tmp_path / "eval")).to_dict() == of(runs(), limit=4, seed=7)
    assert found["data"]["hash"] != of(runs())["data"]["hash"]


def test_attempts_missing_runs_and_disputes_are_counted():
    data = [
        run | {"task": f"t{at // 2}", "trial": at % 2, "judge": "pass" if at else ""}
        for at, run in enumerate(runs(5))
    ]
    said = {"r0": ("pass", "pass"), "r1": ("pass", "fail"), "r2": ("fail", "pass"), "r3": ("fail", "pass")}
    labels = [
        {"id": key, "rater": f"rater-{at}", "label": label}
        for key, own in said.items()
        for at, label in enumerate(own)
    ]
    labels.append({"id": "r3", "rater": "rater-3", "label": "fail", "adjudicated": True})
    found = of(data, labels=labels)
    assert found["attempts"] == {"tasks": 3, "fewest": 1, "most": 2}
    assert (found["missing"]["tasks_short_of_trials"], found["missing"]["unscored"]) == (1, {"verdict": 1})
    settled = found["labels"]["verdict"]
    assert [settled[key] for key in ("settled_by", "disputed", "adjudicated", "left_open")] == [
        "majority",
        3,
        1,
        2,
    ]
    assert [each["rubric"] for each in found["judges"]] == ["verdict"]


def test_tasks_of_unequal_size_lack_no_trials_where_the_runs_are_not_trials():
    passages = [{"id": f"p{at}", "task": f"q{at // 2}", "judge": "pass"} for at in range(5)]
    assert of(passages)["missing"]["tasks_short_of_trials"] == 0
