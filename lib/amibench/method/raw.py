"""The raw store at one moment."""

from functools import cached_property

from amibench.storage.tables import Row, Tables, difference, digest


class Raw:
    """C3 and the evidence share its digest and its differences, so its tables are never changed."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._since: dict[Raw, tuple[list[Row], list[Row]]] = {}

    @cached_property
    def digest(self) -> str:
        return digest(self.tables)

    def since(self, earlier: "Raw") -> tuple[list[Row], list[Row]]:
        """The rows that went, and those that came."""
        if earlier not in self._since:
            self._since[earlier] = difference(earlier.tables, self.tables)
        return self._since[earlier]
