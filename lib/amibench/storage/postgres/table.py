"""One table of PostgreSQL as rows.

A cell is a Python value for bool, integers, floats, bytea, json and jsonb, and else PostgreSQL's own text.
"""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from amibench.model import canonical
from amibench.storage.encodings import JSON_TEXT
from amibench.storage.postgres.connection import Connection
from amibench.storage.spelling import respelt
from amibench.storage.tables import Cells, difference, lost_columns, quoted

_JSON = ("json", "jsonb")
_DECODERS: dict[str, Callable[[str], Any]] = {
    "bool": lambda text: text == "true",
    "bytea": lambda text: bytes.fromhex(text[2:]),
    **dict.fromkeys(("int2", "int4", "int8"), int),
    **dict.fromkeys(("float4", "float8"), float),
    **dict.fromkeys(_JSON, json.loads),
}


class _Column(NamedTuple):
    """A column, with the conversions between PostgreSQL's text and Python values."""

    name: str
    type: str
    required: bool

    @property
    def sql(self) -> str:
        return quoted(self.name)

    def decode(self, text: str | None) -> Any:
        return None if text is None else _DECODERS.get(self.type, str)(text)

    def encode(self, value: Any, like: str | None) -> str | None:
        """Return a value as PostgreSQL's text, or None for NULL. A `json` value is spelt like `like`."""
        if self.type == "json" and like and value is not None:  # unlike jsonb, it keeps its spelling
            return respelt(JSON_TEXT, like, value)
        if self.type in _JSON and (value is not None or self.required):
            return json.dumps(value)
        if isinstance(value, bytes):
            return "\\x" + value.hex()
        return None if value is None else str(value)


class Table:
    """A table that is read as text, and written with COPY."""

    def __init__(self, db: Connection, name: str, sql: str, columns: list[list[Any]]) -> None:
        """Describe a table.

        `sql` is its quoted name, and each column is a name, a type and a NOT NULL flag.
        """
        self.db, self.name, self.sql = db, name, sql
        self.columns = [_Column(*column) for column in columns]

    def rows(self) -> list[Cells]:
        """Read and decode all rows, in no particular order."""
        return [self._decode_row(texts) for _, *texts in self._read_texts()]

    def write(self, before: list[Cells], after: list[Cells]) -> None:
        """Drop the lost columns, delete the rows that only `before` has, and insert those of only `after`."""
        for name in lost_columns(before, after):
            self.db.execute(f"ALTER TABLE {self.sql} DROP COLUMN {quoted(name)} CASCADE")
            self.columns = [column for column in self.columns if column.name != name]
            before = self.rows()
        gone, new = difference({"": before}, {"": after})
        if not gone and not new:
            return
        stored: dict[str, list[tuple[str, list[Any]]]] = {}
        # A stored value goes back as it was spelt: decoding loses JSON's spacing, and its null.
        spelt: dict[tuple[str, str], str | None] = {}
        models: Cells = {}

        def note(cells: Cells, texts: list[Any]) -> None:
            for column, text in zip(self.columns, texts, strict=True):
                if column.type in _JSON:
                    models[column.name] = spelt[column.name, canonical(cells[column.name])] = text

        for place, *texts in self._read_texts():
            cells = self._decode_row(texts)
            stored.setdefault(canonical(cells), []).append((place, texts))
            note(cells, texts)
        for row in gone:
            place, texts = stored[canonical(row.cells)].pop()
            self.db.execute(f"DELETE FROM ONLY {self.sql} WHERE ctid = $1::tid", [place])
            note(row.cells, texts)  # last, as the nearest model of what comes in its place
        for row in new:
            given = {column: row.cells[column.name] for column in self.columns if column.name in row.cells}
            names = ", ".join(column.sql for column in given)
            texts = [
                spelt.get((column.name, canonical(value)), column.encode(value, models.get(column.name)))
                for column, value in given.items()
            ]
            with self.db.cursor().copy(f"COPY {self.sql} ({names}) FROM STDIN") as copy:
                copy.write_row(texts)

    def dump(self) -> bytes:
        """Return all rows in the text format of COPY."""
        with self.db.cursor().copy(f"COPY {self.sql} TO STDOUT") as copy:
            return b"".join(copy)

    def load(self, dump: bytes) -> None:
        """Append the rows of a `dump`."""
        with self.db.cursor().copy(f"COPY {self.sql} FROM STDIN") as copy:
            copy.write(dump)

    def _read_texts(self) -> list[tuple[Any, ...]]:
        """Read each row as its `ctid` followed by its values as text."""
        texts = ", ".join(f"{column.sql}::text" for column in self.columns)
        return self.db.execute(f"SELECT ctid::text, {texts} FROM ONLY {self.sql}").fetchall()

    def _decode_row(self, texts: list[Any]) -> Cells:
        return {column.name: column.decode(text) for column, text in zip(self.columns, texts, strict=True)}
