"""A key in a URL reaches the server, and no file or message."""

import json
from pathlib import Path

import pytest

import judge_workbench as jw
from judge_workbench.calls.model import Model
from judge_workbench.calls.request import Request
from judge_workbench.calls.secrets import redact
from judge_workbench.credentials import public_url
from judge_workbench.records import digest
from tests.support import batches
from tests.support.batch_server import BatchServer
from tests.support.runs import rag_runs, write_jsonl
from tests.support.server import Fail, verdict

KEY = "madeup0123456789abcdef"
PLACES = {
    "path": "http://{host}/{key}/v1",
    "query": "http://{host}/v1?k={key}",
    "login": "http://{key}@{host}/v1",
}


def files_with(key, folder=Path()):
    return [str(each) for each in folder.rglob("*") if each.is_file() and key.encode() in each.read_bytes()]


def url_of(server, place="path"):
    return PLACES[place].format(host=server.root.removeprefix("http://"), key=KEY)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://h/sk-live-abc/v1", "https://h/[hidden]/v1"),
        (f"https://h/bot{KEY}/v1?v=2&k={KEY}", "https://h/[hidden]/v1?v=2&k=[hidden]"),
        ("https://h/123e4567-e89b-12d3-a456-426614174000", "https://h/[hidden]"),
        ("https://h/token/open-sesame/v1", "https://h/token/[hidden]/v1"),
        ("https://h/key=open-sesame/v1", "https://h/key=[hidden]/v1"),
        ("https://h/from%2Fthe-env/v1?x=from%2Fthe-env", "https://h/[hidden]/v1?x=[hidden]"),
        ("https://me:pw@h/v1/?api_key=1#x", "https://h/v1"),
    ],
)
def test_a_key_is_known_by_its_look_its_place_or_the_environment(monkeypatch, url, shown):
    monkeypatch.setenv("GATEWAY_TOKEN", "from/the-env")
    assert public_url(url) == public_url(shown) == shown


@pytest.mark.parametrize(
    "url",
    [
        "http://localhost:8000/v1",
        "https://a1b2c3d4e5f6a7b8c9d0.example.com/anything/v1",
        "https://h/openai/deployments/gpt-4o-mini-2024-07-18-prod?api-version=2024-08-01-preview",
        "https://h/v1beta1/projects/my-project-123456/locations/us-central1/endpoints/openapi",
    ],
)
def test_an_ordinary_url_is_shown_whole(monkeypatch, url):
    monkeypatch.setenv("OPENAI_API_KEY", "anything")
    assert public_url(url) == url


def test_any_url_in_a_traceback_loses_its_key():
    assert (
        redact(f"Failed: 'https://h/{KEY}/v1' and http://[") == "Failed: 'https://h/[hidden]/v1' and http://["
    )


def test_the_cache_key_still_hashes_the_whole_path():
    url = f"https://h/{KEY}/v1"
    hashed = {"model": "m", "endpoint": url, "temperature": 0.0, "temperature_chosen": False}
    hashed |= {"messages": [{"role": "user", "content": "hi"}], "schema": None, "choices": (), "repeat": 0}
    assert Request(Model("m", url), None, "hi").key == digest(hashed)


@pytest.mark.parametrize("place", ["path", "query", "login"])
def test_no_file_or_message_has_the_key(server, judge, place):
    url = url_of(server, place)
    server.respond = lambda call: (
        Fail(500, f"no route to {url}, key {KEY}")
        if "answer 1" in call.user
        else verdict("pass", f"via {KEY}")
    )
    data = write_jsonl(Path("runs.jsonl"), rag_runs(4, human="pass"))
    flags = ("--rubric", "faithfulness", "--model", "openai/m", "--api-base", url, "--direct", "--retries", 0)
    flags += ("--cache", "cache")
    said = [judge("calibrate", data, *flags, "--probes", 0, "--out", "eval")]
    assert said[0].exit_code == 0
    assert place == "login" or KEY in server.calls[0].path
    said.append(judge("score", "eval", "--rubric", "relevance", "--direct", "--offline"))
    server.stop()
    said.append(judge("score", data, *flags, "--repeats", 2))
    assert "Can't connect" in said[-1].stderr
    assert (files_with(KEY), [each.output for each in said if KEY in each.output]) == ([], [])


def test_a_folder_with_a_key_loses_it_and_keeps_its_verdicts_and_calibration(server, judge):
    options = {"rubric": "faithfulness", "model": "openai/m", "api_base": url_of(server), "direct": True}
    jw.calibrate(rag_runs(4, human="pass"), probes=0, out="eval", **options)
    manifest = Path("eval/manifest.json")
    manifest.write_text(manifest.read_text().replace("[hidden]", KEY))
    assert files_with(KEY) == ["eval/manifest.json"]
    refused = judge("score", "eval", "--rubric", "relevance")
    assert (refused.exit_code, "add --api-base" in refused.stderr, KEY in refused.output) == (2, True, False)
    again = jw.score("eval", cache="fresh", **options).to_dict()["rubrics"]["faithfulness"]
    assert (again["calibration"], len(server.calls), files_with(KEY)) == ("inconclusive", 4, [])


def test_a_batchs_record_has_no_key_and_one_that_had_is_still_collected(tmp_path):
    server = BatchServer()
    try:
        server.RequestHandlerClass = _without_key(server.RequestHandlerClass)
        batches.pending(server, tmp_path, api_base=url_of(server))
        assert files_with(KEY, tmp_path) == []
        assert json.loads(batches.records(tmp_path)[0].read_text())["endpoint"].endswith("/[hidden]/v1")
        batches.change_record(tmp_path, endpoint=url_of(server))
        batches.to_the_end(server, tmp_path, api_base=url_of(server))
        assert (len(server.submitted), files_with(KEY, tmp_path)) == (4, [])
    finally:
        server.stop()


def _without_key(handler):
    class BehindAGateway(handler):
        def parse_request(self):
            parsed = super().parse_request()
            self.path = self.path.replace(f"/{KEY}", "")
            return parsed

    return BehindAGateway
