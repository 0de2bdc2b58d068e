import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import judge_workbench as jw
from judge_workbench.judging.material import CannotShorten, shorten
from judge_workbench.records.transcript import transcript
from tests.support.runs import judged
from tests.support.server import verdict
from tests.support.trajectories import agent_run, asked_steps, finding, rubric_with_limit


def test_a_run_at_the_limit_is_untouched():
    messages = agent_run(result="x" * 2000)["messages"]
    whole = transcript(messages)
    assert (shorten(messages, len(whole)).text, shorten(messages, len(whole)).shortened) == (whole, None)
    assert shorten(messages, len(whole) - 1).shortened.characters == len(whole)


def test_only_the_longest_results_are_clipped_and_keep_both_ends():
    messages = agent_run(result="x" * 900)["messages"]
    messages[2]["content"] = "START" + "y" * 20_000 + "END"
    shown = shorten(messages, 4000)
    assert (shown.shortened.clipped_steps, shown.shortened.omitted_steps) == ([3], [])
    assert 3990 < len(shown.text) <= 4000
    left_out = re.search(r"STARTy+\n\[([\d,]+) characters .*\]\n  y+END", shown.text)[1]
    assert int(left_out.replace(",", "")) + sum(map(len, re.findall("yy+", shown.text))) == 20_000


@given(st.lists(st.integers(0, 4000), max_size=25), st.integers(1000, 9000), st.sampled_from(["x", "x\n"]))
def test_any_run_fits_keeps_its_ends_and_accounts_for_every_step(sizes, limit, letter):
    messages = agent_run(turns=len(sizes))["messages"]
    for result, size in zip(messages[2::2], sizes, strict=True):
        result["content"] = letter * size
    shown = shorten(messages, limit)
    omitted = shown.shortened.omitted_steps if shown.shortened else []
    visible = [int(number) for number in re.findall(r"^Step (\d+),", shown.text, re.MULTILINE)]
    assert len(shown.text) <= limit
    assert shown.text.startswith("Step 1, user:\n  THE TASK")
    assert shown.text.endswith("THE ENDING")
    assert sorted(visible + omitted) == list(range(1, len(messages) + 1))
    assert shown.agent_steps == [step for step in visible if step % 2 == 0]
    assert (shown.shortened is None) == (shown.text == transcript(messages))
    if omitted:
        assert (omitted[0] % 2, omitted[-1] % 2) == (0, 1), "a call and its result go together"
        assert f"\n[Steps {omitted[0]} to {omitted[-1]} are left out" in shown.text


def test_the_task_is_never_cut(server, tmp_path):
    run = agent_run()
    run["messages"][0]["content"] = "word " * 400
    with pytest.raises(CannotShorten):
        shorten(run["messages"], 1000)
    [line] = judged(server, [run], rubric_with_limit(tmp_path, "trajectory", 1000))
    assert (line["status"], server.calls) == ("too_long", [])
    assert "`transcript_limit` is 1,000" in line["problem"]


@pytest.mark.parametrize(("wrong", "first"), [((), "uncertain"), ((2,), 2), ((82,), "uncertain")])
def test_omitted_steps_are_unscored_and_may_hide_the_first_wrong_one(server, tmp_path, wrong, first):
    server.respond = finding(*wrong)
    rubric = rubric_with_limit(tmp_path, "trajectory", 1000)
    result = jw.score([agent_run(turns=40)], rubric=rubric, repeats=2, **server.options())
    [line] = result.verdicts().to_dict("records")
    omitted = [step for step in line["shortened"]["omitted_steps"] if step % 2 == 0]
    assert sorted(omitted + asked_steps(server.calls[0])) == list(range(2, 83, 2))
    assert [int(unit["unit"]) for unit in line["units"] if unit["status"] == "too_long"] == omitted
    assert (line["first_wrong_step"], line["wrong_steps"]) == (first, list(wrong))
    assert result.metrics["trajectory.wrong_steps"].n == 41 - len(omitted)
    assert f"{len(omitted)} of 41 steps with no verdict" in str(result)


def test_every_rubric_that_shows_messages_shortens_and_says_so(server, tmp_path):
    server.respond = lambda call: verdict("pass")
    runs = [agent_run("long", result="x" * 80_000), agent_run("short")]
    jw.score(runs, rubric="goal-drift", out=tmp_path / "out", **server.options())
    result = jw.score(tmp_path / "out")
    assert max(len(call.part("transcript")) for call in server.calls) <= 100_000
    [lead] = result.to_dict()["rubrics"]["goal-drift"]["judges"]
    assert lead["shortened"] == {"runs": 1, "with_steps_omitted": 0, "limit": 100_000}
    assert "Shortened to 100,000 characters" in str(result)
