import json
import re
from pathlib import Path

import pandas
import pytest

import judge_workbench as jw
from judge_workbench.analysis import tables
from judge_workbench.analysis.plots import KEYWORDS, as_svg
from tests.support.notebooks import contents
from tests.support.trajectories import agent_run
from tests.support.tuning import lenient_grades, on_dev

TABLES = {
    "labels": tables.LABELS,
    "verdicts": tables.VERDICTS,
    "items": tables.ITEMS,
    "disagreements": tables.ITEMS,
    "label_errors": tables.LABEL_ERRORS,
    "slices": tables.SLICES,
    "to_frame": tables.JUDGES,
}


def rows(count=120):
    """The judge errs on most questions about refunds, and gives no verdict on the last run."""
    found = []
    for at in range(count):
        human, refund = ["pass", "fail"][at // 4 % 2], at % 4 == 0
        other = {"pass": "fail", "fail": "pass"}[human]
        text = ["refund invoice", "password login", "parcel courier", "battery charger"][at % 4]
        judge = "" if at == count - 1 else other if refund and at % 20 else human
        run = {"id": f"r{at}", "task": f"t{at}", "input": text, "desk": text[:6]}
        found.append(run | {"human": human, "judge": judge})
    return found


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysed") / "eval"
    return jw.calibrate(rows(), out=folder, by="desk"), folder


def test_a_folder_and_a_result_give_the_same_tables_and_nothing_is_written(calibrated):
    result, folder = calibrated
    before, stored, held = contents(folder), jw.analyse(folder), jw.analyse(result)
    for name, expected in TABLES.items():
        pandas.testing.assert_frame_equal(getattr(stored, name)(), getattr(held, name)())
        assert list(getattr(stored, name)()) == list(expected)
    assert list(stored.runs()) == [*tables.RUNS, "desk"]
    assert stored.calibration() == held.calibration() == result.to_dict()
    assert stored.plot("confusion").axes
    assert stored.plot("score_slices", column="desk").axes
    assert contents(folder) == before


def test_the_error_rate_is_the_calibrations_and_the_unscored_are_counted(calibrated):
    analysis, accuracy = (
        jw.analyse(calibrated[0]),
        calibrated[0].to_dict()["judges"][0]["agreement"]["accuracy"],
    )
    (judge,) = analysis.to_frame().to_dict("records")
    assert [1 - judge[key] for key in ("rate", "high", "low")] == pytest.approx(
        [accuracy[key] for key in ("value", "low", "high")]
    )
    assert (judge["items"], judge["unscored"], judge["errors"], judge["one_rater"]) == (120, 1, 24, 24)
    items = analysis.items()
    assert (items["error"].sum(), items["error"].isna().sum()) == (24, 1)
    pandas.testing.assert_frame_equal(analysis.disagreements().sort_index(), items[items["kind"].notna()])
    assert "on 20.2% (13.9% to 28.3%) of runs" in repr(analysis)
    assert "refund" not in json.dumps(analysis.to_dict())


def test_unscored_items_are_counted_as_the_calibration_does_and_make_no_judge_the_best():
    runs = [{"id": str(at), "output": "x"} for at in range(20)]
    labels = [
        {"id": str(at), "rater": rater, "label": "fail" if at < 4 and rater == "rater-2" else "pass"}
        for at in range(20)
        for rater in ("rater-1", "rater-2")
    ]
    said = {"shy": [""] * 18 + ["pass"] * 2, "keen": ["pass"] * 17 + ["fail", "fail", ""]}
    verdicts = [
        {"id": str(at), "judge": name, "verdict": each} for name in said for at, each in enumerate(said[name])
    ]
    result = jw.calibrate(runs, labels=labels, verdicts=verdicts)
    analysis = jw.analyse(result)
    found = analysis.to_frame().set_index("judge")
    assert (found.index[0], found["rate"]["shy"]) == ("keen", 0)
    for each in result.to_dict()["judges"]:
        row, counts = found.loc[each["name"]], each["counts"]
        assert (row["items"] - row["no_majority"], row["unscored"]) == (counts["items"], counts["unscored"])
    assert analysis.slices("consensus", judge="shy")["unscored"].sum() == 14
    shown = " ".join(repr(analysis).split())
    assert shown.startswith("keen, right most often of 2 judges, disagrees")
    assert "1 unscored and 4 with no majority, of 20" in shown


def test_on_a_continuous_scale_the_best_constant_need_not_be_the_commonest_label():
    people = [0.0, 0.0, 0.71, 0.75, 0.8, 0.85, 0.89, 0.4]
    runs = [{"id": str(at), "human": each, "judge": 0.5} for at, each in enumerate(people)]
    analysis = jw.analyse(jw.score(runs, scale="0.0..1.0"))
    assert analysis.to_dict()["labelled"]["constant_error_rate"]["value"] == 3 / 8
    assert "by over a tenth of the scale" in repr(analysis)
    assert analysis.items()["confidence"].isna().all(), "a distance from the labels is no confidence"


def test_a_table_of_slices_is_drawn_with_its_intervals_and_leads(calibrated):
    analysis = jw.analyse(calibrated[0])
    slices = analysis.slices("desk")
    page, lead = as_svg(analysis.plot("error_slices", slices=slices)), slices.set_index("value").loc["refund"]
    assert f"{lead['rate']:.1%} ({lead['low']:.1%} to {lead['high']:.1%})" in page
    assert "a lead; 30 items" in page
    assert "30 items, 1 unscored" in page
    many = analysis.slices(analysis.items()["id"][:13])
    with pytest.raises(jw.InputError, match="26 panels"):
        analysis.plot("error_slices", slices=pandas.concat([many, many.assign(judge="other", column="more")]))


def test_the_search_finds_the_column_and_the_theme(calibrated):
    found = jw.analyse(calibrated[0]).slices().query("finding == 'exploratory lead'").set_index("column")
    assert found.loc["desk", "value"] == "refund"
    assert "refund" in found.loc["theme", "value"]
    assert found[["low", "high", "rest_low", "rest_high"]].notna().all(axis=None)


def test_a_series_slices_only_where_it_has_values_and_widens_the_family(calibrated):
    analysis = jw.analyse(calibrated[0])
    items = analysis.items()
    failed = items["text"].str[0].where(~items["consensus_passes"])
    alone, among = analysis.slices(failed), analysis.slices([failed, "desk", analysis.themes(4)])
    assert alone.set_index("value")["items"].to_dict() == {"b": 15, "p": 30, "r": 15}
    assert among["adjusted_p_value"][2] > alone["adjusted_p_value"][2]
    assert set(analysis.slices(items["id"][:3])["finding"]) == {"too few tasks"}


def test_empty_tables_keep_their_columns_and_types(calibrated, caplog):
    full = jw.analyse(calibrated[0])
    perfect = jw.analyse(jw.calibrate([row | {"judge": row["human"]} for row in rows(12)]))
    assert perfect.disagreements().empty
    assert perfect.disagreements().dtypes.equals(full.disagreements().dtypes)
    assert full.slices([]).dtypes.equals(full.slices().dtypes)
    assert full.label_errors().empty
    assert "The labels were not checked" in caplog.text


def test_labels_with_too_few_other_opinions_are_counted_as_not_checked(caplog):
    runs = [{key: row[key] for key in ("id", "task", "input", "human")} for row in rows(60)]
    verdicts = [
        {"id": run["id"], "judge": name, "verdict": run["human"] if at < scored else ""}
        for name, scored in (("one", 60), ("two", 10))
        for at, run in enumerate(runs)
    ]
    assert jw.analyse(jw.score(runs, verdicts=verdicts)).label_errors().empty
    assert "50 of 60 labels were not checked" in caplog.text


def test_drawn_labels_are_weighted_as_in_the_calibration(judge, tmp_path):
    every = [{"id": str(at), "output": "x", "judge": "pass" if at % 10 else "fail"} for at in range(300)]
    jw.score(every, out="eval")
    assert judge("label", "eval", "-n", 60, "--export", "sheet.csv").exit_code == 0
    pandas.read_csv("sheet.csv", dtype=str).assign(label="pass").to_csv("sheet.csv", index=False)
    assert judge("label", "eval", "--import", "sheet.csv", "--rater", "rater-1").exit_code == 0
    analysis = jw.analyse("eval")
    assert analysis.items()["error"].mean() == pytest.approx(8 / 60)  # the draw favours failures
    assert analysis.to_frame()["rate"][0] == pytest.approx(0.1)
    assert (len(analysis.verdicts()), analysis.items()["weight"].sum()) == (300, pytest.approx(300))


def test_dev_only_shows_no_sealed_run_even_after_tuning(judge):
    every = lenient_grades()
    dev = {row["id"] for row in every if on_dev(row)}
    jw.calibrate(every, scale="1..5", pass_at=3, out="eval")
    for tuned in (False, True):
        if tuned:
            assert judge("tune", "eval", "--to", "tuned.yaml").exit_code == 0
            jw.calibrate("eval", rubric="tuned.yaml")
        analysis = jw.analyse("eval", dev_only=True)
        assert all(
            set(getattr(analysis, each)()["id"]) == dev for each in ("runs", "labels", "verdicts", "items")
        )
        assert ("flatter" in repr(analysis)) == tuned
    held_out = jw.analyse("eval")
    assert dev.isdisjoint(held_out.items()["id"])
    assert set(held_out.labels().query("not counted")["id"]) == dev
    assert f"{len(dev)} more don't count" in repr(held_out)


def test_runs_and_steps_are_never_pooled():
    runs = [agent_run(name) for name in "ab"]
    said = [{"id": "a", "unit": unit} for unit in (None, 2, 6)]
    labels = [each | {"rater": "rater-1", "label": "wrong" if each["unit"] else "fail"} for each in said]
    verdicts = [each | {"judge": "j", "verdict": "right" if each["unit"] else "fail"} for each in said]
    result = jw.calibrate(runs, labels=labels, verdicts=verdicts)
    steps, whole = jw.analyse(result, level="step"), jw.analyse(result, level="run")
    assert list(steps.disagreements()["text"]) == ['calls search({"page": 0})', "THE ENDING"]
    assert set(steps.verdicts().query("id == 'b'")["status"]) == {"missing"}
    assert (len(whole.items()), len(whole.labels()), len(whole.disagreements())) == (1, 1, 0)


def test_only_the_methods_that_need_labels_or_a_calibration_refuse():
    unlabelled = jw.analyse(jw.score([{"id": "a", "judge": "pass"}, {"id": "b", "judge": "fail"}]))
    assert [len(getattr(unlabelled, each)()) for each in ("runs", "labels", "verdicts")] == [2, 0, 2]
    for name in ("items", "disagreements", "label_errors", "themes", "slices", "to_frame"):
        with pytest.raises(jw.InputError, match="has no labels of runs"):
            getattr(unlabelled, name)()
    uncalibrated = jw.analyse(jw.score(rows(12)))
    assert (len(uncalibrated.items()), uncalibrated.calibration()) == (12, None)
    with pytest.raises(jw.InputError, match="judge calibrate"):
        uncalibrated.plot("confusion")


def test_checks_alone_and_comparisons_can_be_plotted():
    runs = [{"task": at // 3, "trial": at % 3, "success": at % 2 == 0} for at in range(30)]
    first, second = jw.score(runs), jw.score([run | {"success": True} for run in runs])
    analysis = jw.analyse(second)
    assert analysis.plot("pass_k").axes
    assert analysis.plot("differences", comparison=jw.compare(first, second)).axes
    with pytest.raises(jw.InputError, match="No judge"):
        analysis.items()


def test_several_rubrics_need_a_name():
    verdicts = [{"id": "a", "judge": "j", "rubric": name, "verdict": "pass"} for name in ("tone", "facts")]
    result = jw.score([{"id": "a"}], verdicts=verdicts)
    with pytest.raises(jw.InputError, match="tone, facts"):
        jw.analyse(result)
    assert jw.analyse(result, rubric="facts").to_dict()["rubric"] == "facts"


def test_a_judges_name_is_text_in_the_display():
    verdicts = [{"id": "a", "judge": "<script>", "verdict": "pass"}]
    html = jw.analyse(jw.score([{"id": "a", "human": "pass"}], verdicts=verdicts))._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda _, folder: jw.analyse(folder.parent), "not a results folder"),
        (lambda *_: jw.analyse([{"id": "a"}]), "can't open a list"),
        (lambda _, folder: jw.analyse(folder, rubric="tone"), "Choose from verdict"),
        (lambda _, folder: jw.analyse(folder, level="step"), "no labels or verdicts on steps"),
        (lambda _, folder: jw.analyse(folder, level="steps"), "Give run or step"),
        (lambda analysis, _: analysis.disagreements(judge="nobody"), "no judge named"),
        (lambda analysis, _: analysis.slices("dask"), '`by` "dask".*Choose from task, desk'),
        (lambda analysis, _: analysis.slices(3), "Give a column's name"),
        (lambda analysis, _: analysis.slices(analysis.runs()["desk"]), "isn't that of items"),
        (lambda analysis, _: analysis.slices(analysis.items()["id"]), "the most is 100"),
        (lambda analysis, _: analysis.slices(analysis.items()["labels"]), "names or numbers"),
        (lambda analysis, _: analysis.slices(analysis.items()["kind"]), "would always stand out"),
        (lambda analysis, _: analysis.plot("error_slices"), "needs slices=analysis.slices"),
        (lambda analysis, _: analysis.plot("error_slices", slices=analysis.slices([])), "No slice"),
        (lambda analysis, _: analysis.themes(1), "from 2 to 99"),
        (lambda analysis, _: analysis.plot("pie"), "Choose from confusion"),
        (lambda analysis, _: analysis.plot("confusion", metric="x"), "no option metric"),
        (lambda analysis, _: analysis.plot("differences"), "comparison=jw.compare"),
    ],
)
def test_bad_input_names_the_cure(calibrated, use, message):
    with pytest.raises(jw.InputError, match=message):
        use(jw.analyse(calibrated[0]), calibrated[1])


def test_every_column_and_plot_is_documented():
    page = (Path(__file__).parents[2] / "docs/reference/analysis.md").read_text(encoding="utf-8")
    names = {name for table in (tables.RUNS, *TABLES.values(), KEYWORDS) for name in table}
    assert names - set(re.findall(r"`(\w+)`", page)) == set()
