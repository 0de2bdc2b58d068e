"""The port and the secret of a folder's page. They outlive a server, so an open tab finds the next one."""

import json
import logging
import os
import random
import re
import secrets
import socket
from contextlib import suppress
from pathlib import Path

from judge_workbench.errors import InputError, RunStopped
from judge_workbench.files import home, write_whole
from judge_workbench.labelling.job import LabellingJob
from judge_workbench.records import digest
from judge_workbench.store.jsonl import encode

HOST = "127.0.0.1"
FORMAT = 1
# Below the ports that systems hand to outgoing connections, so that it is still free after a restart.
_PORTS = range(20_000, 32_000)
_PORTS_KEPT = 8

log = logging.getLogger("judge_workbench")


def open_address(job: LabellingJob, port: int | None) -> tuple[socket.socket, str]:
    """A listening socket and the secret. Neither is kept in the results folder, which people share."""
    path = home() / "labelling" / f"{digest([str(job.folder.path.resolve()), job.name], 16)}.json"
    secret, ports = _recall(path)
    listener = _any_port(ports) if port is None else _named_port(port)
    ports = list(dict.fromkeys([listener.getsockname()[1], *ports]))[:_PORTS_KEPT]
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.chmod(0o700)
        write_whole(path, [encode({"format": FORMAT, "secret": secret, "ports": ports})])
        path.chmod(0o600)
    except OSError as error:
        log.warning(
            "%s can't be written (%s), so the page will have a new link after a restart. "
            "Set JUDGE_HOME to a folder that you can write to.",
            path.parent,
            error.strerror,
        )
    return listener, secret


def _recall(path: Path) -> tuple[str, list[int]]:
    """Nothing is lost with this file, so one that can't be used is replaced."""
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        is_own = not hasattr(os, "getuid") or path.stat().st_uid == os.getuid()
        kept = json.loads(path.read_bytes())
        if is_own and kept["format"] == FORMAT and re.fullmatch("[0-9a-f]{32}", kept["secret"]):
            return kept["secret"], [each for each in kept["ports"] if type(each) is int and 0 < each < 2**16]
    return secrets.token_hex(16), []


def _named_port(port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise InputError(f"--port {port}: a port is a number up to 65535. Choose another, or drop --port.")
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"--port {port}: the page can't listen there ({_cause(error)}). Choose another, or drop --port."
        ) from None


def _any_port(remembered: list[int]) -> socket.socket:
    for port in [*remembered, *random.SystemRandom().sample(_PORTS, 20)]:
        with suppress(OSError):
            return socket.create_server((HOST, port))
    try:
        return socket.create_server((HOST, 0))
    except OSError as error:
        raise RunStopped(
            f"The page can't listen on {HOST} ({_cause(error)}). Label a sheet instead, with --export."
        ) from None


def _cause(error: OSError) -> str:
    return os.strerror(error.errno).lower() if error.errno else str(error)
