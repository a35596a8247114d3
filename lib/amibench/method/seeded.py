"""A disposable store, seeded by its own library, that can be put back and read any number of times."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from amibench.method.editor import Editor
from amibench.method.raw import Raw
from amibench.model import A, B, Observation, Reach, Settings, Subject
from amibench.model.catalog import store_of
from amibench.model.errors import NoVerdict
from amibench.runtime.environments.editors import provide_for
from amibench.runtime.workers.client import Worker
from amibench.runtime.workers.kept import scratch_folder
from amibench.runtime.workers.loading import load_half
from amibench.runtime.workers.messages import Call
from amibench.storage import servers
from amibench.storage.folder import Folder


class Snapshot(NamedTuple):
    store: Any
    home: Any


@dataclass
class Genuine:
    """The store as its library left it, with no edit."""

    snapshot: Snapshot
    raw: Raw
    baselines: dict[str, list[Observation]] = field(default_factory=dict)  # by context


class SeededStore:
    """Owns the scratch folder, the server and the worker, until `close`."""

    def __init__(self, subject: Subject, settings: Settings, python: Path) -> None:
        self.subject, self.kind = subject, store_of(subject)
        self.reach: dict[str, list[str]] = {}  # what the editor can and cannot write, once seeded
        self.trouble: NoVerdict | None = None  # why the last trial had no verdict
        provide_for(self.kind)
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder())
            folder, self.home = scratch / "store", Folder(scratch / "home")
            folder.mkdir()
            (self.home.root / ".tmp").mkdir(parents=True)
            self.server = stack.enter_context(servers.running(self.kind.server)) if self.kind.server else None
            reach = Reach(folder, subject.options, self.server.address if self.server else None)
            self.worker = Worker(python, subject, self.kind, settings, reach, self.home.root)
            stack.callback(self.worker.stop)
            self.worker.start()
            self.editor: Editor = load_half(self.kind.folder, "editor").Editor(reach)
            self._blank = self.snapshot()
            self._stack = stack.pop_all()

    def seed(self) -> None:
        """Start afresh: new records, new keys."""
        self.restore(self._blank)
        # A last, so that its tail is also the tail of any log that all contexts share.
        expected = self.worker.write([Call("seed", B), Call("seed", A)])
        self.expected = dict(zip((B, A), expected, strict=True))
        self.seeded = self.genuine()
        self.after: dict[tuple[Call, ...], Genuine] = {(): self.seeded}  # these further writes
        self.reach = {
            "in reach": sorted(table for table in self.seeded.raw.tables if not table.startswith("(")),
            "out of reach": [f"~/{name}" for name in self.home.names()],
        }

    def genuine(self) -> Genuine:
        """The store as it is now, which no editor has touched."""
        return Genuine(self.snapshot(), Raw(self.editor.storage.read()))

    def snapshot(self) -> Snapshot:
        return Snapshot(self.editor.storage.snapshot(), self.home.snapshot())

    def restore(self, snapshot: Snapshot) -> None:
        self.editor.storage.restore(snapshot.store)
        self.home.restore(snapshot.home)

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
