import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_workbench.calls.request import parse_json

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())


@given(st.dictionaries(st.text(), st.lists(SCALARS)), st.booleans())
def test_it_reads_what_the_standard_library_does(data, escaped):
    text = json.dumps(data, ensure_ascii=escaped)
    assert repr(parse_json(text)) == repr(json.loads(text))


@pytest.mark.parametrize(
    "text", ['"\\ud83d"', '"\ud83d"', '{"a": 1, "a": 2}', "-0.0", "1e999", "[-Infinity]"]
)
def test_odd_json_too(text):
    assert repr(parse_json(text)) == repr(json.loads(text))


def test_broken_json_is_a_value_error():
    with pytest.raises(ValueError, match="Expecting"):
        parse_json('{"a":')
