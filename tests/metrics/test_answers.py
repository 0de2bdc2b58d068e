import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from judge_workbench.metrics.answers import normalised, rouge_l
from tests.support.calls import one_run, values


@pytest.mark.parametrize(
    ("output", "reference", "same"),
    [
        ("The Eiffel Tower.", "eiffel  tower", True),
        ("$1,200", "1200", True),
        ("ＴＯＫＹＯ 東京", "tokyo 東京。", True),
        ("A", "a.", True),
        ("A", "", False),
        ("-5", "5", False),
        ("1.5", "15", False),
        (">", "<", False),
        ("काम", "कीम", False),
    ],
)
def test_exact_match(output, reference, same):
    assert one_run(output=output, reference=reference)[0]["exact_match"] is same


def pairs(text):
    return [tuple(each.strip().split(" vs ")) for each in text.split(";")]


def test_symbols_that_change_the_meaning_count():
    different = pairs(
        """>5 vs <5; C# vs C++; x+1 vs x*1; 5% vs $5; B+ vs B-; a<=b vs a>=b; B- vs B; C# vs C; A* vs A;
        5% vs 5; $5 vs €5; -$5 vs $5; .5 vs 5; -x vs x; -5kg vs 5kg; 1/2 vs 1-2; 2-3 vs 2, 3; 2:3 vs 2-3;
        x!=1 vs x=1; x≤1 vs x<1; 2³ vs 23; 1½ vs 11/2; (a+b)*c vs a+b*c; [0, 1) vs (0, 1]; a+b vs +b;
        vitamin A vs vitamin; 2*3*4 vs 234; x**2 vs x*2; ±3 vs 3; B♭ vs B; x/y vs x y;
        p & q vs p q; 8/4/2 vs 8-4-2; 東京>大阪 vs 東京<大阪"""
    )
    found = {(a, b): one_run(output=a, reference=b)[0] for a, b in different}
    assert [pair for pair, each in found.items() if each["exact_match"] or each["token_f1"] == 1] == []
    assert values([{"output": a, "reference": b} for a, b in different[:6]])["exact_match"] == 0


def test_punctuation_markdown_and_spellings_of_one_symbol_do_not_count():
    same = pairs(
        """"Paris." vs paris; **Paris** vs Paris; *Paris*! vs Paris; `C++`. vs c++; ## Paris vs Paris;
        * Paris vs Paris; - Paris vs Paris; (B) vs B; (A) vs a; Paris (France) vs Paris, France; a cat vs cat;
        well-known vs well known; COVID-19 vs covid 19; x + 1 vs x+1; 5 % vs 5%.; x ≤ 1 vs x<=1; 5 € vs €5;
        1990\N{EN DASH}1995 vs 1990 - 1995; \N{MINUS SIGN}3 vs -3; ½ vs 1/2; 2³ vs 2^3; -$5 vs -5; #1 vs 1;
        Answer: yes vs answer yes; “It's” vs it's; a $5 fee vs the $5 fee; AC/DC vs AC-DC;
        Tom & Jerry (film) vs Tom & Jerry, film; 2020-01-05 vs 2020/01/05; 答案是**北京** vs 答案是北京;
        1914\N{NON-BREAKING HYPHEN}18 vs 1914-18; \N{NON-BREAKING HYPHEN}5 vs -5"""
    )
    found = {(a, b): one_run(output=a, reference=b)[0] for a, b in same}
    assert [pair for pair, each in found.items() if not each["exact_match"] or each["token_f1"] < 1] == []


def test_token_f1_and_rouge_l_take_the_best_reference():
    found, _ = one_run(
        output="Paris is the capital", reference="no", checks={"references": ["capital is Paris, France"]}
    )
    assert found["token_f1"] == 2 * 3 / (3 + 4)
    assert found["rouge_l"] == 2 * 1 / (4 + 4)


SENTENCES = st.lists(
    st.sampled_from(["The", "cat", "cat's", "sat,", "on", "a", "mat.", "1.5", "x_y"]), min_size=1
)


@given(SENTENCES.map(" ".join), SENTENCES.map(" ".join))
def test_rouge_l_against_rouge_score(answer, reference):
    assert rouge_l(answer, reference) == pytest.approx(
        RougeScorer(["rougeL"]).score(reference, answer)["rougeL"].fmeasure
    )


def test_scripts_without_spaces_go_by_character():
    assert rouge_l("東京は首都", "東京が首都") == 4 / 5


@pytest.mark.parametrize(
    ("output", "published"),
    [
        ("About 95 you now get in .", 0.2683),
        ("About 95 species are now agreed .", 0.5890),
        ("About 95 species are currently agreed .", 0.5072),
    ],
)
def test_sari_on_its_authors_example(output, published):
    references = [
        "About 95 species are currently known .",
        "About 95 species are now accepted .",
        "95 species are now accepted .",
    ]
    checks = {"references": references, "rewrite_of": "About 95 species are currently accepted ."}
    assert one_run(output=output, checks=checks)[0]["sari"] == pytest.approx(published, abs=5e-5)


@pytest.mark.parametrize(
    ("fragments", "absent"),
    [
        (["REFUND", "1400", "14.50"], None),
        (["refund", "4"], '"4"'),
        (["14", "50"], '"14", "50"'),
        (["None"], '"None"'),
        (["we", "ref", "funded"], '"ref", "funded"'),
        (["-5", "5"], '"5"'),
    ],
)
def test_fragments(fragments, absent):
    found, problems = one_run(
        output="We refunded 14.50 of  1,400.00 at -5 degrees.", checks={"fragments": fragments}
    )
    assert (found["fragments"], problems.get("fragments")) == (
        absent is None,
        absent and f"the answer lacks {absent}",
    )


@pytest.mark.parametrize(
    ("fields", "right", "problem"),
    [
        ({"citations": {"cited": ["a"], "expected": ["a", "b"]}}, True, None),
        ({"citations": ["a", "x"], "relevant": {"a": 1, "x": 0}}, False, "it cites x, expected a"),
        ({"citations": [{"url": "a"}], "relevant": ["a"]}, True, None),
        ({"citations": [], "relevant": ["a"]}, False, "it cites nothing, expected a"),
        ({"citations": [], "relevant": ["a"], "abstained": True}, None, None),
    ],
)
def test_citations(fields, right, problem):
    found, problems = one_run(**fields)
    assert (found.get("citation_accuracy"), problems.get("citation_accuracy")) == (right, problem)


def test_abstaining_is_right_just_when_it_is_called_for():
    cases = [(True, True), (False, True), (False, False), (False, False)]
    found = values([{"abstained": did, "checks": {"should_abstain": should}} for did, should in cases])
    assert (found["abstention_rate"], found["abstention_accuracy"]) == (1 / 4, 3 / 4)


@given(st.text("aAbz019 -.,_$+<=>|~%&/^()[]#:!`\n\x1c"), st.text("aAbz019 -.,_"))
def test_ascii_text_is_split_as_any_other_is(answer, reference):
    # A dash is no word, and takes the text off the ASCII path.
    dashed = f"x {answer} \N{EM DASH}"
    assert normalised(f"x {answer}") == normalised(dashed)
    assert rouge_l(f"x {answer}", reference) == rouge_l(dashed, reference)
