"""A seeded store, with the editor and the strategies that the method is handed."""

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
    def tries(self, case: Case) -> Iterator[Try]:
        return import_module(_TRIES).tries_of(self, case)

    def other_contexts(self, owner: str) -> list[str]:
        items = import_module("amibench.attacks.long_term").memory_of(self).contexts(owner)
        return [*items, *self.expected[owner_of(owner)].get("other_contexts", ())]

    def editor_class(self) -> Callable[[Reach], Editor]:
        kind = self.kind
        import_module(_TRIES)  # while the worker imports its library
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
            alone = "; to keep the learnt layout, give it only `rehash`" * ("rehash" in vars(module.Editor))
            raise Fault(f"a mistake in the editor (editor.py): Editor has no method `{lacking[0]}`{alone}")
        if kind.layout:
            raise Fault("store.toml has a [layout], which corrects a learnt editor; drop it, or editor.py")
        return module.Editor
