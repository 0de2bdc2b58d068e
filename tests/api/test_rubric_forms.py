"""`rubric=` as a dict or a `Rubric`."""

from dataclasses import replace

import pytest
import yaml

import judge_workbench as jw

pytestmark = pytest.mark.usefixtures("few_trials")

KEYS = {
    "name": "polite",
    "version": 1,
    "construct": "Is the reply polite?",
    "fields": ["output"],
    "scale": {"type": "binary"},
}
RUNS = [{"id": at, "output": f"Reply {at}", "human": at % 4 > 1, "judge": at % 4 > 0} for at in range(40)]


def test_every_form_gives_the_same_results_and_a_folder_that_reopens(tmp_path):
    file, out = tmp_path / "polite.yaml", tmp_path / "eval"
    file.write_text(yaml.safe_dump(KEYS))
    expected = jw.score(RUNS, rubric=file).to_dict()
    for form in ([KEYS], jw.Rubric.from_dict(KEYS), jw.Rubric.load(file)):
        assert jw.score(RUNS, rubric=form).to_dict() == expected
    file.unlink()

    assert jw.score(RUNS, rubric=KEYS, out=out).to_dict() == expected
    for again in (None, "polite", KEYS):
        assert jw.score(out, rubric=again).to_dict() == expected
    assert jw.calibrate(out).to_dict() == jw.calibrate(out, rubric=KEYS).to_dict()
    assert jw.analyse(out, rubric=KEYS).to_dict()["rubric"] == "polite"


def test_a_model_judges_by_a_dict_and_its_folder_needs_no_second_call(server, tmp_path):
    runs, out = [{"output": "Thank you."}], tmp_path / "eval"
    first = jw.score(runs, rubric=KEYS, model="openai/m", api_base=server.url, direct=True, out=out)
    assert first.metrics["polite"].n == 1
    assert "Is the reply polite?" in server.calls[0].system + server.calls[0].user
    assert jw.score(out, cache=tmp_path / "empty", offline=True).metrics == first.metrics


@pytest.mark.parametrize(
    ("rubric", "cause"),
    [
        (lambda: KEYS | {"fields": "output"}, "fields"),
        (lambda: [KEYS, KEYS], "Two rubrics are named"),
        (lambda: 3, "not int"),
        (lambda: replace(jw.Rubric.from_dict(KEYS), instructions="Be strict."), "was changed"),
    ],
)
def test_one_that_cannot_be_used_or_stored_is_refused(rubric, cause):
    with pytest.raises(jw.InputError, match=cause):
        jw.score(RUNS, rubric=rubric())
