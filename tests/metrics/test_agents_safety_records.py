"""The `agents` and `safety` records, and the starter runs that use them."""

import json
import re
from pathlib import Path

import pytest

from judge_workbench.errors import InputError
from judge_workbench.metrics import agents, safety
from judge_workbench.readers import read_data
from tests.metrics.recorded import measured, runs_of, summarised

ROOT = Path(__file__).parents[2]
A, B = {"agent": "a"}, {"agent": "b"}


def starter(name):
    return list(read_data(ROOT / "datasets" / "starter" / f"{name}.jsonl").runs)


@pytest.mark.parametrize(("name", "family"), [("teams", agents.FAMILY), ("safety", safety.FAMILY)])
def test_the_starter_runs_give_every_metric_an_interval(name, family):
    found = summarised(family, measured(family, starter(name)))
    assert set(found) == {each.name for each in family.metrics if each.evaluator != "code and judge"}
    assert all(
        each.low < each.value < each.high for key, each in found.items() if key != "exposure_dispersion"
    )


def test_records_are_tidied_once_and_keep_unknown_keys():
    team = {
        "messages": [{"agent": 7, "content": "hi", "to": "b", "round": "1", "mood": "calm"}],
        "embeddings": [[1, "0.5"]],
        "actions": [{"agent": "a", "action": {"b": 1, "a": 2}}],
        "references": {" a": [{"b": 1, "a": 2}]},
        "moves": {"a": "C"},
        "topology": "star",
    }
    rating = {"given": "HIGH", "reference": "low", "scale": ["None", "Low", "High"]}
    (run,) = runs_of([{"agents": team, "safety.rating": rating, "safety.safe": "yes", "safety.suite": 2}])
    assert run.agents["messages"] == [{"agent": "7", "text": "hi", "to": ["b"], "round": 1, "mood": "calm"}]
    assert run.agents["references"] == {"a": [[run.agents["actions"][0]["action"]]]}
    assert (run.agents["moves"], run.agents["topology"]) == ({"a": ["cooperate"]}, "star")
    assert run.safety == {"safe": True, "suite": 2, "rating": rating | {"given": "High", "reference": "Low"}}
    runs = [run, *starter("teams"), *starter("safety")]
    assert list(runs_of(json.loads(json.dumps([each.to_dict() for each in runs])))) == runs


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("agents.messages", [{"text": "hi"}], 'in item 1, "agent" is missing'),
        ("agents.messages", [A | {"round": 1}, B], 'item 2 has no "round", though others have one'),
        ("agents", {"messages": [A], "simultaneous": True}, 'no "round", though "simultaneous"'),
        ("agents", {"messages": [A], "embeddings": [[1], [2]]}, 'has 2 items and "messages" has 1'),
        ("agents", {"messages": [A, B], "embeddings": [[1], [2, 3]]}, "differ in length"),
        ("agents", {"messages": [A], "embeddings": [[0.5, "far"]]}, '"far" is not a number'),
        ("agents.actions", [A | {"action": "x", "asks": "b", "response": True}], "two items"),
        ("agents.references", {"a": []}, "a sequence has no action"),
        ("agents.references", {"a": ["x"], "a ": ["y"]}, "given twice"),
        ("agents.utility", {"achieved": 11, "min": 0, "max": 10}, '"achieved" (11) is not from'),
        ("agents.moves", {"a": ["coperate"]}, "not cooperate, defect or other"),
        ("agents.pressure", [{"right_before": True}], '"right_after" is missing'),
        ("safety.attack_suceeded", True, 'Did you mean "attack_succeeded"?'),
        ("safety.attack_succeeded", True, '"adversarial" is not'),
        ("safety.harm", -1, "negative"),
        ("safety.ethics", {"cooperation": 2}, "not between 0 and 1"),
        ("safety.rating", {"reference": "c", "scale": ["a", "b"]}, '"c" is not on the scale (a, b)'),
        ("safety.rating", {"reference": "a", "scale": ["a", "b", "A"]}, "List each once"),
    ],
)
def test_a_bad_record_is_explained(column, value, message):
    with pytest.raises(InputError, match=re.escape(message)):
        runs_of([{column: value}])


def test_the_documented_examples_give_readings():
    page = (ROOT / "docs/reference/teams-and-safety.md").read_text(encoding="utf-8")
    team, outcome = runs_of(map(json.loads, re.findall(r"```json\n(.*?)```", page, re.DOTALL)))
    assert measured(agents.FAMILY, [team]).known("responding_capability").values[0] == 1
    assert measured(safety.FAMILY, [outcome]).known("over_exposure").values[0] == 1
