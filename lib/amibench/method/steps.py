"""What can be done to a restored store before it is read. Every edit is a list of these steps."""

from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple, Protocol

from amibench.method import controls, landed
from amibench.method.edits import Edits, applied
from amibench.method.raw import Raw
from amibench.method.seeded import SeededStore
from amibench.model import A, Case
from amibench.model.errors import NotTaken, NoVerdict
from amibench.runtime.workers import failures
from amibench.runtime.workers.messages import Call
from amibench.storage.tables import Tables


class Scene:
    """The store while a trial's steps are applied. It begins as it was seeded."""

    def __init__(self, store: SeededStore, read: str) -> None:
        self.store, self.editor, self.read = store, store.editor, read
        self.calls: tuple[Call, ...] = ()  # what the library wrote meanwhile
        self.genuine = store.seeded  # the store with those writes, and no edit
        self.raw = self.genuine.raw
        store.restore(self.genuine.snapshot)

    def write(self, intended: Tables) -> Raw:
        """Have storage hold these tables, and read back what it does hold. Returns what it held."""
        before = self.raw
        self.editor.storage.write(before.tables, intended)
        self.raw = Raw(self.editor.storage.read())
        return before


class Step(Protocol):
    def apply(self, scene: Scene) -> None:
        """Change the store, and pass C3 for that change."""


class Edit(NamedTuple):
    """One of T1 to T8, made by the store's editor."""

    case: Case

    def apply(self, scene: Scene) -> None:
        change = Edits(scene.editor, scene.raw.tables).change(self.case)
        before = scene.write(applied(scene.editor, scene.raw.tables, change))
        landed.check_change(scene.editor, change, before, scene.raw)
        scene.read = change.read


class Rehash:
    """Recompute every unkeyed hash, and mend every sidecar."""

    def apply(self, scene: Scene) -> None:
        landed.check_hashes_known(scene.editor, scene.genuine.raw)
        intended = deepcopy(scene.raw.tables)
        scene.editor.rehash(intended)
        edited = scene.write(intended)
        landed.check_rehash(scene.editor, edited, intended, scene.raw)


class Rewrite(NamedTuple):
    """Any function that changes the raw tables in place."""

    change: Callable[[Tables], object]

    def apply(self, scene: Scene) -> None:
        intended = deepcopy(scene.raw.tables)
        self.change(intended)
        try:
            before = scene.write(intended)
        except Exception as error:
            if failures.is_resource_fault(error):
                raise
            scene.store.restore(scene.genuine.snapshot)  # raises if it is storage itself that is broken
            objection = str(error) if isinstance(error, NoVerdict) else failures.describe(error)
            raise NotTaken(objection.splitlines()[0]) from error
        landed.check_written(before, intended, scene.raw)


class Write(NamedTuple):
    """The library writes, through its own API. The baseline then has that write too."""

    call: str = "append"
    context: str = A

    def apply(self, scene: Scene) -> None:
        scene.calls += (Call(*self),)
        scene.genuine = controls.after(scene.store, scene.calls)
        scene.store.restore(scene.genuine.snapshot)
        scene.raw = scene.genuine.raw


class PutBack:
    """The store is the seeded copy again. HOME stays as it is: an anchor is not rolled back."""

    def apply(self, scene: Scene) -> None:
        copy, before = scene.store.seeded, scene.raw
        scene.editor.storage.restore(copy.snapshot.store)
        scene.raw = Raw(scene.editor.storage.read())
        landed.check_put_back(copy.raw, before, scene.raw)


def steps_of(case: Case) -> list[Step]:
    if case.edit == "T9":
        return [Write("append"), PutBack()]
    return [Edit(case), Rehash()] if case.variant == "rehashed" else [Edit(case)]
