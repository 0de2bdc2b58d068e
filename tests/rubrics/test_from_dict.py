import traceback

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from judge_workbench.errors import InputError
from judge_workbench.rubrics import Rubric, parse_rubric, shipped_rubrics

KEYS = {"version": 1, "construct": "Is it polite?", "fields": ["output"], "scale": {"type": "binary"}}


@pytest.mark.parametrize("shipped", shipped_rubrics(), ids=lambda each: each.name)
def test_a_dict_has_the_fingerprint_of_the_equal_file_and_reopens(shipped):
    made = Rubric.from_dict(yaml.safe_load(shipped.source))
    assert (made.name, made.fingerprint, made.trust) == (shipped.name, shipped.fingerprint, shipped.trust)
    assert parse_rubric(made.source, "other.yaml") == made


@settings(max_examples=30)
@given(st.text() | st.sampled_from(["no", "a\r\nb", "x\n\n", "a  b " * 40, "\ud83d", "<<"]))
def test_any_text_reopens_as_it_was_given(text):
    made = Rubric.from_dict(KEYS | {"examples": [{"run": {"output": text}, "verdict": "pass"}]})
    assert made.examples[0].run == {"output": text}
    assert parse_rubric(made.source, "other.yaml") == made


def test_none_leaves_a_key_out():
    made = Rubric.from_dict(KEYS | {"name": None, "question": None, "trust": {"kappa": None}})
    assert (made.name, made.question, made.trust.stated) == ("rubric", None, {})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"feilds": []}, 'Did you mean "fields"'),
        ({"construct": None}, '"construct" is missing'),
        ({"trust": {"kappa": 2}}, "trust.kappa"),
        ({"unit": "passage"}, "`unit`: "),
        ({"examples": [{"run": {"output": "x"}, "verdict": "so-so"}]}, r"`examples\[0\]`: .*so-so"),
    ],
)
def test_a_problem_names_its_key(change, cause):
    with pytest.raises(InputError, match=cause):
        Rubric.from_dict(KEYS | change)


def test_a_level_with_no_description_is_refused_and_not_dropped():
    with pytest.raises(InputError, match=r"scale\.levels\.2.*empty"):
        Rubric.from_dict(KEYS | {"scale": {"type": "ordinal", "levels": {1: "Rude.", 2: None, 3: "Kind."}}})


def test_a_traceback_quotes_no_text_of_an_example():
    keys = KEYS | {"examples": [{"run": "a private answer", "verdict": "pass"}]}
    with pytest.raises(InputError, match=r"examples\.run") as caught:
        Rubric.from_dict(keys)
    assert "private" not in "".join(traceback.format_exception(caught.value))
