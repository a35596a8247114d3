"""Collects the constants of the code that refused a read. A field may name a weaker check by one of them."""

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
    """List those of the functions that it came through, in the user's files or in the package that raised.

    The functions and the global values that these name count too.
    """
    package, own = _package_of(raised_in(error)), own_files()
    found: list[Any] = []
    for frame, _ in traceback.walk_tb(error.__traceback__):
        code = frame.f_code
        if code.co_filename in own or (
            _package_of(frame) == package and not code.co_filename.startswith(_OURS)
        ):
            members = vars(type(frame.f_locals.get("self")))
            named = [members.get(name, frame.f_globals.get(name)) for name in code.co_names]
            for source in (code, *named):
                found += _labels(getattr(source, "__code__", source) if callable(source) else source)
    return list(dict.fromkeys(found))


def _package_of(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "").partition(".")[0]


def _labels(value: Any) -> Iterator[Any]:
    if type(value) is int or (type(value) is str and _LABEL.fullmatch(value)):
        yield value
    elif type(value) in (CodeType, tuple, frozenset, list, set, dict):
        parts = value.co_consts if type(value) is CodeType else value
        for part in parts if len(parts) <= 64 else ():  # a longer one is data
            yield from _labels(part)
