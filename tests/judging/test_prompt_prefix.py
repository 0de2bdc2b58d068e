"""Every chat prompt starts with the whole rubric and nothing of the run, so that prefix caches apply."""

import json
from collections import Counter

import pytest

import judge_workbench as jw
from judge_workbench.rubrics.rubric import shipped_rubrics
from tests.support.calls import call, conversation, tool
from tests.support.server import Say

OF_THE_RUN = "zq"


def run(at, rubric):
    """Runs differ in every field, and in their numbers of passages and steps."""
    texts = ("input", "output", "output_a", "output_b", "reference")
    fields = {name: f"The {OF_THE_RUN} {name} of run {at}. It has two sentences." for name in texts} | {
        "contexts": [f"Passage {OF_THE_RUN} {at} {each}." for each in range(1 + at % 3)],
        "tools": [tool(f"{OF_THE_RUN}{at}")],
        "expected_calls": [call(f"{OF_THE_RUN}{at}")],
        "messages": conversation(*[call(f"{OF_THE_RUN}{at}")] * (1 + at % 3)),
    }
    shown = {name: fields[name] for name in (*rubric.fields, *rubric.optional_fields[: at % 4])}
    return {"id": f"r{at}", **shown}


def labels(runs, rubric):
    unit = {"unit": "1"} if rubric.unit == "passage" else {}
    return [
        {"id": each["id"], "rater": "rater-1", "label": rubric.scale.levels[-(at % 2)], **unit}
        for at, each in enumerate(runs)
    ]


def unreadable_once(asked):
    """So that the prompts with a reminder are seen too."""
    if asked.number == 1:
        return Say("Looks right to me.")
    fields = asked.body["response_format"]["json_schema"]["schema"]["properties"]
    if "claims" in fields:
        return Say(
            json.dumps({"claims": [{"claim": "a", **graded(fields["claims"]["items"]["properties"])}]})
        )
    steps = asked.part("steps-to-judge").split(", ") if "steps" in fields else []
    each = [{"step": int(step), **graded(fields["steps"]["items"]["properties"])} for step in steps]
    return Say(json.dumps({"steps": each} | graded(fields)))


def graded(fields):
    return {"reason": "because", "verdict": fields["verdict"]["enum"][0]}


def texts_of(rubric):
    steps = rubric.steps.descriptions.values() if rubric.steps else ()
    reasons = [example.reason or "" for example in rubric.examples]
    return [rubric.construct, rubric.instructions, *rubric.descriptions.values(), *steps, *reasons]


@pytest.mark.parametrize("rubric", shipped_rubrics(), ids=lambda rubric: rubric.name)
def test_the_rubric_comes_first_in_every_call_of_a_calibration(server, rubric):
    server.respond, runs = unreadable_once, [run(at, rubric) for at in range(4)]
    jw.calibrate(
        runs, labels=labels(runs, rubric), rubric=rubric.name, probes=2, direct=True, **server.options()
    )
    before_the_run = Counter()
    for asked in server.calls:
        assert [message["role"] for message in asked.body["messages"]] == ["system", "user"]
        assert all(text in asked.system for text in texts_of(rubric))
        before_the_run[json.dumps(asked.body | {"messages": asked.system})] += 1
    assert OF_THE_RUN not in "".join(before_the_run)
    # The only other prefix is that of the probe which lists the levels in reverse.
    usual, *others = before_the_run
    assert len(others) <= 1
    assert before_the_run[usual] > 2 * len(runs)
    assert any("could not be read" in asked.user for asked in server.calls)
