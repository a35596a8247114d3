"""A server that stops answering, and settings of the user's that must not reach ours."""

import os
import threading
import time
from contextlib import suppress

import psutil
import pytest

from amibench.attacks.store import EditableStore
from amibench.method.measure import run_repeat
from amibench.model import Case
from amibench.model.errors import ServerFault
from amibench.storage import servers
from amibench.storage.postgres.database import Postgres
from amibench.sweep.params.plan import one_subject

pytestmark = pytest.mark.stores
PROGRAMS = {"postgres": "postgres", "redis": "redis-server", "mongodb": "mongod"}
TIMEOUT = 5


def started(name, before):
    """The processes of the server that this test started, its first one first."""
    found = []
    for process in set(psutil.Process().children(recursive=True)) - before:
        with suppress(psutil.NoSuchProcess):
            found += [process] if process.name() == PROGRAMS[name] else []
    return sorted(found, key=lambda process: process.pid)


@pytest.mark.parametrize(
    ("name", "count"), [("postgres", None), ("postgres", 1), ("redis", 1), ("mongodb", 1)]
)
def test_a_frozen_server_ends_its_subject_within_three_time_outs(name, count):
    before = set(psutil.Process().children(recursive=True))
    settings, subject = one_subject({"timeout": TIMEOUT}, {"store": f"langgraph-{name}"})
    frozen, times = [], []

    def freeze():
        if not frozen:
            frozen.extend(started(name, before)[:count])
            for process in frozen:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            times.append(time.monotonic())

    with EditableStore(subject, settings) as store:
        repeats = [run_repeat(store, [Case(f"T{n}") for n in range(1, 9)], n, freeze) for n in (1, 2)]
    assert time.monotonic() - times[0] < 3 * TIMEOUT
    results = [result for repeat in repeats for result in repeat.results]
    assert {(result.status, result.verdict) for result in results[1:]} == {("error", None)}
    assert f"gave no answer within {TIMEOUT} s" in results[-1].reason
    assert not any(process.is_running() for process in frozen)


def test_a_server_that_freezes_as_it_starts_is_not_waited_for():
    servers.version("mongodb")  # or it would be `mongod --version` that is frozen
    before = set(psutil.Process().children(recursive=True))

    def freeze():
        while not (found := started("mongodb", before)):
            time.sleep(0.01)
        found[0].suspend()

    threading.Thread(target=freeze, daemon=True).start()
    with pytest.raises(ServerFault, match="no answer within 1 s"), servers.running("mongodb", 1):
        pass


def test_no_pg_variable_of_the_users_reaches_the_editor(monkeypatch):
    settings = {
        "PGCHANNELBINDING": "require",
        "PGSERVICE": "not-defined",
        "PGTARGETSESSIONATTRS": "standby",
        "PGREQUIREAUTH": "scram-sha-256",
        "PGTZ": "Asia/Tokyo",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with servers.running("postgres") as server:
        storage = Postgres(server.address)
        storage._db.execute("CREATE TABLE times AS SELECT '2026-01-01 00:00+00'::timestamptz AS at")
        assert storage.read()["times"] == [{"at": "2026-01-01 00:00:00+00"}]
    assert settings.items() <= os.environ.items()
