import json

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from judge_workbench.stats import alpha
from judge_workbench.stats.alpha import interval_kernel, krippendorff_alpha, nominal_kernel, ordinal_kernel

KERNELS = {"nominal": nominal_kernel, "ordinal": ordinal_kernel, "interval": interval_kernel}
_ = np.nan
# The four observers and twelve units of Krippendorff's "Computing Krippendorff's Alpha-Reliability".
WORKED_EXAMPLE = np.array(
    [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, _, _, _],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, _, 3],
        [_, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, _],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, _],
    ]
)


def long_form(by_rater):
    raters, items = np.nonzero(~np.isnan(by_rater))
    return items, by_rater[raters, items]


def noisy_scores(items):
    rng = np.random.default_rng(0)
    return rng.normal(size=items) + 0.5 * rng.normal(size=(3, items))


@pytest.mark.parametrize(
    ("level", "published"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849)]
)
def test_the_published_example(level, published):
    found = krippendorff_alpha(*long_form(WORKED_EXAMPLE), level)
    assert found.value == pytest.approx(published, abs=5e-4)
    assert found.n == 11


def test_the_crowd_workers_of_qags(mirror):
    sentences = [
        sentence["responses"]
        for path in sorted((mirror / "qags").rglob("*.jsonl"))
        for line in path.read_text(encoding="utf-8").splitlines()
        for sentence in json.loads(line)["summary_sentences"]
    ]
    ratings = [(item, said["response"] == "yes") for item, group in enumerate(sentences) for said in group]
    found = krippendorff_alpha(*np.array(ratings).T, "nominal")
    assert (found.value, found.n) == (pytest.approx(0.487883, abs=1e-6), 953)


@pytest.mark.parametrize("level", KERNELS)
@given(st.lists(st.lists(st.sampled_from([0, 1, 2.5, 7]), min_size=2, max_size=5), min_size=1, max_size=12))
def test_kernels_match_the_library_on_a_resample(level, groups):
    def flat(groups):
        return np.repeat(np.arange(len(groups)), [len(g) for g in groups]), np.concatenate(groups)

    repeats = (np.arange(len(groups)) + 1) % 3
    resample = [group for group, times in zip(groups, repeats, strict=True) for _ in range(times)]
    values = flat(resample)[1]
    assume(np.ptp(values))
    by_rater = np.array([group + [np.nan] * (5 - len(group)) for group in resample], dtype=float).T
    kernel = KERNELS[level](*flat(groups))
    found = 1 - (1 - 1 / len(values)) * kernel.ratio((repeats @ kernel.counts)[None])[0]
    assert found == pytest.approx(krippendorff.alpha(by_rater, level_of_measurement=level), abs=1e-9)


@pytest.mark.parametrize("level", KERNELS)
def test_inputs_too_large_for_the_library_get_the_same_value(level, monkeypatch):
    scores = noisy_scores(60).round(1)
    scores[0, :20] = np.nan
    monkeypatch.setattr(alpha, "_LIBRARY_CELLS", 0)
    found = krippendorff_alpha(*long_form(scores), level)
    assert found.value == pytest.approx(krippendorff.alpha(scores, level_of_measurement=level))


def test_many_continuous_scores_match_normal_theory():
    found = krippendorff_alpha(*long_form(noisy_scores(20_000)), "interval")
    # The large-sample error of an intraclass correlation of .8 with three raters.
    error = (1 - 0.8) * (1 + 2 * 0.8) / np.sqrt(3 * 20_000)
    assert found.low < 0.8 < found.high
    assert found.high - found.low == pytest.approx(2 * 1.96 * error, rel=0.15)


def test_banding_ranks_barely_moves_the_interval(monkeypatch):
    ratings = long_form(noisy_scores(200))
    banded = krippendorff_alpha(*ratings, "ordinal")
    monkeypatch.setattr(alpha, "_MOST_RANKS", 1000)
    exact = krippendorff_alpha(*ratings, "ordinal")
    assert (banded.low, banded.high) == pytest.approx((exact.low, exact.high), abs=0.01)


def test_scores_far_from_zero_keep_their_digits():
    items, scores = long_form(noisy_scores(200))
    near, far = (krippendorff_alpha(items, scores + shift, "interval") for shift in (0, 1e9))
    assert far.value == pytest.approx(near.value)


def test_clusters_are_indexed_by_item_and_lone_ratings_are_left_out():
    found = krippendorff_alpha([0, 2, 2, 4, 4], [9, 1, 1, 2, 2], "interval", clusters=[0, 1, 5, 3, 5])
    assert (found.value, found.n, found.low) == (1, 2, None)


@pytest.mark.parametrize(
    ("items", "values", "cure"),
    [
        ([], [], "second rater"),
        ([0, 1], [1, 2], "second rater"),
        ([0, 0, 1], [1, 1, 0], "label some failures"),
    ],
)
def test_undefined(items, values, cure):
    found = krippendorff_alpha(items, values, "nominal")
    assert found.value is None
    assert cure in found.reason


@pytest.mark.parametrize(
    ("values", "level", "clusters", "message"),
    [
        ([1, 2], "ratio", None, "level"),
        ([1, _], "nominal", None, "finite"),
        ([1, 2], "nominal", [0], "below 1"),
    ],
)
def test_bad_input(values, level, clusters, message):
    with pytest.raises(ValueError, match=message):
        krippendorff_alpha([1, 1], values, level, clusters)
