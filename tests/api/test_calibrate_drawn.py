"""`judge calibrate` on labels that a draw chose, and what it says of labels that came otherwise."""

import json
import re

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, recall_score

import judge_workbench as jw
from judge_workbench.labelling.draws import choose
from judge_workbench.records.draw import Draw, Stratum
from judge_workbench.records.label import Entry, Label
from judge_workbench.store.calibrations import read_calibration
from judge_workbench.workflows.label import open_rubric
from tests.support.trajectories import agent_run

RUNS, FLAGGED = 1000, 200
ROWS = [{"id": f"r{at}", "judge": "fail" if at < FLAGGED else "pass"} for at in range(RUNS)]


def truth(missed_one_in):
    return {f"r{at}": "fail" if at < FLAGGED or at % missed_one_in == 1 else "pass" for at in range(RUNS)}


GOOD, LENIENT = truth(1), truth(4)


def draw(folder, counts, flagged=FLAGGED):
    """So many of the runs that the judge fails, and of those that it passes."""
    opened = open_rubric(folder, None)
    ids, earlier = np.array([run.id for run in opened.source.dataset.runs]), opened.source.draws
    codes, number = (np.arange(len(ids)) >= flagged) * 1, len(earlier) + 1
    taken = np.flatnonzero(np.isin(ids, [each for one in earlier for each in one.ids]))
    chosen = ids[choose(codes, np.array(counts), taken, np.random.default_rng(number))].tolist()
    strata = [Stratum(f"score {code}", ids[codes == code].tolist()) for code in (0, 1)]
    found = Draw(
        f"draw{number}-abcdef", number, "verdict", "judge", "", 0, "2026-01-01", strata, chosen, [], []
    )
    opened.folder.add_draw(found)
    return found


def label(folder, drawn, labels, ids=None, unsure=(), rater="rater-1", **more):
    open_rubric(folder, None).folder.label_log.append(
        [
            Entry(Label(each, rater, "", "verdict", draw=drawn.id), "cant-tell")
            if each in unsure
            else Entry(Label(each, rater, labels[each], "verdict", draw=drawn.id, **more))
            for each in ids or drawn.ids
        ]
    )


def passed_by_judge(drawn):
    return [each for each in drawn.ids if int(each[1:]) >= FLAGGED]


def calibrated(data, **options):
    result = jw.calibrate(data, **options)
    record = result.to_dict()
    return record, record["judges"][0], " ".join(str(result).split())


@pytest.fixture
def folder(tmp_path):
    jw.score(ROWS, out=tmp_path / "eval")
    return tmp_path / "eval"


def test_a_lenient_judge_that_looks_good_unweighted_is_untrusted(folder):
    drawn = draw(folder, [200, 100])
    label(folder, drawn, LENIENT)
    record, judge, text = calibrated(folder)
    people, said = [LENIENT[each] for each in drawn.ids], [ROWS[int(each[1:])]["judge"] for each in drawn.ids]
    weights = [1 if each == "fail" else 8 for each in said]
    recall = recall_score(people, said, pos_label="fail", sample_weight=weights)
    assert recall_score(people, said, pos_label="fail") > 0.85
    assert judge["verdict"] == "untrusted"
    assert judge["agreement"]["pass_fail"]["fail_recall"]["value"] == pytest.approx(recall)
    assert judge["error_rates"]["specificity"]["value"] == pytest.approx(recall)
    assert judge["agreement"]["kappa"]["value"] == pytest.approx(
        cohen_kappa_score(people, said, sample_weight=weights)
    )
    confusion = judge["agreement"]["confusion"]
    assert (confusion["counts"][0][0], confusion["shares"][0][0]) == (200, pytest.approx(0.2))
    assert record["population"]["runs"] == RUNS
    assert "weighted to stand for all 1,000 runs" in text
    assert "`judge score RESULTS` gives a corrected rate" in text


@pytest.mark.parametrize("counts", [[60, 90], [20, 80]], ids=["uneven", "proportional"])
def test_a_recall_has_one_interval_and_it_uses_the_strata(folder, counts):
    label(folder, draw(folder, counts), LENIENT)
    judge = calibrated(folder)[1]
    recalls, rates = judge["agreement"]["pass_fail"], judge["error_rates"]
    assert (recalls["pass_recall"], recalls["fail_recall"]) == (rates["sensitivity"], rates["specificity"])
    assert recalls["fail_recall"]["method"] == "stratified score"


def test_runs_that_do_not_count_are_counted(folder):
    drawn = draw(folder, [60, 90])
    label(folder, drawn, GOOD, drawn.ids[:140], unsure=drawn.ids[:2])
    label(folder, drawn, GOOD, [each for each in GOOD if each not in drawn.ids][:3])
    record, judge, text = calibrated(folder)
    sampling = record["sampling"]
    assert (sampling["outside"], sampling["not_reached"], sampling["passed_over"]["runs"]) == (3, 10, 2)
    assert (record["humans"]["items"], judge["verdict"]) == (138, "trusted")
    assert all(
        each in text for each in ("3 labelled runs outside", "10 drawn runs not", "2 runs passed over")
    )


@pytest.mark.parametrize(
    ("flagged", "unsure", "reason"), [(200, 20, "trust allows 10%"), (100, 10, "as misses")]
)
def test_passing_over_the_hard_runs_buys_no_trust(tmp_path, flagged, unsure, reason):
    labels = {f"r{at}": "fail" if at < flagged else "pass" for at in range(RUNS)}
    jw.score([{"id": key, "judge": each} for key, each in labels.items()], out=tmp_path / "eval")
    drawn = draw(tmp_path / "eval", [60, 120], flagged)
    label(tmp_path / "eval", drawn, labels, unsure=passed_by_judge(drawn)[:unsure])
    _, judge, _ = calibrated(tmp_path / "eval")
    assert [each["status"] for each in judge["requirements"]] == ["pass", "pass"]
    assert judge["verdict"] == "inconclusive"
    assert reason in judge["reasons"][0]


def test_a_stratum_with_no_label_settles_nothing(folder):
    # Its true recall on failures is 80%, all of it in the stratum that nobody saw.
    label(folder, draw(folder, [0, 100]), truth(16))
    record, judge, text = calibrated(folder)
    assert judge["agreement"]["pass_fail"]["fail_recall"]["high"] < 0.7
    assert (judge["verdict"], judge["error_rates"]["specificity"]["value"]) == ("inconclusive", None)
    assert record["sampling"]["unseen"] == {"strata": ["score 0"], "share": 0.2}
    assert "No label is from 20.0% of the runs" in text


def test_a_sliver_with_no_label_does_not_save_a_bad_judge(tmp_path):
    rows = [{"id": f"r{at}", "judge": "fail" if at < 4 else "pass"} for at in range(1000)]
    jw.score(rows, out=tmp_path / "eval")
    label(tmp_path / "eval", draw(tmp_path / "eval", [0, 100], flagged=4), LENIENT)
    record, judge, text = calibrated(tmp_path / "eval")
    assert "That leaves out 0.4% of the runs" in text
    assert (record["sampling"]["unseen"]["share"], judge["verdict"]) == (0.004, "untrusted")
    assert [each["status"] for each in judge["requirements"]] == ["inconclusive", "fail"]


def test_a_second_draw_is_a_second_look_and_the_advice_names_its_size(folder):
    label(folder, draw(folder, [25, 25]), GOOD)
    _, judge, _ = calibrated(folder)
    assert f"`judge label RESULTS -n {judge['labels_needed']}`" in judge["next_step"]
    label(folder, draw(folder, [30, 50]), GOOD)
    record, judge, text = calibrated(folder)
    deciding, plain = judge["requirements"][1]["estimate"], judge["agreement"]["pass_fail"]["fail_recall"]
    assert deciding["low"] < plain["low"]
    assert (record["sampling"]["looks"], record["sampling"]["requirement_level"]) == (2, 0.975)
    assert "requirements are decided at 97.5%" in text


def test_the_unscored_share_is_of_the_runs_and_not_of_the_labels(tmp_path):
    jw.score([row | {"judge": ""} if at < 20 else row for at, row in enumerate(ROWS)], out=tmp_path / "eval")
    label(tmp_path / "eval", draw(tmp_path / "eval", [20, 100], flagged=20), GOOD)
    _, judge, _ = calibrated(tmp_path / "eval")
    assert judge["counts"]["unscored"] == 20
    assert judge["agreement"]["accuracy_all"]["value"] == pytest.approx(0.98)
    assert judge["verdict"] != "untrusted"


def test_a_ruling_is_the_consensus_and_no_part_of_the_raters_figures(folder):
    drawn = draw(folder, [40, 40])
    disputed = passed_by_judge(drawn)[:6]
    label(folder, drawn, GOOD)
    label(folder, drawn, GOOD | dict.fromkeys(disputed, "fail"), rater="rater-2")
    before, first, _ = calibrated(folder)
    label(
        folder,
        drawn,
        LENIENT | dict.fromkeys(disputed, "fail"),
        disputed[:4],
        rater="rater-3",
        adjudicated=True,
    )
    after, second, text = calibrated(folder)
    assert [after["humans"][key] for key in ("raters", "disputed", "adjudicated", "no_majority")] == [
        2,
        6,
        4,
        2,
    ]
    assert (after["humans"]["alpha"], second["ceiling"]) == (before["humans"]["alpha"], first["ceiling"])
    assert second["agreement"]["alt_test"] == first["agreement"]["alt_test"]
    assert second["agreement"]["confusion"]["counts"][0][1] == 4
    assert "4 items took an adjudicator's label" in text
    assert "It assumes equal weights" in text


def test_steps_have_the_weight_of_their_run(tmp_path):
    ids = [f"r{at}" for at in range(40)]
    verdicts = [{"id": each, "judge": "j", "verdict": "pass"} for each in ids]
    verdicts += [
        {"id": each, "judge": "j", "verdict": "right", "unit": step} for each in ids for step in (2, 4, 6)
    ]
    jw.score([agent_run(each) for each in ids], verdicts=verdicts, out=tmp_path / "eval")
    drawn = draw(tmp_path / "eval", [10, 10], flagged=10)
    for step in "246":
        labels = {each: "wrong" if at < 10 and step == "2" else "right" for at, each in enumerate(ids)}
        label(tmp_path / "eval", drawn, labels, unit=step)
    record, judge, _ = calibrated(tmp_path / "eval", level="step")
    assert judge["agreement"]["accuracy"]["value"] == pytest.approx(1 - 10 / 120)
    assert record["levels"]["first_wrong_step"]["always_none"]["value"] == pytest.approx(0.75)
    assert judge["error_rates"] is None


def sheet(**more):
    return [{"id": f"r{at}", "rater": "rater-1", "label": GOOD[f"r{at}"], **more} for at in range(150, 250)]


def test_labels_whose_draw_is_not_here_settle_nothing(caplog):
    record, judge, text = calibrated(ROWS, labels=sheet(draw="draw1-abcdef"), sampling="random")
    assert record["sampling"] == {"kind": "unknown", "missing_draws": ["draw1-abcdef"]}
    assert judge["verdict"] == "inconclusive"
    assert "--import" in text
    assert "can't be weighted" in caplog.text


@pytest.mark.parametrize(
    ("stated", "line"),
    [
        (None, "Nothing says how"),
        ("random", "a random sample"),
        ("by-label", "accuracy, kappa, alpha: only for this mix"),
    ],
)
def test_the_printout_says_how_other_labels_were_chosen(stated, line):
    record, judge, text = calibrated(ROWS, labels=sheet(), sampling=stated)
    assert (record["sampling"]["kind"], judge["verdict"]) == (stated or "unknown", "trusted")
    assert line in text


def test_damaged_records_are_refused_by_place(tmp_path):
    record, path = calibrated(ROWS, labels=sheet())[0], tmp_path / "calibration.json"
    whole = json.dumps(record)
    for old, new, place in [
        ('"kind": "unknown"', '"kind": "lucky"', "sampling.kind"),
        ('"covariance": 0.0', '"covariance": NaN', "error_rates"),
        ('"sensitivity": {"value": 1.0', '"sensitivity": {"value": 7.0', "error_rates"),
        ('"sources": {"human": 100}', '"sources": ["human"]', "humans.sources"),
        ('"ranking": {', '"ranking": {"measure": "", "judges": []}, "was": {', "ranking"),
        ('"sampling": {', '"was": {', "sampling"),
    ]:
        path.write_text(whole.replace(old, new))
        with pytest.raises(jw.InputError, match=re.escape(place)):
            read_calibration(path)
    path.write_text(whole)
    assert read_calibration(path).to_dict() == record
