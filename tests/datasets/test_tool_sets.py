import json
import random
from dataclasses import replace

import pytest

import judge_workbench as jw
from judge_workbench import datasets
from judge_workbench.metrics.catalog import measure
from judge_workbench.records.metrics import Rules
from tests.support.calls import conversation


def test_tau_bench_gives_the_published_figures(mirror):
    result = jw.score("tau-bench")
    metrics = result.metrics
    assert [round(metrics[f"pass^{k}"].value, 3) for k in (1, 2, 3, 4)] == [0.420, 0.273, 0.220, 0.200]
    assert [round(metrics[f"pass@{k}"].value, 3) for k in (1, 2, 3, 4)] == [0.420, 0.567, 0.660, 0.720]
    assert result.to_dict()["counts"] == {"runs": 200, "tasks": 50, "tool_calls": 1164}
    assert (metrics["needless_calls"].n, metrics["call_errors"].n, metrics["errors"].n) == (1164, 1164, 200)


@pytest.fixture
def bfcl(mirror):
    """Each run that has an answer, with that answer as upstream wrote it."""
    answers = {
        row["id"]: row["ground_truth"]
        for path in (mirror / "bfcl").rglob("possible_answer/*.json")
        for row in map(json.loads, path.read_text().splitlines())
    }
    return [(run, answers[run.id]) for run in datasets.load("bfcl").runs if run.id in answers]


def nth_form(value, n):
    """The value with the nth of each key's allowed values, and so without the key where that is empty."""
    if isinstance(value, list):
        return [nth_form(each, n) for each in value]
    if not isinstance(value, dict):
        return value
    chosen = {name: allowed[n % len(allowed)] for name, allowed in value.items()}
    return {name: nth_form(each, n) for name, each in chosen.items() if each != ""}


def calls_for(answer, choose):
    return [
        {
            "name": name,
            "arguments": {
                key: each
                for own in arguments.items()
                for key, each in nth_form(dict([own]), choose()).items()
            },
        }
        for call in answer
        for name, arguments in call.items()
    ]


def matches(pairs):
    runs = [replace(run, tools=None, messages=conversation(calls)) for run, calls in pairs]
    return measure(runs, Rules()).columns["call_match"].values


def test_every_bfcl_answer_matches_in_any_allowed_form_and_order(bfcl):
    assert len(bfcl) == 800
    rng, pairs = random.Random(0), []
    for run, answer in bfcl:
        most = max(
            (len(allowed) for call in answer for own in call.values() for allowed in own.values()), default=1
        )
        # Every allowed value once, and then mixtures.
        for choose in [*(lambda n=n: n for n in range(most)), *[lambda: rng.randrange(60)] * 3]:
            calls = calls_for(answer, choose)
            pairs.append((run, rng.sample(calls, len(calls))))
    assert matches(pairs).all()


def test_every_bfcl_answer_fails_when_mutated(bfcl):
    pairs = []
    for run, answer in bfcl:
        first, *rest = calls_for(answer, lambda: 0)
        given, (allowed,) = first["arguments"], answer[0].values()
        wrong = [given | {"invented": 1}]
        for name, value in given.items():
            wrong.append(given | {name: [value, "mutated"]})
            if type(value) in (int, float, bool):
                wrong.append(given | {name: int(value) if isinstance(value, bool) else value + 12345})
            if isinstance(value, str):
                wrong.append(given | {name: value + "zq"})
            if "" not in allowed[name]:
                wrong.append({key: each for key, each in given.items() if key != name})
        pairs += [(run, [first | {"arguments": each}, *rest]) for each in wrong]
        pairs += [(run, calls) for calls in (rest, [first, first, *rest], [first | {"name": "other"}, *rest])]
    assert len(pairs) > 8000
    assert not matches(pairs).any()


def test_bfcl_s_irrelevant_questions_expect_no_call_and_no_answer_is_made_up(mirror):
    runs = datasets.load("bfcl").runs
    assert (
        sum(run.expected_calls == [] for run in runs)
        == sum(run.get("category") == "irrelevance" for run in runs)
        == 240
    )
    assert "call_match" not in jw.score("bfcl").metrics
