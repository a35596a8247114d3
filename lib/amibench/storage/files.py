"""The formats of a file. Each shows it as tables, and writes it without changing what was not meant."""

import codecs
import json
from pathlib import Path, PurePosixPath
from typing import Any, Protocol

from amibench.model import canonical
from amibench.storage.encodings import Codec
from amibench.storage.spelling import as_stored
from amibench.storage.tables import Cells, Tables, equal

KEY = "$key"
REMOVED_FOLDER = "(removed) "  # begins the name of an empty table that asks for a folder's removal


class Format(Protocol):
    """A way to read a file as tables, and to write changed tables back."""

    companions: tuple[str, ...]  # suffixes of files that are read with the main one

    def read(self, path: Path, name: str) -> Tables:
        """Return the file's tables. Raises ValueError if the file is not in this format."""

    def write(self, path: Path, name: str, before: Tables, after: Tables) -> bool | None:
        """Turn the file's `before` into `after`. Return False if that changed bytes that were not meant."""


def is_bytes(rows: list[Cells]) -> bool:
    """Tell whether this table is a file that is kept as bytes."""
    return len(rows) == 1 and rows[0].keys() == {"bytes"} and isinstance(rows[0]["bytes"], bytes)


class Opaque:
    """A file in no known format: one row, with its bytes. For a format, override `parse` and `dump`."""

    companions: tuple[str, ...] = ()

    def parse(self, data: bytes) -> list[Cells]:
        """Turn a file's bytes into rows."""
        return [{"bytes": data}]

    def dump(self, rows: list[Cells]) -> bytes:
        """Turn rows into a file's bytes."""
        return b"".join(row["bytes"] for row in rows)

    def read(self, path: Path, name: str) -> Tables:
        """Return the file as one table, under the file's name."""
        return {name: self.rows(path.read_bytes())}

    def write(self, path: Path, name: str, before: Tables, after: Tables) -> bool | None:
        """Write the rows in the file's own spelling. Return False if they had to be dumped afresh."""
        spelt = self.spelt(path.read_bytes(), after[name]) if before else self.dump(after[name])
        path.write_bytes(self.dump(after[name]) if spelt is None else spelt)
        return spelt is not None

    def rows(self, data: bytes) -> list[Cells]:
        """Parse the bytes, and raise ValueError unless that gives a list of dicts."""
        rows = self.parse(data)
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise ValueError("it holds something other than a list of objects")
        return rows

    def spelt(self, stored: bytes, rows: list[Cells]) -> bytes | None:
        """Return these rows in the spelling of `stored`, or None if that spelling cannot be kept."""
        return as_stored(Codec(self.parse, self.dump), stored, _order_columns(self.parse(stored), rows))


class Lines(Opaque):
    """A text file: one row for each line, in the column `text`."""

    def parse(self, data: bytes) -> list[Cells]:
        """Split UTF-8 into lines, without a byte order mark or line ends."""
        return [{"text": line.decode()} for line in data.removeprefix(codecs.BOM_UTF8).splitlines()]

    def dump(self, rows: list[Cells]) -> bytes:
        """Join the rows' texts, ending each with a newline."""
        return "".join(row["text"] + "\n" for row in rows).encode()


class JsonLines(Opaque):
    """One JSON object for each line; its keys are the columns."""

    def parse(self, data: bytes) -> list[Cells]:
        """Decode each line that is not blank."""
        return [json.loads(line) for line in data.removeprefix(codecs.BOM_UTF8).splitlines() if line.strip()]

    def dump(self, rows: list[Cells]) -> bytes:
        """Encode each row as one line of JSON."""
        return "".join(json.dumps(row) + "\n" for row in rows).encode()


class JsonDocument(Opaque):
    """A JSON file.

    `shape` says what its rows are: the objects of a `list`, the objects of a `map` (with their key in the
    column `$key`), or the one `object` itself.
    """

    def __init__(self, shape: str = "list") -> None:
        """Set the shape, which is "list", "map" or "object"."""
        if shape not in ("list", "map", "object"):
            raise ValueError(f"shape is 'list', 'map' or 'object', not {shape!r}")
        self.shape = shape

    def parse(self, data: bytes) -> list[Cells]:
        """Decode the document, and return the rows that its shape gives."""
        document = json.loads(data)
        if self.shape == "map":
            return [{KEY: key, **entry} for key, entry in document.items()]
        return document if self.shape == "list" else [document]

    def dump(self, rows: list[Cells]) -> bytes:
        """Encode the rows as a document of this shape."""
        document: Any = rows[0] if self.shape == "object" else rows
        if self.shape == "map":
            document = {row[KEY]: {key: row[key] for key in row if key != KEY} for row in rows}
        return json.dumps(document).encode()


def is_one_row(form: Format) -> bool:
    """Tell whether a file in this format always has one row, and so is deleted with that row."""
    return type(form) is Opaque or (isinstance(form, JsonDocument) and form.shape == "object")


def model_for(name: str, rows: list[Cells], files: dict[str, list[Cells]]) -> str | None:
    """Choose the file to spell this one like: the source of a copy, else itself, else the most similar."""
    path = PurePosixPath(name)

    def nearness(other: str) -> tuple[bool, ...]:
        same_kind = PurePosixPath(other).suffix == path.suffix
        copied = same_kind and bool(rows) and equal(files[other], rows)
        same_columns = bool(rows and files[other]) and files[other][0].keys() == rows[0].keys()
        return copied, other == name, same_kind, same_columns, PurePosixPath(other).parent == path.parent

    return max(reversed(files), key=nearness, default=None)


def _order_columns(stored: list[Cells], rows: list[Cells]) -> list[Cells]:
    """Put each row's columns in the order of the stored row that it copies, or of rows like it.

    An editor builds a row's columns in any order, which a hash over the file's bytes would notice.
    """
    orders = dict.fromkeys(map(tuple, stored))
    usual = {frozenset(order): order for order in orders}
    # Only where the file has several orders for the same columns must the source be looked for.
    sources = {canonical(row): tuple(row) for row in stored} if len(usual) < len(orders) else {}
    unchanged = set(map(repr, stored)) if sources else set()

    def order_of(row: Cells) -> tuple[str, ...]:
        if sources and repr(row) not in unchanged and canonical(row) in sources:
            return sources[canonical(row)]
        return tuple(row) if tuple(row) in orders else usual.get(frozenset(row), tuple(row))

    return [{column: row[column] for column in order_of(row)} for row in rows]
