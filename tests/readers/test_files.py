import gzip
import io
import json
import os
import threading
import zipfile

import pytest

from judge_workbench.readers import ReadOptions, read_data, read_labels, sheet
from judge_workbench.readers.formats import detect
from judge_workbench.readers.importers.importer import Document, ImportedRow, Importer, Note, Problem
from judge_workbench.records import Label, RecordedVerdict, Run
from tests.support.reading import read_verdicts

SKIPPING = ReadOptions(skip_bad_rows=True)
RUNS = [Run("1", output="a"), Run("2", output="b")]


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_files_of_different_formats_are_one_set(saved):
    first, second = saved("id,answer\n1,a\n"), saved(gzip.compress(b'{"id": 2, "output": "b"}'), "more")
    assert read_data([first, str(second), first]).runs == RUNS


def test_made_up_ids_are_those_of_the_joined_file(saved):
    parts = [saved("output\nsame\n", name) for name in ("a.csv", "b.csv")]
    assert read_data(parts).runs == read_data(saved("output\nsame\nsame\n")).runs


def test_one_id_in_two_files_is_refused_with_a_way_out(saved, refusal):
    parts = [saved("id,output\n1,a\n", "a.csv"), saved("id,output\n1,b\n", "b.csv")]
    assert 'b.csv, row 2: the id "1" is also that of a.csv, row 2.' in refusal(parts)
    assert "map={'task': 'id'}" in refusal(parts)
    assert [run.task for run in read_data(parts, ReadOptions(columns={"task": "id"})).runs] == ["1", "1"]


def test_a_folder_joins_its_labels_and_names_what_it_leaves_out(saved, tmp_path, caplog):
    (tmp_path / "eval").mkdir()
    unrelated = {
        "README.md": "| id | output |\n| 9 | x |\n",
        "config.json": '{"id": "nightly", "prompt": "Be brief."}',
        "logo.png": bytes(range(8)) * 9 + bytes(9),
        "tags.json": '["a", "b"]',
    }
    hidden = {
        "eval/manifest.json": '{"tool": "judge-workbench"}',
        "eval/runs.jsonl": '{"id": 1}',
        ".a.csv": "id\n1",
    }
    data = {
        "runs.csv": "id,output\n1,a\n2,b\n",
        "ann.csv": "id,label\n1,pass\n",
        "j.csv": "id,judge,note\n2,no,x\n",
    }
    for name, content in (unrelated | hidden | data).items():
        saved(content, name)
    found = read_data(tmp_path)
    assert (found.runs, found.labels) == (RUNS, [Label("1", "human", "pass")])
    assert found.verdicts == [RecordedVerdict("2", "judge", "no")]
    assert ", ".join(unrelated) in caplog.text


def test_a_broken_file_in_a_folder_is_not_passed_over(saved, tmp_path, refusal):
    saved("id,output\n1,a\n")
    saved('[{"id": 2, "output": "b"}, {"id"', "cut.json")
    assert "cut.json, line 1: it is not valid JSON" in refusal(
        tmp_path, lambda path: read_data(path, SKIPPING)
    )


def test_labels_and_verdicts_alone_make_the_runs(saved):
    data = read_data(
        [saved("id,human,topic\n1,pass,tax\n", "a.csv"), saved("id,judge\n1,no\n2,no\n", "b.csv")]
    )
    assert data.runs == [Run("1", metadata={"topic": "tax"}), Run("2")]
    assert (len(data.labels), len(data.verdicts)) == (1, 2)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_text, args=["id,output\n1,a\n2,b\n"])
    writer.start()
    assert read_data(pipe).runs == RUNS
    writer.join()


def test_format_overrides_the_name(saved, refusal):
    path = saved("id,output\n1,a\n2,b\n", "runs.json")
    assert read_data(path, ReadOptions("csv")).runs == RUNS
    assert "its format is text, not xlsx" in refusal(path, lambda path: read_data(path, ReadOptions("xlsx")))
    assert "Choose one of csv, tsv" in refusal(path, lambda path: read_data(path, ReadOptions("yaml")))


def test_a_skipped_row_goes_whole_and_is_counted(saved, refusal, caplog):
    runs = saved("id,output,judge,probability\n1,a,pass,1\n3,c,pass,7\n4\n2,b,fail,0\n")
    labels = saved("id,label\n1,pass\n3,pass\n", "labels.csv")
    assert "runs.csv, row 4" in refusal([runs, labels])
    data = read_data([runs, labels], SKIPPING)
    assert (data.runs, data.skipped_rows) == (RUNS, 2)
    assert [each.id for each in (*data.labels, *data.verdicts)] == ["1", "1", "2"]
    assert "Skipped 2 bad rows:\nruns.csv, row 3" in caplog.text


@pytest.mark.parametrize("content", ['id,output\n1,a\n2,"open\n3,c\n', "id,trial\n1,x\n"])
def test_skipping_needs_a_known_count_and_something_left(saved, refusal, content):
    assert refusal(saved(content), lambda path: read_data(path, SKIPPING)).startswith("runs.csv, row")


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped(log=data)])
def test_a_bomb_is_refused(saved, refusal, monkeypatch, pack):
    monkeypatch.setattr(sheet, "ALWAYS_UNPACKED", 1_000_000)
    assert "400 times its size" in refusal(saved(pack(b"\n" * 8_000_000)))


def toy_items(documents):
    places = []
    for place, data in documents:
        places.append(place)
        if data["toy"] is None:
            yield Problem(place, "it says nothing. Remove it.")
        else:
            yield ImportedRow("run", place, {"output": data["toy"], "answer": "not an alias here"})
            yield ImportedRow("verdict", place, {"id": data.get("about"), "judge": "toy", "verdict": "pass"})
    yield Note(f"Read together: {'; '.join(places)}.")


@pytest.fixture
def toy(monkeypatch):
    importer = Importer(
        "toy",
        toy_items,
        recognises=lambda data: isinstance(data, dict) and "toy" in data,
        from_archive=lambda archive: iter([Document(archive.name, archive.json("toy"))]),
    )
    monkeypatch.setattr(detect, "importers", lambda: {"toy": importer})


@pytest.mark.usefixtures("toy")
def test_an_importer_gets_all_its_files_at_once(saved, refusal, caplog):
    caplog.set_level("INFO")
    files = [
        saved('{"toy": "a"}\n{broken\n{"toy": null}\n', "a.jsonl"),
        saved('[{"toy": "a"}]', "b.json"),
        saved(zipped(toy=json.dumps({"toy": "c"})), "c.zip"),
    ]
    assert "a.jsonl, line 2: it is not valid JSON" in refusal(files)
    assert "a.jsonl, line 3: it says nothing" in refusal(files)
    data = read_data(files, SKIPPING)
    assert ([run.output for run in data.runs], data.skipped_rows) == (["a", "a", "c"], 2)
    assert [each.id for each in data.verdicts] == [run.id for run in data.runs]
    assert "a.jsonl, line 1; a.jsonl, line 3; b.json, item 1; c.zip." in caplog.text


@pytest.mark.usefixtures("toy")
def test_an_importer_serves_labels_and_verdicts_and_can_be_bypassed(saved, refusal):
    path = saved('{"toy": "a", "about": "7", "id": 1}\n', "a.jsonl")
    assert read_verdicts(path) == [RecordedVerdict("7", "toy", "pass")]
    assert "this toy file has no labels" in refusal(path, read_labels)
    assert read_data(path, ReadOptions("jsonl")).runs == [Run("1", metadata={"toy": "a", "about": "7"})]
