"""A results folder that is read while it is written, or after its writer was killed."""

import json
import shutil
from pathlib import Path

import pytest

import judge_workbench as jw
from judge_workbench import files
from judge_workbench.store import ResultsFolder, folder
from tests.support.runs import rag_runs


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def score(verdict, out):
    jw.score(rag_runs(3, judge=verdict), judge_version=verdict, out=out)


def state(path):
    verdicts = ResultsFolder(Path(path)).read().assessments[0].leading
    return verdicts.judge.fingerprint, verdicts.judgements["r0"].verdict


@pytest.mark.parametrize("verdicts", [".next-verdicts.jsonl", "verdicts.jsonl"])
def test_a_reader_sees_what_a_killed_writer_left_and_changes_nothing(verdicts):
    score("pass", "old")
    score("fail", "new")
    shutil.copy("new/verdicts.jsonl", f"old/{verdicts}")
    shutil.copy("new/manifest.json", "old/.next-manifest.json")
    before = {path: path.read_bytes() for path in Path("old").iterdir()}
    assert state("old") == state("new")
    assert {path: path.read_bytes() for path in Path("old").iterdir()} == before
    jw.score("old")
    assert not list(Path("old").glob(".next-*"))
    assert json.loads(Path("old/verdicts.jsonl").read_text().splitlines()[0])["verdict"] == "fail"


def test_a_reader_that_is_overtaken_by_a_writer_reads_again(monkeypatch):
    score("pass", "out")
    score("fail", "new")
    wanted, read_runs = state("new"), folder.read_stored_runs

    def overtaken(path):
        shutil.copytree("new", "out", dirs_exist_ok=True)
        return read_runs(path)

    monkeypatch.setattr(folder, "read_stored_runs", overtaken)
    assert state("out") == wanted


def test_writers_take_turns_and_one_that_is_stuck_is_not_waited_for_for_ever(monkeypatch):
    score("pass", "out")
    monkeypatch.setattr(files, "SECONDS_FOR_A_TURN", 0)
    with files.sole_writer(Path("out")), pytest.raises(jw.RunStopped, match="another process is writing"):
        score("fail", "out")
    assert state("out")[1] == "pass"
    score("fail", "out")
    assert state("out")[1] == "fail"
