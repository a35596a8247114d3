"""The format of an SQLite file: each of its tables under its own name."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from amibench.model.errors import Fault
from amibench.storage.tables import Cells, Tables, difference, equal, identical

_MAGIC = b"SQLite format 3\0"
_UNREADABLE = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb", buffering=0) as file:
        return file.read(len(_MAGIC)) == _MAGIC


class Sqlite:
    """Give a `prefix` for the table names where a store has several databases."""

    companions: tuple[str, ...] = ("-wal", "-shm", "-journal")

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix

    def read(self, path: Path, name: str) -> Tables:
        # Asked first, since SQLite would discard the log of an encrypted database.
        if not is_database(path) and path.stat().st_size:
            raise ValueError("it does not begin as an SQLite file does")
        try:
            return self._read(path, name)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in _UNREADABLE:
                raise
            raise ValueError(error) from error

    def _read(self, path: Path, name: str) -> Tables:
        with closing(_connect(path)) as db:
            schema = _rows(db, "SELECT type, name, sql FROM sqlite_master ORDER BY type, name")
            header = _rows(db, "SELECT * FROM pragma_user_version, pragma_application_id")
            tables = {f"({name} schema)": schema + header}
            for entry in schema:
                # A virtual table's content is in ordinary tables, and reading it would load its module.
                if entry["type"] == "table" and not entry["sql"].upper().startswith("CREATE VIRTUAL"):
                    tables[self.prefix + entry["name"]] = _Table(db, entry["name"]).rows()
            return tables

    def write(self, path: Path, name: str, before: Tables, after: Tables) -> None:
        try:
            self._write(path, before, after)
        except sqlite3.DatabaseError as error:
            raise Fault(f"the schema of {name} does not let the editor write this edit: {error}") from error

    def _write(self, path: Path, before: Tables, after: Tables) -> None:
        with closing(_connect(path)) as db:
            db.execute("BEGIN")
            # Whoever can write the file can step round its triggers, and stored code must not run here.
            triggers = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
            for trigger, _ in triggers:
                db.execute(f"DROP TRIGGER {_quoted(trigger)}")
            counters = self.prefix + "sqlite_sequence"
            for table in before:
                if (
                    not table.startswith("(")
                    and table != counters
                    and not identical(before[table], after[table])
                ):
                    _Table(db, table.removeprefix(self.prefix)).write(before[table], after[table])
            if counters in after:  # last, since an insertion moves them
                sequence = _Table(db, "sqlite_sequence")
                sequence.write(sequence.rows(), after[counters])
            for _, definition in triggers:
                db.execute(definition)
            db.execute("COMMIT")


class _Table:
    def __init__(self, db: sqlite3.Connection, name: str) -> None:
        self.db, self.name = db, _quoted(name)
        described = _rows(db, f"PRAGMA table_info({self.name})")
        self.columns = [column["name"] for column in described]
        keys = [column for column in described if column["pk"]]
        try:
            db.execute(f"SELECT _rowid_ FROM {self.name} LIMIT 0")
        except sqlite3.OperationalError:
            self.address = [_quoted(column["name"]) for column in keys]
            self.hidden_rowid = False
        else:
            self.address = ["_rowid_"]
            self.hidden_rowid = [column["type"].upper() for column in keys] != ["INTEGER"]

    def rows(self) -> list[Cells]:
        return _rows(self.db, self._select(list(map(_quoted, self.columns))))

    def write(self, before: list[Cells], after: list[Cells]) -> None:
        gone, new = ({id(row.cells) for row in rows} for rows in difference({"": before}, {"": after}))
        freed = {index for index, cells in enumerate(before) if id(cells) in gone}
        added = {index for index, cells in enumerate(after) if id(cells) in new}
        if self.hidden_rowid and not freed and not added:  # the same rows may be in another order
            freed = added = {index for index, cells in enumerate(before) if not equal(cells, after[index])}
        if not freed and not added:
            return
        addresses = self.db.execute(self._select(self.address)).fetchall()
        where = " AND ".join(f"{column} = ?" for column in self.address)
        self.db.executemany(f"DELETE FROM {self.name} WHERE {where}", (addresses[index] for index in freed))
        # A row changed in place keeps its rowid: some stores order by it.
        places = dict(_places(before, freed, after, added)) if self.hidden_rowid else {}
        for index in sorted(added, key=lambda index: (index not in places, index)):
            values = after[index] | ({"_rowid_": addresses[places[index]][0]} if index in places else {})
            names, marks = ", ".join(map(_quoted, values)), ", ".join("?" * len(values))
            self.db.execute(f"INSERT INTO {self.name} ({names}) VALUES ({marks})", list(values.values()))

    def _select(self, columns: list[str]) -> str:
        return f"SELECT {', '.join(columns)} FROM {self.name} ORDER BY {', '.join(self.address)}"


def _places(
    before: list[Cells], freed: set[int], after: list[Cells], added: set[int]
) -> Iterator[tuple[int, int]]:
    """For an added row, the most similar of the freed rows that lay between the same unchanged ones."""
    vacant = _runs(freed)
    for run, indices in _runs(added).items():
        free = vacant.get(run, [])
        for number, index in enumerate(indices[: len(free)]):
            choices = free[: max(len(free) - len(indices) + number, 0) + 1]  # room for those that follow
            likeness = [
                sum(before[old].get(c) == value for c, value in after[index].items()) for old in choices
            ]
            chosen = likeness.index(max(likeness))
            yield index, free[chosen]
            free = free[chosen + 1 :]


def _runs(indices: set[int]) -> dict[int, list[int]]:
    """Grouped by how many other rows go before them."""
    runs: dict[int, list[int]] = {}
    for number, index in enumerate(sorted(indices)):
        runs.setdefault(index - number, []).append(index)
    return runs


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None)
    db.text_factory = lambda data: data.decode(errors="surrogateescape")
    db.executescript("PRAGMA synchronous=OFF; PRAGMA ignore_check_constraints=ON")
    return db


def _rows(db: sqlite3.Connection, query: str) -> list[Cells]:
    cursor = db.execute(query)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, values, strict=True)) for values in cursor]


def _quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
