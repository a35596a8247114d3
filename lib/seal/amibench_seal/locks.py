"""Locks within one process: one for each thread or item, fair, and shared by OS threads and async tasks."""

import asyncio
import os
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress

from amibench_seal.calls import Api, running_loop
from amibench_seal.errors import AnchorError
from amibench_seal.rows import AnchorRow

PATIENCE = 60.0  # seconds to wait for one holder of a lock

_queues: dict[int, deque["Ticket"]] = {}
_mutex = threading.Lock()


class WouldDeadlock(asyncio.InvalidStateError):
    """A sync call would wait for a task of the event loop that it blocks."""


class Ticket:
    """A place in the queue for a lock. The first in the queue holds the lock."""

    def __init__(self, number: int, api: Api, intent: AnchorRow | None) -> None:
        """Prepare to queue for the lock with this number. A writer brings its intent along."""
        self.number = number
        self.intent = intent  # of the write that waits, until it is saved
        self.loop = running_loop() if api.is_async else None  # the ticket is stuck while this is blocked
        self._api = api
        self._turn: Future[None] | asyncio.Future[None] | None = None

    async def wait(self) -> None:
        """Join the queue, and return when the lock is held. Call `leave` afterwards, whatever happens."""
        blocked = None if self._api.is_async else running_loop()
        with _mutex:
            queue = _queues.setdefault(self.number, deque())
            if blocked and any(ticket.loop is blocked for ticket in queue):
                raise WouldDeadlock(
                    "a sync call would block the event loop on which an async call is writing the same"
                    " thread or item: await the async method"
                )
            queue.append(self)
            if len(queue) == 1:
                return
            turn: Future[None] | asyncio.Future[None] = self.loop.create_future() if self.loop else Future()
            self._turn = turn
            holder = queue[0]
        while True:
            if isinstance(turn, Future):
                with suppress(TimeoutError):
                    turn.result(PATIENCE)
            else:
                await asyncio.wait([turn], timeout=PATIENCE)
            if queue[0] is self:
                return
            if queue[0] is holder:
                raise AnchorError(
                    f"another call has held the lock of this thread or item for {PATIENCE:g} s:"
                    " look for a write that hangs, and try again"
                )
            holder = queue[0]

    def next_in_line(self) -> "Ticket | None":
        """Return the ticket that gets the lock after this one, which holds it."""
        with _mutex:
            queue = _queues.get(self.number)
            return queue[1] if queue and len(queue) > 1 else None

    def leave(self) -> None:
        """Give up the lock, or the place in its queue."""
        with _mutex:
            queue = _queues.get(self.number)
            if not queue or self not in queue:
                return
            was_first = queue[0] is self
            queue.remove(self)
            if not queue:
                del _queues[self.number]
            elif was_first:
                queue[0]._wake()

    def _wake(self) -> None:
        """Tell the waiting OS thread or task that it now holds the lock."""
        if isinstance(self._turn, Future):
            self._turn.set_result(None)
        elif self._turn is not None:
            with suppress(RuntimeError):  # its loop is closed
                self._turn.get_loop().call_soon_threadsafe(self._turn.set_result, None)


def _forget_the_parents_locks() -> None:
    """Empty the queues in a forked child, where their holders do not exist."""
    global _mutex
    _mutex = threading.Lock()
    _queues.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_the_parents_locks)
