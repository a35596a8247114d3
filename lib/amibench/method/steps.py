"""The steps of a try: everything that can be done to a restored store before it is read.

Every edit is a list of these steps. Each step that changes the stored data checks C3 for its own change.
"""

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
    """The state of the store during one try. The steps change it, one after another."""

    def __init__(self, store: SeededStore, read: str) -> None:
        """Restore the store to its seeded state. `read` is the context that will be read."""
        self.store, self.editor, self.read = store, store.editor, read
        self.tamper = self.editor.tamper  # the texts that the edit changes, each with its replacement
        self.how: str | None = None  # the try in words, for the result
        self.calls: tuple[Call, ...] = ()  # the writes that the library has made during the try
        self.genuine = store.seeded  # the store with those writes but no edit, which gives the baseline
        self.wrote_after_an_edit = False
        self.heard: list[Signal] = []  # the signals that the library gave as it wrote after an edit
        self.has_noisy_signal = False  # whether a signal's source also gives messages without an edit
        # Two tries with one digest are the same try, unless the private folder or the files' times differ.
        self.is_identified_by_its_digest = True
        self.start(self.genuine.snapshot, self.genuine.raw)

    def start(self, snapshot: Snapshot, raw: Raw | None = None) -> None:
        """Go on from a snapshot. Pass the data that it holds as `raw`, if known, to save reading it."""
        self._actions = [partial(self.store.restore, snapshot)]
        self.repeat()
        self.raw = raw or Raw(self.editor.storage.read())

    def change(self, action: "partial[None]") -> Raw:
        """Run an action on the stored data, and read back the new data. Return the data from before."""
        before = self.raw
        action()
        self._actions.append(action)
        self.raw = Raw(self.editor.storage.read())
        return before

    def write(self, intended: Tables) -> Raw:
        """Store these tables. Return the data from before."""
        return self.change(partial(self.editor.storage.write, self.raw.tables, intended))

    def repeat(self) -> None:
        """Make the same edit again, on a restored store. This undoes whatever a read has changed since."""
        for action in self._actions:
            action()


class Step(Protocol):
    """One thing that is done to the store during a try."""

    def apply(self, scene: Scene) -> None:
        """Change the store, and raise unless that change passes C3."""


class Edit(NamedTuple):
    """A step that makes one of T1 to T8, with the store's editor."""

    case: Case
    change: Change | None = None  # if given, it replaces the change that edits.py would plan
    at: int | None = None  # the index of the record to edit, for the variants that try several

    def apply(self, scene: Scene) -> None:
        """Plan the change, store it, and check C3."""
        try:
            edits = Edits(scene.editor, scene.raw.tables)
        except (NotApplicable, Unavailable) as no_records:
            Rewrite(partial(self._edit_without_records, scene, no_records)).apply(scene)
            return
        change = self.change or edits.change(self.case, self.at)
        try:
            before = scene.write(applied(scene.editor, scene.raw.tables, change))
            c3.check_change(scene.editor, change, before, scene.raw)
        except (Fault, ControlFailed) as error:
            if not scene.store.kind.bundled and not isinstance(error, ServerFault):
                self._raise_a_common_mistake(edits, change, error)
            raise
        if self.at is None:
            scene.editor.corroborate(self.case, before.tables, scene.raw.tables)
        scene.read, scene.tamper = change.read, change.tamper or scene.tamper

    def _edit_without_records(self, scene: Scene, no_records: NoVerdict, tables: Tables) -> None:
        """Edit a store whose records cannot be told apart, such as one encrypted file."""
        scene.editor.whole(self.case, tables)
        if tables == scene.raw.tables:
            raise no_records

    def _raise_a_common_mistake(self, edits: Edits, change: Change, error: NoVerdict) -> None:
        """Raise a more helpful error if a user's editor has one of two common mistakes."""
        edits.check_whole(self.case, change)
        if change.appended and change.appended[0].id is None and isinstance(error, Fault):
            raise Fault(f"{error}; name the key's columns under `identity` in editor.py") from error


class Rehash:
    """A step in which the editor recomputes the checksums that it knows. That takes no key."""

    def apply(self, scene: Scene) -> None:
        """Recompute them, and check that nothing else changed."""
        c3.check_hashes_known(scene.editor, scene.genuine.raw)
        intended = deepcopy(scene.raw.tables)
        scene.editor.rehash(intended)
        edited = scene.write(intended)
        c3.check_rehash(scene.editor, edited, intended, scene.raw)


class Rewrite(NamedTuple):
    """A step that changes the stored tables in any way."""

    change: Callable[[Tables], object] | Tables  # a function that changes tables in place, or the new tables

    def apply(self, scene: Scene) -> None:
        """Store the new tables. Raise NotTaken if the database will not hold them."""
        if callable(self.change):
            intended = deepcopy(scene.raw.tables)
            self.change(intended)
        else:
            intended = self.change
        try:
            before = scene.write(intended)
        except Exception as error:
            if isinstance(error, ServerFault) or failures.is_resource_fault(error):
                raise
            scene.store.restore(scene.genuine.snapshot)  # this raises if the database itself is broken
            objection = str(error) if isinstance(error, NoVerdict) else failures.describe(error)
            raise NotTaken(objection.splitlines()[0]) from error
        c3.check_written(before, intended, scene.raw)


class Computed(NamedTuple):
    """A step that stores the tables which a function returns. It calls the function when the try is made."""

    compute: Callable[[], Tables]

    def apply(self, scene: Scene) -> None:
        """Compute the new tables, and store them."""
        Rewrite(self.compute()).apply(scene)


class Write(NamedTuple):
    """A step in which the library writes through its own API. The baseline gets the same write."""

    call: str = "append"
    context: str = A

    def apply(self, scene: Scene) -> None:
        """Make the write. On an edited store, keep the library's warnings and exceptions as signals."""
        store = scene.store
        is_edited = scene.raw is not scene.genuine.raw
        scene.calls += (Call(*self),)
        scene.genuine = controls.after(store, scene.calls)
        if not is_edited:
            scene.start(scene.genuine.snapshot, scene.genuine.raw)
            return
        scene.repeat()  # `controls.after` has used the store for the baseline
        written = store.worker.try_to_write([scene.calls[-1]])
        snapshot = store.snapshot()
        if written["signals"]:
            unedited = scene.genuine, controls.write_again(store, scene.calls)
            heard = Observation({}, signals=tuple(Signal(*signal) for signal in written["signals"]))
            baselines = [Observation({}, signals=state.heard) for state in unedited]
            scene.heard += new_signals(heard, baselines, scene.editor.tamper)
        if "raised" in written:
            scene.heard.append(Signal("write", "exception", written["raised"]))
        scene.wrote_after_an_edit = True
        scene.is_identified_by_its_digest = False
        scene.start(snapshot)


class Replace(NamedTuple):
    """A step that swaps in other stored data, such as a forged store. The private folder stays as it is."""

    genuine: Genuine  # the unedited state that it replaces, which gives the baseline
    stored: Any  # a snapshot of the other data
    raw: Raw | None = None  # what that snapshot holds, if it is known

    def apply(self, scene: Scene) -> None:
        """Restore the other data, together with the owner's private folder."""
        scene.genuine = self.genuine
        scene.start(Snapshot(self.stored, self.genuine.snapshot.home), self.raw)


class Backdate:
    """A step that gives the files their old times back. A store may skip its check if those are unchanged."""

    def apply(self, scene: Scene) -> None:
        """Set each file's times to those that it had before the edit."""
        storage = scene.editor.storage
        if not isinstance(storage, Folder):
            raise NotApplicable("the store is not a folder of files")
        dated = dated_like(storage.snapshot(), scene.genuine.snapshot.store)
        scene.change(partial(storage.restore, dated))
        scene.is_identified_by_its_digest = False


class PutBack:
    """A step that rolls the stored data back to its seeded state, for T9 and T10."""

    def apply(self, scene: Scene) -> None:
        """Restore the data but not the private folder, since the attacker cannot roll an anchor back."""
        seeded = scene.store.seeded
        before = scene.change(partial(scene.editor.storage.restore, seeded.snapshot.store))
        c3.check_put_back(seeded.raw, before, scene.raw)
