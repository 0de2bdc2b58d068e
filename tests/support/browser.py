"""Real Chromium for tests. Import `browser` and `page` into a test module or a conftest to use them."""

import os
import shutil
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest

# Read on import: each test runs with the JUDGE_ variables cleared.
CHROMIUM = os.environ.get("JUDGE_CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@dataclass
class Watch:
    """What a page did that no test wants."""

    errors: list = field(default_factory=list)
    outside: list = field(default_factory=list)

    @classmethod
    def over(cls, context):
        watch = cls()
        context.on("console", lambda message: message.type == "error" and watch.errors.append(message.text))
        context.on("weberror", lambda error: watch.errors.append(str(error.error)))
        context.route(_is_outside, lambda route: (watch.outside.append(route.request.url), route.abort()))
        return watch


def _is_outside(url):
    parts = urlsplit(url)
    return parts.scheme in ("http", "https") and parts.hostname not in ("127.0.0.1", "localhost")


# For a module and no longer: playwright keeps a loop running in this thread, where `asyncio.run` then fails.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        if os.environ.get("CI"):
            pytest.fail("CI needs Chromium, on PATH or named by JUDGE_CHROMIUM")
        pytest.skip("put chromium on PATH, or name it with JUDGE_CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield started
        started.close()


@pytest.fixture
def page(browser):
    """A fresh tab. The test fails if it asks for anything outside, or ends with `page.watch.errors`."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    watch = Watch.over(context)
    tab = context.new_page()
    tab.watch = watch
    yield tab
    context.close()
    assert watch == Watch()
