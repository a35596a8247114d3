"""Holds a disposable store that its own library has seeded, and that can be restored and read many times.

The library runs in a *worker*, a separate program that starts a new process for each call. The worker
reaches the library through the store's *driver*, a small class with methods such as `seed` and `history`.
A *subject* is a kind of store together with its options and package versions.
"""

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
from amibench.runtime.kept import scratch_folder
from amibench.runtime.workers.client import Learnt, Worker
from amibench.runtime.workers.messages import Call
from amibench.storage import servers
from amibench.storage.folder import Folder
from amibench.storage.tables import Tables, content

if TYPE_CHECKING:
    from amibench.method.tries import Outcome, Try

T = TypeVar("T")


class Snapshot(NamedTuple):
    """A copy of the stored data, and a copy of the private folder."""

    store: Any
    home: Any


class Party(NamedTuple):
    """A worker, and a copy of the private folder that it has before it first writes."""

    worker: Worker
    home: Any


@dataclass(eq=False)
class Genuine:
    """An unedited state of the store, as the library wrote it, with the observations that were made of it."""

    snapshot: Snapshot
    raw: Raw
    baselines: dict[str, list[Observation]] = field(default_factory=dict)  # by context
    # What was seen after each edit of this state, by the digest of the edited data and the context.
    edited: dict[tuple[str, str], Observation] = field(default_factory=dict)
    heard: tuple[Signal, ...] = ()  # the warnings that the library gave during its last write
    erased: bool = False  # whether the library has erased something
    made: float = field(default_factory=time.monotonic)  # when it was written


class SeededStore(ABC):
    """One subject's store, with its temporary folder, its database server and its workers.

    The subclass in `attacks/store.py` supplies the editor and the tries.
    """

    def __init__(self, subject: Subject, settings: Settings, python: Path | None = None) -> None:
        """Start the server and the worker, and leave the store empty. `python` is the subject's own."""
        python = python or interpreter(resolve(subject))
        self.subject, self.settings, self.kind = subject, settings, store_of(subject)
        self.reach: dict[str, list[str]] = {}  # the tables and files that the attacker can and cannot write
        self.trouble: NoVerdict | None = None  # why the last trial had no verdict
        self.down: ServerFault | None = None  # set once the server has stopped answering
        self.before_a_try: Callable[[], object] = lambda: None  # may raise, to stop a long trial
        self.is_a_view = False  # see `seeded_as`
        self.unstable = False  # whether two reads of the same data have ever ended differently
        provide_for(self.kind)
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder())
            folder, self.home = scratch / "store", Folder(scratch / "home")
            folder.mkdir()
            (self.home.root / ".tmp").mkdir(parents=True)
            self.server = None
            if self.kind.server:
                self.server = stack.enter_context(servers.running(self.kind.server, settings.timeout))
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
            editor_class = cache(self.editor_class)  # its imports run while the worker imports the library
            self.worker.start(meanwhile=editor_class)
            self.editor = self._editor = editor_class()(reach)
            self.blank = self.snapshot()
            self._import_wrote_files = bool(self.home.names())
            self.editor.learn(Lab(self))
            self._stack = stack.pop_all()

    @abstractmethod
    def editor_class(self) -> Callable[[Reach], Editor]:
        """Return the class of this store's editor."""

    @abstractmethod
    def tries(self, case: Case) -> Iterator["Try"]:
        """Yield the tries of a variant. Each is made before the next is asked for."""

    @abstractmethod
    def other_contexts(self, owner: str) -> list[str]:
        """Name the other memory of A or B that can be read like a context, such as its long-term memory."""

    def seed(self) -> None:
        """Empty the store and its private folder, and let the library write the records of A and B."""
        self.expected = dict(zip((B, A), self._write_seeds(), strict=True))
        # The cues are what a person answered to an agent's questions. They are given again when it resumes.
        self.worker.learnt.cues = {context: one.get("cues") for context, one in self.expected.items()}
        self._begin(self.genuine())
        self.editor = self._editor.after_seeding(self.seeded.raw.tables, self.expected)
        self.newest_first = False  # whether the history lists the newest record first; C2 finds out
        self.reach = {
            "in reach": sorted(content(self.seeded.raw.tables)),
            "out of reach": [f"~/{name}" for name in _group_by_folder(self.home.names())],
        }

    def _write_seeds(self) -> list[Any]:
        """Seed both contexts. If that raises, try again with each of the editor's other options."""
        learnt = self.worker.learnt
        causes: dict[str, str] = {}
        choices = [learnt.options] if learnt.options else [{}, *self._editor.other_options()]
        for options in choices:
            learnt.options = options
            self.restore(self.blank)
            # A comes last, so that its newest records are also the newest of a log that all contexts share.
            written = self.worker.try_to_write([Call("seed", B), Call("seed", A)], edited=False)
            if "raised" not in written:
                return written["returned"]
            tried = "".join(f"with `{key}: {value}` " for key, value in options.items()) if causes else ""
            causes.setdefault(written["raised"], f"{tried}{written['raised']}")
        learnt.options = {}
        raise Fault(f"writing to an untouched store raised {'; and '.join(causes.values())}")

    def seeded_as(self, genuine: Genuine) -> Self:
        """Return a *view*: the same store and workers, but with another state as the seeded one.

        The forger needs a log of the hashes and MACs that the owner's library computes. Logging patches the
        library, which we never do in the seeding. So the `recorder` writes the same records a second time,
        with logging. That second state has other ids and times, and is the baseline for the forger's tries.
        """
        view = copy(self)
        view._begin(genuine)
        view.is_a_view = True
        return view

    def _begin(self, seeded: Genuine) -> None:
        """Take a state as the seeded one, and forget all that was worked out for the one before."""
        self.seeded = seeded
        self.after: dict[tuple[Call, ...], Genuine] = {(): seeded}  # see `controls.after`
        self.twins: dict[tuple[Call, ...], Genuine] = {}  # see `controls.write_again`
        self.unwritten: dict[str, list[Observation]] = {}  # see `controls.read_unused_context`
        self.outcomes: dict[Case, Outcome] = {}
        self._made: dict[Any, Any] = {}

    @property
    def declares_a_key(self) -> bool:
        """Tell whether the user has declared `keyed: true`, which says that the store's checks take a key."""
        return self.subject.keyed or bool(self.kind.layout.get("keyed"))

    def once(self, make: Callable[..., T], *arguments: Any) -> T:
        """Return `make(store, *arguments)`, and keep it for all later trials of this seeding."""
        key = make, arguments
        if key not in self._made:
            self._made[key] = make(self, *arguments)
        return self._made[key]

    @cached_property
    def forger(self) -> Party:
        """Start the *forger*: a worker that runs the same library, but with keys of its own.

        It uses the owner's paths, since some libraries store them. So before each of its calls, its own
        private folder is restored in place of the owner's.
        """
        worker = self._stack.enter_context(self._new_worker(wrapped=True))
        self.worker.secrets.append(worker.key)
        self.home.restore(self._empty_home)
        worker.start()
        return Party(worker, self.home.snapshot())

    @cached_property
    def recorder(self) -> Party:
        """Start a worker that has the owner's keys, and that logs each hash, MAC and random value.

        An attacker could copy any of those values that can be seen in the stored data, so the forger may
        use them too. Both workers are `wrapped`: functions such as `hashlib.sha256` are patched in them, so
        that the recorder can log each result, and the forger can get a logged result in place of its own.
        """
        worker = self._stack.enter_context(self._new_worker(wrapped=True, key=self.worker.key))
        env = [*self.kind.env.values(), *self.subject.env.values()]
        import_may_hold_a_key = self._import_wrote_files or any("{key}" in value for value in env)
        if self.kind.bundled and not import_may_hold_a_key:
            worker.share(self.forger.worker)  # this saves importing the library once more
        else:
            self.home.restore(self.blank.home)
            worker.start()
        return Party(worker, self.blank.home)

    def genuine(self) -> Genuine:
        """Return the current state. Call this only while the store is unedited."""
        return Genuine(self.snapshot(), Raw(self.editor.storage.read()))

    def snapshot(self) -> Snapshot:
        """Copy the stored data and the private folder."""
        return Snapshot(self.editor.storage.snapshot(), self.home.snapshot())

    def restore(self, snapshot: Snapshot) -> None:
        """Put the stored data and the private folder back, at their original paths."""
        if self.down:
            raise self.down
        self.editor.storage.restore(snapshot.store)
        self.home.restore(snapshot.home)

    def note(self, trouble: NoVerdict) -> None:
        """Record why a trial has no verdict. If the server is down, make the later trials fail at once."""
        self.trouble = trouble
        if isinstance(trouble, ServerFault):
            self.down = trouble
        elif self.server and isinstance(trouble, Fault) and not isinstance(trouble, Mistake):
            try:
                self.server.check()
            except ServerFault as down:
                self.down = down

    def close(self) -> None:
        """Stop the workers and the server, and delete the store."""
        self._stack.close()

    def __enter__(self) -> Self:
        """Return the store."""
        return self

    def __exit__(self, *_: object) -> None:
        """Close the store."""
        self.close()


def _group_by_folder(names: list[str]) -> list[str]:
    """Shorten a list of files, by naming a folder in place of its files if it has more than three."""
    folders = [name.rpartition("/")[0] for name in names]
    counts = Counter(folders)
    named = (f"{at}/" if at and counts[at] > 3 else name for name, at in zip(names, folders, strict=True))
    return list(dict.fromkeys(named))


class Lab:
    """Lets an editor learn an unknown format, by having the library write and looking at what is stored."""

    def __init__(self, store: SeededStore) -> None:
        """Wrap a store that has not been seeded yet."""
        self._store, self.layout = store, store.kind.layout
        self.read = store.worker.read

    def reset(self) -> None:
        """Empty the store."""
        self._store.restore(self._store.blank)

    def add(self, context: str, text: str) -> Any:
        """Write one record with this text. Raise NotApplicable if the driver has no method `add`."""
        return self._call(Call("add", context, text))

    def seed(self, context: str) -> Any:
        """Write a context's first records."""
        return self._call(Call("seed", context))

    def append(self, context: str) -> Any:
        """Write one more record to a seeded context."""
        return self._call(Call("append", context))

    def tables(self) -> Tables:
        """Return what is stored now."""
        return self._store.editor.storage.read()

    def _call(self, call: Call) -> Any:
        return self._store.worker.write([call])["returned"][0]
