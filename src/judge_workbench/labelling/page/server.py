"""Start and stop the page's server."""

import asyncio
import socket
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote, urlencode

from aiohttp import web

from judge_workbench.labelling.job import LabellingJob
from judge_workbench.labelling.page.address import HOST, open_address
from judge_workbench.labelling.page.desk import Desk
from judge_workbench.labelling.page.guard import Guard
from judge_workbench.labelling.page.requests import rater_flag
from judge_workbench.labelling.page.routes import application


def serve(
    job: LabellingJob,
    *,
    rater: str | None,
    port: int | None,
    open_browser: bool,
    announce: Callable[[str], None],
) -> None:
    """Serve the page until Ctrl-C. `announce` gets its link, which holds the secret, once it listens."""
    named = {} if rater is None else {"rater": rater_flag(rater)}
    listener, secret = open_address(job, port)
    guard, root = Guard(secret), f"http://{HOST}:{listener.getsockname()[1]}/"

    def link(**access: str) -> str:
        # A browser sends the fragment to no server, where a cookie would go to every port of this host.
        return f"{root}#{urlencode(access | named, quote_via=quote)}"

    with suppress(KeyboardInterrupt), listener, running(application(Desk(job, secret), guard), listener):
        announce(link(key=secret))
        if open_browser:
            # A browser that runs in the terminal doesn't return.
            threading.Thread(target=webbrowser.open, args=[link(ticket=guard.ticket())], daemon=True).start()
        _wait()


def _wait() -> None:
    # Unlike a wait on a lock, a sleep ends at Ctrl-C on Windows too.
    while True:
        time.sleep(1)


@contextmanager
def running(app: web.Application, listener: socket.socket) -> Iterator[None]:
    """The loop has its own thread, so Ctrl-C never lands in a write, and a notebook's loop is left alone."""
    loop, runner = asyncio.new_event_loop(), web.AppRunner(app, access_log=None, shutdown_timeout=1)
    thread = threading.Thread(target=loop.run_forever, daemon=True)

    async def start() -> None:
        await runner.setup()
        await web.SockSite(runner, listener).start()

    thread.start()
    try:
        asyncio.run_coroutine_threadsafe(start(), loop).result()
        yield
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
