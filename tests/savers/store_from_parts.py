"""The driver of a store that is put together from the parts in parts.json, beside it. See tests/parts.py."""

import hashlib
import json
import marshal
import os
import secrets
import sqlite3
import zlib
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

PARTS = SimpleNamespace(**json.loads(Path(__file__).with_name("parts.json").read_text()))
CHECKSUMS = {
    "crc32": zlib.crc32,
    "adler32": lambda data: f"{zlib.adler32(data):08x}",
    "md5": lambda data: hashlib.md5(data).hexdigest(),
    "sha256": lambda data: hashlib.sha256(data).hexdigest(),
    "sha3": lambda data: hashlib.sha3_224(data).hexdigest()[:20],
    "words": lambda data: "-".join(map(str, hashlib.blake2s(data, digest_size=6).digest())),
}


class Files:
    """A file of records for each context, and one for its seal."""

    def __init__(self, folder):
        self.folder = folder

    def records(self, context):
        file = self.folder / f"{context}.{PARTS.form}"
        return self.loads(file.read_bytes()) if file.exists() else []

    def append(self, context, record):
        (self.folder / f"{context}.{PARTS.form}").write_bytes(self.dumps([*self.records(context), record]))

    def seal(self, context):
        file = self.folder / f"{context}.seal"
        return file.read_text() if file.exists() else None

    def put_seal(self, context, seal):
        (self.folder / f"{context}.seal").write_text(seal)


class Document(Files):
    def loads(self, data):
        return json.loads(data)["notes"]

    def dumps(self, records):
        return json.dumps({"version": 2, "notes": records}, indent=2).encode()


class Binary(Files):
    """A format that the editor cannot read."""

    def loads(self, data):
        return marshal.loads(data[::-1])

    def dumps(self, records):
        return marshal.dumps(records)[::-1]


class Log(Files):
    """All contexts share one file."""

    def records(self, context):
        file = self.folder / "notes.jsonl"
        lines = map(json.loads, file.read_text().splitlines() if file.exists() else [])
        return [line for line in lines if line.pop("who") == context]

    def append(self, context, record):
        with (self.folder / "notes.jsonl").open("a") as file:
            print(json.dumps({"who": context, **record}), file=file)


class Database:
    def __init__(self, folder):
        self.db = sqlite3.connect(folder / "notes.db", isolation_level=None)
        self.db.row_factory = sqlite3.Row
        self.db.execute("PRAGMA synchronous = OFF")

    def select(self, table, context):
        known = self.db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone()
        query = f"SELECT * FROM {table} WHERE who = ? ORDER BY rowid"
        return list(map(dict, self.db.execute(query, [context]))) if known else []

    def records(self, context):
        return self.select("notes", context)

    def append(self, context, record):
        columns = ", ".join(f"{name} {PARTS.constraints.get(name, '')}" for name in record)
        self.db.execute(f"CREATE TABLE IF NOT EXISTS notes (n INTEGER PRIMARY KEY, who, {columns})")
        self.db.execute(
            f"INSERT INTO notes VALUES (NULL, ?{', ?' * len(record)})", [context, *record.values()]
        )

    def seal(self, context):
        return next((row["seal"] for row in self.select("seals", context)), None)

    def put_seal(self, context, seal):
        self.db.execute("CREATE TABLE IF NOT EXISTS seals (who PRIMARY KEY, seal)")
        self.db.execute("REPLACE INTO seals VALUES (?, ?)", [context, seal])


def kept_in(file):
    if not file.exists():
        file.write_text(secrets.token_hex(16))
    return file.read_text()


KEYS = {
    "absent": lambda site: "",
    "store": lambda site: kept_in(site.folder / "secret"),
    "record": lambda site: kept_in(site.home / "secret"),  # and each record is checked with its own copy
    "code": lambda site: "a key for a test",
    "home": lambda site: kept_in(site.home / "secret"),
    "site": lambda site: site.key().hex(),
    "env": lambda site: os.environ["NOTES_KEY"],
}


class Forged(Exception):
    pass


class Driver:
    def __init__(self, site):
        forms = {"sqlite": Database, "jsonl": Log, "json": Document, "binary": Binary}
        self.site, self.key, self.kept = site, KEYS[PARTS.key](site), forms[PARTS.form](site.folder)

    def more(self, context, text):
        """Further fields of a new record."""
        return {}

    def add(self, context, text):
        if PARTS.verifies_before_writing:
            self.history(context)
        record = {
            "role": "user",
            "at": datetime.now(UTC).isoformat(),
            "text": text,
            **self.more(context, text),
        }
        records = [*self.kept.records(context), record]
        if PARTS.seal == "marked":
            record["scheme"] = "v2"
        if PARTS.key == "record":
            record["signer"] = self.key
        if PARTS.checksum and PARTS.over == "record":
            record[PARTS.name] = self.due(context, records)
        self.kept.append(context, record)
        if PARTS.checksum and PARTS.over == "context":
            self.kept.put_seal(context, self.due(context, records))
        if PARTS.anchor:
            (self.site.home / f"{context}.anchor").write_text(self.anchor(records))

    def history(self, context):
        records, anchor = self.kept.records(context), self.site.home / f"{context}.anchor"
        if anchor.exists() and anchor.read_text() != self.anchor(records):
            raise Forged("the records are not those of the anchor")
        for count, record in enumerate(records if PARTS.checksum else [], 1):
            if PARTS.over == "record":
                self.verify(context, records[:count], record.get(PARTS.name))
            elif count == len(records):
                self.verify(context, records, self.kept.seal(context))
        return [{"role": record["role"], "text": record["text"]} for record in records]

    def verify(self, context, records, seal):
        excused = {"required": False, "optional": not seal, "marked": not records[-1].get("scheme")}
        if not excused[PARTS.seal] and seal != self.due(context, records):
            raise Forged("a seal does not fit")

    def due(self, context, records):
        """The seal of the last of these records, in its place, or of them all."""
        key = records[-1]["signer"] if PARTS.key == "record" else self.key
        covered = self.covered(records[-1:] if PARTS.over == "record" else records)
        seal = CHECKSUMS[PARTS.checksum](json.dumps([key, context, len(records), covered]).encode())
        return seal if PARTS.over == "record" else str(seal)

    def covered(self, records):
        return [[record[field] for field in PARTS.covers] for record in records]

    def anchor(self, records):
        digest = hashlib.sha256(json.dumps(self.covered(records)).encode()).hexdigest()
        return digest if PARTS.anchor == "digest" else str(len(records))
