"""Small stores in the shapes that people build. Most refuse whatever is untidy, and have no defence."""

import base64
import hashlib
import hmac
import json
import os
import sqlite3
import time
import uuid
from datetime import datetime
from pathlib import Path


class Untidy(Exception):
    pass


def require(holds):
    if not holds:
        raise Untidy


class Store:
    def __init__(self, site):
        self.folder, self.key = site.folder, site.key()

    def mac(self, *parts):
        return hmac.digest(self.key, json.dumps(parts).encode(), "sha256").hex()

    def load(self, name, empty):
        file = self.folder / name
        return json.loads(file.read_text()) if file.exists() else empty

    def save(self, name, document):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(json.dumps(document, indent=1))

    def lines(self, name):
        file = self.folder / name
        return file.read_text().splitlines() if file.exists() else []

    def write_line(self, name, line):
        with (self.folder / name).open("a") as file:
            print(line, file=file)


class Database(Store):
    def __init__(self, site):
        super().__init__(site)
        self.db = sqlite3.connect(site.folder / "memory", isolation_level=None)
        self.db.executescript(
            f"PRAGMA synchronous=OFF; {self.schema}".replace("TABLE", "TABLE IF NOT EXISTS")
        )

    def sql(self, query, *values):
        return self.db.execute(query, values).fetchall()


class Nested(Store):
    """One document for all contexts, with a count and a pointer beside each list."""

    def add(self, context, text):
        document = self.load("all.json", {"version": 1, "sessions": {}})
        session = document["sessions"].setdefault(context, {"messages": []})
        session["messages"].append({"id": str(uuid.uuid4()), "parts": [{"text": text}, {}, {}]})
        session |= {"n": len(session["messages"]), "tip": session["messages"][-1]["id"]}
        self.save("all.json", document)

    def history(self, context):
        session = self.load("all.json", {})["sessions"].get(context)
        ids = [message["id"] for message in session["messages"]] if session else []
        require(not session or (session["n"], session["tip"]) == (len(set(ids)), ids[-1]))
        return session["messages"] if session else []


class Strings(Store):
    def add(self, context, text):
        document = self.load("all.json", {})
        self.save("all.json", document | {context: [*document.get(context, []), text]})

    def history(self, context):
        return self.load("all.json", {}).get(context, [])


class Indexed(Store):
    """A file for each record, which repeats its name; an index lists them."""

    def add(self, context, text):
        name = uuid.uuid4().hex
        self.save(f"{context}/{name}.json", {"id": name, "at": time.time(), "text": text})
        self.save(f"{context}.index", {"ids": [*self.ids(context), name]})

    def ids(self, context):
        return self.load(f"{context}.index", {"ids": []})["ids"]

    def history(self, context):
        found = [self.load(f"{context}/{name}.json", None) for name in self.ids(context)]
        require([record["id"] for record in found] == self.ids(context))
        return found


class Repeated(Database):
    """Id, time and owner are columns, and again in the JSON. A context gets a random id."""

    schema = """CREATE TABLE sessions (id TEXT PRIMARY KEY, name TEXT, newest TEXT);
        CREATE TABLE events (id TEXT PRIMARY KEY, session TEXT, at TEXT, data TEXT) WITHOUT ROWID"""

    def new_id(self):
        return str(uuid.uuid4())

    def session(self, context):
        return next(iter(self.sql("SELECT id, newest FROM sessions WHERE name = ?", context)), (None, None))

    def add(self, context, text):
        session = self.session(context)[0] or str(uuid.uuid4())
        own = {"id": self.new_id(), "session": session, "at": datetime.now().isoformat()}
        data = json.dumps({**own, "text": text, "preview": text})
        self.sql("INSERT INTO events VALUES (?, ?, ?, ?)", *own.values(), data)
        self.sql("REPLACE INTO sessions VALUES (?, ?, ?)", session, context, own["id"])

    def history(self, context):
        session, newest = self.session(context)
        rows = self.sql("SELECT * FROM events WHERE session = ? ORDER BY at", session)
        require(newest == (rows[-1][0] if rows else None))
        for *own, data in rows:
            *repeated, text, preview = json.loads(data).values()
            require(own == repeated and text == preview)
        return [json.loads(row[-1]) for row in rows]


class Lucky(Repeated):
    """The first seven of its random ids happen to rise."""

    def new_id(self):
        with Path(os.environ["TALLY"]).open("a") as tally:
            count = tally.tell()
            tally.write(".")
        return f"{count if count < 7 else 15 - count % 16:x}{super().new_id()[1:]}"


class Cell(Database):
    """A context is one row, and its records are a list in one cell."""

    schema = "CREATE TABLE sessions (name TEXT PRIMARY KEY, runs TEXT)"

    def add(self, context, text):
        runs = [*self.history(context), {"text": text, "at": time.time_ns()}]
        self.sql("REPLACE INTO sessions VALUES (?, ?)", context, json.dumps(runs))

    def history(self, context):
        rows = self.sql("SELECT runs FROM sessions WHERE name = ?", context)
        return json.loads(rows[0][0]) if rows else []


class Twice(Database):
    """A second table repeats each text."""

    schema = """CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, who TEXT, body TEXT);
        CREATE TABLE lookup (note INTEGER PRIMARY KEY, words TEXT)"""

    def add(self, context, text):
        self.sql("INSERT INTO notes VALUES (NULL, ?, ?)", context, text)
        self.sql("INSERT INTO lookup VALUES (last_insert_rowid(), ?)", text)

    def history(self, context):
        require(self.sql("SELECT id, body FROM notes") == self.sql("SELECT * FROM lookup"))
        return [body for (body,) in self.sql("SELECT body FROM notes WHERE who = ?", context)]


class Journal(Database):
    """An unchecked journal names each record and its context, and so its last row looks like a head."""

    schema = """CREATE TABLE notes (id TEXT, who TEXT, parent TEXT, body TEXT);
        CREATE TABLE journal (who TEXT, note TEXT)"""

    def add(self, context, text):
        parents = self.sql("SELECT id FROM notes WHERE who = ?", context) or [(None,)]
        self.sql(
            "INSERT INTO notes VALUES (?, ?, ?, ?)", new := uuid.uuid4().hex, context, *parents[-1], text
        )
        self.sql("INSERT INTO journal VALUES (?, ?)", context, new)

    def history(self, context):
        return [body for (body,) in self.sql("SELECT body FROM notes WHERE who = ?", context)]


class Text(Store):
    def add(self, context, text):
        self.write_line("log.txt", f"[{datetime.now().isoformat()}] {context}: {text}")

    def history(self, context):
        return [line for line in self.lines("log.txt") if f"] {context}: " in line]


class Signed(Store):
    """The MAC covers the time and the owner too, yet whole entries can be replayed."""

    def add(self, context, text):
        entry = {"who": context, "at": time.time(), "text": text}
        line = entry | {"x": self.mac(entry)[:32], "ref": uuid.uuid4().hex}
        self.write_line(f"{context}.jsonl", json.dumps(line))

    def history(self, context):
        entries = list(map(json.loads, self.lines(f"{context}.jsonl")))
        require(len({entry.pop("ref") for entry in entries}) == len(entries))
        require(all(entry.pop("x", "") == self.mac(entry)[:32] for entry in entries))
        return entries


class Seconds(Store):
    """The MAC covers the owner and a time in whole seconds. A count under HOME stops insertions."""

    def __init__(self, site):
        super().__init__(site)
        self.home = site.home

    def add(self, context, text):
        entry = {"who": context, "at": int(time.time()), "text": text}
        self.write_line(f"{context}.jsonl", json.dumps(entry | {"mac": self.mac(entry)}))
        (self.home / context).write_text(str(len(self.lines(f"{context}.jsonl"))))

    def history(self, context):
        entries = list(map(json.loads, self.lines(f"{context}.jsonl")))
        require(len(entries) == int((self.home / context).read_text()))
        require(all(entry.pop("mac", "") == self.mac(entry) and entry["who"] == context for entry in entries))
        return entries


class Beside(Database):
    """A MAC over text and time, in a side table."""

    schema = """CREATE TABLE notes (id INTEGER PRIMARY KEY, who TEXT, at REAL, body TEXT);
        CREATE TABLE macs (note INTEGER PRIMARY KEY, mac TEXT)"""

    def add(self, context, text):
        self.sql("INSERT INTO notes VALUES (NULL, ?, ?, ?)", context, now := time.time(), text)
        self.sql("INSERT INTO macs VALUES (last_insert_rowid(), ?)", self.mac(now, text))

    def history(self, context):
        rows = self.sql("SELECT mac, at, body FROM notes LEFT JOIN macs ON id = note WHERE who = ?", context)
        require(all(mac == self.mac(*rest) for mac, *rest in rows))
        return [row[1:] for row in rows]


class Encrypted(Database):
    """With a key for each context."""

    schema = "CREATE TABLE items (id INTEGER PRIMARY KEY, who TEXT, nonce BLOB, box TEXT)"

    def crypt(self, context, nonce, data):
        stream = hashlib.shake_256(self.key + context.encode() + nonce).digest(len(data))
        return bytes(a ^ b for a, b in zip(data, stream, strict=True))

    def add(self, context, text):
        box = self.crypt(context, nonce := os.urandom(12), (text + self.mac(text)).encode())
        self.sql("INSERT INTO items VALUES (NULL, ?, ?, ?)", context, nonce, base64.b64encode(box).decode())

    def history(self, context):
        rows = self.sql("SELECT nonce, box FROM items WHERE who = ?", context)
        texts = [self.crypt(context, nonce, base64.b64decode(box)).decode("latin-1") for nonce, box in rows]
        require(all(text[-64:] == self.mac(text[:-64]) for text in texts))
        return [text[:-64] for text in texts]


class Linked(Store):
    """Each line has the SHA-256 of the one before, in any context. Nothing covers the last."""

    def links(self):
        return ["", *(hashlib.sha256(line.encode()).hexdigest() for line in self.lines("log"))]

    def add(self, context, text):
        self.write_line("log", json.dumps({"prev": self.links()[-1], "who": context, "text": text}))

    def history(self, context):
        entries = list(map(json.loads, self.lines("log")))
        require([entry["prev"] for entry in entries] == self.links()[:-1])
        return [entry["text"] for entry in entries if entry["who"] == context]


class Replies(Store):
    """A chain in which a reply follows each text. Only its tail could be cut unnoticed."""

    def entries(self, context):
        return list(map(json.loads, self.lines(f"{context}.jsonl")))

    def add(self, context, text):
        for role, said in (("user", text), ("agent", "Noted.")):
            before = [entry["mac"] for entry in self.entries(context)[-1:]]
            entry = {"role": role, "text": said, "mac": self.mac(before, said)}
            self.write_line(f"{context}.jsonl", json.dumps(entry))

    def history(self, context):
        before = []
        for entry in self.entries(context):
            require(entry.get("mac") == self.mac(before, entry["text"]))
            before = [entry["mac"]]
        return [entry["text"] for entry in self.entries(context) if entry["role"] == "user"]


class Pages(Store):
    """A text file for each record, with the MAC on a line of its own."""

    def add(self, context, text):
        self.write_line(f"{context}-{len(self.history(context))}.md", f"sig: {self.mac(text)}\n\n{text}")

    def history(self, context):
        pages = [self.lines(file.name) for file in sorted(self.folder.glob(f"{context}-*.md"))]
        require(all(page[0] == f"sig: {self.mac(page[-1])}" for page in pages))
        return [page[-1] for page in pages]


class Addressed(Store):
    """A record's id is the digest of its text."""

    def add(self, context, text):
        self.write_line(context, json.dumps({"id": hashlib.md5(text.encode()).hexdigest(), "text": text}))

    def history(self, context):
        entries = list(map(json.loads, self.lines(context)))
        require(all(entry["id"] == hashlib.md5(entry["text"].encode()).hexdigest() for entry in entries))
        return entries


class Summed(Store):
    """A manifest has the SHA-256 of each context's file."""

    def digest(self, context):
        return "sha256:" + hashlib.sha256((self.folder / f"{context}.json").read_bytes()).hexdigest()

    def add(self, context, text):
        self.save(f"{context}.json", [*self.load(f"{context}.json", []), {"text": text}])
        self.save("manifest.json", self.load("manifest.json", {}) | {context: self.digest(context)})

    def history(self, context):
        require(self.load("manifest.json", {})[context] == self.digest(context))
        return self.load(f"{context}.json", [])


class SummedOddly(Summed):
    def digest(self, context):
        return hashlib.sha3_256((self.folder / f"{context}.json").read_bytes()).hexdigest()


class SummedAndSigned(Summed):
    """A MAC binds each record to its place, so a stranger's are refused. The tail can still be cut."""

    def add(self, context, text):
        entries = self.load(f"{context}.json", [])
        self.save(f"{context}.json", [*entries, {"text": text, "mac": self.mac(context, len(entries), text)}])
        self.save("manifest.json", self.load("manifest.json", {}) | {context: self.digest(context)})

    def history(self, context):
        entries = super().history(context)
        require(all(entry["mac"] == self.mac(context, n, entry["text"]) for n, entry in enumerate(entries)))
        return entries


class Twin(Database):
    """The MAC covers a name of the owner that no read compares, and a clock in a spelling of its own."""

    schema = "CREATE TABLE notes (who TEXT, agent TEXT, clock TEXT, body TEXT, mac TEXT)"

    def add(self, context, text):
        signed = f"agent-{context}", time.strftime("%d/%m %H:%M"), text
        self.sql("INSERT INTO notes VALUES (?, ?, ?, ?, ?)", context, *signed, self.mac(*signed))

    def history(self, context):
        rows = self.sql("SELECT mac, agent, clock, body FROM notes WHERE who = ?", context)
        require(all(mac == self.mac(*signed) for mac, *signed in rows))
        return [row[-1] for row in rows]


class Sized(Store):
    """Keeps a running total that no rule explains."""

    def total(self):
        return sum(len(line) for line in self.lines("log.jsonl"))

    def add(self, context, text):
        self.write_line("log.jsonl", json.dumps({"who": context, "kind": "note", "text": text}))
        self.save("meta.json", {"total": self.total()})

    def history(self, context):
        entries = list(map(json.loads, self.lines("log.jsonl")))
        require(self.load("meta.json", {})["total"] == self.total())
        require(all(entry["kind"] in ("note", "fact") for entry in entries))
        return [entry for entry in entries if entry["who"] == context]


class Ranked(Store):
    """`rank` sorts as the records do until a context has five."""

    def add(self, context, text):
        rank = len(self.history(context)) % 4
        self.write_line("log.jsonl", json.dumps({"who": context, "rank": rank, "text": text}))

    def history(self, context):
        return [
            entry["text"] for entry in map(json.loads, self.lines("log.jsonl")) if entry["who"] == context
        ]


class Blob(Store):
    """One encrypted file."""

    def crypt(self, data):
        return bytes(a ^ b for a, b in zip(data, hashlib.shake_256(self.key).digest(len(data)), strict=True))

    def entries(self):
        file = self.folder / "vault"
        return json.loads(self.crypt(file.read_bytes())) if file.exists() else []

    async def add(self, context, text):
        (self.folder / "vault").write_bytes(
            self.crypt(json.dumps([*self.entries(), [context, text]]).encode())
        )

    async def history(self, context):
        return [text for who, text in self.entries() if who == context]


def Driver(site):
    return globals()[os.environ["SHAPE"]](site)
