"""The label log loses nothing that a rater was told was saved."""

import errno
import json
import os
import subprocess
import sys

import pytest

from judge_workbench.errors import InputError
from judge_workbench.records.label import Entry, Label
from judge_workbench.store import label_log
from judge_workbench.store.label_log import LabelLog


@pytest.fixture
def log(tmp_path):
    return LabelLog(tmp_path / "labels.jsonl")


def entry(run_id, label="pass", rater="rater-1", action="label", **more):
    return Entry(Label(run_id, rater, label, **more), action)


def said(entries):
    return [(each.label.id, each.label.rater, each.label.label or each.action) for each in entries]


def test_every_field_comes_back(log):
    label = Label("007", "Zoë", "1.5", "faithfulness", "3", "draw1-abc123", "model", adjudicated=True)
    written = [
        Entry(label, note="two\nlines \u2028 東京", time="2026-01-02T03:04:05+00:00"),
        Entry(Label("NA", "null", ""), "cant-tell", "None", "2026-01-02T03:04:06+00:00"),
    ]
    log.append(written)
    assert log.entries() == written
    assert [json.loads(line)["format"] for line in log.path.read_bytes().splitlines()] == [1, 1]


def test_the_last_word_stands_and_the_history_stays(log):
    log.append([entry("a"), entry("b"), entry("a", rater="rater-2"), entry("c")])
    log.append([entry("a", "fail"), entry("b", "", action="withdraw"), entry("c", "", action="cant-tell")])
    assert said(log.current()) == [
        ("a", "rater-2", "pass"),
        ("a", "rater-1", "fail"),
        ("c", "rater-1", "cant-tell"),
    ]
    assert len(log.entries()) == 7


@pytest.mark.parametrize("other", [{"unit": "2"}, {"rubric": "style"}, {"adjudicated": True}])
def test_a_label_supersedes_only_its_own_kind(log, other):
    log.append([entry("a"), entry("a", "fail", **other)])
    assert len(log.current()) == 2


def test_a_line_torn_at_any_byte_is_ignored_and_then_replaced(log):
    log.append([entry("a"), Entry(Label("b", "rater-1", "fail"), note="東京")])
    whole = log.path.read_bytes()
    for cut in range(whole.index(b"\n") + 1, len(whole) - 1):
        log.path.write_bytes(whole[:cut])
        assert [each.label.id for each in log.entries()] == ["a"]
        log.append([entry("c")])
        assert [each.label.id for each in log.entries()] == ["a", "c"]


@pytest.mark.parametrize("tail", [b"\0" * 40, b'{"format": 1, "id": "b' + b"\0" * 40], ids=["all", "end"])
def test_zeros_left_by_a_power_cut_are_a_torn_line(log, tail):
    log.append([entry("a")])
    log.path.write_bytes(log.path.read_bytes() + tail)
    assert len(log.entries()) == 1
    log.append([entry("c")])
    assert [each.label.id for each in log.entries()] == ["a", "c"]


def test_a_log_saved_by_an_editor_is_kept(log):
    log.path.write_bytes(b'\xef\xbb\xbf{"id": "a", "label": "pass"}\r\n\r\n{"ID": 7, "Label": true}')
    log.append([entry("c")])
    assert said(log.entries()) == [("a", "human", "pass"), ("7", "human", "true"), ("c", "rater-1", "pass")]


def test_damage_in_the_middle_is_named_and_never_skipped(log):
    log.path.write_text('{"format": 1, "id": "a\n{"id": "b"}\n{"id": "c", "label": "x", "action": "undo"}\n')
    with pytest.raises(InputError, match=r"(?s)line 1: this is not a JSON.*line 2: it has no.*line 3.*undo"):
        log.entries()


def test_a_newer_format_is_refused_by_name(log):
    log.path.write_text('{"format": 2, "id": "a", "action": "something-new"}\n')
    with pytest.raises(InputError, match=r"line 1.*format 2.*Upgrade"):
        log.current()


def test_a_failed_write_leaves_none_of_its_entries(log, monkeypatch):
    log.append([entry("a")])
    before = log.path.read_bytes()

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        log.append([entry("b"), entry("c")])
    assert log.path.read_bytes() == before


def test_a_line_that_is_finished_during_a_read_is_not_damage(log, monkeypatch):
    log.append([entry("a"), entry("b")])
    whole, is_torn = log.path.read_bytes(), label_log._is_torn
    log.path.write_bytes(whole[:-20])

    def finishing(line):
        if not line.endswith(b"\n"):
            log.path.write_bytes(whole)
        return is_torn(line)

    monkeypatch.setattr(label_log, "_is_torn", finishing)
    assert [len(log.entries()), len(log.entries())] == [1, 2]


WRITER = """
import sys
from pathlib import Path
from judge_workbench.records.label import Entry, Label
from judge_workbench.store.label_log import LabelLog
log = LabelLog(Path(sys.argv[1]))
print(flush=True)
input()
for at in range(40):
    log.append([Entry(Label(f"{at}-{half}", sys.argv[2], "pass"), note="x" * 9000) for half in "ab"])
"""


def test_two_processes_append_at_once_while_a_third_reads(log):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", WRITER, log.path, "rater-1"], **pipes) as first,
        subprocess.Popen([sys.executable, "-c", WRITER, log.path, "rater-2"], **pipes) as second,
    ):
        for each in (first, second):
            each.stdout.readline()
        for each in (first, second):
            os.write(each.stdin.fileno(), b"\n")
        counts = [0]
        while first.poll() is None or second.poll() is None:
            counts.append(len(log.entries()))
    assert (first.returncode, second.returncode, counts) == (0, 0, sorted(counts))
    for rater in ("rater-1", "rater-2"):
        own = [each.label.id for each in log.entries() if each.label.rater == rater]
        assert own == [f"{at}-{half}" for at in range(40) for half in "ab"]
