"""What one machine's cluster can't show, over a scripted link: several hosts, and a worker that freezes."""

import asyncio
from contextlib import suppress
from pathlib import Path

import pytest

import judge_workbench as jw
from judge_workbench.calls.cluster import coordinator
from judge_workbench.calls.cluster.coordinator import WorkerPool
from judge_workbench.calls.cluster.worker import WorkerConfig
from judge_workbench.calls.model import CallSettings, Model
from judge_workbench.version import __version__
from tests.support.runs import judged


class ScriptedLink:
    """A worker's address starts with its host, and each host has four cores."""

    address = "scripted"

    def __init__(self, threads):
        self.threads, self.loaded, self.frozen = threads, {}, []

    async def open(self):
        pass

    close = open

    async def workers(self):
        return dict(self.threads)

    async def call(self, address, function, *arguments):
        if function == "describe":
            return {"version": __version__, "process": address, "host": address[0], "cores": 4}
        if function == "attempt":
            self.frozen.append(address)
            await asyncio.Event().wait()
        self.loaded[address] = arguments[1]
        return None


def test_workers_share_their_machines_cores_and_a_spare_one_stands_by():
    link = ScriptedLink({"a1": 3, "a2": 3, "a3": 3, "b1": 16})

    async def run():
        roster = WorkerPool(link, WorkerConfig(Model.named("local"), CallSettings(Path()), None, None, 1))
        taken = [(await roster.take()).address for _ in range(16)]
        assert link.loaded == {"a1": 3, "a2": 1, "b1": 4}
        assert {address: taken.count(address) for address in taken} == {"a1": 6, "a2": 2, "b1": 8}
        waiting = asyncio.create_task(roster.take())
        await asyncio.sleep(0.1)
        assert not waiting.done()
        del link.threads["a1"]
        assert (await waiting).address == "a3"
        assert link.loaded["a3"] == 3
        await roster.close()

    asyncio.run(run())


def test_a_frozen_worker_is_left_out_and_its_call_goes_to_another(server, monkeypatch):
    link = ScriptedLink({"a1": 1, "b1": 1})
    monkeypatch.setattr(coordinator, "SchedulerClient", lambda address: link)
    monkeypatch.setattr(coordinator, "SECONDS_PAST_TIMEOUT", 0)
    with pytest.raises(jw.RunStopped, match=r"no worker that can be used.*It gave no answer"):
        judged(server, scheduler="scripted", direct=True, timeout=0.01)
    assert sorted(link.frozen) == ["a1", "b1"]


def test_closing_outlasts_a_cancellation_that_is_swallowed():
    link, asked = ScriptedLink({}), asyncio.Event()

    async def deaf_once():
        if not asked.is_set():
            asked.set()
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
        return {"a1": 1}

    link.workers = deaf_once

    async def run():
        roster = WorkerPool(link, WorkerConfig(Model.named("local"), CallSettings(Path()), None, None, 1))
        await asked.wait()
        await asyncio.wait_for(roster.close(), 60)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(run())
