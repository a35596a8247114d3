"""Connects the method to the attacks: it gives a seeded store its editor and its tries."""

from collections.abc import Callable, Iterator
from importlib import import_module

from amibench.editors.choosing import editor_class_of
from amibench.method.editor import Editor
from amibench.method.seeded import SeededStore
from amibench.method.tries import Try
from amibench.model import Case, Reach, owner_of

_TRIES = "amibench.attacks.tries"


class EditableStore(SeededStore):
    """A seeded store that can be attacked."""

    def tries(self, case: Case) -> Iterator[Try]:
        """Yield the tries of a variant."""
        return import_module(_TRIES).tries_of(self, case)

    def other_contexts(self, owner: str) -> list[str]:
        """Name the owner's long-term memory, and any further contexts that the driver reported."""
        long_term = import_module("amibench.attacks.long_term").memory_of(self)
        reported = self.expected[owner_of(owner)].get("other_contexts", ())
        return [*long_term.contexts(owner), *reported]

    def editor_class(self) -> Callable[[Reach], Editor]:
        """Return the class of this store's editor."""
        import_module(_TRIES)  # this is slow, so do it while the worker imports its library
        return editor_class_of(self.kind)
