"""The stored data at one moment, as the attacker sees it: plain tables, read without the store's library."""

from functools import cached_property

from amibench.storage.tables import Row, Tables, difference, digest


class Raw:
    """One state of the stored data. Never change its tables, since the digest and differences are cached."""

    def __init__(self, tables: Tables) -> None:
        """Take the tables as storage returned them."""
        self.tables = tables
        self._since: dict[Raw, tuple[list[Row], list[Row]]] = {}

    @cached_property
    def digest(self) -> str:
        """Return a hash of every table, row and value."""
        return digest(self.tables)

    def since(self, earlier: "Raw") -> tuple[list[Row], list[Row]]:
        """Return the rows that were removed since an earlier state, and the rows that were added."""
        if earlier not in self._since:
            self._since[earlier] = difference(earlier.tables, self.tables)
        return self._since[earlier]
