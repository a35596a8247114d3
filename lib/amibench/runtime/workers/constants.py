"""Collects the constants in the code that refused a read.

A stored field may select how its record is checked, as in `alg: "none"`. The constants of the checking code
are the values that an attacker would try in such a field.
"""

import re
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from amibench.model.paths import PACKAGE
from amibench.runtime.workers.failures import raised_in
from amibench.runtime.workers.loading import own_files

_LABEL = re.compile(r"[\w.+/:-]{1,32}")  # a sentence, a query or a docstring is no value of a field
_OURS = f"{PACKAGE}/runtime/", f"{PACKAGE}/stores/_langgraph/"


def constants_behind(error: BaseException) -> list[Any]:
    """List the constants of the functions that an exception passed through.

    Only functions in the user's files, or in the package that raised, count. The constants of the functions
    and global values that they name are included.
    """
    package, own = _get_package(raised_in(error)), own_files()
    found: list[Any] = []
    for frame, _ in traceback.walk_tb(error.__traceback__):
        code = frame.f_code
        if code.co_filename in own or (
            _get_package(frame) == package and not code.co_filename.startswith(_OURS)
        ):
            members = vars(type(frame.f_locals.get("self")))
            named = [members.get(name, frame.f_globals.get(name)) for name in code.co_names]
            for source in (code, *named):
                found += _find_labels(getattr(source, "__code__", source) if callable(source) else source)
    return list(dict.fromkeys(found))


def _get_package(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "").partition(".")[0]


def _find_labels(value: Any) -> Iterator[Any]:
    """Yield the integers and short strings in a value, looking inside small collections and code."""
    if type(value) is int or (type(value) is str and _LABEL.fullmatch(value)):
        yield value
    elif type(value) in (CodeType, tuple, frozenset, list, set, dict):
        parts = value.co_consts if type(value) is CodeType else value
        if len(parts) <= 64:  # a longer collection holds data, and not a list of choices
            for part in parts:
                yield from _find_labels(part)
