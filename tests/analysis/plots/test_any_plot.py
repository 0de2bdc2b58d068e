"""What holds for every plot: on odd records, with hostile names, and on the user's machine."""

import json
import os
import subprocess
import sys
from xml.etree.ElementTree import fromstring

import pytest

import judge_workbench as jw
from judge_workbench.analysis import plots
from judge_workbench.analysis.plots import NothingToDraw, as_svg
from judge_workbench.analysis.plots.canvas import with_interval
from tests.support.plots import HOSTILE, assert_legible, calibrated, pairs, prose, trials, two_judges, typed


def every_plot(among, record, **options):
    """Each figure, or the sentence in its place."""
    found = {}
    for name, plot in among.items():
        try:
            found[name] = plot(record, **{key: each for key, each in options.items() if key in plot.options})
        except NothingToDraw as why:
            found[name] = str(why)
    return found


def assert_drawn_or_explained(found):
    for each in found.values():
        if isinstance(each, str):
            assert each.endswith(".")
            assert "None" not in each
        else:
            assert not {"nan", "inf", "None"} & set(prose(each).replace("(", " ").split())
            assert "nan" not in as_svg(each)


DEGENERATE = {
    "one item": ({"rater-1": ["pass"]}, {"j": [("pass", 1.0)]}, "binary"),
    "all pass": ({"rater-1": ["pass"] * 4, "rater-2": ["pass"] * 4}, {"j": ["pass"] * 4}, "binary"),
    "one judge scored nothing": ({"rater-1": [0, 1, 2]}, {"j": [None] * 3, "k": [0, 1, 1]}, "0..2"),
    "all ties": ({"rater-1": ["tie"] * 3}, {"j": ["a", "b", "tie"]}, "pairwise"),
    "continuous": ({"rater-1": [0.5] * 3}, {"j": [0.5] * 3}, "0.0..1.0"),
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_a_degenerate_calibration_is_drawn_or_explained(name):
    labels, judges, scale = DEGENERATE[name]
    runs = [{"task": "the only one", "topic": "a"}] * 4
    record, cases = calibrated(labels, judges, scale, runs=runs, by="topic")
    assert_drawn_or_explained(every_plot(plots.OF_CALIBRATION, typed(record), cases=cases))


def test_degenerate_scores_are_drawn_or_explained():
    runs = [{"id": str(at), "task": "t", "trial": at, "success": True, "latency_s": 0} for at in range(2)]
    scored = jw.score(runs, by="trial")
    assert_drawn_or_explained(every_plot(plots.OF_SUMMARY, scored.record))
    assert_drawn_or_explained(every_plot(plots.OF_COMPARISON, jw.compare(scored, scored).record))


def test_hostile_names_stay_text_and_fit():
    labels, runs = [at % 4 > 0 for at in range(24)], [{"topic": HOSTILE[at % 6]} for at in range(24)]
    judges = {name: [(each, 0.7) for each in labels] for name in HOSTILE}
    record, cases = calibrated({"rater-1": labels}, judges, runs=runs, by="topic")
    for each in record["judges"]:
        each["cost_per_1000"] = 1.0
    figures = [
        *every_plot(
            plots.OF_CALIBRATION, typed(record), cases=cases, judge=record["judges"][-1]["name"]
        ).values(),
        plots.win_rates(jw.compare(jw.score(pairs(HOSTILE))).record),
        plots.score_slices(jw.score(trials(topics=HOSTILE), by="topic").record, metric="success"),
    ]
    for figure in (each for each in figures if not isinstance(each, str)):
        assert_legible(figure)
        tags = {each.tag.rpartition("}")[2] for each in fromstring(as_svg(figure)).iter()}
        assert tags <= {"svg", "g", "path", "text"}
    written = {each.text for each in fromstring(as_svg(figures[-1])).iter()}
    assert {*HOSTILE[:4], r"bell\x07\u202e"} <= written
    assert figures[-1]._repr_png_().startswith(b"\x89PNG")


def test_svg_is_repeatable_and_keeps_to_itself():
    import matplotlib

    record = typed(two_judges()[0])
    svg = as_svg(plots.ceiling(record))
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black", "savefig.bbox": "tight"}):
        assert as_svg(plots.ceiling(record)) == svg
        assert matplotlib.rcParams["text.usetex"]
    root = fromstring(svg)
    assert root.attrib["viewBox"].startswith("0 0 ")
    assert root.attrib["aria-label"].startswith("Agreement with people")
    assert not {"id", "style", "href", "class"} & {key for each in root.iter() for key in each.attrib}
    assert svg.count("http") == 1, "only the namespace"


def test_clip_paths_that_a_user_adds_get_ids_of_their_own():
    ids = []
    for level in (0.2, 0.4):
        figure = plots.confusion(typed(two_judges()[0]))
        figure.axes[0].axhline(level)
        svg = as_svg(figure)
        [name] = [each.attrib["id"] for each in fromstring(svg).iter() if "id" in each.attrib]
        assert f"url(#{name})" in svg
        ids.append(name)
    assert ids[0] != ids[1]


def test_a_first_drawing_is_silent_without_a_home_and_loads_little(tmp_path):
    (tmp_path / "record.json").write_text(json.dumps(two_judges()[0]))
    (tmp_path / "home").write_text("a file, so that nothing can be made under it")
    script = """
import json, pathlib, sys
from judge_workbench.analysis import plots
from judge_workbench.records.calibration import Calibration
record = Calibration.from_dict(json.loads(pathlib.Path("record.json").read_text()))
try:
    plots.cost(record)
except plots.NothingToDraw:
    print("matplotlib" in sys.modules)
plots.as_svg(plots.ceiling(record))
print([name for name in ("matplotlib.pyplot", "pandas", "sklearn", "scipy.stats") if name in sys.modules])
"""
    kept = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "MPL"))}
    env = kept | {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("False\n[]\n", "")


@pytest.mark.parametrize(
    ("values", "unit", "text"),
    [
        ((0.5, None, None), "share", "50.0% (no interval)"),
        ((-0.1, -0.2, -0.0001), "share points", "−10.0 (−20.0 to −0.0)"),
        ((0.00012, 0.0001, 0.00015), "dollars", "$0.000120 ($0.000100 to $0.000150)"),
    ],
)
def test_figures_keep_their_sign_and_their_size(values, unit, text):
    assert with_interval(jw.Estimate(*values), unit) == text
