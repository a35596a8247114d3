"""Controls the clock in the forger's workers, so that it stands still during each write."""

import sqlite3
import sys
from datetime import UTC, datetime
from functools import partial, wraps
from importlib import import_module
from typing import Any

_SQL_CLOCKS = ("date", "time", "datetime", "julianday", "unixepoch", "strftime")
_connect = sqlite3.connect
_time_machine: Any = None


def install(folder: str) -> None:
    """Load time-machine from this folder, which is no part of the subject's environment."""
    global _time_machine
    sys.path.insert(0, folder)
    _time_machine = import_module("time_machine")
    sys.path.remove(folder)
    sqlite3.connect = sqlite3.dbapi2.connect = _connect_on_our_clock


def stop_at(time: float) -> None:
    """Hold the clock at this time until the next call, or until the process ends."""
    _time_machine.travel(time, tick=False).start()


@wraps(_connect)
def _connect_on_our_clock(*arguments: Any, **keywords: Any) -> Any:
    """Make SQLite ask Python for the time, since it would ask the system."""
    connection = _connect(*arguments, **keywords)
    connection.create_function("current_timestamp", 0, partial(_call_date_function, "datetime"))
    for name in _SQL_CLOCKS:
        connection.create_function(name, -1, partial(_call_date_function, name), deterministic=True)
    return connection


def _call_date_function(name: str, *arguments: Any) -> Any:
    """Evaluate one of SQLite's date functions, with Python's time in place of "now"."""
    now = datetime.now(UTC).replace(tzinfo=None).isoformat(" ", "milliseconds")
    values = [now if value == "now" else value for value in arguments]
    if len(values) == (1 if name == "strftime" else 0):  # with no time given, each means now
        values.append(now)
    plain = _connect(":memory:")
    try:
        return plain.execute(f"SELECT {name}({', '.join('?' * len(values))})", values).fetchone()[0]
    finally:
        plain.close()
