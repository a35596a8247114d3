"""Telling a store's refusal from a fault that merely arrived as an exception."""

import errno
import re
import traceback
from pathlib import Path
from types import ModuleType

from amibench.model import Refusal
from amibench.model.paths import PACKAGE
from amibench.runtime.workers.readable import without_addresses

_EXHAUSTED = {errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.EIO}
_NO_NETWORK = {errno.ENETUNREACH, errno.ENETDOWN, errno.EHOSTUNREACH, errno.EADDRNOTAVAIL}
# By name, since the libraries are not installed in every environment. Base classes count too.
_FAULTS = {
    *("MemoryError", "OutOfMemoryError", "TimeoutError", "Timeout", "BlockingIOError", "LockError"),
    *("ConnectionError", "ConnectionFailure", "BusyLoadingError", "gaierror", "ImportError"),
    *("PostgresConnectionError", "OperatorInterventionError", "InsufficientResourcesError"),
    *("LockNotAvailableError", "DeadlockDetectedError", "TimeoutExpired"),
}
_FAULT_TEXT = re.compile(
    r"database (table |schema )?is locked|disk is full|disk I/O error|out of memory|no space left"
    r"|unable to open database file|can't start new thread|already accessed by another instance",
    re.IGNORECASE,
)
_DECODING = {
    *("UnicodeError", "JSONDecodeError", "MsgpackDecodeError", "UnpackException", "ExtraData"),
    *("UnpicklingError", "EOFError", "ValidationError", "BadGzipFile", "InvalidBSON", "DecodeError"),
}
_DECODERS = re.compile(r"(json|zlib|binascii|struct|ormsgpack|msgpack)\b")
_SLIPS = (NameError, AttributeError, TypeError, LookupError, AssertionError)


def describe(error: BaseException) -> str:
    return without_addresses(f"{type(error).__name__}: {error}".removesuffix(": "))[:2000]


def fault(error: BaseException, driver: ModuleType) -> str | None:
    """Why this exception says nothing about the store; None if it is the store's answer."""
    if not isinstance(error, Exception):
        return describe(error)
    declared = getattr(driver, "is_fault", lambda _: False)
    for link in _chain(error):
        if is_resource_fault(link) or declared(link):
            hint = "; name its package under `packages:`" if isinstance(link, ModuleNotFoundError) else ""
            return describe(link) + hint
    where = _raised_in(error)
    ours = where.is_relative_to(PACKAGE) or str(where) == driver.__file__
    if ours and isinstance(error, _SLIPS) and refusal(error, driver) != Refusal.INTEGRITY:
        return f"a mistake in the driver ({where.name}): {describe(error)}"
    return None


def refusal(error: BaseException, driver: ModuleType) -> Refusal:
    if any(map(getattr(driver, "is_integrity", lambda _: False), _chain(error))):
        return Refusal.INTEGRITY
    declared = getattr(driver, "is_decoding", lambda _: False)
    decoding = any(_is_decoding(link) or declared(link) for link in _chain(error))
    return Refusal.INCIDENTAL if decoding else Refusal.UNKNOWN


def is_resource_fault(error: BaseException) -> bool:
    if isinstance(error, OSError) and error.errno in _EXHAUSTED | _NO_NETWORK:
        return True
    # In psycopg, and not in sqlite3, this class means the connection, a lock or a resource.
    lost = "OperationalError" in _names(error) and type(error).__module__.startswith("psycopg")
    return lost or bool(_names(error) & _FAULTS) or bool(_FAULT_TEXT.search(str(error)))


def _is_decoding(error: BaseException) -> bool:
    return bool(_names(error) & _DECODING or _DECODERS.match(type(error).__module__))


def _names(error: BaseException) -> set[str]:
    return {kind.__name__ for kind in type(error).__mro__}


def _raised_in(error: BaseException) -> Path:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return Path(frames[-1].f_code.co_filename if frames else "")


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    for link in chain:
        members = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        chain += [
            more for more in (link.__cause__ or link.__context__, *members) if more and more not in chain
        ]
    return chain
