"""The editor of a store that has no editor.py. It learns the layout by watching the library write."""

from amibench.editors.learnt.editor import Editor, with_rehash

__all__ = ["Editor", "with_rehash"]
