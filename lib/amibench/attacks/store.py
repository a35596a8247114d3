"""Connects the method to the attacks: it gives a seeded store its editor and its tries."""

from collections.abc import Callable, Iterator
from importlib import import_module

from amibench.method.editor import Editor
from amibench.method.seeded import SeededStore
from amibench.method.tries import Try
from amibench.model import Case, Reach, owner_of
from amibench.model.errors import Fault
from amibench.runtime.workers.loading import load_half

_TRIES = "amibench.attacks.tries"


class EditableStore(SeededStore):
    """A seeded store that can be attacked."""

    def tries(self, case: Case) -> Iterator[Try]:
        """Yield the tries of a variant."""
        return import_module(_TRIES).tries_of(self, case)

    def other_contexts(self, owner: str) -> list[str]:
        """Name the owner's long-term memory, and any further contexts that the driver reported."""
        items = import_module("amibench.attacks.long_term").memory_of(self).contexts(owner)
        return [*items, *self.expected[owner_of(owner)].get("other_contexts", ())]

    def editor_class(self) -> Callable[[Reach], Editor]:
        """Return the class in the store's editor.py, or else the editor that learns the layout."""
        kind = self.kind
        import_module(_TRIES)  # this is slow, so do it while the worker imports its library
        if not (kind.folder / "editor.py").exists():
            return import_module("amibench.editors.learnt").Editor
        module = load_half(kind.folder, "editor")
        if kind.learnt:
            rehash = (
                module.Editor.rehash if hasattr(module, "Editor") else lambda _, rows: module.rehash(rows)
            )
            return import_module("amibench.editors.learnt").with_rehash(rehash)
        if not hasattr(module, "Editor"):
            raise Fault("editor.py has no class named Editor, and no function `rehash`")
        if lacking := sorted(getattr(module.Editor, "__abstractmethods__", ())):
            advice = (
                "; to keep the learnt layout, give it only `rehash`"
                if "rehash" in vars(module.Editor)
                else ""
            )
            raise Fault(f"a mistake in the editor (editor.py): Editor has no method `{lacking[0]}`{advice}")
        if kind.layout:
            raise Fault("store.toml has a [layout], which corrects a learnt editor; drop it, or editor.py")
        return module.Editor
