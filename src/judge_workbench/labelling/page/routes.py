"""The page's files, and the few calls that it makes."""

import logging
from collections.abc import Callable
from importlib.resources import files
from typing import Any, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from judge_workbench.errors import InputError
from judge_workbench.labelling.page.desk import Desk
from judge_workbench.labelling.page.guard import HEADERS, Guard
from judge_workbench.labelling.page.requests import BODY_LIMIT, Answer, Refused, Target, Visit

Body = TypeVar("Body", bound=Visit)

# Not from `mimetypes`, which on Windows follows a registry that may call a script plain text.
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

log = logging.getLogger("judge_workbench")


def application(desk: Desk, guard: Guard) -> web.Application:
    async def key(request: web.Request) -> web.Response:
        return web.json_response({"key": guard.secret})

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    app = web.Application(middlewares=[guard.middleware()], client_max_size=BODY_LIMIT)
    app.on_response_prepare.append(add_headers)
    for file in files(__package__).joinpath("static").iterdir():
        if kind := _TYPES.get(file.name.rpartition(".")[2]):
            app.router.add_get("/" + file.name.removesuffix("index.html"), _file(file.read_bytes(), kind))
    reported: set[str] = set()
    app.router.add_post("/api/key", key)
    app.router.add_post("/api/show", _call(desk.show, Visit, reported))
    app.router.add_post("/api/hold", _call(desk.hold, Target, reported))
    app.router.add_post("/api/save", _call(desk.save, Answer, reported))
    app.router.add_post("/api/withdraw", _call(desk.withdraw, Target, reported))
    return app


def _file(content: bytes, kind: str) -> Handler:
    async def handler(request: web.Request) -> web.Response:
        return web.Response(body=content, content_type=kind, charset="utf-8")

    return handler


def _call(work: Callable[[Body], dict[str, Any]], model: type[Body], reported: set[str]) -> Handler:
    async def handler(request: web.Request) -> web.Response:
        try:
            body = model.model_validate_json(await request.read())
        except ValidationError as error:
            raise Refused(_explained(error)) from None
        try:
            # Nothing is awaited in here, so requests take turns with the folder.
            return web.json_response(work(body))
        except OSError as error:
            cause = error.strerror or type(error).__name__
            raise Refused(f"The results folder can't be read or written ({cause}).", 503) from None
        except InputError as error:
            # It may quote a label or an id, so only the terminal gets it; once, as the page keeps trying.
            if str(error) not in reported:
                reported.add(str(error))
                log.warning("%s", error)
            raise Refused("A file in the results folder is damaged: the terminal says which.", 503) from None

    return handler


def _explained(error: ValidationError) -> str:
    first = error.errors()[0]
    field, cause = first["loc"][0] if first["loc"] else "request", first["msg"].removeprefix("Value error, ")
    return f"The {field} can't be used: {cause[:1].lower()}{cause[1:].rstrip('.')}."
