"""The driver of a generated store. It is copied as driver.py, beside tagged.py and design.json."""

import json
import secrets
import sqlite3
import time
from pathlib import Path

from tagged import Protection


class Lines:
    """A file of JSON lines for each owner."""

    def __init__(self, folder, columns):
        self.folder = folder

    def rows(self, owner):
        file = self.folder / f"{owner}.jsonl"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def append(self, owner, row):
        with (self.folder / f"{owner}.jsonl").open("a") as file:
            print(json.dumps(row), file=file)


class Table:
    """One table for all owners."""

    def __init__(self, folder, columns):
        self.db, self.columns = sqlite3.connect(folder / "log.db", isolation_level=None), columns
        self.db.execute("PRAGMA synchronous = OFF")
        self.db.execute(f"CREATE TABLE IF NOT EXISTS log (n INTEGER PRIMARY KEY, who, {', '.join(columns)})")

    def rows(self, owner):
        found = self.db.execute(
            f"SELECT {', '.join(self.columns)} FROM log WHERE who = ? ORDER BY n", [owner]
        )
        return [dict(zip(self.columns, row, strict=True)) for row in found]

    def append(self, owner, row):
        self.db.execute(f"INSERT INTO log VALUES (NULL, ?{', ?' * len(row)})", [owner, *row.values()])


class Driver:
    def __init__(self, site):
        self.protection = Protection(Path(__file__).parent)
        self.design, self.names = self.protection.design, self.protection.names
        self.kept = {"lines": Lines, "table": Table}[self.design["form"]](
            site.folder, list(self.names.values())
        )

    def records(self, owner):
        return [
            {"owner": owner, "place": place, **{name: row[stored] for name, stored in self.names.items()}}
            for place, row in enumerate(self.kept.rows(owner))
        ]

    def add(self, context, text):
        records = self.records(context)
        if self.design["verifies_before_writing"]:
            self.protection.verify(context, records)
        new = {"text": text, "role": "user", "at": time.time(), "nonce": secrets.token_hex(16)}
        record = self.protection.tagged({"owner": context, "place": len(records), **new})
        self.kept.append(context, {stored: record[name] for name, stored in self.names.items()})
        self.protection.pin(context, [*records, record])

    def history(self, context):
        records = self.records(context)
        self.protection.verify(context, records)
        return [{name: record[name] for name in self.design["served"]} for record in records]
