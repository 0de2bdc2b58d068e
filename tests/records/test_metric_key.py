import pytest

from judge_workbench.records import BINARY, MetricKey, Scale

RUBRICS = dict.fromkeys(["tone", "tone.v2", "a=b", "draft.corrected"], BINARY)
RUBRICS["kind"] = Scale("nominal", ("x", "y.corrected"))


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("tone", MetricKey("tone")),
        ("tone.mean.corrected", MetricKey("tone", "mean", is_corrected=True)),
        ("tone.v2.expected", MetricKey("tone.v2", "expected")),
        ("tone=x.mean", MetricKey("tone", level="x.mean")),
        ("tone=p=1.corrected", MetricKey("tone", level="p=1", is_corrected=True)),
        ("tone.elo=gpt-4.1", MetricKey("tone", "elo", "gpt-4.1")),
        ("tone.elo=m.corrected", MetricKey("tone", "elo", "m.corrected")),
        ("kind=x.corrected", MetricKey("kind", level="x", is_corrected=True)),
        ("kind=y.corrected", MetricKey("kind", level="y.corrected")),
        ("kind=y.corrected.corrected", MetricKey("kind", level="y.corrected", is_corrected=True)),
        ("a=b", MetricKey("a=b")),
        ("a=b=c", MetricKey("a=b", level="c")),
        ("draft.corrected", MetricKey("draft.corrected")),
        ("draft.corrected.corrected", MetricKey("draft.corrected", is_corrected=True)),
        ("tones.p95", MetricKey("tones", "p95")),
        ("tone.", MetricKey("tone.")),
    ],
)
def test_a_key_is_taken_apart_by_the_longest_rubric_and_written_back_whole(text, key):
    assert MetricKey.parse(text, RUBRICS) == key
    assert str(key) == text


def test_a_name_or_a_class_that_ends_like_a_grade_is_not_one():
    assert MetricKey.parse("tone.mean", {"tone": BINARY}).is_grade
    assert not MetricKey.parse("tone.mean", {"tone.mean": BINARY}).is_grade
    assert not MetricKey.parse("tone=x.mean", {"tone": BINARY}).is_grade


@pytest.mark.parametrize(
    ("text", "declared", "k"),
    [
        ("pass^3.gap", "pass^k", 3),
        ("ndcg@10", "ndcg@k", 10),
        ("pass@0", "pass@k", None),
        ("mrr", "mrr", None),
    ],
)
def test_a_check_knows_its_declaration_and_its_k(text, declared, k):
    key = MetricKey.parse(text)
    assert (key.declared, key.k) == (declared, k)
