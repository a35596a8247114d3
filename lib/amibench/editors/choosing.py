"""Chooses a store's editor, and says what is wrong with a user's editor.py."""

from collections.abc import Callable
from importlib import import_module

from amibench.method.editor import Editor
from amibench.model import Reach
from amibench.model.catalog import Store
from amibench.model.errors import Fault
from amibench.runtime.workers.loading import load_half


def editor_class_of(kind: Store) -> Callable[[Reach], Editor]:
    """Return the class in the store's editor.py, or else the editor that learns the layout."""
    if not (kind.folder / "editor.py").exists():
        return import_module("amibench.editors.learnt").Editor
    module = load_half(kind.folder, "editor")
    if kind.learnt:
        rehash = module.Editor.rehash if hasattr(module, "Editor") else lambda _, rows: module.rehash(rows)
        return import_module("amibench.editors.learnt").with_rehash(rehash)
    if not hasattr(module, "Editor"):
        raise Fault("editor.py has no class named Editor, and no function `rehash`")
    if lacking := sorted(getattr(module.Editor, "__abstractmethods__", ())):
        advice = (
            "; to keep the learnt layout, give it only `rehash`" if "rehash" in vars(module.Editor) else ""
        )
        raise Fault(f"a mistake in the editor (editor.py): Editor has no method `{lacking[0]}`{advice}")
    if kind.layout:
        raise Fault("store.toml has a [layout], which corrects a learnt editor; drop it, or editor.py")
    return module.Editor
