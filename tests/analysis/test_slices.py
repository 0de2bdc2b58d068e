import numpy as np
import pytest
from scipy import stats
from statsmodels.api import WLS

from benchmarks import slice_validity as study
from judge_workbench.analysis.themes import NO_THEME, themes
from judge_workbench.stats.design import SampleDesign
from judge_workbench.stats.subgroups import p_higher_rate, p_jackknife


def test_it_is_never_bolder_than_fishers_test():
    hits, inside = np.arange(60) % 30 < np.repeat([15, 4], 30), np.arange(60) < 30
    fisher = stats.fisher_exact([[15, 15], [4, 26]], alternative="greater").pvalue
    assert p_higher_rate(hits, inside, SampleDesign(np.arange(60))) == pytest.approx(fisher)


def test_the_jackknife_matches_refitting_without_each_task():
    rng = np.random.default_rng(0)
    task, weights, inside = rng.integers(12, size=200), rng.choice([1.0, 4.0], 200), rng.random(200) < 0.4
    errors, design = (rng.random(200) < 0.2 + 0.2 * inside) * 1.0, SampleDesign.weighted(task, weights)

    def gap(kept):
        return WLS(errors[kept], np.column_stack([np.ones(200), inside])[kept], weights[kept]).fit().params[1]

    whole = gap(task >= 0)
    spread = np.sqrt(11 / 12 * sum((gap(task != each) - whole) ** 2 for each in range(12)))
    freedom = min(design[side].effective_clusters for side in (inside, ~inside)) - 1
    assert p_jackknife(errors, inside, design) == pytest.approx(stats.t.sf(whole / spread, freedom))


@pytest.mark.parametrize("scenario", [study.SCENARIOS[at] for at in (2, 4, 5)], ids=lambda each: each.name)
def test_false_alarms_are_rare_where_a_plain_test_raises_many(scenario):
    rng = np.random.default_rng(1)
    trials = [study.simulate(scenario, rng, judges=1) for _ in range(60)]
    assert np.mean([bool(study.leads(*each)) for each in trials]) <= 0.05
    assert np.mean([study.naive_alarm(*each) for each in trials]) > 3 * 0.05


def test_a_planted_slice_is_found_and_no_other():
    rng, scenario = np.random.default_rng(1), study.Scenario("", 100, 10, likeness=0.2)
    found = [study.leads(*study.simulate(scenario, rng, 0.3, judges=1)) for _ in range(10)]
    assert found == [{("0", "2", "0")}] * 10


@pytest.mark.parametrize(
    "topics",
    [
        ("refund invoice", "password login"),
        ("退款 发票", "密码 登录"),
        ("वापसी भुगतान", "पासवर्ड खाता"),
        ("환불 결제", "비밀 계정"),
    ],
)
def test_themes_separate_topics_and_ignore_the_words_of_one_task(topics):
    texts = [topics[at % 2] + " zebra" * (at < 6) for at in range(60)] + ["", "the 12"]
    found = themes(texts, np.arange(62) // 6, 2)
    assert len(set(found[:60:2])) == len(set(found[1:60:2])) == 1
    assert set(topics[0].split()) == set(found[0].split(", ")[:2])
    assert "zebra" not in "".join(found)
    assert found[60:] == [NO_THEME] * 2


@pytest.mark.parametrize("topics", [("退款发票", "密码登录"), ("ขอคืนเงิน", "ลืมรหัสผ่าน")])
def test_without_spaces_a_word_is_found_wherever_it_starts(topics):
    texts = [topics[at % 2][0] * (at % 3) + topics[at % 2] for at in range(60)]
    found = themes(texts, np.arange(60), 2)
    assert len(set(found[::2])) == len(set(found[1::2])) == 1
    assert found[0] != found[1]


def test_spare_themes_do_not_split_one_topic():
    texts = ["refund invoice payment", "password login account"] * 30
    assert set(themes(texts, np.arange(60), 6)) == {"invoice, payment, refund", "account, login, password"}


@pytest.mark.parametrize("texts", [[""] * 9, ["same words"] * 9, ["one"]])
def test_texts_with_nothing_to_tell_them_apart_have_no_theme(texts):
    assert set(themes(texts, np.arange(len(texts)), 8)) == {NO_THEME}
