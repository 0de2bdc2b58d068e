import json
import re
import subprocess
import sys
from collections import Counter

import pytest

from judge_workbench.records import Judgement, Run, Status
from judge_workbench.report.page.browser import disagreement_browser
from judge_workbench.report.page.browser.excerpt import clipped, excerpt
from tests.support.disputed import all_wrong, cases_of, says


def runs_of(count, text="words", prefix="r"):
    return [Run(f"{prefix}{at}", input=f"question {at}", output=text) for at in range(count)]


def size(made):
    return len((made.html + made.css + made.js).encode())


def held(made):
    """(rubric, judge, id) for each row."""
    data = json.loads(re.search(r'application/json">(.*)</script>', made.html)[1])
    return [
        (topic["title"], topic["judges"][judge], data["runs"][data["items"][item][1]][0])
        for item, judge, *_ in data["rows"]
        for topic in [data["about"]["topics"][data["items"][item][0]]]
    ]


@pytest.mark.parametrize(
    "text", ["plain ", "東京🙂", "</script><!--", '"\\\n\x00\u202e', "\ud83d"], ids=ascii
)
@pytest.mark.parametrize("budget", [100_000, 333_333])
def test_the_budget_is_in_bytes_and_what_is_left_out_is_counted(text, budget):
    made = disagreement_browser([all_wrong(runs_of(1500, text * 100), reason=text * 50)], budget=budget)
    assert 0.93 * budget < size(made) <= budget
    kept = [run for *_, run in held(made)]
    assert kept == [f"r{at}" for at in range(1499, 1499 - len(kept), -1)]
    assert f"leaves out {1500 - len(kept):,}<" in made.html
    assert "jw.analyse(DIR).disagreements()" in made.html
    assert (made.html.count("</script"), "<!--" in made.html) == (1, False)


def test_rubrics_get_equal_bytes_and_judges_equal_rows_and_no_room_is_wasted():
    wordy = all_wrong(runs_of(500, "x" * 3000, "w"), ["a", "b"], "wordy")
    terse = all_wrong(runs_of(2000, "x" * 300, "t"), ["a", "b"], "terse")
    few = all_wrong(runs_of(3, prefix="f"), ["a"], "few")
    made = disagreement_browser([wordy, terse, few], budget=400_000)
    kept = Counter(row[:2] for row in held(made))
    assert kept["few", "a"] == 3
    assert all(abs(kept[rubric, "a"] - kept[rubric, "b"]) <= 1 for rubric in ("wordy", "terse"))
    # Each run brings some 240 bytes besides its answer.
    assert kept["terse", "a"] * (300 + 240) == pytest.approx(kept["wordy", "a"] * (3000 + 240), rel=0.05)
    assert size(made) > 395_000


def test_a_runs_text_is_stored_once():
    runs = runs_of(1, "only once")
    made = disagreement_browser([all_wrong(runs, "abc"), all_wrong(runs, "abc", "relevance")])
    assert (len(held(made)), made.html.count("only once")) == (6, 1)


def test_without_text_there_are_ids_and_labels_only():
    run = Run("r-7", input="private", output="private", system="private", metadata={"private": "private"})
    made = disagreement_browser([all_wrong([run], reason="private")], with_text=False)
    assert "private" not in made.html
    assert (held(made), "rater-1" in made.html) == ([("faithfulness", "judge-1", "r-7")], True)


def test_with_nothing_to_list_it_says_why():
    assert disagreement_browser([]) is None
    runs, verdicts = runs_of(2), [says("fail"), Judgement(Status.ERROR)]
    agreed = cases_of(runs, [(run.id, "rater-1", "fail") for run in runs], {"a": verdicts.__getitem__})
    html = disagreement_browser([agreed]).html
    assert ("No verdict differs" in html, "1 unscored" in html, "<script" in html) == (True, True, False)
    assert "leaves out 2<" in disagreement_browser([all_wrong(runs)], budget=0).html


def test_a_long_text_keeps_its_ends_and_counts_the_rest():
    start, left_out, end = clipped("A" + "x" * 9998 + "Z", 400)
    assert (start[0], end[-1], len(start) + left_out + len(end)) == ("A", "Z", 10_000)


def test_a_huge_transcript_keeps_the_step_in_question_and_its_neighbours():
    messages = [{"role": "assistant", "content": f"{at} " + "x" * 2000} for at in range(1, 3001)]
    parts = excerpt(Run("r", input="Why?", output="So.", messages=messages), (), {"1700"})
    texts = {unit or title: text for _, title, text, unit in parts}
    assert (texts["Question"], texts["Answer"], texts["1700"]) == ("Why?", "So.", messages[1699]["content"])
    assert {"1", "1699", "1701", "3000"} <= texts.keys()
    gaps = [int(title.split()[0].replace(",", "")) for style, title, *_ in parts if style == "gap"]
    assert sum(gaps) + len(parts) - len(gaps) == 3002
    assert len(json.dumps(parts)) < 50_000


def test_it_loads_nothing_heavy():
    heavy = "{'pandas', 'sklearn', 'scipy.stats', 'aiohttp'}"
    code = f"import sys, judge_workbench.report.page.browser; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
