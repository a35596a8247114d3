"""Decides whether an exception is a store's refusal or a fault, and describes it.

A *refusal* is the store's answer to what it has read, so it can earn a verdict. A *fault*, such as a full
disk, a lost connection or a mistake in the driver, says nothing about the store and never earns one.
"""

import errno
import re
import sys
import traceback
from collections.abc import Collection, Sequence
from pathlib import Path
from types import FrameType, ModuleType

from amibench.model import Refusal
from amibench.model.paths import PACKAGE
from amibench.runtime.workers import preloading
from amibench.runtime.workers.loading import CELLS, file_of, own_files
from amibench.runtime.workers.readable import without_addresses

_EXHAUSTED = {errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.EIO}
_NO_NETWORK = {errno.ENETUNREACH, errno.ENETDOWN, errno.EHOSTUNREACH, errno.EADDRNOTAVAIL}
# These classes go by name, since not every environment has their libraries. Base classes count too.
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
    *("UnicodeError", "UnpackException", "ExtraData", "UnpicklingError", "EOFError", "ValidationError"),
    *("BadGzipFile", "BadZipFile", "InvalidBSON", "ParseError", "YAMLError"),
}
# A decoder's error is known by the module that defines or raises it. One from C code has only its message.
_DECODERS = re.compile(
    r"_?(\w*json\w*|\w*msgpack|cbor2?|zlib|gzip|bz2|lzma|\w*zst\w*|lz4|brotli|\w*snappy|compression"
    r"|binascii|base64|struct|pickle|codecs|encodings|ast)\b"
)
_DECODING_TEXT = re.compile(
    r"\b(padding|padded|block (length|boundary))\b|Invalid data stream|non-hexadecimal|bad marshal data"
    r"|disk image is malformed|invalid input syntax for type",
    re.IGNORECASE,
)
_PROGRAMMING_ERRORS = (NameError, AttributeError, TypeError, LookupError, AssertionError)


class NotAnAnswer(Exception):
    """Raised for a fault, when the process cannot say what the store does."""


def describe(error: BaseException) -> str:
    """Return an exception's type and message, without memory addresses, in at most 2,000 characters."""
    said = without_addresses(f"{type(error).__name__}: {error}".removesuffix(": "))
    return said if len(said) <= 2000 else f"{said[:1000]} … {said[-997:]}"  # the cause often comes last


def describe_fault(error: BaseException) -> str:
    """Describe a fault in a worker, with advice if the user's code needs the workbench's packages."""
    where = Path(raised_in(error).f_code.co_filename)
    ours = where.is_relative_to(PACKAGE) and not where.is_relative_to(PACKAGE / "stores")
    if isinstance(error, ModuleNotFoundError) and ours:
        return (
            "your code uses amibench in the store's process, where it cannot run; move that to another"
            ' file, or under `if __name__ == "__main__":`'
        )
    return describe(error)


def with_its_package(said: str) -> str:
    """Add advice to a message about a missing module, with the name of its package if known.

    This runs in the workbench, which may have the module that the worker lacks.
    """
    if not (missing := re.search(r"ModuleNotFoundError: No module named '([\w.]+)'", said)):
        return said
    from importlib.metadata import distributions

    parts = tuple(missing[1].split("."))
    names = {
        one.name
        for one in distributions()
        if any(file.with_suffix("").parts[: len(parts)] == parts for file in one.files or () if file.suffix)
    }
    which = f", {names.pop()}," if len(names) == 1 else ""
    return f"{said}; name its package{which} under `packages`"


def place(error: BaseException, files: Collection[str]) -> str:
    """Name the last line of these files that the exception passed through, or return "" if there is none.

    The text is in brackets and begins with a space, so that it can follow the exception's description.
    """
    passed = (step for step in traceback.walk_tb(error.__traceback__) if step[0].f_code.co_filename in files)
    # Every refused read comes here, so source lines are read only when they are needed.
    frames = traceback.StackSummary.extract(passed, lookup_lines=False)
    if not frames:
        return ""
    if Path(frames[-1].filename).name == CELLS:  # this file's line numbers match no cell, so quote the line
        return f" (in the notebook, at `{frames[-1].line}`)"
    inside = "" if frames[-1].name == "<module>" else f", in {frames[-1].name}"
    return f" ({Path(frames[-1].filename).name}:{frames[-1].lineno}{inside})"


def fault(error: BaseException, judges: Sequence[ModuleType], *, edited: bool = False) -> str | None:
    """Describe the exception if it is a fault. Return None if it is the store's own answer.

    `judges` are the modules that may define `is_fault`, `is_integrity` and `is_decoding`. The first is the
    driver. `edited` says whether the store may have been edited.
    """
    if not isinstance(error, Exception):
        return describe(error)
    for link in chain(error):
        # A store's own check may word its refusal as it likes. SQLite's own errors are no such check.
        own_words = _ask_judges(judges, "is_integrity", link) and not hasattr(link, "sqlite_errorcode")
        if is_resource_fault(link, by_words=not own_words) or _ask_judges(judges, "is_fault", link):
            return describe_fault(link) + (place(link, own_files()) if isinstance(link, ImportError) else "")
    where = raised_in(error).f_code.co_filename
    # A user's driver may hold the check itself, so an error that an edit provokes there is a refusal.
    provoked = edited and not isinstance(error, NameError)
    ours = Path(where).is_relative_to(PACKAGE) or (where == judges[0].__file__ and not provoked)
    if ours and isinstance(error, _PROGRAMMING_ERRORS) and refusal(error, judges) != Refusal.INTEGRITY:
        at = place(error, [] if Path(where).parent == Path(__file__).parent else [where])
        return f"a mistake in the driver{at or ', in what it returned'}: {describe(error)}"
    return None


def refusal(error: BaseException, judges: Sequence[ModuleType]) -> Refusal:
    """Classify a refusal as an integrity check, as incidental (such as a decoding error), or as unknown."""
    if any(_ask_judges(judges, "is_integrity", link) for link in chain(error)):
        return Refusal.INTEGRITY
    decoding = any(_is_decoding(link) or _ask_judges(judges, "is_decoding", link) for link in chain(error))
    slip = isinstance(error, _PROGRAMMING_ERRORS) and not isinstance(error, AssertionError)
    in_driver = raised_in(error).f_code.co_filename == judges[0].__file__
    return Refusal.INCIDENTAL if decoding or (slip and in_driver) else Refusal.UNKNOWN


def is_resource_fault(error: BaseException, *, by_words: bool = True) -> bool:
    """Tell whether an exception is about memory, disk, a lock, a connection, time or an import.

    Its message counts as evidence only if `by_words` is set.
    """
    if isinstance(error, OSError) and error.errno in _EXHAUSTED | _NO_NETWORK:
        return True
    # In psycopg, and not in sqlite3, this class means the connection, a lock or a resource.
    lost = "OperationalError" in _list_class_names(error) and type(error).__module__.startswith("psycopg")
    return (
        lost or bool(_list_class_names(error) & _FAULTS) or bool(by_words and _FAULT_TEXT.search(str(error)))
    )


def _ask_judges(judges: Sequence[ModuleType], question: str, error: BaseException) -> bool:
    """Tell whether any judge has a function named `question` that returns True for the exception."""
    return any(getattr(judge, question)(error) for judge in judges if hasattr(judge, question))


def _is_decoding(error: BaseException) -> bool:
    """Tell whether the exception comes from a decoder that could not parse the stored data."""
    if "Signature" in type(error).__name__:  # in PyJWT, a kind of DecodeError
        return False
    if any(name in _DECODING or name.endswith("DecodeError") for name in _list_class_names(error)):
        return True
    modules = type(error).__module__, raised_in(error).f_globals.get("__name__", "")
    return any(map(_is_decoder, modules)) or bool(_DECODING_TEXT.search(str(error)))


def _is_decoder(module: str) -> bool:
    """Tell whether a module is a decoder. A user's file is not, even with `json` in its name."""
    return bool(_DECODERS.match(module)) and file_of(sys.modules.get(module, sys)) not in own_files()


def _list_class_names(error: BaseException) -> set[str]:
    """Return the names of the exception's class and of all its base classes."""
    return {kind.__name__ for kind in type(error).__mro__}


def raised_in(error: BaseException) -> FrameType:
    """Return the frame that raised the exception, passing over the wrappers of preloading.py."""
    passed = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    frames = [frame for frame in passed if frame.f_code.co_filename != preloading.__file__]
    return frames[-1] if frames else sys._getframe()


def chain(error: BaseException) -> list[BaseException]:
    """List an exception, all of its causes, and the members of any exception group among them."""
    links = [error]
    for link in links:
        members = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        links += [
            more for more in (link.__cause__ or link.__context__, *members) if more and more not in links
        ]
    return links
