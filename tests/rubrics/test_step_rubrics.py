import pytest

from judge_workbench import InputError
from judge_workbench.calls.model import Model
from judge_workbench.judging.prompters import ChatPrompter
from judge_workbench.rubrics import find_rubric, parse_rubric

PLAIN = "version: 1\nconstruct: Care.\nfields: [messages]\nscale:\n  type: binary\n"
STEPS = PLAIN + "steps:\n  levels: {bad: Careless., good: Careful.}\n  pass_at: good\n"
EXAMPLE = "examples:\n  - {run: {messages: [{role: assistant}]}, reason: Fine., verdict: pass, steps: %s}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STEPS.replace("  pass_at: good\n", ""), "line 6: Which steps are wrong"),
        (STEPS.replace("pass_at: good", "pass_at: bad"), "bottom of the scale"),
        (STEPS.replace("[messages]", "[output]"), "needs messages among the fields"),
        (STEPS.replace("[messages]", "[messages, output]") + "unit: claim", "Use two rubrics"),
        (STEPS + "  level: 3", '"steps.level" is not a rubric key. Did you mean "levels"'),
        (STEPS + EXAMPLE % "{2: good}", r"steps in this example are \[1\]"),
        (STEPS + EXAMPLE % "{1: pass}", '"pass" is not on'),
        (PLAIN + EXAMPLE % "{1: good}", "no `steps` section"),
        (PLAIN + "unit: step", "Replace `unit` with a `steps` section"),
        (PLAIN + "calibration_level: step", "judges no steps"),
        (PLAIN + "transcript_limit: 50", "greater than or equal to 1000"),
        (PLAIN + "transcript_limit: 8k", "needs a whole number"),
        (PLAIN.replace("messages", "output") + "transcript_limit: 5000", "shows none"),
    ],
)
def test_a_faulty_step_rubric_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_rubric(text, "care.yaml")


def test_the_steps_and_the_limit_are_in_the_fingerprint():
    texts = [PLAIN, STEPS, STEPS.replace("Careless", "Rash"), STEPS + "transcript_limit: 5000"]
    assert len({parse_rubric(text, "care.yaml").fingerprint for text in texts}) == 4


def test_a_rubric_that_uses_neither_keeps_the_fingerprints_that_users_have_stored():
    rubric = find_rubric("faithfulness")
    prompt = ChatPrompter(rubric, Model("openai/gpt-4o")).prompt_fingerprint
    assert (rubric.fingerprint, prompt) == ("b577ca8416e26722", "a55c6f7fdc1f2d89")
    assert parse_rubric(PLAIN, "care.yaml").transcript_limit == 100_000
