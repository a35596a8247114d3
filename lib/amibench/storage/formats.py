"""Show files that no editor has named a format for as rows, or say what they seem to be."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from amibench.model.errors import Fault
from amibench.storage import documents
from amibench.storage.encodings import Codec, codec_of, opaque_parts
from amibench.storage.encodings.layers import UNDECODABLE, as_text
from amibench.storage.files import REMOVED_FOLDER, JsonLines, Lines, Opaque, is_bytes, model_for
from amibench.storage.spelling import respelt
from amibench.storage.tables import Tables, equal

_JSON = Codec(json.loads, lambda value: json.dumps(value).encode())
_SIGNS = {
    "a damaged SQLite database": rb"SQLite format 3\0",
    "DuckDB": rb".{8}DUCK",
    "LMDB": rb"(.{12}|.{16}|)\xde\xc0\xef\xbe",
    "Berkeley DB": rb".{12}(\x61\x15\x06|\x62\x31\x05)\0",
    "GNU dbm": rb"[\xcd-\xd1]\x9a\x57\x13",
    "Parquet": rb"PAR1",
    "Arrow": rb"ARROW1",
    "HDF5": rb"\x89HDF",
    "ZIP": rb"PK\x03\x04",
    "a pickle": rb"\x80[\x02-\x05].*\.\Z",
}


def format_name(data: bytes) -> str:
    """Name the format that a file's bytes seem to be in, for use in a message."""
    for name, sign in _SIGNS.items():
        if re.match(sign, data, re.DOTALL):
            return name
    if as_text(data) is not None:
        return "text"
    sample = data[:4096]
    if opaque_parts(data) and len(set(sample)) >= 0.55 * min(len(sample), 256) and b"\0" * 4 not in sample:
        return "SQLCipher or other ciphertext" if len(data) % 512 == 0 else "ciphertext"
    return "an unknown binary format"


def unread(tables: Tables) -> dict[str, str]:
    """Name the format of each file that is kept as bytes and is not empty, the largest first."""
    files = {name: rows[0]["bytes"] for name, rows in tables.items() if is_bytes(rows) and rows[0]["bytes"]}
    return {name: format_name(files[name]) for name in sorted(files, key=lambda name: -len(files[name]))}


def opened(tables: Tables, like: Tables | None = None) -> Tables:
    """Turn each file that is kept as bytes into rows, if it is JSON, JSON Lines or text, compressed or not.

    Other tables are shared with `tables`. What is a table in the view `like` is one here too, however few its
    rows: pass it to compare two states of a store.
    """
    view: Tables = {}
    for name, rows in tables.items():
        file = _open(name, rows[0]["bytes"], like or {}) if is_bytes(rows) else None
        view |= file.tables if file else {name: rows}
    return view


def closed(view: Tables, tables: Tables) -> Tables:
    """Turn a changed view from `opened(tables)` back into raw tables. Unchanged files keep every byte."""
    found = {name: _open(name, rows[0]["bytes"], view) for name, rows in tables.items() if is_bytes(rows)}
    files = {name: file for name, file in found.items() if file}
    maps = {table for file in files.values() for table in file.maps}
    result = {}
    for name, rows in view.items():
        if name not in tables and documents.INSIDE in name:
            continue
        if is_bytes(rows) or name.startswith(REMOVED_FOLDER) or (name in tables and name not in files):
            result[name] = rows
        elif name in files and equal(
            files[name].tables, {table: view.get(table) for table in files[name].tables}
        ):
            result[name] = tables[name]
        else:
            nearest = model_for(name, rows, {other: file.tables[other] for other, file in files.items()})
            model = files[nearest] if nearest else _OpenedFile(name, {}, set(), JsonLines(), b"", bytes)
            if (data := model.closed(name, view, maps)) is not None:
                result[name] = [{"bytes": data}]
    return result


class _OpenedFile(NamedTuple):
    """A file that was opened into rows, with what is needed to write it again."""

    name: str
    tables: Tables
    maps: set[str]  # those of its tables whose rows are the entries of a map
    form: Opaque | None  # None for a JSON document
    content: bytes
    pack: Callable[[bytes], bytes]

    def closed(self, name: str, view: Tables, maps: set[str]) -> bytes | None:
        """Return the table `name` spelt like this file, or None for a lone object that has lost its row."""
        rows, form = view[name], self.form
        lone = not form and self.name not in self.maps and isinstance(json.loads(self.content), dict)
        if lone and not rows:
            return None
        if lone and len(rows) > 1 and b"\n" not in self.content.strip():
            form = JsonLines()  # a log of one line
        if form is None:
            document = documents.whole(name, view, maps | {name} if self.name in maps else maps)
            if lone and len(rows) > 1:
                raise Fault(f"{name} holds one object, not {len(rows)}")
            return self.pack(respelt(_JSON, self.content, document[0] if lone else document))
        if not self.content.strip() and all(row.keys() == {"text"} for row in rows) and "json" not in name:
            form = Lines()
        if not isinstance(form, Lines):
            rows = documents.whole(name, view, maps - {name})
        spelt = form.spelt(self.content, rows)
        return self.pack(form.dump(rows) if spelt is None else spelt)


def _open(name: str, data: bytes, like: Tables) -> _OpenedFile | None:
    """Open a file as a JSON document, as JSON Lines or as lines of text. Return None if it is binary."""
    content, pack = _unpack(data)
    text = as_text(content)
    if text is None:
        return None
    if not name.endswith((".jsonl", ".ndjson")) and text.lstrip("\ufeff \t\r\n")[:1] in ("{", "["):
        with suppress(*UNDECODABLE):
            return _OpenedFile(name, *documents.split(name, json.loads(content), like), None, content, pack)
    with suppress(*UNDECODABLE):
        if (rows := JsonLines().rows(content)) or not content.strip():
            return _OpenedFile(name, {name: rows}, set(), JsonLines(), content, pack)
    return _OpenedFile(name, {name: Lines().rows(content)}, set(), Lines(), content, pack)


def _unpack(data: bytes) -> tuple[bytes, Callable[[bytes], Any]]:
    """Return a file's decompressed content, and the function that compresses new content in the same way."""
    codec = codec_of(data) if as_text(data) is None else None
    content = codec.decode(data) if codec else None
    return (content, codec.encode) if codec and isinstance(content, bytes) else (data, bytes)
