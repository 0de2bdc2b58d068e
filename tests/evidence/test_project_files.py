"""A project's gate answers for the labels and verdicts in its files today, and its `no_text` always holds."""

import json
from pathlib import Path

import pytest

import judge_workbench as jw
from tests.support.runs import write_jsonl

POLICY = "policy:\n  gates: [{metric: faithfulness, min: 0.7}]\n"
RUNS = [
    {"id": f"r{at}", "input": f"Question {at}?", "contexts": [f"p{at}"], "output": f"a{at}"}
    for at in range(200)
]


def said(at, failing=3, words=("fail", "pass")):
    return words[at % 20 >= failing]


def write_runs(**columns):
    rows = [run | {name: make(at) for name, make in columns.items()} for at, run in enumerate(RUNS)]
    write_jsonl(Path("runs.jsonl"), rows)


def write_apart(kind, make=said):
    who, what = ("rater", "label") if kind == "labels" else ("judge", "verdict")
    rows = [{"id": run["id"], who: "ann", what: make(at)} for at, run in enumerate(RUNS)]
    write_jsonl(Path(f"{kind}.jsonl"), rows)


def worse(at):
    return said(at, 13)


def start(judge, *flags, more=""):
    Path("judge.yaml").write_text(f"data: runs.jsonl\nrubrics: faithfulness\n{more}\n{POLICY}")
    assert judge("score", *flags).exit_code == 0
    judge("calibrate")


def forget_readings():
    path = Path("results/manifest.json")
    manifest = json.loads(path.read_text())
    del manifest["data"]["readings"]
    path.write_text(json.dumps(manifest))


def gated():
    found = jw.gate("judge.yaml", "results").to_dict()
    reasons = [each["reason"] for each in found["gates"][0]["obstacles"] if each["kind"] == "data"]
    return found["status"], *(each.rpartition(". ")[2] for each in reasons)


PASS, RESCORE = ("pass",), ("inconclusive", "Run `judge score`.")
with_and_without_readings = pytest.mark.parametrize(
    "age", [lambda: None, forget_readings], ids=["new", "old"]
)


@with_and_without_readings
def test_changed_columns_stop_a_pass_until_they_are_scored(judge, age):
    write_runs(judge=said, human=said)
    start(judge)
    age()
    assert gated() == PASS
    for columns in (
        {"judge": worse, "human": said},
        {"judge": said, "human": lambda at: said(at, words=("pass", "fail"))},
        {"judge": said, "human": said, "human_bob": worse},
        {"judge": said, "human": worse},
    ):
        write_runs(**columns)
        assert gated() == RESCORE
    judge("score")
    assert gated() == ("fail",)


@with_and_without_readings
def test_the_files_that_the_project_names_count_too(judge, age):
    write_runs(human=worse)
    for kind in ("labels", "verdicts"):
        write_apart(kind)
    start(judge, more="score: {labels: labels.jsonl, verdicts: verdicts.jsonl}")
    age()
    for kind in ("labels", "verdicts"):
        assert gated() == PASS
        write_apart(kind, worse)
        assert gated() == RESCORE
        write_apart(kind)


def test_the_labels_of_a_calibration_count_for_its_own_runs(judge):
    write_runs(judge=said)
    write_apart("labels")
    start(judge, more="calibrate: {labels: labels.jsonl}\nbaseline: baseline")
    judge("score")
    assert gated() == PASS
    write_apart("labels", worse)
    assert gated() == ("inconclusive", "Run `judge calibrate`.")
    Path("results").rename("baseline")
    write_runs(judge=said, output=lambda at: f"b{at}")
    judge("score")
    assert gated() == PASS


@with_and_without_readings
def test_an_unchanged_project_passes_however_it_was_read(judge, age):
    def spelt(at):
        return said(at, words=("meh", "fine")) if at else "dunno"

    write_runs(judge=lambda at: said(at, words=("No", "YES")), human=spelt)
    meanings = [f"--map-label={each}" for each in ("meh=fail", "fine=pass", "dunno=")]
    start(judge, *meanings, "--limit", 190)
    age()
    path = Path("runs.jsonl")
    path.write_bytes(b"\r\n".join(path.read_bytes().splitlines()[::-1]))
    assert gated() == PASS
    write_runs(judge=said, human=lambda at: said(at, 13, ("meh", "fine")))
    assert gated() == RESCORE


def test_labels_that_were_typed_in_place_of_a_column_dont_stop_a_pass(judge):
    write_runs(judge=said, human=worse)
    write_apart("labels")
    start(judge, "--labels", "labels.jsonl")
    assert gated() == PASS


def test_data_that_is_a_results_folder_is_held_to_its_labels(judge):
    write_runs(judge=said, human=said)
    jw.calibrate("runs.jsonl", rubric="faithfulness", out="first")
    Path("judge.yaml").write_text(f"data: first\n{POLICY}")
    judge("score")
    assert gated() == PASS
    write_apart("labels", worse)
    jw.score("first", labels="labels.jsonl")
    assert gated() == RESCORE


@pytest.fixture
def private(judge):
    """Results that were scored with their text, in a project that forbids it."""
    more = ({"success": at > 3, "topic": f"About the CANARY number {at % 2}."} for at in range(60))
    runs = [run | each | {"input": f"CANARY {run['id']}?"} for run, each in zip(RUNS, more, strict=False)]
    write_jsonl(Path("runs.jsonl"), runs)
    for name in ("results", "before"):
        jw.score("runs.jsonl", by="topic", out=name)
    gates = "{gates: [{metric: success, min: 0.5, each: topic}]}"
    Path("own.yaml").write_text(gates)
    Path("judge.yaml").write_text(f"data: runs.jsonl\nno_text: true\npolicy: {gates}\n")
    Path("out").mkdir()


def quoting():
    written = [path for path in Path("out").iterdir() if path.suffix not in ("", ".jsonl")]
    assert written
    return [path.name for path in written if "CANARY" in path.read_text()]


@pytest.mark.usefixtures("private")
@pytest.mark.parametrize(
    "command",
    [
        "gate judge.yaml results --out out",
        "gate own.yaml results --out out",
        "score runs.jsonl --by topic --out out",
        "compare before results --out out",
        "report results --out out/page.html",
        "failures results --corpus out/corpus.json",
        "failures results --corpus out/corpus.json --export cases.jsonl",
    ],
)
def test_no_text_holds_when_files_are_named(judge, command):
    assert judge(*command.split()).exit_code == 0
    assert quoting() == []


@pytest.mark.usefixtures("private")
@pytest.mark.parametrize("policy", ["judge.yaml", "own.yaml"])
@pytest.mark.parametrize(
    ("setting", "quotes"),
    [("no_text: true", False), ("gate: {no-text: yes}", False), ("no_text: false", True)],
)
def test_no_text_holds_for_the_projects_gate_from_any_folder(monkeypatch, policy, setting, quotes):
    here, file = Path.cwd(), Path("judge.yaml")
    file.write_text(file.read_text().replace("no_text: true", setting))
    with monkeypatch.context() as moved:
        moved.chdir("before")
        jw.assert_gate(here / policy, here / "results", out=here / "out")
    assert bool(quoting()) == quotes
