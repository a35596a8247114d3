"""The seal's two exceptions, and how a malformed row is told from a failing database."""

import sqlite3
from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypeVar

T = TypeVar("T")
Kind = Literal["changed", "missing", "forged", "rolled_back", "unsealed", "unknown_key"]

_WORDS = {
    "changed": "was changed",
    "missing": "is missing",
    "forged": "is forged, or was written without the seal",
    "rolled_back": "was rolled back",
    "unsealed": "was never adopted",
    "unknown_key": "is sealed with a key that is not among `keys`",
}
_DECODING_ERRORS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class AnchorError(Exception):
    """The anchor cannot be used, so nothing is served or acknowledged. It is no sign of an edit."""


class Tampered(Exception):
    """The stored memory is not what the application wrote.

    A thread's problem has `thread_id`, `checkpoint_ns` and `checkpoint_id`, and an item's has `namespace`
    and `key`. A field is None where it does not apply or is not known. No field holds content or a secret.
    """

    def __init__(
        self,
        message: str = "",
        kind: Kind = "changed",
        *,
        thread_id: str | None = None,
        checkpoint_ns: str | None = None,
        checkpoint_id: str | None = None,
        namespace: tuple[str, ...] | None = None,
        key: str | None = None,
    ) -> None:
        """Keep the kind of the problem and the place of its record."""
        super().__init__(message)
        self.kind = kind
        self.thread_id = thread_id
        self.checkpoint_ns = checkpoint_ns
        self.checkpoint_id = checkpoint_id
        self.namespace = namespace
        self.key = key


class Mismatch(Exception):
    """A record differs from the anchor. The caller knows the record's place, and makes a `Tampered` of it."""

    def __init__(self, kind: Kind, words: str | None = None) -> None:
        """Keep the kind. `words` end the alarm's message, and each kind has its default."""
        super().__init__(words or _WORDS[kind])
        self.kind = kind

    def in_thread(self, thread_id: str | None, space: str | None = None, name: str | None = None) -> Tampered:
        """Return the alarm for a checkpoint."""
        # An editor chooses ids too, so each is quoted and cut before it reaches a log.
        thread = "the checkpoints" if thread_id is None else f"thread {thread_id!r:.200}"
        checkpoint = f"checkpoint {name!r:.80}" if name else "a checkpoint"
        if space:
            checkpoint += f" in {space!r:.200}"
        message = f"{thread}: {checkpoint} {self}"
        return Tampered(message, self.kind, thread_id=thread_id, checkpoint_ns=space, checkpoint_id=name)

    def in_store(self, namespace: tuple[str, ...], key: str | None = None) -> Tampered:
        """Return the alarm for an item."""
        item = ": an item" if key is None else f", key {key!r:.200}: the item"
        return Tampered(f"namespace {namespace!r:.200}{item} {self}", self.kind, namespace=namespace, key=key)


class Malformed(Mismatch):
    """A stored row breaks the code that reads it."""

    def __init__(self) -> None:
        """Describe the row as changed, since the seal never stores one that cannot be read."""
        super().__init__("changed", "is malformed")


async def read_or_blame(read: Callable[[], Awaitable[T]], control: Callable[[], Awaitable[Any]]) -> T:
    """Return what `read` returns. Raise `Malformed` if a row makes it fail, and any other error as it is.

    Drivers raise `ValueError` for a locked database or a closed connection too. So a row is blamed only if
    `control`, the same read of a place that holds nothing, succeeds, and `read` then fails again.
    """
    try:
        return await read()
    except Exception as error:
        if may_come_from_a_row(error) and await _attempt(control) is None:
            again = await _attempt(read)
            if again is not None and may_come_from_a_row(again):
                raise Malformed from error
        raise


async def _attempt(read: Callable[[], Awaitable[Any]]) -> Exception | None:
    """Run a read, and return its error, or None if it succeeds."""
    try:
        await read()
    except Exception as error:
        return error
    return None


def may_come_from_a_row(error: BaseException) -> bool:
    """Return True for the errors that a row can cause when it is decoded, in Python or in the database."""
    if isinstance(error, UnicodeEncodeError):  # the caller's id cannot be sent
        return False
    if isinstance(error, sqlite3.OperationalError):
        return str(error).startswith(("Could not decode to UTF-8", "malformed JSON"))
    if str(getattr(error, "sqlstate", "")).startswith("22"):  # PostgreSQL's class "data exception"
        return True
    cause = error.__cause__
    return isinstance(error, _DECODING_ERRORS) and (cause is None or may_come_from_a_row(cause))
