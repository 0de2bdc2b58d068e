"""The whole page, plots and all, opened as a file."""

import judge_workbench as jw
from tests.support.browser import browser, page  # noqa: F401
from tests.support.pages import labelled_runs

MARKUP = '</script></style><img src="x" onerror="window.ran=1">{{ 7 * 7 }}'


def opened(page, folder):  # noqa: F811
    """With what holds of every page checked."""
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (folder / "report.html").as_uri())
    assert requests == [address]
    assert page.evaluate("window.ran") is None
    assert page.locator("img").count() == 0
    assert page.locator("h1").count() == 1
    plots = page.locator("figure.plot").count()
    assert page.locator("figure.plot:has(svg[role=img][aria-label]):has(figcaption)").count() == plots > 0
    assert page.locator(".facts h3").nth(2).bounding_box()["y"] < page.viewport_size["height"]
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    return page.locator("main").inner_text()


def test_markup_in_any_name_stays_text(page, tmp_path):  # noqa: F811
    runs = labelled_runs(40, output=MARKUP, system=MARKUP)
    labels = [{"id": run["id"], "rater": MARKUP, "label": run.pop("human"), "rubric": MARKUP} for run in runs]
    said = [
        {"id": run["id"], "judge": name, "verdict": run["judge"], "rubric": MARKUP}
        | {"probability": 0.9 if run["judge"] == "pass" else 0.2}
        for name in (MARKUP, "other")
        for run in runs
    ]
    runs = [run | {"judge": None, "channel": run["channel"] + MARKUP} for run in runs]
    jw.calibrate(runs, labels=labels, verdicts=said, by="channel", out=tmp_path / "eval")
    text = opened(page, tmp_path / "eval")
    assert f"Evidence on {MARKUP}" in text
    assert f"chat{MARKUP}" in text
    assert "90% to 100%" in text, "the reliability diagram has a table"
    assert "question 0" in page.locator("#disagreements").inner_text(), "the policy lets its script run"


def test_a_score_prints_and_its_policy_forbids_requests(page, tmp_path):  # noqa: F811
    runs = [run | {"task": at // 3, "success": at % 4 > 0} for at, run in enumerate(labelled_runs(60))]
    jw.score(runs, out=tmp_path / "eval")
    assert "pass^k: all k trials" in opened(page, tmp_path / "eval")
    assert page.pdf().startswith(b"%PDF")
    assert page.evaluate("fetch('data:,').then(() => 'fetched', () => 'refused')") == "refused"
    assert all("Content Security Policy" in each for each in page.watch.errors)
    page.watch.errors.clear()


def test_a_comparison_keeps_its_systems_names_as_text(page, tmp_path):  # noqa: F811
    runs = [
        {"task": at, "system": name, "success": at % 2 == 0} for name in ("old", MARKUP) for at in range(12)
    ]
    jw.compare(runs, out=tmp_path / "sides")
    assert f"NOT SETTLED {MARKUP} against old" in opened(page, tmp_path / "sides")
