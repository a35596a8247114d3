"""The ladder keeps SqliteSaver's tables. To the editor a tag is one more column of content."""

from amibench.stores.langgraph_sqlite.editor import Editor

__all__ = ["Editor"]
