"""A PostgreSQL database: each table under its own name, with the schema's before it unless `public`."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import psycopg

from amibench.model import canonical
from amibench.storage.postgres.connection import NAME, Connection, connect
from amibench.storage.postgres.table import Table
from amibench.storage.programs import TIMEOUT
from amibench.storage.tables import Cells, Tables, changed, digest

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
_INSISTENT_TRIGGERS = """SELECT oid, tgrelid::regclass::text, quote_ident(tgname),
    CASE tgenabled WHEN 'A' THEN 'ALWAYS' ELSE 'REPLICA' END FROM pg_trigger WHERE tgenabled IN ('A', 'R')"""
# For each kind of constraint: the catalogue that turns it on, the flag, and the columns that name its row.
_CONSTRAINTS = (
    ("pg_index", "indisunique", "indrelid", "indexrelid"),
    ("pg_index", "indisexclusion", "indrelid", "indexrelid"),
    ("pg_attribute", "attnotnull", "attrelid", "attnum"),
    ("pg_class", "relchecks", "oid", "relkind"),
)


@dataclass
class _Template:
    """A database that holds one schema. It is dropped once no snapshot refers to it."""

    name: str


class _Snapshot(NamedTuple):
    """A saved database: a template with its schema, each table's rows, and the sequences' values."""

    template: _Template
    dumps: dict[str, bytes]
    sequences: list[Cells]


class Postgres:
    """The storage of a store on a PostgreSQL server.

    A snapshot keeps its rows in memory. Snapshots with the same schema share one template database.
    """

    def __init__(self, address: str, timeout: float = TIMEOUT) -> None:
        """Connect to the server whose socket lies in the folder `address`."""
        self.address, self.timeout = address, timeout
        self._templates = weakref.WeakValueDictionary[str, _Template]()
        self._connect()

    def read(self) -> Tables:
        """Return every table with its rows sorted by content, and the schema and the sequences."""
        tables = {table.name: sorted(table.rows(), key=canonical) for table in self._list_tables()}
        return {"(schema)": self._read_schema(), "(sequences)": self._read_sequences(), **tables}

    def write(self, before: Tables, after: Tables) -> None:
        """Write the changed tables and drop those that `after` lacks, despite triggers and constraints."""

        def change() -> None:
            for table in self._list_tables():
                if table.name not in after:
                    self._db.execute(f"DROP TABLE IF EXISTS {table.sql} CASCADE")
                elif table.name in names:
                    table.write(before[table.name], after[table.name])

        names = changed(before, after)
        self._force(change)

    def snapshot(self) -> _Snapshot:
        """Dump every table, and copy the database as a template unless one has this schema already."""
        name = self._name_template()
        template = self._templates.get(name) or self._create_template(name)
        return _Snapshot(
            template, {table.name: table.dump() for table in self._list_tables()}, self._read_sequences()
        )

    def restore(self, snapshot: _Snapshot) -> None:
        """Recreate the database if its schema changed, reload changed tables, and set the sequences."""
        if self._name_template() != snapshot.template.name:
            with self._connect_as_admin() as admin:
                admin.execute(f"DROP DATABASE {NAME} WITH (FORCE)")
                admin.execute(f"CREATE DATABASE {NAME} TEMPLATE {snapshot.template.name}")
        tables = self._list_tables()

        def reload() -> None:
            # Unlike DELETE, this brings the rows back in the order in which they lay.
            self._db.execute(f"TRUNCATE {', '.join(stale)} CASCADE")
            for table in tables:
                if snapshot.dumps[table.name] and not table.dump():
                    table.load(snapshot.dumps[table.name])

        if stale := [table.sql for table in tables if table.dump() != snapshot.dumps[table.name]]:
            self._force(reload)
        for sequence in snapshot.sequences:
            self._db.execute("SELECT setval($1::regclass, $2, $3)", list(sequence.values()))

    def _connect(self) -> None:
        self._db = connect(self.address, NAME, self.timeout)
        self._close = weakref.finalize(self, self._db.close)

    def _list_tables(self) -> list[Table]:
        return [Table(self._db, *described) for described in self._db.execute(_TABLES)]

    def _read_schema(self) -> list[Cells]:
        """Return a row for each object of the schema, which names it and never gives its oid."""
        return [
            {"type": kind, "name": name, "sql": sql} for kind, name, sql in sorted(self._db.execute(_SCHEMA))
        ]

    def _read_sequences(self) -> list[Cells]:
        return [
            {"name": name, "value": value, "called": called}
            for (name,) in self._db.execute(_SEQUENCES)
            for value, called in self._db.execute(f"SELECT last_value, is_called FROM {name}")
        ]

    def _name_template(self) -> str:
        """Name the template database for the current schema, by the schema's digest."""
        return f"copy_{digest({'': self._read_schema()})[:32]}"

    def _create_template(self, name: str) -> _Template:
        """Copy the database as a template, and drop the templates that no snapshot uses any more."""
        with self._connect_as_admin() as admin:
            for (old,) in admin.execute("SELECT datname FROM pg_database WHERE datname ~ '^copy_'"):
                if old not in self._templates:
                    admin.execute(f"DROP DATABASE {old}")
            admin.execute(f"CREATE DATABASE {name} TEMPLATE {NAME}")
        template = self._templates[name] = _Template(name)
        return template

    @contextmanager
    def _connect_as_admin(self) -> Iterator[Connection]:
        """Disconnect everyone from the database so that it can be copied or dropped, and yield an admin."""
        self._close()
        with connect(self.address, "postgres", self.timeout) as admin:
            admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", [NAME])
            yield admin
        self._connect()

    def _force(self, change: Callable[[], None]) -> None:
        """Make the change with the triggers set aside, and the constraints too if it breaks one."""
        try:
            with self._suspend_triggers():
                change()
        except psycopg.IntegrityError:
            with self._suspend_triggers(), self._suspend_constraints():
                change()

    @contextmanager
    def _suspend_triggers(self) -> Iterator[None]:
        """Run the block in a transaction, with the triggers disabled that fire even on a replica."""
        with self._db.transaction():
            triggers = self._db.execute(_INSISTENT_TRIGGERS).fetchall()
            for _, table, trigger, _ in triggers:
                self._db.execute(f"ALTER TABLE {table} DISABLE TRIGGER {trigger}")
            yield
            for oid, table, trigger, mode in triggers:
                if self._db.execute("SELECT FROM pg_trigger WHERE oid = $1", [oid]).rowcount:  # not dropped
                    self._db.execute(f"ALTER TABLE {table} ENABLE {mode} TRIGGER {trigger}")

    @contextmanager
    def _suspend_constraints(self) -> Iterator[None]:
        """Turn the constraints off for the block, by their flags in the catalogue.

        The flags come back without a check of the rows, so the store finds the schema that it made.
        """
        tables = [
            oid for (oid,) in self._db.execute(f"{_OURS} SELECT oid FROM relations WHERE relkind = 'r'")
        ]
        undo = []
        for catalogue, flag, table, part in _CONSTRAINTS:
            update = f"UPDATE {catalogue} SET {flag} = $1 WHERE {table} = $2 AND {part} = $3"
            query = (
                f"SELECT {flag}, {table}, {part} FROM {catalogue} WHERE {table} = ANY($1) AND {flag} <> '0'"
            )
            for was, *row in self._db.execute(query, [tables]):
                self._db.execute(update, ["0", *row])
                undo.append((update, [was, *row]))
        yield
        for statement in undo:
            self._db.execute(*statement)
