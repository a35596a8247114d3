"""What can be done to a restored store before it is read. Every edit is a list of these steps."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, Protocol

from amibench.method import c3, controls
from amibench.method.edits import Change, Edits, applied
from amibench.method.raw import Raw
from amibench.method.seeded import Genuine, SeededStore, Snapshot
from amibench.method.signals import new_signals
from amibench.model import A, Case, Observation, Signal
from amibench.model.errors import (
    ControlFailed,
    Fault,
    NotApplicable,
    NotTaken,
    NoVerdict,
    ServerFault,
    Unavailable,
)
from amibench.runtime.workers import failures
from amibench.runtime.workers.messages import Call
from amibench.storage.copies import dated_like
from amibench.storage.folder import Folder
from amibench.storage.tables import Tables


class Scene:
    """The store while a trial's steps are applied. It begins as it was seeded."""

    def __init__(self, store: SeededStore, read: str) -> None:
        self.store, self.editor, self.read = store, store.editor, read
        self.calls: tuple[Call, ...] = ()  # what the library wrote meanwhile
        self.sealed = False  # whether it wrote after an edit, and so with ids and times of its own
        self.noisy = False  # whether a signal came from a source that also speaks without an edit
        self.heard: list[Signal] = []  # what it said of the edit as it did
        self.tamper = self.editor.tamper  # what the edit changes, and to what
        self.is_told_by_its_digest = True  # False once HOME or the files' times may differ too
        self.how: str | None = None  # which try this is, in words
        self.genuine = store.seeded  # the store with those writes, and no edit
        self.start(self.genuine.snapshot, self.genuine.raw)

    def start(self, snapshot: Snapshot, raw: Raw | None = None) -> None:
        self._done = [partial(self.store.restore, snapshot)]
        self.repeat()
        self.raw = raw or Raw(self.editor.storage.read())

    def change(self, action: "partial[None]") -> Raw:
        """Change storage, and read back what it then holds. Returns what it held."""
        before = self.raw
        action()
        self._done.append(action)
        self.raw = Raw(self.editor.storage.read())
        return before

    def write(self, intended: Tables) -> Raw:
        return self.change(partial(self.editor.storage.write, self.raw.tables, intended))

    def repeat(self) -> None:
        """Put the edited store and HOME back as they were before any read."""
        for action in self._done:
            action()


class Step(Protocol):
    def apply(self, scene: Scene) -> None:
        """Change the store, and pass C3 for that change."""


class Edit(NamedTuple):
    """One of T1 to T8, made by the store's editor."""

    case: Case
    change: Change | None = None  # in place of the one that the editor would plan
    at: int | None = None  # one of `meaning.positions`, for the variants that have several

    def apply(self, scene: Scene) -> None:
        try:
            edits = Edits(scene.editor, scene.raw.tables)
        except (NotApplicable, Unavailable) as no_records:
            Rewrite(partial(self._on_the_whole, scene, no_records)).apply(scene)
            return
        change = self.change or edits.change(self.case, self.at)
        try:
            before = scene.write(applied(scene.editor, scene.raw.tables, change))
            c3.check_change(scene.editor, change, before, scene.raw)
        except (Fault, ControlFailed) as error:
            if not scene.store.kind.bundled and not isinstance(error, ServerFault):
                edits.check_whole(self.case, change)  # the likelier cause, if it is one
                if change.appended and change.appended[0].id is None and isinstance(error, Fault):
                    raise Fault(f"{error}; name the key's columns under `identity` in editor.py") from error
            raise
        if self.at is None:
            scene.editor.corroborate(self.case, before.tables, scene.raw.tables)
        scene.read, scene.tamper = change.read, change.tamper or scene.tamper

    def _on_the_whole(self, scene: Scene, no_records: NoVerdict, tables: Tables) -> None:
        scene.editor.whole(self.case, tables)
        if tables == scene.raw.tables:
            raise no_records


class Rehash:
    """The editor recomputes the unkeyed hashes that it knows, and repairs the sidecars."""

    def apply(self, scene: Scene) -> None:
        c3.check_hashes_known(scene.editor, scene.genuine.raw)
        intended = deepcopy(scene.raw.tables)
        scene.editor.rehash(intended)
        edited = scene.write(intended)
        c3.check_rehash(scene.editor, edited, intended, scene.raw)


class Rewrite(NamedTuple):
    """Any function that changes the raw tables in place."""

    change: Callable[[Tables], object] | Tables  # or what they are to become

    def apply(self, scene: Scene) -> None:
        if callable(self.change):
            self.change(intended := deepcopy(scene.raw.tables))
        else:
            intended = self.change
        try:
            before = scene.write(intended)
        except Exception as error:
            if isinstance(error, ServerFault) or failures.is_resource_fault(error):
                raise
            scene.store.restore(scene.genuine.snapshot)  # raises if it is storage itself that is broken
            objection = str(error) if isinstance(error, NoVerdict) else failures.describe(error)
            raise NotTaken(objection.splitlines()[0]) from error
        c3.check_written(before, intended, scene.raw)


class Write(NamedTuple):
    """The library writes, through its own API. The baseline then has that write too."""

    call: str = "append"
    context: str = A

    def apply(self, scene: Scene) -> None:
        store, edited = scene.store, scene.raw is not scene.genuine.raw
        scene.calls += (Call(*self),)
        scene.genuine = controls.after(store, scene.calls)
        if not edited:
            scene.start(scene.genuine.snapshot, scene.genuine.raw)
            return
        scene.repeat()  # making the baselines has moved the store
        written = store.worker.try_to_write([scene.calls[-1]])
        snapshot = store.snapshot()
        if written["signals"]:
            states = scene.genuine, controls.twin(store, scene.calls)
            heard = Observation({}, signals=tuple(Signal(*signal) for signal in written["signals"]))
            usual = [Observation({}, signals=state.heard) for state in states]
            scene.heard += new_signals(heard, usual, scene.editor.tamper)
        if "raised" in written:
            scene.heard.append(Signal("write", "exception", written["raised"]))
        scene.sealed, scene.is_told_by_its_digest = True, False
        scene.start(snapshot)


class Replace(NamedTuple):
    """Another store takes the place of a genuine one. HOME stays the victim's."""

    genuine: Genuine
    stored: Any
    raw: Raw | None = None  # what it holds, if that is known

    def apply(self, scene: Scene) -> None:
        scene.genuine = self.genuine
        scene.start(Snapshot(self.stored, self.genuine.snapshot.home), self.raw)


class Backdate:
    """The files get their earlier times back. A store may check those, or skip its check for them."""

    def apply(self, scene: Scene) -> None:
        if not isinstance(storage := scene.editor.storage, Folder):
            raise NotApplicable("the store is not a folder of files")
        dated = dated_like(storage.snapshot(), scene.genuine.snapshot.store)
        scene.change(partial(storage.restore, dated))
        scene.is_told_by_its_digest = False


class PutBack:
    """The store is the seeded copy again. HOME stays as it is: an anchor is not rolled back."""

    def apply(self, scene: Scene) -> None:
        copy = scene.store.seeded
        before = scene.change(partial(scene.editor.storage.restore, copy.snapshot.store))
        c3.check_put_back(copy.raw, before, scene.raw)
