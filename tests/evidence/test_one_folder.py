"""Commands that share a folder: which judge leads it, and what happens when they overlap."""

import json
from pathlib import Path

import pytest

import judge_workbench as jw
from judge_workbench.workflows import label, score
from judge_workbench.workspace import saving
from tests.support.evidence import write_runs

pytestmark = pytest.mark.usefixtures("judge", "few_trials")

LABELS = [{"id": f"r{at}", "label": at % 2} for at in range(100)]


def verdicts(name, wrong_in_twenty, **more):
    said = (at % 2 != (at % 20 < wrong_in_twenty) for at in range(100))
    return [{"id": f"r{at}", "judge": name, "verdict": each, **more} for at, each in enumerate(said)]


def lead():
    return jw.score("eval").to_dict()["rubrics"]["verdict"]["judge"]


def rubrics():
    return [each["name"] for each in json.loads(Path("eval/manifest.json").read_text())["rubrics"]]


@pytest.fixture
def runs():
    return write_runs("runs.jsonl", 100)


@pytest.fixture
def meanwhile(monkeypatch):
    """Run another command just before `module` next calls `name`."""

    def arrange(module, name, other):
        usual = getattr(module, name)

        def interrupted(*given, **keywords):
            monkeypatch.setattr(module, name, usual)
            other()
            return usual(*given, **keywords)

        monkeypatch.setattr(module, name, interrupted)

    return arrange


def test_the_best_calibrated_judge_leads(runs):
    said = verdicts("fair", 6) + verdicts("best", 4) + verdicts("worst", 9)
    jw.calibrate(runs, labels=LABELS, verdicts=said, out="eval")
    assert lead() == "best"
    jw.calibrate("eval", verdicts=verdicts("worse", 8))
    assert lead() == "best"
    jw.calibrate("eval", verdicts=verdicts("perfect", 0))
    assert lead() == "perfect"


@pytest.mark.parametrize(
    "other",
    [
        lambda: jw.score("eval", verdicts=verdicts("j", 0, rubric="quick")),
        lambda: jw.score("eval", labels=LABELS),
    ],
)
def test_a_command_that_was_overtaken_is_refused_at_the_write(runs, meanwhile, other):
    jw.score(runs, verdicts=verdicts("j", 0, rubric="first"), out="eval")
    meanwhile(score, "make_calls", other)
    with pytest.raises(jw.RunStopped, match="another command wrote here"):
        jw.score("eval", verdicts=verdicts("j", 0, rubric="slow"))
    kept = rubrics(), Path("eval/given-labels.jsonl").exists()
    assert kept in ((["first", "quick"], False), (["first"], True))
    jw.score("eval", verdicts=verdicts("j", 0, rubric="slow"))
    assert (rubrics(), Path("eval/given-labels.jsonl").exists()) == ([*kept[0], "slow"], kept[1])


def test_a_command_that_changed_nothing_overtakes_none(runs, meanwhile):
    jw.score(runs, labels=LABELS, verdicts=verdicts("j", 0), out="eval")
    meanwhile(saving, "_renewed", lambda: jw.score("eval"))
    assert jw.calibrate("eval").verdict == "trusted"


def test_other_runs_do_not_replace_those_that_were_drawn_meanwhile(judge, runs, meanwhile):
    jw.score(runs, verdicts=verdicts("j", 0), out="eval")
    meanwhile(score, "make_calls", lambda: judge("label", "eval", "-n", 10, "--export", "sheet.csv"))
    with pytest.raises(jw.InputError, match="labels or draws for other runs"):
        jw.score(write_runs("v2.jsonl", 100, "v2", 0), out="eval")
    assert "of v1" in Path("eval/runs.jsonl").read_text()


def test_nor_is_a_draw_made_of_runs_that_were_replaced_meanwhile(judge, runs, meanwhile):
    jw.score(runs, verdicts=verdicts("j", 0), out="eval")
    meanwhile(label, "_job", lambda: jw.score(write_runs("v2.jsonl", 100, "v2", 0), out="eval"))
    assert judge("label", "eval", "-n", 10, "--export", "sheet.csv").exit_code == 4
    assert not Path("eval/draws").exists()


def test_a_metric_that_was_added_meanwhile_is_not_lost(runs, meanwhile):
    jw.score(runs, verdicts=verdicts("j", 0), out="eval")

    def quick(run):
        return True

    meanwhile(score, "make_calls", lambda: jw.score("eval", metric=quick))
    with pytest.raises(jw.RunStopped, match="another command wrote here"):
        jw.score("eval")


def test_the_best_judge_still_leads_when_the_same_verdicts_are_scored(runs):
    said = verdicts("best", 1) + verdicts("worst", 9)
    jw.calibrate(runs, labels=LABELS, verdicts=said, out="eval")
    for given in ({"out": "eval"}, {"calibration": "eval"}):
        found = jw.score(runs, verdicts=said, **given).to_dict()["rubrics"]["verdict"]
        assert (found["judge"], found["calibration"]) == ("best", "trusted")


def test_a_recorded_judge_s_verdicts_add_to_a_folder_s(runs):
    jw.score(runs, verdicts=[each | {"verdict": "pass"} for each in verdicts("j", 0)[:20]], out="eval")
    more = [each | {"verdict": "fail"} for each in verdicts("j", 0)[10:40]]
    rate = jw.score("eval", verdicts=more).metrics["verdict"]
    assert (rate.n, rate.value) == (40, 0.25)
