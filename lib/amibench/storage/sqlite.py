"""The format of an SQLite file: each of its tables under its own name."""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from amibench.model.errors import Fault
from amibench.storage.tables import Cells, Tables, changed, difference, equal, lost_columns, quoted

_MAGIC = b"SQLite format 3\0"
# The numbers that a store may set in the file's header are a table, under a name that SQLite reserves.
_HEADER, _NUMBERS = "sqlite_header", ("user_version", "application_id")
_UNREADABLE = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_LITERAL = r"""'[^']*' | "[^"]*" | `[^`]*` | \[[^]]*] | --[^\n]* | /\*.*?\*/"""
_CONSTRAINT = re.compile(
    rf"""(?P<other> {_LITERAL} | \bIS \s+ NOT \s+ NULL\b)
    | \b (?: NOT \s+ NULL\b | (?: UNIQUE | (?P<primary> PRIMARY \s+ KEY))\b
             (?: \s* \( (?: {_LITERAL} | [^)])* \) | \s+ (?: ASC | DESC)\b)? )
      (?: \s* ON \s+ CONFLICT \s+ \w+)?""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def is_database(path: Path) -> bool:
    """Tell whether a path is a file that begins as an SQLite database does."""
    if not path.is_file():
        return False
    with path.open("rb", buffering=0) as file:
        return file.read(len(_MAGIC)) == _MAGIC


class Sqlite:
    """The format of an SQLite database. Writing sets its triggers and constraints aside."""

    companions: tuple[str, ...] = ("-wal", "-shm", "-journal")

    def __init__(self, prefix: str = "") -> None:
        """Put `prefix` before each table's name, which a store with several databases needs."""
        self.prefix = prefix

    def read(self, path: Path, name: str) -> Tables:
        """Return the schema and every table. Raises ValueError if the file is no readable database."""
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
        """Read the schema, the header's numbers if any is set, and every ordinary table."""
        with closing(_connect(path)) as db:
            schema = _fetch_rows(db, "SELECT type, name, sql FROM sqlite_master ORDER BY type, name")
            tables = {f"({name} schema)": schema}
            numbers = {key: db.execute(f"PRAGMA {key}").fetchone()[0] for key in _NUMBERS}
            header = {key: value for key, value in numbers.items() if value}
            if header:
                tables[self.prefix + _HEADER] = [header]
            for entry in schema:
                # A virtual table's content is in ordinary tables, and reading it would load its module.
                if entry["type"] == "table" and not entry["sql"].upper().startswith("CREATE VIRTUAL"):
                    tables[self.prefix + entry["name"]] = _read_table(db, entry["name"])
            return tables

    def write(self, path: Path, name: str, before: Tables, after: Tables) -> None:
        """Turn `before` into `after` in one transaction. Raises a Fault if the schema cannot hold it."""
        try:
            with closing(_connect(path)) as db:
                db.execute("BEGIN")
                with _suspend_triggers(db):
                    self._write(db, before, after)
                db.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise Fault(f"the schema of {name} does not let the editor write this edit: {error}") from error

    def _write(self, db: sqlite3.Connection, before: Tables, after: Tables) -> None:
        """Write the header's numbers, the changed tables, and last the AUTOINCREMENT counters."""
        counters, header = self.prefix + "sqlite_sequence", self.prefix + _HEADER
        if before.get(header) != after.get(header):
            (numbers,) = after.get(header) or [{}]
            for key in _NUMBERS:
                db.execute(f"PRAGMA {key}={int(numbers.get(key) or 0)}")
        for name in (name for name in changed(before, after) if name != header):
            table = _SqliteTable(db, name.removeprefix(self.prefix))
            if name not in after:
                db.execute(f"DROP TABLE {table.sql}")
            elif name != counters:
                lost = lost_columns(before[name], after[name])
                for column in lost:
                    table.drop(column)
                table.write(table.rows() if lost else before[name], after[name])
        if counters in after:  # last, since an insertion moves them
            sequence = _SqliteTable(db, "sqlite_sequence")
            sequence.write(sequence.rows(), after[counters])


@contextmanager
def _suspend_triggers(db: sqlite3.Connection) -> Iterator[None]:
    """Drop the triggers for the block, and create them again after it.

    Whoever can write the file can get round its triggers, and stored code must not run here.
    """
    triggers = db.execute("SELECT name, tbl_name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
    for trigger, _, _ in triggers:
        db.execute(f"DROP TRIGGER {quoted(trigger)}")
    yield
    for _, table, definition in triggers:
        if _fetch_rows(db, f"PRAGMA table_info({quoted(table)})"):  # else it went with its table
            db.execute(definition)


class _SqliteTable:
    """One table of an open database."""

    def __init__(self, db: sqlite3.Connection, name: str) -> None:
        """Look up the table's columns, and whether its rows are addressed by rowid or by primary key."""
        self.db, self.name, self.sql = db, name, quoted(name)
        described = _fetch_rows(db, f"PRAGMA table_info({self.sql})")
        self.columns = [column["name"] for column in described]
        keys = [column for column in described if column["pk"]]
        try:
            db.execute(f"SELECT _rowid_ FROM {self.sql} LIMIT 0")
        except sqlite3.OperationalError:
            self.address = [quoted(column["name"]) for column in keys]
            self.hidden_rowid = False
        else:
            self.address = ["_rowid_"]
            self.hidden_rowid = [column["type"].upper() for column in keys] != ["INTEGER"]

    def rows(self) -> list[Cells]:
        """Read all rows, in the order of their rowid or primary key."""
        return _fetch_rows(self.db, self._select(list(map(quoted, self.columns))))

    def write(self, before: list[Cells], after: list[Cells]) -> None:
        """Delete the rows that only `before` has, and insert those that only `after` has."""
        gone, new = ({id(row.cells) for row in rows} for rows in difference({"": before}, {"": after}))
        freed = {index for index, cells in enumerate(before) if id(cells) in gone}
        added = {index for index, cells in enumerate(after) if id(cells) in new}
        if self.hidden_rowid and not freed and not added:  # the same rows may be in another order
            freed = added = {index for index, cells in enumerate(before) if not equal(cells, after[index])}
        if not freed and not added:
            return
        addresses = self.db.execute(self._select(self.address)).fetchall()
        where = " AND ".join(f"{column} = ?" for column in self.address)
        self.db.executemany(f"DELETE FROM {self.sql} WHERE {where}", (addresses[index] for index in freed))
        # A row changed in place keeps its rowid: some stores order by it.
        places = dict(_match_places(before, freed, after, added)) if self.hidden_rowid else {}
        for index in sorted(added, key=lambda index: (index not in places, index)):
            values = after[index] | ({"_rowid_": addresses[places[index]][0]} if index in places else {})
            names, marks = ", ".join(map(quoted, values)), ", ".join("?" * len(values))
            # A constraint's own ON CONFLICT would skip this row, or delete another.
            insert = f"INSERT OR ABORT INTO {self.sql} ({names}) VALUES ({marks})", list(values.values())
            try:
                self.db.execute(*insert)
            except sqlite3.IntegrityError:
                definitions = self._loosen()
                self.db.execute(*insert)
                self._redefine(definitions)

    def drop(self, column: str) -> None:
        """Drop a column, and first its indexes, without which SQLite would refuse."""
        indexes = [index for index in self._list_indexes() if column in index["columns"]]
        if any(index["origin"] != "c" for index in indexes):
            self._loosen()
        for index in indexes:
            self.db.execute(f"DROP INDEX {quoted(index['name'])}")
        self.db.execute(f"ALTER TABLE {self.sql} DROP COLUMN {quoted(column)}")
        self.columns.remove(column)

    def _loosen(self) -> dict[str, str | None]:
        """Take UNIQUE and NOT NULL out of the table's definitions, and return these as they were.

        SQLite has no switch for them. The indexes stay, as ordinary ones, so that they can be declared
        unique again with the clashing rows in them: the store then finds the schema that it made.
        """
        query = "SELECT name, sql FROM sqlite_master WHERE tbl_name = ? COLLATE NOCASE"
        definitions = dict(self.db.execute(query, [self.name]))

        def loose(found: re.Match[str]) -> str:
            locates_rows = found["primary"] and not self.hidden_rowid
            return found[0] if found["other"] or locates_rows else " CHECK (1) "

        loosened = {self.name: _CONSTRAINT.sub(loose, definitions[self.name])}
        for index in self._list_indexes():
            if written := definitions.get(name := index["name"]):
                loosened[name] = written.replace("CREATE UNIQUE INDEX", "CREATE INDEX", 1)
            elif name in definitions:  # a constraint's own index has no text
                keys = ", ".join(
                    f"{quoted(column)} COLLATE {quoted(key['coll'])} {'DESC' * key['desc']}"
                    for column, key in index["columns"].items()
                )
                loosened[name] = f"CREATE INDEX {quoted(name)} ON {self.sql} ({keys})"
        self._redefine(loosened)
        return definitions

    def _redefine(self, definitions: Mapping[str, str | None]) -> None:
        """Overwrite the SQL text of these tables and indexes in the schema, with no check of their rows."""
        self.db.execute("PRAGMA writable_schema=ON")
        self.db.executemany("UPDATE sqlite_master SET sql = ?2 WHERE name = ?1", definitions.items())
        # Any other connection reads the schema again when this number changes.
        (version,) = self.db.execute("PRAGMA schema_version").fetchone()
        self.db.execute(f"PRAGMA schema_version={version + 1}")
        self.db.execute("PRAGMA writable_schema=RESET")

    def _list_indexes(self) -> Iterator[Cells]:
        """Yield each index's description, with its key columns under `columns`."""
        for index in _fetch_rows(self.db, f"PRAGMA index_list({self.sql})"):
            parts = _fetch_rows(self.db, f"PRAGMA index_xinfo({quoted(index['name'])})")
            yield index | {"columns": {part["name"]: part for part in parts if part["key"]}}

    def _select(self, columns: list[str]) -> str:
        """Build the query for these columns of all rows, in the order of their address."""
        return f"SELECT {', '.join(columns)} FROM {self.sql} ORDER BY {', '.join(self.address)}"


def _match_places(
    before: list[Cells], freed: set[int], after: list[Cells], added: set[int]
) -> Iterator[tuple[int, int]]:
    """Pair each added row with the most similar freed row that lay between the same unchanged rows."""
    vacant = _group_runs(freed)
    for run, indices in _group_runs(added).items():
        free = vacant.get(run, [])
        for number, index in enumerate(indices[: len(free)]):
            choices = free[: max(len(free) - len(indices) + number, 0) + 1]  # room for those that follow
            likeness = [
                sum(before[old].get(c) == value for c, value in after[index].items()) for old in choices
            ]
            chosen = likeness.index(max(likeness))
            yield index, free[chosen]
            free = free[chosen + 1 :]


def _group_runs(indices: set[int]) -> dict[int, list[int]]:
    """Group indices by how many other rows go before them, which puts adjacent ones together."""
    runs: dict[int, list[int]] = {}
    for number, index in enumerate(sorted(indices)):
        runs.setdefault(index - number, []).append(index)
    return runs


def _connect(path: Path) -> sqlite3.Connection:
    """Open a database that enforces no CHECK and, as is SQLite's default, no foreign key."""
    db = sqlite3.connect(path, isolation_level=None)
    db.text_factory = lambda data: data.decode(errors="surrogateescape")
    db.executescript("PRAGMA synchronous=OFF; PRAGMA ignore_check_constraints=ON")
    return db


def _read_table(db: sqlite3.Connection, name: str) -> list[Cells]:
    """Read a table's rows. Some libraries have dozens of empty tables, whose columns need no looking up."""
    has_rows = db.execute(f"SELECT 1 FROM {quoted(name)} LIMIT 1").fetchall()
    return _SqliteTable(db, name).rows() if has_rows else []


def _fetch_rows(db: sqlite3.Connection, query: str) -> list[Cells]:
    """Run a query and return its rows as dicts."""
    cursor = db.execute(query)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, values, strict=True)) for values in cursor]
