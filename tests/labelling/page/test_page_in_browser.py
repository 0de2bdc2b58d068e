import json
import re
import signal
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.labelling_page import TRAJECTORY, drawn_job, logged
from tests.support.runs import command_line, rag_runs, read_jsonl, write_jsonl
from tests.support.server import verdict

MARKUP = '<img src="/x" onerror="document.title=1"><script>document.title=1</script><b>bold</b>'


def settle(page):
    page.wait_for_selector("body:not(.paused, [aria-busy]) #page:not([hidden])")


def press(page, *keys):
    """As a person does: each key once the page is ready for it."""
    for key in keys:
        settle(page)
        page.keyboard.press(key)
    page.wait_for_selector("body:not([aria-busy])")


def write_note(page, text):
    page.keyboard.press("n")
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


@contextmanager
def labelling(folder, *flags):
    command = command_line("label", "eval", "--no-browser", *flags)
    with subprocess.Popen(
        command,
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        # Tests that a shell started in the background would hand down its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            links = (re.search(r"http://127\S+", line) for line in process.stderr)
            yield process, next(filter(None, links))[0]
        finally:
            process.kill()


def test_from_no_labels_to_a_corrected_score_through_a_killed_server(page, server, judge, tmp_path):
    def number_in(text):
        return int(re.search(r"answer\W*(\d+)", text, re.IGNORECASE)[1])

    def label_the_run():
        settle(page)
        press(page, "2" if number_in(page.inner_text(".answer .text")) % 3 else "1")

    def run(*arguments):
        done = judge(*arguments)
        assert done.exit_code == 0, done.stderr
        return done.stdout

    server.respond = lambda call: verdict("pass" if number_in(call.part("answer")) % 3 else "fail")
    write_jsonl(tmp_path / "runs.jsonl", rag_runs(30))
    run("score", "runs.jsonl", "--rubric", "faithfulness", *server.flags, "--direct", "--out", "eval")
    with labelling(tmp_path, "-n", 12, "--rater", "rater-1") as (process, link):
        page.goto(link)
        for _ in range(5):
            label_the_run()
        process.kill()
        process.wait()
    write_note(page, "kept through the crash")
    label_the_run()
    assert "Not saved yet" in page.inner_text("#problem")
    assert (page.inner_text("#heading"), page.input_value("#note")) == ("Run 6", "kept through the crash")
    assert len(read_jsonl(tmp_path / "eval" / "labels.jsonl")) == 5

    with labelling(tmp_path) as (process, _):
        page.wait_for_selector("#heading:text-is('Run 7')")
        assert page.inner_text("#problem") == ""
        for _ in range(6):
            label_the_run()
        assert "judge calibrate eval" in page.inner_text("main")
        assert "2 runs waiting for a second rater" in page.inner_text("main")
        page.goto("about:blank")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    page.watch.errors[:] = [each for each in page.watch.errors if "net::ERR_" not in each]

    labels = read_jsonl(tmp_path / "eval" / "labels.jsonl")
    [draw] = (json.loads(path.read_bytes()) for path in (tmp_path / "eval" / "draws").glob("*.json"))
    assert [(x["id"], x["label"]) for x in labels] == [
        (each, "pass" if int(each[1:]) % 3 else "fail") for each in draw["ids"]
    ]
    assert labels[5]["note"] == "kept through the crash"
    run("calibrate", "eval", "--direct")
    corrected = json.loads(run("score", "eval", "--json"))["metrics"]["faithfulness.corrected"]
    assert corrected["low"] < 2 / 3 < corrected["high"]
    assert corrected["value"] == pytest.approx(2 / 3, abs=0.05)


def test_markup_stays_text_and_raters_undo_and_adjudicate(page, tmp_path, start):
    runs = rag_runs(2, output=MARKUP, contexts=[MARKUP])
    job = drawn_job(tmp_path / "eval", runs, rubric="faithfulness", second=[0])
    site = start(job)
    site.rater("<i>one</i>").give("pass", "pass", note=MARKUP)
    page.goto(f"http://localhost:{site.port}/#ticket={site.guard.ticket()}")
    page.fill("#name", "rater-2")
    page.keyboard.press("Enter")
    settle(page)
    assert page.inner_text(".answer .text") == MARKUP
    write_note(page, "cut 1 2")
    press(page, "c")
    page.reload()
    press(page, "u")
    assert (page.inner_text("#heading"), page.input_value("#note")) == ("Run 1", "cut 1 2")
    press(page, "1")
    page.click("main button:text('Adjudicate')")
    page.wait_for_selector("#said li")
    assert page.locator("#said li").first.text_content() == f"<i>one</i>pass{MARKUP}"
    assert page.locator("body img, body script, body i").count() == 0
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    press(page, "1")
    assert [each[2] for each in logged(job)[2:]] == ["cant-tell", "withdraw", "fail", "fail"]
    assert job.entries()[-1].label.adjudicated
    assert page.context.cookies() == []


def test_a_held_or_doubled_key_labels_one_run(page, job, site):
    page.clock.install()
    page.goto(site.link())
    settle(page)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 10)
    page.keyboard.press("2")
    page.wait_for_selector("#heading:text-is('Run 2')")
    page.keyboard.down("2")
    page.clock.run_for(2000)
    page.keyboard.down("2")  # a repeat, long after the pause
    page.keyboard.up("2")
    page.click(".level >> nth=0")
    page.wait_for_selector("#heading:text-is('Run 3')")
    page.clock.run_for(2000)
    press(page, "Space", "Enter")
    assert logged(job) == [("r0", "rater-1", "pass"), ("r1", "rater-1", "fail")]


def test_steps_by_keyboard(page, tmp_path, start):
    runs = [{"id": f"t{at}", "messages": TRAJECTORY} for at in range(2)]
    job = drawn_job(tmp_path / "eval", runs, "4", rubric="trajectory")
    page.goto(start(job).link())
    press(page, "e")
    assert page.get_attribute("#step-3 .more", "aria-expanded") == "true"
    write_note(page, "comes along")
    press(page, "j", "1", "k", "k", "3", "w", "2")
    assert [each.note for each in job.entries()] == ["comes along", None, None]
    assert [each[2:] for each in logged(job)] == [("wrong", "4"), ("right", "2"), ("2",)]
    assert (page.inner_text("#heading"), page.inner_text("#target")) == ("Run 2", "Step 2")


@pytest.mark.parametrize(("scale", "bad", "good"), [("1..12", "13", "11"), ("0.0..1.0", "1.5", "0.25")])
def test_long_and_continuous_scales_are_typed(page, tmp_path, start, scale, bad, good):
    job = drawn_job(tmp_path / "eval", [*rag_runs(1), {"id": "bare"}], good, scale=scale)
    page.goto(start(job).link())
    press(page, *bad, "Enter")
    assert "not on the scale" in page.inner_text("#status")
    press(page, *good, "Enter")
    assert logged(job) == [("r0", "rater-1", good)]
    assert "This run has no text" in page.inner_text("main")


def test_a_page_of_another_origin_can_neither_read_nor_post_even_with_the_key(page, job, site):
    heard = []

    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.path} {self.headers}")
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<p>Another site</p>")

        def log_message(self, *args):
            pass

    page.goto(site.link())
    settle(page)
    with ThreadingHTTPServer(("127.0.0.1", 0), Other) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    outcomes = page.evaluate(
        """async ([link, key, body]) => {
            const headers = {"Content-Type": "application/json", Authorization: `Bearer ${key}`};
            const post = (mode) => fetch(new URL("/api/save", link), {method: "POST", mode, headers, body})
                .then((reply) => reply.text(), () => "blocked");
            const frame = Object.assign(document.createElement("iframe"), {src: link});
            await new Promise((loaded) => { frame.onload = loaded; document.body.append(frame); });
            return [await post("cors"), await post("no-cors")];
        }""",
        [
            site.link(),
            site.guard.secret,
            json.dumps({"rater": "x", "item": site.rater().item, "label": "pass"}),
        ],
    )
    assert (outcomes, logged(job)) == (["blocked", "blocked"], [])
    assert any("frame-ancestors" in each for each in page.watch.errors)
    assert heard
    assert site.guard.secret not in "".join(heard)
    page.goto("about:blank")
    page.watch.errors.clear()
