"""`calibrate` and `score` on the labels of a sample that `draw_sample` chose."""

import pandas as pd
import pytest

import judge_workbench as jw

pytestmark = pytest.mark.usefixtures("few_trials")

# The judge flags 10% of the runs, and a sample takes more of those than their share.
RUNS = pd.DataFrame({"id": range(500), "judge": [at >= 50 for at in range(500)]})
SCORES = RUNS.set_index("id")["judge"]
# People fail those and a third of the rest: the judge finds 50 of 200 failures.
TRUTH = pd.Series([at >= 50 and at % 3 > 0 for at in range(500)])
FAIL_RECALL = 50 / 200


@pytest.fixture(scope="module")
def sample():
    return jw.draw_sample(SCORES, n=300, pass_at=1)


def fail_recall(result):
    return result.to_dict()["judges"][0]["agreement"]["pass_fail"]["fail_recall"]


def by_hand(ids):
    """The share of failures that the judge flags, each weighted by its stratum's size over its labels."""
    flagged = ~SCORES[ids]
    weights = flagged.map({True: 50 / flagged.sum(), False: 450 / (~flagged).sum()})
    return weights[flagged].sum() / weights[~TRUTH[ids]].sum()


def test_labels_are_weighted_by_their_strata_and_stay_so_in_a_folder(sample, tmp_path):
    labels, out = TRUTH[sample.ids], tmp_path / "eval"
    weighted = fail_recall(jw.calibrate(RUNS, labels=labels, sample=sample, out=out))
    assert weighted["value"] == pytest.approx(by_hand(sample.ids))
    assert weighted["low"] < FAIL_RECALL < weighted["high"]
    assert fail_recall(jw.calibrate(RUNS, labels=labels))["value"] > weighted["high"]

    assert fail_recall(jw.calibrate(out)) == weighted
    corrected, direct = jw.score(out).metrics["verdict.corrected"], jw.corrected_mean(sample, labels)
    assert corrected.value == pytest.approx(direct.value)


def test_the_same_sample_is_stored_once_and_can_only_be_extended(sample, tmp_path):
    def corrected(drawn):
        found = jw.score(RUNS, labels=TRUTH[drawn.ids], sample=drawn, out=tmp_path / "eval")
        return found.metrics["verdict.corrected"], len(list(tmp_path.glob("eval/draws/*")))

    assert corrected(sample) == corrected(sample)
    larger = sample.more(50)
    estimate, draws = corrected(larger)
    assert (estimate.n, draws) == (350, 2)
    assert estimate.value == pytest.approx(jw.corrected_mean(larger, TRUTH).value)
    with pytest.raises(jw.InputError, match="another sample"):
        corrected(jw.draw_sample(SCORES, n=300, seed=1, pass_at=1))


def test_stopping_early_leaves_a_sample_and_other_labels_do_not_count(sample):
    done = sample.ids[:150]
    handpicked = [at for at in range(51, 500, 3) if at not in sample.ids]
    found = fail_recall(jw.calibrate(RUNS, labels=TRUTH[done + handpicked], sample=sample))
    assert found["value"] == pytest.approx(by_hand(done))


@pytest.mark.parametrize(
    ("runs", "given", "cause"),
    [
        (RUNS[:499], lambda sample: {"sample": sample}, 'lacks the ids "499"'),
        (RUNS[["judge"]], lambda sample: {"sample": sample}, "rename_axis"),
        (RUNS, lambda sample: {"sample": sample.ids}, "not a list"),
        (RUNS, lambda sample: {"sampling": sample}, "as `sample`"),
        (RUNS, lambda sample: {"sample": sample, "limit": 400}, "`limit`"),
    ],
)
def test_a_sample_that_cannot_weight_these_runs_is_refused(sample, runs, given, cause):
    with pytest.raises(jw.InputError, match=cause):
        jw.calibrate(runs, labels=TRUTH[:50], **given(sample))


def test_labels_of_none_of_its_runs_are_refused_and_not_left_unweighted(sample):
    with pytest.raises(jw.InputError, match="of a run that the sample drew"):
        jw.calibrate(RUNS, labels=TRUTH.drop(sample.ids), sample=sample)


@pytest.mark.parametrize(
    "ids",
    [pd.Index(range(500), dtype=float), pd.date_range("2020", periods=500), RUNS["id"].map(" r{}".format)],
)
def test_ids_of_any_type_are_those_that_the_runs_are_read_with(sample, ids):
    drawn = jw.draw_sample(SCORES.set_axis(ids), n=300, pass_at=1)
    found = jw.score(RUNS.assign(id=ids), labels=TRUTH.set_axis(ids)[drawn.ids], sample=drawn)
    assert found.metrics["verdict.corrected"].value == pytest.approx(jw.corrected_mean(sample, TRUTH).value)
