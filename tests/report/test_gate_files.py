"""JUnit XML and Markdown, read back by other parsers."""

import re
from html import unescape

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import example, given
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml, Skipped

import judge_workbench as jw
from judge_workbench.report.gate import gate_markdown, junit_xml
from tests.support.gates import outcomes

MARK = "PLACEHOLDER"
TRICKS = [
    *(
        "@team",
        "#12",
        "GH-12",
        "a1b2c3d4e5",
        ":tada:",
        "https://example.com",
        "www.example.com",
        "a@example.com",
    ),
    *("[a](b)", "![a](b)", "<img src=x>", "<!--", "&amp;", "**b**", "_i_", "~~s~~", "$x$", "[^1]", "]]>"),
    *(
        "`",
        "``",
        "`judge label`",
        "|",
        "\\",
        "\n",
        "\n# h",
        "\n- ",
        "\r",
        " ",
        ".",
        "\x00",
        "\x1b[31m",
        "\ud800",
        "\uffff",
    ),
]
HOSTILE = st.lists(st.sampled_from(TRICKS) | st.text(max_size=3), min_size=1, max_size=8).map("".join)


@pytest.fixture(scope="module")
def outcome():
    gates = [
        {"metric": "success", "min": least, "hard": hard}
        for hard in (True, False)
        for least in (0.5, 0.99, 0.9)
    ]
    marked = {"metric": "success", "min": 0.99, "each": "group", "name": MARK, "rationale": MARK}
    return jw.gate({"gates": [*gates, gates[0], marked]}, jw.score(outcomes(45, 5, group=MARK))).record


def saying(outcome, text):
    """With `text` wherever the user's words go."""
    return type(outcome).model_validate(replaced(outcome.to_dict(), text))


def replaced(data, text):
    if isinstance(data, dict):
        return {key: replaced(each, text) for key, each in data.items()}
    if isinstance(data, list):
        return [replaced(each, text) for each in data]
    return data.replace(MARK, text) if isinstance(data, str) else data


def test_only_what_blocks_shows_red(outcome):
    (suite,) = JUnitXml.fromstring(junit_xml(outcome))
    kinds = [[type(each) for each in case.result] for case in suite]
    assert kinds == [[], [Failure], [Error], [], [Skipped], [Skipped], [], [Failure]]
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (8, 2, 1, 2)
    assert len({(case.classname, case.name) for case in suite}) == 8


@given(HOSTILE)
def test_junit_is_valid_for_any_text(outcome, text):
    (suite,) = JUnitXml.fromstring(junit_xml(saying(outcome, f"{text}end")))
    assert list(suite)[-1].name.endswith("end")


def rendered(outcome, text):
    markdown = gate_markdown(saying(outcome, text)).encode(errors="replace").decode()
    return cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE)


@given(HOSTILE.filter(str.strip))
@example(" ".join(TRICKS))
def test_no_text_becomes_markup_a_link_or_a_mention(outcome, text):
    plain, found = (re.sub("<code>.*?</code>", "", rendered(outcome, each)) for each in ("word", text))
    assert re.findall("<[^>]*>", found) == re.findall("<[^>]*>", plain)
    assert not re.search(r"[@#$]|:\w+:|GH-\d|[0-9a-f]{7}", unescape(found))


def test_the_text_can_still_be_read(outcome):
    text = "Ask @team about <b>, `x` & *this*."
    assert f"Rationale: {text}" in unescape(re.sub("</?code>", "", rendered(outcome, text)))


def test_it_fits_in_a_comment(outcome):
    long = saying(outcome, "@x " * 5000)
    assert len(gate_markdown(long.model_copy(update={"gates": long.gates * 25}))) < 65_536
