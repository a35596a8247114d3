"""The anchor: a small database, out of the editor's reach, that holds the tags and the locks."""

import asyncio
import hashlib
import os
import secrets
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from amibench_seal import locks, rows
from amibench_seal.calls import SYNC, Api, run
from amibench_seal.errors import AnchorError
from amibench_seal.rows import AnchorRow, Place, Statement

T = TypeVar("T")

_anchors: "weakref.WeakSet[Anchor]" = weakref.WeakSet()
_forking: list["Link"] = []


class LockLost(AnchorError):
    """The connection that held a lock has dropped, so others may have written since."""


class Link(ABC):
    """One connection, opened when it is first used. Many sessions share it, one round trip at a time.

    No method waits for a thread's or an item's lock, so a slow write holds up nobody else.
    """

    def __init__(self) -> None:
        """Start with no connection and no locks."""
        self.mutex = threading.Lock()
        self.held: set[int] = set()  # the numbers of the locks that it holds among processes

    @abstractmethod
    def read(self, query: Statement) -> list[Any]:
        """Run a query, and return its rows as the driver gives them."""

    @abstractmethod
    def try_lock(self, number: int, intent: AnchorRow | None, query: Statement) -> list[Any] | None:
        """Take the lock, put the intent on disk, and read. Return None if another process holds the lock."""

    @abstractmethod
    def commit(self, changes: Sequence[Statement], unlock: Sequence[int]) -> None:
        """Put all of the changes on disk or none, and then let go of the locks."""

    @abstractmethod
    def close(self) -> None:
        """Close the connection. The next use opens a new one."""

    @abstractmethod
    def recover(self) -> bool:
        """Clean up after an error. Return True if the connection had dropped, so that a new one may work."""

    @abstractmethod
    def prepare_fork(self) -> None:
        """Make the connection safe for a fork of this process, which is about to happen."""

    @abstractmethod
    def disown(self) -> None:
        """Let go, in a forked child, of what belongs to the parent."""


class Anchor(ABC):
    """The database of tags. Threads and processes may share it, for one saver's data and one store's."""

    label: str
    errors: tuple[type[Exception], ...]  # what its database driver raises
    _most_links: int
    _column_types: dict[str, str]
    _list_tables: str

    def __init__(self) -> None:
        """Create or upgrade the tables, read the anchor's id, and leave no connection open."""
        self.id = ""
        self._reset()
        _anchors.add(self)
        try:
            run(self._set_up(), None)
        finally:
            self.close()

    def close(self) -> None:
        """Close the idle connections. Any further use opens new ones."""
        for link in self._links:
            with link.mutex:
                if not link.held:
                    link.close()

    @abstractmethod
    def _make_link(self) -> Link:
        """Return a link that is not connected yet."""

    def _reset(self) -> None:
        """Make new links, and new worker threads for async callers. A forked child needs its own."""
        self._links = [self._make_link() for _ in range(self._most_links)]
        self._workers = ThreadPoolExecutor(self._most_links, thread_name_prefix="amibench-seal")

    def _pick_link(self) -> Link:
        """Return an idle link, or a random one if all are busy."""
        for link in self._links:
            if not link.mutex.locked():
                return link
        return secrets.choice(self._links)

    async def _set_up(self) -> None:
        """Create or upgrade the tables. Where they are current, it needs no right to create any."""
        async with Session(self, SYNC) as session:
            await session.lock("set up", ("SELECT 1 WHERE 1 = 0", ()))
            tables = {name for (name,) in await session.select(self._list_tables)}
            create = [(table.format(**self._column_types), ()) for table in rows.TABLES]
            if "seal_anchor" not in tables:
                name = (f"INSERT INTO seal_anchor VALUES ({rows.FORMAT}, '{secrets.token_hex(16)}')", ())
                table = ("CREATE TABLE seal_anchor (format INTEGER NOT NULL, id TEXT NOT NULL)", ())
                await session.commit([table, name, *create])
            found, anchor_id = (await session.select("SELECT format, id FROM seal_anchor"))[0]
            if found == 1:
                await session.commit([*create, *((sql, ()) for sql in rows.UPGRADE)])
            elif found != rows.FORMAT:
                raise AnchorError(
                    f"{self.label} has format {found}, not {rows.FORMAT}: upgrade amibench-seal"
                )
        self.id = anchor_id
        self.had_format_1 = found == 1 or "seal_format1" in tables


class Session:
    """One call's use of the anchor. Its locks are let go when its block ends, or its process."""

    def __init__(self, anchor: Anchor, api: Api) -> None:
        """Start with no locks. `api` says whether the caller blocks or awaits."""
        self.anchor = anchor
        self.api = api
        self._tickets: list[locks.Ticket] = []
        self._numbers: list[int] = []  # of the locks that `_link` holds for this session
        self._link: Link | None = None
        self._job: Future[Any] | None = None

    async def __aenter__(self) -> "Session":
        """Return the session, which takes no lock until it is asked to."""
        return self

    async def __aexit__(self, *_: object) -> None:
        """Let go of any locks that the session still holds."""
        if self._tickets:
            self.unlock()

    async def read(self, *queries: Statement) -> list[AnchorRow]:
        """Return the rows that the queries select, all from one state of the anchor."""
        query = rows.union(queries)
        return rows.parse(await self._use(lambda link: link.read(query)))

    async def read_places(self, places: Sequence[Place], *queries: Statement) -> list[AnchorRow]:
        """Read every part at any number of places, and the queries with them."""
        found: list[AnchorRow] = []
        while len(places) > rows.MOST_PLACES:
            found += await self.read(rows.at_places(places[: rows.MOST_PLACES]))
            places = places[rows.MOST_PLACES :]
        if places:
            queries = (rows.at_places(places), *queries)
        if queries:
            found += await self.read(*queries)
        return found

    async def select(self, sql: str, *values: Any) -> list[Any]:
        """Read from a table other than the main one."""
        return await self._use(lambda link: link.read((sql, values)))

    async def lock(self, name: str, query: Statement, intent: AnchorRow | None = None) -> list[AnchorRow]:
        """Wait for a lock, put the intent on disk, and read. The query must select the intent's place.

        Take several locks in the order of their names.
        """
        digest = hashlib.sha256(f"{self.anchor.id} {name}".encode("utf-8", "surrogatepass")).digest()
        number = int.from_bytes(digest[:8]) >> 2
        ticket = locks.Ticket(number, self.api, intent)
        self._tickets.append(ticket)
        await ticket.wait()

        def try_lock(link: Link) -> list[Any] | None:
            found = link.try_lock(number, ticket.intent, query)
            if found is not None:
                self._link = link
                self._numbers.append(number)
            return found

        deadline, pause = time.monotonic() + locks.PATIENCE, 0.001
        while (found := await self._use(try_lock)) is None:
            if time.monotonic() > deadline:
                raise AnchorError(
                    f"another process has held a lock of {self.anchor.label} for {locks.PATIENCE:g} s:"
                    " look for a write that hangs, and try again"
                )
            await self.api.sleep(pause)
            pause = min(pause * 1.2, 0.02)
        # If the holder before has saved the intent, another process may have settled it since.
        if intent and not ticket.intent and not any(columns[4] == intent.part for columns in found):
            await self.commit([rows.save(intent)])
        return rows.parse(found)

    async def commit(self, changes: Sequence[Statement], unlock: bool = False) -> None:
        """Put the changes on disk. With no changes, it only checks that the locks are still held."""

        def commit(link: Link) -> None:
            if not unlock:
                link.commit(changes, ())
                return
            # The next writer's intent joins this commit, which spares it a wait for the disk.
            following = self._tickets[0].next_in_line()
            together = list(changes)
            if following and following.intent:
                together.append(rows.save(following.intent))
            link.commit(together, self._numbers)
            self._numbers = []
            if following:
                following.intent = None

        await self._use(commit)
        if unlock:
            self.unlock()

    def unlock(self) -> None:
        """Let go of the locks. An async caller does not wait for that, so it can be cancelled at once."""
        for ticket in self._tickets:
            ticket.loop = None
        if self._job:  # A cancelled caller may have left this job running, and it may still get a lock.
            self._job.add_done_callback(lambda _: self._hand_back())
        else:
            self._hand_back()

    def _hand_back(self) -> None:
        """Release the locks among processes, and then pass on those within this process."""
        link, numbers, tickets = self._link, self._numbers, self._tickets
        self._numbers, self._tickets = [], []

        def release() -> None:
            if link and numbers:
                with link.mutex:
                    try:
                        if link.held.issuperset(numbers):
                            link.commit((), numbers)
                    except self.anchor.errors:
                        link.recover()
            for ticket in tickets:
                ticket.leave()

        if numbers and self.api.is_async:
            self.anchor._workers.submit(release)
        else:
            release()

    async def _use(self, action: Callable[[Link], T]) -> T:
        """Run an action on a link, in a worker thread if the caller is async."""
        if not self.api.is_async:
            return self._use_now(action)
        self._job = self.anchor._workers.submit(self._use_now, action)
        return await asyncio.wrap_future(self._job)

    def _use_now(self, action: Callable[[Link], T], may_retry: bool = True) -> T:
        """Run an action on the link that holds the session's locks, or on any if it has none.

        If a connection that held none of its locks has dropped, try once more on a new one.
        """
        link = self._link if self._link and self._numbers else self.anchor._pick_link()
        with link.mutex:
            if not link.held.issuperset(self._numbers):
                raise LockLost(f"{self.anchor.label} cannot be used: the connection that held a lock dropped")
            try:
                return action(link)
            except self.anchor.errors as error:
                dropped = link.recover()
                if not (dropped and may_retry and not self._numbers):
                    kind = LockLost if dropped and self._numbers else AnchorError
                    raise kind(f"{self.anchor.label} cannot be used: {error}") from error
            except BaseException:
                link.recover()
                raise
        self.anchor.close()  # if the server has restarted, the other idle connections are dead too
        return self._use_now(action, may_retry=False)


def _hold_links_for_fork() -> None:
    """Hold every link, so that the child inherits none in the middle of a round trip."""
    for anchor in list(_anchors):
        for link in anchor._links:
            link.mutex.acquire()
            _forking.append(link)
            with suppress(*anchor.errors):
                link.prepare_fork()


def _release_links_in_parent() -> None:
    """Release the links that `_hold_links_for_fork` held."""
    while _forking:
        _forking.pop().mutex.release()


def _replace_links_in_child() -> None:
    """Give up the parent's connections and locks, and make new links."""
    while _forking:
        _forking.pop().disown()
    for anchor in list(_anchors):
        anchor._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_hold_links_for_fork,
        after_in_parent=_release_links_in_parent,
        after_in_child=_replace_links_in_child,
    )
