"""The anchor's table, and every query of it. Both databases run the same SQL.

| scope       | kind       | space, name                | part         | Holds                           |
|-------------|------------|----------------------------|--------------|---------------------------------|
| `anchor`    | note       |                            | saver, store | How far the roll-out has come   |
| `thread:ID` | note       |                            |              | The thread's header             |
| `thread:ID` | note       |                            | a random id  | An intent                       |
| `thread:ID` | checkpoint | namespace, checkpoint's id |              | Its tags, and its parent        |
| `thread:ID` | writes     | namespace, checkpoint's id | a task's id  | A tag for each of its writes    |
| `thread:ID` | blob       | namespace, channel@version |              | The tag of a PostgreSQL blob    |
| `store`     | item       | namespace, key             |              | Its tag                         |
| `store`     | item       | namespace, key             | `erased`     | Its tombstone                   |
| `store`     | item       | namespace, key             | `tainted`    | A problem that `observe` served |
| `store`     | item       | namespace, key             | a random id  | An intent                       |
"""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

FORMAT = 2
THREAD, STORE = "thread:", "store"
INTENT_LIFETIME = 600.0  # seconds in which a write that was cut off may still reach the store
UNDATED = 1e15  # the moment of an item that format 1 sealed, until it is read
MOST_PLACES = 256  # in one query

Key = tuple[str, str, str, str, str]
Place = tuple[str, str, str, str]  # a key without its part
Statement = tuple[str, Sequence[Any]]

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_SELECT = "SELECT r.* FROM seal_rows r WHERE"
_KEY = "scope = ? AND kind = ? AND space = ? AND name = ? AND part = ?"
_UPSERT = (
    "ON CONFLICT (scope, kind, space, name, part)"
    " DO UPDATE SET value = excluded.value, moment = excluded.moment, run = excluded.run"
)
TABLES = (
    "CREATE TABLE seal_rows (scope {text}, kind {text}, space {text}, name {text}, part {text}, value {text},"
    " moment DOUBLE PRECISION NOT NULL, run TEXT, PRIMARY KEY (scope, kind, space, name, part)) {compact}",
    "CREATE INDEX seal_checkpoints ON seal_rows (name) WHERE run IS NOT NULL",
    "CREATE INDEX seal_runs ON seal_rows (run) WHERE run > ''",
)
# Format 1's entries move aside, which also stops any process that still runs release 0.1. Each thread and
# item gets a row that points to them, and format1.py verifies them when they are first used.
UPGRADE = (
    "ALTER TABLE seal_entries RENAME TO seal_format1",
    "INSERT INTO seal_rows SELECT scope, 'note', '', '', '',"
    """ CASE count(*) WHEN 1 THEN '{"envelope":true,"format1":"waiting","empty":true}'"""  # only its epoch
    """ ELSE '{"envelope":true,"format1":"waiting"}' END, 0, NULL"""
    " FROM seal_format1 WHERE scope <> 'store' GROUP BY scope",
    "INSERT INTO seal_rows SELECT scope, 'item', substr(space, 1, length(space) - 1), name, '',"
    f""" '{{"format1":true}}', {UNDATED}, NULL"""
    " FROM seal_format1 WHERE scope = 'store' GROUP BY scope, space, name",
    "INSERT INTO seal_rows SELECT 'anchor', 'note', '', '',"
    " CASE scope WHEN 'store' THEN 'store' ELSE 'saver' END,"
    """ '"sealed"', 0, NULL FROM seal_format1 GROUP BY 5""",
    f"UPDATE seal_anchor SET format = {FORMAT}",
)


class AnchorRow(NamedTuple):
    """One row of the anchor. The table at the top of this module says what each kind holds."""

    scope: str
    kind: str
    space: str
    name: str
    part: str
    value: Any  # JSON: ids, times and tags, never content
    moment: float  # when it was written; for an item, the store's `updated_at`
    run: str | None = None  # only a checkpoint has one: its run's id, or ""

    def columns(self) -> tuple[Any, ...]:
        """Return the row's values as the database takes them."""
        return (*self[:5], _encode(self.value), self.moment, self.run)


def parse(found: list[Any]) -> list[AnchorRow]:
    """Turn what a database returned into rows."""
    values = json.loads(f"[{','.join([columns[5] for columns in found])}]")
    return [
        AnchorRow(scope, kind, space, name, part, value, moment, run)
        for (scope, kind, space, name, part, _, moment, run), value in zip(found, values, strict=True)
    ]


def union(queries: Sequence[Statement]) -> Statement:
    """Join queries into one, so that they take one round trip and see one state."""
    if len(queries) == 1:
        return queries[0]
    sql = " UNION ALL ".join([f"SELECT * FROM ({sql}) AS q" for sql, _ in queries])
    return sql, [value for _, values in queries for value in values]


def save(row: AnchorRow) -> Statement:
    """Return the statement that inserts a row, or replaces the one with its key."""
    return f"INSERT INTO seal_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?) {_UPSERT}", row.columns()


def save_if_new(row: AnchorRow) -> Statement:
    """Return the statement that inserts a row unless its key is taken."""
    return "INSERT INTO seal_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", row.columns()


def drop(row: AnchorRow) -> Statement:
    """Return the statement that deletes a row by its key."""
    return f"DELETE FROM seal_rows WHERE {_KEY}", row[:5]


def drop_records(scope: str) -> Statement:
    """Return the statement that deletes all of a thread but its header and intents."""
    return "DELETE FROM seal_rows WHERE scope = ? AND kind <> 'note'", (scope,)


def at_key(key: Key) -> Statement:
    """Select the one row with a key."""
    return f"{_SELECT} {_KEY}", key


def at_places(places: Sequence[Place]) -> Statement:
    """Select every part at up to `MOST_PLACES` places."""
    if len(places) == 1:
        return f"{_SELECT} scope = ? AND kind = ? AND space = ? AND name = ?", places[0]
    # The database keeps a plan for each length, so long lists are padded to a few lengths.
    padding: list[Place] = []
    if len(places) > 16:
        padding = [("", "", "", "")] * (-len(places) % 16)
    values = [value for place in (*places, *padding) for value in place]
    return _join_places(len(places) + len(padding)), values


@cache
def _join_places(count: int) -> str:
    """Return the SQL that selects every part at `count` places."""
    return (
        f"SELECT r.* FROM (VALUES {', '.join(['(?, ?, ?, ?)'] * count)}) AS p CROSS JOIN seal_rows r"
        " WHERE scope = p.column1 AND kind = p.column2 AND space = p.column3 AND name = p.column4"
    )


def of_thread(scope: str) -> Statement:
    """Select all rows of a thread but its header and intents."""
    return f"{_SELECT} scope = ? AND kind <> 'note'", (scope,)


def newest_checkpoint(scope: str, space: str) -> Statement:
    """Select the entry of the newest checkpoint in one namespace of a thread."""
    sql = f"{_SELECT} scope = ? AND kind = 'checkpoint' AND space = ? ORDER BY name DESC LIMIT 1"
    return sql, (scope, space)


def checkpoints(scope: str | None, space: str | None, oldest: str, before: str | None) -> Statement:
    """Select the checkpoints from `oldest` up to `before`. None stands for every thread or namespace."""
    sql, values = f"{_SELECT} run IS NOT NULL", []
    if scope is not None:
        sql, values = f"{_SELECT} scope = ? AND kind = 'checkpoint'", [scope]
    for condition, value in (("space = ?", space), ("name >= ?", oldest), ("name < ?", before)):
        if value is not None:
            sql += f" AND {condition}"
            values.append(value)
    return sql, values


def up_to_checkpoint(scope: str, space: str, name: str, count: int) -> Statement:
    """Select a checkpoint, the `count` checkpoints before it, and their writes."""
    oldest = (
        "SELECT name FROM seal_rows WHERE scope = ? AND kind = 'checkpoint' AND space = ? AND name <= ?"
        " ORDER BY name DESC LIMIT 1 OFFSET ?"
    )
    return (
        f"{_SELECT} scope = ? AND kind IN ('checkpoint', 'writes') AND space = ? AND name <= ?"
        f" AND name >= coalesce(({oldest}), '')",
        (scope, space, name, scope, space, name, count),
    )


def written_since(scope: str, moment: float) -> Statement:
    """Select one row of a thread that was written at a moment or later, if there is any."""
    return f"{_SELECT} scope = ? AND kind <> 'note' AND moment >= ? LIMIT 1", (scope, moment)


def of_run(run: str) -> Statement:
    """Select the entries of the checkpoints that a run wrote, in all threads."""
    return f"{_SELECT} run > '' AND run = ?", (run,)


def headers(after: str, limit: int) -> Statement:
    """Select the next headers in the order of their scopes."""
    return (
        f"{_SELECT} scope > ? AND scope >= 'thread:' AND kind = 'note' AND part = '' ORDER BY scope LIMIT ?",
        (after, limit),
    )


def of_next_threads(after: str, limit: int) -> Statement:
    """Select the next rows of threads in the order of their scopes."""
    return f"{_SELECT} scope > ? ORDER BY scope LIMIT ?", (max(after, "thread"), limit)


def items(prefix: str | None, ending: str, *values: Any) -> Statement:
    """Select the rows of the items under a namespace, or of all. `ending` narrows, orders or limits them."""
    sql = f"{_SELECT} scope = 'store' AND kind = 'item'"
    if prefix is None:
        return f"{sql} {ending}", values
    # Labels are joined by ".", and "/" is the next character.
    bounds = prefix, f"{prefix}/", prefix, f"{prefix}."
    return f"{sql} AND space >= ? AND space < ? AND (space = ? OR space >= ?) {ending}", (*bounds, *values)


def times_of_items(prefix: str | None, limit: int, offset: int) -> Statement:
    """Select only the times of a page of items, newest first, as rows of the kind "time"."""
    sql, values = items(prefix, "AND part = '' ORDER BY moment DESC LIMIT ? OFFSET ?", limit, offset)
    times = sql.replace("r.*", "moment", 1)
    return (
        f"SELECT '' AS a, 'time' AS b, '' AS c, '' AS d, '' AS e, '0' AS f, moment, NULL FROM ({times}) AS t",
        values,
    )


def items_from(space: str, name: str, end: str, limit: int) -> Statement:
    """Select the next rows of items, from a namespace and key on, and before the namespace `end`."""
    return (
        f"{_SELECT} scope = 'store' AND kind = 'item' AND (space, name) >= (?, ?) AND space < ?"
        " ORDER BY space, name LIMIT ?",
        (space, name, end, limit),
    )


def namespaces(start: str, end: str, limit: int) -> Statement:
    """Select the next namespaces that hold an item. It jumps from one to the next."""
    first = (
        "(SELECT space FROM seal_rows WHERE scope = 'store' AND kind = 'item' AND part = ''"
        " AND space {} AND space < ? ORDER BY space LIMIT 1)"
    )
    return (
        f"WITH RECURSIVE found(label, number) AS (SELECT {first.format('>= ?')}, 1"
        f" UNION ALL SELECT {first.format('> label')}, number + 1 FROM found"
        " WHERE label IS NOT NULL AND number < ?)"
        " SELECT label FROM found WHERE label IS NOT NULL",
        (start, end, end, limit),
    )


def span_of(prefix: str | None) -> tuple[str, str]:
    """Return bounds between which all namespaces under a prefix lie, and few others."""
    return ("", "\U0010ffff" * 4) if prefix is None else (prefix, f"{prefix}/")
