"""Storage that is a folder of files, each read in the format that the editor names for it."""

import json
import os
import shutil
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from amibench.model import canonical
from amibench.storage.tables import Cells, Tables


class Format(Protocol):
    companions: tuple[str, ...]  # suffixes of files that are read with the main one

    def read(self, path: Path, name: str) -> Tables: ...

    def write(self, path: Path, name: str, before: Tables, after: Tables) -> None: ...


class Opaque:
    """A file in no known format: one row, with its bytes."""

    companions: tuple[str, ...] = ()

    def read(self, path: Path, name: str) -> Tables:
        return {name: self.parse(path.read_bytes())}

    def write(self, path: Path, name: str, before: Tables, after: Tables) -> None:
        path.write_bytes(self.dump(after[name]))

    def parse(self, data: bytes) -> list[Cells]:
        return [{"bytes": data}]

    def dump(self, rows: list[Cells]) -> bytes:
        return b"".join(row["bytes"] for row in rows)


class Lines(Opaque):
    """A text file: one row for each line, in the column `text`."""

    def parse(self, data: bytes) -> list[Cells]:
        return [{"text": line.decode()} for line in data.splitlines()]

    def dump(self, rows: list[Cells]) -> bytes:
        return "".join(row["text"] + "\n" for row in rows).encode()


class JsonLines(Opaque):
    """One JSON object for each line; its keys are the columns."""

    def parse(self, data: bytes) -> list[Cells]:
        return [json.loads(line) for line in data.splitlines() if line.strip()]

    def dump(self, rows: list[Cells]) -> bytes:
        return "".join(json.dumps(row) + "\n" for row in rows).encode()


class JsonDocument(Opaque):
    """A JSON file. `shape` says what its rows are: the objects of a `list`, the objects of a `map`
    (with their key in the column `$key`), or the one `object` itself."""

    def __init__(self, shape: str = "list") -> None:
        if shape not in ("list", "map", "object"):
            raise ValueError(f"shape is 'list', 'map' or 'object', not {shape!r}")
        self.shape = shape

    def parse(self, data: bytes) -> list[Cells]:
        document = json.loads(data)
        if self.shape == "map":
            return [{"$key": key, **entry} for key, entry in document.items()]
        return document if self.shape == "list" else [document]

    def dump(self, rows: list[Cells]) -> bytes:
        document: Any = rows[0] if self.shape == "object" else rows
        if self.shape == "map":
            document = {row["$key"]: {key: row[key] for key in row if key != "$key"} for row in rows}
        return json.dumps(document).encode()


class _Saved(NamedTuple):
    path: Path
    stat: os.stat_result
    content: bytes | Path | None  # a file, a link's target, or a folder


class Folder:
    """`formats` maps file names, or patterns with `*`, to formats. Other files are kept as bytes."""

    def __init__(self, root: Path, formats: Mapping[str, Format] | None = None) -> None:
        self.root = root
        self.formats = formats or {}
        self._file_of: dict[str, str] = {}  # of every table that was ever read

    def names(self) -> list[str]:
        return [path.relative_to(self.root).as_posix() for path in self._walk() if _is_plain_file(path)]

    def read(self) -> Tables:
        names = self.names()
        companions = {name + suffix for name in names for suffix in self._format(name).companions}
        tables: Tables = {}
        for name in names:
            if name not in companions:
                found = self._format(name).read(self.root / name, name)
                if clash := found.keys() & tables.keys():
                    raise ValueError(f"two files hold a table named {min(clash)!r}")
                self._file_of |= dict.fromkeys(found, name)
                tables |= found
        return tables

    def write(self, before: Tables, after: Tables) -> None:
        if before.keys() - self._file_of.keys():
            self.read()
        for name in dict.fromkeys(self._file_of[table] for table in before):
            own = [table for table in before if self._file_of[table] == name]
            old, new = ({table: side.get(table, []) for table in own} for side in (before, after))
            if canonical(old) != canonical(new):
                self._format(name).write(self.root / name, name, old, new)

    def snapshot(self) -> list[_Saved]:
        saved = []
        for path in self._walk():
            if path.is_symlink():
                saved.append(_Saved(path, path.lstat(), path.readlink()))
            elif path.is_file() or path.is_dir():
                saved.append(_Saved(path, path.stat(), path.read_bytes() if path.is_file() else None))
        return saved

    def restore(self, snapshot: list[_Saved]) -> None:
        shutil.rmtree(self.root)
        self.root.mkdir()
        for path, stat, content in snapshot:
            if isinstance(content, Path):
                path.symlink_to(content)
            elif content is None:
                path.mkdir(stat.st_mode | 0o700)
            else:
                path.write_bytes(content)
                path.chmod(stat.st_mode)
                # A store that watches modification times must not take a restore for an edit.
                os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))

    def _walk(self) -> list[Path]:
        return sorted(
            Path(top, name) for top, folders, files in os.walk(self.root) for name in folders + files
        )

    def _format(self, name: str) -> Format:
        return next((form for pattern, form in self.formats.items() if fnmatchcase(name, pattern)), Opaque())


def _is_plain_file(path: Path) -> bool:
    # A link may lead out of the store, where no edit belongs.
    return path.is_file() and not path.is_symlink()
