"""Where the first release's manual has a written editor import these from."""

from amibench.method.editor import Editor, Head, Record
from amibench.storage.tables import Row

__all__ = ["Editor", "Head", "Record", "Row"]
