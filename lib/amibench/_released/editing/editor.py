from amibench.method.editor import Editor, Head, Record
from amibench.storage.tables import Row

__all__ = ["Editor", "Head", "Record", "Row"]
