"""Downloads, against a server on loopback that has an invented set in the layout of QAGS."""

import hashlib
import json
import logging
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest
import yaml

from judge_workbench.datasets import is_downloaded, load, storage
from judge_workbench.errors import InputError, RunStopped
from judge_workbench.files import home

COMMIT = "c0ffee" * 6 + "abcd"
SENTENCE = {"sentence": "It rained.", "responses": [{"worker_id": 1, "response": "yes"}]}
FILES = {
    path: json.dumps({"article": f"Rain fell on {path}.", "summary_sentences": [SENTENCE]}).encode()
    for path in ("north/v1:0.jsonl", "south/v1:0.jsonl")
}
NORTH, SOUTH = FILES


class Upstream(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path).removeprefix(f"/someone/weather/{COMMIT}/")
        self.server.asked.append(path)
        status, body = self.server.replies.get(path, (404, b""))
        self.send_response(status)
        self.send_header("Content-Length", str(max(len(body), len(FILES[path]))))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def upstream(tmp_path, monkeypatch):
    files = [
        {"path": path, "subset": path[:5], "size": len(body), "sha256": hashlib.sha256(body).hexdigest()}
        for path, body in FILES.items()
    ]
    manifest = {"title": "Weather", "summary": "Invented.", "licence": "CC0", "credit": "Made up for a test."}
    manifest |= {"rubric": "faithfulness", "scale": "binary", "folder": "weather", "files": files}
    (tmp_path / "qags.yaml").write_text(
        yaml.safe_dump(manifest | {"repo": "someone/weather", "commit": COMMIT})
    )
    monkeypatch.setattr("judge_workbench.datasets.manifest.bundled", lambda _: tmp_path)
    with HTTPServer(("127.0.0.1", 0), Upstream) as server:
        server.asked, server.replies = [], {path: (200, body) for path, body in FILES.items()}
        monkeypatch.setattr(storage, "UPSTREAM", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def stored():
    return sorted(path for path in home().rglob("*") if path.is_file())


def test_a_set_is_downloaded_once_with_its_licence_and_credit(upstream, caplog, capsys):
    caplog.set_level(logging.INFO, "judge_workbench")
    assert not is_downloaded("qags")
    data = load("qags")
    assert [label.rater for label in data.labels] == ["north-1", "south-1"]
    assert is_downloaded("qags")
    assert load("qags") == load("qags", offline=True) == data
    assert upstream.asked == [NORTH, SOUTH]
    assert caplog.text.count("Licence: CC0\nMade up for a test.") == 1
    assert capsys.readouterr().out == ""


def test_stored_names_are_distinct_and_valid_on_windows():
    load("qags")
    assert [bool(re.fullmatch(r"[\w.-]+", path.name)) for path in stored()] == [True, True]


def test_a_damaged_file_is_downloaded_again(upstream):
    data = load("qags")
    stored()[0].write_bytes(b"{}")
    assert not is_downloaded("qags")
    assert load("qags") == data
    assert len(upstream.asked) == 3


def test_offline_never_downloads(upstream):
    with pytest.raises(RunStopped, match="Run `judge datasets qags`"):
        load("qags", offline=True)
    assert upstream.asked == []


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((503, b""), "answered 503"),
        ((200, FILES[SOUTH].upper()), "pinned SHA-256"),
        ((200, FILES[SOUTH] + b"more"), "pinned SHA-256"),
        ((200, FILES[SOUTH][:20]), "closed connection"),
    ],
    ids=["an error", "changed", "too long", "cut off"],
)
def test_a_failed_download_keeps_only_finished_files(upstream, reply, cause):
    upstream.replies[SOUTH] = reply
    with pytest.raises(RunStopped, match=f"{cause}.*run the command again.*JUDGE_DATA_MIRROR"):
        load("qags")
    assert [path.read_bytes() for path in stored()] == [FILES[NORTH]]
    upstream.replies[SOUTH] = (200, FILES[SOUTH])
    load("qags")
    assert upstream.asked == [NORTH, SOUTH, SOUTH]


def test_a_home_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("JUDGE_HOME", str(tmp_path / "file"))
    with pytest.raises(RunStopped, match=r"Not a directory.*JUDGE_HOME"):
        load("qags")


def test_a_mirror_replaces_the_download_and_is_verified(upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("JUDGE_DATA_MIRROR", str(tmp_path))
    for path, body in FILES.items():
        (tmp_path / "weather" / path).parent.mkdir(parents=True)
        (tmp_path / "weather" / path).write_bytes(body)
    assert len(load("qags").runs) == 2
    (tmp_path / "weather" / NORTH).write_bytes(b"{}")
    (tmp_path / "weather" / SOUTH).unlink()
    with pytest.raises(InputError, match=r"(?s)not the pinned one.*it is missing.*unset JUDGE_DATA_MIRROR"):
        load("qags")
    assert (upstream.asked, stored()) == ([], [])
