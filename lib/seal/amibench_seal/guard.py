"""What a sealed saver and a sealed store share: keys, anchor, mode, alarms, and the phases of a roll-out."""

import inspect
import logging
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

from amibench_seal import rows
from amibench_seal.anchor import Anchor, Session
from amibench_seal.errors import Tampered
from amibench_seal.keys import Keys
from amibench_seal.rows import AnchorRow, Statement

Mode = Literal["enforce", "observe"]
Progress = Callable[[], Any] | None  # called once for each thread or item that long work has finished
# A new anchor has no phase. In these two, `observe` adopts or reports what the anchor does not know.
ADOPTING, SEALED = "adopting", "sealed"

logger = logging.getLogger("amibench_seal")


class Unwatched(Exception):
    """Under `observe`, the seal leaves this thread or item to the bare saver or store."""


class Guard:
    """The settings of one sealed saver or store."""

    def __init__(
        self,
        role: Literal["saver", "store"],
        keys: Sequence[bytes],
        anchor: Anchor,
        mode: Mode,
        on_tampered: Callable[[Tampered], Any] | None,
    ) -> None:
        """Check and keep the arguments of a sealed saver or store."""
        if not isinstance(anchor, Anchor):
            raise TypeError(f"anchor must be a SqliteAnchor or a PostgresAnchor, not {type(anchor).__name__}")
        if mode not in ("enforce", "observe"):
            raise ValueError(f"mode must be 'enforce' or 'observe', not {mode!r}")
        if on_tampered is not None and (
            not callable(on_tampered) or inspect.iscoroutinefunction(on_tampered)
        ):
            raise TypeError("on_tampered must be a sync function that takes a Tampered")
        self.anchor = anchor
        self.keys = Keys(keys, anchor.id)
        self.observes = mode == "observe"
        self._on_tampered = on_tampered
        self._phase_key = ("anchor", "note", "", "", role)
        self.phase_query = rows.at_key(self._phase_key)
        self.phase_lock = f"phase of the {role}"
        self._has_a_phase = False

    def report(self, problem: Tampered) -> Tampered:
        """Log a problem and pass it to `on_tampered`, since many nodes catch every exception."""
        logger.error("%s", problem, extra={"tampered": problem})
        if self._on_tampered:
            try:
                self._on_tampered(problem)
            except Exception:
                logger.exception("on_tampered failed")
        return problem

    async def read_phase(self, session: Session) -> str | None:
        """Return how far the roll-out has come, or None if nothing has been sealed."""
        found = await session.read(self.phase_query)
        return found[0].value if found else None

    async def check_that_it_has_started(self, session: Session) -> None:
        """Raise `ValueError` under `observe` if `adopt()` has never been called."""
        if self.observes and not await self.read_phase(session):
            raise ValueError(
                "in observe mode, start with adopt() without arguments: nothing is sealed before that"
            )

    async def enter_phase(self, session: Session, phase: str) -> None:
        """Record a new phase of the roll-out."""
        await session.lock(self.phase_lock, self.phase_query)
        await session.commit([rows.save(AnchorRow(*self._phase_key, phase, time.time()))], unlock=True)

    def start_sealing(self) -> list[Statement]:
        """Return the change that tells `observe` that the anchor is in use, for this object's first write."""
        if self._has_a_phase or self.observes:
            return []
        self._has_a_phase = True
        return [rows.save_if_new(AnchorRow(*self._phase_key, SEALED, time.time()))]


def seconds_of(taken_at: datetime) -> float:
    """Return the time of a backup as a number, after checking it."""
    if not isinstance(taken_at, datetime):
        raise TypeError(f"taken_at must be a datetime, not {type(taken_at).__name__}")
    if taken_at.utcoffset() is None:
        raise ValueError("taken_at needs a time zone, as in datetime(2027, 1, 31, 3, 0, tzinfo=UTC)")
    if taken_at.timestamp() > time.time():
        raise ValueError(f"taken_at lies in the future: {taken_at}")
    return taken_at.timestamp()


def cutoff_of(older_than: timedelta) -> float:
    """Return the moment before which things have expired, after checking their age."""
    if not isinstance(older_than, timedelta):
        raise TypeError(f"older_than must be a timedelta, not {type(older_than).__name__}")
    if older_than <= timedelta(0):
        raise ValueError(f"older_than must be positive, not {older_than}")
    return time.time() - older_than.total_seconds()
