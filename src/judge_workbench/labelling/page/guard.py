"""Keeps other sites, and other users of this machine, from reading runs or posting labels."""

import hmac
import re
import secrets
import time

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from judge_workbench.labelling.page.requests import Refused

# Any port, as the near end of an SSH tunnel may have another.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.ASCII | re.IGNORECASE)
_TICKET_SECONDS = 120
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    def __init__(self, secret: str) -> None:
        self.secret = secret
        self._ticket, self._ticket_ends = "", 0.0

    def ticket(self) -> str:
        """It buys the secret once. A browser is started with it, as other users can read a command line."""
        self._ticket, self._ticket_ends = secrets.token_hex(16), time.monotonic() + _TICKET_SECONDS
        return self._ticket

    def middleware(self) -> Middleware:
        @web.middleware
        async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
            try:
                self._check(request)
                return await handler(request)
            except Refused as refusal:
                return web.json_response({"problem": str(refusal)}, status=refusal.status)

        return guarded

    def _check(self, request: web.Request) -> None:
        host = request.headers.get("Host", "")
        # A site can point its own name at 127.0.0.1, but the browser still sends that name.
        if not _LOOPBACK.fullmatch(host):
            raise Refused("This page answers only at 127.0.0.1 or localhost. Use an SSH tunnel.", 403)
        if not request.path.startswith("/api/"):
            return
        origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
        if origin not in (None, f"http://{host}") or site not in (None, "same-origin"):
            raise Refused("Another site can't use this page.", 403)
        if not self._admits(request):
            raise Refused("This link has no valid key. Open the link that `judge label` printed.", 403)
        if request.content_type != "application/json":
            raise Refused("Send JSON.", 415)

    def _admits(self, request: web.Request) -> bool:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if request.path != "/api/key":
            return hmac.compare_digest(given, f"Bearer {self.secret}".encode())
        is_live = time.monotonic() < self._ticket_ends
        if admitted := is_live and hmac.compare_digest(given, f"Bearer {self._ticket}".encode()):
            self._ticket_ends = 0.0
        return admitted
