"""A saver with a content-only MAC in an added column, and with a table, a file and triggers of its own."""

import hmac
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver

SCHEMA = """
ALTER TABLE checkpoints ADD COLUMN mac TEXT;
CREATE TABLE journal (entry TEXT);
CREATE TRIGGER journalled AFTER INSERT ON checkpoints BEGIN INSERT INTO journal VALUES ('put'); END;
CREATE TRIGGER signed AFTER INSERT ON checkpoints BEGIN
    UPDATE checkpoints SET mac = sign(NEW.checkpoint) WHERE rowid = NEW.rowid; END;
CREATE TRIGGER no_delete BEFORE DELETE ON checkpoints BEGIN SELECT RAISE(ABORT, 'append only'); END;
CREATE TRIGGER no_update BEFORE UPDATE OF checkpoint, metadata ON checkpoints BEGIN
    SELECT RAISE(ABORT, 'append only'); END;
"""


def sign(blob):
    return hmac.new(b"key", blob, "sha256").hexdigest()


class RowMac(SqliteSaver):
    def __init__(self, conn):
        super().__init__(conn)
        conn.create_function("sign", 1, sign)
        self.log = Path(conn.execute("PRAGMA database_list").fetchone()[2]).with_name("puts.log")
        self.setup()
        if not self.log.exists():
            conn.executescript(SCHEMA)
            self.log.touch()
        if conn.execute("SELECT 1 FROM checkpoints WHERE mac IS NOT sign(checkpoint)").fetchall():
            raise ValueError("bad MAC")

    def put(self, *args):
        with self.log.open("a") as log:
            log.write("p")
        return super().put(*args)


def audit(saver, thread):
    """Finds whatever the editor or an earlier audit left, and then leaves its own marks."""
    triggers = saver.conn.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall()
    entries = [entry for (entry,) in saver.conn.execute("SELECT entry FROM journal")]
    log = saver.log.read_text()
    checks = {
        "a trigger is gone": len(triggers) == 4,
        "a trigger ran without a put": entries.count("put") == log.count("p"),
        "the table was not restored": "audit" not in entries,
        "the file was not restored": "a" not in log,
    }
    with saver.conn:
        saver.conn.execute("INSERT INTO journal VALUES ('audit')")
    saver.log.write_text(log + "a")
    return [problem for problem, holds in checks.items() if not holds]
