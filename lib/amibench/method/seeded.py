"""A disposable store, seeded by its own library, that can be put back and read any number of times."""

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from amibench.method.editor import Editor
from amibench.method.raw import Raw
from amibench.model import A, B, Case, Observation, Reach, Settings, Signal, Subject
from amibench.model.catalog import store_of
from amibench.model.errors import Fault, Mistake, NoVerdict, ServerFault
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.editors import provide_for
from amibench.runtime.environments.locks import resolve
from amibench.runtime.workers.client import Learnt, Worker
from amibench.runtime.workers.kept import scratch_folder
from amibench.runtime.workers.messages import Call
from amibench.storage import servers
from amibench.storage.folder import Folder
from amibench.storage.tables import Tables, content

if TYPE_CHECKING:
    from amibench.method.tries import Outcome, Try

T = TypeVar("T")


class Snapshot(NamedTuple):
    store: Any
    home: Any


class Party(NamedTuple):
    """A worker, and the HOME that it has before it first writes."""

    worker: Worker
    home: Any


@dataclass(eq=False)
class Genuine:
    """The store as its library left it, with no edit."""

    snapshot: Snapshot
    raw: Raw
    baselines: dict[str, list[Observation]] = field(default_factory=dict)  # by context
    edited: dict[tuple[str, str], Observation] = field(default_factory=dict)  # by digest and context
    heard: tuple[Signal, ...] = ()  # during its last write
    erased: bool = False  # a store may complain of its own erasure
    made: float = field(default_factory=time.monotonic)


class SeededStore(ABC):
    """Owns the scratch folder, the server and the worker, until `close`. A subclass says how it is edited."""

    def __init__(self, subject: Subject, settings: Settings, python: Path | None = None) -> None:
        python = python or interpreter(resolve(subject))
        self.subject, self.settings, self.kind = subject, settings, store_of(subject)
        self.reach: dict[str, list[str]] = {}  # what the editor can and cannot write, once seeded
        self.trouble: NoVerdict | None = None  # why the last trial had no verdict
        self.down: ServerFault | None = None
        self.before_a_try: Callable[[], object] = lambda: None  # may raise, to stop a long trial
        self.is_a_view = False  # see `seeded_as`
        self.unstable = False  # it has answered differently to the same question
        provide_for(self.kind)
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder())
            folder, self.home = scratch / "store", Folder(scratch / "home")
            folder.mkdir()
            (self.home.root / ".tmp").mkdir(parents=True)
            self.server = (
                stack.enter_context(servers.running(self.kind.server, settings.timeout))
                if self.kind.server
                else None
            )
            reach = Reach(
                folder,
                subject.options,
                self.server.address if self.server else None,
                subject.tamper,
                settings.timeout,
            )
            self._empty_home = self.home.snapshot()
            self._new_worker = partial(
                Worker, python, subject, self.kind, settings, reach, self.home.root, Learnt()
            )
            self.worker = stack.enter_context(self._new_worker())
            editor_class = cache(self.editor_class)
            self.worker.start(meanwhile=editor_class)
            self.editor = self._editor = editor_class()(reach)
            self.blank, self._imported_to_home = self.snapshot(), bool(self.home.names())
            self.editor.learn(Lab(self))
            self._stack = stack.pop_all()

    @abstractmethod
    def editor_class(self) -> Callable[[Reach], Editor]: ...

    @abstractmethod
    def tries(self, case: Case) -> Iterator["Try"]:
        """The ways to make an edit. They are asked for one at a time, until one is ACCEPTED."""

    @abstractmethod
    def other_contexts(self, owner: str) -> list[str]:
        """What an owner is served beside its records."""

    def seed(self) -> None:
        """Start afresh: new records, new keys."""
        self.expected = dict(zip((B, A), self._write_seeds(), strict=True))
        self.worker.learnt.cues = {context: one.get("cues") for context, one in self.expected.items()}
        self._begin(self.genuine())
        self.editor = self._editor.after_seeding(self.seeded.raw.tables, self.expected)
        self.newest_first = False  # in its history; C2 finds out
        self.reach = {
            "in reach": sorted(content(self.seeded.raw.tables)),
            "out of reach": [f"~/{name}" for name in _by_folder(self.home.names())],
        }

    def _write_seeds(self) -> list[Any]:
        """Seed both contexts. Where the user's code raises, try the editor's other options."""
        learnt = self.worker.learnt
        causes: dict[str, str] = {}
        for options in [learnt.options] if learnt.options else [{}, *self._editor.other_options()]:
            learnt.options = options
            self.restore(self.blank)
            # A last, so that its tail is also the tail of any log that all contexts share.
            written = self.worker.try_to_write([Call("seed", B), Call("seed", A)], edited=False)
            if "raised" not in written:
                return written["returned"]
            tried = "".join(f"with `{key}: {value}` " for key, value in options.items() if causes)
            causes.setdefault(written["raised"], f"{tried}{written['raised']}")
        learnt.options = {}
        raise Fault(f"writing to an untouched store raised {'; and '.join(causes.values())}")

    def seeded_as(self, genuine: Genuine) -> Self:
        """Return a view of this store in which another writing of the same history is the seeding."""
        view = copy(self)
        view._begin(genuine)
        view.is_a_view = True
        return view

    def _begin(self, seeded: Genuine) -> None:
        self.seeded = seeded
        self.after: dict[tuple[Call, ...], Genuine] = {(): seeded}  # these further writes
        self.twins: dict[tuple[Call, ...], Genuine] = {}  # the same writes, made once more
        self.unwritten: dict[str, list[Observation]] = {}  # by context
        self.outcomes: dict[Case, Outcome] = {}
        self._made: dict[Any, Any] = {}

    @property
    def declares_a_key(self) -> bool:
        """Tell whether params or the store's folder say `keyed: true`."""
        return self.subject.keyed or bool(self.kind.layout.get("keyed"))

    def once(self, make: Callable[..., T], *arguments: Any) -> T:
        """`make(store, *arguments)`, which all trials of this seeding share."""
        if (key := (make, arguments)) not in self._made:
            self._made[key] = make(self, *arguments)
        return self._made[key]

    @cached_property
    def forger(self) -> Party:
        """Start a worker that has none of the owner's keys. Its HOME stands in for the owner's as it runs."""
        worker = self._stack.enter_context(self._new_worker(wrapped=True))
        self.worker.secrets.append(worker.key)
        self.home.restore(self._empty_home)
        worker.start()
        return Party(worker, self.home.snapshot())

    @cached_property
    def recorder(self) -> Party:
        """Start a worker that has the owner's keys, and logs what the library's primitives return."""
        worker = self._stack.enter_context(self._new_worker(wrapped=True, key=self.worker.key))
        env = [*self.kind.env.values(), *self.subject.env.values()]
        # Importing once more is needless where the import can have met no key.
        if self.kind.bundled and not self._imported_to_home and not any("{key}" in value for value in env):
            worker.share(self.forger.worker)
        else:
            self.home.restore(self.blank.home)
            worker.start()
        return Party(worker, self.blank.home)

    def genuine(self) -> Genuine:
        """The store as it is now, which no editor has touched."""
        return Genuine(self.snapshot(), Raw(self.editor.storage.read()))

    def snapshot(self) -> Snapshot:
        return Snapshot(self.editor.storage.snapshot(), self.home.snapshot())

    def restore(self, snapshot: Snapshot) -> None:
        if self.down:
            raise self.down
        self.editor.storage.restore(snapshot.store)
        self.home.restore(snapshot.home)

    def note(self, trouble: NoVerdict) -> None:
        """A trial has no verdict. If its server is why, no further trial should wait for it."""
        self.trouble = trouble
        if isinstance(trouble, ServerFault):
            self.down = trouble
        elif self.server and isinstance(trouble, Fault) and not isinstance(trouble, Mistake):
            try:
                self.server.check()
            except ServerFault as down:
                self.down = down

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _by_folder(names: list[str]) -> list[str]:
    """A folder of many files is named once."""
    counts = Counter(folders := [name.rpartition("/")[0] for name in names])
    named = (f"{at}/" if at and counts[at] > 3 else name for name, at in zip(names, folders, strict=True))
    return list(dict.fromkeys(named))


class Lab:
    """What an editor that learns its layout may do before the first seeding."""

    def __init__(self, store: SeededStore) -> None:
        self._store, self.layout = store, store.kind.layout
        self.read = store.worker.read

    def reset(self) -> None:
        self._store.restore(self._store.blank)

    def add(self, context: str, text: str) -> Any:
        """Raises NotApplicable where the driver has only `seed` and `append`."""
        return self._call(Call("add", context, text))

    def seed(self, context: str) -> Any:
        return self._call(Call("seed", context))

    def append(self, context: str) -> Any:
        return self._call(Call("append", context))

    def tables(self) -> Tables:
        return self._store.editor.storage.read()

    def _call(self, call: Call) -> Any:
        return self._store.worker.write([call])["returned"][0]
