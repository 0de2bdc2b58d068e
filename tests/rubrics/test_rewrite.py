import json
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judge_workbench.documents import read_yaml
from judge_workbench.errors import InputError
from judge_workbench.records import BINARY, Scale
from judge_workbench.rubrics import Example, find_rubric, parse_rubric, shipped_rubrics
from judge_workbench.rubrics.rewrite import bare_rubric, next_version, reworded, rewritten

FAITHFULNESS = find_rubric("faithfulness")


def test_other_keys_and_comments_stay_as_written():
    for rubric in shipped_rubrics():
        assert (
            rewritten(rubric.source, {"version": "77"}).replace("version: 77", f"version: {rubric.version}")
            == rubric.source
        )
    assert (
        "# For the local judge"
        in reworded(FAITHFULNESS, more_examples=[Example({"output": "x"}, None, "pass")]).source
    )


@settings(max_examples=40)
@given(
    st.text()
    | st.sampled_from(["yes", "007", "a: b\n# c\n", "*x", "---\nname: y", " lead\n trail ", "a\x85b"])
)
def test_any_text_survives_as_an_example(text):
    example = Example({"output": text}, None, "fail")
    assert reworded(bare_rubric("r", BINARY), more_examples=[example]).examples == (example,)


def test_a_rubric_written_as_json_can_be_rewritten():
    source = json.dumps(read_yaml(FAITHFULNESS.source, "").data)
    new = parse_rubric(rewritten(source, {"version": "2"}), "new.yaml")
    assert (new.version, new.fingerprint) == ("2", FAITHFULNESS.fingerprint)


@pytest.mark.parametrize(
    ("scale", "mark"), [("binary", "pass"), ("1..5", 4), ("0.0..1.0", 0.5), ("bad,ok,good", "ok")]
)
def test_a_bare_rubric_has_the_scale(scale, mark):
    wanted = Scale.from_text(scale).with_pass_mark(mark)
    assert bare_rubric("verdict", wanted).scale == wanted


def test_versions_are_raised():
    assert list(map(next_version, ["9", "1.09", "draft"])) == ["10", "1.10", "draft-2"]


@pytest.mark.parametrize(
    ("name", "threshold", "cause"),
    [
        ("faithfulness", "{grade: pass}", "no grades"),
        ("faithfulness", "{probability: 1.5}", "probability"),
        ("relevance", "{grade: 9}", "not on the scale"),
        ("relevance", "{grade: 4, probability: 0.5}", "Give one"),
        ("relevance", "{grades: 4}", 'Did you mean "grade"'),
        ("pairwise", "{probability: 0.5}", "no `pass_at`"),
    ],
)
def test_a_threshold_that_cannot_apply_is_refused(name, threshold, cause):
    with pytest.raises(InputError, match=f"my.yaml, line .*{cause}"):
        parse_rubric(f"{find_rubric(name).source}\nthresholds:\n  j: {threshold}\n", "my.yaml")


def test_comments_and_quotes_inside_a_changed_key_stay():
    source = bare_rubric("r", BINARY).source.replace("version: 1", "version: '1'  # raised by hand")
    source += (
        '\nexamples:\n  # From a ticket.\n  - run: {output: "No."}  # curt\n    verdict: fail\n\n# The end.\n'
    )
    new = reworded(parse_rubric(source, "r.yaml"), more_examples=[Example({"output": "Yes."}, None, "pass")])
    added = "  - run:\n      output: Yes.\n    verdict: pass\n"
    assert new.source == source.replace("\n# The end.", f"{added}\n# The end.")
    assert "# raised by hand" in rewritten(source, {"version": "2"})


KEYS = "construct: c\nfields: [output]\nscale: {type: binary}\nversion: 1  # one\n# two\n"


@pytest.mark.parametrize(
    "source",
    [
        KEYS + "instructions: |  # three\n  No line break ends this # text",
        KEYS + "instructions: |+  # three\n  Blank lines end this.\n\n\n",
        f"---\n{KEYS}# three\n...\n",
        textwrap.indent(KEYS + "# three\n", "  "),
        "# one\n{construct: c, # two\n fields: [output], scale: {type: binary}, version: 1} # three\n",
        KEYS + "thresholds:\n  j: {grade: 2}\n  k: {grade: 2}\n  # three\n",
    ],
)
def test_no_comment_is_lost_however_the_file_is_laid_out(source):
    changes = {"version": "2", "thresholds": {"j": {"grade": "3"}}, "tuned": [{"data": "ends blank\n\n"}]}
    new = rewritten(source, changes)
    assert read_yaml(new, "").data == read_yaml(source, "").data | changes
    assert [new.count(f"# {each}") for each in ("one", "two", "three")] == [1, 1, 1]


def test_a_removed_key_leaves_its_comments():
    source = KEYS + "thresholds:\n  j: {grade: 2}  # agreed in review\n"
    assert rewritten(source, {"thresholds": None}) == KEYS + "# agreed in review\n"
