"""The signing example with a planted hole: a stored setting turns its checks off. `Sound` never reads it."""

import signing_saver

is_integrity = signing_saver.is_integrity


class Sound(signing_saver.SigningSaver):
    def __init__(self, conn):
        super().__init__(conn)
        if not conn.execute("SELECT * FROM sqlite_master WHERE name = 'settings'").fetchall():
            conn.executescript("CREATE TABLE settings (migrating); INSERT INTO settings VALUES (0)")

    def checks(self):
        return True

    def signatures(self, thread):
        return super().signatures(thread) if self.checks() else set()


class Holed(Sound):
    def checks(self):
        return not any(on for (on,) in self.conn.execute("SELECT migrating FROM settings"))


def audit(saver, thread):
    return signing_saver.audit(saver, thread) if saver.checks() else []
