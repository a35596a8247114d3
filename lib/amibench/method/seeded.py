"""A disposable store, seeded by its own library, that can be put back and read any number of times."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self

from amibench.method.editor import Editor
from amibench.model import A, B, Observation, Raised, Reach, Settings, Signal, Subject
from amibench.model.catalog import store_of
from amibench.runtime.workers.client import Worker
from amibench.runtime.workers.kept import scratch_folder
from amibench.runtime.workers.loading import load_half
from amibench.storage import servers
from amibench.storage.folder import Folder


class Snapshot(NamedTuple):
    store: Any
    home: Any


class SeededStore:
    """Owns the scratch folder, the server and the worker, until `close`."""

    def __init__(self, subject: Subject, settings: Settings, python: Path) -> None:
        self.subject, self.store = subject, store_of(subject)
        self.reach: dict[str, list[str]] = {}  # what the editor can and cannot write, once seeded
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder())
            folder, self.home = scratch / "store", Folder(scratch / "home")
            folder.mkdir()
            (self.home.root / ".tmp").mkdir(parents=True)
            self.server = (
                stack.enter_context(servers.running(self.store.server)) if self.store.server else None
            )
            reach = Reach(folder, subject.options, self.server.address if self.server else None)
            self.worker = Worker(python, subject, self.store, settings, reach, self.home.root)
            stack.callback(self.worker.stop)
            self.worker.start()
            self.editor: Editor = load_half(self.store.folder, "editor").Editor(reach)
            self._blank = self.snapshot()
            self._stack = stack.pop_all()

    def seed(self) -> None:
        """Start afresh: new records, new keys."""
        self.restore(self._blank)
        # A last, so that its tail is also the tail of any log that all contexts share.
        self.expected: dict[str, Any] = self.worker.call("write", seed=[B, A], append=[])["seeded"]
        self.seeded = self.snapshot()
        tables = self.editor.storage.read()
        self.reach = {
            "in reach": sorted(table for table in tables if not table.startswith("(")),
            "out of reach": [f"~/{name}" for name in self.home.names()],
        }
        self.baselines: dict[tuple[str, bool], list[Observation]] = {}
        self.appended: Snapshot | None = None  # T9's baseline, made on first use

    def snapshot(self) -> Snapshot:
        return Snapshot(self.editor.storage.snapshot(), self.home.snapshot())

    def restore(self, snapshot: Snapshot) -> None:
        self.editor.storage.restore(snapshot.store)
        self.home.restore(snapshot.home)

    def read(self, context: str) -> Observation:
        reply = self.worker.call("read", context=context)
        return Observation(
            served=reply["served"],
            raised={read: Raised(*raised) for read, raised in reply["raised"].items()},
            signals=tuple(Signal(*signal) for signal in reply["signals"]),
            audit=reply["audit"],
            resumed=reply["resumed"],
        )

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
