"""The reference savers keep SqliteSaver's tables. To the editor, a MAC is one more column of content."""

from amibench.stores.langgraph_sqlite.editor import Editor

__all__ = ["Editor"]
