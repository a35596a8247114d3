"""Stops an operation of the seal at any step: just before or just after a call to the store or the anchor."""

import itertools
import threading
from contextlib import contextmanager

import pytest

from amibench_seal import backend, calls, postgres_anchor, sqlite_anchor

LINKS = sqlite_anchor._SqliteLink, postgres_anchor._PostgresLink


class Killed(BaseException):
    """The process is dead. All that it still does is let go of its locks."""


class StoreFailed(Exception):
    pass


@contextmanager
def each_step(hook):
    """Call `hook(where, when, redo)` at each step of this OS thread. `redo` repeats the store's call."""
    owner, is_inside = threading.get_ident(), False

    def step(*arguments):
        nonlocal is_inside
        if threading.get_ident() == owner and not is_inside:
            is_inside = True
            try:
                hook(*arguments)
            finally:
                is_inside = False

    def on_store(method):
        async def wrapper(*arguments, **keywords):
            step("store", "before", lambda: calls.run(method(*arguments, **keywords), None))
            result = await method(*arguments, **keywords)
            step("store", "after", None)
            return result

        return wrapper

    def on_anchor(method):
        def wrapper(link, *arguments):
            if method.__name__ == "commit" and not arguments[0]:
                return method(link, *arguments)
            step("anchor", "before", None)
            result = method(link, *arguments)
            try:
                step("anchor", "after", None)
            except BaseException:
                if method.__name__ == "try_lock" and result is not None:
                    link.commit((), arguments[:1])
                raise
            return result

        return wrapper

    with pytest.MonkeyPatch.context() as patch:
        for kind, name in (
            (calls.Api, "call"),
            (calls.Api, "collect"),
            (backend.Backend, "batch"),
            (backend.Backend, "_ask_redis"),
        ):
            patch.setattr(kind, name, on_store(getattr(kind, name)))
        for kind, name in itertools.product(LINKS, ("read", "try_lock", "commit")):
            patch.setattr(kind, name, on_anchor(getattr(kind, name)))
        yield


@contextmanager
def killed_before_it_confirms():
    """Stop a write once the store has it."""
    has_written = False

    def hook(where, when, redo):
        nonlocal has_written
        has_written |= where == "store"
        if has_written and (where, when) == ("anchor", "before"):
            raise Killed

    with each_step(hook), pytest.raises(Killed):
        yield
