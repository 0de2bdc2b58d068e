"""Small records to draw, and ways to read a figure back."""

from functools import cache

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg

import judge_workbench as jw
from judge_workbench.analysis.disagreements import labelled_cases
from judge_workbench.analysis.plots.canvas import any_glyph
from judge_workbench.records.calibration import Calibration

HOSTILE = [
    "<script>alert(1)</script>",
    "$x^$ and $y$",
    "_private",
    "東京の天気",
    "bell\x07\u202e",
    "long " * 80,
]


def calibrated(labels, judges, scale=None, *, runs=None, **options):
    """The record and the cases. `labels` is by rater; `judges` has verdicts, or (verdict, probability)."""
    size = len(next(iter(labels.values())))
    runs = [{"id": str(at), **(runs[at] if runs else {})} for at in range(size)]
    labelled = [
        {"id": str(at), "rater": rater, "label": each}
        for rater, own in labels.items()
        for at, each in enumerate(own)
    ]
    verdicts = [
        {"id": str(at), "judge": judge}
        | dict(zip(("verdict", "probability"), each if isinstance(each, tuple) else [each], strict=False))
        for judge, own in judges.items()
        for at, each in enumerate(own)
    ]
    result = jw.calibrate(runs, labels=labelled, verdicts=verdicts, scale=scale, **options)
    return result.to_dict(), labelled_cases(result._source)[0]


@cache
def two_judges():
    """Two raters, texts, probabilities and a column. `patchy` leaves ten items unscored."""
    rng = np.random.default_rng(0)
    chance = rng.random(120)
    truth = rng.random(120) < chance
    said = [("pass" if each >= 0.5 else "fail", round(float(each), 3)) for each in chance]
    labels = {"rater-1": truth.tolist(), "rater-2": (truth ^ (rng.random(120) < 0.1)).tolist()}
    runs = [{"output": "x" * int(rng.integers(5, 90)), "topic": "abc"[at % 3]} for at in range(120)]
    patchy = [None] * 10 + [each for each, _ in said[10:]]
    return calibrated(labels, {"steady": said, "patchy": patchy}, runs=runs, by="topic")


def typed(record):
    """A calibration that a test has edited as JSON, as the plots take it."""
    return Calibration.model_validate(record)


def trials(shift=0.0, topics="ab"):
    rng = np.random.default_rng(1)
    return [
        {
            "id": str(at),
            "task": str(at // 3),
            "trial": at % 3,
            "success": bool(rng.random() < 0.4 + shift),
            "latency_s": float(rng.gamma(3) + 5 * shift),
            "human": bool(rng.random() < 0.7),
            "judge": bool(rng.random() < 0.5),
            "topic": topics[at // 3 % len(topics)],
        }
        for at in range(90)
    ]


def pairs(systems="xyz"):
    rng = np.random.default_rng(2)
    return [
        {
            "id": str(at),
            "system_a": systems[at % len(systems)],
            "system_b": systems[(at + 1) % len(systems)],
            "output_a": "a" * (at + 1),
            "output_b": "b" * 20,
            "judge": "a" if rng.random() < 0.9 - 0.3 * (at % 3) else "b",
        }
        for at in range(48)
    ]


def texts(figure):
    return [each.get_text() for each in figure.texts]


def prose(figure):
    return " ".join(texts(figure))


def drawn(axes, kind):
    """The runs of points in the lines of one kind: `estimates`, `intervals`, `limits` or `line`."""
    found = []
    for line in axes.lines:
        if line.get_gid() == kind:
            points = line.get_xydata()
            for part in np.split(points, np.flatnonzero(np.isnan(points[:, 0]))):
                found += [own] if (own := [tuple(each) for each in part if not np.isnan(each[0])]) else []
    return found


def rows(axes):
    """Each row's value and interval, by its place from the top."""
    found = {int(y): [x] for part in drawn(axes, "estimates") for x, y in part}
    for (low, y), (high, _) in drawn(axes, "intervals"):
        found[int(y)] += [low, high]
    return dict(sorted(found.items()))


def ends(estimate):
    return [estimate[key] for key in ("value", "low", "high")]


def assert_legible(figure):
    """No text leaves the figure or runs into another."""
    renderer = RendererAgg(1, 1, figure.dpi)
    with any_glyph():
        boxes = [(each.get_text(), each.get_window_extent(renderer).padded(-1)) for each in figure.texts]
    for at, (text, box) in enumerate(boxes):
        assert figure.bbox.contains(*box.min), text
        assert figure.bbox.contains(*box.max), text
        assert not [(text, other) for other, later in boxes[at + 1 :] if box.overlaps(later)]
