import csv
from pathlib import Path

import pytest

from judge_workbench.calibration.selective import confidence_of
from judge_workbench.judging.combine import over_orders, over_repeats
from judge_workbench.labelling.draws import new_draw
from judge_workbench.records import BINARY, PAIRWISE, Assessment, JudgeInfo, Judgement, Run, Status, Verdicts
from judge_workbench.rubrics.rubric import Threshold
from judge_workbench.workflows.label import open_rubric
from tests.support.runs import rag_runs, read_jsonl, write_jsonl
from tests.support.server import verdict
from tests.support.tuning import as_json

UNSURE, RUNS = 30, 150
ESCALATE = ("escalate", "eval", "--target", "0.1")


def truth(run_id):
    return "pass" if int(run_id[1:]) % 2 else "fail"


@pytest.fixture
def folder(judge):
    """The judge is wrong where it is unsure, and left the first run unscored. Returns a way to label."""
    rows = rag_runs(RUNS)
    for at, row in enumerate(rows):
        passes, sure = bool(at % 2) == (at >= UNSURE), 0.6 if at < UNSURE else 0.99
        row |= {"task": at // 3, "judge": passes if at else "", "probability": sure if passes else 1 - sure}
    judge("score", write_jsonl(Path("runs.jsonl"), rows), "--rubric", "faithfulness", "--out", "eval")

    def label(drawn=True, blank=0):
        opened = open_rubric("eval", None)
        draw = new_draw(opened.assessment, opened.source.dataset.runs, [], size=80, seed=0)
        if drawn:
            opened.folder.add_draw(draw)
        labels = [{"id": each, "label": truth(each), "draw": draw.id if drawn else None} for each in draw.ids]
        write_jsonl(Path("eval/labels.jsonl"), labels[blank:])

    return label


def test_the_plan_states_its_guarantee(judge, folder):
    folder()
    found = as_json(judge(*ESCALATE, "--json"))
    assert found["counts"] == {"runs": RUNS, "accepted": RUNS - UNSURE, "escalated": UNSURE, "unscored": 1}
    assert found["guarantee"] == {"level": 0.95, "at_most": 0.1, "about": "runs"}
    assert "With 95% confidence, at most 10% of the accepted" in judge(*ESCALATE).stdout
    assert judge("escalate", "eval", "--target", "0.01").stdout.startswith("ACCEPT NOTHING")


def test_runs_that_raters_passed_over_count_against_the_judge(judge, folder):
    folder(blank=15)
    found = as_json(judge(*ESCALATE, "--json"))
    assert (found["guarantee"], found["labels"]["without_consensus"]) == (None, 15)


def test_without_a_known_sample_there_is_no_guarantee(judge, folder):
    assert "judge label eval" in judge(*ESCALATE).stderr
    folder(drawn=False)
    result = judge(*ESCALATE)
    assert (result.exit_code, "no guarantee" in result.stderr) == (2, True)
    assert "between 0 and 1" in judge("escalate", "eval", "--target", "10").stderr


def test_a_stronger_judge_sees_only_the_escalated_runs(judge, folder, server):
    folder()
    server.respond = lambda call: verdict(truth("r" + call.part("answer").split()[1]))
    assert as_json(judge(*ESCALATE, *server.flags, "--dry-run", "--json"))["calls"] == UNSURE
    found = as_json(judge(*ESCALATE, *server.flags, "--json"))
    assert (len(server.calls), found["calls"]) == (UNSURE, {"needed": UNSURE, "saved": RUNS - UNSURE})
    path = found["combined"]["path"]
    assert [row["verdict"] for row in read_jsonl(Path(path))] == [truth(f"r{at}") for at in range(RUNS)]
    scored = as_json(judge("score", "eval", "--verdicts", path, "--out", "both", "--json"))
    assert scored["rubrics"]["faithfulness"]["counts"]["unscored"] == 0
    calibrated = {each["name"]: each for each in as_json(judge("calibrate", "both", "--json"))["judges"]}
    assert calibrated[found["combined"]["judge"]]["agreement"]["accuracy"]["value"] == 1
    assert len({each["fingerprint"] for each in calibrated.values()}) == 2


def test_peoples_answers_become_verdicts_and_never_a_sample(judge, folder):
    folder()
    log = Path("eval/labels.jsonl").read_bytes()
    judge(*ESCALATE, "--export", "sheet.csv")
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["id"] for row in rows} == {f"r{at}" for at in range(UNSURE)}
    assert not {"judge", "verdict", "probability", "system"} & set(rows[0])
    with Path("sheet.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"label": truth(row["id"])} for row in rows[2:])
    assert judge(*ESCALATE, "--export", "sheet.csv").exit_code == 2

    combined = as_json(judge(*ESCALATE, "--import", "sheet.csv", "--json"))["combined"]
    assert combined["unscored"] == 2
    assert all(row["verdict"] in ("", truth(row["id"])) for row in read_jsonl(Path(combined["path"])))
    assert judge("label", "eval", "--import", "sheet.csv").exit_code == 2
    assert Path("eval/labels.jsonl").read_bytes() == log
    vouched = judge("score", "runs.jsonl", "--labels", "sheet.csv", "--sampling", "random", "--json")
    assert as_json(vouched)["metrics"]["verdict.corrected"]["value"] is None


def test_the_labels_that_tuned_a_rubric_give_it_no_guarantee(judge, folder):
    folder()
    tuned = "tuned:\n- {from_version: 1, judge: judge, data: d, changes: [], tested: [], dev_tasks: all}\n"
    Path("tuned.yaml").write_text(open_rubric("eval", None).question.rubric.source + tuned)
    judge("score", "eval", "--rubric", "tuned.yaml")
    labels = as_json(judge(*ESCALATE, "--json"))["labels"]
    assert labels["by_task"]
    assert 20 < labels["tuned_on"] < 60


def said(*values, **more):
    return [Judgement(Status.SCORED, each, **more) if each else Judgement(Status.ERROR) for each in values]


def confidence(scale, *judges, threshold=None):
    verdicts = [
        Verdicts(JudgeInfo(name=str(at), kind="recorded", fingerprint=""), {"r": each})
        for at, each in enumerate(judges)
    ]
    found = confidence_of(Assessment("q", scale, verdicts, "0"), [Run("r")], threshold)
    return found.source, found.values[0]


def test_each_source_of_confidence():
    assert confidence(BINARY, *said("fail", probability=0.2)) == ("probability", 0.8)
    assert confidence(BINARY, *said("fail", probability=0.72), threshold=Threshold("pass", None, 0.9)) == (
        "probability",
        0.6,
    )
    assert confidence(BINARY, *said("pass", "pass", "fail", "pass")) == ("panel", 0.75)
    assert confidence(BINARY, over_repeats(said("pass", "pass", "pass", "fail", None), BINARY)) == (
        "repeats",
        0.6,
    )
    assert confidence(PAIRWISE, over_orders(said("a", "b"))) == ("orders", 0)
    with pytest.raises(Exception, match="repeats=5"):
        confidence(BINARY, *said("pass"))
