"""A PostgreSQL database: each of its tables under its own name, with the schema's before it unless `public`.

A cell is a Python value for bool, integers, floats, bytea, json and jsonb, and else PostgreSQL's own text.
"""

import json
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import psycopg

from amibench.model import canonical
from amibench.storage.tables import Cells, Tables, difference, digest

NAME = "amibench"  # of the user and of the database
_Connection = psycopg.Connection[tuple[Any, ...]]

_OURS = """WITH spaces AS (
    SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
), relations AS (SELECT c.*, nspname FROM pg_class c JOIN spaces s ON s.oid = relnamespace)
"""
# By name and never by oid, so that a schema made twice reads the same.
_SCHEMA = f"""{_OURS}
SELECT 'schema', nspname::text, '' FROM spaces
UNION ALL SELECT 'extension', extname, extversion FROM pg_extension
UNION ALL SELECT 'relation', oid::regclass::text, concat_ws(' ', relkind, relrowsecurity,
    CASE WHEN relkind IN ('i', 'I') THEN pg_get_indexdef(oid)
         WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(oid) END) FROM relations
UNION ALL SELECT 'column', r.oid::regclass::text || '.' || attname, concat_ws(' ', attnum,
    format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated, pg_get_expr(adbin, adrelid))
    FROM relations r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE relkind NOT IN ('i', 'I', 'S')
UNION ALL SELECT 'constraint', conrelid::regclass::text || '.' || conname, pg_get_constraintdef(c.oid)
    FROM pg_constraint c JOIN spaces s ON s.oid = connamespace
UNION ALL SELECT 'trigger', tgname, concat_ws(' ', tgenabled, pg_get_triggerdef(oid))
    FROM pg_trigger WHERE NOT tgisinternal
UNION ALL SELECT 'function', p.oid::regprocedure::text, prosrc
    FROM pg_proc p JOIN spaces s ON s.oid = pronamespace WHERE probin IS NULL
UNION ALL SELECT 'enum', enumtypid::regtype::text, string_agg(enumlabel, ', ' ORDER BY enumsortorder)
    FROM pg_enum GROUP BY enumtypid
UNION ALL SELECT 'large object', loid::text, md5(string_agg(data, '' ORDER BY pageno))
    FROM pg_largeobject GROUP BY loid
"""
# A generated column only repeats the others, and cannot be written.
_TABLES = f"""{_OURS}
SELECT CASE nspname WHEN 'public' THEN '' ELSE nspname || '.' END || relname, r.oid::regclass::text,
    json_agg(json_build_array(attname, typname, attnotnull) ORDER BY attnum)
FROM relations r JOIN pg_attribute ON attrelid = r.oid JOIN pg_type t ON t.oid = atttypid
WHERE relkind = 'r' AND attnum > 0 AND NOT attisdropped AND attgenerated = '' GROUP BY 1, 2 ORDER BY 1
"""
_SEQUENCES = f"{_OURS} SELECT oid::regclass::text FROM relations WHERE relkind = 'S' ORDER BY 1"
_INSISTENT_TRIGGERS = """SELECT tgrelid::regclass::text, quote_ident(tgname),
    CASE tgenabled WHEN 'A' THEN 'ALWAYS' ELSE 'REPLICA' END FROM pg_trigger WHERE tgenabled IN ('A', 'R')"""

_DECODERS: dict[str, Callable[[str], Any]] = {
    "bool": lambda text: text == "true",
    "bytea": lambda text: bytes.fromhex(text[2:]),
    **dict.fromkeys(("int2", "int4", "int8"), int),
    **dict.fromkeys(("float4", "float8"), float),
    **dict.fromkeys(("json", "jsonb"), json.loads),
}


def connect(address: str, database: str = NAME) -> _Connection:
    """Every setting is given, so that none comes from the user's PG variables."""
    return psycopg.connect(
        host=address,
        hostaddr="",
        port=5432,
        user=NAME,
        dbname=database,
        client_encoding="UTF8",
        # As a replica, it runs no ordinary trigger and checks no foreign key.
        options="-c session_replication_role=replica",
        autocommit=True,
        prepare_threshold=None,
        cursor_factory=psycopg.RawCursor,  # a % in a name stays a %
    )


@dataclass
class _Template:
    """A database that holds one schema. It is dropped once no snapshot refers to it."""

    name: str


class _Snapshot(NamedTuple):
    template: _Template
    dumps: dict[str, bytes]
    sequences: list[Cells]


class Postgres:
    """A snapshot keeps its rows in memory, and shares a copy of the schema with its like."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._templates = weakref.WeakValueDictionary[str, _Template]()
        self._connect()

    def read(self) -> Tables:
        tables = {table.name: sorted(table.rows(), key=canonical) for table in self._tables()}
        return {"(schema)": self._schema(), "(sequences)": self._sequences(), **tables}

    def write(self, before: Tables, after: Tables) -> None:
        with self._without_triggers():
            for table in self._tables():
                table.write(before[table.name], after[table.name])

    def snapshot(self) -> _Snapshot:
        name = self._template_name()
        template = self._templates.get(name) or self._new_template(name)
        return _Snapshot(template, {table.name: table.dump() for table in self._tables()}, self._sequences())

    def restore(self, snapshot: _Snapshot) -> None:
        if self._template_name() != snapshot.template.name:
            with self._from_outside() as admin:
                admin.execute(f"DROP DATABASE {NAME} WITH (FORCE)")
                admin.execute(f"CREATE DATABASE {NAME} TEMPLATE {snapshot.template.name}")
        tables = self._tables()
        if stale := [table.sql for table in tables if table.dump() != snapshot.dumps[table.name]]:
            with self._without_triggers():
                # Unlike DELETE, this brings the rows back in the order in which they lay.
                self._db.execute(f"TRUNCATE {', '.join(stale)} CASCADE")
                for table in tables:
                    if snapshot.dumps[table.name] and not table.dump():
                        table.load(snapshot.dumps[table.name])
        for sequence in snapshot.sequences:
            self._db.execute("SELECT setval($1::regclass, $2, $3)", list(sequence.values()))

    def _connect(self) -> None:
        self._db = connect(self.address)
        self._close = weakref.finalize(self, self._db.close)

    def _tables(self) -> list["_Table"]:
        return [_Table(self._db, *described) for described in self._db.execute(_TABLES)]

    def _schema(self) -> list[Cells]:
        return [
            {"type": kind, "name": name, "sql": sql} for kind, name, sql in sorted(self._db.execute(_SCHEMA))
        ]

    def _sequences(self) -> list[Cells]:
        return [
            {"name": name, "value": value, "called": called}
            for (name,) in self._db.execute(_SEQUENCES)
            for value, called in self._db.execute(f"SELECT last_value, is_called FROM {name}")
        ]

    def _template_name(self) -> str:
        return f"copy_{digest({'': self._schema()})[:32]}"

    def _new_template(self, name: str) -> _Template:
        with self._from_outside() as admin:
            for (old,) in admin.execute("SELECT datname FROM pg_database WHERE datname ~ '^copy_'"):
                if old not in self._templates:
                    admin.execute(f"DROP DATABASE {old}")
            admin.execute(f"CREATE DATABASE {name} TEMPLATE {NAME}")
        template = self._templates[name] = _Template(name)
        return template

    @contextmanager
    def _from_outside(self) -> Iterator[_Connection]:
        """A database can be copied or dropped only while no one is connected to it."""
        self._close()
        with connect(self.address, "postgres") as admin:
            admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", [NAME])
            yield admin
        self._connect()

    @contextmanager
    def _without_triggers(self) -> Iterator[None]:
        with self._db.transaction():
            triggers = self._db.execute(_INSISTENT_TRIGGERS).fetchall()
            for table, trigger, _ in triggers:
                self._db.execute(f"ALTER TABLE {table} DISABLE TRIGGER {trigger}")
            yield
            for table, trigger, mode in triggers:
                self._db.execute(f"ALTER TABLE {table} ENABLE {mode} TRIGGER {trigger}")


class _Column(NamedTuple):
    name: str
    type: str
    required: bool

    @property
    def sql(self) -> str:
        return '"' + self.name.replace('"', '""') + '"'

    def decode(self, text: str | None) -> Any:
        return None if text is None else _DECODERS.get(self.type, str)(text)

    def encode(self, value: Any) -> str | None:
        if self.type in ("json", "jsonb") and (value is not None or self.required):
            return json.dumps(value)
        if isinstance(value, bytes):
            return "\\x" + value.hex()
        return None if value is None else str(value)


class _Table:
    def __init__(self, db: _Connection, name: str, sql: str, columns: list[list[Any]]) -> None:
        self.db, self.name, self.sql = db, name, sql
        self.columns = [_Column(*column) for column in columns]

    def rows(self) -> list[Cells]:
        return [self._decoded(texts) for _, *texts in self._stored()]

    def write(self, before: list[Cells], after: list[Cells]) -> None:
        gone, new = difference({"": before}, {"": after})
        if not gone and not new:
            return
        stored: dict[str, list[tuple[Any, ...]]] = {}
        for found in self._stored():
            stored.setdefault(canonical(self._decoded(list(found[1:]))), []).append(found)
        # An unchanged cell goes back as it was spelt: decoding loses JSON's spacing, and its null.
        spelt: dict[tuple[str, str], str | None] = {}
        for row in gone:
            place, *texts = stored[canonical(row.cells)].pop()
            self.db.execute(f"DELETE FROM ONLY {self.sql} WHERE ctid = $1::tid", [place])
            for column, text in zip(self.columns, texts, strict=True):
                spelt[column.name, canonical(row.cells[column.name])] = text
        for row in new:
            given = [(column, row.cells[column.name]) for column in self.columns if column.name in row.cells]
            names = ", ".join(column.sql for column, _ in given)
            with self.db.cursor().copy(f"COPY {self.sql} ({names}) FROM STDIN") as copy:
                copy.write_row(
                    [
                        spelt.get((column.name, canonical(value)), column.encode(value))
                        for column, value in given
                    ]
                )

    def dump(self) -> bytes:
        with self.db.cursor().copy(f"COPY {self.sql} TO STDOUT") as copy:
            return b"".join(copy)

    def load(self, dump: bytes) -> None:
        with self.db.cursor().copy(f"COPY {self.sql} FROM STDIN") as copy:
            copy.write(dump)

    def _stored(self) -> list[tuple[Any, ...]]:
        texts = ", ".join(f"{column.sql}::text" for column in self.columns)
        return self.db.execute(f"SELECT ctid::text, {texts} FROM ONLY {self.sql}").fetchall()

    def _decoded(self, texts: list[Any]) -> Cells:
        return {column.name: column.decode(text) for column, text in zip(self.columns, texts, strict=True)}
