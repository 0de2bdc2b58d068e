import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from judge_workbench import InputError
from judge_workbench.records import BINARY, Scale


@pytest.mark.parametrize(
    ("text", "kind", "levels"),
    [
        (" Binary", "binary", ("fail", "pass")),
        ("0..3", "ordinal", (0, 1, 2, 3)),
        ("-1..1", "ordinal", (-1, 0, 1)),
        ("0.0..1.0", "interval", (0, 1)),
        ("low, mid ,high", "ordinal", ("low", "mid", "high")),
        ("0,0.5,1", "ordinal", (0, 0.5, 1)),
        ("nominal:x,y", "nominal", ("x", "y")),
    ],
)
def test_reading_a_scale(text, kind, levels):
    scale = Scale.from_text(text)
    assert (scale.kind, scale.levels) == (kind, levels)
    assert TypeAdapter(Scale).validate_python(scale.to_dict()) == scale


@pytest.mark.parametrize("text", ["", "1-5", "5..1", "0..1000000", "a,A", "a,,b", "nominal:x"])
def test_what_is_not_a_scale_is_refused(text):
    with pytest.raises(InputError, match="scale"):
        Scale.from_text(text)


@pytest.mark.parametrize("raw", ["Yes", "PASS ", "TRUE", "1.0", "1,0", 1, True])
def test_spellings_of_a_pass(raw):
    assert BINARY.parse(raw) == "pass"


def test_where_no_passes_true_goes_with_yes():
    toxic = Scale("binary", ("yes", "no"), "no")
    assert [toxic.passes(toxic.parse(raw)) for raw in ("no", "0", "pass", "true", "fail")] == [True] * 3 + [
        False
    ] * 2


@pytest.mark.parametrize(
    ("text", "mark"), [("0..3", 4), ("0..3", 0), ("pairwise", "a"), ("nominal:x,y", "y")]
)
def test_a_senseless_pass_mark_is_refused(text, mark):
    with pytest.raises(InputError, match="pass mark"):
        Scale.from_text(text).with_pass_mark(mark)


@given(
    st.one_of(st.text(), st.floats(), st.integers(), st.booleans()),
    st.sampled_from(["1..5", "0.0..1.0", "binary"]),
)
def test_whatever_is_read_lies_on_the_scale(raw, text):
    scale = Scale.from_text(text)
    value = scale.parse(raw)
    assert value is None or scale.position(scale.levels[0]) <= scale.position(value) <= scale.position(
        scale.levels[-1]
    )
    assert value is None or scale.parse(value) == value
