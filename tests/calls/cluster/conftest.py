import pytest

from judge_workbench.calls.cluster import coordinator
from tests.support.cluster import Cluster


@pytest.fixture(autouse=True)
def _patience(monkeypatch):
    """A busy machine mustn't look like a dead cluster. Tests of a dead one take this back."""
    monkeypatch.setattr(coordinator, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(coordinator, "SECONDS_WITH_NO_WORKER", 120)
    monkeypatch.setattr(coordinator, "CONNECT_SECONDS", 60)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler with no workers."""
    with Cluster(tmp_path) as started:
        yield started


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    """Two workers of one thread each, with keys of their own."""
    with Cluster(tmp_path_factory.mktemp("pair")) as started:
        started.workers = [started.fork_worker(OPENAI_API_KEY=f"key-of-worker-{at}") for at in (1, 2)]
        assert all(worker.address for worker in started.workers)
        yield started
