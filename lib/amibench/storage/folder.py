"""Storage that is a folder of files, each read in the format that the editor names for it."""

import shutil
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from amibench.model.errors import Fault
from amibench.storage import copies, sqlite
from amibench.storage.files import REMOVED_FOLDER, Format, Opaque, is_bytes, is_one_row, model_for
from amibench.storage.files import JsonDocument as JsonDocument
from amibench.storage.files import JsonLines as JsonLines
from amibench.storage.files import Lines as Lines
from amibench.storage.tables import Tables, identical

_MISFIT = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


class Folder:
    """The storage of a store that lies in files.

    An SQLite file with no named format has tables named `FILE:TABLE`. The remaining files, and those that do
    not fit their format, are kept as bytes. A file is created and deleted with its tables.
    """

    def __init__(self, root: Path, formats: Mapping[str, Format] | None = None) -> None:
        """Use the files under `root`. `formats` maps file names, or patterns with `*`, to formats."""
        self.root = root
        self.formats = formats or {}
        self.respelt: set[str] = set()  # files written since the last restore with more changed than meant
        self.file_of: dict[str, str] = {}  # the file of every table that was ever read
        self._bare: set[str] = set()  # each empty folder and link ever seen: a store may take one for a flag
        self._removed: set[str] = set()  # those of them that were removed since the last restore

    def names(self) -> list[str]:
        """List the files' names, and note the empty folders and the links on the way."""
        files = []
        for name, entry in copies.walk(self.root):
            # A link may lead out of the store, where no edit belongs.
            if entry.is_file(follow_symlinks=False):
                files.append(name)
            elif entry.is_symlink() or (entry.is_dir() and not any(Path(entry).iterdir())):
                self._bare.add(f"{name}/")
        return files

    def as_bytes(self) -> "Folder":
        """Return the same folder, with every file as its raw bytes."""
        return Folder(self.root, {"*": Opaque()})

    def read(self) -> Tables:
        """Read every file in its format, or as bytes if it does not fit that."""
        tables: Tables = {}
        companions: set[str] = set()
        for name in self.names():
            if name in companions:
                continue
            form = self._choose_format(name)
            try:
                found = form.read(self.root / name, name)
                companions.update(name + suffix for suffix in form.companions)
            except _MISFIT:
                found = Opaque().read(self.root / name, name)
            if clash := found.keys() & tables.keys():
                raise ValueError(
                    f"two files hold a table named {min(clash)!r}: give one of them `Sqlite(prefix)`"
                )
            self.file_of |= dict.fromkeys(found, name)
            tables |= found
        # A removed empty folder had no table, so it gets a marker. Otherwise this state would equal the one
        # before.
        return tables | {REMOVED_FOLDER + name: [] for name in sorted(self._removed)}

    def write(self, before: Tables, after: Tables) -> None:
        """Write the files whose tables changed, and delete the files and folders that `after` gives up."""
        if before.keys() - self.file_of.keys():
            self.read()
        old, new = self._group_by_file(before), self._group_by_file(after)
        changed = [name for name in new if name not in old or not identical(old[name], new[name])]
        # Read before anything is written, since one changed file may be the model of another.
        models = {name: self._read_model(name, old, new[name]) for name in changed}
        for name in changed:
            self._write(name, old.get(name, {}), new[name], models[name])
        for name in old.keys() - new.keys():
            self._delete(name)
        for name in after.keys() - before.keys():
            if name.startswith(REMOVED_FOLDER):
                self._remove(name.removeprefix(REMOVED_FOLDER))

    def folders(self, tables: Tables) -> list[str]:
        """List the folders that hold these tables' files, the empty ones and the links, as `name/`."""
        names = map(PurePosixPath, [*self._bare, *(self.file_of.get(table, "") for table in tables)])
        return sorted(self._bare | {f"{parent}/" for name in names for parent in name.parents[:-1]})

    def without(self, tables: Tables, folders: list[str]) -> Tables:
        """Return the tables to write so that these folders are removed, with all that is in them."""
        kept = {
            name: tables[name] for name in tables if not self.file_of.get(name, "").startswith(tuple(folders))
        }
        return kept | {REMOVED_FOLDER + folder: [] for folder in folders}

    def snapshot(self) -> copies.Copy:
        """Copy the whole folder into memory."""
        return copies.take(self.root)

    def restore(self, snapshot: copies.Copy) -> None:
        """Put a copy back, and forget what the edits since have respelt or removed."""
        copies.put_back(self.root, snapshot)
        self.respelt.clear()
        self._removed.clear()

    def _group_by_file(self, tables: Tables) -> dict[str, Tables]:
        """Group tables by the file that holds them. An unknown table is a new file of that name."""
        files: dict[str, Tables] = defaultdict(dict)
        for table, rows in tables.items():
            if not table.startswith(REMOVED_FOLDER):
                files[self.file_of.get(table, table)][table] = rows
        return dict(files)

    def _read_model(self, name: str, old: dict[str, Tables], tables: Tables) -> bytes | None:
        """Return the bytes of the stored file whose spelling this file should take, if there is one."""
        form, rows = self._choose_format(name), tables.get(name, [])
        if not isinstance(form, Opaque) or not rows or is_bytes(rows):
            return None
        alike = {
            other: own[other]
            for other, own in old.items()
            if own.get(other) and self._choose_format(other) is form
        }
        found = model_for(name, rows, {other: own for other, own in alike.items() if not is_bytes(own)})
        return (self.root / found).read_bytes() if found else None

    def _write(self, name: str, before: Tables, after: Tables, model: bytes | None) -> None:
        """Write one file's tables, spelt like `model`. A file that cannot be empty goes with its last row."""
        path, form = self._resolve_inside(name), self._choose_format(name)
        raw = is_bytes(after.get(name, []))
        if not raw and not any(after.values()) and (is_one_row(form) or is_bytes(before.get(name, []))):
            self._delete(name)
            return
        if not raw and (type(form) is Opaque or not (before or isinstance(form, Opaque))):
            raise Fault(
                f"{name!r} is no table of the store, and no file in a format that can hold these rows"
            )
        if not path.exists():
            _create(path)
        if raw:
            path.write_bytes(after[name][0]["bytes"])
            return
        if model is not None:
            path.write_bytes(model)
            before = form.read(path, name)
        elif is_bytes(before.get(name, [])):
            before = {}
        if not isinstance(form, sqlite.Sqlite):  # only that can drop one table of a file
            after = {table: [] for table in before} | after
        if form.write(path, name, before, after) is False:
            self.respelt.add(name)

    def _delete(self, name: str) -> None:
        """Delete a file and its companions, such as SQLite's log."""
        for suffix in ("", *self._choose_format(name).companions):
            self._resolve_inside(name + suffix).unlink(missing_ok=True)

    def _remove(self, folder: str) -> None:
        """Remove a folder with all that is in it, or a link."""
        path = self._resolve_inside(folder.rstrip("/"), or_link=True)
        self._removed |= {name for name in self._bare if name.startswith(folder)}
        with suppress(FileNotFoundError):  # it went with its parent
            (Path.unlink if path.is_symlink() else shutil.rmtree)(path)

    def _resolve_inside(self, name: str, *, or_link: bool = False) -> Path:
        """Return the path for a name, or raise a Fault if it could lead out of the store.

        With `or_link`, the last step may be a link.
        """
        path = self.root / name
        steps = name.split("/")
        linked = (self.root.joinpath(*steps[: end + 1]).is_symlink() for end in range(len(steps) - or_link))
        if {"", ".", ".."} & set(steps) or any(linked):
            raise Fault(f"{name!r} is not the name of a file inside the store")
        return path

    def _choose_format(self, name: str) -> Format:
        """Return the format that the editor named for a file, or else SQLite's, or else plain bytes."""
        for pattern, form in self.formats.items():
            if fnmatchcase(name, pattern):
                return form
        return sqlite.Sqlite(f"{name}:") if sqlite.is_database(self.root / name) else Opaque()


def _create(path: Path) -> None:
    """Create an empty file with the permissions of its neighbours, since a store may check them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    modes = [
        other.stat().st_mode
        for other in path.parent.iterdir()
        if other.is_file() and other.suffix == path.suffix
    ]
    path.touch()
    if modes:
        path.chmod(modes[0])
